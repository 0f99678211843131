//! The run's sites, communicators and code, with their names.

use std::collections::BTreeMap;

use rankscope_format::record::CommunicatorKind;
use rankscope_format::{Arguments, Function, Members, RankTrace};
use rankscope_model::{
    Anomalies, Code, Communicator, Detail, Number, Numbered, Owner, Place, Region, Role, Site, SiteId, Stack, Stacks,
    own_places,
};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::catalogue::{Catalogue, Numbering, Renumbering};
use crate::job_files::JobFiles;
use crate::names::{self, Names};
use crate::options::LoadOptions;
use crate::owners::{Owners, is_openmp_runtime};
use crate::rank_codes::RankCodes;
use crate::sampled_stacks::{SampledStack, StackBuilder, is_in_header};

pub struct Definitions {
    pub sites: Vec<Site>,
    pub comms: Vec<Communicator>,
    pub places: Vec<Place>,
    pub roles: Vec<Role>,
    pub stacks: Stacks,
    pub codes: Vec<Code>,
    pub files: Vec<String>,
    pub regions: Vec<Region>,
    /// As [`Names::originals`].
    pub originals: BTreeMap<String, String>,
}

impl Definitions {
    /// Also gives each of the `traces` its way to the run's numbers.
    pub fn merge(
        traces: &mut [Option<RankTrace>],
        files: &JobFiles,
        options: &LoadOptions,
        anomalies: &mut Anomalies,
    ) -> (Self, Vec<Numbering>) {
        let (workers, mut own, mut all) = (&options.workers, Catalogue::default(), Catalogue::default());
        let codes: Vec<Option<RankCodes>> =
            traces.par_iter_mut().map(|trace| trace.as_mut().map(RankCodes::extract)).collect();
        let add = |(trace, codes): (&Option<RankTrace>, Option<RankCodes>)| {
            trace.as_ref().zip(codes).map_or_else(Numbering::default, |(trace, codes)| own.add(trace, &codes))
        };
        let mut numberings: Vec<Numbering> = traces.iter().zip(codes).map(add).collect();
        let into_all: Vec<Renumbering> = workers.gather(vec![own]).into_iter().map(|part| all.absorb(part)).collect();
        let (named, absent) = workers.broadcast(0, || {
            let resolved = all.resolve_names(files, options);
            (resolved.names, resolved.absent)
        });
        absent.into_iter().for_each(|(anomaly, path)| anomalies.explain(anomaly, Detail::Binary(path)));
        let (definitions, into_run) = Self::named(all, named);
        for numbering in &mut numberings {
            numbering.renumber(&into_all[workers.me]);
            numbering.renumber(&into_run);
            numbering.sites.insert(Arguments::TRACER_SITE, Arguments::TRACER_SITE);
        }
        (definitions, numberings)
    }

    /// What differs in address but not in name becomes one.
    fn named(catalogue: Catalogue, Names { places: named, originals }: Names) -> (Self, Renumbering) {
        let (mut places, mut stacks, mut paths) = (Numbered::default(), Stacks::default(), Numbered::default());
        for function in [Function::Tracer, Function::Unknown] {
            paths.number(&(function, Stack::EMPTY));
        }
        let number_site = |(function, frames): &(Function, Vec<u32>)| {
            let path = names::tidy_path(frames.iter().flat_map(|&frame| &named[frame as usize]));
            let path: Vec<u32> = path.into_iter().map(|place| places.number(place)).collect();
            paths.number(&(*function, stacks.add(&path)))
        };
        let of_sites: Vec<u32> = catalogue.sites.iter().map(number_site).collect();
        let on_call_paths = places.len();

        let (mut codes, mut files, mut names) = (Numbered::default(), Numbered::default(), Numbered::default());
        let builder = StackBuilder::new(&catalogue, &named, &mut places);
        let sampled: Vec<SampledStack> =
            Vec::from_iter(&catalogue.codes).par_iter().map(|code| builder.build(code)).collect();
        let number_code = |SampledStack { places: stack, leaf, state, file }| {
            let file = (!file.is_empty()).then(|| files.number(&file));
            let is_spinning = is_openmp_runtime(&places[leaf as usize]);
            codes.number(&Code { stack: stacks.add(&stack), leaf, state, file, is_spinning })
        };
        let of_codes = sampled.into_iter().map(number_code).collect();

        let roles = roles(&places, on_call_paths, &named);
        let site = |(function, stack)| {
            // An interpreter calls this one by itself as it exits.
            let innermost = stacks.innermost(stack).filter(|_| function != Function::Finalize);
            let caller = own_places(&roles, stacks.places(stack)).next().or(innermost);
            Site { function, stack, caller }
        };
        let sites = paths.into_iter().map(site).collect();

        let name = |frame: u32| names::region_name(&named[frame as usize]);
        let of_regions: Vec<u32> = catalogue.regions.iter().map(|&frame| names.number(&name(frame))).collect();
        let mut regions: Vec<_> = names.into_iter().map(|name| Region { name, is_throttled: false }).collect();
        for region in catalogue.throttled {
            regions[of_regions[region as usize] as usize].is_throttled = true;
        }

        let (kind, members, remote) = (CommunicatorKind::Communicator, Members::default(), Members::default());
        let mut comms = vec![Communicator { kind, name: "(none)".into(), members, remote, site: SiteId::TRACER }];
        let with_site = |(comm, made_at): (Communicator, Option<u32>)| Communicator {
            site: made_at.map_or(SiteId::TRACER, |site| SiteId(of_sites[site as usize])),
            ..comm
        };
        comms.extend(catalogue.comms.into_iter().map(with_site));
        let renumbering = Renumbering([of_sites, (1..comms.len() as u32).collect(), of_codes, of_regions]);
        (
            Self {
                sites,
                roles,
                files: Vec::from_iter(files),
                comms,
                places: Vec::from_iter(places),
                stacks,
                codes: Vec::from_iter(codes),
                regions,
                originals,
            },
            renumbering,
        )
    }
}

/// The first `on_call_paths` of the places lead to MPI calls. `frames` has the places of each frame.
fn roles(places: &Numbered<Place>, on_call_paths: usize, frames: &[Vec<Place>]) -> Vec<Role> {
    // Such a helper is part of the line that it is inlined into.
    let inlined = frames.iter().flat_map(|frame| &frame[..frame.len().saturating_sub(1)]);
    let helpers: FxHashSet<&Place> = inlined.filter(|place| is_in_header(place)).collect();
    let (owners, mut functions) = (Owners::new(places.iter().take(on_call_paths)), Numbered::default());
    let role = |place: &Place| {
        // A compiler gives inlined lines of one function different files, and an interpreter reuses names across files.
        let unit = if place.module.is_empty() { &place.path } else { &place.module };
        Role {
            function: functions.number(&(place.function.clone(), unit.clone())),
            owner: owners.of(place).min(if helpers.contains(place) { Owner::Library } else { Owner::User }),
            is_entry: ["main", "<module>", "MAIN__"].contains(&place.function.as_str()),
            is_region: place.module == Place::REGION,
        }
    };
    places.iter().map(role).collect()
}
