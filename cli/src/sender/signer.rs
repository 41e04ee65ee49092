//! Makes deliveries for one address, and says what a correct receiver would make of them.

use hookonce_core::{Delivery, Request, SignOptions, Source, Verdict, generate_secret};

use crate::endpoint::Endpoint;
use crate::exit::{Result, fail};
use crate::time;

pub struct Signer {
    endpoint: Endpoint,
    url: String,
}

/// An id that no earlier run has used, since a receiver remembers them.
pub fn fresh_id() -> String {
    format!("evt_{}", &generate_secret()[..16])
}

impl Signer {
    pub fn new(endpoint: Endpoint, url: String) -> Self {
        Self { endpoint, url }
    }

    pub fn source(&self) -> &Source {
        &self.endpoint.source
    }

    /// For a first attempt, at this moment.
    pub fn options(&self) -> SignOptions<'_> {
        let secret = self.endpoint.signing_secret();
        SignOptions { secret, url: Some(&self.url), now: time::now(), ..SignOptions::default() }
    }

    pub fn judge(&self, method: &str, delivery: &Delivery) -> Result<Verdict> {
        let headers: Vec<_> =
            delivery.headers.iter().map(|(name, value)| (&**name, value.as_bytes())).collect();
        Ok(self.source().judge(&Request {
            body: delivery.body.clone(),
            headers: &headers,
            url: delivery.url.as_deref(),
            method: Some(method),
            secret: self.endpoint.request_secret.as_deref(),
            now: time::now(),
        })?)
    }

    /// What a receiver knows the delivery's first event by. A delivery that it has to refuse is an error.
    pub fn identity(&self, delivery: &Delivery) -> Result<Option<String>> {
        match self.judge("POST", delivery)? {
            Verdict::Verified(verified) => {
                let first = verified.events.into_iter().next();
                Ok(first.map(|event| event.window.map_or(event.id, |window| window.key)))
            }
            Verdict::Rejected(rejection) => {
                fail!("a receiver would have to refuse this event, so it was not sent: {}", rejection.message)
            }
            _ => Ok(None),
        }
    }
}
