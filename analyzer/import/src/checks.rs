//! Takes what only `check` needs out of a rank's events and records.

use rankscope_format::Arguments;
use rankscope_format::events::Events;
use rankscope_format::record::check::{Annotation, CheckRecord};
use rankscope_model::{Checked, Row, SiteId, Wildcards};

use crate::catalogue::Numbering;

pub fn checked(records: Vec<CheckRecord>, numbering: &Numbering, site_of: impl Fn(u32) -> SiteId) -> Option<Checked> {
    let mut checked = (!records.is_empty()).then(Checked::default)?;
    for record in records {
        match record {
            CheckRecord::Begun => {}
            CheckRecord::Signature { id, runs } => drop(checked.signatures.insert(id, runs)),
            CheckRecord::Layout { id, layout } => drop(checked.layouts.insert(id, layout)),
            CheckRecord::Window { comm, memory } => {
                checked.windows.extend(numbering.comms.get(&comm).map(|&it| (it, memory)))
            }
            CheckRecord::Misuse { misuse, site, other, count } => {
                let most =
                    checked.misuses.entry((misuse, site_of(site), (other != 0).then(|| site_of(other)))).or_default();
                *most = count.max(*most);
            }
        }
    }
    Some(checked)
}

/// Each with the row of its call, which is the application's last before it.
pub fn take_annotations(events: &mut Events) -> Vec<(Row, Annotation)> {
    let Events { operands, argument_sets, arguments, .. } = events;
    let is_call = |&row: &u32| argument_sets[arguments[row as usize] as usize].site != Arguments::TRACER_SITE;
    let mut annotations = Vec::new();
    operands.retain(|operand| {
        let annotation = Annotation::of_operand(&argument_sets[operand.arguments as usize]);
        let call = || (operand.call.saturating_sub(2)..operand.call).rfind(is_call).map(Row);
        annotations.extend(annotation.and_then(|annotation| Some((call()?, annotation))));
        annotation.is_none()
    });
    annotations
}

/// The calls whose wildcards were resolved as they returned, in order. Leaves plain ranks as their peers.
pub fn take_wildcards(events: &mut Events) -> Vec<(Row, Wildcards)> {
    let take = |arguments: &mut Arguments| {
        let (peer, any_source, any_tag) = arguments.peer.without_wildcards();
        arguments.peer = peer;
        (any_source || any_tag).then_some(Wildcards { any_source, any_tag })
    };
    let by_arguments = Vec::from_iter(events.argument_sets.iter_mut().map(take));
    if by_arguments.iter().all(Option::is_none) {
        return Vec::new();
    }
    let of_operands = events.operands.iter().map(|operand| (operand.call, operand.arguments));
    let all = (0..).zip(events.arguments.iter().copied()).chain(of_operands);
    let mut rows =
        Vec::from_iter(all.filter_map(|(row, arguments)| Some((Row(row), by_arguments[arguments as usize]?))));
    rows.sort_by_key(|row| row.0);
    rows
}
