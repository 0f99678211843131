//! The built-in layouts say what each installed `mpi.h` says.

use rankscope_abi::Abi;
use rankscope_tests::{Sandbox, matrix_mpis};

/// Stands for the address of the variable with that name.
fn address_of(name: &[u8]) -> usize {
    name.iter().fold(0, |hash: usize, &letter| hash.wrapping_mul(131).wrapping_add(letter.into()))
}

#[test]
fn every_field_agrees_with_each_header() {
    for (name, mpi) in matrix_mpis() {
        let layout = match name {
            "Open MPI 4" | "Open MPI 5" => Abi::open_mpi(|variable| Some(address_of(variable.to_bytes()))).unwrap(),
            "standard ABI" => Abi::STANDARD,
            _ => Abi::MPICH,
        };
        let sandbox = Sandbox::new();
        let printed = sandbox.run(&mpi.command(sandbox.compile(&mpi, "tests/programs/layout.c"))).expect_success();
        let field = |line: &str| match line.split_once(": ") {
            Some((field, value)) if value.starts_with("ompi_") => format!("{field}: {}", address_of(value.as_bytes())),
            _ => line.to_owned(),
        };
        let fields: Vec<String> = printed.stdout.lines().map(field).collect();
        assert_eq!(format!("{layout:?}"), format!("Abi {{ {} }}", fields.join(", ")), "{name}");
    }
}
