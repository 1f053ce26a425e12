//! PHP's `===` on encoded values.

use super::ValueReader;
use crate::Result;

/// Serialized values are identical when their texts are. Apart from 0.0 and -0.0, which are
/// identical, and NAN, which is identical to nothing, this is equality of the bytes.
pub fn identical(stored: &[u8], expected: &[u8]) -> Result<bool> {
    let (mut stored, mut expected) = (ValueReader::new(stored)?, ValueReader::new(expected)?);
    // Counts and keys are items too, so equal sequences of items mean equal structures.
    loop {
        if stored.item()? != expected.item()? {
            return Ok(false);
        }
        if expected.rest().is_empty() {
            return stored.finish().map(|()| true);
        }
    }
}
