//! Whether the rank is recording, and how often code has been unloaded. Both lie in one word, so that the hot path
//! makes one comparison.

use std::sync::atomic::{AtomicUsize, Ordering};

/// The modes are odd, which a lane's state relies on.
const OFF: usize = 1;
const ON: usize = 3;
const PAUSED: usize = 5;
const MODE: usize = 7;
/// The mode, and above it the count of unloads.
static STATE: AtomicUsize = AtomicUsize::new(OFF);

#[inline(always)]
pub fn word() -> usize {
    STATE.load(Ordering::Relaxed)
}

pub fn word_if_recording_all() -> Option<usize> {
    Some(word()).filter(|state| state & MODE == ON)
}

/// Paused or not.
#[inline]
pub fn is_recording() -> bool {
    word() & MODE != OFF
}

pub fn is_paused() -> bool {
    word() & MODE == PAUSED
}

/// Returns whether the mode was one of `from`.
fn change_mode(from: &[usize], to: usize) -> bool {
    let changed = |state: usize| from.contains(&(state & MODE)).then_some(state & !MODE | to);
    STATE.try_update(Ordering::AcqRel, Ordering::Acquire, changed).is_ok()
}

pub fn start_recording() {
    change_mode(&[OFF], ON);
}

pub fn end_recording() {
    change_mode(&[ON, PAUSED], OFF);
}

/// Returns whether that changed anything.
pub fn set_paused(paused: bool) -> bool {
    if paused { change_mode(&[ON], PAUSED) } else { change_mode(&[PAUSED], ON) }
}

pub fn unloads() -> usize {
    word() / (MODE + 1)
}

pub fn count_unload() {
    STATE.fetch_add(MODE + 1, Ordering::AcqRel);
}
