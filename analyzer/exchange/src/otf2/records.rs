//! The OTF2 records that we use. One row gives a record's type, its reader callback and its writer.

use std::ffi::{CStr, CString, c_char};
use std::{ptr, slice};

use super::Result;
use super::library::{Handle, call};

/// Tells the reader to go on.
const CONTINUE: i32 = 0;

pub struct Stamped {
    pub time: u64,
    pub event: Event,
    /// Each attribute with its value, of which only the bytes of its type are meaningful.
    pub attributes: Vec<(u32, u64)>,
}

/// What is registered with the callbacks, to take each record as it is read.
pub type Sink<'a, T> = &'a mut dyn FnMut(T);

fn push<T>(sink: Handle, record: T) -> i32 {
    // SAFETY: the reader registers a `Sink<T>`, and leaves it alone while the library reads.
    let sink = unsafe { &mut *sink.cast::<Sink<T>>() };
    sink(record);
    CONTINUE
}

fn attributes_in(list: Handle) -> Result<Vec<(u32, u64)>> {
    let attribute = |index| {
        let (mut id, mut kind, mut value) = (0, 0, 0);
        call!(AttributeList_GetAttributeByIndex(
            list => Handle, index => u32, &mut id => *mut u32, &mut kind => *mut u8, &mut value => *mut u64
        ))?;
        Ok((id, value))
    };
    (0..call!(AttributeList_GetNumberOfElements(list => Handle) -> u32)?).map(attribute).collect()
}

macro_rules! events {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {
        #[derive(Clone, Copy)]
        pub enum Event { $($name { $($field: $type),* }),* }

        impl Event {
            /// The callbacks expect a `Sink<Stamped>`.
            pub(super) fn set_callbacks(callbacks: Handle) -> Result<()> {
                $({
                    extern "C" fn on(_location: u64, time: u64, _position: u64, events: Handle, list: Handle, $($field: $type),*) -> i32 {
                        let attributes = attributes_in(list).unwrap_or_default();
                        push(events, Stamped { time, event: Event::$name { $($field),* }, attributes })
                    }
                    call!(EvtReaderCallbacks_Set $name Callback(callbacks => Handle, on as *const () => *const ()))?;
                })*
                Ok(())
            }

            pub(super) fn write(self, writer: Handle, list: Handle, time: u64) -> Result<()> {
                match self {
                    $(Self::$name { $($field),* } => {
                        call!(EvtWriter_ $name(writer => Handle, list => Handle, time => u64 $(, $field => $type)*))
                    })*
                }
            }
        }
    };
}

events! {
    Enter { region: u32 }
    Leave { region: u32 }
    BufferFlush { until: u64 }
    MeasurementOnOff { mode: u8 }
    MpiSend { peer: u32, comm: u32, tag: u32, bytes: u64 }
    MpiIsend { peer: u32, comm: u32, tag: u32, bytes: u64, request: u64 }
    MpiIsendComplete { request: u64 }
    MpiRecv { peer: u32, comm: u32, tag: u32, bytes: u64 }
    MpiIrecvRequest { request: u64 }
    MpiIrecv { peer: u32, comm: u32, tag: u32, bytes: u64, request: u64 }
    MpiRequestCancelled { request: u64 }
    MpiCollectiveBegin {}
    MpiCollectiveEnd { operation: u8, comm: u32, root: u32, sent: u64, received: u64 }
    NonBlockingCollectiveRequest { request: u64 }
    NonBlockingCollectiveComplete { operation: u8, comm: u32, root: u32, sent: u64, received: u64, request: u64 }
    RmaCollectiveBegin {}
    RmaCollectiveEnd { operation: u8, level: u32, window: u32, root: u32, sent: u64, received: u64 }
    RmaGroupSync { level: u32, window: u32, group: u32 }
    RmaRequestLock { window: u32, peer: u32, lock: u64, kind: u8 }
    RmaAcquireLock { window: u32, peer: u32, lock: u64, kind: u8 }
    RmaReleaseLock { window: u32, peer: u32, lock: u64 }
    RmaPut { window: u32, peer: u32, bytes: u64, access: u64 }
    RmaGet { window: u32, peer: u32, bytes: u64, access: u64 }
    RmaAtomic { window: u32, peer: u32, kind: u8, bytes: u64, received: u64, access: u64 }
    RmaOpCompleteBlocking { window: u32, access: u64 }
    RmaOpCompleteNonBlocking { window: u32, access: u64 }
}

