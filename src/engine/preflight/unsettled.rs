//! A server's state is a reorder window behind the cluster, so what has happened since may change the answer.
//!
//! A busy cluster always has events that wait. Only those count that touch what the checks have gone by.

use std::collections::BTreeSet;

use crate::engine::cluster::Object;
use crate::engine::diagnosis::Reliance;
use crate::engine::facts::admission::{self, is_gate};
use crate::engine::facts::plan::Plan;
use crate::engine::facts::{Moment, backends, controllers, permissions};
use crate::model::wording::list;
use crate::model::{
    BlindSpot, Cascade, DeletionRole, Detail, ErrorReason, Fact, ObjectKey, ObjectState, Relations, Request, Resource,
    ServiceAccount, Text, Verb,
};
use crate::products;
use crate::products::is_sensitive;

pub fn blind_spot(
    moment: Moment<'_>,
    plan: &Plan<'_>,
    reliance: &Reliance,
    waiting: &[(&Request, &Fact)],
) -> Option<BlindSpot> {
    if waiting.is_empty() {
        return None;
    }
    let answer = Answered::new(moment, plan, reliance);
    let (mut changed, mut deleted) = (BTreeSet::new(), Vec::new());
    for (request, fact) in waiting.iter().filter(|(request, _)| request.verb != Verb::Read) {
        match fact {
            Fact::Stored { state, .. } => {
                deleted.extend(state.mark.map(|_| state.key.clone()));
                deleted.extend((request.verb == Verb::Delete).then(|| state.key.clone()));
                changed.extend(answer.is_changed_by(state).then(|| state.key.clone()));
            }
            Fact::Written { key, subresource, .. } if subresource.is_empty() && answer.may_be_changed_unseen(key) => {
                changed.insert(key.clone());
            }
            Fact::Removed { key, .. } | Fact::Deleted { key, .. } => deleted.push(key.clone()),
            Fact::DeleteCollection(delete) => match &delete.items {
                Some(items) => deleted.extend(items.iter().map(|item| item.key.clone())),
                None => {
                    let collection = &delete.collection;
                    let members = moment.cluster.objects().members_of_kind(&collection.namespace, &collection.resource);
                    deleted.extend(members.map(|object| object.key.clone()));
                }
            },
            _ => {}
        }
    }
    for (request, fact) in waiting {
        if let Fact::Refused(error) = fact
            && error.reason == ErrorReason::Unauthorized
            && reliance.users.contains(&request.actor.user)
            && answer.has_kind(&error.target.resource)
        {
            changed.insert(error.target.clone());
        }
    }
    // One that was terminating already has been judged.
    deleted.retain(|key| moment.cluster.objects().get(key).is_none_or(|object| object.deletion.is_none()));
    let going = Plan::new(moment.cluster, &deleted, Cascade::Background);
    let lost = deleted.iter().chain(going.objects().map(|object| &object.key));
    changed.extend(lost.filter(|key| answer.relies_on(key)).cloned());
    (!changed.is_empty()).then(|| BlindSpot {
        summary: format!(
            "The latest changes to {} are too recent to judge: the server is still waiting for late \
                          events (its reorder window).",
            list(changed)
        ),
        remedy: "Try again once the reorder window has passed, or leave out --server to ask the cluster itself."
            .to_owned(),
    })
}

/// What an answer rests on.
struct Answered<'a> {
    moment: Moment<'a>,
    plan: &'a Plan<'a>,
    reliance: &'a Reliance,
    /// The workloads of controllers, and the Services and workloads that the API server calls.
    needed: BTreeSet<ObjectKey>,
    /// Those of the objects that would go and have a finalizer.
    guarded_kinds: BTreeSet<&'a Resource>,
    /// Where RBAC decides what a controller may do: in the whole cluster, at its home, and beside its objects.
    permission_scopes: BTreeSet<&'a str>,
    may_stop_a_controller: bool,
}

impl<'a> Answered<'a> {
    fn new(moment: Moment<'a>, plan: &'a Plan<'a>, reliance: &'a Reliance) -> Self {
        let mut needed = reliance.workloads.clone();
        for service in admission::gates(moment.cluster).filter_map(Object::role).flat_map(DeletionRole::backends) {
            needed.extend(backends::workloads(moment.cluster, service).iter().map(|workload| workload.key.clone()));
            needed.insert(service.clone());
        }
        let guarded: Vec<_> = plan.objects().filter(|object| !object.finalizers.is_empty()).collect();
        let mut permission_scopes = BTreeSet::new();
        if !reliance.users.is_empty() {
            let homes = reliance.users.iter().filter_map(|user| Some(ServiceAccount::of_user(user)?.namespace));
            let targets = guarded.iter().flat_map(|object| [&*object.key.namespace, &**object.target_namespace()]);
            permission_scopes.extend(homes.chain(targets).chain([""]));
        }
        Self {
            moment,
            plan,
            reliance,
            needed,
            guarded_kinds: guarded.iter().map(|object| &object.key.resource).collect(),
            permission_scopes,
            may_stop_a_controller: plan.objects().any(controllers::may_stop_one),
        }
    }

    fn has_kind(&self, resource: &Resource) -> bool {
        self.guarded_kinds.contains(resource) || *resource == Resource::LEASES
    }

