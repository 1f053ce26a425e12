//! Removing the jobs of a queue that no worker has.

use std::collections::BTreeMap;

use super::connection::Connection;
use super::delayed;
use super::functions::{Part, Tally};
use super::queue::GearmanQueue;
use super::wire::Request;
use crate::{Error, Result};

/// Jobs that are taken in one round trip.
const BATCH: u64 = 64;

impl GearmanQueue {
    /// Gives how many were ready or delayed.
    pub fn remove_all(&self) -> Result<u64> {
        let (servers, mut removed) = (&self.gearman.servers, 0);
        servers.each(|_, connection| {
            let tally = self.functions.tally(connection, |_| {})?;
            removed += self.remove_from(connection, tally).map_err(Error::after_a_change)?;
            Ok(())
        })?;
        servers.require_all("clear the queue").map(|()| removed).map_err(Error::after_a_change)
    }

    fn remove_from(&self, connection: &mut Connection, before: Tally) -> Result<u64> {
        if before.delayed > 0 {
            self.cancel_delayed(connection)?;
        }
        // A due job that was moved meanwhile is ready now.
        let tally = self.functions.tally(connection, |_| {})?;
        let ready = self.drain(connection, Part::Ready, tally.ready)?;
        self.drain(connection, Part::Failed, tally.failed)?;
        self.drain(connection, Part::Large, tally.large)?;
        // A grab makes gearmand free the cancelled jobs that are due.
        self.drain(connection, Part::Delayed, tally.delayed.min(1))?;
        self.drain(connection, Part::Cleared, tally.cleared.min(1))?;
        connection.send(Request::ResetAbilities, &[]);
        connection.confirm().map(|()| ready + before.delayed.saturating_sub(before.cleared))
    }

    /// Takes up to `most` jobs and fails them, which tells any client that waits.
    fn drain(&self, connection: &mut Connection, part: Part, most: u64) -> Result<u64> {
        connection.send(Request::ResetAbilities, &[]);
        connection.send(Request::CanDo, &[self.functions.name(part)]);
        let (mut asked, mut removed) = (0, 0);
        while asked < most && removed == asked {
            let batch = BATCH.min(most - asked);
            asked += batch;
            (0..batch).for_each(|_| connection.send(Request::GrabJob, &[]));
            for _ in 0..batch {
                connection.renew_deadline();
                if let Some((job, unread)) = connection.any_assignment()? {
                    connection.pass_on(unread, |_| Ok(()))?;
                    connection.send(Request::WorkFail, &[&job.handle]);
                    removed += 1;
                }
            }
        }
        Ok(removed)
    }

    /// A job that is not due cannot be taken, only cancelled, and gearmand counts it until its time. So
    /// each gets a cancelled twin, which is subtracted from the count, and goes when it does.
    fn cancel_delayed(&self, connection: &mut Connection) -> Result<()> {
        let (tag, mut jobs) = (self.tag(), BTreeMap::new());
        connection.renew_deadline();
        connection.send_line(&[b"show unique jobs"]);
        connection.each_line(|unique| {
            jobs.extend(delayed::due_of(unique, &tag).map(|due| (unique.to_vec(), due)));
        })?;
        for batch in Vec::from_iter(jobs).chunks(BATCH as usize) {
            connection.renew_deadline();
            // To submit a unique id that gearmand has gives the handle of that job.
            for (unique, due) in batch {
                connection.send_job(&self.at(*due, Part::Delayed, unique, b""));
                connection.send_job(&self.at(*due, Part::Cleared, unique, b""));
            }
            let created = (0..2 * batch.len()).map(|_| {
                connection.renew_deadline();
                connection.created()
            });
            for handle in created.collect::<Result<Vec<_>>>()? {
                connection.send_line(&[b"cancel job", &handle]);
                connection.ignore_reply();
            }
        }
        Ok(())
    }
}
