//! A stand-in for a network file system: a folder served through FUSE, which can be slow, frozen or unmappable.
//!
//! ```ignore
//! let Some(storage) = Bindfs::mount(&sandbox, "scratch", &["--write-rate=1M"]) else { return };
//! storage.freeze();
//! ```

use std::fs::{self, OpenOptions};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use rankscope_machine::find_program;

use crate::{Sandbox, require};

const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Must be dropped before its sandbox, as a local variable that is declared later is.
pub struct Bindfs {
    server: Child,
    mount_point: PathBuf,
    backing: PathBuf,
}

impl Bindfs {
    /// Makes the folder `name` in the sandbox. Among bindfs's `options`, `--write-rate=1M` slows it and
    /// `-o direct_io` refuses shared mappings. `None` skips the test, on a machine without FUSE.
    pub fn mount(sandbox: &Sandbox, name: &str, options: &[&str]) -> Option<Self> {
        let bindfs = require("bindfs", find_program("bindfs"))?;
        require("fuse3", find_program("fusermount"))?;
        require("leave to use /dev/fuse", OpenOptions::new().read(true).write(true).open("/dev/fuse").ok())?;
        let (mount_point, backing) = (sandbox.path(name), sandbox.path(format!("{name}.backing")));
        for folder in [&mount_point, &backing] {
            fs::create_dir(folder).unwrap();
        }
        let mut server = Command::new(bindfs);
        server.args(["-f", "--no-allow-other"]).args(options).args([&backing, &mount_point]).stdin(Stdio::null());
        let mut storage = Self { server: server.spawn().unwrap(), mount_point, backing };

        let device = |folder: &Path| folder.metadata().unwrap().dev();
        while device(&storage.mount_point) == device(&storage.backing) {
            if storage.server.try_wait().unwrap().is_some() {
                return require("leave to mount through FUSE", None);
            }
            thread::sleep(POLL_INTERVAL);
        }
        Some(storage)
    }

    pub fn path(&self) -> &Path {
        &self.mount_point
    }

    /// What has reached the storage. It can be read while the mount is frozen.
    pub fn backing(&self) -> &Path {
        &self.backing
    }

    /// From its return until [`Bindfs::thaw`], whatever the kernel cannot answer from its cache blocks.
    pub fn freeze(&self) {
        assert!(self.signal("-STOP"), "bindfs has ended");
        while !self.is_stopped() {
            thread::sleep(POLL_INTERVAL);
        }
    }

    pub fn thaw(&self) {
        assert!(self.signal("-CONT"), "bindfs has ended");
    }

    fn signal(&self, option: &str) -> bool {
        Command::new("kill").args([option, &self.server.id().to_string()]).status().is_ok_and(|kill| kill.success())
    }

    fn is_stopped(&self) -> bool {
        let status = fs::read_to_string(format!("/proc/{}/status", self.server.id())).unwrap();
        assert!(!status.contains("State:\tZ"), "bindfs has ended");
        status.contains("State:\tT")
    }
}

impl Drop for Bindfs {
    fn drop(&mut self) {
        if let Ok(None) = self.server.try_wait() {
            self.signal("-CONT");
        }
        // Lazily, since a failed test may have left a process with a file open. The server's end then releases it.
        let _ = Command::new("fusermount").args(["-u", "-z", "-q"]).arg(&self.mount_point).status();
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
