//! The ends of objects: deletes that show no result, removals, and healing from later evidence.
//!
//! Kubernetes' side of this is in
//! <https://github.com/kubernetes/kubernetes/blob/master/staging/src/k8s.io/apiserver/pkg/registry/generic/registry/store.go>.

use std::sync::Arc;

use crate::engine::cluster::{Cluster, Deletion, Object, Occurrence, SKEW, Timer, keys};
use crate::model::settings::Settings;
use crate::model::{
    DeleteCollection, DeleteOptions, DeletionMark, Duration, ObjectKey, Request, Resource, Text, Time, Uid, Verb,
};
use crate::products::is_sensitive;

/// How long an object that is probably gone is kept, in case it shows up again.
const PRESUMED_GONE_RETENTION: Duration = Duration::minutes(10);
const DEFAULT_GRACE_SECONDS: i64 = 30;
const MAX_FINISHED_DELETIONS: usize = 2_000;

/// A deletion that has finished.
#[derive(Clone)]
pub struct FinishedDeletion {
    pub key: ObjectKey,
    pub requested: Option<Arc<Request>>,
    pub held_by: Vec<Text>,
    /// Its `deletionTimestamp`, if it was ever marked.
    pub due: Option<Time>,
    pub ended: Arc<Request>,
    pub uid: Option<Uid>,
    /// Its first owner and its deployer. The delete of either may be what led to its own.
    pub owner: Option<Uid>,
    pub release: Option<ObjectKey>,
    pub last_edit: Option<Arc<Request>>,
}

impl FinishedDeletion {
    pub fn is_within_slo(&self, settings: &Settings) -> bool {
        self.due.is_none_or(|due| self.ended.at - due <= settings.slo(&self.key, &self.held_by))
    }
}

/// The clocks of API servers that keep time by NTP differ by less than this.
const CLOCK_DIFFERENCE: Duration = Duration::millis(250);

impl Cluster {
    /// A delete that answered `Success`.
    pub fn confirm_removal(&mut self, key: &ObjectKey, uid: Option<Uid>, request: &Arc<Request>) {
        // Kubernetes 1.20 answers `Success` for a Service even while a finalizer holds it. Later ones answer with the object.
        let is_held = |service: &Object| {
            !service.finalizers.is_empty() && service.uid.is_some() && uid.is_none_or(|uid| service.uid == Some(uid))
        };
        if key.is(&Resource::SERVICES) && self.objects.get(key).is_some_and(is_held) {
            return self.predict_delete(key, &DeleteOptions::default(), request);
        }
        let is_meant = |known: &Object| match uid.zip(known.uid) {
            // Under another UID, the name has been reused. What was last seen before that is gone too.
            Some((removed, held)) => {
                let is_later_holder = known.last_seen + SKEW < request.began && !self.tombstones.holds(uid, None);
                removed == held || is_later_holder
            }
            None => known.predates(request),
        };
        match self.objects.get_even_if_presumed_gone(key).map(is_meant) {
            Some(true) => {
                self.remove(key, request, None);
                // It was there until now, even if it was presumed gone, so an overlapping write was not to another.
                self.tombstones.insert(Uid::of_name(key), request.at, None);
            }
            Some(false) => {}
            None if self.tombstones.holds(uid, None) => {}
            None => {
                let object = self.discover(key, request);
                self.objects.insert(object);
                self.remove(key, request, None);
            }
        }
        if let Some(uid) = uid {
            self.tombstones.insert(uid, request.at, None);
        }
    }

