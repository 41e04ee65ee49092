//! The ledger's steps out, and the driver's answers in. `lib/ledger/` does the I/O.

use std::cell::RefCell;
use std::time::Duration;

use hookonce_core::Source;
use hookonce_inbox::ledger::{self, Answer, Dialect, Ending, Ledger, Run, Step, Style, Thrown};
use napi::bindgen_prelude::{Either3, External};
use napi_derive::napi;

use crate::errors::{Result, config, inbox_error};
use crate::event::{Body, EventData};
use crate::failure::FailureData;
use crate::mailbox::ErrorData;
use crate::request::{PackedHeaders, RequestOptions, with_request};
use crate::verdict::{LogLine, StoredVerdict, stored};

/// A statement with its parameters, an event whose action is due, or whether to commit.
#[napi]
pub type StepData = Either3<(String, Vec<String>), EventData, bool>;

#[napi(object, object_to_js = false)]
pub struct ThrownData {
    pub failure: FailureData,
    pub message: String,
    pub timed_out: bool,
}

#[napi(discriminant = "kind", object_from_js = false)]
#[allow(clippy::large_enum_variant, reason = "it is converted as soon as it is made")]
pub enum RunResult {
    Verdict { verdict: StoredVerdict },
    Ran { ran: bool },
    Installed,
    Pruned { count: f64 },
    Again { milliseconds: f64 },
    Raise { error: ErrorData },
    Rethrow,
}

#[napi(catch_unwind)]
pub fn create_ledger(scope: Option<String>, store_timeout: Option<f64>) -> Result<External<Ledger>> {
    Ledger::new(scope, store_timeout).map(External::new).map_err(config)
}

#[napi(catch_unwind)]
pub fn ledger_schema(dialect: String, latest: bool) -> Result<String> {
    dialect.parse().map(|dialect: Dialect| dialect.schema(latest)).map_err(config)
}

#[napi(catch_unwind)]
pub fn check_driver(dialect: String, placeholder: Option<String>) -> Result<()> {
    dialect_and_style(&dialect, placeholder).map(drop)
}

#[napi(catch_unwind)]
pub fn sqlite_pragmas() -> Vec<&'static str> {
    ledger::SQLITE_PRAGMAS.into()
}

#[napi(catch_unwind)]
pub fn retune_sqlite(pragma: String, current: i64, milliseconds: f64) -> Option<(String, String)> {
    ledger::retune_sqlite(&pragma, current, Duration::from_millis(milliseconds as u64))
}

#[napi(catch_unwind)]
pub fn ledger_receive(
    ledger: &External<Ledger>,
    source: &External<Source>,
    body: Body,
    headers: PackedHeaders,
    options: Option<RequestOptions>,
    latest: bool,
) -> Result<External<RefCell<Run>>> {
    let run = with_request(source.header_names(), body.0, headers, options, |request| {
        ledger.receive(source, request, latest)
    });
    run.map(handle).map_err(config)
}

#[napi(catch_unwind)]
pub fn ledger_handle(
    ledger: &External<Ledger>,
    event: EventData,
    judged_by: Option<&External<Source>>,
    latest: bool,
) -> Result<External<RefCell<Run>>> {
    ledger.handle(event.into_event(judged_by)?, latest).map(handle).map_err(config)
}

#[napi(catch_unwind)]
pub fn ledger_once(
    ledger: &External<Ledger>,
    event: EventData,
    judged_by: Option<&External<Source>>,
    latest: bool,
) -> Result<External<RefCell<Run>>> {
    ledger.once(event.into_event(judged_by)?, latest).map(handle).map_err(config)
}

#[napi(catch_unwind)]
pub fn ledger_install(ledger: &External<Ledger>, latest: bool) -> External<RefCell<Run>> {
    handle(ledger.install(latest))
}

#[napi(catch_unwind)]
pub fn ledger_prune(
    ledger: &External<Ledger>,
    source: &External<Source>,
    before: Option<f64>,
) -> Result<External<RefCell<Run>>> {
    ledger.prune(source, before).map(handle).map_err(config)
}

#[napi(catch_unwind)]
pub fn run_time_left(run: &External<RefCell<Run>>) -> Option<f64> {
    let run = run.borrow();
    run.needs_database().then(|| run.time_left().as_secs_f64() * 1e3)
}

#[napi(catch_unwind)]
pub fn run_begin(
    run: &External<RefCell<Run>>,
    dialect: String,
    placeholder: Option<String>,
) -> Result<StepData> {
    let (dialect, style) = dialect_and_style(&dialect, placeholder)?;
    Ok(step(run.borrow_mut().begin(dialect, style)))
}

#[napi(catch_unwind)]
pub fn run_next(run: &External<RefCell<Run>>, rows: Vec<String>) -> StepData {
    step(run.borrow_mut().next(Answer::Rows(rows)))
}

#[napi(catch_unwind)]
pub fn run_defer(run: &External<RefCell<Run>>) -> StepData {
    step(run.borrow_mut().next(Answer::Deferred))
}

#[napi(catch_unwind)]
pub fn run_fail(run: &External<RefCell<Run>>, thrown: ThrownData, discarded: bool) -> StepData {
    let answer = if discarded { Answer::Discarded } else { Answer::Failed };
    step(run.borrow_mut().next(answer(thrown.into())))
}

#[napi(catch_unwind)]
pub fn run_finish(run: &External<RefCell<Run>>, thrown: Option<ThrownData>) -> (RunResult, Vec<LogLine>) {
    let mut run = run.borrow_mut();
    let ending = match run.finish(thrown.map(Thrown::from)) {
        Ending::Verdict(source, verdict) => RunResult::Verdict { verdict: stored(&source, verdict) },
        Ending::Ran(ran) => RunResult::Ran { ran },
        Ending::Installed => RunResult::Installed,
        Ending::Pruned(count) => RunResult::Pruned { count: count as f64 },
        Ending::Again(pause) => RunResult::Again { milliseconds: pause.as_secs_f64() * 1e3 },
        Ending::Raise(error) => RunResult::Raise { error: inbox_error(error).into() },
        Ending::Rethrow => RunResult::Rethrow,
    };
    (ending, run.lines.drain(..).map(|(level, text)| LogLine::new(level, text)).collect())
}

impl From<ThrownData> for Thrown {
    fn from(ThrownData { failure, message, timed_out }: ThrownData) -> Self {
        Self { failure: failure.into(), message, timed_out }
    }
}

fn handle(run: Run) -> External<RefCell<Run>> {
    External::new(RefCell::new(run))
}

fn dialect_and_style(dialect: &str, placeholder: Option<String>) -> Result<(Dialect, Style)> {
    let dialect: Dialect = dialect.parse().map_err(config)?;
    Ok((dialect, dialect.style(placeholder.as_deref()).map_err(config)?))
}

fn step(step: Step) -> StepData {
    match step {
        Step::Query(statement) => Either3::A((statement.sql, statement.params)),
        Step::Act(event) => Either3::B(event.into()),
        Step::Commit => Either3::C(true),
        Step::Rollback => Either3::C(false),
    }
}
