//! Decodes many plain events at once. A plain event is sound, and has no envelope.
//!
//! The code that one write passes through is larger than a core's instruction cache. So each step is done for a whole
//! group before the next begins. The steps are those of [`record`](super::record), which reads whatever is not plain.

#[cfg(any(test, fuzzing))]
pub mod reference;
#[cfg(test)]
mod tests;

use super::observe::{observe, observe_all, templates};
use super::{AuditEvent, Json, Limits, Scanner};
use crate::model::{Observation, Text};

/// An observation, and the cluster that its event names.
pub type Named = (Observation, Option<Text>);

/// The bytes of so many events stay in a core's cache from one step to the next.
pub const GROUP: usize = 64;
/// An API server starts each line in this way. Other lines are likely to be envelopes, and are not read twice.
const USUAL_START: &[u8] = br#"{"kind":"Event""#;

/// Returns the observation of a record, if it is a plain event.
fn of_record(record: &[u8], scanner: &mut Scanner, limits: Limits) -> Option<Named> {
    let record = record.trim_ascii_end();
    if !record.starts_with(USUAL_START) || record.len() > limits.record_bytes {
        return None;
    }
    if let Some(repeat) = templates::recognise(record, limits) {
        return Some((repeat, None));
    }
    let document = scanner.scan(simdutf8::basic::from_utf8(record).ok()?).ok()?;
    let Ok(event) = &AuditEvent::parse(document.root()) else { return None };
    let named = alone(event, limits);
    document.check().is_ok().then_some(named)
}

/// Returns an observation for each record that is a plain event.
pub fn of_records(records: &[&[u8]], scanner: &mut Scanner, limits: Limits) -> Vec<Option<Named>> {
    let mut observations = Vec::with_capacity(records.len());
    let (mut places, mut texts) = (Vec::with_capacity(records.len()), Vec::with_capacity(records.len()));
    for (place, record) in records.iter().enumerate() {
        // A short event is read at once, because the very next may repeat it.
        if record.len() <= templates::MAX_BYTES {
            observations.push(of_record(record, scanner, limits));
            continue;
        }
        observations.push(None);
        let record = record.trim_ascii_end();
        if record.starts_with(USUAL_START)
            && record.len() <= limits.record_bytes
            && let Ok(text) = simdutf8::basic::from_utf8(record)
        {
            places.push(place);
            texts.push(text);
        }
    }
    let documents = scanner.scan_all(&texts);
    let (mut events, mut sources) = (Vec::with_capacity(texts.len()), Vec::with_capacity(texts.len()));
    for (document, place) in documents.iter().zip(places) {
        if let Ok(document) = document
            && let Ok(event) = AuditEvent::parse(document.root())
        {
            events.push(event);
            sources.push((document, place));
        }
    }
    observe_all(&events, |index, observation| {
        let (document, place) = sources[index];
        if document.check().is_ok() {
            observations[place] = Some((observation, events[index].cluster()));
        }
    });
    observations
}

/// Does the same for the items of a list. The caller has to check their document afterwards.
pub fn of_items(items: &[(Json<'_>, &str)], limits: Limits) -> Vec<Option<Named>> {
    let mut observations = Vec::with_capacity(items.len());
    let (mut events, mut places) = (Vec::with_capacity(items.len()), Vec::with_capacity(items.len()));
    for (place, (item, text)) in items.iter().enumerate() {
        observations.push(templates::recognise(text.as_bytes(), limits).map(|repeat| (repeat, None)));
        if observations[place].is_none()
            && text.len() <= limits.record_bytes
            && let Ok(event) = AuditEvent::parse(*item)
        {
            if text.len() <= templates::MAX_BYTES {
                observations[place] = Some(alone(&event, limits));
            } else {
                events.push(event);
                places.push(place);
            }
        }
    }
    observe_all(&events, |index, observation| {
        observations[places[index]] = Some((observation, events[index].cluster()))
    });
    observations
}

fn alone(event: &AuditEvent<'_>, limits: Limits) -> Named {
    match event.cluster() {
        None => (templates::observe_and_note(event, limits), None),
        cluster => (observe(event), cluster),
    }
}
