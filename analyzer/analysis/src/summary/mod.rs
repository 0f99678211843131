//! The main results for a window of a run.

mod comms;
mod details;
mod tables;

use rankscope_graph::{ClockReport, Run};
use rankscope_model::{Anomalies, Anomaly, Detail, Job, Ns, RankMetadata, SiteId, WorldRank, seconds};

pub use self::comms::CommunicatorRow;
pub use self::details::*;
pub use self::tables::*;
use crate::activity::Activity;
use crate::causes::{Causes, WaitOrder};
use crate::check::{Check, Problem};
use crate::contention::CpuContention;
use crate::efficiency::Efficiency;
use crate::findings::{self, Facts, Finding};
use crate::iterations::Iterations;
use crate::machine_profile::MachineProfile;
use crate::phases::{self, Phase};
use crate::profile::Profile;
use crate::regions::{self, RegionRow};
use crate::replay::{Changes, Network, Replayer};
use crate::roles::Roles;
use crate::sampled::{self, CodeKind, Spot, ThreadTeams};
use crate::slow_transfers::{SlowTransfer, slow_transfers};
use crate::status::Status;
use crate::window::Window;

pub struct Summary {
    pub ranks: usize,
    pub complete: bool,
    pub duration_s: f64,
    /// For how long the whole job was suspended, which no other figure includes.
    pub suspended_s: f64,
    /// Where the window begins, from the start of the run.
    pub from_s: f64,
    pub job: Job,
    pub status: Status,
    /// The errors that `check` finds in the whole run.
    pub errors: Vec<Problem>,
    pub time: TimeSplit,
    /// `None` where there are no events to tell it from.
    pub efficiency: Option<Efficiency>,
    pub phases: Vec<Phase>,
    pub iterations: Option<Iterations>,
    pub regions: Vec<RegionRow>,
    /// `None` unless ranks compute on several threads.
    pub threads: Option<ThreadTeams>,
    pub findings: Vec<Finding>,
    /// The program's own function with the most time, where there is no finding to show.
    pub hottest: Option<Spot>,
    /// The largest share of the window for which a rank had no processor, if that spoils the timings.
    pub disturbance: Option<f64>,
    /// The trace's anomalies, and those that the analysis adds.
    pub warnings: Anomalies,
    /// `None` unless the run was judged by a measured machine.
    pub slow_transfers: Option<Vec<SlowTransfer>>,
    pub clock: ClockReport,
    pub messages: Messages,
    /// Costliest first, as are the tables below.
    pub waits: Vec<WaitRow>,
    pub functions: Vec<FunctionRow>,
    pub window: Window,
    pub profile: Profile,
    pub causes: Causes,
}

impl Summary {
    pub fn calls(&self) -> u64 {
        self.functions.iter().fold(0, |sum, row| sum.saturating_add(row.usage.calls))
    }

    /// Marks the transfers that the machine can do much faster, and adds its measurements to findings about overlap.
    pub fn judge_by(&mut self, run: &Run, machine: &MachineProfile) {
        /// Of the run's time. Every machine holds up a message now and then.
        const WORTH_A_WARNING: f64 = 0.01;
        for finding in &mut self.findings {
            finding.machine_overlap = findings::machine_overlap(run, machine, finding);
        }
        let slow = slow_transfers(run, &self.window, machine);
        let lost_s: f64 = slow.iter().map(|row| row.time_s - row.machine_s).sum();
        if let Some(worst) = slow.first().filter(|_| lost_s >= WORTH_A_WARNING * self.duration_s * self.ranks as f64) {
            self.warnings.add(Anomaly::SlowTransfers, worst.slowest.rank, slow.iter().map(|row| row.messages).sum());
            let (site, time_s, machine_s) = (run.site_of(worst.slowest), worst.time_s, worst.machine_s);
            self.warnings.explain(Anomaly::SlowTransfers, Detail::Transfers { site, time_s, machine_s });
        }
        self.slow_transfers = Some(slow);
    }

