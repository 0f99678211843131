//! The ranks and the code that a finding blames.

use rankscope_graph::Run;
use rankscope_model::{SiteId, ThreadState, WorldRank};
use serde::Serialize;

use crate::location::Location;
use crate::sampled::Spot;

/// For computation whose function is unknown, the place is that of the MPI call that ends it.
#[derive(Clone, Debug, Serialize)]
pub struct Culprit {
    pub ranks: Vec<WorldRank>,
    /// The program's own frame.
    #[serde(flatten)]
    pub location: Location,
    /// From the leaf to `main`.
    pub stack: Vec<Location>,
    /// `None` inside MPI.
    #[serde(serialize_with = "crate::location::state_or_mpi")]
    pub state: Option<ThreadState>,
    pub io_path: Option<String>,
    /// The MPI call with which that computation begins.
    pub after: Option<Location>,
}

impl Culprit {
    pub(super) fn at_spot(run: &Run, ranks: Vec<WorldRank>, spot: Spot) -> Self {
        let code = &run.codes[spot.code as usize];
        Self {
            ranks,
            location: Location::from(&run.places[spot.place as usize]),
            stack: run.stack(code.stack).map(Location::from).collect(),
            state: Some(code.state),
            io_path: run.file_of(code).map(String::from),
            after: None,
        }
    }

    pub(super) fn at_site(run: &Run, ranks: Vec<WorldRank>, site: SiteId) -> Self {
        let location = run.caller(site).map(Location::from).unwrap_or_default();
        let stack = run.call_path(site).map(Location::from).collect();
        Self { ranks, location, stack, state: None, io_path: None, after: None }
    }
}
