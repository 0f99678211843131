//! Why a trace's files cannot be had. Each message follows the path of the folder or pack.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(
        "is not a trace folder or a pack. Give the folder that holds the rank-N.trace files, or a file that \
         `trace-analyze pack` wrote"
    )]
    Foreign,
    #[error("is a pack of version {0}, which this trace-analyze cannot read. Upgrade trace-analyze")]
    Newer(u32),
    #[error("is damaged: {0}. Copy it again, or pack the trace again")]
    Damaged(String),
    #[error(
        "is too large for a pack: {name} has {bytes} bytes, and the limit is {limit}. Use the trace folder, or \
         record the job again with a smaller RANKSCOPE_MAX_SIZE"
    )]
    TooLarge { name: String, bytes: u64, limit: u64 },
}
