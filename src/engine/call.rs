//! The frame of a call from PHP (`zend_execute_data`): its arguments and its `$this`.

use std::marker::PhantomData;
use std::ops::Deref;

use rsipc_core::{Error, ErrorKind, Result};

use super::Zval;
use super::arguments::{Argument, wrong_type};
use super::class::{self, Class};
use super::ffi::{self, zend_execute_data};

/// Arguments follow the frame's header.
const FIRST_ARGUMENT: usize = size_of::<zend_execute_data>().div_ceil(size_of::<Zval>());

pub struct CallFrame<'a> {
    frame: *mut zend_execute_data,
    count: u32,
    taken: u32,
    lifetime: PhantomData<&'a mut Zval>,
}

impl<'a> CallFrame<'a> {
    /// # Safety
    /// `frame` must be that of the running internal function, and have no other `CallFrame`.
    #[inline]
    pub(super) unsafe fn new(frame: *mut zend_execute_data) -> Self {
        // SAFETY: a frame keeps its number of arguments here.
        let count = unsafe { (*frame).This.u2.num_args };
        Self { frame, count, taken: 0, lifetime: PhantomData }
    }

    #[inline]
    fn receiver(&self) -> &'a Zval {
        // SAFETY: the frame outlives the call.
        Zval::borrow(unsafe { &(*self.frame).This })
    }

    #[inline]
    pub fn expect_count(&self, least: u32, most: u32) -> Result<()> {
        if (least..=most).contains(&self.count) {
            return Ok(());
        }
        // SAFETY: only throws.
        unsafe { ffi::zend_wrong_parameters_count_error(least, most) };
        Err(Error::interrupted())
    }

    /// The next argument, if it was given.
    #[inline(always)]
    pub fn argument<T: Argument<'a>>(&mut self) -> Result<Option<T>> {
        if self.taken >= self.count {
            return Ok(None);
        }
        // SAFETY: the frame has this argument, and `taken` lets nobody else have it.
        let value = unsafe { self.frame.cast::<Zval>().add(FIRST_ARGUMENT + self.taken as usize) };
        self.taken += 1;
        // SAFETY: as above.
        match T::parse(unsafe { &mut *value }, self.taken) {
            None => Err(wrong_type(value.cast(), self.taken, T::TYPE)),
            parsed => Ok(parsed),
        }
    }

    #[inline]
    pub fn this<T: Class>(&self) -> Result<This<'a, T>> {
        let object = self.receiver();
        Ok(This { object, state: class::state_of(object).ok_or_else(unconstructed::<T>)? })
    }

    /// `None` unless it is constructed, and the call has no arguments.
    ///
    /// # Safety
    /// The running function must be a method of `T`.
    #[inline(always)]
    pub(super) unsafe fn this_alone<T: Class>(&self) -> Option<This<'a, T>> {
        if self.count != 0 {
            std::hint::cold_path();
            return None;
        }
        let object = self.receiver();
        // SAFETY: PHP runs a method of a final class only on an object of that class.
        Some(This { object, state: unsafe { class::cell_of_unchecked(object) }.get()? })
    }

    /// Gives `$this` its state. A second `__construct` would drop that under a running method.
    #[inline]
    pub fn construct<T: Class>(&self, make: impl FnOnce() -> Result<T>) -> Result<()> {
        match class::cell_of(self.receiver()) {
            Some(cell) if cell.get().is_none() && cell.set(make()?).is_ok() => Ok(()),
            _ => {
                Err(Error::new(ErrorKind::Misuse, format!("Cannot construct an {} twice", T::NAME)))
            }
        }
    }

    pub(super) fn object(&self) -> *mut ffi::zend_object {
        self.receiver()
            .object()
            .map_or(std::ptr::null_mut(), |it| std::ptr::from_ref(it).cast_mut())
    }
}

#[cold]
#[inline(never)]
pub(super) fn unconstructed<T: Class>() -> Error {
    Error::new(ErrorKind::Misuse, format!("This {} has not been constructed", T::NAME))
}

/// `$this`, for the methods that need more than its state.
pub struct This<'a, T> {
    object: &'a Zval,
    state: &'a T,
}

impl<T> This<'_, T> {
    /// Whether the object is destroyed as soon as this call returns.
    #[inline]
    pub fn is_temporary(&self) -> bool {
        // SAFETY: `object` is a frame's `This`, whose type word also holds the call's flags.
        unsafe {
            (*self.object.value.obj).gc.refcount == 1
                && self.object.u1.type_info & ffi::ZEND_CALL_RELEASE_THIS != 0
        }
    }

    pub fn to_zval(&self) -> Zval {
        // SAFETY: `state` came from this object.
        unsafe { super::output::shared_object(self.object.value.obj) }
    }
}

impl<T> Deref for This<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.state
    }
}

/// What a method may take as its first parameter: `&self`, or a [`This`].
pub trait Receiver<'a, T> {
    fn of(this: This<'a, T>) -> Self;
}

impl<'a, T> Receiver<'a, T> for This<'a, T> {
    #[inline]
    fn of(this: Self) -> Self {
        this
    }
}

impl<'a, T> Receiver<'a, T> for &'a T {
    #[inline]
    fn of(this: This<'a, T>) -> Self {
        this.state
    }
}
