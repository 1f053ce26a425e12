//! A queue's file, by what docs/formats/ says of it and not by the product's code.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rsipc_core::Result;

use super::{MAX_ATTEMPTS, job_id, payload, result};
use crate::simulation::{self, TTL};

const NAME: &str = "it.queue";
const CHUNK: u64 = 64 << 10;
const WORKER_NAME: u32 = 127;

/// Whether no text is allocated, and no record but the workers' names.
pub fn is_vacant(folder: &Path) -> bool {
    let file = File::open(folder.join(NAME)).expect("the queue's file");
    let word = |at: u64| {
        let mut bytes = [0; 4];
        file.read_exact_at(&mut bytes, at).expect("a word of the file");
        u32::from_ne_bytes(bytes)
    };
    (1..u64::from(word(84))).all(|chunk| {
        let state = word((16 << 10) + 64 * chunk + 4);
        let (pool, mut at) = (state >> 8, chunk * CHUNK);
        let end = at + if let 0 | 3 = pool { u64::from(state & 0xff) * 4096 } else { 0 };
        while at < end && (word(at) & 3 == 0 || pool == 3 && word(at + 16) == WORKER_NAME) {
            at += u64::from(word(at) >> 2 & 0xfff).max(1) * 32;
        }
        at >= end
    })
}

/// The jobs 0 to 4 are ready, delayed, running, failed and done. Their worker has died in a step that
/// emptied the treap of ready jobs. The released build itself writes such files in
/// `php-tests/queue/upgrade.phpt`.
pub fn write_version_1(folder: &Path) -> Result<()> {
    let mut file = vec![0; 64 << 10];
    let mut put = |at: usize, bytes: &[u8]| file[at..][..bytes.len()].copy_from_slice(bytes);
    let narrow = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_ne_bytes()));
    let wide = |words: &[u64]| Vec::from_iter(words.iter().flat_map(|word| word.to_ne_bytes()));
    let place = |block: u32| 4608 + 256 + 160 * (block as usize - 1);
    put(0, &[b"rsipcsegqueue   ", &narrow(&[1, 1])[..]].concat());
    put(32, &[&wide(&[64 << 10])[..], b"live    "].concat());

    let (now, mut last_block) = (simulation::now(), 5);
    for (id, time) in (0..).zip([now, now + TTL.as_nanos() as u64, u64::MAX, now, u64::MAX]) {
        let (head, name) = (place(id + 1), job_id(id)?);
        let (start, rest) = name.as_bytes().split_at(name.as_bytes().len().min(40));
        put(116 + 16 * id as usize, &narrow(&[id + 1, id + 1, id + 1, 1]));
        put(head + 24, &wide(&[time]));
        let length = name.as_bytes().len() as u32;
        put(head + 32, &narrow(&[id, (id > 1).into(), MAX_ATTEMPTS, 0, 1, length]));
        put(head + 56, &wide(&[(id == 2).into(), now, u64::MAX]));
        put(head + 120, start);
        let value = if id == 4 { result(id) } else { payload(id) };
        for (field, text) in
            [(88, &value[..]), (112, rest)].into_iter().filter(|it| !it.1.is_empty())
        {
            put(head + field, &wide(&[u64::from(last_block + 1) << 32 | text.len() as u64]));
            for piece in text.chunks(156) {
                last_block += 1;
                put(place(last_block), &[&narrow(&[last_block + 1])[..], piece].concat());
            }
        }
    }
    put(64, &narrow(&[1]));
    put(456, &wide(&[1, 116, 1]));
    put(116, &narrow(&[0]));
    std::fs::write(folder.join(NAME), file).expect("a file in the namespace");
    Ok(())
}
