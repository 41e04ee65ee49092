//! Changes and repeats the headers of a sender's delivery, and changes its URL.
#![no_main]

use hookonce_core::Request;
use hookonce_fuzz::{Edit, case, check, edit};

libfuzzer_sys::fuzz_target!(|input: (u16, bool, Vec<(u8, bool, Edit)>)| {
    let (number, diagnoses, changes) = input;
    let (case, source) = case(number);
    let mut url = case.url.clone().unwrap_or_default().into_bytes();
    let mut headers =
        Vec::from_iter(case.headers.iter().map(|(name, value)| (name, value.clone().into_bytes())));
    for (which, repeats, change) in changes {
        let which = usize::from(which) % (headers.len() + 1);
        headers.extend(headers.get(which).filter(|_| repeats).cloned());
        edit(headers.get_mut(which).map_or(&mut url, |(_, value)| value), change);
    }
    let headers = Vec::from_iter(headers.iter().map(|(name, value)| (name.as_str(), &value[..])));
    let url = String::from_utf8_lossy(&url);
    case.with_request(|request| {
        let request = Request { headers: &headers, url: Some(&url), ..request.clone() };
        match source.judge(&request) {
            Ok(verdict) => check(source, &verdict),
            // A URL without its scheme is the caller's mistake, where the sender signs it.
            Err(error) => assert!(!url.starts_with("http"), "{error}"),
        }
        for finding in diagnoses.then(|| source.diagnose(&request).ok()).flatten().unwrap_or_default() {
            assert!(!finding.advice.contains(char::is_control), "{}", finding.advice);
        }
    });
});
