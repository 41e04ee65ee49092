//! The top level of the profile format. Each table's type is in the module that acts on it.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Sender;
use crate::field::{Field, Place};
use crate::handshake::Handshake;
use crate::identity::Identity;
use crate::json::Path;
use crate::message::Part;
use crate::reply::Replies;
use crate::signature::Signature;
use crate::timestamp::Timestamp;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Spec {
    pub name: String,
    /// The header in which the sender can send a shared token, in place of any signature.
    pub token_header: Option<String>,
    /// What a source needs beside its secret, with a description of each.
    #[serde(default)]
    pub params: BTreeMap<String, String>,
    pub signature: Option<Signature>,
    pub timestamp: Option<Timestamp>,
    pub event: Identity,
    #[serde(default)]
    pub handshake: Vec<Handshake>,
    #[serde(default)]
    pub reply: Replies,
    #[serde(default)]
    pub sender: Sender,
    #[serde(default)]
    pub evidence: Evidence,
    /// Every JSON path that is read, so that one scan finds them all.
    #[serde(skip)]
    pub paths: Vec<Path>,
    #[serde(skip)]
    pub header_names: Vec<String>,
}

/// How well each part of a profile is known.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Evidence {
    pub signature: Mark,
    pub identity: Mark,
    pub retries: Mark,
    /// What a user should know, and what is unconfirmed.
    pub notes: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    /// Read in the sender's own documentation, SDK or source.
    Confirmed,
    /// The sender's wording, seen in a third party's copy.
    Quoted,
    /// A third party's report.
    Reported,
    /// Follows from other facts.
    Deduced,
    #[default]
    Unknown,
}

impl Spec {
    /// Whether the signature covers `field`.
    pub fn covers(&self, field: &Field) -> bool {
        let Some(Signature { signs, .. }) = &self.signature else { return false };
        let whole = match field.first() {
            Place::Json(_) | Place::Envelope(_) | Place::Form(_) => {
                signs.has(&Part::Body) || signs.has(&Part::Crc32)
            }
            Place::Query(_) => signs.has(&Part::Url),
            _ => false,
        };
        let id = self.event.id.fields().first().filter(|_| signs.has(&Part::Id));
        whole || signs.fields().iter().chain(id).any(|signed| signed.places == field.places)
    }

    /// Every field that is read, with the key that names it.
    pub(super) fn fields(&self) -> Vec<(&'static str, Field)> {
        let mut fields = Vec::new();
        let mut add = |key, named: &mut dyn Iterator<Item = &Field>| {
            fields.extend(named.map(|field| (key, field.clone())))
        };
        if let Some(signature) = &self.signature {
            add("signature.from", &mut [&signature.from].into_iter());
            add("signature.signs", &mut signature.signs.fields().iter());
        }
        add("timestamp.from", &mut self.timestamp.iter().map(|timestamp| &timestamp.from));
        add("event.id", &mut self.event.id.fields().iter());
        add("event.id_copy", &mut self.event.id_copy.iter());
        add("event.digest_omits", &mut self.event.digest_omits.iter());
        add("event.type", &mut self.event.event_type.0.iter());
        add("event.type_if", &mut self.event.type_if.keys());
        add("handshake", &mut self.handshake.iter().flat_map(Handshake::fields));
        fields
    }

    /// Works out what judging will read.
    pub(super) fn index(&mut self) {
        let mut headers: Vec<_> = self
            .event
            .headers
            .iter()
            .chain(&self.token_header)
            .chain(&self.sender.attempt_header)
            .cloned()
            .collect();
        self.paths.extend(
            self.event.batch.iter().flat_map(|batch| batch.inner.iter().chain([&batch.list])).cloned(),
        );
        for place in self.fields().into_iter().flat_map(|(_, field)| field.places) {
            match place {
                Place::Header(name) => headers.push(name),
                Place::Json(path) | Place::Envelope(path) => self.paths.push(path),
                _ => {}
            }
        }
        self.header_names = headers.iter().map(|name| name.to_ascii_lowercase()).collect();
        self.header_names.sort();
        self.header_names.dedup();
        self.paths.sort();
        self.paths.dedup();
    }
}
