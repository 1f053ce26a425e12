//! Where a server listens.

use std::fmt::{self, Display};

use crate::Result;
use crate::dsn::malformed;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Address {
    Tcp { host: String, port: u16 },
    Unix(String),
}

impl Address {
    /// The hosts of a DSN, which commas separate. `scheme` is for the example in an error.
    pub fn parse_list(authority: &str, scheme: &str, default_port: u16) -> Result<Vec<Self>> {
        authority.split(',').map(|text| Self::parse(text.trim(), scheme, default_port)).collect()
    }

    fn parse(text: &str, scheme: &str, default_port: u16) -> Result<Self> {
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, port.parse().unwrap_or(0)),
            _ => (text, default_port),
        };
        if port == 0 {
            return Err(malformed("a port must be a number from 1 to 65535"));
        }
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        let is_allowed = |c: char| {
            c.is_ascii_alphanumeric() || "-._".contains(c) || c == ':' && bracketed.is_some()
        };
        let host = bracketed.unwrap_or(host);
        if host.is_empty() || !host.chars().all(is_allowed) {
            let problem = format!("it needs a host name or address, as in {scheme}://localhost");
            return Err(malformed(problem));
        }
        Ok(Self::Tcp { host: host.to_ascii_lowercase(), port })
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(f, "{host}:{port}"),
            Self::Unix(path) => write!(f, "{path:?}"),
        }
    }
}
