//! What is checked once a call has returned.

use std::ops::Range;
use std::sync::OnceLock;

use rankscope_abi::{ErrorScope, Handle};
use rankscope_format::function::Role;
use rankscope_format::record::check::{
    Annotation, AnnotationKind, CheckRecord, Misuse, OPERATORS, Object, WindowMemory, intersect,
};
use rankscope_format::record::{CommunicatorKind, Record};
use rankscope_format::{Class, Form, Function, Ticks};
use rustc_hash::FxHashMap;

use super::buffers::{self, Blocks, Buffer};
use super::datatypes::Datatypes;
use super::objects::{self, Objects};
use super::pending::{Completion, Pending};
use super::{errors, misuses};
use crate::linking::invocation::Invocation;
use crate::mpi::communicators::Groups;
use crate::recorder::process::Process;

/// A call of the application that has succeeded.
pub struct Returned<'a> {
    pub process: &'a Process,
    pub call: &'a Invocation,
    pub site: u32,
    pub start: Ticks,
    /// Of its communicator.
    pub groups: Option<&'a Groups>,
    /// The requests that it has started, completed or freed.
    pub requests: &'a [Handle],
}

impl Returned<'_> {
    fn handle(&self, role: Role) -> Option<Handle> {
        self.call.get(role).map(|word| self.process.mpi.abi.handle(word))
    }

    fn handle_at(&self, role: Role) -> Option<Handle> {
        // SAFETY: the real call has just stored a handle there.
        self.call.pointer(role).map(|address| unsafe { self.process.mpi.abi.handle_at(address, 0) })
    }

    /// Indexes [`OPERATORS`], or is past them.
    fn operator(&self) -> Option<usize> {
        static HANDLES: OnceLock<[Option<Handle>; OPERATORS.len()]> = OnceLock::new();
        let (own, all) = (self.handle(Role::op)?, HANDLES.get_or_init(|| self.process.mpi.operators(OPERATORS)));
        Some(all.iter().position(|&handle| handle == Some(own)).unwrap_or(OPERATORS.len()))
    }
}

/// What a call does with memory, or what each start of a persistent request does.
#[derive(Clone)]
struct Operation {
    site: u32,
    /// Those read, and those written.
    blocks: [Option<Blocks>; 2],
    annotations: Vec<Annotation>,
}

#[derive(Default)]
pub struct Checker {
    datatypes: Datatypes,
    pending: Pending,
    persistent: FxHashMap<Handle, Operation>,
    /// This rank's memory in each.
    windows: FxHashMap<Handle, Range<i64>>,
    objects: Objects,
}

impl Checker {
    /// Returns what the trace is to say of the call.
    pub fn after(&mut self, returned: &Returned) -> Vec<Annotation> {
        let &Returned { call, requests, .. } = returned;
        match call.info().class {
            Class::Complete | Class::Inspect => {
                let changed = Vec::from_iter(requests.iter().flat_map(|&request| self.pending.complete(request)));
                note_changed(returned, changed);
            }
            // Nothing tells when its operation is over.
            Class::FreeRequest => self.forget_requests(requests),
            Class::Start => {
                let start = |&request| {
                    let operation = self.persistent.get(&request)?.clone();
                    Some(self.start(
                        returned.process,
                        operation,
                        Some(Completion { request: Some(request), epoch: None }),
                    ))
                };
                return requests.iter().filter_map(start).flatten().collect();
            }
            Class::Fence | Class::Unlock | Class::Flush | Class::CompleteAccess
                if call.function != Function::Win_sync =>
            {
                let window = returned.handle(Role::win).unwrap_or_default();
                note_changed(returned, self.pending.synchronise(window, call.int(Role::peer)));
            }
            Class::Derive => drop(self.add_window(returned)),
            Class::Local => self.add_object(returned),
            _ => return self.transfer(returned),
        }
        Vec::new()
    }

    /// For calls that have failed or were not looked at, and so may have completed anything.
    pub fn forget_pending(&mut self) {
        self.pending = Pending::default();
    }

    fn forget_requests(&mut self, requests: &[Handle]) {
        for request in requests {
            self.pending.complete(*request);
            self.persistent.remove(request);
        }
    }

