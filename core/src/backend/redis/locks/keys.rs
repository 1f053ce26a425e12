//! The keys of one lock or semaphore.

use crate::backend::redis::client::{Call, Script};
use crate::backend::redis::keys::KeySpace;
use crate::name::Name;
use crate::sync::LockKind;
use crate::{Error, Result};

pub struct LockKeys {
    /// In the order in which `lua/state.lua` takes them.
    keys: [Vec<u8>; 6],
    stem: Vec<u8>,
}

impl LockKeys {
    pub fn new(keys: &KeySpace, kind: LockKind, name: &Name) -> Result<Self> {
        let (main, stem) = match kind {
            LockKind::Lock => {
                let main = [keys.lock_prefix.as_bytes(), name.as_bytes()].concat();
                if main.starts_with(keys.root.as_bytes()) {
                    let root = &keys.root;
                    let problem = format!("must not, after lock_prefix, start with {root:?}");
                    return Err(Error::invalid("name", problem));
                }
                let stem = keys.beside(key_kind(kind), &main);
                (main, stem)
            }
            LockKind::Semaphore => {
                let stem = keys.stem(key_kind(kind), name);
                (part(&stem, "held"), stem)
            }
        };
        let [holder, shares, ends, wait_queue, waiters] =
            ["holder", "shares", "ends", "line", "places"].map(|name| part(&stem, name));
        Ok(Self { keys: [main, holder, shares, ends, wait_queue, waiters], stem })
    }

    /// The key that exists while anyone holds.
    pub fn main(&self) -> &[u8] {
        &self.keys[0]
    }

    /// All but the last fencing token.
    pub fn all(&self) -> &[Vec<u8>] {
        &self.keys
    }

    pub fn stem(&self) -> &[u8] {
        &self.stem
    }

    pub fn call(&self, script: &'static Script) -> Call {
        Call::script(script, &self.keys)
    }

    pub fn call_with_last_fence(&self, script: &'static Script) -> Call {
        Call::script(script, &[&self.keys[..], &[part(&self.stem, "fence")]].concat())
    }
}

pub fn key_kind(kind: LockKind) -> &'static str {
    match kind {
        LockKind::Lock => "lock",
        LockKind::Semaphore => "semaphore",
    }
}

/// The name that a key belongs to. `None` for a lock under another `lock_prefix`.
pub fn name_in(keys: &KeySpace, kind: LockKind, key: &[u8]) -> Option<Name> {
    let name = match kind {
        LockKind::Lock => {
            let stem = &key[..key.iter().rposition(|&byte| byte == b':')?];
            keys.key_in(key_kind(kind), stem)?.strip_prefix(keys.lock_prefix.as_bytes())?.to_vec()
        }
        LockKind::Semaphore => keys.name_in(key_kind(kind), key)?,
    };
    Name::new(&name).ok()
}

fn part(stem: &[u8], name: &str) -> Vec<u8> {
    [stem, b":", name.as_bytes()].concat()
}
