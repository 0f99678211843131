//! A pack stands in for its trace folder, wherever it is taken.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rankscope_machine::workspace;
use rankscope_tests::{RING, Sandbox, open_mpi, trace_analyze};

const PACK: &str = "run.rankscope";

fn pack(sandbox: &Sandbox) {
    sandbox.analyze(&["pack", Sandbox::TRACE, "-o", PACK]).expect_success().expect_message(&[PACK, "2 ranks"]);
}

/// The frozen trace needs no MPI. One of its ranks is unfinished.
fn frozen() -> Sandbox {
    let (sandbox, frozen) = (Sandbox::new(), workspace::root().join("tests/frozen/version-1"));
    sandbox.run(Command::new("cp").arg("-r").arg(frozen).arg(Sandbox::TRACE)).expect_success();
    sandbox
}

/// What the commands print and write for `trace`. All runs must name it alike, since some results show its name.
fn results(sandbox: &Sandbox, trace: &str) -> Vec<Vec<u8>> {
    let printed: &[&[&str]] = &[
        &["summary", trace, "--json"],
        &["status", trace, "--json"],
        &["whatif", trace, "--json"],
        &["diff", trace, trace, "--json"],
        #[cfg(feature = "tables")]
        &["query", trace, "SELECT count(*) FROM calls"],
    ];
    let written: [&[&str]; 3] = [
        &[trace, "report.html"],
        &["export", trace, "--format", "perfetto", "-o", "run.pftrace"],
        &["figure", "functions", trace, "-o", "functions.svg"],
    ];
    let printed = printed.iter().map(|arguments| sandbox.analyze(arguments).expect_success().stdout.into_bytes());
    let written = written.iter().map(|arguments| {
        sandbox.analyze(arguments).expect_success();
        let file = sandbox.path(arguments[arguments.len() - 1]);
        let bytes = fs::read(&file).unwrap();
        fs::remove_file(file).unwrap();
        bytes
    });
    printed.chain(written).collect()
}

