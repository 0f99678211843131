//! Data flows one way, as `docs/architecture.md` says. Cargo itself forbids only cycles.

use std::fs;

use rankscope_machine::workspace;

/// Each crate below the command, and what it may use of the others and of polars.
const MAY_USE: [(&str, &[&str]); 9] = [
    ("format", &[]),
    ("abi", &[]),
    ("tracer/clock", &["format", "abi"]),
    ("tracer", &["format", "abi", "clock"]),
    ("analyzer/core", &["format"]),
    ("analyzer/report", &["format", "core"]),
    ("analyzer/tables", &["format", "core", "polars"]),
    ("analyzer/exchange", &["format", "core"]),
    ("analyzer/netbench", &["abi", "clock", "core"]),
];

#[test]
fn crates_use_only_those_below_them() {
    for (folder, allowed) in MAY_USE {
        let manifest = fs::read_to_string(workspace::root().join(folder).join("Cargo.toml")).unwrap();
        for key in manifest.lines().filter_map(|line| line.split(['.', ' ']).next()) {
            let used = key.strip_prefix("rankscope-").or(key.starts_with("polars").then_some("polars"));
            assert!(used.is_none_or(|used| allowed.contains(&used)), "{folder} uses {key}");
        }
    }
}
