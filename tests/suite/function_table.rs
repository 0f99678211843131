//! The table of recorded functions, held against each installed library and its `mpi.h`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use rankscope_format::Function;
use rankscope_format::function::Role;
use rankscope_tests::{Mpi, Sandbox, matrix_mpis};

const SOURCE: &str = "tests/programs/languages/exchange.c";

fn fits(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == name,
        Some((head, tail)) => {
            name.strip_prefix(head).is_some_and(|rest| (0..=rest.len()).any(|at| fits(tail, &rest[at..])))
        }
    }
}

fn has_reason(function: &str) -> bool {
    let name = function.trim_start_matches("MPI_").trim_end_matches("_c");
    let lines = include_str!("unrecorded.txt").lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_whitespace).any(|pattern| fits(pattern, name))
}

/// The C functions of the libraries that a program of this MPI loads.
fn exported(sandbox: &Sandbox, mpi: &Mpi) -> BTreeSet<String> {
    let loaded = sandbox.run(mpi.command("ldd").arg(sandbox.compile(mpi, SOURCE))).expect_success().stdout;
    let libraries = loaded.split_whitespace().filter(|word| word.starts_with('/') && word.contains("/libmpi"));
    let symbols = Command::new("nm").args(["--dynamic", "--defined-only"]).args(libraries).output().unwrap().stdout;
    let function = |line: &str| {
        let name = line.split_once(" T ").or(line.split_once(" W "))?.1.split('@').next()?;
        // Names all in capitals are Fortran's, or predefined callbacks.
        (name.starts_with("MPI_") && name.contains(char::is_lowercase)).then(|| name.to_owned())
    };
    String::from_utf8(symbols).unwrap().lines().filter_map(function).collect()
}

/// Each function's parameters as declared, such as `const int counts[]`.
fn prototypes(sandbox: &Sandbox, mpi: &Mpi) -> BTreeMap<String, Vec<String>> {
    let header = fs::read_to_string(sandbox.compile_with(mpi, SOURCE, &["-E", "-P"])).unwrap();
    let prototype = |statement: &str| {
        let (name, rest) = statement.split_once("int MPI_")?.1.split_once('(')?;
        let parameters = rest.split_once(')')?.0.split(',').map(str::trim).filter(|&parameter| parameter != "void");
        Some((format!("MPI_{}", name.trim()), parameters.map(str::to_owned).collect()))
    };
    header.split(';').filter_map(prototype).collect()
}

/// The type of an argument in each role, without `const`, and with `*` for an array.
fn role_types(large_count: bool) -> Vec<(&'static [Role], &'static str)> {
    use Role::*;
    vec![
        (&[count, recvcount, origincount], if large_count { "MPI_Count" } else { "int" }),
        (&[counts, recvcounts], if large_count { "MPI_Count*" } else { "int*" }),
        (&[partitions, peer, tag, source, recvtag, locktype, length], "int"),
        (&[flag, index, outcount, indices], "int*"),
        (&[displs, recvdispls], if large_count { "MPI_Aint*" } else { "int*" }),
        (&[unit], if large_count { "MPI_Aint" } else { "int" }),
        (&[displacement, size], "MPI_Aint"),
        (&[sendbuf, recvbuf, buffer, base, baseptr], "void*"),
        (&[datatype, recvtype, origintype], "MPI_Datatype"),
        (&[datatypes, recvtypes, newtype], "MPI_Datatype*"),
        (&[op], "MPI_Op"),
        (&[newop, op_out], "MPI_Op*"),
        (&[newgroup, group_out], "MPI_Group*"),
        (&[comm], "MPI_Comm"),
        (&[comm_out, newcomm], "MPI_Comm*"),
        (&[win], "MPI_Win"),
        (&[win_out, newwin], "MPI_Win*"),
        (&[file], "MPI_File"),
        (&[file_out, newfile], "MPI_File*"),
        (&[group], "MPI_Group"),
        (&[name], "char*"),
        (&[session], "MPI_Session*"),
        (&[given_request], "MPI_Request"),
        (&[request, requests], "MPI_Request*"),
        (&[message], "MPI_Message*"),
        (&[status, statuses], "MPI_Status*"),
    ]
}

fn declared_type(parameter: &str) -> String {
    let base = parameter.trim_start_matches("const ").split([' ', '*']).next().unwrap();
    format!("{base}{}", if parameter.contains(['*', '[']) { "*" } else { "" })
}

#[test]
fn every_exported_function_is_recorded_or_has_a_reason() {
    for (name, mpi) in matrix_mpis() {
        let functions = exported(&Sandbox::new(), &mpi);
        assert!(functions.contains("MPI_Send"), "{name}'s library was not found");
        let is_amiss = |function: &&String| Function::recorded(function).is_some() == has_reason(function);
        let amiss: Vec<_> = functions.iter().filter(is_amiss).collect();
        assert!(amiss.is_empty(), "{name}: in neither or both of table.rs and unrecorded.txt: {amiss:?}");
    }
}

#[test]
fn every_row_agrees_with_the_prototypes() {
    let mut unseen: BTreeSet<&str> = Function::EXPORTED.iter().map(|function| function.name()).collect();
    let (mpis, mut faults) = (matrix_mpis(), Vec::new());
    for (name, mpi) in &mpis {
        for (function, parameters) in prototypes(&Sandbox::new(), mpi) {
            let Some(row) = Function::named(&function).map(Function::info) else { continue };
            unseen.remove(row.name);
            let have_type = |(roles, expected): (&[Role], &str)| {
                let mut positions = roles.iter().filter_map(|&role| row.position(role));
                positions.all(|at| declared_type(&parameters[usize::from(at)]) == expected)
            };
            if row.argument_count != parameters.len() || !role_types(row.large_count).into_iter().all(have_type) {
                faults.push(format!("{name}: {function}({})", parameters.join(", ")));
            }
        }
    }
    assert!(faults.is_empty(), "rows that differ from their prototypes: {faults:#?}");
    let has_mpi_5 = mpis.iter().any(|(name, _)| *name == "MPICH 5");
    assert!(unseen.is_empty() || !has_mpi_5, "no header declares {unseen:?}");
}
