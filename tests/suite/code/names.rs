use std::fs;
use std::process::Command;

use rankscope_tests::{Mpi, Place, Sandbox, Summary, open_mpi};

use super::{KERNELS, source};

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
fn stripped_code_is_named_by_its_address_until_its_debug_file_is_given() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    record_stripped(&sandbox, &mpi);
    let address = shell(&sandbox, "nm debug/libkernels.so.debug | sed -n 's/^0*\\(.*\\) t hidden.*/\\1/p'");
    assert_eq!(names(&summary(&sandbox, &[])), ["even", &format!("libkernels.so+0x{}", address.trim())]);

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
    assert!(names(&rebuilt).iter().all(|name| name.starts_with("libkernels.so+0x")), "{:?}", names(&rebuilt));
    assert!(
        rebuilt
            .warnings
            .iter()
            .any(|warning| warning.name == "changed_binaries" && warning.message.contains("libkernels.so"))
    );
    assert_eq!(names(&summary(&sandbox, &["--debug-dir", "debug"])), ["even", "hidden"]);
}
