//! From format version 1 to 2, while processes of both may run.
//!
//! The segment layer drives it: it has the old file sealed, has it copied to a draft, and renames the
//! draft over it, which commits. Until then anyone can start again from the old file.
//!
//! A detached hold is copied, and from then on lives in the new table alone. A bound hold belongs to a
//! process that runs the old code, so the new table only *inherits* it: the copy keeps others out, and
//! ends when the original is found to have ended.

use std::sync::atomic::Ordering::SeqCst;

use super::predecessor::{self, Predecessor};
use super::record::{RecordInit, Role};
use super::slot::{SlotHead, SlotRef};
use super::storage::{LockStorage, PoolKind};
use super::table::LockTable;
use super::version1::{OldHold, OldName, Version1};
use crate::backend::shm::segment::Priority;
use crate::backend::shm::segment::{Format, Segment};
use crate::os::clock::Moment;
use crate::runtime::wait;
use crate::sync::LockMode;
use crate::{Error, ErrorKind, Result};

pub fn seal(old: &Segment) -> Result<()> {
    let table = Version1::of(old)?;
    table.seal_slots();
    for process in table.upgraders_beside_detached_holds() {
        let is_over = || {
            let is_upgrading = table.upgraders_beside_detached_holds().contains(&process);
            Ok((!is_upgrading || !old.is_alive(process)?).then_some(()))
        };
        if wait::poll_until(old.timeout(), is_over)?.is_none() {
            let message = format!(
                "Timed out behind a process of an earlier rsipc that is stopped in upgrade() on a \
                 lock in {:?}. Resume or end it",
                old.path()
            );
            return Err(Error::new(ErrorKind::Timeout, message));
        }
    }
    table.freeze_detached_holds();
    Ok(())
}

/// Gives a draft that has all that the sealed table holds.
pub fn copy(old: &Segment, format: &Format) -> Result<Segment> {
    let source = Version1::of(old)?;
    let (locks, inode) = (source.locks(), old.file_ref().inode());
    let length = LockStorage::first_length(locks);
    let draft = old.draft(format, length, length, |it| LockStorage::initialise(it, locks))?;
    let table = LockTable::new(draft)?;
    old.dir().spec.open()?.publish(old.liveness_lock(), &predecessor::file_name(inode))?;
    table.storage.header.predecessor.store(inode, SeqCst);
    if source.has_forgotten() {
        table
            .storage
            .shards()
            .try_for_each(|shard| shard.map(|it| it.note_any_name_forgotten()))?;
    }
    source.names().into_iter().try_for_each(|name| import_name(&table, name))?;
    Ok(table.storage.segment)
}

fn import_name(table: &LockTable, mut name: OldName) -> Result<()> {
    let now = Moment::now();
    name.holds.retain(|hold| !hold.is_detached || hold.expires.is_none_or(|end| now < end));
    if name.holds.is_empty() && name.abandonment.answer() != Some(true) {
        return Ok(());
    }
    let key = name.key();
    if key.is_cut() {
        table.storage.header.has_cut_names.store(1, SeqCst);
    }
    let slot = table.index().import(&key, Priority::DetachedHold)?;
    table.storage.slot(slot.index)?.abandonment.store(name.abandonment.flags(), SeqCst);
    name.holds.iter().try_for_each(|hold| import_hold(table, slot, hold))
}

/// Nobody else sees the draft, so plain stores will do.
fn import_hold(table: &LockTable, at: SlotRef, hold: &OldHold) -> Result<()> {
    let is_inherited = !hold.is_detached;
    // A process that was stopped in an upgrade can still finish it.
    let mode = if is_inherited && hold.is_upgrading { LockMode::Exclusive } else { hold.mode };
    let role =
        Role::of(mode).with(Role::DETACHED, hold.is_detached).with(Role::INHERITED, is_inherited);
    let (owner, since) = (&hold.owner, hold.since);
    let init = RecordInit { role, mode, slot: at, owner, since, ttl: None, upgrades: None };
    let index = table.pool().allocate(PoolKind::of(role))?;
    let (slot, record) = (table.storage.slot(at.index)?, table.storage.record(index)?);
    record.set_origin(hold.pid, &hold.host);
    let copy = record.fill(index, &init);
    record.restore(
        copy,
        hold.expires,
        if is_inherited { Some(hold.reference) } else { hold.fence },
    );
    table.holders().register_co_holder(at.index, slot.head())?;
    slot.head.store(SlotHead::Joined(copy).word(), SeqCst);
    table.pool().disown(PoolKind::of(role), index, record);
    Ok(())
}

/// For each process that opens the table. Removes the old file once no bound hold is left in it.
pub fn finish(table: &LockTable) -> Result<()> {
    let (storage, header) = (&table.storage, &table.storage.header);
    let inode = header.predecessor.load(SeqCst);
    if inode == 0 {
        return Ok(());
    }
    // Version 1 can draw a valid token right up to the rename, so this is not part of the copy.
    if let Some(predecessor) = Predecessor::open(storage)? {
        header.last_fence.fetch_max(predecessor.table.last_fence());
    }
    for found in storage.chunks(PoolKind::Bound)?.records() {
        let (index, record) = found?;
        if let Some(hold) = record.snapshot(record.latest(index))
            && hold.role.has(Role::INHERITED)
            && table.holders().is_live_or_reap(&hold)?
        {
            return Ok(());
        }
    }
    if let Some(folder) = storage.segment.dir().spec.open_existing()? {
        folder.remove(&predecessor::file_name(inode))?;
    }
    header.predecessor.store(0, SeqCst);
    Ok(())
}
