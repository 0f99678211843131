//! Where a group of ranks is, and whom it waits for.

use rankscope_analysis::status::{Group, SharedPeer, State, Whereabouts};
use rankscope_graph::Run;
use rankscope_model::{Ending, WorldRank};
use serde::Serialize;

use crate::{describe, stacks, units};

#[derive(Serialize)]
pub struct GroupText<'a> {
    pub ranks: &'a [WorldRank],
    pub description: String,
}

impl<'a> GroupText<'a> {
    pub(super) fn of(run: &Run, Group { ranks, whereabouts }: &'a Group) -> Self {
        let description = whereabouts.as_ref().map_or("finished".into(), |group| {
            let thread = if group.is_main_thread { "" } else { "another thread " };
            format!("{thread}{}{}", state(run, group), awaited(ranks, group))
        });
        Self { ranks, description }
    }
}

fn state(run: &Run, group: &Whereabouts) -> String {
    let site = describe::site(run, group.site);
    let time = format!("for {}{}", if group.threads > 1 { "up to " } else { "" }, units::duration(group.longest_s));
    let peer = match group.peer {
        Some(SharedPeer::Rank(peer)) => format!(", peer {peer}"),
        Some(SharedPeer::Offset(offset)) => format!(", peer rank{offset:+}"),
        Some(SharedPeer::AnySource) => ", any source".into(),
        None => String::new(),
    };
    let tag = group.tag.map_or(String::new(), |tag| format!(", tag {tag}"));
    if let Some((name, _)) = group.signal.map(describe::signal) {
        return format!("crashed with {name}, {} {site}", if group.state == State::InCall { "in" } else { "after" });
    }
    let whereabouts = group.spot.map_or(String::new(), |spot| {
        let callers = stacks::callers(run, run.codes[spot.code as usize].stack, spot.place);
        let place = describe::location(&(&run.places[spot.place as usize]).into());
        format!(
            "; last seen in {place}{callers}{}",
            stacks::doing(run, spot).map_or(String::new(), |doing| format!(", {doing}"))
        )
    });
    match (group.state, group.ending) {
        (State::InCall, _) => format!("in {site}{peer}{tag}, {time}"),
        (State::Polling, _) => format!("polling with {site}{peer}{tag}, {time}"),
        (State::Computing, _) => format!("outside MPI {time}, after {site}{whereabouts}"),
        (State::Exited, _) => format!("exited without MPI_Finalize, after {site}"),
        (State::Unknown, Ending::Missing) => "unknown: no readable file".into(),
        (State::Unknown, Ending::Open) => "outside MPI, or past the size limit".into(),
        (State::Unknown, _) => "unknown: the trace stops early".into(),
    }
}

fn awaited(ranks: &[WorldRank], group: &Whereabouts) -> String {
    match &group.waits_for[..] {
        awaited if group.waits_for_more => format!("; waiting for {}, among others", units::ranks(awaited)),
        [] => String::new(),
        awaited @ [_, _, ..] if awaited == ranks && group.threads == ranks.len() => "; waiting for each other".into(),
        awaited => format!("; waiting for {}", units::ranks(awaited)),
    }
}
