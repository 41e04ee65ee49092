//! Forgetting: old bodies by default, and receipts only once the sender can no longer deliver again.

use std::collections::HashMap;
use std::time::Duration;

use hookonce_core::{ConfigError, Source};

use crate::clock::{self, Micros};
use crate::engine::Engine;
use crate::route::Routes;
use crate::store::{Selection, Stage};
use crate::{Change, Error};

/// The horizon rule: receipts must be kept for the sender's whole retry and resend period.
pub(crate) fn check_horizon(
    what: &str,
    source: &str,
    horizon: Option<Duration>,
    keep: Duration,
) -> Result<(), ConfigError> {
    match horizon {
        Some(horizon) if keep >= horizon => Ok(()),
        Some(horizon) => Err(ConfigError::new(format!(
            "{what} would keep {source}'s receipts for {} s, but it can deliver an event again for {} s, \
             and that event would run twice: keep them at least that long",
            keep.as_secs(),
            horizon.as_secs()
        ))),
        None => Err(ConfigError::new(format!(
            "{what} cannot remove {source}'s receipts, because it is not known for how long it can deliver an event \
             again: state its resend horizon in a profile that extends its own, or erase bodies instead"
        ))),
    }
}

/// The horizon rule for every source with events in the selection: by its profile if `given`, or else by
/// what its latest delivery recorded.
pub(crate) fn check_stored_horizons(
    what: &str,
    engine: &Engine,
    selection: &Selection,
    given: Option<&Source>,
    keep: Duration,
) -> Result<(), Error> {
    if let Some(source) = given {
        return Ok(check_horizon(what, source.name(), source.profile().horizon(), keep)?);
    }
    engine.flush_tallies();
    let mut totals = engine.store.totals(selection, engine.deadline())?;
    totals.sort_by_key(|total| total.last_at);
    let horizons: HashMap<_, _> =
        totals.iter().map(|total| ((&total.source, &total.environment), total.horizon)).collect();
    for queue in engine.store.queues(selection, engine.deadline())? {
        let horizon = horizons.get(&(&queue.source, &queue.environment)).copied().flatten();
        check_horizon(what, &queue.source, horizon.map(clock::to_duration), keep)?;
    }
    Ok(())
}

/// Applies `keep_bodies` and `keep_receipts` to a worker's sources, asking `go_on` before each small commit.
/// One source's refusal or failure does not hold up the others.
pub(crate) fn sweep(
    engine: &Engine,
    routes: &Routes,
    now: Micros,
    mut go_on: impl FnMut() -> bool,
) -> Vec<Error> {
    let mut apply = |change: Change, keep: Duration, mut selection: Selection| -> Result<(), Error> {
        selection.below = (now - clock::span(keep), i64::MAX);
        if change == Change::Prune {
            check_stored_horizons("keep_receipts", engine, &selection, None, keep)?;
        }
        while change.apply_batch(engine, &mut selection)?.is_some() && go_on() {}
        Ok(())
    };
    let mut errors = Vec::new();
    for (source, environment) in routes.scopes() {
        let done = |stages| Selection::of(source, environment, stages);
        errors.extend(apply(Change::Erase, engine.settings.keep_bodies, done(&[Stage::Done])).err());
        if let Some(keep) = engine.settings.keep_receipts {
            errors.extend(apply(Change::Prune, keep, done(&[Stage::Done, Stage::Erased])).err());
        }
    }
    errors
}
