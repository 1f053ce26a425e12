//! What the primitives need from the program that embeds them.

use std::any::Any;
use std::rc::Rc;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use crate::Result;

/// Tells apart the Fibers and coroutines of one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FiberId(pub u64);

impl FiberId {
    /// Code that runs in none.
    pub const MAIN: Self = Self(0);
}

/// `run_interrupts` and `yield_for` run the user's code, which may call back into any object,
/// fork, or unwind after a fatal error. So hold no borrow and no internal lock across them.
pub trait Host: Sync {
    /// Whether a signal handler is waiting to run.
    fn has_interrupt(&self) -> bool {
        false
    }

    /// A word of this thread that changes when `has_interrupt` becomes true. Without one, sleeps are short.
    fn interrupt_word(&self) -> Option<&AtomicU32> {
        None
    }

    fn run_interrupts(&self) -> Result<()> {
        Ok(())
    }

    /// Whether waits must go through `yield_for` instead of blocking the thread.
    fn is_cooperative(&self) -> bool {
        false
    }

    fn yield_for(&self, nap: Duration) -> Result<()> {
        std::thread::sleep(nap);
        Ok(())
    }

    /// The Fiber or coroutine that is running. It runs none of the user's code.
    fn fiber(&self) -> FiberId {
        FiberId::MAIN
    }

    /// Whether a fatal error has cut the user's code short.
    fn has_crashed(&self) -> bool {
        false
    }

    /// Whether the error that is being returned stands for a fatal error.
    fn is_crashing(&self) -> bool {
        false
    }

    /// Called while unwinding. If a fatal error is the cause, keeps `value` until the request ends.
    fn keep_after_crash(&self, _value: Rc<dyn Any>) {}

    /// Tells the operator of something that no caller can be told. It never unwinds.
    fn log(&self, message: &str) {
        eprintln!("rsipc: {message}");
    }
}

/// Keeps a hold or a job from being dropped by the unwinding that follows a fatal error. Shutdown
/// functions then still find it held, and no latch is taken by a thread that counts as panicking.
pub struct CrashGuard<'a, T: 'static>(pub &'a Rc<T>);

impl<T> Drop for CrashGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if std::thread::panicking() {
            host().keep_after_crash(self.0.clone());
        }
    }
}

struct Standalone;

impl Host for Standalone {}

static HOST: OnceLock<&'static dyn Host> = OnceLock::new();

/// The first host to be installed stays.
pub fn install(host: &'static dyn Host) {
    HOST.get_or_init(|| host);
}

pub(crate) fn host() -> &'static dyn Host {
    HOST.get().copied().unwrap_or(&Standalone)
}
