//! What only a file can do wrong.

use std::fs;

use hookonce_core::Verdict;
use hookonce_inbox::{Filter, Inbox, InboxOptions, Outcome};
use rusqlite::Connection;

use crate::rig::*;

fn refusal(url: &str, options: InboxOptions) -> String {
    match Inbox::open(url, options) {
        Err(hookonce_inbox::Error::Config(error)) => error.to_string(),
        other => panic!("{url:?} gave {other:?}"),
    }
}

#[test]
fn a_wrong_path_fails_at_start_up_and_names_the_fix() {
    let database = Database::sqlite();
    let folder = database.url.strip_suffix("/inbox.db").unwrap();
    fs::write(format!("{folder}/notes.txt"), "not a database, and long enough for SQLite to notice that")
        .unwrap();
    for (url, fix) in [
        ("", "give a plain path"),
        ("inbox.db\n", "white space"),
        ("~/inbox.db", "only a shell expands"),
        ("sqlite:///inbox.db", "give the path of a SQLite file"),
        ("mysql://ada:hunter2@localhost/app", "give the path of a SQLite file"),
        ("host=db password=hunter2", "postgresql:// URL"),
        (folder, "is a directory"),
        (&format!("{folder}/missing/inbox.db"), "its directory must exist"),
        (&format!("{folder}/notes.txt"), "a file of its own"),
    ] {
        let message = refusal(url, InboxOptions::default());
        assert!(message.contains(fix) && !message.contains("hunter2"), "{message}");
    }
    assert!(
        refusal(&database.url, InboxOptions { must_exist: true, ..Default::default() })
            .contains("does not exist")
    );
    assert!(!fs::exists(&database.url).unwrap());
}

#[test]
fn a_wrong_option_is_named() {
    let default = InboxOptions::default;
    for (options, name) in [
        (InboxOptions { lease: Some(0.0), ..default() }, "lease"),
        (InboxOptions { store_timeout: Some(f64::NAN), ..default() }, "store_timeout"),
        (InboxOptions { max_attempts: Some(1.5), ..default() }, "max_attempts"),
        (InboxOptions { keep_bodies: Some(-1.0), ..default() }, "keep_bodies"),
        (InboxOptions { retry_delay: Some(9.0), max_retry_delay: Some(1.0), ..default() }, "retry_delay"),
    ] {
        assert!(refusal(":memory:", options).starts_with(name));
    }
}

#[test]
fn an_applications_own_database_is_refused_and_left_as_it_was() {
    let database = Database::sqlite();
    Connection::open(&database.url).unwrap().execute_batch("CREATE TABLE orders (id)").unwrap();
    let before = fs::read(&database.url).unwrap();
    assert!(refusal(&database.url, InboxOptions::default()).contains("another application's database"));
    assert!(fs::read(&database.url).unwrap() == before);
}

#[test]
fn a_later_format_opens_unless_it_says_that_it_cannot() {
    let database = Database::sqlite();
    database.open().close();
    let set = |sql| Connection::open(&database.url).unwrap().execute_batch(sql).unwrap();
    set("UPDATE format SET version = 99");
    fill(&database.open(), &survey("live"), &["e1"]);
    set("UPDATE format SET usable_from = 99");
    assert!(refusal(&database.url, InboxOptions::default()).contains("upgrade hookonce"));
}

#[test]
fn a_locked_file_is_unavailable_and_then_works_again() {
    let database = Database::sqlite();
    let (inbox, source) =
        (database.open_with(InboxOptions { store_timeout: Some(1.0), ..Default::default() }), survey("live"));
    let other = Connection::open(&database.url).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(source.reply(&deliver(&inbox, &source, &body("e1", "t"))).status, 503);
    other.execute_batch("ROLLBACK").unwrap();
    eventually(|| deliver(&inbox, &source, &body("e2", "t")).kind() == "accepted");
}

#[test]
fn deliveries_that_wait_for_a_slow_store_are_bounded() {
    let database = Database::sqlite();
    let (inbox, source) = (database.open(), survey("live"));
    let other = Connection::open(&database.url).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut pending: Vec<_> = (0..=10_000)
        .map(|n| post(&inbox, &source, body(&n.to_string(), "t").as_bytes(), &[], now()))
        .collect();
    let excess = pending.pop().unwrap().ready().ok();
    assert!(matches!(excess, Some(Verdict::Unavailable { message }) if message.contains("too many")));
    other.execute_batch("ROLLBACK").unwrap();
    assert!(pending.into_iter().all(|verdict| verdict.wait().kind() == "accepted"));
}

#[test]
fn one_bad_row_does_not_fail_the_others_in_its_commit() {
    let database = Database::sqlite();
    let (inbox, source) = (database.open(), survey("live"));
    let other = Connection::open(&database.url).unwrap();
    let refuse = "CREATE TRIGGER refuse BEFORE INSERT ON events WHEN new.id = 'bad' BEGIN SELECT raise(ABORT, 'no'); END";
    other.execute_batch(&format!("{refuse}; BEGIN IMMEDIATE")).unwrap();
    let pending =
        ["first", "a", "bad", "b"].map(|id| post(&inbox, &source, body(id, "t").as_bytes(), &[], now()));
    other.execute_batch("ROLLBACK").unwrap();
    assert_eq!(
        pending.map(|verdict| verdict.wait().kind()),
        ["accepted", "accepted", "unavailable", "accepted"]
    );
}

#[test]
fn a_file_that_is_moved_away_acknowledges_nothing_more() {
    let database = Database::sqlite();
    let (inbox, source) = (database.open(), survey("live"));
    fill(&inbox, &source, &["e1"]);
    fs::rename(&database.url, format!("{}.moved", database.url)).unwrap();
    let verdict = deliver(&inbox, &source, &body("e2", "t"));
    let is_at_the_path =
        || database.open().get(&Filter { id: Some("e2".into()), ..Default::default() }).unwrap().is_some();
    assert!(verdict.kind() == "unavailable" || is_at_the_path());
}

#[test]
fn a_closed_inbox_is_one_file_with_no_trace_of_an_erased_body() {
    let database = Database::sqlite();
    let inbox = database.open();
    let personal = serde_json::json!({ "id": "e1", "note": "Ada Lovelace ".repeat(2_000) }).to_string();
    deliver(&inbox, &survey("live"), &personal);
    handle_all(&inbox);
    drain(&inbox, now(), |_| Outcome::Done);
    assert_eq!(inbox.erase(&Filter::default()).unwrap(), 1);
    inbox.close();
    assert!(!fs::exists(format!("{}-wal", database.url)).unwrap());
    assert!(!String::from_utf8_lossy(&fs::read(&database.url).unwrap()).contains("Lovelace"));
}
