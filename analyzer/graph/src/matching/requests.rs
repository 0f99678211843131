//! Replays one rank's handles, to pair the calls that start operations with those that complete them.
//!
//! Handles are reused, and several small sends may share one, so a handle leads to a queue of operations.

use std::collections::VecDeque;

use rankscope_format::function::Role;
use rankscope_format::{Class, CommRank, Form, Function};
use rankscope_model::{
    Arguments, Handles, Kind, LastCall, Ns, Operand, Operation, Operations, Peer, PeerGroups, Rank, Resumed, Row, Site,
    SiteId,
};
use rustc_hash::FxHashMap;

/// What a live handle stands for: up to two operations, as a send-receive has.
#[derive(Clone, Copy, Default)]
struct Request {
    operations: [Option<(Kind, u32)>; 2],
    /// What each start of a persistent request begins.
    template: Option<(Kind, u32)>,
    is_persistent: bool,
    cancelled: bool,
    thread: u16,
}

struct Pairing<'a> {
    argument_sets: &'a mut Vec<Arguments>,
    functions: &'a [Function],
    peers: &'a PeerGroups,
    operations: Operations,
    requests: Vec<VecDeque<Request>>,
    thread: u16,
    /// Probes, with the number of receives posted before each.
    probes: Vec<(Row, u32, usize)>,
    resolved: FxHashMap<(u32, Peer, i32, u64), u32>,
    ordinals: FxHashMap<(Class, u32, Peer, i32), u32>,
    met_unknown_request: bool,
}

pub fn pair_requests(rank: &mut Rank, sites: &[Site], Handles { count, peers, mut gaps }: Handles) {
    let operands = std::mem::take(&mut rank.operands);
    let mut argument_sets = std::mem::take(&mut rank.argument_sets);
    let functions: Vec<Function> = argument_sets.iter().map(|arguments| sites[arguments.site].function).collect();
    let function_of = |row: Row| functions[rank.arguments[row] as usize];
    let mut pairing = Pairing {
        argument_sets: &mut argument_sets,
        functions: &functions,
        peers: &peers,
        operations: Operations::default(),
        requests: vec![VecDeque::new(); count],
        thread: 0,
        probes: Vec::new(),
        resolved: FxHashMap::default(),
        ordinals: FxHashMap::default(),
        met_unknown_request: false,
    };
    gaps.sort_unstable_by(|a, b| b.cmp(a));
    let mut lost_from = Ns::MAX;
    let mut operand_cursors: Vec<usize> =
        rank.threads.iter().map(|rows| operands.partition_point(|operand| operand.call < rows.start)).collect();
    let mut visit = |thread: usize, row: Row| {
        while gaps.pop_if(|gap| *gap < rank.start[row]).is_some() {
            lost_from = pairing.forget_requests().map(|row| rank.start[row]).fold(lost_from, Ns::min);
        }
        let rest = &operands[operand_cursors[thread]..];
        let own = &rest[..rest.iter().take_while(|operand| operand.call == row).count()];
        operand_cursors[thread] += own.len();
        pairing.thread = thread as u16;
        match rank.last_calls.iter().find(|last| last.row == row && last.in_progress) {
            Some(last) => pairing.call_in_progress(row, last.arguments, function_of(row), last.receives_from),
            None => pairing.call(row, rank.arguments[row], function_of(row), own),
        }
    };
    if rank.threads.len() == 1 {
        rank.rows().for_each(|row| visit(0, row));
    } else {
        // A handle exists once its call returns, and is in use from the moment that another call is entered.
        let makes_handle = |row| function_of(row).info().has(Role::request) || function_of(row).class() == Class::Probe;
        let mut order: Vec<Row> = rank.rows().collect();
        order.sort_by_cached_key(|&row| if makes_handle(row) { rank.times(row).end } else { rank.times(row).start });
        let mut next_rows: Vec<Row> = rank.threads.iter().map(|rows| rows.start).collect();
        for thread in order.into_iter().map(|row| rank.thread_of(row)) {
            visit(thread, next_rows[thread]);
            next_rows[thread] += 1;
        }
    }
    for last in rank.last_calls.iter().filter(|last| {
        functions[last.arguments as usize].info().has(Role::requests)
            || functions[last.arguments as usize].class() == Class::Inspect
    }) {
        pairing.note_awaited(last.row, &last.awaited);
    }
    // Another thread may have reused a handle since this one noted its capacity.
    rank.last_calls.iter().filter(|_| rank.threads.len() == 1).for_each(|last| pairing.note_capacities(last, sites));
    pairing.link_probes();
    let (mut operations, met_unknown_request) = (pairing.operations, pairing.met_unknown_request);
    operations.ambiguous_waits.sort_unstable();
    Kind::ALL.into_iter().for_each(|kind| operations.of_mut(kind).shrink_to_fit());
    let kept = |operand: &&Operand| {
        operand.handle == Operand::NO_HANDLE && !matches!(function_of(operand.call).class(), Class::SendReceive)
    };
    rank.operands = operands.iter().filter(kept).copied().collect();
    (rank.operations, rank.argument_sets) = (operations, argument_sets);
    if met_unknown_request && !rank.pauses.is_empty() && rank.resumed == Resumed::InStep {
        rank.resumed = Resumed::WithOpenRequest;
    }
    if let Some(lost_calls) = &mut rank.lost_calls {
        lost_calls.start = lost_calls.start.min(lost_from);
    }
}

