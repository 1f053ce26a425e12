//! A buffer for an encoded value, which usually costs no allocation.

use std::cell::{Cell, UnsafeCell};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// A worker keeps no more than this after a large value.
const KEPT_CAPACITY: usize = 1 << 20;

struct ThreadBuffer {
    buffer: UnsafeCell<Vec<u8>>,
    is_borrowed: Cell<bool>,
}

thread_local! {
    static THREAD_BUFFER: ThreadBuffer =
        const { ThreadBuffer { buffer: UnsafeCell::new(Vec::new()), is_borrowed: Cell::new(false) } };
}

/// The thread's own buffer, or a new one while a call further out, or another Fiber, has that.
/// Keep it no longer than one call from PHP.
pub struct Scratch {
    buffer: NonNull<Vec<u8>>,
    borrowed_from: Option<NonNull<ThreadBuffer>>,
}

impl Scratch {
    /// Gives an empty buffer.
    #[inline]
    pub fn take() -> Self {
        THREAD_BUFFER.with(|shared| match shared.is_borrowed.replace(true) {
            false => Self {
                buffer: NonNull::from(&shared.buffer).cast(),
                borrowed_from: Some(shared.into()),
            },
            true => Self { buffer: NonNull::from(Box::leak(Box::default())), borrowed_from: None },
        })
    }

    /// Whether [`reclaim_scratch`] gets this buffer back even if it is never dropped.
    #[inline]
    pub(super) fn is_reclaimable(&self) -> bool {
        self.borrowed_from.is_some()
    }
}

impl ThreadBuffer {
    /// # Safety
    /// No `Scratch` may use the buffer again.
    #[inline]
    unsafe fn reset(&self) {
        // SAFETY: the caller's promise.
        let buffer = unsafe { &mut *self.buffer.get() };
        buffer.clear();
        if buffer.capacity() > KEPT_CAPACITY {
            *buffer = Vec::new();
        }
        self.is_borrowed.set(false);
    }
}

/// Resets the buffer if a fatal error kept its `Scratch` from being dropped.
///
/// # Safety
/// Only after the request, when no call from PHP can resume.
pub(in crate::engine) unsafe fn reclaim_scratch() {
    // SAFETY: the caller's promise.
    let _ = THREAD_BUFFER.try_with(|shared| unsafe { shared.reset() });
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the buffer is either this thread's own, or the box that `take` leaked.
        unsafe {
            match self.borrowed_from {
                Some(shared) => shared.as_ref().reset(),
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
