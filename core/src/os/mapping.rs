//! A file mapped into memory, and typed views of it that were checked against its bounds.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::os::fd::AsFd;
use std::ptr::{NonNull, null_mut};
use std::rc::Rc;
use std::sync::{Arc, Weak};

use rustix::fs::{fstat, fstatfs};
use rustix::mm::{MapFlags, MremapFlags, ProtFlags, mmap, mremap, munmap};

use super::fork::ProcessLocal;
use super::shared::{Byte, Shared};
pub use super::sigbus::FaultFlag;
use super::sigbus::FaultGuard;

/// One thread's handle on a [`Region`], with copies of what each access needs.
pub struct Mapping {
    start: NonNull<c_void>,
    length: usize,
    fault: FaultFlag,
    _region: Arc<Region>,
}

/// Addresses that stay mapped until it is dropped.
struct Region {
    start: NonNull<c_void>,
    length: usize,
    guard: ManuallyDrop<FaultGuard>,
}

// SAFETY: any thread may unmap, and the memory is used only through `Shared` types, which other
// processes change at any moment too.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

/// By device, inode and length. A region keeps its file, so that no other gets those numbers.
static REGIONS: ProcessLocal<BTreeMap<(u64, u64, usize), Weak<Region>>> = ProcessLocal::new();

impl Region {
    fn new(file: impl AsFd, length: usize) -> rustix::io::Result<Arc<Self>> {
        let protection = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks an address that nothing else uses.
        let start = unsafe { mmap(null_mut(), length, protection, MapFlags::SHARED, &file, 0) }?;
        #[cfg(feature = "probe")]
        super::probe::mapped(start.addr(), length, file);
        // SAFETY: it was just mapped.
        unsafe { Self::own(start, length) }
    }

    /// # Safety
    ///
    /// The range is a readable and writable mapping that has no other owner.
    unsafe fn own(start: *mut c_void, length: usize) -> rustix::io::Result<Arc<Self>> {
        let start = NonNull::new(start).ok_or(rustix::io::Errno::NOMEM)?;
        // SAFETY: `drop` ends the guard first, and views are of `Shared` types, which may change.
        let guard = ManuallyDrop::new(unsafe { FaultGuard::new(start.as_ptr(), length) });
        Ok(Arc::new(Self { start, length, guard }))
    }
}

impl Mapping {
    /// Touching a page that the file does not have is no crash: see [`Self::has_faulted`].
    pub fn new(file: impl AsFd, length: usize) -> rustix::io::Result<Rc<Self>> {
        Region::new(file, length).map(Self::of)
    }

    /// As [`Self::new`], but all threads share one mapping of a file in memory, and so its faults too.
    /// The mapping of a file on a disk has a second job, which is to keep a lock of `file`.
    pub fn shared(file: impl AsFd, length: usize) -> rustix::io::Result<Rc<Self>> {
        // To the checkers, a thread is a process with mappings of its own.
        if cfg!(feature = "probe") || !is_in_memory(&file)? {
            return Self::new(file, length);
        }
        let stat = fstat(&file)?;
        let (key, mut regions) = ((stat.st_dev, stat.st_ino, length), REGIONS.lock());
        let known = regions.get(&key).and_then(Weak::upgrade);
        if let Some(region) = known.filter(|region| !region.guard.flag().is_set()) {
            return Ok(Self::of(region));
        }
        regions.retain(|_, region| region.strong_count() > 0);
        let region = Region::new(file, length)?;
        regions.insert(key, Arc::downgrade(&region));
        Ok(Self::of(region))
    }

    /// Another mapping of the same file, which needs no descriptor. Fails if this one has faulted.
    pub fn duplicate(&self, length: usize) -> rustix::io::Result<Rc<Self>> {
        // SAFETY: with an old length of 0 the kernel leaves this mapping alone, and makes a new one
        // at an address that nothing else uses.
        unsafe {
            Region::own(mremap(self.start.as_ptr(), 0, length, MremapFlags::MAYMOVE)?, length)
        }
        .map(Self::of)
    }

