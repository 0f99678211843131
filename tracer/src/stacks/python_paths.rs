//! Call paths from Python. Many lines share one C stack, so the trie finds only the native part, and a hash of the
//! interpreter's frames the rest.

use std::hash::{Hash, Hasher};

use rankscope_format::Function;
use rankscope_format::record::Frame;
use rustc_hash::{FxHashMap, FxHasher};

use super::capture::RawFrame;
use super::memory::Trusted;
use super::python;
use super::sites::{SHORT_FRAMES, Sites};
use super::unwind::MAX_DEPTH;
use crate::runtime::trouble::lock;

const MOST_CACHED: usize = 1 << 16;

pub struct NativePath {
    pub function: Function,
    /// What the Python code called, and the whole C stack.
    pub beneath: Vec<Frame>,
    pub whole: Vec<Frame>,
}

/// What one lane has learnt.
#[derive(Default)]
pub struct PythonPaths {
    native: Vec<NativePath>,
    sites: FxHashMap<u64, u32>,
}

/// Visits the calling thread's frames.
#[inline(always)]
fn visit_own_frames(visit: impl FnMut(python::Instruction)) -> Option<()> {
    let interpreter = python::interpreter()?;
    // SAFETY: the thread is inside a call from its innermost frame, so its frames and their code stay as they are.
    interpreter.visit_frames(interpreter.own_state()?, MAX_DEPTH, &mut unsafe { Trusted::new() }, visit)
}

impl PythonPaths {
    pub fn add(&mut self, path: NativePath) -> u32 {
        self.native.push(path);
        self.native.len() as u32 - 1
    }

    /// The site of the calling thread's path, or else the key under which to learn it.
    #[inline]
    pub fn find(&self, native: u32) -> Result<u32, u64> {
        let mut hasher = FxHasher::with_seed(native as usize);
        visit_own_frames(|instruction| instruction.hash(&mut hasher));
        self.sites.get(&hasher.finish()).copied().ok_or(hasher.finish())
    }

    pub fn learn(&mut self, sites: &Sites, native: u32, key: u64) -> u32 {
        let NativePath { function, beneath, whole } = &self.native[native as usize];
        let mut frames = Vec::new();
        visit_own_frames(|instruction| frames.push(RawFrame::Python(instruction)));
        frames.truncate(if sites.keeps_whole_paths() { MAX_DEPTH } else { SHORT_FRAMES });
        let mut path = if frames.is_empty() { whole } else { beneath }.clone();
        path.extend(frames.into_iter().map(|frame| lock(sites.modules).frame_of(frame)));
        python::interpreter().inspect(|interpreter| interpreter.publish_own_state());
        if self.sites.len() == MOST_CACHED {
            self.sites.clear();
        }
        *self.sites.entry(key).or_insert(sites.define(*function, path))
    }
}
