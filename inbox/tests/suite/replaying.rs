use std::panic::{AssertUnwindSafe, catch_unwind};

use hookonce_inbox::{Change, Changed, Filter, Inbox, InboxOptions, Outcome, Scope, State};

use crate::rig::*;

const DAY: f64 = 86_400.0;

crate::on_every_store!(
    a_replay_runs_done_events_again_oldest_first,
    a_replay_finds_events_by_when_they_finished,
    a_replay_counts_the_events_whose_body_is_gone,
    an_interrupted_replay_goes_on_where_it_stopped,
    a_replay_can_be_repeated_after_the_clock_is_set_back,
    live_events_and_their_retries_go_before_a_replay,
    what_an_operator_queues_is_no_old_backlog,
    a_change_that_could_take_everything_needs_a_filter,
);

fn everything() -> Filter {
    Filter { source: Some(Scope::Name("survey-forms".into())), ..Default::default() }
}

fn finish(inbox: &Inbox) -> Vec<String> {
    drain(inbox, now(), |_| Outcome::Done)
}

fn a_replay_runs_done_events_again_oldest_first(database: &Database) {
    let inbox = database.open();
    handle_all(&inbox);
    // Over several queues, pages and commits, and many at each instant.
    let ids = Vec::from_iter((0..1_100).map(|n| format!("{n:04}")));
    let (source, start) = (survey("live"), now());
    let posts = ids.iter().enumerate().map(|(n, id)| {
        post(&inbox, &source, body(id, ["a", "b", "c"][n % 3]).as_bytes(), &[], start + (n / 7) as f64 / 1e3)
    });
    Vec::from_iter(posts).into_iter().for_each(|pending| drop(pending.wait()));
    assert_eq!(finish(&inbox).len(), 1_100);

    let state = |id: &str| record(&inbox, id).state;
    let mut counts = Vec::new();
    let replayed = inbox.change(Change::Replay, &everything(), |count| {
        counts.push(count);
        if count == 250 {
            assert_eq!(
                [state("0000"), state("0240"), state("0260")],
                [State::Pending, State::Pending, State::Done]
            );
        }
    });
    assert_eq!((replayed.unwrap().count, counts), (1_100, vec![250, 500, 750, 1_000, 1_100]));
    let mut ran = drain(&inbox, now(), |job| {
        assert_eq!((job.attempt, &*job.context["attempt"]), (1, "a-1"));
        Outcome::Done
    });
    ran.sort();
    assert_eq!(ran, ids);
    assert_eq!(inbox.replay(&Filter { id: Some("0007".into()), ..Default::default() }).unwrap().count, 1);
    assert_eq!([record(&inbox, "0006").replays, record(&inbox, "0007").replays], [1, 2]);
    assert_eq!(deliver(&inbox, &source, &body("0007", "b")).kind(), "duplicate");
}

fn a_replay_finds_events_by_when_they_finished(database: &Database) {
    let (inbox, start) = (database.open(), now());
    handle_all(&inbox);
    for (id, hours) in [("before", 1.0), ("during", 2.0), ("after", 3.0)] {
        fill(&inbox, &survey("live"), &[id]);
        drain(&inbox, start + hours * 3_600.0, |_| Outcome::Done);
    }
    let deploy = Filter {
        finished_since: Some(start + 7_000.0),
        finished_before: Some(start + 8_000.0),
        ..Default::default()
    };
    assert_eq!(inbox.list(&deploy, Some(1.0), None).unwrap()[0].id, "during");
    assert_eq!(inbox.replay(&deploy).unwrap().count, 1);
    assert_eq!(finish(&inbox), ["during"]);
}

fn a_replay_counts_the_events_whose_body_is_gone(database: &Database) {
    let inbox = database.open();
    handle_all(&inbox);
    fill(&inbox, &survey("live"), &["kept", "erased", "dead"]);
    drain(&inbox, now(), |job| match &*job.event.id {
        "dead" => Outcome::Discarded { why: "no".into() },
        _ => Outcome::Done,
    });
    inbox.erase(&Filter { id: Some("erased".into()), ..Default::default() }).unwrap();
    let expected = Changed { count: 1, without_body: 1, already: 0 };
    assert_eq!(inbox.preview(Change::Replay, &everything()).unwrap(), expected);
    assert_eq!(finish(&inbox), [""; 0]);
    assert_eq!(inbox.replay(&everything()).unwrap(), expected);
    assert_eq!(finish(&inbox), ["kept"]);
}

