//! Which keys are known, and when a fetch is allowed. Whoever sends a request chooses the key that it names, so
//! made-up names must cause only so many fetches, and must not push out a key that is in use.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hookonce_core::{Fetched, KeySet, Need};

use super::flight::Flight;

/// After this a key is fetched again, so that one which the sender withdraws stops working.
const FRESH_FOR: Duration = Duration::from_secs(3600);
/// It still serves for this long while that fails.
const USABLE_FOR: Duration = Duration::from_secs(86_400);
/// The least time between two fetches of one thing.
const PAUSE: Duration = Duration::from_secs(5);
/// Unknown keys that may be fetched from one host at once. After that it is one in each `REFILL`.
const BURST: u32 = 10;
const REFILL: Duration = Duration::from_secs(1);
const CAPACITY: usize = 1024;

#[derive(Default)]
pub(super) struct Cache {
    /// By whether it is a visit, and its address or id.
    entries: HashMap<(bool, String), Entry>,
    /// For each host, when its whole burst is available again. Only profiles and params name hosts.
    rested_at: HashMap<String, Instant>,
}

struct Entry {
    /// With the start of the fetch that brought them.
    keys: Option<(Arc<KeySet>, Instant)>,
    last: Arc<Flight>,
    added: Instant,
    has_verified: bool,
}

pub(super) enum Found {
    Known(Fetched),
    UnderWay(Arc<Flight>),
    /// The caller has to start it.
    ToStart(Arc<Flight>),
}

impl Cache {
    pub fn find(&mut self, need: &Need, now: Instant) -> Found {
        let (name, id, chosen_at) = match need {
            Need::KeySet { url, id } => (url, id.as_deref(), None),
            Need::Key { url } => (url, None, url.split('/').nth(2)),
            Need::Function { id, is_address } => (id, (!is_address).then_some(&**id), Some("")),
            Need::Visit { url } => (url, None, None),
        };
        let key = (matches!(need, Need::Visit { .. }), name.clone());
        let (mut usable, mut has_verified) = (None, false);
        if let Some(entry) = self.entries.get_mut(&key) {
            let last = entry.settle(now);
            usable = entry.keys.clone().filter(|(keys, _)| key.0 || keys.has(id));
            has_verified = entry.has_verified;
            let may_repeat = last.is_some() && now >= entry.last.started + PAUSE;
            match (&usable, last) {
                (Some((keys, since)), _) if now < *since + FRESH_FOR || !may_repeat => {
                    return Found::Known(Ok(keys.clone()));
                }
                _ if may_repeat => {}
                (_, None) => return Found::UnderWay(entry.last.clone()),
                (_, Some(Err(failure))) => return Found::Known(Err(failure)),
                // The sender may have published it since, so this is no rejection.
                (_, Some(Ok(_))) => {
                    return Found::Known(Err("the last fetch, a moment ago, did not have it".into()));
                }
            }
        }
        let usable = usable.map(|(keys, _)| keys);
        if chosen_at.is_some_and(|host| !has_verified && !self.spend(host, now)) {
            return Found::Known(
                usable.ok_or_else(|| "too many requests name keys that are not known".into()),
            );
        }
        let last = Arc::new(Flight::new(now, usable));
        if let Some(entry) = self.entries.get_mut(&key) {
            entry.last = last.clone();
        } else {
            self.make_room(now);
            self.entries.insert(key, Entry { keys: None, last: last.clone(), added: now, has_verified });
        }
        Found::ToStart(last)
    }

    fn spend(&mut self, host: &str, now: Instant) -> bool {
        let rested_at = self.rested_at.entry(host.to_owned()).or_insert(now);
        let is_allowed = *rested_at + REFILL <= now + REFILL * BURST;
        if is_allowed {
            *rested_at = now.max(*rested_at) + REFILL;
        }
        is_allowed
    }

    /// Drops the oldest entry that has verified nothing. If all have, the newest goes: a host may serve one
    /// certificate under many names, and then a replay can fill the cache with them.
    fn make_room(&mut self, now: Instant) {
        if self.entries.len() < CAPACITY {
            return;
        }
        self.entries.values_mut().for_each(|entry| drop(entry.settle(now)));
        let idle = self.entries.iter().filter(|(_, entry)| !entry.has_verified);
        let oldest = idle.min_by_key(|(_, entry)| entry.added);
        let dropped = oldest.or_else(|| self.entries.iter().max_by_key(|(_, entry)| entry.added));
        if let Some(key) = dropped.map(|(key, _)| key.clone()) {
            self.entries.remove(&key);
        }
    }
}

impl Entry {
    /// Takes in the last fetch, and gives its result if it has ended.
    fn settle(&mut self, now: Instant) -> Option<Fetched> {
        let result = self.last.result(now);
        if let Some(Ok(keys)) = &result {
            self.keys = Some((keys.clone(), self.last.started));
        }
        self.keys.take_if(|(_, since)| now >= *since + USABLE_FOR);
        self.has_verified = self
            .keys
            .as_ref()
            .is_some_and(|(keys, _)| keys.has_verified() || self.has_verified && keys.has(None));
        result
    }
}

#[cfg(test)]
mod tests {
    use hookonce_core::{Profile, Request, SignOptions, Source, SourceOptions, Verdict};

    use super::*;

