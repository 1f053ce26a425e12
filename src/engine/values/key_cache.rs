//! A direct-mapped cache of the array keys that this request has decoded. Rows repeat their keys,
//! so sharing one string saves its memory, its allocation and its hashing.

use std::cell::Cell;
use std::ptr::null_mut;

use crate::engine::ffi::{self, zend_string};
use crate::engine::output::new_string;

const SLOTS: usize = 256;
const MAX_KEY_LENGTH: usize = 64;

struct KeyCache {
    /// Each is null, or owns one reference.
    slots: [Cell<*mut zend_string>; SLOTS],
    /// Lets a request that decoded nothing skip clearing the slots.
    is_used: Cell<bool>,
}

thread_local! {
    static CACHE: KeyCache = const {
        KeyCache { slots: [const { Cell::new(null_mut()) }; SLOTS], is_used: Cell::new(false) }
    };
}

/// A string of these bytes, which lasts until the next call. `None` for a key too long to keep.
#[inline(always)]
pub(super) fn cached_key(bytes: &[u8]) -> Option<*mut zend_string> {
    if bytes.len() > MAX_KEY_LENGTH {
        return None;
    }
    // SAFETY: this thread's own, which has no destructor.
    let cache = unsafe { &*CACHE.with(std::ptr::from_ref) };
    let slot = &cache.slots[slot_of(bytes)];
    // SAFETY: a slot keeps its string alive, until it gives up its reference here.
    unsafe {
        if slot.get().is_null() || !is_same(ffi::bytes_of(slot.get()), bytes) {
            std::hint::cold_path();
            cache.is_used.set(true);
            release(slot.replace(new_string(bytes)));
        }
    }
    Some(slot.get())
}

/// After the last code of a request has run, and before PHP frees the request's heap.
pub(in crate::engine) fn clear_key_cache() {
    CACHE.with(|cache| {
        if cache.is_used.take() {
            // SAFETY: each slot gives up its reference.
            cache.slots.iter().for_each(|slot| unsafe { release(slot.take()) });
        }
    });
}

/// As `==`. Most keys are so short that a call of `memcmp` costs more than comparing their ends.
#[inline(always)]
fn is_same(one: &[u8], other: &[u8]) -> bool {
    #[inline(always)]
    fn has_same_ends<const N: usize>(one: &[u8], other: &[u8]) -> bool {
        one.first_chunk::<N>() == other.first_chunk() && one.last_chunk::<N>() == other.last_chunk()
    }
    one.len() == other.len()
        && match one.len() {
            4..=8 => has_same_ends::<4>(one, other),
            2..4 => has_same_ends::<2>(one, other),
            9..=16 => has_same_ends::<8>(one, other),
            _ => one == other,
        }
}

/// A cheap hash is enough: keys that collide only evict each other.
#[inline]
fn slot_of(bytes: &[u8]) -> usize {
    let byte = |index: usize| bytes.get(index).map_or(0, |&byte| usize::from(byte));
    let length = bytes.len();
    (length + 31 * byte(0) + 7 * byte(length / 2) + 101 * byte(length.wrapping_sub(1))) % SLOTS
}

/// # Safety
/// The caller gives up one reference to a string from [`new_string`], or passes null.
#[inline]
unsafe fn release(string: *mut zend_string) {
    // SAFETY: the caller's promise.
    unsafe {
        match string.as_mut() {
            Some(shared) if shared.gc.refcount > 1 => shared.gc.refcount -= 1,
            Some(_) => ext_php_rs::alloc::efree(string.cast()),
            None => {}
        }
    }
}
