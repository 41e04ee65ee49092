//! The part of an inbox that belongs to one process: connections, threads and what waits for them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::intake::Intake;
use crate::local_workers::LocalWorkers;
use crate::options::Settings;
use crate::store::Store;
use crate::worker::overruns::Overrunning;

pub(crate) struct Engine {
    pub process: u32,
    pub settings: Settings,
    pub store: Arc<dyn Store>,
    pub intake: Arc<Intake>,
    pub workers: Arc<LocalWorkers>,
    pub overrunning: Overrunning,
}

impl Engine {
    /// Starts nothing: threads and connections come with the first use.
    pub fn new(store: Arc<dyn Store>, settings: &Settings) -> Arc<Self> {
        let workers = Arc::<LocalWorkers>::default();
        let intake = Arc::new(Intake::new(store.clone(), workers.clone(), settings.keep_receipts));
        let (process, settings) = (std::process::id(), settings.clone());
        Arc::new(Self { process, settings, store, intake, workers, overrunning: Overrunning::default() })
    }

    /// For a call to the store that starts now, and that no sender is waiting for.
    pub fn deadline(&self) -> Instant {
        Instant::now() + self.settings.patience()
    }

    /// Best effort: the counts are not worth failing or holding up the caller for.
    pub fn flush_tallies(&self) {
        self.intake.flush_tallies(Instant::now() + self.settings.patience().min(Duration::from_secs(1)));
    }

    pub fn close(&self) {
        self.workers.all().iter().for_each(|worker| worker.stop());
        self.intake.close(self.deadline());
        self.flush_tallies();
        self.store.close();
    }
}
