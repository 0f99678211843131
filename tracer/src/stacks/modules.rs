//! The executable or library that an address lies in, and whose code that is.

use std::ffi::{CString, OsStr};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rankscope_abi::loader::{self, LookupScope, ModuleView};
use rankscope_format::os_text;
use rankscope_format::record::{Frame, Module, ModuleFile, Record};
use rustc_hash::FxHashMap;

use super::capture::RawFrame;
use super::interpreted::InterpretedFunctions;
use crate::linking::forwarding;
use crate::storage::Storage;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Application,
    /// A Fortran or C++ layer, which calls on behalf of its own caller.
    Binding,
    Mpi,
    /// A plug-in of the MPI, or a tool behind us.
    Support,
    Tracer,
}

/// Vendors put their own names before and after these, as in `libmpi_ibm_mpifh` and `libmpifort_gnu_123`.
const BINDINGS: &[&str] = &["_mpifh", "_usempi", "mpifort", "mpichfort", "_cxx", "mpicxx", "mpichcxx", "_ilp64"];
const PLUG_INS: &[&str] = &["mca_", "libmca_", "libopen-pal", "libhcoll"];

/// The loaded modules met so far, and the files and Python functions that the trace defines.
pub struct Modules {
    storage: &'static Storage,
    loaded: Vec<Arc<LoadedModule>>,
    ids: FxHashMap<ModuleFile, u32>,
    interpreted: InterpretedFunctions,
}

impl Modules {
    pub fn new(storage: &'static Storage) -> Self {
        Self { storage, loaded: Vec::new(), ids: FxHashMap::default(), interpreted: InterpretedFunctions::default() }
    }

    pub(super) fn at(&mut self, address: usize) -> Option<Arc<LoadedModule>> {
        if !self.loaded.iter().any(|module| module.span.contains(&address)) {
            self.loaded.push(Arc::new(loader::with_module_at(address, LoadedModule::of)?));
        }
        self.loaded.iter().find(|module| module.span.contains(&address)).cloned()
    }

    /// `None` for code that is in no module, or in the tracer.
    pub fn frame_at(&mut self, address: usize) -> Option<Frame> {
        self.at(address).filter(|module| !module.is_tracer()).map(|module| self.frame(&module, address))
    }

    pub fn frame_of(&mut self, frame: RawFrame) -> Frame {
        match frame {
            RawFrame::Code(address) => self.frame_at(address),
            RawFrame::Python(instruction) => self.interpreted.frame(instruction, self.storage),
            RawFrame::Cut => None,
        }
        .unwrap_or(Frame::Cut)
    }

    pub(super) fn frame(&mut self, module: &LoadedModule, address: usize) -> Frame {
        let id = module.id.get_or_init(|| {
            let id = self.ids.len() as u32;
            *self.ids.entry(module.file()).or_insert_with_key(|file| {
                self.storage.record(&Record::Module(Module { id, file: file.clone() }));
                id
            })
        });
        Frame::Code { module: *id, svma: address.wrapping_sub(module.bias) as u64 }
    }

    /// Another module may be given the addresses of one that is gone. Returns the spans of those that remain.
    pub fn forget_unloaded(&mut self) -> Vec<Range<usize>> {
        let is_loaded = |old: &Arc<LoadedModule>| {
            loader::with_module_at(old.span.start, LoadedModule::of)
                .is_some_and(|now| (&now.name, &now.span, &now.build_id) == (&old.name, &old.span, &old.build_id))
        };
        self.loaded.retain(is_loaded);
        self.loaded.iter().map(|module| module.span.clone()).collect()
    }
}

pub struct LoadedModule {
    name: CString,
    bias: usize,
    pub span: Range<usize>,
    build_id: Vec<u8>,
    id: OnceLock<u32>,
    /// The owner, judged by the module's name and symbols alone.
    kind: OnceLock<Owner>,
    /// How many exports were resolved when it was last seen that none forwards into this module.
    checked_at_resolved_count: AtomicUsize,
    pub is_c_library: bool,
}

impl LoadedModule {
    fn of(module: &ModuleView) -> Self {
        let (id, kind, build_id) = (OnceLock::new(), OnceLock::new(), build_id(module).unwrap_or_default());
        let is_c_library = module.name.to_bytes().ends_with(b"/libc.so.6");
        Self {
            name: module.name.to_owned(),
            bias: module.bias,
            span: module.span(),
            build_id,
            id,
            kind,
            checked_at_resolved_count: 0.into(),
            is_c_library,
        }
    }

    fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.name.to_bytes()))
    }

    fn is_forwarded_into(&self) -> bool {
        let resolved = forwarding::resolved_count();
        let is_target =
            self.checked_at_resolved_count.load(Ordering::Relaxed) != resolved && forwarding::forwards_into(&self.span);
        if !is_target {
            self.checked_at_resolved_count.store(resolved, Ordering::Relaxed);
        }
        is_target
    }

    fn is_tracer(&self) -> bool {
        self.span.contains(&(build_id as *const () as usize))
    }

    /// Asks the loader, so no lock may be held.
    pub fn owner(&self) -> Owner {
        let kind = self.kind.get().copied().unwrap_or_else(|| self.find_kind());
        match *self.kind.get_or_init(|| kind) {
            Owner::Application if self.is_forwarded_into() => Owner::Support,
            kind => kind,
        }
    }

    fn find_kind(&self) -> Owner {
        let name = self.path().file_name().unwrap_or_default().to_string_lossy();
        let defines = |symbol| {
            let address = || LookupScope::with_loaded(&self.name, |scope| scope.symbol(symbol));
            name.contains("mpi") && address().is_some_and(|address| self.span.contains(&address))
        };
        if self.is_tracer() {
            Owner::Tracer
        } else if name.starts_with("libmpi") && BINDINGS.iter().any(|part| name.contains(part)) {
            Owner::Binding
        } else if PLUG_INS.iter().any(|start| name.starts_with(start)) {
            Owner::Support
        } else if defines(c"PMPI_Init") {
            Owner::Mpi
        } else if defines(c"pmpi_init_") || defines(c"pmpi_init_f08_") {
            Owner::Binding
        } else {
            Owner::Application
        }
    }

    /// The kernel knows the whole path, so no file system is asked. The vDSO has only a name.
    fn file(&self) -> ModuleFile {
        let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
        let start = format!("{:08x}-", self.span.start & !0xfff);
        let line = maps.split(|&byte| byte == b'\n').find(|line| line.starts_with(start.as_bytes()));
        let mapped = line.and_then(|line| Some(&line[line.iter().position(|&byte| byte == b'/')?..]));
        let path = mapped.map_or(self.name.to_bytes(), |path| path.strip_suffix(b" (deleted)").unwrap_or(path));
        ModuleFile {
            path: os_text::escape(path),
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
