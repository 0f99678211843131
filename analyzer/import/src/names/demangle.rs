//! From a symbol to the name that stands in the source.

use super::fortran;

const C_EXTENSIONS: [&str; 8] = ["c", "h", "cc", "cpp", "cxx", "hpp", "cu", "rs"];

/// `source` is the file that defines it, or empty.
pub fn readable(symbol: &str, source: &str) -> String {
    let is_c = source.rsplit_once('.').is_some_and(|(_, extension)| C_EXTENSIONS.contains(&extension));
    // `set_IP_address` would pass for NAG's Fortran. Any other scheme has marks that C's names hardly have.
    let is_plain_c = is_c && !symbol.starts_with('_') && !symbol.ends_with('_');
    let fortran = || fortran::procedure(symbol).filter(|_| !is_plain_c);
    if let Some(name) = rust(symbol).or_else(|| cpp(symbol)).or_else(fortran) {
        return name;
    }
    // Debug information gives some C++ names as they are.
    if symbol.contains([':', '<', ' ']) {
        return symbol.into();
    }
    // After a dot come the marks of a compiler's clones: `halo.constprop.0`.
    let plain = symbol.split('.').next().filter(|plain| !plain.is_empty()).unwrap_or(symbol);
    if is_c { plain } else { fortran::external(plain) }.into()
}

fn rust(symbol: &str) -> Option<String> {
    // The library also takes these without their underscore, as other systems write them.
    let name = rustc_demangle::try_demangle(symbol).ok().filter(|_| symbol.starts_with('_'))?;
    Some(format!("{name:#}"))
}

/// Without the parameters and clone marks.
fn cpp(symbol: &str) -> Option<String> {
    // The library also reads a mangled type, and `f` is one: float.
    symbol.strip_prefix("_Z")?;
    let demangle = |symbol: &str| cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok();
    let name = demangle(symbol.split('.').next()?)?;
    let unqualified =
        ["&", " ", " volatile", " const"].iter().fold(name.as_str(), |name, end| name.trim_end_matches(end));
    Some(unqualified.strip_suffix(')').and_then(parameters_start).map_or(name.as_str(), |end| &name[..end]).into())
}

/// Where the parenthesis opens that closes just after `text`.
fn parameters_start(text: &str) -> Option<usize> {
    let mut depth = 1;
    text.bytes().rposition(|letter| {
        depth += i32::from(letter == b')') - i32::from(letter == b'(');
        depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::readable;

    #[test]
    fn names_read_as_in_the_source() {
        for (symbol, name) in [
            ("_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute"),
            ("_ZNK4Grid5applyEPFviE.cold", "Grid::apply"),
            ("_ZNKR4GridclEv._omp_fn.0", "Grid::operator()"),
            ("_ZN4ring4pass17h0123456789abcdefE.llvm.42", "ring::pass"),
            ("_RNvCs1234_4ring4pass", "ring::pass"),
            ("halo.constprop.0", "halo"),
            ("halo.omp_outlined_debug__", "halo"),
            ("exchange_", "exchange"),
            ("exchange_.part.0", "exchange"),
        ] {
            assert_eq!(readable(symbol, ""), name);
        }
    }

    #[test]
    fn names_that_only_look_mangled_stay() {
        for name in
            ["f", "Pi", "Ss", "3up", "ZN1aE", "_Zero", "_Quit", "operator()", "Grid_MP_fill", "a_mp_b", "mpi_send_"]
        {
            assert_eq!(readable(name, ""), name);
        }
        for name in ["dgemm_", "set_IP_address", "get_MP_size"] {
            assert_eq!(readable(name, "/src/app.c"), name);
        }
    }
}
