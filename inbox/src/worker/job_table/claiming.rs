//! How events come onto the job table: how many to claim, and what becomes of each once it is claimed and read.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::timing::PREFETCH_PATIENCE;
use super::{JobTable, PREFETCH_TIME};
use crate::clock::to_seconds;
use crate::handler::route::Routes;
use crate::span::take_traceparent;
use crate::store::{Claim, ExchangeResult, Lease, Payload, Skips};
use crate::worker::claimed::{ClaimedEvent, Summary};
use crate::worker::fairness::NodeId;
use crate::worker::messages::Job;
use crate::worker::order::handover::Part;
use crate::worker::order::story::Step;
use crate::worker::policy::{Attempt, CrashRisk, crash_risk};
use crate::worker::prefetch::Size;

const MOST_PREFETCHED: usize = 1_000;
const MOST_PREFETCHED_BYTES: u64 = 16 << 20;
/// How long nothing is claimed ahead after an event that has lost a lease.
const CAREFUL_FOR: Duration = Duration::from_millis(100);

impl JobTable {
    /// How many events it could take now.
    pub fn capacity(&self, now: Instant) -> usize {
        let (expected, bytes) = self.prefetched.expected(now);
        if self.stopping
            || self.watchdog.awaits_binding
            || bytes >= MOST_PREFETCHED_BYTES
            || self.overruns.stop_all()
        {
            return 0;
        }
        let by_pace = (PREFETCH_TIME.div_duration_f64(self.pace) - 1.0) * self.concurrency as f64;
        let ahead = if now < self.careful_until { 0 } else { (by_pace as usize).min(4 * self.finished) };
        (self.free_slots() + ahead.min(MOST_PREFETCHED))
            .saturating_sub(expected + usize::from(self.next_isolated.is_some()))
    }

    /// What to claim now, with the backlog of each quota.
    pub fn plan_claim(&mut self, token: impl FnOnce() -> i64, now: Instant) -> Option<(Claim, Vec<NodeId>)> {
        let (expected, bytes) = self.prefetched.expected(now);
        let starting = self.free_slots().saturating_sub(expected);
        let (quotas, backlogs) = self.scheduler.plan(starting, self.capacity(now), self.concurrency);
        if quotas.is_empty() {
            return None;
        }
        self.finished = 0;
        let skips = Skips {
            lost: self.isolated.is_some(),
            large: self.prefetched.is_slow(now),
            seqs: self.overruns.in_process.seqs(),
        };
        let bytes = (MOST_PREFETCHED_BYTES - bytes).div_ceil(quotas.len() as u64);
        Some((Claim { token: token(), quotas, starting, bytes, skips }, backlogs))
    }

    pub fn take(
        &mut self,
        claim: &Claim,
        backlogs: &[NodeId],
        result: &ExchangeResult,
        routes: &Routes,
        now: Instant,
    ) {
        self.scheduler.claimed(claim, backlogs, result, now);
        // Another worker of this process may have had to cancel one of them meanwhile.
        let overrunning = self.overruns.in_process.seqs();
        let mut taken = Vec::with_capacity(result.claimed.len());
        let mut runners = HashMap::new();
        for row in &result.claimed {
            let backlog = self.scheduler.backlog(backlogs[row.quota]);
            let handler =
                routes.handler(&backlog.source, &backlog.environment, &row.event_type, backlog.has_parts);
            let handler =
                handler.expect("a line has only types with a handler, and no handler is ever removed");
            let route = &routes.numbered[handler];
            let max_attempts = route.limits.max_attempts.unwrap_or(self.settings.max_attempts);
            self.last_job += 1;
            let claimed = ClaimedEvent {
                job: self.last_job,
                attempt: Attempt {
                    lease: Lease { seq: row.seq, token: claim.token },
                    number: row.attempts,
                    most: max_attempts,
                    deferred_for: row.deferred_for,
                },
                crash_risk: crash_risk(row, max_attempts),
                backlog: backlogs[row.quota],
                handler,
                timeout: route.limits.timeout.unwrap_or(self.settings.handler_timeout),
                promises_same_body: route.promises_same_body(),
                size: row.size,
                received_at: row.received_at,
                replays: row.replays,
                is_marked_unstarted: row.unstarted,
                since: now,
                part: row.subject_key.map(|key| {
                    Part::new(key, Arc::clone(runners.entry(key).or_default()), route.latest_rule())
                }),
                summary: None,
            };
            if row.lost > 0 {
                self.careful_until = now + CAREFUL_FOR;
            }
            // It may be what ended its last worker, so it runs only on an attempt that the store has counted.
            let needs_counting = row.lost > 0 && row.unstarted;
            if self.stopping || needs_counting || overrunning.contains(&row.seq) {
                self.hand_back(claimed);
            } else {
                taken.push(claimed);
            }
        }
        // One that ended the process now would cost the isolated events claimed with it a loss that makes them dead.
        let brings_isolated =
            self.isolated.is_none() && taken.iter().any(|claimed| claimed.crash_risk == CrashRisk::Isolate);
        for claimed in taken {
            match claimed.crash_risk {
                CrashRisk::Low if brings_isolated => self.hand_back(claimed),
                CrashRisk::Isolate if self.isolated.is_some() => self.hand_back(claimed),
                CrashRisk::Isolate => {
                    self.isolated = Some(claimed.job);
                    self.next_isolated = Some(claimed);
                }
                CrashRisk::Low | CrashRisk::GiveUp => self.prefetched.add_unread(claimed),
            }
        }
    }

