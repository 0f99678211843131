//! What the command says about itself: examples in `--help`, the man page and shell completions.

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::arguments::Arguments;
use crate::terminal::output;

/// Each belongs to the subcommand that follows `trace-analyze` in it.
const EXAMPLES: &[(&str, &str)] = &[
    ("Record, print the verdict, write report.html", "trace-analyze run -- mpirun -np 4 ./app"),
    ("In a batch job, record only", "trace-analyze run --no-report -o before -- srun ./app"),
    ("Record without the launcher", "mpirun -np 4 env LD_PRELOAD=$(trace-analyze lib) ./app"),
    ("The verdict on the newest trace, with the top of every table", "trace-analyze summary --details"),
    ("Every number for one stretch of the run", "trace-analyze summary TRACE --from 2 --to 2.5 --json"),
    ("A trace too large for one machine", "mpirun -np 64 trace-analyze summary TRACE --distributed"),
    ("Who waits for whom in a job that hangs", "trace-analyze status TRACE"),
    ("Misuse of MPI in the newest trace, such as one from `run --check`", "trace-analyze check"),
    ("What perfect balance would gain", "trace-analyze whatif TRACE --balance"),
    ("What a function twice as fast would gain", "trace-analyze whatif TRACE --faster refine=2"),
    ("What changed between two runs", "trace-analyze diff old new"),
    ("A gate for CI, over repeated runs", "trace-analyze diff baseline-runs new-runs --fail-if-slower 5"),
    ("Speed-up and what limits it, also as a page", "trace-analyze scaling np16 np32 np64 --html scaling.html"),
    ("List the tables and columns", "trace-analyze query --tables"),
    ("Each rank's waiting", "trace-analyze query TRACE 'SELECT rank, SUM(wait_ns) FROM calls GROUP BY rank'"),
    ("For pandas, DuckDB or Spark", "trace-analyze export TRACE --format parquet -o tables"),
    ("For Vampir, Scalasca or ViTE", "trace-analyze export TRACE --format otf2 -o for-vampir"),
    ("One file, to copy home", "trace-analyze pack TRACE -o run.rankscope"),
    ("The report with every event, from localhost", "trace-analyze serve TRACE"),
    ("A figure for a paper", "trace-analyze figure matrix TRACE -o matrix.svg"),
    ("Measure this machine's MPI", "mpirun -np 2 trace-analyze bench -o machine.json"),
    ("In ~/.bashrc", "source <(trace-analyze completions bash)"),
    ("Read it without installing it", "trace-analyze man | man -l -"),
];

/// The command line, with examples under each subcommand.
pub fn command() -> Command {
    Arguments::command().mut_subcommands(|command| {
        let words = format!("trace-analyze {}", command.get_name());
        let own = EXAMPLES.iter().filter(|(_, line)| line.contains(&words));
        let text: String = own.map(|(purpose, line)| format!("\n  # {purpose}\n  {line}")).collect();
        command.after_help(format!("Examples:{text}"))
    })
}

pub fn completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), env!("CARGO_PKG_NAME"), &mut script);
    output::print(String::from_utf8(script)?)
}

/// One page, with a section for each subcommand.
pub fn man() -> Result<()> {
    let mut top = command().disable_help_subcommand(true);
    top.build();
    let mut title = Vec::new();
    Man::new(top.clone()).render_title(&mut title)?;
    Man::new(top.clone()).render_name_section(&mut title)?;
    let mut page = String::from_utf8(title)? + &usage(&top)?;
    for command in top.get_subcommands() {
        page += &format!(".SH \"TRACE-ANALYZE {}\"\n", command.get_name().to_uppercase());
        page += &usage(command)?.replace("\n.SH ", "\n.SS ");
    }
    output::print(page)
}

fn usage(command: &Command) -> Result<String> {
    let (man, mut roff) = (Man::new(command.clone()), Vec::new());
    man.render_synopsis_section(&mut roff)?;
    man.render_description_section(&mut roff)?;
    man.render_options_section(&mut roff)?;
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let examples =
        help.split_once('\n').unwrap_or_default().1.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq");
    Ok(format!("{}.SH EXAMPLES\n.nf\n{examples}\n.fi\n", String::from_utf8(roff)?))
}