    /// A delete or an eviction whose response does not show the object.
    pub fn delete_unseen(&mut self, key: &ObjectKey, options: &DeleteOptions, request: &Arc<Request>) {
        match self.objects.get_even_if_presumed_gone(key) {
            Some(known) if !known.predates(request) => return,
            // A CRD's delete adds a finalizer, so it is never gone at once.
            Some(known) if known.detail.is_some() && !key.is(&Resource::CRDS) => {
                return self.predict_delete(key, options, request);
            }
            Some(_) => {}
            None if self.tombstones.holds_name(key, request) => return,
            None => {
                let object = self.discover(key, request);
                self.objects.insert(object);
            }
        }
        let is_pod = key.is(&Resource::PODS);
        if is_pod && request.actor.is_node() {
            return self.remove(key, request, None);
        }
        let grace = if is_pod { options.asked_grace().unwrap_or(DEFAULT_GRACE_SECONDS) } else { 0 };
        // Without bodies, the garbage collector's removal of a later policy's finalizer would not be seen.
        if self.objects.get(key).is_some_and(|object| object.deletion.is_none()) {
            self.predict_policy(key, options, request, false);
        }
        self.mark(key, grace, request);
        if key.is(&Resource::CRDS) {
            self.delete_instances(key, request);
        }
        if options.hides_success || !self.says_success_when_gone(&key.resource) {
            self.presume_gone(key, request);
        }
    }

    pub fn delete_collection(&mut self, delete: DeleteCollection, request: &Arc<Request>, settings: &Settings) {
        let (namespace, resource) = (&delete.collection.namespace, &delete.collection.resource);
        self.objects.annotate(&ObjectKey::namespace_named(namespace), |object| {
            object.drop_failures(|failure| failure.is_overcome_by(&delete.collection, request, false));
        });
        if let Some(items) = delete.items {
            for item in items {
                self.predict_listed_delete(item, &delete.options, request, settings);
            }
        } else if !delete.has_selector {
            let swept = self.objects.members_of_kind(namespace, resource).filter(|object| object.predates(request));
            for key in keys(swept) {
                self.predict_delete(&key, &delete.options, request);
            }
            if let Some(namespace_state) = self.objects.namespace_state_mut(namespace) {
                namespace_state.usage.change_unnamed(resource, |_| 0);
                self.objects.touch_namespace(namespace);
            }
        }
    }

    /// Deleting a CRD deletes its resources, with no audit event.
    pub fn delete_instances(&mut self, crd: &ObjectKey, request: &Arc<Request>) {
        for key in keys(self.objects.all_of_kind(&Resource::parse(&crd.name))) {
            self.predict_delete(&key, &DeleteOptions::default(), request);
        }
    }

    /// Whether a report of this pod's phase may have been logged without it.
    pub fn may_have_finished_unseen(&self, object: &Object) -> bool {
        let is_reported_unseen = object.last_write.actor.is_node() && !self.coverage.pod_status;
        // Some platforms log no status at all. Only the pods of a Job, and bare ones, are meant to finish.
        let may_finish =
            object.pod().is_some_and(|pod| pod.workload.as_ref().is_none_or(|owner| owner.is(&Resource::JOBS)));
        let is_unreported = may_finish && !self.coverage.status_writes;
        object.key.is(&Resource::PODS) && (object.detail.is_none() || is_reported_unseen || is_unreported)
    }

    pub(super) fn mark(&mut self, key: &ObjectKey, grace_seconds: i64, request: &Arc<Request>) {
        let mark = DeletionMark { due: request.began + Duration::seconds(grace_seconds), grace_seconds };
        if self.objects.get_even_if_presumed_gone(key).is_some_and(|object| object.deletion.is_none()) {
            self.schedule_end_of_charge(key, mark);
        }
        self.objects.edit(key, |object| {
            object.note_seen(request);
            let deletion = object.deletion.get_or_insert_with(|| Box::new(Deletion::predicted(mark, request)));
            deletion.note_request(request);
            deletion.note_holders(&object.finalizers);
        });
        self.presume_gone_if_overtaken(key, request);
    }

    /// A write with no body that was logged before this delete, but overlaps it, may have ended the object.
    pub fn presume_gone_if_overtaken(&mut self, key: &ObjectKey, delete: &Request) {
        let object = self.objects.get(key).filter(|object| object.waits_only_for_finalizers());
        if let Some(edit) = object
            .and_then(|object| object.extras().unseen_edit.clone())
            .filter(|edit| edit.at + CLOCK_DIFFERENCE > delete.began)
        {
            self.presume_gone(key, &edit);
        }
    }

