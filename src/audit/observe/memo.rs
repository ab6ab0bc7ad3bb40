//! Remembers what recent pieces of JSON meant. A write to a quota or a pod repeats most of the one before, and nearly
//! all requests come from the same few users.
//!
//! It never changes an answer. Without it, a replay of pod and quota writes takes 9% more instructions.

use std::cell::{Cell, RefCell};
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
    /// The slot that last had pieces of about this length. Trying it first saves hashing, which is 1% of a replay.
    guesses: Vec<Cell<usize>>,
}

impl<T: Clone, const N: usize> Memo<T, N> {
    pub fn of(read: fn([Json<'_>; N]) -> T) -> Self {
        let slots = RefCell::new(vec![Slot { lengths: [0; N], joined: Vec::new(), meaning: None }; SLOTS]);
        Self { read, slots, guesses: vec![Cell::new(0); SLOTS] }
    }

    pub fn read(&self, pieces: [Json<'_>; N]) -> T {
        let (mut slots, mut texts, mut lengths) = (self.slots.borrow_mut(), [&[][..]; N], [0; N]);
        for ((piece, text), length) in pieces.iter().zip(&mut texts).zip(&mut lengths) {
            *text = piece.bytes();
            *length = text.len();
        }
        let guess = &self.guesses[lengths.iter().sum::<usize>() % SLOTS];
        if let Some(meaning) = slots[guess.get()].recall(&lengths, &texts) {
            return meaning;
        }
        let mut hasher = FixedState::default().build_hasher();
        texts.iter().filter(|text| !text.is_empty()).for_each(|text| hasher.write(text));
        guess.set(hasher.finish() as usize % SLOTS);
        let slot = &mut slots[guess.get()];
        slot.recall(&lengths, &texts).unwrap_or_else(|| slot.learn((self.read)(pieces), pieces))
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
    #[inline(always)]
    fn recall(&self, lengths: &[usize; N], texts: &[&[u8]; N]) -> Option<T> {
        if self.lengths == *lengths && starts_with_all(&self.joined, texts) { self.meaning.clone() } else { None }
    }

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
