//! One event of a subject at a time, in the sender's order. The expected orders are those of docs/order.md.

mod awaiting;
mod by_default;
mod latest;
mod model;
mod recovering;

use hookonce_core::{Profile, Source, SourceOptions};
use hookonce_inbox::{HandlerOptions, Inbox, Job, Outcome, Scope};
use serde_json::json;

use crate::rig::*;

/// Later than every retry.
fn later() -> f64 {
    now() + 7_200.0
}

fn shop(environment: &str) -> Source {
    let options = SourceOptions {
        unsigned: true,
        environment: Some(environment.into()),
        subject: Some(vec!["json:object".into()]),
        version: Some("json:version".into()),
        ..Default::default()
    };
    Source::new(Profile::builtin("survey-forms").unwrap(), options).unwrap()
}

/// "a2" is version 2 of the object "a", with the type "t". "a2x" is another such event, "a2:u" has the type "u", and
/// "a" has no version.
fn body_of(name: &str) -> String {
    let (id, event_type) = name.split_once(':').unwrap_or((name, "t"));
    let object = id.trim_end_matches('x').trim_end_matches(|c: char| c.is_ascii_digit());
    let version = id[object.len()..].trim_end_matches('x').parse::<u32>().ok();
    json!({ "id": id, "type": event_type, "object": object, "version": version }).to_string()
}

pub fn send(inbox: &Inbox, names: &[&str]) {
    for name in names {
        assert_eq!(deliver(inbox, &shop("live"), &body_of(name)).kind(), "accepted");
    }
}

/// So many events of one object, the newest first.
pub fn send_crowd(inbox: &Inbox, object: &str, count: u32) {
    let source = shop("live");
    let post = |version| post(inbox, &source, body_of(&format!("{object}{version}")).as_bytes(), &[], now());
    assert!(
        Vec::from_iter((1..=count).rev().map(post))
            .into_iter()
            .all(|one| one.wait().verdict.kind() == "accepted")
    );
}

fn handle(inbox: &Inbox, types: &[&str], latest: bool) {
    let types = Some(types.iter().map(|&text| text.to_owned()).collect());
    inbox
        .route_with(Scope::Source(shop("live")), types, &HandlerOptions { latest, ..Default::default() })
        .unwrap();
}

/// Each run's id, marked `<` if it is outdated and `=` if it is tied.
fn runs(inbox: &Inbox, now: f64, mut handler: impl FnMut(&Job) -> Outcome) -> Vec<String> {
    let mut runs = Vec::new();
    drain(inbox, now, |job| {
        let turn = job.event.turn.as_ref().unwrap();
        runs.push(format!(
            "{}{}{}",
            job.event.id,
            if turn.outdated { "<" } else { "" },
            if turn.tied { "=" } else { "" }
        ));
        handler(job)
    });
    runs
}

pub fn succeed(inbox: &Inbox) -> Vec<String> {
    runs(inbox, now(), |_| Outcome::Done)
}

/// The outcome for one event. The others succeed.
fn only(id: &str, outcome: Outcome) -> impl FnMut(&Job) -> Outcome {
    move |job| if job.event.id == id { outcome.clone() } else { Outcome::Done }
}

pub fn defer(until: Option<&str>) -> Outcome {
    Outcome::Deferred { seconds: Some(3_600.0), until: until.map(str::to_owned) }
}
