//! Remembers what recent pieces of JSON meant. A write to a quota or a pod repeats most of the one before, and nearly
//! all requests come from the same few users.
//!
//! It never changes an answer. Without it, a replay of pod and quota writes takes 9% more instructions.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;

use crate::audit::Json;

const SLOTS: usize = 512;
/// This is for all the pieces of one slot together.
const MAX_BYTES: usize = 4 << 10;

/// Pieces as they were written, and their meaning.
#[derive(Clone)]
struct Slot<T, const N: usize> {
    lengths: [usize; N],
    joined: Vec<u8>,
    meaning: Option<T>,
}

/// One way of reading `N` pieces, for one thread.
pub struct Memo<T, const N: usize = 1> {
    read: fn([Json<'_>; N]) -> T,
    slots: RefCell<Vec<Slot<T, N>>>,
}

impl<T: Clone, const N: usize> Memo<T, N> {
    pub fn of(read: fn([Json<'_>; N]) -> T) -> Self {
        Self { read, slots: RefCell::new(vec![Slot { lengths: [0; N], joined: Vec::new(), meaning: None }; SLOTS]) }
    }

    pub fn read(&self, pieces: [Json<'_>; N]) -> T {
        let (mut hasher, mut texts, mut lengths) = (FixedState::default().build_hasher(), [&[][..]; N], [0; N]);
        for ((piece, text), length) in pieces.iter().zip(&mut texts).zip(&mut lengths) {
            *text = piece.bytes();
            *length = text.len();
            if !text.is_empty() {
                hasher.write(text);
            }
        }
        let slot = &mut self.slots.borrow_mut()[hasher.finish() as usize % SLOTS];
        match &slot.meaning {
            Some(meaning) if slot.lengths == lengths && starts_with_all(&slot.joined, &texts) => meaning.clone(),
            _ => slot.learn((self.read)(pieces), pieces),
        }
    }
}

#[inline(always)]
fn starts_with_all(mut joined: &[u8], texts: &[&[u8]]) -> bool {
    for text in texts {
        if !text.is_empty() {
            let Some(rest) = joined.strip_prefix(*text) else { return false };
            joined = rest;
        }
    }
    true
}

impl<T: Clone, const N: usize> Slot<T, N> {
    #[inline(never)]
    fn learn(&mut self, meaning: T, pieces: [Json<'_>; N]) -> T {
        let texts = pieces.map(Json::bytes);
        let lengths = texts.map(<[u8]>::len);
        // Bad syntax is found by reading it, so it has to be read each time.
        if lengths.iter().sum::<usize>() <= MAX_BYTES && pieces.iter().all(|piece| piece.is_sound_so_far()) {
            self.joined.clear();
            texts.iter().for_each(|text| self.joined.extend_from_slice(text));
            (self.lengths, self.meaning) = (lengths, Some(meaning.clone()));
        }
        meaning
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::Scanner;

    #[test]
    fn a_repeat_gives_the_same_amounts_and_the_same_fault() {
        let (memo, mut scanner) = (Memo::of(|[list]| crate::audit::observe::amounts(list)), Scanner::new(4));
        for pods in (0..2 * SLOTS).flat_map(|pods| [pods, pods]) {
            let text = format!(r#"{{"pods":"{pods}"}}"#);
            assert_eq!(memo.read([scanner.scan(&text).unwrap().root()]).get_or_zero("pods").as_count(), Some(pods));
            let document = scanner.scan(r#"{"pods" "1"}"#).unwrap();
            memo.read([document.root()]);
            assert!(document.check().is_err());
        }
    }
}
