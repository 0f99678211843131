//! What messages cost on a measured machine, beyond their time of flight: the sender's and the receiver's own time,
//! the eager limit, traffic both ways at once, and transfers that move only inside MPI.

use rankscope_graph::{Run, is_buffered, is_synchronous};
use rankscope_model::{CallRef, Dependency, Kind, Message, Ns, Pattern, WorldRank};

use super::network::link_of;
use crate::machine_profile::{Link, MachineProfile, Overlap, Transfer};

#[derive(Clone, Copy)]
pub struct Costs<'a> {
    pub run: &'a Run,
    pub machine: &'a MachineProfile,
}

impl Costs<'_> {
    fn link(&self, message: &Message) -> &Link {
        link_of(self.machine, self.run.crosses_hosts(message))
    }

    fn ns(&self, message: &Message, bytes: u64, time: impl Fn(&Transfer) -> f64) -> Ns {
        Ns::from_f64((1e9 * self.link(message).seconds(bytes, time)).round())
    }

    pub fn is_rendezvous(&self, message: &Message) -> bool {
        let function = self.run.function(message.arguments.site);
        is_synchronous(function)
            || (message.arguments.bytes > self.link(message).eager_limit_bytes && !is_buffered(function))
    }

    /// Whether the trace shows a message coming to the sender while this one is under way.
    fn is_crossed(&self, message: &Message) -> bool {
        let (Some(sent_by), Some(received_by)) = (message.send.completed(), message.receive.completed()) else {
            return false;
        };
        let receives = &self.run.ranks[message.sender].operations.receives;
        let last = receives.partition_point(|receive| receive.started <= sent_by).checked_sub(1);
        last.and_then(|last| self.run.message(message.sender, Kind::Receive, last as u32)).is_some_and(|other| {
            other.receive.completed() >= Some(message.send.started)
                && self.run.start(other.sent()) < self.run.ranks[message.receiver].times(received_by).end
        })
    }

    pub fn flight_ns(&self, message: &Message) -> Ns {
        let is_crossed = self.is_crossed(message);
        self.ns(message, message.arguments.bytes, |size| if is_crossed { size.exchange_s } else { size.loop_average_s })
    }

    fn sending_ns(&self, message: &Message) -> Ns {
        match self.is_rendezvous(message) {
            false => self.ns(message, message.arguments.bytes, |size| size.send_s),
            true if message.send.completed() == Some(message.send.started) => self.flight_ns(message),
            // Only the announcement goes out now.
            true => self.ns(message, 0, |size| size.send_s),
        }
    }

    /// Whether the transfer needs its receiver to be inside MPI.
    fn stalls(&self, message: &Message) -> bool {
        self.is_rendezvous(message)
            && (message.receive.completed() == Some(message.receive.started)
                || Overlap::nearest(&self.link(message).overlap, message.arguments.bytes).is_none_or(Overlap::stalls))
    }

    /// Whether a dependency of the traced machine does not hold on this one.
    pub fn lifts(&self, rank: WorldRank, dependency: &Dependency) -> bool {
        dependency.pattern == Pattern::LateReceiver
            && self
                .run
                .message(rank, Kind::Send, dependency.operation)
                .is_some_and(|message| !self.is_rendezvous(&message))
    }

    /// The least that a call takes, however early its partners are. `None` if it handles no message.
    pub fn busy_ns(&self, call: CallRef, dependencies: &[Dependency]) -> Option<Ns> {
        let sends = &self.run.ranks[call.rank].operations.sends;
        let first = sends.partition_point(|send| send.started < call.row);
        let started = (first..sends.len()).take_while(|&index| sends[index].started == call.row);
        // Copies follow each other. Transfers in and out share the time, which their flight already allows for.
        let (mut copying, mut outward, mut inward) = (None, Ns::ZERO, Ns::ZERO);
        for message in started.filter_map(|index| self.run.message(call.rank, Kind::Send, index as u32)) {
            let copying = copying.get_or_insert(Ns::ZERO);
            let sum = if self.is_rendezvous(&message) { &mut outward } else { copying };
            *sum = sum.saturating_add(self.sending_ns(&message));
        }
        for dependency in dependencies.iter().filter(|dependency| dependency.pattern.is_for_message()) {
            let copying = copying.get_or_insert(Ns::ZERO);
            let received = (dependency.pattern.kind() == Some(Kind::Receive))
                .then(|| self.run.message(call.rank, Kind::Receive, dependency.operation))
                .flatten();
            match received.filter(|message| message.receive.completed() == Some(call.row)) {
                Some(message) if self.stalls(&message) => inward = inward.saturating_add(self.flight_ns(&message)),
                Some(message) if !self.is_rendezvous(&message) => {
                    *copying = copying.saturating_add(self.ns(&message, message.arguments.bytes, |size| size.receive_s))
                }
                _ => {}
            }
        }
        copying.map(|copying| copying.saturating_add(outward.max(inward)))
    }
}
