//! A worker: Rust claims, leases, times and records; the binding only calls the handlers.
//!
//! The `job_table` holds the events that this worker has claimed. The binding takes jobs from it and reports
//! outcomes to it without ever waiting for the store. The `store_loop` thread carries those to the store and claims
//! what the `scheduler` chooses, a `reader` brings the payloads, `order` says whose turn it is in a subject, and
//! `policy` decides what becomes of each event.

mod claimed;
mod fairness;
mod job_table;
pub(crate) mod messages;
mod order;
pub(crate) mod overruns;
mod policy;
mod prefetch;
mod presence;
mod reader;
mod scheduler;
mod state;
mod store_loop;
#[cfg(test)]
mod tests;
mod upkeep;
mod watchdog;

use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use hookonce_core::ConfigError;

use self::job_table::JobTable;
use self::messages::{Job, Outcome, Signal};
use self::prefetch::Size;
use self::state::{UpdateRoutes, WorkerState};
use crate::engine::Engine;
use crate::local_workers::LocalWorker;
use crate::options::{count, instant, seconds};
use crate::sync::{spawn, wait};

/// The least and the most time that a worker at its end waits for a hook to return.
const HOOK_PATIENCE: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(5));

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Handlers at once: 8, as most wait on a network. In a drain 1, which keeps tests in order.
    pub concurrency: Option<f64>,
    /// Work what is due and stop, instead of working until stopped.
    pub drain: Option<Drain>,
}

#[derive(Clone, Debug, Default)]
pub struct Drain {
    /// Seconds after which no further handler starts.
    pub time_limit: Option<f64>,
    /// Unix seconds that stand in for the clock in all but leases.
    pub now: Option<f64>,
}

/// Dropping it stops the worker, and leaves the handlers that still run to lose their leases.
pub struct Worker(Arc<WorkerState>);

impl Worker {
    /// The jobs that may start now, and whatever else the binding should know. It never blocks.
    pub fn poll(&self) -> Vec<Signal> {
        crate::panics::test_point("poll");
        self.0.take_signals(&mut self.0.table())
    }

    /// Like `poll`, but waits up to `patience` for something.
    pub fn wait(&self, patience: Duration) -> Vec<Signal> {
        let until = Instant::now() + patience;
        let mut table = self.0.table();
        loop {
            let signals = self.0.take_signals(&mut table);
            if !signals.is_empty() || Instant::now() >= until {
                return signals;
            }
            table = wait(&self.0.for_binding, table, Some(until));
        }
    }

    /// To be called right before a job's handler, where it will run. False if the job waited so long that it
    /// was taken back: then its handler must not run.
    pub fn begin(&self, job: u64) -> bool {
        self.0.table().begin(job)
    }

    /// Reports a job's outcome, and may give its slot the next job. It never blocks.
    pub fn finish(&self, job: u64, outcome: Outcome) -> Option<Job> {
        let mut table = self.0.table();
        let notices = table.signals.len();
        table.finish(job, outcome);
        let next = table.offer_next();
        self.0.wake_store_loop(&mut table);
        if table.signals.len() > notices {
            self.0.announce(table);
        }
        next
    }

    /// After `Stopped`, a binding waits for its hooks until none has returned for this long.
    pub fn hook_patience(&self) -> Duration {
        self.0.engine.settings.handler_timeout.clamp(HOOK_PATIENCE.0, HOOK_PATIENCE.1)
    }

    /// Starts no more jobs. `Stopped` follows once the running ones are finished and recorded.
    pub fn stop(&self) {
        self.0.stop();
    }

    pub(crate) fn start(
        update_routes: UpdateRoutes,
        engine: Arc<Engine>,
        plan: &Plan,
        wake: Box<dyn Fn() + Send + Sync>,
    ) -> Result<Self, ConfigError> {
        let drain = plan.drain.as_ref();
        let concurrency =
            count("concurrency", plan.concurrency, 10_000)?.unwrap_or(if drain.is_some() { 1 } else { 8 });
        let time_limit = seconds("time_limit", drain.and_then(|drain| drain.time_limit))?;
        let ends_at = time_limit.map(|limit| Instant::now() + limit);
        let state = Arc::new(WorkerState {
            table: Mutex::new(JobTable::new(
                engine.settings.clone(),
                concurrency as usize,
                ends_at,
                engine.overrunning.clone(),
            )),
            for_store_loop: Condvar::new(),
            for_binding: Condvar::new(),
            for_readers: Default::default(),
            is_drain: drain.is_some(),
            now: instant("now", drain.and_then(|drain| drain.now))?,
            update_routes,
            engine,
            wake,
        });
        state.engine.workers.add(Arc::<WorkerState>::downgrade(&state));
        let (for_store_loop, for_upkeep) = (state.clone(), state.clone());
        let worker = Self(state);
        let mut started = spawn("hookonce-worker", move || store_loop::run(&for_store_loop));
        for size in [Size::Small, Size::Large] {
            let state = worker.0.clone();
            started = started.and_then(|()| {
                spawn("hookonce-reader", move || state.stop_on_panic(|| reader::run(&state, size)))
            });
        }
        if drain.is_none() {
            started = started.and_then(|()| {
                spawn("hookonce-upkeep", move || for_upkeep.stop_on_panic(|| upkeep::run(&for_upkeep)))
            });
        }
        started.map(|()| worker).map_err(|error| ConfigError::new(error.to_string()))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // After a fork the job table's lock may be held by a thread that is not there.
        if self.0.engine.process == std::process::id() {
            self.0.table().abandon();
            self.0.stop();
        } else {
            std::mem::forget(self.0.clone());
        }
    }
}
