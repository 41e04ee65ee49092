//! The ledger: an event's receipt and its business action in the application's own transaction.
//!
//! A Rust connection cannot join the application's transaction, so nothing here does I/O. Each call gives a
//! [`Run`], which tells a binding what to send through the application's driver and decides what the answers
//! mean. `transaction.rs` holds an event's whole way.

mod dialect;
mod fault;
mod guard;
mod mark;
mod port;
mod receipt;
mod run;
mod settings;
mod transaction;
mod upkeep;
mod versions;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use dialect::{Dialect, SQLITE_PRAGMAS, Statement, Style, retune_sqlite};
pub use fault::Thrown;
use hookonce_core::limits::{MAX_NAME, MAX_STORE_TIMEOUT};
use hookonce_core::{ConfigError, Event, Request, Source, Unusable, Verdict, Verified};
pub use port::{Answer, Step};
use run::Task;
pub use run::{Ending, Run};
use transaction::Entry;
use upkeep::Sweep;

use self::settings::Settings;
use crate::intake::received::SetAside;
use crate::options::{instant, positive_seconds};
use crate::{clock, retention};

#[derive(Clone)]
pub struct Ledger(Arc<Settings>);

impl Ledger {
    /// An event gets one action in a `scope`. `store_timeout` is in seconds, and its default is the inbox's.
    pub fn new(scope: Option<String>, store_timeout: Option<f64>) -> Result<Self, ConfigError> {
        let scope = scope.unwrap_or_else(|| "default".to_owned());
        if scope.is_empty() || scope.len() > MAX_NAME || scope.contains(char::is_control) {
            return Err(ConfigError::new(format!(
                "scope must be a name of 1 to {MAX_NAME} bytes, with no control character"
            )));
        }
        let store_timeout = positive_seconds("store_timeout", store_timeout)?;
        Ok(Self(Arc::new(Settings { scope, store_timeout, checked: AtomicBool::new(false) })))
    }

    /// Judges a request. An authentic one's events are then recorded in one transaction. With `latest`, here and
    /// below, an event has no action if a later one of its subject has had one in this scope.
    pub fn receive(&self, source: &Source, request: &Request, latest: bool) -> Result<Run, ConfigError> {
        if latest {
            source.check_latest(&[])?;
        }
        let admission = source.admit(request)?;
        let unusable = |item: &Unusable| SetAside {
            reason: item.reason.code(),
            event_id: String::new(),
            event_type: None,
            is_kept: false,
        };
        let signature = admission.signature_use.map(|signature| (source.clone(), signature));
        let receive = |mut verified: Verified, signature| {
            let (events, now) = (verified.events.drain(..).collect(), clock::from_seconds(request.now));
            let entry = Entry { ledger: self.0.clone(), events, signature, now, is_delivery: true, latest };
            Task::Receive(source.clone(), verified, entry)
        };
        let task = match admission.verdict {
            Verdict::Verified(verified) => receive(verified, signature),
            // An unwanted event uses its signature up too.
            Verdict::Ignored if signature.is_some() => {
                receive(Verified { events: Vec::new(), batched: false, secret_index: None }, signature)
            }
            verdict => Task::Reply(source.clone(), verdict),
        };
        let is_rejected = matches!(task, Task::Reply(_, Verdict::Rejected(_)));
        let mut run = Run::new(task, self.0.store_timeout.unwrap_or_else(|| source.store_timeout()));
        run.set_aside.extend(admission.unusable.iter().filter(|_| !is_rejected).map(unusable));
        Ok(run)
    }

    /// Records an event in a transaction of the ledger's own.
    pub fn handle(&self, event: Event, latest: bool) -> Result<Run, ConfigError> {
        Ok(self.run(Task::Handle(self.entry(event, latest)?)))
    }

    /// Records an event in the caller's transaction.
    pub fn once(&self, event: Event, latest: bool) -> Result<Run, ConfigError> {
        Ok(self.run(Task::Once(self.entry(event, latest)?)))
    }

    /// With `latest`, it makes the table of versions too.
    pub fn install(&self, latest: bool) -> Run {
        self.run(Task::Install { latest })
    }

    /// Removes this scope's receipts of `source` from before a time in Unix seconds, under the horizon rule.
    pub fn prune(&self, source: &Source, before: Option<f64>) -> Result<Run, ConfigError> {
        let before = instant("before", before)?
            .ok_or_else(|| ConfigError::new("prune needs `before`: the time from which receipts are kept"))?;
        let keep = clock::to_duration(clock::now() - before);
        retention::check_horizon("prune", source.name(), source.profile().horizon(), keep)?;
        Ok(self.run(Task::Prune(Sweep::new(self.0.clone(), source.clone(), before))))
    }

    fn run(&self, task: Task) -> Run {
        Run::new(task, self.0.store_timeout.unwrap_or(MAX_STORE_TIMEOUT))
    }

    fn entry(&self, event: Event, latest: bool) -> Result<Entry, ConfigError> {
        if latest {
            event.check_latest()?;
        }
        let signature =
            event.judged_by.clone().and_then(|judged| Some((judged.source, judged.signature_use?)));
        Ok(Entry {
            ledger: self.0.clone(),
            events: [event].into(),
            signature,
            now: clock::now(),
            is_delivery: false,
            latest,
        })
    }
}
