//! Declaring functions and methods: one Rust signature gives the handler and what Reflection shows.

use std::ffi::c_void;
use std::mem::zeroed;
use std::ptr::{null, null_mut};

use rsipc_core::Result;

use super::arguments::Argument;
use super::call::CallFrame;
use super::exceptions::guarded;
use super::ffi::{
    self, static_c_string, zend_execute_data, zend_function_entry, zend_internal_arg_info,
};
use super::output::Output;
use super::shortcut::MaybeShortcut;

/// Declares a list of functions, each as `role phpName(parameter: RustType = default) => target;`.
///
/// | Role | The target takes | and gives a `Result` of |
/// |---|---|---|
/// | `constructor` | the parameters | `Self` |
/// | `method` | `&self` or a `This`, then the parameters | an `Output` |
/// | `static`, `function` | the parameters | an `Output` |
///
/// A method may add `, shortcut path` for calls that have no arguments: see `shortcut.rs`.
macro_rules! functions {
    ($(
        $role:tt $name:ident($($parameter:ident: $type:ty $(= $default:tt)?),* $(,)?)
            => $target:expr $(, shortcut $shortcut:path)?;
    )*) => {
        vec![$({
            #[allow(non_snake_case, unused_mut, clippy::redundant_closure_call)]
            let function = $crate::engine::Function::new(
                stringify!($role),
                stringify!($name),
                &[$($crate::engine::Parameter::new::<$type>(
                    stringify!($parameter),
                    None$(.or(Some(stringify!($default))))?,
                )),*],
                |mut call| {
                    const MOST: u32 = <[&str]>::len(&[$(stringify!($parameter)),*]) as u32;
                    const OPTIONAL: u32 = <[&str]>::len(&[$($(stringify!($default),)?)*]) as u32;
                    call.expect_count(MOST - OPTIONAL, MOST)?;
                    $(let $parameter: $type = match call.argument()? {
                        Some(given) => given,
                        None => $crate::engine::functions!(@omitted $($default)?),
                    };)*
                    $crate::engine::functions!(@call $role, call, $target, $($parameter),*)
                },
                ($($crate::engine::shortcut::<Self, _, _>($shortcut),)?),
            );
            function
        }),*]
    };
    (@omitted) => { unreachable!("the count was checked") };
    (@omitted "") => { &[] };
    (@omitted null) => { None };
    (@omitted $default:literal) => { $default.into() };
    (@call constructor, $call:ident, $target:expr, $($argument:ident),*) => {
        $call.construct::<Self>(|| $target($($argument),*))
    };
    (@call method, $call:ident, $target:expr, $($argument:ident),*) => {
        $target($crate::engine::Receiver::of($call.this::<Self>()?), $($argument),*)
    };
    (@call $role:tt, $call:ident, $target:expr, $($argument:ident),*) => {
        $target($($argument),*)
    };
}
pub(crate) use functions;

/// A type as PHP declares it.
#[derive(Clone, Copy)]
pub struct Type {
    pub(super) mask: u32,
    class: Option<&'static str>,
}

impl Type {
    pub const NULL: Self = Self::of(ffi::IS_NULL);
    pub const BOOL: Self = Self::of(ffi::IS_FALSE).or(Self::of(ffi::IS_TRUE));
    pub const INT: Self = Self::of(ffi::IS_LONG);
    pub const FLOAT: Self = Self::of(ffi::IS_DOUBLE);
    pub const STRING: Self = Self::of(ffi::IS_STRING);
    pub const ARRAY: Self = Self::of(ffi::IS_ARRAY);
    pub const CALLABLE: Self = Self::of(ffi::IS_CALLABLE);
    pub const VOID: Self = Self::of(ffi::IS_VOID);
    pub const MIXED: Self = Self { mask: ffi::MAY_BE_ANY, class: None };
    const UNDECLARED: Self = Self { mask: 0, class: None };

    const fn of(code: u32) -> Self {
        Self { mask: 1 << code, class: None }
    }

    pub const fn class(name: &'static str) -> Self {
        Self { mask: 0, class: Some(name) }
    }

    pub const fn or(self, other: Self) -> Self {
        Self { mask: self.mask | other.mask, ..self }
    }

    fn declare(self) -> ffi::zend_type {
        match self.class {
            Some(name) => ffi::zend_type {
                ptr: static_c_string(name).cast_mut().cast::<c_void>(),
                type_mask: self.mask | ffi::TYPE_NAMED_BY_C_STRING,
            },
            None => ffi::zend_type { ptr: null_mut(), type_mask: self.mask },
        }
    }
}

