//! A request, from the parts that JavaScript picked.

use std::time::SystemTime;

use bytes::Bytes;
use hookonce_core::{Request, Source};
use napi::Either;
use napi_derive::napi;

/// The values of each of the source's `header_names`, in that order.
pub type Picked = Vec<Option<Either<String, Vec<String>>>>;

#[napi(object, object_to_js = false)]
#[derive(Default)]
pub struct RequestOptions {
    pub url: Option<String>,
    pub method: Option<String>,
    pub secret: Option<String>,
    pub now: Option<f64>,
}

pub fn with_request<T>(
    source: &Source,
    body: Bytes,
    picked: Picked,
    options: Option<RequestOptions>,
    call: impl FnOnce(&Request) -> T,
) -> T {
    let mut values = Vec::with_capacity(picked.len());
    for (name, value) in source.header_names().iter().zip(picked) {
        match value {
            None => {}
            Some(Either::A(one)) => values.push((name, wire_bytes(one))),
            Some(Either::B(many)) => values.extend(many.into_iter().map(|one| (name, wire_bytes(one)))),
        }
    }
    let headers: Vec<_> = values.iter().map(|(name, value)| (name.as_str(), value.as_slice())).collect();
    let options = options.unwrap_or_default();
    call(&Request {
        body,
        headers: &headers,
        url: options.url.as_deref(),
        method: options.method.as_deref(),
        secret: options.secret.as_deref(),
        now: options.now.unwrap_or_else(clock),
    })
}

/// Unix seconds.
pub fn clock() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// Node and Fetch give a header's bytes one to a character. Text with a wider character was decoded by
/// someone else, and goes back to UTF-8.
fn wire_bytes(value: String) -> Vec<u8> {
    if value.is_ascii() {
        return value.into_bytes();
    }
    value.chars().map(u8::try_from).collect::<Result<_, _>>().unwrap_or_else(|_| value.into_bytes())
}
