//! Who may ask. Loopback alone keeps out neither other users of the machine nor other sites in the browser.

use hyper::StatusCode;
use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use subtle::ConstantTimeEq;

use super::query::Query;

pub(super) fn admit(head: &Parts, query: &Query, token: &str) -> Result<(), (StatusCode, &'static str)> {
    let header = |name| head.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    // Another name is a site that has pointed its DNS here. Any port will do, as an SSH tunnel may change it.
    let host = header(HOST).unwrap_or_default();
    if !host.parse::<Authority>().is_ok_and(|host| matches!(host.host(), "127.0.0.1" | "localhost" | "[::1]"))
    {
        return Err((StatusCode::FORBIDDEN, "The dashboard answers only as 127.0.0.1 or localhost."));
    }
    if header(ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        return Err((StatusCode::FORBIDDEN, "The dashboard answers no other site."));
    }
    let bearer = header(AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    let given = bearer.or(query.get("token")).unwrap_or_default();
    if !bool::from(given.as_bytes().ct_eq(token.as_bytes())) {
        return Err((StatusCode::UNAUTHORIZED, "Open the link that `hookonce dashboard` printed last."));
    }
    Ok(())
}
