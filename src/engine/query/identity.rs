//! Whether an API server's answers are about the cluster that the log is of.
//!
//! `kube-system` cannot be deleted, so its UID is the cluster's. A log seldom shows it, so other objects that the log
//! has written lately stand witness too.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Query;
use crate::engine::Answer;
use crate::engine::cluster::Object;
use crate::engine::facts::sight;
use crate::model::{BlindSpot, Duration, Fact, Listing, ObjectKey, Request, Resource, Time, Uid, Verb};

/// Witnesses are picked from the namespaces and so many of the latest objects, which spares sorting a large cluster.
const MAX_CANDIDATES: usize = 2_000;
const MAX_WITNESSES: usize = 24;
/// Pods alone would crowd out the kinds that last.
const MAX_WITNESSES_PER_RESOURCE: usize = 3;
/// So many objects are not all gone because a few events were lost.
const TOO_MANY_MISSING: usize = 3;
/// Clocks differ, and a request is logged some time after it took effect.
const SLACK: Duration = Duration::minutes(1);
/// An answer is dated to the second, by a server that may not be the one that logged the creation.
const CREATION_SLACK: Duration = Duration::seconds(10);

/// What the state knows of its cluster's identity.
pub struct Witnesses {
    kube_system: Option<Witness>,
    /// The log has shown `kube-system`'s UID. Otherwise that is from a listing, which may itself have been wrong.
    is_from_log: bool,
    /// Objects whose UIDs the log has shown, the latest first.
    others: Vec<Witness>,
    clock: Option<Time>,
}

#[derive(Clone)]
struct Witness {
    key: ObjectKey,
    uid: Uid,
    /// It existed at this time.
    at: Time,
    created: Option<Time>,
    /// It is being deleted, so its absence means nothing.
    is_ending: bool,
}

/// What an API server had under one name at one time.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub at: Time,
    /// It is `None` if there was no such object.
    pub uid: Option<Uid>,
    pub created: Option<Time>,
}

pub enum Identity {
    Same,
    Other(Mismatch),
    /// Nothing speaks for it or against it.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Mismatch {
    #[error("its kube-system namespace has a different UID")]
    KubeSystem,
    #[error("one of its objects has the same name as one in the events, but is older and has a different UID")]
    Object,
    #[error("it was created after the latest writes that the events show")]
    Younger,
    #[error("it has none of the objects that the events have shown lately")]
    NothingShared,
}

impl Mismatch {
    pub fn blind_spot(&self) -> BlindSpot {
        BlindSpot {
            summary: format!(
                "The credentials are for another cluster than the events: {self}. kubelimbo ignores what it reads \
                 with them."
            ),
            remedy: "Give kubelimbo this cluster's own kubeconfig, and check its current context. If the cluster was \
                 rebuilt, or the audit stream is far behind, this clears once current events arrive."
                .to_owned(),
        }
    }
}

impl Witnesses {
    pub fn kube_system() -> ObjectKey {
        ObjectKey::namespace_named("kube-system")
    }

    /// The objects to look at after `kube-system`, in order, until the identity is [`Identity::Same`].
    pub fn keys(&self) -> impl Iterator<Item = &ObjectKey> {
        self.others.iter().map(|witness| &witness.key)
    }

    /// Whether any answer could disagree.
    pub fn is_empty(&self) -> bool {
        self.kube_system.is_none() && self.others.is_empty()
    }

    /// `look` gives `None` for an object that has not been read.
    pub fn identify(&self, look: impl Fn(&ObjectKey) -> Option<Sighting>) -> Identity {
        let live = look(&Self::kube_system());
        let born = live.and_then(|live| live.created);
        let compared = self.kube_system.as_ref().zip(live.and_then(|live| live.uid));
        let replaced = compared.filter(|(known, uid)| known.uid != *uid).map(|(known, _)| known);
        let may_be_rebuilt = replaced.is_some_and(|known| born > Some(known.at));
        if self.is_from_log && compared.is_some() && !may_be_rebuilt {
            return if replaced.is_some() { Identity::Other(Mismatch::KubeSystem) } else { Identity::Same };
        }
        let is_before_birth = |witness: &Witness| born > Some(witness.at + SLACK);
        let mut missing = Vec::new();
        // The latest decides, since the events may have moved on to a cluster that was rebuilt.
        for witness in self.others.iter().filter(|witness| replaced.is_none() || !is_before_birth(witness)) {
            let Some(seen) = look(&witness.key) else { continue };
            if seen.uid == Some(witness.uid) {
                return Identity::Same;
            } else if witness.is_ruled_out_by(seen) && replaced.is_none() {
                return Identity::Other(Mismatch::Object);
            } else if !witness.is_ending && witness.created < Some(seen.at - CREATION_SLACK) {
                missing.push(&witness.key);
            }
        }
        if replaced.is_some() {
            // A log with no bodies can show no more than that it goes on.
            let goes_on = may_be_rebuilt && !self.is_from_log && self.others.is_empty() && self.clock > born;
            return if goes_on { Identity::Unknown } else { Identity::Other(Mismatch::KubeSystem) };
        }
        if self.others.first().is_some_and(is_before_birth) {
            Identity::Other(Mismatch::Younger)
        } else if missing.len() >= TOO_MANY_MISSING || missing.iter().any(|key| key.is(&Resource::NAMESPACES)) {
            Identity::Other(Mismatch::NothingShared)
        } else {
            Identity::Unknown
        }
    }
}

