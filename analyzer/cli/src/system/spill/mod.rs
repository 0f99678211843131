//! The allocator. Past a budget, large blocks come from a scratch file, which the kernel pages in and out.
//!
//! So every column of every stage spills, and the analysis need not know.

mod scratch;

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, ptr};

use anyhow::{Context, Result};
use mimalloc::MiMalloc;

use self::scratch::{PAGE, Scratch};

const SETTING: &str = "RANKSCOPE_MEMORY";
/// With small blocks and the heap's own slack, that stays under 4 GiB.
const USUAL_BUDGET: usize = 5 << 29;

static BUDGET: AtomicUsize = AtomicUsize::new(usize::MAX);
/// In large blocks.
static ON_HEAP: AtomicUsize = AtomicUsize::new(0);

pub fn configure() -> Result<()> {
    let setting = env::var_os(SETTING).filter(|text| !text.is_empty()).map(|text| text.to_string_lossy().into_owned());
    let parse = |text: String| {
        rankscope_format::size::parse(&text)
            .map(|bytes| bytes as usize)
            .with_context(|| format!("{SETTING} is `{text}`. Give a size such as 16GiB"))
    };
    BUDGET.store(setting.map_or(Ok(USUAL_BUDGET), parse)?, Relaxed);
    Ok(())
}

/// The heap is mimalloc's, which keeps the pages of short-lived columns and asks for huge ones.
pub struct Allocator;

#[inline]
fn counted(size: usize) -> usize {
    if size < PAGE { 0 } else { size }
}

#[inline]
fn fits(more: usize) -> bool {
    more == 0 || ON_HEAP.load(Relaxed).saturating_add(more) <= BUDGET.load(Relaxed)
}

/// A block of the file, or else what `on_heap` gives. Where the disk has no room, the heap goes past its budget.
#[inline]
fn place(layout: Layout, is_zeroed: bool, on_heap: impl FnOnce() -> *mut u8) -> *mut u8 {
    if layout.size() < PAGE {
        return on_heap();
    }
    let must_spill = !fits(layout.size()) && layout.align() <= PAGE;
    must_spill.then(|| Scratch::open()?.take(layout.size(), is_zeroed)).flatten().unwrap_or_else(|| {
        ON_HEAP.fetch_add(layout.size(), Relaxed);
        on_heap()
    })
}

#[inline]
fn holder(block: *mut u8, layout: Layout) -> Option<&'static Scratch> {
    if layout.size() < PAGE { None } else { Scratch::holding(block) }
}

// SAFETY: every block goes back to the one of the two allocators that it came from, which its address tells.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, here and below.
        place(layout, false, || unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        place(layout, true, || unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some(scratch) = holder(block, layout) {
            // SAFETY: the block is the file's, and of this size.
            return unsafe { scratch.give_back(block, layout.size()) };
        }
        if layout.size() >= PAGE {
            ON_HEAP.fetch_sub(layout.size(), Relaxed);
        }
        // SAFETY: as above.
        unsafe { MiMalloc.dealloc(block, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let (before, after) = (counted(layout.size()), counted(size));
        match holder(block, layout) {
            Some(scratch) if scratch.resize(layout.size(), size) => block,
            None if fits(after.saturating_sub(before)) => {
                if before != after {
                    ON_HEAP.fetch_add(after.wrapping_sub(before), Relaxed);
                }
                // SAFETY: as above.
                unsafe { MiMalloc.realloc(block, layout, size) }
            }
            // SAFETY: the new block is another than the old, and both hold the bytes that are copied.
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    ptr::copy_nonoverlapping(block, moved, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}
