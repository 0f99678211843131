//! Taking paths and host names out of a trace. It is done before any summary, so that no view of it can show them.

use rankscope_format::record::CommunicatorKind;
use rankscope_format::record::samples::is_path;
use rankscope_model::{Detail, Place, Trace, TrackOwner, file_name};
use rustc_hash::FxHashMap;

/// Keeps the names of the program, its functions, source files, regions and communicators.
pub fn anonymise(trace: &mut Trace) {
    let hosts: FxHashMap<String, String> =
        trace.job.hosts.iter().cloned().zip((1..).map(|number| format!("host-{number}"))).collect();
    let rename = |host: &mut String| *host = hosts.get(host).cloned().unwrap_or_default();

    // Arguments can hold anything: paths, hosts, accounts.
    let job = &mut trace.job;
    // A launcher may have named its copy of the program after the host.
    job.executable = without_hosts(file_name(&job.executable), &hosts);
    job.program = job.executable.clone();
    job.command = job.program.clone();
    (job.id, job.batch_job) = Default::default();
    // After its version, Open MPI says who built it, and on which host.
    job.mpi = without_folders(job.mpi.split(',').next().unwrap_or_default());
    job.hosts.iter_mut().for_each(rename);
    job.binding.iter_mut().flatten().for_each(|binding| rename(&mut binding.host));
    trace.ranks.change(|rank| {
        for track in &mut rank.tracks {
            if let TrackOwner::Named(name) = &mut track.owner {
                *name = without_hosts(&without_folders(name), &hosts);
            }
        }
        let header = &mut rank.header;
        rename(&mut header.host);
        (header.command, header.job, header.batch_job, header.clock, header.mpi) = Default::default();
    });

    // Without its folder, no source file can be found and quoted.
    let mut modules = FxHashMap::default();
    for place in &mut trace.places {
        (place.path, place.function) = (place.file().into(), without_folders(&place.function));
        if place.module == Place::REGION {
            place.function = without_hosts(&place.function, &hosts);
        }
        let module = modules.entry(place.module.clone()).or_insert_with_key(|name| without_hosts(name, &hosts));
        if *module != place.module {
            (place.function, place.module) = (place.function.replace(&place.module, module), module.clone());
        }
    }
    // Programs name the communicator of a node after it.
    let in_name = |name: &str| without_hosts(&without_folders(name), &hosts);
    trace.regions.iter_mut().for_each(|region| region.name = in_name(&region.name));
    let mut files = FxHashMap::default();
    for comm in trace.comms.iter_mut().filter(|comm| !comm.name.is_empty()) {
        let next = files.len() + 1;
        comm.name = match comm.kind {
            CommunicatorKind::File => format!("file-{}", files.entry(comm.name.clone()).or_insert(next)),
            _ => in_name(&comm.name),
        };
    }
    for (file, number) in trace.files.iter_mut().zip(files.len() + 1..) {
        if is_path(file) {
            *file = format!("file-{number}");
        }
    }
    for detail in trace.anomalies.details_mut() {
        match detail {
            Some(Detail::Binary(path)) => *path = without_hosts(file_name(path), &hosts),
            Some(Detail::ReadError(_)) => *detail = None,
            _ => {}
        }
    }
}

/// A slash alone makes no path: think of `operator/` and "read/write".
fn without_folders(text: &str) -> String {
    let is_path = |word: &str| word.starts_with(['/', '~']) || word.contains('.') || word.matches('/').count() > 1;
    let words = text.split_inclusive([' ', '(', '<', '=', ':', '"', '\'']);
    words.map(|word| if is_path(word) { file_name(word) } else { word }).collect()
}

/// Replaces whole words, with or without their domain.
fn without_hosts(text: &str, aliases: &FxHashMap<String, String>) -> String {
    let mut text = text.to_owned();
    let mut hosts: Vec<(&str, &str)> = aliases
        .iter()
        .flat_map(|(host, alias)| [host, host.split('.').next().unwrap_or(host)].map(|name| (name, alias.as_str())))
        .filter(|(name, _)| !name.is_empty() && text.contains(name))
        .collect();
    hosts.sort_by_key(|&(name, alias)| (std::cmp::Reverse(name.len()), alias));
    for (host, alias) in hosts {
        for at in text.rmatch_indices(host).map(|(at, _)| at).collect::<Vec<_>>() {
            let (before, after) = (&text[..at], &text[at + host.len()..]);
            if !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric) {
                text.replace_range(at..at + host.len(), alias);
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_and_hosts_go_and_other_words_stay() {
        let paths = "operator/(lambda at /home/ann/a.cpp:3) read/write out=run/b.h5";
        assert_eq!(without_folders(paths), "operator/(lambda at a.cpp:3) read/write out=b.h5");
        let aliases = [("n1.site.org".to_owned(), "host-1".to_owned())].into_iter().collect();
        assert_eq!(without_hosts("n1.site.org, shm_n1, run1, n12", &aliases), "host-1, shm_host-1, run1, n12");
    }
}
