//! Iterating over a table: a scan for its keys, and their values a page at a time.

use std::collections::VecDeque;
use std::rc::Rc;

use super::values::Values;
use crate::Result;
use crate::backend::redis::client::{Call, KeyScan};
use crate::backend::redis::handle::Redis;
use crate::table::Entry;

const VALUES_PER_PAGE: usize = 100;

pub struct EntryScan {
    redis: Rc<Redis>,
    stem_length: usize,
    scan: KeyScan,
    /// Found, and not yet given out.
    keys: VecDeque<Vec<u8>>,
    /// The values of the first of those keys.
    page: Values,
}

impl EntryScan {
    pub fn new(redis: Rc<Redis>, stem: &str) -> Self {
        Self {
            scan: KeyScan::new(stem),
            redis,
            stem_length: stem.len(),
            keys: VecDeque::new(),
            page: Values::default(),
        }
    }

    /// After an error the keys are still there for another try.
    fn advance(&mut self) -> Result<Option<Entry>> {
        let redis = &self.redis;
        loop {
            while self.keys.is_empty() {
                let Some(keys) = self.scan.step(redis.client())? else { return Ok(None) };
                self.keys = keys.into();
            }
            let get = |position: usize| Call::new("GET", &self.keys[position]);
            if self.page.is_empty() {
                self.page = Values::read(redis, self.keys.len().min(VALUES_PER_PAGE), get)?;
            }
            if let (Some(value), Some(key)) = (self.page.take(redis, get)?, self.keys.pop_front()) {
                return Ok(Some(Entry { key: key[self.stem_length..].to_vec(), value }));
            }
        }
    }
}

impl Iterator for EntryScan {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}
