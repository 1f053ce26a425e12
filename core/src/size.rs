//! Sizes as users give them: bytes, or text as php.ini spells it.

use std::ops::RangeInclusive;

use crate::{Error, Result};

/// Of a table or a queue.
pub const LIMITS: RangeInclusive<u64> = 64 << 10..=64 << 30;

/// `64M`, `1g`, `512 KiB` or plain bytes. As in php.ini, a kilobyte is 1,024 bytes.
pub fn parse(text: &str) -> Option<u64> {
    parse_size::Config::new().with_binary().parse_size(text.trim()).ok()
}

/// Checks the argument `$size`.
pub fn limit(bytes: i64) -> Result<u64> {
    u64::try_from(bytes).ok().filter(|bytes| LIMITS.contains(bytes)).ok_or_else(|| {
        let (min, max) = LIMITS.into_inner();
        Error::invalid("size", format!("must be between {min} and {max} bytes"))
    })
}
