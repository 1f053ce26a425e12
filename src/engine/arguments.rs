//! From PHP's arguments to Rust's, with the coercions and messages of PHP's own functions.

use std::ptr::null_mut;

use ext_php_rs::types::ZendHashTable;
use rsipc_core::name::Quoted;
use rsipc_core::value::Number;
use rsipc_core::{Error, size};

use super::Zval;
use super::exceptions::pending_exception;
use super::ffi::{
    self, IS_ARRAY, IS_DOUBLE, IS_FALSE, IS_LONG, IS_NULL, IS_STRING, IS_TRUE, type_of,
};
use super::function::Type;

pub trait Argument<'a>: Sized {
    const TYPE: Type;

    /// `None` when the value is of another type, or an exception was thrown.
    fn parse(value: &'a mut Zval, position: u32) -> Option<Self>;
}

#[cold]
pub(super) fn wrong_type(value: *const ffi::zval, position: u32, expected: Type) -> Error {
    if pending_exception().is_ok() {
        // SAFETY: `value` is an argument of the running call, and each format has its argument.
        unsafe {
            let name = ffi::zend_type_to_string(ffi::zend_type {
                ptr: null_mut(),
                type_mask: expected.mask,
            });
            let (format, given) =
                (c"must be of type %s, %s given", ffi::zend_zval_type_name(value));
            ffi::zend_argument_type_error(position, format.as_ptr(), &raw const (*name).val, given);
            ffi::ext_php_rs_zend_string_release(name);
        }
    }
    Error::interrupted()
}

/// Calls one of PHP's `zend_parse_arg_*_slow`, whose signatures differ in `const` between versions.
macro_rules! coerce {
    ($convert:path, $value:expr, $position:expr) => {{
        std::hint::cold_path();
        let (value, position, mut converted) = ($value.as_mut_ptr(), $position, Default::default());
        // SAFETY: both pointers are live, and only the second is written to.
        unsafe { $convert(value, &mut converted, position) }.then_some(converted)
    }};
}

impl Argument<'_> for bool {
    const TYPE: Type = Type::BOOL;

    #[inline]
    fn parse(value: &mut Zval, position: u32) -> Option<Self> {
        match type_of(value) {
            IS_TRUE => Some(true),
            IS_FALSE => Some(false),
            _ => coerce!(ffi::zend_parse_arg_bool_slow, value, position),
        }
    }
}

impl Argument<'_> for i64 {
    const TYPE: Type = Type::INT;

    #[inline]
    fn parse(value: &mut Zval, position: u32) -> Option<Self> {
        match type_of(value) {
            // SAFETY: the type says which member is set.
            IS_LONG => Some(unsafe { value.value.lval }),
            _ => coerce!(ffi::zend_parse_arg_long_slow, value, position),
        }
    }
}

impl Argument<'_> for f64 {
    const TYPE: Type = Type::FLOAT;

    #[inline]
    fn parse(value: &mut Zval, position: u32) -> Option<Self> {
        match type_of(value) {
            // SAFETY: the type says which member is set.
            IS_DOUBLE => Some(unsafe { value.value.dval }),
            _ => coerce!(ffi::zend_parse_arg_double_slow, value, position),
        }
    }
}

impl Argument<'_> for Number {
    const TYPE: Type = Type::INT.or(Type::FLOAT);

    #[inline]
    fn parse(value: &mut Zval, position: u32) -> Option<Self> {
        let is_number = matches!(type_of(value), IS_LONG | IS_DOUBLE)
            // SAFETY: converts the argument in place.
            || unsafe { ffi::zend_parse_arg_number_slow(value.as_mut_ptr(), &mut null_mut(), position) };
        match type_of(value) {
            _ if !is_number => None,
            IS_LONG => i64::parse(value, position).map(Self::Int),
            _ => f64::parse(value, position).map(Self::Float),
        }
    }
}

impl<'a> Argument<'a> for &'a [u8] {
    const TYPE: Type = Type::STRING;

    #[inline]
    fn parse(value: &'a mut Zval, position: u32) -> Option<Self> {
        // SAFETY: a conversion is made in place, so the call's frame owns the string either way.
        unsafe {
            let is_string = type_of(value) == IS_STRING
                || ffi::zend_parse_arg_str_slow(value.as_mut_ptr(), &mut null_mut(), position);
            is_string.then(|| ffi::bytes_of(value.value.str_))
        }
    }
}

impl<'a> Argument<'a> for &'a ZendHashTable {
    const TYPE: Type = Type::ARRAY;

    #[inline]
    fn parse(value: &'a mut Zval, _: u32) -> Option<Self> {
        // SAFETY: the type says which member is set, and the call's frame owns the array.
        (type_of(value) == IS_ARRAY).then(|| unsafe { &*value.value.arr })
    }
}

/// `mixed`. With a default of null, take an `Option` of it.
impl<'a> Argument<'a> for &'a Zval {
    const TYPE: Type = Type::MIXED;

    #[inline]
    fn parse(value: &'a mut Zval, _: u32) -> Option<Self> {
        Some(value)
    }
}

impl<'a, T: Argument<'a>> Argument<'a> for Option<T> {
    const TYPE: Type = T::TYPE.or(Type::NULL);

    #[inline]
    fn parse(value: &'a mut Zval, position: u32) -> Option<Self> {
        if type_of(value) == IS_NULL { Some(None) } else { T::parse(value, position).map(Some) }
    }
}

#[derive(Clone, Copy)]
pub enum ArrayOrBool<'a> {
    Array(&'a ZendHashTable),
    Bool(bool),
}

impl From<bool> for ArrayOrBool<'_> {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl<'a> Argument<'a> for ArrayOrBool<'a> {
    const TYPE: Type = Type::ARRAY.or(Type::BOOL);

    #[inline]
    fn parse(value: &'a mut Zval, position: u32) -> Option<Self> {
        match type_of(value) {
            IS_ARRAY => Argument::parse(value, position).map(Self::Array),
            // Coerced, the name of one class would allow them all.
            IS_STRING => None,
            _ => Argument::parse(value, position).map(Self::Bool),
        }
    }
}

/// The argument `$size`: bytes, or text such as `64M`.
#[derive(Clone, Copy)]
pub enum Size<'a> {
    Bytes(i64),
    Text(&'a [u8]),
}

impl Size<'_> {
    pub fn bytes(self) -> rsipc_core::Result<u64> {
        let text = match self {
            Self::Bytes(bytes) => return size::limit(bytes),
            Self::Text(text) => text,
        };
        let bytes = str::from_utf8(text).ok().and_then(size::parse).ok_or_else(|| {
            let given = Quoted(text);
            Error::invalid("size", format!("must be bytes, or a size such as \"64M\", not {given}"))
        })?;
        size::limit(bytes.try_into().unwrap_or(i64::MAX))
    }
}

impl<'a> Argument<'a> for Size<'a> {
    const TYPE: Type = Type::INT.or(Type::STRING);

    #[inline]
    fn parse(value: &'a mut Zval, position: u32) -> Option<Self> {
        match type_of(value) {
            IS_STRING | ffi::IS_OBJECT => Argument::parse(value, position).map(Self::Text),
            _ => Argument::parse(value, position).map(Self::Bytes),
        }
    }
}
