//! `scheme://user:password@authority/path?option=value`.
//!
//! URL parsers refuse the list of hosts that Sentinel and Cluster need, so this splits the parts
//! and leaves their meaning to each back end. No message here repeats a value: it may be a password.

mod mistakes;

use std::str::FromStr;
use std::time::Duration;

use percent_encoding::percent_decode_str;

use self::mistakes::Part;
use crate::os::access::{self, Access};
use crate::{Error, Result};

const MAX_LENGTH: usize = 4096;
/// The option of a broker whose value is another DSN.
pub const STATUS: &str = "status";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2);

/// Every part is percent-decoded. Deliberately not `Debug`.
#[derive(Clone, PartialEq, Eq)]
pub struct Dsn {
    /// In lower case.
    pub scheme: String,
    pub user: Option<String>,
    pub password: Option<String>,
    pub authority: String,
    /// Empty, or starts with a slash. Never ends in one.
    pub path: String,
    options: Vec<(String, String)>,
    /// The options that the back end has asked for.
    known: Vec<&'static str>,
}

/// An error in the DSN, which continues "Argument ($backend) …".
pub fn malformed(problem: impl AsRef<str>) -> Error {
    Error::invalid("backend", format!("is not a valid DSN: {}", problem.as_ref()))
}

impl Dsn {
    pub fn parse(text: &[u8]) -> Result<Self> {
        if text.len() > MAX_LENGTH {
            return Err(malformed(format!("it is longer than {MAX_LENGTH} bytes")));
        }
        let text = std::str::from_utf8(text).map_err(|_| malformed("it is not UTF-8"))?.trim();
        let is_scheme =
            |scheme: &str| scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '+');
        let Some((scheme, rest)) = text.split_once("://").filter(|(scheme, _)| is_scheme(scheme))
        else {
            mistakes::refuse_at_start(text)?;
            return Err(malformed("it must start with a scheme, as local:// does"));
        };
        let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
        if query.contains('@') {
            return Err(malformed("write ? in a password as %3F, and @ in an option as %40"));
        }
        let (credentials, location) = match location.rsplit_once('@') {
            Some(parts) if !location.starts_with('/') => parts,
            _ => ("", location),
        };
        // A lone word is a password, as Symfony reads it. Servers log the user names that they refuse.
        let (user, password) = credentials.split_once(':').unwrap_or(("", credentials));
        let (authority, path) = location.split_at(location.find('/').unwrap_or(location.len()));
        mistakes::refuse_in(Part::Text, location)?;
        mistakes::refuse_in(Part::Authority, authority)?;
        let non_empty = |part: &str| (!part.is_empty()).then(|| decode(part)).transpose();
        Ok(Self {
            scheme: scheme.to_ascii_lowercase(),
            user: non_empty(user)?,
            password: non_empty(password)?,
            authority: decode(authority.trim())?,
            path: decode(path.trim_end().trim_end_matches('/'))?,
            options: parse_options(query)?,
            known: Vec::new(),
        })
    }

    /// Removes an option, so that [`Self::finish`] does not complain of it.
    pub fn take(&mut self, option: &'static str) -> Option<String> {
        self.known.push(option);
        let position = self.options.iter().position(|(name, _)| name == option)?;
        Some(self.options.remove(position).1)
    }

    /// `accept` gives `None` for a value that is not what `expected` describes.
    pub fn take_as<P: FromStr, T>(
        &mut self,
        option: &'static str,
        expected: &str,
        accept: impl FnOnce(P) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.take(option) else { return Ok(None) };
        let accepted = value.parse().ok().and_then(accept);
        accepted
            .map(Some)
            .ok_or_else(|| malformed(format!("the option {option} must be {expected}")))
    }

    pub fn take_flag(&mut self, option: &'static str) -> Result<bool> {
        self.take_flag_or(option, false)
    }

    pub fn take_flag_or(&mut self, option: &'static str, default: bool) -> Result<bool> {
        let flag = self.take_as(option, "1 or 0", |value: String| match &*value.to_lowercase() {
            "1" | "true" | "yes" | "on" => Some(true),
            "0" | "false" | "no" | "off" => Some(false),
            _ => None,
        });
        Ok(flag?.unwrap_or(default))
    }

    pub fn take_seconds(&mut self, option: &'static str) -> Result<Option<Duration>> {
        self.take_as(option, "a number of seconds above 0", |seconds| {
            crate::time::ttl(option, Some(seconds)).ok()?
        })
    }

    /// How long an operation waits for a back end that is stuck.
    pub fn take_timeout(&mut self) -> Result<Duration> {
        Ok(self.take_seconds("timeout")?.unwrap_or(DEFAULT_TIMEOUT))
    }

    /// The option `timeout`, if it is given. It is left for [`Self::take_timeout`].
    pub fn peek_timeout(&mut self) -> Result<Option<Duration>> {
        let (options, known) = (self.options.clone(), self.known.len());
        let timeout = self.take_seconds("timeout");
        self.options = options;
        self.known.truncate(known);
        timeout
    }

    /// The options `user` and `group`.
    pub(crate) fn take_access(&mut self) -> Result<Access> {
        let user = self.take_id("user", access::user_id)?;
        Ok(Access { user, group: self.take_id("group", access::group_id)? })
    }

    fn take_id(
        &mut self,
        option: &'static str,
        look_up: fn(&str) -> Option<u32>,
    ) -> Result<Option<u32>> {
        let Some(text) = self.take(option) else { return Ok(None) };
        // The kernel reads the highest number as "no id".
        let id = text.parse().ok().filter(|&id| id != u32::MAX).or_else(|| look_up(&text));
        id.map(Some).ok_or_else(|| malformed(format!("there is no {option} {text:?}")))
    }

    pub fn refuse_credentials(&self) -> Result<()> {
        if self.user.is_none() && self.password.is_none() {
            return Ok(());
        }
        Err(malformed(format!("{}:// takes nothing before an @", self.scheme)))
    }

    /// Refuses any option that was not taken.
    pub fn finish(self) -> Result<()> {
        let Some((name, _)) = self.options.first() else { return Ok(()) };
        let (scheme, known) = (self.scheme, self.known.join(", "));
        Err(malformed(format!("{scheme}:// has no option {name:?} (it has {known})")))
    }

    /// The DSN without its passwords, for showing.
    pub fn redacted(&self) -> String {
        let user = self.user.as_deref().unwrap_or_default();
        let credentials = match (&self.user, &self.password) {
            (_, Some(_)) => format!("{user}:***@"),
            // It may be a password on the wrong side of the colon.
            (Some(_), None) => "***@".to_owned(),
            (None, None) => String::new(),
        };
        let mut text = format!("{}://{credentials}{}{}", self.scheme, self.authority, self.path);
        for (position, (name, value)) in self.options.iter().enumerate() {
            let separator = if position == 0 { '?' } else { '&' };
            let value = match name.as_str() {
                STATUS => Self::parse(value.as_bytes()).map_or("***".into(), |dsn| dsn.redacted()),
                name if is_secret(name) => "***".to_owned(),
                _ => value.clone(),
            };
            text += &format!("{separator}{name}={value}");
        }
        text
    }
}

