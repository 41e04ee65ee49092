//! Errors cross with their class's name as `code`, from which JavaScript makes that class.

use hookonce_core::ConfigError;
use hookonce_inbox::{Error, StoreError};

pub type Thrown = napi::Error<&'static str>;
pub type Result<T> = std::result::Result<T, Thrown>;

pub fn config(error: ConfigError) -> Thrown {
    Thrown::new("ConfigError", error)
}

pub fn store(error: StoreError) -> Thrown {
    Thrown::new("StoreError", error)
}

pub fn either(error: Error) -> Thrown {
    match error {
        Error::Config(error) => config(error),
        Error::Store(error) => store(error),
    }
}
