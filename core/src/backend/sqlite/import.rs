//! Taking over the jobs of a queue in shared memory of format version 1.
//!
//! One transaction adds them all and notes the old queue's identity, so that a second run adds none.

use super::database::Database;
use super::failure::Outcome;
use super::rows::{JobRow, State, micros};
use super::transaction::{Job, Transaction};
use super::workers::OLD_WORKER;
use crate::backend::queue_control::{OldJob, OldJobs};
use crate::queue::{Answer, JobState, WORKER_LET_GO};
use crate::{Error, Result};

pub fn import(database: &Database, old: &dyn OldJobs) -> Result<()> {
    import_once(database, old).map_err(|failure| failure.about(database.path()))?;
    database.sync()
}

fn import_once(database: &Database, old: &dyn OldJobs) -> Outcome<()> {
    let Some(mut transaction) = Transaction::begin_write(database)? else {
        return Err(Error::backend("The queue was replaced during its upgrade").transient().into());
    };
    let identity = old.identity() as i64 | 1;
    if transaction.queue.imported == identity {
        return Ok(());
    }
    transaction.restore_reserve()?;
    old.visit(&mut |job| transaction.adopt(job).map_err(|it| it.about(database.path())))?;
    transaction.queue.imported = identity;
    transaction.commit()
}

impl Transaction<'_> {
    fn adopt(&mut self, old: OldJob) -> Outcome<()> {
        let (status, time) = (old.status, old.time);
        if !self.free_id(old.id.as_bytes())? {
            return Ok(());
        }
        let mut job = Job::new(JobRow {
            seq: self.next_seq(),
            id: old.id.as_bytes().to_vec(),
            max_attempts: old.max_attempts,
            keep: old.keep.map(micros),
            ready_at: time,
            attempts: status.attempts,
            losses: old.losses,
            progress: status.progress,
            message: status.message,
            error: status.error,
            ..JobRow::default()
        });
        let is_done = status.state == JobState::Done;
        self.set_value(
            &mut job,
            if is_done { status.result.as_deref() } else { Some(&old.payload) },
        )?;
        match status.state {
            JobState::Ready => return self.schedule(job, time.min(self.now)),
            JobState::Delayed => return self.schedule(job, time),
            JobState::Running => {
                job.place(State::Running, self.now);
                let Some(delivery) = old.delivery else {
                    let lost = Answer::Lost { reason: WORKER_LET_GO.as_bytes() };
                    return self.answer(job, lost, true).map(drop);
                };
                job.worker = Some(OLD_WORKER | i64::from(delivery.worker));
                job.stalls_at = delivery.stalls_at.map(|time| time.0 as i64);
            }
            JobState::Failed => job.place(State::Failed, time),
            JobState::Done => job.place(State::Done, time),
        }
        self.save(&mut job)
    }
}
