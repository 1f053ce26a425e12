//! Holders and waiters, as users and operators see them.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

use super::record::Role;
use super::slot::SlotRef;
use super::table::LockTable;
use super::wait_queue::all_waiters;
use crate::Result;
use crate::backend::shm::segment::SegmentDir;
use crate::inventory::{Inventory, LockReport};
use crate::sync::{Holder, LockKind};

/// The oldest first.
pub fn describe_holders(table: &LockTable, slot: SlotRef) -> Result<Vec<Holder>> {
    loop {
        let mut holds = table.holders().live(slot)?;
        holds.retain(|hold| hold.role.kind() != Role::UPGRADE);
        holds.sort_by_key(|hold| hold.since);
        let mut described = Vec::new();
        for hold in &holds {
            described.extend(table.storage.record(hold.at.index())?.describe(hold));
        }
        // If all of them ended meanwhile, others may have joined first. Empty must mean free.
        if holds.is_empty() || !described.is_empty() {
            return Ok(described);
        }
    }
}

/// Adds each name that is held or awaited.
pub fn report(dir: &Rc<SegmentDir>, inventory: &mut Inventory) -> Result<()> {
    let Some(table) = LockTable::open_existing(dir)? else { return Ok(()) };
    let mut waiters = HashMap::<_, usize>::new();
    for waiter in all_waiters(&table.storage)? {
        if table.segment().is_alive(waiter.process)? {
            *waiters.entry((waiter.slot.index, waiter.slot.incarnation)).or_default() += 1;
        }
    }
    for (index, slot) in (0..).zip(table.storage.slots()) {
        let incarnation = slot.incarnation.load(SeqCst);
        let holders = describe_holders(&table, SlotRef { index, incarnation })?;
        let waiters = waiters.get(&(index, incarnation)).copied().unwrap_or(0);
        if (!holders.is_empty() || waiters > 0)
            && let Some((kind, name)) = slot.shown_name(incarnation)
        {
            let list = if kind == LockKind::Lock {
                &mut inventory.locks
            } else {
                &mut inventory.semaphores
            };
            list.push(LockReport { name, holders, waiters });
        }
    }
    Ok(())
}
