//! What `RsSharedTable::getIterator()` gives.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rsipc_core::Result;
use rsipc_core::table::{Entries, Entry};

use super::table::RsSharedTable;
use crate::engine::values::decode;
use crate::engine::{Class, Function, Interface, Output, Registration, Zval, functions};

/// Reading and decoding can run the user's code, which may move this iterator: neither holds a borrow.
pub struct TableIterator {
    source: RsSharedTable,
    rest: Cell<Option<Entries>>,
    /// `None` until it is asked for, and `Some(None)` at the end.
    present: RefCell<Option<Option<Rc<Entry>>>>,
}

impl Class for TableIterator {
    const NAME: &'static str = "RsSharedTableIterator";
    const DECLARED_AS: &'static str = "Iterator";
    const INTERFACES: &'static [Interface] = &[Interface::Iterator];

    #[inline]
    fn registration() -> &'static Registration {
        static REGISTRATION: Registration = Registration::new();
        &REGISTRATION
    }

    fn methods() -> Vec<Function> {
        functions! {
            method current() => Self::current;
            method key() => |it: &Self| Ok(it.entry()?.map(|entry| entry.key.clone()));
            method next() => |it: &Self| it.entry().map(|_| drop(it.present.take()));
            method rewind() => Self::rewind;
            method valid() => |it: &Self| Ok(it.entry()?.is_some());
        }
    }
}

impl TableIterator {
    pub fn over(source: RsSharedTable) -> Self {
        Self { rest: Cell::new(Some(source.table.entries())), present: RefCell::new(None), source }
    }

    fn entry(&self) -> Result<Option<Rc<Entry>>> {
        if let Some(present) = self.present.borrow().clone() {
            return Ok(present);
        }
        let mut rest = self.rest.take();
        let next = rest.as_mut().and_then(Iterator::next);
        self.rest.set(rest);
        let next = next.transpose()?.map(Rc::new);
        self.present.replace(Some(next.clone()));
        Ok(next)
    }

    fn current(&self) -> Result<Zval> {
        let decoded = self.entry()?.map(|entry| decode(&entry.value, &self.source.allowed));
        Ok(decoded.transpose()?.into_zval())
    }

    fn rewind(&self) -> Result<()> {
        self.rest.set(Some(self.source.table.entries()));
        self.present.take();
        Ok(())
    }
}
