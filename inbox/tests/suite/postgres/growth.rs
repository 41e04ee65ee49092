//! The cost of a call is counted in the pages or entries that the server reads, which no load on the machine can change.

use hookonce_inbox::{Filter, Inbox, Outcome, Scope};

use super::connections;
use crate::database::Session;
use crate::order::{defer, send, send_crowd, succeed};
use crate::rig::*;

fn pages_read(session: &Session) -> i64 {
    // A session reports its figures as it ends.
    eventually(|| connections(session, "true") == 0);
    session.number(
        "SELECT sum(heap_blks_read + heap_blks_hit + idx_blks_read + idx_blks_hit) FROM pg_statio_user_tables
         WHERE relname IN ('events', 'states')",
    )
}

fn entries_read(session: &Session) -> i64 {
    eventually(|| connections(session, "true") == 0);
    session.number("SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = 'states'")
}

fn use_everything(inbox: &Inbox, round: &str) {
    let source = survey("live");
    for id in (0..10).map(|n| format!("{round}-{n}")) {
        fill(inbox, &source, &[&id]);
        assert_eq!(deliver(inbox, &source, &body(&id, "t")).kind(), "duplicate");
        assert_eq!(drain(inbox, now(), |_| Outcome::Done), [&*id]);
        let only = Filter { id: Some(record(inbox, &id).id), ..Default::default() };
        assert_eq!(inbox.erase(&only).unwrap(), 1);
    }
    let page = inbox.list(&Filter::default(), Some(5.0), None).unwrap();
    assert_eq!(inbox.list(&Filter::default(), Some(5.0), Some(&page[4].cursor)).unwrap().len(), 5);
    assert!(inbox.stats(&Filter::default()).unwrap().counts.done >= 10);
}

#[test]
#[ignore = "needs PostgreSQL, which `make test-rust` starts"]
fn no_call_reads_a_backlog_or_the_done_events_though_it_was_planned_for_empty_tables() {
    let database = Database::postgres();
    let (inbox, session) = (database.open(), database.session());
    inbox.route(Scope::Name("survey-forms".into()), Some("t".into())).unwrap();
    session.run("ALTER TABLE events SET (autovacuum_enabled = off); ALTER TABLE states SET (autovacuum_enabled = off)");
    session.run("VACUUM ANALYZE events, states");
    use_everything(&inbox, "small");

    // Takes what this session reads out of the figures.
    let filler = database.session();
    filler.run(
        "SET track_counts = off;
         INSERT INTO events (seq, received_at, size, source, environment, id, type, copy, digest)
         SELECT nextval('events_seq'), clock() - n, 0, 'survey-forms', 'live', md5(n::text),
                (ARRAY['a', 't', 'z'])[n % 3 + 1], '', ''
         FROM generate_series(1, 60000) AS n;
         INSERT INTO states (seq, received_at, size, source, environment, type, stage)
         SELECT seq, received_at, 0, source, environment, type, CASE type WHEN 't' THEN 3 ELSE 0 END
         FROM events WHERE digest = ''",
    );
    use_everything(&inbox, "large");
    assert_eq!(inbox.stats(&Filter::default()).unwrap().counts.pending, 40_000);
    inbox.close();
    // It takes about 6,000, of which planning reads 275 for each index. One scan of one queue in each round would add 2,000.
    let pages = pages_read(&session);
    assert!((100..7_500).contains(&pages), "{pages}");
}

/// An event is deferred until another succeeds, and is then replayed.
fn wait_and_wake(inbox: &Inbox, round: &str) {
    for (first, second) in (0..5).map(|n| (format!("{round}{n}p"), format!("{round}{n}q"))) {
        send(inbox, &[&first]);
        assert_eq!(drain(inbox, now(), |_| defer(Some(&second))), [&*first]);
        send(inbox, &[&second]);
        assert_eq!(succeed(inbox), [&*second, &*first]);
        assert_eq!(inbox.replay(&Filter { id: Some(first.clone()), ..Default::default() }).unwrap().count, 1);
        assert_eq!(succeed(inbox), [first]);
    }
}

#[test]
#[ignore = "needs PostgreSQL, which `make test-rust` starts"]
fn no_call_reads_the_waiting_events_though_it_was_planned_when_none_waited() {
    const ASLEEP: i64 = 5_000;
    for done in [0, 100_000] {
        let database = Database::postgres();
        let (inbox, session, filler) = (database.open(), database.session(), database.session());
        handle_all(&inbox);
        filler.run(&format!(
            "SET track_counts = off;
             ALTER TABLE states SET (autovacuum_enabled = off);
             INSERT INTO states (seq, received_at, size, source, environment, type, stage)
             SELECT nextval('events_seq'), clock() - n, 0, 'survey-forms', 'live', 't', 3
             FROM generate_series(1, {done}) AS n"
        ));
        filler.run("VACUUM ANALYZE states");
        wait_and_wake(&inbox, "few");

        // As many again are woken.
        filler.run(&format!(
            "INSERT INTO states (seq, received_at, size, source, environment, type, stage, due_at, woken_for, moved_at)
             SELECT nextval('events_seq'), n, 0, 'other', 'live', 't', 1, due, woken, n
             FROM generate_series(1, {ASLEEP}) AS n, (VALUES (clock() * 2, NULL), (1, 1)) AS waits (due, woken)"
        ));
        wait_and_wake(&inbox, "many");
        inbox.close();
        let read = entries_read(&session);
        assert!((100..ASLEEP).contains(&read), "{read} beside {done} done events");
    }
}

#[test]
#[ignore = "needs PostgreSQL, which `make test-rust` starts"]
fn accepting_does_not_read_a_subjects_blocked_events() {
    const BLOCKED: i64 = 10_000;
    let database = Database::postgres();
    let (inbox, session, filler) = (database.open(), database.session(), database.session());
    session.run("ALTER TABLE states SET (autovacuum_enabled = off)");
    session.run("VACUUM ANALYZE states");
    send_crowd(&inbox, "a", 100);

    // As when the first of them waits for its retry.
    filler.run(&format!(
        "SET track_counts = off;
         UPDATE states SET stage = 7;
         INSERT INTO states (seq, received_at, size, source, environment, type, stage, subject_key, position)
         SELECT nextval('events_seq'), n, 0, source, environment, type, stage, subject_key, position
         FROM (SELECT * FROM states LIMIT 1) AS one, generate_series(1, {BLOCKED}) AS n"
    ));
    send(&inbox, &["a101", "a102:u"]);
    inbox.close();
    let read = entries_read(&session);
    assert!((1..BLOCKED).contains(&read), "{read}");
}
