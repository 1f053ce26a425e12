//! One semaphore object on `sysv://`.

use std::rc::Rc;
use std::time::Duration;

use super::{Sysv, failed, unsupported};
use crate::Result;
use crate::hold::{AdvancedSeat, Claim, Ending, Holder, Mode, Seat};
use crate::os::semaphore_set::{MAX_VALUE, SemaphoreSet, unless_gone};
use crate::wait::Patience;

pub struct SysvSeat {
    sysv: Rc<Sysv>,
    hold: Option<Visit>,
    /// The kernel can only wait by taking, so this may have its permits before the next attempt.
    awaited: Option<Visit>,
}

/// A set that was entered and must be left.
struct Visit {
    set: SemaphoreSet,
    count: i16,
    limit: i16,
    has_permits: bool,
}

impl SysvSeat {
    pub fn new(sysv: Rc<Sysv>) -> Self {
        Self { sysv, hold: None, awaited: None }
    }

    fn leave(&self, visit: Visit) -> Result<bool> {
        self.sysv.convention.leave(visit.set, if visit.has_permits { visit.count } else { 0 })
    }

    fn visit(&mut self, claim: &Claim, count: i16, limit: i16) -> Result<()> {
        let convention = &self.sysv.convention;
        loop {
            self.awaited.take().map(|visit| self.leave(visit)).transpose()?;
            let set = convention.enter(&claim.name, limit)?;
            let visit = self.awaited.insert(Visit { set, count, limit, has_permits: false });
            let taken =
                unless_gone(set.try_apply(&convention.taking(count, limit))).map_err(failed)?;
            visit.has_permits = taken == Some(true);
            if visit.has_permits || taken.is_some() && !convention.is_closed(set)? {
                return Ok(());
            }
        }
    }
}

impl Seat for SysvSeat {
    fn namespace(&self) -> &str {
        &self.sysv.namespace
    }

    fn try_take(&mut self, claim: &Claim, &mode: &Mode, patience: Patience) -> Result<bool> {
        let (count, limit) = match mode {
            Mode::Permits { count, limit } if limit <= MAX_VALUE as u32 => {
                (count as i16, limit as i16)
            }
            _ => return Err(unsupported(&format!("limit above {MAX_VALUE}"))),
        };
        let was_granted = self.awaited.as_ref().is_some_and(|visit| visit.has_permits);
        let outcome = if was_granted { Ok(()) } else { self.visit(claim, count, limit) };
        self.hold = self.awaited.take_if(|visit| visit.has_permits);
        if patience == Patience::GivesUp {
            self.leave_line(claim);
        }
        outcome.map(|()| self.hold.is_some())
    }

    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        let Some(visit) = &mut self.awaited else { return Ok(()) };
        let taken =
            visit.set.apply(&self.sysv.convention.taking(visit.count, visit.limit), at_most);
        visit.has_permits = unless_gone(taken).map_err(failed)? == Some(true);
        Ok(())
    }

    fn leave_line(&mut self, _: &Claim) {
        let _ = self.awaited.take().map(|visit| self.leave(visit));
    }

    fn release(&mut self, _: &Claim, _: Ending) -> Result<bool> {
        self.hold.take().map_or(Ok(false), |visit| self.leave(visit))
    }

    fn disown(&mut self) {
        (self.hold, self.awaited) = (None, None);
    }

    fn held_mode(&mut self, _: &Claim) -> Result<Option<Mode>> {
        let Some(Visit { set, count, limit, .. }) = self.hold else { return Ok(None) };
        let mode = Mode::Permits { count: count as u32, limit: limit as u32 };
        Ok(unless_gone(set.status()).map_err(failed)?.map(|_| mode))
    }

    fn refresh(&mut self, claim: &Claim, ttl: Option<Duration>) -> Result<bool> {
        if ttl.is_some() { Err(unsupported("ttl")) } else { Ok(self.held_mode(claim)?.is_some()) }
    }

    /// The kernel does not say.
    fn holders(&mut self, _: &Claim) -> Result<Vec<Holder>> {
        Ok(Vec::new())
    }

    fn available(&mut self, claim: &Claim, limit: u32) -> Result<u32> {
        self.sysv.convention.available(&claim.name, limit)
    }

    fn advanced(&mut self) -> Result<&mut dyn AdvancedSeat> {
        Err(unsupported("locks"))
    }
}
