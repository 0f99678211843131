//! A stretch of one thread as packets: a slice for each region, call and wait, and a flow for each message.

use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::{Cursor, Kind, Message, Ns, Rank, Row, Wait, WorldRank};

use super::messages::*;
use super::names::{ARRIVAL, Detail, Names};
use crate::nesting::Step;

/// One end of a message.
pub struct Flow<'a> {
    row: Row,
    id: u64,
    message: Message<'a>,
}

/// The delivered messages that a rank sent, by the row that starts each, or received, by the row that completes each.
pub fn flows(run: &Run, number: WorldRank, kind: Kind) -> Vec<Flow<'_>> {
    let flow = |index| {
        let message = run.message(number, kind, index)?;
        let arrival = message.receive.completed()?;
        let id = (u64::from(message.sender.0) + 1) << 32 | u64::from(message.receive.matched()?);
        Some(Flow { row: if kind == Kind::Send { message.send.started } else { arrival }, id, message })
    };
    let mut flows: Vec<Flow> = (0..run.ranks[number].operations.of(kind).len() as u32).filter_map(flow).collect();
    flows.sort_by_key(|flow| flow.row);
    flows
}

pub struct Track<'a> {
    pub run: &'a Run,
    pub rank: &'a Rank,
    pub names: &'a Names<'a>,
    pub sent: &'a [Flow<'a>],
    pub received: &'a [Flow<'a>],
    pub uuid: u64,
}

impl Track<'_> {
    pub fn encode(&self, steps: &[Step]) -> Vec<u8> {
        let [mut in_sent, mut in_received, mut in_waits] = [Cursor::default(); 3];
        let mut out = Vec::new();
        for step in steps {
            match *step {
                Step::Enter { region, time } => {
                    self.put(&mut out, time, self.named(SLICE_BEGIN, &self.run.regions[region as usize].name))
                }
                Step::Leave { time, .. } => self.put_end(&mut out, time),
                Step::Call { row, ref times } => {
                    let sent = in_sent.within(self.sent, row..row + 1, |flow| flow.row);
                    let received = in_received.within(self.received, row..row + 1, |flow| flow.row);
                    let waits = in_waits.within(&self.rank.waits, row..row + 1, |wait| wait.row);
                    self.put(&mut out, times.start, self.call(row, sent));
                    waits.iter().for_each(|wait| self.put_wait(&mut out, wait, times));
                    received.iter().for_each(|flow| self.put(&mut out, times.end, self.arrival(flow)));
                    self.put_end(&mut out, times.end);
                }
            }
        }
        out
    }

    fn named(&self, r#type: i32, name: &str) -> TrackEvent {
        TrackEvent { r#type, name_iid: self.names.iid(name), ..Default::default() }
    }

    fn call(&self, row: Row, sent: &[Flow]) -> TrackEvent {
        let arguments = self.rank.arguments_of(row);
        let bytes = (arguments.bytes > 0).then(|| Detail::Bytes.of(arguments.bytes));
        let polls = self.rank.polls_at(row).map(|polls| Detail::Polls.of(polls.count));
        let caller = self.run.sites[arguments.site].caller;
        TrackEvent {
            debug_annotations: bytes.into_iter().chain(polls).collect(),
            source_location_iid: caller.map_or(0, |place| u64::from(place) + 1),
            flow_ids: sent.iter().map(|flow| flow.id).collect(),
            ..self.named(SLICE_BEGIN, self.run.function(arguments.site).name())
        }
    }

    /// A flow runs forwards in time, and a receive may begin before its send: so it ends at an instant of its own.
    fn arrival(&self, Flow { id, message, .. }: &Flow) -> TrackEvent {
        let debug_annotations = vec![
            Detail::Sender.of(message.sender.0.into()),
            Detail::Tag.of(message.arguments.tag as u64),
            Detail::Bytes.of(message.arguments.bytes),
        ];
        TrackEvent { debug_annotations, terminating_flow_ids: vec![*id], ..self.named(INSTANT, ARRIVAL) }
    }

    fn put_wait(&self, out: &mut Vec<u8>, wait: &Wait, call: &Range<Ns>) {
        let debug_annotations = vec![Detail::LateRank.of(wait.culprit.rank.0.into())];
        let event = TrackEvent { debug_annotations, ..self.named(SLICE_BEGIN, wait.pattern.label()) };
        self.put(out, wait.from.max(call.start), event);
        self.put_end(out, wait.until.max(call.start));
    }

    fn put_end(&self, out: &mut Vec<u8>, time: Ns) {
        self.put(out, time, TrackEvent { r#type: SLICE_END, ..Default::default() });
    }

    #[inline]
    fn put(&self, out: &mut Vec<u8>, time: Ns, event: TrackEvent) {
        let track_event = Some(TrackEvent { track_uuid: self.uuid, ..event });
        TracePacket { timestamp: Some(time.0), track_event, sequence_flags: NEEDS_STATE, ..Default::default() }
            .put(out);
    }
}
