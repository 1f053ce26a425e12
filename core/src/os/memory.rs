//! How much memory this process may use.

use std::fs::read_to_string;
use std::path::Path;

/// Bytes: the machine's memory, or the tightest limit of a cgroup that the process is in.
pub fn limit() -> u64 {
    let info = rustix::system::sysinfo();
    let machine = info.totalram as u64 * u64::from(info.mem_unit);
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    groups.lines().filter_map(limit_of_group).fold(machine, u64::min)
}

/// A container sees its own group at the root, whatever path the line names.
fn limit_of_group(line: &str) -> Option<u64> {
    let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
        [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
        _ => return None,
    };
    let limit = |group: &Path| {
        read_to_string(format!("{root}{}/{file}", group.display())).ok()?.trim().parse().ok()
    };
    Path::new(group).ancestors().filter_map(limit).min()
}
