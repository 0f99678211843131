//! Each example's first finding is the bottleneck that it claims to have, and its fix computes the same without it.

use rankscope_tests::summary::Finding;
use rankscope_tests::{Place, Recording, Sandbox, mpis};

struct Planted {
    name: &'static str,
    ranks: usize,
    kind: &'static str,
    guilty_ranks: &'static [u32],
}

fn check(Planted { name, ranks, kind, guilty_ranks }: Planted) {
    let source = format!("examples/{name}.c");
    for mpi in mpis() {
        let sandbox = Sandbox::alone();
        let program = sandbox.compile(&mpi, &source);
        let planted = sandbox.record(&mpi.launch(ranks, &program));
        let finding = planted.summary.findings.first().expect("there is a finding");
        assert_eq!((finding.kind.as_str(), &finding.cause.ranks[..]), (kind, guilty_ranks), "{finding:#?}");
        assert_names_the_lines(finding, &source);

        let fixed = sandbox.record(mpi.launch(ranks, &program).arg("fixed"));
        assert_eq!(result(&fixed), result(&planted));
        // What a busy machine adds to a fixed run is no such finding.
        let remains = |left: &&Finding| {
            left.kind == kind && left.cause.place == finding.cause.place && left.cost_s > finding.cost_s / 3.0
        };
        assert!(fixed.summary.findings.iter().find(remains).is_none(), "{:#?}", fixed.summary.findings);
    }
}

fn assert_names_the_lines(finding: &Finding, source: &str) {
    let line = |place: &Place| place.line.expect("the example has debug information");
    let planted = Place::marked_line(source, "BOTTLENECK");
    // A rank that sleeps, for want of cores, leaves no samples: then the calls around the line are named.
    let around = finding.cause.after.as_ref().filter(|_| finding.evidence.contains("the code between")).map(line);
    assert!((around.unwrap_or(planted)..=line(&finding.cause.place)).contains(&planted), "{finding:#?}");
    assert!(around.is_some() || line(&finding.cause.place) == planted, "{finding:#?}");
    if !matches!(finding.kind.as_str(), "tiny_messages" | "slow_io") {
        assert_eq!(finding.waiting_at.as_ref().map(line), Some(Place::marked_line(source, "WAITING")));
    }
}

fn result(recording: &Recording) -> &str {
    recording.job.lines_after("result ").next().expect("the example prints a result")
}

macro_rules! examples {
    ($($name:ident on $ranks:literal: $kind:ident $guilty:expr,)*) => {$(
        #[test]
        fn $name() {
            check(Planted { name: stringify!($name), ranks: $ranks, kind: stringify!($kind), guilty_ranks: &$guilty });
        }
    )*};
}

examples! {
    imbalance on 2: imbalance [1],
    busy_root on 2: serial_section [0],
    slow_neighbour on 2: imbalance [1],
    moving_overload on 2: imbalance [0, 1],
    serial_chain on 2: serial_chain [0, 1],
    master_worker on 4: busy_master [0],
    needless_barrier on 2: needless_barrier [0, 1],
    blocking_send on 2: late_receives [0, 1],
    no_progress on 2: no_progress [0],
    tiny_messages on 2: tiny_messages [0],
    small_writes on 2: slow_io [0, 1],
}
