//! What must hold of anything that is read without an error.

use rankscope_format::events::Part;
use rankscope_format::index::Index;
use rankscope_format::read_at::ReadAt;
use rankscope_format::{RankFiles, RankTrace, limits, read_rank};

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
    for events in index.touching(0..=u64::MAX).filter_map(|block| block.events(file).ok()) {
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
    let is_signature = |signature: u32| (signature as usize) < events.signatures.len();
    let is_handle = |handle: u32| (handle as usize) < events.handle_count();
    assert!(events.signature.iter().copied().all(is_signature));
    assert!(events.parts.is_sorted_by_key(|part| part.call));
    for part in &events.parts {
        assert!(is_row(part.call) && is_signature(part.signature));
        assert!(part.handle == Part::NO_HANDLE || is_handle(part.handle));
    }
    assert!(events.polls.is_sorted_by(|a, b| a.call < b.call));
    assert!(events.polls.iter().all(|polls| polls.from <= events.start[polls.call as usize]));
    for last in last_calls {
        assert!(is_row(last.row) && is_signature(last.signature) && last.awaited.iter().copied().all(is_handle));
    }
}