    /// Before the real call frees it.
    pub fn free_object(&mut self, process: &Process, call: &Invocation) {
        for (object, address) in objects::FREED.iter().filter_map(|&(object, role)| Some((object, call.pointer(role)?)))
        {
            // SAFETY: the real call reads the same handle.
            self.objects.remove(object, unsafe { process.mpi.abi.handle_at(address, 0) });
        }
    }

    pub fn free_datatype(&mut self, process: &Process, datatype: Handle) {
        self.objects.remove(Object::Datatype, datatype);
        self.datatypes.forget(datatype, process.clock.now());
    }

    /// Once MPI has ended.
    pub fn note_leaks(&mut self, process: &Process) {
        let requests = self.persistent.drain().map(|(_, operation)| (Object::Request, operation.site));
        for (object, site) in self.objects.take_all().chain(requests) {
            misuses::add(process, Misuse::Leaked(object), site, 0);
        }
        misuses::write_final_counts(process);
    }

    fn add_object(&mut self, returned: &Returned) {
        for (object, handle) in
            objects::MADE.iter().filter_map(|&(object, role)| Some((object, returned.handle_at(role)?)))
        {
            // The empty group need not be freed.
            if object != Object::Group || returned.process.mpi.group_rank_and_size(handle).is_some_and(|it| it.1 > 0) {
                self.objects.add(object, handle, returned.site);
            }
        }
    }

    fn add_window(&mut self, returned @ &Returned { process, call, .. }: &Returned) -> Option<()> {
        let window = returned.handle_at(Role::newwin)?;
        errors::stand_in(process, ErrorScope::Window, window);
        self.pending.synchronise(window, None);
        // SAFETY: the real call has just stored an address there.
        let allocated = call.pointer(Role::baseptr).map(|address| unsafe { *(address as *const usize) });
        let (base, bytes) = (allocated.or(call.get(Role::base)).unwrap_or(0) as i64, call.get(Role::size));
        self.windows.insert(window, base..base.saturating_add(bytes.unwrap_or(0) as i64));
        let memory =
            WindowMemory { unit: call.count(Role::unit).unwrap_or(1) as u32, bytes: bytes.map(|it| it as u64) };
        let comm = process.communicators.id((CommunicatorKind::Window, window))?;
        process.storage.record_with_events(&Record::Check(CheckRecord::Window { comm, memory }));
        Some(())
    }

    fn transfer(
        &mut self,
        returned @ &Returned { process, call, site, start, groups, .. }: &Returned,
    ) -> Vec<Annotation> {
        let is_no_op = returned.operator().is_some_and(|operator| OPERATORS.get(operator) == Some(&"NO_OP"));
        let describe = |datatype| self.datatypes.get(process, datatype, start);
        let buffers = buffers::of_call(call, &process.mpi.abi, groups, is_no_op, describe);
        let (class, form) = (call.info().class, call.info().form);
        let annotations = match class {
            Class::Access => self.accesses(returned, &buffers, is_no_op).unwrap_or_default(),
            _ => signatures(returned, &buffers),
        };
        let epoch = returned.handle(Role::win).zip(call.int(Role::peer));
        let until = (form != Form::Blocking || class == Class::Access)
            .then(|| Completion { request: returned.handle_at(Role::request), epoch });
        let is_compared = until.is_some() || !self.pending.is_empty() || buffers.iter().all(Option::is_some);
        let mut blocks = buffers.map(|buffer| buffer.filter(|_| is_compared)?.blocks());
        // A buffer that is sent and replaced counts as written.
        if call.has(Role::buffer) && blocks[1].is_some() {
            blocks[0] = None;
        }
        let mut operation = Operation { site, blocks, annotations };
        match until.and_then(|until| until.request).filter(|_| form == Form::Persistent) {
            Some(request) => {
                // A collective's are said once, and a message's at each start.
                let said_once =
                    operation.annotations.extract_if(.., |_| matches!(class, Class::Collective(_))).collect();
                self.persistent.insert(request, operation);
                said_once
            }
            None => self.start(process, operation, until),
        }
    }

