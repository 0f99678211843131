//! The rank's memory, what remains for it, and the bytes that it has read and written.

use std::fs;
use std::path::{Path, PathBuf};

use rankscope_format::Ticks;
use rankscope_format::record::Resources;

/// A change by this part of the resident size is recorded at once, since the process may be killed for it.
const NOTABLE_PART: u64 = 16;

pub struct ResourceMeter {
    cgroup: Option<Cgroup>,
    /// The tracer's own, whose input and output do not count.
    own_threads: [u32; 2],
    read_and_written_before: [u64; 2],
    recorded_resident: u64,
}

/// The number after `key` on the line that starts with it.
fn field(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse().ok())
}

fn text(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

impl ResourceMeter {
    pub fn new(own_threads: [u32; 2]) -> Self {
        let cgroup = Cgroup::tightest(&text("/proc/self/cgroup"), Path::new("/sys/fs/cgroup"));
        let meter = Self { cgroup, own_threads, read_and_written_before: [0; 2], recorded_resident: 0 };
        Self { read_and_written_before: meter.read_and_written(), ..meter }
    }

    /// `None` unless a reading `is_due`, or the memory has changed much.
    pub fn read(&mut self, tick: Ticks, is_due: bool) -> Option<Resources> {
        // SAFETY: `sysconf` has no preconditions.
        let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
        let resident = page_bytes * text("/proc/self/statm").split(' ').nth(1)?.parse::<u64>().ok()?;
        if !is_due && resident.abs_diff(self.recorded_resident) < self.recorded_resident / NOTABLE_PART {
            return None;
        }
        self.recorded_resident = resident;
        let kib = |text: &str, key| field(text, key).unwrap_or(0) << 10;
        let host = text("/proc/meminfo");
        let (total, available) = (kib(&host, "MemTotal:"), kib(&host, "MemAvailable:"));
        let cgroup = self.cgroup.as_ref().filter(|cgroup| cgroup.limit < total);
        let [read, written] = self.read_and_written();
        Some(Resources {
            tick,
            resident,
            peak_resident: kib(&text("/proc/self/status"), "VmHWM:").max(resident),
            memory_limit: cgroup.map_or(total, |cgroup| cgroup.limit),
            is_limited_by_cgroup: cgroup.is_some(),
            memory_available: cgroup.map_or(available, |cgroup| cgroup.available().min(available)),
            read: read.saturating_sub(self.read_and_written_before[0]),
            written: written.saturating_sub(self.read_and_written_before[1]),
        })
    }

    fn read_and_written(&self) -> [u64; 2] {
        let own = self.own_threads.map(|thread| text(format!("/proc/self/task/{thread}/io")));
        let all = text("/proc/self/io");
        ["rchar:", "wchar:"].map(|key| {
            field(&all, key).unwrap_or(0).saturating_sub(own.iter().filter_map(|text| field(text, key)).sum())
        })
    }
}

struct Cgroup {
    folder: PathBuf,
    limit: u64,
    /// The lines of `memory.stat` that count what cannot be reclaimed.
    used_keys: [&'static str; 2],
}

impl Cgroup {
    /// Of the process's control group and those above it.
    fn tightest(memberships: &str, root: &Path) -> Option<Self> {
        let of_line = |line: &str| {
            let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
            let (root, file, used_keys) = match controllers {
                "" => (root.into(), "memory.max", ["anon ", "shmem "]),
                "memory" => (root.join("memory"), "memory.limit_in_bytes", ["total_rss ", "total_shmem "]),
                _ => return None,
            };
            let limited = |group: &Path| {
                let folder = root.join(group);
                Some(Self { limit: text(folder.join(file)).trim().parse().ok()?, folder, used_keys })
            };
            Path::new(path).ancestors().filter_map(limited).min_by_key(|cgroup| cgroup.limit)
        };
        memberships.lines().filter_map(of_line).min_by_key(|cgroup| cgroup.limit)
    }

    fn available(&self) -> u64 {
        let statistics = text(self.folder.join("memory.stat"));
        self.limit.saturating_sub(self.used_keys.iter().filter_map(|key| field(&statistics, key)).sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_group_above_the_process_sets_its_limit_in_both_versions() {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("job/memory.max", "1000\n"),
            ("job/memory.stat", "anon 600\nfile 300\nshmem 50\nanon_thp 7\n"),
            ("job/step/memory.max", "max\n"),
            ("memory/job/memory.limit_in_bytes", "9000\n"),
            ("memory/job/step/memory.limit_in_bytes", "2000\n"),
            ("memory/job/step/memory.stat", "rss 1\ntotal_rss 500\ntotal_shmem 100\n"),
        ] {
            fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), text).unwrap();
        }
        let found = |memberships| Cgroup::tightest(memberships, root.path()).map(|it| (it.limit, it.available()));
        assert_eq!(found("0::/job/step\n"), Some((1000, 350)));
        assert_eq!(found("5:cpu:/job\n4:memory:/job/step\n"), Some((2000, 1400)));
        assert_eq!(found("0::/other\n"), None);
    }
}
