//! Replaying on, and judging by, a machine whose figures are round.

use rankscope_analysis::Window;
use rankscope_analysis::machine_profile::MachineProfile;
use rankscope_analysis::replay::{Replayer, Scenario};
use rankscope_format::CommRank;
use rankscope_format::Function::*;
use rankscope_format::synthetic::Job;
use rankscope_graph::Run;
use rankscope_model::Anomaly;
use rankscope_present::findings::FindingText;
use rankscope_present::machine_profile::conclusions;
use serde_json::{Value, json};

use crate::{load, summarise, warnings};

const US: u64 = 1000;

/// A message takes 10 µs and 1 µs a kilobyte, or twice that against another. Sending takes 4 µs and receiving 2 µs.
fn machine() -> Value {
    let spread = |s: f64| json!({"count": 1, "mean_s": s, "min_s": s, "median_s": s, "p90_s": s, "p99_s": s, "max_s": s, "histogram": []});
    let size = |bytes: u64| {
        let s = 10e-6 + bytes as f64 * 1e-9;
        json!({"bytes": bytes, "loop_average_s": s, "steady": true, "exchange_s": 2.0 * s, "send_s": 4e-6,
               "receive_s": 2e-6, "one_way": spread(s), "all_pairs": spread(s)})
    };
    let phases = |work_s: f64| json!({"post_s": 0.0, "work_s": work_s, "wait_s": 1e-3});
    let polling = [(1e-5, 1e9), (2.5e-4, 0.8e9), (4e-3, 0.2e9)]
        .map(|(interval_s, rate)| json!({"interval_s": interval_s, "bytes_per_s": rate, "availability": 0.25}));
    let overlap = json!({"bytes": 1_000_000, "post_work_wait": [phases(0.0), phases(3e-3)], "polling": polling});
    let allreduce = json!({"bytes": 8, "loop_average_s": 1.0, "last_rank_s": 30e-6, "calls": spread(30e-6)});
    json!({
        "version": 1, "mpi": "any", "ranks": 2, "hosts": ["a"], "buffers": "warm", "oversubscribed": false,
        "clock_error_s": 0.0, "between_hosts": null, "slow_pairs": [], "iallreduce_overlap": [], "ialltoall_overlap": [],
        "on_host": {"eager_limit_bytes": 20_000, "sizes": [size(0), size(1_000_000)], "overlap": [overlap]},
        "collectives": [{"operation": "Allreduce", "sizes": [allreduce]}],
    })
}

fn machine_profile() -> MachineProfile {
    MachineProfile::from_json(&machine().to_string()).unwrap()
}

/// How much longer the run takes on the machine, in microseconds.
fn added_us(run: &Run) -> f64 {
    let changes = Scenario { machine: Some(machine_profile().into()), ..Scenario::default() }
        .changes(run, &Window::whole(run))
        .unwrap();
    (-1e7 * Replayer::new(run, &Window::whole(run)).predict(&changes).gain_s()).round() / 10.0
}

/// Every call took 1 µs. Rank 0 sends from 100 µs on, and rank 1 receives from `receives_us` on.
fn stream(messages: u64, bytes: u64, receives_us: u64) -> Run {
    let mut job = Job::new(2);
    for index in 0..messages {
        job.rank(0).call(Send, (100 + index) * US..(101 + index) * US).peer(1).bytes(bytes);
        job.rank(1).call(Recv, (receives_us + index) * US..(receives_us + index + 1) * US).peer(0);
    }
    load(job.finish((receives_us + messages) * US))
}

#[test]
fn a_stream_goes_at_the_senders_pace() {
    assert_eq!(added_us(&stream(100, 1000, 100)), 99.0 * 4.0 + 11.0 - 100.0);
    // The sender computes until the end, so its own cost counts although the receiver is late.
    assert_eq!(added_us(&stream(100, 1000, 5000)), 100.0 * 4.0 - 100.0);
}

