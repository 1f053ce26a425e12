//! An LRU cache of the segments that this thread keeps open across requests, by name.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::Segment;
use crate::Result;
use crate::name::Name;

/// What is laid over one segment.
pub trait Cached {
    /// Bounds the descriptors and mappings of a worker that meets ever more names.
    const KEPT: usize;

    fn segment(&self) -> &Segment;
}

pub struct Cache<T> {
    /// With the time of its last use, counted in uses.
    open: RefCell<BTreeMap<Name, (Rc<T>, u64)>>,
    uses: Cell<u64>,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { open: RefCell::default(), uses: Cell::new(0) }
    }
}

impl<T: Cached> Cache<T> {
    /// Makes no system call, so the segment may have been deleted: its next operation finds out.
    pub fn get(&self, name: &Name) -> Option<Rc<T>> {
        let mut open = self.open.borrow_mut();
        let (found, last_use) = open.get_mut(name).filter(|(found, _)| is_usable(&**found))?;
        *last_use = self.next_use();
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

    /// For segments that grow: one that is kept, is not `stale` and has `length` bytes or more, or
    /// else what `open` gives.
    #[inline]
    pub fn at_least(
        &self,
        name: &Name,
        length: usize,
        stale: Option<&Rc<T>>,
        open: impl FnOnce() -> Result<T>,
    ) -> Result<Rc<T>> {
        let is_fresh = |found: &Rc<T>| stale.is_none_or(|stale| !Rc::ptr_eq(found, stale));
        match self.get(name).filter(|found| is_fresh(found) && found.segment().length() >= length) {
            Some(found) => Ok(found),
            None => Ok(self.insert(name, open()?)),
        }
    }

    pub fn insert(&self, name: &Name, opened: T) -> Rc<T> {
        let mut open = self.open.borrow_mut();
        open.retain(|other, (kept, _)| other != name && is_usable(&**kept));
        if open.len() >= T::KEPT {
            let oldest = open.values().map(|(_, last_use)| *last_use).min();
            open.retain(|_, (_, last_use)| Some(*last_use) != oldest);
        }
        let opened = Rc::new(opened);
        open.insert(name.clone(), (opened.clone(), self.next_use()));
        opened
    }

    fn next_use(&self) -> u64 {
        self.uses.replace(self.uses.get() + 1)
    }
}

fn is_usable(cached: &impl Cached) -> bool {
    cached.segment().is_mine() && cached.segment().is_unchanged()
}
