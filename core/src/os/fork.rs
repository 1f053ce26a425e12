//! Forks, handled once: a child can tell what it inherited, and keeps none of its parent's locks alive.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use rustix::event::{EventfdFlags, eventfd};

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
        let mut private = private();
        if private.stand_in.is_none() {
            private.stand_in = Some(above_standard_streams(eventfd(0, EventfdFlags::CLOEXEC)?)?);
        }
        let fd = above_standard_streams(open()?)?;
        private.numbers.insert(fd.as_raw_fd());
        Ok(Self(Some(fd)))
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
        let mut private = private();
        private.numbers.remove(&self.as_fd().as_raw_fd());
        self.0 = None;
    }
}

struct Private {
    numbers: BTreeSet<RawFd>,
    /// Takes the place of each file in a child. Closing would let a number be reused under its owner.
    stand_in: Option<OwnedFd>,
}

/// The standard mutex is a bare futex, which a child can unlock whoever was waiting for it.
static PRIVATE: Mutex<Private> = Mutex::new(Private { numbers: BTreeSet::new(), stand_in: None });

thread_local! {
    static FORKING: RefCell<Option<MutexGuard<'static, Private>>> = const { RefCell::new(None) };
}

fn private() -> MutexGuard<'static, Private> {
    PRIVATE.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn before_fork() {
    let _ = FORKING.try_with(|forking| forking.replace(Some(private())));
}

extern "C" fn in_parent() {
    let _ = FORKING.try_with(RefCell::take);
}

extern "C" fn in_child() {
    FORKS.fetch_add(1, Relaxed);
    let Ok(Some(private)) = FORKING.try_with(RefCell::take) else { return };
    let Some(stand_in) = &private.stand_in else { return };
    for &number in &private.numbers {
        // SAFETY: both descriptors are open, and `number` stays open for the `PrivateFd` that owns it.
        unsafe { libc::dup3(stand_in.as_raw_fd(), number, libc::O_CLOEXEC) };
    }
}
