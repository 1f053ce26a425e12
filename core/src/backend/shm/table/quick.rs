//! Shortcuts for the usual read and the usual overwrite: of an entry that is one extent, met at the
//! first try. They decide nothing: in any doubt they give `None`, with nothing changed.

use super::entry::{EntryFields, is_live};
use super::file::TableFile;
use super::intent;
use crate::backend::shm::storage::{Index, Occupied};
use crate::os::shared::{Byte, copy_in, copy_out, equals};
use crate::table::{LONG_ARRAY, LongValue};

/// What was read from it counts only once its blob is confirmed.
struct Found<'a> {
    place: Occupied<'a>,
    fields: &'a EntryFields,
    expiry: u64,
    value_length: usize,
    /// What follows the key in the first extent.
    rest: &'a [Byte],
}

/// The inner `None` is an absent key.
#[inline(always)]
fn find<'a>(file: &'a TableFile, key: &[u8], hash: u32) -> Option<Option<Found<'a>>> {
    let Some(place) = Index(&file.heap).first_candidate(hash)? else { return Some(None) };
    let (fields, rest) = EntryFields::split(place.blob.content(&file.heap).ok()?)?;
    let (expiry, key_length, value_length) = fields.load();
    let (found, rest) = rest.split_at_checked(key_length)?;
    equals(found, key).then_some(Some(Found { place, fields, expiry, value_length, rest }))
}

/// False when the key is absent. Given `long`, it leaves a long value, of any extents, where it is.
#[inline(always)]
pub fn get(
    file: &TableFile,
    key: &[u8],
    value: &mut Vec<u8>,
    long: Option<&mut Option<LongValue>>,
) -> Option<bool> {
    let Some(entry) = find(file, key, file.heap.hash(key))? else {
        return end_read(file, None).map(|()| false);
    };
    is_live(entry.expiry).then_some(())?;
    let (blob, length) = (entry.place.blob, entry.value_length);
    if let Some(long) = long.filter(|_| length >= LONG_ARRAY) {
        value.clear();
        copy_out(entry.rest.get(..LongValue::START)?, value);
        if let Some(found) = entry.fields.long_value(&file.heap, blob, value, length) {
            end_read(file, Some(&entry.place))?;
            *long = Some(found);
            return Some(true);
        }
    }
    value.clear();
    copy_out(entry.rest.get(..length)?, value);
    end_read(file, Some(&entry.place)).map(|()| true)
}

/// Confirms what was read, and counts it.
#[inline(always)]
fn end_read(file: &TableFile, place: Option<&Occupied<'_>>) -> Option<()> {
    if let Some(place) = place {
        place.blob.confirm().ok()?;
        place.note_use();
    }
    file.heap.confirm().ok()?;
    file.count_read(place.is_some());
    Some(())
}

#[inline(always)]
pub fn set(file: &TableFile, key: &[u8], value: &[u8], expiry: u64) -> Option<()> {
    let hash = file.heap.hash(key);
    (!intent::may_be_marked(file, hash)).then_some(())?;
    let entry = find(file, key, hash)??;
    (entry.value_length <= entry.rest.len()).then_some(())?;
    entry
        .place
        .blob
        .is_just_right_for(size_of::<EntryFields>() + key.len() + value.len())
        .then_some(())?;
    let fill = |content: &[Byte]| {
        let (fields, rest) = EntryFields::split(content)?;
        fields.store(&file.heap, expiry, key.len(), value.len());
        copy_in(rest, key);
        copy_in(&rest[key.len()..], value);
        Some(())
    };
    // The swap succeeds only if the slot has not changed, which confirms all that was read.
    entry.place.replace_by_spare(&file.heap, hash, expiry, fill).then_some(())
}
