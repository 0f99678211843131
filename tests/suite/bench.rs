//! `trace-analyze bench` under real MPIs. What is asserted holds however fast or busy the machine is.

use std::fs;
use std::process::Command;

use rankscope_analysis::machine_profile::MachineProfile;
use rankscope_tests::{Cluster, Host, Mpi, Sandbox, debian_library, matrix_mpis, mpich, open_mpi, trace_analyze};

const QUICK: [&str; 5] = ["bench", "--max-size", "64KiB", "--patience", "0"];

fn bench(mpi: &Mpi, ranks: usize) -> Command {
    let mut command = mpi.launch(ranks, trace_analyze());
    command.args(QUICK);
    command
}

fn written(sandbox: &Sandbox) -> MachineProfile {
    MachineProfile::from_json(&fs::read_to_string(sandbox.path("machine.json")).unwrap()).unwrap()
}

#[test]
fn it_runs_on_the_mpi_that_launched_it() {
    // The standard ABI shares its launcher with MPICH 5.
    for (name, mpi) in matrix_mpis().into_iter().filter(|(name, _)| *name != "standard ABI") {
        let sandbox = Sandbox::alone();
        let job = sandbox.run(&bench(&mpi, 2)).expect_success().expect_message(&["measuring", &"=".repeat(50)]);
        let machine = written(&sandbox);
        let mut words = name.split(' ');
        let (family, major) = (words.next().unwrap(), words.find(|word| word.parse::<u32>().is_ok()));
        assert!(machine.mpi.starts_with(family), "{name} is not {}", machine.mpi);
        assert!(major.is_none_or(|major| machine.mpi.trim_start_matches(|c: char| !c.is_numeric()).starts_with(major)));
        assert_eq!((machine.ranks, machine.between_hosts, machine.collectives.len()), (2, None, 6));
        for size in machine.on_host.unwrap().sizes {
            let one_way = size.one_way;
            assert!(one_way.min_s > 0.0 && one_way.median_s <= one_way.p99_s, "{name}: {one_way:?}");
            assert_eq!(one_way.histogram.iter().map(|bin| bin.1).sum::<u64>(), one_way.count);
        }
        assert!(job.stdout.contains("On one host: latency") && job.stdout.contains("MPI_Iallreduce: "));
        sandbox.assert_report("machine.html");
    }
}

#[test]
fn it_finds_the_eager_limit_that_the_mpi_is_given() {
    /// The settings count the message's header.
    const HEADER_BYTES: u64 = 64;
    let cases = [
        (open_mpi(), "vader,self", "OMPI_MCA_btl_vader_eager_limit", 10_000),
        (open_mpi(), "tcp,self", "OMPI_MCA_btl_tcp_eager_limit", 23_456),
        (mpich(), "", "UCX_RNDV_THRESH", 5000),
    ];
    for (mpi, transports, setting, limit) in cases {
        let (Some(mpi), sandbox) = (mpi, Sandbox::alone()) else { continue };
        let mut job = bench(&mpi, 2);
        job.envs([("OMPI_MCA_pml", "ob1"), ("OMPI_MCA_btl", transports), ("OMPI_MCA_btl_tcp_if_include", "lo")]);
        sandbox.run(job.env(setting, limit.to_string())).expect_success();
        let link = written(&sandbox).on_host.unwrap();
        let found = link.eager_limit_bytes;
        assert!((limit - HEADER_BYTES..=limit).contains(&found), "{setting}={limit} gave {found}");
        assert!([found, found + 1].iter().all(|&bytes| link.sizes.iter().any(|size| size.bytes == bytes)));
    }
}

#[test]
fn hosts_are_kept_apart_and_put_on_one_clock() {
    let (Some(mpi), sandbox) = (open_mpi(), Sandbox::alone()) else { return };
    let Some(cluster) = Cluster::new(&sandbox, &[Host::named("east").clock_ahead_s(5000)]) else { return };
    let mut job = mpi.launch(3, "-host");
    job.arg(format!("{}:2,east", Cluster::LOGIN)).arg(trace_analyze()).args(QUICK);
    sandbox.run(&cluster.on_login(job.env("OMPI_MCA_mpi_yield_when_idle", "1"))).expect_success();
    let machine = written(&sandbox);
    assert_eq!(machine.hosts, [Cluster::LOGIN, "east"]);
    assert!(machine.on_host.is_some() && machine.clock_error_s > 0.0);
    // The ranks start at different times, so uncorrected clocks would put every flight in one direction at zero.
    for size in machine.between_hosts.unwrap().sizes {
        assert!(size.one_way.min_s > 0.0 || machine.clock_error_s > size.one_way.median_s / 2.0, "{size:?}");
    }
}

#[test]
fn one_rank_and_a_wrong_library_get_clear_messages() {
    let (Some(mpi), sandbox) = (mpich(), Sandbox::new()) else { return };
    sandbox.run(&bench(&mpi, 1)).expect_code(2).expect_message(&["at least two ranks", "mpirun -np 2"]);
    let with_library = |library: &str| sandbox.analyze(&["bench", "--mpi-library", library]).expect_code(2);
    with_library("/nowhere/libmpi.so").expect_message(&["cannot load", "/nowhere/libmpi.so", "--mpi-library"]);
    with_library("libm.so.6").expect_message(&["libm.so.6 is not of the Open MPI or MPICH families"]);
    with_library(debian_library("libmpich.so.12").to_str().unwrap()).expect_message(&["MPICH", "sees one"]);
    assert!(!sandbox.path("machine.json").exists());
}

/// As under `srun`, where no MPI's launcher is near. The refusal to measure one rank names the MPI that was loaded.
#[test]
fn without_a_launcher_the_environment_tells_the_mpi() {
    let (Some(_), Some(_)) = (open_mpi(), mpich()) else { return };
    let sandbox = Sandbox::new();
    let install = |path: &str, library: &str| {
        fs::create_dir_all(sandbox.path(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(debian_library(library), sandbox.path(path)).unwrap();
    };
    let expect = |variables: &[(&str, &str)], mpi: &str| {
        let mut command = Command::new(trace_analyze());
        sandbox.run(command.args(QUICK).envs(variables.to_vec())).expect_code(2).expect_message(&[mpi, "sees one"]);
    };
    install("openmpi/libmpi.so.40", "libmpi.so.40");
    expect(&[("PMI_RANK", "0"), ("LD_LIBRARY_PATH", "openmpi")], "Open MPI");

    // The wrong choices are Open MPI in disguise.
    install("cray/lib/libmpi_gnu_123.so.12", "libmpich.so.12");
    for other in ["libmpi_gnu_91.so.12", "libmpi_cray.so.12", "libmpi_gtl_cuda.so.12"] {
        install(&format!("cray/lib/{other}"), "libmpi.so.40");
    }
    expect(&[("PE_ENV", "GNU"), ("CRAY_MPICH_DIR", "cray")], "MPICH");
    expect(&[("PE_ENV", "CRAY"), ("CRAY_MPICH_DIR", "cray")], "Open MPI");
    install("nvidia/libmpi_nvidia.so.12", "libmpich.so.12");
    expect(&[("LD_LIBRARY_PATH", "nvidia")], "MPICH");
}
