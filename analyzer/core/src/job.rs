//! What was run, with which MPI, and where.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use rankscope_format::record::Header;
use rankscope_format::{Members, folder};
use serde::Serialize;

use crate::interner::Interner;
use crate::load::Head;
use crate::names::file_name;
use crate::team::Team;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Job {
    /// What `trace-analyze run` was given, or else [`Self::program`].
    pub command: String,
    /// The first rank's own command line, which tells the jobs of one script apart.
    pub program: String,
    /// The first word of that line, or the original if the launcher ran a copy.
    #[serde(skip)]
    pub executable: String,
    pub mpi: String,
    /// The launcher's name for the job.
    pub id: String,
    pub batch_job: String,
    pub started_unix_s: u64,
    pub hosts: Vec<String>,
    /// By rank; `None` for a rank that left no trace.
    pub binding: Vec<Option<Binding>>,
}

/// Where a rank was allowed to run when it started MPI.
#[derive(Clone, Debug, Serialize)]
pub struct Binding {
    pub host: String,
    /// As `taskset --cpu-list` takes them: `0-3,8`.
    pub cpus: String,
}

impl Job {
    /// Also gives each rank's index into [`Self::hosts`]. `originals` are the programs that were run as copies.
    pub(crate) fn describe(
        heads: &[Option<Head>],
        originals: &BTreeMap<String, String>,
        trace_folder: Option<&Path>,
        team: &Team,
    ) -> (Self, Vec<u32>) {
        let headers = || heads.iter().map(|head| head.as_ref().map(|head| &head.header));
        let mut first = headers().flatten().next().cloned().unwrap_or_default();
        let launched =
            team.on(0, || fs::read_to_string(trace_folder?.join(folder::COMMAND)).ok().filter(|line| !line.is_empty()));
        // A rank that was started through ssh knows nothing of the batch system.
        let batch_job = headers().flatten().map(|header| &header.batch_job).find(|number| !number.is_empty());
        let mut hosts = Interner::default();
        let of_ranks = headers().map(|header| header.map_or(0, |header| hosts.number(&header.host))).collect();
        let binding = |header: &Header| Binding { host: header.host.clone(), cpus: cpu_list(&header.cpus) };
        if let Some(word) = first.command.first_mut() {
            // By name, since the word may be relative or lead through a link.
            let original = originals.iter().find(|(copy, _)| file_name(copy) == file_name(word));
            original.into_iter().for_each(|(_, original)| word.clone_from(original));
        }
        let program = first.command.join(" ");
        let job = Self {
            command: launched.as_deref().map_or(program.as_str(), str::trim).into(),
            program,
            executable: first.command.first().cloned().unwrap_or_default(),
            mpi: first.mpi,
            id: first.job,
            batch_job: batch_job.cloned().unwrap_or_default(),
            started_unix_s: first.started_unix_s,
            hosts: hosts.items,
            binding: headers().map(|header| header.map(binding)).collect(),
        };
        (job, of_ranks)
    }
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
