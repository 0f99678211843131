//! The search for a module's file.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use rankscope_format::os_text;
use rankscope_format::record::ModuleFile;
use rankscope_model::file_name;

use super::Module;
use crate::job_files::JobFiles;
use crate::programs;

pub enum Absence {
    Missing,
    /// A file is there, but its build id is another.
    Changed,
}

/// A file, with its build id or an empty one.
type Build = (PathBuf, String);

/// Where modules may be, besides their own paths.
pub struct Search<'a> {
    job_files: &'a JobFiles,
    /// The ranks' own command lines.
    commands: &'a [Vec<String>],
    debug_dirs: &'a [PathBuf],
    programs: OnceLock<Vec<Build>>,
    in_debug_dirs: OnceLock<Vec<Build>>,
}

impl<'a> Search<'a> {
    pub fn new(job_files: &'a JobFiles, commands: &'a [Vec<String>], debug_dirs: &'a [PathBuf]) -> Self {
        Self { job_files, commands, debug_dirs, programs: OnceLock::new(), in_debug_dirs: OnceLock::new() }
    }

    /// The path by which the user knows the module, if a command line leads to it.
    pub fn original(&self, module: &Module) -> Option<String> {
        let path = with_build_id(self.programs(), module).next()?;
        Some(os_text::escape(path.as_os_str().as_bytes()))
    }

    /// The module's own file, a copy or its debug file. `known` is the module under the name that is shown.
    pub fn file(&self, module: &Module, known: &ModuleFile) -> Result<PathBuf, Absence> {
        let name = os_text::unescape(file_name(&known.path));
        let (prefix, rest) = module.build_id.split_at_checked(2).unwrap_or_default();
        let mut debug_name = name.clone().into_os_string();
        debug_name.push(".debug");
        let names = [format!(".build-id/{prefix}/{rest}.debug").into(), debug_name.into(), name.clone()];
        let given = self.debug_dirs.iter().flat_map(|dir| names.iter().map(|name| dir.join(name)));
        // `/proc/self/exe` is all that a rank can say of a program that was deleted early, and here it means ours.
        let own = [&known.path].into_iter().chain(&module.paths).filter(|path| !path.starts_with("/proc/"));
        let mut candidates =
            given.chain(own.map(|path| os_text::unescape(path))).filter(|path| path.is_file()).peekable();
        let absence = if candidates.peek().is_some() { Absence::Changed } else { Absence::Missing };
        candidates.find(|path| build_id(path) == module.build_id).or_else(|| self.copy(module, &name)).ok_or(absence)
    }

    /// A file in a debug folder under any name, or a library that was sent along with the program.
    fn copy(&self, module: &Module, name: &Path) -> Option<PathBuf> {
        let files = || self.debug_dirs.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let in_debug_dirs = self.in_debug_dirs.get_or_init(|| builds(files().collect::<BTreeSet<_>>()));
        let beside = |(program, _): &Build| [".", "../lib", "../lib64"].map(|folder| program.with_file_name(folder));
        let loader_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let folders = self.programs().iter().flat_map(beside).chain(env::split_paths(&loader_path));
        let libraries = builds(folders.map(|folder| folder.join(name)));
        with_build_id(in_debug_dirs, module).chain(with_build_id(&libraries, module)).next().cloned()
    }

    fn programs(&self) -> &[Build] {
        self.programs.get_or_init(|| {
            let launched = shlex::split(&self.job_files.command).unwrap_or_default();
            let folders = self.job_files.parent.as_slice();
            let named =
                [&launched].into_iter().chain(self.commands).flat_map(|words| programs::named_by(words, folders));
            builds(self.job_files.programs.lines().map(os_text::unescape).chain(named))
        })
    }
}

fn builds(paths: impl IntoIterator<Item = PathBuf>) -> Vec<Build> {
    paths.into_iter().filter(|path| path.is_file()).map(|path| (path.clone(), build_id(&path))).collect()
}

/// Without a build id nothing tells that a file is the module, and a wrong name is worse than none.
fn with_build_id<'a>(builds: &'a [Build], module: &'a Module) -> impl Iterator<Item = &'a PathBuf> {
    builds.iter().filter(|(_, id)| !id.is_empty() && *id == module.build_id).map(|(path, _)| path)
}

fn build_id(path: &Path) -> String {
    let id = blazesym::helper::read_elf_build_id(path).ok().flatten().unwrap_or_default();
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}
