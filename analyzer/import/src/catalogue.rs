//! The code and scopes of some ranks under one numbering, before they have names.

use rankscope_format::record::{Frame, ModuleFile};
use rankscope_format::{Function, RankTrace};
use rankscope_model::{Number, Numbered, Scope};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::job_files::JobFiles;
use crate::names::{self, Modules, Resolved};
use crate::options::LoadOptions;

/// From one rank's numbers to those of a catalogue, and later to the run's.
#[derive(Default)]
pub struct Numbering {
    pub sites: FxHashMap<u32, u32>,
    pub scopes: FxHashMap<u32, u32>,
    /// By module and address.
    pub codes: FxHashMap<(u32, u64), u32>,
    pub regions: FxHashMap<u32, u32>,
}

/// The new number of each site, scope, code and region.
pub struct Renumbering(pub [Vec<u32>; 4]);

impl Numbering {
    pub fn renumber(&mut self, Renumbering([sites, scopes, codes, regions]): &Renumbering) {
        self.sites.values_mut().for_each(|site| *site = sites[*site as usize]);
        self.scopes.values_mut().for_each(|scope| *scope = scopes[*scope as usize]);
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
    pub scopes: Vec<(Scope, Option<u32>)>,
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
        for scope in &trace.scopes {
            let new = || {
                let (members, remote) = (scope.members.clone(), scope.remote.clone());
                let made_at = numbering.sites.get(&scope.site).copied();
                (Scope { kind: scope.kind, name: String::new(), members, remote, site: 0 }, made_at)
            };
            let number = self.number_scope(scope.identity, new);
            numbering.scopes.insert(scope.id, number);
        }
        for (scope, name) in &trace.scope_names {
            numbering.scopes.get(scope).into_iter().for_each(|&scope| self.name_scope(scope, name));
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
        let number_scope = |((scope, made_at), identity): ((Scope, Option<u32>), u64)| {
            let name = scope.name.clone();
            let number = self.number_scope(identity, || (scope, made_at.map(|site| sites[site as usize])));
            self.name_scope(number, &name);
            number
        };
        let scopes = other.scopes.into_iter().zip(other.identities).map(number_scope).collect();
        Renumbering([sites, scopes, codes, regions])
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

    fn number_scope(&mut self, identity: u64, new: impl FnOnce() -> (Scope, Option<u32>)) -> u32 {
        let number = self.identities.number(&identity);
        self.scopes.extend((number as usize == self.scopes.len()).then(new));
        number
    }

    /// The last name given is kept.
    fn name_scope(&mut self, scope: u32, name: &str) {
        if !name.is_empty() {
            self.scopes[scope as usize].0.name = name.into();
        }
    }
}
