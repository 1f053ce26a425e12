//! Fork detection by `pthread_atfork` and a generation counter.
//!
//! A child can tell what it inherited ([`Epoch`]), and keeps none of its parent's file locks alive
//! ([`PrivateFd`]).

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use rustix::event::{EventfdFlags, eventfd};
use rustix::fs::{Mode, OFlags};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// Tells what this process made from what it inherited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Epoch(u32);

impl Epoch {
    #[inline]
    pub fn current() -> Self {
        Self(FORKS.load(Relaxed))
    }

    #[inline]
    pub fn is_current(self) -> bool {
        self == Self::current()
    }
}

/// A value that all threads share. A forked child starts with a new one and leaks its parent's, which
/// another thread may have been changing.
pub struct ProcessLocal<T>(AtomicPtr<(Epoch, Mutex<T>)>);

impl<T> ProcessLocal<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }
}

impl<T: Default + Send> ProcessLocal<T> {
    pub fn lock(&self) -> MutexGuard<'_, T> {
        loop {
            let found = self.0.load(Acquire);
            // SAFETY: it is null or from `Box::into_raw`, and only `drop` frees a value that was stored.
            if let Some((_, value)) = unsafe { found.as_ref() }.filter(|it| it.0.is_current()) {
                return value.lock().unwrap_or_else(PoisonError::into_inner);
            }
            watch();
            let new = Box::into_raw(Box::new((Epoch::current(), Mutex::default())));
            if self.0.compare_exchange(found, new, Release, Relaxed).is_err() {
                // SAFETY: no other thread has seen it.
                drop(unsafe { Box::from_raw(new) });
            }
        }
    }
}

impl<T: Send> ProcessLocal<T> {
    /// `None` while another thread has it, and before this process has locked it once.
    #[cfg(feature = "amqp")]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        // SAFETY: as in `lock`.
        let (epoch, value) = unsafe { self.0.load(Acquire).as_ref() }?;
        epoch.is_current().then(|| value.try_lock().ok())?
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        let value = *self.0.get_mut();
        // SAFETY: as in `lock`, and no guard is left.
        unsafe {
            if value.as_ref().is_some_and(|it| it.0.is_current()) {
                drop(Box::from_raw(value));
            }
        }
    }
}

/// Starts counting forks. Call it before taking the first [`Epoch`].
pub fn watch() {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        // SAFETY: the handlers do not unwind, and the library is never unloaded.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
    });
}

/// A descriptor whose file a forked child does not get, so that its locks end with this process.
/// Open it with `O_CLOEXEC`, for the ways of spawning that skip fork handlers.
#[derive(Debug)]
pub struct PrivateFd(Option<OwnedFd>);

impl PrivateFd {
    /// No other thread can fork between `open` and the descriptor being noted.
    pub fn open(open: impl FnOnce() -> rustix::io::Result<OwnedFd>) -> rustix::io::Result<Self> {
        watch();
        let mut registry = registry();
        if registry.placeholder.is_none() {
            registry.placeholder =
                Some(above_standard_streams(eventfd(0, EventfdFlags::CLOEXEC)?)?);
        }
        let fd = above_standard_streams(open()?)?;
        registry.numbers.insert(fd.as_raw_fd());
        Ok(Self(Some(fd)))
    }

    /// It stays open and private.
    pub(super) fn into_raw(self) -> RawFd {
        std::mem::ManuallyDrop::new(self).as_fd().as_raw_fd()
    }

    /// # Safety
    ///
    /// `fd` came from [`Self::into_raw`], and is given back once.
    pub(super) unsafe fn from_raw(fd: RawFd) -> Self {
        // SAFETY: it is open, and has no other owner.
        Self(Some(unsafe { OwnedFd::from_raw_fd(fd) }))
    }

    /// The same file, even if it has no name, with locks of its own.
    pub fn reopen(&self) -> rustix::io::Result<Self> {
        Self::open_again(self)
    }

    pub fn open_again(file: impl AsFd) -> rustix::io::Result<Self> {
        let path = format!("/proc/thread-self/fd/{}", file.as_fd().as_raw_fd());
        Self::open(|| rustix::fs::open(path, OFlags::RDWR | OFlags::CLOEXEC, Mode::empty()))
    }
}

/// Where a daemon has closed those, what it still printed would go to a segment or a server.
fn above_standard_streams(fd: OwnedFd) -> rustix::io::Result<OwnedFd> {
    let first = libc::STDERR_FILENO + 1;
    if fd.as_raw_fd() < first { rustix::io::fcntl_dupfd_cloexec(&fd, first) } else { Ok(fd) }
}

impl AsFd for PrivateFd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_ref().expect("it is taken only by drop").as_fd()
    }
}

impl Drop for PrivateFd {
    fn drop(&mut self) {
        let mut registry = registry();
        registry.numbers.remove(&self.as_fd().as_raw_fd());
        self.0 = None;
    }
}

struct Registry {
    numbers: BTreeSet<RawFd>,
    /// A child gets this in place of each of those files. If they were closed instead, a number could
    /// be reused while its `PrivateFd` still exists.
    placeholder: Option<OwnedFd>,
}

/// The standard mutex is a bare futex, which a child can unlock whoever was waiting for it.
static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { numbers: BTreeSet::new(), placeholder: None });

thread_local! {
    static FORKING: RefCell<Option<MutexGuard<'static, Registry>>> = const { RefCell::new(None) };
}

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// No other thread can fork during `work`.
pub(super) fn without_forks<T>(work: impl FnOnce() -> T) -> T {
    let _registry = registry();
    work()
}

extern "C" fn before_fork() {
    super::lock_wait::join_retired();
    let _ = FORKING.try_with(|forking| forking.replace(Some(registry())));
}

extern "C" fn in_parent() {
    let _ = FORKING.try_with(RefCell::take);
}

extern "C" fn in_child() {
    FORKS.fetch_add(1, Relaxed);
    let Ok(Some(registry)) = FORKING.try_with(RefCell::take) else { return };
    let Some(placeholder) = &registry.placeholder else { return };
    for &number in &registry.numbers {
        // SAFETY: both descriptors are open, and `number` stays open for the `PrivateFd` that owns it.
        unsafe { libc::dup3(placeholder.as_raw_fd(), number, libc::O_CLOEXEC) };
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::os::folder::try_flock;
    use crate::os::lock_wait::LockWait;

    /// With the handlers alone: a real child would keep other tests' locks for a moment.
    #[test]
    fn a_fork_waits_for_the_thread_of_a_withdrawn_request() {
        let holder = tempfile::tempfile().unwrap();
        let file = Arc::new(PrivateFd::open_again(&holder).unwrap());
        assert!(try_flock(&holder, true).unwrap());
        for _ in 0..20 {
            drop(LockWait::for_file(file.clone(), true).unwrap());
            before_fork();
            let owners = Arc::strong_count(&file);
            in_parent();
            assert_eq!(owners, 1);
        }
    }
}
