//! A trace folder as one file: a zip archive whose entries are not compressed, so that they can be read in place.
//!
//! Zip checks each entry's bytes but not its list of entries, where one flipped bit could hide a rank. So the
//! archive's comment holds a CRC-32 of all names and sizes, after the words that mark it as a pack.

use std::collections::HashMap;
use std::io::{self, Read, Write};

use rawzip::{CompressionMethod, ReaderAt, ZipArchive, ZipArchiveEntryWayfinder, ZipArchiveWriter, ZipEntry};

use super::StoreError;
use crate::frame::envelope::is_intact;
use crate::limits;
use crate::read_at::ReadAt;

const COMMENT: &str = "Rankscope pack ";
const VERSION: u32 = 1;
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// How far from the end to look for zip's last record, which the comment follows.
const END_BYTES: u64 = 256;
/// Room for zip's record of any entry of ours.
const BUFFER_BYTES: usize = 64 << 10;
/// Three files a rank, and those of the job.
const MOST_ENTRIES: u64 = 3 * limits::RANKS as u64 + 64;

type Archive = ZipArchive<Box<dyn ReaderAt + Send + Sync>>;

pub struct Pack {
    archive: Archive,
    entries: HashMap<String, (ZipArchiveEntryWayfinder, u32)>,
}

impl Pack {
    /// Reads the list of entries, and none of their bytes.
    pub fn open(bytes: impl ReaderAt + Send + Sync + 'static, size: u64) -> Result<Self, StoreError> {
        let mut start = [0; ZIP_MAGIC.len()];
        if bytes.read_at(&mut start, 0)? < start.len() || start != ZIP_MAGIC {
            return Err(StoreError::Foreign);
        }
        let (mut buffer, locator) = (vec![0; BUFFER_BYTES], ZipArchive::with_max_search_space(END_BYTES));
        let archive: Archive =
            locator.locate_in_reader(Box::new(bytes) as _, &mut buffer, size).map_err(|(_, error)| zip_error(error))?;
        let checksum = checksum_in_comment(&archive)?;

        let (mut entries, mut listing, mut bytes_left) = (HashMap::new(), Vec::new(), size);
        let mut records = archive.entries(&mut buffer);
        while let Some(record) = records.next_entry().map_err(zip_error)? {
            let name = String::from_utf8_lossy(record.file_path().as_ref()).into_owned();
            let bytes = record.compressed_size_hint();
            check_size(&name, bytes)?;
            // Entries that overlap could claim any multiple of the file.
            bytes_left = bytes_left.checked_sub(bytes).ok_or_else(|| damaged("it lists more bytes than it has"))?;
            if record.compression_method() != CompressionMethod::STORE || record.uncompressed_size_hint() != bytes {
                return Err(damaged(format!("{name} is marked as compressed")));
            }
            if entries.len() as u64 == MOST_ENTRIES {
                return Err(damaged("it lists more files than a trace can have"));
            }
            add_to_listing(&mut listing, &name, bytes);
            if entries.insert(name, (record.wayfinder(), record.crc32())).is_some() {
                return Err(damaged("it lists a file twice"));
            }
        }
        if !is_intact(&listing, checksum) {
            return Err(damaged("its list of files fails its checksum"));
        }
        Ok(Self { archive, entries })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    fn entry(&self, name: &str) -> Result<(ZipEntry<'_, impl ReaderAt>, u32), StoreError> {
        let &(place, checksum) = self.entries.get(name).ok_or(io::Error::from(io::ErrorKind::NotFound))?;
        Ok((self.archive.get_entry(place).map_err(zip_error)?, checksum))
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>, StoreError> {
        let (entry, checksum) = self.entry(name)?;
        let (start, end) = entry.compressed_data_range();
        let mut bytes = Vec::new();
        bytes.try_reserve_exact((end - start) as usize).map_err(io::Error::from)?;
        entry.reader().read_to_end(&mut bytes)?;
        if bytes.len() as u64 != end - start || !is_intact(&bytes, checksum) {
            return Err(damaged(format!("{name} fails its checksum")));
        }
        Ok(bytes)
    }

    /// For reading parts of an entry. Only the checksums inside it guard those.
    pub fn open_entry(&self, name: &str) -> Result<impl ReadAt + use<'_>, StoreError> {
        let (start, end) = self.entry(name)?.0.compressed_data_range();
        Ok(Entry { archive: &self.archive, start, size: end - start })
    }
}

struct Entry<'a> {
    archive: &'a Archive,
    start: u64,
    size: u64,
}

