//! Jobs whose ranks run on other hosts than the launcher.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rankscope_machine::matrix::OPEN_MPI_5;
use rankscope_tests::{Cluster, Host, Mpi, Outcome, Sandbox, Summary, Wrap, mpis, trace_analyze};

/// Prints `sees HOST NAME=VALUE` for each argument.
const SURROUNDINGS: &str = "tests/programs/surroundings.c";
const HOSTS: [&str; 3] = ["east", Cluster::LOGIN, "west"];
const AGENT_VARIABLES: [&str; 2] = ["OMPI_MCA_orte_fork_agent", "PRTE_MCA_odls_base_exec_agent"];

struct Site {
    cluster: Cluster,
    sandbox: Sandbox,
    mpi: Mpi,
}

/// A cluster for each launcher, with `./surroundings` built.
fn sites() -> impl Iterator<Item = Site> {
    sites_of([Host::named("east"), Host::named("west")])
}

fn sites_of(hosts: [Host; 2]) -> impl Iterator<Item = Site> {
    launchers().into_iter().filter_map(move |mpi| {
        let sandbox = Sandbox::new();
        sandbox.compile(&mpi, SURROUNDINGS);
        Some(Site { cluster: Cluster::new(&sandbox, &hosts)?, sandbox, mpi })
    })
}

/// Open MPI 5 has another launcher than 4. It takes part once `cargo xtask matrix` has installed it.
fn launchers() -> Vec<Mpi> {
    mpis().into_iter().chain(Mpi::in_prefix(&OPEN_MPI_5.prefix())).collect()
}

impl Site {
    /// `mpirun -np 3 -host east,login,west WORDS`
    fn mpirun(&self, words: &[&str]) -> Command {
        let mut job = self.mpi.launch(HOSTS.len(), "-host");
        job.arg(HOSTS.join(",")).args(words);
        job
    }

    fn is_open_mpi(&self) -> bool {
        self.sandbox.run(&self.mpi.launch(1, "--version")).stdout.contains("open-mpi.org")
    }

    fn script(&self, name: &str, body: &str) -> String {
        let path = self.sandbox.path(name);
        fs::write(&path, format!("#!/bin/bash\n{body}\n")).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path.display().to_string()
    }

    /// `trace-analyze run -o trace -- JOB`, typed on the login host.
    fn run(&self, job: &Command) -> Outcome {
        let _ = fs::remove_dir_all(self.sandbox.path(Sandbox::TRACE));
        let mut run = Command::new(trace_analyze());
        run.args(["run", "--no-report", "-o", Sandbox::TRACE, "--"]).wrap(job);
        self.sandbox.run(&self.cluster.on_login(&run)).expect_success()
    }

    #[track_caller]
    fn assert_traced_everywhere(&self, trace: &str) -> Summary {
        let summary = self.sandbox.summary(trace);
        summary.assert_sound();
        assert_eq!(summary.traffic(), (3, 12));
        let mut hosts = summary.job.hosts.clone();
        hosts.sort();
        assert_eq!(hosts, HOSTS);
        summary
    }

    #[track_caller]
    fn record(&self, job: &Command) -> Outcome {
        let outcome = self.run(job);
        self.assert_traced_everywhere(Sandbox::TRACE);
        outcome
    }
}

/// The value of `name` on each of [`HOSTS`].
fn seen(outcome: &Outcome, name: &str) -> [String; 3] {
    HOSTS.map(|host| outcome.lines_after(&format!("sees {host} {name}=")).next().expect("each host answers").into())
}

