//! Programs of several shapes, each with a planted cause and its fix.

use proptest::prelude::*;
use rankscope_format::record::samples::ThreadState;

use super::simulator::Action::*;
use super::simulator::Statement;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// A line of processes with open ends. It may also reduce in each step.
    Stencil { reduces: bool },
    /// Each item passes through all processes.
    Pipeline,
    /// Process 0 hands out tasks.
    Master,
    /// The last process solves something else for all others.
    Roles,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    None,
    /// One process has more of the common work, or the solver has too much. The fix evens that out.
    Overload,
    /// One process also writes. The fix leaves that out.
    Output,
    /// One process also computes a table. The fix divides that.
    Table,
}

/// Ways to write the same exchange with both neighbours.
#[derive(Clone, Copy, Debug)]
pub enum Order {
    ReceivesFirst,
    OneDirectionAfterTheOther,
    OddProcessesSendFirst,
}

/// What must not change the diagnosis.
#[derive(Clone, Debug)]
pub struct Layout {
    pub order: Order,
    pub is_mirrored: bool,
    /// By process.
    pub ranks: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub shape: Shape,
    pub fault: Fault,
    pub processes: usize,
    /// The process at fault, before any mirroring.
    pub guilty: usize,
    /// The extra work, as a multiple of the usual.
    pub extra: f64,
    pub steps: usize,
    pub work_ns: u64,
    /// Each stretch of work is up to this share longer or shorter.
    pub jitter: f64,
}

pub fn program() -> impl Strategy<Value = Program> {
    let any_fault = || prop_oneof![Just(Fault::Overload), Just(Fault::Output), Just(Fault::Table), Just(Fault::None)];
    let overload = || prop_oneof![2 => Just(Fault::Overload), 1 => Just(Fault::None)];
    let kind = prop_oneof![
        4 => (any::<bool>().prop_map(|reduces| Shape::Stencil { reduces }), any_fault()),
        1 => (Just(Shape::Pipeline), overload()),
        1 => (Just(Shape::Master), overload()),
        1 => (Just(Shape::Roles), overload()),
    ];
    let sizes = (2..17_usize, 0..16_usize, 0.6..3.0, 80..120_usize, 2_000_000..9_000_000_u64, 0.0..0.04);
    (kind, sizes).prop_map(|((shape, fault), (processes, guilty, extra, steps, work_ns, jitter))| {
        let processes = processes.max(if shape == Shape::Master { 4 } else { 2 });
        let guilty = match shape {
            Shape::Master => 1 + guilty % (processes - 1),
            Shape::Roles => processes - 1,
            _ => guilty % processes,
        };
        // A pipeline needs many items for its filling not to matter.
        let steps = if shape == Shape::Pipeline { 4 * steps } else { steps };
        Program { shape, fault, processes, guilty, extra, steps, work_ns, jitter }
    })
}

pub fn layout(processes: usize) -> impl Strategy<Value = Layout> {
    let order = prop_oneof![
        Just(Order::ReceivesFirst),
        Just(Order::OneDirectionAfterTheOther),
        Just(Order::OddProcessesSendFirst)
    ];
    let ranks = Just(Vec::from_iter(0..processes)).prop_shuffle();
    (order, any::<bool>(), ranks).prop_map(|(order, is_mirrored, ranks)| Layout { order, is_mirrored, ranks })
}

impl Program {
    pub fn guilty_in(&self, layout: &Layout) -> usize {
        let is_mirrored = layout.is_mirrored && matches!(self.shape, Shape::Stencil { .. });
        if is_mirrored { self.processes - 1 - self.guilty } else { self.guilty }
    }

    /// By process.
    pub fn statements(&self, layout: &Layout, is_fixed: bool) -> Vec<Vec<Statement>> {
        let of_process = |own| (0..self.steps).flat_map(|step| self.step(layout, is_fixed, own, step)).collect();
        (0..self.processes).map(of_process).collect()
    }

    fn step(&self, layout: &Layout, is_fixed: bool, own: usize, step: usize) -> Vec<Statement> {
        let noise = 1.0 + self.jitter * ((own * 7919 + step * step * 31) as f64).sin();
        let work = |share: f64, state| Work((share * noise * self.work_ns as f64) as u64, state);
        let sharers = (self.processes - usize::from(self.shape == Shape::Master)) as f64;
        let alone = if own == self.guilty_in(layout) { self.extra } else { 0.0 };
        let divided = if is_fixed { self.extra / sharers } else { alone };
        let common = work(1.0 + if self.fault == Fault::Overload { divided } else { 0.0 }, ThreadState::Computing);
        let last = self.processes - 1;
        let neighbours = [own.checked_sub(1), Some(own + 1).filter(|&next| next <= last)];
        match self.shape {
            Shape::Stencil { reduces } => {
                let mut all = vec![("relax", common)];
                all.extend(
                    (self.fault == Fault::Output && !is_fixed).then(|| ("write_field", work(alone, ThreadState::Io))),
                );
                all.extend((self.fault == Fault::Table).then(|| ("tabulate", work(divided, ThreadState::Computing))));
                all.extend(exchange(layout.order, own, neighbours).into_iter().map(|action| ("halo", action)));
                all.extend(reduces.then_some(("residual", Allreduce)));
                all
            }
            Shape::Pipeline => {
                let [before, after] =
                    [neighbours[0].map(Recv), neighbours[1].map(Send)].map(|it| it.map(|it| ("pass_on", it)));
                before.into_iter().chain([("relax", common)]).chain(after).collect()
            }
            Shape::Master if own == 0 => {
                (1..=last).map(Send).chain((1..=last).map(Recv)).map(|it| ("serve", it)).collect()
            }
            Shape::Master => vec![("fetch", Recv(0)), ("relax", common), ("report", Send(0))],
            Shape::Roles if own == last => {
                let [gather, scatter] =
                    [Recv, Send].map(|action| (0..last).map(move |other| ("couple", action(other))));
                gather.chain([("solve_mesh", common)]).chain(scatter).collect()
            }
            Shape::Roles => vec![("post", Send(last)), ("relax", common), ("collect", Recv(last))],
        }
    }
}

fn exchange(order: Order, own: usize, [left, right]: [Option<usize>; 2]) -> Vec<super::simulator::Action> {
    let both = |action: fn(usize) -> _| [left.map(action), right.map(action)];
    let (receives, sends, waits) = (both(Irecv), both(Send), both(|_| Wait));
    let actions = match order {
        Order::OneDirectionAfterTheOther => vec![receives[0], sends[1], waits[0], receives[1], sends[0], waits[1]],
        Order::OddProcessesSendFirst if own % 2 == 1 => [sends, receives, waits].concat(),
        _ => [receives, sends, waits].concat(),
    };
    actions.into_iter().flatten().collect()
}
