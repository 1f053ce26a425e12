//! The checks before and after an operation, for one so short that following pointers is most of it.

use std::sync::atomic::Ordering::Acquire;

use super::Segment;
use super::header::{Header, LIVE};
use crate::os::clock::WallSecond;
use crate::os::fork::Epoch;
use crate::os::mapping::{FaultFlag, View};

/// Copies of what a [`Segment`] knew when it last looked for its file.
pub struct Stamp {
    /// Also keeps the mapping that `fault` is about.
    header: View<Header>,
    fault: FaultFlag,
    epoch: Epoch,
    second: WallSecond,
}

impl Segment {
    pub fn stamp(&self) -> Stamp {
        Stamp {
            header: self.header.clone(),
            fault: self.mapping.fault_flag(),
            epoch: self.epoch,
            second: self.deletion.valid_in(),
        }
    }
}

impl Stamp {
    /// False leaves the answer to [`Segment::is_current_this_second`].
    #[inline(always)]
    pub fn is_current_in(&self, second: WallSecond) -> bool {
        second == self.second && self.epoch.is_current() && self.header.status.load(Acquire) == LIVE
    }

    /// See [`Segment::has_faulted`].
    #[inline(always)]
    pub fn has_faulted(&self) -> bool {
        self.fault.is_set()
    }
}
