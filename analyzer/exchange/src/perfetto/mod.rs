//! Perfetto out: a process for each rank, and a track for each of its threads.

mod messages;
mod names;
mod slices;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use rankscope_graph::Run;
use rankscope_model::Kind;
use rayon::prelude::*;

use self::messages::*;
use self::names::Names;
use self::slices::{Track, flows};
use crate::Error;
use crate::nesting::{self, Step};

/// So many steps are encoded at once, in stretches that go to different threads.
const BATCH_STEPS: usize = 1 << 15;
const STRETCH_STEPS: usize = 1 << 10;

pub fn write_perfetto(run: &Run, path: &Path) -> Result<(), Error> {
    write(run, path).map_err(|error| Error::Unwritable(error.to_string()))
}

fn write(run: &Run, path: &Path) -> io::Result<()> {
    let file = &mut BufWriter::new(File::create_new(path)?);
    let (names, interned) = Names::of(run);
    let interned_data = Some(Box::new(interned));
    write_packet(file, TracePacket { interned_data, sequence_flags: STATE_CLEARED, ..Default::default() })?;
    let mut uuid = 0;
    for (rank, number) in run.ranks.numbered() {
        let (sent, received) = rayon::join(|| flows(run, number, Kind::Send), || flows(run, number, Kind::Receive));
        uuid += 1;
        // Real ids repeat across hosts. These rise with the rank, and the main thread's equals its process's.
        let pid = uuid as i32;
        let process = ProcessDescriptor { pid, process_name: format!("rank {number} on {}", rank.header.host) };
        describe(file, TrackDescriptor { uuid, process: Some(process), thread: None })?;
        for index in 0..rank.threads.len() {
            uuid += 1;
            let thread = ThreadDescriptor { pid, tid: pid + index as i32, thread_name: format!("thread {index}") };
            describe(file, TrackDescriptor { uuid, process: None, thread: Some(thread) })?;
            let track = Track { run, rank, names: &names, sent: &sent, received: &received, uuid };
            write_steps(file, &track, nesting::steps(rank, index))?;
        }
    }
    file.flush()
}

fn describe(file: &mut impl Write, track: TrackDescriptor) -> io::Result<()> {
    write_packet(file, TracePacket { track_descriptor: Some(Box::new(track)), ..Default::default() })
}

fn write_packet(file: &mut impl Write, packet: TracePacket) -> io::Result<()> {
    let mut bytes = Vec::new();
    packet.put(&mut bytes);
    file.write_all(&bytes)
}

/// Each batch is written while the next is encoded.
fn write_steps(file: &mut BufWriter<File>, track: &Track, mut steps: impl Iterator<Item = Step>) -> io::Result<()> {
    let mut encoded: Vec<Vec<u8>> = Vec::new();
    loop {
        let batch: Vec<Step> = steps.by_ref().take(BATCH_STEPS).collect();
        let (written, next) = rayon::join(
            || encoded.iter().try_for_each(|bytes| file.write_all(bytes)),
            || batch.par_chunks(STRETCH_STEPS).map(|stretch| track.encode(stretch)).collect(),
        );
        if written.is_err() || batch.is_empty() {
            return written;
        }
        encoded = next;
    }
}