impl Witness {
    /// Two objects cannot have one name at once.
    fn is_ruled_out_by(&self, other: Sighting) -> bool {
        other.uid.is_some() && other.created.is_some_and(|created| created + SLACK < self.at) && self.at <= other.at
    }
}

impl Query<'_> {
    /// It goes through every object and every waiting event.
    pub fn witnesses(&self) -> Witnesses {
        let mut written = self.written_objects();
        let from_log = written.remove(&Witnesses::kube_system());
        let listed = self.engine.cluster.objects().get(&Witnesses::kube_system());
        let listed = listed.and_then(|object| witness_of(object, object.last_seen));
        let mut others: Vec<_> = written.into_values().collect();
        others.sort_by_key(|witness| Reverse(witness.at));
        let (mut taken, mut in_all) = (BTreeMap::new(), 0);
        others.retain(|witness| {
            let count = taken.entry((witness.key.resource.clone(), witness.is_ending)).or_insert(0);
            *count += 1;
            let has_room = in_all < MAX_WITNESSES || witness.key.is(&Resource::NAMESPACES);
            let is_taken = has_room && *count <= MAX_WITNESSES_PER_RESOURCE;
            in_all += usize::from(is_taken);
            is_taken
        });
        Witnesses { is_from_log: from_log.is_some(), kube_system: from_log.or(listed), others, clock: self.clock() }
    }

    /// Compares the waiting listings with all that the log has shown, which may be more than when they were made.
    pub fn identity_of_waiting_listings(&self) -> Identity {
        self.witnesses().identify(|key| {
            let listing = self.waiting_listings().find(|listing| listing.resource == key.resource)?;
            let item = listing.items.iter().find(|item| item.state.key == *key);
            let unchanged = self.engine.cluster.objects().get(key).filter(|_| listing.unchanged.contains(key));
            let uid = item.and_then(|item| item.state.uid).or(unchanged.and_then(|object| object.uid));
            Some(Sighting { at: listing.at, uid, created: item.and_then(|item| item.created) })
        })
    }

    /// The API server's listings that wait for the log, the earliest first.
    pub fn waiting_listings(&self) -> impl Iterator<Item = &Listing> {
        self.engine.answers.iter().filter_map(|(_, answer)| match answer {
            Answer::Listing(listing) if !answer.is_from_file() => Some(listing),
            _ => None,
        })
    }

    /// The latest objects whose UIDs are known from a write in the log, whether or not that has been applied.
    fn written_objects(&self) -> BTreeMap<ObjectKey, Witness> {
        let cluster = &self.engine.cluster;
        let mut applied: Vec<_> =
            cluster.objects().iter().filter(|object| sight::has_logged_body(cluster, object)).collect();
        if applied.len() > MAX_CANDIDATES {
            applied.select_nth_unstable_by_key(MAX_CANDIDATES, |object| (Reverse(object.last_write.at), &object.key));
            let older = applied.split_off(MAX_CANDIDATES);
            applied.extend(older.into_iter().filter(|object| object.key.is(&Resource::NAMESPACES)));
        }
        let applied = applied.into_iter().filter_map(|object| witness_of(object, object.last_write.at));
        let mut written: BTreeMap<_, _> = applied.map(|witness| (witness.key.clone(), witness)).collect();
        let mut waiting: Vec<_> =
            self.engine.reorder_buffer.waiting().filter_map(|event| event.content.as_ref()).collect();
        waiting.sort_by_key(|(request, _)| request.at);
        for (request, fact) in waiting {
            note_write(&mut written, request, fact);
        }
        written
    }
}

fn witness_of(object: &Object, at: Time) -> Option<Witness> {
    let created = object.creation().map(|request| request.at);
    Some(Witness { key: object.key.clone(), uid: object.uid?, at, created, is_ending: object.deletion.is_some() })
}

fn note_write(written: &mut BTreeMap<ObjectKey, Witness>, request: &Request, fact: &Fact) {
    match fact {
        Fact::Stored { state, .. } => {
            let Some(uid) = state.uid else { return };
            let known = written.get(&state.key).filter(|known| known.uid == uid).and_then(|known| known.created);
            let created = known.or((request.verb == Verb::Create).then_some(request.at));
            let is_ending = state.mark.is_some() || request.verb == Verb::Delete;
            let witness = Witness { key: state.key.clone(), uid, at: request.at, created, is_ending };
            written.insert(state.key.clone(), witness);
        }
        Fact::Removed { key, .. } | Fact::Deleted { key, .. } => {
            written.entry(key.clone()).and_modify(|witness| witness.is_ending = true);
        }
        _ => {}
    }
}
