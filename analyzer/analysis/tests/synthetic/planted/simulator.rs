//! Runs a program on a plain model of a machine, and writes its trace. It shares no code with the replay.

use std::collections::{HashMap, VecDeque};

use rankscope_format::record::Frame;
use rankscope_format::record::samples::ThreadState;
use rankscope_format::synthetic::Job;
use rankscope_format::{CommRank, Function, RankFiles};

const CALL_NS: u64 = 500;
const LATENCY_NS: u64 = 2000;
/// Short, and with a sample somewhere in each such period, so that the analysis is tested and not the sampler's luck.
const SAMPLE_NS: u64 = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Work(u64, ThreadState),
    /// It never waits.
    Send(usize),
    Recv(usize),
    Irecv(usize),
    /// For the oldest open receive.
    Wait,
    Allreduce,
}

/// An action in a function that `main` calls.
pub type Statement = (&'static str, Action);

#[derive(Default)]
struct Process {
    next: usize,
    now: u64,
    /// Each with its handle.
    open: VecDeque<(usize, u64)>,
    reductions: usize,
}

fn path(function: &str, line: u32) -> Vec<Frame> {
    let frame = |function: &str, line| Frame::Named { function: function.into(), file: "app.c".into(), line };
    vec![frame(function, line), frame("main", function.bytes().map(u32::from).sum())]
}

/// Gives the trace and the run's seconds. `programs` is by process, and `ranks` has each process's rank.
pub fn simulate(programs: &[Vec<Statement>], ranks: &[usize], is_sampled: bool) -> (Vec<RankFiles>, f64) {
    let mut job = Job::new(programs.len() as u32);
    let mut processes = Vec::from_iter(programs.iter().map(|_| Process { now: 1, ..Process::default() }));
    let mut arrivals: HashMap<(usize, usize), VecDeque<u64>> = HashMap::new();
    let mut entries: HashMap<usize, HashMap<usize, u64>> = HashMap::new();
    while processes.iter().zip(programs).any(|(process, program)| process.next < program.len()) {
        for (own, process) in processes.iter_mut().enumerate() {
            while let Some(&(function, action)) = programs[own].get(process.next) {
                let (start, trace) = (process.now, job.rank(ranks[own] as u32));
                let needed = match action {
                    Action::Recv(from) => arrivals.entry((from, own)).or_default().pop_front(),
                    Action::Wait => arrivals.entry((process.open[0].0, own)).or_default().pop_front(),
                    Action::Allreduce => {
                        let entered = entries.entry(process.reductions).or_default();
                        entered.insert(own, start);
                        entered.values().max().map(|last| last + LATENCY_NS).filter(|_| entered.len() == programs.len())
                    }
                    _ => Some(start),
                };
                let Some(needed) = needed else { break };
                let (mut end, peer) = (needed.max(start) + CALL_NS, |process: usize| ranks[process] as i32);
                trace.on_path(path(function, 1));
                match action {
                    Action::Work(length, state) => {
                        end = start + length;
                        let tick = |period: u64| period * SAMPLE_NS + (period + 77 * own as u64) * 618_034 % SAMPLE_NS;
                        let ticks = (start / SAMPLE_NS..).map(tick).skip_while(|&tick| tick <= start);
                        ticks
                            .take_while(|&tick| is_sampled && tick < end)
                            .for_each(|tick| trace.sample(state, tick, SAMPLE_NS));
                    }
                    Action::Send(to) => {
                        trace.call(Function::Send, start..end).peer(peer(to)).bytes(2000);
                        arrivals.entry((own, to)).or_default().push_back(start + LATENCY_NS);
                    }
                    Action::Recv(from) => {
                        trace.call(Function::Recv, start..end).peer(peer(from));
                    }
                    Action::Irecv(from) => {
                        process.open.push_back((from, process.next as u64 + 1));
                        trace.call(Function::Irecv, start..end).peer(peer(from)).handle(process.next as u64 + 1);
                    }
                    Action::Wait => {
                        trace.call(Function::Wait, start..end).on(process.open.pop_front().unwrap().1);
                    }
                    Action::Allreduce => {
                        process.reductions += 1;
                        trace.call(Function::Allreduce, start..end).bytes(8).from(CommRank::ANY, 0, 8);
                    }
                }
                (process.now, process.next) = (end, process.next + 1);
            }
        }
    }
    let last = processes.iter().map(|process| process.now).max().unwrap();
    for (process, &rank) in processes.iter().zip(ranks) {
        job.rank(rank as u32).at("main", "app.c", 9999).call(Function::Finalize, process.now..last + 1);
    }
    (job.close(), last as f64 / 1e9)
}
