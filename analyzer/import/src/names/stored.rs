//! The names kept with a trace, so that it reads the same after a rebuild or on another machine.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use rankscope_format::folder;
use rankscope_format::record::ModuleFile;
use rankscope_model::Place;

use super::Identity;

type Names = BTreeMap<u64, Vec<Place>>;

#[derive(Default)]
pub struct Stored(BTreeMap<Identity, (ModuleFile, Names)>);

impl Stored {
    /// A file that cannot be read is as good as none: the names are resolved again.
    pub fn from_json(bytes: &[u8]) -> Self {
        let modules: Vec<(ModuleFile, Names)> = serde_json::from_slice(bytes).unwrap_or_default();
        let mut stored = Self::default();
        for (module, names) in modules {
            stored.add(&module, names.into_iter().collect());
        }
        stored
    }

    /// The path under which the module was first named.
    pub fn path_of(&self, module: &ModuleFile) -> Option<String> {
        self.0.get(&Identity::of(module)).filter(|(_, names)| !names.is_empty()).map(|(file, _)| file.path.clone())
    }

    pub fn get(&self, module: &ModuleFile, svma: u64) -> Option<&Vec<Place>> {
        self.0.get(&Identity::of(module))?.1.get(&svma).filter(|places| !places.is_empty())
    }

    /// Returns whether anything changed.
    pub fn add(&mut self, module: &ModuleFile, named: Vec<(u64, Vec<Place>)>) -> bool {
        let (file, names) = self.0.entry(Identity::of(module)).or_default();
        file.clone_from(module);
        named
            .into_iter()
            .fold(false, |changed, (svma, places)| changed | (names.insert(svma, places.clone()) != Some(places)))
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(&self.0.values().collect::<Vec<_>>()).unwrap_or_default()
    }

    /// Someone else's trace may be read-only, which is no reason to stop.
    pub fn write(&self, folder: &Path) {
        let draft = folder.join(format!("{}.{}", folder::NAMES, std::process::id()));
        if fs::write(&draft, self.to_json()).and_then(|()| fs::rename(&draft, folder.join(folder::NAMES))).is_err() {
            let _ = fs::remove_file(draft);
        }
    }
}
