//! Steps over the values of an indexed record.

use std::cell::Cell;

use super::nesting::Nesting;
use super::value::Span;
use super::{Json, JsonError};

/// How many bytes' stops one read of the index is sure to show.
const WINDOW: usize = 56;

/// An indexed record.
pub struct Document<'a> {
    pub(super) text: &'a str,
    pub(super) nesting: Nesting<'a>,
    /// A bit for each backslash, and each quote that opens or closes a string.
    pub(super) stops: &'a [u8],
    fault: Cell<Option<usize>>,
    /// This is set once the members of the whole text have been walked through.
    pub(super) root_end: Cell<Option<usize>>,
}

impl<'a> Document<'a> {
    #[inline]
    pub(super) fn new(text: &'a str, nesting: Nesting<'a>, stops: &'a [u8]) -> Self {
        Self { text, nesting, stops, fault: Cell::new(None), root_end: Cell::new(None) }
    }

    #[inline]
    pub fn root(&self) -> Json<'_> {
        Json::at(self, self.skip_space(0))
    }

    /// Reports bad syntax in whatever has been read, and text after the value. It must be called after all reading.
    #[inline]
    pub fn check(&self) -> Result<(), JsonError> {
        let end = self.root_end.get().unwrap_or_else(|| self.value_end(self.skip_space(0)));
        let end = if end == self.text.len() { end } else { self.skip_space(end) };
        match self.fault.get().or((end < self.text.len()).then_some(end)) {
            Some(position) => Err(JsonError::Syntax(position + 1)),
            None => Ok(()),
        }
    }

    #[inline]
    pub(super) fn has_fault(&self) -> bool {
        self.fault.get().is_some()
    }

    /// Notes bad syntax, and gives a position at which all reading stops.
    #[cold]
    pub(super) fn fail(&self, position: usize) -> usize {
        self.fault.set(self.fault.get().or(Some(position)));
        self.text.len()
    }

    #[inline(always)]
    pub(super) fn byte(&self, position: usize) -> u8 {
        self.text.as_bytes().get(position).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub(super) fn skip_space(&self, position: usize) -> usize {
        if self.byte(position) > b' ' { position } else { self.end_of_space(position) }
    }

    #[cold]
    fn end_of_space(&self, mut position: usize) -> usize {
        while matches!(self.byte(position), b' ' | b'\t' | b'\r' | b'\n') {
            position += 1;
        }
        position
    }

    /// The position just after the value that starts at `start`.
    #[inline]
    pub(super) fn value_end(&self, start: usize) -> usize {
        match self.byte(start) {
            b'"' => self.string_at(start).1,
            b'{' | b'[' => self.container_end(start),
            _ => self.scalar_end(start),
        }
    }

    #[inline(never)]
    pub(super) fn string_at(&self, start: usize) -> (Span, usize) {
        let (end, has_escapes) = self.string_end(start);
        (if has_escapes { Span::starting(start) } else { Span::new(start, end) }, end)
    }

    /// The position just after the closing quote, and whether the string has escapes.
    #[inline(always)]
    pub(super) fn string_end(&self, start: usize) -> (usize, bool) {
        let (mut from, mut has_escapes) = (start + 1, false);
        while let Some(stops) = stops_from(self.stops, from) {
            if stops == 0 {
                from += WINDOW;
                continue;
            }
            from += stops.trailing_zeros() as usize + 1;
            if self.byte(from - 1) == b'"' {
                return (from, has_escapes);
            }
            has_escapes = true;
        }
        (self.fail(start), false)
    }

    #[inline(never)]
    pub(super) fn container_end(&self, start: usize) -> usize {
        match self.nesting.end_of(start) {
            Some(end) => end,
            None => self.counted_end(start),
        }
    }

    #[cold]
    #[inline(never)]
    fn counted_end(&self, start: usize) -> usize {
        self.nesting.counted_end_of(start).unwrap_or_else(|| self.fail(start))
    }

    #[inline(never)]
    pub(super) fn scalar_end(&self, start: usize) -> usize {
        const IS_PART: [bool; 256] = {
            let (mut table, mut byte) = ([false; 256], 0_u8);
            while byte < 128 {
                table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
                byte += 1;
            }
            table
        };
        let is_part = |byte: &u8| IS_PART[usize::from(*byte)];
        match self.text.as_bytes().get(start..).unwrap_or_default() {
            [b'-' | b'0'..=b'9', rest @ ..] => start + 1 + rest.iter().take_while(|byte| is_part(byte)).count(),
            [b'n', b'u', b'l', b'l', rest @ ..] | [b't', b'r', b'u', b'e', rest @ ..]
                if !rest.first().is_some_and(is_part) =>
            {
                start + 4
            }
            [b'f', b'a', b'l', b's', b'e', rest @ ..] if !rest.first().is_some_and(is_part) => start + 5,
            _ => self.fail(start),
        }
    }
}

#[inline(always)]
pub(super) fn stops_from(stops: &[u8], position: usize) -> Option<u64> {
    let bytes = stops.get(position / 8..position / 8 + 8)?;
    Some(u64::from_le_bytes(bytes.try_into().ok()?) >> (position % 8))
}
