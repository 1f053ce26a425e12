//! From a PHP value to bytes.

use std::collections::BTreeSet;

use ext_php_rs::types::ZendHashTable;
use rsipc_core::value::{self, Item, MAX_DEPTH, MAX_SIZE, ValueWriter};
use rsipc_core::{Error, Result};

use super::arrays::{entries, is_list};
use super::serializer::serialize;
use super::stack::{SHALLOW, WRITE_LIMIT, on_large_stack};
use crate::engine::Zval;
use crate::engine::ffi::{self, type_of};

/// Appends to `out`. An error names `argument`, and may leave part of a value in `out`.
#[inline(always)]
pub fn encode(value: &Zval, argument: &'static str, out: &mut Vec<u8>) -> Result<()> {
    if type_of(value) == ffi::IS_STRING {
        // SAFETY: it is a string, which `value` keeps alive.
        let text = unsafe { ffi::bytes_of(value.value.str_) };
        // The usual value spares the encoder, far from where its limit could matter.
        if text.len() < MAX_SIZE / 2 {
            ValueWriter::new(out).item(Item::String(text));
            return Ok(());
        }
    }
    let start = out.len();
    let mut encoder =
        CompactEncoder { writer: ValueWriter::new(out), end: start + MAX_SIZE, references: None };
    match encoder.value(value, 0) {
        Ok(()) => Ok(()),
        Err(EncodeError::TooLarge) => Err(value::too_large(argument)),
        Err(EncodeError::TooDeep) => Err(value::too_deep(argument)),
        Err(EncodeError::NoStack(error)) => Err(error),
        Err(EncodeError::NeedsSerialize) => {
            out.truncate(start);
            encode_serialized(value, argument, out)
        }
    }
}

/// What `serialize()` gives, if it is not too deep to be read again.
pub(super) fn serialized_text(value: &Zval, argument: &'static str) -> Result<Zval> {
    let serialized = serialize(value, argument)?;
    let text = serialized.zend_str().map_or(&[][..], |text| text.as_bytes());
    // Each level takes several bytes, so a short text need not be read.
    if text.len() > MAX_DEPTH && value::serialized_depth(text) > MAX_DEPTH {
        return Err(value::too_deep(argument));
    }
    Ok(serialized)
}

fn encode_serialized(value: &Zval, argument: &'static str, out: &mut Vec<u8>) -> Result<()> {
    let serialized = serialized_text(value, argument)?;
    let text = serialized.zend_str().map_or(&[][..], |text| text.as_bytes());
    let end = out.len() + MAX_SIZE;
    let mut encoder = CompactEncoder { writer: ValueWriter::new(out), end, references: None };
    encoder.bytes(text, Item::Serialized).map_err(|_| value::too_large(argument))
}

enum EncodeError {
    TooLarge,
    TooDeep,
    NoStack(Error),
    /// An object, a resource, or a second reference to one variable.
    NeedsSerialize,
}

type EncodeResult = std::result::Result<(), EncodeError>;

#[derive(Default)]
struct SeenReferences(BTreeSet<*mut ffi::zend_reference>);

/// Writes scalars, strings and arrays. It runs no PHP code, so the value cannot change under it.
struct CompactEncoder<'a> {
    writer: ValueWriter<'a>,
    end: usize,
    references: Option<Box<SeenReferences>>,
}

impl CompactEncoder<'_> {
    #[inline(always)]
    fn value(&mut self, value: &Zval, depth: usize) -> EncodeResult {
        // SAFETY: the type says which member is set, and `value` keeps it alive.
        unsafe {
            match type_of(value) {
                ffi::IS_STRING => self.bytes(ffi::bytes_of(value.value.str_), Item::String),
                ffi::IS_LONG => self.item(Item::Int(value.value.lval)),
                ffi::IS_DOUBLE => self.item(Item::Float(value.value.dval)),
                ffi::IS_UNDEF | ffi::IS_NULL => self.item(Item::Null),
                ffi::IS_FALSE => self.item(Item::Bool(false)),
                ffi::IS_TRUE => self.item(Item::Bool(true)),
                ffi::IS_ARRAY if depth == SHALLOW => self.deep_array(&*value.value.arr),
                ffi::IS_ARRAY => self.array(&*value.value.arr, depth),
                ffi::IS_REFERENCE => {
                    self.reference(value.value.ref_, Zval::borrow(&(*value.value.ref_).val), depth)
                }
                _ => Err(EncodeError::NeedsSerialize),
            }
        }
    }

    #[inline(always)]
    fn item(&mut self, item: Item<'_>) -> EncodeResult {
        self.writer.item(item);
        self.check_size(0)
    }

    /// Refuses a string that is too long before copying it.
    #[inline(always)]
    fn bytes<'b>(&mut self, bytes: &'b [u8], kind: impl Fn(&'b [u8]) -> Item<'b>) -> EncodeResult {
        self.check_size(bytes.len())?;
        self.item(kind(bytes))
    }

    #[inline(always)]
    fn check_size(&self, length: usize) -> EncodeResult {
        if self.writer.position() + length <= self.end {
            Ok(())
        } else {
            Err(EncodeError::TooLarge)
        }
    }

    #[cold]
    fn deep_array(&mut self, array: &ZendHashTable) -> EncodeResult {
        on_large_stack(WRITE_LIMIT, || self.array(array, SHALLOW)).map_err(EncodeError::NoStack)?
    }

    fn array(&mut self, array: &ZendHashTable, depth: usize) -> EncodeResult {
        if depth == MAX_DEPTH {
            return Err(EncodeError::TooDeep);
        }
        let (count, is_list) = (array.nNumOfElements, is_list(array));
        self.item(if is_list { Item::List(count) } else { Item::Map(count) })?;
        for (key, value) in entries(array) {
            if !is_list {
                self.writer.key(key);
            }
            self.value(value, depth + 1)?;
        }
        Ok(())
    }

    #[cold]
    fn reference(
        &mut self,
        variable: *mut ffi::zend_reference,
        value: &Zval,
        depth: usize,
    ) -> EncodeResult {
        if !self.references.get_or_insert_default().0.insert(variable) {
            return Err(EncodeError::NeedsSerialize);
        }
        self.value(value, depth)
    }
}
