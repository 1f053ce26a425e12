//! Which signals the process was started with ignored, as by `nohup`.

use std::ffi::c_int;
use std::sync::OnceLock;

/// As of the first call, which must come before the host installs handlers of its own.
pub fn ignored_at_start() -> &'static [c_int] {
    static IGNORED: OnceLock<Vec<c_int>> = OnceLock::new();
    IGNORED.get_or_init(|| (1..=libc::SIGSYS).filter(|&signal| is_ignored(signal)).collect())
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
