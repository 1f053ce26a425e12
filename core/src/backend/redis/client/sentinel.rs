//! Which server the Sentinels call the master.
//!
//! A deposed master takes writes until it is told, seconds later, and loses them. Any Sentinel may
//! lead a failover and the others learn of it late, so this subscribes to them all, and believes
//! the highest configuration epoch.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use redis::Value;

use super::call::Call;
use super::connection::Connection;
use super::options::{ClientOptions, Credentials};
use super::reply::{as_not_run, decode, refusal};
use super::retry::{RETRY_PAUSE, is_time_for_retry};
use crate::net::Address;
use crate::os::deadline::{left_until, share_of, turn_of};
use crate::{Error, Result};

const CHANNELS: [&str; 3] = ["+try-failover", "+promoted-slave", "+switch-master"];

/// A Sentinel that failed is left alone for this many times as long as the failure took.
const BACKOFF_FACTOR: u32 = 100;
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);
/// Once a master is known, a Sentinel gets this part of the timeout to answer.
const PART_OF_TIMEOUT: u32 = 8;
/// A Sentinel names the replica that it has promoted within this time.
pub const LONGEST_PROMOTION: Duration = Duration::from_secs(3);
/// Sentinels that stay behind a known epoch for this long have been set up afresh.
const LONGEST_LAG: Duration = Duration::from_secs(30);

pub struct Sentinels {
    sentinels: Vec<Sentinel>,
    /// Stays in use while no Sentinel answers.
    pub master: Option<Address>,
    /// The epoch in which `master` was named.
    config_epoch: Option<u64>,
    /// Since when only Sentinels of an earlier epoch have answered.
    lagging_since: Option<Instant>,
}

struct Sentinel {
    address: Address,
    view: Option<MasterView>,
    retry_at: Instant,
}

/// What one Sentinel has said of the master.
struct MasterView {
    connection: Connection,
    master: Address,
    /// Rises with each failover. `None` where an ACL forbids `SENTINEL MASTER`.
    config_epoch: Option<u64>,
    /// It is about to promote a replica, or has done so and does not name it yet.
    is_promoting: bool,
    /// False where an ACL forbids the channels. Such a Sentinel is asked before each call.
    is_subscribed: bool,
    /// It holds until a message arrives.
    is_lasting: bool,
    /// When it last answered, or was found to have announced something.
    heard_at: Instant,
}

impl Sentinels {
    pub fn new(addresses: &[Address]) -> Self {
        let sentinel = |address: &Address| Sentinel {
            address: address.clone(),
            view: None,
            retry_at: Instant::now(),
        };
        let sentinels = addresses.iter().map(sentinel).collect();
        Self { sentinels, master: None, config_epoch: None, lagging_since: None }
    }

    pub fn invalidate(&mut self) {
        let has_none = self.views().next().is_none();
        for sentinel in &mut self.sentinels {
            if sentinel.view.take().is_some() || has_none {
                sentinel.retry_at = Instant::now();
            }
        }
    }

    /// Waits while a failover is under way: the old master may have lost its replica already.
    pub fn find_master(
        &mut self,
        options: &ClientOptions,
        (name, credentials): (&str, &Option<Credentials>),
        deadline: Instant,
    ) -> Result<()> {
        loop {
            self.update_views(options, (name, credentials), deadline)?;
            let newest = self.views().filter_map(|view| view.config_epoch).max();
            if self.is_ahead_of(newest) {
                return Ok(());
            }
            let may_be_newest = |view: &&MasterView| view.config_epoch.or(newest) == newest;
            let Some(first) = self.views().find(may_be_newest) else { return Ok(()) };
            let is_unsettled = |view: &MasterView| {
                let is_comparable = view.config_epoch.and(first.config_epoch).is_some();
                view.is_promoting || !is_comparable && view.master != first.master
            };
            if !self.views().filter(may_be_newest).any(is_unsettled) {
                if self.master.as_ref() != Some(&first.master) {
                    self.master = Some(first.master.clone());
                }
                self.config_epoch = newest;
                return Ok(());
            }
            if !is_time_for_retry(deadline) {
                return Err(Error::backend(format!(
                    "The Sentinels did not finish the failover of {name:?} in the DSN's timeout"
                ))
                .transient());
            }
            std::thread::sleep(RETRY_PAUSE);
        }
    }

    /// Whether those that answer have yet to learn what an absent one has told us.
    fn is_ahead_of(&mut self, newest: Option<u64>) -> bool {
        let Some(newest) = newest else { return false };
        if Some(newest) >= self.config_epoch || self.views().count() == self.sentinels.len() {
            self.lagging_since = None;
            return false;
        }
        self.lagging_since.get_or_insert_with(Instant::now).elapsed() < LONGEST_LAG
    }

    /// Whether one could be promoting a replica without our knowing.
    pub fn may_hide_failover(&self) -> bool {
        self.views().any(|view| view.config_epoch.is_none())
    }

