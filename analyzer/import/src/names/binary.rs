//! Names addresses from one executable or library.

use std::cell::LazyCell;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use blazesym::symbolize::source::{Elf, Source};
use blazesym::symbolize::{CodeInfo, Input, Sym, Symbolizer};
use rankscope_format::os_text;
use rankscope_format::record::ModuleFile;

use super::demangle::readable;
use super::{Place, file_name, unnamed, unwind_table};

const SYSTEM_DEBUG_DIR: &str = "/usr/lib/debug";

/// `path` is the module's own file, a copy or its debug file.
pub fn name_addresses(
    module: &ModuleFile,
    path: &Path,
    addresses: &[u64],
    debug_dirs: &[PathBuf],
) -> Option<Vec<Vec<Place>>> {
    let name = file_name(&module.path);
    let starts = LazyCell::new(|| unwind_table::function_starts(path).unwrap_or_default());
    let function_at =
        |svma: u64| starts[..starts.partition_point(|&start| start <= svma)].last().copied().unwrap_or(svma);
    let mut elf = Elf::new(path);
    // Unpacking the C library's debug information takes longer than most analyses, and its lines help nobody.
    elf.debug_syms = !["libc.so", "libc-", "libm.so", "ld-linux"].iter().any(|system| name.starts_with(system));
    let debug_dirs = debug_dirs.iter().map(PathBuf::as_path).chain([Path::new(SYSTEM_DEBUG_DIR)]);
    let builder = Symbolizer::builder().enable_auto_reload(false).enable_demangling(false);
    let symbolizer = builder.set_debug_dirs(Some(debug_dirs)).build();
    let symbols = symbolizer.symbolize(&Source::Elf(elf), Input::VirtOffset(addresses)).ok()?;
    let places = |(&svma, symbol): (&u64, &blazesym::symbolize::Symbolized)| {
        // In a stripped library the nearest symbol is often another function's.
        match symbol
            .as_sym()
            .filter(|symbol| symbol.size.is_some_and(|size| symbol.offset < size) || symbol.code_info.is_some())
        {
            Some(symbol) => places(symbol, name),
            None => vec![unnamed(module, function_at(svma))],
        }
    };
    Some(addresses.iter().zip(&symbols).map(places).collect())
}

fn places(symbol: &Sym, module: &str) -> Vec<Place> {
    let place = |name: &str, source: Option<&CodeInfo>| {
        let path = source.map(|source| os_text::escape(source.to_path().as_os_str().as_bytes())).unwrap_or_default();
        let line = source.and_then(|source| source.line).unwrap_or(0);
        Place { function: readable(name, &path), path, line, module: module.into() }
    };
    let inlined = symbol.inlined.iter().rev().map(|inlined| place(&inlined.name, inlined.code_info.as_ref()));
    inlined.chain([place(&symbol.name, symbol.code_info.as_deref())]).collect()
}
