//! Moving to another inbox, while both may take deliveries.
//!
//! An event that is pending in two inboxes would run in both. So only one of them runs handlers at any time: the
//! target is paused while it is filled, and takes over once this one is paused and has no handler running.

mod events;
pub(crate) mod route;
mod rows;

use std::thread;
use std::time::{Duration, Instant};

use hookonce_core::ConfigError;

use self::route::{Copied, CopyOptions, CopyProgress, Route, deadline};
use crate::engine::Engine;
use crate::error::Cause;
use crate::store::transfer::tables::{HOLDS, OTHERS};
use crate::store::transfer::{Step, Value, hash};
use crate::store::{FORMAT, Location, Selection, Stage, Store};
use crate::store_clock::StoreClock;
use crate::{Error, Filter, Inbox, StoreError, store};

/// How often it looks whether the running handlers have returned.
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

impl Inbox {
    /// Copies the filter's source and environment to the inbox at `url`, which it makes if there is none. It can be
    /// run again at any time, and after any failure.
    pub fn copy(
        &self,
        url: &str,
        filter: &Filter,
        options: &CopyOptions,
        mut progress: impl FnMut(CopyProgress),
    ) -> Result<Copied, Error> {
        let engine = self.open_engine()?;
        filter.require_values("copy")?;
        let Selection { source, environment, .. } = filter.selection()?;
        if environment == Some("") || source == Some("") {
            return Err(ConfigError::new("the source's name or the environment is empty").into());
        }
        let all = Selection { source, ..Selection::of("", environment, &Stage::ALL) };
        let Some(target) = open_target(url, options.dry_run)? else {
            let events = engine.store.queues(&all, deadline())?.iter().map(|queue| queue.count).sum();
            return Ok(Copied { events, new: events, updated: 0 });
        };
        engine.flush_tallies();
        let copied = plan(&*engine.store, &*target, &all, options)
            .and_then(|route| Ok(route.run(&engine, options.keep_running, &mut progress)?));
        target.close();
        copied
    }
}

/// `None` in a dry run, if there is no such inbox yet.
fn open_target(url: &str, dry_run: bool) -> Result<Option<std::sync::Arc<dyn Store>>, Error> {
    if url == ":memory:" {
        return Err(ConfigError::new("a copy in memory would be lost: give a file's path or a URL").into());
    }
    let target = Location::parse(url, dry_run)?.store();
    loop {
        match target.check(deadline()) {
            Err(error) if error.is_migrating() => {}
            Err(error) if error.is_absent => return Ok(None),
            Err(error) if error.cause == Cause::Setup => {
                return Err(ConfigError::new(error.to_string()).into());
            }
            checked => return Ok(checked.map(|()| Some(target))?),
        }
    }
}

/// It refuses a copy that could do harm, before anything is changed.
fn plan<'a>(
    from: &'a dyn Store,
    to: &'a dyn Store,
    all: &Selection<'a>,
    options: &CopyOptions,
) -> Result<Route<'a>, Error> {
    let refuse = |message: &str| Err(ConfigError::new(message).about("keep_running").into());
    let (own_number, format) = from.transfer().number_and_format(deadline())?;
    let (other_number, _) = to.transfer().number_and_format(deadline())?;
    let part = [all.source, all.environment].map(|name| name.map_or(Value::Null, Value::from));
    let [origin, reverse_origin] =
        [own_number, other_number].map(|number| hash([&Value::Int(number)].into_iter().chain(&part)));
    let is_moved = to.transfer().is_moved(origin, deadline())?;
    if format > FORMAT {
        return refuse(
            "a later hookonce has added to this inbox, and this one would leave that behind: upgrade it",
        );
    } else if own_number == other_number {
        return refuse("the target is the same inbox, or a backup of it: give an empty database");
    } else if is_moved == Some(true) && options.keep_running {
        return refuse("the target has taken the handlers over already: leave keep_running out");
    } else if is_moved.is_none() && !options.merge {
        let events: u64 = to.queues(all, deadline())?.iter().map(|queue| queue.count).sum();
        if events > 0 {
            return refuse(&format!(
                "the target is not empty, and its events ({events}) did not come from this inbox: check which way \
                 round you gave the two, or set `merge` to keep the events of both"
            ));
        }
    }
    Ok(Route {
        from: from.transfer(),
        to: to.transfer(),
        source: all.source,
        environment: all.environment,
        origin,
        reverse_origin,
        is_moved: is_moved == Some(true),
        merges: options.merge,
        dry_run: options.dry_run,
    })
}

impl Route<'_> {
    fn run(
        &self,
        own: &Engine,
        keep_running: bool,
        progress: &mut dyn FnMut(CopyProgress),
    ) -> Result<Copied, StoreError> {
        let mut copied = Copied::default();
        if self.dry_run {
            return self.copy_events(&mut copied, progress).map(|()| copied);
        }
        // The long pass comes first, so that the handlers stop only for the short one.
        if !self.is_moved {
            let sources = self.sources()?;
            let hold = || Step::hold(&sources, self.environment).into_iter();
            self.to.run(|| hold().chain([Step::note_copy(self.origin, false)]).collect(), deadline())?;
            self.copy_events(&mut copied, progress)?;
        }
        if !keep_running {
            self.stop_handlers(own, progress)?;
            self.copy_events(&mut copied, progress)?;
        }
        if !self.is_moved {
            self.follow_removals_back()?;
        }
        OTHERS.iter().try_for_each(|table| self.copy_table(table))?;
        if !keep_running {
            self.copy_table(&HOLDS)?;
            let take_over =
                || vec![Step::end_holds(self.source, self.environment), Step::note_copy(self.origin, true)];
            self.to.run(take_over, deadline())?;
        }
        Ok(copied)
    }

    /// An event whose lease has run out goes over as it is, and the target's workers take it up as a lost one.
    fn stop_handlers(&self, own: &Engine, progress: &mut dyn FnMut(CopyProgress)) -> store::Result<()> {
        let sources = self.sources()?;
        self.from.run(|| Step::hold(&sources, self.environment).into(), deadline())?;
        let running =
            Selection { source: self.source, ..Selection::of("", self.environment, &[Stage::Running]) };
        let mut store_clock = StoreClock::new(own.settings.lease);
        loop {
            // Taken first, so that no lease seems to have run out because the answer was slow.
            let lapsed_by = store_clock.lapsed_by(Instant::now());
            let rows = own.store.select(&running, 100_000, deadline())?;
            match rows.iter().filter(|row| row.due_at > Some(lapsed_by)).count() {
                0 => return Ok(()),
                count => progress(CopyProgress::Handlers(count as u64)),
            }
            thread::sleep(LOOK_INTERVAL);
            let asked_at = Instant::now();
            store_clock.read(own.store.clock(deadline())?, asked_at, Instant::now());
        }
    }

    fn sources(&self) -> store::Result<Vec<String>> {
        self.source.map_or_else(|| self.from.sources(deadline()), |source| Ok(vec![source.to_owned()]))
    }
}
