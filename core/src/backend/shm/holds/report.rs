//! Holders and waiters, as users and operators see them.

use std::collections::HashMap;
use std::sync::atomic::Ordering::SeqCst;

use super::HoldTable;
use super::cell::CellRef;
use super::record::{Role, Standing};
use crate::Result;
use crate::inventory::{Inventory, LockReport};
use crate::sync::{Holder, LockKind};

impl HoldTable {
    /// The oldest first.
    pub(super) fn describe_holders(&self, cell: CellRef) -> Result<Vec<Holder>> {
        let describe = |holder: &Standing| self.records[holder.at.index() as usize].holder(holder);
        loop {
            let mut holders = self.live_holders(cell)?;
            holders.retain(|holder| holder.role.kind() != Role::UPGRADE);
            holders.sort_by_key(|holder| holder.since);
            let described: Vec<_> = holders.iter().filter_map(describe).collect();
            // Empty must mean that the name was free, and others may have joined those that ended.
            if holders.is_empty() || !described.is_empty() {
                return Ok(described);
            }
        }
    }

    pub fn report(&self, inventory: &mut Inventory) -> Result<()> {
        let mut waiters = HashMap::<_, usize>::new();
        for ticket in self.tickets() {
            if self.segment.is_alive(ticket.keeper)? {
                *waiters.entry((ticket.cell.index, ticket.cell.incarnation)).or_default() += 1;
            }
        }
        for (index, cell) in (0..).zip(self.cells.iter()) {
            let incarnation = cell.incarnation.load(SeqCst);
            let holders = self.describe_holders(CellRef { index, incarnation })?;
            let waiters = waiters.get(&(index, incarnation)).copied().unwrap_or(0);
            if (!holders.is_empty() || waiters > 0)
                && let Some((kind, name)) = cell.shown_name(incarnation)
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
}
