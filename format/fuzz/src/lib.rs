//! A rank's three files as one input: trace, totals, then the head and block of each live slot, with
//! [`SEPARATOR`] between them. Slots are mostly zeros, which are left out so that mutations hit something.

use rankscope_format::RankFiles;
use rankscope_format::live::{BLOCK_BYTES, HEAD_WORDS, SLOT_BYTES};

const SEPARATOR: &[u8] = b"<next>";
const HEAD_BYTES: usize = 8 * HEAD_WORDS;
const MAX_SLOTS: usize = 3;

pub fn pack(files: &RankFiles) -> Vec<u8> {
    let slots = files.live.chunks(SLOT_BYTES).flat_map(|slot| [&slot[..HEAD_BYTES], &slot[HEAD_BYTES..]]);
    let trimmed = slots.map(|part| &part[..part.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]);
    [&files.trace[..], &files.totals].into_iter().chain(trimmed).collect::<Vec<_>>().join(SEPARATOR)
}

pub fn unpack(input: &[u8]) -> RankFiles {
    let mut rest = Some(input);
    let mut parts = std::iter::from_fn(|| {
        let bytes = rest?;
        let end = bytes.windows(SEPARATOR.len()).position(|window| window == SEPARATOR);
        rest = end.map(|end| &bytes[end + SEPARATOR.len()..]);
        Some(&bytes[..end.unwrap_or(bytes.len())])
    });
    let [trace, totals] = [(); 2].map(|()| parts.next().unwrap_or_default().to_vec());
    let mut live = Vec::new();
    for (part, length) in parts.zip([HEAD_BYTES, BLOCK_BYTES].repeat(MAX_SLOTS)) {
        let end = live.len() + length;
        live.extend_from_slice(part);
        live.resize(end, 0);
    }
    RankFiles { trace, live, totals, is_behind: false }
}
