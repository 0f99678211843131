//! Puts sampled time down to the program's own code.

use std::collections::BTreeMap;

use rankscope_graph::Run;
use rankscope_model::{Code, ThreadState};
use serde::{Deserialize, Serialize};

use super::heaviest;

/// The deepest of the program's own functions that holds most of some time, and what it mostly does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spot {
    /// That function's busiest line. Indexes the run's places.
    pub place: u32,
    /// A typical sample on that line, in the commonest state. Indexes the run's codes.
    pub code: u32,
    /// With all that it calls.
    pub time_ns: f64,
}

/// Where there is none of the program's own, the running function stands in.
pub(crate) fn candidates(run: &Run, code: &Code, most: usize) -> Vec<u32> {
    let mut places: Vec<u32> = run.own_places(code.stack).take(most).collect();
    places.extend((places.is_empty() && !run.sampled_place(code).is_cut()).then_some(code.leaf));
    // A recursive function counts once, at its innermost line.
    let mut seen = rustc_hash::FxHashSet::default();
    places.retain(|&place| seen.insert(run.function_at(place)));
    places
}

/// How far sampling may put a sum off, from the squared weights of its samples and of all.
/// The calls give the whole exactly, so a function that has nearly all samples is the best known.
pub(crate) fn noise(squares: f64, all_squares: f64) -> f64 {
    const STANDARD_DEVIATIONS: f64 = 2.5;
    const LEAST_UNKNOWN: f64 = 0.05;
    STANDARD_DEVIATIONS * (squares * (1.0 - squares / all_squares.max(f64::MIN_POSITIVE)).max(LEAST_UNKNOWN)).sqrt()
}

fn without_noise(times: &BTreeMap<u32, f64>) -> Vec<(u32, f64, f64)> {
    times.iter().map(|(&code, &time)| (code, time, 0.0)).collect()
}

/// Tells samples apart by their line in the function, or by their code.
type Key<'a> = &'a dyn Fn(u32, &Code) -> Option<u32>;

#[derive(Default)]
struct Inclusive {
    time: f64,
    variance: f64,
    /// The time of its samples that gain, and that times the number of own frames beneath it.
    gain: f64,
    height: f64,
}

impl Spot {
    /// `times` has each code with its time, which may be a difference, and the sum of its samples' squared weights.
    /// A function counts only if its time stands out from the noise.
    pub(crate) fn of(run: &Run, times: &[(u32, f64, f64)]) -> Option<Self> {
        Self::within(run, times, usize::MAX, |_| true)
    }

    /// The same among some functions only.
    pub(crate) fn among(run: &Run, times: &[(u32, f64, f64)], is_wanted: impl Fn(u32) -> bool) -> Option<Self> {
        Self::within(run, times, usize::MAX, is_wanted)
    }

    /// For times of several threads, whose stacks have no callers in common.
    pub(crate) fn innermost(run: &Run, times: &BTreeMap<u32, f64>) -> Option<Self> {
        Self::within(run, &without_noise(times), 1, |_| true)
    }

    /// Looks only at so many of each stack's innermost own functions.
    fn within(run: &Run, times: &[(u32, f64, f64)], depth: usize, is_wanted: impl Fn(u32) -> bool) -> Option<Self> {
        const BLOCKING: f64 = 0.15;
        let own: Vec<Vec<u32>> =
            times.iter().map(|&(code, ..)| candidates(run, &run.codes[code as usize], depth)).collect();
        let mut functions: BTreeMap<u32, Inclusive> = BTreeMap::new();
        for (places, &(_, time, variance)) in own.iter().zip(times) {
            for (height, &place) in places.iter().enumerate() {
                let sum = functions.entry(run.function_at(place)).or_default();
                (sum.time, sum.variance) = (sum.time + time, sum.variance + variance);
                (sum.gain, sum.height) = (sum.gain + time.max(0.0), sum.height + time.max(0.0) * height as f64);
            }
        }
        let all_variance = times.iter().map(|it| it.2).sum();
        functions.retain(|&function, sum| is_wanted(function) && sum.time > noise(sum.variance, all_variance));
        // Cut stacks share no root, so no function need hold most of the time.
        let most = functions.values().map(|sum| sum.time).fold(0.0, f64::max);
        let holders = functions.iter().filter(|(_, sum)| sum.time > most / 2.0);
        let (&function, sum) = holders.min_by(|(_, a), (_, b)| {
            (a.height / a.gain).total_cmp(&(b.height / b.gain)).then(b.time.total_cmp(&a.time))
        })?;

        let in_function = |(places, &(code, time, _)): (&Vec<u32>, &(u32, f64, f64))| {
            Some((*places.iter().find(|&&place| run.function_at(place) == function)?, code, time))
        };
        let mut found: Vec<(u32, u32, f64)> = own.iter().zip(times).filter_map(in_function).collect();
        let code = |number: u32| &run.codes[number as usize];
        let keys: [Key; 4] = [
            &|_, code| Some(if code.is_io() { ThreadState::Io } else { code.state } as u32),
            &|place, _| Some(place),
            &|_, code| Some(run.function_at(code.leaf)),
            &|_, code| code.file,
        ];
        for key in keys {
            let kept = heaviest(found.iter().map(|&(place, number, time)| (key(place, code(number)), time)))?;
            found.retain(|&(place, number, _)| key(place, code(number)) == kept);
        }
        // A call that also waits for the device is blocking, however much of its time the kernel runs.
        let blocked: f64 = found.iter().filter(|it| code(it.1).state == ThreadState::Io).map(|it| it.2).sum();
        let blocks = blocked > BLOCKING * found.iter().map(|it| it.2).sum::<f64>() && blocked > 0.0;
        found.retain(|&(_, number, _)| !blocks || code(number).state == ThreadState::Io);
        let (place, code) = heaviest(found.into_iter().map(|(place, code, time)| ((place, code), time)))?;
        Some(Self { place, code, time_ns: sum.time })
    }

    /// For times that were observed, and not compared.
    pub(crate) fn of_times(run: &Run, times: &BTreeMap<u32, f64>) -> Option<Self> {
        Self::of(run, &without_noise(times))
    }

    pub fn state(&self, run: &Run) -> ThreadState {
        run.codes[self.code as usize].state
    }
}