fn an_interrupted_replay_goes_on_where_it_stopped(database: &Database) {
    let inbox = database.open();
    handle_all(&inbox);
    flood(&inbox, &survey("live"), 300);
    let all = finish(&inbox);
    let last_hour = || Filter { since: Some(now() - 3_600.0), ..everything() };
    let interrupted =
        || inbox.change(Change::Replay, &last_hour(), |_| std::panic::resume_unwind(Box::new(())));
    assert!(catch_unwind(AssertUnwindSafe(interrupted)).is_err());
    assert_eq!(finish(&inbox), all[..250]);

    let (operator, expected) = (database.open(), Changed { count: 50, without_body: 0, already: 250 });
    assert_eq!(operator.preview(Change::Replay, &last_hour()).unwrap(), expected);
    assert_eq!(operator.replay(&last_hour()).unwrap(), expected);
    assert_eq!(finish(&inbox), all[250..]);
    assert_eq!(operator.replay(&last_hour()).unwrap().count, 300, "once it has ended, it can be repeated");
}

fn a_replay_can_be_repeated_after_the_clock_is_set_back(database: &Database) {
    let inbox = database.open();
    handle_all(&inbox);
    fill(&inbox, &survey("live"), &["a", "b"]);
    finish(&inbox);
    inbox.replay(&everything()).unwrap();
    finish(&inbox);
    let table = if database.is_sqlite() { "events" } else { "hookonce.states" };
    database.session().run(&format!("UPDATE {table} SET changed_at = changed_at + 3600000000"));

    assert_eq!(inbox.replay(&everything()).unwrap(), Changed { count: 2, without_body: 0, already: 0 });
    assert_eq!(finish(&inbox), ["a", "b"]);
}

fn live_events_and_their_retries_go_before_a_replay(database: &Database) {
    let inbox = database.open_with(InboxOptions { retry_delay: Some(0.0), ..Default::default() });
    handle_all(&inbox);
    flood(&inbox, &survey("live"), 2_000);
    finish(&inbox);
    fill(&inbox, &survey("live"), &["dead"]);
    drain(&inbox, now(), |_| Outcome::Discarded { why: "no".into() });
    inbox.replay(&everything()).unwrap();
    inbox.retry(&everything()).unwrap();
    fill(&inbox, &survey("live"), &["new"]);

    let mut host = Host::running(&inbox, 1);
    let (mut replayed, mut others) = (0, Vec::new());
    while others.len() < 3 {
        let job = host.job();
        // Slow enough for none to be claimed ahead.
        std::thread::sleep(std::time::Duration::from_millis(25));
        host.finish(&job, if job.event.id == "new" && job.attempt == 1 { failure() } else { Outcome::Done });
        if job.event.id.starts_with("live-") {
            replayed += 1
        } else {
            others.push(job.event.id)
        }
        assert!(replayed < 100, "only {others:?} have run");
    }
    others.sort();
    assert_eq!(others, ["dead", "new", "new"]);
}

fn what_an_operator_queues_is_no_old_backlog(database: &Database) {
    let inbox = database.open();
    handle_all(&inbox);
    let age = || inbox.stats(&Filter::default()).unwrap().sources["survey-forms"].oldest_pending_age.unwrap();
    let arrive = |id, days: f64| {
        post(&inbox, &survey("live"), body(id, "t").as_bytes(), &[], now() - days * DAY).wait()
    };
    for id in ["done", "dead"] {
        arrive(id, 9.0);
    }
    drain(&inbox, now(), |job| match &*job.event.id {
        "dead" => Outcome::Discarded { why: "no".into() },
        _ => Outcome::Done,
    });
    assert_eq!((inbox.replay(&everything()).unwrap().count, inbox.retry(&everything()).unwrap()), (1, 1));
    assert!(age() < 600.0);
    drain(&inbox, now(), |_| failure());
    assert!(age() < 600.0);
    arrive("failing", 2.0);
    assert_eq!((age() / DAY).round(), 2.0);
    drain(&inbox, now(), |_| failure());
    assert_eq!((age() / DAY).round(), 2.0);
}

fn a_change_that_could_take_everything_needs_a_filter(database: &Database) {
    let inbox = database.open();
    handle_all(&inbox);
    fill(&inbox, &survey("live"), &["done"]);
    finish(&inbox);
    fill(&inbox, &survey("live"), &["pending"]);
    for (change, filter) in [
        (Change::Replay, Filter::default()),
        (Change::Replay, in_state(State::Done)),
        (Change::Dismiss, Filter::default()),
        (Change::Dismiss, in_state(State::Pending)),
        (Change::Release, in_state(State::Quarantined)),
    ] {
        assert!(inbox.change(change, &filter, |_| {}).unwrap_err().to_string().contains("needs a filter"));
    }
    assert_eq!(finish(&inbox), ["pending"]);
    assert_eq!(inbox.replay(&Filter { since: Some(0.0), ..Default::default() }).unwrap().count, 2);
}
