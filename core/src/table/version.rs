//! Telling that a long value is unchanged without reading it, for a caller that kept what it decoded.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::name::Name;
use crate::value::{self, ValueReader};

/// Bytes of the shortest value that is *long*, which must be an array.
pub const LONG_ARRAY: usize = 256;
/// A string that is shorter is copied as fast as it is looked up.
const LONG_STRING: usize = 2048;

/// One write to one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    /// A hash of the table and the key.
    pub key: u64,
    /// Differs for every write to that key.
    pub write: [u64; 2],
}

impl Version {
    /// For a back end that has no versions. It is only a hash: equal ones prove nothing until the
    /// bytes have been compared too.
    pub fn guess(table: &Name, key: &[u8], value: &[u8]) -> Self {
        Self { key: xxh3_64_with_seed(key, xxh3_64(table.as_bytes())), write: [xxh3_64(value), 0] }
    }
}

/// An array or a string that was left where it is.
#[derive(Clone, Copy)]
pub struct LongValue {
    pub version: Version,
    /// Of a string's text, or of an array's whole encoding.
    pub length: usize,
    pub is_string: bool,
    /// Where the back end finds it again.
    pub address: u32,
}

impl LongValue {
    /// Bytes of a value that tell its kind.
    pub const START: usize = 8;

    /// [`Self::length`] and [`Self::is_string`], if a value of `length` bytes that begins with
    /// `start` is long.
    #[inline(always)]
    pub fn measure(start: &[u8], length: usize) -> Option<(usize, bool)> {
        if length >= LONG_ARRAY && value::is_array(start) {
            return Some((length, false));
        }
        let offset =
            (length >= LONG_STRING).then(|| ValueReader::string_offset(start, length))??;
        Some((length - offset, true))
    }
}
