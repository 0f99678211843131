//! `status` on a rank that hangs or crashes outside MPI, and a rank's memory.

use std::fs;
use std::process::Command;

use rankscope_tests::{Place, Sandbox, Wrap, await_that, mpis, open_mpi, traced};
use serde_json::{Value, json};

use super::{functions, line_in};

const SOURCE: &str = "tests/programs/outside_mpi/ends.c";

/// From the program's own function on.
#[track_caller]
fn assert_stack(stack: &Value, function: &str) {
    let stack: Vec<Place> = serde_json::from_value(stack.clone()).unwrap();
    let own = stack.iter().position(|place| *place == line_in(function, SOURCE));
    let own = &stack[own.unwrap_or_else(|| panic!("no {function} in {stack:#?}"))..];
    let expected = if function == "overflow" { ["overflow"; 3] } else { [function, "step", "main"] };
    assert_eq!(functions(own)[..3], expected);
}

#[test]
fn a_rank_that_loops_or_blocks_has_its_stack_live_and_after_the_kill() {
    let Some(mpi) = open_mpi() else { return };
    for (way, state, file) in
        [("loop", "computing", None), ("lock_twice", "lock", None), ("read_pipe", "io", Some("pipe"))]
    {
        let sandbox = Sandbox::new();
        let program = sandbox.compile(&mpi, SOURCE);
        let late_rank = || {
            let status = serde_json::from_str::<Value>(&sandbox.analyze(&["status", Sandbox::TRACE, "--json"]).stdout);
            status.map_or(Value::Null, |status| status["positions"][1].clone())
        };
        let job = traced(&["--no-report", "-o", Sandbox::TRACE], mpi.launch(2, &program).arg(way));
        sandbox.run_beside(&job, || {
            await_that(way, || late_rank()["thread_state"] == state && late_rank()["for_s"].as_f64() > Some(1.0));
            assert_stack(&late_rank()["stack"], way);
            sandbox.run(Command::new("pkill").args(["-KILL", "-f", &format!("^{} ", program.display())]));
        });
        assert_stack(&late_rank()["stack"], way);
        assert_eq!((&late_rank()["thread_state"], &late_rank()["io_path"]), (&json!(state), &json!(file)));
    }
}

#[test]
fn a_crash_has_its_signal_and_line_and_ends_the_job_as_it_would_untraced() {
    let faults = [("dereference", "SIGSEGV"), ("give_up", "SIGABRT"), ("divide", "SIGFPE"), ("overflow", "SIGSEGV")];
    let with_mpis_handler = faults.map(|fault| (fault, "mpi"));
    let with_others = ["none", "exit", "abort"].map(|handler| (faults[0], handler));
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let program = sandbox.compile(&mpi, SOURCE);
        for ((way, signal), handler) in with_mpis_handler.into_iter().chain(with_others) {
            // Division by zero does not trap on aarch64.
            if way == "divide" && !cfg!(target_arch = "x86_64") {
                continue;
            }
            let mut job = mpi.launch(2, &program);
            job.args([way, handler]).env("OMPI_MCA_odls_base_sigkill_timeout", "0");
            let _ = fs::remove_dir_all(sandbox.path(Sandbox::TRACE));
            let (plain, traced) = (sandbox.run(Command::new("env").wrap(&job)), sandbox.trace_only(&job));
            // Hydra's exit code mixes in that of whichever rank it has killed by then, or is that alone.
            let codes = [plain.code, traced.code];
            assert!(codes[0] | 9 == codes[1] | 9 || codes.contains(&9), "{way} {handler}: {codes:?}");
            let status: Value =
                serde_json::from_str(&sandbox.analyze(&["status", Sandbox::TRACE, "--json"]).stdout).unwrap();
            let first = &status["first_to_stop"];
            assert_eq!((&first["rank"], &first["signal"]), (&json!(1), &json!(signal)), "{way} {handler}");
            assert_stack(&first["stack"], way);
        }
    }
}

#[test]
fn a_fault_that_the_program_recovers_from_is_no_crash() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    sandbox.trace_only(mpi.launch(2, sandbox.compile(&mpi, SOURCE)).arg("recover_often")).expect_code(7);
    let status: Value = serde_json::from_str(&sandbox.analyze(&["status", Sandbox::TRACE, "--json"]).stdout).unwrap();
    assert_eq!((&status["first_to_stop"]["rank"], &status["first_to_stop"]["signal"]), (&json!(1), &Value::Null));
}

#[test]
fn each_rank_has_its_memory_and_its_bytes_written() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    sandbox.record(mpi.launch(2, sandbox.compile(&mpi, SOURCE)).arg("grow"));
    let summary: Value = sandbox.json(&["summary", Sandbox::TRACE]);
    let mib = |bytes: &Value| bytes.as_u64().unwrap() >> 20;
    let (ranks, host) = (&summary["memory"]["ranks"], &summary["memory"]["hosts"][0]);
    assert!((195..210).contains(&(mib(&ranks[1]["peak_bytes"]) - mib(&ranks[0]["peak_bytes"]))), "{ranks:#}");
    assert!(ranks[1]["resident_bytes"].as_array().unwrap().iter().any(|bytes| mib(bytes) >= 200));
    assert!((200..mib(&host["limit_bytes"])).contains(&mib(&host["peak_bytes"])), "{host:#}");
    assert_eq!([0, 1].map(|rank| mib(&summary["by_rank"][rank]["written_bytes"])), [0, 10]);
}
