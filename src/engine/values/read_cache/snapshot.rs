//! A deep copy of a decoded array or string, in one block outside PHP's heap.

use std::alloc::{Layout, alloc, dealloc};
use std::mem::offset_of;
use std::ptr::{NonNull, null_mut};

use rsipc_core::{Error, Result};

use crate::engine::Zval;
use crate::engine::bailout::protect;
use crate::engine::ffi::{self, Bucket, HashTable, type_of, zend_string, zend_value, zval};
use crate::engine::memory::{CHECK_INTERVAL, check_memory_limit, is_out_of_memory};

/// Copying recurses on the caller's stack, which may be a Fiber's.
const MAX_DEPTH: usize = 32;
const ALIGN: usize = 8;

/// How a snapshot is lent to scripts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// Whole, flagged as opcache flags its literals. PHP does not count who has such a value, so the
    /// block must outlast the request.
    Immutable,
    /// Only its strings, whose counts tell when the block can go. Each reader gets new arrays: PHP
    /// writes through to a counted one that was cast to an object, as in `array_walk((object) $a)`.
    Counted,
}

/// The block has the arrays, and then the strings. It is freed on drop, whoever points into it.
pub struct Snapshot {
    block: NonNull<u8>,
    size: usize,
    strings_start: usize,
    root: (u32, zend_value),
    pub sharing: Sharing,
}

/// The bytes that a value's snapshot takes.
#[derive(Clone, Copy)]
pub struct Footprint {
    arrays: usize,
    strings: usize,
}

impl Footprint {
    /// `value` must come from decoding the compact form. `None` if it cannot be shared unnoticed.
    pub fn of(value: &Zval) -> Option<Self> {
        let mut footprint = Self { arrays: 0, strings: 0 };
        footprint.add(value, 0, &mut KeyMap::new()).map(|()| footprint)
    }

    pub fn size(self) -> usize {
        self.arrays + self.strings
    }

    fn add(&mut self, value: &zval, depth: usize, keys: &mut KeyMap) -> Option<()> {
        // SAFETY: the type says which member is set, and `value` keeps it alive.
        unsafe {
            match type_of(value) {
                ffi::IS_STRING => self.strings += string_size(value.value.str_),
                ffi::IS_ARRAY if depth < MAX_DEPTH => {
                    let array = value.value.arr;
                    self.arrays += size_of::<HashTable>() + data_of(array).1;
                    for (key, value) in slots(array) {
                        if let Some(key) = key.filter(|&key| keys.entry(*key).is_none()) {
                            keys.insert(*key, *key);
                            self.strings += string_size(*key);
                        }
                        self.add(&*value, depth + 1, keys)?;
                    }
                }
                // An array with NAN is identical to itself, but not to a copy.
                ffi::IS_DOUBLE if value.value.dval.is_nan() => return None,
                ffi::IS_NULL..=ffi::IS_DOUBLE => {}
                _ => return None,
            }
        }
        Some(())
    }
}