#[test]
fn the_trace_describes_the_job_and_holds_no_other_variable() {
    const SECRET: &str = "hunter2-is-not-for-traces";
    for site in sites() {
        let pin = site.script(
            "pin",
            "[ $(hostname) = west ] || exec \"$@\"\nlist=$(taskset -cp $$)\nexec taskset -c ${list##*[ ,-]} \"$@\"",
        );
        let mut job = site.mpirun(&[&pin, "./surroundings", "OMPI_TOKEN"]);
        let outcome = site.run(job.env("OMPI_TOKEN", SECRET).env("LSB_JOBID", "4711"));
        assert_eq!(seen(&outcome, "OMPI_TOKEN"), [SECRET; 3]);

        let job = site.assert_traced_everywhere(Sandbox::TRACE).job;
        assert!(job.command.ends_with(&format!("{pin} ./surroundings OMPI_TOKEN")) && job.command.contains("-np 3"));
        assert_eq!(job.program, "./surroundings OMPI_TOKEN");
        assert_eq!(job.batch_job, "4711");
        let version = outcome.lines_after("version ").next().unwrap();
        let number = version.split([' ', '\t', ',']).find(|word| word.contains('.')).unwrap();
        assert!(job.mpi.contains(number), "{} is not {version}", job.mpi);
        for (rank, binding) in job.binding.iter().enumerate() {
            let binding = binding.as_ref().unwrap();
            let line = format!("rank {rank} on {} may use {}", binding.host, binding.cpus);
            assert!(outcome.stdout.lines().any(|said| said == line), "nobody said `{line}`");
        }
        assert_eq!(job.binding.len(), 3);
        site.sandbox.run(Command::new("grep").args(["-r", SECRET, Sandbox::TRACE])).expect_code(1);
        assert!(!site.sandbox.analyze(&["summary", Sandbox::TRACE, "--json"]).stdout.contains(SECRET));
    }
}

#[test]
fn each_program_of_an_mpmd_line_is_traced() {
    for site in sites() {
        let wrapper = site.script("wrapper", "cd /\nWRAPPED=yes \"$@\"");
        let program = site.sandbox.path("surroundings");
        let mut job = site.mpi.launch(1, "-host");
        if site.is_open_mpi() {
            job.args(["east", "./surroundings", "WRAPPED", ":", "-np", "2", "-host", "login,west"]);
        } else {
            job = site.mpi.launch(1, "-hosts");
            job.args([&HOSTS.join(","), "./surroundings", "WRAPPED", ":", "-np", "2"]);
        }
        let outcome = site.record(job.arg(wrapper).arg(program).arg("WRAPPED"));
        assert_eq!(seen(&outcome, "WRAPPED"), ["", "yes", "yes"]);
    }
}

#[test]
fn the_users_preload_and_forwarded_variables_are_kept() {
    const THEIRS: &str = "libresolv.so.2";
    for site in sites() {
        let options: &[&[&str]] = if site.is_open_mpi() {
            &[&["-x", "COLOUR", "-x", "LD_PRELOAD"], &["-x", "COLOUR=red", "-x", "LD_PRELOAD=libresolv.so.2"]]
        } else {
            &[&["-genv", "COLOUR", "red"]]
        };
        for options in options {
            let mut job = site.mpirun(options);
            job.args(["./surroundings", "COLOUR", "LD_PRELOAD", "RANKSCOPE_MAX_SIZE"]);
            let outcome =
                site.record(job.envs([("COLOUR", "red"), ("LD_PRELOAD", THEIRS), ("RANKSCOPE_MAX_SIZE", "1GB")]));
            let library = site.sandbox.library();
            assert_eq!(seen(&outcome, "LD_PRELOAD"), [format!("{THEIRS}:{library}").as_str(); 3]);
            assert_eq!(seen(&outcome, "COLOUR"), ["red"; 3]);
            assert_eq!(seen(&outcome, "RANKSCOPE_MAX_SIZE"), ["1GB"; 3]);
        }
    }
}

#[test]
fn the_users_exec_agent_is_kept() {
    for site in sites().filter(Site::is_open_mpi) {
        let agent = site.script("agent", "export AGENT=$1\nshift\nexec \"$@\"");
        let job = || site.mpirun(&["./surroundings", "AGENT"]);
        let outcome = site.record(job().envs(AGENT_VARIABLES.map(|name| (name, format!("{agent} variable")))));
        assert_eq!(seen(&outcome, "AGENT"), ["variable"; 3]);

        for (folder, parameter) in [(".openmpi", "orte_fork_agent"), (".prte", "odls_base_exec_agent")] {
            fs::create_dir_all(site.sandbox.path(folder)).unwrap();
            let text = format!("# {parameter} = no\n{parameter} = {agent} file\n");
            fs::write(site.sandbox.path(folder).join("mca-params.conf"), text).unwrap();
        }
        assert_eq!(seen(&site.record(job().env("HOME", site.sandbox.path(""))), "AGENT"), ["file"; 3]);
    }
}

