//! Reads strings that have escapes.

/// Returns `None` if the content of the string is not valid.
pub fn unescape(content: &str) -> Option<String> {
    usual(content).or_else(|| serde_json::from_str(&["\"", content, "\""].concat()).ok())
}

/// A shortcut for the escapes in messages and URLs, which takes less than half of serde_json's instructions.
fn usual(mut rest: &str) -> Option<String> {
    if rest.bytes().fold(false, |found, byte| found | (byte < b' ')) {
        return None;
    }
    let mut text = String::with_capacity(rest.len());
    while let Some(backslash) = memchr::memchr(b'\\', rest.as_bytes()) {
        let (before, escape) = rest.split_at(backslash);
        let (character, length) = match &escape.as_bytes()[1..] {
            [byte @ (b'"' | b'\\'), ..] => (char::from(*byte), 2),
            [b'n', ..] => ('\n', 2),
            [b'u', b'0', b'0', b'2', b'6', ..] => ('&', 6),
            _ => return None,
        };
        text.push_str(before);
        text.push(character);
        rest = &escape[length..];
    }
    text.push_str(rest);
    Some(text)
}
