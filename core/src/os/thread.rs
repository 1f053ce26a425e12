//! Background threads that leave every signal to the thread that runs PHP.

use std::io;
use std::mem::MaybeUninit;
use std::thread::Thread;

pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
    let spawn = || std::thread::Builder::new().name(name.to_owned()).spawn(work);
    with_signals_blocked(spawn).map(|handle| handle.thread().clone())
}

/// A thread inherits its signal mask, so one that `spawn` starts has no moment in which it takes one.
pub(super) fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` initialises `all` before it is read, and `before` is only written.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let spawned = spawn();
    // SAFETY: the call above, which cannot fail with these arguments, initialised `before`.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    spawned
}
