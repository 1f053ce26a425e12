//! The option `payload`: how values become the bodies of messages, and results.

use crate::Result;
use crate::dsn::Dsn;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PayloadFormat {
    /// The text of PHP's `serialize()`.
    #[default]
    Php,
    Json,
    /// A string's own bytes.
    Raw,
}

impl PayloadFormat {
    pub fn take_from(dsn: &mut Dsn) -> Result<Self> {
        let named = |name: String| match &*name.to_lowercase() {
            "php" => Some(Self::Php),
            "json" => Some(Self::Json),
            "raw" => Some(Self::Raw),
            _ => None,
        };
        Ok(dsn.take_as("payload", "php, json or raw", named)?.unwrap_or_default())
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Php => "application/vnd.php.serialized",
            Self::Json => "application/json",
            Self::Raw => "application/octet-stream",
        }
    }
}
