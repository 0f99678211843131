//! Bins of a round length, so that their edges can be typed as `--from` and `--to`.

use std::ops::Range;

use rankscope_model::Ns;

use crate::window::Window;

pub struct Grid<'a> {
    pub window: &'a Window,
    /// At or before the window's start.
    start: Ns,
    width_ns: u64,
    /// Also the number of the bin for what lies outside the window.
    pub bins: usize,
}

impl<'a> Grid<'a> {
    /// About `most_bins`, with edges at round times after `origin`.
    pub fn new(origin: Ns, window: &'a Window, most_bins: usize) -> Self {
        let Range { start, end } = window.times;
        let least = (end - start).0.div_ceil(most_bins as u64).max(1);
        let widths = [1, 2, 5, 10].map(|step| u64::pow(10, least.ilog10()).saturating_mul(step));
        let width = widths.into_iter().find(|&width| width >= least).unwrap_or(least);
        let start = start - Ns((start - origin).0 % width);
        Self { window, start, width_ns: width, bins: (end - start).0.div_ceil(width).max(1) as usize }
    }

    fn edge(&self, bin: usize) -> Ns {
        self.start.saturating_add(Ns(self.width_ns.saturating_mul(bin as u64)))
    }

    pub fn edges(&self) -> Vec<Ns> {
        (0..=self.bins).map(|bin| self.edge(bin).clamp(self.window.times.start, self.window.times.end)).collect()
    }

    /// The bin that counts something which starts at `time`.
    #[inline]
    pub fn bin_of(&self, time: Ns) -> Option<usize> {
        if self.window.overlap(time..time.saturating_add(Ns(1))) > Ns::ZERO {
            Some(((time - self.start).0 / self.width_ns) as usize)
        } else {
            self.window.is_whole.then_some(self.bins)
        }
    }

    /// Visits each bin with how much of `times` lies in it and in the window.
    #[inline]
    pub fn spread(&self, times: Range<Ns>, mut visit: impl FnMut(usize, Ns)) {
        let (mut from, end) = (times.start.max(self.window.times.start), times.end.min(self.window.times.end));
        while from < end {
            let bin = ((from - self.start).0 / self.width_ns) as usize;
            let until = end.min(self.edge(bin + 1));
            visit(bin, self.window.overlap(from..until));
            from = until;
        }
    }
}
