//! The store on embedded SQLite.
//!
//! The busiest statements say `OR ROLLBACK`. Any error undoes the whole transaction anyway, and without it SQLite
//! copies each page that a statement touches, so as to be able to undo that statement alone.

mod accept;
mod change;
mod claim;
mod columns;
mod counters;
pub(crate) mod fork;
mod history;
mod link;
mod location;
mod name;
mod operate;
mod presence;
mod schema;
mod subjects;
mod traces;
mod transfer;
mod work;

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use hookonce_core::{Event, FirstUse};

use self::link::Link;
pub(crate) use self::location::Location;
use self::transfer::Links;
use super::transfer::Transfer;
use super::{
    ChangeBatch, Exchange, ExchangeResult, Inserted, LongestRun, NewRow, PastAttempt, Pause, Payload,
    Presence, QuarantineLimit, QuarantineRow, Queue, RecordedHandlers, Result, Row, Selection, Sibling,
    SignatureRow, Store, Subject, SubjectKey, Tally, Total,
};
use crate::clock::{self, Micros};

/// How often an idle worker looks for another process's commit. A look reads shared memory, not the disk.
const WATCH_INTERVAL: Duration = Duration::from_millis(30);

pub(crate) struct Sqlite {
    /// Apart from the writer, so that an operator's question holds up no delivery.
    reader: Arc<Link>,
    writer: Arc<Link>,
    transfer: Links,
}

impl Sqlite {
    pub fn new(location: &Location) -> Self {
        let reader = Link::new(location);
        let writer = if matches!(location, Location::Memory) { reader.clone() } else { Link::new(location) };
        Self { transfer: Links { reader: reader.clone(), writer: writer.clone() }, reader, writer }
    }
}

impl Store for Sqlite {
    fn check(&self, deadline: Instant) -> Result<()> {
        let result = self.writer.read(deadline, |_| Ok(()));
        self.close();
        result
    }

    fn writers(&self) -> usize {
        1
    }

    fn insert(&self, rows: &[&NewRow], deadline: Instant) -> Result<Vec<Inserted>> {
        self.writer.write(deadline, |db| accept::insert(db, rows))
    }

    fn begin_batch(&self, key: &str, seed: &str, deadline: Instant) -> Result<String> {
        self.writer.write(deadline, |db| accept::begin_batch(db, key, seed))
    }

    fn end_batch(&self, key: &str, deadline: Instant) -> Result<()> {
        self.writer.write(deadline, |db| accept::end_batch(db, key))
    }

    fn use_signatures(&self, rows: &[SignatureRow], deadline: Instant) -> Result<Vec<FirstUse>> {
        self.writer.write(deadline, |db| accept::use_signatures(db, rows))
    }

    fn quarantine(
        &self,
        rows: &[QuarantineRow],
        limit: QuarantineLimit,
        deadline: Instant,
    ) -> Result<Vec<bool>> {
        self.writer.write(deadline, |db| accept::quarantine(db, rows, limit))
    }

    fn set_type_parts(&self, sources: &[(&str, bool)], deadline: Instant) -> Result<()> {
        self.writer.write(deadline, |db| work::set_type_parts(db, sources))
    }

    fn clock(&self, _: Instant) -> Result<Micros> {
        Ok(clock::now())
    }

    fn exchange(&self, exchange: &Exchange, deadline: Instant) -> Result<ExchangeResult> {
        self.writer.write(deadline, |db| work::exchange(db, exchange))
    }

    fn payloads(&self, seqs: &[i64], whole: bool, deadline: Instant) -> Result<Vec<Payload>> {
        self.reader.read(deadline, |db| {
            seqs.iter().filter_map(|&seq| work::payload(db, seq, whole).transpose()).collect()
        })
    }

    fn siblings(
        &self,
        keys: &[SubjectKey],
        most_tied: usize,
        deadline: Instant,
    ) -> Result<Vec<Vec<Sibling>>> {
        self.reader.read(deadline, |db| subjects::siblings(db, keys, most_tied))
    }

