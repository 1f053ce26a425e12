//! One command or script, with the key that decides which server gets it.

use std::sync::OnceLock;
use std::time::Duration;

use redis::{Arg, Cmd, ToRedisArgs};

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
    command: Cmd,
    script: Option<&'static Script>,
    pub(super) is_deferrable: bool,
    pub(super) is_durable: bool,
}

impl Call {
    pub fn new(command: &str, key: &[u8]) -> Self {
        let mut call = Self::keyless(command);
        call.command.arg(key);
        call
    }

    /// For a server that the caller has chosen.
    pub fn keyless(command: &str) -> Self {
        Self {
            command: Cmd::with_capacity(16, 512),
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
        keys.iter().fold(call, |call, key| call.arg(key.as_ref()))
    }

    pub fn arg(mut self, argument: impl ToRedisArgs) -> Self {
        self.command.arg(argument);
        self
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
        self.words().nth(if self.script.is_some() { 3 } else { 1 }).unwrap_or_default()
    }

    pub(super) fn size(&self) -> usize {
        self.words().map(<[u8]>::len).sum()
    }

    pub(super) fn write_to(&self, output: &mut Vec<u8>) {
        self.command.write_packed_command(output);
    }

    pub(super) fn has_script_of(&self, other: &Self) -> bool {
        self.script.map(std::ptr::from_ref) == other.script.map(std::ptr::from_ref)
    }

    /// The same call for a server that does not know the script.
    pub(super) fn with_source(&self) -> Self {
        let Some(script) = self.script else { return self.clone() };
        self.words().skip(2).fold(Self::keyless("EVAL").arg(script.source), Self::arg)
    }

    fn words(&self) -> impl Iterator<Item = &[u8]> {
        self.command.args_iter().map(|word| if let Arg::Simple(bytes) = word { bytes } else { &[] })
    }
}

/// Rounded up, so that nothing expires early.
pub fn millis(span: Duration) -> u64 {
    span.as_nanos().div_ceil(1_000_000) as u64
}
