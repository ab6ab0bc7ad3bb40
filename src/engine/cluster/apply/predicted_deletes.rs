//! What becomes of a known object on a delete whose result is not logged: an eviction, a `deletecollection`, or the
//! delete of its CRD.
//!
//! Where the order of two writes decides whether `orphan` or `foregroundDeletion` is on an object, it is taken to be
//! off. If it is on, the garbage collector's write soon shows that. If it is off, nothing would.
//!
//! Kubernetes' side of this is `BeforeDelete`, in
//! <https://github.com/kubernetes/kubernetes/blob/master/staging/src/k8s.io/apiserver/pkg/registry/rest/delete.go>.

use std::sync::Arc;

use crate::engine::cluster::{Cluster, Finalizer, Object};
use crate::model::settings::Settings;
use crate::model::{
    DeleteOptions, DeletionMark, Duration, ObjectKey, ObjectState, Phase, Request, Resource, Text, Verb,
};

impl Cluster {
    pub(super) fn predict_delete(&mut self, key: &ObjectKey, options: &DeleteOptions, request: &Arc<Request>) {
        let is_overlapping = self.objects.get(key).is_some_and(|known| known.overlaps(request));
        self.predict_policy(key, options, request, is_overlapping);
        self.predict_end(key, options, request);
    }

    /// An item of a `deletecollection` is shown as it was before the delete.
    pub(super) fn predict_listed_delete(
        &mut self,
        item: ObjectState,
        options: &DeleteOptions,
        request: &Arc<Request>,
        settings: &Settings,
    ) {
        let (key, uid) = (item.key.clone(), item.uid);
        // A later version than the listed one shows an overlap, whatever the servers' clocks say.
        let is_overlapping =
            self.objects.get(&key).is_some_and(|known| known.overlaps(request) || item.version < known.version);
        self.store_listed(item, request, settings);
        self.excuse_replaced_policy(&key, options, request);
        if let Some(object) = self.objects.get(&key).filter(|known| known.uid == uid) {
            let options = &with_default_policy(object, options);
            self.predict_policy(&key, options, request, is_overlapping);
            self.predict_end(&key, options, request);
        }
    }

    /// Marks the object or removes it, once its finalizers are as the delete has left them.
    fn predict_end(&mut self, key: &ObjectKey, options: &DeleteOptions, request: &Arc<Request>) {
        self.predict_shorter_grace(key, options, request);
        let Some(object) = self.objects.get(key) else { return };
        let grace = object.deletion.as_ref().map_or_else(|| first_grace(object, options), |it| it.mark.grace_seconds);
        // Where kubelets' reports have no bodies, the pod may have finished, and then it has no grace period.
        let may_have_finished = grace > 0 && object.finalizers.is_empty() && self.may_have_finished_unseen(object);
        if grace > 0 || !object.finalizers.is_empty() {
            self.mark(key, grace, request);
            if may_have_finished {
                self.presume_gone(key, request);
            }
            self.presume_gone_if_deletes_raced(key, request);
        } else if object.uid.is_some() && options.finalizer.is_none() {
            self.predict_removal(key, request);
        } else if object.uid.is_some() || object.deletion.is_none() {
            // It may have its policy's finalizer after all, or others that no body has shown.
            self.mark(key, 0, request);
            self.presume_gone(key, request);
        }
    }