fn parse_options(query: &str) -> Result<Vec<(String, String)>> {
    let mut options: Vec<(String, String)> = Vec::new();
    for pair in query.split('&').filter(|pair| !pair.trim().is_empty()) {
        let Some((name, value)) = pair.split_once('=') else {
            return Err(without_value(
                pair,
                options.last().is_some_and(|(name, _)| is_secret(name) || name == STATUS),
            ));
        };
        let name = decode(name.trim())?.to_lowercase();
        if !is_secret(&name) {
            mistakes::refuse_in(Part::Text, value)?;
        }
        if options.iter().any(|(earlier, _)| *earlier == name) {
            return Err(malformed(format!("the option {name:?} is given twice")));
        }
        options.push((name, decode(value.trim())?));
    }
    Ok(options)
}

fn is_secret(option: &str) -> bool {
    option.contains("pass")
}

fn without_value(option: &str, follows_secret: bool) -> Error {
    if follows_secret {
        return malformed("an option has no value. Write & in a password as %26");
    }
    malformed(format!(
        "the option {:?} has no value. PHP cuts a setting in an INI file at its first =, unless it \
         is in quotes: write rsipc.backend = \"…\"",
        option.trim().split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or("")
    ))
}

fn decode(part: &str) -> Result<String> {
    match percent_decode_str(part).decode_utf8() {
        Ok(text) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(malformed("it contains a NUL byte, or an escape that is not UTF-8")),
    }
}
