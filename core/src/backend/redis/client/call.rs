//! One command or script, with the key that decides which server gets it.

use std::sync::OnceLock;
use std::time::Duration;

use redis::ToRedisArgs;

use super::command::Command;

/// Bytes of replies to [`Call::deferrable`] calls that one round trip keeps.
pub const REPLY_BUDGET: usize = 4 << 20;

pub struct Script {
    source: &'static str,
    hash: OnceLock<String>,
}

impl Script {
    pub const fn new(source: &'static str) -> Self {
        Self { source, hash: OnceLock::new() }
    }

    fn hash(&self) -> &str {
        self.hash.get_or_init(|| redis::Script::new(self.source).get_hash().to_owned())
    }
}

#[derive(Clone)]
pub struct Call {
    command: Command,
    script: Option<&'static Script>,
    pub(super) follower: Option<Command>,
    pub(super) is_deferrable: bool,
    pub(super) is_durable: bool,
}

impl Call {
    pub fn new(command: &str, key: &[u8]) -> Self {
        Self::keyless(command).arg(key)
    }

    /// For a server that the caller has chosen.
    pub fn keyless(command: &str) -> Self {
        Self {
            command: Command::new(),
            follower: None,
            script: None,
            is_deferrable: false,
            is_durable: false,
        }
        .arg(command)
    }

    /// There must be a key, and all keys must share a slot.
    pub fn script(script: &'static Script, keys: &[impl AsRef<[u8]>]) -> Self {
        let mut call = Self::keyless("EVALSHA").arg(script.hash()).arg(keys.len());
        call.script = Some(script);
        keys.iter().for_each(|key| key.as_ref().write_redis_args(&mut call.command));
        call
    }

    #[inline]
    pub fn arg(mut self, argument: impl ToRedisArgs) -> Self {
        argument.write_redis_args(&mut self.command);
        self
    }

    /// Sends `other` straight after this call, to the same server, and ignores its reply.
    pub fn followed_by(self, other: Self) -> Self {
        Self { follower: Some(other.command), ..self }
    }

    /// For a read: a string that exceeds what is left of [`REPLY_BUDGET`] is replaced by its length.
    /// The first reply of a round trip is always kept.
    pub fn deferrable(self) -> Self {
        Self { is_deferrable: true, ..self }
    }

    /// Has the call sent only to a server that is set up to keep what it writes.
    pub fn durable(mut self) -> Self {
        self.is_durable = true;
        self
    }

    pub fn key(&self) -> &[u8] {
        self.command.words().nth(if self.script.is_some() { 3 } else { 1 }).unwrap_or_default()
    }

    pub(super) fn size(&self) -> usize {
        self.command.size()
    }

    pub(super) fn write_to(&self, output: &mut Vec<u8>) {
        self.command.write_to(output);
        self.follower.iter().for_each(|follower| follower.write_to(output));
    }

    pub(super) fn has_script_of(&self, other: &Self) -> bool {
        self.script.map(std::ptr::from_ref) == other.script.map(std::ptr::from_ref)
    }

    /// The same call for a server that does not know the script.
    pub(super) fn with_source(&self) -> Self {
        let Some(script) = self.script else { return self.clone() };
        let call = Self::keyless("EVAL").arg(script.source);
        Self {
            follower: self.follower.clone(),
            ..self.command.words().skip(2).fold(call, Self::arg)
        }
    }
}

/// Rounded up, so that nothing expires early.
pub fn millis(span: Duration) -> u64 {
    span.as_nanos().div_ceil(1_000_000) as u64
}
