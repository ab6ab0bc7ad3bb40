//! Finds the audit events in one record, through any envelopes around them.

use super::envelope::{self, Content, Prefixed};
use super::framing::{BYTE_ORDER_MARK, max_unpacked_bytes, split_records, yaml};
use super::observe::{observe, templates};
use super::{AuditEvent, Extent, Json, Limits, Line, RecordError, Scanner, plain};
use crate::model::{Observation, Text};

/// A shipper around a cloud's envelope around a list is about as deep as real logs go.
const MAX_LAYERS: u8 = 8;
/// No value this short can hold an event.
const TINY_BYTES: usize = 32;
/// A record's further tiny values are counted as bad without being opened, since a few bytes can unpack to millions.
const MAX_TINY_VALUES: usize = 1000;

/// The receiver of the events and errors that records produce.
pub trait Sink {
    type Mark;

    /// Takes an event, with the cluster and the server that it or its envelopes name.
    fn event(&mut self, observation: Observation, cluster: Option<&Text>, server: Option<&str>);
    fn fault(&mut self, error: RecordError);
    /// Counts a valid line of some other log, which exports mix in.
    fn other(&mut self);
    /// Takes what a response says of its own completeness.
    fn extent(&mut self, extent: Extent);
    fn mark(&self) -> Self::Mark;
    /// Discards everything since `mark`. Syntax is checked lazily, so a record may prove invalid after it has produced
    /// events.
    fn undo(&mut self, mark: Self::Mark);
}

/// Passes the events of one record to the sink. In a list, one bad item costs only itself.
pub fn record(line: &Line<'_>, scanner: &mut Scanner, limits: Limits, sink: &mut impl Sink) {
    let length = match line {
        Line::Whole(bytes) | Line::Yaml(bytes) => bytes.len(),
        Line::Oversized => 0,
    };
    let unpack_budget = limits.record_bytes.min(max_unpacked_bytes(length));
    let mut reader = Reader { sink, limits, unpack_budget, tiny_values: 0 };
    let place = Place { cluster: None, server: None, layers: 0, may_be_other: false, is_abridged: false };
    match line {
        Line::Whole(bytes) => reader.bytes(bytes, scanner, place),
        Line::Yaml(bytes) => match yaml::to_json(bytes, limits) {
            Ok(json) => reader.line(&json, scanner, place),
            Err(error) => reader.sink.fault(error),
        },
        Line::Oversized => reader.sink.fault(RecordError::Oversized(limits.record_bytes)),
    }
}

struct Reader<'s, S> {
    sink: &'s mut S,
    limits: Limits,
    /// How much more the compressed parts of this record may grow to, all together.
    unpack_budget: usize,
    tiny_values: usize,
}

/// What the envelopes around a value say of it.
#[derive(Clone, Copy)]
struct Place<'a> {
    cluster: Option<&'a Text>,
    server: Option<&'a str>,
    layers: u8,
    /// Whether the value is a line in an envelope that carries any kind of log.
    may_be_other: bool,
    is_abridged: bool,
}

