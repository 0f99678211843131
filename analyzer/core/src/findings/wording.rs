//! Words a diagnosis as a colleague would: the number, the place and the next step.

use super::delays::{Diagnosis, Remedy};
use super::{Culprit, Facts, Finding, FindingKind, Location, stretch, with_prediction};
use crate::units;

pub fn tell(
    facts: &Facts,
    &Diagnosis { kind, ref suspect, remedy: Remedy { prediction, .. }, knock_on }: &Diagnosis,
) -> Finding {
    use FindingKind::*;
    let cause = suspect.causes[0].1;
    let (ranks, cost, (site, _)) = (suspect.ranks(), suspect.cost() + knock_on, suspect.felt_most());
    let named = stretch::name(facts, &suspect.causes, &ranks);
    let (code, who, lost) = (&named.text, units::ranks(&ranks), format!("{} is lost", facts.amount(cost)));
    let takes_turns = ranks.len() > 1 && 2 * ranks.len() > facts.traced_ranks();
    let on_late = if takes_turns { "whichever rank is late" } else { &who };
    let comparison = match named.ratio {
        ratio @ ..20.0 => format!("{code} takes {ratio:.1}× as long on {on_late} as on the others"),
        _ => format!("{code} takes time on {on_late} and next to none on the others"),
    };
    let (holds, it) = if ranks.len() == 1 { ("holds", "it") } else { ("hold", "them") };
    let others = if facts.traced_ranks() == 2 { "the other" } else { "everyone" };
    let holds_up = format!("{} {holds} {others} up: {lost} waiting for {it}", units::capitalised(&who));
    let (title, evidence, advice) = match kind {
        Imbalance if takes_turns => (
            format!("The overload moves between {who}: {lost} waiting for the busiest"),
            comparison,
            "spreading that work evenly, and again as it shifts",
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
        NoProgress => (
            format!("Transfers stand still while the partner computes: {lost}"),
            format!("this MPI moves the message only inside MPI calls, and {code} makes none on {who}"),
            "calling MPI_Test now and then during that work, sending contiguous data, or turning on the MPI's asynchronous progress",
        ),
        SlowCall => (
            holds_up,
            comparison,
            "giving that rank less to communicate, or using non-blocking calls or a collective there",
        ),
        _ => (holds_up, comparison, "spreading that work evenly"),
    };
    Finding {
        kind,
        title,
        evidence: named.advice.iter().fold(evidence, |evidence, advice| format!("{evidence}; {advice}")),
        felt: facts.where_felt(site, |usage| usage.wait),
        advice: with_prediction(advice, &prediction, matches!(kind, SerialChain | BusyMaster | SlowCall | NoProgress)),
        cost_s: cost / 1e9,
        share: facts.share(cost),
        prediction,
        waiting_at: facts.run.caller(site).map(Location::from),
        cause: Culprit { ranks, location: named.location, after: named.after },
        worst: cause.worst(),
    }
}
