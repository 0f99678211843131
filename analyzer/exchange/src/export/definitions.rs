//! The global definitions. Each is numbered and listed when first needed, after all that it refers to.

use rankscope_format::record::CommunicatorKind;
use rankscope_format::{Class, Collective, Function};
use rankscope_graph::Run;
use rankscope_model::{Arguments, Ns, Peer, Place, SiteId};
use rankscope_present::describe;
use rustc_hash::FxHashMap;

use crate::otf2::Definition;
use crate::otf2::vocabulary::{self as words, Extra, PARADIGM_MPI, UNDEFINED, group, role};

pub struct Definitions<'a> {
    run: &'a Run,
    list: Vec<Definition>,
    /// By the definition with 0 for its own number.
    numbers: FxHashMap<Definition, u32>,
    counts: FxHashMap<std::mem::Discriminant<Definition>, u32>,
    sites: FxHashMap<SiteId, (u32, Option<u32>)>,
    comms: Vec<Option<References>>,
    positions: FxHashMap<u32, FxHashMap<i32, u32>>,
}

/// OTF2's numbers for one of the run's communicators.
#[derive(Clone, Copy)]
pub struct References {
    pub comm: u32,
    pub window: Option<u32>,
}

impl<'a> Definitions<'a> {
    pub fn new(run: &'a Run) -> Self {
        let (list, numbers, counts, sites, comms, positions) = Default::default();
        let mut this = Self { run, list, numbers, counts, sites, comms, positions };
        let visits = run.ranks.numbered().flat_map(|(rank, _)| rank.slices()).map(|slice| slice.times.end);
        let length = visits.fold(run.last_event, Ns::max).0 + 1;
        let unix_ns =
            Some(run.job.started_unix_s.saturating_mul(1_000_000_000)).filter(|&ns| ns > 0).unwrap_or(u64::MAX);
        this.list.push(Definition::ClockProperties { ticks_per_second: 1_000_000_000, offset: 0, length, unix_ns });
        let (empty, name) = (this.string(""), this.string("MPI"));
        this.list.push(Definition::Paradigm { paradigm: PARADIGM_MPI, name, class: words::PARADIGM_CLASS_PROCESS });
        for &(extra, name, description) in Extra::ALL {
            let (name, description) = (this.string(name), this.string(description));
            this.list.push(Definition::Attribute { id: extra as u32, name, description, kind: extra.kind() });
        }
        let members = this.define_locations();
        let (kind, paradigm) = (group::WORLD, PARADIGM_MPI);
        this.number(|id| Definition::Group { id, name: empty, kind, paradigm, flags: 0, members: members.clone() });
        this.define_comms();
        this
    }

    fn number(&mut self, make: impl Fn(u32) -> Definition) -> u32 {
        *self.numbers.entry(make(0)).or_insert_with_key(|key| {
            let count = self.counts.entry(std::mem::discriminant(key)).or_default();
            self.list.push(make(*count));
            *count += 1;
            *count - 1
        })
    }

    fn string(&mut self, text: &str) -> u32 {
        self.number(|id| Definition::String { id, text: text.into() })
    }

    fn node(&mut self, name: &str, class: &str, parent: u32) -> u32 {
        let (name, class) = (self.string(name), self.string(class));
        self.number(|id| Definition::SystemTreeNode { id, name, class, parent })
    }

    /// Returns each rank's first.
    fn define_locations(&mut self) -> Vec<u64> {
        let machine = self.node("machine", "machine", UNDEFINED);
        let (mut firsts, mut id) = (Vec::new(), 0);
        for (rank, process) in self.run.ranks.all_metadata().zip(0..) {
            let (node, name) =
                (self.node(&rank.header.host, "node", machine), self.string(&format!("MPI Rank {process}")));
            self.list.push(Definition::LocationGroup {
                id: process,
                name,
                kind: words::PROCESS,
                node,
                creator: UNDEFINED,
            });
            firsts.push(id);
            for thread in 0..rank.threads.len().max(1) {
                let name = self.string(&format!("Thread {thread}"));
                self.list.push(Definition::Location { id, name, kind: words::CPU_THREAD, events: 0, process });
                id += 1;
            }
        }
        firsts
    }

