//! What the launcher and the system say about this job. Only these few facts are stored, never the environment.

use std::time::SystemTime;
use std::{env, fs};

use rankscope_abi::{Mpi, launcher};
use rankscope_clock::{Clock, host_name};
use rankscope_format::record::Header;
use rankscope_format::{Members, secrets};

pub fn header(mpi: &Mpi, clock: Clock, rank: u32, ranks: u32) -> Header {
    Header {
        rank,
        ranks,
        job: identity(ranks),
        batch_job: batch_job(),
        host: host_name(),
        pid: std::process::id(),
        clock: clock.identity(),
        mpi: mpi.version(),
        command: secrets::storable_command(command_line("self").iter().map(Vec::as_slice)),
        cpus: allowed_cpus(),
        // SAFETY: `sysconf` has no preconditions.
        host_cpus: unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) } as u32,
        started_unix_s: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs()),
    }
}

/// For messages that concern the whole job, before MPI can tell the rank.
pub fn seems_first_rank() -> bool {
    launcher::own_rank().is_none_or(|rank| rank == 0)
}

fn batch_job() -> String {
    first_set(&["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"]).unwrap_or_default()
}

fn first_set(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()))
}

/// Equal on all ranks of a job. The innermost launcher decides: under `mpirun` in a Slurm allocation,
/// only some ranks have a step number.
fn identity(ranks: u32) -> String {
    // Intel's launcher starts a large job as several Slurm steps, each with a PMIx namespace of its own.
    let launcher = first_set(&["I_MPI_HYDRA_UUID"])
        .or_else(hydra_job)
        .or_else(|| first_set(&["PMIX_NAMESPACE", "PALS_APID", "ALPS_APP_ID", "FLUX_JOB_ID"]))
        .map(|name| if name.starts_with("slurm.pmix.") { with_restarts(name) } else { name })
        .or_else(|| {
            Some(with_restarts(format!("{}.{}", first_set(&["SLURM_JOB_ID"])?, first_set(&["SLURM_STEP_ID"])?)))
        });
    format!("{} with {ranks} ranks", launcher.unwrap_or_default())
}

/// A requeued job has the same job and step numbers again. Only `srun` is sure to tell every rank of the restart.
fn with_restarts(step: String) -> String {
    match first_set(&["SLURM_RESTART_COUNT"]) {
        Some(count) if count != "0" => format!("{step} restart {count}"),
        _ => step,
    }
}

/// MPICH's environment names no job, but every Hydra proxy of a job is told the same port and group.
fn hydra_job() -> Option<String> {
    let socket: libc::c_int = env::var("PMI_FD").ok()?.parse().ok()?;
    let mut proxy = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut length = size_of_val(&proxy) as libc::socklen_t;
    // SAFETY: `proxy` has room for `length` bytes.
    unsafe { libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut proxy).cast(), &raw mut length) };
    let words = command_line(&proxy.pid.to_string());
    let value = |option: &str| str::from_utf8(words.iter().skip_while(|word| *word != option.as_bytes()).nth(1)?).ok();
    // The host before the port is spelled differently for a local proxy and a remote one.
    let port = value("--control-port")?.rsplit(':').next()?;
    Some(format!("hydra {port}.{}", value("--pgid")?))
}

fn command_line(process: &str) -> Vec<Vec<u8>> {
    let bytes = fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
    let words = bytes.split_inclusive(|&byte| byte == 0);
    words.map(|word| word.strip_suffix(b"\0").unwrap_or(word).into()).collect()
}

fn allowed_cpus() -> Members {
    let mut mask = [0u64; 128];
    // SAFETY: the kernel writes at most the size given.
    unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    (0..64 * mask.len() as i32).filter(|&cpu| mask[cpu as usize / 64] >> (cpu % 64) & 1 == 1).collect()
}
