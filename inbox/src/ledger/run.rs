//! One call of a ledger, as a binding drives it, and what the call gives in the end.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use hookonce_core::{DeferReason, Event, Source, StoreOutcome, Verdict, Verified};

use super::dialect::{Dialect, Style};
use super::fault::{Fault, Thrown};
use super::port::{Answer, Mailbox, Port, Step};
use super::receipt::Recorded;
use super::transaction::Entry;
use super::upkeep::Sweep;
use super::{transaction, upkeep};
use crate::intake::received::SetAside;
use crate::log::Line;
use crate::sync::lock;
use crate::{Error, Level, Received};

/// Open a transaction and call `begin`; do each step and tell `next`; leave the transaction and call `finish`.
pub struct Run {
    task: Task,
    timeout: Duration,
    started: Instant,
    mailbox: Arc<Mutex<Mailbox>>,
    work: Option<Work>,
    result: Option<Result<Progress, Fault>>,
    /// A ledger has no quarantine, so the log is the only trace of these.
    pub(super) set_aside: Vec<SetAside>,
    /// For the log, once the call has ended.
    pub lines: Vec<(Level, Line)>,
}

pub enum Ending {
    Verdict(Source, Verdict),
    /// Whether the action ran.
    Ran(bool),
    Installed,
    Pruned(u64),
    /// Pause this long, so that other writers get their turn, and run another transaction.
    Again(Duration),
    Raise(Error),
    /// Let the first exception through.
    Rethrow,
}

#[derive(Clone)]
pub(super) enum Task {
    /// Judging alone gave the verdict.
    Reply(Source, Verdict),
    /// The entry holds the events meanwhile.
    Receive(Source, Verified, Entry),
    Handle(Entry),
    Once(Entry),
    Install {
        latest: bool,
    },
    Prune(Sweep),
}

enum Progress {
    Recorded(Vec<Recorded>),
    Installed,
    Swept(Sweep),
}

type Work = Pin<Box<dyn Future<Output = Result<Progress, Fault>> + Send + Sync>>;

impl Run {
    pub(super) fn new(task: Task, timeout: Duration) -> Self {
        let (started, mailbox) = (Instant::now(), Arc::default());
        Self {
            task,
            timeout,
            started,
            mailbox,
            work: None,
            result: None,
            set_aside: Vec::new(),
            lines: Vec::new(),
        }
    }

    /// If not, call `finish` at once.
    pub fn needs_database(&self) -> bool {
        !matches!(self.task, Task::Reply(..))
    }

    /// What is left of the timeout, for a connection and then for a lock.
    pub fn time_left(&self) -> Duration {
        self.timeout.saturating_sub(self.started.elapsed())
    }

    pub fn begin(&mut self, dialect: Dialect, style: Style) -> Step {
        let (task, timeout) = (self.task.clone(), self.time_left());
        let mut port = Port::new(dialect, style, self.mailbox.clone());
        // A driver may try its transaction again, as after a serialization failure.
        (*lock(&self.mailbox), self.result) = Default::default();
        self.work = Some(Box::pin(async move {
            let port = &mut port;
            match task {
                Task::Reply(..) => Ok(Progress::Recorded(Vec::new())),
                Task::Receive(_, _, entry) | Task::Handle(entry) => {
                    transaction::own(port, &entry, timeout).await.map(Progress::Recorded)
                }
                Task::Once(entry) => transaction::join(port, &entry).await.map(Progress::Recorded),
                Task::Install { latest } => upkeep::install(port, latest).await.map(|()| Progress::Installed),
                Task::Prune(sweep) => sweep.advance(port).await.map(Progress::Swept),
            }
        }));
        self.poll()
    }

    pub fn next(&mut self, answer: Answer) -> Step {
        lock(&self.mailbox).answer = Some(answer);
        self.poll()
    }

