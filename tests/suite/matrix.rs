//! Every language under every installed MPI: each call once, under its C name, at the user's own line.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, panic, thread};

use rankscope_format::Class;
use rankscope_graph::Run;
use rankscope_import::{LoadOptions, Source};
use rankscope_machine::matrix::{MPI4PY, MVAPICH};
use rankscope_machine::{skipping_is_forbidden, workspace};
use rankscope_tests::{Mpi, Sandbox, debian_library, matrix_mpis, require};

#[derive(Clone, Copy)]
enum Language {
    C,
    Cxx,
    /// With the flag that chooses the binding.
    Fortran(&'static str),
    DebianPython,
    PythonWheel,
    Rust,
}

const LANGUAGES: [(&str, Language); 8] = [
    ("C", Language::C),
    ("C++", Language::Cxx),
    ("`mpif.h`", Language::Fortran("-DMPIF_H")),
    ("`use mpi`", Language::Fortran("-DUSE_MPI")),
    ("`use mpi_f08`", Language::Fortran("-DUSE_MPI_F08")),
    ("Debian's mpi4py", Language::DebianPython),
    ("mpi4py 4 wheel", Language::PythonWheel),
    ("Rust", Language::Rust),
];

/// Calls by `NAME CALLER FILE:LINE`, or by name alone for Python.
type Calls = BTreeMap<String, u64>;

impl Language {
    fn source(self) -> &'static str {
        match self {
            Self::C => "tests/programs/languages/exchange.c",
            Self::Cxx => "tests/programs/languages/exchange.cpp",
            Self::Fortran(_) => "tests/programs/languages/exchange.F90",
            Self::DebianPython | Self::PythonWheel => "tests/programs/languages/exchange.py",
            Self::Rust => "examples/rust/src/main.rs",
        }
    }

    fn has_lines(self) -> bool {
        !matches!(self, Self::DebianPython | Self::PythonWheel)
    }

    /// `None` where this language does not exist for that MPI.
    fn job(self, sandbox: &Sandbox, name: &str, mpi: &Mpi) -> Option<Command> {
        let python = |program: PathBuf| {
            let mut job = mpi.launch(2, require("mpi4py", program.exists().then_some(program))?);
            job.arg(workspace::root().join(self.source()));
            Some(job)
        };
        match (self, name) {
            (Self::C | Self::Cxx, _) => Some(mpi.launch(2, sandbox.compile(mpi, self.source()))),
            (_, "standard ABI") | (Self::Fortran("-DUSE_MPI_F08"), "Intel MPI") => None,
            (Self::Fortran(binding), _) => {
                require(&format!("{name} with Fortran, from conda-forge"), mpi.has_fortran().then_some(()))?;
                Some(mpi.launch(2, self.compile_fortran(sandbox, mpi, &[binding])))
            }
            (Self::DebianPython, "Open MPI 4") => python("/usr/bin/python3".into()),
            (Self::DebianPython, _) => None,
            (Self::PythonWheel, _) => {
                let mut job = python(MPI4PY.prefix().join("bin/python"))?;
                // The wheel knows MPICH's family by one file name, which these two change.
                let library = match name {
                    "MPICH 4" => debian_library("libmpich.so.12"),
                    "MVAPICH" => MVAPICH.prefix().join("lib/libmpi.so").canonicalize().unwrap(),
                    _ => return Some(job),
                };
                symlink(&library, sandbox.path("libmpi.so.12")).unwrap();
                job.env("LD_LIBRARY_PATH", env::join_paths([&sandbox.path(""), library.parent().unwrap()]).unwrap());
                job.env("MPI4PY_MPIABI", "mpich");
                Some(job)
            }
            (Self::Rust, _) => Some(mpi.launch(2, build_rust_example(sandbox, mpi))),
        }
    }

    /// What the source's `traced:` comments promise.
    fn expected(self) -> Calls {
        let file = self.source().rsplit('/').next().unwrap();
        let text = fs::read_to_string(workspace::root().join(self.source())).unwrap();
        let mark = |(line, text): (u32, &str)| {
            let (calls, call) = text.split_once(" traced: ")?.1.split_once(' ')?;
            Some((if self.has_lines() { format!("{call} {file}:{line}") } else { call.into() }, calls.parse().ok()?))
        };
        (1..).zip(text.lines()).filter_map(mark).collect()
    }