#[test]
fn the_machines_own_eager_limit_decides_who_waits() {
    let blocked = |bytes| {
        let mut job = Job::new(2);
        job.rank(0).call(Send, 100 * US..501 * US).peer(1).bytes(bytes);
        job.rank(1).call(Recv, 500 * US..501 * US).peer(0);
        load(job.finish(501 * US))
    };
    assert_eq!([20_000, 21_000].map(|bytes| added_us(&blocked(bytes))), [2.0 - 1.0, 31.0 - 1.0]);
}

#[test]
fn crossing_messages_and_collectives_take_their_measured_times() {
    let mut job = Job::new(2);
    for rank in 0..2 {
        let other = 1 - rank as i32;
        job.rank(rank).call(Sendrecv, 100 * US..101 * US).peer(other).bytes(50_000).from(other, 0, 0);
        job.rank(rank).call(Allreduce, 101 * US..102 * US).bytes(8).from(CommRank::ANY, 0, 8);
    }
    assert_eq!(added_us(&load(job.finish(102 * US))), 120.0 + 30.0 - 2.0);
}

#[test]
fn only_a_message_far_slower_than_the_machine_is_marked() {
    let mut job = Job::new(2);
    for (sent, flight) in [(100, 30), (1000, 500)] {
        job.rank(0).call(Send, sent * US..(sent + 1) * US).peer(1).bytes(1000);
        job.rank(1).call(Recv, (sent - 1) * US..(sent + flight) * US).peer(0);
    }
    let run = load(job.finish(1500 * US));
    let mut summary = summarise(&run);
    summary.judge_by(&run, &machine_profile());
    assert_eq!(warnings(&summary), [Anomaly::SlowTransfers]);
    let [slow] = &summary.slow_transfers.unwrap()[..] else { panic!("one send is slow") };
    assert_eq!((slow.messages, [slow.time_s, slow.machine_s].map(|s| (s * 1e6).round())), (1, [500.0, 11.0]));
}

#[test]
fn advice_on_overlap_names_the_machines_polling_interval() {
    let mut job = Job::new(2);
    job.rank(0).call(Isend, 100 * US..101 * US).peer(1).bytes(1_000_000).handle(1);
    job.rank(1).call(Irecv, 100 * US..101 * US).peer(0).handle(1);
    (0..2).for_each(|rank| _ = job.rank(rank).call(Wait, 5000 * US..6000 * US).on(1));
    let run = load(job.finish(6000 * US));
    let mut summary = summarise(&run);
    summary.judge_by(&run, &machine_profile());
    let advice = FindingText::of(&run, &summary.findings[0]).advice;
    assert!(advice.contains("at 1.00 MB, MPI_Test every 250 µs"), "{advice}");
    assert!(conclusions(&machine_profile())[1].contains("no progress on its own from 1.00 MB up"));
}

#[test]
fn a_wrong_field_is_named() {
    let cases = [
        ("/on_host/sizes/1/send_s", json!("fast"), "`on_host.sizes[1].send_s`: invalid type"),
        ("/on_host/sizes/1/send_s", json!(-1), "`on_host.sizes[1].send_s`: -1 is negative"),
        ("/on_host/sizes/1/bytes", json!(0), "`on_host.sizes[1].bytes`: 0 follows 0"),
        ("/on_host/sizes/0", json!({"byte": 1}), "`on_host.sizes[0].byte`: unknown field"),
        ("/collectives/0/sizes", json!([]), "`collectives[0].sizes`: the list is empty"),
        ("/on_host", json!(null), "`on_host`: this or `between_hosts`"),
        ("/version", json!(2), "`version`: this trace-analyze reads version 1"),
    ];
    for (pointer, value, message) in cases {
        let mut edited = machine();
        *edited.pointer_mut(pointer).unwrap() = value;
        let error = MachineProfile::from_json(&edited.to_string()).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
    assert_eq!(MachineProfile::from_json(&format!("\u{feff}{}\r\n", machine())).unwrap(), machine_profile());
}
