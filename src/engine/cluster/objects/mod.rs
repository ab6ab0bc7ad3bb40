//! All objects, with the indexes and usage totals that follow from them. Every change passes through here, so these
//! cannot fall out of step.

mod members;
pub mod namespace_departures;
pub mod object;
mod stored;
pub mod tombstones;
mod with_finalizers;

use std::collections::btree_set::Range;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use smallvec::SmallVec;

use self::members::Members;
use self::namespace_departures::{NamespaceDeparture, NamespaceDepartures};
pub use self::with_finalizers::is_kubernetes_own;
use self::with_finalizers::{Filing, ObjectsWithFinalizers};
use super::deletions::cleanup_jobs;
use super::quota::usage::{NamespaceUsage, ObjectCharge};
use super::{KnownCleanup, Object};
use crate::model::{
    AdmissionState, DeletionRole, Map, ObjectKey, Pod, Reference, Request, Resource, Text, Time, Uid, quota_systems,
};

const MAX_KINDS: usize = 5_000;

#[derive(Default)]
pub struct Objects {
    all: Map<ObjectKey, Box<Object>>,
    namespaces: Map<Text, NamespaceState>,
    /// How many objects of each kind each namespace has, if it has any.
    spread: Map<Resource, Map<Text, usize>>,
    links: Map<Link, BTreeSet<ObjectKey>>,
    pub with_finalizers: ObjectsWithFinalizers,
    /// The resource behind each group and kind that has been seen.
    kinds: Map<(Text, Text), Resource>,
    pub departures: NamespaceDepartures,
    /// These are oldest first.
    pub known_cleanups: Vec<KnownCleanup>,
    pub changes: Changes,
    pub now: Option<Time>,
}

/// What is in one namespace. Cluster-scoped objects share the one with no name.
#[derive(Default)]
pub struct NamespaceState {
    members: Members,
    pub usage: NamespaceUsage,
    /// When the Namespace was created, if the log shows that.
    pub created: Option<Time>,
    /// The last change to the Namespace's labels or annotations.
    pub last_change: Option<Arc<Request>>,
}

/// A way to find objects.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Link {
    OwnedBy(Uid),
    /// Pods that reference this claim.
    Mounts(ObjectKey),
    /// Pods of this workload.
    PartOf(ObjectKey),
    /// Pods that are scheduled with this group.
    InPodGroup(ObjectKey),
    /// Objects that carry the labels of this deployer.
    ReleasedBy(ObjectKey),
    /// Objects that keep this one in use.
    Uses(Uid),
    /// Bindings, by the digests of a subject and of their namespace, which is empty for a ClusterRoleBinding.
    Binds(Uid, Uid),
    /// Quotas and LimitRanges that were made after a change to their namespace, by the digest of its name.
    FollowsChangeTo(Uid),
    /// The terminating object with this UID.
    Deleting(Uid),
    /// Every terminating object.
    Terminating,
    /// Terminating objects that a Job may clean up for, by the digest of their name.
    DeletingNamed(Uid),
    /// Terminating objects, by the digests of a user that has added a finalizer to them, and of their namespace or
    /// none.
    HeldBy(Uid, Option<Uid>),
    /// The terminating object that this Job cleans up for.
    CleanedBy(ObjectKey),
    /// Objects of a quota system that declare this name.
    Declares(Text),
    /// Objects of a quota system whose parent or second group has this name.
    DeclaredUnder(Text),
    /// Objects of a quota system that put their namespaces in this group.
    MemberOf(Text),
    /// Every object of a quota system.
    Declaring,
}

/// What needs judging again, each with the time of its latest change.
#[derive(Clone, Default)]
pub struct Changes {
    /// Objects that are or were terminating, declare a quota or have a forced removal, and quotas that are gone.
    pub objects: BTreeMap<ObjectKey, Time>,
    /// Namespaces whose usage, quotas, labels or declarations changed, and quota systems' groups.
    pub namespaces: BTreeMap<Text, Time>,
}

/// All that the indexes and the usage totals know of an object.
#[derive(Default)]
struct IndexEntries {
    entry: Option<ObjectCharge>,
    links: SmallVec<[Link; 4]>,
    filing: Filing,
    is_watched: bool,
    /// This goes into the [`NamespaceDeparture`] of a group's member.
    uncounted_since: Option<Time>,
}

