//! Gathers one rank's events into calls.
//!
//! OTF2 tells a receive's source, or a non-blocking collective's communicator, only when it completes. We need it
//! at the start, so calls are kept until the rank is read, and mended from later events.

use std::ops::Range;
use std::rc::Rc;

use rankscope_format::record::{CommunicatorKind, Frame};
use rankscope_format::{Arguments, Class, CommRank, Form, Function};
use rustc_hash::FxHashMap;

use super::archive::{Archive, Region};
use super::comms::Reference;
use crate::otf2::vocabulary::{self as words, Extra};
use crate::otf2::{Event, Stamped};

pub enum Step<'a> {
    Call(Call),
    Mark { name: &'a str, is_end: bool, time: u64 },
    Pause { is_end: bool, time: u64 },
    Flush(Range<u64>),
}

pub struct Call {
    pub function: Function,
    pub times: Range<u64>,
    pub path: Rc<Vec<Frame>>,
    pub started: Vec<Operation>,
    pub completed: Vec<u64>,
    /// How many failed polls it stands for, and whether they spun.
    pub polls: Option<(u64, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Send,
    Receive,
    /// With OTF2's number for it.
    Collective(u8),
    /// Whatever the call's function does.
    Other,
}

/// Whose data a collective delivers, or with whom an epoch is opened.
#[derive(Clone, Copy, Default)]
pub enum Sources {
    #[default]
    Unknown,
    All,
    Group(u32),
}

#[derive(Clone, Copy, Default)]
pub struct Envelope {
    pub comm: Option<Reference>,
    pub peer: CommRank,
    pub tag: i32,
    pub bytes: u64,
    pub received: u64,
    pub sources: Sources,
}

pub struct Operation {
    pub kind: Kind,
    pub envelope: Envelope,
    pub handle: Option<u64>,
}

#[derive(Clone, Default)]
struct Thread {
    /// The regions that it is in, each with the path from there outwards.
    stack: Vec<(u32, Rc<Vec<Frame>>)>,
    /// The region and step of the call that it is in.
    call: Option<(u32, usize)>,
}

/// Messages and collectives number their requests together, and each window its accesses.
type Request = (Option<u32>, u64);

pub struct Gathering<'a> {
    archive: &'a Archive,
    steps: Vec<(usize, Step<'a>)>,
    threads: Vec<Thread>,
    /// The step, and the index among its operations.
    requests: FxHashMap<Request, (usize, usize)>,
    handles: u64,
    /// By calling context, or by the outer path's address and the region.
    paths: FxHashMap<(usize, u32), Rc<Vec<Frame>>>,
}

impl<'a> Gathering<'a> {
    pub fn new(archive: &'a Archive, threads: usize) -> Self {
        let (threads, requests, paths) = (vec![Thread::default(); threads], FxHashMap::default(), FxHashMap::default());
        Self { archive, steps: Vec::new(), threads, requests, handles: 0, paths }
    }

    /// Each step with its thread.
    pub fn finish(self) -> Vec<(usize, Step<'a>)> {
        self.steps
    }

    /// Give the events of all threads in the order of time.
    pub fn take(&mut self, thread: usize, stamped: &Stamped) {
        let time = self.archive.ns(stamped.time);
        match (stamped.event, self.threads[thread].call) {
            (Event::MeasurementOnOff { mode }, _) => {
                self.steps.push((thread, Step::Pause { is_end: mode == words::MEASUREMENT_ON, time }))
            }
            (Event::Enter { region }, None) => self.enter(thread, region, time, stamped),
            (Event::Leave { region }, None) => self.leave(thread, region, time),
            (Event::BufferFlush { until }, None) => {
                self.steps.push((thread, Step::Flush(time..self.archive.ns(until))))
            }
            (_, None) => {}
            (event, Some((open, step))) => {
                self.call(step).times.end = time;
                if matches!(event, Event::Leave { region } if region == open) {
                    self.threads[thread].call = None;
                }
                self.communicate(step, stamped);
            }
        }
    }

    fn call(&mut self, step: usize) -> &mut Call {
        let Step::Call(call) = &mut self.steps[step].1 else { unreachable!("only calls' indexes are kept") };
        call
    }

