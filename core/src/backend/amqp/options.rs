//! What a DSN says. Nothing here touches the network.

use super::client::ClientOptions;
use crate::Result;
use crate::dsn::{Dsn, malformed};
use crate::net::{Address, Tls};

const PORT: u16 = 5672;
const TLS_PORT: u16 = 5671;
/// Seconds. RabbitMQ's guide recommends 5 to 20.
const HEARTBEAT: u16 = 15;
/// Each level is a queue of its own inside the broker, which every pop has to pass.
const PRIORITIES: u8 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueType {
    Classic,
    Quorum,
}

pub struct Options {
    pub client: ClientOptions,
    pub queues: QueueSettings,
}

#[derive(Clone, Copy)]
pub struct QueueSettings {
    /// `None` leaves it to the virtual host, unless priorities need a classic queue.
    pub queue_type: Option<QueueType>,
    /// Priorities run from minus this to this. A message has that plus this.
    pub priorities: u8,
    /// Whether the DSN says so, which goes for the queues of others too.
    pub are_priorities_given: bool,
}

impl Options {
    pub fn take_from(dsn: &mut Dsn) -> Result<Self> {
        let is_encrypted = dsn.scheme == "amqps";
        let port = if is_encrypted { TLS_PORT } else { PORT };
        let (user, password) = match (dsn.user.take(), dsn.password.take()) {
            (None, None) => ("guest".to_owned(), "guest".to_owned()),
            (Some(user), password) => (user, password.unwrap_or_default()),
            (None, Some(_)) => return Err(malformed("it needs user:password before the @")),
        };
        let virtual_host = dsn.path.strip_prefix('/').unwrap_or("/").to_owned();
        if virtual_host.len() > u8::MAX.into() {
            return Err(malformed("a virtual host has at most 255 bytes"));
        }
        let heartbeat = dsn.take_as("heartbeat", "a whole number of seconds up to 65535", Some)?;
        let client = ClientOptions {
            addresses: Address::parse_list(&dsn.authority, "amqp", port)?,
            tls: is_encrypted.then(|| Tls::take_from(dsn)).transpose()?,
            user,
            password,
            virtual_host,
            heartbeat: heartbeat.unwrap_or(HEARTBEAT),
            timeout: dsn.take_timeout()?,
        };
        Ok(Self { client, queues: QueueSettings::take_from(dsn)? })
    }

    /// The same for DSNs that list the same nodes and virtual host.
    pub fn location(&self) -> String {
        let mut addresses = Vec::from_iter(self.client.addresses.iter().map(Address::to_string));
        addresses.sort();
        format!("amqp://{}/{}", addresses.join(","), self.client.virtual_host)
    }
}

impl QueueSettings {
    fn take_from(dsn: &mut Dsn) -> Result<Self> {
        let named = |name: String| match &*name.to_lowercase() {
            "classic" => Some(QueueType::Classic),
            "quorum" => Some(QueueType::Quorum),
            _ => None,
        };
        let queue_type = dsn.take_as("queue_type", "classic or quorum", named)?;
        let given = dsn.take_as("priorities", "from 0 to 100", |it| (it <= 100).then_some(it))?;
        let priorities = match (queue_type, given) {
            (Some(QueueType::Quorum), None | Some(0)) => 0,
            (Some(QueueType::Quorum), _) => {
                return Err(malformed("priorities need classic queues, and not queue_type=quorum"));
            }
            _ => given.unwrap_or(PRIORITIES),
        };
        Ok(Self { queue_type, priorities, are_priorities_given: given.is_some() })
    }
}
