//! `amqp://`: queues on RabbitMQ. docs/formats/amqp.md has what is declared and which headers are used.
//!
//! From the top down:
//!
//! | Files | Job |
//! |---|---|
//! | `queue`, `watch`, `lease` | The traits of a queue, of a sleeping worker and of a delivery |
//! | `held`, `keeper` | Settling a delivery, also from a thread after a ttl or an alarm |
//! | `admin`, `dead_letters` | Counting, clearing, and the failed jobs |
//! | `publish`, `delays`, `restarts` | Getting a message confirmed, with its way and its stamp |
//! | `browse`, `turn`, `topology`, `names` | Reading a queue without consuming it, and declaring queues |
//! | `envelope` | A job's terms in a message's properties |
//! | `options`, `server`, `client/` | The DSN, its two connections, and the protocol |

mod admin;
mod browse;
mod client;
mod dead_letters;
mod delays;
mod envelope;
mod held;
mod keeper;
mod lease;
mod names;
mod options;
mod publish;
mod queue;
mod restarts;
mod server;
mod topology;
mod turn;
mod watch;

use std::rc::Rc;
use std::sync::Arc;

use self::keeper::Keeper;
use self::options::Options;
use self::queue::AmqpQueue;
use self::server::Server;
use self::topology::Topology;
use crate::Result;
use crate::broker::{Broker, BrokerQueue, PayloadFormat};
use crate::capability::{Capabilities, Capability};
use crate::dsn::Dsn;
use crate::inventory::{InspectQuery, Inspector, Inventory, QueueReport, ServerReport};
use crate::queue::{JobId, QueueOptions};

pub const SCHEMES: &[&str] = &["amqp", "amqps"];

pub const CAPABILITIES: Capabilities = Capabilities::of(&[
    Capability::Queues,
    Capability::DeadLetters,
    Capability::Delays,
    Capability::JobTtl,
    Capability::CrashCount,
    Capability::SeveralQueues,
    Capability::Clearing,
    Capability::Priorities,
]);

pub fn open(dsn: &mut Dsn, payload: PayloadFormat) -> Result<Rc<dyn Broker>> {
    let server = Arc::new(Server::new(Options::take_from(dsn)?));
    Ok(Rc::new(Amqp { server, keeper: Arc::new(Keeper::new()), payload }))
}

struct Amqp {
    server: Arc<Server>,
    keeper: Arc<Keeper>,
    payload: PayloadFormat,
}

impl Broker for Amqp {
    fn queue(self: Rc<Self>, options: &QueueOptions) -> Result<Rc<dyn BrokerQueue>> {
        Ok(Rc::new(AmqpQueue {
            topology: Arc::new(Topology::new(self.server.clone(), &options.address.name)),
            keeper: self.keeper.clone(),
            payload: self.payload,
            max_attempts: options.max_attempts,
            backoff: options.backoff.clone(),
        }))
    }

    fn longest_id(&self) -> usize {
        JobId::MAX
    }
}

impl Inspector for Amqp {
    /// AMQP cannot list queues, so it reports those that are named.
    fn inspect(&self, query: &InspectQuery) -> Result<Inventory> {
        let (address, version) = self.server.consuming.channel()?.version();
        let server = ServerReport { address, version, eviction_policy: None, max_memory: None };
        let mut queues = Vec::new();
        for name in &query.queues {
            let counts = Topology::new(self.server.clone(), name).survey()?;
            queues.extend(counts.map(|it| QueueReport::of_counts(name.as_bytes().to_vec(), it)));
        }
        Ok(Inventory { servers: vec![server], queues, ..Inventory::default() })
    }
}

/// For proof/: decodes whatever a server may send, and copies each message as a retry does.
#[cfg(feature = "probe")]
pub fn decode_all(pieces: &[&[u8]]) -> usize {
    use self::client::{Decoder, Incoming, Properties};

    let (mut decoder, mut messages) = (Decoder::default(), 0);
    for piece in pieces {
        decoder.feed(piece);
        loop {
            let mut properties = match decoder.next() {
                Ok(Some((_, Incoming::Fetched(it) | Incoming::Delivered(it)))) => it.properties,
                Ok(Some(_)) => continue,
                Ok(None) => break,
                Err(_) => return messages,
            };
            let attempts = envelope::attempts(&properties, None);
            envelope::backoff(&properties).inspect(|it| _ = it.delay(attempts.made));
            let id = envelope::id(&properties).unwrap_or_else(JobId::random);
            properties = envelope::copy(&properties, &id, attempts);
            let copy =
                Properties::parse(&properties.encode().expect("what was read can be written"));
            assert_eq!(envelope::id(&copy.expect("what was written can be read")), Some(id));
            messages += 1;
        }
    }
    messages
}
