//! Opening an inbox, receiving into it and closing it.

use std::collections::BTreeMap;

use hookonce_core::Source;
use hookonce_inbox::{HandlerOptions, Inbox, InboxOptions, Received, Scope};
use napi::Either;
use napi::bindgen_prelude::External;
use napi_derive::napi;

use crate::errors::{Result, config, inbox_error};
use crate::event::Body;
use crate::mailbox::{Mailbox, Ticket};
use crate::request::{PackedHeaders, RequestOptions, with_request};
use crate::verdict::{StoredVerdict, VerdictData, stored};

/// An inbox, with the mailbox of the JavaScript thread that opened it.
pub struct OpenInbox {
    pub inbox: Inbox,
    pub mailbox: Mailbox,
}

/// A source, or a name that stands for every environment.
#[napi]
pub type ScopeData<'a> = Either<String, &'a External<Source>>;

#[napi(object, object_to_js = false)]
pub struct HandlerSettings {
    pub max_attempts: Option<f64>,
    pub timeout: Option<f64>,
    pub concurrency: Option<f64>,
    pub rate: Option<f64>,
    pub latest: Option<bool>,
}

#[napi(object, object_to_js = false)]
pub struct InboxSettings {
    pub store_timeout: Option<f64>,
    pub max_attempts: Option<f64>,
    pub retry_delay: Option<f64>,
    pub max_retry_delay: Option<f64>,
    pub handler_timeout: Option<f64>,
    pub lease: Option<f64>,
    pub defer_limit: Option<f64>,
    pub keep_bodies: Option<f64>,
    pub keep_receipts: Option<f64>,
    pub keep_unhandled: Option<f64>,
    pub error_messages: Option<bool>,
}

/// What is stored with a delivery's events.
#[derive(Default)]
#[napi(object, object_to_js = false)]
pub struct KeptData {
    pub context: Option<BTreeMap<String, String>>,
    /// Empty for a delivery that is traced, but whose span has no identity.
    pub traceparent: Option<String>,
}

#[napi(catch_unwind)]
pub fn open(
    mailbox: &External<Mailbox>,
    url: String,
    settings: InboxSettings,
) -> Result<External<OpenInbox>> {
    let options = InboxOptions {
        store_timeout: settings.store_timeout,
        max_attempts: settings.max_attempts,
        retry_delay: settings.retry_delay,
        max_retry_delay: settings.max_retry_delay,
        handler_timeout: settings.handler_timeout,
        lease: settings.lease,
        defer_limit: settings.defer_limit,
        keep_bodies: settings.keep_bodies,
        keep_receipts: settings.keep_receipts,
        keep_unhandled: settings.keep_unhandled,
        error_messages: settings.error_messages.unwrap_or_default(),
        ..InboxOptions::default()
    };
    let inbox = Inbox::open(&url, options).map_err(inbox_error)?;
    Ok(External::new(OpenInbox { inbox, mailbox: Mailbox::clone(mailbox) }))
}

#[napi(catch_unwind)]
pub fn isolate(opened: &External<OpenInbox>) {
    opened.inbox.isolate();
}

#[napi(catch_unwind)]
pub fn inbox_schema() -> String {
    Inbox::schema()
}

/// Returns the verdict if it needs no commit, and otherwise posts it.
#[napi(catch_unwind)]
pub fn receive(
    opened: &External<OpenInbox>,
    ticket: Ticket,
    source: &External<Source>,
    body: Body,
    headers: PackedHeaders,
    options: Option<RequestOptions>,
    kept: Option<KeptData>,
) -> Result<Option<VerdictData>> {
    let KeptData { context, traceparent } = kept.unwrap_or_default();
    let is_traced = traceparent.is_some();
    let traceparent = traceparent.as_deref().filter(|text| !text.is_empty());
    let pending = with_request(source.header_names(), body.0, headers, options, |request| {
        opened.inbox.receive_traced(source, request, context.unwrap_or_default(), traceparent)
    });
    match pending.map_err(config)?.ready() {
        Ok(verdict) => Ok(Some(VerdictData::traced(source, verdict, is_traced))),
        Err(pending) => {
            let (mailbox, source) = (opened.mailbox.clone(), Source::clone(source));
            pending.then(move |received| {
                mailbox.post_result(ticket, || Ok(posted(&source, received, is_traced)))
            });
            Ok(None)
        }
    }
}

fn posted(source: &Source, received: Received, is_traced: bool) -> StoredVerdict {
    if is_traced || received.log_line(source).is_some() {
        return Either::B(VerdictData::traced(source, received, is_traced));
    }
    stored(source, received.verdict)
}

/// The verdict for a body that an adapter stopped reading, which an inbox counts as one of its own.
#[napi(catch_unwind)]
pub fn too_large(
    source: &External<Source>,
    opened: Option<&External<OpenInbox>>,
    is_traced: Option<bool>,
) -> VerdictData {
    let verdict = source.too_large();
    if let Some(opened) = opened {
        opened.inbox.count(source, &verdict);
    }
    VerdictData::traced(source, verdict.into(), is_traced.unwrap_or_default())
}

#[napi(catch_unwind)]
pub fn route(
    opened: &External<OpenInbox>,
    source: ScopeData,
    types: Option<Vec<String>>,
    settings: HandlerSettings,
) -> Result<u32> {
    let HandlerSettings { max_attempts, timeout, concurrency, rate, latest } = settings;
    let options =
        HandlerOptions { max_attempts, timeout, concurrency, rate, latest: latest.unwrap_or(false) };
    opened.inbox.route_with(scope(source), types, &options).map(|number| number as u32).map_err(config)
}

#[napi(catch_unwind)]
pub fn close(opened: &External<OpenInbox>, ticket: Ticket) {
    let inbox = opened.inbox.clone();
    opened.mailbox.dispatch(ticket, move || {
        inbox.close();
        Ok(())
    });
}

pub fn scope(source: ScopeData) -> Scope {
    match source {
        Either::A(name) => Scope::Name(name),
        Either::B(source) => Scope::Source(Source::clone(source)),
    }
}
