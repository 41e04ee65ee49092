//! Changes a sender's body and signs it again, so that the id, the type and the batch are read from it.
#![no_main]

use std::sync::LazyLock;

use hookonce_core::limits::MAX_ID;
use hookonce_core::{Bytes, Profile, Request, SignOptions, Source, Verdict};
use hookonce_fuzz::{Edit, case, cases, check, edit};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|input: (u16, Vec<Edit>)| {
    let (number, changes) = input;
    let (case, source) = case(number);
    let changed = |mut body: Vec<u8>| {
        changes.iter().for_each(|change| edit(&mut body, *change));
        Bytes::from(body)
    };
    compare_with_serde(changed(
        br#"{"a": [1, {"id": "no"}], "data": {"b": null, "id": "\u00e9 1"}}"#.to_vec(),
    ));

    let body = changed(case.body());
    // Some senders keep the signature or a handshake in the body, which is then read before any proof.
    case.with_request(|request| {
        check(source, &source.judge(&Request { body: body.clone(), ..request.clone() }).unwrap());
    });
    let (secret, url) = (case.secret.as_deref(), case.url.as_deref());
    let options = SignOptions { secret, url, now: cases::NOW, ..SignOptions::default() };
    if let Ok(mut delivery) = source.sign(body, &options) {
        delivery.url = delivery.url.or(case.url.clone());
        let verdict = cases::admit(source, &delivery, secret).verdict;
        assert_ne!(cases::outcome(&verdict), "bad_signature", "{}", case.name);
        check(source, &verdict);
    }
});

/// The scanner must find the id that a full parser finds.
fn compare_with_serde(body: Bytes) {
    static SOURCE: LazyLock<Source> = LazyLock::new(|| {
        let profile = Profile::from_toml("format = 1\nname = 'nested'\nevent.id = 'json:data.id'").unwrap();
        Source::new(profile, cases::unsigned()).unwrap()
    });
    let verdict = SOURCE.judge(&Request { body: body.clone(), ..Request::default() }).unwrap();
    check(&SOURCE, &verdict);
    let Ok(parsed) = serde_json::from_slice::<Value>(&body) else { return };
    match (verdict, &parsed["data"]["id"]) {
        (Verdict::Verified(verified), Value::String(id)) => assert_eq!(verified.events[0].id, *id),
        (Verdict::Verified(_), other) => assert!(other.is_number(), "{other}"),
        (Verdict::Rejected(rejection), Value::String(id)) => {
            let is_unfit = id.is_empty() || id.len() > MAX_ID || id.contains(char::is_control);
            assert!(is_unfit || rejection.message.contains("twice"), "{rejection:?}");
        }
        _ => {}
    }
}
