//! Bytes to items. The bytes may be anything: every length and count is checked.

use smallvec::SmallVec;

use super::{MAX_DEPTH, VERSION, damaged, tag};
use crate::{Error, Result};

/// `==` on scalars and strings is PHP's `===`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Item<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(&'a [u8]),
    /// This many items follow.
    List(u32),
    /// This many pairs of a key and an item follow.
    Map(u32),
    Serialized(&'a [u8]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayKey<'a> {
    Int(i64),
    String(&'a [u8]),
}

impl<'a> ArrayKey<'a> {
    /// As a PHP array takes it: "7" is the integer 7, but "07" and "+7" stay strings.
    pub fn of(text: &'a [u8]) -> Self {
        let int = str::from_utf8(text).ok().and_then(|text| text.parse::<i64>().ok());
        int.filter(|int| int.to_string().as_bytes() == text).map_or(Self::String(text), Self::Int)
    }
}

pub struct ValueReader<'a> {
    rest: &'a [u8],
    /// How many more items the arrays' counts may add up to. An item takes at least a byte, so a
    /// caller that allocates by those counts allocates in proportion to the input.
    item_budget: usize,
    in_array: bool,
}

impl<'a> ValueReader<'a> {
    #[inline]
    pub fn new(value: &'a [u8]) -> Result<Self> {
        match value {
            [VERSION, rest @ ..] => Ok(Self { rest, item_budget: rest.len(), in_array: false }),
            [version, ..] => Err(unknown_version(*version)),
            [] => Err(truncated()),
        }
    }

    #[inline(always)]
    pub fn item(&mut self) -> Result<Item<'a>> {
        Ok(match self.byte()? {
            short @ tag::SHORT_STRING.. => {
                Item::String(self.take((short - tag::SHORT_STRING).into())?)
            }
            tag::NULL => Item::Null,
            tag::FALSE => Item::Bool(false),
            tag::TRUE => Item::Bool(true),
            tag::INT => Item::Int(i64::from_le_bytes(self.fixed()?)),
            tag::FLOAT => Item::Float(f64::from_le_bytes(self.fixed()?)),
            tag::PACKED_INT => Item::Int(self.packed_int()?),
            tag::STRING => Item::String(self.sized()?),
            tag::LIST => Item::List(self.count()?),
            tag::MAP => Item::Map(self.count()?),
            tag::SERIALIZED if !self.in_array => Item::Serialized(self.sized()?),
            _ => return Err(damaged("it has an unknown tag")),
        })
    }

    #[inline(always)]
    pub fn key(&mut self) -> Result<ArrayKey<'a>> {
        match self.item()? {
            Item::Int(int) => Ok(ArrayKey::Int(int)),
            Item::String(bytes) => Ok(ArrayKey::String(bytes)),
            _ => Err(damaged("an array key is neither an integer nor a string")),
        }
    }

    /// A shortcut for the most usual value, which is one short string.
    #[inline(always)]
    pub fn short_string(value: &'a [u8]) -> Option<&'a [u8]> {
        let [VERSION, short @ tag::SHORT_STRING..=u8::MAX, text @ ..] = value else { return None };
        (usize::from(short - tag::SHORT_STRING) == text.len()).then_some(text)
    }

    /// If a value of `length` bytes that begins with `start` is one long string: where its bytes begin.
    pub fn string_offset(start: &'a [u8], length: usize) -> Option<usize> {
        let mut reader = Self::new(start).ok()?;
        let text_length = (reader.byte().ok()? == tag::STRING).then(|| reader.varint().ok())??;
        let offset = start.len() - reader.rest.len();
        (length.checked_sub(offset)? as u64 == text_length).then_some(offset)
    }

    /// Confirms that the value ends here.
    #[inline]
    pub fn finish(&self) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(damaged("bytes follow its end")) }
    }

    /// The depth inside an array that lies at `depth`. The whole value lies at 0.
    #[inline]
    pub fn descend(depth: usize) -> Result<usize> {
        if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(damaged("it nests too deep")) }
    }

    /// Reads an item that lies at `depth`, and skips all that it contains.
    pub(super) fn skip_value(&mut self, depth: usize) -> Result<Item<'a>> {
        let first = self.item()?;
        // For each open array, how many entries are left and whether they have keys. Recursion
        // could overflow the stack of a Fiber.
        let mut open = SmallVec::<[(u32, bool); 8]>::new();
        let mut item = first;
        loop {
            if let Item::List(count) | Item::Map(count) = item {
                Self::descend(depth + open.len())?;
                open.push((count, matches!(item, Item::Map(_))));
            }
            while let Some((0, _)) = open.last() {
                open.pop();
            }
            let Some((left, has_keys)) = open.last_mut() else { return Ok(first) };
            *left -= 1;
            if *has_keys {
                self.key()?;
            }
            item = self.item()?;
        }
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    fn byte(&mut self) -> Result<u8> {
        self.rest.split_off_first().copied().ok_or_else(truncated)
    }

    #[inline]
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(truncated)
    }

    #[inline]
    fn fixed(&mut self) -> Result<[u8; 8]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(truncated)?;
        self.rest = rest;
        Ok(*bytes)
    }

    #[inline(always)]
    fn varint(&mut self) -> Result<u64> {
        let (mut number, mut shift) = (0, 0);
        while shift < u64::BITS {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
            shift += 7;
        }
        Err(damaged("a number has no end"))
    }

    #[inline]
    fn packed_int(&mut self) -> Result<i64> {
        self.varint().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    #[inline]
    fn sized(&mut self) -> Result<&'a [u8]> {
        let length = self.varint()?;
        self.take(usize::try_from(length).map_err(|_| truncated())?)
    }

    #[inline(always)]
    fn count(&mut self) -> Result<u32> {
        let count = u32::try_from(self.varint()?).map_err(|_| truncated())?;
        self.item_budget = self.item_budget.checked_sub(count as usize).ok_or_else(truncated)?;
        self.in_array = true;
        Ok(count)
    }
}

/// Checks the structure of a whole value. The text of `serialize()` is not looked into.
pub fn validate(value: &[u8]) -> Result<()> {
    let mut reader = ValueReader::new(value)?;
    reader.skip_value(0)?;
    reader.finish()
}

#[cold]
fn truncated() -> Error {
    damaged("it is cut short")
}

#[cold]
fn unknown_version(version: u8) -> Error {
    Error::backend(format!(
        "A stored value has format version {version}, but this rsipc reads version {VERSION}"
    ))
}
