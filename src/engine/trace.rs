//! Where an exception was thrown, as text.
//!
//! `getTraceAsString()` would add arguments, which may be secrets, and can raise warnings.

use rsipc_core::value::ArrayKey;

use super::Zval;
use super::ffi::{self, zend_object};
use super::values::entries;

const MOST_FRAMES: usize = 100;
/// With its causes, which may form a cycle.
const MOST_EXCEPTIONS: usize = 5;

/// The slots in which both `Exception` and `Error` have these properties.
const FILE: usize = 3;
const LINE: usize = 4;
const TRACE: usize = 5;
const PREVIOUS: usize = 6;

/// The pending exception's place and calls, and then those of its causes. Empty when there is none.
pub fn pending_trace() -> Vec<u8> {
    let mut text = Vec::new();
    // SAFETY: this thread's globals, which keep the exception and its causes alive. Each is checked
    // to be a `Throwable`, and no PHP code runs meanwhile.
    unsafe {
        let mut thrown = (*ffi::executor()).exception;
        for depth in 0..MOST_EXCEPTIONS {
            if thrown.is_null() || !is_throwable(thrown) {
                break;
            }
            if depth > 0 {
                text.extend(
                    [b"\nCaused by ", &super::catching::describe(thrown)[..], b" at "].concat(),
                );
            }
            let slots = (&raw const (*thrown).properties_table).cast::<ffi::zval>();
            let property = |slot| Zval::borrow(&*slots.add(slot)).dereference();
            text.extend(string(Some(property(FILE))));
            text.extend(format!(":{}", property(LINE).long().unwrap_or(0)).bytes());
            write_calls(&mut text, property(TRACE));
            let cause = property(PREVIOUS);
            thrown = if cause.is_object() { cause.value.obj } else { std::ptr::null_mut() };
        }
    }
    text
}

/// # Safety
/// The object must be live.
unsafe fn is_throwable(object: *mut zend_object) -> bool {
    // SAFETY: the caller's promise. Only subclasses of `Exception` and `Error` can be `Throwable`.
    unsafe { ffi::instanceof_function_slow((*object).ce, ffi::zend_ce_throwable) }
}

fn write_calls(text: &mut Vec<u8>, trace: &Zval) {
    let frames = trace.array().into_iter().flat_map(entries);
    for (number, frame) in frames.filter_map(|(_, frame)| frame.array()).enumerate() {
        if number == MOST_FRAMES {
            return text.extend("\n…".bytes());
        }
        let field = |name: &str| {
            entries(frame).find(|(key, _)| *key == ArrayKey::String(name.as_bytes())).map(|it| it.1)
        };
        text.extend(format!("\n#{number} ").bytes());
        match field("line").and_then(|line| line.long()) {
            Some(line) => {
                text.extend([string(field("file")), format!("({line})").as_bytes()].concat())
            }
            None => text.extend(b"[internal function]"),
        }
        let [class, kind, function] = ["class", "type", "function"].map(|name| string(field(name)));
        text.extend([b": ", class, kind, function, b"()"].concat());
    }
}

/// Up to a NUL, after which the name of an anonymous class goes on.
fn string(value: Option<&Zval>) -> &[u8] {
    let bytes = value.and_then(|value| value.zend_str()).map_or(&b""[..], |text| text.as_bytes());
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}
