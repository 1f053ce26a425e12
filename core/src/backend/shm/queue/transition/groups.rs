//! Keeps one job of each group as its head, and holds the others back.

use super::Transition;
use crate::backend::shm::queue::layout::{Stage, TreapName};
use crate::backend::shm::queue::record::JobRef;
use crate::backend::shm::queue::treap::{EARLIER, LATER};
use crate::backend::shm::storage::{Checked, check};

impl<'a> Transition<'a, '_> {
    pub(super) fn first_in_group_of(&self, job: JobRef<'a>) -> Checked<Option<JobRef<'a>>> {
        let (groups, group) =
            (self.state.treap(TreapName::Groups), self.state.get(&job.record.group));
        Ok(groups.seek((group, 0))?.filter(|other| groups.key(*other).0 == group))
    }

    /// True when the group has a head already.
    pub(super) fn join_group(&mut self, job: JobRef<'a>) -> Checked<bool> {
        self.state.treap(TreapName::Groups).insert(job)?;
        Ok(self.neighbour_in_group(job, EARLIER)?.is_some())
    }

    fn neighbour_in_group(&self, job: JobRef<'a>, side: usize) -> Checked<Option<JobRef<'a>>> {
        let groups = self.state.treap(TreapName::Groups);
        Ok(groups.neighbour(job, side)?.filter(|other| groups.key(*other).0 == groups.key(job).0))
    }

    #[inline]
    pub(super) fn leave_group(&mut self, job: JobRef<'a>, is_head: bool) -> Checked<()> {
        if self.state.get(&job.record.group) == 0 {
            Ok(())
        } else {
            self.pass_group_on(job, is_head)
        }
    }

    fn pass_group_on(&mut self, job: JobRef<'a>, is_head: bool) -> Checked<()> {
        let next = match is_head {
            false => None,
            // A batch draws its numbers before it commits, so it may lie in front of the head.
            true if self.neighbour_in_group(job, EARLIER)?.is_some() => {
                self.first_in_group_of(job)?
            }
            true => self.neighbour_in_group(job, LATER)?,
        };
        self.state.treap(TreapName::Groups).remove(job)?;
        next.map_or(Ok(()), |next| self.make_head(next))
    }

    pub(super) fn make_head(&mut self, job: JobRef<'a>) -> Checked<()> {
        check(self.state.stage(job)? == Stage::Held)?;
        self.leave(job)?;
        self.schedule(job, self.state.get(&job.record.due_at))
    }
}
