//! Beyond messages and blocking collectives: calls, messages and bytes are exact there too.

use rankscope_tests::counting::{
    INT_BYTES, assert_every_call_counted, assert_ints_moved, check_scenarios, check_scenarios_under,
};
use rankscope_tests::{Mpi, Sandbox, Summary, mpich, mpis, open_mpi};

const GROUPS: &str = "tests/programs/features/groups.c";
const MPI_4: &str = "tests/programs/features/mpi4.c";

fn record(mpi: &Mpi, source: &str, flags: &[&str], ranks: usize, scenario: &str) -> Summary {
    let sandbox = Sandbox::new();
    let recording = sandbox.record(mpi.launch(ranks, sandbox.compile_with(mpi, source, flags)).arg(scenario));
    assert_every_call_counted(&recording);
    recording.summary
}

#[test]
fn every_collective_in_every_form() {
    // Blocks of 2 ints that three ranks give. The chain of neighbours has four directed edges.
    const BLOCKS: &[(&[&str], u64)] = &[
        (&["Bcast"], 1),
        (&["Scatter", "Scatterv", "Gather", "Gatherv", "Reduce"], 2),
        (&["Allreduce", "Allgather", "Allgatherv", "Scan", "Exscan", "Neighbor_allgather", "Neighbor_allgatherv"], 3),
        (&["Neighbor_alltoall", "Neighbor_alltoallv", "Neighbor_alltoallw"], 4),
        (&["Alltoall", "Alltoallv", "Alltoallw"], 6),
        (&["Reduce_scatter", "Reduce_scatter_block"], 9),
    ];
    for (mpi, is_mpi_4, suffix) in [(open_mpi(), false, ""), (mpich(), true, ""), (mpich(), true, "_c")] {
        let Some(mpi) = mpi else { continue };
        let mut expected = Vec::new();
        for (name, blocks) in BLOCKS.iter().flat_map(|(names, blocks)| names.iter().map(move |name| (name, blocks))) {
            expected.push((format!("MPI_{name}{suffix}"), 2 * blocks));
            expected.push((format!("MPI_I{}{suffix}", name.to_lowercase()), 2 * blocks));
        }
        // A persistent collective is started once, or twice among neighbours.
        let starts = |name: &str| 1 + u64::from(name.contains("Neighbor"));
        let ints: u64 = expected.iter().step_by(2).map(|(name, ints)| starts(name) * ints).sum();
        expected.extend(is_mpi_4.then(|| ("MPI_Start".into(), ints)));
        let flags: &[&str] = if suffix.is_empty() { &[] } else { &["-DLARGE"] };
        let summary = record(&mpi, "tests/programs/features/collective_forms.c", flags, 3, "");
        assert_ints_moved(&summary, &expected);
        assert_eq!(summary.traffic(), (0, 0));
    }
}

#[test]
fn intercommunicators() {
    for mpi in mpis() {
        let summary = record(&mpi, GROUPS, &[], 3, "intercommunicators");
        assert_eq!(summary.traffic(), (2 + 3, (4 + 3) * INT_BYTES));
        let on_bridge =
            [("MPI_Send", 4), ("MPI_Bcast", 3), ("MPI_Gather", 8), ("MPI_Alltoall", 4), ("MPI_Allreduce", 3)];
        assert_ints_moved(&summary, &[&on_bridge[..], &[("MPI_Sendrecv_replace", 3)]].concat());
        assert_eq!(summary.scope("communicator", "bridge"), (3, 22 * INT_BYTES));
    }
}

#[test]
fn graph_topologies() {
    for mpi in mpis() {
        assert_ints_moved(&record(&mpi, GROUPS, &[], 3, "graphs"), &[("MPI_Neighbor_alltoall", 4 + 2 + 2)]);
    }
}

#[test]
fn immediate_copies_and_their_names() {
    for mpi in mpis() {
        let summary = record(&mpi, GROUPS, &[], 3, "immediate_copies");
        assert_eq!(summary.traffic(), (6, 6 * INT_BYTES));
        assert_eq!(summary.scope("communicator", "second <copy>"), (3, 3 * INT_BYTES));
    }
}

#[test]
fn a_rank_outside_the_group_joins_no_collective() {
    check_scenarios(GROUPS, 3, &[("group_with_bystander", 2, 2)]);
}