#[test]
fn an_exec_agent_in_any_parameter_file_is_kept() {
    for site in sites().filter(Site::is_open_mpi) {
        let agent = site.script("agent", "export AGENT=$AGENT$1\nshift\nexec \"$@\"");
        let etc = site.sandbox.path("etc");
        fs::create_dir(&etc).unwrap();
        // Each round adds a file for Open MPI 4 and one for 5. The untraced job tells which of them all counts.
        let rounds = [
            (["openmpi-mca-params.conf", "pmix-mca-params.conf"], &[][..]),
            (["named.conf", "named.conf"], &["OMPI_MCA_mca_base_param_files", "PMIX_MCA_mca_base_param_files"]),
            (["tuned.conf", "prte-mca-params.conf"], &["OMPI_MCA_mca_base_envar_file_prefix"]),
            (["openmpi-mca-params-override.conf", "pmix-mca-params-override.conf"], &[]),
        ];
        for (files, variables) in rounds {
            for file in files {
                let text = format!("orte_fork_agent = {agent} {file}\nodls_base_exec_agent = {agent} {file}\n");
                fs::write(etc.join(file), text).unwrap();
            }
            let mut job = site.mpirun(&["-x", "COLOUR=red", "./surroundings", "AGENT", "COLOUR"]);
            job.envs(["OPAL", "PRTE", "PMIX"].map(|project| (format!("{project}_SYSCONFDIR"), &etc)));
            // The installation's own file no longer rules out the transports that this machine lacks.
            job.envs([("OMPI_MCA_pml", "ob1"), ("OMPI_MCA_btl", "self,tcp")]);
            job.envs(variables.iter().map(|name| (name, etc.join(files[0]))));
            let [untraced, traced] =
                [site.sandbox.run(&site.cluster.on_login(&job)).expect_success(), site.record(&job)];
            assert!(files.contains(&seen(&untraced, "AGENT")[1].as_str()));
            assert_eq!(seen(&traced, "AGENT")[1], seen(&untraced, "AGENT")[1]);
            for (traced, untraced) in seen(&traced, "AGENT").into_iter().zip(seen(&untraced, "AGENT")) {
                assert!(untraced.is_empty() || traced == untraced, "{traced} is not {untraced}");
            }
            assert_eq!(seen(&traced, "COLOUR"), ["red"; 3]);
            assert_eq!(traced.stderr.matches("WARNING").count(), untraced.stderr.matches("WARNING").count());
        }
    }
}

/// The installation's own folder is compiled in. Here it is covered by the test's, for this job alone.
#[test]
fn an_exec_agent_in_the_installations_own_folder_is_kept() {
    let Some(site) = sites().find(Site::is_open_mpi) else { return };
    let agent = site.script("agent", "AGENT=site exec \"$@\"");
    site.sandbox.run(Command::new("cp").args(["-rL", "/etc/openmpi", "etc"])).expect_success();
    let parameters = site.sandbox.path("etc/openmpi-mca-params.conf");
    fs::write(&parameters, fs::read_to_string(&parameters).unwrap() + "\norte_fork_agent = " + &agent + "\n").unwrap();
    let mut run = Command::new("unshare");
    run.args(["--mount", "sh", "-ec", "mount --bind etc /etc/openmpi; exec \"$@\"", "sh"]).arg(trace_analyze());
    run.args(["run", "--no-report", "-o", Sandbox::TRACE, "--"]).wrap(&site.mpirun(&["./surroundings", "AGENT"]));
    assert_eq!(seen(&site.sandbox.run(&site.cluster.on_login(&run)).expect_success(), "AGENT"), ["site"; 3]);
    site.assert_traced_everywhere(Sandbox::TRACE);
}

