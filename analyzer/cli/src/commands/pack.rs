//! `trace-analyze pack`.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clap::Args;
use rankscope_import::{LoadOptions, PackError};
use rankscope_present::{units, warnings};

use crate::input::load;
use crate::input::options::Naming;
use crate::system::files;
use crate::terminal::output;
use crate::terminal::progress::Progress;

#[derive(Args)]
pub struct Pack {
    /// A trace folder, or a pack to name afresh [default: the newest trace folder here]
    trace: Option<PathBuf>,
    /// The file to write, such as run.rankscope; it must not exist
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    naming: Naming,
}

pub fn pack(Pack { trace, output: path, naming }: Pack) -> Result<()> {
    files::refuse_if_exists(&path)?;
    if rankscope_exchange::is_otf2(&path) || path.extension().is_some_and(|ending| ending == "html") {
        bail!(
            "other commands would take {} for another kind of file. Give a name such as run.rankscope",
            path.display()
        );
    }
    let unwritten = |error: io::Error| {
        anyhow!(
            "cannot write {}: {}. Choose a new name in a folder that exists, is writable and has room",
            path.display(),
            error.kind()
        )
    };
    let options = load::load_options(&naming)?;
    let trace = trace.map_or_else(load::newest_trace, Ok)?;
    if rankscope_exchange::is_otf2(&trace) {
        bail!("an OTF2 trace cannot be packed. Archive its folder with tar");
    }
    let (draft, progress) = (files::draft_beside(&path).map_err(unwritten)?, Progress::new());
    let show = |step, done, total| progress.show(step, done, total);
    let options = LoadOptions { progress: &show, ..options };
    let packed = match rankscope_import::pack(&trace, BufWriter::new(draft.as_file()), &options) {
        Ok(packed) => packed,
        Err(PackError::Read(error)) => return Err(error.into()),
        Err(PackError::Write(error)) => return Err(unwritten(error)),
    };
    restrict_like(draft.as_file(), &trace).map_err(unwritten)?;
    // The user may delete the folder next.
    draft.as_file().sync_all().map_err(unwritten)?;
    let bytes = draft.persist_noclobber(&path).map_err(|failure| unwritten(failure.error))?.metadata()?.len();
    drop(progress);

    let ranks = units::counted(packed.ranks as u64, "rank");
    warnings::of_pack(&packed).iter().for_each(|warning| output::warning(warning));
    output::note(format_args!("pack:   {} ({ranks}, {})", path.display(), units::bytes(bytes)));
    Ok(())
}

/// Whoever may not read the trace may not read its pack.
fn restrict_like(pack: &File, trace: &Path) -> io::Result<()> {
    let allowed = trace.metadata()?.permissions().mode() | 0o700;
    pack.set_permissions(Permissions::from_mode(pack.metadata()?.permissions().mode() & allowed))
}
