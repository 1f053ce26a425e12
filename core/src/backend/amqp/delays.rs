//! Delays with no plug-in, and no worker to watch the time.
//!
//! The broker expires messages only at the head of a queue, so each delay queue has one fixed ttl:
//! 125 ms, doubled at each level. A message passes through one for each bit of its delay, led by its
//! headers. What is left below 125 ms it waits first, at level 0, with a ttl of its own.
//!
//! They are quorum queues, which alone keep an expired message until the next queue has confirmed it.
//! Each is declared when it is first needed, and noted in an index, since AMQP cannot list queues.

use std::time::{Duration, Instant};

use super::browse::Browser;
use super::client::{Field, Link, Properties, method, table, text};
use super::envelope::{self, AFTER};
use super::names::DELAY_INDEX;
use super::publish::{Outgoing, Target};
use super::topology::{Topology, command, declare_or_find, length_of};
use crate::{Error, Result};

const UNIT_MILLIS: u64 = 125;
/// The broker takes a ttl of up to ten years.
const HIGHEST_LEVEL: u8 = 32;
pub const LONGEST: Duration = Duration::from_millis((UNIT_MILLIS << HIGHEST_LEVEL) - 1);
/// Nothing tells a publisher that a later hop has been deleted, so it does not trust one for long.
const HOP_TRUSTED_FOR: Duration = Duration::from_secs(1);

pub fn check(delay: Duration) -> Result<()> {
    if delay > LONGEST {
        return Err(Error::invalid("delay", "must be at most 17 years on amqp://"));
    }
    Ok(())
}

fn ttl_millis(level: u8) -> Option<u64> {
    level.checked_sub(1).map(|doublings| UNIT_MILLIS << doublings)
}

fn label(level: u8) -> String {
    ttl_millis(level).map_or("short".to_owned(), |millis| millis.to_string())
}

fn hop_header(from: u8, to: Option<u8>) -> (String, String) {
    (format!("{AFTER}{}", label(from)), to.map_or("ready".to_owned(), label))
}

/// The levels to pass, and the milliseconds to spend at level 0.
fn route(delay: Duration) -> (Vec<u8>, u64) {
    let millis = delay.min(LONGEST).as_nanos().div_ceil(1_000_000) as u64;
    let (units, rest) = (millis / UNIT_MILLIS, millis % UNIT_MILLIS);
    let fixed = (1..=HIGHEST_LEVEL).rev().filter(|level| units >> (level - 1) & 1 == 1);
    ((rest > 0).then_some(0).into_iter().chain(fixed).collect(), rest)
}

impl Topology {
    /// The queue of a level, and the exchange that it sends expired messages to.
    pub fn delay_queue(&self, level: u8) -> String {
        self.names.companion(&format!("delay-{}", label(level)))
    }

    /// Readies the way and the message for a delay above zero. Gives the queue to publish to.
    pub fn prepare_delay(&self, delay: Duration, properties: &mut Properties) -> Result<String> {
        let (levels, rest) = route(delay);
        let mut next = None;
        for &level in levels.iter().rev() {
            self.declare_hop(&self.server.publishing, level, next)?;
            let (header, value) = hop_header(level, next.replace(level));
            properties.headers.insert(header.into(), text(value));
        }
        if rest > 0 {
            properties.set(Field::Expiration, rest.to_string().as_bytes());
        }
        Ok(self.delay_queue(levels[0]))
    }

    fn declare_hop(&self, link: &Link, from: u8, to: Option<u8>) -> Result<()> {
        let bound_at = self.known(|known| known.hops.get(&(from, to)).copied());
        if bound_at.is_some_and(|at| at.elapsed() < HOP_TRUSTED_FOR) {
            return Ok(());
        }
        if to.is_none() && length_of(link, &self.names.main)?.is_none() {
            self.forget();
            self.declare_main(link)?;
        }
        let (name, started) = (self.delay_queue(from), Instant::now());
        if length_of(link, &name)?.is_none() {
            self.declare_level(link, from, &name)?;
        }
        let (header, value) = hop_header(from, to);
        let next = to.map_or_else(|| self.names.main.clone(), |level| self.delay_queue(level));
        let binding = method!(queue::Bind {
            queue: next.as_str().into(),
            exchange: name.into(),
            arguments: table([("x-match", text("all")), (&*header, text(value))]),
            ..Default::default()
        });
        command(link, "bind", &next, binding).inspect_err(|_| self.forget())?;
        self.known(|known| known.hops.insert((from, to), started));
        Ok(())
    }

    /// The queue comes last, so that one which exists is in the index and has its exchange.
    fn declare_level(&self, link: &Link, level: u8, name: &str) -> Result<()> {
        Outgoing::new(Target::Companion(DELAY_INDEX), envelope::persistent())
            .send(self, label(level).as_bytes())?;
        let exchange = method!(exchange::Declare {
            exchange: name.into(),
            kind: "headers".into(),
            durable: true,
            ..Default::default()
        });
        command(link, "declare", name, exchange)?;
        let mut arguments = table([
            ("x-queue-type", text("quorum")),
            ("x-dead-letter-exchange", text(name)),
            ("x-dead-letter-strategy", text("at-least-once")),
            ("x-overflow", text("reject-publish")),
        ]);
        if let Some(millis) = ttl_millis(level) {
            arguments.insert("x-message-ttl".into(), envelope::number(millis as i64));
        }
        declare_or_find(link, name, arguments).map(drop)
    }

    /// As the index has them, so one may come twice.
    pub fn read_levels(&self) -> Result<Vec<u8>> {
        let mut index = Browser::open(&self.server.consuming, self.names.delay_index())?;
        let mut levels = Vec::new();
        while let Some(entry) = index.next()? {
            levels.extend((0..=HIGHEST_LEVEL).find(|&it| label(it).as_bytes() == entry.body));
        }
        self.known(|known| known.levels.clone_from(&levels));
        Ok(levels)
    }

    /// Each once, in the order in which a message passes them.
    pub fn delay_queues(&self, levels: &[u8]) -> Vec<String> {
        let in_order = [0].into_iter().chain((1..=HIGHEST_LEVEL).rev());
        in_order.filter(|level| levels.contains(level)).map(|it| self.delay_queue(it)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_takes_the_delay_rounded_up_to_a_millisecond() {
        let edges = [1, 999, 1_000, 124_001, 125_000, 500_000, LONGEST.as_micros() as u64];
        let random = std::iter::repeat_with(|| fastrand::u64(1..1 << fastrand::u32(1..48)));
        for micros in edges.into_iter().chain(random.take(1000)) {
            let (levels, rest) = route(Duration::from_micros(micros));
            let total: u64 = levels.iter().map(|&level| ttl_millis(level).unwrap_or(rest)).sum();
            assert_eq!(total, micros.div_ceil(1000), "{levels:?}");
        }
    }
}
