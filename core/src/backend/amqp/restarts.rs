//! Telling a worker's death from the broker's.
//!
//! After a crash, a classic queue marks every message as redelivered, which would cost each waiting
//! job an attempt. So a message is stamped with the number of times that the broker has started, and a
//! redelivery counts only if that has not changed.
//!
//! AMQP tells no uptime. The number is the length of one queue, and a transient message in another,
//! which a restart drops, says that the present start is among them.

use super::client::{Channel, Link, Properties};
use super::envelope;
use super::names::{STARTS, UP};
use super::publish::{Outgoing, Target};
use super::topology::{Topology, length_of};
use super::turn::Turn;
use crate::Result;

/// For one job. A policy that expires the transient message must not make a job immortal.
const MOST_EXCUSES: u32 = 10;

impl Topology {
    /// Stamps a message for a classic queue of our own, and gives the channel to publish it on. The
    /// broker cannot have restarted while a connection lasted.
    pub fn stamp(&self, properties: &mut Properties) -> Result<Channel> {
        let link = &self.server.publishing;
        let mut channel = link.channel()?;
        let stamp = match self.known(|known| (known.is_own_classic, known.stamp)) {
            (false, _) => None,
            (true, Some((read_on, stamp))) if read_on == channel.connection() => Some(stamp),
            _ => {
                let read_on = channel.connection();
                drop(channel);
                let stamp = self.count_this_start(link)?;
                self.known(|known| known.stamp = stamp.map(|stamp| (read_on, stamp)));
                channel = link.channel()?;
                stamp
            }
        };
        stamp.inspect(|&stamp| envelope::set_stamp(properties, stamp));
        Ok(channel)
    }

    /// Whether a redelivery may be the broker's doing. It is then noted in the message.
    pub fn excuse(&self, properties: &mut Properties) -> Result<bool> {
        let (Some(stamp), excuses @ ..MOST_EXCUSES) = envelope::stamp_and_excuses(properties)
        else {
            return Ok(false);
        };
        let has_restarted = self.starts(&self.server.consuming)? != Some(stamp);
        if has_restarted {
            self.known(|known| known.stamp = None);
            envelope::set_excuses(properties, excuses + 1);
        }
        Ok(has_restarted)
    }

    /// `None` while the present start has not been counted.
    fn starts(&self, link: &Link) -> Result<Option<u32>> {
        let length = |purpose| length_of(link, &self.names.companion(purpose));
        match length(UP)? {
            None | Some(0) => Ok(None),
            Some(_) => Ok(length(STARTS)?.map(|starts| starts as u32)),
        }
    }

    fn count_this_start(&self, link: &Link) -> Result<Option<u32>> {
        if let Some(starts) = self.starts(link)? {
            return Ok(Some(starts));
        }
        // An alarm may have caught the process whose turn it is. A stamp is not worth the job.
        let Ok(_turn) = Turn::wait_for(link, &self.names.companion(STARTS)) else {
            return Ok(None);
        };
        if self.starts(link)?.is_none() {
            // A kill between the two counts it twice, before anyone has used the number.
            Outgoing::new(Target::Companion(STARTS), envelope::persistent()).send(self, b"")?;
            Outgoing::new(Target::Companion(UP), Properties::default()).send(self, b"")?;
        }
        self.starts(link)
    }
}
