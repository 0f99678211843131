//! How much of the disk a rank may take. The application needs it more than the trace does.

use std::io::{self, ErrorKind};

use rankscope_format::journal::Layout;
use rankscope_format::live::SLOT_BYTES;
use rankscope_format::record::Shortage;

use super::file::{Volume, file_size_limit};

const DEFAULT_MAX_BYTES: u64 = 2_000_000_000;

#[derive(Clone, Copy)]
pub struct DiskBudget {
    pub is_local: bool,
    pub layout: Layout,
    /// Events are kept while the trace file stays within this.
    pub max_bytes: u64,
    /// What sets `max_bytes`.
    pub limit: Shortage,
    /// With less free space than this, events end.
    pub least_free_bytes: u64,
    /// If each rank writes this much between two looks at the free space, the job cannot use up that reserve.
    pub bytes_between_looks: u64,
}

impl DiskBudget {
    /// `sharers` ranks write to this file system. A limit of the user's replaces the share of the free space.
    pub fn of(volume: &Volume, sharers: u32, users_limit: Option<u64>) -> io::Result<Self> {
        let quarter = volume.free_bytes.map_or(u64::MAX, |free| free / 4);
        let share = (quarter / u64::from(sharers)).min(file_size_limit());
        let layout = Layout::within(share / 4);
        // Definitions and totals are still written after the last event.
        let for_events = (share - share / 16).checked_sub((layout.bytes + SLOT_BYTES) as u64);
        let (max_bytes, limit) = match (users_limit, for_events) {
            (Some(limit), _) => (limit, Shortage::SizeLimit),
            (None, Some(DEFAULT_MAX_BYTES..)) => (DEFAULT_MAX_BYTES, Shortage::SizeLimit),
            (None, Some(bytes)) => (bytes, Shortage::ShareOfDisk),
            (None, None) => {
                let reason = format!("a quarter of the free space, or ulimit -f, leaves a rank only {share} bytes");
                return Err(io::Error::new(ErrorKind::StorageFull, reason));
            }
        };
        let least_free_bytes = volume.free_bytes.map_or(0, |_| quarter.min(max_bytes.saturating_mul(sharers.into())));
        let bytes_between_looks = share.min(max_bytes) / 8;
        Ok(Self { is_local: volume.is_local, layout, max_bytes, limit, least_free_bytes, bytes_between_looks })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TB: u64 = 1_000_000_000_000;

    fn budget(free_bytes: u64, ranks: u32, users_limit: Option<u64>) -> io::Result<DiskBudget> {
        DiskBudget::of(&Volume { is_local: false, free_bytes: Some(free_bytes) }, ranks, users_limit)
    }

    #[test]
    fn a_job_takes_at_most_a_quarter_of_the_free_space() {
        for (free, ranks) in [(TB, 1000), (TB, 100_000), (16_000_000, 1), (4_000_000, 4)] {
            let budget = budget(free, ranks, None).unwrap();
            let taken = u64::from(ranks) * (budget.max_bytes + budget.layout.slot_at(1));
            assert!((free / 5..=free / 4).contains(&taken), "{taken} of {free}");
        }
        assert_eq!(budget(TB, 4, None).unwrap().max_bytes, 2_000_000_000);
        assert_eq!(budget(TB, 1000, Some(TB)).unwrap().max_bytes, TB);
        assert!(budget(500_000, 1, None).is_err());
    }
}
