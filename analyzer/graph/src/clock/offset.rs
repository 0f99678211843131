//! Bounds the offset between two clocks at every instant, from things that went one way or the other.
//!
//! A message one way caps the offset, and one the other way props it up. If the drift changes by at most κ a
//! second, the offset plus κt²/2 is convex, so it lies below the lower convex hull of the caps shifted in the
//! same way; and likewise for the props. The estimate is midway between the two hulls, and its error is at
//! most half their distance. One straight line, the usual choice, is the case κ = 0.

use serde::{Deserialize, Serialize};

/// A time on the first clock and an offset, in nanoseconds.
pub type Point = (f64, f64);

/// Quartz stays within this rate of any other.
const MAX_DRIFT: f64 = 5e-4;
/// A part in a billion a second, as temperature causes; in the unit of 1/ns.
const LEAST_BEND: f64 = 1e-18;
const PESSIMISTIC_BEND: f64 = 1000.0 * LEAST_BEND;
const BEND_DOUBLINGS: i32 = 40;
/// The least bend that fits the data understates the true one.
const BEND_MARGIN: f64 = 4.0;
/// Where messages are dense, more bend is allowed for until the bound is this much above its floor.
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
    /// The error, were the drift to bend far more than the data shows. It is large where data is sparse.
    pub doubt_ns: f64,
}

/// The least that the data allows on one side; the other side is the same with signs changed.
struct Ceiling {
    hull: Curve,
    bend: f64,
    middle: f64,
}

