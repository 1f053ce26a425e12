//! Iterating over a table: a scan for its keys, and their values a page at a time.

use std::rc::Rc;

use super::RedisTable;
use crate::Result;
use crate::backend::redis::call::Call;
use crate::backend::redis::scan::Scan;
use crate::table::Entry;

/// Few, since values may be large.
const VALUES_PER_PAGE: usize = 100;

pub struct Entries {
    table: Rc<RedisTable>,
    scan: Scan,
    /// Found, and not yet read.
    keys: Vec<Vec<u8>>,
    page: Vec<Entry>,
}

impl Entries {
    pub fn new(table: Rc<RedisTable>) -> Self {
        Self { scan: Scan::new(&table.stem), table, keys: Vec::new(), page: Vec::new() }
    }

    fn advance(&mut self) -> Result<Option<Entry>> {
        while self.page.is_empty() {
            if self.keys.is_empty() {
                let Some(keys) = self.scan.step(&self.table.redis)? else { return Ok(None) };
                self.keys = keys;
            }
            self.read_page()?;
        }
        Ok(self.page.pop())
    }

    /// After an error the keys are still there for another try.
    fn read_page(&mut self) -> Result<()> {
        let from = self.keys.len().saturating_sub(VALUES_PER_PAGE);
        let reads = self.keys[from..].iter().map(|key| Call::new("GET", key));
        let values: Vec<Option<Vec<u8>>> = self.table.redis.batches(reads)?;
        let stem_length = self.table.stem.len();
        let entry = |(key, value): (Vec<u8>, Option<_>)| {
            Some(Entry { key: key[stem_length..].to_vec(), value: value? })
        };
        self.page.extend(self.keys.drain(from..).zip(values).filter_map(entry));
        Ok(())
    }
}

impl Iterator for Entries {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}
