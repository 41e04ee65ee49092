//! Each URL's expected result is libpq's own: `psql` is given the same one.

use std::process::Command;

use hookonce_inbox::{Filter, Inbox, InboxOptions};

use super::private::Private;
use crate::database::Session;
use crate::rig::*;

fn psql(url: &str, sql: &str) -> bool {
    Command::new("psql").args([url, "-Xwc", sql]).output().unwrap().status.success()
}

fn connects(url: &str) -> bool {
    let options = InboxOptions { store_timeout: Some(PATIENCE.as_secs_f64()), ..Default::default() };
    let connects = Inbox::open(url, options).is_ok_and(|inbox| inbox.stats(&Filter::default()).is_ok());
    assert_eq!(connects, psql(url, "SELECT"), "libpq differs on {url}");
    connects
}

#[test]
fn sslmode_and_its_files_mean_what_they_do_to_libpq() {
    let Some(mut server) = Private::start("tls") else { return };
    let (by_address, folder) = (server.url.to_string(), server.folder.clone());
    let by_name = by_address.replace("127.0.0.1", "localhost") + "?hostaddr=127.0.0.1&";
    let by_address = by_address + "?";
    let (ca, own) = (format!("sslrootcert={folder}/ca.crt"), format!("sslrootcert={folder}/self-signed.crt"));
    for (url, is_let_in) in [
        (by_address.clone(), true),
        (format!("{by_address}sslmode=disable"), false),
        (format!("{by_address}sslmode=allow"), true),
        (format!("{by_address}sslmode=require&channel_binding=require"), true),
        (format!("{by_address}sslmode=require&{own}"), false),
        (format!("{by_address}sslmode=verify-ca"), false),
        (format!("{by_address}sslmode=verify-ca&{ca}"), true),
        (format!("{by_address}sslmode=verify-ca&{own}"), false),
        (format!("{by_address}sslmode=verify-full&{ca}"), false),
        (format!("{by_name}sslmode=verify-full&{ca}"), true),
        (format!("{by_name}sslmode=verify-full&sslrootcert=system"), false),
        (format!("{by_name}sslmode=verify-full&sslrootcert={folder}/missing.crt"), false),
        (format!("{by_name}sslmode=verify"), false),
    ] {
        assert_eq!(connects(&url), is_let_in, "{url}");
    }
    assert!(
        refusal(&format!("{by_address}sslmode=verify-full&{ca}"), Default::default()).contains("localhost")
    );

    assert!(psql(&by_address, "CREATE ROLE certified LOGIN SUPERUSER"));
    let certified = format!("postgresql://certified@127.0.0.1:{}/postgres?", server.url.port().unwrap());
    assert!(!connects(&certified));
    assert!(connects(&format!("{certified}sslcert={folder}/client.crt&sslkey={folder}/client.key")));

    // Its own root, with only a common name.
    assert!(psql(&by_address, &format!("ALTER SYSTEM SET ssl_cert_file = '{folder}/self-signed.crt'")));
    assert!(psql(&by_address, &format!("ALTER SYSTEM SET ssl_key_file = '{folder}/self-signed.key'")));
    server.order("crash");
    server.order("start");
    assert!(connects(&format!("{by_name}sslmode=verify-full&{own}")));
    assert!(!connects(&format!("{by_address}sslmode=verify-full&{own}")));
    assert!(!connects(&format!("{by_name}sslmode=verify-ca&{ca}")));
}

#[test]
fn a_server_with_no_tls_is_refused_where_it_is_required_but_not_on_a_unix_socket() {
    let Some(server) = Private::start("plain") else { return };
    assert!(
        refusal(&format!("{}?sslmode=require", server.url), Default::default())
            .contains("does not support TLS")
    );
    Session::postgres(&server.url).run("CREATE ROLE \"ada@example\" LOGIN SUPERUSER PASSWORD 'a&b'");
    let (folder, port) = (&server.folder, server.url.port().unwrap());
    let login = "user=ada@example&password=a%26b";
    assert!(connects(&format!("postgresql:///postgres?host={folder}&port={port}&{login}&sslmode=require")));
}
