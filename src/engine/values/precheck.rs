//! Checks a value before `serialize()` sees it: its depth, its least size, and that it has no
//! resource, which `serialize()` would silently turn into 0.

use std::collections::HashSet;

use ext_php_rs::types::ZendHashTable;
use rsipc_core::value::{self, ArrayKey, MAX_DEPTH, MAX_SIZE};
use rsipc_core::{Error, Result};

use super::arrays::entries;
use crate::engine::Zval;
use crate::engine::ffi::{self, type_of, zend_object};

/// What the shortest item takes: `N;`.
const ITEM_SIZE: usize = 2;

/// Gives whether the value has objects with hooks such as `__serialize`, whose content is unchecked.
pub(super) fn check_before_serializing(value: &Zval, argument: &'static str) -> Result<bool> {
    let mut precheck = Precheck { argument, min_size: 0, seen: HashSet::new(), has_hooks: false };
    precheck.value(value, 0).map(|()| precheck.has_hooks)
}

/// Runs no PHP code, so the value cannot change under it.
struct Precheck {
    argument: &'static str,
    min_size: usize,
    /// The addresses of objects and references, each of which is written out only once.
    seen: HashSet<usize>,
    has_hooks: bool,
}

impl Precheck {
    fn value(&mut self, value: &Zval, depth: usize) -> Result<()> {
        self.count(ITEM_SIZE)?;
        // SAFETY: the type says which member is set, and `value` keeps it alive.
        unsafe {
            match type_of(value) {
                ffi::IS_STRING => self.count((*value.value.str_).len),
                ffi::IS_ARRAY => self.entries(&*value.value.arr, self.descend(depth)?),
                ffi::IS_OBJECT if self.seen.insert(value.value.obj.addr()) => {
                    self.object(value.value.obj, self.descend(depth)?)
                }
                ffi::IS_REFERENCE if self.seen.insert(value.value.ref_.addr()) => {
                    self.value(Zval::borrow(&(*value.value.ref_).val), depth)
                }
                ffi::IS_RESOURCE => {
                    Err(Error::invalid(self.argument, "must not be or contain a resource"))
                }
                _ => Ok(()),
            }
        }
    }

    fn entries(&mut self, array: &ZendHashTable, depth: usize) -> Result<()> {
        entries(array).try_for_each(|(key, value)| {
            if let ArrayKey::String(name) = key {
                self.count(name.len())?;
            }
            self.value(value, depth)
        })
    }

    /// # Safety
    /// The object must be live.
    unsafe fn object(&mut self, object: *mut zend_object, depth: usize) -> Result<()> {
        // SAFETY: the class says how many declared properties follow the object's header. Its table
        // of properties, if any, refers to those indirectly, which `value` passes over.
        unsafe {
            let class = &*(*object).ce;
            let has_hook = !class.__serialize.is_null()
                || class.serialize.is_some()
                || class.ce_flags & ffi::ZEND_ACC_NOT_SERIALIZABLE != 0
                || class.function_table.get("__sleep").is_some();
            if has_hook {
                self.has_hooks = true;
                return Ok(());
            }
            let declared = (&raw const (*object).properties_table).cast::<Zval>();
            for index in 0..class.default_properties_count as usize {
                self.value(&*declared.add(index), depth)?;
            }
            (*object).properties.as_ref().map_or(Ok(()), |dynamic| self.entries(dynamic, depth))
        }
    }

    fn descend(&self, depth: usize) -> Result<usize> {
        if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(value::too_deep(self.argument)) }
    }

    fn count(&mut self, bytes: usize) -> Result<()> {
        self.min_size += bytes;
        if self.min_size <= MAX_SIZE { Ok(()) } else { Err(value::too_large(self.argument)) }
    }
}
