//! Where functions begin, from the unwind table that even a stripped binary keeps.

use std::fs::File;
use std::path::Path;

use gimli::{BaseAddresses, EhFrameHdr, NativeEndian, Pointer};
use object::{Object, ObjectSection, ReadCache};

/// In ascending order.
pub fn function_starts(path: &Path) -> Option<Vec<u64>> {
    let bytes = ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&bytes).ok()?;
    let section = file.section_by_name(".eh_frame_hdr")?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(section.address());
    let header = EhFrameHdr::new(section.data().ok()?, NativeEndian).parse(&bases, 8).ok()?;
    let table = header.table()?;
    let mut entries = table.iter(&bases);
    let mut starts = Vec::new();
    while let Some((Pointer::Direct(start), _)) = entries.next().ok()? {
        starts.push(start);
    }
    Some(starts)
}