    fn start(&mut self, process: &Process, operation: Operation, until: Option<Completion>) -> Vec<Annotation> {
        let Operation { site, blocks, annotations } = operation;
        let is_aliased = matches!(&blocks, [Some(read), Some(written)] if intersect(read, written));
        let sides = Vec::from_iter(blocks.into_iter().zip([false, true]).filter_map(|(it, side)| Some((it?, side))));
        let conflict = sides.iter().find_map(|(blocks, is_written)| self.pending.conflict(blocks, *is_written));
        // After a conflict the contents prove nothing more.
        match (conflict.or(is_aliased.then_some(0)), until) {
            (Some(other), _) => misuses::add(process, Misuse::BuffersOverlap, site, other),
            (None, Some(until)) => {
                sides.into_iter().for_each(|(blocks, side)| self.pending.add(blocks, side, site, until))
            }
            (None, None) => {}
        }
        annotations
    }

    /// What a one-sided call does to the target's window, and to the caller's own if a buffer lies there.
    fn accesses(
        &mut self,
        returned: &Returned,
        buffers: &[Option<Buffer>; 2],
        is_no_op: bool,
    ) -> Option<Vec<Annotation>> {
        use AnnotationKind::*;
        let &Returned { process, call, start, .. } = returned;
        let count = call.count(Role::count).unwrap_or(1);
        (count > 0 && buffers.iter().any(Option::is_some)).then_some(())?;
        let kind = match (call.has(Role::sendbuf), call.has(Role::op) || call.has(Role::recvbuf)) {
            (false, _) => Read,
            (true, false) => Write,
            (true, true) if is_no_op => AtomicRead,
            (true, true) => AtomicWrite,
        };
        let datatype = self.datatypes.get(process, returned.handle(Role::datatype)?, start)?;
        let mut all = vec![
            Annotation { kind: Displacement, id: 0, value: call.get(Role::displacement)? as u64 },
            Annotation { kind, id: self.datatypes.store_layout(process, &datatype)?, value: count },
        ];
        let own = self.windows.get(&returned.handle(Role::win)?).cloned().unwrap_or_default();
        for (buffer, kind) in buffers.iter().zip([Read, Write]) {
            if let Some(buffer) = buffer.as_ref().filter(|buffer| own.contains(&(buffer.address as i64)))
                && let Some(id) = self.datatypes.store_layout(process, &buffer.datatype)
            {
                all.push(Annotation { kind: OwnOffset, id: 0, value: buffer.address as u64 - own.start as u64 });
                all.push(Annotation { kind, id, value: buffer.pieces[0].1 });
            }
        }
        Some(all)
    }
}

fn note_changed(returned: &Returned, sites: Vec<u32>) {
    sites.into_iter().for_each(|site| misuses::add(returned.process, Misuse::BufferChanged, site, returned.site));
}

fn signatures(returned: &Returned, [read, written]: &[Option<Buffer>; 2]) -> Vec<Annotation> {
    use AnnotationKind::*;
    let (call, class) = (returned.call, returned.call.info().class);
    if let Class::Collective(_) = class {
        let shared = [read, written].into_iter().flatten().map(|buffer| {
            let value = buffer.shared.saturating_mul(buffer.datatype.size);
            Annotation { kind: Shared, id: buffer.datatype.signature, value }
        });
        let operator = returned.operator().map(|index| Annotation { kind: Operator, id: index as u32, value: 0 });
        return shared.chain(operator).collect();
    }
    let message = |kind, role, buffer: &Option<Buffer>| {
        let (id, value) = buffer.as_ref().map_or((0, 0), |buffer| (buffer.datatype.signature, buffer.bytes()));
        (call.int(role) != Some(returned.process.mpi.abi.proc_null)).then_some(Annotation { kind, id, value })
    };
    let messages = match class {
        Class::Send => [message(Sent, Role::peer, read), None],
        Class::Receive | Class::MatchedReceive => [message(Received, Role::peer, written), None],
        Class::SendReceive => [message(Sent, Role::peer, read), message(Received, Role::source, written)],
        _ => [None; 2],
    };
    messages.into_iter().flatten().collect()
}
