//! The registry of this thread's objects that must let go of something when the request ends.
//!
//! Usually their destructors do that. After a fatal error PHP runs none, so the host calls
//! [`end_request`] last of all. A server whose requests all run within one of PHP's calls
//! [`end_request_of`] after each.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};

use slab::Slab;

use super::host::FiberId;

/// The order in which objects end. A job goes back only once its worker's locks are free, or the
/// next worker would find them taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CleanupOrder {
    Locks,
    Jobs,
}

pub(crate) trait RequestScoped: Any {
    fn order(&self) -> CleanupOrder;

    /// The Fiber that took what is held. `None` when nothing is, or a call in progress will end it.
    fn holder(&self) -> Option<FiberId>;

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
    end(alive());
}

/// Ends the holds and jobs that one Fiber took. True when other Fibers have some.
pub fn end_request_of(fiber: FiberId) -> bool {
    let holding = alive().into_iter().filter(|object| object.holder().is_some());
    let (own, others): (Vec<_>, Vec<_>) = holding.partition(|it| it.holder() == Some(fiber));
    end(own);
    !others.is_empty()
}

fn alive() -> Vec<Rc<dyn RequestScoped>> {
    OBJECTS.with_borrow(|objects| objects.iter().filter_map(|(_, it)| it.upgrade()).collect())
}

fn end(mut objects: Vec<Rc<dyn RequestScoped>>) {
    objects.sort_by_key(|object| object.order());
    for object in objects {
        // One object's panic must not leave the others holding.
        let _ = catch_unwind(AssertUnwindSafe(move || object.end_request()));
    }
}
