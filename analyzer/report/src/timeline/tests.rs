use rankscope_analysis::Window;
use rankscope_format::live::Life;
use rankscope_format::synthetic::Job;
use rankscope_format::{Function, RankFiles, Ticks};
use rankscope_import::{LoadError, LoadOptions, Mark, Source, nest};
use rankscope_model::{Region, Row, Rows, Track, TrackOwner, WorldRank};
use serde_json::{Value, json};

use super::*;

fn analyse(files: Vec<RankFiles>) -> (Run, Summary) {
    let run = Run::load(Source::Memory(files), &LoadOptions::default()).unwrap();
    let summary = Summary::of(&run, Window::whole(&run));
    (run, summary)
}

fn timeline(run: &Run, summary: &Summary, budget: usize) -> Timeline {
    Timeline::of(run, summary, &CriticalPath::of(run, &summary.window), budget).unwrap()
}

fn manifest(timeline: &Timeline) -> Value {
    serde_json::from_slice(&block::unpack(&timeline.blocks[0])).unwrap()
}

fn block_at(timeline: &Timeline, number: &Value) -> Vec<u8> {
    block::unpack(&timeline.blocks[number.as_u64().unwrap() as usize])
}

/// Rank 1 waits from 100 to 500 for a message that arrives at 520.
fn late_sender() -> Timeline {
    let mut job = Job::new(2);
    job.rank(0).at("produce", "app.c", 10).call(Function::Send, 500..510).peer(1).tag(7).bytes(8);
    job.rank(1).at("consume", "app.c", 20).call(Function::Recv, 100..520).peer(0).tag(7);
    let (run, summary) = analyse(job.finish(639));
    timeline(&run, &summary, 1 << 20)
}

/// Barriers at uneven times. In the middle, the last rank waits long for all the others.
fn one_long_wait(ranks: u32, rounds: u64) -> (Run, Summary) {
    let (mut job, mut now) = (Job::new(ranks), 10);
    for round in 0..rounds {
        let delay = if round == rounds / 2 { 3000 * rounds } else { 0 };
        for rank in 0..ranks {
            let entry = if rank == ranks - 1 { now } else { now + delay };
            job.rank(rank).call(Function::Barrier, entry..now + delay + 1 + round * round % 499);
        }
        now += delay + 500 + round * round % 997;
    }
    analyse(job.finish(now))
}

#[test]
fn a_chunk_holds_calls_waits_and_both_ends_of_a_message() {
    let timeline = late_sender();
    let tables_of = |lane: usize| {
        let bytes = block_at(&timeline, &manifest(&timeline)["lanes"][lane]["chunks"][0]["block"]);
        let mut rest = &bytes[..];
        let mut next = || leb128::read::signed(&mut rest).unwrap();
        [5, 3, 5, 2, 5, 5].map(|columns| {
            let rows = next();
            (0..columns).map(|_| (0..rows).map(|_| next()).collect()).collect::<Vec<Vec<i64>>>()
        })
    };
    let [argument_sets, calls, waits, _, _, received] = tables_of(1);
    assert_eq!(calls[..2], [[0, 99, 119], [1, 420, 1]]);
    assert_eq!(waits.concat(), [1, 0, 400, 0, 0]);
    assert_eq!(received[..4].concat(), [1, 0, 0, 20]);
    let sent_as = received[4][0] as usize;
    assert_eq!((argument_sets[3][sent_as], argument_sets[4][sent_as]), (7, 8));
    let [.., sent, _] = tables_of(0);
    assert_eq!(sent[..4].concat(), [1, 1, 0, 20]);
}

#[test]
fn the_pyramid_sets_waiting_apart_from_transfer() {
    let timeline = late_sender();
    let level = &manifest(&timeline)["lanes"][1]["levels"][0];
    assert_eq!(level["binNs"], 10);
    let tile = block_at(&timeline, &level["firstBlock"]);
    let full_bins = |activity: Activity| {
        let shares = tile.chunks(64).nth(activity as usize).unwrap();
        (0..64).filter(|&bin| shares[bin] == 255).collect::<Vec<_>>()
    };
    assert_eq!(full_bins(Activity::Waiting), Vec::from_iter(10..50));
    assert_eq!(full_bins(Activity::PointToPoint), [50, 51]);
    assert_eq!(timeline.calls, Coverage { kept: 6, all: 6 });
}

