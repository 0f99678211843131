//! Data flows one way, as `docs/architecture.md` says. Cargo itself forbids only circles of crates.

mod modules;

use std::fs;
use std::path::PathBuf;

use rankscope_machine::workspace;

/// The analyzer's layers. Each may use those before it, and the trace format.
const ANALYZER: [&str; 6] = ["exec", "model", "import", "graph", "analysis", "present"];

/// The other crates below the command: whether each may use those layers, and what else.
const MAY_USE: [(&str, bool, &[&str]); 8] = [
    ("format", false, &[]),
    ("abi", false, &[]),
    ("tracer/clock", false, &["format", "abi"]),
    ("tracer", false, &["format", "abi", "clock"]),
    ("analyzer/report", true, &["format"]),
    ("analyzer/tables", true, &["format", "polars"]),
    ("analyzer/exchange", true, &["format"]),
    ("analyzer/netbench", true, &["format", "abi", "clock"]),
];

#[track_caller]
fn assert_uses_only(folder: &str, allowed: &[&str]) {
    let manifest = fs::read_to_string(workspace::root().join(folder).join("Cargo.toml")).unwrap();
    // Tests may look at their results through a later layer.
    let lines = manifest.lines().take_while(|line| *line != "[dev-dependencies]");
    for key in lines.filter_map(|line| line.split(['.', ' ']).next()) {
        let used = key.strip_prefix("rankscope-").or(key.starts_with("polars").then_some("polars"));
        assert!(used.is_none_or(|used| allowed.contains(&used)), "{folder} uses {key}");
    }
}

#[test]
fn crates_use_only_those_below_them() {
    // It knows nothing of traces.
    assert_uses_only("analyzer/exec", &[]);
    for (position, layer) in ANALYZER.iter().enumerate() {
        assert_uses_only(&format!("analyzer/{layer}"), &[&ANALYZER[..position], &["format"]].concat());
    }
    for (folder, uses_analyzer, others) in MAY_USE {
        assert_uses_only(folder, &[if uses_analyzer { &ANALYZER[..] } else { &[] }, others].concat());
    }
}

/// The top-level modules of two crates, in order: each may use only those before it.
const LAYERS: [(&str, &[&str]); 2] = [
    (
        "tracer",
        &["runtime", "storage", "linking", "stacks", "mpi", "sources", "recorder", "checks", "wrappers", "interpose"],
    ),
    ("analyzer/cli", &["terminal", "system", "input", "commands", "arguments", "manual"]),
];

fn root_file(folder: &str) -> PathBuf {
    let sources = workspace::root().join(folder).join("src");
    Some(sources.join("lib.rs")).filter(|file| file.exists()).unwrap_or(sources.join("main.rs"))
}

#[test]
fn no_crate_has_a_circle_among_its_modules() {
    let manifest = fs::read_to_string(workspace::root().join("Cargo.toml")).unwrap();
    let members = manifest.split_once("members = [").unwrap().1.split_once(']').unwrap().0;
    let folders: Vec<&str> = members.split('"').skip(1).step_by(2).collect();
    assert!(folders.len() > MAY_USE.len() + ANALYZER.len(), "{folders:?}");
    let describe =
        |folder: &&str| Some(format!("{folder}: {}", modules::circle(&modules::uses(&root_file(folder)))?.join(" → ")));
    let circles: Vec<String> = folders.iter().filter_map(describe).collect();
    assert!(circles.is_empty(), "these modules use each other in a circle:\n{}", circles.join("\n"));
}

#[test]
fn modules_use_only_the_layers_before_them() {
    for (folder, layers) in LAYERS {
        let layer = |module: &str| {
            let position = layers.iter().chain([&modules::ROOT]).position(|&layer| layer == module);
            position.unwrap_or_else(|| panic!("{folder}: give {module} its place in LAYERS"))
        };
        for (user, used) in modules::uses(&root_file(folder)) {
            let own = layer(&user);
            let later: Vec<_> = used.iter().filter(|used| layer(used) > own).collect();
            assert!(later.is_empty(), "{folder}: {user} uses {later:?}, which come after it");
        }
    }
}

#[test]
fn a_circle_is_found_however_its_path_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("lib.rs");
    fs::write(&root, "mod a; mod b; pub use a::A; fn start() { a::go() }").unwrap();
    fs::write(folder.path().join("a.rs"), "use crate::b::B;").unwrap();
    for (b, expected) in [
        ("use crate::{a::go};", "a b a"),
        ("fn f(_: crate::A) {}", "a b a"),
        ("mod inner { use super::super::a; }", "a b a"),
        ("fn f() { println!(\"{}\", super::a::go()) }", "a b a"),
        ("use crate::start;", "a b the crate root a"),
        ("mod a {} mod inner { use super::a; }", ""),
        ("#[cfg(test)] mod tests { use crate::A; }", ""),
    ] {
        fs::write(folder.path().join("b.rs"), b).unwrap();
        assert_eq!(modules::circle(&modules::uses(&root)).unwrap_or_default().join(" "), expected, "{b}");
    }
}
