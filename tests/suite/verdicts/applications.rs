//! Frozen traces of some pairs in `tests/diagnoses`. The real gains are from runs of their fixes.

use std::fs;

use rankscope_machine::workspace;
use rankscope_tests::Sandbox;
use serde_json::{Value, json};

fn summary(name: &str) -> Value {
    let pack = workspace::root().join(format!("tests/frozen/verdicts/{name}.rankscope"));
    Sandbox::new().json(&["summary", pack.to_str().unwrap()])
}

#[track_caller]
fn check(pair: &str, real_gain: f64) -> Value {
    let truth = fs::read(workspace::root().join(format!("tests/diagnoses/{pair}/truth.json"))).unwrap();
    let (truth, summary): (Value, _) = (serde_json::from_slice(&truth).unwrap(), summary(&format!("{pair}.bad")));
    let [finding] = &summary["findings"].as_array().unwrap()[..] else { panic!("{:#}", summary["findings"]) };
    assert_eq!((&finding["kind"], &finding["cause"]["ranks"]), (&truth["kind"], &truth["ranks"]));
    let text = format!("{} {}", finding["cause"]["function"], finding["advice"]);
    assert!(text.contains(truth["function"].as_str().unwrap()), "{text}");
    let [measured_s, predicted_s] =
        ["measured_s", "predicted_s"].map(|time| finding["prediction"][time].as_f64().unwrap());
    assert!((1.0 - predicted_s / measured_s - real_gain).abs() <= 0.05, "{finding:#}");
    summary["iterations"].clone()
}

#[test]
fn lammps_with_most_atoms_on_one_rank() {
    let steps = check("lammps-slab", 0.36);
    assert_eq!((&steps["count"], &steps["function"]), (&json!(200), &json!("LAMMPS_NS::Verlet::run")));
    let rebuild = &steps["occasional"][0];
    assert_eq!((&rebuild["every"], &rebuild["function"]), (&json!(20), &json!("LAMMPS_NS::Neighbor::build")));
}

#[test]
fn the_same_when_balanced() {
    assert_eq!(summary("lammps-slab.fixed")["findings"], json!([]));
}

#[test]
fn lammps_waiting_for_a_script() {
    let runs = check("lammps-shell", 0.38);
    assert_eq!((&runs["count"], &runs["inner"][0]["count"]), (&json!(20), &json!(200)));
}

#[test]
fn petsc_filling_its_matrix_on_one_rank() {
    check("petsc-assembly", 0.32);
}

#[test]
fn gromacs_writing_at_every_step() {
    assert_eq!(check("gromacs-trajectory", 0.28)["count"], 501);
}
