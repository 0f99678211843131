//! The executable or library that an address lies in, and whose code that is.

use std::ffi::{CString, OsStr};
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rankscope_abi::loader::{self, ModuleView, Scope};
use rankscope_format::record::ModuleFile;

use crate::{exports, settings};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Application,
    /// A Fortran or C++ layer, which calls on behalf of its own caller.
    Binding,
    Mpi,
    /// A plug-in of the MPI, a tool behind us, or this library.
    Support,
}

const BINDINGS: &[&str] = &[
    "libmpi_mpifh",
    "libmpi_usempi",
    "libmpifort",
    "libmpichfort",
    "libmpi_cxx",
    "libmpicxx",
    "libmpichcxx",
    "libmpi_ilp64",
];
const PLUG_INS: &[&str] = &["mca_", "libmca_", "libopen-pal", "libhcoll"];

pub struct Loaded {
    pub name: CString,
    pub bias: usize,
    pub span: Range<usize>,
    build_id: Vec<u8>,
}

impl Loaded {
    pub fn at(address: usize) -> Option<Self> {
        loader::with_module_at(address, |module| Self {
            name: module.name.to_owned(),
            bias: module.bias,
            span: module.span(),
            build_id: build_id(module).unwrap_or_default(),
        })
    }

    fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.name.to_bytes()))
    }

    pub fn is_c_library(&self) -> bool {
        self.path().ends_with("libc.so.6")
    }

    pub fn owner(&self) -> Owner {
        let file_name = self.path().file_name().unwrap_or_default().as_bytes();
        let named = |prefixes: &[&str]| prefixes.iter().any(|prefix| file_name.starts_with(prefix.as_bytes()));
        let defines_mpi = || Scope::of_loaded(&self.name)?.symbol(c"PMPI_Init").filter(|init| self.span.contains(init));
        if named(BINDINGS) {
            Owner::Binding
        } else if named(PLUG_INS) || self.span.contains(&(build_id as *const () as usize)) {
            Owner::Support
        } else if file_name.windows(3).any(|letters| letters == b"mpi") && defines_mpi().is_some() {
            Owner::Mpi
        } else if exports::forwards_into(&self.span) {
            Owner::Support
        } else {
            Owner::Application
        }
    }

    pub fn file(&self) -> ModuleFile {
        let path = if self.name.is_empty() {
            "/proc/self/exe".into()
        } else {
            settings::starting_directory().join(self.path())
        };
        // The kernel's own module has a name and no file.
        let has_file = self.name.is_empty() || self.name.to_bytes().contains(&b'/');
        let path = if has_file { fs::canonicalize(&path).unwrap_or(path) } else { self.path().into() };
        ModuleFile {
            path: rankscope_format::os_text::escape(path.as_os_str().as_bytes()),
            build_id: self.build_id.iter().map(|byte| format!("{byte:02x}")).collect(),
        }
    }
}

fn build_id(module: &ModuleView) -> Option<Vec<u8>> {
    const GNU_BUILD_ID: usize = 3;
    module.segments_of(libc::PT_NOTE).find_map(|notes| {
        // SAFETY: a module's note segments are mapped.
        let mut notes = unsafe { std::slice::from_raw_parts(notes.start as *const u8, notes.len()) };
        loop {
            let (head, rest) = notes.split_first_chunk::<12>()?;
            let [name_bytes, bytes, kind] = [0, 1, 2].map(|word| u32::from_ne_bytes(head.as_chunks().0[word]) as usize);
            let (name, rest) = rest.split_at_checked(name_bytes.next_multiple_of(4))?;
            if kind == GNU_BUILD_ID && name == b"GNU\0" {
                return rest.get(..bytes).map(Vec::from);
            }
            notes = rest.get(bytes.next_multiple_of(4)..)?;
        }
    })
}
