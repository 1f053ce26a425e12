//! PHP's values to and from the bytes of [`rsipc_core::value`].
//!
//! Both directions can run the user's code (`__serialize`, `__wakeup`, autoloaders), and decoding
//! allocates in PHP: call neither inside a critical section.

mod allowed_classes;
mod arrays;
mod codec;
mod decode;
mod encode;
mod key_cache;
mod precheck;
mod read_cache;
mod scratch;
mod serializer;
mod stack;

pub use allowed_classes::AllowedClasses;
pub use arrays::{Array, entries, list, record};
pub use codec::{Codec, transcode};
pub use decode::{decode, decode_scratch};
pub use encode::encode;
pub(super) use key_cache::clear_key_cache;
pub use read_cache::LongRead;
pub(super) use read_cache::{set_read_cache_size, start_request};
pub use scratch::Scratch;
pub(super) use scratch::reclaim_scratch;
