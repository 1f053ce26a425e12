//! How PHP's values are stored: docs/formats/values.md has the bytes.
//!
//! Scalars, strings and plain arrays have a compact form, which back ends can compare and add to.
//! Any other value is stored whole as the text of PHP's `serialize()`.

mod compare;
mod number;
mod reader;
mod serialized;
#[cfg(test)]
mod tests;
mod writer;

pub use compare::identical;
pub use number::{Number, add};
pub use reader::{ArrayKey, Item, ValueReader, validate};
pub use serialized::serialized_depth;
pub use writer::ValueWriter;

use crate::Error;

/// The first byte of every value.
pub const VERSION: u8 = 1;

/// Bytes of one encoded value. A table or a queue may allow less.
pub const MAX_SIZE: usize = 64 << 20;

/// Arrays and objects within each other.
pub const MAX_DEPTH: usize = 1024;

/// The first byte of an item.
pub mod tag {
    pub const NULL: u8 = 0;
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 2;
    /// Eight bytes, little-endian. An integer that is the whole value always has this form.
    pub const INT: u8 = 3;
    /// Eight bytes, little-endian.
    pub const FLOAT: u8 = 4;
    /// An integer in an array, as a zigzag varint.
    pub const PACKED_INT: u8 = 5;
    /// A varint length, then the bytes.
    pub const STRING: u8 = 6;
    /// A varint count, then that many items.
    pub const LIST: u8 = 7;
    /// A varint count, then a key and an item that many times.
    pub const MAP: u8 = 8;
    /// A varint length, then the text of `serialize()`. Only as the whole value.
    pub const SERIALIZED: u8 = 9;
    /// Plus the length, which is under 128. The bytes follow.
    pub const SHORT_STRING: u8 = 0x80;
}

/// Whether a later release wrote the value, in a format that this one cannot read.
#[inline]
pub fn is_too_new(value: &[u8]) -> bool {
    value.first().is_some_and(|&version| version > VERSION)
}

/// Whether the value is an array in the compact form, and so has no objects.
#[inline]
pub fn is_array(value: &[u8]) -> bool {
    matches!(value, [VERSION, tag::LIST | tag::MAP, ..])
}

#[cold]
pub fn too_large(argument: &'static str) -> Error {
    Error::invalid(argument, format!("is too large: a value takes at most {MAX_SIZE} bytes"))
}

#[cold]
pub fn too_deep(argument: &'static str) -> Error {
    Error::invalid(argument, format!("is too deep: a value nests at most {MAX_DEPTH} levels"))
}

#[cold]
pub fn damaged(symptom: &str) -> Error {
    Error::backend(format!("A stored value is damaged: {symptom}"))
}
