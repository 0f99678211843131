//! What an archive's global definitions say, with their references followed.

use std::path::Path;

use rankscope_format::record::{Frame, Header};
use rankscope_format::{Function, Members, limits};
use rustc_hash::FxHashMap;

use crate::otf2::vocabulary::{CPU_THREAD, Extra, PARADIGM_MPI, group, role};
use crate::otf2::{Definition, Result, Stamped};

/// Ends a chain of calling contexts that leads back to itself.
const DEEPEST_PATH: usize = 256;
/// EZTrace's own regions, of which the first gives it away.
const EZTRACE_REGIONS: [&str; 2] = ["EZTrace finalize", "Working"];

#[derive(Default)]
pub struct Archive {
    pub ranks: Vec<Process>,
    pub regions: FxHashMap<u32, Region>,
    pub groups: FxHashMap<u32, Group>,
    /// Each with its name and its one or two groups.
    pub comms: FxHashMap<u32, (String, u32, Option<u32>)>,
    /// Each with its name and communicator.
    pub windows: FxHashMap<u32, (String, u32)>,
    pub world: Option<u32>,
    /// EZTrace counts time from each process's own start, and leaves out the messages of some calls.
    pub is_from_eztrace: bool,
    contexts: FxHashMap<u32, (Frame, u32)>,
    extras: FxHashMap<u32, Extra>,
    ticks_per_second: u64,
    offset: u64,
    started_unix_s: u64,
    name: String,
}

pub struct Process {
    host: String,
    /// The main thread first.
    pub locations: Vec<Location>,
}

#[derive(Clone, Copy)]
pub struct Location {
    pub id: u64,
    pub events: u64,
}

pub enum Region {
    Mpi(Function),
    User(Frame),
    /// The tool's own, or an MPI function that we do not record.
    Ignored,
}

pub struct Group {
    /// `None` for the group of whoever uses it.
    pub members: Option<Members>,
    pub events_name_world_ranks: bool,
}

