//! Reads CPython's frames from its memory. Taking the interpreter's lock would change the timing, and could deadlock.

mod layout;
mod lines;

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use rankscope_abi::loader::{self, LookupScope};
use rustc_hash::FxHashMap;

use self::layout::{Layout, Position};
use super::memory::Memory;
use crate::runtime::background::own_thread_id;
use crate::runtime::trouble::lock;

const LONGEST_NAME: usize = 4096;
const MOST_LINE_TABLE_BYTES: usize = 1 << 20;

static INTERPRETER: OnceLock<Interpreter> = OnceLock::new();

#[inline]
pub fn interpreter() -> Option<&'static Interpreter> {
    INTERPRETER.get()
}

/// Fails with the version of an interpreter whose frames cannot be read.
pub fn find_interpreter() -> Result<(), String> {
    let symbol = |name| LookupScope::global().symbol(name);
    let Some(get_version) = symbol(c"Py_GetVersion") else {
        return if symbol(c"PyPy_GetVersion").is_some() { Err("PyPy".into()) } else { Ok(()) };
    };
    // SAFETY: that function takes nothing, needs no lock and returns a C string.
    let text = unsafe { CStr::from_ptr(transmute::<usize, extern "C" fn() -> *const c_char>(get_version)()) };
    let text = text.to_string_lossy();
    let (version, is_free_threaded) = (text.split(' ').next().unwrap_or_default(), text.contains("free-threading"));
    let find = || {
        let minor = version.strip_prefix("3.").filter(|_| !is_free_threaded)?.split('.').next()?.parse().ok()?;
        let own_state = symbol(c"PyGILState_GetThisThreadState")?;
        Some(Interpreter {
            layout: Layout::of(minor)?,
            code_type: symbol(c"PyCode_Type")?,
            // SAFETY: that function takes nothing, and only reads a thread-specific value.
            own_state: unsafe { transmute::<usize, extern "C" fn() -> usize>(own_state) },
            module: loader::with_module_at(own_state, |module| module.span())?,
            evaluator: symbol(c"_PyEval_EvalFrameDefault").and_then(loader::function_at).unwrap_or_default(),
            thread_states: Mutex::default(),
        })
    };
    let found = find().ok_or(format!("{}Python {version}", if is_free_threaded { "free-threaded " } else { "" }))?;
    INTERPRETER.get_or_init(|| found);
    Ok(())
}

pub struct Interpreter {
    layout: Layout,
    code_type: usize,
    own_state: extern "C" fn() -> usize,
    module: Range<usize>,
    /// The C function that runs Python code.
    evaluator: Range<usize>,
    /// By thread of the operating system.
    thread_states: Mutex<FxHashMap<u32, usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CodeObject {
    address: usize,
    /// Tells it from another that has the same address after it is freed.
    identity: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub code: CodeObject,
    offset: u32,
}

pub struct Function {
    pub name: String,
    pub file: String,
    first_line: i32,
    line_table: Vec<u8>,
}

impl Interpreter {
    /// Safe in a signal handler.
    #[inline]
    pub fn own_state(&self) -> Option<usize> {
        Some((self.own_state)()).filter(|&state| state != 0)
    }

    /// Only a thread itself can ask for its state, so it leaves that here for the watcher.
    pub fn publish_own_state(&self) {
        self.set_state(own_thread_id(), self.own_state());
    }

    pub fn set_state(&self, thread: u32, state: Option<usize>) {
        let mut states = lock(&self.thread_states);
        match state {
            Some(state) => states.insert(thread, state),
            None => states.remove(&thread),
        };
    }

    pub fn state_of(&self, thread: u32) -> Option<usize> {
        lock(&self.thread_states).get(&thread).copied()
    }

    pub fn evaluates_at(&self, address: usize) -> bool {
        self.evaluator.contains(&address)
    }

    /// How many of a stack's innermost addresses are native code that Python code has called.
    /// `None` if the stack does not reach the interpreter.
    pub fn frames_beneath(&self, addresses: impl Iterator<Item = usize> + Clone) -> Option<usize> {
        let is_own = |address: &usize| self.module.contains(address);
        // Some builds split the evaluator into many functions.
        let end = addresses.clone().position(|address| self.evaluates_at(address));
        let end = end.or_else(|| addresses.clone().position(|address| is_own(&address)))?;
        Some(addresses.take(end).zip(1..).filter(|(address, _)| !is_own(address)).last().map_or(0, |(_, count)| count))
    }