    fn blocked_subjects(
        &self,
        after: Option<SubjectKey>,
        most: usize,
        deadline: Instant,
    ) -> Result<Vec<Subject>> {
        self.reader.read(deadline, |db| subjects::blocked(db, after, most))
    }

    fn record_presence(&self, presence: &Presence, deadline: Instant) -> Result<()> {
        self.writer.write(deadline, |db| presence::record(db, presence))
    }

    fn recorded_handlers(&self, deadline: Instant) -> Result<RecordedHandlers> {
        self.reader.read(deadline, |db| presence::handlers(db))
    }

    fn history(&self, seq: i64, id: &str, deadline: Instant) -> Result<Vec<PastAttempt>> {
        self.reader.read(deadline, |db| history::read(db, seq, id))
    }

    fn longest_runs(&self, deadline: Instant) -> Result<Vec<LongestRun>> {
        self.reader.read(deadline, |db| work::longest_runs(db))
    }

    fn watch(&self, seen: i64, patience: Duration) -> i64 {
        let until = Instant::now() + patience;
        loop {
            thread::sleep(WATCH_INTERVAL);
            let version = self.writer.data_version().unwrap_or(seen);
            if version != seen || Instant::now() >= until {
                return version;
            }
        }
    }

    fn queues(&self, selection: &Selection, deadline: Instant) -> Result<Vec<Queue>> {
        self.reader.read(deadline, |db| operate::queues(db, selection))
    }

    fn select(&self, selection: &Selection, limit: usize, deadline: Instant) -> Result<Vec<Row>> {
        self.reader.read(deadline, |db| operate::select(db, selection, limit))
    }

    fn event(&self, seq: i64, deadline: Instant) -> Result<Option<Event>> {
        self.reader.read(deadline, |db| Ok(work::payload(db, seq, true)?.map(|payload| payload.event)))
    }

    fn change(&self, batch: &ChangeBatch, deadline: Instant) -> Result<u64> {
        self.writer.write(deadline, |db| change::change(db, batch))
    }

    fn unfinished_replay(&self, key: &str, deadline: Instant) -> Result<Option<Micros>> {
        self.reader.read(deadline, |db| change::unfinished_replay(db, key))
    }

    fn set_unfinished_replay(&self, key: &str, began_at: Option<Micros>, deadline: Instant) -> Result<()> {
        self.writer.write(deadline, |db| change::set_unfinished_replay(db, key, began_at))
    }

    fn tally(&self, tallies: &[Tally], forget_before: Micros, deadline: Instant) -> Result<()> {
        self.writer.write(deadline, |db| counters::add(db, tallies, forget_before))
    }

    fn totals(&self, selection: &Selection, deadline: Instant) -> Result<Vec<Total>> {
        self.reader.read(deadline, |db| counters::totals(db, selection))
    }

    fn activity(
        &self,
        source: Option<&str>,
        since: Micros,
        deadline: Instant,
    ) -> Result<Vec<(Micros, String, u64)>> {
        self.reader.read(deadline, |db| counters::activity(db, source, since))
    }

    fn recent_verdicts(&self, since: Micros, deadline: Instant) -> Result<Vec<(String, String, u64)>> {
        self.reader.read(deadline, |db| counters::recent_verdicts(db, since))
    }

    fn set_paused(&self, pause: &Pause, paused: bool, deadline: Instant) -> Result<()> {
        self.writer.write(deadline, |db| operate::set_paused(db, pause, paused))
    }

    fn pauses(&self, deadline: Instant) -> Result<Vec<Pause>> {
        self.reader.read(deadline, |db| operate::pauses(db))
    }

    fn transfer(&self) -> &dyn Transfer {
        &self.transfer
    }

    fn clear_traces(&self, patience: Duration) -> Result<bool> {
        traces::clear(&self.reader, &self.writer, patience)
    }

    fn close(&self) {
        // SQLite locks through whichever of the two opened first, and that lock can keep the last one to close
        // from folding the log into the file. A connection that is alone always can.
        if self.reader.release() & self.writer.release() {
            let _ = self.writer.read(Instant::now() + WATCH_INTERVAL, |_| Ok(()));
            self.writer.release();
        }
    }
}
