//! Items to bytes. The caller must write as many items as each array's count says, and check the limits.

use super::{ArrayKey, Item, VERSION, tag};

pub struct ValueWriter<'a> {
    out: &'a mut Vec<u8>,
    in_array: bool,
}

impl<'a> ValueWriter<'a> {
    /// Starts a value at the end of `out`.
    #[inline]
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        out.push(VERSION);
        Self { out, in_array: false }
    }

    /// A list is followed by its items, and a map by a `key` and an `item` for each entry.
    /// An array whose keys are 0, 1, 2… in that order is written as a list, so that arrays which
    /// are `===` have equal bytes, but for the floats 0.0, -0.0 and NAN.
    #[inline(always)]
    pub fn item(&mut self, item: Item<'_>) {
        match item {
            Item::Null => self.out.push(tag::NULL),
            Item::Bool(false) => self.out.push(tag::FALSE),
            Item::Bool(true) => self.out.push(tag::TRUE),
            Item::Int(int) if self.in_array => {
                self.varint(tag::PACKED_INT, ((int << 1) ^ (int >> 63)) as u64)
            }
            Item::Int(int) => self.fixed(tag::INT, int.to_le_bytes()),
            Item::Float(float) => self.fixed(tag::FLOAT, float.to_le_bytes()),
            Item::String(bytes) if bytes.len() < usize::from(tag::SHORT_STRING) => {
                self.out.push(tag::SHORT_STRING | bytes.len() as u8);
                self.out.extend_from_slice(bytes);
            }
            Item::String(bytes) => self.sized(tag::STRING, bytes),
            Item::Serialized(text) => self.sized(tag::SERIALIZED, text),
            Item::List(count) => self.array(tag::LIST, count),
            Item::Map(count) => self.array(tag::MAP, count),
        }
    }

    #[inline(always)]
    pub fn key(&mut self, key: ArrayKey<'_>) {
        match key {
            ArrayKey::Int(int) => self.item(Item::Int(int)),
            ArrayKey::String(bytes) => self.item(Item::String(bytes)),
        }
    }

    /// The length of the buffer, with whatever it held before this value.
    #[inline]
    pub fn position(&self) -> usize {
        self.out.len()
    }

    /// Appends items that are already encoded.
    pub(super) fn copy(&mut self, encoded: &[u8]) {
        self.out.extend_from_slice(encoded);
    }

    #[inline]
    fn array(&mut self, tag: u8, count: u32) {
        self.in_array = true;
        self.varint(tag, count.into());
    }

    #[inline]
    fn fixed(&mut self, tag: u8, bytes: [u8; 8]) {
        let mut item = [tag; 9];
        item[1..].copy_from_slice(&bytes);
        self.out.extend_from_slice(&item);
    }

    fn sized(&mut self, tag: u8, bytes: &[u8]) {
        self.varint(tag, bytes.len() as u64);
        self.out.extend_from_slice(bytes);
    }

    #[inline]
    fn varint(&mut self, tag: u8, mut number: u64) {
        self.out.push(tag);
        while number >= 0x80 {
            self.out.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.out.push(number as u8);
    }
}
