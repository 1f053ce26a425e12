//! Counting and removing the jobs of a queue and of its companions.

use super::browse::Browser;
use super::client::method;
use super::names::{DELAY_INDEX, FAILED, STARTS, UP};
use super::topology::{Topology, command, if_it_exists, length_of};
use crate::queue::{JobCounts, JobState, QueueAdmin};
use crate::{Error, Result};

/// The broker tells nobody how many messages consumers hold.
const UNKNOWN: &[JobState] = &[JobState::Running];

impl Topology {
    /// `None` if the queue does not exist.
    pub fn survey(&self) -> Result<Option<JobCounts>> {
        let link = &self.server.consuming;
        // A job that moves on meanwhile is then counted twice, rather than not at all.
        let delayed = self.count_delayed()?;
        let Some(ready) = length_of(link, &self.names.main)? else { return Ok(None) };
        let failed = length_of(link, &self.names.failed())?.unwrap_or(0);
        Ok(Some(JobCounts { ready, delayed, failed, unknown: UNKNOWN, ..JobCounts::default() }))
    }

    /// The index only grows, so it is read again only when its length has changed or a level is gone.
    fn count_delayed(&self) -> Result<u64> {
        let link = &self.server.consuming;
        let count = |levels: &[u8]| {
            let (mut total, mut is_whole) = (0, true);
            for name in self.delay_queues(levels) {
                let length = length_of(link, &name)?;
                is_whole &= length.is_some();
                total += length.unwrap_or(0);
            }
            Ok((total, is_whole))
        };
        let length = length_of(link, &self.names.delay_index())?.unwrap_or(0);
        let known = self.known(|known| known.levels.clone());
        if known.len() == length as usize
            && let (total, true) = count(&known)?
        {
            return Ok(total);
        }
        count(&self.read_levels()?).map(|(total, _)| total)
    }

    fn purge(&self, name: &str) -> Result<u64> {
        let channel = self.server.consuming.channel()?;
        let purge = method!(queue::Purge { queue: name.into(), nowait: false });
        let reply = channel.call(purge, |reply| match reply {
            method!(queue::PurgeOk { message_count }) => Some(message_count.into()),
            _ => None,
        });
        Ok(if_it_exists(&channel, "purge", name, reply)?.unwrap_or(0))
    }

    fn purge_all(&self, mut queues: Vec<String>) -> Result<u64> {
        queues.push(self.names.main.clone());
        let removed = queues.iter().map(|name| self.purge(name)).sum::<Result<u64>>()?;
        // What another reader has at this moment would be spared.
        let _turn = Browser::open(&self.server.consuming, self.names.failed())?;
        self.purge(&self.names.failed()).map(|_| removed)
    }

    /// The index goes last, so that a second call finishes what a killed one began.
    fn delete_all(&self, delay_queues: Vec<String>) -> Result<()> {
        let link = &self.server.consuming;
        let delete = |name: &str| {
            let deletion = method!(queue::Delete { queue: name.into(), ..Default::default() });
            command(link, "delete", name, deletion)
        };
        for name in delay_queues {
            delete(&name)?;
            let exchange = name.as_str().into();
            command(
                link,
                "delete",
                &name,
                method!(exchange::Delete { exchange, ..Default::default() }),
            )?;
        }
        self.forget();
        delete(&self.names.main)?;
        [FAILED, UP, STARTS, DELAY_INDEX]
            .iter()
            .try_for_each(|it| delete(&self.names.companion(it)))
    }
}

impl QueueAdmin for Topology {
    fn counts(&self) -> Result<JobCounts> {
        let none = JobCounts { unknown: UNKNOWN, ..JobCounts::default() };
        Ok(self.survey()?.unwrap_or(none))
    }

    fn clear(&self) -> Result<u64> {
        self.purge_all(self.delay_queues(&self.read_levels()?)).map_err(Error::after_a_change)
    }

    fn destroy(&self) -> Result<()> {
        self.delete_all(self.delay_queues(&self.read_levels()?)).map_err(Error::after_a_change)
    }
}
