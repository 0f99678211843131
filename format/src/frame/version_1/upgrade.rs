//! From the records of version 1 to today's.

use super::records as old;
use crate::frame::Frame;
use crate::members::Members;
use crate::record::samples::{Sample, SampledCode, Samples, Scheduling, StackNode, ThreadReport};
use crate::record::{self as new, Record};
use crate::ticks::Ticks;

impl From<old::Record> for Frame<'_> {
    fn from(record: old::Record) -> Self {
        Self::Record(match record {
            old::Record::Header(old) => Record::Header(header(old)),
            old::Record::Anchor(old::Anchor { tick, monotonic_ns }) => {
                Record::Anchor(new::Anchor { tick: Ticks(tick), monotonic_ns })
            }
            old::Record::Module(old::Module { id, file: old::ModuleFile { path, build_id } }) => {
                Record::Module(new::Module { id, file: new::ModuleFile { path, build_id } })
            }
            old::Record::Site(old::Site { id, function, path }) => {
                Record::Site(new::Site { id, function, path: path.into_iter().map(stack_frame).collect() })
            }
            old::Record::Communicator(old) => Record::Communicator(comm(old)),
            old::Record::CommunicatorName { comm, name } => Record::CommunicatorName { comm, name },
            old::Record::PingPong(old::PingPong { partner, sent, answered, received }) => {
                Record::PingPong(new::PingPong {
                    partner,
                    sent: Ticks(sent),
                    answered: Ticks(answered),
                    received: Ticks(received),
                })
            }
            old::Record::Finished { blocks } => return Self::End(blocks),
            old::Record::Totals(old) => Record::Totals(totals(old)),
            old::Record::Sampling(state) => Record::Sampling(match state {
                old::SamplingState::On => new::SamplingState::LeavesOnly,
                old::SamplingState::Off => new::SamplingState::Off,
                old::SamplingState::Refused(reason) => new::SamplingState::Refused(reason),
            }),
            old::Record::ThreadStarted { thread, stream } => Record::ThreadStarted { thread, stream },
            old::Record::Threads(reports) => Record::Samples(samples(reports)),
            old::Record::Region(old::Region { id, frame }) => {
                Record::Region(new::Region { id, frame: stack_frame(frame), begun_at: Vec::new() })
            }
            old::Record::Throttled { region } => Record::Throttled { region },
        })
    }
}

fn header(old: old::Header) -> new::Header {
    new::Header {
        rank: old.rank,
        ranks: old.ranks,
        job: old.job,
        batch_job: old.batch_job,
        host: old.host,
        pid: old.pid,
        clock: old.clock,
        mpi: old.mpi,
        command: old.command,
        cpus: Members::of_runs(old.cpus.0),
        host_cpus: old.host_cpus,
        started_unix_s: old.started_unix_s,
    }
}

fn stack_frame(old: old::Frame) -> new::Frame {
    match old {
        old::Frame::Code { module, svma } => new::Frame::Code { module, svma },
        old::Frame::Named { function, file, line } => new::Frame::Named { function, file, line },
    }
}

fn comm(old::Communicator { id, identity, kind, members, remote, site }: old::Communicator) -> new::Communicator {
    let kind = match kind {
        old::CommunicatorKind::Communicator => new::CommunicatorKind::Communicator,
        old::CommunicatorKind::Window => new::CommunicatorKind::Window,
        old::CommunicatorKind::File => new::CommunicatorKind::File,
    };
    new::Communicator {
        id,
        identity,
        kind,
        members: Members::of_runs(members.0),
        remote: Members::of_runs(remote.0),
        site,
    }
}

fn totals(old::Totals { by_site, next_block, first_tick, last_tick }: old::Totals) -> new::Totals {
    let total = |(site, old::Total { calls, ticks, bytes, first_end, last_start })| {
        (
            site,
            new::Total {
                calls,
                ticks: Ticks(ticks),
                bytes,
                first_end: Ticks(first_end),
                last_start: Ticks(last_start),
            },
        )
    };
    new::Totals {
        by_site: by_site.into_iter().map(total).collect(),
        next_block,
        first_tick: first_tick.map(Ticks),
        last_tick: Ticks(last_tick),
    }
}

/// Each sample defines a stack of its own, under numbers that the next record defines anew.
fn samples(reports: Vec<old::ThreadReport>) -> Samples {
    let period_ns = reports.first().map_or(0, |report| report.period_ns);
    let mut all = Samples { weight_unit_ns: period_ns.min(u32::MAX.into()) as u32, ..Samples::default() };
    for report in reports {
        let mut tick = 0u64;
        let sample = |old::Sample { after, module, svma }| {
            tick = tick.wrapping_add(after);
            all.nodes.push(StackNode { caller: 0, frame: new::Frame::Code { module, svma } });
            all.codes.push(SampledCode { stack: all.nodes.len() as u32, ..SampledCode::default() });
            Sample { tick: Ticks(tick), weight: 1, code: all.codes.len() as u32 - 1 }
        };
        let reading = |old::Scheduling { tick, running_ns, queued_ns, switches }| Scheduling {
            tick: Ticks(tick),
            running_ns,
            queued_ns,
            switches,
        };
        let (samples, readings) = (report.samples.into_iter().map(sample), report.scheduling.into_iter().map(reading));
        let report = ThreadReport::new(report.thread, samples.collect(), readings.collect());
        all.threads.push(report);
    }
    all
}
