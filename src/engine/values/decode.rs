//! From bytes, which may be anything, to a PHP value.

use ext_php_rs::types::{ZendHashTable, ZendStr, Zval};
use rsipc_core::Result;
use rsipc_core::value::{Item, Key, Reader};

use super::AllowedClasses;
use super::arrays::{insert, list_of};
use super::serializer::unserialize;
use crate::engine::{Output, expect_memory};

/// Bytes that may be allocated between two looks at the memory limit.
const UNCHECKED: usize = 128 << 10;
/// Bytes of a slot in a PHP array.
const LIST_SLOT: usize = 16;
const MAP_SLOT: usize = 40;

#[inline(always)]
pub fn decode(value: &[u8], allowed: &AllowedClasses) -> Result<Zval> {
    let mut decoder = Decoder { reader: Reader::new(value)?, allowed, allocated: 0 };
    let decoded = decoder.next(0)?;
    decoder.reader.finish()?;
    Ok(decoded)
}

struct Decoder<'a> {
    reader: Reader<'a>,
    allowed: &'a AllowedClasses,
    /// Since the last look at the memory limit.
    allocated: usize,
}

impl Decoder<'_> {
    #[inline(always)]
    fn next(&mut self, depth: usize) -> Result<Zval> {
        Ok(match self.reader.item()? {
            Item::Null => Zval::new(),
            Item::Bool(flag) => flag.into_zval(),
            Item::Int(int) => int.into_zval(),
            Item::Float(float) => float.into_zval(),
            Item::String(bytes) => self.announce(bytes.len()).map(|()| bytes.into_zval())?,
            Item::List(count) => self.list(count, Reader::descend(depth)?)?,
            Item::Map(count) => self.map(count, Reader::descend(depth)?)?,
            Item::Serialized(text) => {
                self.announce(text.len()).and_then(|()| unserialize(text, self.allowed))?
            }
        })
    }

    fn list(&mut self, count: u32, inside: usize) -> Result<Zval> {
        self.announce(LIST_SLOT * slots_for(count))?;
        let list =
            if count == 0 { ZendHashTable::new() } else { list_of(count, || self.next(inside))? };
        Ok(list.into_zval())
    }

    fn map(&mut self, count: u32, inside: usize) -> Result<Zval> {
        self.announce(MAP_SLOT * slots_for(count))?;
        let mut map = ZendHashTable::with_capacity(count);
        for _ in 0..count {
            let key = self.reader.key()?;
            if let Key::String(name) = key {
                self.announce(name.len())?;
            }
            insert(&mut map, key, self.next(inside)?);
        }
        Ok(map.into_zval())
    }

    #[inline(always)]
    fn announce(&mut self, size: usize) -> Result<()> {
        self.allocated += size + size_of::<ZendStr>();
        if self.allocated > UNCHECKED {
            self.allocated = 0;
            expect_memory(size)?;
        }
        Ok(())
    }
}

#[inline]
fn slots_for(count: u32) -> usize {
    (count as usize).max(8).next_power_of_two()
}
