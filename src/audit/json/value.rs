//! Reads values from an indexed record.

use std::borrow::Cow;
use std::ops::Range;

use super::Document;
use super::escapes::unescape;
use crate::model::{Quantity, Text, Time, capped, term};

/// A value, or the absence of one. Asking for what is not there gives an absent value, never an error, because custom
/// resources may have any shape.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    pub(super) document: &'a Document<'a>,
    pub(super) span: Span,
}

/// Where a value starts, and where it ends if that is known. It is one number, so that a [`Json`] fits two registers.
#[derive(Clone, Copy)]
pub(super) struct Span(u64);

impl Span {
    /// Both its start and its end are past any text, so its bytes are empty without a search for its end.
    pub const ABSENT: Self = Self(u64::MAX);

    #[inline(always)]
    pub fn starting(start: usize) -> Self {
        Self(start as u64)
    }

    /// This must not be used for a string with escapes, so a string with an end can be borrowed as it is.
    #[inline(always)]
    pub fn new(start: usize, end: usize) -> Self {
        Self(start as u64 | (end as u64) << 32)
    }

    #[inline(always)]
    pub fn start(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    fn end(self) -> Option<usize> {
        Some((self.0 >> 32) as usize).filter(|end| *end != 0)
    }
}

impl<'a> Json<'a> {
    #[inline]
    pub(super) fn at(document: &'a Document<'a>, start: usize) -> Self {
        Self { document, span: Span::starting(start) }
    }

    #[inline]
    pub fn absent(self) -> Self {
        Self { document: self.document, span: Span::ABSENT }
    }

    /// Returns whether the value is present and is not `null`.
    #[inline]
    pub fn exists(self) -> bool {
        !matches!(self.first(), 0 | b'n')
    }

    #[inline]
    pub fn is_object(self) -> bool {
        self.first() == b'{'
    }

    #[inline]
    pub fn is_array(self) -> bool {
        self.first() == b'['
    }

    #[inline]
    pub fn is_string(self) -> bool {
        self.first() == b'"'
    }

    #[inline]
    pub fn is_true(self) -> bool {
        self.first() == b't'
    }

    #[inline]
    pub fn is_false(self) -> bool {
        self.first() == b'f'
    }

    /// Returns whether all that has been read of its record was valid.
    #[inline]
    pub fn is_sound_so_far(self) -> bool {
        !self.document.has_fault()
    }

    /// The value as it is written.
    #[inline]
    pub fn raw(self) -> &'a str {
        self.slice(self.place())
    }

    /// Does what [`Self::raw`] does, a little sooner.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        self.document.text.as_bytes().get(self.place()).unwrap_or_default()
    }

    /// Where it is in its record.
    #[inline]
    pub fn place(self) -> Range<usize> {
        let start = self.start();
        start..self.span.end().unwrap_or_else(|| if self.first() == 0 { start } else { self.find_end() })
    }

    #[inline(never)]
    fn find_end(self) -> usize {
        let root_end = self.document.root_end.get().filter(|_| self.start() == 0);
        root_end.unwrap_or_else(|| self.document.value_end(self.start()))
    }

    /// Returns the content of a string, and is empty for any other value.
    #[inline(always)]
    pub fn str(self) -> Cow<'a, str> {
        match (self.is_string(), self.span.end()) {
            (true, Some(end)) => self.slice(self.start() + 1..end - 1).into(),
            (true, None) => self.string().0,
            (false, _) => "".into(),
        }
    }

    /// Returns the content of a string for keeping, so its length is [`capped`].
    #[inline]
    pub fn text(self) -> Text {
        capped(&self.str())
    }

    /// Does what [`Self::text`] does, but interns the string. It is for strings that many events have.
    #[inline]
    pub fn term(self) -> Text {
        term(&self.str())
    }

    /// The strings of an array.
    #[inline]
    pub fn texts(self) -> Vec<Text> {
        if !self.is_array() {
            return Vec::new();
        }
        self.items().map(Self::term).filter(|text| !text.is_empty()).collect()
    }

    /// A string's content or a number's digits.
    #[inline(always)]
    pub fn scalar(self) -> Cow<'a, str> {
        if matches!(self.first(), b'-' | b'0'..=b'9') { self.raw().into() } else { self.str() }
    }

    /// Returns a whole number. It accepts `200.0`, which tools that hold every number as a float write.
    #[inline]
    pub fn integer(self) -> Option<i64> {
        // Most are counts of one digit, and status codes.
        let digit = |byte: &u8| i64::from(byte - b'0');
        match self.known_bytes() {
            Some([ones @ b'0'..=b'9']) => Some(digit(ones)),
            Some([hundreds @ b'0'..=b'9', tens @ b'0'..=b'9', ones @ b'0'..=b'9']) => {
                Some(digit(hundreds) * 100 + digit(tens) * 10 + digit(ones))
            }
            _ if self.exists() => self.parse_integer(),
            _ => None,
        }
    }

    /// Returns the time in a string.
    #[inline]
    pub fn time(self) -> Option<Time> {
        if self.is_string() { self.parse_time() } else { None }
    }

    fn parse_time(self) -> Option<Time> {
        let [_, written @ .., _] = self.bytes() else { return None };
        Time::from_kubernetes(written).or_else(|| self.parse_unusual_time())
    }

    #[cold]
    fn parse_unusual_time(self) -> Option<Time> {
        self.str().parse().ok()
    }

    /// Returns the quantity in a string or a number.
    #[inline(always)]
    pub fn quantity(self) -> Option<Quantity> {
        if let Some([b'"', content @ ..]) = self.known_bytes()
            && let Some((quantity, b"\"")) = Quantity::parse_usual(content)
        {
            return Some(quantity);
        }
        self.parse_quantity()
    }

    /// The value as it is written, if its end is known.
    #[inline(always)]
    fn known_bytes(self) -> Option<&'a [u8]> {
        self.document.text.as_bytes().get(self.start()..self.span.end()?)
    }

    #[inline(never)]
    fn parse_quantity(self) -> Option<Quantity> {
        Quantity::parse(&self.scalar())
    }

    #[inline(never)]
    fn parse_integer(self) -> Option<i64> {
        let digits = self.scalar();
        digits.strip_suffix(".0").unwrap_or(&digits).parse().ok()
    }

    #[inline(always)]
    pub(super) fn start(self) -> usize {
        self.span.start() as usize
    }

    #[inline(always)]
    pub(super) fn first(self) -> u8 {
        self.document.byte(self.start())
    }

    /// The compiler does not inline `get` with a whole range.
    #[inline(always)]
    pub(super) fn slice(self, place: Range<usize>) -> &'a str {
        self.document.text.get(..place.end).and_then(|text| text.get(place.start..)).unwrap_or_default()
    }

    /// The string that starts here, and the position after it.
    pub(super) fn string(self) -> (Cow<'a, str>, usize) {
        let (end, has_escapes) = self.document.string_end(self.start());
        let content = self.slice(self.start() + 1..end.saturating_sub(1));
        // A lone surrogate or an unknown escape is no reason to lose an event, so such a string stays as written.
        (has_escapes.then(|| unescape(content)).flatten().map_or(content.into(), Cow::Owned), end)
    }
}
