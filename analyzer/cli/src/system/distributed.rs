//! `--distributed`: the processes of an MPI job as workers.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use anyhow::{Result, anyhow};
use clap::Args;
use rankscope_abi::MpiTransport;
use rankscope_exec::{Transport, Workers};

use crate::system::world::MpiChoice;
use crate::terminal::output;

pub const FLAG: &str = "--distributed";
/// A message's last byte.
const DATA: u8 = 0;
const ERROR: u8 = 1;

#[derive(Args, Default)]
pub struct Distribution {
    /// Share the work among the processes of an MPI job: mpirun -np 64 trace-analyze --distributed
    #[arg(long)]
    distributed: bool,
    #[command(flatten)]
    library: MpiChoice,
}

impl Distribution {
    /// A failure in any process is told by the first, which ends them all.
    pub fn run(&self, work: impl FnOnce(&Workers) -> Result<()>) -> Result<()> {
        if !self.distributed {
            return work(&Workers::ALONE);
        }
        let world = self.library.start(true)?;
        let (me, size) = (world.rank, world.size);
        let transport = Arc::new(OverMpi(Mutex::new(Some(MpiTransport::new(world)))));
        let workers = Workers::new(me, size, transport.clone());
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(&workers)));
        if let Err(error) = outcome.unwrap_or_else(|_| Err(anyhow!("the analysis failed, as told above"))) {
            transport.lock().iter_mut().for_each(|it| it.send(0, [format!("{error:#}").as_bytes(), &[ERROR]].concat()));
            loop {
                thread::park();
            }
        }
        // Until all are done, any may still ask for another's ranks.
        workers.barrier();
        transport.lock().take().into_iter().for_each(MpiTransport::finish);
        Ok(())
    }
}

/// One thread at a time is inside MPI, and none once it has ended.
struct OverMpi(Mutex<Option<MpiTransport>>);

impl OverMpi {
    fn lock(&self) -> MutexGuard<'_, Option<MpiTransport>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Transport for OverMpi {
    fn send(&self, to: usize, mut message: Vec<u8>) {
        message.push(DATA);
        if let Some(transport) = self.lock().as_mut() {
            transport.send(to, message);
        }
    }

    fn receive(&self) -> Option<(usize, Vec<u8>)> {
        let mut transport = self.lock();
        let transport = transport.as_mut()?;
        let (from, mut message) = transport.receive()?;
        if message.pop() == Some(ERROR) {
            let message = String::from_utf8_lossy(&message);
            output::error(&if from == 0 { anyhow!("{message}") } else { anyhow!("process {from}: {message}") });
            transport.world.abort(output::FAILED.into());
        }
        Some((from, message))
    }
}
