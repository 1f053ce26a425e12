//! Has the kernel wake one of a word's sleepers when this thread ends, however it does.
//!
//! The head of a thread's robust futex list can name one futex as *pending*. The kernel takes a pending
//! one that is 0 for a mutex whose wake-up the dying thread may have swallowed, and wakes one sleeper.
//! It stores nothing and compares no thread id, so this holds between PID namespaces.

use std::ffi::c_long;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::Ordering::Relaxed;

use super::mapping::View;
use super::shared::Word32;

/// The kernel's `struct robust_list_head`. The C library sets `pending` only inside its own calls.
#[repr(C)]
struct Head {
    list: usize,
    /// From an entry to its futex.
    offset: c_long,
    pending: usize,
}

pub struct ExitWake {
    head: NonNull<Head>,
    word: View<Word32>,
}

impl ExitWake {
    /// `None` where the thread has no such list, as with musl.
    pub fn new(word: View<Word32>) -> Option<Self> {
        let (mut head, mut length) = (null_mut::<Head>(), 0_usize);
        // SAFETY: it only stores to the two variables, and to neither if it fails.
        unsafe { libc::syscall(libc::SYS_get_robust_list, 0, &raw mut head, &raw mut length) };
        Some(Self { head: NonNull::new(head)?, word })
    }

    pub fn word(&self) -> &Word32 {
        &self.word
    }

    /// Lasts until this is dropped, or the thread arms another. False when the word is not 0.
    pub fn arm(&self) -> bool {
        // SAFETY: the head is this thread's, which this value cannot leave. `drop` takes the address
        // out of it before the word can be unmapped.
        unsafe { (&raw mut (*self.head.as_ptr()).pending).write_volatile(self.entry()) };
        self.word.load(Relaxed) == 0
    }

    fn entry(&self) -> usize {
        // SAFETY: as in `arm`.
        let offset = unsafe { (*self.head.as_ptr()).offset };
        std::ptr::from_ref(self.word()).expose_provenance().wrapping_sub(offset as usize)
    }
}

impl Drop for ExitWake {
    fn drop(&mut self) {
        // SAFETY: as in `arm`.
        unsafe {
            let pending = &raw mut (*self.head.as_ptr()).pending;
            if pending.read() == self.entry() {
                pending.write_volatile(0);
            }
        }
    }
}
