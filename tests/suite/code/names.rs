use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use rankscope_tests::{Mpi, Place, Sandbox, Summary, find_program, open_mpi};

use super::{KERNELS, barrier_callers, source};

fn shell(sandbox: &Sandbox, script: &str) -> String {
    sandbox.run(Command::new("sh").args(["-ec", script, "sh", &source(KERNELS)])).expect_success().stdout
}

/// Records a run whose kernels are in a stripped library, with its debug file set aside in `debug`. Nothing is analysed yet.
fn record_stripped(sandbox: &Sandbox, mpi: &Mpi) {
    shell(
        sandbox,
        "cc -O2 -g -shared -fPIC \"$1\" -o libkernels.so; mkdir debug; objcopy --only-keep-debug libkernels.so debug/libkernels.so.debug; strip libkernels.so",
    );
    let program =
        sandbox.compile_with(mpi, "tests/programs/code/two_functions.c", &["-L.", "-lkernels", "-Wl,-rpath,$ORIGIN"]);
    sandbox.trace_only(&mpi.launch(1, program)).expect_success();
}

fn summary(sandbox: &Sandbox, options: &[&str]) -> Summary {
    sandbox.json(&[&["summary", "trace"], options].concat())
}

fn names(summary: &Summary) -> Vec<&str> {
    summary.code.iter().take(2).filter_map(|row| row.place.function.as_deref()).collect()
}

#[test]
fn stripped_code_is_named_after_its_library_until_its_debug_file_is_given() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    record_stripped(&sandbox, &mpi);

    assert_eq!(names(&summary(&sandbox, &[])), ["even", "libkernels.so"]);

    assert_eq!(summary(&sandbox, &["--debug-dir", "debug"]).code[1].place, Place::marked("hidden", KERNELS, "UNEVEN"));
    fs::remove_file(sandbox.path("libkernels.so")).unwrap();
    let elsewhere = summary(&sandbox, &[]);
    assert_eq!(names(&elsewhere), ["even", "hidden"]);
    assert!(elsewhere.warnings.iter().all(|warning| !warning.name.contains("binaries")));
}

#[test]
fn a_rebuilt_binary_lends_no_names() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    record_stripped(&sandbox, &mpi);
    shell(&sandbox, "cc -O0 -g -shared -fPIC \"$1\" -o libkernels.so");
    let rebuilt = summary(&sandbox, &[]);
    assert_eq!(names(&rebuilt)[0], "libkernels.so");
    assert!(
        rebuilt
            .warnings
            .iter()
            .any(|warning| warning.name == "changed_binaries" && warning.message.contains("libkernels.so"))
    );
    assert_eq!(names(&summary(&sandbox, &["--debug-dir", "debug"])), ["even", "hidden"]);
}

#[test]
fn short_names_and_other_compilers_fortran_read_as_in_the_source() {
    let (Some(mpi), sandbox) = (open_mpi(), Sandbox::new()) else { return };
    for debug_information in ["-g", "-g0"] {
        let program = sandbox.compile_with(&mpi, "tests/programs/code/symbols.c", &["-O0", debug_information]);
        sandbox.record(&mpi.launch(1, program));
        // NAG's symbols look like ordinary names, and are left alone where the source is known to be C.
        let nag = if debug_information == "-g" { "mesh_MP_nag" } else { "mesh::nag" };
        let expected = ["d", "Pi", "mesh::cray", "mesh::xl", nag, "mesh::intel", "mesh::dotted", "main"];
        assert_eq!(barrier_callers(&sandbox), [expected]);
    }
}

#[test]
fn procedures_of_modules_submodules_and_hosts_are_named() {
    let (Some(mpi), sandbox) = (open_mpi(), Sandbox::new()) else { return };
    // gfortran's symbol for an internal procedure does not tell its host.
    let flang = ["flang", "flang-new", "flang-new-19"].into_iter().find_map(find_program);
    let compilers = [(Some("gfortran".into()), "pack_halo"), (flang, "mesh::exchange::pack_halo")];
    for (compiler, internal) in compilers {
        let Some(compiler) = compiler else { continue };
        for debug_information in ["-g", "-g0"] {
            let mut compile = Command::new(&compiler);
            sandbox
                .run(compile.args(["-c", debug_information, &source("tests/programs/code/procedures.f90")]))
                .expect_success();
            let program = sandbox.compile_with(&mpi, "tests/programs/code/call_fortran.c", &["-O0", "procedures.o"]);
            sandbox.record(&mpi.launch(1, program));
            let expected = ["meet", internal, "mesh::exchange", "mesh::relax", "mesh::smooth", "step", "main"];
            assert_eq!(barrier_callers(&sandbox), [expected]);
        }
    }
}

#[test]
fn a_folder_whose_name_is_not_utf8_hides_neither_names_nor_source() {
    let (Some(mpi), sandbox) = (open_mpi(), Sandbox::alone()) else { return };
    let folder = sandbox.path(OsStr::from_bytes(b"r\xE9sultats"));
    sandbox.run(Command::new("cp").args(["-r", &source("examples")]).arg(&folder)).expect_success();
    // A comment in Latin-1, too.
    let (file, program) = (folder.join("imbalance.c"), folder.join("imbalance"));
    fs::write(&file, [fs::read(&file).unwrap(), b"// r\xE9sidu\n".into()].concat()).unwrap();
    sandbox.run(&mpi.compile(&file, &program)).expect_success();
    let summary = sandbox.record(&mpi.launch(2, &program)).summary;
    assert_eq!(summary.worst_place().function.as_deref(), Some("global_residual"));
    assert!([&summary.job.command, &summary.job.program].iter().all(|line| line.contains(r"\xE9sultats/imbalance")));

    sandbox.analyze(&[Sandbox::TRACE]).expect_success();
    assert!(sandbox.assert_report("report.html").contains("MPI_DOUBLE"), "the source is not quoted");
}
