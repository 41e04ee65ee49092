use hookonce_core::{Source, Verdict, profiles};
use serde_json::{Value, json};

use crate::cases::{self, Case};

#[test]
fn every_conformance_case_gets_its_verdict() {
    let mut failures = Vec::new();
    for mut case in cases::conformance() {
        let source = case.source();
        // As a binding does, so that a header missing from this list fails here first.
        case.headers.retain(|name, _| source.header_names().contains(&name.to_lowercase()));
        let verdict = case.with_request(|request| source.judge(request)).unwrap();
        let Case { profile, name, expect, .. } = &case;
        for (key, expected) in expect {
            let actual = observe(&source, &verdict, key, expected);
            if actual != *expected {
                failures.push(format!("{profile}: {name}: {key} is {actual}, not {expected} ({verdict:?})"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_profile_has_a_case_that_verifies_and_one_that_does_not() {
    let cases = cases::conformance();
    for profile in profiles() {
        for kind in ["verified", "rejected"] {
            assert!(
                cases.iter().any(|case| case.profile == profile && case.expect["kind"] == kind),
                "{profile}: {kind}"
            );
        }
    }
}

fn observe(source: &Source, verdict: &Verdict, key: &str, expected: &Value) -> Value {
    let reply = source.reply(verdict);
    match (key, verdict) {
        ("kind", _) => json!(verdict.kind()),
        ("status", _) => json!(reply.status),
        ("reply_body", _) => json!(str::from_utf8(&reply.body).unwrap()),
        ("reply_headers", _) => {
            let named = reply.headers.into_iter().filter(|(name, _)| expected.get(name).is_some());
            Value::Object(named.map(|(name, value)| (name, value.into())).collect())
        }
        ("reason", Verdict::Rejected(rejection)) => json!(rejection.reason.code()),
        ("reason", Verdict::Deferred(reason)) => json!(reason.code()),
        ("ids", Verdict::Verified(verified)) => verified.events.iter().map(|event| json!(event.id)).collect(),
        ("types", Verdict::Verified(verified)) => {
            verified.events.iter().map(|event| json!(event.event_type)).collect()
        }
        ("id_prefix", Verdict::Verified(verified)) => {
            json!(verified.events[0].id.get(..expected.as_str().unwrap().len()))
        }
        ("id", Verdict::Verified(verified)) => json!(verified.events[0].id),
        ("type", Verdict::Verified(verified)) => json!(verified.events[0].event_type),
        ("digest", Verdict::Verified(verified)) => json!(verified.events[0].digest_hex()),
        ("idempotency_key", Verdict::Verified(verified)) => json!(verified.events[0].idempotency_key()),
        _ => json!("nothing of the kind"),
    }
}
