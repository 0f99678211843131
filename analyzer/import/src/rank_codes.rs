//! What one rank's samples found, told apart by the regions that they fell in.

use rankscope_format::RankTrace;
use rankscope_format::record::Frame;
use rankscope_format::record::samples::{SampledCode, StackNode};
use rankscope_model::{Ns, Number, Numbered, Slice};
use rustc_hash::FxHashSet;

use crate::slices::{Mark, nest};

const DEEPEST_REGION: u32 = 32;

/// In the rank's own numbers.
pub struct RankCodes {
    /// Each with its named regions, the outermost first.
    pub all: Vec<(SampledCode, Vec<u32>)>,
    /// Indexes `all`.
    pub crash: Option<u32>,
}

impl RankCodes {
    /// From then on the trace's samples index these codes.
    pub fn extract(trace: &mut RankTrace) -> Self {
        // An instrumented function is on the stack already.
        let named = trace.regions.iter().filter(|region| matches!(region.frame, Frame::Named { .. }));
        let named: FxHashSet<u32> = named.map(|region| region.id).collect();
        let (sampled, mut codes) = (&mut trace.sampled, Numbered::<(u32, Vec<u32>)>::default());
        for thread in sampled.threads.iter_mut().filter(|thread| !thread.samples.is_empty()) {
            let marks = &trace.events.marks[..];
            let index = |mark: &rankscope_format::events::Mark| Some(mark.thread_index as usize);
            let own = &marks[marks.partition_point(|mark| index(mark) < thread.thread_index)..];
            let own = own.iter().take_while(|mark| index(mark) == thread.thread_index);
            // Only the order of the times matters here, so ticks will do.
            let own = own.filter(|mark| named.contains(&mark.region));
            let slices =
                nest(own.map(|it| Mark { region: it.region, is_end: it.is_end, time: Ns(it.tick.0) }), Ns::MAX);
            let mut later =
                slices.iter().filter(|slice| !slice.is_recursive && slice.depth < DEEPEST_REGION).peekable();
            let mut open: Vec<&Slice> = Vec::new();
            for sample in &mut thread.samples {
                let now = Ns(sample.tick.0);
                open.retain(|slice| slice.times.end > now);
                let begun = std::iter::from_fn(|| later.next_if(|slice| slice.times.start <= now));
                open.extend(begun.filter(|slice| slice.times.end > now));
                sample.code = codes.number(&(sample.code, open.iter().map(|slice| slice.region).collect()));
            }
        }
        let mut all =
            Vec::from_iter(codes.into_iter().map(|(code, open)| (sampled.codes[code as usize].clone(), open)));
        let crash = trace.crash.as_ref().map(|crash| {
            let frames = crash.stack.iter().take(rankscope_format::limits::STACK_DEPTH).cloned().rev();
            let stack =
                frames.fold(0, |caller, frame| sampled.nodes.insert_full(StackNode { caller, frame }).0 as u32 + 1);
            all.push((SampledCode { stack, ..SampledCode::default() }, Vec::new()));
            all.len() as u32 - 1
        });
        Self { all, crash }
    }
}
