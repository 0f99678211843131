//! The values that `templates/report.html` shows.

use anyhow::Result;
use askama::Template;
use rankscope_analysis::{Details, Summary};
use rankscope_graph::Run;
use rankscope_present::summary::{PartKind, efficiencies, facts, iterations, slower_processors, tables, time_parts};
use rankscope_present::{SummaryText, TextTable, describe, units};

use crate::activity::Activity;
use crate::assets::Assets;
use crate::excerpt::Excerpt;
use crate::figures::{self, Figure};
use crate::timeline::{Timeline, WaitChain};

const ROWS_SHOWN: usize = 200;
/// A smaller part of the time bar would be named as 0%.
const LEAST_NAMED_SHARE: f64 = 0.005;

pub fn text_first<T>(cells: &[T]) -> impl Iterator<Item = &T> {
    cells.last().into_iter().chain(&cells[..cells.len() - 1])
}

#[derive(Template)]
#[template(path = "report.html")]
pub struct Page<'a> {
    summary: &'a Summary,
    pub assets: Assets,
    figures: Vec<Figure>,
    text: SummaryText<'a>,
    tables: Vec<TextTable>,
    /// As [`WaitChain::all`] orders them.
    accounts: Vec<Option<Account>>,
    pub timeline: Timeline,
    /// The markup of `templates/flame.html` and `templates/views.html`.
    pub flame: String,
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
                None => vec![(
                    if summary.status.deadlock.is_some() { "Stuck at" } else { "Last seen at" },
                    chain.as_ref().and_then(called).map(Into::into),
                )],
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
struct BarPart {
    label: &'static str,
    class: &'static str,
    seconds: f64,
    share_before: f64,
    share: f64,
    /// Those of the named parts add up to 100.
    percent: u32,
    is_named: bool,
}

impl<'a> Page<'a> {
    /// With an empty timeline.
    pub fn new(run: &'a Run, summary: &'a Summary, details: &Details) -> Result<Self> {
        let mut figures = vec![figures::functions(summary)?, figures::matrix(summary)?];
        if let Some(memory) = &details.memory {
            figures.extend(figures::memory(summary, memory)?);
        }
        Ok(Self {
            summary,
            assets: Assets::new()?,
            figures,
            text: SummaryText::of(run, summary),
            tables: tables(run, summary, details, ROWS_SHOWN),
            accounts: Account::all(run, summary),
            timeline: Timeline::default(),
            flame: String::new(),
            views: String::new(),
        })
    }

    pub fn html(&self) -> Result<String> {
        let mut html = String::with_capacity(self.timeline.size() + (1 << 20));
        self.render_into(&mut html)?;
        Ok(html)
    }

    fn time_bar(&self) -> Vec<BarPart> {
        let (total_s, mut parts, mut share_before) = (self.summary.time.total_s(), Vec::new(), 0.0);
        for part in time_parts(&self.summary.time) {
            let (label, activity) = match part.kind {
                PartKind::State(state) => (part.label, Activity::of_state(state)),
                PartKind::Waiting => ("waiting for other ranks", Activity::Waiting),
                PartKind::Communicating => (part.label, Activity::PointToPoint),
                PartKind::Stuck => (part.label, Activity::Stuck),
                PartKind::Tracer => (part.label, Activity::Tracer),
            };
            if part.time_s > 0.0 {
                let (class, share) = (activity.colour().name, part.time_s / total_s);
                let is_named = share >= LEAST_NAMED_SHARE || part.kind == PartKind::Stuck;
                parts.push(BarPart { label, class, seconds: part.time_s, share_before, share, percent: 0, is_named });
                share_before += share;
            }
        }
        let named = Vec::from_iter(parts.iter().filter(|part| part.is_named).map(|part| part.seconds));
        for (part, percent) in parts.iter_mut().filter(|part| part.is_named).zip(units::whole_percents(&named)) {
            part.percent = percent;
        }
        parts
    }
}
