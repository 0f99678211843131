//! Between files and the fuzzer's inputs. Live files are mostly zeros, which inputs leave out so that mutations
//! hit something.

pub mod check;

use rankscope_format::RankFiles;
use rankscope_format::live::{BLOCK_BYTES, HEADER_WORDS, SLOT_BYTES};

const SEPARATOR: &[u8] = b"<next>";
const HEADER_BYTES: usize = 8 * HEADER_WORDS;
const MAX_SLOTS: usize = 3;

/// Stands for a page of zeros in the input for a pack.
const ZEROS: &[u8] = b"<0>";
const PAGE: [u8; 4096] = [0; 4096];

pub fn shrink_zeros(pack: &[u8]) -> Vec<u8> {
    replace(pack, &PAGE, ZEROS)
}

pub fn expand_zeros(input: &[u8]) -> Vec<u8> {
    replace(input, ZEROS, &PAGE)
}

fn replace(mut bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut replaced = Vec::new();
    while let Some(at) = bytes.windows(old.len()).position(|window| window == old) {
        replaced.extend_from_slice(&bytes[..at]);
        replaced.extend_from_slice(new);
        bytes = &bytes[at + old.len()..];
    }
    replaced.extend_from_slice(bytes);
    replaced
}

/// A rank's files as one input: trace, totals, then the header and block of each live slot, with [`SEPARATOR`]
/// between them.
pub fn join(files: &RankFiles) -> Vec<u8> {
    let slots = files.live.chunks(SLOT_BYTES).flat_map(|slot| [&slot[..HEADER_BYTES], &slot[HEADER_BYTES..]]);
    let trimmed = slots.map(|part| &part[..part.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]);
    [&files.trace[..], &files.totals].into_iter().chain(trimmed).collect::<Vec<_>>().join(SEPARATOR)
}

pub fn split(input: &[u8]) -> RankFiles {
    let mut rest = Some(input);
    let mut parts = std::iter::from_fn(|| {
        let bytes = rest?;
        let end = bytes.windows(SEPARATOR.len()).position(|window| window == SEPARATOR);
        rest = end.map(|end| &bytes[end + SEPARATOR.len()..]);
        Some(&bytes[..end.unwrap_or(bytes.len())])
    });
    let [trace, totals] = [(); 2].map(|()| parts.next().unwrap_or_default().to_vec());
    let mut live = Vec::new();
    for (part, length) in parts.zip([HEADER_BYTES, BLOCK_BYTES].repeat(MAX_SLOTS)) {
        let end = live.len() + length;
        live.extend_from_slice(part);
        live.resize(end, 0);
    }
    RankFiles { trace, live, totals, is_behind: false }
}