    fn recorded(self, sandbox: &Sandbox) -> Calls {
        let run = Run::load(Source::Path(sandbox.path(Sandbox::TRACE)), &LoadOptions::default()).unwrap();
        let sites = run.ranks.own().iter().flat_map(|rank| rank.rows().map(|row| rank.arguments_of(row).site));
        let mut calls = Calls::new();
        for site in sites.filter(|&site| run.class(site) != Class::Tracer) {
            let caller = run.caller(site).filter(|_| self.has_lines());
            let place = caller.map(|place| format!(" {} {}:{}", place.function, place.file(), place.line));
            // mpi4py takes the large-count form where there is one.
            let name = run.function(site).name();
            let name = if self.has_lines() { name } else { name.trim_end_matches("_c") };
            *calls.entry(format!("{name}{}", place.unwrap_or_default())).or_default() += 1;
        }
        calls
    }

    fn compile_fortran(self, sandbox: &Sandbox, mpi: &Mpi, flags: &[&str]) -> PathBuf {
        let leniency = ["-w", "-ffree-line-length-none", "-fallow-argument-mismatch"];
        sandbox.compile_with(mpi, self.source(), &[flags, &leniency].concat())
    }

    /// The table's cell.
    fn check(self, name: &str, mpi: &Mpi) -> &'static str {
        let sandbox = Sandbox::new();
        let Some(job) = self.job(&sandbox, name, mpi) else { return "–" };
        assert_eq!(sandbox.record(&job).summary.traffic(), (6, 24), "{name}");
        let (recorded, expected) = (self.recorded(&sandbox), self.expected());
        if let Self::Fortran(binding) = self
            && recorded != expected
        {
            let assembly = fs::read_to_string(self.compile_fortran(&sandbox, mpi, &[binding, "-S"])).unwrap();
            assert_eq!(recorded, at_compilers_lines(expected, &assembly), "{name}");
            return "yes¹";
        }
        assert_eq!(recorded, expected, "{name}");
        "yes"
    }
}

/// gfortran files some calls under the first line of their procedure, and no tool can know better.
fn at_compilers_lines(calls: Calls, assembly: &str) -> Calls {
    let (mut line, mut lines) = ("", BTreeMap::new());
    for instruction in assembly.lines() {
        match instruction.split_whitespace().collect::<Vec<_>>()[..] {
            [".loc", _, number, ..] => line = number,
            ["call" | "bl", callee] => {
                let name = callee.trim_end_matches("@PLT").split("_f08").next().unwrap();
                lines.insert(name.trim_end_matches('_'), line);
            }
            _ => {}
        }
    }
    let moved = |(call, count): (String, u64)| {
        let name = call.split(' ').next().unwrap().to_lowercase();
        (format!("{}:{}", call.rsplit_once(':').unwrap().0, lines[name.as_str()]), count)
    };
    calls.into_iter().map(moved).collect()
}

/// All MPIs share one folder, so that the binding generator is built once.
fn build_rust_example(sandbox: &Sandbox, mpi: &Mpi) -> PathBuf {
    static FOLDER: Mutex<()> = Mutex::new(());
    let _in_use = FOLDER.lock();
    let target = workspace::target().join("rust-example");
    for task in [&["clean", "--package", "mpi-sys"][..], &["build", "--locked"]] {
        let mut cargo = mpi.command(env!("CARGO"));
        cargo.current_dir(workspace::root().join("examples/rust")).args(task).arg("--release");
        let output = cargo.arg("--target-dir").arg(&target).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    fs::copy(target.join("release/exchange"), sandbox.path("exchange")).unwrap();
    sandbox.path("exchange")
}

fn row(name: &str, mpi: &Mpi) -> String {
    let cell = |(_, language): (_, Language)| panic::catch_unwind(|| language.check(name, mpi)).unwrap_or("FAILS");
    format!("| {name} | {} |\n", LANGUAGES.map(cell).join(" | "))
}

#[test]
fn every_language_under_every_mpi() {
    let mpis = matrix_mpis();
    let rows: String = thread::scope(|scope| {
        let threads: Vec<_> = mpis.iter().map(|(name, mpi)| scope.spawn(|| row(name, mpi))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let (names, rule) = (LANGUAGES.map(|(name, _)| name).join(" | "), "---|".repeat(1 + LANGUAGES.len()));
    // Unlike `println!`, this gets past the test runner.
    writeln!(io::stdout(), "\n| MPI | {names} |\n|{rule}\n{rows}").unwrap();
    assert!(!rows.contains("FAILS"));
    // Elsewhere cells may have been skipped. The footnote depends on the compiler.
    if skipping_is_forbidden() {
        let manual = include_str!("../../docs/compatibility.md").replace('¹', "");
        assert!(rows.replace('¹', "").lines().all(|row| manual.contains(row)), "the manual's table differs");
    }
}
