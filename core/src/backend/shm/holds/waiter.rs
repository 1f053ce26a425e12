//! A raw lock's side of a wait: its ticket, its sleep, and when it looks for a deadlock.

use std::time::Duration;

use super::ShmLock;
use super::cell::CellRef;
use super::record::{Filling, Role};
use crate::Result;
use crate::backend::shm::handover;
use crate::os::clock::Moment;
use crate::runtime::wait::WaitMode;
use crate::sync::{LockMode, LockSpec};

/// Most waits are over sooner, and never pay for a search for cycles.
const FIRST_DEADLOCK_CHECK: Duration = Duration::from_millis(20);
const DEADLOCK_CHECK_INTERVAL: Duration = Duration::from_millis(90);

impl ShmLock {
    /// Gets a ticket for this cell or renews it, before an attempt that a sleep may follow.
    pub(super) fn wait_in_line(
        &mut self,
        spec: &LockSpec,
        kind: Role,
        mode: LockMode,
        cell: CellRef,
        wait_mode: WaitMode,
    ) -> Result<()> {
        let role = kind.with(Role::TICKET, true).with(Role::BLOCKING, wait_mode == WaitMode::Block);
        let ticket = match self.ticket.take() {
            Some(ticket) if (ticket.cell, ticket.role) == (cell, role) => ticket,
            outdated => {
                let since = outdated.as_ref().map_or_else(Moment::now, |ticket| ticket.since);
                outdated.into_iter().for_each(|ticket| self.table.cancel_wait(*ticket));
                self.next_deadlock_check = since + FIRST_DEADLOCK_CHECK;
                let filling = Filling {
                    role,
                    mode,
                    cell,
                    owner: &spec.owner,
                    since,
                    ttl: None,
                    upgrades: None,
                };
                Box::new(self.table.join_line(&filling)?)
            }
        };
        self.table.advance(self.ticket.insert(ticket))
    }

    pub(super) fn step_out(&mut self) {
        self.upgrade.take().map(|upgrade| self.end(upgrade));
        if let Some(ticket) = self.ticket.take() {
            self.table.cancel_wait(*ticket);
        }
    }

    pub(super) fn sleep_in_line(&mut self, at_most: Duration) -> Result<()> {
        let Some(ticket) = &mut self.ticket else {
            handover::nap(at_most);
            return Ok(());
        };
        match self.next_deadlock_check.since(Moment::now()) {
            Duration::ZERO => {
                self.next_deadlock_check = Moment::now() + DEADLOCK_CHECK_INTERVAL;
                self.table.check_for_deadlock(ticket)
            }
            until_check => self.table.sleep(ticket, at_most.min(until_check)),
        }
    }
}