    fn of(region: Arc<Region>) -> Rc<Self> {
        let (start, length, fault) = (region.start, region.length, region.guard.flag());
        Rc::new(Self { start, length, fault, _region: region })
    }

    /// Whether an access has met a page that the kernel could not supply. From that access on, the
    /// whole mapping is private memory that started as zeros: what was read means nothing, and what
    /// was written reached nobody. So ask after an operation, before trusting it. Costs one load.
    #[inline]
    pub fn has_faulted(&self) -> bool {
        self.fault.is_set()
    }

    /// Tells the same, for as long as the mapping is kept.
    pub fn fault_flag(&self) -> FaultFlag {
        self.fault
    }

    /// `None` when it would be out of bounds or misaligned.
    #[inline]
    pub fn view<T: Shared>(self: &Rc<Self>, offset: usize) -> Option<View<T>> {
        Some(View { target: self.locate(offset, 1)?, _mapping: self.clone() })
    }

    /// `None` when it would be out of bounds or misaligned.
    pub fn slice<T: Shared>(self: &Rc<Self>, offset: usize, count: usize) -> Option<View<[T]>> {
        let target = NonNull::slice_from_raw_parts(self.locate(offset, count)?, count);
        Some(View { target, _mapping: self.clone() })
    }

    pub fn bytes(self: &Rc<Self>) -> View<[Byte]> {
        self.slice(0, self.length).expect("that is all of it")
    }

    #[inline]
    fn locate<T>(&self, offset: usize, count: usize) -> Option<NonNull<T>> {
        let end = size_of::<T>().checked_mul(count)?.checked_add(offset)?;
        if end > self.length || !offset.is_multiple_of(align_of::<T>()) {
            return None;
        }
        // SAFETY: `offset` is within the mapping.
        Some(unsafe { self.start.byte_add(offset) }.cast())
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: it is not used again. It goes first, since another mapping may get these addresses.
        unsafe { ManuallyDrop::drop(&mut self.guard) };
        // SAFETY: every view keeps the mapping, so none is left.
        let _ = unsafe { munmap(self.start.as_ptr(), self.length) };
    }
}

/// Whether the file is on a tmpfs.
pub fn is_in_memory(file: impl AsFd) -> rustix::io::Result<bool> {
    Ok(fstatfs(file)?.f_type as u32 == libc::TMPFS_MAGIC as u32)
}

pub struct View<T: ?Sized> {
    target: NonNull<T>,
    _mapping: Rc<Mapping>,
}

impl<T: ?Sized> Clone for View<T> {
    fn clone(&self) -> Self {
        Self { target: self.target, _mapping: self._mapping.clone() }
    }
}

impl<T: ?Sized> Deref for View<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the target is aligned, inside a mapping that this view keeps, and `Shared`.
        unsafe { self.target.as_ref() }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;
    use std::sync::atomic::Ordering::SeqCst;

    use super::*;
    use crate::os::shared::Word64;

    const LENGTH: usize = 1 << 18;

    fn fault_once() {
        let file = tempfile::tempfile().unwrap();
        file.write_all_at(&[1; LENGTH], 0).unwrap();
        let [mapping, bystander] = [(); 2].map(|()| Mapping::new(&file, LENGTH).unwrap());
        let words: View<[Word64]> = mapping.slice(0, LENGTH / 8).unwrap();
        file.set_len(8).unwrap();
        assert!(words[0].load(SeqCst) != 0 && !mapping.has_faulted());

        assert_eq!(words[LENGTH / 8 - 1].load(SeqCst), 0);
        assert!(mapping.has_faulted() && !bystander.has_faulted());
        words[0].store(0, SeqCst);
        let mut kept = [0; 8];
        file.read_exact_at(&mut kept, 0).unwrap();
        assert_eq!(kept, [1; 8], "a store after the fault reached the file");
    }

    #[test]
    fn a_fault_cuts_off_its_own_mapping_and_no_other() {
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..25).for_each(|_| fault_once()));
            }
        });
    }
}
