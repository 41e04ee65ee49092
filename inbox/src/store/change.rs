//! The changes that an operator makes to events.

use std::str::FromStr;

use hookonce_core::{ConfigError, Order};

use super::{Handover, Row, Stage};
use crate::clock::{self, Micros};

/// Woken events are claimed in the order of `moved_at`, and take turns with first attempts. What an operator queues
/// gets one of these times, so that any number of them holds up no event of today's.
pub(crate) const BEHIND_RETRIES: Micros = 1 << 61;
/// For replays.
pub(crate) const BEHIND_ALL: Micros = 1 << 62;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Makes dead and dismissed events that still have their body pending again, with all their attempts. Of a
    /// pending event, it ends the wait.
    Retry,
    /// Makes done events that still have their body pending again, with all their attempts.
    Replay,
    /// Takes dead and pending events out of the alerts and the queue.
    Dismiss,
    /// Makes quarantined deliveries pending, each under an id of its own.
    Release,
    /// Removes the body, headers and context of finished events, and keeps the receipt. From the quarantine,
    /// which holds no receipts, it removes the entry.
    Erase,
    /// Removes events whole.
    Prune,
}

impl Change {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Retry => "retry",
            Self::Replay => "replay",
            Self::Dismiss => "dismiss",
            Self::Release => "release",
            Self::Erase => "erase",
            Self::Prune => "prune",
        }
    }

    /// The stages that it can touch.
    pub(crate) fn stages(self) -> &'static [Stage] {
        use Stage::*;
        match self {
            Self::Retry => &[Dead, Dismissed, Waiting],
            Self::Replay => &[Done],
            Self::Dismiss => &[Dead, Ready, Waiting, Blocked],
            Self::Release => &[Quarantined],
            Self::Erase => &[Done, Dead, Dismissed, Quarantined],
            Self::Prune => &[Done, Erased, Dead, Dismissed, DismissedErased, Quarantined],
        }
    }

    /// Whether it gives the workers something to do.
    pub(crate) fn queues_events(self) -> bool {
        matches!(self, Self::Retry | Self::Replay | Self::Release)
    }
}

impl FromStr for Change {
    type Err = ConfigError;

    fn from_str(name: &str) -> Result<Self, ConfigError> {
        let all = [Self::Retry, Self::Replay, Self::Dismiss, Self::Release, Self::Erase, Self::Prune];
        let found = all.into_iter().find(|change| change.as_str() == name);
        found.ok_or_else(|| ConfigError::new(format!("there is no change called {name:?}")))
    }
}

/// One commit of a change.
pub(crate) struct ChangeBatch {
    pub change: Change,
    pub seqs: Vec<i64>,
    /// For a release, each entry's id as an event. An entry whose id is taken is removed, and does not count.
    pub new_ids: Vec<String>,
    /// For the subjects of events that are dismissed, as others may be blocked behind those.
    pub handovers: Vec<Handover>,
    /// The events' `changed_at`.
    pub now: Micros,
    /// A replay passes over the events that were changed from then until `now`. A later time is from a clock that has
    /// been set back since.
    pub began_at: Micros,
    /// An erasure takes the subject and the last error too, also from receipts that have lost their payload.
    pub is_personal: bool,
}

impl ChangeBatch {
    pub fn new(change: Change, seqs: Vec<i64>) -> Self {
        let now = clock::now();
        Self {
            change,
            seqs,
            new_ids: Vec::new(),
            handovers: Vec::new(),
            now,
            began_at: now,
            is_personal: false,
        }
    }

    pub fn push(&mut self, row: &Row) {
        self.seqs.push(row.seq);
        if let Some(subject) = row.subject.as_ref().filter(|_| self.change == Change::Dismiss) {
            let handover = Handover::unblocking(Order::key(&row.source, &row.environment, subject));
            self.handovers.extend((!self.handovers.contains(&handover)).then_some(handover));
        }
    }
}
