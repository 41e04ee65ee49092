//! `sslmode` and the certificate files, with the meaning that libpq gives them.

use std::collections::HashMap;
use std::env;
use std::fmt::Display;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use hookonce_core::ConfigError;
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::trust::Trust;
use crate::StoreError;
use crate::store::Result;

pub(super) const PARAMETERS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

#[derive(Clone)]
pub(super) struct Tls {
    mode: Mode,
    roots: Roots,
    /// A certificate and its key.
    identity: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Clone)]
enum Roots {
    Unchecked,
    System,
    File(PathBuf),
}

impl Tls {
    /// A parameter that the URL lacks comes from libpq's variable, and a file from `~/.postgresql` if it is there.
    pub fn new(given: HashMap<&str, String>, is_local: bool) -> std::result::Result<Self, ConfigError> {
        let setting = |name: &str| {
            let value =
                given.get(name).cloned().or_else(|| env::var(format!("PG{}", name.to_uppercase())).ok());
            value.filter(|value| !value.is_empty())
        };
        // Absolute, because they are read later, when the working directory may be another.
        let file = |name, default| match setting(name) {
            Some(path) => path::absolute(path).ok(),
            None => Some(env::home_dir()?.join(".postgresql").join(default)).filter(|path| path.exists()),
        };
        let is_system = setting("sslrootcert").is_some_and(|roots| roots == "system");
        let mode = match setting("sslmode").as_deref() {
            None if is_system => Mode::VerifyFull,
            Some("disable") => Mode::Disable,
            Some("allow") => Mode::Allow,
            None | Some("prefer") => Mode::Prefer,
            Some("require") => Mode::Require,
            Some("verify-ca") => Mode::VerifyCa,
            Some("verify-full") => Mode::VerifyFull,
            Some(_) => {
                let modes = "disable, allow, prefer, require, verify-ca or verify-full";
                return Err(ConfigError::new(format!("sslmode must be {modes}")));
            }
        };
        if is_system && mode != Mode::VerifyFull {
            return Err(ConfigError::new(
                "sslrootcert=system needs sslmode=verify-full: anyone can get a certificate for another name",
            ));
        }
        // A Unix socket has no TLS, whatever the mode.
        if is_local || mode == Mode::Disable {
            return Ok(Self { mode: Mode::Disable, roots: Roots::Unchecked, identity: None });
        }
        let roots = match file("sslrootcert", "root.crt") {
            _ if is_system => Roots::System,
            Some(path) => Roots::File(path),
            None if matches!(mode, Mode::VerifyCa | Mode::VerifyFull) => {
                return Err(ConfigError::new(
                    "this sslmode needs a root certificate: give its file as sslrootcert, or use sslrootcert=system",
                ));
            }
            None => Roots::Unchecked,
        };
        let identity = match (file("sslcert", "postgresql.crt"), file("sslkey", "postgresql.key")) {
            (Some(_), None) => {
                return Err(ConfigError::new("sslcert needs its key: give that file as sslkey"));
            }
            (certificate, key) => certificate.zip(key),
        };
        Ok(Self { mode, roots, identity })
    }

    /// What to try, and what to try next if that is refused.
    pub fn attempts(&self) -> (SslMode, Option<SslMode>) {
        match self.mode {
            Mode::Disable => (SslMode::Disable, None),
            Mode::Allow => (SslMode::Disable, Some(SslMode::Prefer)),
            Mode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => (SslMode::Require, None),
        }
    }

    /// Reads the files anew, so that a renewed certificate needs no restart.
    pub fn connector(&self) -> Result<MakeRustlsConnect> {
        let roots = match &self.roots {
            Roots::Unchecked => None,
            Roots::System => Some(rustls_native_certs::load_native_certs().certs),
            Roots::File(path) => Some(certificates("sslrootcert", path)?),
        };
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, but builds with a C compiler alone"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let trust =
            Trust::new(roots, self.mode == Mode::VerifyFull, provider.signature_verification_algorithms);
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| StoreError::setup(format!("cannot set up TLS: {error}")))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(trust));
        let mut config = match &self.identity {
            None => builder.with_no_client_auth(),
            Some((certificate, path)) => {
                // The parser's own message could quote the key.
                let key = PrivateKeyDer::from_pem_file(path).map_err(|_| {
                    unusable("sslkey", path, "it must be a readable PEM key with no passphrase")
                })?;
                builder
                    .with_client_auth_cert(certificates("sslcert", certificate)?, key)
                    .map_err(|error| unusable("sslcert", certificate, error))?
            }
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }
}

fn certificates(name: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = std::fs::read(path).map_err(|error| unusable(name, path, error))?;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    let found: std::result::Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text).collect();
    found
        .ok()
        .filter(|found| !found.is_empty())
        .ok_or_else(|| unusable(name, path, "it holds no PEM certificate"))
}

fn unusable(name: &str, path: &Path, why: impl Display) -> StoreError {
    StoreError::setup(format!("cannot use {path:?} as {name}: {why}"))
}
