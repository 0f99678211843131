//! The call paths in a trace are those that a program takes, whatever its call graph and its frames.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rankscope_machine::workspace;
use rankscope_tests::{Sandbox, open_mpi};

/// By the lines of a path, the innermost first.
type Calls = BTreeMap<Vec<u32>, u64>;

const FUNCTIONS: u32 = 10;
const FRAMES: [&str; 7] = [
    "",
    "char fixed[200]; KEEP(fixed);",
    "char large[70000]; KEEP(large);",
    "char variable[16 + 16 * draw(40)]; KEEP(variable);",
    "KEEP(alloca(1 + draw(300))); if (draw(2)) KEEP(alloca(64));",
    "_Alignas(64) char aligned[64]; KEEP(aligned);",
    "_Alignas(128) char aligned[64]; char variable[1 + draw(500)]; KEEP(aligned); KEEP(variable);",
];
const BUILDS: [&[&str]; 4] = [&["-O0"], &["-O2"], &["-O3", "-fno-omit-frame-pointer"], &["-Os", "-no-pie"]];

/// Any function may call any other, or itself, until `fuel` runs out. The first is a recursion deeper than the rest.
fn generate(seed: u8) -> String {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let mut draw = |below: u32| random.next_u32() % below;
    let mut source = String::from("#include \"generated_paths.h\"\n");
    (0..FUNCTIONS).for_each(|number| writeln!(source, "static void f{number}(int fuel);").unwrap());
    for number in 0..FUNCTIONS {
        let inlining = if draw(4) == 0 { "" } else { "__attribute__((noinline))" };
        let frame = FRAMES[draw(FRAMES.len() as u32) as usize];
        writeln!(source, "{inlining} static void f{number}(int fuel) {{\n{frame}").unwrap();
        if number == 0 {
            source += "if (fuel > 5) CALL(f0(fuel - 1)); else\n";
        }
        source += "switch (fuel > 0 ? draw(4) : 3) {\n";
        (0..3).for_each(|case| writeln!(source, "case {case}: CALL(f{}(fuel - 1)); break;", draw(FUNCTIONS)).unwrap());
        source += "default: BARRIER();\n}\nif (draw(8) == 0) BARRIER();\n}\n";
    }
    source += "int main(void) {\nMPI_Init(NULL, NULL);\nfor (int turn = 0; turn < 1000; turn++) {\n";
    source += "if (turn % 10 == 0) CALL(f0(draw(100)));\n";
    (0..FUNCTIONS).for_each(|number| writeln!(source, "CALL(f{number}(4));").unwrap());
    source + "}\nMPI_Finalize();\n}\n"
}

#[test]
fn every_call_has_the_path_that_the_program_noted_itself() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    let (source, headers) = (sandbox.path("generated.c"), workspace::root().join("tests/programs"));
    for (seed, flags) in (0..8).zip(BUILDS.iter().cycle()) {
        fs::write(&source, generate(seed)).unwrap();
        let flags = [&["-I", headers.to_str().unwrap()], *flags].concat();
        let mut job = mpi.launch(1, "sh");
        job.args(["-c", r#"exec "$0" > paths"#]).arg(sandbox.compile_with(&mpi, source.to_str().unwrap(), &flags));
        let summary = sandbox.record(&job).summary;

        let (mut taken, mut traced) = (Calls::new(), Calls::new());
        for line in fs::read_to_string(sandbox.path("paths")).unwrap().lines() {
            *taken.entry(line.split(' ').skip(1).map(|line| line.parse().unwrap()).collect()).or_default() += 1;
        }
        for row in summary.paths_to("MPI_Barrier") {
            let own = row.path.iter().filter(|place| place.file.as_deref() == Some("generated.c"));
            *traced.entry(own.map(|place| place.line.unwrap()).collect()).or_default() += row.calls;
        }
        assert!(taken.len() > 500, "seed {seed} has only {} paths", taken.len());
        let wrong = taken.iter().find(|&(path, calls)| traced.get(path) != Some(calls));
        assert_eq!((wrong, traced.len()), (None, taken.len()), "seed {seed}");
    }
}
