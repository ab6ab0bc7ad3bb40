//! Compares the reader with serde_json, for the tests and the fuzzer.

use std::borrow::Cow;

use fearless_simd::Level;
use serde_json::Value;

use super::{Json, JsonError, Layout, Scanner};
use crate::model::Quantity;

/// This depth is above serde_json's own limit.
const MAX_LEVELS: u32 = 256;
/// Each key that is looked up costs a pass over its object.
const MAX_PICKED: usize = 8;
const LAYOUTS: [Layout<3, 3>; 2] =
    [Layout::new(["b", "a", ""], ["a", "aa", "b"]), Layout::after(r#"{"aa":{}"#, ["b", "a", "c"], ["a", "", "b"])];

/// Reads all of the text. Panics if the answer depends on the vector instructions, or is not serde_json's.
pub fn read(text: &str) -> Result<Value, JsonError> {
    let [ours, portable] = [Level::new(), Level::baseline()].map(|level| {
        let mut scanner = Scanner::at_level(level, MAX_LEVELS);
        // What an earlier record has left in the index must not matter.
        let _ = scanner.scan(&"\"[".repeat(text.len() + 64));
        let document = scanner.scan(text)?;
        let value = rebuilt(document.root());
        document.check().map(|()| value)
    });
    assert_eq!(ours, portable);
    if let Ok(expected) = serde_json::from_str(text) {
        assert_eq!(ours, Ok(expected));
    }
    ours
}

fn written(json: Json<'_>) -> (&str, Cow<'_, str>, Option<Quantity>) {
    (json.raw(), json.str(), json.quantity())
}

fn rebuilt(json: Json<'_>) -> Value {
    if json.is_object() || json.is_array() {
        let counted = json.document.nesting.counted_end_of(json.start());
        assert_eq!(json.place().end, counted.unwrap_or(json.document.text.len()));
    }
    match json.raw().bytes().next() {
        Some(b'{') => checked_members(json).into_iter().map(|(key, value)| (key, rebuilt(value))).collect(),
        Some(b'[') => json.items().map(rebuilt).collect(),
        Some(b'"') => json.str().into(),
        _ => serde_json::from_str(json.raw()).unwrap_or_default(),
    }
}

/// Panics unless every way of finding an object's members gives the same.
fn checked_members(json: Json<'_>) -> Vec<(String, Json<'_>)> {
    let mut members = Vec::new();
    json.each_member(|key, value| members.push((key.to_owned(), value)));
    let quick = members.iter().map(|(key, value)| (key.into(), value.raw()));
    assert!(quick.eq(json.members().map(|(key, value)| (key, value.raw()))));
    for layout in &LAYOUTS {
        let is_repeated = |key: &&str| members.iter().filter(|(other, _)| other == key).count() > 1;
        if !layout.wanted.iter().any(is_repeated) {
            assert_eq!(json.pick_from(layout).map(written), layout.wanted.map(|key| written(json.get(key))));
        }
    }
    // A key that is named twice is never found the second time, so that the last of equal keys counts.
    for (key, _) in members.iter().take(MAX_PICKED) {
        let mut equals = members.iter().filter(|(other, _)| other == key).map(|(_, value)| written(*value));
        let first = equals.next();
        assert_eq!(Some(written(json.get(key))), first);
        assert_eq!(Some(written(json.pick([key, key])[0])), equals.next_back().or(first));
    }
    members
}