fn kind_of(function: Function) -> Option<Kind> {
    use Class::*;
    match function.class() {
        Send | SendReceive => Some(Kind::Send),
        Receive => Some(Kind::Receive),
        Access | Read | Write => Some(Kind::Transfer),
        // These two are collective in name only: no MPI waits in the first, and the second has no communicator.
        _ if matches!(function, Function::Comm_free | Function::Session_finalize) => None,
        Collective(_) | Derive | Join | Free | Fence | Finalize | CollectiveRead | CollectiveWrite | CollectiveFile => {
            Some(Kind::Collective)
        }
        _ => None,
    }
}

impl Pairing<'_> {
    #[inline]
    fn call(&mut self, row: Row, arguments: u32, function: Function, operands: &[Operand]) {
        let peer = self.argument_sets[arguments as usize].peer;
        let with_handles = operands.iter().filter(|operand| operand.handle != Operand::NO_HANDLE);
        let own_handle = || {
            operands
                .last()
                .filter(|operand| operand.arguments == arguments)
                .map_or(Operand::NO_HANDLE, |operand| operand.handle)
        };
        let is_spelled_out = |operand: &Operand| {
            operand.arguments != arguments && self.argument_sets[operand.arguments as usize].site != SiteId::TRACER
        };
        match function.class() {
            _ if operands.first().is_some_and(is_spelled_out) => {
                operands.iter().for_each(|operand| self.spelled_out(row, operand))
            }
            Class::Complete => {
                with_handles.clone().for_each(|operand| self.complete(row, operand, true));
                let mut left = with_handles.filter_map(|operand| self.requests[operand.handle as usize].front());
                self.operations.ambiguous_waits.extend(left.any(|request| !request.is_persistent).then_some(row));
            }
            Class::Inspect => with_handles.for_each(|operand| self.complete(row, operand, false)),
            Class::MatchedReceive => self.matched_receive(row, function, operands, own_handle()),
            _ if peer == Peer::FAILED => {}
            Class::Start if function.info().has(Role::given_request) => {
                with_handles.for_each(|operand| self.partition_ready(row, operand.handle))
            }
            // The caller was not in the group, so it made nothing and met nobody.
            Class::Join if self.argument_sets[arguments as usize].comm == Arguments::NO_COMM => {}
            Class::Start => with_handles.for_each(|operand| self.start(row, operand.handle)),
            Class::FreeRequest => with_handles.for_each(|operand| self.free(operand)),
            Class::Cancel => with_handles.for_each(|operand| {
                self.requests[operand.handle as usize].iter_mut().for_each(|request| request.cancelled = true)
            }),
            // A run of failed probes has no peer.
            Class::Probe if peer == Peer::NONE => {}
            Class::Probe => {
                self.probes.push((row, arguments, self.operations.receives.len()));
                if own_handle() != Operand::NO_HANDLE {
                    let receive = self.begin(Kind::Receive, arguments, row, Operation::PENDING);
                    self.keep(own_handle(), Request { operations: [receive, None], ..Request::default() });
                }
            }
            class => {
                let mut request = Request::default();
                let form = function.info().form;
                match (kind_of(function), form) {
                    (None, _) => {}
                    (Some(kind), Form::Persistent) => {
                        request.template = Some((kind, self.template(row, arguments, function, kind)))
                    }
                    (Some(kind), _) => {
                        let completed = if form == Form::Blocking { row } else { Operation::PENDING };
                        request.operations[0] = self.begin(kind, arguments, row, completed);
                        if let (Class::SendReceive, Some(received)) = (class, operands.first()) {
                            let received = self.receiving_half(arguments, received.arguments);
                            request.operations[1] = self.begin(Kind::Receive, received, row, completed);
                        }
                    }
                }
                if form != Form::Blocking {
                    self.keep(own_handle(), Request { is_persistent: form == Form::Persistent, ..request });
                }
            }
        }
    }

    /// An operand with a site of its own is a whole operation. Only imported traces have these.
    fn spelled_out(&mut self, row: Row, operand: &Operand) {
        let completed = if operand.handle == Operand::NO_HANDLE { row } else { Operation::PENDING };
        let kind = kind_of(self.functions[operand.arguments as usize]);
        let operation = kind.and_then(|kind| self.begin(kind, operand.arguments, row, completed));
        self.keep(operand.handle, Request { operations: [operation, None], ..Request::default() });
    }

    fn call_in_progress(&mut self, row: Row, arguments: u32, function: Function, (source, tag): (CommRank, i32)) {
        if function.info().form != Form::Blocking {
            // A receive elsewhere may have taken the message already.
            if function.class() == Class::Send && function.info().form == Form::Immediate {
                self.begin(Kind::Send, arguments, row, Operation::PENDING);
            }
            return;
        }
        // It is collective over the communicator that it has yet to make.
        if function.class() == Class::Join {
            return;
        }
        let own = kind_of(function).and_then(|kind| self.begin(kind, arguments, row, Operation::PENDING));
        let received = (function.class() == Class::SendReceive).then(|| {
            let source = self.peers.world_rank(self.argument_sets[arguments as usize].comm, source);
            let received = self.variant(arguments, source, tag, 0);
            self.begin(Kind::Receive, received, row, Operation::PENDING)
        });
        self.operations
            .awaited
            .extend(own.into_iter().chain(received.flatten()).map(|(kind, index)| (row, kind, index)));
    }

    #[inline]
    fn begin(&mut self, kind: Kind, arguments: u32, started: Row, completed: Row) -> Option<(Kind, u32)> {
        if kind != Kind::Collective && self.argument_sets[arguments as usize].peer == Peer::PROC_NULL {
            return None;
        }
        let list = self.operations.of_mut(kind);
        list.push(Operation { started, completed, arguments, matched: Operation::UNMATCHED });
        Some((kind, list.len() as u32 - 1))
    }

    #[inline]
    fn keep(&mut self, handle: u32, request: Request) {
        if let Some(queue) = self.requests.get_mut(handle as usize) {
            // A persistent request whose handle comes back was freed in calls that are lost.
            if queue.front().is_some_and(|earlier| earlier.is_persistent) {
                queue.clear();
            }
            queue.push_back(Request { thread: self.thread, ..request });
        }
    }

    fn template(&mut self, row: Row, arguments: u32, function: Function, kind: Kind) -> u32 {
        if kind != Kind::Collective && !function.info().has(Role::partitions) {
            return arguments;
        }
        let own = self.argument_sets[arguments as usize];
        let key = if kind == Kind::Collective {
            (Class::Other, own.comm, Peer::NONE, 0)
        } else {
            (function.class(), own.comm, own.peer, own.tag)
        };
        let ordinal = *self.ordinals.entry(key).and_modify(|ordinal| *ordinal += 1).or_insert(1);
        self.argument_sets.push(own);
        self.operations.own_channels.insert(self.argument_sets.len() as u32 - 1, (ordinal, row));
        self.argument_sets.len() as u32 - 1
    }

    fn start(&mut self, row: Row, handle: u32) {
        if let Some((kind, arguments)) = self.requests[handle as usize].front().and_then(|request| request.template) {
            let operation = self.begin(kind, arguments, row, Operation::PENDING);
            self.requests[handle as usize][0].operations = [operation, None];
            self.requests[handle as usize][0].cancelled = false;
        }
    }

    fn partition_ready(&mut self, row: Row, handle: u32) {
        if let Some((Kind::Send, send)) =
            self.requests[handle as usize].front().and_then(|request| request.operations[0])
        {
            self.operations.last_partitions.insert(send, row);
        }
    }

    /// The oldest request with this handle, this thread's own for preference.
    #[inline]
    fn find(&mut self, handle: u32, releases: impl Fn(&Request) -> bool) -> Option<Request> {
        const SEARCHED: usize = 64;
        let queue = &mut self.requests[handle as usize];
        if queue.front().is_some_and(|request| request.thread == self.thread && releases(request)) {
            return queue.pop_front();
        }
        self.met_unknown_request |= queue.is_empty();
        let position = queue.iter().take(SEARCHED).position(|request| request.thread == self.thread).unwrap_or(0);
        if releases(queue.get(position)?) { queue.remove(position) } else { queue.get(position).copied() }
    }

    #[inline]
    fn complete(&mut self, row: Row, operand: &Operand, releases: bool) {
        let Some(request) = self.find(operand.handle, |request| releases && !request.is_persistent) else { return };
        let status = self.argument_sets[operand.arguments as usize];
        // Some MPIs leave a send's status unset, so that needs a cancel on record. A receive must do without one,
        // since another thread's cancel may begin later than this call.
        let is_receive = matches!(request.operations, [Some((Kind::Receive, _)), None]);
        let is_void =
            status.peer == Peer::FAILED || (status.peer == Peer::CANCELLED && (request.cancelled || is_receive));
        self.end(request, status, if is_void { Operation::VOID } else { row });
    }

    #[inline]
    fn end(&mut self, request: Request, status: Arguments, completed: Row) {
        for (kind, index) in request.operations.into_iter().flatten() {
            let mut operation = self.operations.of(kind)[index as usize];
            if operation.is_pending() {
                operation.completed = completed;
                if kind == Kind::Receive && (status.peer.comm_rank().is_some() || status.bytes != 0) {
                    operation.arguments = self.with_status(operation.arguments, status);
                }
                self.operations.of_mut(kind)[index as usize] = operation;
            }
        }
    }

    fn free(&mut self, operand: &Operand) {
        let Some(request) = self.find(operand.handle, |_| true) else { return };
        let status = self.argument_sets[operand.arguments as usize];
        // Any other peer says that the cancel failed. Format version 1 does not say.
        let is_void = request.cancelled && matches!(status.peer, Peer::CANCELLED | Peer::NONE);
        self.end(request, status, if is_void { Operation::VOID } else { Operation::FREED });
    }

    fn matched_receive(&mut self, row: Row, function: Function, operands: &[Operand], own_handle: u32) {
        let Some(message) = operands.first().filter(|operand| operand.handle != Operand::NO_HANDLE) else { return };
        let request = self.requests[message.handle as usize].front().copied().unwrap_or_default();
        if let Some((Kind::Receive, index)) = request.operations[0] {
            self.operations.receives[index as usize].started = row;
        }
        if function.info().form == Form::Blocking {
            self.complete(row, message, true);
        } else {
            self.requests[message.handle as usize].pop_front();
            self.keep(own_handle, request);
        }
    }

    fn with_status(&mut self, posted: u32, status: Arguments) -> u32 {
        let Arguments { comm, peer, tag, .. } = self.argument_sets[posted as usize];
        let has_wildcard = peer == Peer::ANY || tag == Arguments::ANY_TAG;
        match status.peer.comm_rank().filter(|_| has_wildcard) {
            Some(source) => self.variant(posted, self.peers.world_rank(comm, source), status.tag, status.bytes),
            None if status.bytes != 0 => self.variant(posted, peer, tag, status.bytes),
            None => posted,
        }
    }

    /// Gives the receiving half of a send-receive its call's site.
    fn receiving_half(&mut self, call: u32, operand: u32) -> u32 {
        let Arguments { peer, tag, bytes, .. } = self.argument_sets[operand as usize];
        self.variant(call, peer, tag, bytes)
    }

    fn variant(&mut self, of: u32, peer: Peer, tag: i32, bytes: u64) -> u32 {
        *self.resolved.entry((of, peer, tag, bytes)).or_insert_with(|| {
            self.argument_sets.push(Arguments { peer, tag, bytes, ..self.argument_sets[of as usize] });
            self.argument_sets.len() as u32 - 1
        })
    }

    /// After lost calls any request may have been completed. Gives the rows of receives whose source is thus unknown.
    fn forget_requests(&mut self) -> impl Iterator<Item = Row> {
        let mut unresolved = Vec::new();
        for queue in &mut self.requests {
            for (kind, index) in queue.iter().flat_map(|request| request.operations).flatten() {
                let operation = &mut self.operations.of_mut(kind)[index as usize];
                let Arguments { peer, tag, .. } = self.argument_sets[operation.arguments as usize];
                if operation.is_pending() {
                    operation.completed = Operation::FREED;
                    unresolved.extend((peer == Peer::ANY || tag == Arguments::ANY_TAG).then_some(operation.started));
                }
            }
            queue.retain(|request| request.is_persistent);
        }
        unresolved.into_iter()
    }

    fn note_awaited(&mut self, row: Row, handles: &[u32]) {
        let mut handles = handles.to_vec();
        handles.sort_unstable();
        handles.dedup();
        let requests = handles.into_iter().flat_map(|handle| &self.requests[handle as usize]);
        let operations = requests.flat_map(|request| request.operations).flatten();
        let pending: Vec<_> =
            operations.filter(|&(kind, index)| self.operations.of(kind)[index as usize].is_pending()).collect();
        self.operations.awaited.extend(pending.into_iter().map(|(kind, index)| (row, kind, index)));
    }

    fn note_capacities(&mut self, last: &LastCall, sites: &[Site]) {
        let Self { operations, requests, argument_sets, .. } = self;
        for &(handle, capacity) in &last.capacities {
            let of_request = requests.get(handle as usize).and_then(|queue| queue.back()?.operations[0]);
            let is_its_own = |&&(_, kind, index): &&(Row, Kind, u32)| {
                let Some(receive) = operations.receives.get(index as usize).filter(|_| kind == Kind::Receive) else {
                    return false;
                };
                let class = sites[argument_sets[receive.arguments as usize].site].function.class();
                let is_blocking = handle == Operand::NO_HANDLE && receive.started == last.row && class != Class::Probe;
                is_blocking || (class == Class::Receive && of_request == Some((kind, index)))
            };
            let receive = operations.awaited.iter().find(is_its_own).map(|awaited| (awaited.2, capacity));
            operations.capacities.extend(receive);
        }
    }

    /// A probe finds the message that the next receive on its channel takes.
    fn link_probes(&mut self) {
        let channel = |arguments: u32| {
            let Arguments { comm, peer, tag, .. } = self.argument_sets[arguments as usize];
            (comm, peer, tag)
        };
        let mut next_receive = FxHashMap::default();
        let mut unseen = self.operations.receives.len();
        for &(row, arguments, posted_before) in self.probes.iter().rev() {
            for (index, receive) in self.operations.receives.iter().enumerate().take(unseen).skip(posted_before).rev() {
                if !receive.is_void() {
                    next_receive.insert(channel(receive.arguments), index as u32);
                }
            }
            unseen = posted_before;
            self.operations.probes.extend(next_receive.get(&channel(arguments)).map(|&receive| (row, receive)));
        }
        self.operations.probes.reverse();
    }
}
