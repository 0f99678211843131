//! Stacks and sampled code in words and in JSON.

use rankscope_analysis::location::Location;
use rankscope_analysis::sampled::Spot;
use rankscope_format::record::samples::is_path;
use rankscope_model::{Owner, Place, Site, SiteId, Stack, ThreadState, Trace, file_name};
use serde::{Serialize, Serializer};

use crate::describe;

const CALLERS_SHOWN: usize = 4;

/// A list of places, the innermost first.
pub struct StackJson<'a>(pub &'a Trace, pub Stack);

impl Serialize for StackJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.stack(self.1).map(Location::from))
    }
}

/// As in "write_restart (io.c:88), blocked in fsync on restart.bin".
pub fn spot(trace: &Trace, spot: Spot) -> String {
    let place = describe::location(&Location::from(&trace.places[spot.place as usize]));
    doing(trace, spot).map_or(place.clone(), |doing| format!("{place}, {doing}"))
}

/// `None` if the function itself computes.
pub fn doing(trace: &Trace, spot: Spot) -> Option<String> {
    let code = &trace.codes[spot.code as usize];
    let beneath = Vec::from_iter(trace.stacks.places(code.stack).take_while(|&place| place != spot.place));
    let within =
        leaf(trace, &trace.places[spot.place as usize], &beneath).map_or(String::new(), |name| format!(" in {name}"));
    let file = trace.file_of(code).map_or(String::new(), |file| match file {
        path if is_path(path) => format!(" on {}", file_name(path)),
        kind => format!(" on a {kind}"),
    });
    Some(match code.state {
        ThreadState::Computing | ThreadState::Unknown if within.is_empty() => return None,
        ThreadState::Computing | ThreadState::Unknown => format!("busiest{within}"),
        ThreadState::Io => format!("blocked{within}{file}"),
        ThreadState::Sleep => format!("sleeping{within}"),
        ThreadState::Lock => format!("waiting for a lock or a thread{within}{file}"),
        ThreadState::Child => format!("waiting for a child process{within}"),
        ThreadState::Kernel if within.is_empty() => "taking page faults".into(),
        ThreadState::Kernel => format!("in the kernel{}{file}", within.replacen("in", "under", 1)),
        ThreadState::Queued => "waiting for a processor".into(),
    })
}

/// The name that says most about what runs beneath the program's own frame: the innermost that a programmer knows.
fn leaf<'a>(trace: &'a Trace, own: &Place, beneath: &[u32]) -> Option<&'a str> {
    const INTERNAL: [&str; 6] = ["_", "lll_", "futex_", "nptl_", "syscall_", "pthread_clockjoin"];
    let is_helper = |place: &Place| place.module == own.module && place.path.ends_with(".h");
    let is_called =
        |&&place: &&u32| !trace.roles[place as usize].is_region && !is_helper(&trace.places[place as usize]);
    let places = beneath.iter().filter(is_called);
    let mut named = places.map(|&place| &trace.places[place as usize]).filter(|place| !place.is_cut());
    let public = |Place { function, module, .. }: &'a Place| {
        let name = if module.starts_with("libc") { without_affixes(function) } else { function };
        let is_internal = name == module || name.starts_with('<') || INTERNAL.iter().any(|it| name.starts_with(it));
        name.split('<').next().filter(|_| !is_internal)
    };
    named.clone().find_map(public).or(named.next().map(|place| place.function.as_str()))
}

/// The C library's own name for `fprintf` is `__fprintf_chk`.
fn without_affixes(name: &str) -> &str {
    let name = ["__libc_", "__isoc99_", "__isoc23_", "__"].iter().find_map(|it| name.strip_prefix(it)).unwrap_or(name);
    ["_chk", "_nocancel", "64"].iter().find_map(|it| name.strip_suffix(it)).unwrap_or(name)
}

/// The innermost of the program's own frames and its callers, as in "f (a.c:3) ← main (a.c:9)". `None` if there is none.
pub fn own_frames(trace: &Trace, stack: Stack) -> Option<String> {
    let is_named = |place: &u32| trace.roles[*place as usize].owner > Owner::System;
    let own = trace.own_places(stack).next().or(trace.stacks.places(stack).find(is_named))?;
    let place = describe::location(&Location::from(&trace.places[own as usize]));
    Some(place + &callers(trace, stack, own))
}

/// As in "MPI_Send in halo (a.c:3) ← main (a.c:9)".
pub fn call_path(trace: &Trace, site: SiteId, most_callers: usize) -> String {
    let Site { stack, caller, .. } = trace.sites[site];
    describe::site(trace, site) + &caller.map_or(String::new(), |own| some_callers(trace, stack, own, most_callers))
}

/// Of the frame at `place`, each after an arrow.
pub fn callers(trace: &Trace, stack: Stack, place: u32) -> String {
    some_callers(trace, stack, place, CALLERS_SHOWN)
}

fn some_callers(trace: &Trace, stack: Stack, place: u32, most: usize) -> String {
    let mut outer = trace.stacks.places(stack).skip_while(|&own| own != place).skip(1);
    let text = |place| format!(" ← {}", describe::location(&Location::from(&trace.places[place as usize])));
    let shown: String = outer.by_ref().take(most).map(text).collect();
    shown + if outer.next().is_some() { " ← …" } else { "" }
}
