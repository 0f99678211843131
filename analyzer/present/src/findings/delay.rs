//! Findings about ranks that wait for others.

use rankscope_analysis::activity::LocatedActivity;
use rankscope_analysis::findings::{Delay, Finding, FindingKind, LateCode};
use rankscope_format::record::SamplingState;
use rankscope_graph::Run;

use super::{Wording, amount, felt};
use crate::{describe, stacks, units};

pub fn wording(run: &Run, finding: &Finding, delay: &Delay) -> Wording {
    use FindingKind::*;
    let (code, ranks) = (late_code(run, finding, delay.code), &finding.cause.ranks);
    let (who, lost) = (units::ranks(ranks), format!("{} is lost", amount(run, finding)));
    let on_late = if delay.moves_between_ranks { "whichever rank is late" } else { &who };
    let comparison = match delay.ratio {
        ratio @ ..20.0 => format!("{code} takes {ratio:.1}× as long on {on_late} as on the others"),
        _ => format!("{code} takes time on {on_late} and next to none on the others"),
    };
    let (holds, it) = if ranks.len() == 1 { ("holds", "it") } else { ("hold", "them") };
    let others = if run.ranks.traced().count() == 2 { "the other" } else { "everyone" };
    let holds_up = format!("{} {holds} {others} up: {lost} waiting for {it}", units::capitalised(&who));
    let (title, evidence, remedy) = match finding.kind {
        Imbalance if delay.moves_between_ranks => (
            format!("The overload moves between {who}: {lost} waiting for the busiest"),
            comparison,
            "spreading that work evenly, and again as it shifts",
        ),
        OverloadedRole => (
            format!("The task of {who} has too few ranks: {lost} waiting for it"),
            format!(
                "the other ranks run other code, and stand by while {who} {} in {code}",
                if ranks.len() == 1 { "is" } else { "are" }
            ),
            "giving that task more ranks, or having all ranks share every task",
        ),
        SerialChain => (
            format!("Ranks work one after another: {lost} waiting for a turn"),
            format!("{code} runs on {who} in turn, each waiting for the one before"),
            "passing results on in pieces, so that the next rank can start early",
        ),
        BusyMaster => (
            format!("Everyone queues for {who}: {lost} waiting to be served"),
            format!("{who} serves one rank at a time, and is busy in {code}"),
            "moving that work to the other ranks, or handing out larger tasks",
        ),
        NeedlessBarrier => (
            format!("A barrier holds ranks back for nothing that the trace shows: {lost} in it"),
            format!("{comparison}, which evens out unless all must wait each time"),
            "removing the barrier, unless it guards files, shared memory or a timer",
        ),
        LateReceives => (
            format!("Sends wait for receives that are posted late: {lost}"),
            format!("{code} runs on {who} before the receive is posted, and the message is not buffered"),
            "posting MPI_Irecv before that work, or sending with MPI_Isend and waiting later",
        ),
        NoProgress if !run.class(delay.felt.site).needs_passive_target() => (
            format!("Transfers stand still while the partner computes: {lost}"),
            format!("this MPI moves the message only inside MPI calls, and {code} makes none on {who}"),
            "calling MPI_Test now and then during that work, sending contiguous data, or turning on the MPI's asynchronous progress",
        ),
        NoProgress => (
            format!("One-sided calls stand still while their target computes: {lost}"),
            format!("this MPI serves them only inside MPI calls, and {code} makes none on {who}"),
            "calling MPI_Iprobe now and then during that work, using MPI_Win_allocate, or turning on the MPI's asynchronous progress",
        ),
        SlowCall => (
            holds_up,
            comparison,
            "giving that rank less to communicate, or using non-blocking calls or a collective there",
        ),
        _ => (holds_up, comparison, "spreading that work evenly"),
    };
    let hint = match &delay.sampling {
        None | Some(SamplingState::On | SamplingState::LeavesOnly) => String::new(),
        Some(SamplingState::Off) => "; to name the function, record without RANKSCOPE_SAMPLE=off".into(),
        Some(SamplingState::Refused(reason)) => format!(
            "; this kernel refused sampling ({reason}); to name the function, run `sudo sysctl kernel.perf_event_paranoid=2`, \
             or record with RANKSCOPE_SAMPLE=timer, whose signals may interrupt system calls here"
        ),
    };
    let doing = if let LateCode::Sampled(spot) = delay.code { stacks::doing(run, spot) } else { None };
    let doing = doing.map_or(String::new(), |doing| format!("; it is {doing}"));
    Wording { title, evidence: evidence + &doing + &hint, felt: felt(run, &delay.felt), remedy }
}

fn late_code(run: &Run, finding: &Finding, code: LateCode) -> String {
    match code {
        LateCode::Sampled(_) => describe::location(&finding.cause.location),
        LateCode::Between { after, before } if after == before => {
            format!("the code between calls of {}", describe::site(run, before))
        }
        LateCode::Between { after, before } => {
            format!("the code between {} and {}", describe::site(run, after), describe::site(run, before))
        }
        LateCode::Activity(activity) => describe::activity(&LocatedActivity::new(run, activity)),
    }
}
