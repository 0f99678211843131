//! The code and communicators of some ranks under one numbering, before they have names.

use rankscope_format::record::samples::{SampledCode, StackNode, ThreadState};
use rankscope_format::record::{Frame, ModuleFile};
use rankscope_format::{Function, RankTrace};
use rankscope_model::{Communicator, Number, Numbered, SiteId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::job_files::JobFiles;
use crate::names::{self, Modules, Resolved};
use crate::options::LoadOptions;
use crate::rank_codes::RankCodes;

/// From one rank's numbers to those of a catalogue, and later to the run's.
#[derive(Default)]
pub struct Numbering {
    pub sites: FxHashMap<u32, u32>,
    pub comms: FxHashMap<u32, u32>,
    /// By index of [`RankCodes`].
    pub codes: Vec<u32>,
    /// Indexes `codes`.
    pub crash: Option<u32>,
    pub regions: FxHashMap<u32, u32>,
}

/// The new number of each site, communicator, code and region.
pub struct Renumbering(pub [Vec<u32>; 4]);

impl Numbering {
    pub fn renumber(&mut self, Renumbering([sites, comms, codes, regions]): &Renumbering) {
        self.sites.values_mut().for_each(|site| *site = sites[*site as usize]);
        self.comms.values_mut().for_each(|comm| *comm = comms[*comm as usize]);
        self.codes.iter_mut().for_each(|code| *code = codes[*code as usize]);
        self.regions.values_mut().for_each(|region| *region = regions[*region as usize]);
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CatalogueCode {
    pub stack: u32,
    pub state: ThreadState,
    pub file: String,
    /// The outermost first.
    pub regions: Vec<u32>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Catalogue {
    pub modules: Modules,
    /// The ranks' distinct command lines, which may tell where a module is.
    pub commands: Numbered<Vec<String>>,
    pub frames: Numbered<Frame>,
    /// With their frames.
    pub sites: Numbered<(Function, Vec<u32>)>,
    /// The prefix tree of sampled stacks: caller and frame. Node `n` is at index `n - 1`, and 0 is the empty stack.
    pub nodes: Numbered<(u32, u32)>,
    pub codes: Numbered<CatalogueCode>,
    /// By their frames.
    pub regions: Numbered<u32>,
    /// By region: the frames from which it was first begun.
    pub begun_at: Vec<Vec<u32>>,
    /// Indexes `regions`.
    pub throttled: Vec<u32>,
    identities: Numbered<u64>,
    /// By identity, each with the site that made it.
    pub comms: Vec<(Communicator, Option<u32>)>,
}

impl Catalogue {
    pub fn add(&mut self, trace: &RankTrace, codes: &RankCodes) -> Numbering {
        let modules: FxHashMap<u32, u32> =
            trace.modules.iter().map(|module| (module.id, self.modules.number(&module.file))).collect();
        let functions: FxHashMap<_, _> = trace.interpreted_functions.iter().map(|it| (it.id, it)).collect();
        self.add_command(&trace.header.command);
        let mut numbering = Numbering { crash: codes.crash, ..Numbering::default() };
        let mut number_frame = |frame: &Frame| match *frame {
            Frame::Code { module, svma } => {
                let module =
                    modules.get(&module).copied().unwrap_or_else(|| self.modules.number(&ModuleFile::default()));
                self.frames.number(&Frame::Code { module, svma })
            }
            Frame::Interpreted { function, line } => {
                self.frames.number(&functions.get(&function).map_or(Frame::Cut, |it| Frame::Named {
                    function: it.name.clone(),
                    file: it.file.clone(),
                    line,
                }))
            }
            Frame::Named { .. } | Frame::Cut => self.frames.number(frame),
        };
        for site in &trace.sites {
            let function = Function::named(&site.function).unwrap_or(Function::Unknown);
            let path = site.path.iter().map(&mut number_frame).collect();
            numbering.sites.insert(site.id, self.sites.number(&(function, path)));
        }
        for region in &trace.regions {
            let number = self.regions.number(&number_frame(&region.frame));
            let begun_at = || region.begun_at.iter().map(&mut number_frame).collect();
            self.begun_at.extend((number as usize == self.begun_at.len()).then(begun_at));
            numbering.regions.insert(region.id, number);
        }
        let mut nodes = vec![0];
        for StackNode { caller, frame } in &trace.sampled.nodes {
            nodes.push(self.nodes.number(&(nodes[*caller as usize], number_frame(frame))) + 1);
        }
        for (SampledCode { stack, state, file }, regions) in &codes.all {
            let regions = regions.iter().map(|region| numbering.regions[region]).collect();
            let code = CatalogueCode { stack: nodes[*stack as usize], state: *state, file: file.clone(), regions };
            numbering.codes.push(self.codes.number(&code));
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
            _ => self.frames.number(frame),
        };
        let frames: Vec<u32> = other.frames.iter().map(number_frame).collect();
        let frame = |&frame: &u32| frames[frame as usize];
        let number_site =
            |(function, path): &(_, Vec<u32>)| self.sites.number(&(*function, path.iter().map(frame).collect()));
        let sites: Vec<u32> = other.sites.iter().map(number_site).collect();

        let regions: Vec<u32> = other.regions.iter().map(|region| self.regions.number(&frame(region))).collect();
        for (&number, begun_at) in regions.iter().zip(&other.begun_at) {
            self.begun_at
                .extend((number as usize == self.begun_at.len()).then(|| begun_at.iter().map(frame).collect()));
        }
        let mut nodes = vec![0];
        for (caller, own) in &other.nodes {
            nodes.push(self.nodes.number(&(nodes[*caller as usize], frame(own))) + 1);
        }
        let number_code = |code: CatalogueCode| {
            let regions = code.regions.iter().map(|&region| regions[region as usize]).collect();
            self.codes.number(&CatalogueCode { stack: nodes[code.stack as usize], regions, ..code })
        };
        let codes = other.codes.into_iter().map(number_code).collect();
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