    /// Whether the end of this object could hold the delete up.
    fn relies_on(&self, key: &ObjectKey) -> bool {
        let workload = self.moment.cluster.objects().get(key).and_then(Object::workload);
        self.needed.contains(workload.unwrap_or(key))
            || self.gives_permission(key)
            || (key.is(&Resource::NAMESPACES) && self.reliance.job_namespaces.contains(&key.name))
    }

    fn gives_permission(&self, key: &ObjectKey) -> bool {
        permissions::may_give_one(key) && self.permission_scopes.contains(key.namespace.as_str())
    }

    fn goes(&self, key: &ObjectKey) -> bool {
        self.plan.has(key)
            || self.plan.has_namespace(&key.namespace)
            || self.plan.has(&Resource::CRDS.named("", &key.resource.to_string()))
    }

    /// No policy shows the bodies of Secrets, so their writes never count.
    fn may_be_changed_unseen(&self, key: &ObjectKey) -> bool {
        let is_routine = is_sensitive(&key.resource) || key.is(&Resource::LEASES);
        (self.goes(key) && !is_routine) || is_gate(key) || self.gives_permission(key)
    }

    fn is_changed_by(&self, state: &ObjectState) -> bool {
        let known = self.moment.cluster.objects().get(&state.key);
        if known.is_some_and(|object| object.version.is_some() && object.version >= state.version) {
            return false;
        }
        // A new binding or role can only allow more.
        (known.is_some() && self.gives_permission(&state.key))
            || self.changes_finalizers(state, known)
            || self.changes_role(state, known)
            || self.changes_detail(state, known)
            || self.adds_user(state)
    }

    /// A new finalizer matters on an object that would go, and on any that the delete may leave without a controller.
    fn changes_finalizers(&self, state: &ObjectState, known: Option<&Object>) -> bool {
        let (key, before) = (&state.key, known.map(Object::finalizer_names).unwrap_or_default());
        let is_foreign =
            |name: &&Text| !products::all().finalizer(name, &key.resource).is_some_and(|known| known.built_in);
        let in_spec = |detail: Option<&Detail>| match detail {
            Some(Detail::Namespace(namespace)) => namespace.spec_finalizers.clone(),
            _ => Vec::new(),
        };
        let after: Vec<_> = state.finalizers.iter().cloned().chain(in_spec(state.detail.as_ref())).collect();
        let has_more = after.iter().filter(is_foreign).any(|name| !before.contains(name));
        let has_fewer = before.iter().filter(is_foreign).any(|name| !after.contains(name));
        let release = state.relations.as_ref().and_then(|relations| relations.release.as_ref());
        let goes = self.goes(key)
            || release.is_some_and(|release| self.plan.has(release))
            || state.owners.iter().any(|owner| self.plan.has_uid(owner.uid));
        (goes && (has_more || has_fewer)) || (has_more && self.may_stop_a_controller)
    }

    fn changes_role(&self, state: &ObjectState, known: Option<&Object>) -> bool {
        let (key, role) = (&state.key, state.relations.as_ref().and_then(|relations| relations.role.as_deref()));
        let is_drained = || self.plan.objects().any(|object| object.key.is(&Resource::NODES));
        state.detail.is_some()
            && role != known.and_then(Object::role)
            && (is_gate(key)
                || self.plan.has(key)
                || self.needed.contains(key)
                || (key.is(&Resource::DISRUPTION_BUDGETS) && is_drained()))
    }

    fn changes_detail(&self, state: &ObjectState, known: Option<&Object>) -> bool {
        let (key, before) = (&state.key, known.and_then(|object| object.detail.as_ref()));
        let is_new = state.detail.as_ref() != before;
        match &state.detail {
            Some(Detail::Pod(pod)) => {
                let is_down = pod.containers.as_ref().is_some_and(|faults| faults.down.is_some());
                is_down && self.needed.contains(pod.workload.as_ref().unwrap_or(key))
            }
            Some(Detail::Node { unreachable: true, .. }) if is_new => {
                self.plan.objects().filter_map(Object::pod).any(|pod| pod.node == key.name)
            }
            Some(Detail::Quota(_) | Detail::LimitRange(_)) => {
                is_new && self.reliance.job_namespaces.contains(&key.namespace)
            }
            Some(Detail::Inventory(_)) => is_new && self.plan.has(key),
            // Its labels decide which webhooks are called.
            Some(Detail::Namespace(namespace)) => {
                known.and_then(Object::namespace).is_some_and(|old| old.profile != namespace.profile)
                    && self.plan.objects().any(|object| *object.key.home() == key.name)
            }
            _ => false,
        }
    }

    /// An object that stays has begun to use one that would go.
    fn adds_user(&self, state: &ObjectState) -> bool {
        if state.mark.is_some() || self.goes(&state.key) {
            return false;
        }
        let mounts_one =
            matches!(&state.detail, Some(Detail::Pod(pod)) if pod.claims.iter().any(|claim| self.plan.has(claim)));
        let target = |key: &ObjectKey| Relations::target(&key.resource.plural, &key.namespace, &key.name);
        let mut uses = state.relations.iter().flat_map(|relations| &relations.uses);
        mounts_one || uses.any(|used| self.plan.objects().any(|object| target(&object.key) == *used))
    }
}
