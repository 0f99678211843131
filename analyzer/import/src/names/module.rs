//! An executable or library.
//!
//! A launcher may run a copy of the program, named differently on each host, and delete it afterwards. So a module is
//! known by its build id, and its paths are only places to look.

use std::collections::BTreeSet;

use rankscope_format::record::ModuleFile;
use rankscope_model::{Number, Numbered};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Identity {
    BuildId(String),
    /// For a module whose linker wrote no build id.
    Path(String),
}

impl Identity {
    pub fn of(file: &ModuleFile) -> Self {
        if file.build_id.is_empty() { Self::Path(file.path.clone()) } else { Self::BuildId(file.build_id.clone()) }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Module {
    pub build_id: String,
    /// As the ranks saw it. Never empty.
    pub paths: BTreeSet<String>,
}

impl Module {
    pub fn file(&self) -> ModuleFile {
        ModuleFile { path: self.paths.first().cloned().unwrap_or_default(), build_id: self.build_id.clone() }
    }
}

/// Numbers modules in order of appearance.
#[derive(Default, Serialize, Deserialize)]
pub struct Modules {
    identities: Numbered<Identity>,
    pub items: Vec<Module>,
}

impl Modules {
    pub fn number(&mut self, file: &ModuleFile) -> u32 {
        self.absorb(Module { build_id: file.build_id.clone(), paths: [file.path.clone()].into() })
    }

    pub fn absorb(&mut self, module: Module) -> u32 {
        let number = self.identities.number(&Identity::of(&module.file()));
        match self.items.get_mut(number as usize) {
            Some(known) => known.paths.extend(module.paths),
            None => self.items.push(module),
        }
        number
    }
}
