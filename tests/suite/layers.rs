//! Data flows one way, as `docs/architecture.md` says. Cargo itself forbids only cycles.

use std::fs;

use rankscope_machine::workspace;

/// Each crate below the command, and what it may use of the others and of polars.
const MAY_USE: [(&str, &[&str]); 14] = [
    ("format", &[]),
    ("abi", &[]),
    ("tracer/clock", &["format", "abi"]),
    ("tracer", &["format", "abi", "clock"]),
    ("analyzer/exec", &[]),
    ("analyzer/model", &["format", "exec"]),
    ("analyzer/import", &["format", "exec", "model"]),
    ("analyzer/graph", &["format", "exec", "model", "import"]),
    ("analyzer/core", &["format", "exec", "model", "import", "graph"]),
    ("analyzer/present", &["format", "model", "core"]),
    ("analyzer/report", &["format", "core", "present"]),
    ("analyzer/tables", &["format", "core", "present", "polars"]),
    ("analyzer/exchange", &["format", "import", "core", "present"]),
    ("analyzer/netbench", &["abi", "clock", "core"]),
];

#[test]
fn crates_use_only_those_below_them() {
    for (folder, allowed) in MAY_USE {
        let manifest = fs::read_to_string(workspace::root().join(folder).join("Cargo.toml")).unwrap();
        // Tests may look at their results through a later layer.
        let lines = manifest.lines().take_while(|line| *line != "[dev-dependencies]");
        for key in lines.filter_map(|line| line.split(['.', ' ']).next()) {
            let used = key.strip_prefix("rankscope-").or(key.starts_with("polars").then_some("polars"));
            assert!(used.is_none_or(|used| allowed.contains(&used)), "{folder} uses {key}");
        }
    }
}
