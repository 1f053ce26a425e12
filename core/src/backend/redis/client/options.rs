//! What a DSN says of the servers. Nothing here touches the network.

use std::time::Duration;

use crate::Result;
use crate::dsn::{Dsn, malformed};
use crate::net::{Address, Tls};

const SERVER_PORT: u16 = 6379;
const SENTINEL_PORT: u16 = 26379;

/// Deliberately not `Debug`.
pub struct Credentials {
    pub user: String,
    pub password: String,
}

impl Credentials {
    fn new(user: Option<String>, password: Option<String>) -> Option<Self> {
        (user.is_some() || password.is_some()).then(|| Self {
            user: user.unwrap_or_else(|| "default".to_owned()),
            password: password.unwrap_or_default(),
        })
    }
}

pub enum Topology {
    Single(Address),
    Sentinel { sentinels: Vec<Address>, master: String, credentials: Option<Credentials> },
    Cluster { seeds: Vec<Address> },
}

pub struct ClientOptions {
    pub topology: Topology,
    pub credentials: Option<Credentials>,
    pub database: u32,
    pub tls: Option<Tls>,
    /// For how long a server's set-up is taken to be as it was last read.
    pub info_max_age: Duration,
    pub timeout: Duration,
    /// `None` waits for one replica while the master has one online.
    pub replicas: Option<u32>,
    pub allows_eviction: bool,
}

impl ClientOptions {
    pub fn take_from(dsn: &mut Dsn, info_max_age: Duration) -> Result<Self> {
        let scheme = canonical(&dsn.scheme).unwrap_or_default();
        let (topology, in_path) = take_location(scheme, dsn)?;
        let database = take_database(dsn, in_path)?;
        let is_encrypted = match &topology {
            Topology::Single(_) => scheme == "rediss",
            _ => dsn.take_flag("tls")?,
        };
        if matches!(topology, Topology::Cluster { .. }) && database != 0 {
            return Err(malformed("a Cluster has only the database 0"));
        }
        Ok(Self {
            topology,
            credentials: Credentials::new(dsn.user.take(), dsn.password.take()),
            database,
            tls: is_encrypted.then(|| Tls::take_from(dsn)).transpose()?,
            info_max_age,
            timeout: dsn.take_timeout()?,
            replicas: dsn.take_as("replicas", "a whole number", Some)?,
            allows_eviction: dsn.take_flag("allow_eviction")?,
        })
    }

    pub fn is_cluster(&self) -> bool {
        matches!(self.topology, Topology::Cluster { .. })
    }

    /// The same for DSNs that list the same servers and database.
    pub fn location(&self) -> String {
        let (mut addresses, master) = match &self.topology {
            Topology::Single(address) => (vec![address.clone()], ""),
            Topology::Sentinel { sentinels, master, .. } => (sentinels.clone(), master.as_str()),
            Topology::Cluster { seeds } => (seeds.clone(), ""),
        };
        addresses.sort();
        let addresses: Vec<_> = addresses.iter().map(Address::to_string).collect();
        format!("redis://{}/{master}/{}", addresses.join(","), self.database)
    }
}

pub fn has_scheme(scheme: &str) -> bool {
    canonical(scheme).is_some()
}

/// Other clients and hosting services have their own names for the same schemes.
fn canonical(scheme: &str) -> Option<&'static str> {
    Some(match scheme {
        "redis" | "valkey" | "tcp" => "redis",
        "rediss" | "valkeys" | "tls" => "rediss",
        "redis+unix" | "valkey+unix" => "redis+unix",
        "redis+sentinel" | "valkey+sentinel" => "redis+sentinel",
        "redis+cluster" | "valkey+cluster" => "redis+cluster",
        _ => return None,
    })
}

/// Also gives the database, if the path has one.
fn take_location(scheme: &str, dsn: &mut Dsn) -> Result<(Topology, Option<u32>)> {
    let path = dsn.path.trim_start_matches('/').to_owned();
    match scheme {
        "redis+unix" => {
            if !dsn.authority.is_empty() || path.is_empty() {
                return Err(malformed("redis+unix:// takes a path, as in redis+unix:///a/socket"));
            }
            Ok((Topology::Single(Address::Unix(dsn.path.clone())), None))
        }
        "redis+sentinel" => {
            let (master, number) = path.split_once('/').unwrap_or((&path, ""));
            if master.is_empty() {
                return Err(malformed("name the master, as in redis+sentinel://host/mymaster"));
            }
            let topology = Topology::Sentinel {
                sentinels: addresses(&dsn.authority, SENTINEL_PORT)?,
                master: master.to_owned(),
                credentials: Credentials::new(
                    dsn.take("sentinel_user"),
                    dsn.take("sentinel_password"),
                ),
            };
            Ok((topology, database(number)?))
        }
        "redis+cluster" => {
            let seeds = addresses(&dsn.authority, SERVER_PORT)?;
            Ok((Topology::Cluster { seeds }, database(&path)?))
        }
        _ => match <[_; 1]>::try_from(addresses(&dsn.authority, SERVER_PORT)?) {
            Ok([address]) => Ok((Topology::Single(address), database(&path)?)),
            Err(_) => Err(malformed("several hosts need redis+sentinel:// or redis+cluster://")),
        },
    }
}

fn database(number: &str) -> Result<Option<u32>> {
    let number = (!number.is_empty()).then(|| number.parse()).transpose();
    number.map_err(|_| malformed("the database must be a whole number"))
}

fn take_database(dsn: &mut Dsn, mut database: Option<u32>) -> Result<u32> {
    for option in ["db", "database", "dbindex"] {
        let Some(number) = dsn.take_as(option, "a whole number", Some)? else { continue };
        if *database.get_or_insert(number) != number {
            return Err(malformed(format!("it names two databases, one of them with {option}")));
        }
    }
    Ok(database.unwrap_or(0))
}

fn addresses(authority: &str, default_port: u16) -> Result<Vec<Address>> {
    Address::parse_list(authority, "redis", default_port)
}
