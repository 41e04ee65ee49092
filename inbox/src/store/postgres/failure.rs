//! What a driver's error means, and how much of it may be repeated.

use std::error::Error as _;
use std::io;

use tokio_postgres::Error;
use tokio_postgres::error::DbError;

use crate::StoreError;

/// The classes of SQLSTATE whose messages name objects and limits, never values.
const QUOTABLE: [&str; 12] = ["08", "25", "28", "3D", "3F", "40", "42", "53", "54", "55", "57", "58"];

pub(super) struct Failure {
    pub error: StoreError,
    /// Nothing came of the call, and the next connection is likely to fare better.
    pub is_worth_retry: bool,
}

impl Failure {
    pub fn timeout() -> Self {
        StoreError::outage("PostgreSQL did not answer in time").into()
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self { error, is_worth_retry: false }
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

pub(super) fn of_statement(error: &Error) -> Failure {
    match error.as_db_error() {
        // The victim of a deadlock.
        Some(error) => Failure { error: of_server(error), is_worth_retry: error.code().code() == "40P01" },
        None => {
            let detail = io_cause(error).map_or(String::new(), |cause| format!(": {cause}"));
            StoreError::outage(format!("PostgreSQL: {error}{detail}")).into()
        }
    }
}

pub(super) fn of_connecting(error: &Error) -> StoreError {
    if let Some(error) = error.as_db_error() {
        return of_server(error);
    }
    let detail = error.source().map_or(String::new(), |cause| format!(": {cause}"));
    let message = format!("PostgreSQL: {error}{detail}");
    // A cause that is not the network's is a refused certificate, a missing password or a server with no TLS.
    let is_setup = match io_cause(error) {
        Some(cause) => cause.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()),
        None => error.source().is_some(),
    };
    if is_setup { StoreError::setup(message) } else { StoreError::outage(message) }
}

fn of_server(error: &DbError) -> StoreError {
    let code = error.code().code();
    let class = code.get(..2).unwrap_or_default();
    // A trigger can raise any text under any code.
    let is_quotable = QUOTABLE.contains(&class) && error.routine() != Some("exec_stmt_raise");
    let text = if is_quotable { error.message() } else { "the statement was refused" };
    let message = format!("PostgreSQL: {} (SQLSTATE {code})", text.replace(char::is_control, " "));
    // PgBouncer has one code for all its own errors.
    let is_poolers_refusal = code == "08P01"
        && ["authentication failed", "no such ", "does not exist"].iter().any(|words| text.contains(words));
    match class {
        _ if is_poolers_refusal => StoreError::setup(message),
        "28" | "3D" | "3F" | "42" => StoreError::setup(message),
        "08" | "25" | "53" | "55" | "57" | "58" => StoreError::outage(message),
        _ => StoreError::refused(message),
    }
}

fn io_cause(error: &Error) -> Option<&io::Error> {
    error.source()?.downcast_ref()
}