impl Snapshot {
    /// `None` when the system has no memory for it.
    ///
    /// # Safety
    /// `footprint` must be that of `value`.
    pub unsafe fn new(value: &Zval, footprint: Footprint, sharing: Sharing) -> Option<Self> {
        let (size, strings_start) = (footprint.size(), footprint.arrays);
        // SAFETY: an array or a string takes some bytes. The copier visits what the footprint did, in
        // the same order, and so fills the block exactly. `root` is only a view of `value`.
        unsafe {
            let block = NonNull::new(alloc(Layout::from_size_align(size, ALIGN).ok()?))?;
            let (arrays, strings) = (block.as_ptr(), block.as_ptr().add(strings_start));
            let mut copier = Copier { arrays, strings, keys: KeyMap::new(), sharing };
            let mut root = std::mem::ManuallyDrop::new(std::ptr::read(value));
            copier.redirect(root.as_mut_ptr());
            debug_assert_eq!((copier.arrays, copier.strings), (strings, arrays.add(size)));
            let root = (root.u1.type_info, root.value);
            Some(Self { block, size, strings_start, root, sharing })
        }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// # Safety
    /// The snapshot must then last until the next request starts, or if it is counted, until it is no
    /// longer [in use](Self::is_in_use).
    #[inline]
    pub unsafe fn lend(&self) -> Result<Zval> {
        let (type_info, value) = self.root;
        // SAFETY: the type says which member is set. The block keeps one count on each string, so
        // PHP neither frees one nor changes it in place.
        unsafe {
            match (self.sharing, type_info) {
                (Sharing::Immutable, _) => {}
                (Sharing::Counted, ffi::IS_ARRAY) => return protect(|| duplicate(value.arr)),
                (Sharing::Counted, _) => (*value.str_).gc.refcount += 1,
            }
            Ok(Zval::from_parts(type_info, value))
        }
    }

    /// Whether a script has a string of this counted snapshot.
    pub fn is_in_use(&self) -> bool {
        let mut offset = self.strings_start;
        while offset < self.size {
            // SAFETY: strings follow each other to the end of the block.
            unsafe {
                let string = self.block.as_ptr().add(offset).cast::<zend_string>();
                if (*string).gc.refcount > 1 {
                    return true;
                }
                offset += string_size(string);
            }
        }
        false
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        // SAFETY: as it was allocated. Whoever lent it has promised that it is unused.
        unsafe { dealloc(self.block.as_ptr(), Layout::from_size_align_unchecked(self.size, ALIGN)) }
    }
}

/// Where the next array and the next string go.
struct Copier {
    arrays: *mut u8,
    strings: *mut u8,
    keys: KeyMap,
    sharing: Sharing,
}

/// Each method needs a live original, and room in the block.
impl Copier {
    /// Copies what `value` points to, and points it to the copy.
    unsafe fn redirect(&mut self, value: *mut zval) {
        // SAFETY: the type says which member is set. No array of the block is ever counted.
        unsafe {
            let value = &mut *value;
            match type_of(value) {
                ffi::IS_STRING => {
                    value.value.str_ = self.string(value.value.str_);
                    value.u1.type_info = match self.sharing {
                        Sharing::Immutable => ffi::IS_INTERNED_STRING_EX,
                        Sharing::Counted => ffi::IS_STRING_EX,
                    };
                }
                ffi::IS_ARRAY => {
                    value.value.arr = self.array(value.value.arr);
                    value.u1.type_info = ffi::IS_ARRAY;
                }
                _ => {}
            }
        }
    }

    unsafe fn string(&mut self, original: *mut zend_string) -> *mut zend_string {
        // SAFETY: the caller's promise.
        unsafe {
            let (copy, size) = (self.strings.cast::<zend_string>(), string_size(original));
            self.strings.copy_from_nonoverlapping(original.cast(), size);
            self.strings = self.strings.add(size);
            ((*copy).gc.refcount, (*copy).gc.u.type_info) = (1, ffi::GC_STRING);
            if self.sharing == Sharing::Immutable {
                // Not permanent, so nothing keeps it past the request. PHP expects an interned string
                // to have its hash, and would check its UTF-8 again for every match of a pattern.
                let is_utf8 = str::from_utf8(ffi::bytes_of(copy)).is_ok();
                let validity = if is_utf8 { ffi::IS_STR_VALID_UTF8 } else { 0 };
                (*copy).gc.u.type_info |= ffi::GC_IMMUTABLE | validity;
                (*copy).gc.refcount = 2;
                ffi::zend_string_hash_func(copy);
            }
            copy
        }
    }

    unsafe fn array(&mut self, original: *mut HashTable) -> *mut HashTable {
        // SAFETY: the caller's promise. An array's hash part has only offsets, so it can be moved.
        unsafe {
            let (copy, (data, size)) = (self.arrays.cast::<HashTable>(), data_of(original));
            let new_data = self.arrays.add(size_of::<HashTable>());
            copy.copy_from_nonoverlapping(original, 1);
            new_data.copy_from_nonoverlapping(data, size);
            self.arrays = new_data.add(size);
            if size > 0 {
                (*copy).__bindgen_anon_1.arData = new_data.add(hash_size(original)).cast();
            }
            // A count above one makes every writer copy it first.
            (*copy).gc.refcount = 2;
            (*copy).gc.u.type_info = ffi::IS_ARRAY | ffi::GC_NOT_COLLECTABLE;
            if self.sharing == Sharing::Immutable {
                (*copy).gc.u.type_info |= ffi::GC_IMMUTABLE;
                (*copy).u.flags |= ffi::HASH_FLAG_STATIC_KEYS;
            }
            for (key, value) in slots(copy) {
                if let Some(key) = key {
                    *key = self.keys.entry(*key).unwrap_or_else(|| {
                        let new = self.string(*key);
                        self.keys.insert(*key, new);
                        new
                    });
                }
                self.redirect(value);
            }
            copy
        }
    }
}

/// From a key to its copy, so that rows go on sharing their keys. It is direct-mapped: a key that it
/// has forgotten is copied again.
struct KeyMap([(*mut zend_string, *mut zend_string); 256]);

impl KeyMap {
    fn new() -> Self {
        Self([(null_mut(), null_mut()); 256])
    }

