//! `--distributed`: the analysis runs on a thread of its own, and this one carries its mail through MPI.

use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use clap::Args;
use rankscope_abi::{Courier, World};
use rankscope_core::team::{Letterbox, Parcel, Team};

use crate::world::Library;
use crate::{FAILED, output};

pub const FLAG: &str = "--distributed";
/// A parcel's last byte.
const MAIL: u8 = 0;
const ERROR: u8 = 1;
/// An answer often comes at once. After this long without mail, the processor is left to the analysis.
const EAGER: Duration = Duration::from_micros(200);
const LONGEST_REST: Duration = Duration::from_millis(1);

#[derive(Args, Default)]
pub struct Distribution {
    /// Share the work among the processes of an MPI job: mpirun -np 64 trace-analyze --distributed
    #[arg(long)]
    distributed: bool,
    #[command(flatten)]
    library: Library,
}

impl Distribution {
    /// A failure in any process is told by the first, which ends them all.
    pub fn run(&self, work: impl FnOnce(&Team) -> Result<()> + Send + 'static) -> Result<()> {
        if !self.distributed {
            return work(&Team::ALONE);
        }
        let world = self.library.start()?;
        let (to_others, outgoing) = mpsc::channel();
        let (team, letterbox) = Team::new(world.rank, world.size, to_others);
        // Until all are done, any may still ask for another's ranks.
        let analysis = thread::spawn(move || work(&team).map(|()| team.meet()));
        let mut post = Post { world: &world, courier: Courier::new(&world), outgoing, letterbox };
        post.carry_until(|| analysis.is_finished());
        if let Err(error) = analysis.join().unwrap_or_else(|_| Err(anyhow!("the analysis failed, as told above"))) {
            post.courier.send(0, [format!("{error:#}").as_bytes(), &[ERROR]].concat());
            post.carry_until(|| false);
        }
        world.finish();
        Ok(())
    }
}

struct Post<'a> {
    world: &'a World,
    courier: Courier<'a>,
    outgoing: Receiver<Parcel>,
    letterbox: Letterbox,
}

impl Post<'_> {
    /// And then until all that was sent has left.
    fn carry_until(&mut self, is_done: impl Fn() -> bool) {
        let mut last_mail = Instant::now();
        loop {
            let (was_done, quiet) = (is_done(), last_mail.elapsed());
            let rest = if quiet < EAGER { Duration::ZERO } else { (quiet / 8).min(LONGEST_REST) };
            for (to, mut parcel) in self.outgoing.recv_timeout(rest).into_iter().chain(self.outgoing.try_iter()) {
                parcel.push(MAIL);
                self.courier.send(to, parcel);
                last_mail = Instant::now();
            }
            if !self.courier.is_sending() && was_done {
                return;
            }
            while let Some((from, mut parcel)) = self.courier.receive() {
                if parcel.pop() == Some(ERROR) {
                    let message = String::from_utf8_lossy(&parcel);
                    output::error(&if from == 0 { anyhow!("{message}") } else { anyhow!("process {from}: {message}") });
                    self.world.abort(FAILED.into());
                }
                self.letterbox.deliver((from, parcel));
                last_mail = Instant::now();
            }
            thread::yield_now();
        }
    }
}
