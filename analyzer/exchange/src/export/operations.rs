//! The events that start and complete messages, collectives and one-sided accesses.

use rankscope_format::record::CommunicatorKind;
use rankscope_format::{Class, Function};
use rankscope_graph::Run;
use rankscope_model::{Arguments, Kind, Operation, Peer, Rank, Row, WorldRank};

use super::definitions::{Definitions, References};
use crate::otf2::Event;
use crate::otf2::vocabulary::{self as words, Extra};

pub type Extras = Vec<(Extra, u64)>;

/// The start or completion of an operation.
#[derive(Clone, Copy)]
pub struct End {
    pub row: Row,
    pub is_completion: bool,
    kind: Kind,
    index: u32,
}

/// In order of rows, and within a row the starts first.
pub fn ends(rank: &Rank) -> Vec<End> {
    let mut ends = Vec::new();
    for kind in Kind::ALL {
        for (operation, index) in rank.operations.of(kind).iter().zip(0..).filter(|(operation, _)| !operation.is_void())
        {
            ends.push(End { row: operation.started, is_completion: false, kind, index });
            ends.extend(operation.completed().map(|row| End { row, is_completion: true, kind, index }));
        }
    }
    ends.sort_by_key(|end| (end.row, end.is_completion));
    ends
}

/// `None` where OTF2 has no event for it.
pub fn event(run: &Run, number: WorldRank, end: End, definitions: &mut Definitions) -> Option<(Event, Extras)> {
    let rank = &run.ranks[number];
    let operation = &rank.operations.of(end.kind)[end.index as usize];
    let arguments = rank.arguments_for(operation);
    let References { comm, window } = definitions.comm(arguments.comm)?;
    let function = run.function(arguments.site);
    let is_blocking = operation.completed() == Some(operation.started);
    let request = u64::from(end.index) << 2 | end.kind as u64;
    let position = definitions.position(arguments.comm, arguments.peer);
    let (tag, bytes) = (u32::try_from(arguments.tag).ok(), arguments.bytes);
    let delivered = || run.message(number, Kind::Receive, end.index).map_or(0, |message| message.arguments.bytes);
    let event = match (end.kind, is_blocking, end.is_completion) {
        (Kind::Send, true, false) => Event::MpiSend { peer: position?, comm, tag: tag?, bytes },
        (Kind::Send, false, false) => Event::MpiIsend { peer: position?, comm, tag: tag?, bytes, request },
        (Kind::Send, false, true) => position.map(|_| Event::MpiIsendComplete { request })?,
        (Kind::Receive, true, true) => Event::MpiRecv { peer: position?, comm, tag: tag?, bytes: delivered() },
        (Kind::Receive, false, false) => {
            // No completion will tell which message it takes.
            let extras = operation.completed().map_or_else(|| envelope(arguments, definitions), |_| Vec::new());
            return Some((Event::MpiIrecvRequest { request }, extras));
        }
        (Kind::Receive, false, true) => {
            Event::MpiIrecv { peer: position?, comm, tag: tag?, bytes: delivered(), request }
        }
        (Kind::Send | Kind::Receive, true, _) => return None,
        (Kind::Transfer, _, false) => {
            let (window, peer, access) = (window?, position?, request);
            match function {
                Function::Put | Function::Put_c | Function::Rput | Function::Rput_c => {
                    Event::RmaPut { window, peer, bytes, access }
                }
                Function::Get | Function::Get_c | Function::Rget | Function::Rget_c => {
                    Event::RmaGet { window, peer, bytes, access }
                }
                _ => Event::RmaAtomic { window, peer, kind: words::ATOMIC_ACCUMULATE, bytes, received: 0, access },
            }
        }
        (Kind::Transfer, true, true) => Event::RmaOpCompleteBlocking { window: position.and(window)?, access: request },
        (Kind::Transfer, false, true) => {
            Event::RmaOpCompleteNonBlocking { window: position.and(window)?, access: request }
        }
        (Kind::Collective, ..) if function.class() == Class::Finalize => return None,
        (Kind::Collective, ..) if run.comms[arguments.comm as usize].kind == CommunicatorKind::File => return None,
        (Kind::Collective, true, false) => {
            window.map_or(Event::MpiCollectiveBegin {}, |_| Event::RmaCollectiveBegin {})
        }
        (Kind::Collective, false, false) => Event::NonBlockingCollectiveRequest { request },
        (Kind::Collective, _, true) => {
            let (received, extras) = sources(rank, operation, definitions);
            let is_inter = !run.comms[arguments.comm as usize].remote.is_empty();
            let root = match arguments.peer {
                Peer::PROC_NULL => words::ROOT_THIS_GROUP,
                root if is_inter && root == number.into() => words::ROOT_SELF,
                _ => position.unwrap_or(words::UNDEFINED),
            };
            let (operation, sent, level) = (operation_of(function), bytes, words::SYNC_PROCESS_AND_MEMORY);
            let event = match window {
                Some(window) => Event::RmaCollectiveEnd { operation, level, window, root, sent, received },
                None if is_blocking => Event::MpiCollectiveEnd { operation, comm, root, sent, received },
                None => Event::NonBlockingCollectiveComplete { operation, comm, root, sent, received, request },
            };
            return Some((event, extras));
        }
    };
    Some((event, Vec::new()))
}

/// Arguments as attributes.
pub fn envelope(arguments: &Arguments, definitions: &mut Definitions) -> Extras {
    let Some(References { comm, window }) = definitions.comm(arguments.comm) else { return Vec::new() };
    let mut extras = vec![window.map_or((Extra::Comm, comm.into()), |window| (Extra::Window, window.into()))];
    extras.extend(definitions.position(arguments.comm, arguments.peer).map(|peer| (Extra::Peer, peer.into())));
    extras.extend((arguments.tag != 0).then_some((Extra::Tag, arguments.tag as u64)));
    extras.extend((arguments.bytes != 0).then_some((Extra::Bytes, arguments.bytes)));
    extras
}

/// How many bytes a collective received, and from whom.
fn sources(rank: &Rank, operation: &Operation, definitions: &mut Definitions) -> (u64, Extras) {
    let operands = rank.operands_of(rank.operations.defining_row(operation));
    let operands = operands.iter().map(|operand| &rank.argument_sets[operand.arguments as usize]);
    let extras = match operands.clone().next() {
        None => Vec::new(),
        Some(operand) if operand.peer == Peer::ANY => vec![(Extra::FromAll, 1)],
        Some(_) => {
            vec![(Extra::Sources, definitions.group(operands.clone().map(|operand| operand.peer.into())).into())]
        }
    };
    (operands.fold(0, |sum, operand| operand.bytes.saturating_add(sum)), extras)
}

fn operation_of(function: Function) -> u8 {
    match function.class() {
        Class::Collective(_) => {
            let name = function.name()["MPI_".len()..].to_ascii_lowercase();
            let name = name.trim_end_matches("_c").trim_end_matches("_init").trim_start_matches('i');
            let plain = name.trim_start_matches("neighbor_");
            words::COLLECTIVES.iter().position(|&known| known == plain).expect("OTF2 knows every collective") as u8
        }
        Class::Derive | Class::Join => words::CREATE_HANDLE,
        Class::Free => words::DESTROY_HANDLE,
        _ => words::BARRIER,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_collective_has_its_own_operation() {
        for &function in Function::EXPORTED.iter().filter(|function| matches!(function.class(), Class::Collective(_))) {
            let name = words::COLLECTIVES[usize::from(operation_of(function))];
            assert!(function.name().to_ascii_lowercase().contains(name), "{function:?} is no {name}");
        }
    }
}
