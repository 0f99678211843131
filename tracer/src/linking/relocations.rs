//! A loaded module's imports of MPI functions: the entries of its global offset table.

use std::ffi::{CStr, CString};
use std::sync::Mutex;

use rankscope_abi::loader::ModuleView;

const DT_NEEDED: usize = 1;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
/// Relative relocations come first, name no symbol and are nearly all.
const DT_RELACOUNT: usize = 0x6fff_fff9;
const STB_WEAK: u8 = 2;

/// Also held while an import is rebound, since that changes the protection of its page.
pub static REBOUND: Mutex<Rebound> = Mutex::new(Rebound { handles: Vec::new() });

pub struct Rebound {
    /// The `dlopen` handles whose modules have been rebound.
    pub handles: Vec<usize>,
}

pub fn is_mpi_name(name: &CStr) -> bool {
    name.to_bytes().starts_with(b"MPI_") || name.to_bytes().starts_with(b"PMPI_")
}

pub struct Import {
    pub address: usize,
    pub name: CString,
    pub is_weak: bool,
    /// What the word held when it was found.
    pub target: usize,
    /// It is bound at its first call, which has not come yet.
    pub is_lazy: bool,
    is_read_only: bool,
}

/// A module's dynamic section. The loader has read the same tables, so reading them is safe while it is loaded.
pub struct Dynamic<'a> {
    module: &'a ModuleView<'a>,
    entries: &'a [[usize; 2]],
}

impl<'a> Dynamic<'a> {
    pub fn of(module: &'a ModuleView<'a>) -> Option<Self> {
        let section = module.segments_of(libc::PT_DYNAMIC).next()?;
        // SAFETY: see the type's comment.
        let entries = unsafe { std::slice::from_raw_parts(section.start as *const [usize; 2], section.len() / 16) };
        Some(Self { module, entries })
    }

    fn values(&self, tag: usize) -> impl Iterator<Item = usize> {
        self.entries.iter().take_while(|entry| entry[0] != 0).filter(move |entry| entry[0] == tag).map(|entry| entry[1])
    }

    /// The loader relocates these entries in place, unless the segment is read-only.
    fn address(&self, tag: usize) -> Option<usize> {
        let at = self.values(tag).next()?;
        Some(if self.module.span().contains(&at) { at } else { at.wrapping_add(self.module.bias) })
    }

    fn relocations(&self, table: usize, size: usize) -> &[[usize; 3]] {
        let Some((start, bytes)) = self.address(table).zip(self.values(size).next()) else { return &[] };
        // SAFETY: see the type's comment.
        unsafe { std::slice::from_raw_parts(start as *const [usize; 3], bytes / 24) }
    }

    /// The names of the libraries that it depends on.
    pub fn needed(&self) -> Vec<CString> {
        let Some(strings) = self.address(DT_STRTAB) else { return Vec::new() };
        // SAFETY: see the type's comment.
        self.values(DT_NEEDED).map(|at| unsafe { CStr::from_ptr((strings + at) as *const _) }.to_owned()).collect()
    }

    pub fn mpi_imports(&self) -> Vec<Import> {
        let Some((symbols, strings)) = self.address(DT_SYMTAB).zip(self.address(DT_STRTAB)) else { return Vec::new() };
        let data = self.relocations(DT_RELA, DT_RELASZ).iter().skip(self.values(DT_RELACOUNT).next().unwrap_or(0));
        let import = |&[offset, info, _]: &[usize; 3]| {
            let address = self.module.bias.wrapping_add(offset);
            // SAFETY: see the type's comment.
            unsafe {
                let symbol =
                    Some(&*(symbols as *const libc::Elf64_Sym).add(info >> 32)).filter(|it| it.st_shndx == 0)?;
                let name = Some(CStr::from_ptr((strings + symbol.st_name as usize) as *const _))
                    .filter(|it| is_mpi_name(it))?;
                let target = (address as *const usize).read_unaligned();
                // The loader protects only the whole pages of that segment.
                let mut protected =
                    self.module.segments_of(libc::PT_GNU_RELRO).map(|range| range.start..page_of(range.end));
                Some(Import {
                    address,
                    name: name.to_owned(),
                    is_weak: symbol.st_info >> 4 == STB_WEAK,
                    target,
                    is_lazy: self.module.span().contains(&target),
                    is_read_only: protected.any(|range| range.contains(&address)),
                })
            }
        };
        data.chain(self.relocations(DT_JMPREL, DT_PLTRELSZ))
            .filter_map(import)
            .filter(|it| self.is_data(it.address))
            .collect()
    }

    /// Code that is not position-independent has relocations in its instructions.
    fn is_data(&self, address: usize) -> bool {
        let loaded = self.module.segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        let mut ranges = loaded.zip(self.module.segments_of(libc::PT_LOAD));
        address.is_multiple_of(8)
            && ranges.any(|(segment, range)| segment.p_flags & libc::PF_W != 0 && range.contains(&address))
    }
}

fn page_of(address: usize) -> usize {
    // SAFETY: `sysconf` has no preconditions.
    address & !(unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize - 1)
}

impl Import {
    /// # Safety
    /// The module is still loaded, no other thread is rebinding, and `target` is null or does what the old one did.
    pub unsafe fn rebind(&self, target: usize) {
        let page = page_of(self.address) as *mut libc::c_void;
        // SAFETY: the caller's promise; and the word is written only while its page is writable.
        unsafe {
            if self.is_read_only && libc::mprotect(page, 1, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                return;
            }
            (self.address as *mut usize).write_volatile(target);
            if self.is_read_only {
                libc::mprotect(page, 1, libc::PROT_READ);
            }
        }
    }
}