    fn enter(&mut self, thread: usize, region: u32, time: u64, stamped: &Stamped) {
        let archive = self.archive;
        let outer = self.threads[thread].stack.last().map(|(_, path)| path.clone());
        match archive.regions.get(&region) {
            Some(&Region::Mpi(function)) => {
                let own = archive.extra(stamped, Extra::CallPath).map(|context| {
                    let context = context as u32;
                    self.paths.entry((usize::MAX, context)).or_insert_with(|| archive.call_path(context).into()).clone()
                });
                let spinning = archive.extra(stamped, Extra::Spinning).is_some();
                let polls = archive.extra(stamped, Extra::Polls).map(|count| (count, spinning));
                let (path, step) = (own.or(outer).unwrap_or_default(), self.steps.len());
                let call =
                    Call { function, times: time..time, path, started: Vec::new(), completed: Vec::new(), polls };
                self.steps.push((thread, Step::Call(call)));
                self.threads[thread].call = Some((region, step));
                if let Some(envelope) = self.attached(stamped, function.is_io()) {
                    self.start(step, Kind::Other, envelope, None);
                }
            }
            Some(Region::User(frame @ Frame::Named { function: name, .. })) => {
                const FRAMES_KEPT: usize = 128;
                let frames = std::iter::once(frame).chain(outer.iter().flat_map(|outer| outer.iter()));
                let path = self.paths.entry((outer.as_ref().map_or(0, |outer| Rc::as_ptr(outer).addr()), region));
                let path = path.or_insert_with(|| Rc::new(frames.take(FRAMES_KEPT).cloned().collect()));
                self.threads[thread].stack.push((region, path.clone()));
                self.steps.push((thread, Step::Mark { name, is_end: false, time }));
            }
            _ => {}
        }
    }

    fn leave(&mut self, thread: usize, region: u32, time: u64) {
        let stack = &mut self.threads[thread].stack;
        if let Some(Region::User(Frame::Named { function: name, .. })) = self.archive.regions.get(&region)
            && let Some(depth) = stack.iter().rposition(|&(open, _)| open == region)
        {
            stack.truncate(depth);
            self.steps.push((thread, Step::Mark { name, is_end: true, time }));
        }
    }

    /// The envelope that our own export attaches where OTF2 has no record for it.
    fn attached(&self, stamped: &Stamped, is_file: bool) -> Option<Envelope> {
        let extra = |extra| self.archive.extra(stamped, extra);
        let kind = if is_file { CommunicatorKind::File } else { CommunicatorKind::Communicator };
        let window = || Some((CommunicatorKind::Window, extra(Extra::Window)? as u32));
        Some(Envelope {
            comm: Some(extra(Extra::Comm).map(|comm| (kind, comm as u32)).or_else(window)?),
            peer: extra(Extra::Peer).map_or(CommRank::NONE, |peer| CommRank(peer as i32)),
            tag: extra(Extra::Tag).unwrap_or(0) as i32,
            bytes: extra(Extra::Bytes).unwrap_or(0),
            ..Envelope::default()
        })
    }

