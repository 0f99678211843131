//! From the beginnings and ends of regions to a track's nested slices.

use std::collections::BTreeMap;

use rankscope_model::{Ns, Slice};

pub struct Mark {
    pub region: u32,
    pub is_end: bool,
    pub time: Ns,
}

/// `marks` are in order of time. An end closes all that began inside it, an end without a beginning is dropped,
/// and what never ends lasts until `end`.
pub fn nest(marks: impl IntoIterator<Item = Mark>, end: Ns) -> Vec<Slice> {
    let (mut slices, mut open): (Vec<Slice>, Vec<usize>) = Default::default();
    let mut open_counts: BTreeMap<u32, u32> = BTreeMap::new();
    for Mark { region, is_end, time } in marks {
        if !is_end {
            let count = open_counts.entry(region).or_default();
            slices.push(Slice {
                region,
                depth: open.len() as u32,
                is_recursive: *count > 0,
                times: time..end.max(time),
            });
            open.push(slices.len() - 1);
            *count += 1;
            continue;
        }
        while let Some(index) = open.pop_if(|_| open_counts.get(&region).is_some_and(|&count| count > 0)) {
            let slice = &mut slices[index];
            slice.times.end = time.max(slice.times.start);
            open_counts.entry(slice.region).and_modify(|count| *count -= 1);
            if slice.region == region {
                break;
            }
        }
    }
    slices
}
