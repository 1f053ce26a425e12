//! From Rust's results to PHP's.

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::time::Duration;

use rsipc_core::queue::JobId;
use rsipc_core::value::Number;

use super::Zval;
use super::bailout::protect;
use super::ffi::{self, zend_value};
use super::function::Type;

pub trait Output: Sized {
    const TYPE: Type;

    fn into_zval(self) -> Zval;

    /// # Safety
    /// `result` must be a zval that holds null.
    #[inline]
    unsafe fn write_to(self, result: *mut ffi::zval) {
        let value = std::mem::ManuallyDrop::new(self.into_zval());
        // SAFETY: the value moves there. The rest of a zval belongs to its container.
        unsafe { ((*result).value, (*result).u1) = (value.value, value.u1) };
    }
}

#[inline]
fn scalar(type_info: u32, value: zend_value) -> Zval {
    debug_assert!(type_info <= ffi::IS_DOUBLE);
    // SAFETY: any bits are a valid integer or float, and no scalar is counted.
    unsafe { Zval::from_parts(type_info, value) }
}

/// Unlike `into_zval`, this does not catch a bailout.
#[inline(always)]
pub(super) fn unprotected_string(bytes: &[u8]) -> Zval {
    // SAFETY: the new string's one reference goes to the zval.
    unsafe { owned_string(new_string(bytes)) }
}

/// `zend_string_init`. The caller owns the one reference.
#[inline(always)]
pub(super) fn new_string(bytes: &[u8]) -> *mut ffi::zend_string {
    let (string, text) = unfilled_string(bytes.len());
    // SAFETY: it has room for them.
    unsafe { text.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    string
}

/// With where its bytes go.
#[inline(always)]
fn unfilled_string(length: usize) -> (*mut ffi::zend_string, *mut u8) {
    const HEADER: usize = std::mem::offset_of!(ffi::zend_string, val);
    let memory = ffi::allocate((HEADER + length + 1).next_multiple_of(8));
    let string = memory.cast::<ffi::zend_string>();
    // SAFETY: the allocation fits the header, the bytes and a NUL.
    unsafe {
        ((*string).gc.refcount, (*string).gc.u.type_info) = (1, ffi::GC_STRING);
        ((*string).h, (*string).len) = (0, length);
        memory.add(HEADER + length).write(0);
        (string, memory.add(HEADER))
    }
}

/// A string whose bytes `fill` writes in place. `None` unless it says that it wrote them all.
pub fn filled_string(
    length: usize,
    fill: impl FnOnce(&mut [MaybeUninit<u8>]) -> bool,
) -> rsipc_core::Result<Option<Zval>> {
    if length > super::memory::CHECK_INTERVAL {
        super::memory::check_memory_limit(length)?;
    }
    let (string, text) = protect(|| unfilled_string(length));
    // SAFETY: the new string's one reference goes to the zval, and nothing else can reach its bytes.
    let (string, text) =
        unsafe { (owned_string(string), std::slice::from_raw_parts_mut(text.cast(), length)) };
    Ok(fill(text).then_some(string))
}

/// # Safety
/// The caller gives up one reference to a live string that is not interned.
pub(super) unsafe fn owned_string(str_: *mut ffi::zend_string) -> Zval {
    // SAFETY: the caller's promise.
    unsafe { Zval::from_parts(ffi::IS_STRING_EX, zend_value { str_ }) }
}

/// # Safety
/// The caller gives up one reference to a live object.
pub(super) unsafe fn owned_object(obj: *mut ffi::zend_object) -> Zval {
    // SAFETY: the caller's promise.
    unsafe { Zval::from_parts(ffi::IS_OBJECT_EX, zend_value { obj }) }
}

/// # Safety
/// The object must be live.
pub(super) unsafe fn shared_object(object: *mut ffi::zend_object) -> Zval {
    // SAFETY: this adds the reference that the zval owns.
    unsafe {
        (*object).gc.refcount += 1;
        owned_object(object)
    }
}

impl Output for () {
    const TYPE: Type = Type::VOID;

    fn into_zval(self) -> Zval {
        Zval::new()
    }

    #[inline]
    unsafe fn write_to(self, _: *mut ffi::zval) {}
}

macro_rules! outputs {
    ($($rust:ty as $php:expr => |$it:ident| $zval:expr;)*) => {$(
        impl Output for $rust {
            const TYPE: Type = $php;

            #[inline]
            fn into_zval(self) -> Zval {
                let $it = self;
                $zval
            }
        }
    )*};
}

outputs! {
    Zval as Type::MIXED => |it| it;
    bool as Type::BOOL => |it| scalar(ffi::IS_FALSE + u32::from(it), zend_value { lval: 0 });
    i64 as Type::INT => |lval| scalar(ffi::IS_LONG, zend_value { lval });
    u32 as Type::INT => |it| i64::from(it).into_zval();
    u64 as Type::INT => |it| i64::try_from(it).unwrap_or(i64::MAX).into_zval();
    usize as Type::INT => |it| (it as u64).into_zval();
    f64 as Type::FLOAT => |dval| scalar(ffi::IS_DOUBLE, zend_value { dval });
    Duration as Type::FLOAT => |it| it.as_secs_f64().into_zval();
    Number as Type::INT.or(Type::FLOAT) => |it| match it {
        Number::Int(int) => int.into_zval(),
        Number::Float(float) => float.into_zval(),
    };
    &[u8] as Type::STRING => |it| protect(|| unprotected_string(it));
    &str as Type::STRING => |it| it.as_bytes().into_zval();
    JobId as Type::STRING => |it| it.as_bytes().into_zval();
    String as Type::STRING => |it| it.as_bytes().into_zval();
    Vec<u8> as Type::STRING => |it| it.as_slice().into_zval();
    Cow<'_, [u8]> as Type::STRING => |it| (*it).into_zval();
}

impl<T: Output> Output for Option<T> {
    const TYPE: Type = T::TYPE.or(Type::NULL);

    #[inline]
    fn into_zval(self) -> Zval {
        self.map_or_else(Zval::new, T::into_zval)
    }
}
