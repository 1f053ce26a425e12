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

/// Takes an integer, a string, nil or `OK` from the start of `bytes`. `None` for any other reply, and
/// for one that is not all there.
pub fn take_simple(bytes: &mut &[u8]) -> Option<Value> {
    let (line, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\r')?);
    *bytes = rest.strip_prefix(b"\r\n")?;
    match line {
        b"+OK" => Some(Value::Okay),
        b"$-1" => Some(Value::Nil),
        [b':', digits @ ..] => str::from_utf8(digits).ok()?.parse().ok().map(Value::Int),
        [b'$', digits @ ..] => {
            let (text, rest) =
                bytes.split_at_checked(str::from_utf8(digits).ok()?.parse().ok()?)?;
            *bytes = rest.strip_prefix(b"\r\n")?;
            Some(Value::BulkString(text.to_vec()))
        }
        _ => None,
    }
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

/// Whether the server refused to add, because the sum would not fit.
pub fn is_overflow(error: &Error) -> bool {
    error.message().ends_with("would overflow\"")
}

/// The same error, for when it does not matter whether the command ran.
pub fn as_not_run(error: Error) -> Error {
    error.with_kind(ErrorKind::Backend { may_have_run: false })
}

/// The same error, for when a command has run but cannot be counted on.
pub fn as_maybe_run(error: Error) -> Error {
    error.with_kind(ErrorKind::Backend { may_have_run: true })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_simple_reply_is_read_as_the_parser_reads_it_and_only_when_whole() {
        let simple = ["+OK", "$-1", ":0", ":-9223372036854775808", "$0\r\n", "$4\r\n\r\n:1"];
        for reply in simple.map(|reply| format!("{reply}\r\n").into_bytes()) {
            let mut rest = &[&reply[..], b":7"].concat()[..];
            assert_eq!(take_simple(&mut rest), Some(redis::parse_redis_value(&reply).unwrap()));
            assert_eq!(rest, b":7");
            assert!((0..reply.len()).all(|cut| take_simple(&mut &reply[..cut]).is_none()));
        }
        for other in ["+again\r\n", "-ERR no\r\n", "*0\r\n", ":x\r\n", "$-2\r\n", "$1\r\nab\r\n"] {
            assert_eq!(take_simple(&mut other.as_bytes()), None, "{other:?}");
        }
    }
}
