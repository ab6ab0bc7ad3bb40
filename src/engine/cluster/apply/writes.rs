//! Writes: creating and updating objects from what their responses show.

use std::sync::Arc;

use super::write::Write;
use crate::engine::cluster::{Cluster, Finalizer, Link, Object, Timer, keys};
use crate::model::settings::Settings;
use crate::model::{DeletionMark, Detail, Intent, ObjectKey, ObjectState, Phase, Request, Resource, Text, Uid, Verb};

impl Cluster {
    pub fn store(
        &mut self,
        mut state: Box<ObjectState>,
        request: &Arc<Request>,
        intent: Intent,
        is_status: bool,
        settings: &Settings,
    ) {
        let key = state.key.clone();
        self.keep_shorter_grace(&mut state, request);
        let Some(write) = self.admit(&state, request, intent) else { return };
        let finalizers = self.account_for_finalizers(&write, settings);
        let (is_last, is_marked) = (write.is_last, state.mark.is_some());
        let is_new_delete =
            request.verb == Verb::Delete && self.objects.get(&key).is_none_or(|known| known.version != state.version);
        self.note_kind_specific(&state, request, is_status);
        self.put(state, finalizers, request, is_status);
        self.note_admitted(&key, request);
        if is_last {
            self.remove(&key, request, None);
        } else if !is_marked {
            self.predict_delete_again(&key);
        } else if is_new_delete {
            self.presume_gone_if_deletes_raced(&key, request);
        }
    }

    /// An item of a `deletecollection`, as it was before the delete.
    pub fn store_listed(&mut self, state: ObjectState, request: &Arc<Request>, settings: &Settings) {
        let listing = Arc::new(Request { verb: Verb::Read, ..Request::clone(request) });
        self.store(state.into(), &listing, Intent::LeavesFinalizers, false, settings);
    }

    /// Gives `None` if something newer is already known under this name.
    fn admit<'a>(&mut self, state: &'a ObjectState, request: &'a Arc<Request>, intent: Intent) -> Option<Write<'a>> {
        let known = self.objects.get_even_if_presumed_gone(&state.key);
        let write = Write::new(state, request, intent, known);
        if self.tombstones.holds(state.uid, state.version) || self.precedes_predicted_removal(&write) {
            self.revise_blame(&write);
            if write.is_last {
                self.tombstones.confirm(state.uid);
            }
            return None;
        }
        let Some(known) = known else { return Some(write) };
        let is_same = write.is_about(known);
        // The write that ends an object keeps the version that it read, which a concurrent write may have passed.
        if write.is_older_than(known) && !(is_same && write.is_last && request.verb != Verb::Read) {
            if is_same {
                self.learn_from_older(&write);
            }
            return None;
        }
        if !is_same {
            // The end of the name's last holder was never logged.
            self.remove(&state.key, request, None);
        } else if state.mark.is_none() && self.is_prediction_wrong(known, request) {
            self.objects.edit(&state.key, |object| object.deletion = None);
        }
        Some(write)
    }

    /// A request that came after a predicted deletion has found no mark. The delete was a dry run, say.
    fn is_prediction_wrong(&self, known: &Object, request: &Request) -> bool {
        let came_after = known.deletion.as_ref().is_some_and(|it| it.is_predicted && it.first_seen.at < request.began);
        // A CRD's resources are deleted one by one, some time after it is marked.
        let crd = || self.objects.get(&Resource::CRDS.named("", &known.key.resource.to_string()));
        came_after && crd().is_none_or(|crd| crd.deletion.is_none())
    }

    fn put(
        &mut self,
        mut state: Box<ObjectState>,
        finalizers: Vec<Finalizer>,
        request: &Arc<Request>,
        is_status: bool,
    ) {
        let key = state.key.clone();
        if let Some(Detail::Pod(pod)) = &mut state.detail {
            self.objects.share_with_siblings(pod);
        }
        if let Some(mark) = state.mark {
            self.schedule_end_of_charge(&key, mark);
        }
        let known = self.objects.get_even_if_presumed_gone(&key);
        let newly_marked = state.mark.is_some() && known.is_none_or(|known| known.deletion.is_none());
        if known.is_some() {
            if self.objects.edit(&key, |object| object.absorb(state, finalizers, request, is_status)) {
                self.note_release(&key, request, request.began);
            }
        } else {
            self.objects.learn_kind(&state.kind, &key.resource);
            let mut object = self.discover(&key, request);
            object.absorb(state, finalizers, request, is_status);
            self.objects.insert(object);
        }
        if newly_marked {
            self.note_new_mark(&key, request);
        }
        self.follow_cleanup_jobs(&key, request);
        self.note_dependent_created(&key, request);
    }

