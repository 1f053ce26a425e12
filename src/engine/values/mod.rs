//! PHP's values to and from the bytes of [`rsipc_core::value`].
//!
//! Both directions can run the user's code (`__serialize`, `__wakeup`, autoloaders), and decoding
//! allocates in PHP: call neither inside a critical section.

mod allowed_classes;
mod arrays;
mod decode;
mod encode;
mod keys;
mod scratch;
mod serializer;
mod stack;
mod survey;

pub use allowed_classes::AllowedClasses;
pub use arrays::{Array, entries, list, record};
pub use decode::{decode, decode_scratch};
pub use encode::encode;
pub(super) use keys::forget_keys;
pub use scratch::Scratch;
pub(super) use scratch::reclaim_scratch;
