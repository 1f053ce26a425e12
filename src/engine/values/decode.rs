//! From bytes, which may be anything, to a PHP value.

use ext_php_rs::types::{ZendHashTable, Zval};
use rsipc_core::Result;
use rsipc_core::value::{Item, Reader};

use super::AllowedClasses;
use super::arrays::{insert, list_of};
use super::serializer::unserialize;
use crate::engine::Output;

#[inline]
pub fn decode(value: &[u8], allowed: &AllowedClasses) -> Result<Zval> {
    let mut decoder = Decoder { reader: Reader::new(value)?, allowed };
    let decoded = decoder.next(0)?;
    decoder.reader.finish()?;
    Ok(decoded)
}

struct Decoder<'a> {
    reader: Reader<'a>,
    allowed: &'a AllowedClasses,
}

impl Decoder<'_> {
    #[inline(always)]
    fn next(&mut self, depth: usize) -> Result<Zval> {
        Ok(match self.reader.item()? {
            Item::Null => Zval::new(),
            Item::Bool(flag) => flag.into_zval(),
            Item::Int(int) => int.into_zval(),
            Item::Float(float) => float.into_zval(),
            Item::String(bytes) => bytes.into_zval(),
            Item::List(count) => self.list(count, Reader::descend(depth)?)?,
            Item::Map(count) => self.map(count, Reader::descend(depth)?)?,
            Item::Serialized(text) => unserialize(text, self.allowed)?,
        })
    }

    fn list(&mut self, count: u32, inside: usize) -> Result<Zval> {
        let list =
            if count == 0 { ZendHashTable::new() } else { list_of(count, || self.next(inside))? };
        Ok(list.into_zval())
    }

    fn map(&mut self, count: u32, inside: usize) -> Result<Zval> {
        let mut map = ZendHashTable::with_capacity(count);
        for _ in 0..count {
            let key = self.reader.key()?;
            insert(&mut map, key, self.next(inside)?);
        }
        Ok(map.into_zval())
    }
}