impl Archive {
    pub fn of(definitions: Vec<Definition>, anchor: &Path) -> Result<Self> {
        let (mut strings, mut nodes, mut node_of) = (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
        let (mut region_names, mut sources) = (FxHashMap::default(), FxHashMap::default());
        for definition in &definitions {
            match *definition {
                Definition::String { id, ref text } => _ = strings.insert(id, text.as_str()),
                Definition::SystemTreeNode { id, name, .. } => _ = nodes.insert(id, name),
                Definition::LocationGroup { id, node, .. } => _ = node_of.insert(id, node),
                Definition::Region { id, name, .. } => _ = region_names.insert(id, name),
                Definition::SourceCodeLocation { id, file, line } => _ = sources.insert(id, (file, line)),
                _ => {}
            }
        }
        let text = |id: u32| strings.get(&id).copied().unwrap_or("");
        let frame = |name, file, line| Frame::Named { function: text(name).into(), file: text(file).into(), line };
        let is_from_eztrace = strings.values().any(|&text| text == EZTRACE_REGIONS[0]);
        let mut archive = Self { is_from_eztrace, name: anchor.display().to_string(), ..Self::default() };
        let (mut world, mut process_of) = (&[][..], FxHashMap::default());
        let mut threads: FxHashMap<u32, Vec<Location>> = FxHashMap::default();
        for definition in &definitions {
            match *definition {
                Definition::ClockProperties { ticks_per_second, offset, unix_ns, .. } => {
                    (archive.ticks_per_second, archive.offset) = (ticks_per_second, offset);
                    archive.started_unix_s = if unix_ns == u64::MAX { 0 } else { unix_ns / 1_000_000_000 };
                }
                Definition::Attribute { id, name, .. } => {
                    archive.extras.extend(Extra::ALL.iter().find(|row| row.1 == text(name)).map(|row| (id, row.0)))
                }
                Definition::Location { id, kind: CPU_THREAD, events, process, .. } => {
                    process_of.insert(id, process);
                    threads.entry(process).or_default().push(Location { id, events });
                }
                Definition::Region { id, name, role, paradigm, file, line, .. } => {
                    let is_ignored = paradigm == PARADIGM_MPI
                        || role == role::ARTIFICIAL
                        || (is_from_eztrace && EZTRACE_REGIONS.contains(&text(name)));
                    let other = || if is_ignored { Region::Ignored } else { Region::User(frame(name, file, line)) };
                    archive.regions.insert(id, function_named(text(name)).map_or_else(other, Region::Mpi));
                }
                Definition::CallingContext { id, region, source, parent } => {
                    let (file, line) = sources.get(&source).copied().unwrap_or((u32::MAX, 0));
                    let name = region_names.get(&region).copied().unwrap_or(u32::MAX);
                    archive.contexts.insert(id, (frame(name, file, line), parent));
                }
                Definition::Group { kind: group::WORLD, paradigm: PARADIGM_MPI, ref members, .. } => world = members,
                Definition::Group { id, kind: kind @ (group::RANKS | group::SELF), flags, ref members, .. } => {
                    let ranks = members.iter().map(|&rank| rank.min(limits::RANKS.into()) as i32);
                    let members = (kind == group::RANKS).then(|| ranks.collect());
                    let events_name_world_ranks = flags & group::GLOBAL_MEMBERS != 0;
                    archive.groups.insert(id, Group { members, events_name_world_ranks });
                }
                Definition::Comm { id, name, group, .. } => {
                    archive.world = archive.world.or((text(name) == "MPI_COMM_WORLD").then_some(id));
                    archive.comms.insert(id, (text(name).into(), group, None));
                }
                Definition::InterComm { id, name, first, second, .. } => {
                    archive.comms.insert(id, (text(name).into(), first, Some(second)));
                }
                Definition::RmaWin { id, name, comm, .. } => _ = archive.windows.insert(id, (text(name).into(), comm)),
                _ => {}
            }
        }
        if world.is_empty() || archive.ticks_per_second == 0 {
            return Err(format!("it defines no {}", if world.is_empty() { "MPI ranks" } else { "clock" }));
        }
        for main in world {
            let process = process_of.get(main).ok_or_else(|| format!("location {main} is not defined"))?;
            let mut locations = threads.remove(process).ok_or("two ranks share a process")?;
            locations.sort_by_key(|location| location.id != *main);
            let host = node_of.get(process).and_then(|node| nodes.get(node)).map_or("", |&name| text(name));
            archive.ranks.push(Process { host: host.into(), locations });
        }
        Ok(archive)
    }

    pub fn ns(&self, tick: u64) -> u64 {
        let ns = u128::from(tick.saturating_sub(self.offset)) * 1_000_000_000 / u128::from(self.ticks_per_second);
        ns.min(u128::from(limits::TICK.0 / 2)) as u64
    }

    pub fn header(&self, rank: u32) -> Header {
        Header {
            rank,
            ranks: self.ranks.len() as u32,
            host: self.ranks[rank as usize].host.clone(),
            clock: if self.is_from_eztrace { rank.to_string() } else { String::new() },
            command: vec![self.name.clone()],
            started_unix_s: self.started_unix_s,
            ..Header::default()
        }
    }

    pub fn extra(&self, event: &Stamped, extra: Extra) -> Option<u64> {
        event.attributes.iter().find(|(id, _)| self.extras.get(id) == Some(&extra)).map(|&(_, value)| value)
    }

    /// The caller first.
    pub fn call_path(&self, context: u32) -> Vec<Frame> {
        let chain = std::iter::successors(self.contexts.get(&context), |(_, parent)| self.contexts.get(parent));
        chain.take(DEEPEST_PATH).map(|(frame, _)| frame.clone()).collect()
    }
}

/// Also in Fortran's spellings, such as `mpi_send_`.
fn function_named(name: &str) -> Option<Function> {
    let rest = name.to_ascii_lowercase();
    let (initial, rest) = rest.strip_prefix("mpi_")?.trim_end_matches('_').split_at_checked(1)?;
    Function::recorded(&format!("MPI_{}{rest}", initial.to_ascii_uppercase()))
}
