//! The JSON scanner: finds where values are, without building the payload. No other module parses a delivery.
//!
//! What is not asked for is skipped without recursion or decoding, so deep nesting, a lone surrogate or invalid
//! UTF-8 there does no harm. Only an object that a path leads into is read a second time.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::limits::MAX_BATCH;

/// Object keys, from the outside in.
pub(crate) type Path = Vec<String>;

/// Where a path leads.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Found {
    Missing,
    /// A key on the way comes twice, and parsers disagree on which counts.
    Twice,
    At(Range<usize>),
}

/// A JSON value, decoded as far as an id needs.
pub(crate) enum Scalar<'a> {
    Null,
    /// A string's content, or a number exactly as it was written.
    Text(Cow<'a, str>),
    Boolean(&'static str),
    /// An object, an array, or a string that is not Unicode.
    Other,
}

pub(crate) fn without_bom(document: &[u8]) -> &[u8] {
    document.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(document)
}

/// The first byte that means something.
pub(crate) fn opening(document: &[u8]) -> Option<u8> {
    without_bom(document).trim_ascii_start().first().copied()
}

/// Where each of `paths` leads; `None` if `document` is not JSON.
pub(crate) fn find(document: &[u8], paths: &[Path]) -> Option<Vec<Found>> {
    forgiving(document, |document| {
        let mut found = vec![Found::Missing; paths.len()];
        let wanted = (0..paths.len()).fold(0, |bits, index| bits | 1 << index);
        Object { document, paths, wanted, depth: 0, found: &mut found }.scan(without_bom(document))?;
        Some(found)
    })
}

/// Where the items of `array` are, up to one past the batch limit; `None` if it is not a JSON array.
pub(crate) fn items(array: &[u8]) -> Option<Vec<Range<usize>>> {
    forgiving(array, |array| {
        let mut parser = serde_json::Deserializer::from_slice(without_bom(array));
        let items = parser.deserialize_seq(Items(array)).ok()?;
        parser.end().ok().map(|()| items)
    })
}

/// Decodes a value that [`find`] located.
pub(crate) fn scalar(value: &[u8]) -> Scalar<'_> {
    let text = match value {
        b"null" => return Scalar::Null,
        b"true" => return Scalar::Boolean("true"),
        b"false" => return Scalar::Boolean("false"),
        [b'{' | b'[', ..] => None,
        [b'"', ..] if value.contains(&b'\\') => serde_json::from_slice(value).ok().map(Cow::Owned),
        [b'"', plain @ .., b'"'] | plain => str::from_utf8(plain).ok().map(Cow::Borrowed),
    };
    text.map_or(Scalar::Other, Scalar::Text)
}

/// `object` with the JSON text `value` at `path` and its other bytes as they were; `None` if that cannot be.
pub(crate) fn with_value(object: &[u8], path: &[String], value: &[u8]) -> Option<Vec<u8>> {
    let Some((key, rest)) = path.split_first() else { return Some(value.to_vec()) };
    let (gap, filling) = match find(object, &[vec![key.clone()]])?.pop()? {
        Found::At(range) => (range.clone(), with_value(&object[range], rest, value)?),
        Found::Missing if opening(object) == Some(b'{') => {
            let start = object.iter().position(|&byte| byte == b'{')? + 1;
            let comma: &[u8] = if opening(&object[start..]) == Some(b'}') { b"" } else { b"," };
            let key = serde_json::to_vec(key).ok()?;
            (start..start, [&key[..], b":", &with_value(b"{}", rest, value)?, comma].concat())
        }
        _ => return None,
    };
    Some([&object[..gap.start], &filling, &object[gap.end..]].concat())
}

/// The parser refuses to locate a value that holds invalid UTF-8. A copy with those bytes masked has the same
/// offsets.
fn forgiving<T>(document: &[u8], scan: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
    scan(document).or_else(|| {
        str::from_utf8(document).err()?;
        let mut masked = Vec::with_capacity(document.len());
        for chunk in document.utf8_chunks() {
            masked.extend_from_slice(chunk.valid().as_bytes());
            masked.resize(masked.len() + chunk.invalid().len(), b'?');
        }
        scan(&masked)
    })
}

fn range_in(document: &[u8], value: &RawValue) -> Range<usize> {
    let start = value.get().as_ptr().addr() - document.as_ptr().addr();
    start..start + value.get().len()
}

/// One object, and the paths (a bit each in `wanted`) that have led into it.
struct Object<'a> {
    document: &'a [u8],
    paths: &'a [Path],
    wanted: u64,
    depth: usize,
    found: &'a mut [Found],
}

impl Object<'_> {
    fn scan(self, text: &[u8]) -> Option<()> {
        let mut parser = serde_json::Deserializer::from_slice(text);
        match opening(text) {
            Some(b'{') => parser.deserialize_map(self).ok()?,
            _ => IgnoredAny::deserialize(&mut parser).ok().map(drop)?,
        }
        parser.end().ok()
    }
}

impl<'de> Visitor<'de> for Object<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self { document, paths, wanted, depth, found } = self;
        let mut seen = 0;
        while let Some(matched) = map.next_key_seed(Key { paths, wanted, depth })? {
            if matched == 0 {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            let value: &RawValue = map.next_value()?;
            let mut deeper = 0;
            for index in (0..paths.len()).filter(|index| matched >> index & 1 == 1) {
                if seen & matched != 0 {
                    found[index] = Found::Twice;
                } else if paths[index].len() == depth + 1 {
                    found[index] = Found::At(range_in(document, value));
                } else {
                    deeper |= 1 << index;
                }
            }
            seen |= matched;
            if deeper != 0 {
                Object { document, paths, wanted: deeper, depth: depth + 1, found }
                    .scan(value.get().as_bytes());
            }
        }
        Ok(())
    }
}

/// Reads a key as the set of paths that go on through it.
struct Key<'a> {
    paths: &'a [Path],
    wanted: u64,
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = u64;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<u64, D::Error> {
        parser.deserialize_bytes(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = u64;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_bytes<E>(self, key: &[u8]) -> Result<u64, E> {
        let goes_on = |path: &Path| path.get(self.depth).is_some_and(|step| step.as_bytes() == key);
        let bits = self.paths.iter().enumerate().map(|(index, path)| u64::from(goes_on(path)) << index);
        Ok(bits.sum::<u64>() & self.wanted)
    }
}

struct Items<'a>(&'a [u8]);

impl<'de> Visitor<'de> for Items<'_> {
    type Value = Vec<Range<usize>>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = array.next_element()? {
            if items.len() <= MAX_BATCH {
                items.push(range_in(self.0, item));
            }
        }
        Ok(items)
    }
}
