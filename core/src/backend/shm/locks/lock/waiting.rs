//! An object's side of a wait: its place in the queue, its sleep, and when it looks for a deadlock.

use std::time::Duration;

use super::{AttachedLock, end_hold};
use crate::Result;
use crate::backend::shm::handover;
use crate::backend::shm::locks::deadlock;
use crate::backend::shm::locks::record::{RecordInit, Role};
use crate::backend::shm::locks::slot::SlotRef;
use crate::backend::shm::locks::table::LockTable;
use crate::backend::shm::locks::wait_queue::Waiter;
use crate::os::clock::Moment;
use crate::runtime::wait::WaitMode;
use crate::sync::{LockMode, LockSpec};

/// Most waits are over sooner, and never pay for a search for cycles.
const FIRST_DEADLOCK_CHECK: Duration = Duration::from_millis(20);
const DEADLOCK_CHECK_INTERVAL: Duration = Duration::from_millis(90);

impl AttachedLock {
    /// Joins the slot's wait queue or stays in it, before an attempt that a sleep may follow.
    pub(super) fn enqueue(
        &mut self,
        spec: &LockSpec,
        kind: Role,
        mode: LockMode,
        slot: SlotRef,
        wait_mode: WaitMode,
    ) -> Result<()> {
        let table = &*self.table;
        let queue = table.wait_queue(slot.index)?;
        let role = kind.with(Role::WAITER, true).with(Role::BLOCKING, wait_mode == WaitMode::Block);
        let waiter = match self.waiter.take() {
            Some(waiter) if (waiter.slot, waiter.role) == (slot, role) => waiter,
            outdated => {
                // A waiter whose name has moved to another slot keeps its age.
                let since = outdated.as_ref().map_or_else(Moment::now, |waiter| waiter.since);
                outdated.map(|waiter| dequeue(table, *waiter)).transpose()?;
                self.next_deadlock_check = since + FIRST_DEADLOCK_CHECK;
                let init = RecordInit { role, ..RecordInit::of_hold(spec, mode, slot, since) };
                Box::new(queue.join(table.pool(), &init)?)
            }
        };
        queue.prepare_to_sleep(self.waiter.insert(waiter))
    }

    /// Neither step can fail, since this process has used those slots and records before.
    pub(super) fn stop_waiting(&mut self) {
        self.upgrade.take().map(|upgrade| end_hold(&self.table, upgrade));
        self.waiter.take().map(|waiter| dequeue(&self.table, *waiter));
    }

    pub(super) fn sleep(&mut self, at_most: Duration) -> Result<()> {
        let Some(waiter) = &mut self.waiter else {
            handover::nap(at_most);
            return Ok(());
        };
        let until_check = self.next_deadlock_check.since(Moment::now());
        if until_check.is_zero() {
            self.next_deadlock_check = Moment::now() + DEADLOCK_CHECK_INTERVAL;
            return deadlock::check(&self.table.storage, waiter);
        }
        self.table.wait_queue(waiter.slot.index)?.sleep(waiter, at_most.min(until_check))
    }
}

fn dequeue(table: &LockTable, waiter: Waiter) -> Result<()> {
    table.wait_queue(waiter.slot.index)?.leave(table.pool(), waiter)
}