macro_rules! definitions {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {
        #[derive(Clone, PartialEq, Eq, Hash)]
        pub enum Definition {
            String { id: u32, text: String },
            Group { id: u32, name: u32, kind: u8, paradigm: u8, flags: u32, members: Vec<u64> },
            $($name { $($field: $type),* }),*
        }

        impl Definition {
            /// The callbacks expect a `Sink<Definition>`.
            pub(super) fn set_callbacks(callbacks: Handle) -> Result<()> {
                $({
                    extern "C" fn on(definitions: Handle, $($field: $type),*) -> i32 {
                        push(definitions, Definition::$name { $($field),* })
                    }
                    call!(GlobalDefReaderCallbacks_Set $name Callback(callbacks => Handle, on as *const () => *const ()))?;
                })*
                call!(GlobalDefReaderCallbacks_SetStringCallback(callbacks => Handle, on_string as *const () => *const ()))?;
                call!(GlobalDefReaderCallbacks_SetGroupCallback(callbacks => Handle, on_group as *const () => *const ()))
            }

            pub(super) fn write(&self, writer: Handle) -> Result<()> {
                match *self {
                    Self::String { id, ref text } => {
                        let text = CString::new(text.replace('\0', " ")).unwrap_or_default();
                        call!(GlobalDefWriter_WriteString(writer => Handle, id => u32, text.as_ptr() => *const c_char))
                    }
                    Self::Group { id, name, kind, paradigm, flags, ref members } => call!(GlobalDefWriter_WriteGroup(
                        writer => Handle, id => u32, name => u32, kind => u8, paradigm => u8, flags => u32,
                        members.len() as u32 => u32, members.first().map_or(ptr::null(), |_| members.as_ptr()) => *const u64
                    )),
                    $(Self::$name { $($field),* } => call!(GlobalDefWriter_Write $name(writer => Handle $(, $field => $type)*)),)*
                }
            }
        }
    };
}

definitions! {
    ClockProperties { ticks_per_second: u64, offset: u64, length: u64, unix_ns: u64 }
    Paradigm { paradigm: u8, name: u32, class: u8 }
    Attribute { id: u32, name: u32, description: u32, kind: u8 }
    SystemTreeNode { id: u32, name: u32, class: u32, parent: u32 }
    LocationGroup { id: u32, name: u32, kind: u8, node: u32, creator: u32 }
    Location { id: u64, name: u32, kind: u8, events: u64, process: u32 }
    Region { id: u32, name: u32, symbol: u32, description: u32, role: u8, paradigm: u8, flags: u32, file: u32, line: u32, last_line: u32 }
    SourceCodeLocation { id: u32, file: u32, line: u32 }
    CallingContext { id: u32, region: u32, source: u32, parent: u32 }
    Comm { id: u32, name: u32, group: u32, parent: u32, flags: u32 }
    InterComm { id: u32, name: u32, first: u32, second: u32, common: u32, flags: u32 }
    RmaWin { id: u32, name: u32, comm: u32, flags: u32 }
}

extern "C" fn on_string(definitions: Handle, id: u32, text: *const c_char) -> i32 {
    // SAFETY: the library passes a C string that lasts for the callback.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned();
    push(definitions, Definition::String { id, text })
}

extern "C" fn on_group(
    definitions: Handle,
    id: u32,
    name: u32,
    kind: u8,
    paradigm: u8,
    flags: u32,
    count: u32,
    members: *const u64,
) -> i32 {
    // SAFETY: the library passes `count` members that last for the callback.
    let members = if count == 0 { &[] } else { unsafe { slice::from_raw_parts(members, count as usize) } };
    push(definitions, Definition::Group { id, name, kind, paradigm, flags, members: members.to_vec() })
}