impl<S: Sink> Reader<'_, S> {
    fn bytes(&mut self, bytes: &[u8], scanner: &mut Scanner, place: Place<'_>) {
        // With std's validator, decoding the `healthy-churn` fixture takes 4% more instructions.
        let text = simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        self.line(&text, scanner, place);
    }

    fn line(&mut self, text: &str, scanner: &mut Scanner, place: Place<'_>) {
        let text = text.trim_start_matches(BYTE_ORDER_MARK).trim_ascii();
        if text.is_empty() || self.take_if_repeat(text, place) {
            return;
        }
        if !starts_json(text) {
            return match envelope::prefixed(text) {
                Some(Prefixed { server, content }) => self.content(content, scanner, Place { server, ..place }),
                None if place.may_be_other && !envelope::mentions_event(text) => self.sink.other(),
                None => self.sink.fault(RecordError::NotJson),
            };
        }
        match self.document(text, scanner, place) {
            Ok(()) => {}
            // Other programs print braces too, and even a part of an event has a quoted key.
            Err(_) if place.may_be_other && !text.contains('"') => self.sink.other(),
            Err(error) => self.salvage(text, error, scanner, place),
        }
    }

    /// Reads one JSON value. If that fails, the sink is left as it was.
    fn document(&mut self, text: &str, scanner: &mut Scanner, place: Place<'_>) -> Result<(), RecordError> {
        let mut inner = scanner.another();
        let document = scanner.scan(text)?;
        let mark = self.sink.mark();
        self.value(document.root(), text.len(), &mut inner, place);
        Ok(document.check().inspect_err(|_| self.sink.undo(mark))?)
    }

    /// Reads text that is not one valid value. It may still be several values, or a list with one bad item.
    fn salvage(&mut self, text: &str, error: RecordError, scanner: &mut Scanner, place: Place<'_>) {
        let records = split_records(text, self.limits, |piece| {
            if self.is_needless(piece.len()) {
                return self.sink.fault(RecordError::NotAnEvent);
            }
            let result = if starts_json(piece) { self.document(piece, scanner, place) } else { Err(error.clone()) };
            if let Err(error) = result {
                self.sink.fault(error);
            }
        });
        if records < 2 {
            self.sink.fault(error);
        }
    }

    fn is_needless(&self, length: usize) -> bool {
        length <= TINY_BYTES && self.tiny_values > MAX_TINY_VALUES
    }

    fn value(&mut self, json: Json<'_>, length: usize, scanner: &mut Scanner, place: Place<'_>) {
        self.tiny_values += usize::from(length <= TINY_BYTES);
        if self.is_needless(length) {
            return self.sink.fault(RecordError::NotAnEvent);
        }
        match AuditEvent::parse(json) {
            Ok(_) if length > self.limits.record_bytes => {
                self.sink.fault(RecordError::Oversized(self.limits.record_bytes));
            }
            Ok(event) => self.event(event, place),
            Err(RecordError::NotAnEvent) => {
                let is_envelope = envelope::open(json, &mut |cluster, content| {
                    self.content(content, scanner, Place { cluster: cluster.or(place.cluster), ..place });
                });
                match (is_envelope, place.may_be_other) {
                    (true, _) => {}
                    (false, true) => self.sink.other(),
                    (false, false) => self.sink.fault(RecordError::NotAnEvent),
                }
            }
            Err(error) => self.sink.fault(error),
        }
    }

    fn event(&mut self, mut event: AuditEvent<'_>, place: Place<'_>) {
        event.is_abridged = place.is_abridged;
        let own_cluster = event.cluster();
        let may_be_template = !place.is_abridged && own_cluster.is_none();
        let observation =
            if may_be_template { templates::observe_and_note(&event, self.limits) } else { observe(&event) };
        self.sink.event(observation, own_cluster.as_ref().or(place.cluster), place.server);
    }

    /// Says whether the text was a repeat of an earlier event, and has been passed to the sink.
    fn take_if_repeat(&mut self, text: &str, place: Place<'_>) -> bool {
        let observation = templates::recognise(text.as_bytes(), self.limits).filter(|_| !place.is_abridged);
        observation.map(|observation| self.sink.event(observation, place.cluster, place.server)).is_some()
    }

    fn items(&mut self, list: Json<'_>, scanner: &mut Scanner, place: Place<'_>) {
        let mut items = list.items().map(|item| (item, item.raw())).peekable();
        while items.peek().is_some() {
            let group: Vec<_> = items.by_ref().take(plain::GROUP).collect();
            let is_tried = !place.is_abridged && group.iter().all(|(_, text)| text.len() > TINY_BYTES);
            let mut observations = plain::of_items(if is_tried { &group } else { &[] }, self.limits).into_iter();
            for (item, text) in group {
                match observations.next().flatten() {
                    Some((observation, cluster)) => {
                        self.sink.event(observation, cluster.as_ref().or(place.cluster), place.server)
                    }
                    None => self.value(item, text.len(), scanner, place),
                }
            }
        }
    }

    fn content(&mut self, content: Content<'_>, scanner: &mut Scanner, place: Place<'_>) {
        if place.layers == MAX_LAYERS {
            let records = match content {
                Content::Items(list) => list.items().count(),
                Content::Extent(_) => 0,
                _ => 1,
            };
            return (0..records).for_each(|_| self.sink.fault(RecordError::TooWrapped(MAX_LAYERS)));
        }
        let place = Place { layers: place.layers + 1, may_be_other: false, ..place };
        match content {
            Content::Value(json) => self.value(json, json.raw().len(), scanner, place),
            Content::Items(list) => self.items(list, scanner, place),
            Content::Line(text) => self.line(&text, scanner, Place { may_be_other: true, ..place }),
            Content::Abridged(text) => self.line(&text, scanner, Place { is_abridged: true, ..place }),
            Content::Packed(text) => match envelope::unpack(&text, &mut self.unpack_budget, self.limits) {
                Ok(bytes) => self.bytes(&bytes, scanner, Place { may_be_other: true, ..place }),
                Err(error) => self.sink.fault(error),
            },
            Content::Other => self.sink.other(),
            Content::Extent(extent) => self.sink.extent(extent),
            Content::Bad(error) => self.sink.fault(error),
        }
    }
}

/// A line of some other log may start with a bracket too, as in `[INFO]`.
fn starts_json(text: &str) -> bool {
    let is_array = |rest: &str| rest.trim_ascii_start().starts_with(['{', '[', ']']);
    text.starts_with('{') || text.strip_prefix('[').is_some_and(is_array)
}
