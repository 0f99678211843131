//! The manual's commands work as printed.

use std::fs;
use std::process::Command;

use rankscope_machine::workspace;
use rankscope_tests::{Outcome, Sandbox, find_program, open_mpi, require, trace_analyze};

fn pages() -> Vec<(String, String)> {
    let paths = fs::read_dir(workspace::root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths
        .chain([workspace::root().join("README.md")])
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    paths.map(|path| (path.to_string_lossy().into_owned(), fs::read_to_string(path).unwrap())).collect()
}

fn shell_blocks(page: &str) -> String {
    page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()).collect()
}

/// Runs a page's commands in order, beside the examples, with one of them built as `app`.
fn follow(page: &str) -> Option<(Sandbox, Outcome)> {
    let (mpi, sandbox) = (open_mpi()?, Sandbox::alone());
    std::os::unix::fs::symlink(workspace::root().join("examples"), sandbox.path("examples")).unwrap();
    fs::rename(sandbox.compile(&mpi, "examples/imbalance.c"), sandbox.path("app")).unwrap();
    let script =
        format!("PATH=\"$1:$PATH\"\n{}", shell_blocks(&fs::read_to_string(workspace::root().join(page)).unwrap()));
    let mut shell = Command::new("sh");
    shell.envs(mpi.launch(1, "").get_envs().filter_map(|(name, value)| Some((name, value?))));
    let outcome = sandbox.run(shell.args(["-ec", &script, "sh"]).arg(trace_analyze().parent()?)).expect_success();
    Some((sandbox, outcome))
}

#[test]
fn the_tutorial() {
    let Some(_) = require("LAMMPS", find_program("lmp")) else { return };
    let Some((sandbox, outcome)) = follow("docs/tutorial.md") else { return };
    for words in
        ["1. Rank 0 holds the other up", "PairLJCut::compute (liblammps.so.0) takes", "With balanced work", "% faster"]
    {
        assert!(outcome.stdout.contains(words), "{words}");
    }
    sandbox.assert_report("report.html");
}

#[test]
fn the_reference() {
    let Some((sandbox, _)) = follow("docs/reference.md") else { return };
    sandbox.assert_report("other.html");
    assert!(sandbox.path("diff.html").exists() && sandbox.path("run.pftrace").exists());
}

/// The other pages' commands need a cluster or the reader's own traces.
#[test]
fn every_option_on_every_page_exists() {
    let sandbox = Sandbox::new();
    for (name, page) in pages() {
        for line in shell_blocks(&page).lines().filter_map(|line| line.strip_prefix("trace-analyze ")) {
            let words: Vec<&str> =
                line.split_whitespace().take_while(|word| !["--", "#", "|"].contains(word)).collect();
            let help = sandbox.run(Command::new(trace_analyze()).args([words[0], "--help"])).expect_success().stdout;
            words
                .iter()
                .filter(|word| word.starts_with("--"))
                .for_each(|option| assert!(help.contains(option), "{name}: {line}"));
        }
    }
}

#[test]
fn every_link_leads_to_a_file() {
    for (name, page) in pages() {
        let targets = page
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|target| !target.contains("://"));
        for target in targets {
            assert!(
                std::path::Path::new(&name).with_file_name(target).exists() || target.is_empty(),
                "{name}: {target}"
            );
        }
    }
}
