//! What the targets share: deliveries of every sender to start from, and what must hold for any verdict.

#[path = "../core/tests/core/cases.rs"]
pub mod cases;

use std::sync::LazyLock;

use cases::Case;
use hookonce_core::limits::{MAX_ID, MAX_TYPE};
use hookonce_core::{Source, Verdict};

/// A place, a number of bytes to remove there, and what to put in.
pub type Edit<'a> = (u16, u8, &'a [u8]);

/// One of the conformance cases, with its source.
pub fn case(number: u16) -> &'static (Case, Source) {
    static CASES: LazyLock<Vec<(Case, Source)>> =
        LazyLock::new(|| cases::conformance().iter().map(|case| (case.clone(), case.source())).collect());
    &CASES[usize::from(number) % CASES.len()]
}

pub fn edit(bytes: &mut Vec<u8>, (at, removed, added): Edit) {
    let start = usize::from(at) % (bytes.len() + 1);
    bytes.splice(start..bytes.len().min(start + usize::from(removed)), added.iter().copied());
}

/// Panics unless every store, log and server can take what the verdict holds.
pub fn check(source: &Source, verdict: &Verdict) {
    let is_fit = |text: &str, limit| (1..=limit).contains(&text.len()) && !text.contains(char::is_control);
    match verdict {
        Verdict::Verified(verified) => {
            assert!(!verified.events.is_empty());
            for event in &verified.events {
                assert!(is_fit(&event.id, MAX_ID), "{event:?}");
                assert!(event.event_type.as_ref().is_none_or(|name| is_fit(name, MAX_TYPE)), "{event:?}");
            }
        }
        Verdict::Rejected(rejection) => {
            assert!(!rejection.message.contains(char::is_control), "{rejection:?}");
        }
        _ => {}
    }
    let reply = source.reply(verdict);
    assert!((200..600).contains(&reply.status) && reply.status != 410, "{verdict:?}");
    assert!(reply.headers.iter().all(|(_, value)| !value.contains(char::is_control)), "{verdict:?}");
}
