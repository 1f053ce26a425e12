//! One semaphore object on `sysv://`.

use std::rc::Rc;
use std::time::Duration;

use super::{Sysv, failed, unsupported};
use crate::Result;
use crate::hold::{AdvancedSeat, Claim, Ending, Holder, Mode, Seat};
use crate::host::host;
use crate::os::clock;
use crate::os::markers::{Marker, Markers};
use crate::os::semaphore_set::{MAX_VALUE, SemaphoreSet, unless_gone};
use crate::wait::Patience;

/// How often a waiter looks whether the holders of a removed set have finished.
const POLL: Duration = Duration::from_millis(20);

pub struct SysvSeat {
    sysv: Rc<Sysv>,
    /// The marker keeps newcomers out if the set is removed.
    hold: Option<(Visit, Marker)>,
    has_logged_removal: bool,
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
        Self { sysv, hold: None, has_logged_removal: false, awaited: None }
    }

    fn leave(&self, visit: Visit) -> Result<bool> {
        self.sysv.convention.leave(visit.set, if visit.has_permits { visit.count } else { 0 })
    }

    /// Makes a hold of the permits, or gives them back if a holder of a removed set may be left.
    fn confirm(&mut self, claim: &Claim, visit: Visit) -> Result<()> {
        let Sysv { namespace, convention, markers } = &*self.sysv;
        let (name, generation) = (convention.hash(&claim.name), visit.set.id() as u64);
        let marker = markers
            .get_or_open(|| Markers::of_sets(namespace))
            .and_then(|markers| markers.confirm_hold(name, generation, || exists(visit.set)));
        match marker {
            Ok(Some(marker)) => {
                (self.hold, self.has_logged_removal) = (Some((visit, marker)), false)
            }
            refused => self.leave(visit).and(refused).map(drop)?,
        }
        Ok(())
    }

    /// Passes on whether the hold stands, and logs its loss once.
    fn report(&mut self, claim: &Claim, stands: bool) -> bool {
        if !stands && !std::mem::replace(&mut self.has_logged_removal, true) {
            host().log(&format!(
                "the System V set of the {claim} was removed while in use, and its permits are \
                 lost. If systemd did that at a logout, set RemoveIPC=no in logind.conf"
            ));
        }
        stands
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

fn exists(set: SemaphoreSet) -> Result<bool> {
    Ok(unless_gone(set.status()).map_err(failed)?.is_some())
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
        if let Some(visit) = self.awaited.take_if(|visit| visit.has_permits) {
            self.confirm(claim, visit)?;
        }
        if patience == Patience::GivesUp {
            self.leave_line(claim);
        }
        outcome.map(|()| self.hold.is_some())
    }

    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        let Some(visit) = &mut self.awaited else {
            clock::nap(POLL.min(at_most));
            return Ok(());
        };
        let taken =
            visit.set.apply(&self.sysv.convention.taking(visit.count, visit.limit), at_most);
        visit.has_permits = unless_gone(taken).map_err(failed)? == Some(true);
        Ok(())
    }

    fn leave_line(&mut self, _: &Claim) {
        let _ = self.awaited.take().map(|visit| self.leave(visit));
    }

    fn release(&mut self, claim: &Claim, _: Ending) -> Result<bool> {
        let Some((visit, marker)) = self.hold.take() else { return Ok(false) };
        // First, or the holder of the name's next set would take this one for an earlier holder.
        drop(marker);
        let stood = self.leave(visit)?;
        Ok(self.report(claim, stood))
    }

    fn disown(&mut self) {
        (self.hold, self.awaited) = (None, None);
    }

    fn held_mode(&mut self, claim: &Claim) -> Result<Option<Mode>> {
        let Some((Visit { set, count, limit, .. }, _)) = self.hold else { return Ok(None) };
        let mode = Mode::Permits { count: count as u32, limit: limit as u32 };
        Ok(self.report(claim, exists(set)?).then_some(mode))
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
