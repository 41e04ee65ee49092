//! Sources: judging, deciding and signing.

use std::collections::BTreeMap;

use bytes::Bytes;
use hookonce_core::{DeferReason, Profile, SignOptions, Source, SourceOptions, Verdict, Verified};
use hookonce_inbox::keys::Keyring;
use napi::Either;
use napi::bindgen_prelude::External;
use napi_derive::napi;

use crate::errors::{Result, config};
use crate::event::{Body, EventData};
use crate::request::{PackedHeaders, RequestOptions, clock, with_request};
use crate::verdict::{PackedVerdict, ReplyData, VerdictData, pack};

#[napi(object, object_to_js = false)]
pub struct SourceSettings {
    pub secret: Option<String>,
    pub secrets: Option<Vec<Option<String>>>,
    pub token: Option<String>,
    pub tokens: Option<Vec<Option<String>>>,
    pub unsigned: Option<bool>,
    pub has_fetch_key: Option<bool>,
    pub name: Option<String>,
    pub environment: Option<String>,
    pub types: Option<Vec<String>>,
    pub tolerance: Option<f64>,
    pub max_body: Option<f64>,
    pub public_url: Option<String>,
    pub params: Option<BTreeMap<String, String>>,
    pub subject: Option<Vec<String>>,
    pub version: Option<String>,
}

#[napi(object, object_from_js = false)]
pub struct SourceData {
    pub handle: External<Source>,
    /// Only if a request can need a fetch.
    pub keyring: Option<External<Keyring>>,
    pub name: String,
    pub environment: String,
    pub max_body: f64,
    pub header_names: Vec<String>,
}

#[napi(object, object_to_js = false)]
pub struct SignSettings {
    pub id: Option<String>,
    #[napi(js_name = "type")]
    pub event_type: Option<String>,
    pub attempt: Option<u32>,
    pub secret: Option<String>,
    pub url: Option<String>,
    pub now: Option<f64>,
}

#[napi(object, object_from_js = false)]
pub struct DeliveryData {
    pub body: Body,
    pub headers: Vec<(String, String)>,
    pub url: Option<String>,
}

#[napi(object, object_from_js = false)]
pub struct FindingData {
    pub code: &'static str,
    pub advice: String,
}

#[napi(catch_unwind)]
pub fn generate_secret() -> String {
    hookonce_core::generate_secret()
}

#[napi(catch_unwind)]
pub fn create_source(profile: &External<Profile>, settings: SourceSettings) -> Result<SourceData> {
    let options = SourceOptions {
        secret: settings.secret,
        secrets: settings.secrets,
        token: settings.token,
        tokens: settings.tokens,
        unsigned: settings.unsigned.unwrap_or_default(),
        fetch_key: settings.has_fetch_key.unwrap_or_default(),
        name: settings.name,
        environment: settings.environment,
        types: settings.types,
        tolerance: settings.tolerance,
        max_body: settings.max_body,
        public_url: settings.public_url,
        params: settings.params.unwrap_or_default(),
        subject: settings.subject,
        version: settings.version,
    };
    let source = Source::new(Profile::clone(profile), options).map_err(config)?;
    Ok(SourceData {
        name: source.name().to_owned(),
        environment: source.environment().to_owned(),
        max_body: source.max_body() as f64,
        header_names: source.header_names().to_vec(),
        keyring: source.fetches().then(|| External::new(Keyring::default())),
        handle: External::new(source),
    })
}

/// `body` is a copy that the event will own, and that no other thread can reach. The options come
/// one by one, as reading an object's properties is slow.
#[napi(catch_unwind)]
pub fn judge(
    source: &External<Source>,
    body: &[u8],
    headers: PackedHeaders,
    url: Option<String>,
    method: Option<String>,
    secret: Option<String>,
    now: Option<f64>,
) -> Result<Either<PackedVerdict, VerdictData>> {
    // SAFETY: the argument keeps the buffer alive and in place until the result has been converted, no
    // JavaScript runs until then, and neither the core nor the conversion (which copies) retains a slice.
    let lent = Bytes::from_static(unsafe { &*std::ptr::from_ref(body) });
    let options = Some(RequestOptions { url, method, secret, now });
    let verdict =
        with_request(source.header_names(), lent, headers, options, |request| source.judge(request));
    Ok(match verdict.map_err(config)? {
        Verdict::Verified(Verified { events, batched: false, secret_index }) if matches!(&events[..], [event] if std::ptr::eq(&*event.body, body)) => {
            Either::A(pack(&events[0], secret_index))
        }
        verdict => Either::B(VerdictData::new(source, verdict)),
    })
}

/// The reply that the usual verdict leaves out, which is the same for every event of a source.
#[napi(catch_unwind)]
pub fn verified_reply(source: &External<Source>) -> ReplyData {
    let verified = Verified { events: Vec::new(), batched: false, secret_index: None };
    source.reply(&Verdict::Verified(verified)).into()
}

#[napi(catch_unwind)]
pub fn diagnosis_header_names(source: &External<Source>) -> Vec<String> {
    source.diagnosis_header_names()
}

/// `headers` are picked by [`diagnosis_header_names`].
#[napi(catch_unwind)]
pub fn diagnose(
    source: &External<Source>,
    body: Body,
    headers: PackedHeaders,
    options: Option<RequestOptions>,
) -> Result<Vec<FindingData>> {
    let findings = with_request(&source.diagnosis_header_names(), body.0, headers, options, |request| {
        source.diagnose(request)
    });
    Ok(findings
        .map_err(config)?
        .into_iter()
        .map(|found| FindingData { code: found.code, advice: found.advice })
        .collect())
}

#[napi(catch_unwind)]
pub fn decide(source: &External<Source>, event: EventData, stored: Option<String>) -> Result<VerdictData> {
    let verdict = source.decide(event.into_event(Some(source))?, stored.as_deref()).map_err(config)?;
    Ok(VerdictData::new(source, verdict))
}

#[napi(catch_unwind)]
pub fn defer(source: &External<Source>) -> VerdictData {
    VerdictData::new(source, Verdict::Deferred(DeferReason::NotYet))
}

#[napi(catch_unwind)]
pub fn unavailable(source: &External<Source>, message: String) -> VerdictData {
    VerdictData::new(source, Verdict::Unavailable { message })
}

#[napi(catch_unwind)]
pub fn gone(source: &External<Source>) -> VerdictData {
    VerdictData::new(source, Verdict::Gone)
}

/// Nothing unless `kind` is a success.
#[napi(catch_unwind)]
pub fn reply_with(source: &External<Source>, kind: String, body: Body, is_json: bool) -> Option<ReplyData> {
    source.reply_with(&kind, body.0, is_json).map(ReplyData::from)
}

#[napi(catch_unwind)]
pub fn sign(source: &External<Source>, body: Body, settings: SignSettings) -> Result<DeliveryData> {
    let options = SignOptions {
        id: settings.id.as_deref(),
        event_type: settings.event_type.as_deref(),
        attempt: settings.attempt,
        secret: settings.secret.as_deref(),
        url: settings.url.as_deref(),
        now: settings.now.unwrap_or_else(clock),
    };
    let delivery = source.sign(body.0, &options).map_err(config)?;
    Ok(DeliveryData { body: Body(delivery.body), headers: delivery.headers, url: delivery.url })
}
