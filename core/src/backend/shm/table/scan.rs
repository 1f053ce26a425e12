//! Going through a whole table: the keys of one leaf at a time, and each value when its turn comes.

use std::rc::Rc;

use super::entry::EntryReader;
use super::handle::ShmTable;
use crate::Result;
use crate::backend::shm::storage::Traversal;
use crate::os::clock::Moment;

pub struct KeyScan {
    table: Rc<ShmTable>,
    prefix: Vec<u8>,
    /// With the seed of its file. Another file means that the table was cleared.
    traversal: Option<(u64, Traversal)>,
    keys: Vec<Vec<u8>>,
    is_over: bool,
}

impl KeyScan {
    pub fn new(table: Rc<ShmTable>, prefix: &[u8]) -> Self {
        Self { table, prefix: prefix.to_vec(), traversal: None, keys: Vec::new(), is_over: false }
    }

    fn next_leaf(&mut self) -> Result<Option<Vec<Vec<u8>>>> {
        let keys = self.table.read(|file| {
            let heap = &file.heap;
            let (seed, traversal) =
                self.traversal.get_or_insert_with(|| (heap.seed(), Traversal::new(heap)));
            if *seed != heap.seed() {
                return heap.confirm().map(|()| None);
            }
            // Before the slots are read, or a key that is renewed meanwhile could seem to have expired.
            let now = Moment::now();
            traversal.next_leaf(heap, |blob| {
                let entry = EntryReader::new(heap, blob)?;
                let key = (entry.expiry > now.0).then(|| entry.key()).transpose()?;
                Ok(key.filter(|key| key.starts_with(&self.prefix)))
            })
        });
        keys.map(Option::flatten)
    }
}

impl Iterator for KeyScan {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.keys.is_empty() && !self.is_over {
            let leaf = self.next_leaf();
            self.is_over = !matches!(leaf, Ok(Some(_)));
            match leaf {
                Ok(keys) => self.keys = keys.unwrap_or_default(),
                Err(error) => return Some(Err(error)),
            }
            self.keys.sort_unstable();
            self.keys.dedup();
        }
        self.keys.pop().map(Ok)
    }
}