    pub fn confirm_presence(&mut self, key: &ObjectKey, request: &Arc<Request>, settings: &Settings) {
        match self.objects.get_even_if_presumed_gone(key) {
            // Its end would not be logged, so seeing it just after its delete says nothing of how that went.
            Some(known) if self.is_unseen_deletion_in_time(known, request, settings) => {
                self.objects.annotate(key, |object| object.presumed_gone = Some(request.at));
                self.timers.insert((request.at + PRESUMED_GONE_RETENTION, Timer::Forget(key.clone())));
            }
            Some(known) if known.presumed_gone.is_some() || !self.coverage.is_unbroken_since(known.last_seen) => {
                self.objects.edit(key, |object| object.note_seen(request));
            }
            Some(_) => self.objects.annotate(key, |object| object.note_seen(request)),
            None => {}
        }
    }

    fn is_unseen_deletion_in_time(&self, object: &Object, read: &Request, settings: &Settings) -> bool {
        let is_in_time = |deletion: &Deletion| read.at < deletion.due + settings.slo(&object.key, &[]);
        object.presumed_gone.is_some()
            && object.uid.is_none()
            && !self.coverage.is_abridged
            && object.deletion.as_deref().is_some_and(is_in_time)
            && self.may_be_aggregated(&object.key.resource)
    }

    /// A 404 heals a lost event. The write that ended the object may yet be logged, so its record is kept a while.
    pub fn note_absence(&mut self, key: &ObjectKey, request: &Arc<Request>) {
        let Some(known) = self.objects.get(key) else {
            self.confirm_presumption(key);
            // A later read under this name is then of a new object.
            let is_unseen = |known: &Object| known.uid.is_none() && known.last_write.at < request.began;
            if self.objects.get_even_if_presumed_gone(key).is_some_and(is_unseen)
                && self.may_be_aggregated(&key.resource)
            {
                self.remove(key, request, None);
            }
            return;
        };
        // Clients look for an object just before they create it.
        let may_precede_it = known.deletion.is_none() && request.began < known.first.at + SKEW;
        if known.last_write.at < request.began && !may_precede_it {
            self.presume_gone(key, request);
        }
    }

    /// An aggregated API logs no name for a create. After one, a sign of life under a deleted name may be a new object's.
    pub(super) fn note_nameless_create(&mut self, collection: &ObjectKey, request: &Arc<Request>) {
        if !self.may_be_aggregated(&collection.resource) || self.coverage.is_abridged {
            return;
        }
        let presumed_gone = self.timers.iter().filter_map(|(_, timer)| match timer {
            Timer::Forget(key) if key.is(&collection.resource) && key.namespace == collection.namespace => {
                self.objects.get_even_if_presumed_gone(key)
            }
            _ => None,
        });
        for key in keys(presumed_gone.filter(|object| object.presumed_gone.is_some() && object.uid.is_none())) {
            self.remove(&key, request, None);
        }
    }

    pub fn presume_gone(&mut self, key: &ObjectKey, request: &Arc<Request>) {
        if self.ask_again(key, request) {
            return;
        }
        self.objects
            .edit(key, |object| (object.presumed_gone, object.last_write) = (Some(request.at), request.clone()));
        self.timers.insert((request.at + PRESUMED_GONE_RETENTION, Timer::Forget(key.clone())));
        if key.is(&Resource::NAMESPACES) {
            self.clear_contents(key, request);
        }
    }

    pub fn forget(&mut self, key: &ObjectKey) {
        let Some(object) = self.objects.get_even_if_presumed_gone(key) else { return };
        if self.awaits_follow_up(object) {
            self.timers.insert((self.objects.now() + PRESUMED_GONE_RETENTION, Timer::Forget(key.clone())));
        } else if object.presumed_gone.is_some_and(|since| since + PRESUMED_GONE_RETENTION <= self.objects.now()) {
            self.remove(key, &object.last_write.clone(), object.version);
        }
    }

