//! An owned PHP value.

use std::mem::ManuallyDrop;
use std::ops::Deref;

use super::bailout;
use super::ffi::{self, zend_value, zval};

/// As ext-php-rs's own, but for its drop, which may run a destructor and so meet a fatal error.
#[repr(transparent)]
pub struct Zval(ManuallyDrop<zval>);

impl Zval {
    /// Null.
    #[inline]
    pub fn new() -> Self {
        Self(ManuallyDrop::new(zval::new()))
    }

    /// # Safety
    /// `value` must be of that type. If that is counted, the caller gives up one reference.
    #[inline]
    pub(super) unsafe fn from_parts(type_info: u32, value: zend_value) -> Self {
        let mut made = Self::new();
        (made.0.value, made.0.u1.type_info) = (value, type_info);
        made
    }

    #[inline]
    pub(super) fn borrow(value: &zval) -> &Self {
        // SAFETY: the two types have one layout.
        unsafe { &*std::ptr::from_ref(value).cast() }
    }

    #[inline]
    pub(super) fn as_mut_ptr(&mut self) -> *mut zval {
        &raw mut *self.0
    }

    /// Another reference to the same value.
    #[inline]
    pub fn shallow_clone(&self) -> Self {
        Self(ManuallyDrop::new(self.0.shallow_clone()))
    }

    /// The value behind a PHP reference, or else this one.
    #[inline]
    pub fn dereference(&self) -> &Self {
        Self::borrow(self.0.dereference())
    }

    /// Whether giving up this reference can neither run a destructor nor start the cycle collector.
    fn releases_without_code(&self) -> bool {
        match ffi::type_of(self) {
            ffi::IS_STRING => true,
            ffi::IS_ARRAY | ffi::IS_OBJECT => {
                // SAFETY: both types start with this header, and `self` keeps it alive.
                let (count, info) = unsafe {
                    let header = &(*self.value.counted).gc;
                    (header.refcount, header.u.type_info)
                };
                // With any of these bits, the collector has the value as a root or does not want it.
                count > 1 && info & (ffi::GC_INFO_MASK | ffi::GC_NOT_COLLECTABLE) != 0
            }
            _ => false,
        }
    }

    fn release(&mut self) {
        if bailout::is_pending() {
            return;
        }
        let is_inert = self.releases_without_code();
        // SAFETY: only `drop` calls this.
        let mut release = || unsafe { ManuallyDrop::drop(&mut self.0) };
        if is_inert {
            release();
        } else if bailout::try_call(release).is_none() && !std::thread::panicking() {
            bailout::unwind();
        }
    }
}

impl Deref for Zval {
    type Target = zval;

    #[inline]
    fn deref(&self) -> &zval {
        &self.0
    }
}

impl Drop for Zval {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: every zval has these flags, which are 0 unless its value is counted.
        if unsafe { self.0.u1.v.type_flags } != 0 {
            self.release();
        }
    }
}