pub struct Parameter {
    name: &'static str,
    declared: Type,
    default: Option<&'static str>,
}

impl Parameter {
    pub fn new<'a, T: Argument<'a>>(name: &'static str, default: Option<&'static str>) -> Self {
        Self { name, declared: T::TYPE, default }
    }
}

pub struct Function {
    name: &'static str,
    entry: zend_function_entry,
    /// The positions of the DSNs, whose passwords must stay out of stack traces.
    sensitive_parameters: Vec<usize>,
}

impl Function {
    /// Use [`functions!`].
    pub fn new<F, S, R>(
        role: &str,
        name: &'static str,
        parameters: &[Parameter],
        _body: F,
        _shortcut: S,
    ) -> Self
    where
        F: Fn(CallFrame<'_>) -> Result<R> + Copy,
        S: MaybeShortcut<R>,
        R: Output,
    {
        let required = parameters.iter().filter(|parameter| parameter.default.is_none()).count();
        let result = zend_internal_arg_info {
            // PHP keeps the count where a parameter has its name.
            name: std::ptr::without_provenance(required),
            type_: if role == "constructor" { Type::UNDECLARED } else { R::TYPE }.declare(),
            default_value: null(),
        };
        let described = parameters.iter().map(|parameter| zend_internal_arg_info {
            name: static_c_string(parameter.name),
            type_: parameter.declared.declare(),
            default_value: parameter.default.map_or(null(), static_c_string),
        });
        let mut entry = no_function();
        entry.fname = static_c_string(name);
        entry.handler = Some(S::handler::<F>());
        entry.arg_info = Vec::from_iter([result].into_iter().chain(described)).leak().as_ptr();
        entry.num_args = parameters.len() as u32;
        entry.flags = match role {
            "function" => 0,
            "static" => ffi::ZEND_ACC_PUBLIC | ffi::ZEND_ACC_STATIC,
            _ => ffi::ZEND_ACC_PUBLIC,
        };
        let is_dsn = |&position: &usize| matches!(parameters[position].name, "backend" | "to");
        Self { name, entry, sensitive_parameters: (0..parameters.len()).filter(is_dsn).collect() }
    }

    pub(super) fn is_constructor(&self) -> bool {
        self.name == "__construct"
    }

    /// The zero-terminated array that PHP registers functions from.
    pub(super) fn table(functions: &[Self]) -> *const zend_function_entry {
        let entries = functions.iter().map(|function| function.entry);
        Vec::from_iter(entries.chain([no_function()])).leak().as_ptr()
    }

    /// # Safety
    /// Only at module start-up, with the table in which `functions` were registered.
    pub(super) unsafe fn mark_sensitive_parameters(
        functions: &[Self],
        table: *const ffi::HashTable,
    ) {
        let sensitive = functions.iter().flat_map(|function| {
            function.sensitive_parameters.iter().map(|&position| (function.name, position))
        });
        for (name, position) in sensitive {
            // SAFETY: the table has a function of this name, which no request can see yet.
            unsafe {
                let found = ffi::zend_hash_str_find_ptr_lc(table, name.as_ptr().cast(), name.len());
                ffi::zend_add_attribute(
                    &raw mut (*found.cast::<ffi::zend_function>()).common.attributes,
                    ffi::interned("SensitiveParameter"),
                    0,
                    ffi::ZEND_ATTRIBUTE_PERSISTENT,
                    position as u32 + 1,
                    0,
                );
            }
        }
    }
}

fn no_function() -> zend_function_entry {
    // SAFETY: all zeros is how PHP ends a list of functions.
    unsafe { zeroed() }
}

#[inline(never)]
pub(super) unsafe extern "C" fn handle<F, R>(frame: *mut zend_execute_data, result: *mut ffi::zval)
where
    F: Fn(CallFrame<'_>) -> Result<R> + Copy,
    R: Output,
{
    const { assert!(size_of::<F>() == 0, "a function's body captures nothing") };
    // SAFETY: `F` has no bytes and is `Copy`, and `Function::new` was given one. PHP passes the
    // running frame, and a result that holds null and so needs no drop.
    guarded(|| unsafe {
        zeroed::<F>()(CallFrame::new(frame))?.write_to(result);
        Ok(())
    });
}