    #[inline(always)]
    fn top_frame(&self, state: usize, memory: &mut impl Memory) -> Option<usize> {
        let word = memory.word(state + self.layout.top_frame)?;
        self.layout.then_at.filter(|_| word != 0).map_or(Some(word), |at| memory.word(word.wrapping_add(at)))
    }

    pub fn is_running(&self, state: usize, memory: &mut impl Memory) -> bool {
        self.top_frame(state, memory).is_some_and(|frame| frame != 0)
    }

    /// Visits at most `room` frames, the innermost first. `None` unless that was all of them.
    #[inline(always)]
    pub fn visit_frames(
        &self,
        state: usize,
        room: usize,
        memory: &mut impl Memory,
        mut visit: impl FnMut(Instruction),
    ) -> Option<()> {
        let (layout, mut frame) = (&self.layout, self.top_frame(state, memory)?);
        for _ in 0..room {
            if frame == 0 {
                return Some(());
            }
            let field = |offset| frame.wrapping_add(offset);
            if layout.owner.map_or(Some([0]), |owner| memory.bytes(field(owner)))? < [3] {
                // The low bits may be a tag.
                let address = memory.word(field(layout.code))? & !7;
                let offset = match layout.position {
                    Position::Index { at, unit_bytes } => memory.int(field(at))?.wrapping_mul(unit_bytes as i32),
                    Position::Pointer { at, start } => memory.word(field(at))?.wrapping_sub(address + start) as i32,
                };
                visit(Instruction { code: self.code_object(address, memory)?, offset: offset.max(0) as u32 });
            }
            frame = memory.word(field(layout.previous))?;
        }
        None
    }

    #[inline(always)]
    fn code_object(&self, address: usize, memory: &mut impl Memory) -> Option<CodeObject> {
        let Layout { name, file, first_line, line_table, .. } = self.layout;
        (memory.word(address.wrapping_add(layout::OBJECT_TYPE))? == self.code_type).then_some(())?;
        let mut pointer = |field, turn| Some((memory.word(address + field)? >> 4).rotate_left(turn));
        let pointers = pointer(name, 0)? ^ pointer(file, 5)? ^ pointer(line_table, 11)?;
        Some(CodeObject { address, identity: pointers as u32 ^ memory.int(address + first_line)?.swap_bytes() as u32 })
    }

    /// `None` if the code has been freed.
    pub fn function(&self, code: CodeObject, memory: &mut impl Memory) -> Option<Function> {
        (self.code_object(code.address, memory)? == code).then_some(())?;
        let Layout { name, file, first_line, line_table, .. } = self.layout;
        let [name, file, table] = [name, file, line_table].map(|field| memory.word(code.address + field));
        let length = memory.word(table?.wrapping_add(layout::LENGTH))?;
        let mut line_table = vec![0; length.min(MOST_LINE_TABLE_BYTES)];
        memory.read(table? + layout::BYTES_DATA, &mut line_table)?;
        let (name, file) = (self.string(name?, memory)?, self.string(file?, memory)?);
        Some(Function { name, file, first_line: memory.int(code.address + first_line)?, line_table })
    }

    fn string(&self, address: usize, memory: &mut impl Memory) -> Option<String> {
        let [state] = memory.bytes(address.wrapping_add(layout::STRING_STATE))?;
        let (width, is_compact, is_ascii) = (usize::from(state >> 2 & 7), state & 0x20 != 0, state & 0x40 != 0);
        (is_compact && [1, 2, 4].contains(&width)).then_some(())?;
        let mut bytes = vec![0; width * memory.word(address + layout::LENGTH)?.min(LONGEST_NAME)];
        memory.read(address + self.layout.characters[usize::from(!is_ascii)], &mut bytes)?;
        let character = |bytes: &[u8]| char::from_u32(bytes.iter().rfold(0, |all, &byte| all << 8 | u32::from(byte)));
        Some(bytes.chunks(width).map(|bytes| character(bytes).unwrap_or(char::REPLACEMENT_CHARACTER)).collect())
    }

    /// 0 if it has none.
    pub fn line(&self, function: &Function, instruction: Instruction) -> u32 {
        let after = lines::lines_after_first(self.layout.minor_version, &function.line_table, instruction.offset);
        after.and_then(|lines| function.first_line.wrapping_add(lines).try_into().ok()).unwrap_or(0)
    }
}