    fn note_new_mark(&mut self, key: &ObjectKey, request: &Arc<Request>) {
        if key.is(&Resource::CRDS) && self.watch.is_none() {
            self.delete_instances(key, request);
        }
        if !key.is(&Resource::PODS) {
            self.adopt_new_jobs(key);
        }
        if request.verb == Verb::Delete {
            self.presume_gone_if_overtaken(key, request);
        }
    }

    /// A response with an earlier version was logged after a later one.
    fn learn_from_older(&mut self, write: &Write<'_>) {
        let (key, request) = (&write.state.key, write.request);
        self.revise_blame(write);
        self.revise_origins(write);
        self.objects.edit(key, |object| {
            if object.detail.is_none() {
                object.detail.clone_from(&write.state.detail);
            }
            if let Some(deletion) = &mut object.deletion {
                deletion.note_request(request);
            }
        });
        if request.verb == Verb::Create {
            let follows = self.discover(key, request).extras().follows.clone();
            self.objects.edit(key, |object| {
                object.first = request.clone();
                if key.sets_limits() {
                    object.extras_mut().follows = follows;
                }
            });
            self.follow_cleanup_jobs(key, request);
        }
        if request.verb == Verb::Delete {
            self.presume_gone_if_deletes_raced(key, request);
        }
    }

    /// A new record, not yet inserted.
    pub fn discover(&mut self, key: &ObjectKey, request: &Arc<Request>) -> Object {
        let mut object = Object::new(key.clone(), request);
        let is_new = request.verb == Verb::Create;
        if key.is(&Resource::NAMESPACES) {
            self.objects.open_namespace(&key.name).created = is_new.then_some(request.at);
        } else if let Some(namespace_state) = self.objects.namespace_state_mut(&key.namespace) {
            if !is_new {
                namespace_state.usage.change_unnamed(&key.resource, |count| count - 1);
            } else if key.sets_limits() {
                object.extras_mut().follows =
                    namespace_state.last_change.clone().filter(|change| change.began <= request.began);
            }
        }
        object
    }

    fn note_kind_specific(&mut self, state: &ObjectState, request: &Arc<Request>, is_status: bool) {
        match &state.detail {
            Some(Detail::Quota(_)) if is_status => self.note_quota_status(&state.key, request),
            Some(Detail::Quota(quota)) => self.note_quota_spec(&state.key, quota, request),
            Some(Detail::Namespace(namespace)) if request.verb == Verb::Update && !is_status => {
                let before = self.objects.get(&state.key).and_then(Object::namespace);
                if before.is_none_or(|before| before.profile != namespace.profile) {
                    self.note_namespace_change(&state.key.name, request);
                }
            }
            _ => {}
        }
    }

    fn note_namespace_change(&mut self, namespace: &Text, change: &Arc<Request>) {
        self.objects.open_namespace(namespace).last_change = Some(change.clone());
        self.objects.touch_namespace(namespace);
        // A quick operator's answer may be logged before the change itself.
        for resource in [Resource::QUOTAS, Resource::LIMIT_RANGES] {
            let answers = self.objects.members_of_kind(namespace, &resource).filter(|it| !it.predates(change));
            for key in keys(answers) {
                self.objects.edit(&key, |object| object.extras_mut().follows = Some(change.clone()));
            }
        }
    }

