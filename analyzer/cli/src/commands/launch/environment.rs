//! The variables that get the library into every rank.
//!
//! Hydra and Slurm pass the whole environment to other hosts. Open MPI passes only its own variables, and its
//! `mca_base_env_list` aborts a job that also uses `-x`. So there each rank is started through a small script,
//! named as the launcher's exec agent, which sets what is missing.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;

use super::exec_agent::AgentSetting;
use crate::system::files;

const START_RANK: &str = include_str!("start-rank.sh");
/// Open MPI forwards every variable whose name starts with `OMPI_`.
const CARRIER: &str = "OMPI_";
/// AddressSanitizer otherwise ends a program into which any other library is preloaded. `start-rank.sh` has it too.
const ASAN_OPTION: &str = "verify_asan_link_order=0";

pub fn for_job(command: &[OsString], library: &Path, trace: &Path, checks: bool) -> Result<Vec<(String, OsString)>> {
    // The user's own come first: a sanitizer's runtime insists on that.
    let preload = joined([env::var_os("LD_PRELOAD"), Some(library.into())], ":");
    let asan_options = joined([Some(ASAN_OPTION.into()), env::var_os("ASAN_OPTIONS")], ":");
    let inherited = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let mut for_ranks: BTreeMap<_, _> = inherited.filter(|(name, _)| name.starts_with("RANKSCOPE_")).collect();
    for_ranks.insert("RANKSCOPE_DIR".into(), std::path::absolute(trace)?.into());
    for_ranks.extend(checks.then(|| ("RANKSCOPE_CHECK".into(), "1".into())));
    let mut variables: Vec<_> =
        for_ranks.iter().map(|(name, value)| (format!("{CARRIER}{name}"), value.clone())).collect();
    for_ranks.extend([("LD_PRELOAD".into(), preload), ("ASAN_OPTIONS".into(), asan_options)]);

    // Unlike dash, `bash -p` hands on exported functions and oddly named variables, and it reads no profile.
    let agent = joined([Some("/bin/bash -p".into()), Some(write_agent(library)?.into())], " ");
    for setting in AgentSetting::all(command) {
        variables.extend(if setting.is_imposed() {
            setting.forward(&for_ranks.keys().map(String::as_str).collect::<Vec<_>>())
        } else {
            Some((setting.variable.into(), joined([Some(agent.clone()), setting.existing_agent()], " ")))
        });
    }
    variables.extend(for_ranks);
    Ok(variables)
}

fn joined(parts: [Option<OsString>; 2], separator: &str) -> OsString {
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator.as_ref())
}

fn write_agent(library: &Path) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    START_RANK.hash(&mut hasher);
    let path = library.with_file_name(format!("start-rank-{:016x}.sh", hasher.finish()));
    if !fs::read_to_string(&path).is_ok_and(|text| text == START_RANK) {
        files::write_file(&path, START_RANK.as_bytes())?;
    }
    Ok(path)
}
