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

    pub fn or(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Some(own), Self::Some(more)) => Self::Some(own.iter().zip(more).map(|(a, b)| a | b).collect()),
            (Self::All, _) | (_, Self::None) => self.clone(),
            _ => other.clone(),
        }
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