    fn communicate(&mut self, step: usize, stamped: &Stamped) {
        let on = |kind, comm, peer: u32, tag: u32, bytes| {
            let peer = match peer {
                words::ROOT_SELF => CommRank::ROOT,
                words::ROOT_THIS_GROUP => CommRank::PROC_NULL,
                peer => i32::try_from(peer).map_or(CommRank::NONE, CommRank),
            };
            Envelope { comm: Some((kind, comm)), peer, tag: tag as i32, bytes, ..Envelope::default() }
        };
        let message = |comm, peer, tag, bytes| on(CommunicatorKind::Communicator, comm, peer, tag, bytes);
        let on_window = |window, peer, tag, bytes| on(CommunicatorKind::Window, window, peer, tag, bytes);
        let archive = self.archive;
        let collective = |operation: u8, comm, root, sent, received| {
            // In the others, each pair has its own count, which may be 0.
            let is_uniform =
                words::COLLECTIVES.get(usize::from(operation)).is_some_and(|name| !name.ends_with(['v', 'w']));
            let is_from_all = archive.extra(stamped, Extra::FromAll).is_some() || (is_uniform && received > 0);
            let otherwise = if is_from_all { Sources::All } else { Sources::Unknown };
            let sources =
                archive.extra(stamped, Extra::Sources).map_or(otherwise, |group| Sources::Group(group as u32));
            Envelope { received, sources, ..message(comm, root, 0, sent) }
        };
        let function = self.call(step).function;
        match stamped.event {
            Event::MpiSend { peer, comm, tag, bytes } => {
                self.start(step, Kind::Send, message(comm, peer, tag, bytes), None)
            }
            Event::MpiRecv { peer, comm, tag, .. } => {
                self.start(step, Kind::Receive, message(comm, peer, tag, 0), None)
            }
            Event::MpiIsend { peer, comm, tag, bytes, request } => {
                self.start(step, Kind::Send, message(comm, peer, tag, bytes), Some((None, request)))
            }
            Event::MpiIrecvRequest { request } => self.start(
                step,
                Kind::Receive,
                self.attached(stamped, false).unwrap_or_default(),
                Some((None, request)),
            ),
            Event::NonBlockingCollectiveRequest { request } => {
                self.start(step, Kind::Other, Envelope::default(), Some((None, request)))
            }
            Event::MpiIsendComplete { request } => self.complete(step, (None, request), |_| ()),
            Event::MpiIrecv { peer, comm, tag, request, .. } => {
                self.complete(step, (None, request), |receive| receive.envelope = message(comm, peer, tag, 0))
            }
            Event::MpiRequestCancelled { request } => self.complete(step, (None, request), |cancelled| {
                cancelled.envelope = Envelope { peer: CommRank::CANCELLED, ..Envelope::default() }
            }),
            Event::MpiCollectiveEnd { operation, comm, root, sent, received } => {
                self.start(step, Kind::Collective(operation), collective(operation, comm, root, sent, received), None)
            }
            Event::NonBlockingCollectiveComplete { operation, comm, root, sent, received, request } => {
                self.complete(step, (None, request), |started| {
                    started.kind = Kind::Collective(operation);
                    started.envelope = collective(operation, comm, root, sent, received);
                })
            }
            Event::RmaCollectiveEnd { window, .. } => {
                self.start(step, Kind::Other, on_window(window, words::UNDEFINED, 0, 0), None)
            }
            Event::RmaGroupSync { window, group, .. } => {
                let envelope = Envelope { sources: Sources::Group(group), ..on_window(window, words::UNDEFINED, 0, 0) };
                self.start(step, Kind::Other, envelope, None)
            }
            Event::RmaRequestLock { window, peer, kind, .. } | Event::RmaAcquireLock { window, peer, kind, .. } => {
                let tag = if kind == words::LOCK_EXCLUSIVE { Arguments::EXCLUSIVE as u32 } else { 0 };
                self.start(step, Kind::Other, on_window(window, peer, tag, 0), None)
            }
            Event::RmaReleaseLock { window, peer, .. } => {
                self.start(step, Kind::Other, on_window(window, peer, 0, 0), None)
            }
            Event::RmaPut { window, peer, bytes, access }
            | Event::RmaGet { window, peer, bytes, access }
            | Event::RmaAtomic { window, peer, bytes, access, .. } => {
                let request = (function.info().form == Form::Immediate).then_some((Some(window), access));
                self.start(step, Kind::Other, on_window(window, peer, 0, bytes), request)
            }
            Event::RmaOpCompleteNonBlocking { window, access } if function.class() == Class::Complete => {
                self.complete(step, (Some(window), access), |_| ())
            }
            _ => {}
        }
    }

    fn start(&mut self, step: usize, kind: Kind, envelope: Envelope, request: Option<Request>) {
        let handle = request.map(|request| {
            let index = self.call(step).started.len();
            self.requests.insert(request, (step, index));
            self.handles += 1;
            self.handles
        });
        let started = &mut self.call(step).started;
        // Most calls start one, and a first push would make room for four.
        started.reserve_exact(usize::from(started.is_empty()));
        started.push(Operation { kind, envelope, handle });
    }

    fn complete(&mut self, step: usize, request: Request, mend: impl FnOnce(&mut Operation)) {
        let Some((started, index)) = self.requests.remove(&request) else { return };
        let operation = &mut self.call(started).started[index];
        mend(operation);
        let handle = if started == step { operation.handle.take().and(None) } else { operation.handle };
        self.call(step).completed.extend(handle);
    }
}