#[test]
fn one_sided_accesses() {
    let each_rank = [
        ("MPI_Put", 8),
        ("MPI_Get", 3),
        ("MPI_Accumulate", 4),
        ("MPI_Fetch_and_op", 1),
        ("MPI_Get_accumulate", 5),
        ("MPI_Rput", 1),
        ("MPI_Rget", 2),
        ("MPI_Raccumulate", 3),
        ("MPI_Rget_accumulate", 2),
        ("MPI_Compare_and_swap", 1),
    ];
    for mpi in mpis() {
        let summary = record(&mpi, "tests/programs/features/one_sided.c", &[], 2, "");
        assert_ints_moved(&summary, &each_rank.map(|(name, ints)| (name, 2 * ints)));
        assert_eq!(summary.scope("window", "cells"), (2, 2 * 30 * INT_BYTES));
        assert_eq!(summary.traffic(), (0, 0));
    }
}

#[test]
fn files_with_their_names_and_bytes() {
    let each_rank = [
        ("MPI_File_write_all", 1),
        ("MPI_File_write_at_all", 2),
        ("MPI_File_iwrite_at", 3),
        ("MPI_File_iwrite_at_all", 4),
        ("MPI_File_write_at_all_begin", 5),
        ("MPI_File_write_ordered", 6),
        ("MPI_File_write_shared", 7),
        ("MPI_File_read_at_all", 15),
        ("MPI_File_write", 8),
        ("MPI_File_read", 8),
    ];
    for mpi in mpis() {
        let summary = record(&mpi, "tests/programs/features/files.c", &[], 2, "");
        assert_ints_moved(&summary, &each_rank.map(|(name, ints)| (name, 2 * ints)));
        assert_eq!(summary.scope("file", "shared file.dat"), (2, 2 * 43 * INT_BYTES));
        assert_eq!(summary.scope("file", "own-1.dat"), (1, 16 * INT_BYTES));
        assert_eq!(summary.traffic(), (0, 0));
    }
}

#[test]
fn a_partitioned_send_is_one_message_on_its_communicator() {
    let Some(mpi) = mpich() else { return };
    let summary = record(&mpi, MPI_4, &[], 2, "partitioned");
    assert_eq!(summary.traffic(), (3, (12 + 4 + 12) * INT_BYTES));
    assert_eq!(summary.scope("communicator", "MPI_COMM_WORLD"), (2, (12 + 4 + 12) * INT_BYTES));
}

#[test]
fn immediate_swaps_and_large_counts() {
    check_scenarios_under(mpich(), MPI_4, 2, &[("immediate_swaps", 4, 10), ("large_counts", 6, 6)]);
}

#[test]
fn a_false_status_names_no_sender() {
    let Some(mpi) = mpich() else { return };
    let sandbox = Sandbox::new();
    let mut job = mpi.launch(2, sandbox.compile(&mpi, MPI_4));
    sandbox.trace_only(job.arg("immediate_swap_with_wildcard")).expect_success();
    let summary = sandbox.summary(Sandbox::TRACE);
    assert_eq!(summary.trace_warnings(), ["unknown_wildcards", "unmatched_sends"]);
    assert_eq!((summary.traffic(), summary.messages.unmatched_sends), ((0, 0), 2));
}

#[test]
fn sessions_with_and_without_the_world() {
    check_scenarios_under(mpich(), MPI_4, 2, &[("session", 2, 2), ("session_alone", 2, 2)]);
}

/// Debian's MPICH cannot spawn, traced or not.
#[test]
fn a_spawned_job_has_its_own_trace() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    let job = mpi.launch(1, sandbox.compile(&mpi, "tests/programs/features/spawn.c"));
    let job = sandbox.trace_only(&job).expect_success();
    let (parent, children) = (sandbox.summary(Sandbox::TRACE), sandbox.summary("trace.2"));
    for summary in [&parent, &children] {
        assert!(summary.complete);
        assert_eq!(summary.trace_warnings(), ["outside_messages"]);
        assert_ints_moved(summary, &[("MPI_Send", 3)]);
    }
    assert_eq!((parent.traffic(), children.traffic()), ((0, 0), (1, 3 * INT_BYTES)));
    let made = [("MPI_Init", 2), ("MPI_Recv", 2), ("MPI_Send", 1), ("MPI_Comm_disconnect", 2), ("MPI_Finalize", 2)];
    assert_eq!(children.calls(), made.into());
    assert_every_call_counted(&rankscope_tests::Recording { job, summary: parent });
}
