//! The registry of this thread's objects that must let go of something when the request ends.
//!
//! Usually their destructors do that. After a fatal error PHP runs none, so the host calls
//! [`end_request`] last of all.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};

use slab::Slab;

/// The order in which objects end. A job goes back only once its worker's locks are free, or the
/// next worker would find them taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CleanupOrder {
    Locks,
    Jobs,
}

pub(crate) trait RequestScoped: Any {
    fn order(&self) -> CleanupOrder;

    /// Lets go of whatever is still held. The object may live on.
    fn end_request(&self);
}

thread_local! {
    static OBJECTS: RefCell<Slab<Weak<dyn RequestScoped>>> = const { RefCell::new(Slab::new()) };
}

/// Keeps an object in the registry until it is dropped.
pub(crate) struct RegistryEntry(usize);

impl RegistryEntry {
    #[inline]
    pub fn new(object: &Weak<impl RequestScoped>) -> Self {
        let object: Weak<dyn RequestScoped> = object.clone() as _;
        Self(OBJECTS.with_borrow_mut(|objects| objects.insert(object)))
    }
}

impl Drop for RegistryEntry {
    #[inline]
    fn drop(&mut self) {
        let _ = OBJECTS.try_with(|objects| objects.borrow_mut().try_remove(self.0));
    }
}

/// This thread's objects of one type that are `wanted`.
pub(crate) fn find<T: RequestScoped>(wanted: impl Fn(&T) -> bool) -> Vec<Rc<T>> {
    OBJECTS.with_borrow(|objects| {
        let alive = objects.iter().filter_map(|(_, object)| object.upgrade());
        let of_type = alive.filter_map(|object| (object as Rc<dyn Any>).downcast::<T>().ok());
        of_type.filter(|object| wanted(object)).collect()
    })
}

/// Ends the holds, waits and jobs of objects that were never dropped.
pub fn end_request() {
    let mut alive: Vec<_> =
        OBJECTS.with_borrow(|objects| objects.iter().filter_map(|(_, it)| it.upgrade()).collect());
    alive.sort_by_key(|object| object.order());
    for object in alive {
        // One object's panic must not leave the others holding.
        let _ = catch_unwind(AssertUnwindSafe(move || object.end_request()));
    }
}
