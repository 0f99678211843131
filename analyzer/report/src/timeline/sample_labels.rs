//! What the timeline says of a sample: the program's own function, the thread's state, and the file.

use rankscope_graph::Run;
use rankscope_model::{Code, Number, Numbered, ThreadState};
use rankscope_present::units;

use crate::activity::Activity;

/// For a label's state and punctuation in the manifest.
const BYTES_BESIDE_NAMES: usize = 12;

pub struct SampleLabels {
    /// By label, as is `states`. Empty if unknown.
    pub functions: Vec<String>,
    /// The activity, and the file or nothing.
    pub states: Vec<(usize, String)>,
    /// The label of each of the run's codes.
    pub by_code: Vec<u32>,
}

impl SampleLabels {
    /// Past `budget` bytes, a code is labelled with its state alone.
    pub fn of(run: &Run, mut budget: usize) -> Self {
        let mut labels: Numbered<(String, ThreadState, String)> = Numbered::default();
        let label_of = |code: &Code| {
            let file = units::shortened(run.file_of(code).unwrap_or_default());
            let label = (units::shortened(own_function(run, code)), code.state, file);
            let cost = if labels.contains(&label) { 0 } else { label.0.len() + label.2.len() + BYTES_BESIDE_NAMES };
            let fits = budget.checked_sub(cost).inspect(|&left| budget = left).is_some();
            labels.number(&if fits { label } else { (String::new(), code.state, String::new()) })
        };
        let by_code = run.codes.iter().map(label_of).collect();
        let split = |(function, state, file)| (function, (Activity::of_state(state) as usize, file));
        let (functions, states) = labels.into_iter().map(split).unzip();
        Self { functions, states, by_code }
    }
}

/// Where there is none, the running function stands in. Regions have rows of their own.
fn own_function<'a>(run: &'a Run, code: &Code) -> &'a str {
    let own = run.own_places(code.stack).find(|&place| !run.roles[place as usize].is_region);
    let place = &run.places[own.unwrap_or(code.leaf) as usize];
    if place.is_cut() { "" } else { &place.function }
}
