//! Services that every primitive and back end shares. Nothing here knows a primitive.

pub mod host;
pub(crate) mod renewal;
pub mod request;
pub mod wait;
