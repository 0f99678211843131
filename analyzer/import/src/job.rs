//! Describes the job from its ranks' headers.

use std::collections::BTreeMap;

use rankscope_exec::Workers;
use rankscope_format::Members;
use rankscope_format::record::Header;
use rankscope_model::{Binding, Job, Number, Numbered, file_name};

use crate::job_files::JobFiles;
use crate::read::RankPreamble;

/// Also gives each rank's index into [`Job::hosts`]. `originals` are the programs that were run as copies.
pub fn describe(
    preambles: &[Option<RankPreamble>],
    originals: &BTreeMap<String, String>,
    files: &JobFiles,
    workers: &Workers,
) -> (Job, Vec<u32>) {
    let headers = || preambles.iter().map(|preamble| preamble.as_ref().map(|preamble| &preamble.header));
    let mut first = headers().flatten().next().cloned().unwrap_or_default();
    let launched = workers.broadcast(0, || Some(files.command.clone()).filter(|line| !line.is_empty()));
    // A rank that was started through ssh knows nothing of the batch system.
    let batch_job = headers().flatten().map(|header| &header.batch_job).find(|number| !number.is_empty());
    let mut hosts = Numbered::default();
    let of_ranks = headers().map(|header| header.map_or(0, |header| hosts.number(&header.host))).collect();
    let binding = |header: &Header| Binding { host: header.host.clone(), cpus: cpu_list(&header.cpus) };
    if let Some(word) = first.command.first_mut() {
        // By name, since the word may be relative or lead through a link.
        let original = originals.iter().find(|(copy, _)| file_name(copy) == file_name(word));
        original.into_iter().for_each(|(_, original)| word.clone_from(original));
    }
    let program = first.command.join(" ");
    let job = Job {
        command: launched.as_deref().map_or(program.as_str(), str::trim).into(),
        program,
        executable: first.command.first().cloned().unwrap_or_default(),
        mpi: first.mpi,
        id: first.job,
        batch_job: batch_job.cloned().unwrap_or_default(),
        started_unix_s: first.started_unix_s,
        hosts: hosts.into_iter().collect(),
        binding: headers().map(|header| header.map(binding)).collect(),
    };
    (job, of_ranks)
}

fn cpu_list(cpus: &Members) -> String {
    let cpus: Vec<i64> = cpus.iter().map(i64::from).collect();
    let ranges = cpus.chunk_by(|cpu, next| cpu + 1 == *next).map(|range| match range {
        [first, .., last] => format!("{first}-{last}"),
        _ => range[0].to_string(),
    });
    ranges.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    #[test]
    fn cpus_are_listed_as_linux_lists_them() {
        for (cpus, list) in [(vec![], ""), (vec![5], "5"), (vec![0, 1, 2, 3, 8, 10, 11], "0-3,8,10-11")] {
            assert_eq!(super::cpu_list(&cpus.into_iter().collect()), list);
        }
    }
}
