//! Reduces an audit event to an observation. Kubernetes' rules for requests and responses live here.
//!
//! Everything is a function of one event, so it runs on any thread.

mod actor;
mod api_error;
mod call;
mod charge;
mod conditions;
mod deletion_role;
mod deployer;
mod detail;
mod fields;
mod figures;
mod holds;
mod memo;
mod object_state;
mod pod;
mod pod_charge;
mod references;
mod relations;
mod resource_list;
pub(super) mod templates;
mod workload;
mod write;

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use self::api_error::reason as refusal;
use self::call::Call;
pub use self::deletion_role::{subjects, tags};
pub use self::detail::scopes;
pub use self::figures::{FiguresError, read_figures};
pub use self::object_state::read_object;
pub use self::resource_list::amounts;
#[cfg(any(test, fuzzing))]
pub use self::resource_list::compare_usage;
use crate::audit::{AuditEvent, Stage};
use crate::model::{AuditId, Fact, Observation, Request, Text, Time, Verb, WatchStage};

pub fn observe(event: &AuditEvent<'_>) -> Observation {
    match &Call::of(event) {
        Some(call) => observation(event, content(call)),
        None => observation(event, None),
    }
}

/// Does what [`observe`] does for each event, but reads those of one resource together, since they run the same code.
/// `take` is given each event's index too.
pub fn observe_all(events: &[AuditEvent<'_>], mut take: impl FnMut(usize, Observation)) {
    let calls: Vec<_> = events.iter().map(Call::of).collect();
    // The length of a resource's name nearly always tells it from the others.
    let lengths = calls.iter().map(|call| call.as_ref().map_or(0, |call| call.resource.plural.len()));
    let mut order: Vec<_> =
        lengths.zip(0..).map(|(length, index): (_, u32)| (length as u64) << 32 | u64::from(index)).collect();
    order.sort_unstable();
    for index in order.into_iter().map(|key| key as u32 as usize) {
        take(index, observation(&events[index], calls[index].as_ref().and_then(content)));
    }
}

#[inline(always)]
fn observation(event: &AuditEvent<'_>, content: Option<(Arc<Request>, Fact)>) -> Observation {
    Observation { fingerprint: fingerprint(event.id.as_bytes(), event.at, event.stage), at: event.at, content }
}

fn content(call: &Call<'_>) -> Option<(Arc<Request>, Fact)> {
    let (event, fact) = (call.event, fact(call)?);
    let actor = actor::read(event, call);
    // A list or a watch says nothing of any object, only of who made it.
    let is_about_nothing =
        matches!(&fact, Fact::Watch { .. }) || matches!(&fact, Fact::Read { key } if key.name.is_empty());
    if is_about_nothing && !actor.has_account() {
        return None;
    }
    let began = event.received.time().map_or(event.at, |began| event.at.min(began));
    let audit_id = AuditId::uuid(event.id.as_bytes()).unwrap_or_else(|| AuditId::Other(excerpt(&event.id)));
    Some((Arc::new(Request { audit_id, began, at: event.at, verb: call.verb, actor }), fact))
}

/// Clients may choose their own auditID, and stages share one.
fn fingerprint(id: &[u8], at: Time, stage: Stage) -> u64 {
    xxh3_64_with_seed(id, (at.micros() as u64) << 2 | stage as u64)
}

fn fact(call: &Call<'_>) -> Option<Fact> {
    let succeeded = (200..300).contains(&call.code);
    if succeeded && call.event.verb == "watch" {
        watch(call)
    } else if call.event.stage != Stage::Complete || (call.is_dry_run() && call.code != 404) {
        // A dry run changes nothing, but its 404 still shows that the object is gone.
        None
    } else if !succeeded {
        api_error::read(call)
    } else if call.verb == Verb::Read {
        Some(Fact::Read { key: if call.asks_storage_for_one() { call.key() } else { call.collection() } })
    } else {
        write::read(call)
    }
}

fn watch(call: &Call<'_>) -> Option<Fact> {
    let stage = match call.event.stage {
        Stage::Started => WatchStage::Started,
        Stage::Complete => WatchStage::Ended,
        _ => return None,
    };
    Some(Fact::Watch {
        collection: call.collection(),
        stage,
        has_selector: call.has_selector() || !call.name.is_empty(),
    })
}

/// Shortens free text from a log to one line of bounded length.
pub fn excerpt(text: &str) -> Text {
    const MAX_BYTES: usize = 400;
    let kept = text[..text.floor_char_boundary(MAX_BYTES)].trim();
    if text.len() <= MAX_BYTES && !kept.contains('\n') {
        return kept.into();
    }
    let ellipsis = if text.len() > MAX_BYTES { "..." } else { "" };
    format!("{}{ellipsis}", kept.replace('\n', " ")).into()
}

/// Returns the text after the first `lead`.
fn after<'a>(text: &'a str, lead: &str) -> Option<&'a str> {
    // Usually it is not there, which is quicker to tell than where it is.
    if !text.contains(lead) {
        return None;
    }
    Some(text.split_once(lead)?.1)
}

/// Returns the text between the first `lead` and the next `end`.
fn between<'a>(text: &'a str, lead: &str, end: &str) -> Option<&'a str> {
    Some(after(text, lead)?.split_once(end)?.0)
}
