//! Sends held against their receives: lengths and types.

use rankscope_format::record::check::{Annotation, AnnotationKind};
use rankscope_graph::Run;
use rankscope_model::{Arguments, Kind as OperationKind, Rank, Row, WorldRank};

use super::problem::{Call, Fact, Kind, Problem, Problems};
use super::signatures;
use crate::truncation::{self, Truncation};

pub fn find(run: &Run) -> Problems {
    Problems::of_ranks(run, |rank, number, found| {
        let too_long = |Truncation { sender, send, receive, bytes, capacity }| {
            let receive = Call::at(number, receive).with(capacity.map_or(Fact::None, Fact::Bytes));
            Problem::new(Kind::Truncation, true, [receive, Call::at(sender, send).with(Fact::Bytes(bytes))])
        };
        truncation::in_last_call(run, number).into_iter().for_each(|fatal| found(too_long(fatal)));
        let surely_paired = if rank.checked.is_some() { truncation::surely_paired(rank) } else { 0 };
        for (receive, index) in rank.operations.receives.iter().zip(0..) {
            let received = rank.checked.as_ref().and_then(|_| annotation(rank, OperationKind::Receive, index));
            let is_sure = |sender| (index as usize) < surely_paired && run.ranks.metadata(sender).threads.len() == 1;
            if rank.arguments_for(receive).bytes == Arguments::TRUNCATED {
                let capacity = received.filter(|received| received.id != 0).map(|received| received.value);
                truncation::of_receive(run, number, index, capacity).into_iter().for_each(|it| found(too_long(it)));
            }
            received.and_then(|it| type_mismatch(run, number, index, it, is_sure)).into_iter().for_each(&mut *found);
        }
    })
}

/// That of a send or a receive.
fn annotation(rank: &Rank, kind: OperationKind, index: u32) -> Option<Annotation> {
    let (operations, wanted) = (
        rank.operations.of(kind),
        if kind == OperationKind::Send { AnnotationKind::Sent } else { AnnotationKind::Received },
    );
    let row: Row = operations[index as usize].started;
    let earlier = index as usize - operations[..index as usize].partition_point(|it| it.started != row);
    rank.annotations_of(row).filter(|annotation| annotation.kind == wanted).nth(earlier)
}

fn type_mismatch(
    run: &Run,
    receiver: WorldRank,
    index: u32,
    received: Annotation,
    is_paired_surely: impl Fn(WorldRank) -> bool,
) -> Option<Problem> {
    let message = run.message(receiver, OperationKind::Receive, index)?;
    let (sending, receiving) = (&run.ranks[message.sender], &run.ranks[receiver]);
    let sent =
        annotation(sending, OperationKind::Send, message.receive.matched()?).filter(|sent| sent.id != received.id)?;
    let [wanted, given] =
        [(receiving, received), (sending, sent)].map(|(rank, it)| rank.checked.as_ref()?.signatures.get(&it.id));
    let signatures::Mismatch { names: [wanted, given], changes_meaning } =
        signatures::compare(wanted?, given?, sent.value.min(received.value))?;
    let calls = [
        Call::at(receiver, receiving.arguments_for(message.receive).site).with(Fact::Type(wanted)),
        Call::at(message.sender, message.arguments.site).with(Fact::Type(given)),
    ];
    Some(Problem::new(Kind::TypeMismatch, changes_meaning && is_paired_surely(message.sender), calls))
}
