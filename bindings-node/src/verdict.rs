//! Verdicts and replies as plain data.

use hookonce_core::{Event, Reply, Source, Verdict, Verified};
use hookonce_inbox::{Level, Line, Received, SpanEnd};
use napi::Either;
use napi_derive::napi;

use crate::event::{Body, EventData, batch_data, details, to_json};

/// The usual verdict, one authentic event that is no part of a batch, as one string: the id, the type, the secret's
/// index and the details, between NULs. None of them can hold one, and an absent one is empty.
#[napi]
pub type PackedVerdict = String;

/// A store's usual verdict goes packed, beside its event's body, as the event loop makes objects slowly through Node-API.
#[napi]
pub type StoredVerdict = Either<(PackedVerdict, Body), VerdictData>;

#[napi(object, object_from_js = false)]
pub struct VerdictData {
    pub kind: &'static str,
    pub reply: ReplyData,
    pub events: Option<Vec<EventData>>,
    pub batched: Option<bool>,
    /// Of a batch: what goes before each event's `details`.
    pub common_details: Option<String>,
    pub secret_index: Option<u32>,
    pub event_id: Option<String>,
    pub reason: Option<&'static str>,
    pub message: Option<String>,
    pub offered_secret: Option<String>,
    pub log: Option<LogLine>,
    /// JSON, for a delivery that is traced.
    pub span_end: Option<String>,
}

#[napi(object, object_from_js = false)]
pub struct ReplyData {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Body,
}

#[napi(object, object_from_js = false)]
pub struct LogLine {
    #[napi(ts_type = "'debug' | 'info' | 'warn' | 'error'")]
    pub level: &'static str,
    pub text: String,
    /// JSON.
    pub fields: Option<String>,
}

pub fn pack(event: &Event, secret_index: Option<usize>) -> PackedVerdict {
    let index = secret_index.map(|index| index.to_string()).unwrap_or_default();
    [&event.id, event.event_type.as_deref().unwrap_or_default(), &index, &details(event)].join("\0")
}

pub fn stored(source: &Source, verdict: Verdict) -> StoredVerdict {
    match verdict {
        Verdict::Accepted(Verified { mut events, batched: false, secret_index }) if events.len() == 1 => {
            Either::A((pack(&events[0], secret_index), Body(events.remove(0).body)))
        }
        verdict => Either::B(VerdictData::new(source, verdict)),
    }
}

impl VerdictData {
    pub fn new(source: &Source, verdict: Verdict) -> Self {
        let mut data = Self {
            kind: verdict.kind(),
            reply: source.reply(&verdict).into(),
            events: None,
            batched: None,
            common_details: None,
            secret_index: None,
            event_id: None,
            reason: None,
            message: None,
            offered_secret: None,
            log: None,
            span_end: None,
        };
        match verdict {
            Verdict::Verified(verified) | Verdict::Accepted(verified) => {
                let (common, events) = if verified.batched {
                    batch_data(verified.events)
                } else {
                    (None, verified.events.into_iter().map(EventData::from).collect())
                };
                (data.common_details, data.events) = (common, Some(events));
                data.batched = Some(verified.batched);
                data.secret_index = verified.secret_index.map(|index| index as u32);
            }
            Verdict::Duplicate { event_id } | Verdict::Conflict { event_id, .. } => {
                data.event_id = Some(event_id);
            }
            Verdict::Rejected(rejection) => {
                data.reason = Some(rejection.reason.code());
                data.message = Some(rejection.message);
            }
            Verdict::Deferred(reason) => data.reason = Some(reason.code()),
            Verdict::Unavailable { message } => data.message = Some(message),
            Verdict::Challenge(challenge) => data.offered_secret = challenge.offered_secret,
            Verdict::Ignored | Verdict::Gone => {}
        }
        data
    }

    /// With the line that a store logs for this verdict.
    pub fn logged(source: &Source, received: Received) -> Self {
        let log = received.log_line(source).map(|(level, text)| LogLine::new(level, text));
        Self { log, ..Self::new(source, received.verdict) }
    }

    /// [`Self::logged`], with what ends the delivery's span if it has one.
    pub fn traced(source: &Source, received: Received, is_traced: bool) -> Self {
        let span_end = is_traced.then(|| to_json(&SpanEnd::delivery(&received.verdict)));
        Self { span_end, ..Self::logged(source, received) }
    }
}

impl From<Reply> for ReplyData {
    fn from(reply: Reply) -> Self {
        Self { status: reply.status, headers: reply.headers, body: Body(reply.body) }
    }
}

impl LogLine {
    pub fn new(level: Level, line: Line) -> Self {
        let level = match level {
            Level::Debug => "debug",
            Level::Info => "info",
            Level::Warning => "warn",
            Level::Error => "error",
        };
        Self { level, text: line.text, fields: line.fields.map(|fields| to_json(&fields)) }
    }
}
