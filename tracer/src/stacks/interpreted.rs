//! The Python functions that the trace defines.

use rankscope_format::record::{Frame, InterpretedFunction, Record};
use rustc_hash::FxHashMap;

use super::memory::Fetched;
use super::python::{self, CodeObject, Function, Instruction};
use crate::storage::Storage;

/// Programs that generate code make code objects without end.
const MOST_CODE_OBJECTS: usize = 1 << 12;
const MOST_FUNCTIONS: usize = 1 << 14;

#[derive(Default)]
pub struct InterpretedFunctions {
    by_code: FxHashMap<CodeObject, (u32, Function)>,
    /// By name and file.
    ids: FxHashMap<(String, String), u32>,
}

impl InterpretedFunctions {
    /// `None` if the code has been freed.
    pub fn frame(&mut self, instruction: Instruction, storage: &Storage) -> Option<Frame> {
        let interpreter = python::interpreter()?;
        if !self.by_code.contains_key(&instruction.code) {
            let function = interpreter.function(instruction.code, &mut Fetched::default())?;
            let id = self.define(&function, storage)?;
            if self.by_code.len() == MOST_CODE_OBJECTS {
                self.by_code.clear();
            }
            self.by_code.insert(instruction.code, (id, function));
        }
        let (id, function) = &self.by_code[&instruction.code];
        Some(Frame::Interpreted { function: *id, line: interpreter.line(function, instruction) })
    }

    fn define(&mut self, function: &Function, storage: &Storage) -> Option<u32> {
        let (key, id) = ((function.name.clone(), function.file.clone()), self.ids.len());
        if id < MOST_FUNCTIONS && !self.ids.contains_key(&key) {
            let (name, file) = key.clone();
            storage.record(&Record::InterpretedFunction(InterpretedFunction { id: id as u32, name, file }));
            self.ids.insert(key.clone(), id as u32);
        }
        self.ids.get(&key).copied()
    }
}
