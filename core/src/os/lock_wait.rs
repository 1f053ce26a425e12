//! A blocking request for a file lock, which can be withdrawn.
//!
//! The kernel tells of a file lock's end only to those who block on it. That call has no timeout, and
//! restarts under `SA_RESTART`. So a thread with every signal blocked makes it, and `pthread_cancel`
//! withdraws it: that uses a signal of the C library's own, and takes none from the program.

use std::cell::RefCell;
use std::ffi::{c_long, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use rustix::thread::futex;

use super::byte_lock::{self, ByteLock};
use super::fork::{Epoch, PrivateFd};
use super::shared::Waker;
use super::{clock, thread};

/// The C library takes the program's thread-local storage out of it.
const STACK: usize = 256 << 10;

const PENDING: u32 = 0;
const GRANTED: u32 = 1;
const NOT_GRANTED: u32 = 2;

/// Dropping it withdraws the request, but does not wait for that: it may still be granted.
pub struct LockWait {
    outcome: Arc<AtomicU32>,
    thread: Option<Joinable>,
}

/// Owned by the thread. Up to `finish` it is `struct call` in lock_wait.c.
#[repr(C)]
struct Call {
    number: c_long,
    arguments: [c_long; 3],
    result: c_long,
    finish: unsafe extern "C" fn(*mut Call),
    file: Arc<PrivateFd>,
    /// What the arguments point to.
    range: Option<Box<libc::flock>>,
    outcome: Arc<AtomicU32>,
    waker: Option<Waker>,
}

unsafe extern "C" {
    /// Only for `pthread_create`, which takes no `unsafe fn`.
    safe fn rsipc_run_call(call: *mut c_void) -> *mut c_void;
}

thread_local! {
    /// Threads that have ended or are about to. The next wait joins them, so that no caller who has
    /// just got a lock waits for that.
    static RETIRED: RefCell<Vec<Joinable>> = const { RefCell::new(Vec::new()) };
}

/// Also before a fork. A cancelled thread unwinds, which before GCC 12 takes a lock of the dynamic
/// loader's that a child would inherit locked.
pub(super) fn join_retired() {
    let _ = RETIRED.try_with(RefCell::take);
}

impl LockWait {
    /// For `flock`. Once granted, the lock is that of `file`.
    pub fn for_file(file: Arc<PrivateFd>, exclusive: bool) -> io::Result<Self> {
        let operation = if exclusive { libc::LOCK_EX } else { libc::LOCK_SH };
        Self::start(Call::new(libc::SYS_flock, file, [operation.into(), 0]))
    }

    /// For the end of an exclusive lock on a byte. It takes a shared one, and at once closes `file`.
    ///
    /// That is a POSIX lock, which waits for an OFD lock just as well, even one of this process. Valgrind
    /// 3.19 does not know that `F_OFD_SETLKW` blocks, and would stop every thread for as long.
    pub fn for_byte(file: PrivateFd, byte: u32, waker: Waker) -> io::Result<Self> {
        let range =
            Box::new(byte_lock::request(byte.into()..u64::from(byte) + 1, ByteLock::Shared));
        let address = (&raw const *range).expose_provenance() as c_long;
        let call = Call::new(libc::SYS_fcntl, Arc::new(file), [libc::F_SETLKW.into(), address]);
        Self::start(Call { range: Some(range), waker: Some(waker), ..call })
    }

    fn start(call: Call) -> io::Result<Self> {
        // The checkers simulate sleeps, and their runs must repeat.
        #[cfg(feature = "probe")]
        if super::probe::ask(|probe| probe.now()).is_some() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        join_retired();
        let (outcome, call) = (call.outcome.clone(), Box::into_raw(Box::new(call)));
        let (mut id, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: `attributes` is initialised before its use, and `id` by a call that succeeds. The
        // thread owns `call` if it starts, and nothing else has seen that if it does not.
        unsafe {
            libc::pthread_attr_init(attributes.as_mut_ptr());
            libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), STACK);
            let error = thread::with_signals_blocked(|| {
                libc::pthread_create(
                    id.as_mut_ptr(),
                    attributes.as_ptr(),
                    rsipc_run_call,
                    call.cast(),
                )
            });
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            if error != 0 {
                drop(Box::from_raw(call));
                return Err(io::Error::from_raw_os_error(error));
            }
            let thread = Joinable { id: id.assume_init(), epoch: Epoch::current() };
            Ok(Self { outcome, thread: Some(thread) })
        }
    }

    pub fn has_ended(&self) -> bool {
        self.outcome.load(SeqCst) != PENDING
    }

    /// Until it has ended. Returns early on a signal.
    pub fn sleep(&self, at_most: Duration) {
        let limit = clock::timespec(at_most);
        let _ = futex::wait(&self.outcome, futex::Flags::PRIVATE, PENDING, Some(&limit));
    }

    /// Nothing is granted after this. False may hide a grant that came at the last moment.
    pub fn finish(mut self) -> bool {
        if !self.has_ended() {
            self.thread.take().inspect(Joinable::cancel);
        }
        self.outcome.load(SeqCst) == GRANTED
    }
}

