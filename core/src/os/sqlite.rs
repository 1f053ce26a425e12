//! Makes each connection of the bundled SQLite behave as a process of its own.
//!
//! SQLite uses POSIX locks, which belong to a process: closing any descriptor of the file drops them,
//! as PDO's copy of SQLite or a `copy()` would. It also shares its record of them between connections,
//! and a forked child inherits that record without the locks. Five of its system calls are replaced:
//!
//! | Call | Change |
//! |---|---|
//! | `fcntl` | Takes OFD locks, which conflict with POSIX locks even within a process |
//! | `fstat` | Reports a new device each time, so that no two connections share a record |
//! | `open`, `close`, `mmap` | Keep the file from a forked child, which would keep its locks alive |
//!
//! The copy is private to this library, so nothing else is affected.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;
use std::os::fd::{FromRawFd, OwnedFd};
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rusqlite::ffi;
use rustix::io::Errno;

use super::fork::{PrivateFd, without_forks};

/// Call it before opening a connection.
pub fn prepare() {
    static PREPARED: Once = Once::new();
    PREPARED.call_once(|| {
        let calls: [(&CStr, *const ()); 5] = [
            (c"fcntl", fcntl as _),
            (c"fstat", fstat as _),
            (c"open", open as _),
            (c"close", close as _),
            (c"mmap", mmap as _),
        ];
        // SAFETY: no connection exists yet, and each function has the signature that SQLite calls its
        // namesake with. On Linux a variadic call passes a pointer as a plain call does.
        unsafe {
            // Counting memory takes a global mutex, which a fork could leave locked.
            ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0);
            let vfs = ffi::sqlite3_vfs_find(c"unix".as_ptr());
            let replace = vfs.as_ref().and_then(|vfs| vfs.xSetSystemCall).expect("a Unix build");
            for (name, call) in calls {
                let call = transmute::<*const (), unsafe extern "C" fn()>(call);
                assert_eq!(replace(vfs, name.as_ptr(), Some(call)), ffi::SQLITE_OK);
            }
        }
    });
}

unsafe extern "C" fn fcntl(fd: c_int, command: c_int, argument: *mut libc::flock) -> c_int {
    let command = match command {
        libc::F_SETLK => libc::F_OFD_SETLK,
        libc::F_SETLKW => libc::F_OFD_SETLKW,
        libc::F_GETLK => libc::F_OFD_GETLK,
        // SAFETY: the call is passed on as it came.
        other => return unsafe { libc::fcntl(fd, other, argument) },
    };
    // SAFETY: those three commands come with a `flock` that SQLite owns.
    unsafe {
        (&raw mut (*argument).l_pid).write(0);
        libc::fcntl(fd, command, argument)
    }
}

unsafe extern "C" fn fstat(fd: c_int, stat: *mut libc::stat) -> c_int {
    static DEVICE: AtomicU64 = AtomicU64::new(1 << 63);
    // SAFETY: SQLite passes room for a `stat`.
    unsafe {
        let outcome = libc::fstat(fd, stat);
        (&raw mut (*stat).st_dev).write(DEVICE.fetch_add(1, Relaxed));
        outcome
    }
}

unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    // SAFETY: SQLite passes a C string, and a descriptor that was just opened has no other owner.
    let opened = PrivateFd::open(|| unsafe {
        match libc::open(path, flags | libc::O_CLOEXEC, mode) {
            -1 => Err(Errno::from_raw_os_error(*libc::__errno_location())),
            fd => Ok(OwnedFd::from_raw_fd(fd)),
        }
    });
    opened.map(PrivateFd::into_raw).unwrap_or_else(|error| {
        // SAFETY: it is this thread's own.
        unsafe { *libc::__errno_location() = error.raw_os_error() };
        -1
    })
}

unsafe extern "C" fn close(fd: c_int) -> c_int {
    // SAFETY: SQLite closes only what `open` gave it, and once.
    drop(unsafe { PrivateFd::from_raw(fd) });
    0
}

unsafe extern "C" fn mmap(
    address: *mut c_void,
    length: usize,
    protection: c_int,
    flags: c_int,
    fd: c_int,
    offset: libc::off_t,
) -> *mut c_void {
    // SAFETY: the call is passed on as it came. A child never uses or closes an inherited connection,
    // so it does not miss the mapping.
    without_forks(|| unsafe {
        let mapped = libc::mmap(address, length, protection, flags, fd, offset);
        if mapped != libc::MAP_FAILED {
            libc::madvise(mapped, length, libc::MADV_DONTFORK);
        }
        mapped
    })
}
