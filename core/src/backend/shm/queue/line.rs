//! The jobs of one stage in the order of their times: a treap, with their hashes as priorities.
//!
//! Joining at the end and leaving anywhere take constant time on average, whatever the backlog.
//! Joining elsewhere reads a logarithmic number of jobs, and still writes only a few words.

use super::arena::Stored;
use super::journal::{Access, Mode, Word, Writer};
use super::layout::{BlockId, Line, NO_BLOCK, Stage};
use crate::Result;

/// An index into a job's children, and into a line's ends.
type Side = usize;
const EARLIER: Side = 0;
const LATER: Side = 1;

/// A path this long is a cycle.
const DEEPEST: u32 = 256;

/// Where a job hangs: under a parent, or at the top.
#[derive(Clone, Copy)]
struct Hook<'a> {
    parent: Option<Stored<'a>>,
    side: Side,
}

impl<'a> Hook<'a> {
    #[inline]
    fn under(parent: Stored<'a>, side: Side) -> Self {
        Self { parent: Some(parent), side }
    }
}

#[inline]
fn block_of(job: Option<Stored<'_>>) -> BlockId {
    job.map_or(NO_BLOCK, |job| job.block)
}

impl<'a, M: Mode> Access<'a, M> {
    #[inline]
    fn line(&self, stage: Stage) -> &'a Line {
        &self.root.lines[stage as usize]
    }

    #[inline]
    pub fn count(&self, stage: Stage) -> u32 {
        self.get(&self.line(stage).count)
    }

    #[inline]
    pub fn first(&self, stage: Stage) -> Result<Option<Stored<'a>>> {
        self.arena.job_if_any(self.get(&self.line(stage).ends[EARLIER]))
    }

    #[inline]
    pub fn time(&self, job: Stored<'_>) -> u64 {
        self.get(&job.head.time)
    }

    #[inline]
    pub fn stage(&self, job: Stored<'_>) -> Result<Stage> {
        let stage = Stage::ALL.get(self.get(&job.head.stage) as usize);
        stage.copied().ok_or_else(|| self.arena.damaged())
    }

    /// Shows `visit` job after job, for as long as it gives true.
    pub fn walk(&self, stage: Stage, visit: impl FnMut(Stored<'a>) -> Result<bool>) -> Result<()> {
        self.walk_on(self.first(stage)?, visit)
    }

    /// As `walk`, from the first job whose time is not before `time`.
    pub fn walk_from(
        &self,
        stage: Stage,
        time: u64,
        visit: impl FnMut(Stored<'a>) -> Result<bool>,
    ) -> Result<()> {
        let Some(top) = self.arena.job_if_any(self.get(&self.line(stage).top))? else {
            return Ok(());
        };
        let first = match self.descend(top, |job| Side::from(self.time(job) < time))? {
            Hook { parent: Some(earlier), side: LATER } => self.neighbour(earlier, LATER)?,
            Hook { parent, .. } => parent,
        };
        self.walk_on(first, visit)
    }

    fn walk_on(
        &self,
        mut next: Option<Stored<'a>>,
        mut visit: impl FnMut(Stored<'a>) -> Result<bool>,
    ) -> Result<()> {
        for _ in 0..=self.arena.capacity {
            match next {
                Some(job) if visit(job)? => next = self.neighbour(job, LATER)?,
                _ => return Ok(()),
            }
        }
        Err(self.arena.damaged())
    }

    #[inline]
    fn child(&self, job: Stored<'a>, side: Side) -> Result<Option<Stored<'a>>> {
        self.arena.job_if_any(self.get(&job.head.children[side]))
    }

    #[inline]
    fn hook_of(&self, job: Stored<'a>) -> Result<Hook<'a>> {
        let parent = self.arena.job_if_any(self.get(&job.head.parent))?;
        let is_later = parent.is_some_and(|it| self.get(&it.head.children[LATER]) == job.block);
        Ok(Hook { parent, side: Side::from(is_later) })
    }

    fn neighbour(&self, mut job: Stored<'a>, side: Side) -> Result<Option<Stored<'a>>> {
        if let Some(child) = self.child(job, side)? {
            return Ok(self.descend(child, |_| side ^ 1)?.parent);
        }
        for _ in 0..DEEPEST {
            match self.hook_of(job)? {
                Hook { parent: Some(parent), side: taken } if taken == side => job = parent,
                Hook { parent, .. } => return Ok(parent),
            }
        }
        Err(self.arena.damaged())
    }

    /// The empty hook that `choose` leads to.
    #[inline]
    fn descend(
        &self,
        mut job: Stored<'a>,
        choose: impl Fn(Stored<'a>) -> Side,
    ) -> Result<Hook<'a>> {
        for _ in 0..DEEPEST {
            let side = choose(job);
            match self.child(job, side)? {
                Some(child) => job = child,
                None => return Ok(Hook::under(job, side)),
            }
        }
        Err(self.arena.damaged())
    }
}

impl<'a> Writer<'a> {
    /// Puts a job that is in no line behind all those whose time is not later.
    pub fn join(&self, job: Stored<'a>, stage: Stage, time: u64) -> Result<()> {
        let line = self.line(stage);
        self.set(&job.head.stage, stage as u32);
        self.set(&job.head.time, time);
        self.add(&line.count, 1);
        let leaf = self.leaf_for(line, time)?;
        for side in [EARLIER, LATER] {
            let end = &line.ends[side];
            if leaf.parent.is_none_or(|parent| leaf.side == side && parent.block == end.read()) {
                self.set(end, job.block);
            }
        }
        self.rise(line, job, leaf)
    }

    #[inline]
    fn leaf_for(&self, line: &Line, time: u64) -> Result<Hook<'a>> {
        let side_of = |job: Stored<'_>| Side::from(time >= self.time(job));
        match self.arena.job_if_any(line.ends[LATER].read())? {
            None => Ok(Hook { parent: None, side: EARLIER }),
            Some(last) if side_of(last) == LATER => Ok(Hook::under(last, LATER)),
            Some(_) => self.descend(self.arena.job(line.top.read())?, side_of),
        }
    }

    /// Climbs past the jobs of lower priority, which become its two subtrees.
    #[inline]
    fn rise(&self, line: &Line, job: Stored<'a>, mut hook: Hook<'a>) -> Result<()> {
        let mut subtrees = [None; 2];
        for _ in 0..DEEPEST {
            let Some(passed) = hook.parent.filter(|it| it.head.hash.read() < job.head.hash.read())
            else {
                self.hang(line, Hook::under(job, EARLIER), subtrees[EARLIER]);
                self.hang(line, Hook::under(job, LATER), subtrees[LATER]);
                self.hang(line, hook, Some(job));
                return Ok(());
            };
            self.hang(line, hook, subtrees[(hook.side ^ 1) & 1].replace(passed));
            hook = self.hook_of(passed)?;
        }
        Err(self.arena.damaged())
    }

    /// Takes a job out of its line, and merges its two subtrees in its place.
    pub fn leave(&self, job: Stored<'a>) -> Result<()> {
        let line = self.line(self.stage(job)?);
        self.add(&line.count, -1);
        let mut hook = self.hook_of(job)?;
        let mut subtrees = [self.child(job, EARLIER)?, self.child(job, LATER)?];
        for side in [EARLIER, LATER] {
            if line.ends[side].read() == job.block {
                let next = match subtrees[side ^ 1] {
                    Some(inner) => self.descend(inner, |_| side)?.parent,
                    None => hook.parent,
                };
                self.set(&line.ends[side], block_of(next));
            }
        }
        for _ in 0..DEEPEST {
            let [Some(earlier), Some(later)] = subtrees else {
                self.hang(line, hook, subtrees[EARLIER].or(subtrees[LATER]));
                return Ok(());
            };
            let side = Side::from(later.head.hash.read() > earlier.head.hash.read());
            let higher = [earlier, later][side];
            self.hang(line, hook, Some(higher));
            hook = Hook::under(higher, side ^ 1);
            subtrees[side] = self.child(higher, side ^ 1)?;
        }
        Err(self.arena.damaged())
    }

    #[inline]
    pub fn move_to(&self, job: Stored<'a>, stage: Stage, time: u64) -> Result<()> {
        self.leave(job)?;
        self.join(job, stage, time)
    }

    #[inline(always)]
    fn hang(&self, line: &Line, hook: Hook<'a>, job: Option<Stored<'a>>) {
        let link = hook.parent.map_or(&line.top, |parent| &parent.head.children[hook.side & 1]);
        self.set(link, block_of(job));
        if let Some(job) = job {
            self.set(&job.head.parent, block_of(hook.parent));
        }
    }

    pub fn clear_lines(&self) {
        for Line { top, ends: [first, last], count } in &self.root.lines {
            [top, first, last, count].into_iter().for_each(|word| self.set(word, 0));
        }
    }
}
