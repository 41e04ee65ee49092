//! Rust's errors as Python's exceptions.

use pyo3::exceptions::PyException;
use pyo3::{PyErr, create_exception};

// Not a ValueError: code ported from other verifiers answers that with 400, which senders take as final.
create_exception!(hookonce, ConfigError, PyException, "A mistake in the set-up. The message names the fix.");
create_exception!(hookonce, StoreError, PyException, "The inbox's database could not be used.");

pub fn config_error(error: hookonce_core::ConfigError) -> PyErr {
    ConfigError::new_err(error.to_string())
}

pub fn inbox_error(error: hookonce_inbox::Error) -> PyErr {
    match error {
        hookonce_inbox::Error::Config(error) => config_error(error),
        hookonce_inbox::Error::Store(error) => StoreError::new_err(error.to_string()),
    }
}
