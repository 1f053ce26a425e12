//! Shortcuts for the usual read and the usual overwrite: of an entry that is one extent, met at the
//! first try. They decide nothing: in any doubt they give `None`, with nothing changed.

use super::entry::{EntryFields, is_live};
use super::file::TableFile;
use crate::backend::shm::storage::{Index, Occupied};
use crate::os::shared::{Byte, copy_in, copy_out, equals};

/// What was read from it counts only once its blob is confirmed.
struct WholeEntry<'a> {
    place: Occupied<'a>,
    expiry: u64,
    value: &'a [Byte],
}

/// The inner `None` is an absent key.
#[inline(always)]
fn find<'a>(file: &'a TableFile, key: &[u8], hash: u32) -> Option<Option<WholeEntry<'a>>> {
    let Some(place) = Index(&file.heap).first_candidate(hash)? else { return Some(None) };
    let (fields, rest) = EntryFields::split(place.blob.content(&file.heap).ok()?)?;
    let (expiry, key_length, value_length) = fields.load();
    let (found, rest) = rest.split_at_checked(key_length)?;
    let value = rest.get(..value_length)?;
    equals(found, key).then_some(Some(WholeEntry { place, expiry, value }))
}

/// For a value shorter than `longest`. False when the key is absent.
#[inline(always)]
pub fn get(file: &TableFile, key: &[u8], longest: usize, value: &mut Vec<u8>) -> Option<bool> {
    let entry = find(file, key, file.heap.hash(key))?;
    if let Some(entry) = &entry {
        (entry.value.len() < longest && is_live(entry.expiry)).then_some(())?;
        value.clear();
        copy_out(entry.value, value);
        entry.place.blob.confirm().ok()?;
        entry.place.note_use();
    }
    file.heap.confirm().ok()?;
    file.count_read(entry.is_some());
    Some(entry.is_some())
}

#[inline(always)]
pub fn set(file: &TableFile, key: &[u8], value: &[u8], expiry: u64) -> Option<()> {
    let hash = file.heap.hash(key);
    let entry = find(file, key, hash)??;
    entry
        .place
        .blob
        .is_just_right_for(size_of::<EntryFields>() + key.len() + value.len())
        .then_some(())?;
    let fill = |content: &[Byte]| {
        let (fields, rest) = EntryFields::split(content)?;
        fields.store(expiry, key.len(), value.len());
        copy_in(rest, key);
        copy_in(&rest[key.len()..], value);
        Some(())
    };
    // The swap succeeds only if the slot has not changed, which confirms all that was read.
    entry.place.replace_by_spare(&file.heap, hash, expiry, fill).then_some(())
}
