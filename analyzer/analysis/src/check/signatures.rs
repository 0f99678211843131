//! Compares type signatures.

use rankscope_format::record::check::BasicRun;

/// The first two basic types that differ.
pub struct Mismatch {
    pub names: [String; 2],
    /// False where the bytes mean the same all along, or one side is `MPI_BYTE`.
    pub changes_meaning: bool,
}

/// Whether it is floating point, and the size of one number.
fn representation(run: &BasicRun) -> (bool, u32) {
    let has = |part| run.name.contains(part);
    (
        has("FLOAT") || has("DOUBLE") || has("REAL") || has("COMPLEX"),
        if has("COMPLEX") { run.size / 2 } else { run.size },
    )
}

fn length(run: &BasicRun) -> u64 {
    run.count.saturating_mul(run.size.into())
}

/// Whether a signature says nothing of what its bytes are. Where others are to match it, they need not match each other.
pub fn is_untyped(signature: &[BasicRun]) -> bool {
    signature.iter().any(|run| ["MPI_BYTE", "MPI_PACKED"].contains(&&*run.name))
}

/// Over the first `bytes` of each, repeated without end.
pub fn compare(one: &[BasicRun], other: &[BasicRun], bytes: u64) -> Option<Mismatch> {
    let period = |runs: &[BasicRun]| runs.iter().map(length).fold(0, u64::saturating_add);
    (period(one) > 0 && period(other) > 0).then_some(())?;
    // Two periodic sequences that agree for the sum of their periods agree for ever.
    let mut left = bytes.min(period(one).saturating_add(period(other)));
    let mut sides = [one, other].map(|runs| {
        let own_length = move |run| if runs.len() == 1 { u64::MAX } else { length(run) };
        runs.iter().cycle().map(move |run| (run, own_length(run))).peekable()
    });
    let mut first: Option<Mismatch> = None;
    // The limit is only for damaged traces.
    for _ in 0..1 << 20 {
        let [a, b] = &mut sides;
        let (Some((a, rest_of_a)), Some((b, rest_of_b)), 1..) = (a.peek_mut(), b.peek_mut(), left) else { break };
        let has = |name| a.name == name || b.name == name;
        if a.name != b.name && !has("MPI_PACKED") {
            let changes_meaning = !has("MPI_BYTE") && representation(a) != representation(b);
            if changes_meaning || first.is_none() {
                first = Some(Mismatch { names: [a.name.clone(), b.name.clone()], changes_meaning });
            }
            if changes_meaning {
                break;
            }
        }
        let step = left.min(*rest_of_a).min(*rest_of_b);
        (left, *rest_of_a, *rest_of_b) = (left - step, *rest_of_a - step, *rest_of_b - step);
        sides.iter_mut().for_each(|side| _ = side.next_if(|run| run.1 == 0));
    }
    first
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signature(runs: &[(&str, u64)]) -> Vec<BasicRun> {
        let size = |name| {
            if name == "DOUBLE" {
                8
            } else if name == "BYTE" {
                1
            } else {
                4
            }
        };
        runs.iter().map(|&(name, count)| BasicRun { name: format!("MPI_{name}"), size: size(name), count }).collect()
    }

    #[test]
    fn only_the_bytes_that_are_sent_must_agree() {
        let verdict =
            |one, other, bytes| compare(&signature(one), &signature(other), bytes).map(|it| it.changes_meaning);
        let record = &[("INT", 2), ("DOUBLE", 1)];
        assert_eq!(verdict(record, &[("INT", 1)], 8), None);
        assert_eq!(verdict(record, &[("INT", 1)], 16), Some(true));
        assert_eq!(verdict(record, &[("INT", 2), ("DOUBLE", 1), ("INT", 2), ("DOUBLE", 1)], 1 << 40), None);
        assert_eq!(verdict(record, &[("INT", 2), ("DOUBLE", 1), ("INT", 2), ("FLOAT", 2)], 1 << 40), Some(true));
        assert_eq!(verdict(record, &[("BYTE", 1)], 16), Some(false));
        assert_eq!(verdict(&[("INTEGER", 1)], &[("INT", 1)], 4), Some(false));
    }
}
