//! Deadlock detection: a depth-first search for a cycle in the wait-for graph, whose nodes are
//! processes. Only a waiter that has been blocked for a while runs it.

use std::collections::HashSet;

use super::holders::{HoldList, Holders};
use super::record::{RecordSnapshot, Role};
use super::storage::LockStorage;
use super::wait_queue::{Waiter, all_waiters};
use crate::backend::shm::segment::ProcessId;
use crate::name::Quoted;
use crate::{Error, ErrorKind, Result};

/// Fails on a true cycle. Lets the waiter barge where only the order of a queue may close one.
pub fn check(storage: &LockStorage, waiter: &mut Waiter) -> Result<()> {
    let mut blocked = all_waiters(storage)?;
    blocked.retain(|other| other.role.has(Role::BLOCKING) && other.has_heartbeat());
    let Some(&me) = blocked.iter().find(|other| other.at == waiter.at) else { return Ok(()) };
    let graph = WaitForGraph { storage, blocked };
    waiter.may_barge = graph.find_cycle(me, CycleKind::Possible)?.is_some();
    if waiter.may_barge
        && let Some(cycle) = graph.find_cycle(me, CycleKind::Certain)?
        && graph.is_unchanged(&cycle)?
    {
        return Err(graph.describe(&cycle)?);
    }
    Ok(())
}

/// A waiter, and the holds of one process that it waits for.
#[derive(Clone)]
struct WaitEdge {
    waiter: RecordSnapshot,
    holds: HoldList,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CycleKind {
    /// Each waiter is kept out by the next process's holds alone, and those never expire. The search
    /// follows only older waiters, so that just the one that closed the cycle gets the error.
    Certain,
    /// A waiter may also be kept out by its place in the queue, behind one that waits for the next process.
    Possible,
}

struct WaitForGraph<'a> {
    storage: &'a LockStorage,
    blocked: Vec<RecordSnapshot>,
}

impl WaitForGraph<'_> {
    fn find_cycle(&self, me: RecordSnapshot, kind: CycleKind) -> Result<Option<Vec<WaitEdge>>> {
        let may_follow = |other: &RecordSnapshot| {
            kind == CycleKind::Possible || (other.since, other.at) < (me.since, me.at)
        };
        let mut visited = HashSet::<ProcessId>::new();
        let mut pending = vec![(Vec::new(), me)];
        while let Some((path, waiter)) = pending.pop() {
            for holds in self.awaited_holds(&waiter, kind)? {
                let process = holds[0].process;
                let path = [&path[..], &[WaitEdge { waiter, holds }]].concat();
                if process == me.process {
                    return Ok(Some(path));
                }
                if visited.insert(process) {
                    let onward =
                        self.blocked.iter().filter(|it| it.process == process && may_follow(it));
                    pending.extend(onward.map(|other| (path.clone(), *other)));
                }
            }
        }
        Ok(None)
    }

    /// The holds that `waiter` waits for, process by process.
    fn awaited_holds(&self, waiter: &RecordSnapshot, kind: CycleKind) -> Result<Vec<HoldList>> {
        let slot = waiter.slot.index;
        let mut holds = Holders::new(self.storage).active(slot, self.storage.slot(slot)?.head())?;
        holds.retain(|hold| hold.slot == waiter.slot && hold.is_bound());
        if kind == CycleKind::Certain {
            // A process that waits on itself is refused before it sleeps.
            holds.retain(|hold| hold.expires.is_none() && hold.process != waiter.process);
        }
        holds.sort_by_key(|hold| hold.process);
        let by_process = holds.chunk_by(|one, other| one.process == other.process);
        let blocks = |holds: &[RecordSnapshot]| {
            !waiter.mode.fits_beside(holds.iter().map(|hold| hold.mode.weight()))
        };
        Ok(by_process
            .filter(|holds| kind == CycleKind::Possible || blocks(holds))
            .map(HoldList::from)
            .collect())
    }

    /// A double collect: records that were active when first read, and still are, were all active at
    /// once. Waiters are read last, since one that is still blocked has been granted none of the holds.
    fn is_unchanged(&self, cycle: &[WaitEdge]) -> Result<bool> {
        let holds = cycle.iter().flat_map(|edge| &edge.holds);
        for seen in holds.chain(cycle.iter().map(|edge| &edge.waiter)) {
            let now = self.storage.record(seen.at.index())?.snapshot(seen.at);
            let is_same = now.is_some_and(|now| {
                now.role == seen.role && now.expires.is_none() == seen.expires.is_none()
            });
            if !is_same || !self.storage.segment.is_alive(seen.process)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn describe(&self, cycle: &[WaitEdge]) -> Result<Error> {
        let mut message = format!("Deadlock: process {}", cycle[0].waiter.pid);
        for (position, WaitEdge { waiter, holds }) in cycle.iter().enumerate() {
            let which = if position == 0 { "" } else { ", which" };
            let named = self.storage.shown_name(waiter.slot)?;
            let what =
                named.map_or("name".to_owned(), |(kind, name)| format!("{kind} {}", Quoted(&name)));
            message += &format!("{which} waits for the {what}, held by process {}", holds[0].pid);
        }
        Ok(Error::new(ErrorKind::Deadlock, message))
    }
}
