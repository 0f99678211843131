//! Whatever is wrong with a file, the analysis ends, says so, and invents nothing.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rankscope_format::Function::*;
use rankscope_format::synthetic::Job;
use rankscope_format::{CommRank, RankFiles};
use rankscope_graph::Run;
use rankscope_import::{LoadOptions, Source};

use crate::{load, summarise, waits};

fn small_job() -> Job {
    let mut job = Job::new(2);
    for round in 1..=4 {
        let at = 100_000 * round;
        job.rank(0).at("f", "a.c", 1).call(Irecv, at..at + 10).peer(CommRank::ANY).handle(round % 2);
        job.rank(0).call(Wait, at + 100..at + 9000).on_with_status(round % 2, 1, 0);
        job.rank(1).poll(Iprobe, at..at + 1000, 100, 20);
        job.rank(1).call(Send, at + 2000 * round..at + 9000).peer(0).bytes(round);
        for rank in 0..2 {
            job.rank(rank).call(Allreduce, at + 10_000 + 1000 * u64::from(rank)..at + 20_000).from(CommRank::ANY, 0, 8);
            job.rank(rank).end_block();
        }
    }
    job
}

/// Returns whether the damage was reported.
fn analyse(files: Vec<RankFiles>, intact: &Run) -> bool {
    let Ok(run) = Run::load(Source::Memory(files), &LoadOptions::default()) else { return true };
    let summary = summarise(&run);
    let lengths = |run| {
        waits(run).into_iter().map(|(rank, pattern, from, until, _)| (rank, pattern, until - from)).collect::<Vec<_>>()
    };
    let true_waits = lengths(intact);
    assert!(lengths(&run).iter().all(|wait| true_waits.contains(wait)), "{:?}", waits(&run));
    !summary.complete && !summary.warnings.is_empty()
}

#[test]
fn truncation_at_every_byte() {
    let files = small_job().finish(900_000);
    let intact = load(files.clone());
    for rank in 0..2 {
        for length in 0..files[rank].trace.len() {
            let mut cut = files.clone();
            cut[rank].trace.truncate(length);
            assert!(analyse(cut, &intact), "rank {rank} cut to {length} bytes");
        }
    }
}

#[test]
fn a_flipped_bit_in_every_byte() {
    let files = small_job().finish(900_000);
    let intact = load(files.clone());
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]);
    for rank in 0..2 {
        for byte in 0..files[rank].trace.len() {
            let mut flipped = files.clone();
            flipped[rank].trace[byte] ^= 1 << (random.next_u32() % 8);
            assert!(analyse(flipped, &intact), "rank {rank}, byte {byte}");
        }
    }
}

/// The live file has no checksum, so its damage may go unnoticed; it must still do no harm.
#[test]
fn flipped_bits_in_the_live_file() {
    let mut job = small_job();
    job.rank(0).call(Isend, 800_000..800_100).peer(1).handle(3);
    job.rank(0).poll(Test, 801_000..900_000, 100, 20);
    job.rank(0).enter(Waitall, 950_000, &[3]);
    let files = job.kill();
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[2; 32]);
    for byte in (0..400).chain(4096..4140).cycle().take(2000) {
        let mut flipped = files.clone();
        flipped[0].live[byte] ^= 1 << (random.next_u32() % 8);
        assert!(!summarise(&load(flipped)).complete);
    }
}

#[test]
fn a_header_with_millions_of_cpus_is_refused() {
    use rankscope_format::record::Header;
    use rankscope_format::synthetic::Rank;
    use rankscope_format::{Members, read_rank};
    let read =
        |cpus| read_rank(&Rank::new(Header { ranks: 1, cpus: Members::world(cpus), ..Header::default() }).close());
    assert!(read(8192).is_ok() && read(1 << 22).is_err());
}
