//! SIGKILL at seeded moments loses no completed call.

use std::fs;
use std::ops::Range;

use rankscope_tests::Sandbox;

use super::churn::Churn;

const MISHAPS: [&str; 5] = ["timer", "before_write", "timer", "mid_write", "past_write"];
/// Events throughout, totals only, and the change from one to the other.
const MAX_SIZES: [&str; 3] = ["0", "2GB", "200kB"];
/// Far more than any run lives to see.
const LAPS: u64 = 1 << 40;

fn kill_under_each_mpi(seeds: Range<usize>) {
    for (churn, salt) in Churn::under_each_mpi().zip(1..) {
        for seed in seeds.clone() {
            let random = (2 * seed as u64 + salt).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
            let mishap = MISHAPS[seed % MISHAPS.len()];
            let moment = 1 + random % if mishap == "timer" { 20_000 } else { 16 };
            // Totals are kept in the mapped file, and take no write.
            let max_size = if mishap == "timer" { MAX_SIZES[seed % MAX_SIZES.len()] } else { "2GB" };
            let mut job = churn.job(1 + usize::from(seed % 3 == 2), LAPS, mishap, moment);
            job.env("RANKSCOPE_MAX_SIZE", max_size);
            assert_ne!(churn.sandbox.trace_only(&job).code, 0);

            let summary = churn.sandbox.summary(Sandbox::TRACE);
            assert!(!summary.complete);
            assert!(!summary.trace_warnings().contains(&"damaged_blocks"), "a kill is no damage");
            churn.assert_counts(&summary);
            fs::remove_dir_all(churn.sandbox.path(Sandbox::TRACE)).unwrap();
        }
    }
}

#[test]
fn a_few_kills_lose_no_call() {
    kill_under_each_mpi(0..5);
}

#[test]
#[ignore = "takes minutes"]
fn two_hundred_kills_lose_no_call() {
    std::thread::scope(|scope| {
        for first in (0..100).step_by(25) {
            scope.spawn(move || kill_under_each_mpi(first..first + 25));
        }
    });
}
