//! Looks up what a measured machine does with the transfers of a finding about overlap.

use rankscope_format::{Class, Collective};
use rankscope_graph::Run;
use rankscope_model::{Kind, Rows, of_rows};

use super::{Finding, FindingKind};
use crate::machine_profile::{MachineProfile, Overlap};

/// The measurement nearest in size to the finding's worst call.
pub(crate) fn machine_overlap(run: &Run, machine: &MachineProfile, finding: &Finding) -> Option<Overlap> {
    let call = finding.worst.filter(|_| matches!(finding.kind, FindingKind::NoProgress | FindingKind::NoOverlap))?;
    let rank = &run.ranks[call.rank];
    let dependencies = of_rows(&rank.dependencies, Rows::only(call.row), |dependency| dependency.row);
    let messages = dependencies.iter().filter_map(|dependency| {
        run.message(
            call.rank,
            dependency.pattern.kind().filter(|kind| matches!(kind, Kind::Send | Kind::Receive))?,
            dependency.operation,
        )
    });
    let own = rank.arguments_of(call.row);
    let bytes = messages.map(|message| message.arguments.bytes).fold(own.bytes, u64::max);
    let measured = match run.class(own.site) {
        Class::Collective(Collective::Alltoall) => &machine.ialltoall_overlap,
        Class::Collective(_) => &machine.iallreduce_overlap,
        _ => &machine.link(run.job.hosts.len() > 1)?.overlap,
    };
    Overlap::nearest(measured, bytes).cloned()
}
