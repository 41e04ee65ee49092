//! Changes many events in small commits, so that deliveries and claims get through in between.

use std::collections::VecDeque;

use data_encoding::HEXLOWER;
use hookonce_core::suffixed;
use serde::Serialize;

use crate::clock::{self, Micros};
use crate::engine::Engine;
use crate::search::{PAGE, Search};
use crate::store::{ChangeBatch, Row, Stage};
use crate::{Change, store};

const CHANGE_BATCH: usize = 250;
const CHANGE_BATCH_BYTES: u64 = 16 << 20;

/// What a change did, or would do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Changed {
    pub count: u64,
    /// Left out of a replay or a retry, because their body is gone.
    pub without_body: u64,
    /// Left out of a replay, because the interrupted replay that it continues had queued them. Or left out of a
    /// release, because a copy with the same body was released before.
    pub already: u64,
}

/// A change under way.
pub(crate) struct Changing<'a> {
    change: Change,
    search: Search<'a>,
    /// For a replay that continues another, when that one began.
    began_at: Micros,
    /// Read, and to be changed.
    rows: VecDeque<Row>,
    pub changed: Changed,
}

impl<'a> Changing<'a> {
    pub fn new(change: Change, search: Search<'a>, began_at: Micros) -> Self {
        Self { change, search, began_at, rows: VecDeque::new(), changed: Changed::default() }
    }

    /// Makes at most one commit, and gives the events that it was about. `None` at the end.
    pub fn step(&mut self, engine: &Engine) -> store::Result<Option<Vec<i64>>> {
        if self.rows.is_empty() && !self.read(engine)? {
            return Ok(None);
        }
        let batch = self.next_batch();
        if !batch.seqs.is_empty() {
            let count = engine.store.change(&batch, engine.deadline())?;
            self.changed.count += count;
            self.changed.already += (batch.new_ids.len() as u64).saturating_sub(count);
        }
        Ok(Some(batch.seqs))
    }

    /// Counts what the steps would do.
    pub fn preview(mut self, engine: &Engine) -> store::Result<Changed> {
        while self.read(engine)? {
            self.changed.count += self.rows.drain(..).count() as u64;
        }
        Ok(self.changed)
    }

    /// False at the end.
    fn read(&mut self, engine: &Engine) -> store::Result<bool> {
        let Some(rows) = self.search.next_page(engine, PAGE)? else { return Ok(false) };
        let (now, own_times) = (clock::now(), self.began_at..=self.now());
        for row in rows {
            let has_body = row.context.is_some();
            match self.change {
                Change::Replay if row.changed_at.is_some_and(|at| own_times.contains(&at)) => {
                    self.changed.already += 1
                }
                Change::Replay | Change::Retry if !has_body => self.changed.without_body += 1,
                Change::Retry if row.stage == Stage::Waiting && row.due_at <= Some(now) => {}
                Change::Erase if !has_body => {}
                _ => self.rows.push_back(row),
            }
        }
        Ok(true)
    }

    /// The machine that began a replay may have a clock ahead of this one.
    fn now(&self) -> Micros {
        clock::now().max(self.began_at)
    }

    fn next_batch(&mut self) -> ChangeBatch {
        let (change, began_at, now) = (self.change, self.began_at, self.now());
        let mut batch = ChangeBatch { now, began_at, ..ChangeBatch::new(change, Vec::new()) };
        let mut bytes = 0;
        while batch.seqs.len() < CHANGE_BATCH
            && bytes <= CHANGE_BATCH_BYTES
            && let Some(row) = self.rows.pop_front()
        {
            batch.push(&row);
            batch.new_ids.extend((change == Change::Release).then(|| released_id(&row)));
            bytes += if row.context.is_some() { row.size } else { 0 };
        }
        batch
    }
}

/// It follows from the body, so a copy that is quarantined and released again does not run again.
fn released_id(row: &Row) -> String {
    let key = if row.id.is_empty() { "released" } else { &row.id };
    suffixed(key, &HEXLOWER.encode(&row.digest[..row.digest.len().min(8)]))
}
