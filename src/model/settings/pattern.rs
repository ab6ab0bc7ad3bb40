//! Names with wildcards.

use std::fmt;

use serde::Deserialize;
use wildmatch::WildMatch;

/// Text in which `*` stands for anything and `?` for one character.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    whole: WildMatch,
    /// What comes before the first wildcard. It rules out most texts at once.
    start: String,
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        let start = text.split(['*', '?']).next().unwrap_or_default().to_owned();
        Self { whole: WildMatch::new(&text), start }
    }
}

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        text.starts_with(&self.start) && self.whole.matches(text)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.whole.fmt(out)
    }
}
