//! Names and owners: binary strings of a bounded length.

use std::borrow::Cow;
use std::fmt::{self, Display};

use sha2::{Digest, Sha256};
use smallvec::SmallVec;

use crate::os::random;
use crate::{Error, Result};

/// Ends the start of a name that was too long to keep whole.
pub const CUT_MARK: &str = "…";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(SmallVec<[u8; 48]>);

impl Name {
    pub const MAX: usize = 1024;

    #[inline]
    pub fn new(bytes: &[u8]) -> Result<Self> {
        check_length("name", bytes, 1, Self::MAX)?;
        Ok(Self(SmallVec::from_slice(bytes)))
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Stands for the name where it does not fit.
    pub fn digest(&self) -> [u8; 32] {
        Sha256::digest(&self.0).into()
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Quoted(&self.0).fmt(f)
    }
}

#[derive(Clone, Debug)]
pub enum Owner {
    Given(Box<[u8]>),
    /// Turned into text only when someone asks.
    Random([u64; 2]),
}

impl Owner {
    pub const MAX: usize = 255;

    #[inline(always)]
    pub fn new(given: Option<&[u8]>) -> Result<Self> {
        let Some(bytes) = given else { return Ok(Self::random()) };
        check_length("owner", bytes, 1, Self::MAX)?;
        Ok(Self::Given(bytes.into()))
    }

    #[inline]
    pub fn random() -> Self {
        Self::Random(random::token())
    }

    pub fn text(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Given(bytes) => Cow::Borrowed(bytes),
            Self::Random(words) => {
                let mut text = vec![0; 32];
                hex::encode_to_slice(words.map(u64::to_be_bytes).as_flattened(), &mut text)
                    .expect("two digits for each byte");
                text.into()
            }
        }
    }
}

#[inline]
pub fn check_length(argument: &'static str, bytes: &[u8], min: usize, max: usize) -> Result<()> {
    if (min..=max).contains(&bytes.len()) {
        return Ok(());
    }
    let length = bytes.len();
    Err(Error::invalid(argument, format!("must be {min} to {max} bytes long, not {length}")))
}

/// Shows a user's bytes in a message, where they can neither end the quote nor steer a terminal.
pub struct Quoted<'a>(pub &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match std::str::from_utf8(self.0) {
            Ok(text) => write!(f, "{text:?}"),
            Err(_) => write!(f, "\"{}\"", self.0.escape_ascii()),
        }
    }
}
