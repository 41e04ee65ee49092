//! What comes along, or goes missing, when a person copies a secret. Each fault finishes a sentence that starts with
//! the secret's name.

use std::iter;

use crate::error::{ConfigError, refuse};

const QUOTES: [char; 13] = ['"', '\'', '`', '´', '“', '”', '„', '‘', '’', '‚', '«', '»', '＂'];
const INVISIBLE: [char; 8] =
    ['\u{ad}', '\u{200b}', '\u{200c}', '\u{200d}', '\u{200e}', '\u{200f}', '\u{2060}', '\u{feff}'];
const MAX_LAYERS: usize = 8;

/// Refuses what no secret, token or param can be, even one that a user chose.
pub(crate) fn check_secret(label: &str, secret: &str) -> Result<(), ConfigError> {
    if secret.is_empty() {
        refuse!("{label} is empty; check the variable or file that it comes from");
    } else if is_pem(secret) {
        return Ok(());
    } else if secret.trim() != secret {
        refuse!("{label} has whitespace around it, such as a newline from a file; trim it");
    } else if secret.starts_with('\u{feff}') {
        refuse!("{label} starts with a byte-order mark from its file; remove it");
    } else if secret.contains(['\n', '\r']) {
        refuse!("{label} has more than one line; give the value alone, with no line break");
    } else if secret.contains(char::is_control) {
        refuse!("{label} holds a control character; copy it again from the sender");
    }
    Ok(())
}

/// What is wrong with `text`, if a sender made the secret. One that a user chose may really look like this.
pub(crate) fn fault(text: &str) -> Option<&'static str> {
    stand_in(text).or_else(|| Some(peel(text)?.1))
}

/// `text` with one wrapping taken off after another, each time with the fault that was mended.
pub(crate) fn layers(text: &str) -> impl Iterator<Item = (String, &'static str)> {
    iter::successors(peel(text), |(inner, _)| peel(inner)).take(MAX_LAYERS)
}

/// Text that stands where the secret should, or for a part of it.
fn stand_in(text: &str) -> Option<&'static str> {
    let between = |open, close| text.strip_prefix(open).is_some_and(|rest| rest.ends_with(close));
    if ["undefined", "null", "None"].contains(&text) {
        Some("is the word that an unset variable prints as; check that the variable is set")
    } else if between("${", "}")
        || between("{{", "}}")
        || between("$(", ")")
        || is_variable(text.trim_start_matches('$').trim_matches('%')) && text.contains("_SECRET")
        || text.strip_prefix('$').is_some_and(is_variable)
    {
        Some("is a variable's name, not its value; check that the variable is expanded")
    } else if ["...", "…", "***", "•", "●"].iter().any(|mask| text.contains(mask)) {
        Some("is masked or cut off, as a dashboard shows it; reveal it, and copy the whole of it")
    } else {
        None
    }
}

/// What is inside the outermost wrapping, and the fault.
fn peel(text: &str) -> Option<(String, &'static str)> {
    let quoted = text.strip_prefix('b').filter(|rest| rest.starts_with(['\'', '"'])).unwrap_or(text);
    let unquoted = quoted.replace("\\\"", "\"").trim_matches(QUOTES).to_owned();
    let (inner, fault) = if text.contains(INVISIBLE) {
        return Some((
            text.replace(INVISIBLE, ""),
            "holds an invisible character; copy it again as plain text",
        ));
    } else if let Some(value) = assigned(text) {
        (value, "starts with its variable's name, as in NAME=value; give only the value")
    } else if let Some((value, _)) = text.split_once(" #") {
        (value, "ends in a # comment; put the comment on a line of its own")
    } else if let Some(value) = text.strip_suffix([',', ';', '%']) {
        (value, "ends in a comma, a semicolon or a shell's %; remove that")
    } else if let Some(value) = text.strip_suffix("\\n").or(text.strip_suffix("\\r")) {
        (value.trim_end_matches("\\r"), "ends in a newline written as \\n or \\r; remove that")
    } else if unquoted != text {
        (unquoted.as_str(), "has quotes around it; remove them")
    } else if let Some(value) = [('<', '>'), ('[', ']'), ('{', '}'), ('(', ')')]
        .into_iter()
        .find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close))
    {
        (value, "has brackets around it, as a placeholder or a list has; give only the value")
    } else if let Some(value) = text.strip_prefix("Bearer ") {
        (value, "starts with the word Bearer; give only what follows it")
    } else {
        (text.strip_prefix("v1,")?, "has the prefix `v1,` before it; remove that")
    };
    Some((inner.trim().to_owned(), fault))
}

/// The value in `NAME=value`, `export NAME=value` or `name: value`. Base64's padding is no such `=`.
fn assigned(text: &str) -> Option<&str> {
    let (name, value) = text.split_once(['=', ':'])?;
    let name = name.trim_start_matches("export ").trim_start_matches("set ").trim().trim_matches(QUOTES);
    let lower = name.to_ascii_lowercase();
    let is_name = is_variable(name)
        || name.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-. ".contains(&byte))
            && ["secret", "key", "token"].iter().any(|word| lower.ends_with(word));
    (is_name && !value.trim_matches('=').trim_matches(QUOTES).is_empty()).then_some(value)
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_uppercase())
        && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}

/// PEM with its lines back, where a variable or a JSON string left spaces, `\n` or nothing in their place.
pub(crate) fn pem_lines(text: &str) -> String {
    let text = text.replace("\\n", "\n").replace("\\r", "\n").replace('\\', "");
    let line = |part: &str| match part.split_once(' ') {
        Some(("BEGIN" | "END", _)) => format!("-----{part}-----\n"),
        _ => part.split_whitespace().chain(["\n"]).collect(),
    };
    text.split("-----").map(line).collect()
}

pub(crate) fn is_pem(text: &str) -> bool {
    text.contains("-----BEGIN ")
}
