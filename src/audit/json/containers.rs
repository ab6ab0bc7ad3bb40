//! Finds the members of objects, and the items of arrays.

use std::borrow::Cow;

use super::compact::{CompactReader, is_same};
use super::value::Span;
use super::{Document, Json, Layout};

/// Calls a macro with each index that a list of keys can have. The compiler leaves a loop over many keys as it is, and
/// cannot then compare them as constants.
macro_rules! for_each_index {
    ($step:ident, $count:ident) => {
        const { assert!($count <= 32) };
        for_each_index!($step, $count, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    };
    ($step:ident, $count:ident, $($index:literal)*) => {$(
        if const { $index < $count } {
            $step!(const { $index % $count });
        }
    )*};
}

impl<'a> Json<'a> {
    #[inline]
    pub fn get(self, key: &str) -> Self {
        if self.is_object() { self.member(key) } else { self.absent() }
    }

    #[inline(never)]
    fn member(self, key: &str) -> Self {
        self.pick([key])[0]
    }

    /// Finds several members in one pass, which ends as soon as all are found.
    ///
    /// It is inlined, so that keys are compared as constants, and has a fast path for as long as the object is compact.
    #[inline(always)]
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        let mut spans = [Span::ABSENT; N];
        self.pick_after(self.span.start(), keys, &mut spans, (1 << N) - 1);
        self.with_spans(spans)
    }

    /// Does what [`Self::pick`] does, but first expects each of the usual keys in turn, for as long as they come. That
    /// takes half the instructions of finding out which key has come.
    #[inline(always)]
    pub fn pick_from<const N: usize, const USUAL: usize>(self, layout: &Layout<N, USUAL>) -> [Self; N] {
        let (reader, mut spans) = (CompactReader::of(self.document), [Span::ABSENT; N]);
        let mut position = reader.skip(self.span.start(), layout.opening);
        macro_rules! expect {
            ($index:expr) => {
                let usual = &layout.usual[$index];
                if let Some((span, end)) = reader.expected_member(position, usual.literal()) {
                    position = end as u32;
                    if let Some(place) = usual.place {
                        spans[place] = span;
                    }
                }
            };
        }
        for_each_index!(expect, USUAL);
        if self.has_more_at(position) {
            let is_missing = |span: &Span| u32::from(span.start() == Span::ABSENT.start());
            let missing = spans.iter().rfold(0, |missing, span| missing << 1 | is_missing(span));
            if missing != 0 {
                self.pick_after(position, layout.wanted, &mut spans, missing);
            }
        }
        self.with_spans(spans)
    }

    /// `position` is the object's start, or the end of one of its values. `missing` has a bit for each key that has not
    /// been found.
    #[inline(always)]
    fn pick_after<const N: usize>(self, mut position: u32, keys: [&str; N], spans: &mut [Span; N], mut missing: u32) {
        let (reader, mut unwanted) = (CompactReader::of(self.document), Span::ABSENT);
        let mut has_key = reader.has_key_after(position, if position == self.span.start() { b'{' } else { b',' });
        while has_key && let Some(member) = reader.member_after(position) {
            let slot = 'found: {
                macro_rules! compare {
                    ($index:expr) => {
                        if is_same(member.key, keys[$index].as_bytes()) {
                            missing &= !(1 << $index);
                            break 'found &mut spans[$index];
                        }
                    };
                }
                for_each_index!(compare, N);
                &mut unwanted
            };
            if missing == 0 {
                *slot =
                    reader.near_end(&member).map_or(Span::starting(member.start), |end| Span::new(member.start, end));
                return;
            }
            let end;
            (*slot, end) = reader.step_over(&member);
            position = end as u32;
            has_key = reader.has_key_after(position, b',');
        }
        if self.has_more_at(position) {
            self.members_from(position).pick(&keys, spans, missing);
        }
    }

    #[inline(always)]
    fn with_spans<const N: usize>(self, spans: [Span; N]) -> [Self; N] {
        let mut found = [self; N];
        macro_rules! set {
            ($index:expr) => {
                found[$index].span = spans[$index];
            };
        }
        for_each_index!(set, N);
        found
    }

    /// Visits the members of an object, as [`Self::members`] does, but with the fast path of [`Self::pick`].
    #[inline(always)]
    pub fn each_member(self, mut visit: impl FnMut(&str, Self)) {
        let (document, mut position) = (self.document, self.span.start());
        let reader = CompactReader::of(document);
        let mut has_key = reader.has_key_after(position, b'{');
        while has_key && let Some(member) = reader.member_after(position) {
            let (span, end) = reader.step_over(&member);
            visit(self.slice(member.key_start..member.start - 2), Self { document, span });
            position = end as u32;
            has_key = reader.has_key_after(position, b',');
        }
        if self.has_more_at(position) {
            self.members_from(position).visit(&mut visit);
        }
    }

    /// Whether it is an object, and the fast path has stopped short of its end.
    #[inline(always)]
    fn has_more_at(self, position: u32) -> bool {
        let (next, position) = (self.document.byte(position as usize), position as usize);
        if position == self.start() {
            return next == b'{' && self.document.byte(position + 1) != b'}';
        }
        if next == b'}' && self.start() == 0 {
            self.document.root_end.set(Some(position + 1));
        }
        next != b'}'
    }

    #[cold]
    fn members_from(self, position: u32) -> Members<'a> {
        let position = position as usize;
        let state = if position == self.start() { State::Opened(position + 1) } else { State::AfterValue(position) };
        Members(Cursor { document: self.document, close: b'}', state })
    }

    /// Yields the members of an object, and nothing for any other value.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        Members(Cursor::new(self, b'{', b'}'))
    }

    /// Yields the items of an array, and nothing for any other value.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Self> {
        let mut cursor = Cursor::new(self, b'[', b']');
        std::iter::from_fn(
            #[inline(always)]
            move || if matches!(cursor.state, State::Done) { None } else { cursor.next_item() },
        )
    }
}