#[test]
fn the_sanitizers_option_goes_ahead_of_the_users_on_every_host() {
    const OURS: &str = "verify_asan_link_order=0";
    for site in sites() {
        let job = |options: &[&str]| site.mpirun(&[options, &["./surroundings", "ASAN_OPTIONS"]].concat());
        assert_eq!(seen(&site.record(&job(&[])), "ASAN_OPTIONS"), [OURS; 3]);
        let forwardings: &[&[&str]] =
            if site.is_open_mpi() { &[&["-x", "ASAN_OPTIONS"], &["-x", "ASAN_OPTIONS=exitcode=9"]] } else { &[&[]] };
        for options in forwardings {
            let outcome = site.record(job(options).env("ASAN_OPTIONS", "exitcode=9"));
            assert_eq!(seen(&outcome, "ASAN_OPTIONS"), [format!("{OURS}:exitcode=9").as_str(); 3]);
        }
    }
}

#[test]
fn ranks_start_as_they_would_untraced() {
    const NAMES: [&str; 4] = ["BASH_FUNC_module%%", "odd.name", "BASH_ENV", "RANKSCOPE_CLOCK"];
    for site in sites().filter(Site::is_open_mpi) {
        let profile = site.script("profile", "echo sees a profile");
        // Open MPI, unlike a shell, also looks for the program in the working directory.
        let mut job = site.mpirun(&["surroundings"]);
        job.args(NAMES).envs(NAMES.into_iter().zip(["() { :; }", "kept", &profile]));
        let [untraced, traced] = [site.sandbox.run(&site.cluster.on_login(&job)).expect_success(), site.record(&job)];
        assert_eq!(seen(&untraced, "odd.name"), ["", "kept", ""]);
        for name in NAMES {
            assert_eq!(seen(&traced, name), seen(&untraced, name));
        }
        assert_eq!(traced.lines_after("sees").count(), untraced.lines_after("sees").count());
    }
}

#[test]
fn each_job_of_a_script_is_its_own_trace() {
    for site in sites() {
        let mut script = Command::new(site.script("jobs", "\"$@\" FIRST\n\"$@\" SECOND &\n\"$@\" THIRD\nwait"));
        site.run(script.wrap(&site.mpirun(&["./surroundings"])));
        let [first, mut second, mut third] =
            ["trace", "trace.2", "trace.3"].map(|trace| site.assert_traced_everywhere(trace).job);
        if second.program > third.program {
            (second, third) = (third, second);
        }
        assert_ne!(second.id, third.id);
        let programs = [first, second, third].map(|job| job.program);
        assert_eq!(programs, ["FIRST", "SECOND", "THIRD"].map(|word| format!("./surroundings {word}")));
    }
}

#[test]
fn hosts_with_other_clocks_give_a_sound_trace() {
    let hosts = [Host::named("east").clock_ahead_s(5000), Host::named("west").drifting_ppm(200.0)];
    for site in sites_of(hosts) {
        let wrapper = site.cluster.with_host_clock();
        let mut job = site.mpirun(&[wrapper.to_str().unwrap(), "./surroundings", "FAKETIME"]);
        let outcome = site.record(job.env("RANKSCOPE_CLOCK", "monotonic"));
        let clock = |host| outcome.lines_after(&format!("clock {host} ")).next().unwrap().parse::<i64>().unwrap();
        assert!((4800..5200).contains(&(clock("east") - clock(Cluster::LOGIN))));
        assert_eq!(seen(&outcome, "FAKETIME"), ["", "", "+0 x1.0002"]);
        assert!(site.sandbox.summary(Sandbox::TRACE).duration_s < 1000.0);
    }
}

#[test]
fn an_agent_on_the_command_line_displaces_ours_and_the_trace_says_so() {
    for site in sites().filter(Site::is_open_mpi) {
        let agent = site.script("agent", "AGENT=yes exec \"$@\"");
        let mut job = site.mpirun(&["--mca", "orte_fork_agent", &agent, "--mca", "odls_base_exec_agent", &agent]);
        assert_eq!(seen(&site.run(job.args(["./surroundings", "AGENT"])), "AGENT"), ["yes"; 3]);
        let summary = site.sandbox.summary(Sandbox::TRACE);
        assert!(!summary.complete);
        assert_eq!(summary.job.hosts, [Cluster::LOGIN]);
        assert_eq!(summary.job.binding.iter().filter(|binding| binding.is_none()).count(), 2);
    }
}