    /// A delete's policy replaces an earlier one's, unless the delete leaves a grace period as it is.
    pub(super) fn predict_policy(
        &mut self,
        key: &ObjectKey,
        options: &DeleteOptions,
        request: &Request,
        is_overlapping: bool,
    ) {
        let Some(object) = self.objects.get(key) else { return };
        let deletion = object.deletion.as_deref();
        let takes_effect = deletion.is_none_or(|deletion| {
            deletion.mark.grace_seconds <= 0 || shortened(deletion.mark, options, request).is_some()
        });
        let may_have_been_first = deletion.is_some_and(|deletion| {
            let first = &deletion.first_seen;
            request.began < first.at && !first.is(request) && (options.sets_policy() || deletion.is_predicted)
        });
        let replaces = if takes_effect { options.sets_policy() } else { may_have_been_first };
        let is_replaced = |held: &Finalizer| {
            replaces && DeleteOptions::is_policy_finalizer(&held.name) && options.finalizer.as_ref() != Some(&held.name)
        };
        let adds = deletion.is_none() || (takes_effect && !is_overlapping);
        let added = options.finalizer.clone().filter(|name| adds && !object.finalizer_names().contains(name));
        if added.is_some() || object.finalizers.iter().any(is_replaced) {
            self.objects.edit(key, |object| {
                object.finalizers.retain(|held| !is_replaced(held));
                object.finalizers.extend(added.map(Finalizer::of_unknown_origin));
            });
        }
    }

    fn predict_shorter_grace(&mut self, key: &ObjectKey, options: &DeleteOptions, request: &Request) {
        let deletion = self.objects.get(key).and_then(|object| object.deletion.as_ref());
        let Some(mark) = deletion.and_then(|deletion| shortened(deletion.mark, options, request)) else { return };
        self.schedule_end_of_charge(key, mark);
        self.objects.edit(key, |object| {
            if let Some(deletion) = &mut object.deletion {
                (deletion.mark, deletion.due) = (mark, deletion.due.min(mark.due));
            }
        });
    }

    /// A grace period only shrinks. So a response with a longer one, which overlaps the delete that asked for ours,
    /// shows the pod as it was before that delete.
    pub(super) fn keep_shorter_grace(&self, state: &mut ObjectState, request: &Request) {
        let Some(shown) = &mut state.mark else { return };
        let Some(known) = self.objects.get(&state.key).filter(|known| known.uid == state.uid) else { return };
        let (Some(pod), Some(deletion)) = (known.pod(), &known.deletion) else { return };
        let grace = deletion.mark.grace_seconds;
        // A delete that asks for no grace period leaves one that has begun as it is.
        let was_asked = grace != i64::from(pod.grace_seconds);
        // After a predicted first delete, only another delete's response has a mark that surely is not that one's.
        let is_of_other_delete = !deletion.is_predicted || request.verb == Verb::Delete;
        if was_asked && is_of_other_delete && grace < shown.grace_seconds && known.overlaps(request) {
            *shown = deletion.mark;
        }
    }
}

/// Jobs and ReplicationControllers orphan their pods unless they are told otherwise. Only an event that has bodies
/// shows that they were not.
fn with_default_policy(object: &Object, options: &DeleteOptions) -> DeleteOptions {
    let has_policy =
        options.sets_policy() || object.finalizers.iter().any(|held| DeleteOptions::is_policy_finalizer(&held.name));
    let orphans = object.key.is(&Resource::JOBS) || object.key.is(&Resource::REPLICATION_CONTROLLERS);
    let default = (orphans && !has_policy).then(|| Text::new_static("orphan"));
    DeleteOptions { finalizer: options.finalizer.clone().or(default), ..*options }
}

/// Only a pod that is on a node and has not finished gets a grace period.
fn first_grace(object: &Object, options: &DeleteOptions) -> i64 {
    let running = object.pod().filter(|pod| !pod.node.is_empty() && pod.phase != Phase::Finished);
    running.map_or(0, |pod| options.asked_grace().unwrap_or(pod.grace_seconds.into()))
}

/// The mark after a later delete that asks for a shorter grace period. The shorter one runs from the first delete.
fn shortened(mark: DeletionMark, options: &DeleteOptions, delete: &Request) -> Option<DeletionMark> {
    let asked = options.asked_grace().filter(|asked| *asked < mark.grace_seconds)?;
    let due = mark.set_at() + Duration::seconds(asked);
    // From 1.33 the mark is never moved into the past, and a grace period that is over already becomes one second.
    let is_over = due < delete.began;
    Some(DeletionMark { due: due.max(delete.began), grace_seconds: if is_over { asked.min(1) } else { asked } })
}
