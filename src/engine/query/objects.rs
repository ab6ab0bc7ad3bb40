//! Questions about single objects.

use std::sync::Arc;

use super::{FinishedDeletion, Query};
use crate::engine::cluster::{Absence, Finalizer, Link, Liveness, Object, Origin};
use crate::engine::facts::{Truth, controllers, sight};
use crate::model::{ObjectKey, ObjectState, Observation, Request, Text, Time};

pub struct LiveObject {
    pub creation: Option<Arc<Request>>,
    pub deletion: Option<Terminating>,
    pub finalizers: Vec<FinalizerStatus>,
}

/// A deletion that has not finished.
pub struct Terminating {
    pub key: ObjectKey,
    /// This is `None` if no body has shown them.
    pub finalizers: Option<Vec<Text>>,
    /// Every finalizer that has held it.
    pub held_by: Vec<Text>,
    pub requested_at: Time,
    pub request: Option<Arc<Request>>,
}

pub struct FinalizerStatus {
    pub name: Text,
    pub origin: FinalizerOrigin,
    /// The likeliest of the controllers that the log has shown.
    pub controller: Option<(Text, ControllerStatus)>,
}

pub enum FinalizerOrigin {
    WithObject,
    Added(Time),
    Unknown,
}

pub enum ControllerStatus {
    RunningIn(ObjectKey),
    /// This workload has no running pod.
    Gone(ObjectKey),
    Unknown,
}

impl<'a> Query<'a> {
    pub fn object(&self, key: &ObjectKey) -> Option<LiveObject> {
        let object = self.engine.cluster.objects().get(key)?;
        Some(LiveObject {
            creation: object.creation().cloned(),
            deletion: terminating(object),
            finalizers: object.finalizers.iter().map(|finalizer| self.finalizer_status(object, finalizer)).collect(),
        })
    }

    /// Whether the source proves that there is no such object, and nothing that waits to be applied says otherwise.
    pub fn is_absent(&self, key: &ObjectKey) -> bool {
        let mut waiting = self.waiting_listings().filter(|listing| listing.resource == key.resource);
        matches!(sight::exists(&self.engine.cluster, key), Truth::No(_))
            && !sight::hides_controllers(&self.engine.cluster)
            && self.waiting_writes(key).is_empty()
            && !waiting.any(|listing| listing.items.iter().any(|item| item.state.key == *key))
    }

    /// They come in the order of their keys.
    pub fn terminating(&self) -> impl Iterator<Item = Terminating> {
        self.engine.cluster.objects().linked(&Link::Terminating).filter_map(terminating)
    }

    /// The latest deletion under this name, if it was recent.
    pub fn finished_deletion(&self, key: &ObjectKey) -> Option<&'a FinishedDeletion> {
        self.engine.cluster.finished_deletions().iter().rfind(|finished| finished.key == *key)
    }

    /// The live objects and those that went recently, in no order.
    pub fn known_keys(&self) -> impl Iterator<Item = &'a ObjectKey> + use<'a> {
        let cluster = &self.engine.cluster;
        cluster.objects().iter().map(|it| &it.key).chain(cluster.finished_deletions().iter().map(|it| &it.key))
    }

    /// Whether any event has been received that is not yet applied.
    pub fn has_waiting_events(&self) -> bool {
        self.engine.reorder_buffer.next_time().is_some()
    }

    /// The successful writes to an object that wait for the reorder window, oldest first.
    pub fn waiting_writes(&self, key: &ObjectKey) -> Vec<&'a Request> {
        let writes = self.engine.reorder_buffer.waiting().filter_map(Observation::write);
        let mut requests: Vec<_> = writes.filter(|(_, target)| *target == key).map(|(request, _)| request).collect();
        requests.sort_by_key(|request| request.at);
        requests
    }

    /// The objects of this name that have such writes.
    pub fn waiting_keys(&self, name: &Text) -> Vec<&'a ObjectKey> {
        let writes = self.engine.reorder_buffer.waiting().filter_map(Observation::write);
        writes.map(|(_, key)| key).filter(|key| key.name == *name).collect()
    }

    /// Some findings that resolved up to this time may have been dropped for lack of room.
    pub fn resolved_dropped_until(&self) -> Option<Time> {
        self.engine.tracker.resolved_dropped_until()
    }

    /// Whether the namespace, or anything in it, exists.
    pub fn has_namespace(&self, name: &str) -> bool {
        self.engine.cluster.objects().namespace_state(name).is_some()
    }

    /// The namespace that a quota system makes for this object.
    pub fn declared_namespace(&self, key: &ObjectKey) -> Option<&'a Text> {
        Some(&self.engine.cluster.objects().get(key)?.declaration()?.name)
    }

    /// Whether the engine already has all that a listing shows of this object.
    pub fn is_current(&self, listed: &ObjectState) -> bool {
        self.engine.cluster.objects().get(&listed.key).is_some_and(|known| {
            let is_same = known.version.is_some() && (known.uid, known.version) == (listed.uid, listed.version);
            is_same && (known.detail.is_some() || listed.detail.is_none())
        })
    }

    fn finalizer_status(&self, object: &Object, finalizer: &Finalizer) -> FinalizerStatus {
        let cluster = &self.engine.cluster;
        let since = object.deletion.as_ref().map_or(object.first.at, |deletion| deletion.requested_at());
        let controller = controllers::of(cluster, object, finalizer).all.into_iter().next();
        let controller = controller.map(|controller| {
            let status = match (
                controllers::liveness(cluster, &controller, &object.key, since),
                cluster.workload_of(&controller),
            ) {
                (Liveness::Absent(Absence::NoPod { .. }), Some(workload)) => ControllerStatus::Gone(workload),
                (Liveness::Alive(_), Some(workload)) => ControllerStatus::RunningIn(workload),
                _ => ControllerStatus::Unknown,
            };
            (controller.user, status)
        });
        let origin = match &finalizer.origin {
            Origin::WithObject => FinalizerOrigin::WithObject,
            Origin::Added { request, .. } => FinalizerOrigin::Added(request.at),
            Origin::Unknown => FinalizerOrigin::Unknown,
        };
        FinalizerStatus { name: finalizer.name.clone(), origin, controller }
    }
}

fn terminating(object: &Object) -> Option<Terminating> {
    let deletion = object.deletion.as_ref()?;
    Some(Terminating {
        key: object.key.clone(),
        finalizers: object.uid.map(|_| object.finalizer_names()),
        held_by: deletion.held_by.clone(),
        requested_at: deletion.requested_at(),
        request: deletion.request.clone(),
    })
}
