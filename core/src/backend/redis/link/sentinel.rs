//! Which server the Sentinels call the master.

use std::time::{Duration, Instant};

use super::connection::Connection;
use super::first_answer;
use crate::backend::redis::call::Call;
use crate::backend::redis::settings::{Address, Credentials, Settings};
use crate::{Error, Result};

/// While no Sentinel answers, work goes on with the last master, and they are asked this seldom.
const PAUSE_WITHOUT_SENTINELS: Duration = Duration::from_secs(10);

pub struct Sentinels {
    /// The last to answer comes first.
    addresses: Vec<Address>,
    pub master: Option<Address>,
    /// Hears of a failover at once. A deposed master takes writes until it is told, seconds later.
    announcements: Option<Connection>,
    ask_again: Instant,
}

impl Sentinels {
    pub fn new(addresses: &[Address]) -> Self {
        let addresses = addresses.to_vec();
        Self { addresses, master: None, announcements: None, ask_again: Instant::now() }
    }

    pub fn doubt(&mut self) {
        (self.announcements, self.ask_again) = (None, Instant::now());
    }

    pub fn find_master(
        &mut self,
        settings: &Settings,
        (name, credentials): (&str, &Option<Credentials>),
        deadline: Instant,
    ) -> Result<()> {
        let now = Instant::now();
        if self.announcements.as_mut().is_some_and(|sentinel| !sentinel.is_quiet(now)) {
            self.doubt();
        }
        if self.master.is_some() && (self.announcements.is_some() || now < self.ask_again) {
            return Ok(());
        }
        // Silent Sentinels must leave time for the last master.
        let deadline = if self.master.is_some() { super::share_of(deadline, 2) } else { deadline };
        let answer = first_answer(&mut self.addresses, deadline, |address, deadline| {
            let mut sentinel = Connection::open(address, settings, credentials, deadline)?;
            Ok((ask(&mut sentinel, name, deadline)?, sentinel))
        });
        match answer {
            Ok((master, sentinel)) => {
                (self.master, self.announcements) = (Some(master), Some(sentinel));
            }
            Err(_) if self.master.is_some() => self.ask_again = now + PAUSE_WITHOUT_SENTINELS,
            Err(last) => {
                return Err(Error::backend(format!(
                    "No Sentinel gave the master {name:?}. {last}"
                ))
                .transient());
            }
        }
        Ok(())
    }
}

fn ask(sentinel: &mut Connection, name: &str, deadline: Instant) -> Result<Address> {
    // In one write, so that no failover is announced between the two.
    sentinel.queue(&Call::keyless("SENTINEL").arg("get-master-addr-by-name").arg(name));
    let subscribe = Call::keyless("SUBSCRIBE").arg("+switch-master");
    let master: Option<(String, u16)> = sentinel.ask(&subscribe, deadline)?;
    // One that may not subscribe still learns of a failover from the deposed master.
    sentinel.receive(deadline)?;
    let unknown = || Error::backend(format!("The one at {} does not know it", sentinel.address));
    master.map(|(host, port)| Address::Tcp { host, port }).ok_or_else(unknown)
}
