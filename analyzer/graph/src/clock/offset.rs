//! Bounds the offset between two clocks at every instant, from things that went one way or the other.
//!
//! A message one way gives an upper bound on the offset, and one the other way a lower bound. If the drift changes by
//! at most κ a second, the offset plus κt²/2 is convex, so it lies below the convex hull of the upper bounds shifted in
//! the same way; and likewise for the lower bounds. The estimate is midway between the two hulls, and its error is at
//! most half their distance. One straight line, the usual choice, is the case κ = 0.

use serde::{Deserialize, Serialize};

/// A time on the first clock and an offset, in nanoseconds.
pub type Point = (f64, f64);

/// Quartz stays within this rate of any other.
const MAX_DRIFT: f64 = 5e-4;
/// A part in a billion a second, as temperature causes; in the unit of 1/ns.
const LEAST_DRIFT_CHANGE: f64 = 1e-18;
const PESSIMISTIC_DRIFT_CHANGE: f64 = 1000.0 * LEAST_DRIFT_CHANGE;
const DRIFT_CHANGE_DOUBLINGS: i32 = 40;
/// The least change of drift that fits the data understates the true one.
const DRIFT_CHANGE_MARGIN: f64 = 4.0;
/// Where messages are dense, more change of drift is allowed for until the bound is this much above its floor.
const WIDTH_ALLOWANCE: f64 = 1.5;

/// Straight between its points, and level beyond them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Curve(pub Vec<Point>);

