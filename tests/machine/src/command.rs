//! Finding, composing and showing commands.

use std::path::PathBuf;
use std::process::Command;
use std::{env, iter};

/// The first file of that name on `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// The program and its arguments, for a person to read.
pub fn command_line(command: &Command) -> String {
    let words = iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

/// For commands that start another, such as `mpirun`, `timeout` and `trace-analyze run`.
pub trait Wrap {
    /// Appends `inner`'s program and arguments, and takes over its environment settings.
    fn wrap(&mut self, inner: &Command) -> &mut Self;
}

impl Wrap for Command {
    fn wrap(&mut self, inner: &Command) -> &mut Self {
        for (name, value) in inner.get_envs() {
            match value {
                Some(value) => self.env(name, value),
                None => self.env_remove(name),
            };
        }
        self.arg(inner.get_program()).args(inner.get_args())
    }
}
