//! Fetches what the core says that a request needs: a sender's key, or a visit to the address in a handshake.
//!
//! A binding asks its [`Keyring`] before it judges, and judges with the source that it gets back. So the stores
//! know nothing of this, and a source that fetches nothing never comes here.

mod cache;
mod flight;
mod https;

use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use hookonce_core::{Fetched, KeySet, Need, Request, Source};

use self::cache::{Cache, Found};
use self::flight::Flight;
pub use self::flight::TIME_LIMIT;
use crate::panics;
use crate::sync::{lock, spawn};

/// What is fetched from an address is the same for every source, also for one that is made for a single request.
static PUBLISHED: LazyLock<Shared> = LazyLock::new(Shared::default);

/// One source's way to its keys. It keeps those from the user's function, which no other source may trust.
#[derive(Default)]
pub struct Keyring(Shared);

pub enum Supply {
    /// The source to judge the request with.
    Ready(Source),
    /// Ask again with the source that this ends with.
    Awaited(Fetch),
}

/// One request's wait for a fetch, which other requests may share.
#[derive(Clone)]
pub struct Fetch {
    source: Source,
    need: Need,
    flight: Arc<Flight>,
    is_first: bool,
}

impl Keyring {
    /// Never blocks.
    pub fn supply(&self, source: &Source, request: &Request) -> Supply {
        let mut source = source.clone();
        while let Some(need) = source.need(request) {
            match self.find(&source, need) {
                Ok(supplied) => source = supplied,
                Err(fetch) => return Supply::Awaited(fetch),
            }
        }
        Supply::Ready(source)
    }

    /// For looking into a saved request: waits for its key, and takes a visit as made without making it. The source
    /// must have no function of the user's.
    pub fn supply_keys(&self, source: &Source, request: &Request) -> Source {
        let mut source = source.clone();
        while let Some(need) = source.need(request) {
            source = match need {
                Need::Visit { .. } => source.supplied(need, Ok(Arc::default())),
                _ => match self.find(&source, need) {
                    Ok(source) => source,
                    Err(fetch) => fetch.wait(),
                },
            };
        }
        source
    }

    /// The source with `need` supplied, or else the fetch that will supply it.
    fn find(&self, source: &Source, need: Need) -> Result<Source, Fetch> {
        let shared = if matches!(need, Need::Function { .. }) { &self.0 } else { &*PUBLISHED };
        let (flight, is_first) = match shared.find(&need) {
            Found::Known(fetched) => return Ok(source.supplied(need, fetched)),
            Found::UnderWay(flight) => (flight, false),
            Found::ToStart(flight) => (flight, true),
        };
        if is_first {
            start(&need, &flight);
        }
        Err(Fetch { source: source.clone(), need, flight, is_first })
    }
}

impl Fetch {
    /// The key id for which this caller has to call the user's function, and then [`Self::answer`].
    pub fn key_id(&self) -> Option<&str> {
        match &self.need {
            Need::Function { id, .. } if self.is_first => Some(id),
            _ => None,
        }
    }

    /// What the function returned, which is nothing if there is no such key, or how it failed.
    pub fn answer(&self, result: Result<Option<String>, String>) {
        let unusable = || "the key function returned neither a JWK nor PEM".to_owned();
        let keys = |text: String| KeySet::parse(text.as_bytes()).ok_or_else(unusable);
        let found = result.map_err(|failure| format!("the key function {failure}"));
        self.flight.land(found.and_then(|text| text.map_or(Ok(KeySet::default()), keys)).map(Arc::new));
    }

    /// Blocks for [`TIME_LIMIT`] at most.
    pub fn wait(&self) -> Source {
        self.source.supplied(self.need.clone(), self.flight.wait())
    }

    /// Calls back when the fetch ends. A caller of the user's function has to answer within [`TIME_LIMIT`].
    pub fn then(&self, callback: impl FnOnce(Source) + Send + 'static) {
        let (source, need) = (self.source.clone(), self.need.clone());
        self.flight.then(Box::new(move |fetched| callback(source.supplied(need, fetched))));
    }

    /// For a caller that cannot wait. The fetch goes on, for the sender's retry. `patient` is the call that waits.
    pub fn skip(&self, patient: &str) -> Source {
        let why = format!("it is under way; call {patient}, which waits for it");
        self.source.supplied(self.need.clone(), self.flight.fallback().ok_or(why))
    }
}

fn start(need: &Need, flight: &Arc<Flight>) {
    let (url, is_visit) = match need {
        Need::KeySet { url, .. } | Need::Key { url } => (url.clone(), false),
        Need::Visit { url } => (url.clone(), true),
        Need::Function { .. } => return,
    };
    let own = flight.clone();
    let work = move || {
        let fetched = panics::contain(|| fetch(&url, is_visit, TIME_LIMIT));
        own.land(fetched.unwrap_or_else(|panic| Err(panic.to_string())));
    };
    if let Err(error) = spawn("hookonce-fetch", work) {
        flight.land(Err(error.to_string()));
    }
}

fn fetch(url: &str, is_visit: bool, limit: Duration) -> Fetched {
    // A query may hold a token.
    let shown = url.split('?').next().unwrap_or_default();
    let body = https::get(url, limit).map_err(|fault| format!("{shown}: {fault}"))?;
    let keys = if is_visit { Some(KeySet::default()) } else { KeySet::parse(&body) };
    keys.map(Arc::new).ok_or_else(|| format!("{shown}: it holds no public key"))
}

/// A cache with the process that made it. A forked child starts afresh, as its copy may be locked for good.
#[derive(Default)]
struct Shared(ArcSwap<(u32, Mutex<Cache>)>);

impl Shared {
    fn find(&self, need: &Need) -> Found {
        let (known, process) = (self.0.load_full(), std::process::id());
        if known.0 != process {
            self.0.compare_and_swap(&known, Arc::new((process, Mutex::default())));
        }
        lock(&self.0.load().1).find(need, Instant::now())
    }
}