#[test]
fn a_tight_budget_keeps_the_calls_around_the_worst_ones() {
    let (run, summary) = one_long_wait(2, 100_000);
    let timeline = timeline(&run, &summary, 200_000);
    assert!((150_000..=200_000).contains(&timeline.size()), "{}", timeline.size());
    assert!(timeline.calls.is_partial());
    let manifest = manifest(&timeline);
    let chains = manifest["chains"].as_array().unwrap();
    let worst: Vec<u64> = chains.iter().filter_map(|chain| chain["call"]["until"].as_u64()).collect();
    assert!(!worst.is_empty());
    for lane in manifest["lanes"].as_array().unwrap() {
        let stretches = lane["chunks"].as_array().unwrap().chunk_by(|one, next| one["until"] == next["from"]);
        let times = |chunks: &[Value]| chunks[0]["from"].as_u64()..chunks.last().unwrap()["until"].as_u64();
        let kept: Vec<_> = stretches.map(times).collect();
        let holds = |stretch: &std::ops::Range<Option<u64>>, time: &u64| stretch.contains(&Some(*time));
        assert!(worst.iter().all(|time| kept.iter().any(|it| holds(it, time))), "{kept:?} and {worst:?}");
        assert!(kept.iter().all(|it| worst.iter().any(|time| holds(it, time))), "{kept:?} and {worst:?}");
    }
}

#[test]
fn more_lanes_than_fit_are_thinned_except_the_worst() {
    let (run, mut summary) = one_long_wait(200, 50);
    summary.findings = one_long_wait(2, 100).1.findings;
    summary.findings[0].worst = Some(CallRef { rank: WorldRank(199), row: Row(26) });
    let timeline = timeline(&run, &summary, 30_000);
    assert!(timeline.size() <= 30_000);
    assert!(timeline.lanes.kept <= 22 && timeline.lanes.all == 200, "{:?}", timeline.lanes);
    let manifest = manifest(&timeline);
    let rank_of = |lane: &Value| &manifest["lanes"][lane.as_u64().unwrap() as usize]["rank"];
    let (chain, late) =
        (&manifest["chains"][0], run.ranks[WorldRank(199)].waits_of(Rows::only(Row(26)))[0].culprit.rank);
    assert_eq!([rank_of(&chain["call"]["lane"]), rank_of(&chain["chain"][0]["late"])], [&json!(199), &json!(late)]);
}

#[test]
fn a_group_counts_its_ranks_and_a_stuck_call_is_set_apart() {
    let mut job = Job::new(2);
    job.rank(0).enter(Function::Recv, 100, &[]).peer(1);
    job.rank(0).live_until(Life { tick: Ticks(1000), ..Life::default() });
    job.rank(1).call(Function::Finalize, 500..501);
    let (run, summary) = analyse(job.kill());
    let timeline = timeline(&run, &summary, 1 << 20);
    let manifest = manifest(&timeline);
    assert_eq!(manifest["lanes"][0]["stuck"], json!({"from": 100, "until": 1000}));
    let tile = block_at(&timeline, &manifest["everyone"][0]["levels"][0]["firstBlock"]);
    let shares_at = |time: usize| [Activity::Stuck, Activity::Computing].map(|it| tile[it as usize * 1000 + time]);
    assert_eq!([50, 300, 800].map(shares_at), [[0, 255], [128, 128], [128, 0]]);
}

#[test]
fn each_thread_has_a_lane() {
    let mut job = Job::new(2);
    job.rank(0).thread(1).call(Function::Send, 20..30).peer(1);
    job.rank(0).thread(0);
    job.rank(1).call(Function::Recv, 10..40).peer(0);
    let (run, _) = analyse(job.finish(50));
    let lanes: Vec<_> =
        Lane::all(&run).iter().map(|lane| (lane.number.0, lane.thread, lane.times.start.0..lane.times.end.0)).collect();
    assert_eq!(lanes, [(0, 0, 0..51), (0, 1, 20..30), (1, 0, 0..51)]);
}

#[test]
fn a_track_that_an_importer_adds_is_summed_selected_and_drawn() {
    let mut job = Job::new(2);
    job.rank(0).call(Function::Send, 500..510).peer(1);
    job.rank(1).call(Function::Recv, 100..520).peer(0);
    let (source, options) = (Source::Memory(job.finish(1000)), LoadOptions::default());
    let with_a_gpu = || {
        let mut imported = rankscope_import::import(&source, &options)?;
        imported.trace.regions.push(Region { name: "kernel".into(), is_throttled: false });
        let marks = [(false, 200), (true, 450)].map(|(is_end, time)| Mark { region: 0, is_end, time: Ns(time) });
        let track = Track { owner: TrackOwner::Named("GPU 0".into()), slices: nest(marks, Ns(1000)) };
        imported.trace.ranks.update(vec![Some(track), None], |rank, track| rank.tracks.extend(track));
        Ok::<_, LoadError>(imported)
    };
    let run = Run::of(with_a_gpu, &options).unwrap();
    let summary = Summary::of(&run, Window::whole(&run));
    let row = &summary.regions[0];
    assert_eq!((row.name.as_str(), row.visits, row.time_s, row.wait_s), ("kernel", 1, 250e-9, 0.0));
    assert_eq!(Window::whole(&run).in_region(&run, 0).times, Ns(200)..Ns(450));
    let tracks = &manifest(&timeline(&run, &summary, 1 << 20))["tracks"];
    assert_eq!((&tracks[0]["name"], &tracks[0]["rank"], &tracks[1]), (&json!("GPU 0"), &json!(0), &Value::Null));
}
