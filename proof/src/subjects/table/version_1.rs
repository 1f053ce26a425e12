//! Writes a table of format version 1, as docs/formats/table.md describes it. The released build
//! itself does that in `php-tests/table/upgrade.phpt`.

use std::path::Path;

const PAGE: usize = 256;
const BLOCKS: usize = PAGE + 2304;
const NO_BLOCK: u32 = u32::MAX;
const LENGTH: usize = 64 << 10;

/// Each entry has a key of one byte, a value and an expiry. The file is as a writer leaves it that died
/// in a split: it has the latch, and the first bucket's chain runs on into the second's.
pub fn write(folder: &Path, entries: &[(u8, Vec<u8>, u64)]) {
    let mut file = vec![0; LENGTH];
    let mut put = |at: usize, bytes: &[u8]| file[at..][..bytes.len()].copy_from_slice(bytes);
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_ne_bytes()));
    put(0, &[b"rsipcsegtable   ", &words(&[1, 1])[..]].concat());
    put(32, &[&(LENGTH as u64).to_ne_bytes(), &b"live    "[..]].concat());
    put(64, &2u64.to_ne_bytes());
    put(128, &words(&[1]));
    let mut block = 0;
    for (position, (key, value, expiry)) in entries.iter().enumerate() {
        let is_last = position + 1 == entries.len();
        let blocks = (24 + 1 + value.len()).div_ceil(160) as u32;
        let next = if is_last { NO_BLOCK } else { block + blocks };
        let fields = words(&[next, is_last.into(), 1, value.len() as u32]);
        if is_last {
            put(PAGE + 8, &words(&[block]));
        }
        for piece in [&fields, &expiry.to_ne_bytes()[..], &[*key], value].concat().chunks(160) {
            put(BLOCKS + 168 * block as usize, &[&words(&[block + 1, 0]), piece].concat());
            block += 1;
        }
    }
    std::fs::write(folder.join("it.table"), file).expect("a file in the namespace");
}
