//! What `RsSharedTable::getIterator()` and `keys()` give.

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
    /// Set for a list of keys, whose entries have no value.
    prefix: Option<Vec<u8>>,
    position: Cell<u64>,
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
            method key() => Self::key;
            method next() => Self::next;
            method rewind() => Self::rewind;
            method valid() => |it: &Self| Ok(it.entry()?.is_some());
        }
    }
}

impl TableIterator {
    pub fn new(source: RsSharedTable, prefix: Option<&[u8]>) -> Result<Self> {
        let (position, rest, present) = Default::default();
        let iterator = Self { source, prefix: prefix.map(Vec::from), position, rest, present };
        iterator.rewind().map(|()| iterator)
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
        let current = self.entry()?.map(|entry| match self.prefix {
            Some(_) => Ok(entry.key.clone().into_zval()),
            None => decode(&entry.value, &self.source.allowed),
        });
        Ok(current.transpose()?.into_zval())
    }

    fn key(&self) -> Result<Zval> {
        let key = self.entry()?.map(|entry| match self.prefix {
            Some(_) => self.position.get().into_zval(),
            None => entry.key.clone().into_zval(),
        });
        Ok(key.into_zval())
    }

    fn next(&self) -> Result<()> {
        self.entry()?;
        self.present.take();
        self.position.set(self.position.get() + 1);
        Ok(())
    }

    fn rewind(&self) -> Result<()> {
        let without_value = |key: Result<_>| key.map(|key| Entry { key, value: Vec::new() });
        self.rest.set(Some(match &self.prefix {
            Some(prefix) => Box::new(self.source.table.keys(prefix)?.map(without_value)),
            None => self.source.table.entries(),
        }));
        self.present.take();
        self.position.take();
        Ok(())
    }
}
