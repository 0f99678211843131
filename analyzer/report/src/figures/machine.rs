//! What a machine's MPI can do: times against size, their histograms, and the two views of overlap.

use anyhow::Result;
use rankscope_analysis::machine_profile::{Link, MachineProfile, Overlap, Transfer};
use rankscope_present::{machine_profile, units};

use super::plot::{COLOURS, HEIGHT_PX, Points, draw_axes, key_position, lines};
use super::{Figure, Sketch};
use crate::palette;

fn size(bytes: f64) -> String {
    units::bytes(bytes.round() as u64)
}

fn times(name: &str, link: &Link) -> Result<Figure> {
    let curve = |name: &str, time: fn(&Transfer) -> f64| {
        (name.to_owned(), link.sizes.iter().map(|size| (size.bytes as f64, time(size))).collect())
    };
    let series = vec![
        curve("median", |size| size.one_way.median_s),
        curve("99%", |size| size.one_way.p99_s),
        curve("loop average", |size| size.loop_average_s),
        curve("all pairs, median", |size| size.all_pairs.median_s),
    ];
    lines("One-way time", format!("By message size, {name}."), [size, units::duration], series)
}

fn histograms(name: &str, link: &Link) -> Result<Figure> {
    let columns = || link.sizes.iter().filter(|size| size.bytes.is_power_of_two());
    let bins =
        || columns().flat_map(|size| size.one_way.histogram.iter().map(move |&(from_s, count)| (size, from_s, count)));
    let corners =
        |size: &Transfer, from_s: f64| [(size.bytes as f64, from_s), (1.8 * size.bytes as f64, 2f64.sqrt() * from_s)];
    let all: Points = bins().flat_map(|(size, from_s, _)| corners(size, from_s)).collect();
    let shares = [(0.0, "under 1%"), (0.01, "from 1%"), (0.05, "from 5%"), (0.2, "from 20%"), (0.5, "from 50%")];
    let mut sketch = Sketch::new(HEIGHT_PX);
    let [x, y] = draw_axes(&mut sketch, &all, [size, units::duration]);
    for (size, from_s, count) in bins() {
        let level = shares.iter().rposition(|share| count as f64 >= share.0 * size.one_way.count as f64).unwrap_or(0);
        sketch
            .fill(corners(size, from_s).map(|corner| (x.pixel(corner.0), y.pixel(corner.1))), palette::AMOUNTS[level]);
    }
    for (index, (share, colour)) in shares.iter().zip(palette::AMOUNTS).enumerate() {
        sketch.key(key_position(index), colour, share.1);
    }
    Figure::new(
        "Histograms",
        format!("Each column shows how the one-way times of a size are spread, {name}."),
        Some(sketch),
    )
}

fn overlap(name: &str, all: &[Overlap]) -> Result<[Figure; 2]> {
    let series = |points: fn(&Overlap) -> Points| {
        all.iter().rev().take(COLOURS.len()).map(|overlap| (units::bytes(overlap.bytes), points(overlap))).collect()
    };
    let phases = series(|all| all.post_work_wait.iter().skip(1).map(|row| (row.work_s, row.inside_mpi_s())).collect());
    let polls = series(|all| all.polling.iter().map(|row| (row.availability, row.bytes_per_s)).collect());
    let level =
        format!("{name}: time inside MPI against the work between post and wait. A level line means no overlap.");
    let trade = format!("{name}: bandwidth against the share of the processor that is left, as MPI_Test gets rarer.");
    Ok([
        lines("Post, work, wait", level, [units::duration; 2], phases)?,
        lines(
            "Polling",
            trade,
            [|share| format!("{}%", (1e4 * share).round() / 100.0), |rate| size(rate) + "/s"],
            polls,
        )?,
    ])
}

pub fn machine(machine: &MachineProfile) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for (name, link) in machine_profile::links(machine) {
        figures.extend([times(name, link)?, histograms(name, link)?]);
    }
    for (name, all) in machine_profile::overlaps(machine).filter(|(_, all)| !all.is_empty()) {
        figures.extend(overlap(&name, all)?);
    }
    let collectives = machine.collectives.iter().map(|times| {
        let points = times.sizes.iter().filter_map(|size| Some((size.bytes as f64, size.last_rank_s?)));
        (format!("MPI_{:?}", times.operation), points.collect())
    });
    let caption = "From the agreed start to the last rank's return, by the size for each peer.".into();
    figures.push(lines("Collectives", caption, [size, units::duration], collectives.collect())?);
    Ok(figures)
}
