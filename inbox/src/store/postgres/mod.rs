//! The store on PostgreSQL. Each call is one transaction in one round trip, and leaves nothing in the session.

mod accept;
mod address;
mod change;
mod claim;
mod connection;
mod counters;
mod failure;
mod history;
mod notify;
mod operate;
mod pieces;
mod pool;
mod presence;
pub(crate) mod schema;
mod statement;
mod subjects;
mod transfer;
mod work;

use std::sync::Arc;
use std::time::{Duration, Instant};

use hookonce_core::{Event, FirstUse};

pub(crate) use self::address::location::Location;
pub(crate) use self::address::notation::is_postgres;
use self::notify::Notifier;
use self::pool::Pool;
use self::transfer::Connections;
use super::transfer::Transfer;
use super::{
    ChangeBatch, Exchange, ExchangeResult, Inserted, LongestRun, NewRow, PastAttempt, Pause, Payload,
    Presence, QuarantineLimit, QuarantineRow, Queue, RecordedHandlers, Result, Row, Selection, Sibling,
    SignatureRow, Stage, Store, Subject, SubjectKey, Tally, Total,
};
use crate::clock::Micros;

/// One commit is prepared while the other is synced. More would only make each smaller.
const WRITERS: usize = 2;
/// How long `close` waits to tell other processes of its last events.
const LAST_WORD: Duration = Duration::from_millis(250);

pub(crate) struct Postgres {
    pool: Arc<Pool>,
    notifier: Arc<Notifier>,
    transfer: Connections,
}

impl Postgres {
    pub fn new(location: &Location) -> Self {
        let pool = Arc::new(Pool::new(location));
        let notifier = Notifier::new(pool.clone());
        Self { transfer: Connections { pool: pool.clone(), notifier: notifier.clone() }, notifier, pool }
    }
}

impl Store for Postgres {
    fn check(&self, deadline: Instant) -> Result<()> {
        self.pool.connect(deadline).map(drop)
    }

    fn writers(&self) -> usize {
        WRITERS
    }

    fn insert(&self, rows: &[&NewRow], deadline: Instant) -> Result<Vec<Inserted>> {
        let inserted = accept::insert(&self.pool, rows, deadline)?;
        self.notifier.announce(inserted.iter().filter(|row| matches!(row, Inserted::New)).count());
        Ok(inserted)
    }

    fn begin_batch(&self, key: &str, seed: &str, deadline: Instant) -> Result<String> {
        accept::begin_batch(&self.pool, key, seed, deadline)
    }

    fn end_batch(&self, key: &str, deadline: Instant) -> Result<()> {
        accept::end_batch(&self.pool, key, deadline)
    }

    fn use_signatures(&self, rows: &[SignatureRow], deadline: Instant) -> Result<Vec<FirstUse>> {
        accept::use_signatures(&self.pool, rows, deadline)
    }

    fn quarantine(
        &self,
        rows: &[QuarantineRow],
        limit: QuarantineLimit,
        deadline: Instant,
    ) -> Result<Vec<bool>> {
        accept::quarantine(&self.pool, rows, limit, deadline)
    }

    fn set_type_parts(&self, sources: &[(&str, bool)], deadline: Instant) -> Result<()> {
        work::set_type_parts(&self.pool, sources, deadline)
    }

    fn clock(&self, deadline: Instant) -> Result<Micros> {
        work::clock(&self.pool, deadline)
    }

    fn exchange(&self, exchange: &Exchange, deadline: Instant) -> Result<ExchangeResult> {
        let result = work::exchange(&self.pool, exchange, deadline)?;
        self.notifier.announce(
            exchange.transitions.iter().filter(|transition| transition.stage == Stage::Ready).count()
                + result.awoken,
        );
        Ok(result)
    }

    fn payloads(&self, seqs: &[i64], whole: bool, deadline: Instant) -> Result<Vec<Payload>> {
        work::payloads(&self.pool, seqs, whole, deadline)
    }

