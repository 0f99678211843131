//! The project's development tasks, run as `cargo xtask TASK`.

mod applications;
mod bench;
mod checks;
mod demo;
mod distribution;
mod matrix;
mod packages;
mod shell;

use std::process::ExitCode;

const USAGE: &str = "\
usage: cargo xtask TASK

  demo             trace an example with a planted bottleneck and write report.html
  test             install what the tests need, then run every check
  matrix           install more MPIs under target/, and trace every language under each
  applications     install Quantum ESPRESSO, GROMACS and the Intel MPI Benchmarks, and trace them
  package          make the wheel and the tarball in target/dist, and try each way to install
  bench [NAME...]  measure Rankscope beside an untraced run and EZTrace";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let result = match arguments.as_slice() {
        ["demo"] => demo::run(),
        ["test"] => checks::run(),
        ["applications"] => applications::run(),
        ["matrix"] => matrix::run(),
        ["package", cargo_flags @ ..] => distribution::run(cargo_flags),
        ["bench", names @ ..] => bench::run(names),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
