//! Tells the API server's own kinds from those of an aggregated API.
//!
//! For an aggregated API the log has no body, no `Status` and no write that ends an object. A delete there looks just
//! like one that has only marked a custom resource, so the two must be told apart before anything is called stuck.

use crate::engine::cluster::{Cluster, Object, Timer};
use crate::model::{ErrorReason, Fact, Resource, Verb};

const MAX_GROUPS: usize = 5_000;

impl Cluster {
    /// Whether a delete of this kind that does not answer `Success` has only marked the object.
    pub fn says_success_when_gone(&self, resource: &Resource) -> bool {
        match resource.parts() {
            ("", plural) => matches!(plural, "namespaces" | "secrets" | "configmaps" | "nodes"),
            ("storage.k8s.io" | "resource.k8s.io", _) => false,
            _ => !self.may_be_aggregated(resource),
        }
    }

    pub fn may_be_aggregated(&self, resource: &Resource) -> bool {
        !is_always_native(&resource.group)
            && !self.coverage.native_groups.contains(&resource.group)
            && self.objects.get(&Resource::CRDS.named("", &resource.to_string())).is_none()
    }

    /// One server answers for a whole group, so a sign from any of its kinds holds for all.
    pub fn learn_native_group(&mut self, fact: &Fact) {
        let key = match fact {
            Fact::Stored { state, .. } => &state.key,
            Fact::Removed { key, .. } | Fact::Missing { key, has_message: true } => key,
            Fact::Written { key, is_named_post: true, .. } => key,
            Fact::Refused(error) if is_from_storage(&error.reason, &error.message) => &error.target,
            _ => return,
        };
        let (groups, group) = (&mut self.coverage.native_groups, &key.resource.group);
        if is_always_native(group) || groups.contains(group) || groups.len() >= MAX_GROUPS {
            return;
        }
        groups.insert(group.clone());
        // Deletes that were taken to have ended their objects have only marked them after all.
        let was_only_marked = |object: &&Object| {
            let is_delete = object.last_write.verb == Verb::Delete && !self.coverage.is_abridged;
            is_delete && object.key.resource.group == *group && self.says_success_when_gone(&object.key.resource)
        };
        let presumed_gone = self.timers.iter().filter_map(|(_, timer)| match timer {
            Timer::Forget(key) => self.objects.get_even_if_presumed_gone(key),
            _ => None,
        });
        for key in crate::engine::cluster::keys(presumed_gone.filter(|it| it.uid.is_none()).filter(was_only_marked)) {
            self.objects.edit(&key, |object| object.presumed_gone = None);
        }
    }
}

fn is_always_native(group: &str) -> bool {
    matches!(
        group,
        "" | "apps"
            | "batch"
            | "networking.k8s.io"
            | "rbac.authorization.k8s.io"
            | "apiextensions.k8s.io"
            | "storage.k8s.io"
            | "resource.k8s.io"
    )
}

/// The front server words its own refusals, such as RBAC's, for an aggregated API too.
fn is_from_storage(reason: &ErrorReason, message: &str) -> bool {
    match reason {
        ErrorReason::Failed => message.contains("has been modified") || message.contains("already exists"),
        ErrorReason::Unauthorized => false,
        _ => !message.is_empty(),
    }
}
