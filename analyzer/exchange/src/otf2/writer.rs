//! Writes an archive, one location at a time, and then its definitions.

use std::ffi::c_char;
use std::ops::RangeInclusive;
use std::path::Path;
use std::ptr;

use rankscope_model::Ns;

use super::library::{Handle, c_path, call, made};
use super::vocabulary::Extra;
use super::{Definition, Event, Result};

const WRITE: u8 = 0;
const POSIX_FILES: u8 = 1;
const UNCOMPRESSED: u8 = 1;
const EVENT_CHUNK: u64 = 1 << 20;
/// The library clears a whole chunk of definitions for every location, so they are no larger than they must be.
const DEFINITION_CHUNK: RangeInclusive<u64> = 1 << 20..=1 << 24;
/// A group of all ranks must fit into one chunk.
const BYTES_PER_MEMBER: u64 = 10;

#[repr(C)]
struct FlushCallbacks {
    before: extern "C" fn(Handle, u8, u64, Handle, bool) -> u8,
    /// None, or the library would record its own flushes as events.
    after: Option<extern "C" fn()>,
}

static FLUSH_CALLBACKS: FlushCallbacks = FlushCallbacks { before: always_flush, after: None };

extern "C" fn always_flush(_: Handle, _file_type: u8, _location: u64, _: Handle, _is_final: bool) -> u8 {
    1
}

/// An archive that is dropped unfinished stays open, since closing it after a failure is not safe.
pub struct Archive {
    handle: Handle,
    attributes: Handle,
}

pub struct Location<'a> {
    archive: &'a Archive,
    writer: Handle,
    events: u64,
}

impl Archive {
    /// Makes `folder`, with the anchor file `traces.otf2`.
    pub fn create(folder: &Path, ranks: usize) -> Result<Self> {
        let definition_chunk =
            (ranks as u64 * BYTES_PER_MEMBER).clamp(*DEFINITION_CHUNK.start(), *DEFINITION_CHUNK.end());
        let folder = c_path(folder)?;
        let handle = made(call!(Archive_Open(
            folder.as_ptr() => *const c_char, c"traces".as_ptr() => *const c_char, WRITE => u8,
            EVENT_CHUNK => u64, definition_chunk => u64, POSIX_FILES => u8, UNCOMPRESSED => u8
        ) -> Handle))?;
        call!(Archive_SetFlushCallbacks(
            handle => Handle, &FLUSH_CALLBACKS => *const FlushCallbacks, ptr::null_mut() => Handle
        ))?;
        call!(Archive_SetSerialCollectiveCallbacks(handle => Handle))?;
        call!(Archive_SetCreator(handle => Handle, c"Rankscope".as_ptr() => *const c_char))?;
        call!(Archive_OpenEvtFiles(handle => Handle))?;
        call!(Archive_OpenDefFiles(handle => Handle))?;
        Ok(Self { handle, attributes: made(call!(AttributeList_New() -> Handle))? })
    }

    /// Returns how many events `write` wrote.
    pub fn location(&self, id: u64, write: impl FnOnce(&mut Location) -> Result<()>) -> Result<u64> {
        let writer = made(call!(Archive_GetEvtWriter(self.handle => Handle, id => u64) -> Handle))?;
        let mut location = Location { archive: self, writer, events: 0 };
        write(&mut location)?;
        call!(Archive_CloseEvtWriter(self.handle => Handle, writer => Handle))?;
        // Readers expect the file of local definitions, even if it is empty.
        let local = made(call!(Archive_GetDefWriter(self.handle => Handle, id => u64) -> Handle))?;
        call!(Archive_CloseDefWriter(self.handle => Handle, local => Handle))?;
        Ok(location.events)
    }

    pub fn finish(self, definitions: &[Definition]) -> Result<()> {
        call!(AttributeList_Delete(self.attributes => Handle))?;
        call!(Archive_CloseEvtFiles(self.handle => Handle))?;
        call!(Archive_CloseDefFiles(self.handle => Handle))?;
        let writer = made(call!(Archive_GetGlobalDefWriter(self.handle => Handle) -> Handle))?;
        definitions.iter().try_for_each(|definition| definition.write(writer))?;
        call!(Archive_Close(self.handle => Handle))
    }
}

impl Location<'_> {
    pub fn write(&mut self, time: Ns, event: Event, extras: &[(Extra, u64)]) -> Result<()> {
        // Writing the event empties the list again.
        let list = self.archive.attributes;
        for &(extra, value) in extras {
            call!(AttributeList_AddAttribute(list => Handle, extra as u32 => u32, extra.kind() => u8, value => u64))?;
        }
        self.events += 1;
        event.write(self.writer, list, time.0)
    }
}