    pub fn of(run: &Run, window: Window) -> Self {
        let ideal = Changes { network: Some(Network::IDEAL), ..Changes::default() };
        let (contention, regions) = (CpuContention::of(run, &window), regions::profile(run, &window));
        let mut anomalies = run.anomalies.clone();
        contention.add_warnings(run, &mut anomalies);
        let (workers, replayer) = (run.workers(), Replayer::new(run, &window));
        // Tracing causes and each replay take one thread, so each has other work beside it.
        let (profile, order) = workers.join(|| Profile::of(run, &window), || WaitOrder::of(run, &window));
        let (roles, threads) = (Roles::of(run, &window, &profile), ThreadTeams::of(run, &window, &profile));
        let (causes, iterations) =
            workers.join(|| Causes::of(run, &window, order, &contention, &roles), || Iterations::of(run, &window));
        let explaining = || {
            // The whole profile also counts calls after events stopped, which lie outside the window that findings are about.
            let has_stopped = run.ranks.all_metadata().any(RankMetadata::has_stopped_events);
            let inside = has_stopped.then(|| Profile::of(run, &window.during(window.times.clone())));
            findings::find(&Facts {
                run,
                window: &window,
                profile: inside.as_ref().unwrap_or(&profile),
                causes: &causes,
                replayer: &replayer,
                contention: &contention,
                teams: threads.as_ref(),
                roles: &roles,
                kinds: &CodeKind::all(run),
            })
        };
        let measuring = || {
            let ideal = replayer.replay(&ideal);
            let (length, phases) =
                (ideal.length_of(&window), phases::phases(run, &window, iterations.as_ref(), &regions, &ideal));
            drop(ideal);
            let status = Status::of(run);
            (length, phases, Check::errors(run, &status), status)
        };
        let (findings, (ideal_length, phases, errors, status)) = workers.join(explaining, measuring);
        let useful: Vec<Ns> = run.ranks.traced().map(|rank| profile.ranks[rank].useful).collect();
        let time = TimeSplit::of(run, &window, &profile);
        let mean_tracer = profile.ranks.iter().map(|rank| rank.tracer).fold(Ns::ZERO, Ns::saturating_add)
            / useful.len().max(1) as u64;
        let without_tracer = |length: Ns| length.saturating_sub(mean_tracer);
        warn_of_tracer(&time, &causes, &mut anomalies);
        anomalies.add(Anomaly::Saturated, WorldRank(0), profile.is_saturated().into());
        Self {
            suspended_s: seconds(run.suspended),
            ranks: run.ranks.count(),
            complete: run.is_complete(),
            duration_s: seconds(if window.is_whole { run.span.end - run.span.start } else { window.length() }),
            job: run.job.clone(),
            status,
            errors,
            time,
            efficiency: Efficiency::new(&useful, without_tracer(ideal_length), without_tracer(window.length())),
            phases,
            iterations,
            hottest: findings.is_empty().then(|| sampled::hottest(run, &window)).flatten(),
            disturbance: contention.is_disturbed().then(|| contention.most_stolen()),
            findings,
            from_s: seconds(window.times.start - run.span.start),
            warnings: anomalies,
            slow_transfers: None,
            regions,
            threads,
            clock: run.clock.clone(),
            messages: Messages::of(run, &profile),
            waits: WaitRow::all(&profile),
            functions: FunctionRow::all(run, &profile),

            window,
            profile,
            causes,
        }
    }
}

fn warn_of_tracer(time: &TimeSplit, causes: &Causes, anomalies: &mut Anomalies) {
    const WORTH_A_WARNING: f64 = 0.05;
    /// Learning the first call paths is most of any run that is shorter.
    const LEAST_S: f64 = 0.01;
    let caused = causes.by_activity.get(&Activity::call(SiteId::TRACER)).map_or(0.0, |cause| cause.cost.ns());
    let cost_s = time.tracer_s + caused / 1e9;
    if cost_s >= LEAST_S.max(WORTH_A_WARNING * time.total_s()) {
        anomalies.explain(Anomaly::TracerOverhead, Detail::Share(cost_s / time.total_s()));
    }
}
