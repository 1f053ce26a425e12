//! How an operation ends when a page of its segment was missing: act, then validate, as with a
//! seqlock. The signal itself is caught in `os/sigbus.rs`.

use super::Segment;
use crate::{Error, ErrorKind, Result};

const MOST_FAULTS: u32 = 8;

impl Segment {
    /// Whether what was just read or written is void: see [`crate::os::mapping::Mapping::has_faulted`].
    #[inline]
    pub fn has_faulted(&self) -> bool {
        self.mapping.has_faulted()
    }

    /// Every write ends with this. One that faulted may or may not have committed.
    ///
    /// After a fault this process cannot unlock a latch that it holds. So it gives up its liveness
    /// lock, and the next writer recovers as from its death.
    #[inline]
    pub fn confirm(&self) -> Result<()> {
        if self.has_faulted() { Err(self.leave_after_fault()) } else { Ok(()) }
    }

    /// Every read ends with this. True when it faulted, and is to be repeated on a fresh mapping.
    /// `faults` counts those of one call: a page that stays missing ends in an error.
    #[inline]
    pub fn must_read_again(&self, faults: &mut u32) -> Result<bool> {
        let Err(fault) = self.confirm() else { return Ok(false) };
        *faults += 1;
        if *faults < MOST_FAULTS { Ok(true) } else { Err(fault) }
    }

    #[cold]
    fn leave_after_fault(&self) -> Error {
        if let Some(liveness) = self.liveness.as_ref().filter(|_| self.is_mine()) {
            liveness.release();
        }
        self.fault()
    }

    #[cold]
    pub fn fault(&self) -> Error {
        let message = format!(
            "The segment {:?} lost a page during the call: it was cut short, or its file system is \
             full. Free some room there, or delete it to start afresh",
            self.path()
        );
        Error::new(ErrorKind::Backend { may_have_run: true }, message)
    }

    /// What `look` makes of the segment. `None` when that was destroyed or cut short meanwhile.
    pub fn unless_faulted<T>(self, look: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        let mapping = self.mapping.clone();
        let seen = look(self);
        if mapping.has_faulted() { Ok(None) } else { seen.map(Some) }
    }
}
