//! From replies to values and errors.

use redis::{FromRedisValue, ServerError, Value};

use crate::error::Defect;
use crate::net::Address;
use crate::{Error, ErrorKind, Result};

const OUT_OF_MEMORY: &str = "Redis is out of memory";

pub fn decode<T: FromRedisValue>(reply: Value) -> Result<T> {
    // The crate's message would quote the reply, which is the user's data.
    T::from_redis_value(reply).map_err(|_| {
        Error::backend(
            "Redis gave a reply of an unknown format: does another program use this prefix?",
        )
        .with_defect(Defect::Damaged)
    })
}

pub fn refusal(server: &Address, error: &ServerError) -> Error {
    let words = format!("{} {}", error.code(), error.details().unwrap_or_default());
    // Redis 6 wraps the code of an error inside a script.
    let is_full = error.code() == "OOM" || words.contains("-OOM ");
    let start = if is_full { OUT_OF_MEMORY } else { "Redis refused a command" };
    let refusal = Error::backend(format!("{start} at {server}: {:?}", words.trim_end()));
    if matches!(error.code(), "BUSY" | "LOADING") {
        return refusal.transient();
    }
    // Lua's own errors, as over a record that does not unpack, have no @ before the place.
    let is_damage = words.contains("WRONGTYPE") || words.contains(" user_script:");
    if is_damage { refusal.with_defect(Defect::Damaged) } else { refusal }
}

pub fn is_out_of_memory(error: &Error) -> bool {
    error.message().starts_with(OUT_OF_MEMORY)
}

/// The same error, for when it does not matter whether the command ran.
pub fn as_not_run(error: Error) -> Error {
    error.with_kind(ErrorKind::Backend { may_have_run: false })
}

/// The same error, for when a command has run but cannot be counted on.
pub fn as_maybe_run(error: Error) -> Error {
    error.with_kind(ErrorKind::Backend { may_have_run: true })
}
