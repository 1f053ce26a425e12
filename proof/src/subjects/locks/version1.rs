//! Plays a process of format version 1, by writing its lock table as docs/formats/locks.md describes
//! it. `php-tests/lock/released*.phpt` do the same with the released build itself.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rsipc_core::name::Name;
use rsipc_core::probe::byte_lock::{self, ByteLock};
use rsipc_core::sync::{LockKind, LockMode, LockSpec};

use crate::namespace::LOCKS;
use crate::simulation::{self, TTL};

/// Of an exclusive detached hold. Far above the wall clock, so only the file can pass it on.
pub const TOKEN: i64 = 1 << 55;

const PROCESS: u64 = 1;
const GENERATION: u64 = 7;
const COUNT: u64 = LOCKS as u64 + 8;
const SLOTS: u64 = 128;
const RECORDS: u64 = SLOTS + COUNT * 128;
const ENTRIES: u64 = RECORDS + COUNT * 320;

pub struct OldProcess {
    file: File,
    /// For each record, whether its hold is bound.
    holds: Vec<bool>,
}

impl OldProcess {
    /// Slot 0 is for the name under test. Slot 1 has an abandoned name, and has forgotten another.
    pub fn start(folder: &Path) -> Self {
        let file =
            File::options().read(true).write(true).create_new(true).open(folder.join("locks"));
        let old = Self { file: file.expect("a new lock table"), holds: Vec::new() };
        let length = ENTRIES + COUNT * 8;
        old.file.set_len(length).expect("room for it");
        old.write(0, b"rsipcseglocks   ");
        old.write_words(16, &[PROCESS << 32 | 1, 0, length, u64::from_le_bytes(*b"live    ")]);
        old.write_words(72, &[TOKEN as u64, COUNT << 32 | u64::from(LOCKS)]);
        old.write_words(SLOTS + 128, &[3 << 61 | 1, 1 << 63, 0, 1 << 32, 1 << 32, b'x'.into()]);
        old.write_words(SLOTS + 128 + 120, &[1]);
        old.set_alive(ByteLock::Exclusive);
        old
    }

    /// With a ttl, and beside whatever it holds already.
    pub fn acquire(&mut self, spec: &LockSpec, mode: LockMode) {
        let index = self.holds.len() as u64;
        let (kind, detail) = match mode {
            LockMode::Exclusive => (1, 0),
            LockMode::Shared => (2, 0),
            LockMode::Permits { count, limit } => (3, u64::from(limit) << 32 | u64::from(count)),
        };
        let (now, owner) = (simulation::now(), spec.owner.text());
        let has_token = spec.detached && mode == LockMode::Exclusive;
        let record = [
            GENERATION << 8 | u64::from(spec.detached) << 3 | kind,
            (now + TTL.as_nanos() as u64) & !0xffff | GENERATION,
            if has_token { TOKEN as u64 } else { 1 << 63 | GENERATION },
            now,
            if spec.detached { 0 } else { PROCESS },
            1 << 32,
            detail,
            owner.len() as u64,
        ];
        self.write_words(RECORDS + index * 320, &record);
        self.write(RECORDS + index * 320 + 64, &owner);
        if index > 0 {
            self.write_words(ENTRIES + (index - 1) * 8, &[1 << 40 | GENERATION]);
        }
        let head = if index == 0 { 4 } else { 5 } << 61 | index << 40 | GENERATION;
        let label =
            spec.name.as_bytes().len() as u64 | u64::from(spec.kind == LockKind::Semaphore) << 16;
        self.write_words(SLOTS, &[head, 0, 0, 1 << 32, label << 32]);
        self.write(SLOTS + 40, &stored(&spec.name));
        self.holds.push(!spec.detached);
    }

    pub fn release_bound_holds(&self) {
        for (index, _) in (0..).zip(&self.holds).filter(|(_, is_bound)| **is_bound) {
            self.write_words(RECORDS + index * 320, &[GENERATION << 8]);
        }
    }

    /// Not by closing the file, of which forked processes have a copy.
    pub fn die(&self) {
        self.set_alive(ByteLock::Unlocked);
    }

    fn set_alive(&self, lock: ByteLock) {
        assert!(byte_lock::try_set(&self.file, PROCESS, lock).expect("a lock on its byte"));
    }

    fn write_words(&self, offset: u64, words: &[u64]) {
        self.write(offset, &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
    }

    fn write(&self, offset: u64, bytes: &[u8]) {
        self.file.write_all_at(bytes, offset).expect("a write to the lock table");
    }
}

fn stored(name: &Name) -> Vec<u8> {
    match name.as_bytes() {
        bytes if bytes.len() > 64 => [&bytes[..40], &name.digest()[..24]].concat(),
        bytes => bytes.to_vec(),
    }
}
