//! How Fortran compilers write the names of procedures.
//!
//! Each puts the source's names in lower case, so a capital letter or a sign in a symbol is the compiler's own.
//! A submodule's name is left out, as most compilers leave it out for the procedures that the module declares.

/// `module::host::procedure`, as far as the symbol tells, if it follows some compiler's scheme.
pub fn procedure(symbol: &str) -> Option<String> {
    let schemes = [flang, gnu_or_xl, cray, dotted, intel_or_nag, main_or_entry];
    let scopes =
        schemes.iter().filter_map(|scheme| scheme(symbol)).find(|scopes| scopes.iter().all(|it| is_name(it)))?;
    Some(scopes.join("::"))
}

/// A procedure outside any module. Those of MPI keep their underscore, by which they are told from the program's own.
pub fn external(symbol: &str) -> &str {
    let name = symbol.strip_suffix('_').filter(|name| is_name(name));
    name.filter(|name| !name.starts_with("mpi_") && !name.starts_with("pmpi_")).unwrap_or(symbol)
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_lowercase())
        && text.bytes().all(|letter| matches!(letter, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

/// Without a submodule's name, or the marks of a clone or an OpenMP region.
fn unmarked(text: &str) -> &str {
    text.split(['.', '@', '$']).next().unwrap_or(text)
}

/// `_QMsolverSimplFhostPinner`: a capital before each module, submodule, host, block and procedure.
fn flang(symbol: &str) -> Option<Vec<&str>> {
    let tagged = unmarked(symbol).strip_prefix("_Q")?;
    let tags: Vec<&str> = tagged.matches(char::is_uppercase).collect();
    let mut names = tagged.split(char::is_uppercase);
    let is_procedure = tags.last() == Some(&"P") && tags.iter().all(|tag| "MSFBP".contains(tag));
    (names.next()?.is_empty() && is_procedure).then_some(())?;
    // The main program is a host without a name.
    let is_shown = |&(tag, name): &(&str, &str)| tag == "P" || "MF".contains(tag) && !name.is_empty();
    Some(tags.into_iter().zip(names).filter(is_shown).map(|(_, name)| name).collect())
}

/// `__solver_MOD_exchange`, `__solver.impl_MOD_helper`; XL has `_NMOD_`.
fn gnu_or_xl(symbol: &str) -> Option<Vec<&str>> {
    let rest = symbol.strip_prefix("__")?;
    let (module, procedure) = ["_MOD_", "_NMOD_", "_IMOD_"].iter().find_map(|mark| rest.split_once(mark))?;
    Some(vec![unmarked(module), unmarked(procedure)])
}

/// `exchange$solver_`, the innermost first. A parallel region adds `$ck_L45_1` or `_cray$mt$p0001`.
fn cray(symbol: &str) -> Option<Vec<&str>> {
    let end = ["$ck_", "_cray$mt$", "."].iter().filter_map(|mark| symbol.find(mark)).min().unwrap_or(symbol.len());
    symbol.contains('$').then_some(())?;
    Some(symbol[..end].strip_suffix('_')?.rsplit('$').collect())
}

/// `solver.exchange_`, but not clang's name for a parallel region.
fn dotted(symbol: &str) -> Option<Vec<&str>> {
    let (module, rest) =
        symbol.split_once('.').filter(|_| !symbol.contains("_mp_") && !symbol.contains(".omp_outlined"))?;
    Some(vec![module, unmarked(rest).strip_suffix('_')?])
}

/// `solver_mp_exchange_`, with `_MP_` from NAG and from Intel's `-standard-semantics`, and `_IP_` after a host.
fn intel_or_nag(symbol: &str) -> Option<Vec<&str>> {
    let in_module =
        symbol.split_once("_MP_").or(symbol.split_once("_mp_").filter(|(_, rest)| unmarked(rest).ends_with('_')));
    let rest = unmarked(in_module.map_or(symbol, |(_, rest)| rest));
    let procedures = rest.strip_suffix('_').unwrap_or(rest).split("_IP_");
    let scopes: Vec<&str> = in_module.map(|(module, _)| unmarked(module)).into_iter().chain(procedures).collect();
    (scopes.len() > 1).then_some(scopes)
}

/// gfortran puts the body of a procedure with `entry` statements into `master.0.name_`.
fn main_or_entry(symbol: &str) -> Option<Vec<&str>> {
    if ["MAIN__", "MAIN_", "_QQmain"].contains(&unmarked(symbol)) {
        return Some(vec!["main"]);
    }
    let (_, name) =
        symbol.strip_prefix("master.")?.split_once('.').filter(|(count, _)| count.parse::<u32>().is_ok())?;
    Some(vec![external(unmarked(name))])
}

#[cfg(test)]
mod tests {
    use super::procedure;

    #[test]
    fn each_compilers_scheme_is_read() {
        let cases = [
            ("solver::exchange", "__solver_MOD_exchange __solver_MOD_exchange._omp_fn.0 __solver.impl_MOD_exchange"),
            ("solver::exchange", "_QMsolverPexchange _QMsolverSimplPexchange _QMsolverPexchange..omp_par"),
            ("solver::exchange", "solver_mp_exchange_ solver_MP_exchange_ solver.impl_mp_exchange_ solver.exchange_"),
            ("solver::exchange", "solver_mp_exchange_.DIR.OMP.PARALLEL.2 solver.exchange_.cold solver_MP_exchange"),
            ("solver::exchange", "exchange$solver_ exchange$solver_$ck_L45_1 exchange$solver__cray$mt$p0001"),
            ("solver::exchange", "__solver_NMOD_exchange __solver_NMOD_exchange$$OL$$1 __solver_NMOD_exchange@OL@1"),
            ("solver::exchange::pack", "_QMsolverFexchangePpack pack$exchange$solver_ solver_mp_exchange_IP_pack_"),
            ("exchange::pack", "_QFexchangePpack exchange_IP_pack_"),
            ("exchange", "_QFPexchange master.0.exchange_ master.12.exchange exchange_$ck_L32_1"),
            ("mp::mp_sum", "mp_mp_mp_sum_"),
            ("main", "MAIN__ MAIN_ MAIN__._omp_fn.0 _QQmain"),
        ];
        for (name, symbols) in cases {
            symbols.split(' ').for_each(|symbol| assert_eq!(procedure(symbol).as_deref(), Some(name), "{symbol}"));
        }
    }

    #[test]
    fn other_symbols_are_left_alone() {
        for symbol in
            ["halo.part.0", "halo_.cold", "master.constprop.0", "_QMsolverEgrid", "_QuickPart", "a$b", "$x", ""]
        {
            assert_eq!(procedure(symbol), None, "{symbol}");
        }
    }
}
