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

/// Whether an error may repeat `text`, which stands where a name belongs. What does not look like a name may be a
/// secret or a password in the wrong place.
pub fn may_repeat(text: &str) -> bool {
    let is_plain = |letter: char| letter.is_alphabetic() || letter.is_whitespace() || "-_+.".contains(letter);
    let word = text.strip_suffix(|last: char| last.is_ascii_digit()).unwrap_or(text);
    text.len() <= 24 && !text.starts_with("whsec_") && word.chars().all(is_plain)
}

/// ` "text"` for an error to end a phrase with, if it may repeat it.
pub fn mention(text: &str) -> String {
    if may_repeat(text) { format!(" {text:?}") } else { String::new() }
}
