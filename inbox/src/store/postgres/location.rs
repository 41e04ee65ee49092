//! Which PostgreSQL database an inbox's URL names, and how to reach it.

use std::collections::HashMap;
use std::error::Error as _;
use std::time::Duration;
use std::{env, fmt};

use hookonce_core::ConfigError;
use percent_encoding::percent_decode_str;
use tokio_postgres::config::Host;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::failure;
use super::tls::{self, Tls};
use crate::StoreError;
use crate::error::Cause;
use crate::store::Result;

/// Short of the time after which common firewalls forget an idle connection.
const KEEPALIVE: Duration = Duration::from_secs(60);

type Wire = tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

#[derive(Clone)]
pub(crate) struct Location {
    config: Box<Config>,
    tls: Tls,
    pub(super) must_exist: bool,
}

impl Location {
    /// No message repeats a value from the URL: where it is malformed, any part may be the password.
    pub fn parse(url: &str, must_exist: bool) -> std::result::Result<Self, ConfigError> {
        let refuse = |fault: &str| ConfigError::new(format!("the PostgreSQL URL {fault}"));
        if url.trim() != url || url.contains(char::is_control) {
            return Err(refuse("has white space around it or a control character in it: remove that"));
        }
        let (address, query) = split(url).ok_or_else(|| {
            refuse("has @ or / in its user, password or database: write them there as %40 and %2F")
        })?;
        // The driver knows only three of libpq's modes, and none of its files.
        let (mut for_tls, mut for_driver) = (HashMap::new(), Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=').filter(|(key, _)| tls::PARAMETERS.contains(key)) {
                Some((key, value)) => {
                    for_tls.insert(key, percent_decode_str(value).decode_utf8_lossy().into_owned());
                }
                None => for_driver.push(pair.replace('@', "%40")),
            }
        }
        let mut config: Config = format!("{address}?{}", for_driver.join("&")).parse().map_err(
            |error: tokio_postgres::Error| {
                refuse(&format!("cannot be read: {}", error.source().unwrap_or(&error)))
            },
        )?;
        if config.get_hosts().is_empty() {
            for address in config.get_hostaddrs().to_vec() {
                config.host(address.to_string());
            }
        }
        if config.get_hosts().is_empty() || config.get_hosts().contains(&Host::Tcp(String::new())) {
            return Err(refuse("names no host: give one, or a socket's folder as ?host=/var/run/postgresql"));
        }
        if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("hookonce");
        }
        if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
            config.keepalives_idle(KEEPALIVE);
        }
        let is_local = !config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)));
        Ok(Self { config: Box::new(config), tls: Tls::new(for_tls, is_local)?, must_exist })
    }

    pub(super) async fn connect(&self) -> Result<(Client, Wire)> {
        let connector = self.tls.connector()?;
        let attempt = async |mode| {
            let connected = Config::clone(&self.config).ssl_mode(mode).connect(connector.clone()).await;
            connected.map_err(|error| failure::of_connecting(&error))
        };
        let (first, second) = self.tls.attempts();
        match (attempt(first).await, second) {
            (Err(refusal), Some(second)) if refusal.cause == Cause::Setup => {
                // Either may be the one that tells what is wrong.
                attempt(second).await.map_err(|error| match error.cause {
                    Cause::Setup if error != refusal => StoreError::setup(format!("{refusal}; then {error}")),
                    _ => error,
                })
            }
            (result, _) => result,
        }
    }
}

/// The URL before its query, and the query. `None` if it is unclear where the password ends.
fn split(url: &str) -> Option<(&str, &str)> {
    let start = url.find("://")? + "://".len();
    let authority = url[start..].split('/').next()?;
    let host = start + authority.find('@').map_or(0, |at| at + 1);
    let (address, query) = url.split_at(url[host..].find('?').map_or(url.len(), |at| host + at));
    let is_clear = !address[host..].contains('@') && authority.matches('@').count() <= 1;
    is_clear.then(|| (address, query.strip_prefix('?').unwrap_or(query)))
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ports = self.config.get_ports().iter().chain([&5432]).cycle();
        let hosts = self.config.get_hosts().iter().zip(ports).map(|(host, port)| match host {
            Host::Tcp(name) => format!("{name}:{port}"),
            #[cfg(unix)]
            Host::Unix(folder) => format!("{}:{port}", folder.display()),
        });
        let user = self.config.get_user().map_or(String::new(), |user| format!("{user}@"));
        let (hosts, database) =
            (Vec::from_iter(hosts).join(","), self.config.get_dbname().unwrap_or_default());
        write!(formatter, "postgresql://{user}{hosts}/{database}")
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
