//! Reads the file that `trace-analyze bench` writes.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow};
use rankscope_analysis::machine_profile::MachineProfile;

use crate::terminal::output;

pub const USAGE: &str = "mpirun -np 2 trace-analyze bench";

pub fn read(path: &Path) -> Result<MachineProfile> {
    let name = path.display();
    let text =
        fs::read_to_string(path).map_err(|error| anyhow!("cannot read {name}: {error}. Make it with: {USAGE}"))?;
    let machine = MachineProfile::from_json(&text)
        .map_err(|error| anyhow!("{name}: {error}. Mend that, or measure again: {USAGE}"))?;
    if machine.oversubscribed {
        output::warning(&format!("{name} was measured with more ranks than processors, so its times are too long."));
    }
    Ok(machine)
}
