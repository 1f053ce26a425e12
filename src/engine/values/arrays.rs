//! Walking and filling PHP's arrays, whose keys may be any bytes.

use std::mem::ManuallyDrop;

use ext_php_rs::types::{ZendHashTable, Zval};
use rsipc_core::Result;
use rsipc_core::value::Key;

use super::keys::shared_key;
use crate::engine::ffi::{self, Bucket, IS_UNDEF, type_of};
use crate::engine::{Array, Output};

const PACKED: u32 = 1 << 2;

#[inline]
fn is_packed(array: &ZendHashTable) -> bool {
    // SAFETY: both members of the union are plain integers.
    unsafe { array.u.flags & PACKED != 0 }
}

/// In order. No PHP code may change the array meanwhile, and none can while it is an argument.
#[inline]
pub fn entries(array: &ZendHashTable) -> impl Iterator<Item = (Key<'_>, &Zval)> {
    let slots = (0..array.nNumUsed as usize).map(move |index| {
        // SAFETY: the first `nNumUsed` slots are initialised, and the flag says what they are.
        // The key of a deleted entry may dangle, so it is not read.
        unsafe {
            if is_packed(array) {
                return (Key::Int(index as i64), &*array.__bindgen_anon_1.arPacked.add(index));
            }
            let Bucket { val, h, key } = &*array.__bindgen_anon_1.arData.add(index);
            match key.is_null() || type_of(val) == IS_UNDEF {
                true => (Key::Int(*h as i64), val),
                false => (Key::String(ffi::bytes_of(*key)), val),
            }
        }
    });
    slots.filter(|(_, value)| type_of(value) != IS_UNDEF)
}

/// As `array_is_list()`.
#[inline]
pub(super) fn is_list(array: &ZendHashTable) -> bool {
    (is_packed(array) && array.nNumUsed == array.nNumOfElements)
        || (0..).zip(entries(array)).all(|(index, (key, _))| key == Key::Int(index))
}

/// Takes a string key as it is: see [`Key::of`] for one that may be numeric.
#[inline(always)]
pub fn insert(array: &mut ZendHashTable, key: Key<'_>, value: Zval) {
    let value = &mut *ManuallyDrop::new(value);
    // SAFETY: the array is ours alone. It takes over the value, and its own reference to the key.
    unsafe {
        match key {
            Key::Int(index) => ffi::zend_hash_index_update(array, index as u64, value),
            Key::String(name) => match shared_key(name) {
                Some(name) => ffi::zend_hash_update(array, name, value),
                None => ffi::zend_hash_str_update(array, name.as_ptr().cast(), name.len(), value),
            },
        };
    }
}

/// A list of the next `count` results of `item`.
#[inline]
pub(super) fn list_of(count: u32, mut item: impl FnMut() -> Result<Zval>) -> Result<Array> {
    let mut list = ZendHashTable::with_capacity(count);
    // SAFETY: a new array has room for `count` values once it is initialised. The counters cover
    // each value as soon as it is written, so the list can be dropped at any step.
    unsafe {
        ffi::zend_hash_real_init_packed(&mut *list);
        for filled in 1..=count {
            let slot = list.__bindgen_anon_1.arPacked.add(filled as usize - 1);
            item()?.write_to(slot);
            (list.nNumUsed, list.nNumOfElements) = (filled, filled);
            list.nNextFreeElement = filled.into();
        }
    }
    Ok(list)
}
