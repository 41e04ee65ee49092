//! The caller's mistakes. What a request holds is never an error: it gets a verdict.

use crate::limits::MAX_QUOTED;

/// A wrong configuration or call. The message names the fix, and never a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

/// Returns a [`ConfigError`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => { return Err($crate::ConfigError::new(format!($($message)*))) };
}
pub(crate) use refuse;

/// Outside text as a message may show it: in quotes, escaped and cut.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
