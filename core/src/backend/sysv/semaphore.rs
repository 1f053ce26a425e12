//! One semaphore object on `sysv://`.

use std::rc::Rc;
use std::time::Duration;

use super::{Sysv, failed};
use crate::os::clock;
use crate::os::markers::{Marker, Markers};
use crate::os::semaphore_set::{MAX_VALUE, SemaphoreSet, unless_gone};
use crate::runtime::host::host;
use crate::runtime::wait::WaitMode;
use crate::sync::{
    Holder, LockExtensions, LockMode, LockShortcuts, LockSpec, LockStatus, RawLock, ReleaseKind,
};
use crate::{Error, Result};

/// How often a waiter looks whether the holders of a removed set have finished.
const POLL: Duration = Duration::from_millis(20);

pub struct SysvSemaphore {
    sysv: Rc<Sysv>,
    /// The marker keeps newcomers out if the set is removed.
    hold: Option<(Attachment, Marker)>,
    has_logged_removal: bool,
    /// `semop` can wait only by acquiring, so `sleep` may already have got this one its permits.
    awaited: Option<Attachment>,
}

/// A use of a set, from [`super::Protocol::attach`] until `detach`.
struct Attachment {
    set: SemaphoreSet,
    count: i16,
    limit: i16,
    has_permits: bool,
}

impl SysvSemaphore {
    pub fn new(sysv: Rc<Sysv>) -> Self {
        Self { sysv, hold: None, has_logged_removal: false, awaited: None }
    }

    fn detach(&self, attachment: Attachment) -> Result<bool> {
        self.sysv
            .protocol
            .detach(attachment.set, if attachment.has_permits { attachment.count } else { 0 })
    }

    /// Makes a hold of the permits, or gives them back if a holder of a removed set may be left.
    fn confirm(&mut self, spec: &LockSpec, attachment: Attachment) -> Result<()> {
        let Sysv { namespace, protocol, markers } = &*self.sysv;
        let (name, generation) = (protocol.hash(&spec.name), attachment.set.id() as u64);
        let marker = markers
            .get_or_open(|| Markers::of_sets(namespace))
            .and_then(|markers| markers.confirm_hold(name, generation, || exists(attachment.set)));
        match marker {
            Ok(Some(marker)) => {
                (self.hold, self.has_logged_removal) = (Some((attachment, marker)), false)
            }
            refused => self.detach(attachment).and(refused).map(drop)?,
        }
        Ok(())
    }

    /// Passes on whether the hold stands, and logs its loss once.
    fn report(&mut self, spec: &LockSpec, stands: bool) -> bool {
        if !stands && !std::mem::replace(&mut self.has_logged_removal, true) {
            host().log(&format!(
                "the System V set of the {spec} was removed while in use, and its permits are \
                 lost. If systemd did that at a logout, set RemoveIPC=no in logind.conf"
            ));
        }
        stands
    }

    /// Leaves `awaited` on the name's present set, with the permits if they were free.
    fn attach_and_try(&mut self, spec: &LockSpec, count: i16, limit: i16) -> Result<()> {
        let protocol = &self.sysv.protocol;
        loop {
            self.awaited.take().map(|attachment| self.detach(attachment)).transpose()?;
            let set = protocol.attach(&spec.name, limit)?;
            let attachment =
                self.awaited.insert(Attachment { set, count, limit, has_permits: false });
            let taken =
                unless_gone(set.try_apply(&protocol.acquire_ops(count, limit))).map_err(failed)?;
            attachment.has_permits = taken == Some(true);
            if attachment.has_permits || taken.is_some() && !protocol.is_closed(set)? {
                return Ok(());
            }
        }
    }
}

fn exists(set: SemaphoreSet) -> Result<bool> {
    Ok(unless_gone(set.status()).map_err(failed)?.is_some())
}

impl RawLock for SysvSemaphore {
    fn namespace(&self) -> &str {
        &self.sysv.namespace
    }

    fn try_acquire(
        &mut self,
        spec: &LockSpec,
        &mode: &LockMode,
        wait_mode: WaitMode,
    ) -> Result<bool> {
        let (count, limit) = match mode {
            LockMode::Permits { count, limit } if limit <= MAX_VALUE as u32 => {
                (count as i16, limit as i16)
            }
            _ => {
                return Err(Error::unsupported(
                    "sysv",
                    &format!("limit above {MAX_VALUE}"),
                    "shm:// or redis://",
                ));
            }
        };
        let was_granted = self.awaited.as_ref().is_some_and(|attachment| attachment.has_permits);
        let outcome = if was_granted { Ok(()) } else { self.attach_and_try(spec, count, limit) };
        if let Some(attachment) = self.awaited.take_if(|attachment| attachment.has_permits) {
            self.confirm(spec, attachment)?;
        }
        if wait_mode == WaitMode::Try {
            self.cancel_wait(spec);
        }
        outcome.map(|()| self.hold.is_some())
    }

    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        let Some(attachment) = &mut self.awaited else {
            clock::nap(POLL.min(at_most));
            return Ok(());
        };
        let taken = attachment
            .set
            .apply(&self.sysv.protocol.acquire_ops(attachment.count, attachment.limit), at_most);
        attachment.has_permits = unless_gone(taken).map_err(failed)? == Some(true);
        Ok(())
    }

    fn cancel_wait(&mut self, _: &LockSpec) {
        let _ = self.awaited.take().map(|attachment| self.detach(attachment));
    }

    fn release(&mut self, spec: &LockSpec, _: ReleaseKind) -> Result<bool> {
        let Some((attachment, marker)) = self.hold.take() else { return Ok(false) };
        // Before the set can go, or whoever holds the name's next set would wait for this marker.
        drop(marker);
        let stood = self.detach(attachment)?;
        Ok(self.report(spec, stood))
    }

    fn disown(&mut self) {
        (self.hold, self.awaited) = (None, None);
    }

    fn held_mode(&mut self, spec: &LockSpec) -> Result<Option<LockMode>> {
        let Some((Attachment { set, count, limit, .. }, _)) = self.hold else { return Ok(None) };
        let mode = LockMode::Permits { count: count as u32, limit: limit as u32 };
        Ok(self.report(spec, exists(set)?).then_some(mode))
    }
}

impl LockShortcuts for SysvSemaphore {}

impl LockStatus for SysvSemaphore {
    /// The kernel does not say who holds permits.
    fn holders(&mut self, _: &LockSpec) -> Result<Vec<Holder>> {
        Ok(Vec::new())
    }

    fn available(&mut self, spec: &LockSpec, limit: u32) -> Result<u32> {
        self.sysv.protocol.available(&spec.name, limit)
    }
}

impl LockExtensions for SysvSemaphore {}