    fn place(key: *mut zend_string) -> usize {
        (key.addr() as u64).wrapping_mul(super::SPREAD).to_be_bytes()[0].into()
    }

    fn entry(&self, key: *mut zend_string) -> Option<*mut zend_string> {
        let (original, copy) = self.0[Self::place(key)];
        (original == key).then_some(copy)
    }

    fn insert(&mut self, key: *mut zend_string, copy: *mut zend_string) {
        self.0[Self::place(key)] = (key, copy);
    }
}

/// New arrays with the same strings. It does not catch a bailout.
///
/// # Safety
/// The array must be one of a counted snapshot.
unsafe fn duplicate(array: *mut HashTable) -> Result<Zval> {
    // SAFETY: the new array is ours alone. Its arrays are the block's until they are replaced here,
    // and not counted, so it can be dropped at any step.
    unsafe {
        let size = (*array).nTableSize as usize * size_of::<Bucket>();
        if size > CHECK_INTERVAL {
            check_memory_limit(data_of(array).1)?;
        }
        let arr = ffi::zend_array_dup(array);
        let copy = Zval::from_parts(ffi::IS_ARRAY_EX, zend_value { arr });
        if is_out_of_memory() {
            return Err(Error::interrupted());
        }
        for (_, value) in slots(arr).filter(|(_, value)| type_of(&**value) == ffi::IS_ARRAY) {
            crate::engine::Output::write_to(duplicate((*value).value.arr)?, value);
        }
        Ok(copy)
    }
}

// Each of the following needs a live string or array.

unsafe fn string_size(string: *const zend_string) -> usize {
    // SAFETY: the caller's promise.
    (offset_of!(zend_string, val) + unsafe { (*string).len } + 1).next_multiple_of(ALIGN)
}

unsafe fn hash_size(array: *const HashTable) -> usize {
    // SAFETY: the caller's promise.
    unsafe { (*array).nTableMask }.wrapping_neg() as usize * size_of::<u32>()
}

unsafe fn slot_size(array: *const HashTable) -> usize {
    // SAFETY: the caller's promise.
    let is_packed = unsafe { (*array).u.flags } & ffi::HASH_FLAG_PACKED != 0;
    if is_packed { size_of::<zval>() } else { size_of::<Bucket>() }
}

/// The start and size of its hash part and used slots. An empty array points to PHP's static ones.
unsafe fn data_of(array: *const HashTable) -> (*const u8, usize) {
    // SAFETY: the caller's promise. The hash part lies before the slots.
    unsafe {
        let (hash, used) = (hash_size(array), (*array).nNumUsed as usize);
        let start = (*array).__bindgen_anon_1.arData.cast::<u8>().sub(hash);
        (start, if used == 0 { 0 } else { hash + used * slot_size(array) })
    }
}

/// Each slot's string key, if it has one, and its value. A gap in a packed array is left out.
#[inline(always)]
unsafe fn slots(
    array: *mut HashTable,
) -> impl Iterator<Item = (Option<*mut *mut zend_string>, *mut zval)> {
    // SAFETY: the caller's promise. A bucket starts with its value.
    unsafe {
        let (first, size) = ((*array).__bindgen_anon_1.arData, slot_size(array));
        let buckets = (0..(*array).nNumUsed as usize).map(move |at| first.byte_add(at * size));
        buckets.filter(|bucket| type_of(&*bucket.cast()) != ffi::IS_UNDEF).map(move |bucket| {
            let has_key = size == size_of::<Bucket>() && !(*bucket).key.is_null();
            (has_key.then(|| &raw mut (*bucket).key), bucket.cast())
        })
    }
}
