use rankscope_analysis::Window;
use rankscope_format::Function;
use rankscope_format::synthetic::Job;
use rankscope_import::{LoadOptions, Source};

use super::*;

/// Rank 1 waits in `consume` from 100 to 500 for a message that arrives at 520. Any further ranks do nothing.
fn late_sender(ranks: u32) -> (Run, Summary) {
    let mut job = Job::new(ranks);
    job.rank(0).at("produce", "app.c", 10).call(Function::Send, 500..510).peer(1);
    job.rank(1).at("consume", "app.c", 20).call(Function::Recv, 100..520).peer(0);
    let run = Run::load(Source::Memory(job.finish(1000)), &LoadOptions::default()).unwrap();
    let summary = Summary::of(&run, Window::whole(&run));
    (run, summary)
}

/// The name of each row's frame, its activity, and its time in all bins.
fn totals<'a>(tree: &'a Tree, rows: &[Row]) -> Vec<(&'a str, Activity, u64)> {
    let total = |Row { at: [frame, activity], cells, .. }: &Row| {
        (&*tree.frames[*frame as usize].name, Activity::ALL[*activity as usize], cells.iter().skip(1).step_by(2).sum())
    };
    rows.iter().map(total).collect()
}

#[test]
fn frames_that_do_not_fit_count_for_their_callers() {
    let ((run, summary), single) = (late_sender(2), [WorldRank(0), WorldRank(1)]);
    let tree = Tree::of(&run, &summary, &single, 3);
    let (all, by_rank) = times::binned(&run, &tree, &Grid::new(run.span.start, &summary.window, 7), &single);
    let (send, receive) = (
        [("all", Activity::PointToPoint, 10)],
        [("MPI_Recv", Activity::Waiting, 400), ("MPI_Recv", Activity::PointToPoint, 20)],
    );
    assert_eq!((totals(&tree, &by_rank[0]), totals(&tree, &by_rank[1])), (send.into(), receive.into()));
    assert_eq!((totals(&tree, &all), tree.left_out), ([&send[..], &receive].concat(), 2));
}

#[test]
fn of_many_ranks_a_few_can_be_chosen_and_the_page_says_so() {
    let (run, summary) = late_sender(300);
    let single = single_ranks(&summary, &Vec::from_iter(WorldRank::up_to(300)));
    assert!(single.len() <= MOST_SINGLE_RANKS && single.contains(&WorldRank(1)), "{single:?}");
    assert!(html(&run, &summary).unwrap().contains(&format!("Only {} of 300 ranks", single.len())));
}
