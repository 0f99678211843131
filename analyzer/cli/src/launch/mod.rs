//! `trace-analyze run`. It parses no launcher's arguments; it only sets variables.

mod environment;

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow, bail};
use rankscope_format::folder;
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

use crate::arguments::{Input, Launch, Report, Selection};
use crate::{analyse, library, output};

const NOTHING_RECORDED: &str = "the job recorded nothing. Either it never called MPI_Init, or it is linked statically to MPI \
    (`ldd PROGRAM` should list libmpi; if not, relink it), or its launcher does not pass LD_PRELOAD on \
    (put `env LD_PRELOAD=$(trace-analyze lib)` before the program). Any line above that starts with `rankscope:` says more";

pub fn run(launch: Launch) -> Result<ExitCode> {
    let library = library::unpack()?;
    let trace = make_folder(
        launch.output.or_else(|| std::env::var_os("RANKSCOPE_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from)),
    )?;
    let earlier: Vec<PathBuf> = traces_of(&trace).collect();
    let mut command = Command::new(&launch.command[0]);
    command.args(&launch.command[1..]).envs(environment::for_job(&library, &std::path::absolute(&trace)?)?);
    let status = run_to_end(&mut command);

    let traces: Vec<PathBuf> = traces_of(&trace).filter(|folder| !earlier.contains(folder)).collect();
    // This only removes a folder that is still empty.
    let _ = fs::remove_dir(&trace);
    let status = status?;
    if traces.is_empty() {
        output::warning(NOTHING_RECORDED);
    }
    for (index, trace) in traces.iter().enumerate() {
        let _ = fs::write(trace.join(folder::COMMAND), quoted(&launch.command));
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
        if let Some(Err(error)) = (!launch.no_report).then(|| analyse::report(report)) {
            output::error(&error);
        }
    }
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}

fn make_folder(wanted: Option<PathBuf>) -> Result<PathBuf> {
    let cannot_make = |folder: &Path| format!("cannot make {}. Give a writable place with -o", folder.display());
    if let Some(folder) = wanted {
        if folder.join(folder::JOB).exists() || analyse::holds_trace(&folder) {
            bail!(
                "{} already holds a trace, which is never overwritten. Give another folder with -o, or remove that one",
                folder.display()
            );
        }
        fs::create_dir_all(&folder).with_context(|| cannot_make(&folder))?;
        // `.` and `..` have no name to which a later job could add its number.
        return Ok(if folder.file_name().is_some() { folder } else { folder.canonicalize()? });
    }
    let stamp = chrono::Local::now().format("rankscope-%Y%m%d-%H%M%S").to_string();
    let mut folder = PathBuf::from(&stamp);
    for number in 2.. {
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => folder = format!("{stamp}-{number}").into(),
            made => {
                made.with_context(|| cannot_make(&folder))?;
                break;
            }
        }
    }
    Ok(folder)
}

/// One script may start several jobs, and each takes the next free folder.
fn traces_of(first: &Path) -> impl Iterator<Item = PathBuf> {
    folder::alternatives(first).take_while(|folder| folder.exists()).filter(|folder| analyse::holds_trace(folder))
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

fn quoted(words: &[OsString]) -> String {
    let quote = |word: &OsString| shlex::try_quote(&word.to_string_lossy()).unwrap_or_default().into_owned();
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}
