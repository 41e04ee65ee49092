//! Counts verdicts in memory and writes them at most once a second, so that forged requests cost no commit each.

use std::collections::HashMap;
use std::mem;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use hookonce_core::{Source, Verdict};

use crate::clock::{self, Micros};
use crate::store::{Store, Tally, Total};
use crate::sync::lock;

pub(crate) const FLUSH_INTERVAL: Duration = Duration::from_secs(1);
const MINUTE: Micros = 60_000_000;
const KEEP_ACTIVITY: Micros = 8 * 24 * 60 * MINUTE;
/// Bounds the memory while the store is down, or while requests name ever new tenants.
const MOST_UNWRITTEN: usize = 10_000;

#[derive(Default)]
pub(crate) struct Tallies {
    unwritten: Mutex<HashMap<Key, Tally>>,
    /// Held through a flush, so that a second one returns only when the first one's counts are stored too.
    flushing: Mutex<()>,
}

/// Source, environment, kind, reason and minute.
type Key = (String, String, &'static str, &'static str, Micros);

impl Tallies {
    /// True if this is the first count since the last flush, so that the caller must see to the next.
    pub fn count(&self, source: &Source, verdict: &Verdict) -> bool {
        let now = clock::now();
        let minute = now - now % MINUTE;
        let reason = if let Verdict::Rejected(rejection) = verdict { rejection.reason.code() } else { "" };
        let key = (source.name().to_owned(), source.environment().to_owned(), verdict.kind(), reason, minute);
        let mut unwritten = lock(&self.unwritten);
        if let Some(tally) = unwritten.get_mut(&key) {
            tally.total.count += 1;
            tally.total.last_at = now;
            return false;
        }
        if unwritten.len() < MOST_UNWRITTEN {
            let total = Total {
                source: key.0.clone(),
                environment: key.1.clone(),
                kind: key.2.to_owned(),
                reason: reason.to_owned(),
                count: 1,
                last_at: now,
                horizon: source.profile().horizon().map(clock::span),
            };
            unwritten.insert(key, Tally { total, minute });
        }
        unwritten.len() == 1
    }

    /// False if the store failed; the counts are then kept for the next flush.
    pub fn flush(&self, store: &dyn Store, deadline: Instant) -> bool {
        let _flushing = lock(&self.flushing);
        let (keys, tallies): (Vec<_>, Vec<_>) = mem::take(&mut *lock(&self.unwritten)).into_iter().unzip();
        if tallies.is_empty() || store.tally(&tallies, clock::now() - KEEP_ACTIVITY, deadline).is_ok() {
            return true;
        }
        let mut unwritten = lock(&self.unwritten);
        for (key, tally) in keys.into_iter().zip(tallies) {
            if let Some(newer) = unwritten.get_mut(&key) {
                newer.total.count += tally.total.count;
            } else if unwritten.len() < MOST_UNWRITTEN {
                unwritten.insert(key, tally);
            }
        }
        false
    }
}
