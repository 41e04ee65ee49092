//! The store's interface, phrased as the inbox's operations. A store holds SQL and decides nothing.

pub(crate) mod change;
mod exchange;
pub(crate) mod history;
mod location;
mod migration;
pub(crate) mod postgres;
mod presence;
mod quarantine;
pub(crate) mod record;
mod rows;
pub(crate) mod sqlite;
pub(crate) mod state;
mod subjects;
pub(crate) mod transfer;

use std::time::{Duration, Instant};

use hookonce_core::{Event, FirstUse};

pub(crate) use self::change::{BEHIND_ALL, BEHIND_RETRIES, ChangeBatch};
pub(crate) use self::exchange::*;
pub(crate) use self::history::*;
pub(crate) use self::location::Location;
pub(crate) use self::presence::*;
pub(crate) use self::quarantine::*;
pub(crate) use self::rows::*;
pub(crate) use self::state::Stage;
use self::state::sql;
pub(crate) use self::subjects::*;
use self::transfer::Transfer;
use crate::StoreError;
use crate::clock::Micros;

pub(crate) type Result<T> = std::result::Result<T, StoreError>;

/// The schema that this build writes. A database also records the oldest format that can still use it.
pub(crate) const FORMAT: i64 = 2;

/// A method that writes is one durable transaction. Each gives up at its deadline, and connects again by
/// itself after a failure.
pub(crate) trait Store: Send + Sync {
    /// Connects and migrates, and leaves no connection or thread behind, as the process may fork next. Only a
    /// migration that is still under way goes on.
    fn check(&self, deadline: Instant) -> Result<()>;

    /// How many commits of new events are worth having under way at once.
    fn writers(&self) -> usize;

    /// Stores as `Ready` each row whose identity is new, and answers in the rows' order. Of two rows with one
    /// identity the first is the new one. A windowed row is known while a row with its key, or with its
    /// former key, is younger than the window. A row with `shared_as` comes only with others of its batch.
    fn insert(&self, rows: &[&NewRow], deadline: Instant) -> Result<Vec<Inserted>>;

    /// Records a batch as unfinished, unless it is already, and gives the seed that is on record.
    fn begin_batch(&self, key: &str, seed: &str, deadline: Instant) -> Result<String>;

    fn end_batch(&self, key: &str, deadline: Instant) -> Result<()>;

    /// Records each signature that is new, forgets those that have expired, and gives the first use of each.
    fn use_signatures(&self, rows: &[SignatureRow], deadline: Instant) -> Result<Vec<FirstUse>>;

    /// Keeps each, with its reason, while there is room. True if it is there now, also from earlier.
    fn quarantine(
        &self,
        rows: &[QuarantineRow],
        limit: QuarantineLimit,
        deadline: Instant,
    ) -> Result<Vec<bool>>;

    /// Records, by the source's name, whether its types have parts.
    fn set_type_parts(&self, sources: &[(&str, bool)], deadline: Instant) -> Result<()>;

    /// The time that leases go by.
    fn clock(&self, deadline: Instant) -> Result<Micros>;

    /// All that a worker has to write and to ask, in one commit.
    fn exchange(&self, exchange: &Exchange, deadline: Instant) -> Result<ExchangeResult>;

    /// Of those of the events that have one, in any order. Unless `whole`, each is only the event's name and digest.
    /// An event's position may be left out, as its siblings have it.
    fn payloads(&self, seqs: &[i64], whole: bool, deadline: Instant) -> Result<Vec<Payload>>;

    /// For each of the subjects, which all differ, its events as they stand at one moment: the early ones, and those
    /// that are running. Of each type, it also has those with the first and the last position in each other unfinished
    /// stage, and with the last among those that have ended, up to `most_tied` for each. An event may come twice.
    fn siblings(&self, keys: &[SubjectKey], most_tied: usize, deadline: Instant)
    -> Result<Vec<Vec<Sibling>>>;

    /// In the order of their keys.
    fn blocked_subjects(
        &self,
        after: Option<SubjectKey>,
        most: usize,
        deadline: Instant,
    ) -> Result<Vec<Subject>>;

    /// Records the worker and these of its handlers as seen now, and forgets those that were seen too long ago.
    fn record_presence(&self, presence: &Presence, deadline: Instant) -> Result<()>;

    fn recorded_handlers(&self, deadline: Instant) -> Result<RecordedHandlers>;

    /// Oldest first. It is empty if the event does not have this id.
    fn history(&self, seq: i64, id: &str, deadline: Instant) -> Result<Vec<PastAttempt>>;

    fn longest_runs(&self, deadline: Instant) -> Result<Vec<LongestRun>>;

    /// Waits up to `patience` for a sign that another process has made events ready, and returns a number
    /// that differs from `seen` if there was one. It only speeds up polling: a sign may be false, or missed.
    fn watch(&self, seen: i64, patience: Duration) -> i64;

    /// The non-empty queues of the selection's source and environment, at a cost that does not grow with them.
    fn queues(&self, selection: &Selection, deadline: Instant) -> Result<Vec<Queue>>;

    /// In the selection's order.
    fn select(&self, selection: &Selection, limit: usize, deadline: Instant) -> Result<Vec<Row>>;

    /// `None` once the body is erased.
    fn event(&self, seq: i64, deadline: Instant) -> Result<Option<Event>>;

    /// Changes those of the events whose stage allows it, and counts them.
    fn change(&self, batch: &ChangeBatch, deadline: Instant) -> Result<u64>;

    /// When the replay with this key began, if it has not ended.
    fn unfinished_replay(&self, key: &str, deadline: Instant) -> Result<Option<Micros>>;

    /// Records its beginning, unless one is on record, or with `None` its end.
    fn set_unfinished_replay(&self, key: &str, began_at: Option<Micros>, deadline: Instant) -> Result<()>;

    /// Adds to the totals and the activity, and forgets the activity from before `forget_before`.
    fn tally(&self, tallies: &[Tally], forget_before: Micros, deadline: Instant) -> Result<()>;

    fn totals(&self, selection: &Selection, deadline: Instant) -> Result<Vec<Total>>;

    /// Deliveries as (minute's start, verdict kind, count).
    fn activity(
        &self,
        source: Option<&str>,
        since: Micros,
        deadline: Instant,
    ) -> Result<Vec<(Micros, String, u64)>>;

    /// The same deliveries as (source, verdict kind, count).
    fn recent_verdicts(&self, since: Micros, deadline: Instant) -> Result<Vec<(String, String, u64)>>;

    /// Pauses or resumes.
    fn set_paused(&self, pause: &Pause, paused: bool, deadline: Instant) -> Result<()>;

    fn pauses(&self, deadline: Instant) -> Result<Vec<Pause>>;

    fn transfer(&self) -> &dyn Transfer;

    /// Overwrites what erased rows have left in its files, where that is in its power. False if it should have been,
    /// and was not. `patience` is for each step.
    fn clear_traces(&self, patience: Duration) -> Result<bool>;

    /// Lets go of the connections.
    fn close(&self);
}

/// Refuses a database that a later release has changed beyond what this one can use.
pub(crate) fn check_format(usable_from: i64) -> Result<()> {
    if usable_from > FORMAT {
        return Err(StoreError::setup(format!(
            "this inbox needs a hookonce that knows format {usable_from}, and this one knows {FORMAT}: upgrade hookonce"
        )));
    }
    Ok(())
}
