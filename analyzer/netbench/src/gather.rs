//! Giving every rank what each has found.

use rankscope_abi::World;

const TEXT_BYTES: usize = 256;

/// Every rank's numbers. All give as many, and at least one.
pub fn gather(world: &World, own: &[f64]) -> Vec<Vec<f64>> {
    let all = world.gather(&own.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>());
    all.as_chunks().0.chunks(own.len()).map(|rank| rank.iter().copied().map(f64::from_le_bytes).collect()).collect()
}

pub fn gather_text(world: &World, own: &str) -> Vec<String> {
    let mut padded = own.as_bytes().to_vec();
    padded.resize(TEXT_BYTES, b' ');
    world.gather(&padded).chunks(TEXT_BYTES).map(|text| String::from_utf8_lossy(text).trim_end().into()).collect()
}
