//! Handing a queue of format version 1 over to the disk.
//!
//! A worker of the old code may be in the middle of a job. It can no longer answer, but the job stays
//! its own until it ends, which only the old file's locks can tell. A hard link keeps that file in reach.

use std::ffi::OsString;
use std::sync::atomic::Ordering::SeqCst;

use super::control::{self, UPGRADE};
use super::queue::version_1;
use super::segment::{Segment, SegmentDir};
use crate::backend::file_name;
use crate::backend::queue_control::{Home, OldDelivery, OldJob, OldJobs, OldQueue};
use crate::error::Cannot;
use crate::name::Name;
use crate::os::byte_lock;
use crate::os::clock::{Moment, wall_micros};
use crate::os::shared::Word64;
use crate::queue::{JobState, JobStatus};
use crate::{Error, Result};

/// The offset of a random number that each queue drew when it was created.
const SEED: usize = 80;

pub struct Version1 {
    pub segment: Segment,
    pub name: Name,
}

impl OldQueue for Version1 {
    fn move_to(&self, home: Home, import: &dyn Fn(&dyn OldJobs) -> Result<()>) -> Result<()> {
        UPGRADE.run_with(&self.segment, &|old| {
            let seed = old.view::<Word64>(SEED)?.load(SeqCst);
            // Whoever has finished the move clears the old file.
            if !old.file_ref().is_in_place() {
                return Err(Error::backend("The queue has moved"));
            }
            // The old code may have grown the file until it was retired.
            import(&Retired { segment: old.map_again()?, name: &self.name, seed })?;
            control::draft(old, home)
        })
    }
}

struct Retired<'a> {
    segment: Segment,
    name: &'a Name,
    seed: u64,
}

impl OldJobs for Retired<'_> {
    fn identity(&self) -> u64 {
        self.seed
    }

    fn visit(&self, visit: &mut dyn FnMut(OldJob) -> Result<()>) -> Result<()> {
        let boot = wall_micros() as i64 - (Moment::now().0 / 1000) as i64;
        let wall = |time: Moment| match time.0 {
            u64::MAX => i64::MAX,
            nanos => boot + (nanos / 1000) as i64,
        };
        let mut has_workers = false;
        version_1::for_each_job(&self.segment, |job| {
            let (payload, result) = match job.state {
                JobState::Done => (Vec::new(), job.value),
                _ => (job.value.unwrap_or_default(), None),
            };
            let (state, attempts, progress) = (job.state, job.attempts, job.progress);
            let (message, error) = (job.message, job.error);
            let time = wall(job.delivery.as_ref().map_or(job.time, |it| it.ready_at));
            let delivery = job.delivery.filter(|it| !it.is_given_up).map(|it| OldDelivery {
                worker: it.worker,
                stalls_at: Some(job.time).filter(|time| time.0 != u64::MAX),
            });
            has_workers |= delivery.is_some();
            visit(OldJob {
                id: job.id,
                status: JobStatus {
                    state,
                    attempts,
                    progress,
                    message,
                    result,
                    error,
                    trace: None,
                },
                payload,
                max_attempts: job.max_attempts,
                losses: job.losses,
                keep: job.keep,
                time,
                delivery,
            })
        })?;
        if !has_workers {
            return Ok(());
        }
        let (folder, link) = (self.segment.dir().spec.open()?, link_of(self.name));
        folder.remove(&link)?;
        folder.publish(self.segment.liveness_lock(), &link)
    }
}

fn link_of(name: &Name) -> OsString {
    file_name::encode(name, ".moved")
}

/// Removes the link once the old file has no users at all.
pub fn is_worker_alive(dir: &SegmentDir, name: &Name, worker: u32) -> Result<bool> {
    let Some(folder) = dir.spec.open_existing()? else { return Ok(false) };
    let link = link_of(name);
    let Some((old, _)) = folder.open(&link)? else { return Ok(false) };
    let what = || format!("test a lock on {:?}", folder.path_of(&link));
    if !byte_lock::is_any_taken(&old, 1..1 << 31).cannot(what)? {
        folder.remove(&link)?;
    }
    byte_lock::is_taken(old, worker).cannot(what)
}
