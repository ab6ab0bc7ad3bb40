//! The order in which the API server writes an object's keys. It makes reading quicker, and never changes an answer.

/// A key has to fit this, with a comma, its quotes and a colon.
const MAX_LITERAL: usize = 40;

/// The keys to [pick](super::Json::pick_from) from an object, and the keys that it usually has.
pub struct Layout<const N: usize, const USUAL: usize> {
    pub(super) wanted: [&'static str; N],
    pub(super) opening: &'static [u8],
    pub(super) usual: [UsualKey; USUAL],
}

#[derive(Clone, Copy)]
pub(super) struct UsualKey {
    bytes: [u8; MAX_LITERAL],
    length: usize,
    /// Where it is among the keys that are wanted.
    pub place: Option<usize>,
}

impl UsualKey {
    /// The key with its punctuation, as in `,"verb":`.
    #[inline(always)]
    pub fn literal(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

impl<const N: usize, const USUAL: usize> Layout<N, USUAL> {
    /// `usual` is in the API server's order. Any of those but the first may be left out at little cost.
    pub const fn new(wanted: [&'static str; N], usual: [&str; USUAL]) -> Self {
        Self::after("", wanted, usual)
    }

    /// `opening` is the usual text from the brace to the end of a string or a container. It has no key that is wanted.
    pub const fn after(opening: &'static str, wanted: [&'static str; N], usual: [&str; USUAL]) -> Self {
        let (mut keys, mut index) = ([UsualKey { bytes: [b'"'; MAX_LITERAL], length: 0, place: None }; USUAL], 0);
        while index < USUAL {
            let (UsualKey { bytes, length, place }, key) = (&mut keys[index], usual[index]);
            bytes[0] = if index == 0 && opening.is_empty() { b'{' } else { b',' };
            bytes.split_at_mut(2).1.split_at_mut(key.len()).0.copy_from_slice(key.as_bytes());
            bytes[key.len() + 3] = b':';
            (*length, *place) = (key.len() + 4, position(key, &wanted));
            index += 1;
        }
        Self { wanted, opening: opening.as_bytes(), usual: keys }
    }
}

/// This runs only while compiling, where there are no iterators and strings have no `==`.
const fn position(key: &str, keys: &[&str]) -> Option<usize> {
    const fn is_same(one: &[u8], other: &[u8]) -> bool {
        match (one, other) {
            ([first, rest @ ..], [other_first, other_rest @ ..]) => *first == *other_first && is_same(rest, other_rest),
            _ => one.len() == other.len(),
        }
    }
    match keys {
        [] => None,
        [rest @ .., last] if is_same(last.as_bytes(), key.as_bytes()) => Some(rest.len()),
        [rest @ .., _] => position(key, rest),
    }
}