struct Members<'a>(Cursor<'a>);

impl<'a> Members<'a> {
    /// `missing` has a bit for each key that has not been found.
    #[inline(never)]
    fn pick(mut self, keys: &[&str], spans: &mut [Span], mut missing: u32) {
        while missing != 0
            && let Some((key, value)) = self.next()
        {
            if let Some(index) = keys.iter().position(|wanted| *wanted == key) {
                (spans[index], missing) = (value.span, missing & !(1 << index));
            }
        }
    }

    #[inline(never)]
    fn visit(self, visit: &mut dyn FnMut(&str, Json<'a>)) {
        self.for_each(|(key, value)| visit(&key, value));
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = (Cow<'a, str>, Json<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let Self(cursor) = self;
        let (document, start) = (cursor.document, cursor.advance()?);
        if document.byte(start) != b'"' {
            return cursor.fail(start);
        }
        let (key, end) = Json::at(document, start).string();
        let colon = document.skip_space(end);
        if document.byte(colon) != b':' {
            return cursor.fail(colon);
        }
        Some((key, cursor.yields(document.skip_space(colon + 1))))
    }
}

/// Steps through a container. A value is stepped over only when the next one is asked for.
struct Cursor<'a> {
    document: &'a Document<'a>,
    close: u8,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Opened(usize),
    AtValue(usize),
    AfterValue(usize),
    Done,
}

impl<'a> Cursor<'a> {
    #[inline]
    fn new(container: Json<'a>, open: u8, close: u8) -> Self {
        let state = if container.first() == open { State::Opened(container.start() + 1) } else { State::Done };
        Self { document: container.document, close, state }
    }

    /// Where the next member or item starts.
    #[inline(always)]
    fn advance(&mut self) -> Option<usize> {
        let (position, needs_comma) = match std::mem::replace(&mut self.state, State::Done) {
            State::Opened(position) => (position, false),
            State::AtValue(start) => (self.document.value_end(start), true),
            State::AfterValue(position) => (position, true),
            State::Done => return None,
        };
        let position = self.document.skip_space(position);
        match self.document.byte(position) {
            byte if byte == self.close => None,
            b',' if needs_comma => Some(self.document.skip_space(position + 1)),
            _ if needs_comma => self.fail(position),
            _ => Some(position),
        }
    }

    fn next_item(&mut self) -> Option<Json<'a>> {
        self.advance().map(|start| self.yields(start))
    }

    #[inline]
    fn yields(&mut self, start: usize) -> Json<'a> {
        self.state = State::AtValue(start);
        Json::at(self.document, start)
    }

    fn fail<T>(&mut self, position: usize) -> Option<T> {
        self.document.fail(position);
        None
    }
}