    fn views(&self) -> impl Iterator<Item = &MasterView> {
        self.sentinels.iter().filter_map(|sentinel| sentinel.view.as_ref())
    }

    /// Fails only when no master has ever been named.
    fn update_views(
        &mut self,
        options: &ClientOptions,
        (name, credentials): (&str, &Option<Credentials>),
        deadline: Instant,
    ) -> Result<()> {
        let (mut knows_master, mut failure) = (self.master.is_some(), None);
        for (left, sentinel) in (1..=self.sentinels.len()).rev().zip(&mut self.sentinels) {
            let now = Instant::now();
            let is_current = match &mut sentinel.view {
                Some(view) => view.is_current(now),
                None => self.master.is_some() && now < sentinel.retry_at,
            };
            if is_current {
                continue;
            }
            // Silent Sentinels must leave time for the master.
            let deadline = match knows_master {
                true => share_of(deadline, left + 1).min(now + options.timeout / PART_OF_TIMEOUT),
                false => turn_of(deadline, left),
            };
            let reusable = sentinel.view.take_if(|view| !view.is_subscribed);
            let mut reusable = reusable.map(|view| view.connection);
            let view = match reusable.take_if(|connection| connection.is_idle()) {
                Some(connection) => MasterView::ask(connection, name, false, deadline),
                None => Connection::open(&sentinel.address, options, credentials, deadline)
                    .and_then(|connection| MasterView::ask(connection, name, true, deadline)),
            };
            match view {
                Ok(view) => (sentinel.view, knows_master) = (Some(view), true),
                // Silence does not call off a failover that it may have begun.
                Err(_)
                    if left_until(deadline).is_zero()
                        && sentinel.view.as_ref().is_some_and(MasterView::may_be_promoting) => {}
                Err(error) => {
                    sentinel.view = None;
                    let backoff = LONGEST_BACKOFF.min(now.elapsed() * BACKOFF_FACTOR);
                    (sentinel.retry_at, failure) = (Instant::now() + backoff, Some(error));
                }
            }
        }
        match failure.filter(|_| !knows_master) {
            None => Ok(()),
            Some(last) => {
                Err(Error::backend(format!("No Sentinel gave the master {name:?}. {last}"))
                    .transient())
            }
        }
    }
}

impl MasterView {
    /// Any announcement counts as a promotion, until the Sentinel has been asked.
    fn is_current(&mut self, now: Instant) -> bool {
        if self.is_lasting {
            let message = self.connection.try_receive(now);
            self.is_lasting = matches!(message, Ok(None));
            if matches!(message, Ok(Some(_))) {
                (self.is_promoting, self.heard_at) = (true, now);
            }
        }
        self.is_lasting
    }

    fn may_be_promoting(&self) -> bool {
        self.is_promoting && self.heard_at.elapsed() < LONGEST_PROMOTION
    }

    fn ask(
        mut connection: Connection,
        name: &str,
        subscribes: bool,
        deadline: Instant,
    ) -> Result<Self> {
        // In one write, so that nothing is announced between the answers and the subscription.
        connection.queue(&Call::keyless("SENTINEL").arg("master").arg(name));
        connection.queue(&Call::keyless("SENTINEL").arg("get-master-addr-by-name").arg(name));
        if subscribes {
            connection.queue(&Call::keyless("SUBSCRIBE").arg(&CHANNELS[..]));
        }
        connection.flush(deadline).map_err(as_not_run)?;
        let address = connection.address.clone();
        let mut receive = || connection.receive(deadline).map_err(as_not_run);

        let state: HashMap<String, String> = decode(receive()?).unwrap_or_default();
        let named: Option<(String, u16)> = match receive()? {
            Value::ServerError(error) => return Err(refusal(&address, &error)),
            reply => decode(reply)?,
        };
        let Some((host, port)) = named else {
            return Err(Error::backend(format!("The one at {address} does not know it")));
        };
        let is_subscribed = subscribes && !matches!(receive()?, Value::ServerError(_));
        if is_subscribed {
            CHANNELS[1..].iter().try_for_each(|_| receive().map(drop))?;
        }

        // `SENTINEL MASTER` shows the old address to the end. The other names the promoted replica.
        let field = |name| state.get(name).map_or("", String::as_str);
        let is_promoting = field("flags").contains("failover_in_progress")
            && (field("ip"), field("port").parse()) == (&host, Ok(port));
        let mut view = Self {
            connection,
            master: Address::Tcp { host, port },
            config_epoch: field("config-epoch").parse().ok(),
            is_promoting,
            is_subscribed,
            is_lasting: is_subscribed && !is_promoting,
            heard_at: Instant::now(),
        };
        // An announcement may have followed the answers.
        view.is_current(view.heard_at);
        Ok(view)
    }
}
