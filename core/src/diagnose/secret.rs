//! Mistakes in how a secret became a key.

use super::{Finding, Inquiry, finding};
use crate::key::{Key, KeyEncoding};

pub(super) fn cause(inquiry: &Inquiry) -> Option<Finding> {
    inquiry.secrets.iter().find_map(|secret| {
        let usage = inquiry.signature.usages(secret)[0];
        let matches = |encoding, text: &str| {
            let key = Key::new(usage.algorithm, encoding, text);
            key.is_ok_and(|key| inquiry.matches(inquiry.request, inquiry.url, &[usage.verifier(0, key)]))
        };
        let prefix = if usage.key_prefix.is_empty() { "whsec_" } else { usage.key_prefix };
        let bare = secret.strip_prefix(prefix).or(secret.split_once('_').map(|(_, bare)| bare));
        // Each guess, with what makes the source use it.
        let prefixes = [
            (bare.map(str::to_owned), "without its prefix; remove that from the secret".to_owned()),
            (Some(format!("{prefix}{secret}")), format!("with {prefix} before it; copy the whole secret, prefix too")),
        ];
        let encodings = [(KeyEncoding::Text, "text"), (KeyEncoding::Hex, "hex"), (KeyEncoding::Base64, "base64")];
        let by_prefix = prefixes.into_iter().filter_map(|(text, fix)| {
            Some((usage.key, text?, finding("secret_prefix", format!("The signature matches the secret {fix}."))))
        });
        let others = encodings.into_iter().filter(|(encoding, _)| *encoding != usage.key);
        let by_encoding = others.flat_map(|(encoding, name)| {
            let texts = [(Some(*secret), ""), (bare, ", and give the secret without its prefix")];
            texts.into_iter().filter_map(move |(text, also)| {
                let advice = format!("The sender takes the secret as {name}; extend the profile with signature.key = \"{name}\"{also}.");
                Some((encoding, text?.to_owned(), finding("secret_encoding", advice)))
            })
        });
        let mut guesses = by_prefix.chain(by_encoding).take(inquiry.tries());
        guesses.find(|(encoding, text, _)| matches(*encoding, text)).map(|(.., finding)| finding)
    })
}
