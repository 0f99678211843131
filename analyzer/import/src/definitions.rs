//! The run's sites, communicators and code, with their names.

use std::collections::BTreeMap;

use rankscope_format::record::CommunicatorKind;
use rankscope_format::{Arguments, Function, Members, RankTrace};
use rankscope_model::{
    Anomalies, Code, Communicator, Detail, Number, Numbered, Place, Region, Site, SiteId, Stack, Stacks,
};

use crate::catalogue::{Catalogue, Numbering, Renumbering};
use crate::job_files::JobFiles;
use crate::names::{self, Names};
use crate::options::LoadOptions;

pub struct Definitions {
    pub sites: Vec<Site>,
    pub comms: Vec<Communicator>,
    pub places: Vec<Place>,
    pub stacks: Stacks,
    pub codes: Vec<Code>,
    pub regions: Vec<Region>,
    /// As [`Names::originals`].
    pub originals: BTreeMap<String, String>,
}

impl Definitions {
    /// Also gives each of the `traces` its way to the run's numbers.
    pub fn merge(
        traces: &[Option<RankTrace>],
        files: &JobFiles,
        options: &LoadOptions,
        anomalies: &mut Anomalies,
    ) -> (Self, Vec<Numbering>) {
        let (workers, mut own, mut all) = (&options.workers, Catalogue::default(), Catalogue::default());
        let mut numberings: Vec<Numbering> =
            traces.iter().map(|trace| trace.as_ref().map_or_else(Numbering::default, |trace| own.add(trace))).collect();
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
        let (mut places, mut stacks, mut sites) = (Numbered::default(), Stacks::default(), Numbered::default());
        for function in [Function::Tracer, Function::Unknown] {
            sites.number(&Site { function, stack: Stack::EMPTY });
        }
        let number_site = |(function, frames): &(Function, Vec<u32>)| {
            let path = names::tidy_path(frames.iter().flat_map(|&frame| &named[frame as usize]));
            let path: Vec<u32> = path.into_iter().map(|place| places.number(place)).collect();
            sites.number(&Site { function: *function, stack: stacks.add(&path) })
        };
        let of_sites: Vec<u32> = catalogue.sites.iter().map(number_site).collect();

        let (mut codes, mut functions, mut names) = (Numbered::default(), Numbered::default(), Numbered::default());
        let number_code = |&frame: &u32| {
            let place = sampled_place(&named[frame as usize]).cloned().unwrap_or_default();
            let function = functions.number(&(place.function.clone(), place.module.clone()));
            codes.number(&Code {
                stack: stacks.add(&[places.number(&place)]),
                function,
                is_spinning: is_openmp_runtime(&place),
            })
        };
        let of_codes = catalogue.codes.iter().map(number_code).collect();

        // An instrumented function's address is its own, whatever is inlined there.
        let name = |frame: u32| named[frame as usize].last().map(|place| place.function.clone()).unwrap_or_default();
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
                sites: Vec::from_iter(sites),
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

/// Of inlined frames, the innermost that is in a source file and not in a header.
fn sampled_place(places: &[Place]) -> Option<&Place> {
    let is_header = |place: &Place| {
        [".h", ".hh", ".hpp", ".hxx", ".tcc"].iter().any(|ending| place.path.ends_with(ending))
            || ["/usr/include/", "/rustc/"].iter().any(|folder| place.path.starts_with(folder))
    };
    places.iter().find(|place| !is_header(place)).or(places.last())
}

fn is_openmp_runtime(place: &Place) -> bool {
    ["libgomp", "libomp", "libiomp", "libnvomp", "libcraymp"].iter().any(|runtime| place.module.starts_with(runtime))
}
