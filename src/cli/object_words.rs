//! The words that name objects, read as kubectl reads them: `TYPE NAME...`, `TYPE,TYPE NAME...` or `TYPE/NAME...`.

use crate::report::Selector;

#[derive(Debug, thiserror::Error)]
pub enum WordsError {
    #[error("{0}: {1}")]
    Malformed(String, &'static str),
    #[error("`{0}` mixes two forms; write TYPE NAME..., as in `ns a b`, or RESOURCE/NAME..., as in `ns/a pvc/b`")]
    Mixed(String),
    #[error("`{0}` is not a list of types; write them as in `pods,services`")]
    EmptyType(String),
    #[error("a name is empty; is a shell variable not set?")]
    EmptyName,
    #[error("`{0}` has no name; write TYPE NAME or RESOURCE/NAME, as in `ns shop` or `ns/shop`")]
    NoName(String),
}

pub enum Words {
    /// It is empty if there are no words.
    Named(Vec<Selector>),
    /// Types alone, in lower case. A flag must say which of their objects are meant.
    Types(Vec<String>),
}

impl Words {
    pub fn parse(words: &[String]) -> Result<Self, WordsError> {
        let Some((first, names)) = words.split_first() else { return Ok(Self::Named(Vec::new())) };
        if words.iter().any(String::is_empty) {
            return Err(WordsError::EmptyName);
        }
        if names.iter().any(|name| name.contains('/') != first.contains('/')) {
            return Err(WordsError::Mixed(words.join(" ")));
        }
        if first.contains('/') {
            let parse = |word: &String| word.parse().map_err(|rule| WordsError::Malformed(word.clone(), rule));
            return words.iter().map(parse).collect::<Result<_, _>>().map(Self::Named);
        }
        let types: Vec<_> = first.split(',').map(str::to_lowercase).collect();
        if types.iter().any(String::is_empty) {
            return Err(WordsError::EmptyType(first.clone()));
        }
        if names.is_empty() {
            return Ok(Self::Types(types));
        }
        let mut named = Vec::new();
        for resource in &types {
            named.extend(names.iter().map(|name| Selector { resource: resource.clone(), name: name.into() }));
        }
        Ok(Self::Named(named))
    }

    pub fn into_named(self) -> Result<Vec<Selector>, WordsError> {
        match self {
            Self::Named(named) => Ok(named),
            Self::Types(types) => Err(WordsError::NoName(types.join(","))),
        }
    }
}
