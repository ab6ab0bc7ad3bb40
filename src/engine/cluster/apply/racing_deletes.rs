//! Deletes that follow or overlap other writes, where no response shows what became of the object.
//!
//! `Store.Delete` reads the object, decides whether to mark it or to remove it, and does not look again. Kubernetes'
//! side of this is in
//! <https://github.com/kubernetes/kubernetes/blob/master/staging/src/k8s.io/apiserver/pkg/registry/generic/registry/store.go>.

use std::sync::Arc;

use super::write::Write;
use crate::engine::cluster::{Cluster, ForcedRemoval};
use crate::model::{DeleteOptions, ObjectKey, Request, Uid, Verb};

impl Cluster {
    /// A `deletecollection` is logged when it ends. A write that was logged first may have been blamed for its work.
    pub(super) fn excuse_replaced_policy(&mut self, key: &ObjectKey, options: &DeleteOptions, delete: &Request) {
        let is_its_work = |removal: &ForcedRemoval| {
            options.sets_policy()
                && DeleteOptions::is_policy_finalizer(&removal.finalizer)
                && delete.began < removal.request.at
        };
        if self.forced_removals.remove_if(key, is_its_work).is_some() {
            self.objects.touch(key);
        }
    }

    /// A delete that found no finalizer removes the object, even if another delete has just added its policy's. Both
    /// then answer as if it were only marked. If it does still exist, the garbage collector's write soon shows that.
    pub(super) fn presume_gone_if_deletes_raced(&mut self, key: &ObjectKey, delete: &Arc<Request>) {
        let Some(object) = self.objects.get(key).filter(|object| object.waits_only_for_finalizers()) else { return };
        let Some(deletion) = &object.deletion else { return };
        let first = &deletion.first_seen;
        // An eviction is logged as a create.
        let is_other_delete = first.verb != Verb::Update && !first.is(delete);
        let overlaps = delete.began < first.at && first.began < delete.at;
        let only_policy = deletion.held_by.iter().all(|name| DeleteOptions::is_policy_finalizer(name));
        if is_other_delete && overlaps && only_policy && !object.finalizers.is_empty() {
            let later = if delete.at < first.at { first.clone() } else { delete.clone() };
            self.presume_gone(key, &later);
        }
    }

    /// Removes an object that a delete has ended without saying so.
    pub(super) fn predict_removal(&mut self, key: &ObjectKey, delete: &Arc<Request>) {
        let version = self.objects.get(key).and_then(|object| object.version);
        self.remove(key, delete, version);
        self.tombstones.insert(Uid::of_name(key), delete.at, None);
    }

    /// A later version disproves a predicted removal, unless it overlaps the delete and need not have stopped it.
    pub(super) fn precedes_predicted_removal(&self, write: &Write<'_>) -> bool {
        let state = write.state;
        self.tombstones.holds(state.uid, None)
            && self.tombstones.holds_name(&state.key, write.request)
            && write.finalizers.iter().all(|(name, _)| DeleteOptions::is_policy_finalizer(name))
    }

    /// A write that came before a predicted delete, but was logged after it, may have left nothing to hold the object.
    pub(super) fn predict_delete_again(&mut self, key: &ObjectKey) {
        let Some(object) = self.objects.get(key).filter(|object| object.waits_only_for_finalizers()) else { return };
        let Some(deletion) = object.deletion.as_ref().filter(|deletion| deletion.is_predicted) else { return };
        let adds_finalizer = deletion.held_by.iter().any(|name| DeleteOptions::is_policy_finalizer(name));
        if object.finalizers.is_empty() && !adds_finalizer && object.last_write.began < deletion.first_seen.at {
            self.predict_removal(key, &deletion.first_seen.clone());
        }
    }
}