impl IndexEntries {
    fn of(object: &Object) -> Self {
        let mut entries = Self::default();
        entries.fill(object);
        entries
    }

    /// It is filled in place, because it is large and is made twice for every write.
    fn fill(&mut self, object: &Object) {
        self.is_watched = object.deletion.is_some() || object.declaration().is_some();
        if object.presumed_gone.is_some() {
            return;
        }
        let links = &mut self.links;
        object.owners.iter().for_each(|owner| links.push(Link::OwnedBy(owner.uid)));
        if let Some(pod) = object.pod() {
            pod.claims.iter().for_each(|claim| links.push(Link::Mounts(claim.clone())));
            pod.workload.iter().for_each(|workload| links.push(Link::PartOf(workload.clone())));
            pod.pod_group.iter().for_each(|group| links.push(Link::InPodGroup(group.clone())));
        }
        if let Some(relations) = object.relations() {
            relations.release.iter().for_each(|release| links.push(Link::ReleasedBy(release.clone())));
            relations.uses.iter().for_each(|used| links.push(Link::Uses(*used)));
            if let Some(DeletionRole::Binding { subjects }) = relations.role.as_deref() {
                let namespace = Uid::of(&object.key.namespace);
                links.extend(subjects.iter().map(|subject| Link::Binds(*subject, namespace)));
            }
        }
        if object.extras().follows.is_some() {
            links.push(Link::FollowsChangeTo(Uid::of(&object.key.namespace)));
        }
        if let Some(deletion) = &object.deletion {
            links.extend(object.uid.map(Link::Deleting).into_iter().chain([Link::Terminating]));
            links.extend(cleanup_jobs::links_of_owner(object));
            links.extend(deletion.cleanup_jobs.iter().map(|cleanup_job| Link::CleanedBy(cleanup_job.job.clone())));
        }
        if let Some(declaration) = object.declaration() {
            let refused = (declaration.admission == AdmissionState::Refused).then_some(Time::MIN);
            self.uncounted_since = refused.or(object.deletion.as_ref().map(|deletion| deletion.first_seen.at));
            links.extend((!declaration.name.is_empty()).then(|| Link::Declares(declaration.name.clone())));
            links.extend(declaration.parent.iter().chain(&declaration.second_group).cloned().map(Link::DeclaredUnder));
            links.extend(declaration.member_of.clone().map(Link::MemberOf).into_iter().chain([Link::Declaring]));
        }
        (self.entry, self.filing) = (Some(ObjectCharge::of(object)), Filing::of(object));
    }
}

/// The links that `others` lacks. Most objects have a few, but a binding has one for each of perhaps thousands of subjects.
fn difference<'a>(links: &'a [Link], others: &'a [Link]) -> impl Iterator<Item = &'a Link> {
    const FEW: usize = 32;
    let many = (others.len() > FEW).then(|| foldhash::HashSet::from_iter(others));
    links.iter().filter(move |link| !many.as_ref().map_or_else(|| others.contains(link), |many| many.contains(link)))
}

impl Objects {
    pub fn get(&self, key: &ObjectKey) -> Option<&Object> {
        self.get_even_if_presumed_gone(key).filter(|object| object.presumed_gone.is_none())
    }

    pub fn get_even_if_presumed_gone(&self, key: &ObjectKey) -> Option<&Object> {
        self.all.get(key).map(Box::as_ref)
    }

