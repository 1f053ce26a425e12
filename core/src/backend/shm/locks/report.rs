//! Holders and waiters, as users and operators see them.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::open::{FILE, FORMAT};
use super::record::{RecordSnapshot, Role, unrounded};
use super::slot::SlotRef;
use super::table::LockTable;
use super::version1::Version1;
use super::wait_queue::all_waiters;
use crate::Result;
use crate::backend::shm::segment::{ProcessId, Segment, SegmentDir};
use crate::inventory::{InspectQuery, Inventory, LockReport, WaiterReport};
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
pub fn report(dir: &Rc<SegmentDir>, query: &InspectQuery, inventory: &mut Inventory) -> Result<()> {
    let mut add = |(kind, name), holders, waiters| {
        inventory.add_hold(query, kind, LockReport { name, holders, waiters });
    };
    match Segment::open_as_found(dir, FILE.as_ref(), &FORMAT)? {
        None => Ok(()),
        Some(segment) if segment.is_version_1() => report_version_1(&segment, &mut add),
        Some(segment) => report_table(&LockTable::new(segment)?, &mut add),
    }
}

/// Takes a kind and a name, their holders, and their waiters.
type AddName<'a> = &'a mut dyn FnMut((LockKind, Vec<u8>), Vec<Holder>, Vec<WaiterReport>);

fn report_table(table: &LockTable, add: AddName) -> Result<()> {
    let mut look = Look { table, now: Moment::now(), alive: BTreeSet::new() };
    let mut waiters = HashMap::<_, Vec<_>>::new();
    for waiter in all_waiters(&table.storage)? {
        if look.is_alive(waiter.process)?
            && let Some(Holder { pid, host, age, .. }) = look.describe(&waiter)?
        {
            let slot = (waiter.slot.index, waiter.slot.incarnation);
            waiters.entry(slot).or_default().push(WaiterReport { pid, host, age });
        }
    }
    table.index().for_each(|slot| {
        let holders = look.holders(slot)?;
        let waiters = waiters.remove(&(slot.index, slot.incarnation)).unwrap_or_default();
        if (!holders.is_empty() || !waiters.is_empty())
            && let Some(name) = table.storage.shown_name(slot)?
        {
            add(name, holders, waiters);
        }
        Ok(())
    })
}

/// One pass over all names. It tests each live process once, since that is a system call.
struct Look<'a> {
    table: &'a LockTable,
    /// Ages are as of this moment, so that they can be compared.
    now: Moment,
    alive: BTreeSet<ProcessId>,
}

impl Look<'_> {
    fn is_alive(&mut self, process: ProcessId) -> Result<bool> {
        Ok(self.alive.contains(&process)
            || self.table.segment().is_alive(process)? && self.alive.insert(process))
    }

    fn describe(&self, hold: &RecordSnapshot) -> Result<Option<Holder>> {
        let described = self.table.storage.record(hold.at.index())?.describe(hold);
        Ok(described.map(|it| Holder { age: Some(self.now.since(hold.since)), ..it }))
    }

    /// Most names have one hold that is plainly live. Any other case may need reaping.
    fn holders(&mut self, slot: SlotRef) -> Result<Vec<Holder>> {
        let head = self.table.storage.slot(slot.index)?.head();
        if let [hold] = &self.table.holders().active(slot.index, head)?[..]
            && hold.slot == slot
            && !hold.role.has(Role::INHERITED)
            && hold.role.kind() != Role::UPGRADE
            && hold.expires.is_none_or(|end| self.now < end)
            && (!hold.is_bound() || self.is_alive(hold.process)?)
            && let Some(holder) = self.describe(hold)?
        {
            return Ok(vec![holder]);
        }
        describe_holders(self.table, slot)
    }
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
        add(name.key().shown(), holders, vec![WaiterReport::default(); waiters]);
    }
    Ok(())
}
