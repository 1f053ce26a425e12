//! An LRU cache of the segments that this thread keeps open across requests.
//!
//! Each namespace has a [`Cache`] for each kind, to find segments by name. The limits and the order of
//! use are the thread's, so that a worker that meets ever more names or namespaces stays bounded.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use super::Segment;
use crate::Result;
use crate::name::Name;

/// Segments that each keep a descriptor. With the two that each of 64 remembered namespaces needs
/// for its locks, that makes less than 256.
const MOST_WITH_DESCRIPTOR: usize = 120;
const MOST_WITHOUT: usize = 1024;

thread_local! {
    /// Counts uses, and so serves as the time.
    static CLOCK: Cell<u64> = const { Cell::new(0) };
    static CACHES: RefCell<Vec<Weak<dyn Evict>>> = const { RefCell::new(Vec::new()) };
}

/// What is laid over one segment.
pub trait Cached: 'static {
    fn segment(&self) -> &Segment;
}

pub struct Cache<T>(Rc<Entries<T>>);

/// With the time of each one's last use.
type Entries<T> = RefCell<BTreeMap<Name, (Rc<T>, u64)>>;

impl<T: Cached> Default for Cache<T> {
    fn default() -> Self {
        let entries = Rc::<Entries<T>>::default();
        CACHES.with_borrow_mut(|caches| {
            caches.retain(|cache| cache.strong_count() > 0);
            caches.push(Rc::<Entries<T>>::downgrade(&entries));
        });
        Self(entries)
    }
}

impl<T: Cached> Cache<T> {
    /// Makes no system call, so the segment may have been deleted: its next operation finds out.
    pub fn get(&self, name: &Name) -> Option<Rc<T>> {
        let mut open = self.0.borrow_mut();
        let (found, last_use) = open.get_mut(name).filter(|(found, _)| is_usable(&**found))?;
        *last_use = tick();
        Some(found.clone())
    }

    /// What another object has opened since `stale` went out of date, or else what `open` gives.
    pub fn renew(
        &self,
        name: &Name,
        stale: &Rc<T>,
        open: impl FnOnce() -> Result<T>,
    ) -> Result<Rc<T>> {
        match self.get(name).filter(|found| !Rc::ptr_eq(found, stale)) {
            Some(found) => Ok(found),
            None => Ok(self.insert(name, open()?)),
        }
    }

    pub fn insert(&self, name: &Name, opened: T) -> Rc<T> {
        self.0.borrow_mut().retain(|other, (kept, _)| other != name && is_usable(&**kept));
        make_room(opened.segment().has_descriptor());
        let opened = Rc::new(opened);
        self.0.borrow_mut().insert(name.clone(), (opened.clone(), tick()));
        opened
    }
}

/// A cache of any kind.
trait Evict {
    fn last_uses(&self, with_descriptor: bool) -> Vec<u64>;

    fn evict(&self, last_use: u64);
}

impl<T: Cached> Evict for Entries<T> {
    fn last_uses(&self, with_descriptor: bool) -> Vec<u64> {
        let entries = self.borrow();
        let alike =
            entries.values().filter(|it| it.0.segment().has_descriptor() == with_descriptor);
        alike.map(|(_, last_use)| *last_use).collect()
    }

    fn evict(&self, last_use: u64) {
        self.borrow_mut().retain(|_, (_, other)| *other != last_use);
    }
}

fn make_room(with_descriptor: bool) {
    let caches: Vec<_> = CACHES.with_borrow(|all| all.iter().filter_map(Weak::upgrade).collect());
    let uses = Vec::from_iter(caches.iter().flat_map(|cache| cache.last_uses(with_descriptor)));
    let limit = if with_descriptor { MOST_WITH_DESCRIPTOR } else { MOST_WITHOUT };
    if let Some(&oldest) = uses.iter().min().filter(|_| uses.len() >= limit) {
        caches.iter().for_each(|cache| cache.evict(oldest));
    }
}

fn tick() -> u64 {
    CLOCK.replace(CLOCK.get() + 1)
}

fn is_usable(cached: &impl Cached) -> bool {
    cached.segment().is_mine() && cached.segment().is_unchanged()
}
