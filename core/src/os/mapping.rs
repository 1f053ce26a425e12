//! A file mapped into memory, and typed views of it that were checked against its bounds.

use std::ffi::c_void;
use std::ops::Deref;
use std::os::fd::AsFd;
use std::ptr::{NonNull, null_mut};
use std::rc::Rc;

use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use super::shared::Shared;

pub struct Mapping {
    start: NonNull<c_void>,
    length: usize,
}

impl Mapping {
    /// The file must be at least `length` bytes long, and stay so.
    pub fn new(file: impl AsFd, length: usize) -> rustix::io::Result<Rc<Self>> {
        let protection = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks an address that nothing else uses.
        let start = unsafe { mmap(null_mut(), length, protection, MapFlags::SHARED, &file, 0) }?;
        #[cfg(feature = "probe")]
        super::probe::mapped(start.addr(), length, file);
        let start = NonNull::new(start).ok_or(rustix::io::Errno::NOMEM)?;
        Ok(Rc::new(Self { start, length }))
    }

    /// `None` when it would be out of bounds or misaligned.
    pub fn view<T: Shared>(self: &Rc<Self>, offset: usize) -> Option<View<T>> {
        Some(View { target: self.locate(offset, 1)?, _mapping: self.clone() })
    }

    /// `None` when it would be out of bounds or misaligned.
    pub fn slice<T: Shared>(self: &Rc<Self>, offset: usize, count: usize) -> Option<View<[T]>> {
        let target = NonNull::slice_from_raw_parts(self.locate(offset, count)?, count);
        Some(View { target, _mapping: self.clone() })
    }

    fn locate<T>(&self, offset: usize, count: usize) -> Option<NonNull<T>> {
        let end = size_of::<T>().checked_mul(count)?.checked_add(offset)?;
        if end > self.length || !offset.is_multiple_of(align_of::<T>()) {
            return None;
        }
        // SAFETY: `offset` is within the mapping.
        Some(unsafe { self.start.byte_add(offset) }.cast())
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: every view keeps the mapping, so none is left.
        let _ = unsafe { munmap(self.start.as_ptr(), self.length) };
    }
}

pub struct View<T: ?Sized> {
    target: NonNull<T>,
    _mapping: Rc<Mapping>,
}

impl<T: ?Sized> Deref for View<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the target is aligned, inside a mapping that this view keeps, and `Shared`.
        unsafe { self.target.as_ref() }
    }
}
