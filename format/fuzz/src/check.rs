//! What must hold of anything that is read without an error.

use rankscope_format::events::Operand;
use rankscope_format::index::Index;
use rankscope_format::read_at::ReadAt;
use rankscope_format::{RankFiles, RankTrace, Ticks, limits, read_rank};

/// The analyzer can index the trace without checking.
pub fn rank(files: &RankFiles) {
    if let Ok(trace) = read_rank(files) {
        check_rows(&trace);
        check_references(&trace);
    }
}

/// Whatever the index points at decodes in order, or is an error.
pub fn index(file: &dyn ReadAt) {
    let Ok(index) = Index::read(file) else { return };
    for events in index.touching(Ticks::ZERO..=Ticks(u64::MAX)).filter_map(|block| block.events(file).ok()) {
        assert!(events.start.iter().zip(&events.end).flat_map(|(start, end)| [start, end]).is_sorted());
    }
}

fn check_rows(RankTrace { events, thread_ends, .. }: &RankTrace) {
    let mut first = 0;
    for &end in thread_ends {
        let times = (first..end as usize).flat_map(|row| [events.start[row], events.end[row]]);
        assert!(first < end as usize, "a thread is empty");
        assert!(times.chain([limits::TICK]).is_sorted(), "a thread's rows overlap");
        first = end as usize;
    }
    assert_eq!(first, events.len(), "rows belong to no thread");
}

fn check_references(RankTrace { events, last_calls, .. }: &RankTrace) {
    let is_row = |row: u32| (row as usize) < events.len();
    let is_signature = |arguments: u32| (arguments as usize) < events.argument_sets.len();
    let is_handle = |handle: u32| (handle as usize) < events.handle_count();
    assert!(events.arguments.iter().copied().all(is_signature));
    assert!(events.operands.is_sorted_by_key(|operand| operand.call));
    for operand in &events.operands {
        assert!(is_row(operand.call) && is_signature(operand.arguments));
        assert!(operand.handle == Operand::NO_HANDLE || is_handle(operand.handle));
    }
    assert!(events.polls.is_sorted_by(|a, b| a.call < b.call));
    assert!(events.polls.iter().all(|polls| polls.from <= events.start[polls.call as usize]));
    for last in last_calls {
        assert!(is_row(last.row) && is_signature(last.arguments) && last.awaited.iter().copied().all(is_handle));
    }
}
