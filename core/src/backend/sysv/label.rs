//! The name that a set stores in its own values, one byte in each, because keys collide.

use sha2::{Digest, Sha256};

use crate::name::{CUT_MARK, Name};

pub const VERSION: u8 = 1;
/// The version, then digests of the namespace and of the name, then the name's length and start.
pub const LENGTH: usize = SHOWN + SHOWN_BYTES;

const NAMESPACE: usize = 1;
const NAME: usize = NAMESPACE + 8;
const NAME_LENGTH: usize = NAME + 16;
const SHOWN: usize = NAME_LENGTH + 1;
const SHOWN_BYTES: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(pub [u8; LENGTH]);

impl Label {
    pub fn new(namespace: &str, name: &Name) -> Self {
        let (mut label, text) = ([0; LENGTH], name.as_bytes());
        let shown = text.len().min(SHOWN_BYTES);
        label[0] = VERSION;
        label[NAMESPACE..NAME].copy_from_slice(&Sha256::digest(namespace)[..NAME - NAMESPACE]);
        label[NAME..NAME_LENGTH].copy_from_slice(&name.digest()[..NAME_LENGTH - NAME]);
        label[NAME_LENGTH] = text.len().min(SHOWN_BYTES + 1) as u8;
        label[SHOWN..][..shown].copy_from_slice(&text[..shown]);
        Self(label)
    }

    pub fn version(&self) -> u8 {
        self.0[0]
    }

    pub fn is_in(&self, namespace: &str) -> bool {
        Sha256::digest(namespace).starts_with(&self.0[NAMESPACE..NAME])
    }

    /// Whatever the version.
    pub fn has_name_of(&self, other: &Self) -> bool {
        self.0[NAMESPACE..NAME_LENGTH] == other.0[NAMESPACE..NAME_LENGTH]
    }

    /// The keys at which this name's set may be. None is 0, which means "private".
    pub fn keys(&self) -> [i32; 3] {
        let digest = Sha256::digest(&self.0[NAMESPACE..NAME_LENGTH]);
        [0, 1, 2].map(|index| u32::from_le_bytes(digest.as_chunks().0[index]).max(1) as i32)
    }

    pub fn shown_name(&self) -> Vec<u8> {
        match usize::from(self.0[NAME_LENGTH]) {
            length @ ..=SHOWN_BYTES => self.0[SHOWN..][..length].to_vec(),
            _ => [&self.0[SHOWN..], CUT_MARK.as_bytes()].concat(),
        }
    }
}
