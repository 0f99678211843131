//! Writes the first corpus: small traces with every kind of record and item and every ending, the frozen trace of
//! version 1, and packs of all these.

use std::fs;
use std::path::Path;

use rankscope_format::Function::*;
use rankscope_format::live::Life;
use rankscope_format::record::{
    CommunicatorKind, Frame, Module, ModuleFile, Notice, PingPong, Record, Totals,
};
use rankscope_format::record::samples::{Sample, SampledCode, Samples, Scheduling, StackNode, ThreadReport, ThreadState};
use rankscope_format::store::{PackWriter, Store, StoreError};
use rankscope_format::synthetic::Job;
use rankscope_format::{CommRank, RankFiles, Ticks, folder, frame, read_rank};
use rankscope_fuzz::{join, shrink_zeros};

fn job(threads: usize) -> Job {
    let mut job = Job::new(4);
    let comm = job.comm(CommunicatorKind::Communicator, &[0, 3, 2], &[1]);
    let rank = job.rank(0);
    rank.record(&Record::Module(Module { id: 1, file: ModuleFile { path: "app".into(), build_id: "ab".into() } }));
    rank.record(&Record::ThreadStarted { thread: 7, stream: 0 });
    let samples = vec![Sample { tick: Ticks(50), weight: 3, code: 0 }];
    let scheduling = vec![Scheduling { tick: Ticks(9), running_ns: 5, queued_ns: 2, switches: 1 }];
    rank.record(&Record::Samples(Samples {
        nodes: vec![StackNode { caller: 0, frame: Frame::Cut }, StackNode { caller: 1, frame: Frame::Code { module: 1, svma: 4096 } }],
        codes: vec![SampledCode { stack: 2, state: ThreadState::Io, file: "/a".into() }],
        weight_unit_ns: 10,
        threads: vec![ThreadReport::new(7, samples, scheduling)],
        ..Samples::default()
    }));
    rank.record(&Record::Notice(Notice::Suspended { from: Ticks(20), until: Ticks(30) }));
    rank.record(&Record::Throttled { region: 1 });
    rank.mark("step", false, 2);
    rank.record(&Record::PingPong(PingPong { partner: 1, sent: Ticks(5), answered: Ticks(70), received: Ticks(9) }));
    for thread in 0..threads {
        rank.thread(thread).on_path(vec![Frame::Code { module: 1, svma: 4096 }]);
        rank.call(Irecv, 100..110).comm(comm).peer(CommRank::ANY).handle(7);
        rank.end_block();
        rank.at("f", "a.c", 1).poll(Test, 200..900, 100, 20);
        rank.call(Wait, 1000..1100).on_with_status(7, 1, 0);
        rank.end_block();
        rank.call(Allreduce, 1200..1300).bytes(8).from(CommRank::ANY, 0, 8);
        rank.call(Isend, 1400..1500).peer(1).handle(7);
        rank.poll(Test, 2000..2900, 100, 20);
    }
    job
}

fn killed(threads: usize) -> RankFiles {
    let mut job = job(threads);
    job.rank(0).enter(Waitall, 5000, &[7, 8]);
    job.rank(0).live_until(Life { tick: Ticks(9000), unix_ms: 1, callers: 1, is_exiting: false });
    job.kill().remove(0)
}

fn past_size_limit(mut files: RankFiles) -> RankFiles {
    let mut totals = Totals { next_block: [(0, 2)].into(), ..Totals::default() };
    totals.add(&read_rank(&job(1).close()[0]).expect("the trace is sound").events);
    frame::put_file_start(&mut files.totals);
    frame::put_record(&mut files.totals, &Record::Totals(totals));
    files
}

fn packed(files: &RankFiles) -> Result<Vec<u8>, StoreError> {
    let mut pack = PackWriter::new(Vec::new());
    pack.add_rank(0, files)?;
    pack.add(folder::NAMES, b"[]")?;
    Ok(pack.finish()?)
}

fn main() -> Result<(), StoreError> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let frozen = Store::open(&here.join("../../tests/frozen/version-1"))?;
    let endings =
        [1, 2].map(|threads| [job(threads).finish(9000).remove(0), job(threads).kill().remove(0), killed(threads)]);
    let seeds = endings.into_iter().flatten().flat_map(|files| [files.clone(), past_size_limit(files)]);
    for (number, files) in seeds.chain([frozen.read_rank_files(0)?, frozen.read_rank_files(1)?]).enumerate() {
        for (target, input) in [("read_rank", join(&files)), ("read_pack", shrink_zeros(&packed(&files)?))] {
            let corpus = here.join("corpus").join(target);
            fs::create_dir_all(&corpus)?;
            fs::write(corpus.join(format!("seed-{number}")), input)?;
        }
    }
    Ok(())
}
