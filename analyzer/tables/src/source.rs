//! What the cells of all tables are read from.

use rankscope_analysis::Window;
use rankscope_graph::Run;
use rankscope_model::{Arguments, CallRef, Ns, Rank, WorldRank};
use rankscope_present::describe;

pub struct Source<'a> {
    pub run: &'a Run,
    pub window: &'a Window,
    comm_names: Vec<String>,
}

impl<'a> Source<'a> {
    pub fn new(run: &'a Run, window: &'a Window) -> Self {
        Self { run, window, comm_names: (0..run.comms.len() as u32).map(|comm| describe::comm(run, comm)).collect() }
    }

    pub fn ranks(&self) -> impl Iterator<Item = (&'a Rank, WorldRank)> + use<'a> {
        self.run.ranks.numbered()
    }

    pub fn rank(&self, call: CallRef) -> &'a Rank {
        &self.run.ranks[call.rank]
    }

    /// Counted as `--from` counts, so negative within the first `MPI_Init`.
    pub fn time(&self, time: Ns) -> Option<i64> {
        Some(time.signed_since(self.run.span.start))
    }

    pub fn start(&self, call: CallRef) -> Option<i64> {
        self.time(self.run.start(call))
    }

    pub fn end(&self, call: CallRef) -> Option<i64> {
        self.time(self.rank(call).times(call.row).end)
    }

    pub fn thread(&self, call: CallRef) -> Option<i64> {
        integer(self.rank(call).thread_of(call.row))
    }

    pub fn function(&self, call: CallRef) -> Option<&str> {
        Some(self.run.function(self.run.site_of(call)).name())
    }

    pub fn caller(&self, call: CallRef) -> Option<&str> {
        known(&self.run.caller(self.run.site_of(call))?.function)
    }

    pub fn file(&self, call: CallRef) -> Option<&str> {
        known(self.run.caller(self.run.site_of(call))?.file())
    }

    pub fn line(&self, call: CallRef) -> Option<i64> {
        integer(self.run.caller(self.run.site_of(call))?.line).filter(|&line| line > 0)
    }

    pub fn comm(&self, comm: u32) -> Option<&str> {
        (comm != Arguments::NO_COMM).then(|| self.comm_names[comm as usize].as_str())
    }
}

/// Every number is signed and 64 bits wide, so that no difference or sum in a query wraps around.
pub fn integer(number: impl TryInto<i64>) -> Option<i64> {
    number.try_into().ok()
}

pub fn known(name: &str) -> Option<&str> {
    Some(name).filter(|name| !name.is_empty())
}
