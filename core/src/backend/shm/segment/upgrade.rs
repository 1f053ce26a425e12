//! Replacing a file of format version 1 by one of version 2, while processes of both may run: copy
//! on the side, then rename.
//!
//! | After | The old code | The new code |
//! |---|---|---|
//! | 1. The header's version is set to 2 | cannot open the file, but goes on with what it has open | resumes the upgrade |
//! | 2. [`Upgrade::seal`], then the status is set to retired | refuses each call, except those under way | resumes the upgrade |
//! | 3. [`Upgrade::copy`], then the copy is renamed over the file: **this commits** | as before | opens the copy |
//!
//! A process may die or stop anywhere, and the next one starts again. Several may copy at once, and
//! the first rename wins.

use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

use rustix::fs::fstat;

use super::Segment;
use super::deletion::DeletionCheck;
use super::header::{BODY, Format, RETIRED, create, damaged};
use super::space::no_room;
use crate::Result;
use crate::error::Cannot;
use crate::os::byte_lock::{self, ByteLock};
use crate::os::mapping::Mapping;
use crate::runtime::wait;

/// Locked by a process that is copying. Above every process id.
const COPYING: u64 = 1 << 32;

type Copy<'a> = &'a dyn Fn(&Segment) -> Result<Segment>;

/// Each step gets the old segment. The first two run again whenever an upgrade is resumed.
pub struct Upgrade {
    /// Runs when the old code can no longer open the file, but has not been told to leave it.
    pub seal: fn(&Segment) -> Result<()>,
    /// Deals with the old code's calls that are under way, and gives a [`Segment::draft`] with all of
    /// the content.
    pub copy: fn(&Segment) -> Result<Segment>,
    /// Runs after the commit, in the process that won. Calls of the old code may still be reading.
    pub discard: fn(&Segment),
}

impl Upgrade {
    /// Seals nothing, and frees the old file's body.
    pub const fn by(copy: fn(&Segment) -> Result<Segment>) -> Self {
        Self { seal: |_| Ok(()), copy, discard: |old| old.release_memory(BODY) }
    }

    /// Afterwards, the name must be looked up again.
    pub(super) fn run(&self, old: &Segment) -> Result<()> {
        self.run_with(old, &self.copy)
    }

    /// The same, for a `copy` that needs more than the segment.
    pub fn run_with(&self, old: &Segment, copy: Copy) -> Result<()> {
        let (dir, opened, file) = (&old.dir, old.liveness_lock(), &old.file_ref);
        if dir.while_in_place(opened, file, |_| Ok(old.header.begin_upgrade()))? != Some(true) {
            return Ok(());
        }
        let draft = match self.seal_and_copy(old, copy) {
            Ok(Some(draft)) => draft,
            // The winner may have discarded what this process was reading.
            Err(error) if file.is_in_place() => return Err(error),
            _ => return Ok(()),
        };
        if dir
            .while_in_place(opened, file, |it| it.rename_over(file, draft.liveness_lock()))?
            .is_some()
        {
            (self.discard)(old);
        }
        Ok(())
    }

    /// `None` when another process has finished meanwhile.
    fn seal_and_copy(&self, old: &Segment, copy: Copy) -> Result<Option<Segment>> {
        (self.seal)(old)?;
        old.header.status.store(RETIRED, SeqCst);
        // Only to save memory, or fifty workers would each make a copy. So it is not waited out.
        let is_first = || byte_lock::try_set(old.liveness_lock(), COPYING, ByteLock::Exclusive);
        wait::poll_until(old.dir.timeout / 2, || Ok(is_first().unwrap_or(true).then_some(())))?;
        if !old.file_ref.is_in_place() {
            return Ok(None);
        }
        let draft = copy(old)?;
        old.confirm().and_then(|()| draft.confirm()).map(|()| Some(draft))
    }
}

impl Segment {
    /// Whether the body has the layout of version 1, even if its upgrade has begun.
    pub fn is_version_1(&self) -> bool {
        self.header.is_version_1()
    }

    /// A segment without a name, for [`Upgrade::copy`] to fill. It vanishes if this process dies.
    pub fn draft(
        &self,
        format: &Format,
        length: usize,
        committed: usize,
        initialise: impl Fn(&Rc<Mapping>),
    ) -> Result<Self> {
        let (folder, path) = (self.dir.spec.open()?, self.path());
        let unmapped = create(&folder, self.file(), format, length, committed, initialise)?
            .ok_or_else(|| no_room(path, committed))?;
        let what = || format!("open a copy of {path:?}");
        let file_ref = folder.file_ref(self.file(), &fstat(&unmapped).cannot(what)?);
        // Each is opened anew, since the first descriptor has been mapped already.
        let [mapped, unmapped] = [(); 2].map(|()| unmapped.reopen().cannot(what));
        let draft = Self::attach(&self.dir, mapped?, unmapped?, file_ref, format)?.found();
        let draft = draft.ok_or_else(|| damaged(path, "its copy was overwritten"))?;
        Ok(Self { deletion: DeletionCheck::of_draft(), ..draft })
    }
}
