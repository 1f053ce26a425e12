//! A job's id: given by the producer, or drawn at random.

use std::fmt::{self, Display};

use smallvec::SmallVec;

use crate::Result;
use crate::name::{Quoted, check_length};
use crate::os::random;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JobId(SmallVec<[u8; 40]>);

impl JobId {
    pub const MAX: usize = 255;

    #[inline]
    pub fn new(bytes: &[u8]) -> Result<Self> {
        check_length("id", bytes, 1, Self::MAX)?;
        Ok(Self(SmallVec::from_slice(bytes)))
    }

    /// 32 hexadecimal digits.
    #[inline]
    pub fn random() -> Self {
        let mut text = [0; 32];
        let token = random::token().map(u64::to_ne_bytes);
        hex::encode_to_slice(token.as_flattened(), &mut text).expect("two digits for each byte");
        Self(SmallVec::from_slice(&text))
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Quoted(&self.0).fmt(f)
    }
}
