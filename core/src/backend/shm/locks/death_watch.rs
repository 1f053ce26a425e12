//! Has the kernel wake a slot's first waiter when a holder dies, by blocking on its liveness lock.
//!
//! It is only a hint. The waiter still looks on a timer, which covers the holders that are not watched.

use super::holders::Holders;
use super::record::Role;
use super::storage::LockStorage;
use crate::Result;
use crate::backend::shm::segment::ProcessId;
use crate::os::lock_wait::LockWait;

/// Each takes a thread and a descriptor.
const MOST_WATCHED: usize = 8;

/// The processes that are watched. `None` once the watch has fired, or if it could not start.
#[derive(Default)]
pub struct DeathWatch(Vec<(ProcessId, Option<LockWait>)>);

impl DeathWatch {
    /// Follows the slot's holders. It adds one at a time, so that a short wait starts few threads.
    pub fn update(&mut self, storage: &LockStorage, slot: u32) -> Result<()> {
        let (segment, state) = (&storage.segment, storage.slot(slot)?);
        let mut holds = Holders::new(storage).active(slot, state.head())?;
        holds.retain(|hold| {
            hold.is_bound() && !hold.role.has(Role::INHERITED) && hold.process != segment.me()
        });
        self.0.retain(|(process, _)| holds.iter().any(|hold| hold.process == *process));
        if self.0.len() < MOST_WATCHED
            && let Some(new) = holds.iter().find(|it| self.0.iter().all(|old| old.0 != it.process))
        {
            let wait = segment.liveness_lock().wake_at_end_of(new.process, state.wake_seq.waker());
            self.0.push((new.process, wait.ok()));
        }
        Ok(())
    }

    /// True once for each death. Ask last before a sleep: a wake-up that comes before that is lost.
    pub fn has_fired(&mut self) -> bool {
        self.0.iter_mut().any(|(_, wait)| wait.take_if(|wait| wait.has_ended()).is_some())
    }
}
