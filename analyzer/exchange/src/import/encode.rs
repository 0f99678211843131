//! Writes one rank's calls as our tracer would have.

use std::collections::BTreeSet;
use std::rc::Rc;

use rankscope_format::function::Role;
use rankscope_format::{Arguments, Class, CommRank, Form, Function, RankFiles, limits, synthetic};

use super::archive::Archive;
use super::calls::{Call, Kind, Operation, Sources, Step};
use super::comms::Communicators;
use crate::otf2::vocabulary::COLLECTIVES;

struct Encoder<'a> {
    archive: &'a Archive,
    file: synthetic::Rank,
    comms: Communicators<'a>,
    unexplained: Vec<Function>,
}

/// An operation in our terms.
struct Resolved<'a> {
    operation: &'a Operation,
    arguments: Arguments,
    sources: Vec<CommRank>,
}

/// Also returns the calls that must have communicated although the trace does not say with whom.
pub fn rank(archive: &Archive, rank: u32, steps: Vec<(usize, Step)>) -> (RankFiles, Vec<Function>) {
    let calls = || {
        steps.iter().filter_map(|(thread, step)| if let Step::Call(call) = step { Some((thread, call)) } else { None })
    };
    // Threads that never call MPI are left out.
    let threads: BTreeSet<usize> = calls().map(|(&thread, _)| thread).collect();
    let threads: Vec<usize> = threads.into_iter().take(limits::THREADS as usize).collect();
    let has = |class| calls().any(|(_, call)| call.function.class() == class);
    let file = synthetic::Rank::new(archive.header(rank));
    let mut encoder = Encoder { archive, file, comms: Communicators::new(archive, rank), unexplained: Vec::new() };
    let mut path = Rc::default();
    for (thread, step) in &steps {
        let Ok(lane) = threads.binary_search(thread) else { continue };
        let file = encoder.file.thread(lane);
        match *step {
            Step::Mark { name, is_end, time } => file.mark(name, is_end, time),
            Step::Pause { is_end, time } => file.pause(is_end, time),
            Step::Flush(ref times) => file.tracer_work(times.clone()),
            Step::Call(ref call) => {
                if !Rc::ptr_eq(&path, &call.path) {
                    path = call.path.clone();
                    file.on_path(path.to_vec());
                }
                encoder.call(call);
            }
        }
    }
    // Some tools record neither end of MPI, and none records an end that comes during a pause.
    let last_pause = steps.iter().rfind(|(_, step)| matches!(step, Step::Pause { .. }));
    let ends_paused = matches!(last_pause, Some((_, Step::Pause { is_end: false, .. })));
    let ended_early = threads.is_empty() || (has(Class::Init) && !has(Class::Finalize) && !ends_paused);
    (if ended_early { encoder.file.kill() } else { encoder.file.close() }, encoder.unexplained)
}

impl Encoder<'_> {
    fn resolve<'a>(&mut self, operation: &'a Operation) -> Option<Resolved<'a>> {
        let envelope = operation.envelope;
        let comm = self.comms.get(envelope.comm?, &mut self.file)?;
        let sources = match envelope.sources {
            Sources::Unknown => Vec::new(),
            Sources::All => vec![CommRank::ANY],
            Sources::Group(group) => {
                let members = self.archive.groups.get(&group).and_then(|group| group.members.as_ref());
                members.into_iter().flat_map(|members| members.iter()).map(|rank| comm.position(rank)).collect()
            }
        };
        let (peer, tag, bytes) = (comm.peer(envelope.peer), envelope.tag, envelope.bytes);
        Some(Resolved { operation, arguments: Arguments { site: 0, comm: comm.id, peer, tag, bytes }, sources })
    }

    fn call(&mut self, call: &Call) {
        let (function, times) = (call.function, call.times.clone());
        let (class, row) = (function.class(), function.info());
        if let Some((count, spinning)) = call.polls {
            return self.file.run_of_polls(function, times, count, spinning);
        }
        if function.is_poll() && call.started.is_empty() && call.completed.is_empty() {
            return self.file.poll(function, times.start..times.start + 1, 1, times.end.saturating_sub(times.start));
        }
        let started: Vec<Resolved> = call.started.iter().filter_map(|operation| self.resolve(operation)).collect();
        let meant = call.started.iter().filter(|operation| operation.envelope.peer != CommRank::CANCELLED).count();
        // With other tools, a call without a message is one to MPI_PROC_NULL.
        let is_silent = self.archive.is_from_eztrace
            && call.started.is_empty()
            && matches!(class, Class::Send | Class::Receive | Class::SendReceive | Class::Start | Class::Collective(_));
        if is_silent || started.len() < meant {
            self.unexplained.push(function);
        }

        let mut written = self.file.call(function, times);
        written.comm(if class == Class::Finalize { Arguments::WORLD } else { Arguments::NO_COMM });
        // Whether the call is what it looks like: one operation, with a request just if the function makes one.
        let is_plain = |own: &Resolved| {
            let has_one = !matches!(class, Class::Start | Class::SendReceive | Class::MatchedReceive);
            let is_message = matches!(own.operation.kind, Kind::Send | Kind::Receive);
            let fits = own.operation.handle.is_some() == (row.form == Form::Immediate);
            has_one && fits && (!is_message || (started.len() == 1 && matches!(class, Class::Send | Class::Receive)))
        };
        match started.first() {
            _ if class == Class::Finalize => {}
            Some(own) if is_plain(own) => {
                let Arguments { comm, peer, tag, bytes, .. } = own.arguments;
                // Tools write a lock on all ranks as one event or as many.
                let peer = if row.has(Role::peer) { peer } else { CommRank::NONE };
                written.comm(comm).peer(peer).tag(tag).bytes(bytes);
                let shares = own.sources.len().max(1) as u64;
                for &source in &own.sources {
                    written.from(source, 0, own.operation.envelope.received / shares);
                }
                if let Some(handle) = own.operation.handle {
                    written.handle(handle);
                }
            }
            Some(_) if started.iter().any(|own| stand_in(function, own.operation.kind).is_some()) => {
                for own in &started {
                    if let Some(stand_in) = stand_in(function, own.operation.kind) {
                        written.starts(stand_in, own.arguments, own.operation.handle);
                    }
                }
            }
            _ if matches!(class, Class::Complete | Class::Inspect | Class::FreeRequest) => {
                call.completed.iter().for_each(|&handle| _ = written.on(handle))
            }
            _ if matches!(class, Class::Init | Class::Abort | Class::Other | Class::Name | Class::Probe) => {}
            // It is timed, and matches nothing.
            _ => _ = written.peer(CommRank::FAILED),
        }
    }
}

/// The function that an operation counts under, where the call's own does not tell what kind it is.
fn stand_in(function: Function, kind: Kind) -> Option<Function> {
    let is_start = function.class() == Class::Start;
    match kind {
        Kind::Send if is_start => Some(Function::Send_init),
        Kind::Send if matches!(function.class(), Class::Send | Class::SendReceive) => Some(function),
        Kind::Send => Some(Function::Send),
        Kind::Receive => Some(if is_start { Function::Recv_init } else { Function::Recv }),
        Kind::Collective(operation) if is_start => {
            let (initial, rest) = COLLECTIVES.get(usize::from(operation))?.split_at(1);
            Function::named(&format!("MPI_{}{rest}_init", initial.to_ascii_uppercase()))
        }
        Kind::Collective(_) => Some(function),
        Kind::Other => None,
    }
}
