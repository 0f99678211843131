//! `trace-analyze bench`.

use std::cell::Cell;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rankscope_model::Ns;
use rankscope_netbench::{Settings, Temperature};
use rankscope_present::machine_profile::{conclusions, headline, tables};
use rankscope_present::terminal::{self, plain};

use crate::input::machine_file::USAGE;
use crate::input::quantity;
use crate::system::files;
use crate::system::world::{MpiChoice, NAME_THE_LIBRARY};
use crate::terminal::output;

const BAR_WIDTH: usize = 50;

#[derive(Args)]
pub struct Bench {
    /// The file to write; the page goes beside it, ending in .html
    #[arg(short, long, value_name = "FILE.json", default_value = "machine.json")]
    output: PathBuf,
    #[command(flatten)]
    library: MpiChoice,
    /// Send the same data each time, what has just arrived, or data that is in no cache
    #[arg(long, default_value = "echoed", value_parser = temperature())]
    buffers: Temperature,
    /// The largest message
    #[arg(long, value_name = "SIZE", default_value = "4MiB", value_parser = quantity::message_size)]
    max_size: usize,
    /// How long each figure may take to become steady
    #[arg(long, value_name = "TIME", default_value = "30ms", value_parser = quantity::time)]
    patience: Ns,
}

fn temperature() -> impl TypedValueParser<Value = Temperature> {
    let named = |name: String| Temperature::ALL.into_iter().find(|known| known.name() == name).ok_or("unknown buffers");
    PossibleValuesParser::new(Temperature::ALL.map(Temperature::name)).try_map(named)
}

/// A bar that only grows. A rank's stderr is the launcher's pipe, so nothing tells whether a line can be redrawn.
fn growing_bar() -> impl Fn(f64) {
    output::note(format_args!("{:-^BAR_WIDTH$}", " measuring "));
    let drawn = Cell::new(0);
    move |share| {
        let length = (share * BAR_WIDTH as f64) as usize;
        if length > drawn.get() {
            let more = "=".repeat(length - drawn.replace(length));
            let _ = write!(io::stderr(), "{more}{}", if length == BAR_WIDTH { "\n" } else { "" });
        }
    }
}

pub fn bench(arguments: Bench) -> Result<()> {
    let page = arguments.output.with_extension("html");
    if page == arguments.output {
        bail!("-o names the JSON file, and the page is written beside it. Give a name such as machine.json");
    }
    let world = arguments.library.start(false)?;
    if world.size < 2 {
        let version = world.mpi.version();
        world.finish();
        bail!(
            "bench needs at least two ranks, and {version} sees one. Start it with: {USAGE}. If you did, name {NAME_THE_LIBRARY}"
        );
    }
    let settings =
        Settings { largest_bytes: arguments.max_size, patience_ns: arguments.patience.0, buffers: arguments.buffers };
    let bar = (world.rank == 0).then(growing_bar);
    let machine = rankscope_netbench::measure(&world, &settings, &|share| bar.iter().for_each(|bar| bar(share)));
    world.finish();
    if bar.is_none() {
        return Ok(());
    }
    let conclusions: String = conclusions(&machine).iter().map(|line| plain(line) + "\n").collect();
    let (headline, tables) = (plain(&headline(&machine)), tables(&machine, true));
    output::print(format_args!("{headline}\n{}\n{conclusions}", terminal::tables(&tables)))?;
    files::write_file(&arguments.output, &serde_json::to_vec_pretty(&machine)?)?;
    files::write_file(&page, rankscope_report::machine_page(&machine)?.as_bytes())?;
    output::note(format_args!("machine: {}\npage:    {}", arguments.output.display(), page.display()));
    Ok(())
}
