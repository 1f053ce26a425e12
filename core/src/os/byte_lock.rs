//! Open file description (OFD) locks on single bytes. The kernel ends one when its descriptor closes,
//! so it shows that its process is alive, even from another PID namespace.

use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd};

#[derive(Clone, Copy)]
#[repr(i16)]
pub enum ByteLock {
    Shared = libc::F_RDLCK as i16,
    Exclusive = libc::F_WRLCK as i16,
    Unlocked = libc::F_UNLCK as i16,
}

/// False when another descriptor's lock is in the way.
pub fn try_set(file: impl AsFd, byte: impl Into<u64>, lock: ByteLock) -> io::Result<bool> {
    let byte = byte.into();
    match control(file, libc::F_OFD_SETLK, byte..byte + 1, lock) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
        outcome => outcome.map(|_| true),
    }
}

/// This descriptor's own lock does not count.
pub fn is_taken(file: impl AsFd, byte: u32) -> io::Result<bool> {
    is_any_taken(file, byte.into()..u64::from(byte) + 1)
}

/// As [`is_taken`], but shared locks do not count.
pub fn is_taken_exclusively(file: impl AsFd, byte: u32) -> io::Result<bool> {
    Ok(find_taken(file, byte.into()..u64::from(byte) + 1, ByteLock::Shared)?.is_some())
}

pub fn is_any_taken(file: impl AsFd, bytes: Range<u64>) -> io::Result<bool> {
    Ok(find_taken(file, bytes, ByteLock::Exclusive)?.is_some())
}

/// Where each lock of another descriptor starts that overlaps the range, in no order.
pub fn all_taken(file: impl AsFd, bytes: Range<u64>) -> io::Result<Vec<u64>> {
    let (mut taken, mut ranges) = (Vec::new(), vec![bytes]);
    while let Some(range) = ranges.pop() {
        if let Some(found) = find_taken(&file, range.clone(), ByteLock::Exclusive)? {
            taken.push(found.start);
            ranges.extend([range.start..found.start, found.end..range.end]);
        }
    }
    Ok(taken)
}

/// Any one lock that is in the way `of` this one.
fn find_taken(file: impl AsFd, bytes: Range<u64>, of: ByteLock) -> io::Result<Option<Range<u64>>> {
    // To the kernel, a length of 0 means "to the end".
    if bytes.is_empty() {
        return Ok(None);
    }
    let found = control(file, libc::F_OFD_GETLK, bytes, of)?;
    let (start, length) = (found.l_start as u64, found.l_len as u64);
    let end = if length == 0 { u64::MAX } else { start + length };
    Ok((found.l_type != ByteLock::Unlocked as i16).then_some(start..end))
}

pub(super) fn request(bytes: Range<u64>, lock: ByteLock) -> libc::flock {
    libc::flock {
        l_type: lock as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: bytes.start as i64,
        l_len: (bytes.end - bytes.start) as i64,
        l_pid: 0,
    }
}

fn control(
    file: impl AsFd,
    command: i32,
    bytes: Range<u64>,
    lock: ByteLock,
) -> io::Result<libc::flock> {
    let mut range = request(bytes, lock);
    // SAFETY: the descriptor is open, and both commands take a pointer to one `flock`.
    match unsafe { libc::fcntl(file.as_fd().as_raw_fd(), command, &raw mut range) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(range),
    }
}
