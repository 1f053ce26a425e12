//! A queue's payloads and results to and from bytes: the stored form of values, or on a broker the
//! format that its DSN names.

use rsipc_core::broker::PayloadFormat;
use rsipc_core::value::{self, Item, MAX_DEPTH, MAX_SIZE, ValueReader, ValueWriter};
use rsipc_core::{Error, ErrorKind, Result};

use super::encode::serialized_text;
use super::precheck::check_before_serializing;
use super::serializer::{isolated, unserialize};
use super::stack::{WRITE_LIMIT, on_large_stack};
use super::{AllowedClasses, decode, encode};
use crate::engine::memory::{CHECK_INTERVAL, check_memory_limit};
use crate::engine::{ArrayOrBool, Callable, Output, Zval, catch, reason_for};

const JSON_BIGINT_AS_STRING: i64 = 1 << 1;
const JSON_UNESCAPED_SLASHES: i64 = 1 << 6;
const JSON_UNESCAPED_UNICODE: i64 = 1 << 8;
const JSON_PRESERVE_ZERO_FRACTION: i64 = 1 << 10;
const JSON_THROW_ON_ERROR: i64 = 1 << 22;

/// Must not outlive the request.
#[derive(Clone)]
pub struct Codec {
    /// `None` for the stored form.
    pub format: Option<PayloadFormat>,
    pub allowed: AllowedClasses,
}

impl Codec {
    /// Appends to `out`. An error names `argument`.
    #[inline]
    pub fn encode(&self, value: &Zval, argument: &'static str, out: &mut Vec<u8>) -> Result<()> {
        match self.format {
            None => encode(value, argument, out),
            Some(format) => encode_body(format, value, argument, out),
        }
    }

    #[inline]
    pub fn decode(&self, bytes: &[u8]) -> Result<Zval> {
        match self.format {
            None => decode(bytes, &self.allowed),
            Some(format) => decode_body(format, bytes, &self.allowed),
        }
    }

    /// Null is stored as nothing, for which even a full queue has room.
    #[inline]
    pub fn encode_result(&self, result: &Zval, out: &mut Vec<u8>) -> Result<()> {
        if result.is_null() { Ok(()) } else { self.encode(result, "result", out) }
    }

    pub fn decode_result(&self, result: &[u8]) -> Result<Zval> {
        if result.is_empty() { Ok(Zval::new()) } else { self.decode(result) }
    }
}

/// A payload in another format. It creates no object, so it runs none of the user's code.
pub fn transcode(
    payload: &[u8],
    from: Option<PayloadFormat>,
    to: Option<PayloadFormat>,
) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    match (from, to) {
        _ if from == to => return Ok(payload.to_vec()),
        (None, Some(PayloadFormat::Php)) => {
            if let Item::Serialized(text) = ValueReader::new(payload)?.item()? {
                return Ok(text.to_vec());
            }
        }
        _ => {}
    }
    let allowed = AllowedClasses::new(ArrayOrBool::Bool(false))?;
    let value = Codec { format: from, allowed: allowed.clone() }.decode(payload);
    // An enum is the one thing that `unserialize` cannot do without its class.
    let has_enum = || memchr::memmem::find(payload, b"E:").is_some();
    if from == Some(PayloadFormat::Php) && to.is_none() {
        match value {
            Err(error) if has_enum() => drop(catch(error)?),
            other => drop(other?),
        }
        ValueWriter::new(&mut out).item(Item::Serialized(payload));
        return Ok(out);
    }
    let value = value?;
    encode(&value, "payload", &mut out)?;
    if let Item::Serialized(_) = ValueReader::new(&out)?.item()? {
        let message = "Its payload has objects, which only payload=php can carry";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    out.clear();
    Codec { format: to, allowed }.encode(&value, "payload", &mut out).map(|()| out)
}

#[cold]
fn encode_body(
    format: PayloadFormat,
    value: &Zval,
    argument: &'static str,
    out: &mut Vec<u8>,
) -> Result<()> {
    let text = match format {
        PayloadFormat::Php => serialized_text(value, argument)?,
        PayloadFormat::Json => json_encode(value, argument)?,
        PayloadFormat::Raw if value.dereference().is_string() => {
            value.dereference().shallow_clone()
        }
        PayloadFormat::Raw => {
            let fix = "must be a string, since the DSN has payload=raw. Encode it yourself, or use \
                       payload=json or payload=php";
            return Err(Error::invalid(argument, fix));
        }
    };
    let text = text.zend_str().map_or(&[][..], |text| text.as_bytes());
    if text.len() > MAX_SIZE {
        return Err(value::too_large(argument));
    }
    out.extend_from_slice(text);
    Ok(())
}

#[cold]
fn decode_body(format: PayloadFormat, body: &[u8], allowed: &AllowedClasses) -> Result<Zval> {
    if body.len() > CHECK_INTERVAL {
        check_memory_limit(body.len())?;
    }
    let unreadable = |what: &str| {
        Error::backend(format!(
            "The message is not {what}. Give the DSN the payload= that its producer uses, or \
             payload=raw"
        ))
    };
    match format {
        PayloadFormat::Raw => Ok(body.into_zval()),
        PayloadFormat::Php => unserialize(body, allowed).map_err(|error| match error.kind() {
            ErrorKind::Backend { .. } => unreadable("the text of serialize()"),
            _ => error,
        }),
        PayloadFormat::Json => {
            let (depth, flags) =
                (MAX_DEPTH as i64 + 1, JSON_BIGINT_AS_STRING | JSON_THROW_ON_ERROR);
            let mut arguments =
                [body.into_zval(), true.into_zval(), depth.into_zval(), flags.into_zval()];
            Callable::named("json_decode")?
                .call(&mut arguments)
                .or_else(|error| Err(unreadable(&format!("JSON ({})", json_error(error)?))))
        }
    }
}

fn json_encode(value: &Zval, argument: &'static str) -> Result<Zval> {
    let flags = JSON_UNESCAPED_SLASHES
        | JSON_UNESCAPED_UNICODE
        | JSON_PRESERVE_ZERO_FRACTION
        | JSON_THROW_ON_ERROR;
    let function = Callable::named("json_encode")?;
    let mut arguments =
        [value.dereference().shallow_clone(), flags.into_zval(), (MAX_DEPTH as i64).into_zval()];
    let encoded = on_large_stack(WRITE_LIMIT, || {
        // json_encode() looks at the depth only on its way back up.
        check_before_serializing(value, argument)?;
        isolated(true, || function.call(&mut arguments))
    })?;
    encoded.or_else(|error| {
        let problem = json_error(error)?;
        Err(Error::invalid(argument, format!("cannot be JSON, as payload=json needs: {problem}")))
    })
}

/// Ends the `JsonException` that the error stands for, and gives its message. Any other goes on.
fn json_error(error: Error) -> Result<String> {
    const CLASS: &[u8] = b"JsonException: ";
    if !reason_for(&error).is_some_and(|reason| reason.starts_with(CLASS)) {
        return Err(error);
    }
    Ok(String::from_utf8_lossy(&catch(error)?[CLASS.len()..]).into_owned())
}