    /// Communicators that reach into another job are left out, since OTF2 cannot name their members.
    fn define_comms(&mut self) {
        let run = self.run;

        let (mut id, mut windows) = (0, 0..);
        for (comm, number) in run.comms.iter().zip(0..) {
            if number == Arguments::NO_COMM || comm.ranks().any(|rank| rank.index() >= run.ranks.count()) {
                self.comms.push(None);
                continue;
            }
            let (name, first) =
                (self.string(&describe::comm(run, number)), self.group(comm.members.iter().map(i64::from)));
            let definition = if comm.remote.is_empty() {
                Definition::Comm { id, name, group: first, parent: UNDEFINED, flags: 0 }
            } else {
                let second = self.group(comm.remote.iter().map(i64::from));
                Definition::InterComm { id, name, first, second, common: UNDEFINED, flags: 0 }
            };
            self.list.push(definition);
            let window = if comm.kind == CommunicatorKind::Window { windows.next() } else { None };
            self.list.extend(window.map(|window| Definition::RmaWin { id: window, name, comm: id, flags: 0 }));
            self.comms.push(Some(References { comm: id, window }));
            id += 1;
        }
    }

    pub fn comm(&self, comm: u32) -> Option<References> {
        self.comms[comm as usize]
    }

    /// A world rank's position in its group of the communicator.
    pub fn position(&mut self, comm: u32, peer: Peer) -> Option<u32> {
        let (rank, groups) = (peer.rank()?.0 as i32, &self.run.comms[comm as usize]);
        let all = || groups.members.iter().zip(0..).chain(groups.remote.iter().zip(0..)).collect();
        self.positions.entry(comm).or_insert_with(all).get(&rank).copied()
    }

    /// Of world ranks.
    pub fn group(&mut self, ranks: impl Iterator<Item = i64>) -> u32 {
        let members: Vec<u64> = ranks.filter_map(|rank| rank.try_into().ok()).collect();
        let (name, kind, paradigm) = (self.string(""), group::RANKS, PARADIGM_MPI);
        self.number(|id| Definition::Group { id, name, kind, paradigm, flags: 0, members: members.clone() })
    }

    fn region(&mut self, name: &str, file: &str, role: u8, paradigm: u8) -> u32 {
        let (name, file, description) = (self.string(name), self.string(file), self.string(""));
        let (symbol, flags, line, last_line) = (name, 0, 0, 0);
        self.number(|id| Definition::Region {
            id,
            name,
            symbol,
            description,
            role,
            paradigm,
            flags,
            file,
            line,
            last_line,
        })
    }

    pub fn user_region(&mut self, region: u32) -> u32 {
        self.region(&self.run.regions[region as usize].name, "", role::FUNCTION, words::PARADIGM_USER)
    }

    /// The region of a site's function, and the calling context of its caller.
    pub fn site(&mut self, site: SiteId) -> (u32, Option<u32>) {
        if let Some(&known) = self.sites.get(&site) {
            return known;
        }
        let (run, function) = (self.run, self.run.function(site));
        let region = self.region(function.name(), "MPI", role_of(function), PARADIGM_MPI);
        let outermost_first = Vec::from_iter(run.call_path(site)).into_iter().rev();
        let context = outermost_first.fold(None, |parent, place| Some(self.context(place, parent)));
        *self.sites.entry(site).or_insert((region, context))
    }

    fn context(&mut self, place: &Place, parent: Option<u32>) -> u32 {
        let region = self.region(&place.function, &place.path, role::FUNCTION, words::PARADIGM_SAMPLING);
        let file = self.string(&place.path);
        let source = self.number(|id| Definition::SourceCodeLocation { id, file, line: place.line });
        self.number(|id| Definition::CallingContext { id, region, source, parent: parent.unwrap_or(UNDEFINED) })
    }

    pub fn finish(mut self, event_counts: &[u64]) -> Vec<Definition> {
        for definition in &mut self.list {
            if let Definition::Location { id, events, .. } = definition {
                *events = event_counts[*id as usize];
            }
        }
        self.list
    }
}

fn role_of(function: Function) -> u8 {
    use Class::*;
    match function.class() {
        _ if function.is_io() => role::FILE_IO,
        Send | Receive | SendReceive | MatchedReceive | Probe => role::POINT_TO_POINT,
        Collective(self::Collective::Barrier) => role::BARRIER,
        Collective(self::Collective::Broadcast | self::Collective::Scatter) => role::ONE_TO_ALL,
        Collective(self::Collective::Gather | self::Collective::Reduce) => role::ALL_TO_ONE,
        Collective(self::Collective::Scan) | Derive | Join | Free => role::OTHER_COLLECTIVE,
        Collective(_) => role::ALL_TO_ALL,
        Access => role::RMA,
        _ => role::FUNCTION,
    }
}
