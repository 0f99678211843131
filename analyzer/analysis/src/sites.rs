//! A set of call sites that is quick to ask.

use rankscope_graph::Run;
use rankscope_model::SiteId;

#[derive(Clone, Debug, Default)]
pub enum Sites {
    #[default]
    None,
    All,
    /// Indexed by site.
    Some(Vec<bool>),
}

impl Sites {
    pub fn of(run: &Run, sites: impl IntoIterator<Item = SiteId>) -> Self {
        let mut chosen = vec![false; run.sites.len()];
        sites.into_iter().for_each(|site| chosen[site] = true);
        Self::Some(chosen)
    }

    #[inline]
    pub fn has(&self, site: SiteId) -> bool {
        match self {
            Self::None => false,
            Self::All => true,
            Self::Some(chosen) => chosen[site],
        }
    }
}
