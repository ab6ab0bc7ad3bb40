//! Reads a quota's refusals out of the Events and conditions in which controllers quote the API server.

use crate::audit::Json;
use crate::audit::observe::{excerpt, refusal};
use crate::model::snapshot::Note;
use crate::model::{ErrorReason, Listing, Map, ObjectKey, QuotedRefusal, Reference, Resource, Time, Uid};

/// A namespace's Events are capped only by their age.
const MAX_PER_QUOTA: usize = 1_000;

pub fn in_event(event: Json<'_>, last: Time) -> Option<Note> {
    let [subject, message, count, series] = event.pick(["involvedObject", "message", "count", "series"]);
    let [version, kind, namespace, name, uid] = subject.pick(["apiVersion", "kind", "namespace", "name", "uid"]);
    let group = version.str().rsplit_once('/').map(|(group, _)| excerpt(group)).unwrap_or_default();
    let asker = Reference { group, kind: kind.text(), namespace: namespace.text(), name: name.text() };
    let first = event.pick(["firstTimestamp", "eventTime"]).into_iter().find_map(|time| time.str().parse().ok());
    let count = count.integer().or(series.get("count").integer()).and_then(|count| count.try_into().ok());
    // A StatefulSet records each refused claim twice: for the claim, and for the pod that needs it.
    let is_echo = message.str().contains("failed to create PVC ");
    let quoted = QuotedRefusal {
        first: first.unwrap_or(last),
        count: if is_echo { 0 } else { count.unwrap_or(1) },
        ..quoted(asker, &message.str(), last)?
    };
    Some(Note::Refusal(Uid::of(&uid.str()), quoted))
}

/// A Deployment's condition outlives the Events, and keeps the time of the first refusal.
pub fn in_condition(deployment: &ObjectKey, uid: Json<'_>, status: Json<'_>) -> Option<Note> {
    let failure = status.get("conditions").items().find(|condition| condition.get("type").str() == "ReplicaFailure")?;
    let [message, changed] = failure.pick(["message", "lastTransitionTime"]);
    let (namespace, name) = (deployment.namespace.clone(), deployment.name.clone());
    let asker = Reference { group: "apps".into(), kind: "Deployment".into(), namespace, name };
    // The Events count the same refusals.
    let quoted = QuotedRefusal { count: 0, ..quoted(asker, &message.str(), changed.str().parse().ok()?)? };
    Some(Note::Refusal(Uid::of(&uid.str()), quoted))
}

fn quoted(asker: Reference, text: &str, at: Time) -> Option<QuotedRefusal> {
    let reason = refusal(403, text).filter(|reason| matches!(reason, ErrorReason::Quota { .. }))?;
    // The API server's words begin `RESOURCE "NAME" is forbidden`.
    let (before, _) = text.split_once("\" is forbidden")?;
    let start = before.rsplit_once(" \"")?.0.rfind(' ').map_or(0, |space| space + 1);
    Some(QuotedRefusal { asker, first: at, last: at, count: 1, message: excerpt(&text[start..]), reason })
}

/// Puts each refusal with its quota, unless its asker has since created the like.
pub fn attach(listings: &mut [Listing], notes: &[Note]) {
    let mut refusals: Vec<_> = notes
        .iter()
        .filter_map(|note| if let Note::Refusal(asker, quoted) = note { Some((*asker, quoted)) } else { None })
        .collect();
    if refusals.is_empty() {
        return;
    }
    refusals.sort_by_key(|(_, quoted)| std::cmp::Reverse(quoted.last));
    let mut last_success: Map<(Uid, Resource), Time> = Map::default();
    for item in listings.iter().flat_map(|listing| &listing.items) {
        for (owner, created) in item.state.owners.iter().filter_map(|owner| Some((owner.uid, item.created?))) {
            let latest = last_success.entry((owner, item.state.key.resource.clone())).or_insert(created);
            *latest = created.max(*latest);
        }
    }
    let mut by_quota: Map<ObjectKey, Vec<QuotedRefusal>> = Map::default();
    for (asker, quoted) in refusals {
        let ErrorReason::Quota { name, .. } = &quoted.reason else { continue };
        let success = last_success.get(&(asker, quoted.resource())).copied().unwrap_or(Time::MIN);
        let of_quota = by_quota.entry(Resource::QUOTAS.named(&quoted.asker.namespace, name)).or_default();
        if success <= quoted.last && of_quota.len() < MAX_PER_QUOTA {
            of_quota.push(QuotedRefusal { first: quoted.first.max(success), ..quoted.clone() });
        }
    }
    let quotas = listings.iter_mut().filter(|listing| listing.resource == Resource::QUOTAS);
    for quota in quotas.flat_map(|listing| &mut listing.items) {
        quota.refusals = by_quota.remove(&quota.state.key).unwrap_or_default();
        quota.refusals.reverse();
    }
}
