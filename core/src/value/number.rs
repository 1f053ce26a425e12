//! Adding to a stored number, or to a field of a stored array.

use super::{ArrayKey, Item, ValueReader, ValueWriter, serialized};
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    Float(f64),
}

impl Number {
    /// As PHP's `+`, but a sum that would lose its type or be infinite is an error.
    #[inline]
    fn plus(self, other: Self) -> Result<Self> {
        let sum = match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.checked_add(b).map(Self::Int),
            (a, b) => Some(a.float() + b.float()).filter(|sum| sum.is_finite()).map(Self::Float),
        };
        sum.ok_or_else(|| Error::new(ErrorKind::Overflow, "Cannot increment: the sum overflows"))
    }

    fn float(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Float(float) => float,
        }
    }

    #[inline]
    fn of(item: Item<'_>, place: &str) -> Result<Self> {
        match item {
            Item::Int(int) => Ok(Self::Int(int)),
            Item::Float(float) => Ok(Self::Float(float)),
            other => Err(wrong_type(place, other, "a number")),
        }
    }
}

impl From<Number> for Item<'_> {
    #[inline]
    fn from(number: Number) -> Self {
        match number {
            Number::Int(int) => Self::Int(int),
            Number::Float(float) => Self::Float(float),
        }
    }
}

/// Adds `by` to the `stored` value or to its `field`, where what is absent counts as 0.
/// Gives the sum, and replaces the contents of `out` with the new value.
///
/// Fails with `WrongType` or `Overflow`.
#[inline]
pub fn add(
    stored: Option<&[u8]>,
    field: Option<&[u8]>,
    by: Number,
    out: &mut Vec<u8>,
) -> Result<Number> {
    out.clear();
    let mut writer = ValueWriter::new(out);
    if let Some(field) = field {
        const EMPTY_ARRAY: &[u8] = &[super::VERSION, super::tag::LIST, 0];
        return add_to_field(stored.unwrap_or(EMPTY_ARRAY), ArrayKey::of(field), by, writer);
    }
    let mut present = Number::Int(0);
    if let Some(stored) = stored {
        let mut reader = ValueReader::new(stored)?;
        present = Number::of(reader.item()?, "value")?;
        reader.finish()?;
    }
    let sum = present.plus(by)?;
    writer.item(sum.into());
    Ok(sum)
}

fn add_to_field(
    stored: &[u8],
    field: ArrayKey<'_>,
    by: Number,
    mut out: ValueWriter<'_>,
) -> Result<Number> {
    let mut reader = ValueReader::new(stored)?;
    let array = reader.item()?;
    let count = match array {
        Item::List(count) | Item::Map(count) => count,
        Item::Serialized(text @ [b'a', ..]) => {
            reader.finish()?;
            let (sum, text) =
                serialized::change_field(text, field, |item| Number::of(item, "field")?.plus(by))?;
            out.item(Item::Serialized(&text));
            return Ok(sum);
        }
        _ => return Err(wrong_type("value", array, "an array")),
    };
    let is_list = matches!(array, Item::List(_));
    let entries = reader.rest();
    for index in 0..count {
        let key = if is_list { ArrayKey::Int(index.into()) } else { reader.key()? };
        let before = &entries[..entries.len() - reader.rest().len()];
        let item = reader.skip_value(1)?;
        if key == field {
            let sum = Number::of(item, "field")?.plus(by)?;
            out.item(array);
            out.copy(before);
            out.item(sum.into());
            out.copy(reader.rest());
            return Ok(sum);
        }
    }
    reader.finish()?;

    let sum = Number::Int(0).plus(by)?;
    if is_list && field == ArrayKey::Int(count.into()) {
        out.item(Item::List(count + 1));
        out.copy(entries);
    } else {
        out.item(Item::Map(count + 1));
        if is_list {
            copy_with_keys(stored, count, &mut out)?;
        } else {
            out.copy(entries);
        }
        out.key(field);
    }
    out.item(sum.into());
    Ok(sum)
}

/// Writes the items of a list as the entries of a map.
fn copy_with_keys(list: &[u8], count: u32, out: &mut ValueWriter<'_>) -> Result<()> {
    let mut reader = ValueReader::new(list)?;
    reader.item()?;
    for index in 0..count {
        let from = reader.rest();
        reader.skip_value(1)?;
        out.key(ArrayKey::Int(index.into()));
        out.copy(&from[..from.len() - reader.rest().len()]);
    }
    Ok(())
}

#[cold]
fn wrong_type(place: &str, item: Item<'_>, wanted: &str) -> Error {
    let found = match item {
        Item::Null => "null",
        Item::Bool(_) => "a bool",
        Item::Int(_) => "an int",
        Item::Float(_) => "a float",
        Item::String(_) => "a string",
        Item::List(_) | Item::Map(_) | Item::Serialized([b'a', ..]) => "an array",
        Item::Serialized([b'R', ..]) => "a reference",
        Item::Serialized(_) => "an object",
    };
    let message = format!("Cannot increment: the stored {place} is {found}, not {wanted}");
    Error::new(ErrorKind::WrongType, message)
}

impl From<i64> for Number {
    fn from(int: i64) -> Self {
        Self::Int(int)
    }
}