impl Drop for LockWait {
    fn drop(&mut self) {
        let Some(thread) = self.thread.take() else { return };
        if !self.has_ended() {
            thread.cancel();
        }
        let _ = RETIRED.try_with(|retired| retired.borrow_mut().push(thread));
    }
}

impl Call {
    fn new(number: c_long, file: Arc<PrivateFd>, [second, third]: [c_long; 2]) -> Self {
        Self {
            number,
            arguments: [file.as_fd().as_raw_fd().into(), second, third],
            result: -1,
            finish: Self::finish,
            file,
            range: None,
            outcome: Arc::new(PENDING.into()),
            waker: None,
        }
    }

    /// # Safety
    ///
    /// `call` came from `Box::into_raw`, and is not used again.
    unsafe extern "C" fn finish(call: *mut Self) {
        // SAFETY: as above.
        let Self { result, file, outcome, waker, .. } = *unsafe { Box::from_raw(call) };
        // First, so that the file closes as soon as whoever is woken drops it.
        drop(file);
        outcome.store(if result == 0 { GRANTED } else { NOT_GRANTED }, SeqCst);
        match waker {
            Some(waker) if result == 0 => waker.wake_all(),
            Some(_) => {}
            None => drop(futex::wake(&outcome, futex::Flags::PRIVATE, 1)),
        }
    }
}

/// A thread that is joined when this is dropped. A forked child has no such thread.
struct Joinable {
    id: libc::pthread_t,
    epoch: Epoch,
}

impl Joinable {
    fn cancel(&self) {
        if self.epoch.is_current() {
            // SAFETY: it has not been joined, and has no frame of Rust's while it can be cancelled.
            unsafe { libc::pthread_cancel(self.id) };
        }
    }
}

impl Drop for Joinable {
    fn drop(&mut self) {
        if self.epoch.is_current() {
            // SAFETY: it is a thread of this process, and only this joins it.
            unsafe { libc::pthread_join(self.id, std::ptr::null_mut()) };
        }
    }
}

#[cfg(test)]
mod tests {
    use rustix::fs::{FlockOperation, flock};

    use super::*;
    use crate::os::folder::try_flock;

    #[test]
    fn a_withdrawn_request_is_never_granted_and_keeps_no_file() {
        let holder = tempfile::tempfile().unwrap();
        let file = Arc::new(PrivateFd::open_again(&holder).unwrap());
        // Some are withdrawn before their thread has begun, and some once it blocks.
        for round in 0..200 {
            assert!(try_flock(&holder, true).unwrap());
            let wait = LockWait::for_file(file.clone(), true).unwrap();
            wait.sleep(Duration::from_micros(round));
            assert!(!wait.finish());
            assert_eq!(Arc::strong_count(&file), 1);
            flock(&holder, FlockOperation::Unlock).unwrap();
        }

        assert!(try_flock(&holder, true).unwrap());
        let wait = LockWait::for_file(file.clone(), false).unwrap();
        flock(&holder, FlockOperation::Unlock).unwrap();
        wait.sleep(Duration::from_secs(60));
        assert!(wait.finish() && !try_flock(&holder, true).unwrap());
    }
}
