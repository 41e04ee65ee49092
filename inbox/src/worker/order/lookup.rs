//! Reads subjects' stories from the store: for claimed events, and for events that were left blocked.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Instant;

use super::story::{Step, Story};
use super::ties::MOST_TIED;
use crate::engine::Engine;
use crate::error::Cause;
use crate::handler::route::Routes;
use crate::store::{Exchange, Handover, Lease, Result, Sibling, Stage, Subject, SubjectKey};

/// The subjects that one search for stranded events looks at.
const SEARCHED_AT_ONCE: usize = 200;

pub(crate) struct Lookup<'a> {
    pub engine: &'a Engine,
    pub routes: &'a Routes,
    pub deadline: Instant,
}

impl Lookup<'_> {
    /// By `seq`, each claimed event's step and its story's own types.
    pub fn steps<'e>(
        &self,
        claimed: impl Iterator<Item = (Lease, &'e Subject)>,
    ) -> Result<HashMap<i64, (Step, Vec<String>)>> {
        let mut claimed = Vec::from_iter(claimed);
        claimed.sort_unstable_by_key(|(lease, subject)| (subject.key, lease.token));
        let subjects = Vec::from_iter(claimed.chunk_by(|one, other| one.1.key == other.1.key));
        let keys = Vec::from_iter(subjects.iter().map(|events| events[0].1.key));
        let overrunning = self.engine.overrunning.seqs();
        let mut steps = HashMap::with_capacity(claimed.len());
        for (events, siblings) in subjects.into_iter().zip(self.siblings(&keys)?) {
            for events in events.chunk_by(|one, other| one.0.token == other.0.token) {
                let (first, subject) = events[0];
                self.with_story(subject, &siblings, Some(first.token), &overrunning, |story| {
                    let types = story.own_types();
                    steps.extend(
                        events.iter().map(|(lease, _)| (lease.seq, (story.step(lease.seq), types.clone()))),
                    );
                })?;
            }
        }
        Ok(steps)
    }

    /// Wakes blocked events whose turn it is, in the next few subjects from `after`, and moves that on; to `None` at
    /// the end. They are left when what they relied on loses its handler, or is run by a worker of format 1.
    pub fn wake_stranded(&self, after: &mut Option<SubjectKey>) -> Result<usize> {
        let mut subjects = self.engine.store.blocked_subjects(*after, SEARCHED_AT_ONCE, self.deadline)?;
        *after = subjects.get(SEARCHED_AT_ONCE - 1).map(|last| last.key);
        subjects.retain(|subject| self.routes.serves(&subject.source, &subject.environment));
        let keys = Vec::from_iter(subjects.iter().map(|subject| subject.key));
        let (overrunning, mut handovers) = (self.engine.overrunning.seqs(), Vec::new());
        for (subject, siblings) in subjects.iter().zip(self.siblings(&keys)?) {
            self.with_story(subject, &siblings, None, &overrunning, |story| {
                let stranded = story.first().filter(|first| first.stage == Stage::Blocked);
                handovers.extend(
                    stranded
                        .map(|first| Handover { to: Some(first.seq), ..Handover::unblocking(subject.key) }),
                );
            })?;
        }
        if handovers.is_empty() {
            return Ok(0);
        }
        let exchange = Exchange { handovers: &handovers, ..Exchange::default() };
        Ok(self.engine.store.exchange(&exchange, self.deadline)?.unblocked)
    }

    fn siblings(&self, keys: &[SubjectKey]) -> Result<Vec<Vec<Sibling>>> {
        // One more than a tie may have, so that a larger one is known for what it is.
        if keys.is_empty() {
            Ok(Vec::new())
        } else {
            self.engine.store.siblings(keys, MOST_TIED + 1, self.deadline)
        }
    }

    fn with_story(
        &self,
        subject: &Subject,
        siblings: &[Sibling],
        token: Option<i64>,
        overrunning: &[i64],
        ask: impl FnOnce(&Story),
    ) -> Result<()> {
        let failure = RefCell::new(None);
        let read_bodies = |seqs: &[i64]| {
            // A damaged body proves nothing, and ends its own event when that is read.
            let payloads = self.engine.store.payloads(seqs, true, self.deadline).unwrap_or_else(|error| {
                failure.borrow_mut().get_or_insert(error);
                Vec::new()
            });
            Vec::from_iter(payloads.into_iter().map(|payload| (payload.seq, payload.event.body)))
        };
        let route = |event_type: &str| {
            let handler =
                self.routes.handler(&subject.source, &subject.environment, event_type, subject.has_parts);
            handler.map(|number| &*self.routes.numbered[number])
        };
        ask(&Story::new(siblings, token, overrunning, route, &read_bodies));
        failure.into_inner().filter(|error| error.cause != Cause::Refused).map_or(Ok(()), Err)
    }
}
