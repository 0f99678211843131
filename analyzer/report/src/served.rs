//! The report for a server: the same page, which fetches its exact calls from `blocks/NUMBER` beside itself.

use anyhow::Result;
use rankscope_analysis::Summary;
use rankscope_graph::Run;

use crate::timeline::OnDemand;
use crate::{MOST_BYTES, without_timeline};

pub struct Served<'a> {
    pub html: String,
    chunks: OnDemand<'a>,
}

impl<'a> Served<'a> {
    pub fn new(run: &'a Run, summary: &Summary) -> Result<Self> {
        let (mut page, details) = without_timeline(run, summary)?;
        let (chunks, timeline) = OnDemand::with_timeline(run, summary, &details.path, MOST_BYTES)?;
        page.timeline = timeline;
        page.assets.policy += "; connect-src 'self'";
        Ok(Self { html: page.html()?, chunks })
    }

    pub fn block(&self, number: usize) -> Option<String> {
        self.chunks.block(number)
    }
}
