//! A mapping of a file that grows, for users that keep references into it meanwhile.

use std::cell::{Cell, Ref, RefCell};
use std::ptr::NonNull;
use std::rc::Rc;

use super::mapping::Mapping;
use super::shared::{Byte, Shared};

/// Each longer mapping is added beside the earlier ones, which stay until this is dropped. If the
/// file grows by doubling, that takes twice its length in address space and no more memory.
pub struct GrowingMapping {
    /// The bytes of the last in `all`.
    newest: Cell<NonNull<[Byte]>>,
    all: RefCell<Vec<Rc<Mapping>>>,
}

impl GrowingMapping {
    pub fn new(first: &Rc<Mapping>) -> Self {
        Self {
            newest: Cell::new(NonNull::from(&*first.bytes())),
            all: RefCell::new(vec![first.clone()]),
        }
    }

    pub fn length(&self) -> usize {
        self.newest.get().len()
    }

    pub fn push(&self, longer: &Rc<Mapping>) {
        self.all.borrow_mut().push(longer.clone());
        self.newest.set(NonNull::from(&*longer.bytes()));
    }

    #[inline]
    pub fn newest(&self) -> Ref<'_, Rc<Mapping>> {
        Ref::map(self.all.borrow(), |all| all.last().expect("it starts with one"))
    }

    /// See [`Mapping::has_faulted`].
    pub fn has_faulted(&self) -> bool {
        self.newest().has_faulted()
    }

    /// `None` when it would be out of bounds or misaligned.
    #[inline(always)]
    pub fn slice<T: Shared>(&self, offset: usize, count: usize) -> Option<&[T]> {
        let bytes = self.newest.get();
        let end = size_of::<T>().checked_mul(count)?.checked_add(offset)?;
        if end > bytes.len() || !offset.is_multiple_of(align_of::<T>()) {
            return None;
        }
        // SAFETY: the range is inside a mapping, which starts on a page and stays in `all` for as long
        // as `self` lives. It is aligned, and `T` is `Shared`.
        Some(unsafe {
            NonNull::slice_from_raw_parts(bytes.byte_add(offset).cast(), count).as_ref()
        })
    }
}
