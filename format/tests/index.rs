//! The index against reading the whole file.

use std::fs;
use std::ops::RangeInclusive;

use rankscope_format::index::Index;
use rankscope_format::synthetic::Job;
use rankscope_format::{Function, RankFiles, Ticks, read_rank};

/// Two threads, in blocks of ten calls that end in a mark.
fn job() -> Job {
    let mut job = Job::new(1);
    for call in 1..=100 {
        for thread in 0..2 {
            let (rank, start) = (job.rank(0).thread(thread), 1000 * call + thread as u64);
            rank.call(Function::Send, start..start + 300).tag(call as i32);
            if call % 10 == 0 {
                rank.mark("step", false, start + 700);
                rank.end_block();
            }
        }
    }
    job
}

/// The start and end of each call and mark that touches `ticks`, sorted.
fn within(events: &rankscope_format::events::Events, ticks: &RangeInclusive<u64>) -> Vec<(u64, u64)> {
    let calls = events.start.iter().copied().zip(events.end.iter().copied());
    let all = calls.chain(events.marks.iter().map(|mark| (mark.tick, mark.tick)));
    let mut found: Vec<_> = all
        .map(|(start, end)| (start.0, end.0))
        .filter(|&(start, end)| start <= *ticks.end() && *ticks.start() <= end)
        .collect();
    found.sort_unstable();
    found
}

fn assert_index_finds(file: &Vec<u8>, ticks: RangeInclusive<u64>) {
    let whole = read_rank(&RankFiles { trace: file.clone(), ..RankFiles::default() }).unwrap().events;
    let index = Index::read(file).unwrap();
    let blocks = index.touching(Ticks(*ticks.start())..=Ticks(*ticks.end()));
    let mut found: Vec<_> = blocks.flat_map(|block| within(&block.events(file).unwrap(), &ticks)).collect();
    found.sort_unstable();
    assert_eq!(found, within(&whole, &ticks), "{ticks:?}");
}

#[test]
fn the_blocks_that_touch_a_range_hold_all_its_events() {
    let file = job().close().remove(0).trace;
    (0..102_000).step_by(350).for_each(|from| assert_index_finds(&file, from..=from + 350));
    let index = Index::stored(&file).unwrap().unwrap();
    let touched = index.touching(Ticks(34_000)..=Ticks(36_000)).map(|block| (block.thread, block.sequence));
    assert_eq!(touched.collect::<Vec<_>>(), [(0, 3), (1, 3)]);
}

#[test]
fn a_file_cut_anywhere_gives_the_index_of_its_whole_blocks() {
    let file = job().close().remove(0).trace;
    let index = Index::stored(&file).unwrap().unwrap();
    for length in 12..file.len() {
        let whole = index.blocks.iter().filter(|block| block.offset + u64::from(block.length) <= length as u64);
        assert!(Index::read(&file[..length].to_vec()).unwrap().blocks.iter().eq(whole), "cut to {length} bytes");
    }
}

#[test]
fn a_damaged_index_is_rebuilt_and_a_damaged_block_is_an_error() {
    let mut file = job().close().remove(0).trace;
    let index = Index::read(&file).unwrap();
    let last = index.blocks.last().unwrap();
    file[(last.offset + u64::from(last.length)) as usize + 30] ^= 1;
    assert_eq!((Index::stored(&file).unwrap(), &Index::read(&file).unwrap()), (None, &index));
    file[last.offset as usize + 30] ^= 1;
    assert!(last.events(&file).is_err());
}

#[test]
fn a_file_of_version_1_gets_an_index_too() {
    let file = fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/frozen/version-1/rank-0.trace")).unwrap();
    let index = Index::read(&file).unwrap();
    let (first, last) = (index.blocks[0].first_tick, index.blocks.last().unwrap().last_tick);
    assert_index_finds(&file, 0..=u64::MAX);
    assert_index_finds(&file, first.0.midpoint(last.0)..=last.0);
    assert_eq!(index.touching(last + Ticks(1)..=Ticks(u64::MAX)).count(), 0);
}
