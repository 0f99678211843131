//! The tracer's own heap. An instrumented signal handler may enter the tracer while the application is inside `malloc`.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::Mutex;

use dlmalloc::Dlmalloc;

use super::trouble::lock;

pub static HEAP: Mutex<Dlmalloc> = Mutex::new(Dlmalloc::new());

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: each method hands its caller's promises on to the same method of the heap.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        unsafe { lock(&HEAP).malloc(layout.size(), layout.align()) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe { lock(&HEAP).free(pointer, layout.size(), layout.align()) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: see above.
        unsafe { lock(&HEAP).realloc(pointer, layout.size(), layout.align(), size) }
    }
}