impl Ceiling {
    fn new(caps: &[Point], bend: f64, middle: f64) -> Self {
        let mut ceiling = Self { hull: Curve(Vec::new()), bend, middle };
        for &(time, offset) in caps {
            let point = (time, offset + ceiling.bulge(time));
            let hull = &mut ceiling.hull.0;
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
        ceiling
    }

    fn bulge(&self, time: f64) -> f64 {
        self.bend / 2.0 * (time - self.middle).powi(2)
    }

    fn at(&self, time: f64) -> f64 {
        let nearest = time.clamp(self.hull.0[0].0, self.hull.0[self.hull.0.len() - 1].0);
        self.hull.at(nearest) - self.bulge(nearest) + MAX_DRIFT * (time - nearest).abs()
    }
}

/// The estimate and its error at each corner of the hulls.
struct Fit {
    knots: Vec<(f64, f64, f64)>,
    widest: f64,
    fits: bool,
}

fn fit(caps: &[Point], negated_props: &[Point], bend: f64, span: (f64, f64)) -> Fit {
    let middle = (span.0 + span.1) / 2.0;
    let (upper, lower) = (Ceiling::new(caps, bend, middle), Ceiling::new(negated_props, bend, middle));
    let inner =
        upper.hull.0.iter().chain(&lower.hull.0).map(|point| point.0).filter(|time| (span.0..span.1).contains(time));
    let mut times: Vec<f64> = inner.chain([span.0, span.1]).collect();
    times.sort_by(f64::total_cmp);
    times.dedup();
    let half_width = |time: f64| (upper.at(time) + lower.at(time)) / 2.0;
    let knots: Vec<_> =
        times.iter().map(|&time| (time, (upper.at(time) - lower.at(time)) / 2.0, half_width(time))).collect();
    let between = knots.windows(2).map(|pair| pair[0].2.max(pair[1].2) + bend / 8.0 * (pair[1].0 - pair[0].0).powi(2));
    Fit { widest: between.fold(knots[0].2, f64::max), fits: knots.iter().all(|knot| knot.2 >= 0.0), knots }
}

pub(super) fn negated(points: Vec<Point>) -> Vec<Point> {
    points.into_iter().map(|(time, offset)| (time, -offset)).collect()
}

/// Drops the caps that drift alone makes redundant. They say nothing, but would pull the hull's ends up.
pub(super) fn tighten(caps: &mut Vec<Point>) {
    caps.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    for _direction in 0..2 {
        let mut best: Option<Point> = None;
        caps.retain(|&cap| {
            let is_tighter = best.is_none_or(|best| cap.1 < best.1 + MAX_DRIFT * (cap.0 - best.0).abs());
            best = if is_tighter { Some(cap) } else { best };
            is_tighter
        });
        caps.reverse();
    }
}

/// Half the quickest round trip: no bound can be tighter.
fn floor(caps: &[Point], negated_props: &[Point]) -> f64 {
    let round_trip = |cap: &Point| {
        let after = negated_props.partition_point(|prop| prop.0 < cap.0);
        let near = &negated_props[after.saturating_sub(1)..negated_props.len().min(after + 1)];
        near.iter().map(|prop| cap.1 + prop.1 + MAX_DRIFT * (cap.0 - prop.0).abs()).fold(f64::INFINITY, f64::min)
    };
    caps.iter().map(round_trip).fold(f64::INFINITY, f64::min) / 2.0
}

/// What is known of one pair of clocks.
pub struct Bounds {
    caps: Vec<Point>,
    negated_props: Vec<Point>,
    /// Where there is data on both sides.
    span: (f64, f64),
    /// As the data demands it.
    pub bend: f64,
}

impl Bounds {
    /// `None` without both caps and props, or if they contradict each other.
    pub fn new(mut caps: Vec<Point>, props: Vec<Point>) -> Option<Self> {
        let mut negated_props = negated(props);
        tighten(&mut caps);
        tighten(&mut negated_props);
        let (from, to) = (caps.first()?.0.max(negated_props.first()?.0), caps.last()?.0.min(negated_props.last()?.0));
        let span = (from.min(to), from.max(to));
        let mut bends = (0..BEND_DOUBLINGS).map(|doublings| LEAST_BEND * 2f64.powi(doublings));
        let least = bends.find(|&bend| fit(&caps, &negated_props, bend, span).fits)?;
        Some(Self { caps, negated_props, span, bend: if least > LEAST_BEND { BEND_MARGIN * least } else { least } })
    }
}

/// The offset from `start` to `end`. `bend` is at least the pair's own, and more if other pairs show that one of its clocks bends.
pub fn estimate(bounds: Bounds, mut bend: f64, start: f64, end: f64) -> Estimate {
    let Bounds { caps, negated_props, span, .. } = bounds;
    let fit_with = |bend| fit(&caps, &negated_props, bend, span);
    let mut best = fit_with(bend);
    let allowed = WIDTH_ALLOWANCE * floor(&caps, &negated_props).max(best.widest / WIDTH_ALLOWANCE.sqrt());
    let assumed_bend = bend;
    for _ in 0..BEND_DOUBLINGS {
        let looser = fit_with(2.0 * bend);
        if looser.widest > allowed || span.1 - span.0 < 1.0 {
            break;
        }
        (bend, best) = (2.0 * bend, looser);
    }

    let (first, first_error) = extrapolate(&best.knots, best.knots[0], start.min(span.0), assumed_bend);
    let (last, last_error) = extrapolate(&best.knots, best.knots[best.knots.len() - 1], end.max(span.1), assumed_bend);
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
        doubt_ns: error_ns.max(fit_with(bend.max(PESSIMISTIC_BEND)).widest),
    }
}

/// Continues from the outermost knot along the chord, from any other knot, that gives the least error.
fn extrapolate(knots: &[(f64, f64, f64)], (edge, offset, error): (f64, f64, f64), time: f64, bend: f64) -> (f64, f64) {
    let reach = time - edge;
    let along = |&(other, other_offset, other_error): &(f64, f64, f64)| {
        let base = (edge - other).abs();
        let slope_error = (error + other_error) / base + bend / 2.0 * (base + reach.abs());
        (offset + (offset - other_offset) / (edge - other) * reach, error + slope_error * reach.abs())
    };
    let level = (offset, error + MAX_DRIFT * reach.abs());
    knots
        .iter()
        .filter(|knot| knot.0 != edge)
        .map(along)
        .fold(level, |best, next| if next.1 < best.1 { next } else { best })
}
