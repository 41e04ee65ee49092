//! Handlers that were cancelled and still run. Nothing can end them, so their events do not start again in this
//! process, and their number is bounded.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use super::fairness::NodeId;
use crate::sync::lock;

/// The events that have such a handler in any worker of an engine.
#[derive(Clone, Default)]
pub(crate) struct Overrunning(Arc<Mutex<HashSet<i64>>>);

impl Overrunning {
    pub fn seqs(&self) -> Vec<i64> {
        lock(&self.0).iter().copied().collect()
    }
}

/// The bounds are multiples of the worker's concurrency, or of this if that is less.
const LEAST_UNIT: usize = 8;
/// Each leaves room under the next, so that no tenant stops its source, and no source the others.
const TENANT_UNITS: usize = 2;
const SOURCE_UNITS: usize = 8;
const ALL_UNITS: usize = 16;

pub(super) struct Overruns {
    pub in_process: Overrunning,
    /// By job: the event, its backlog, and the tenant and source that it counts against.
    own: HashMap<u64, (i64, NodeId, [NodeId; 2])>,
    unit: usize,
}

impl Overruns {
    pub fn new(in_process: Overrunning, concurrency: usize) -> Self {
        Self { in_process, own: HashMap::new(), unit: concurrency.max(LEAST_UNIT) }
    }

    pub fn add(&mut self, job: u64, seq: i64, backlog: NodeId, owners: [NodeId; 2]) {
        lock(&self.in_process.0).insert(seq);
        self.own.insert(job, (seq, backlog, owners));
    }

    /// Gives the job's backlog, if it was one of these.
    pub fn remove(&mut self, job: u64) -> Option<NodeId> {
        let (seq, backlog, _) = self.own.remove(&job)?;
        lock(&self.in_process.0).remove(&seq);
        Some(backlog)
    }

    pub fn clear(&mut self) {
        Vec::from_iter(self.own.keys().copied()).into_iter().for_each(|job| _ = self.remove(job));
    }

    /// Whether a tenant, and its source, have reached their bounds.
    pub fn stop(&self, owners: [NodeId; 2]) -> [bool; 2] {
        let count = |level: usize| self.own.values().filter(|own| own.2[level] == owners[level]).count();
        [count(0) >= TENANT_UNITS * self.unit, count(1) >= SOURCE_UNITS * self.unit]
    }

    pub fn stop_all(&self) -> bool {
        lock(&self.in_process.0).len() >= ALL_UNITS * self.unit
    }
}