#[test]
fn the_pack_of_a_private_trace_is_private() {
    let sandbox = frozen();
    fs::set_permissions(sandbox.path(Sandbox::TRACE), fs::Permissions::from_mode(0o700)).unwrap();
    pack(&sandbox);
    assert_eq!(sandbox.path(PACK).metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

/// Puts the pack in the folder's place.
fn replace_folder(sandbox: &Sandbox) {
    fs::remove_dir_all(sandbox.path(Sandbox::TRACE)).unwrap();
    fs::rename(sandbox.path(PACK), sandbox.path(Sandbox::TRACE)).unwrap();
}

#[test]
fn every_command_gives_the_same_results_where_the_binary_is_gone() {
    let (Some(mpi), sandbox) = (open_mpi(), Sandbox::new()) else { return };
    let program = sandbox.compile(&mpi, RING);
    // No analysis has stored names yet, so the pack has to find them itself.
    sandbox.trace_only(mpi.launch(2, &program).arg("100")).expect_success();
    pack(&sandbox);
    let expected = results(&sandbox, Sandbox::TRACE);
    assert!(String::from_utf8_lossy(&expected[0]).contains("ring.c"));
    fs::remove_file(program).unwrap();
    replace_folder(&sandbox);
    assert!(results(&sandbox, Sandbox::TRACE) == expected);

    let mut team = mpi.launch(2, trace_analyze());
    let shared = sandbox.run(team.args(["--distributed", "summary", Sandbox::TRACE, "--json"])).expect_success();
    assert!(shared.stdout.as_bytes() == expected[0]);
}

#[test]
fn a_trace_of_version_1_gives_the_same_results() {
    let sandbox = frozen();
    pack(&sandbox);
    let expected = results(&sandbox, Sandbox::TRACE);
    replace_folder(&sandbox);
    assert!(results(&sandbox, Sandbox::TRACE) == expected);
}

#[test]
fn a_killed_job_keeps_its_last_calls() {
    let (Some(mpi), sandbox) = (open_mpi(), Sandbox::new()) else { return };
    let program = sandbox.compile(&mpi, "tests/programs/storage/steady.c");
    ["frozen", "written"].into_iter().for_each(|step| sandbox.announce(step));
    assert_ne!(sandbox.trace_only(mpi.launch(1, program).arg("is_killed")).code, 0);
    assert!(sandbox.path("trace/rank-0.live").exists());
    sandbox.analyze(&["pack", Sandbox::TRACE, "-o", PACK]).expect_success();
    let (folder, pack) = (sandbox.summary(Sandbox::TRACE), sandbox.summary(PACK));
    assert!(!pack.complete && pack.calls().values().sum::<u64>() > 100_000);
    assert_eq!((pack.calls(), pack.duration_s), (folder.calls(), folder.duration_s));
}

#[test]
fn a_folder_of_packs_is_a_set_of_runs() {
    let (Some(mpi), sandbox) = (open_mpi(), Sandbox::new()) else { return };
    let program = sandbox.compile(&mpi, RING);
    fs::create_dir(sandbox.path("packs")).unwrap();
    fs::create_dir(sandbox.path("folders")).unwrap();
    for ranks in [1, 2] {
        let (folder, pack) = (format!("folders/{ranks}"), format!("packs/{ranks}.rankscope"));
        sandbox.trace(&["--no-report", "-o", &folder], mpi.launch(ranks, &program).arg("100")).expect_success();
        sandbox.analyze(&["pack", &folder, "-o", &pack]).expect_success();
    }
    let scaling = |runs| sandbox.analyze(&["scaling", runs, "--json"]).expect_success().stdout;
    assert_eq!(scaling("packs").replace("packs/", "folders/").replace(".rankscope", ""), scaling("folders"));
}

#[test]
fn a_pack_never_overwrites_and_a_failure_leaves_nothing() {
    let sandbox = frozen();
    fs::write(sandbox.path(PACK), "results").unwrap();
    sandbox
        .analyze(&["pack", Sandbox::TRACE, "-o", PACK])
        .expect_code(2)
        .expect_message(&["exists already", "another path"]);
    assert_eq!(fs::read_to_string(sandbox.path(PACK)).unwrap(), "results");

    fs::create_dir(sandbox.path("out")).unwrap();
    sandbox.analyze(&["pack", "nowhere", "-o", "out/a"]).expect_code(2).expect_message(&["nowhere does not exist"]);
    assert_eq!(fs::read_dir(sandbox.path("out")).unwrap().count(), 0);
    sandbox.analyze(&["pack", Sandbox::TRACE, "-o", "no/a"]).expect_code(2).expect_message(&["a folder that exists"]);
}

#[test]
fn what_a_pack_lacks_is_said() {
    let sandbox = frozen();
    for name in ["trace/names.json", "trace/rank-1.trace"] {
        fs::remove_file(sandbox.path(name)).unwrap();
    }
    let packed = sandbox.analyze(&["pack", Sandbox::TRACE, "-o", PACK]).expect_success();
    packed.expect_message(&["lacks 1 of 2 ranks", "lacks its names", "--debug-dir"]);
}

#[test]
fn a_damaged_pack_is_refused() {
    let sandbox = frozen();
    pack(&sandbox);
    let whole = fs::read(sandbox.path(PACK)).unwrap();
    let flipped_in = |name: &str| {
        let mut bytes = whole.clone();
        bytes[whole.windows(name.len()).position(|window| window == name.as_bytes()).unwrap() + 100] ^= 1;
        (bytes, format!("{name} fails its checksum"))
    };
    let cut = (whole[..whole.len() / 2].to_vec(), "its end is missing".into());
    for (bytes, cause) in [cut, flipped_in("rank-1.trace"), flipped_in("rank-1.live"), flipped_in("names.json")] {
        fs::write(sandbox.path(PACK), bytes).unwrap();
        let refused = sandbox.analyze(&["summary", PACK]).expect_code(2);
        assert_eq!(refused.expect_message(&["run.rankscope is damaged", &cause, "copy it again"]).stdout, "");
    }
}

/// Reading a terabyte would outlast the sandbox's patience.
#[test]
fn a_huge_file_that_starts_like_a_pack_is_refused_unread() {
    let sandbox = frozen();
    pack(&sandbox);
    fs::File::options().write(true).open(sandbox.path(PACK)).unwrap().set_len(1 << 40).unwrap();
    sandbox.analyze(&["summary", PACK]).expect_code(2).expect_message(&["is damaged"]);
}

#[test]
fn a_folder_and_its_pack_are_one_run_and_no_page_overwrites_the_pack() {
    let sandbox = frozen();
    let diff = || sandbox.analyze(&["diff", ".", ".", "--json"]).expect_success().stdout;
    let of_folder_alone = diff();
    pack(&sandbox);
    assert_eq!(diff(), of_folder_alone);
    sandbox.analyze(&["diff", PACK, PACK, "--html", PACK]).expect_code(2).expect_message(&["is a pack"]);
    assert_eq!(sandbox.summary(PACK).ranks, 2);
}

#[test]
fn damage_is_told_before_the_folder_can_be_deleted() {
    let sandbox = frozen();
    let mut bytes = fs::read(sandbox.path("trace/rank-0.trace")).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(sandbox.path("trace/rank-0.trace"), bytes).unwrap();
    fs::write(sandbox.path("trace/rank-1.trace"), "").unwrap();
    let packing = sandbox.analyze(&["pack", Sandbox::TRACE, "-o", PACK]).expect_success();
    packing.expect_message(&["1 damaged block", "rank-1.trace is empty"]);
}