impl Curve {
    #[inline]
    pub fn at(&self, time: f64) -> f64 {
        let after = self.0.partition_point(|point| point.0 < time);
        match (after.checked_sub(1).map(|before| self.0[before]), self.0.get(after)) {
            (Some((t0, v0)), Some(&(t1, v1))) => v0 + (v1 - v0) * ((time - t0) / (t1 - t0)),
            (Some((_, value)), None) | (None, Some(&(_, value))) => value,
            (None, None) => 0.0,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Estimate {
    pub offset: Curve,
    pub error_ns: f64,
    /// The error, were the drift to change far more than the data shows. It is large where data is sparse.
    pub uncertainty_ns: f64,
}

/// The tightest upper bound at each instant. The lower one is the same with signs changed.
struct UpperHull {
    hull: Curve,
    drift_change: f64,
    middle: f64,
}

impl UpperHull {
    fn new(upper_bounds: &[Point], drift_change: f64, middle: f64) -> Self {
        let mut upper = Self { hull: Curve(Vec::new()), drift_change, middle };
        for &(time, offset) in upper_bounds {
            let point = (time, offset + upper.parabola(time));
            let hull = &mut upper.hull.0;
            if hull.last().is_some_and(|last| last.0 == time) {
                continue;
            }
            while let [.., a, b] = hull[..]
                && (b.0 - a.0) * (point.1 - a.1) <= (b.1 - a.1) * (point.0 - a.0)
            {
                hull.pop();
            }
            hull.push(point);
        }
        upper
    }

    fn parabola(&self, time: f64) -> f64 {
        self.drift_change / 2.0 * (time - self.middle).powi(2)
    }

    fn at(&self, time: f64) -> f64 {
        let nearest = time.clamp(self.hull.0[0].0, self.hull.0[self.hull.0.len() - 1].0);
        self.hull.at(nearest) - self.parabola(nearest) + MAX_DRIFT * (time - nearest).abs()
    }
}

/// The estimate and its error at each corner of the hulls.
struct Fit {
    knots: Vec<(f64, f64, f64)>,
    widest: f64,
    fits: bool,
}

fn fit(upper_bounds: &[Point], negated_lower_bounds: &[Point], drift_change: f64, span: (f64, f64)) -> Fit {
    let middle = (span.0 + span.1) / 2.0;
    let (upper, lower) = (
        UpperHull::new(upper_bounds, drift_change, middle),
        UpperHull::new(negated_lower_bounds, drift_change, middle),
    );
    let inner =
        upper.hull.0.iter().chain(&lower.hull.0).map(|point| point.0).filter(|time| (span.0..span.1).contains(time));
    let mut times: Vec<f64> = inner.chain([span.0, span.1]).collect();
    times.sort_by(f64::total_cmp);
    times.dedup();
    let half_width = |time: f64| (upper.at(time) + lower.at(time)) / 2.0;
    let knots: Vec<_> =
        times.iter().map(|&time| (time, (upper.at(time) - lower.at(time)) / 2.0, half_width(time))).collect();
    let between =
        knots.windows(2).map(|pair| pair[0].2.max(pair[1].2) + drift_change / 8.0 * (pair[1].0 - pair[0].0).powi(2));
    Fit { widest: between.fold(knots[0].2, f64::max), fits: knots.iter().all(|knot| knot.2 >= 0.0), knots }
}

pub(super) fn negated(points: Vec<Point>) -> Vec<Point> {
    points.into_iter().map(|(time, offset)| (time, -offset)).collect()
}

/// Drops the upper bounds that drift alone makes redundant. They say nothing, but would pull the hull's ends up.
pub(super) fn tighten(upper_bounds: &mut Vec<Point>) {
    upper_bounds.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    for _direction in 0..2 {
        let mut best: Option<Point> = None;
        upper_bounds.retain(|&upper| {
            let is_tighter = best.is_none_or(|best| upper.1 < best.1 + MAX_DRIFT * (upper.0 - best.0).abs());
            best = if is_tighter { Some(upper) } else { best };
            is_tighter
        });
        upper_bounds.reverse();
    }
}

/// Half the quickest round trip: no bound can be tighter.
fn floor(upper_bounds: &[Point], negated_lower_bounds: &[Point]) -> f64 {
    let round_trip = |upper: &Point| {
        let after = negated_lower_bounds.partition_point(|lower| lower.0 < upper.0);
        let near = &negated_lower_bounds[after.saturating_sub(1)..negated_lower_bounds.len().min(after + 1)];
        near.iter().map(|lower| upper.1 + lower.1 + MAX_DRIFT * (upper.0 - lower.0).abs()).fold(f64::INFINITY, f64::min)
    };
    upper_bounds.iter().map(round_trip).fold(f64::INFINITY, f64::min) / 2.0
}

/// What is known of one pair of clocks.
pub struct Bounds {
    upper_bounds: Vec<Point>,
    negated_lower_bounds: Vec<Point>,
    /// Where there is data on both sides.
    span: (f64, f64),
    /// As the data demands it.
    pub drift_change: f64,
}

impl Bounds {
    /// `None` without bounds on both sides, or if they contradict each other.
    pub fn new(mut upper_bounds: Vec<Point>, lower_bounds: Vec<Point>) -> Option<Self> {
        let mut negated_lower_bounds = negated(lower_bounds);
        tighten(&mut upper_bounds);
        tighten(&mut negated_lower_bounds);
        let (from, to) = (
            upper_bounds.first()?.0.max(negated_lower_bounds.first()?.0),
            upper_bounds.last()?.0.min(negated_lower_bounds.last()?.0),
        );
        let span = (from.min(to), from.max(to));
        let mut drift_changes = (0..DRIFT_CHANGE_DOUBLINGS).map(|doublings| LEAST_DRIFT_CHANGE * 2f64.powi(doublings));
        let least =
            drift_changes.find(|&drift_change| fit(&upper_bounds, &negated_lower_bounds, drift_change, span).fits)?;
        Some(Self {
            upper_bounds,
            negated_lower_bounds,
            span,
            drift_change: if least > LEAST_DRIFT_CHANGE { DRIFT_CHANGE_MARGIN * least } else { least },
        })
    }
}

/// The offset from `start` to `end`. `drift_change` is at least the pair's own, and more if other pairs show more of
/// it in one of the two clocks.
pub fn estimate(bounds: Bounds, mut drift_change: f64, start: f64, end: f64) -> Estimate {
    let Bounds { upper_bounds, negated_lower_bounds, span, .. } = bounds;
    let fit_with = |drift_change| fit(&upper_bounds, &negated_lower_bounds, drift_change, span);
    let mut best = fit_with(drift_change);
    let allowed =
        WIDTH_ALLOWANCE * floor(&upper_bounds, &negated_lower_bounds).max(best.widest / WIDTH_ALLOWANCE.sqrt());
    let assumed_drift_change = drift_change;
    for _ in 0..DRIFT_CHANGE_DOUBLINGS {
        let looser = fit_with(2.0 * drift_change);
        if looser.widest > allowed || span.1 - span.0 < 1.0 {
            break;
        }
        (drift_change, best) = (2.0 * drift_change, looser);
    }

    let (first, first_error) = extrapolate(&best.knots, best.knots[0], start.min(span.0), assumed_drift_change);
    let (last, last_error) =
        extrapolate(&best.knots, best.knots[best.knots.len() - 1], end.max(span.1), assumed_drift_change);
    let inner = best.knots.iter().map(|&(time, offset, _)| (time, offset));
    let points = [(start, first)]
        .into_iter()
        .filter(|_| start < span.0)
        .chain(inner)
        .chain([(end, last)].into_iter().filter(|_| end > span.1));
    let error_ns = best.widest.max(first_error).max(last_error);
    Estimate {
        offset: Curve(points.collect()),
        error_ns,
        uncertainty_ns: error_ns.max(fit_with(drift_change.max(PESSIMISTIC_DRIFT_CHANGE)).widest),
    }
}

/// Continues from the outermost knot along the chord, from any other knot, that gives the least error.
fn extrapolate(
    knots: &[(f64, f64, f64)],
    (edge, offset, error): (f64, f64, f64),
    time: f64,
    drift_change: f64,
) -> (f64, f64) {
    let reach = time - edge;
    let along = |&(other, other_offset, other_error): &(f64, f64, f64)| {
        let base = (edge - other).abs();
        let slope_error = (error + other_error) / base + drift_change / 2.0 * (base + reach.abs());
        (offset + (offset - other_offset) / (edge - other) * reach, error + slope_error * reach.abs())
    };
    let level = (offset, error + MAX_DRIFT * reach.abs());
    knots
        .iter()
        .filter(|knot| knot.0 != edge)
        .map(along)
        .fold(level, |best, next| if next.1 < best.1 { next } else { best })
}
