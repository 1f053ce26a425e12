//! From names to keys, such that all keys of one name share a Cluster slot. See docs/formats/redis.md.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};

use super::client::{hash_tag, number_in_slot, slot, split_at_brace};
use crate::Result;
use crate::dsn::{Dsn, malformed};
use crate::name::Name;

const DEFAULT_PREFIX: &str = "rsipc:";
const FORMAT_VERSION: &str = "v1:";
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'{').add(b'}');
/// In a stem without a tag a colon ends the name, and a brace would still pin its keys to one slot.
const ESCAPED_UNTAGGED: &AsciiSet = &ESCAPED.add(b':');

pub struct KeySpace {
    /// Starts every key and channel but a lock's main key.
    pub root: String,
    pub lock_prefix: String,
}

impl KeySpace {
    pub fn take_from(dsn: &mut Dsn) -> Result<Self> {
        let prefix = dsn.take("prefix").unwrap_or_else(|| DEFAULT_PREFIX.to_owned());
        let lock_prefix = dsn.take("lock_prefix").unwrap_or_else(|| format!("{prefix}lock:"));
        Ok(Self { root: prefix + FORMAT_VERSION, lock_prefix })
    }

    /// A brace in the prefix overrules the tags that follow it.
    pub fn check_for_cluster(&self) -> Result<()> {
        let tag = hash_tag(self.root.as_bytes());
        if !self.root.contains('{') || tag.is_some() && tag == hash_tag(self.lock_prefix.as_bytes())
        {
            return Ok(());
        }
        Err(malformed("on a Cluster, a { in prefix must start a hash tag that lock_prefix has too"))
    }

    /// Starts every key of this name. No other name's stem starts with it.
    pub fn stem(&self, kind: &str, name: &Name) -> Vec<u8> {
        format!("{}{}}}", self.start_of(kind), percent_encode(name.as_bytes(), ESCAPED))
            .into_bytes()
    }

    /// As [`Self::stem`], for keys that are used one at a time, and so can spread over a Cluster.
    pub fn untagged_stem(&self, kind: &str, name: &Name) -> String {
        format!("{}{kind}:{}:", self.root, percent_encode(name.as_bytes(), ESCAPED_UNTAGGED))
    }

    /// What all stems of a kind start with.
    pub fn start_of(&self, kind: &str) -> String {
        format!("{}{kind}:{{", self.root)
    }

    /// The name in a key that starts with a stem of this kind.
    pub fn name_in(&self, kind: &str, key: &[u8]) -> Option<Vec<u8>> {
        let rest = key.strip_prefix(self.start_of(kind).as_bytes())?;
        Some(percent_decode(split_at_brace(rest)?.0).collect())
    }

    /// The root, up to the number of its version.
    pub fn start_of_any_version(&self) -> &str {
        self.root.trim_end_matches(':').trim_end_matches(|c: char| c.is_ascii_digit())
    }

    /// The format version of a key that a later release wrote under this prefix.
    pub fn newer_version_in(&self, key: &[u8]) -> Option<u32> {
        const KINDS: [&str; 6] = ["lock", "semaphore", "atomic", "table", "queue", "limiter"];
        let version_and_kind = |key: &[u8]| {
            let rest = key.strip_prefix(self.start_of_any_version().as_bytes())?;
            let mut parts = rest.split(|&byte| byte == b':').map(|part| str::from_utf8(part).ok());
            let version: u32 = parts.next()??.parse().ok()?;
            Some((version, KINDS.contains(&parts.next()??)))
        };
        let (version, is_ours) = version_and_kind(key)?;
        (is_ours && version > version_and_kind(self.root.as_bytes())?.0).then_some(version)
    }

    /// A key in the slot of `key`, whatever braces that has.
    pub fn beside(&self, kind: &str, key: &[u8]) -> Vec<u8> {
        let around = |tag: &[u8], rest: &[u8]| {
            [self.root.as_bytes(), kind.as_bytes(), b":{", tag, b"}", rest].concat()
        };
        match hash_tag(key) {
            Some(tag) => around(tag, key),
            None if !key.contains(&b'}') => around(key, b""),
            None => around(number_in_slot(slot(key)).as_bytes(), key),
        }
    }

    /// The reverse of [`Self::beside`].
    pub fn key_in<'a>(&self, kind: &str, companion: &'a [u8]) -> Option<&'a [u8]> {
        let (tag, rest) = split_at_brace(companion.strip_prefix(self.start_of(kind).as_bytes())?)?;
        Some(if rest.is_empty() { tag } else { rest })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn companions_share_the_slot_and_give_the_key_back() {
        let keys = KeySpace { root: "app:v1:".to_owned(), lock_prefix: String::new() };
        let names = ["a", "{a}", "{a}b", "a}", "}{", "{}", "{}{a}", "{", "a{b", "{{a}}", "\0"];
        let companions = names.map(|key| keys.beside("line", key.as_bytes()));
        for (key, companion) in names.iter().zip(&companions) {
            assert_eq!(slot(companion), slot(key.as_bytes()), "{key}");
            assert_eq!(keys.key_in("line", companion), Some(key.as_bytes()));
        }
    }
}
