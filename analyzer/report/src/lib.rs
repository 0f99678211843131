//! Results → report.html: one file that needs no network.
//!
//! The verdict, figures and tables are plain HTML from `templates/`. The timeline is data for the modules in `viewer/`.

#![forbid(unsafe_code)]

mod activity;
mod assets;
mod excerpt;
pub mod figures;
mod flame;
mod page;
mod palette;
mod served;
mod table_page;
mod timeline;
mod views;

use anyhow::Result;
use rankscope_analysis::{Details, Summary};
use rankscope_graph::Run;

use self::page::Page;
pub use self::served::Served;
pub use self::table_page::{machine_page, table_page};
use self::timeline::Timeline;

/// Small enough to mail.
const MOST_BYTES: usize = 25_000_000;
/// For what the page says about the timeline once it is known.
const NOTES_BYTES: usize = 4096;

pub fn html(run: &Run, summary: &Summary) -> Result<String> {
    let (mut page, details) = without_timeline(run, summary)?;
    // The page quotes source files, which may differ between hosts.
    let size = page.html()?.len();
    let room = run.workers().broadcast(0, || MOST_BYTES.saturating_sub(size + NOTES_BYTES));
    page.timeline = Timeline::of(run, summary, &details.path, room)?;
    page.html()
}

fn without_timeline<'a>(run: &'a Run, summary: &'a Summary) -> Result<(Page<'a>, Details)> {
    let (details, views) = run.workers().join(|| Details::of(run, summary), || views::html(run, summary));
    let mut page = Page::new(run, summary, &details)?;
    (page.flame, page.views) = (flame::html(run, summary)?, views?);
    Ok((page, details))
}
