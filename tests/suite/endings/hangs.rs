//! `status` names the right ranks and lines, while a job hangs and after any ending.

use rankscope_tests::{Mpi, mpis};
use serde_json::{Value, json};

use super::watched::{Then, Watched, line, watch};

fn blocked_for(status: &Value, least_s: f64) -> usize {
    let positions = status["positions"].as_array().unwrap().iter();
    let is_in_scenario = |position: &&Value| position["call"] != "MPI_Init" && position["at"]["function"] != "main";
    let lasts = |position: &&Value| position["state"] == "in_call" && position["for_s"].as_f64() >= Some(least_s);
    positions.filter(is_in_scenario).filter(lasts).count()
}

fn deadlocked(mpi: &Mpi, scenario: &str, then: Then) -> Watched {
    let is_ripe = |status: &Value| {
        let stuck = |key| status["deadlock"][key].as_array().map_or(0, Vec::len);
        stuck("ranks") + stuck("also_blocked") == 3
    };
    let watched = watch(mpi, scenario, is_ripe, then);
    watched.assert_told("The job was deadlocked when it ended");
    watched
}

fn assert_cycle(scenario: &str, mark: &str, then: Then) {
    for mpi in mpis() {
        let watched = deadlocked(&mpi, scenario, then);
        watched.assert_problem("deadlock", &[0, 1, 2], &[&format!("{} for rank 1", line(mark))]);
        assert_eq!(watched.dead["deadlock"]["cycle"], json!([0, 1, 2]));
    }
}

#[test]
fn a_cycle_of_receives_ended_by_ctrl_c() {
    assert_cycle("receive_cycle", "receives first", Then::PressCtrlC);
}

#[test]
fn a_cycle_of_large_sends() {
    assert_cycle("send_cycle", "sends first", Then::Terminate);
}

#[test]
fn a_cycle_of_waits() {
    assert_cycle("wait_cycle", "waits first", Then::Terminate);
}

#[test]
fn a_mismatched_collective() {
    for mpi in mpis() {
        let watched = deadlocked(&mpi, "mismatched_collective", Then::Terminate);
        let phrases = ["rank 1 entered MPI_Bcast", &line("the odd one"), &line("the common one")];
        watched.assert_problem("mismatched_collective", &[1], &phrases);
    }
}

#[test]
fn a_collective_that_a_rank_skips() {
    for mpi in mpis() {
        let watched = deadlocked(&mpi, "skipped_collective", Then::Terminate);
        watched.assert_problem("mismatched_collective", &[2], &["MPI_Finalize", &line("without the last")]);
        watched.assert_told(&format!("{} for rank 2; rank 2 waits in MPI_Finalize", line("without the last")));
        let chain = watched.sandbox.assert_report("report.html");
        assert!(chain.contains("Rank 1 was left waiting") && !chain.contains("is still waiting"));
    }
}

#[test]
fn a_collective_that_a_busy_rank_has_not_entered() {
    for mpi in mpis() {
        let watched = watch(&mpi, "absent_from_collective", |status| blocked_for(status, 0.6) == 2, Then::Terminate);
        watched.assert_problem("incomplete_collective", &[2], &[&line("one short"), "but not rank 2"]);
        assert!(watched.live["deadlock"].is_null() && watched.dead["deadlock"].is_null());
    }
}

#[test]
fn a_wrong_tag() {
    for mpi in mpis() {
        let phrases = ["expects tag 8", &line("expects eight"), "sent tag 7", &line("sends seven")];
        deadlocked(&mpi, "wrong_tag", Then::Terminate).assert_problem("near_miss", &[1, 0], &phrases);
    }
}

#[test]
fn a_wrong_communicator() {
    for mpi in mpis() {
        let phrases = ["MPI_COMM_WORLD", &line("expects the world"), "on copy", &line("sends on the copy")];
        deadlocked(&mpi, "wrong_communicator", Then::Terminate).assert_problem("near_miss", &[1, 0], &phrases);
    }
}

#[test]
fn a_slow_job_is_not_deadlocked() {
    for mpi in mpis() {
        let is_ripe = |status: &Value| !status["deadlock"].is_null() || blocked_for(status, 1.0) == 2;
        let Watched { live, dead, outcome, .. } = watch(&mpi, "slow", is_ripe, Then::LetItGoOn);
        assert_eq!(live["deadlock"], Value::Null);
        assert_eq!(live["positions"][0]["state"], "computing");
        assert_eq!(live["positions"][2]["waits_for"], json!([1]));
        assert_eq!(dead["state"], "finished");
        outcome.expect_success();
    }
}

#[test]
fn the_loose_ends_of_a_finished_run() {
    for mpi in mpis() {
        let watched = watch(&mpi, "loose_ends", |_| true, Then::LetItGoOn);
        watched.assert_told(&format!("{} on rank 0 (peer 1, tag 3)", line("never received")));
        watched.assert_told(&format!("{} on rank 2 (peer 0, tag 4)", line("never completed")));
        for list in ["unreceived_messages", "uncompleted_requests"] {
            assert_eq!(watched.dead[list].as_array().unwrap().len(), 1, "{list}");
        }
    }
}

fn assert_rank_1_is_named(scenario: &str, fate: &str, mark: &str) {
    for mpi in mpis() {
        let watched = watch(&mpi, scenario, |status| blocked_for(status, 0.0) == 2, Then::LetItGoOn);
        assert_ne!(watched.outcome.code, 0);
        watched.assert_told(&format!("Rank 1 {fate}"));
        watched.assert_told(&line(mark));
        watched.assert_told(&line("bereaved"));
        assert!(watched.dead["deadlock"].is_null());
    }
}

#[test]
fn a_rank_that_is_killed() {
    assert_rank_1_is_named("killed", "died first", "all have started");
}

#[test]
fn a_rank_that_segfaults() {
    assert_rank_1_is_named("segfault", "crashed with a segmentation fault", "faults");
}

#[test]
fn a_rank_that_aborts() {
    assert_rank_1_is_named("aborted", "ended the job", "gives up");
}

#[test]
fn a_rank_that_exits_without_finalizing() {
    assert_rank_1_is_named("exited", "exited", "all have started");
}
