//! The values that `templates/report.html` shows.

use anyhow::Result;
use askama::Template;
use rankscope_analysis::{Details, Summary};
use rankscope_graph::Run;
use rankscope_present::summary::{efficiencies, facts, iterations, tables};
use rankscope_present::{SummaryText, TextTable, describe, units};

use crate::activity::Activity;
use crate::assets::Assets;
use crate::excerpt::Excerpt;
use crate::figures::{self, Figure};
use crate::timeline::{Timeline, WaitChain};

const ROWS_SHOWN: usize = 200;

pub fn text_first<T>(cells: &[T]) -> impl Iterator<Item = &T> {
    cells.last().into_iter().chain(&cells[..cells.len() - 1])
}

#[derive(Template)]
#[template(path = "report.html")]
pub struct Page<'a> {
    summary: &'a Summary,
    pub assets: Assets,
    figures: [Figure; 2],
    text: SummaryText<'a>,
    tables: Vec<TextTable>,
    /// As [`WaitChain::all`] orders them.
    accounts: Vec<Option<Account>>,
    pub timeline: Timeline,
    /// The markup of `templates/views.html`.
    pub views: String,
}

/// A [`WaitChain`] in words, with the source lines that it is about.
struct Account {
    chain: Vec<String>,
    excerpts: Vec<(&'static str, Excerpt)>,
}

impl Account {
    fn all(run: &Run, summary: &Summary) -> Vec<Option<Self>> {
        let account = |(index, chain): (usize, Option<WaitChain>)| {
            let (finding, called) = (summary.findings.get(index), |chain: &WaitChain| run.caller(chain.site));
            let mut places = match finding {
                Some(it) => vec![("Felt at", it.waiting_at.clone()), ("Cause", Some(it.cause.location.clone()))],
                None => vec![("Stuck at", chain.as_ref().and_then(called).map(Into::into))],
            };
            places.dedup_by_key(|(_, place)| place.as_ref().map(describe::location));
            let started = summary.job.started_unix_s;
            let excerpts: Vec<_> =
                places.into_iter().filter_map(|(role, place)| Some((role, Excerpt::at(&place?, started)?))).collect();
            let chain: Vec<_> = chain.into_iter().flat_map(|chain| chain.steps).map(|step| step.text).collect();
            (chain.len() + excerpts.len() > 0).then_some(Self { chain, excerpts })
        };
        WaitChain::all(run, summary).into_iter().enumerate().map(account).collect()
    }
}

/// A part of the bar that shows where the time went.
struct TimePart {
    label: &'static str,
    class: &'static str,
    seconds: f64,
    share_before: f64,
    share: f64,
}

impl<'a> Page<'a> {
    /// With an empty timeline.
    pub fn new(run: &'a Run, summary: &'a Summary, details: &Details) -> Result<Self> {
        let figures = [figures::functions(summary)?, figures::matrix(summary)?];
        Ok(Self {
            summary,
            assets: Assets::new()?,
            figures,
            text: SummaryText::of(run, summary),
            tables: tables(run, summary, details, ROWS_SHOWN),
            accounts: Account::all(run, summary),
            timeline: Timeline::default(),
            views: String::new(),
        })
    }

    pub fn html(&self) -> Result<String> {
        let mut html = String::with_capacity(self.timeline.size() + (1 << 20));
        self.render_into(&mut html)?;
        Ok(html)
    }

    fn time_parts(&self) -> Vec<TimePart> {
        let time = &self.summary.time;
        let parts = [
            ("computing", Activity::Computing, time.computing_s),
            ("waiting for other ranks", Activity::Waiting, time.waiting_s),
            ("communicating", Activity::PointToPoint, time.communicating_s),
            ("in calls that never returned", Activity::Stuck, time.stuck_s),
            ("in the tracer", Activity::Tracer, time.tracer_s),
        ];
        let mut shares_so_far = 0.0;
        let part = |(label, activity, seconds): (_, Activity, f64)| {
            let (share_before, share) = (shares_so_far, seconds / time.total_s());
            shares_so_far += share;
            TimePart { label, class: activity.colour().name, seconds, share_before, share }
        };
        if time.total_s() > 0.0 {
            parts.into_iter().filter(|part| part.2 > 0.0).map(part).collect()
        } else {
            Vec::new()
        }
    }
}
