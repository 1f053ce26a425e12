//! Holders and waiters, as users and operators see them.

use std::collections::HashMap;
use std::rc::Rc;

use super::open::{FILE, FORMAT};
use super::record::{Role, unrounded};
use super::slot::SlotRef;
use super::table::LockTable;
use super::version1::Version1;
use super::wait_queue::all_waiters;
use crate::Result;
use crate::backend::shm::segment::{Segment, SegmentDir};
use crate::inventory::{Inventory, LockReport};
use crate::os::clock::Moment;
use crate::sync::{Holder, LockKind, LockMode};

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

/// Adds each name that is held or awaited. It neither creates a table nor migrates one.
pub fn report(dir: &Rc<SegmentDir>, inventory: &mut Inventory) -> Result<()> {
    let mut add = |(kind, name), holders: Vec<Holder>, waiters| {
        let list =
            if kind == LockKind::Lock { &mut inventory.locks } else { &mut inventory.semaphores };
        list.extend((!holders.is_empty() || waiters > 0).then_some(LockReport {
            name,
            holders,
            waiters,
        }));
    };
    match Segment::open_as_found(dir, FILE.as_ref(), &FORMAT)? {
        None => Ok(()),
        Some(segment) if segment.is_version_1() => report_version_1(&segment, &mut add),
        Some(segment) => report_table(&LockTable::new(segment)?, &mut add),
    }
}

/// Takes a kind and a name, their holders, and how many wait.
type AddName<'a> = &'a mut dyn FnMut((LockKind, Vec<u8>), Vec<Holder>, usize);

fn report_table(table: &LockTable, add: AddName) -> Result<()> {
    let mut waiters = HashMap::<_, usize>::new();
    for waiter in all_waiters(&table.storage)? {
        if table.segment().is_alive(waiter.process)? {
            *waiters.entry((waiter.slot.index, waiter.slot.incarnation)).or_default() += 1;
        }
    }
    table.index().for_each(|slot| {
        let holders = describe_holders(table, slot)?;
        let waiters = waiters.get(&(slot.index, slot.incarnation)).copied().unwrap_or(0);
        if (!holders.is_empty() || waiters > 0)
            && let Some(name) = table.storage.shown_name(slot)?
        {
            add(name, holders, waiters);
        }
        Ok(())
    })
}

fn report_version_1(segment: &Segment, add: AddName) -> Result<()> {
    let now = Moment::now();
    for mut name in Version1::of(segment)?.names() {
        name.holds.sort_by_key(|hold| hold.since);
        let (mut holders, mut waiters) = (Vec::new(), 0);
        for hold in name.holds.iter().filter(|hold| hold.expires.is_none_or(|end| now < end)) {
            if hold.is_detached || segment.is_alive(hold.process)? {
                holders.push(Holder {
                    owner: Some(hold.owner.text().into_owned()),
                    pid: Some(hold.pid),
                    host: Some(hold.host.clone()).filter(|host| !host.is_empty()),
                    shared: hold.mode != LockMode::Exclusive,
                    detached: hold.is_detached,
                    age: Some(now.since(hold.since)),
                    ttl: hold.expires.map(|end| unrounded(end).since(now)),
                    permits: if let LockMode::Permits { count, .. } = hold.mode {
                        count
                    } else {
                        1
                    },
                });
            }
        }
        for &process in &name.waiters {
            waiters += usize::from(segment.is_alive(process)?);
        }
        add(name.key().shown(), holders, waiters);
    }
    Ok(())
}