    /// `thrown` is what the driver threw while it opened or left the transaction. Success needs both that
    /// every step was done and that the driver committed.
    pub fn finish(&mut self, thrown: Option<Thrown>) -> Ending {
        self.work = None;
        let result = match (self.result.take(), thrown) {
            (Some(Err(fault)), _) => Err(fault),
            (_, Some(thrown)) => Err(Fault::of_statement(thrown)),
            (Some(done), None) => done,
            (None, None) => {
                Err(Fault::Misuse("the driver's `transaction` ended before the ledger's work did"))
            }
        };
        match (std::mem::replace(&mut self.task, Task::Install { latest: false }), result) {
            (Task::Reply(source, verdict), _) => self.verdict(source, verdict, ""),
            (Task::Receive(source, verified, _), Ok(Progress::Recorded(recorded))) => {
                self.settle(source, verified, recorded)
            }
            (Task::Receive(source, ..), Err(Fault::Deferred)) => {
                self.verdict(source, Verdict::Deferred(DeferReason::NotYet), "")
            }
            (Task::Receive(source, ..), Err(fault)) if !matches!(fault, Fault::Misuse(_)) => {
                let (message, stack) = fault.describe();
                self.verdict(source, Verdict::Unavailable { message }, stack)
            }
            (_, Err(fault)) => fault.into_error().map_or(Ending::Rethrow, Ending::Raise),
            (_, Ok(Progress::Recorded(recorded))) => {
                Ending::Ran(recorded.into_iter().any(|one| self.ran(one)))
            }
            (_, Ok(Progress::Installed)) => Ending::Installed,
            (_, Ok(Progress::Swept(sweep))) if sweep.through.is_none() => Ending::Pruned(sweep.pruned),
            (_, Ok(Progress::Swept(sweep))) => {
                let pause = self.started.elapsed();
                (self.task, self.started) = (Task::Prune(sweep), Instant::now() + pause);
                Ending::Again(pause)
            }
        }
    }

    fn poll(&mut self) -> Step {
        let Some(work) = &mut self.work else { return Step::Rollback };
        match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Pending => lock(&self.mailbox).step.take().expect("the work waits only for a step"),
            Poll::Ready(result) => {
                let step = if result.is_ok() { Step::Commit } else { Step::Rollback };
                (self.work, self.result) = (None, Some(result));
                step
            }
        }
    }

    fn ran(&mut self, Recorded { event, outcome, set_aside, .. }: Recorded) -> bool {
        self.log_skipped(&event, &outcome);
        if let Some((judged, changed)) = event.judged_by.zip(set_aside) {
            self.set_aside.push(changed);
            self.log(&judged.source, Verdict::Duplicate { event_id: event.id }, "");
        }
        outcome == StoreOutcome::New
    }

    fn settle(&mut self, source: Source, mut verified: Verified, recorded: Vec<Recorded>) -> Ending {
        let mut outcomes = Vec::new();
        for Recorded { event, outcome, set_aside, .. } in recorded {
            self.log_skipped(&event, &outcome);
            self.set_aside.extend(set_aside);
            verified.events.push(Event { window: None, ..event });
            outcomes.push(outcome);
        }
        let verdict = source.settle(verified, outcomes);
        self.verdict(source, verdict, "")
    }

    fn log_skipped(&mut self, event: &Event, outcome: &StoreOutcome) {
        let (level, what) = match outcome {
            StoreOutcome::Discarded => (Level::Warning, "was discarded by its action"),
            StoreOutcome::Superseded => {
                (Level::Info, "had no action: a later event of its subject has had one")
            }
            _ => return,
        };
        self.lines.push((level, Line::of_event(event, None, what)));
    }

    fn verdict(&mut self, source: Source, verdict: Verdict, stack: &str) -> Ending {
        let verdict = self.log(&source, verdict, stack);
        Ending::Verdict(source, verdict)
    }

    fn log(&mut self, source: &Source, verdict: Verdict, stack: &str) -> Verdict {
        let received = Received { verdict, set_aside: std::mem::take(&mut self.set_aside) };
        let line = received.log_line_with(source, |_| "not kept, as a ledger has no quarantine");
        self.lines.extend(line.map(|(level, line)| {
            (level, Line { text: format!("{}\n{stack}", line.text).trim_end().to_owned(), ..line })
        }));
        received.verdict
    }
}
