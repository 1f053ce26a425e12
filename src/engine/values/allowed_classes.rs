//! Which classes a stored value may create objects of.

use std::ptr::null_mut;

use rsipc_core::Result;
use rsipc_core::value::ArrayKey;

use super::arrays::{Array, entries};
use crate::engine::Zval;
use crate::engine::ffi::HashTable;
use crate::engine::{ArrayOrBool, Output, ZendHashTable, argument_type_error};

/// Must not outlive the request. A clone is cheap.
pub struct AllowedClasses {
    /// An array whose keys are the names in lower case, or null for any class.
    names: Zval,
}

impl AllowedClasses {
    /// From the running function's `$allowedClasses`.
    #[inline]
    pub fn new(given: ArrayOrBool) -> Result<Self> {
        let names = match given {
            ArrayOrBool::Bool(true) => Zval::new(),
            ArrayOrBool::Bool(false) => Array::new().into_zval(),
            ArrayOrBool::Array(names) => index(names)?,
        };
        Ok(Self { names })
    }

    /// For `php_var_unserialize_set_allowed_classes`.
    pub(super) fn table(&self) -> *mut HashTable {
        self.names.array().map_or(null_mut(), |names| std::ptr::from_ref(names).cast_mut())
    }
}

impl Clone for AllowedClasses {
    fn clone(&self) -> Self {
        Self { names: self.names.shallow_clone() }
    }
}

fn index(names: &ZendHashTable) -> Result<Zval> {
    let mut index = Array::new();
    for (_, name) in entries(names) {
        let Some(name) = name.dereference().zend_str() else {
            return Err(argument_type_error("allowedClasses", "must contain only class names"));
        };
        let name = name.as_bytes().strip_prefix(b"\\").unwrap_or(name.as_bytes());
        index.insert(ArrayKey::String(&name.to_ascii_lowercase()), true.into_zval())?;
    }
    Ok(index.into_zval())
}
