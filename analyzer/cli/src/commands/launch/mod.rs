//! `trace-analyze run`. It changes no launcher's arguments; it only sets variables.

mod environment;
mod exec_agent;
mod trace_folders;

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, anyhow};
use clap::Args;
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

use self::trace_folders::TraceFolders;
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
    /// The command that starts the job, such as: mpirun -np 4 ./app
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

pub fn run(launch: Launch) -> Result<ExitCode> {
    let library = library::unpack()?;
    let wanted =
        launch.output.or_else(|| std::env::var_os("RANKSCOPE_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from));
    let folders = TraceFolders::reserve(wanted, &launch.command)?;
    let status = environment::for_job(&launch.command, &library, &folders.first)
        .and_then(|variables| run_to_end(Command::new(&launch.command[0]).args(&launch.command[1..]).envs(variables)));
    let traces = folders.finish();
    let status = status?;
    if traces.is_empty() {
        output::warning(NOTHING_RECORDED);
    }
    for (index, trace) in traces.iter().enumerate() {
        output::note(format_args!("trace:  {}", trace.display()));
        let html = Some(if index == 0 { "report.html".into() } else { format!("report.{}.html", index + 1).into() });
        let report = Report {
            selection: Selection {
                input: Input { trace: Some(trace.clone()), job_has_ended: true, ..Input::default() },
                ..Selection::default()
            },
            html,
            ..Report::default()
        };
        if let Some(Err(error)) = (!launch.no_report).then(|| verdict::report(report)) {
            output::error(&error);
        }
    }
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}

/// Outlives Ctrl-C and the batch system's warnings and SIGTERM, so that there is still a verdict.
fn run_to_end(command: &mut Command) -> Result<ExitStatus> {
    let has_ended = Arc::new(AtomicBool::new(false));
    let mut job = command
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
    let status = job.wait();
    has_ended.store(true, Ordering::SeqCst);
    Ok(status?)
}