    /// Every live object, in no order.
    pub fn iter(&self) -> impl Iterator<Item = &Object> {
        self.all.values().map(Box::as_ref).filter(|object| object.presumed_gone.is_none())
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// The objects of a group have the same finalizers, and the same controllers. None of them is terminating.
    pub fn one_of_each_guarded_group(&self) -> impl Iterator<Item = &Object> {
        self.with_finalizers.groups().into_iter().filter_map(|group| self.get(group.first()?))
    }

    pub fn namespace_state(&self, namespace: &str) -> Option<&NamespaceState> {
        self.namespaces.get(namespace)
    }

    pub fn members(&self, namespace: &str) -> impl Iterator<Item = &Object> {
        self.namespace_state(namespace)
            .into_iter()
            .flat_map(|namespace_state| namespace_state.members.iter())
            .filter_map(|key| self.get(key))
    }

    pub fn members_of_kind<'a>(
        &'a self,
        namespace: &str,
        resource: &Resource,
    ) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.keys_of_kind(namespace, resource).filter_map(|key| self.get(key))
    }

    /// Those that are presumed gone are among them.
    pub fn keys_of_kind<'a>(&'a self, namespace: &str, resource: &Resource) -> Range<'a, ObjectKey> {
        let of_kind = |namespace_state: &'a NamespaceState| namespace_state.members.of_kind(resource, namespace);
        self.namespace_state(namespace).map(of_kind).unwrap_or_default()
    }

    /// They come in the order of their keys.
    pub fn all_of_kind(&self, resource: &Resource) -> Vec<&Object> {
        let namespaces = self.spread.get(resource).into_iter().flat_map(Map::keys);
        let mut found: Vec<_> = namespaces.flat_map(|name| self.members_of_kind(name, resource)).collect();
        found.sort_by_key(|object| &object.key);
        found
    }

    pub fn linked<'a>(&'a self, link: &Link) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.links.get(link).into_iter().flatten().filter_map(|key| self.get(key))
    }

    pub fn count_linked(&self, link: &Link) -> usize {
        self.links.get(link).map_or(0, BTreeSet::len)
    }

    pub fn count_members(&self, namespace: &str) -> usize {
        self.namespace_state(namespace).map_or(0, |namespace_state| namespace_state.members.len())
    }

    /// The name of every namespace that has an object, or is one, in no order.
    pub fn namespace_names(&self) -> impl Iterator<Item = &Text> {
        self.namespaces.keys().filter(|name| !name.is_empty())
    }

    pub fn count_namespaces(&self) -> usize {
        self.namespaces.len()
    }

    pub fn linked_keys(&self, link: &Link) -> Vec<ObjectKey> {
        self.links.get(link).into_iter().flatten().cloned().collect()
    }

    pub fn resource_of(&self, group: &Text, kind: &Text) -> Option<&Resource> {
        self.kinds.get(&(group.clone(), kind.clone()))
    }

    /// Every resource whose kind has been seen, in no order.
    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.kinds.values()
    }

    /// Secrets and ConfigMaps show no body, and so no kind, but their plurals are regular.
    pub fn referred_to(&self, Reference { group, kind, namespace, name }: &Reference) -> Option<&Object> {
        let regular = || Resource::new(group, &format!("{}s", kind.to_lowercase()));
        self.get(&self.resource_of(group, kind).cloned().unwrap_or_else(regular).named(namespace, name))
    }

    pub fn learn_kind(&mut self, kind: &Text, resource: &Resource) {
        if !kind.is_empty() && self.kinds.len() < MAX_KINDS {
            self.kinds.entry((resource.group.clone(), kind.clone())).or_insert_with(|| resource.clone());
        }
    }

    pub fn share_with_siblings(&self, pod: &mut Pod) {
        let siblings = pod.workload.clone().and_then(|workload| self.linked(&Link::PartOf(workload)).next());
        if let Some(sibling) = siblings.and_then(Object::pod) {
            pod.share_with(sibling);
        }
    }

    pub fn insert(&mut self, object: Object) {
        let (key, after) = (object.key.clone(), IndexEntries::of(&object));
        self.add_member(&key);
        let before = self.all.insert(key.clone(), Box::new(object)).map(|old| IndexEntries::of(&old));
        self.reindex(&key, &before.unwrap_or_default(), &after);
    }

    /// Says whether the object's charge changed.
    pub fn edit(&mut self, key: &ObjectKey, change: impl FnOnce(&mut Object)) -> bool {
        let Some(object) = self.all.get_mut(key) else { return false };
        let (mut before, mut after) = (IndexEntries::default(), IndexEntries::default());
        before.fill(object);
        change(object);
        after.fill(object);
        self.reindex(key, &before, &after);
        before.entry != after.entry
    }

    /// Makes a change that no link, usage total or deadline depends on.
    pub fn annotate(&mut self, key: &ObjectKey, change: impl FnOnce(&mut Object)) {
        if let Some(object) = self.all.get_mut(key) {
            let before = Filing::of(object);
            change(object);
            self.with_finalizers.refile(key, before, Filing::of(object));
        }
    }

    pub fn remove(&mut self, key: &ObjectKey) -> Option<Object> {
        let object = *self.all.remove(key)?;
        self.reindex(key, &IndexEntries::of(&object), &IndexEntries::default());
        self.remove_member(key);
        if let Some(pod) = object.pod() {
            let unmounted = Some(pod.finished.unwrap_or(self.now()));
            for claim in &pod.claims {
                self.annotate(claim, |claim| claim.extras_mut().unmounted = unmounted.max(claim.extras().unmounted));
            }
        }
        let home = key.home();
        let is_unused = self.namespace_state(home).is_some_and(|namespace_state| namespace_state.members.is_empty());
        if is_unused && !self.all.contains_key(&ObjectKey::namespace_named(home)) {
            self.namespaces.remove(home);
        }
        Some(object)
    }

    pub fn namespace_state_mut(&mut self, namespace: &str) -> Option<&mut NamespaceState> {
        self.namespaces.get_mut(namespace)
    }

    /// The state of a Namespace that is being stored. It lasts until the Namespace and its content are gone.
    pub fn open_namespace(&mut self, namespace: &Text) -> &mut NamespaceState {
        self.namespaces.entry(namespace.clone()).or_default()
    }

    pub fn now(&self) -> Time {
        self.now.unwrap_or(Time::MIN)
    }

    pub fn set_time(&mut self, at: Time) {
        self.now = self.now.max(Some(at));
    }

    pub fn touch(&mut self, key: &ObjectKey) {
        self.changes.objects.insert(key.clone(), self.now());
    }

    pub fn touch_at(&mut self, key: &ObjectKey, at: Time) {
        self.changes.objects.insert(key.clone(), at);
    }

    pub fn touch_namespace(&mut self, namespace: &Text) {
        if !namespace.is_empty() {
            self.changes.namespaces.insert(namespace.clone(), self.now());
        }
    }

    /// The end of the second in which the changes that wait were made.
    pub fn changed_at(&self) -> Option<Time> {
        (!self.changes.objects.is_empty() || !self.changes.namespaces.is_empty()).then(|| self.now().next_second())
    }

    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    fn add_member(&mut self, key: &ObjectKey) {
        if self.open_namespace(&key.namespace).members.insert(key) {
            *self.spread.entry(key.resource.clone()).or_default().entry(key.namespace.clone()).or_default() += 1;
        }
    }

    fn remove_member(&mut self, key: &ObjectKey) {
        if let Some(namespace_state) = self.namespaces.get_mut(&key.namespace) {
            namespace_state.members.remove(key);
        }
        let Some(counts) = self.spread.get_mut(&key.resource) else { return };
        match counts.get_mut(&key.namespace) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(counts.remove(&key.namespace)),
        }
        if counts.is_empty() {
            self.spread.remove(&key.resource);
        }
    }

    fn relink(&mut self, key: &ObjectKey, before: &[Link], after: &[Link], uncounted_since: Option<Time>) {
        for link in difference(before, after) {
            if self.links.get_mut(link).is_some_and(|keys| keys.remove(key) && keys.is_empty()) {
                self.links.remove(link);
            }
            if let Link::MemberOf(group) = link {
                self.departures.note_left(NamespaceDeparture {
                    group: group.clone(),
                    member: key.clone(),
                    at: self.now(),
                    uncounted_since,
                });
            }
        }
        for link in difference(after, before) {
            // A pod may be put in its group after it is made, and the group is then no longer empty.
            if matches!(link, Link::InPodGroup(_)) {
                self.touch_namespace(&key.namespace);
            }
            self.links.entry(link.clone()).or_default().insert(key.clone());
        }
    }

    fn reindex(&mut self, key: &ObjectKey, before: &IndexEntries, after: &IndexEntries) {
        if before.links != after.links {
            self.relink(key, &before.links, &after.links, before.uncounted_since);
        }
        self.with_finalizers.refile(key, before.filing, after.filing);
        let is_recharged = before.entry != after.entry;
        if is_recharged && let Some(namespace_state) = self.namespaces.get_mut(&key.namespace) {
            namespace_state.usage.replace(&key.resource, before.entry.as_ref(), after.entry.as_ref());
        }
        let sets_limits = key.sets_limits();
        if is_recharged || sets_limits {
            self.touch_namespace(key.home());
        }
        if key.is(&Resource::NODES) {
            self.touch_namespace(&quota_systems::nodes::GROUP);
        }
        for link in before.links.iter().chain(&after.links) {
            if let Link::Declares(name) | Link::DeclaredUnder(name) | Link::MemberOf(name) = link {
                self.touch_namespace(name);
            }
        }
        if before.is_watched || after.is_watched || (sets_limits && after.entry.is_none()) {
            self.touch(key);
        }
    }
}
