//! The read cache: each thread keeps the long arrays and strings that it has decoded, from one
//! request to the next. docs/read-cache.md has the rules.
//!
//! It cannot be stale, since every read first asks the table for the key's present [`Version`].

mod sightings;
mod snapshot;
mod store;

use std::cell::RefCell;

use rsipc_core::Result;
use rsipc_core::table::Version;

use self::store::Store;
use crate::engine::{Zval, ffi};

/// An odd multiplier that carries every bit of a word into its top bits.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

thread_local! {
    static STORE: RefCell<Store> = const { RefCell::new(Store::new()) };
}

/// A read of a long value, which has no objects.
pub struct LongRead<'a> {
    pub version: Version,
    /// The value's bytes where the version is only a guess, and otherwise none.
    pub proof: &'a [u8],
    pub length: usize,
    pub is_string: bool,
}

enum Lookup {
    Hit(Zval),
    Miss,
    /// It has been read often enough to be kept.
    Due,
}

impl LongRead<'_> {
    /// The kept value, or else what `decode` gives, which must be this very version or `None`.
    #[inline(always)]
    pub fn kept_or(&self, decode: impl FnOnce() -> Result<Option<Zval>>) -> Result<Option<Zval>> {
        let is_due = match STORE.with_borrow_mut(|store| store.look_up(self))? {
            Lookup::Hit(value) => return Ok(Some(value)),
            Lookup::Miss => false,
            Lookup::Due => !is_preloading(),
        };
        let decoded = decode()?;
        if let Some(value) = decoded.as_ref().filter(|_| is_due) {
            STORE.with_borrow_mut(|store| store.admit(self, value));
        }
        Ok(decoded)
    }
}

/// Opcache then moves the values of constants to its own memory, and changes the originals.
fn is_preloading() -> bool {
    // SAFETY: only reads this thread's globals.
    unsafe {
        (*ffi::ext_php_rs_compiler_globals()).compiler_options & ffi::ZEND_COMPILE_PRELOAD != 0
    }
}

/// Bytes that this thread may keep.
pub(in crate::engine) fn set_read_cache_size(size: usize) {
    // PHP restores settings while a thread is ending, too.
    let _ = STORE.try_with(|store| store.borrow_mut().set_limit(size));
}

/// Frees what the last request may have been using. Its own end is too early: PHP still lets go of
/// strings after the last hook of an extension.
///
/// # Safety
/// Only when a request starts.
pub(in crate::engine) unsafe fn start_request() {
    // SAFETY: the caller's promise.
    STORE.with_borrow_mut(|store| unsafe { store.start_request() });
}
