//! The fast path through an object that is written as the API server writes it: short keys without escapes, and no spaces.

use std::num::NonZeroU64;

use super::Document;
use super::document::stops_from;
use super::value::Span;

/// It has its own copy of the document's slices, which can then stay in registers.
#[derive(Clone, Copy)]
pub(super) struct CompactReader<'a> {
    document: &'a Document<'a>,
    text: &'a [u8],
    stops: &'a [u8],
}

pub(super) struct CompactMember<'a> {
    pub key: &'a [u8],
    /// Where its value starts, and with which byte.
    pub start: usize,
    first: u8,
    /// The stops after its key that have been read already, counted from `key_start`.
    stops: u64,
    pub key_start: usize,
}

impl<'a> CompactReader<'a> {
    #[inline(always)]
    pub fn of(document: &'a Document<'a>) -> Self {
        Self { document, text: document.text.as_bytes(), stops: document.stops }
    }

    /// Returns the position after `literal` if that comes here, and otherwise the same one.
    #[inline(always)]
    pub fn skip(self, position: u32, literal: &[u8]) -> u32 {
        let written = self.text.get(position as usize..position as usize + literal.len());
        if written.is_some_and(|written| is_same(written, literal)) {
            position + literal.len() as u32
        } else {
            position
        }
    }

    /// Steps over a member that is written as `literal` and then its value. It returns the value, and where that ends.
    #[inline(always)]
    pub fn expected_member(self, position: u32, literal: &[u8]) -> Option<(Span, usize)> {
        let start = position as usize + literal.len();
        let (first, written) = self.text.get(position as usize..start + 1)?.split_last()?;
        if !is_same(written, literal) {
            return None;
        }
        let end = match first {
            b'"' => match stops_from(self.stops, start + 1)
                .and_then(NonZeroU64::new)
                .and_then(|stops| self.end_at(start + 1, stops))
            {
                Some(end) => end,
                None => return Some(self.document.string_at(start)),
            },
            b'{' | b'[' => self.document.container_end(start),
            ..=b' ' => return None,
            _ => self.document.scalar_end(start),
        };
        Some((Span::new(start, end), end))
    }

    /// Whether the text has this byte here, and then a quote.
    #[inline(always)]
    pub fn has_key_after(self, position: u32, lead: u8) -> bool {
        let pair = self.text.get(position as usize..position as usize + 2).and_then(<[u8]>::first_chunk);
        pair.is_some_and(|pair| u16::from_le_bytes(*pair) == u16::from_le_bytes([lead, b'"']))
    }

    /// Reads the key that [`Self::has_key_after`] has found.
    #[inline(always)]
    pub fn member_after(self, position: u32) -> Option<CompactMember<'a>> {
        let key_start = position as usize + 2;
        let stops = stops_from(self.stops, key_start).filter(|stops| *stops != 0)?;
        let length = stops.trailing_zeros() as usize % 64;
        let (key, after) = self.text.get(key_start..key_start + length + 3)?.split_last_chunk::<3>()?;
        let (start, stops) = (key_start + length + 2, stops & (stops - 1));
        let is_compact = after.first_chunk() == Some(b"\":") && after[2] > b' ';
        is_compact.then_some(CompactMember { key, start, first: after[2], stops, key_start })
    }

    /// Returns the end of a member's value if it is a string without escapes, and the stops at hand show that.
    #[inline(always)]
    pub fn near_end(self, member: &CompactMember<'_>) -> Option<usize> {
        let stops = NonZeroU64::new(member.stops & member.stops.wrapping_sub(1)).filter(|_| member.first == b'"')?;
        self.end_at(member.key_start, stops)
    }

    /// Returns the position after the first of these stops, if that is a quote.
    #[inline(always)]
    fn end_at(self, base: usize, stops: NonZeroU64) -> Option<usize> {
        let stop = base + stops.trailing_zeros() as usize;
        (*self.text.get(stop)? == b'"').then_some(stop + 1)
    }

    /// Returns a member's value, and where that ends.
    #[inline(always)]
    pub fn step_over(self, member: &CompactMember<'_>) -> (Span, usize) {
        let end = match member.first {
            b'"' => match self.near_end(member) {
                Some(end) => end,
                None => return self.document.string_at(member.start),
            },
            b'{' | b'[' => self.document.container_end(member.start),
            _ => self.document.scalar_end(member.start),
        };
        (Span::new(member.start, end), end)
    }
}

/// A plain `==` often becomes a call to `memcmp`, which costs more than the rest of reading a member.
#[inline(always)]
pub fn is_same(key: &[u8], wanted: &[u8]) -> bool {
    #[inline(always)]
    fn has_same_ends<const N: usize>(key: &[u8], wanted: &[u8]) -> bool {
        key.first_chunk::<N>() == wanted.first_chunk() && key.last_chunk::<N>() == wanted.last_chunk()
    }
    key.len() == wanted.len()
        && match wanted.len() {
            2..4 => has_same_ends::<2>(key, wanted),
            4..8 => has_same_ends::<4>(key, wanted),
            8..=16 => has_same_ends::<8>(key, wanted),
            17..=32 => has_same_ends::<16>(key, wanted),
            33..=64 => has_same_ends::<32>(key, wanted),
            _ => key == wanted,
        }
}