    /// A write whose response was not logged.
    pub fn store_unseen(&mut self, key: &ObjectKey, request: &Arc<Request>, subresource: &str, phase: Option<Phase>) {
        if key.name.is_empty() {
            self.note_nameless_create(key, request);
            if let Some(namespace_state) = self.objects.namespace_state_mut(&key.namespace) {
                namespace_state.usage.change_unnamed(&key.resource, |count| count + 1);
                self.objects.touch_namespace(&key.namespace);
            }
            return;
        }
        let known = self.objects.get_even_if_presumed_gone(key);
        if known.map_or_else(|| self.tombstones.holds_name(key, request), |known| request.at < known.last_write.at) {
            return;
        }
        if known.is_none() || request.verb == Verb::Create {
            self.remove(key, request, None);
            let object = self.discover(key, request);
            self.objects.insert(object);
        }
        let may_edit_finalizers =
            request.verb == Verb::Update && (subresource != "status" || ends_by_status_write(&key.resource));
        let is_released = self.objects.edit(key, |object| {
            object.last_write = request.clone();
            object.note_seen(request);
            if let (Some(Detail::Pod(pod)), Some(phase)) = (&mut object.detail, phase) {
                pod.phase = phase;
            }
            if may_edit_finalizers {
                object.extras_mut().unseen_edit = Some(request.clone());
            }
        });
        if is_released && phase.is_some() {
            self.note_release(key, request, request.began);
        }
        if subresource == "finalize" {
            self.blame_unseen_finalize(key, request);
        }
        if may_edit_finalizers
            && self.objects.get_even_if_presumed_gone(key).is_some_and(|it| self.may_end_by_write(it))
        {
            self.suppose_ended(key, request);
        }
        self.follow_cleanup_jobs(key, request);
    }

    /// Whether a write that removed its last finalizer would end it.
    fn may_end_by_write(&self, object: &Object) -> bool {
        if object.key.is(&Resource::CRDS) && !self.objects.all_of_kind(&Resource::parse(&object.key.name)).is_empty() {
            return false;
        }
        let is_predicted = object.deletion.as_ref().is_some_and(|deletion| deletion.is_predicted);
        object.waits_only_for_finalizers()
            || (is_predicted && object.key.is(&Resource::PODS) && !self.coverage.pod_status)
    }

    /// A foreground delete never ends while someone keeps making new dependents for it to wait for.
    fn note_dependent_created(&mut self, key: &ObjectKey, request: &Arc<Request>) {
        let is_by_program = request.verb == Verb::Create && request.actor.has_account();
        let Some(object) = is_by_program.then(|| self.objects.get(key)).flatten() else { return };
        let owners = object.owners.iter().filter(|owner| owner.blocks);
        for owner in owners.flat_map(|owner| self.objects.linked_keys(&Link::Deleting(owner.uid))).collect::<Vec<_>>() {
            self.objects.annotate(&owner, |object| {
                if let Some(deletion) = &mut object.deletion {
                    deletion.note_new_dependent(key, request);
                }
            });
        }
    }

    pub fn bind(&mut self, key: &ObjectKey, uid: Option<Uid>, node: Text) {
        self.objects.annotate(key, |object| match &mut object.detail {
            Some(Detail::Pod(pod)) if uid.is_none() || uid == object.uid => pod.node = node,
            _ => {}
        });
    }

    /// Call it before the pod takes the mark on.
    pub fn schedule_end_of_charge(&mut self, key: &ObjectKey, mark: DeletionMark) {
        if key.is(&Resource::PODS) {
            self.cancel_end_of_charge(key);
            self.timers.insert((mark.end_of_charge(), Timer::StopCharging(key.clone())));
        }
    }

    /// A grace period can be years long, so its timer must not outlive the pod.
    pub fn cancel_end_of_charge(&mut self, key: &ObjectKey) {
        if let Some(deletion) = self.objects.get_even_if_presumed_gone(key).and_then(|object| object.deletion.as_ref())
        {
            self.timers.remove(&(deletion.mark.end_of_charge(), Timer::StopCharging(key.clone())));
        }
    }

    pub fn stop_charging(&mut self, key: &ObjectKey) {
        let now = self.objects.now();
        let deletion = self.objects.get(key).and_then(|object| object.deletion.as_ref());
        let Some(deletion) = deletion.filter(|deletion| deletion.mark.end_of_charge() <= now) else { return };
        let first_seen = deletion.first_seen.clone();
        if self.objects.edit(key, |object| object.deletion.iter_mut().for_each(|it| it.is_past_charging = true)) {
            self.note_release(key, &first_seen, now);
        }
    }
}

/// Their controllers remove the last finalizer through `/status`.
pub fn ends_by_status_write(resource: &Resource) -> bool {
    *resource == Resource::SERVICES || *resource == Resource::CRDS
}
