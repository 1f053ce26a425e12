//! What decides when a job runs: its delay, its priority and its group.

use std::ops::RangeInclusive;
use std::time::Duration;

use smallvec::SmallVec;

use crate::name::check_length;
use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Placement {
    pub delay: Duration,
    pub priority: Priority,
    pub group: Option<Group>,
}

impl Placement {
    pub fn after(delay: Duration) -> Self {
        Self { delay, ..Self::default() }
    }
}

/// Higher goes first. The default is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Priority(i8);

impl Priority {
    pub const RANGE: RangeInclusive<i64> = -100..=100;

    #[inline]
    pub fn new(priority: i64) -> Result<Self> {
        if !Self::RANGE.contains(&priority) {
            let (min, max) = Self::RANGE.into_inner();
            return Err(Error::invalid("priority", format!("must be between {min} and {max}")));
        }
        Ok(Self(priority as i8))
    }

    #[inline]
    pub fn get(self) -> i8 {
        self.0
    }
}

/// The name of jobs that run one at a time, in the order of their pushes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Group(SmallVec<[u8; 24]>);

impl Group {
    pub const MAX: usize = 255;

    #[inline]
    pub fn new(bytes: &[u8]) -> Result<Self> {
        check_length("group", bytes, 1, Self::MAX)?;
        Ok(Self(SmallVec::from_slice(bytes)))
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}
