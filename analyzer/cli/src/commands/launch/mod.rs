//! `trace-analyze run`. It changes no launcher's arguments; it only sets variables.

mod environment;
mod exec_agent;
mod stalls;
mod trace_folders;
mod watch;

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, anyhow};
use clap::Args;
use rankscope_abi::launcher;
use rankscope_analysis::status::JobState;
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

use self::trace_folders::{TraceFolders, is_rank_of_a_job};
use self::watch::Watch;
use crate::commands::verdict::{self, Report};
use crate::input::options::{Input, Selection};
use crate::system::library;
use crate::terminal::output;

const NOTHING_RECORDED: &str = "the job recorded nothing. Either it never called MPI_Init, or it is linked statically to MPI \
    (`ldd PROGRAM` should list libmpi; if not, relink it), or its launcher does not pass LD_PRELOAD on \
    (put `env LD_PRELOAD=$(trace-analyze lib)` before the program). Any line above that starts with `rankscope:` says more";

#[derive(Args)]
pub struct Launch {
    /// The trace folder; if it holds a trace already, TRACE.2 and so on [default: rankscope-DATE-TIME]
    #[arg(short, long, value_name = "TRACE")]
    pub output: Option<PathBuf>,
    /// Record only
    #[arg(long)]
    pub no_report: bool,
    /// Also record what the deeper checks need, for `trace-analyze check`
    #[arg(long)]
    pub check: bool,
    /// End the job as soon as it is certainly deadlocked
    #[arg(long)]
    pub stop_on_deadlock: bool,
    /// The command that starts the job, such as: mpirun -np 4 ./app
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

pub fn run(launch: Launch) -> Result<ExitCode> {
    let library = library::unpack()?;
    let wanted =
        launch.output.or_else(|| std::env::var_os("RANKSCOPE_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from));
    let folders = TraceFolders::reserve(wanted, &launch.command)?;
    // Of the runs that are the ranks of one job, the first watches for all.
    let watches = !is_rank_of_a_job() || launcher::own_rank() == Some(0);
    let mut reported = Vec::new();
    let watch = Watch {
        trace: &|| watches.then(|| folders.own().last())?,
        report: &mut |trace, state| {
            if !launch.no_report {
                output::warning("the job's ranks are gone, but its command has not returned");
                report(&trace, folders.own().position(|own| own == trace).unwrap_or(0));
                // A job that did not finish may only be suspended.
                reported.extend((state == JobState::Finished).then_some(trace));
            }
        },
        stops_on_deadlock: launch.stop_on_deadlock,
        is_launcher: launcher::is_launcher(launch.command[0].as_ref()),
    };
    let ending = environment::for_job(&launch.command, &library, &folders.first, launch.check).and_then(|variables| {
        run_to_end(Command::new(&launch.command[0]).args(&launch.command[1..]).envs(variables), watch)
    });
    let traces = folders.finish();
    let (status, was_stopped) = ending?;
    if traces.is_empty() {
        output::warning(NOTHING_RECORDED);
    }
    for (index, trace) in traces.iter().enumerate() {
        output::note(format_args!("trace:  {}", trace.display()));
        if !launch.no_report && !reported.contains(trace) {
            report(trace, index);
        }
    }
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;
    // Some launchers exit with 0 when they are told to stop.
    Ok(ExitCode::from(code.max(was_stopped.into())))
}

/// For the command's `index`th job.
fn report(trace: &Path, index: usize) {
    let html = Some(if index == 0 { "report.html".into() } else { format!("report.{}.html", index + 1).into() });
    let input = Input { trace: Some(trace.into()), job_has_ended: true, ..Input::default() };
    let report = Report { selection: Selection { input, ..Selection::default() }, html, ..Report::default() };
    if let Err(error) = verdict::report(report) {
        output::error(&error);
    }
}

/// Outlives Ctrl-C and the batch system's warnings and SIGTERM, so that there is still a verdict.
fn run_to_end(command: &mut Command, watch: Watch) -> Result<(ExitStatus, bool)> {
    let has_ended = Arc::new(AtomicBool::new(false));
    let job = command
        .spawn()
        .map_err(|error| anyhow!("cannot run {:?}: {error}. Check that it is on PATH", command.get_program()))?;
    let pid = job.id() as libc::pid_t;
    for signal in [SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2] {
        signal_hook::flag::register_conditional_default(signal, has_ended.clone())?;
        // The terminal signals the whole group, and launchers take a second Ctrl-C as an order to skip cleaning up.
        // Only what `kill` sent may have missed the job.
        let pass_on = move |sent: &libc::siginfo_t| {
            if sent.si_code == libc::SI_USER {
                // SAFETY: `kill` has no preconditions.
                unsafe { libc::kill(pid, signal) };
            }
        };
        // SAFETY: the action calls only `kill`, which is safe in a signal handler.
        unsafe { signal_hook_registry::register_sigaction(signal, pass_on) }?;
    }
    let status = watch.wait(job);
    has_ended.store(true, Ordering::SeqCst);
    Ok(status?)
}
