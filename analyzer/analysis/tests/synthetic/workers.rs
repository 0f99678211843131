//! ThreadTeams of threads, which stand for processes.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use rankscope_analysis::bins::Bins;
use rankscope_analysis::{Details, Summary, Window};
use rankscope_exec::{Transport, Workers};
use rankscope_format::Function::*;
use rankscope_format::synthetic::Job;
use rankscope_format::{CommRank, RankFiles};
use rankscope_graph::Run;
use rankscope_import::{LoadOptions, Source};
use rankscope_present::summary::SummaryJson;
use rankscope_present::views::Views;

/// Every result as JSON, and how many of the others' ranks it took.
fn analyse(files: Vec<RankFiles>, workers: Workers) -> (String, usize) {
    let options = LoadOptions { workers, job_has_ended: true, ..LoadOptions::default() };
    let run = Run::load(Source::Memory(files), &options).unwrap();
    let summary = Summary::of(&run, Window::whole(&run));
    let (details, bins) = (Details::of(&run, &summary), Bins::of(&run, &summary, 1000));
    let json =
        serde_json::to_string_pretty(&(SummaryJson::of(&run, &summary, &details), Views::of(&run, bins))).unwrap();
    run.workers().barrier();
    (json, run.ranks.copied())
}

/// A process's number, and everyone's mail.
struct Mailboxes(usize, Arc<[Mutex<VecDeque<Envelope>>]>);
type Envelope = (usize, Vec<u8>);

impl Transport for Mailboxes {
    fn send(&self, to: usize, message: Vec<u8>) {
        self.1[to].lock().unwrap().push_back((self.0, message));
    }

    fn receive(&self) -> Option<Envelope> {
        self.1[self.0].lock().unwrap().pop_front()
    }
}

fn analyse_in_team(files: &[RankFiles], size: usize) -> Vec<(String, usize)> {
    let mailboxes: Arc<[_]> = (0..size).map(|_| Mutex::default()).collect();
    let (report, reports) = mpsc::channel();
    for me in 0..size {
        let workers = Workers::new(me, size, Arc::new(Mailboxes(me, mailboxes.clone())));
        // A process has only its own files, so any other's that it read would show.
        let share = me * files.len() / size..(me + 1) * files.len() / size;
        let own = |(rank, files): (usize, &RankFiles)| {
            if share.contains(&rank) { files.clone() } else { RankFiles::default() }
        };
        let (own, report) = (files.iter().enumerate().map(own).collect(), report.clone());
        let member = thread::spawn(move || analyse(own, workers));
        thread::spawn(move || report.send(member.join()));
    }
    reports.iter().take(size).map(Result::unwrap).collect()
}

pub fn assert_same_results(files: &[RankFiles], size: usize) {
    let (alone, _) = analyse(files.to_vec(), Workers::ALONE);
    for (together, _) in analyse_in_team(files, size) {
        let difference = alone.lines().zip(together.lines()).enumerate().find(|(_, (one, other))| one != other);
        assert!(alone == together, "{size} processes differ at {difference:?}");
    }
}

/// Ranks pass a message round a ring, then reduce, and a root that moves broadcasts. Each is late in its turn.
fn ring(ranks: u32) -> Vec<RankFiles> {
    let mut job = Job::new(ranks);
    for (round, now) in (0..2 * ranks).zip((10..).step_by(1_000_000)) {
        for number in 0..ranks {
            let (rank, root) = (job.rank(number), round % ranks);
            let work = if number == root { 800_000 } else { 100_000 + u64::from(number) * 1000 };
            rank.call(Send, now..now + 10).peer(((number + 1) % ranks) as i32).bytes(8);
            rank.call(Recv, now + 20..now + 50).peer(((number + ranks - 1) % ranks) as i32);
            rank.call(Allreduce, now + work..now + 900_000).bytes(8).from(CommRank::ANY, 0, 8);
            let entered = now + if number == root { 950_000 } else { 910_000 };
            rank.call(Bcast, entered..now + 960_000).peer(root as i32).from(CommRank::ANY, 0, 8);
        }
    }
    job.finish(u64::from(ranks) * 2_000_000 + 10)
}

#[test]
fn a_process_holds_its_share_and_the_partners_of_its_messages() {
    let results = analyse_in_team(&ring(40), 4);
    assert!(results[0].0.contains(r#""kind": "imbalance""#));
    assert_eq!(results.iter().map(|(_, copied)| *copied).collect::<Vec<_>>(), [2; 4]);
}

#[test]
fn teams_of_any_size_agree() {
    (2..=7).for_each(|size| assert_same_results(&ring(5), size));
}

#[test]
fn needs_that_form_a_cycle_are_broken_alike() {
    let mut job = Job::new(3);
    for number in 0..3 {
        for now in [100_000, 300_000] {
            let rank = job.rank(number);
            rank.call(Recv, now..now + 50_000 + u64::from(number)).peer(((number + 2) % 3) as i32);
            rank.call(Send, now + 90_000..now + 91_000).peer(((number + 1) % 3) as i32);
        }
    }
    let files = job.finish(500_000);
    [2, 3].into_iter().for_each(|size| assert_same_results(&files, size));
    assert!(crate::load(files).clock.violations_after_repair > 0);
}
