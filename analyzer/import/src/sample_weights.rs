//! Scales samples so that those before each call site sum to the time that the calls give exactly.
//!
//! This is post-stratification: only the shares within one site's computation remain estimates.

use std::collections::BTreeMap;

use rankscope_model::{Ns, Rank, Rows, SiteId};

/// Sites whose computation is shorter than so many samples are scaled together.
const LEAST_SAMPLES: f64 = 8.0;
/// Samples that are further off than this have missed something, which scaling would hide.
const MOST_FACTOR: f64 = 2.0;

#[derive(Clone, Copy, Default)]
struct Stratum {
    exact_ns: f64,
    sampled_ns: f64,
}

pub fn calibrate(rank: &mut Rank) {
    // Otherwise the time between two recorded calls is not all outside MPI, or not all sampled.
    let is_whole = rank.has_thread_states() && rank.lost_calls.is_none() && rank.suspensions.is_empty();
    let Some(rows) = rank.threads.first().filter(|_| is_whole) else { return };
    let of_main_thread = || rank.samples.iter().filter(|sample| sample.thread == 0 && sample.site != SiteId::TRACER);
    let Some(last) = of_main_thread().next_back() else { return };
    // A killed rank has not written its last samples.
    let until = if rank.has_recorded_its_end() { Ns::MAX } else { last.time };
    let sampled_rows = Rows::new(rows.start, (rank.rows_touching(0, &(Ns::ZERO..until)).end + 1).min(rows.end));

    let mut exact = vec![Ns::ZERO; rank.argument_sets.len()];
    rank.for_each_gap(sampled_rows, |row, gap| {
        exact[rank.arguments[row] as usize] += gap.end.min(until).saturating_sub(gap.start)
    });
    let mut strata: BTreeMap<SiteId, Stratum> = BTreeMap::new();
    for (arguments, time) in rank.argument_sets.iter().zip(exact).filter(|(_, time)| *time > Ns::ZERO) {
        strata.entry(arguments.site).or_default().exact_ns += time.as_f64();
    }
    of_main_thread()
        .for_each(|sample| strata.entry(sample.site).or_default().sampled_ns += f64::from(sample.weight_ns));
    let mean_weight_ns = strata.values().map(|it| it.sampled_ns).sum::<f64>() / of_main_thread().count() as f64;

    let mut pooled = Stratum::default();
    strata.retain(|_, stratum| {
        let stands_alone = stratum.exact_ns >= LEAST_SAMPLES * mean_weight_ns;
        if !stands_alone {
            pooled.exact_ns += stratum.exact_ns;
            pooled.sampled_ns += stratum.sampled_ns;
        }
        stands_alone
    });
    for sample in rank.samples.iter_mut().filter(|sample| sample.thread == 0 && sample.site != SiteId::TRACER) {
        let Stratum { exact_ns, sampled_ns } = strata.get(&sample.site).unwrap_or(&pooled);
        if *exact_ns <= MOST_FACTOR * sampled_ns {
            sample.weight_ns = (f64::from(sample.weight_ns) * exact_ns / sampled_ns) as u32;
        }
    }
}