    /// To be called when all that was handed back before the last exchange is written.
    pub fn release_isolated(&mut self) {
        self.next_isolated.take().into_iter().for_each(|claimed| self.prefetched.add_unread(claimed));
    }

    pub fn has_isolated_to_release(&self) -> bool {
        self.next_isolated.is_some()
    }

    /// Whether another large payload fits in memory beside those that wait for a slot.
    pub fn can_read_large(&self) -> bool {
        self.prefetched.ready_bytes() < MOST_PREFETCHED_BYTES
    }

    /// `damage` says why the payload is no more than the event's name. `step` comes with an event that has a subject.
    pub fn read(
        &mut self,
        size: Size,
        job: u64,
        payload: Option<Payload>,
        damage: Option<&str>,
        step: Option<(Step, Vec<String>)>,
        now: Instant,
    ) {
        let Some(mut claimed) = self.prefetched.take_unread(size, job) else { return };
        if size == Size::Large {
            self.scheduler.reconsider_all();
        }
        let Payload { mut event, digest, added, context, .. } = payload.unwrap_or_else(|| {
            let backlog = self.scheduler.backlog(claimed.backlog);
            Payload::nameless(claimed.attempt.lease.seq, &backlog.source, &backlog.environment)
        });
        let traceparent = take_traceparent(&mut event.headers);
        let (body, headers) = (std::mem::take(&mut event.body), std::mem::take(&mut event.headers));
        claimed.summary = Some(Summary { event: event.clone(), digest, added, context: context.clone() });
        let verdict = damage.map(|cause| claimed.attempt.unreadable(cause));
        if let Some(decision) = verdict
            .or_else(|| (claimed.crash_risk == CrashRisk::GiveUp).then(|| claimed.attempt.give_up_crashing()))
        {
            return self.end(claimed, decision);
        }
        if let Some((part, (step, own_types))) = claimed.part.as_mut().zip(step) {
            let is_lost = step == Step::Lost;
            if !part.take(claimed.attempt.lease.seq, step, own_types, &mut event) {
                let decision = if is_lost { claimed.attempt.hand_back() } else { claimed.attempt.block() };
                return self.end(claimed, decision);
            }
        }
        // A store does not keep the promise, and a ledger must not take another body for a conflict without it.
        (event.body, event.headers, event.body_may_change) = (body, headers, !claimed.promises_same_body);
        let (handler, attempt, received_at) =
            (claimed.handler, claimed.attempt.number, to_seconds(claimed.received_at));
        let job = Job {
            id: job,
            handler,
            event,
            attempt,
            replays: claimed.replays,
            received_at,
            added,
            context,
            traceparent,
        };
        self.review_at.get_or_insert(now + PREFETCH_PATIENCE);
        self.prefetched.add_ready(ClaimedEvent { since: now, ..claimed }, job, &mut self.scheduler.starts);
    }
}
