//! A buffer for an encoded value, which usually costs no allocation.

use std::cell::{Cell, UnsafeCell};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// A worker keeps no more than this after a large value.
const KEPT_CAPACITY: usize = 1 << 20;

struct Lasting {
    buffer: UnsafeCell<Vec<u8>>,
    is_lent: Cell<bool>,
}

thread_local! {
    static LASTING: Lasting =
        const { Lasting { buffer: UnsafeCell::new(Vec::new()), is_lent: Cell::new(false) } };
}

/// The thread's own buffer, or a new one while a call further out, or another Fiber, has that.
/// Keep it no longer than one call from PHP.
pub struct Scratch {
    buffer: NonNull<Vec<u8>>,
    lender: Option<NonNull<Lasting>>,
}

impl Scratch {
    /// It is empty.
    #[inline]
    pub fn take() -> Self {
        LASTING.with(|lasting| match lasting.is_lent.replace(true) {
            false => {
                Self { buffer: NonNull::from(&lasting.buffer).cast(), lender: Some(lasting.into()) }
            }
            true => Self { buffer: NonNull::from(Box::leak(Box::default())), lender: None },
        })
    }

    /// Whether [`reclaim_scratch`] gets this buffer back even if it is never dropped.
    #[inline]
    pub(super) fn is_reclaimable(&self) -> bool {
        self.lender.is_some()
    }
}

impl Lasting {
    /// # Safety
    /// No `Scratch` may use the buffer again.
    #[inline]
    unsafe fn take_back(&self) {
        // SAFETY: the caller's promise.
        let buffer = unsafe { &mut *self.buffer.get() };
        buffer.clear();
        if buffer.capacity() > KEPT_CAPACITY {
            *buffer = Vec::new();
        }
        self.is_lent.set(false);
    }
}

/// For when a fatal error has jumped over the borrower.
///
/// # Safety
/// Only after the request, when no call from PHP can resume.
pub(in crate::engine) unsafe fn reclaim_scratch() {
    // SAFETY: the caller's promise.
    let _ = LASTING.try_with(|lasting| unsafe { lasting.take_back() });
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the buffer is either lent by this thread, or the box that `take` leaked.
        unsafe {
            match self.lender {
                Some(lasting) => lasting.as_ref().take_back(),
                None => drop(Box::from_raw(self.buffer.as_ptr())),
            }
        }
    }
}

impl Deref for Scratch {
    type Target = Vec<u8>;

    #[inline]
    fn deref(&self) -> &Vec<u8> {
        // SAFETY: nobody else has this buffer until the drop.
        unsafe { self.buffer.as_ref() }
    }
}

impl DerefMut for Scratch {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        // SAFETY: as for `deref`.
        unsafe { self.buffer.as_mut() }
    }
}
