//! Which SQLite database an inbox's path names.

use std::fmt;
use std::path::{self, PathBuf};

use hookonce_core::ConfigError;

use crate::StoreError;

#[derive(Clone, Debug)]
pub(crate) enum Location {
    Memory,
    File { path: PathBuf, must_exist: bool },
}

impl Location {
    pub fn parse(text: &str, must_exist: bool) -> Result<Self, ConfigError> {
        if text == ":memory:" {
            return Ok(Self::Memory);
        }
        // Each of these would quietly make a second, empty inbox beside the one that was meant.
        let mistake = if text.trim() != text || text.contains('\0') {
            "has white space around it or a NUL in it"
        } else if ["file:", "sqlite:"].iter().any(|scheme| text.starts_with(scheme)) {
            "is a URI"
        } else if text.starts_with("~/") {
            "starts with ~, which only a shell expands"
        } else if is_connection_string(text) {
            "is a PostgreSQL connection string, which must be written as a postgresql:// URL"
        } else {
            // Absolute, because the file is opened later, when the working directory may be another.
            match path::absolute(text) {
                Ok(path) => return Ok(Self::File { path, must_exist }),
                Err(_) => "is empty, or its working directory is gone",
            }
        };
        Err(ConfigError::new(format!(
            "the inbox's path {mistake}: give a plain path such as \"hookonce.db\""
        )))
    }

    /// Why the file cannot be opened, where that is the path's fault.
    pub(super) fn cannot_open(&self) -> Option<StoreError> {
        let Self::File { path, must_exist } = self else { return None };
        let fault = if path.is_dir() {
            "is a directory: give the path of a file in it"
        } else if path.exists() {
            return None;
        } else if *must_exist {
            "does not exist: check the path"
        } else {
            "cannot be created: its directory must exist and be writable"
        };
        Some(StoreError::setup(format!("{self} {fault}")))
    }
}

/// A server's address in another notation, or a URL with a slip in it. As a path, errors would show its password.
fn is_connection_string(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let has_keyword = text
        .split([' ', ';'])
        .any(|word| ["host=", "dbname=", "password="].iter().any(|key| word.starts_with(key)));
    // One letter before the colon is a drive.
    let has_login =
        text.split_once(':').is_some_and(|(before, after)| before.len() > 1 && after.contains('@'));
    has_keyword || (has_login && !text.starts_with(['/', '.', '\\']))
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory => formatter.write_str(":memory:"),
            Self::File { path, .. } => write!(formatter, "{path:?}"),
        }
    }
}