    const CERTIFICATE: &str = include_str!("../../../tests/senders/keys/rsa-certificate.pem");
    const PRIVATE_KEY: &str = include_str!("../../../tests/senders/keys/rsa.pem");

    fn key(name: impl std::fmt::Display) -> Need {
        Need::Key { url: format!("https://keys.test/{name}") }
    }

    fn keys() -> Arc<KeySet> {
        Arc::new(KeySet::parse(CERTIFICATE.as_bytes()).unwrap())
    }

    /// Keys that have verified a delivery. The core fetches nothing, and neither does a cache.
    fn proved_keys() -> Arc<KeySet> {
        let profile = Profile::from_toml("extends = 'paypal'\nkeys.urls = ['https://keys.test/a']").unwrap();
        let params = [("webhook_id".to_owned(), "hook".to_owned())].into();
        let source = Source::new(profile, SourceOptions { params, ..Default::default() }).unwrap();
        let options = SignOptions { secret: Some(PRIVATE_KEY), ..Default::default() };
        let delivery = source.sign("{}".into(), &options).unwrap();
        let headers =
            Vec::from_iter(delivery.headers.iter().map(|(name, value)| (&**name, value.as_bytes())));
        let (request, keys) =
            (Request { body: delivery.body, headers: &headers, ..Default::default() }, keys());
        let verdict = source.supplied(key("a"), Ok(keys.clone())).judge(&request);
        assert!(matches!(verdict, Ok(Verdict::Verified(_))), "{verdict:?}");
        keys
    }

    /// What a request finds, where a fetch would end with `fetched`.
    fn ask(cache: &mut Cache, need: &Need, now: Instant, fetched: &Fetched) -> (&'static str, bool) {
        match cache.find(need, now) {
            Found::Known(known) => ("known", known.is_ok()),
            Found::UnderWay(_) => ("under way", false),
            Found::ToStart(flight) => {
                flight.land(fetched.clone());
                ("fetched", flight.wait().is_ok())
            }
        }
    }

    #[test]
    fn a_key_is_renewed_hourly_and_outlasts_a_days_failures() {
        let (mut cache, start) = (Cache::default(), Instant::now());
        let (good, failed) = (Ok(keys()), Err("down".to_owned()));
        for (seconds, fetched, expected) in [
            (0, &failed, ("fetched", false)),
            (4, &good, ("known", false)),
            (5, &good, ("fetched", true)),
            (3604, &failed, ("known", true)),
            (3605, &failed, ("fetched", true)),
            (3606, &failed, ("known", true)),
            (86_404, &failed, ("fetched", true)),
            (86_410, &failed, ("fetched", false)),
        ] {
            let now = start + Duration::from_secs(seconds);
            assert_eq!(ask(&mut cache, &key("a"), now, fetched), expected, "at {seconds} s");
        }
    }

    #[test]
    fn a_withdrawn_key_stops_working_at_its_renewal() {
        let (mut cache, start, need) =
            (Cache::default(), Instant::now(), Need::Function { id: "a".into(), is_address: false });
        ask(&mut cache, &need, start, &Ok(keys()));
        ask(&mut cache, &need, start + FRESH_FOR, &Ok(Arc::default()));
        assert_eq!(ask(&mut cache, &need, start + FRESH_FOR, &Ok(keys())), ("known", false));
    }

    #[test]
    fn a_new_id_in_a_set_is_fetched_after_a_pause() {
        let set = |id: &str| {
            let jwk =
                format!(r#"{{"keys": [{{"kid": "{id}", "kty": "OKP", "crv": "Ed25519", "x": "AAAA"}}]}}"#);
            Ok(Arc::new(KeySet::parse(jwk.as_bytes()).unwrap()))
        };
        let need = |id: &str| Need::KeySet { url: "https://keys.test/".into(), id: Some(id.into()) };
        let (mut cache, start) = (Cache::default(), Instant::now());
        assert_eq!(ask(&mut cache, &need("old"), start, &set("old")), ("fetched", true));
        assert_eq!(ask(&mut cache, &need("new"), start, &set("new")), ("known", false));
        assert_eq!(ask(&mut cache, &need("new"), start + PAUSE, &set("new")), ("fetched", true));
        assert_eq!(ask(&mut cache, &need("new"), start + PAUSE * 2, &set("new")), ("known", true));
    }

    #[test]
    fn made_up_names_cause_one_fetch_a_second_and_evict_no_key_in_use() {
        for answer in [Err("404".to_owned()), Ok(keys()), Ok(proved_keys())] {
            let (mut cache, start) = (Cache::default(), Instant::now());
            ask(&mut cache, &key("good"), start, &Ok(proved_keys()));
            let at = |step: u32| start + REFILL / 4 * step;
            let flood = (4..=4400).map(|step| ask(&mut cache, &key(step), at(step), &answer).0);
            assert_eq!(flood.filter(|found| *found == "fetched").count(), 10 + 1099);
            assert_eq!(cache.entries.len(), CAPACITY);
            assert_eq!(ask(&mut cache, &key("good"), at(4400), &answer), ("known", true));

            let later = start + FRESH_FOR;
            (0..20).for_each(|step| _ = ask(&mut cache, &key(format!("x{step}")), later, &answer));
            assert_eq!(ask(&mut cache, &key("good"), later, &answer), ("fetched", true));
        }
    }
}
