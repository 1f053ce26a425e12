//! The id under which a job goes to the broker: the job's own, and the serial number of its push.
//!
//! It is `<percent-encoded id>~<serial>`, or where that is too long `#<hash of the id>` and the serial.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};
use sha2::{Digest, Sha256};

use crate::queue::JobId;

const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'#');
const HASH_MARK: u8 = b'#';
const SERIAL_MARK: u8 = b'~';
/// The mark, and eight hexadecimal digits.
const SUFFIX: usize = 9;

/// Stands for a job's id, in the table and in the ids of its messages.
#[derive(Clone, PartialEq, Eq)]
pub struct Key(Vec<u8>);

impl Key {
    pub fn of(id: &JobId, longest_id: usize) -> Self {
        let plain = percent_encode(id.as_bytes(), ESCAPED).to_string();
        if plain.len() + SUFFIX <= longest_id.min(JobId::MAX) {
            return Self(plain.into_bytes());
        }
        let hash = hex::encode(&Sha256::digest(id.as_bytes())[..15]);
        Self([&[HASH_MARK], hash.as_bytes()].concat())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is_hash(&self) -> bool {
        self.0.first() == Some(&HASH_MARK)
    }

    /// The job's id. For a hash, which only the record can undo, it is the hash.
    pub fn id(&self) -> JobId {
        JobId::new(&Vec::from_iter(percent_decode(&self.0))).expect("a key is no longer than an id")
    }

    pub fn message_id(&self, serial: u32) -> JobId {
        let digits = hex::encode(serial.to_be_bytes());
        JobId::new(&[&self.0, &[SERIAL_MARK][..], digits.as_bytes()].concat()).expect("it fits")
    }

    /// `None` for a message that was published some other way.
    pub fn of_message(id: &JobId, longest_id: usize) -> Option<(Self, u32)> {
        let (key, suffix) = id.as_bytes().split_at(id.as_bytes().len().checked_sub(SUFFIX)?);
        let mut serial = [0; 4];
        hex::decode_to_slice(suffix.strip_prefix(&[SERIAL_MARK])?, &mut serial).ok()?;
        let key = Self(key.to_vec());
        let is_ours = key.is_hash() || !key.0.is_empty() && Self::of(&key.id(), longest_id) == key;
        is_ours.then_some((key, u32::from_be_bytes(serial)))
    }
}
