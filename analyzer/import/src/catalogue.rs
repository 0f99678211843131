//! The code and communicators of some ranks under one numbering, before they have names.

use rankscope_format::record::{Frame, ModuleFile};
use rankscope_format::{Function, RankTrace};
use rankscope_model::{Communicator, Number, Numbered, SiteId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::job_files::JobFiles;
use crate::names::{self, Modules, Resolved};
use crate::options::LoadOptions;

/// From one rank's numbers to those of a catalogue, and later to the run's.
#[derive(Default)]
pub struct Numbering {
    pub sites: FxHashMap<u32, u32>,
    pub comms: FxHashMap<u32, u32>,
    /// By module and address.
    pub codes: FxHashMap<(u32, u64), u32>,
    pub regions: FxHashMap<u32, u32>,
}

/// The new number of each site, communicator, code and region.
pub struct Renumbering(pub [Vec<u32>; 4]);

impl Numbering {
    pub fn renumber(&mut self, Renumbering([sites, comms, codes, regions]): &Renumbering) {
        self.sites.values_mut().for_each(|site| *site = sites[*site as usize]);
        self.comms.values_mut().for_each(|comm| *comm = comms[*comm as usize]);
        self.codes.values_mut().for_each(|code| *code = codes[*code as usize]);
        self.regions.values_mut().for_each(|region| *region = regions[*region as usize]);
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Catalogue {
    pub modules: Modules,
    /// The ranks' distinct command lines, which may tell where a module is.
    pub commands: Numbered<Vec<String>>,
    pub frames: Numbered<Frame>,
    /// With their frames, as are the next two.
    pub sites: Numbered<(Function, Vec<u32>)>,
    pub codes: Numbered<u32>,
    pub regions: Numbered<u32>,
    /// Indexes `regions`.
    pub throttled: Vec<u32>,
    identities: Numbered<u64>,
    /// By identity, each with the site that made it.
    pub comms: Vec<(Communicator, Option<u32>)>,
}

impl Catalogue {
    pub fn add(&mut self, trace: &RankTrace) -> Numbering {
        let modules: FxHashMap<u32, u32> =
            trace.modules.iter().map(|module| (module.id, self.modules.number(&module.file))).collect();
        self.add_command(&trace.header.command);
        let mut numbering = Numbering::default();
        let mut number_frame = |frame: &Frame| match *frame {
            Frame::Code { module, svma } => {
                let module =
                    modules.get(&module).copied().unwrap_or_else(|| self.modules.number(&ModuleFile::default()));
                self.frames.number(&Frame::Code { module, svma })
            }
            Frame::Named { .. } => self.frames.number(frame),
        };
        for site in &trace.sites {
            let function = Function::named(&site.function).unwrap_or(Function::Unknown);
            let path = site.path.iter().map(&mut number_frame).collect();
            numbering.sites.insert(site.id, self.sites.number(&(function, path)));
        }
        for sample in trace.os_threads.iter().flat_map(|thread| &thread.samples) {
            let (module, svma) = (sample.module, sample.svma);
            let number = || self.codes.number(&number_frame(&Frame::Code { module, svma }));
            numbering.codes.entry((module, svma)).or_insert_with(number);
        }
        for region in &trace.regions {
            numbering.regions.insert(region.id, self.regions.number(&number_frame(&region.frame)));
        }
        self.throttled.extend(trace.throttled.iter().filter_map(|region| numbering.regions.get(region)));
        for comm in &trace.comms {
            let new = || {
                let (members, remote) = (comm.members.clone(), comm.remote.clone());
                let made_at = numbering.sites.get(&comm.site).copied();
                (Communicator { kind: comm.kind, name: String::new(), members, remote, site: SiteId::TRACER }, made_at)
            };
            let number = self.number_comm(comm.identity, new);
            numbering.comms.insert(comm.id, number);
        }
        for (comm, name) in &trace.comm_names {
            numbering.comms.get(comm).into_iter().for_each(|&comm| self.name_comm(comm, name));
        }
        numbering
    }

    /// As if the other's ranks had been added one by one.
    pub fn absorb(&mut self, other: Self) -> Renumbering {
        let modules: Vec<u32> = other.modules.items.into_iter().map(|module| self.modules.absorb(module)).collect();
        other.commands.iter().for_each(|command| self.add_command(command));
        let number_frame = |frame: &Frame| match *frame {
            Frame::Code { module, svma } => self.frames.number(&Frame::Code { module: modules[module as usize], svma }),
            Frame::Named { .. } => self.frames.number(frame),
        };
        let frames: Vec<u32> = other.frames.iter().map(number_frame).collect();
        let frame = |&frame: &u32| frames[frame as usize];
        let number_site =
            |(function, path): &(_, Vec<u32>)| self.sites.number(&(*function, path.iter().map(frame).collect()));
        let sites: Vec<u32> = other.sites.iter().map(number_site).collect();
        let codes = other.codes.iter().map(|code| self.codes.number(&frame(code))).collect();
        let regions: Vec<u32> = other.regions.iter().map(|region| self.regions.number(&frame(region))).collect();
        self.throttled.extend(other.throttled.iter().map(|&region| regions[region as usize]));
        let number_comm = |((comm, made_at), identity): ((Communicator, Option<u32>), u64)| {
            let name = comm.name.clone();
            let number = self.number_comm(identity, || (comm, made_at.map(|site| sites[site as usize])));
            self.name_comm(number, &name);
            number
        };
        let comms = other.comms.into_iter().zip(other.identities).map(number_comm).collect();
        Renumbering([sites, comms, codes, regions])
    }

    pub fn resolve_names(&self, files: &JobFiles, options: &LoadOptions) -> Resolved {
        let commands = Vec::from_iter(self.commands.iter().cloned());
        names::resolve(&self.modules.items, &self.frames, &commands, files, options)
    }

    /// Each rank may have arguments of its own, and a few lines name all the programs.
    fn add_command(&mut self, command: &Vec<String>) {
        const MOST_COMMANDS: usize = 16;
        if self.commands.len() < MOST_COMMANDS {
            self.commands.number(command);
        }
    }

    fn number_comm(&mut self, identity: u64, new: impl FnOnce() -> (Communicator, Option<u32>)) -> u32 {
        let number = self.identities.number(&identity);
        self.comms.extend((number as usize == self.comms.len()).then(new));
        number
    }

    /// The last name given is kept.
    fn name_comm(&mut self, comm: u32, name: &str) {
        if !name.is_empty() {
            self.comms[comm as usize].0.name = name.into();
        }
    }
}