impl ReadAt for Entry<'_> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.size)
    }

    fn fill(&self, buffer: &mut [u8], at: u64) -> io::Result<()> {
        if at.saturating_add(buffer.len() as u64) > self.size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.archive.get_ref().read_exact_at(buffer, self.start + at)
    }
}

pub struct PackWriter<W> {
    archive: ZipArchiveWriter<W>,
    listing: Vec<u8>,
}

impl<W: Write> PackWriter<W> {
    pub fn new(out: W) -> Self {
        Self { archive: ZipArchiveWriter::new(out), listing: Vec::new() }
    }

    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<(), StoreError> {
        check_size(name, bytes.len() as u64)?;
        add_to_listing(&mut self.listing, name, bytes.len() as u64);
        let file = self.archive.new_file(name).compression_method(CompressionMethod::STORE);
        let (mut entry, settings) = file.start().map_err(write_error)?;
        let mut data = settings.wrap(&mut entry);
        data.write_all(bytes)?;
        let (_, descriptor) = data.finish().map_err(write_error)?;
        entry.finish(descriptor).map_err(write_error)?;
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.archive.set_comment(format!("{COMMENT}{VERSION} {:08x}", crc32fast::hash(&self.listing)));
        self.archive.finish().map_err(write_error)
    }
}

fn add_to_listing(listing: &mut Vec<u8>, name: &str, bytes: u64) {
    listing.extend(name.as_bytes().iter().chain(&bytes.to_le_bytes()));
}

fn checksum_in_comment(archive: &Archive) -> Result<u32, StoreError> {
    let mut comment = Vec::new();
    archive.comment().read_to_end(&mut comment)?;
    if archive.comment().remaining() != comment.len() as u64 {
        return Err(damaged(CUT_OFF));
    }
    let comment = String::from_utf8_lossy(&comment);
    let rest = comment.strip_prefix(COMMENT).ok_or(StoreError::Foreign)?;
    let (version, checksum) = rest.split_once(' ').unwrap_or((rest, ""));
    match (version.parse(), u32::from_str_radix(checksum, 16)) {
        (Ok(VERSION), Ok(checksum)) => Ok(checksum),
        (Ok(newer), _) if newer > VERSION => Err(StoreError::Newer(newer)),
        _ => Err(damaged("its last bytes are garbled")),
    }
}

fn check_size(name: &str, bytes: u64) -> Result<(), StoreError> {
    let limit = if name.ends_with(".trace") { limits::PACKED_TRACE_BYTES } else { limits::PACKED_OTHER_BYTES };
    if bytes > limit { Err(StoreError::TooLarge { name: name.into(), bytes, limit }) } else { Ok(()) }
}

const CUT_OFF: &str = "its end is missing, as after an interrupted copy";

fn damaged(cause: impl Into<String>) -> StoreError {
    StoreError::Damaged(cause.into())
}

fn zip_error(error: rawzip::Error) -> StoreError {
    match error.into_kind() {
        rawzip::ErrorKind::MissingEndOfCentralDirectory => damaged(CUT_OFF),
        // An offset beyond the file, or beyond what the system can seek to.
        rawzip::ErrorKind::IO(error)
            if !matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidInput) =>
        {
            error.into()
        }
        _ => damaged("its list of files does not match its content"),
    }
}

fn write_error(error: rawzip::Error) -> io::Error {
    match error.into_kind() {
        rawzip::ErrorKind::IO(error) => error,
        other => io::Error::other(other.to_string()),
    }
}