    /// `last_version` is set if the end is only predicted.
    pub fn remove(&mut self, key: &ObjectKey, request: &Arc<Request>, last_version: Option<u64>) {
        self.cancel_end_of_charge(key);
        let Some(object) = self.objects.remove(key) else { return };
        let ended = if object.presumed_gone.is_some() { &object.last_write } else { request };
        self.tombstones.insert(object.uid.unwrap_or_else(|| Uid::of_name(key)), ended.at, last_version);
        if object.uid.is_some() && object.deletion.as_ref().is_some_and(|deletion| deletion.request.is_none()) {
            // Its delete may yet be logged, and may give only the name.
            self.tombstones.insert(Uid::of_name(key), ended.at, None);
        }
        // Without a body, a dry run and a hidden finalizer both look like a removal, so these explain no drift.
        if object.uid.is_some() && object.presumed_gone.is_none() && !is_sensitive(&key.resource) {
            self.note_release(key, request, request.began);
        }
        if key.is(&Resource::NAMESPACES) {
            self.objects.departures.note_deleted(&key.name, ended);
        }
        self.quota_drift.remove(key);
        self.note_pod_gone(&object, ended);
        self.note_stripped_object_gone(&object, ended);
        self.note_root_gone(&object, ended);
        self.clear_contents(key, request);
        self.note_finished(&object, ended);
    }

    /// The end of a Namespace or a CRD shows that whatever we still hold for it is gone too.
    fn clear_contents(&mut self, key: &ObjectKey, request: &Arc<Request>) {
        // Watches report each end in a namespace themselves, and one that was forced leaves its content behind.
        if self.watch.is_some() && !key.is(&Resource::CRDS) {
            return;
        }
        let was_forced =
            || self.forced_removals.get(key).is_some_and(|forced_removal| forced_removal.is_namespace_finalizer);
        let contents = if key.is(&Resource::NAMESPACES) && !was_forced() {
            keys(self.objects.members(&key.name).filter(|member| member.predates(request)))
        } else if key.is(&Resource::CRDS) {
            keys(self.objects.all_of_kind(&Resource::parse(&key.name)))
        } else {
            return;
        };
        contents.iter().for_each(|member| self.remove(member, request, None));
    }

    fn note_finished(&mut self, object: &Object, ended: &Arc<Request>) {
        let (requested, held_by) = match &object.deletion {
            Some(deletion) => (deletion.request.clone(), deletion.held_by.clone()),
            None => ((ended.verb == Verb::Delete).then(|| ended.clone()), Vec::new()),
        };
        if self.finished_deletions.len() >= MAX_FINISHED_DELETIONS {
            let is_unpinned =
                |old: &FinishedDeletion| self.pinned_names.as_ref().is_none_or(|names| !names.contains(&old.key.name));
            let oldest = self.finished_deletions.iter().position(is_unpinned);
            self.finished_deletions.remove(oldest.unwrap_or(0));
        }
        let due = object.deletion.as_ref().map(|deletion| deletion.due);
        let finished = FinishedDeletion {
            key: object.key.clone(),
            requested,
            held_by,
            due,
            ended: ended.clone(),
            uid: object.uid,
            owner: object.owners.first().map(|owner| owner.uid),
            release: object.release().cloned(),
            last_edit: object.extras().last_edit.clone(),
        };
        if let Some(occurrences) = &mut self.occurrences {
            occurrences.push(Occurrence::Finished(finished.clone()));
        }
        if object.presumed_gone.is_none() && (finished.requested.is_some() || due.is_some()) {
            self.just_finished.push(finished.clone());
        }
        self.finished_deletions.push_back(finished);
    }

    fn note_root_gone(&mut self, object: &Object, ended: &Arc<Request>) {
        let resource = &object.key.resource;
        let is_workload = resource.group == "apps" && *resource != Resource::REPLICA_SETS;
        if is_workload || resource.group == Resource::ROLES.group {
            if self.deleted_roots.len() >= MAX_FINISHED_DELETIONS {
                self.deleted_roots.pop_front();
            }
            let request = object.deletion.as_ref().and_then(|deletion| deletion.request.as_ref()).unwrap_or(ended);
            self.deleted_roots.push_back((object.key.clone(), request.clone()));
        }
    }

    /// The request that deleted a workload, a role or a binding that is terminating or gone.
    pub fn delete_of(&self, key: &ObjectKey) -> Option<&Arc<Request>> {
        match self.objects.get(key) {
            Some(object) => object.deletion.as_ref().map(|it| it.request.as_ref().unwrap_or(&it.first_seen)),
            None => self.deleted_roots.iter().rfind(|(deleted, _)| deleted == key).map(|(_, request)| request),
        }
    }
}
