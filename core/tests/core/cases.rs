//! The case format that Rust, Python and Node share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hookonce_core::{
    Admission, Bytes, Delivery, Profile, Request, SignOptions, Source, SourceOptions, Verdict, Verified,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    pub profile: String,
    pub source: Options,
    pub now: f64,
    pub headers: BTreeMap<String, String>,
    pub body_base64: String,
    pub secret: Option<String>,
    pub url: Option<String>,
    pub method: Option<String>,
    pub expect: BTreeMap<String, Value>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub secrets: Option<Vec<Option<String>>>,
    token: Option<String>,
    unsigned: bool,
    environment: Option<String>,
    types: Option<Vec<String>>,
    tolerance: Option<f64>,
    max_body: Option<f64>,
    public_url: Option<String>,
    pub params: BTreeMap<String, String>,
}

impl Case {
    pub fn source(&self) -> Source {
        let Options { secrets, token, unsigned, environment, types, tolerance, max_body, public_url, params } =
            self.source.clone();
        let options = SourceOptions {
            secrets,
            token,
            unsigned,
            environment,
            types,
            tolerance,
            max_body,
            public_url,
            params,
            ..SourceOptions::default()
        };
        Source::new(Profile::builtin(&self.profile).unwrap(), options)
            .unwrap_or_else(|error| panic!("{}: {error}", self.name))
    }

    pub fn body(&self) -> Vec<u8> {
        data_encoding::BASE64.decode(self.body_base64.as_bytes()).unwrap()
    }

    pub fn with_request<T>(&self, call: impl FnOnce(&Request) -> T) -> T {
        let headers: Vec<_> =
            self.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())).collect();
        call(&Request {
            body: self.body().into(),
            headers: &headers,
            url: self.url.as_deref(),
            method: self.method.as_deref(),
            secret: self.secret.as_deref(),
            now: self.now,
        })
    }
}

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Vec<T> {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap_or_else(|error| panic!("{path:?}: {error}"))
}

/// Every case of `tests/conformance/*.json`.
pub fn conformance() -> Vec<Case> {
    let files =
        std::fs::read_dir(in_repository("tests/conformance")).unwrap().map(|entry| entry.unwrap().path());
    files
        .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
        .flat_map(|path| read(&path))
        .collect()
}

pub const NOW: f64 = 1_800_000_000.0;
pub const SECRET: &str = "a-secret-for-tests";

pub fn source(profile: &str, options: SourceOptions) -> Source {
    Source::new(Profile::builtin(profile).unwrap(), options).unwrap()
}

pub fn with_secret() -> SourceOptions {
    SourceOptions { secret: Some(SECRET.into()), ..SourceOptions::default() }
}

pub fn unsigned() -> SourceOptions {
    SourceOptions { unsigned: true, ..SourceOptions::default() }
}

pub fn sign(source: &Source, body: impl Into<Bytes>) -> Delivery {
    source.sign(body.into(), &SignOptions { now: NOW, ..SignOptions::default() }).unwrap()
}

pub fn admit(source: &Source, delivery: &Delivery, secret: Option<&str>) -> Admission {
    let headers: Vec<_> =
        delivery.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())).collect();
    let (body, url) = (delivery.body.clone(), delivery.url.as_deref());
    source.admit(&Request { body, headers: &headers, url, method: None, secret, now: NOW }).unwrap()
}

pub fn verified(source: &Source, delivery: &Delivery) -> Verified {
    match admit(source, delivery, None).verdict {
        Verdict::Verified(verified) => verified,
        other => panic!("{source:?}: {other:?}"),
    }
}

/// A rejection's reason, or else the verdict's kind.
pub fn outcome(verdict: &Verdict) -> &'static str {
    if let Verdict::Rejected(rejection) = verdict { rejection.reason.code() } else { verdict.kind() }
}
