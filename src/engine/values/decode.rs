//! From bytes, which may be anything, to a PHP value.

use ext_php_rs::types::ZendStr;
use rsipc_core::Result;
use rsipc_core::value::{ArrayKey, Item, ValueReader};

use super::arrays::Array;
use super::serializer::unserialize;
use super::stack::{READ_LIMIT, SHALLOW, on_large_stack};
use super::{AllowedClasses, Scratch};
use crate::engine::Zval;
use crate::engine::bailout::protect;
use crate::engine::memory::{CHECK_INTERVAL, check_memory_limit};
use crate::engine::output::{Output, unprotected_string};

/// Bytes of a slot in a PHP array.
const LIST_SLOT: usize = 16;
const MAP_SLOT: usize = 40;

pub fn decode(value: &[u8], allowed: &AllowedClasses) -> Result<Zval> {
    protect(|| unprotected_decode(value, allowed))
}

/// For a caller that owns nothing but `value`. It usually saves the `setjmp`, since a bailout
/// cannot leak the thread's own buffer.
#[inline(always)]
pub fn decode_scratch(value: &Scratch, allowed: &AllowedClasses) -> Result<Zval> {
    if value.is_reclaimable() { unprotected_decode(value, allowed) } else { decode(value, allowed) }
}

#[inline(always)]
fn unprotected_decode(value: &[u8], allowed: &AllowedClasses) -> Result<Zval> {
    if let Some(text) = ValueReader::short_string(value) {
        return Ok(unprotected_string(text));
    }
    let mut decoder = Decoder { reader: ValueReader::new(value)?, allowed, allocated: 0 };
    let decoded = decoder.next(0)?;
    decoder.reader.finish()?;
    Ok(decoded)
}

/// Owns nothing, so a bailout may jump over it.
struct Decoder<'a> {
    reader: ValueReader<'a>,
    allowed: &'a AllowedClasses,
    /// Bytes, since the last check of `memory_limit`.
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
            Item::String(bytes) => {
                self.account_for(bytes.len()).map(|()| unprotected_string(bytes))?
            }
            Item::List(count) if depth == SHALLOW => self.deep(Self::list, count)?,
            Item::Map(count) if depth == SHALLOW => self.deep(Self::map, count)?,
            Item::List(count) => self.list(count, ValueReader::descend(depth)?)?,
            Item::Map(count) => self.map(count, ValueReader::descend(depth)?)?,
            Item::Serialized(text) => {
                self.account_for(text.len()).and_then(|()| unserialize(text, self.allowed))?
            }
        })
    }

    #[cold]
    fn deep(
        &mut self,
        array: fn(&mut Self, u32, usize) -> Result<Zval>,
        count: u32,
    ) -> Result<Zval> {
        on_large_stack(READ_LIMIT, || array(self, count, SHALLOW + 1))?
    }

    fn list(&mut self, count: u32, inside: usize) -> Result<Zval> {
        self.account_for(LIST_SLOT * slots_for(count))?;
        Array::unprotected_list(count, || self.next(inside)).map(Array::into_zval)
    }

    fn map(&mut self, count: u32, inside: usize) -> Result<Zval> {
        self.account_for(MAP_SLOT * slots_for(count))?;
        let mut map = Array::unprotected_new(count);
        for _ in 0..count {
            let key = self.reader.key()?;
            if let ArrayKey::String(name) = key {
                self.account_for(name.len())?;
            }
            map.unprotected_insert(key, self.next(inside)?);
        }
        Ok(map.into_zval())
    }

    /// Call it before allocating `size` bytes.
    #[inline(always)]
    fn account_for(&mut self, size: usize) -> Result<()> {
        self.allocated += size + size_of::<ZendStr>();
        if self.allocated > CHECK_INTERVAL {
            self.allocated = 0;
            check_memory_limit(size)?;
        }
        Ok(())
    }
}

#[inline]
fn slots_for(count: u32) -> usize {
    (count as usize).max(8).next_power_of_two()
}