    fn siblings(
        &self,
        keys: &[SubjectKey],
        most_tied: usize,
        deadline: Instant,
    ) -> Result<Vec<Vec<Sibling>>> {
        subjects::siblings(&self.pool, keys, most_tied, deadline)
    }

    fn blocked_subjects(
        &self,
        after: Option<SubjectKey>,
        most: usize,
        deadline: Instant,
    ) -> Result<Vec<Subject>> {
        subjects::blocked(&self.pool, after, most, deadline)
    }

    fn record_presence(&self, presence: &Presence, deadline: Instant) -> Result<()> {
        presence::record(&self.pool, presence, deadline)
    }

    fn recorded_handlers(&self, deadline: Instant) -> Result<RecordedHandlers> {
        presence::handlers(&self.pool, deadline)
    }

    fn history(&self, seq: i64, id: &str, deadline: Instant) -> Result<Vec<PastAttempt>> {
        history::read(&self.pool, seq, id, deadline)
    }

    fn longest_runs(&self, deadline: Instant) -> Result<Vec<LongestRun>> {
        work::longest_runs(&self.pool, deadline)
    }

    fn watch(&self, seen: i64, patience: Duration) -> i64 {
        self.notifier.watch(seen, patience)
    }

    fn queues(&self, selection: &Selection, deadline: Instant) -> Result<Vec<Queue>> {
        operate::queues(&self.pool, selection, deadline)
    }

    fn select(&self, selection: &Selection, limit: usize, deadline: Instant) -> Result<Vec<Row>> {
        operate::select(&self.pool, selection, limit, deadline)
    }

    fn event(&self, seq: i64, deadline: Instant) -> Result<Option<Event>> {
        operate::event(&self.pool, seq, deadline)
    }

    fn change(&self, batch: &ChangeBatch, deadline: Instant) -> Result<u64> {
        let changed = change::change(&self.pool, batch, deadline)?;
        self.notifier.announce(if batch.change.queues_events() {
            changed as usize
        } else {
            batch.handovers.len()
        });
        Ok(changed)
    }

    fn unfinished_replay(&self, key: &str, deadline: Instant) -> Result<Option<Micros>> {
        change::unfinished_replay(&self.pool, key, deadline)
    }

    fn set_unfinished_replay(&self, key: &str, began_at: Option<Micros>, deadline: Instant) -> Result<()> {
        change::set_unfinished_replay(&self.pool, key, began_at, deadline)
    }

    fn tally(&self, tallies: &[Tally], forget_before: Micros, deadline: Instant) -> Result<()> {
        counters::add(&self.pool, tallies, forget_before, deadline)
    }

    fn totals(&self, selection: &Selection, deadline: Instant) -> Result<Vec<Total>> {
        counters::totals(&self.pool, selection, deadline)
    }

    fn activity(
        &self,
        source: Option<&str>,
        since: Micros,
        deadline: Instant,
    ) -> Result<Vec<(Micros, String, u64)>> {
        counters::activity(&self.pool, source, since, deadline)
    }

    fn recent_verdicts(&self, since: Micros, deadline: Instant) -> Result<Vec<(String, String, u64)>> {
        counters::recent_verdicts(&self.pool, since, deadline)
    }

    fn set_paused(&self, pause: &Pause, paused: bool, deadline: Instant) -> Result<()> {
        operate::set_paused(&self.pool, pause, paused, deadline)?;
        self.notifier.announce(usize::from(!paused));
        Ok(())
    }

    fn pauses(&self, deadline: Instant) -> Result<Vec<Pause>> {
        operate::pauses(&self.pool, deadline)
    }

    fn transfer(&self) -> &dyn Transfer {
        &self.transfer
    }

    fn clear_traces(&self, _: Duration) -> Result<bool> {
        Ok(true)
    }

    fn close(&self) {
        self.notifier.close(Instant::now() + LAST_WORD);
        self.pool.close();
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.notifier.close(Instant::now());
    }
}
