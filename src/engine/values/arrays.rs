//! Walking and filling PHP's arrays, whose keys may be any bytes.

use std::mem::ManuallyDrop;

use ext_php_rs::types::ZendHashTable;
use rsipc_core::value::ArrayKey;
use rsipc_core::{Error, Result};

use super::key_cache::cached_key;
use crate::engine::Output;
use crate::engine::Zval;
use crate::engine::bailout::protect;
use crate::engine::ffi::{self, Bucket, IS_UNDEF, type_of, zend_value};
use crate::engine::function::Type;
use crate::engine::memory::is_out_of_memory;

#[inline]
fn is_packed(array: &ZendHashTable) -> bool {
    // SAFETY: both members of the union are plain integers.
    unsafe { array.u.flags & ffi::HASH_FLAG_PACKED != 0 }
}

/// In order. No PHP code may change the array meanwhile, and none can while it is an argument.
#[inline]
pub fn entries(array: &ZendHashTable) -> impl Iterator<Item = (ArrayKey<'_>, &Zval)> {
    let slots = (0..array.nNumUsed as usize).map(move |index| {
        // SAFETY: the first `nNumUsed` slots are initialised, and the flag says what they are.
        // The key of a deleted entry may dangle, so it is not read.
        unsafe {
            if is_packed(array) {
                return (ArrayKey::Int(index as i64), &*array.__bindgen_anon_1.arPacked.add(index));
            }
            let Bucket { val, h, key } = &*array.__bindgen_anon_1.arData.add(index);
            match key.is_null() || type_of(val) == IS_UNDEF {
                true => (ArrayKey::Int(*h as i64), val),
                false => (ArrayKey::String(ffi::bytes_of(*key)), val),
            }
        }
    });
    slots
        .filter(|(_, value)| type_of(value) != IS_UNDEF)
        .map(|(key, value)| (key, Zval::borrow(value)))
}

/// As `array_is_list()`.
#[inline]
pub(super) fn is_list(array: &ZendHashTable) -> bool {
    (is_packed(array) && array.nNumUsed == array.nNumOfElements)
        || (0..).zip(entries(array)).all(|(index, (key, _))| key == ArrayKey::Int(index))
}

/// A PHP array that is being built, and so has no other reference.
pub struct Array(Zval);

impl Array {
    pub fn new() -> Self {
        protect(|| Self::unprotected_new(0))
    }

    /// Takes a string key as it is: see [`ArrayKey::of`] for one that may be numeric. It fails when the
    /// script has reached its `memory_limit`, so that a loop of inserts stops there.
    pub fn insert(&mut self, key: ArrayKey<'_>, value: Zval) -> Result<()> {
        protect(|| self.unprotected_insert(key, value));
        if is_out_of_memory() { Err(Error::interrupted()) } else { Ok(()) }
    }

    /// This and the next two do not catch a bailout.
    #[inline]
    pub(super) fn unprotected_new(capacity: u32) -> Self {
        let arr = ZendHashTable::with_capacity(capacity).into_raw();
        // SAFETY: the new array's one reference goes to the zval.
        Self(unsafe { Zval::from_parts(ffi::IS_ARRAY_EX, zend_value { arr }) })
    }

    #[inline(always)]
    pub(super) fn unprotected_insert(&mut self, key: ArrayKey<'_>, value: Zval) {
        let mut value = ManuallyDrop::new(value);
        // SAFETY: the array is ours alone. It takes over the value, and its own reference to the key.
        unsafe {
            let (array, value) = (self.0.value.arr, value.as_mut_ptr());
            match key {
                ArrayKey::Int(index) => ffi::zend_hash_index_update(array, index as u64, value),
                ArrayKey::String(name) => match cached_key(name) {
                    Some(name) => ffi::zend_hash_update(array, name, value),
                    None => {
                        ffi::zend_hash_str_update(array, name.as_ptr().cast(), name.len(), value)
                    }
                },
            };
        }
    }

    /// A list of the next `count` results of `item`.
    #[inline]
    pub(super) fn unprotected_list(
        count: u32,
        mut item: impl FnMut() -> Result<Zval>,
    ) -> Result<Self> {
        let array = Self::unprotected_new(count);
        if count == 0 {
            return Ok(array);
        }
        // SAFETY: a new array has room for `count` values once it is initialised. The counters cover
        // each value as soon as it is written, so the list can be dropped at any step.
        unsafe {
            let list = &mut *array.0.value.arr;
            ffi::zend_hash_real_init_packed(list);
            for filled in 1..=count {
                let slot = list.__bindgen_anon_1.arPacked.add(filled as usize - 1);
                item()?.write_to(slot);
                (list.nNumUsed, list.nNumOfElements) = (filled, filled);
                list.nNextFreeElement = filled.into();
            }
        }
        Ok(array)
    }
}

impl Output for Array {
    const TYPE: Type = Type::ARRAY;

    #[inline]
    fn into_zval(self) -> Zval {
        self.0
    }
}

/// A PHP list.
pub fn list<T: Output>(items: impl IntoIterator<Item = T>) -> Array {
    collect((0..).map(ArrayKey::Int).zip(items.into_iter().map(T::into_zval)))
}

/// A PHP array with these keys.
pub fn record(fields: impl IntoIterator<Item = (&'static str, Zval)>) -> Array {
    collect(fields.into_iter().map(|(key, value)| (ArrayKey::String(key.as_bytes()), value)))
}

/// Stops early at `memory_limit`, after which no code sees the array.
fn collect(entries: impl Iterator<Item = (ArrayKey<'static>, Zval)>) -> Array {
    let mut array = Array::new();
    for (key, value) in entries {
        if array.insert(key, value).is_err() {
            break;
        }
    }
    array
}
