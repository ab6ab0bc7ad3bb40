//! What RBAC lets a controller do, and which object gives it that.
//!
//! A log names the binding that allowed each request. A snapshot has the roles themselves.

use std::array;
use std::collections::BTreeSet;
use std::iter::Flatten;
use std::sync::Arc;

use super::plan::Plan;
use super::{Truth, sight};
use crate::engine::cluster::{Cluster, FailedRequest, Link, Object, Place, Survey};
use crate::model::snapshot::{AccessRule, Binding};
use crate::model::{Actor, Agent, Duration, ObjectKey, Request, Resource, ServiceAccount, Text, Uid};

/// The API server trusts a token that it has checked for 10 seconds, and its caches may lag.
const TOKEN_CACHE: Duration = Duration::seconds(30);
const RBAC: [Resource; 4] =
    [Resource::ROLES, Resource::CLUSTER_ROLES, Resource::ROLE_BINDINGS, Resource::CLUSTER_ROLE_BINDINGS];

/// The groups that have every service account.
const EVERYONE: [&str; 2] = ["system:serviceaccounts", "system:authenticated"];

/// How far the roles in a snapshot let a user update an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Permission {
    None,
    /// It may update such objects only in other namespaces.
    Elsewhere,
    /// It may update anything, which says nothing of what it is for.
    General,
    /// A role names the object's API group.
    Specific,
}

/// Whether an object of this kind can be what gives a controller its permission.
pub fn may_give_one(key: &ObjectKey) -> bool {
    key.resource.group == Resource::ROLES.group || key.is(&Resource::SERVICE_ACCOUNTS)
}

/// Whether the roles let this user take a finalizer off the object. `No` has a role that it is bound to, and that does
/// not exist.
pub fn may_finalize<'a>(cluster: &'a Cluster, user: &str, key: &ObjectKey) -> Truth<(), Option<&'a ObjectKey>> {
    let Some(survey) = cluster.survey().filter(|_| are_all_listed(cluster)) else {
        return Truth::Unknown("the roles have not been read");
    };
    if to_update(survey, user, key) >= Permission::General {
        return Truth::Yes(());
    }
    if key.resource.is_built_in() {
        return Truth::Unknown("Kubernetes' own kinds are also changed through subresources");
    }
    let mut roles = survey.access.bindings_holding_in(user, &key.namespace).map(|binding| &binding.role);
    Truth::No(roles.find(|role| !survey.access.has_role(role)))
}

/// Whether the roles let this user update the object now, and those that the plan leaves would not.
pub fn is_revoked_by(plan: &Plan<'_>, user: &str, key: &ObjectKey) -> bool {
    let Some(survey) = plan.cluster().survey().filter(|_| are_all_listed(plan.cluster())) else { return false };
    let mut givers = update_rules(survey, user, key).map(|(binding, _)| binding).peekable();
    givers.peek().is_some() && givers.all(|binding| plan.has(&binding.key) || plan.has(&binding.role))
}

/// A service account that has gone. The API server refuses its tokens, though its pods go on running.
pub struct LostAccount<'a> {
    pub key: ObjectKey,
    pub delete: Option<&'a Arc<Request>>,
}

pub fn lost_account<'a>(cluster: &'a Cluster, user: &str) -> Option<LostAccount<'a>> {
    let key = ServiceAccount::of_user(user)?.key();
    let delete = sight::exists(cluster, &key).no()?;
    let last_work = cluster.account(user).and_then(|account| account.activity.last_work);
    // If it has worked since, it was made again where the log does not show.
    if delete.is_some_and(|delete| last_work > Some(delete.at + TOKEN_CACHE)) {
        return None;
    }
    // Every namespace has an account, so a listing with none there has left that namespace out.
    let mut neighbours = cluster.objects().members_of_kind(&key.namespace, &Resource::SERVICE_ACCOUNTS);
    let is_shown = delete.is_some() || (!sight::has_past(cluster) && neighbours.next().is_some());
    is_shown.then(|| LostAccount { key: key.clone(), delete })
}

/// Whether this user is one that makes Jobs: it has been seen to, or has a role for them in that namespace.
pub fn makes_jobs(cluster: &Cluster, user: &str, namespace: &str) -> bool {
    match cluster.survey() {
        Some(survey) => to_update(survey, user, &Resource::JOBS.named(namespace, "")) == Permission::Specific,
        None => cluster.account(user).is_some_and(|account| account.has_written(&Resource::JOBS)),
    }
}

/// What has become of the binding or the role that used to allow a request.
pub enum Loss<'a> {
    Deleted(&'a ObjectKey, &'a Arc<Request>),
    Changed(&'a Object),
    /// The binding is still there, and nothing shows what changed.
    NoLongerAllows(&'a ObjectKey),
    /// The binding is not known, which may only mean that it is older than the log.
    NotSeen(&'a ObjectKey),
}

/// This is `None` if the log has never shown such a request being allowed.
pub fn loss_behind<'a>(cluster: &'a Cluster, failure: &FailedRequest) -> Option<Loss<'a>> {
    let grant = cluster.former_grant(failure)?;
    let givers = || grant.binding.iter().chain(&grant.role);
    let deleted = givers().find_map(|key| Some(Loss::Deleted(key, cluster.delete_of(key)?)));
    let changed =
        || givers().filter_map(|key| cluster.objects().get(key)).find(|giver| giver.last_write.at > grant.last_used);
    deleted.or_else(|| changed().map(Loss::Changed)).or_else(|| {
        let binding = grant.binding.as_ref()?;
        Some(if cluster.objects().get(binding).is_some() {
            Loss::NoLongerAllows(binding)
        } else {
            Loss::NotSeen(binding)
        })
    })
}

/// The bindings and roles that let this user write the object. If no request has named them, it is all its bindings.
pub fn givers<'a>(cluster: &'a Cluster, user: &str, key: &ObjectKey) -> Vec<&'a ObjectKey> {
    match cluster.account(user).and_then(|account| account.grant_to_write(key)) {
        Some(grant) => grant.binding.iter().chain(&grant.role).collect(),
        None => bindings(cluster, user, &key.namespace).map(|binding| &binding.key).collect(),
    }
}

/// A binding or a role that has been deleted since it last let a user write.
pub struct Revocation<'a> {
    pub giver: &'a ObjectKey,
    pub delete: &'a Arc<Request>,
    /// That user has no other binding that is likely to allow the same.
    pub is_certain: bool,
}

pub fn revocation<'a>(cluster: &'a Cluster, user: &str, key: &ObjectKey) -> Option<Revocation<'a>> {
    let grant = cluster.account(user)?.grant_to_write(key)?;
    let gone = grant.binding.iter().chain(&grant.role).filter(|giver| cluster.objects().get(giver).is_none());
    let mut deleted = gone.filter_map(|giver| Some((giver, cluster.delete_of(giver)?)));
    let (giver, delete) = deleted.find(|(_, delete)| delete.at >= grant.last_used)?;
    // RBAC tries ClusterRoleBindings first, so a log never names a RoleBinding that allowed the same as one of them.
    let was_hidden = grant.binding.as_ref().is_some_and(|binding| binding.namespace.is_empty());
    let is_replaced = bindings(cluster, user, &key.namespace)
        .any(|binding| binding.last_write.at > grant.last_used || (was_hidden && !binding.key.namespace.is_empty()));
    Some(Revocation { giver, delete, is_certain: !is_replaced })
}

/// The known bindings that name a service account, and hold in a namespace.
pub fn bindings<'a>(cluster: &'a Cluster, user: &str, namespace: &str) -> impl Iterator<Item = &'a Object> + use<'a> {
    let (objects, subject) = (cluster.objects(), Uid::of(user));
    let bound_in = |namespace: &str| objects.linked(&Link::Binds(subject, Uid::of(namespace)));
    bound_in("").chain((!namespace.is_empty()).then(|| bound_in(namespace)).into_iter().flatten())
}

/// Whether [`bindings`] gives all that there are in this namespace.
pub fn knows_every_binding(cluster: &Cluster, namespace: &str) -> bool {
    let mut local = cluster.objects().members_of_kind(namespace, &Resource::ROLE_BINDINGS);
    (cluster.coverage().from_birth || !sight::has_past(cluster)) && local.all(|binding| binding.detail.is_some())
}

pub(super) fn are_all_listed(cluster: &Cluster) -> bool {
    RBAC.iter().all(|resource| sight::listed_at(cluster, resource).is_some())
}

fn updates(rule: &AccessRule, resource: &Resource) -> bool {
    rule.covers(resource) && (rule.has_verb("update") || rule.has_verb("patch"))
}

fn updates_object(rule: &AccessRule, key: &ObjectKey) -> bool {
    updates(rule, &key.resource) && rule.allows_name(&key.name)
}

/// Only a kind's own controller is given its `status` or `finalizers` by name.
fn is_for_controller(rule: &AccessRule, resource: &Resource) -> bool {
    let is_its_part = |name: &Text| matches!(name.strip_prefix(&*resource.plural), Some("/status" | "/finalizers"));
    rule.names_group_of(resource) && rule.has_verb("update") && rule.resources.iter().any(is_its_part)
}

/// The rules that let a user update this object, each with its binding.
fn update_rules<'a>(
    survey: &'a Survey,
    user: &str,
    key: &'a ObjectKey,
) -> impl Iterator<Item = (&'a Binding, &'a AccessRule)> + use<'a> {
    let bindings = for_each_subject(user, |subject| survey.access.bindings_holding_in(subject, &key.namespace));
    let rules = bindings.flat_map(|binding| survey.access.rules(&binding.role).iter().map(|rule| (&**binding, rule)));
    rules.filter(|(_, rule)| updates_object(rule, key))
}

/// The bindings that let a user update this object.
pub(super) fn allowing_bindings<'a>(
    survey: &'a Survey,
    user: &str,
    key: &'a ObjectKey,
) -> impl Iterator<Item = &'a ObjectKey> + use<'a> {
    let bindings = update_rules(survey, user, key).map(|(binding, _)| &binding.key);
    bindings.filter(|binding| binding.namespace.is_empty() || binding.namespace == key.namespace)
}

pub(super) fn to_update(survey: &Survey, user: &str, key: &ObjectKey) -> Permission {
    match update_rules(survey, user, key).map(|(_, rule)| rule.names_group_of(&key.resource)).max() {
        Some(true) => Permission::Specific,
        Some(false) => Permission::General,
        None if rules_of(survey, user).any(|rule| updates_object(rule, key)) => Permission::Elsewhere,
        None => Permission::None,
    }
}

/// Where a user may update objects of one kind.
pub(super) enum Reach<'a> {
    Nowhere,
    /// For any object outside these namespaces, its permission is [`Permission::Elsewhere`].
    Only(Vec<&'a Text>),
    /// No namespace can be ruled out.
    Unbounded,
}

pub(super) fn reach<'a>(survey: &'a Survey, user: &str, resource: &Resource) -> Reach<'a> {
    let (mut namespaces, mut is_for_any_name) = (Vec::new(), false);
    for binding in for_each_subject(user, |subject| survey.access.bindings_of(subject)) {
        for rule in survey.access.rules(&binding.role).iter().filter(|rule| updates(rule, resource)) {
            if binding.key.namespace.is_empty() {
                return Reach::Unbounded;
            }
            namespaces.push(&binding.key.namespace);
            is_for_any_name |= rule.names.is_empty();
        }
    }
    match (namespaces.is_empty(), is_for_any_name) {
        (true, _) => Reach::Nowhere,
        (false, true) => Reach::Only(namespaces),
        (false, false) => Reach::Unbounded,
    }
}

pub(super) fn reconciles(survey: &Survey, user: &str, resource: &Resource) -> bool {
    rules_of(survey, user).any(|rule| is_for_controller(rule, resource))
}

/// The workloads that [`reconciles`] holds for. One may come several times.
pub(super) fn reconcilers(survey: &Survey, resource: &Resource) -> Vec<Place> {
    let access = &survey.access;
    let is_controllers = |role: &&ObjectKey| access.rules(role).iter().any(|rule| is_for_controller(rule, resource));
    let bindings =
        access.roles_naming(&resource.group).filter(is_controllers).flat_map(|role| access.bindings_to(role));
    let subjects: BTreeSet<_> = bindings.flat_map(|binding| &binding.subjects).collect();
    subjects.into_iter().flat_map(|subject| workloads_of(survey, subject)).collect()
}

/// Whether a role gives the user this kind by name, and not by a wildcard.
pub(super) fn names_kind(survey: &Survey, user: &str, resource: &Resource) -> bool {
    rules_of(survey, user).any(|rule| rule.names_group_of(resource) && rule.resources.contains(&resource.plural))
}

/// A cloud runs its own controllers outside the cluster, as users that are given their kinds by name.
pub(super) fn has_platform_controller(survey: &Survey, key: &ObjectKey) -> bool {
    let is_platforms =
        |user: &&Text| ServiceAccount::of_user(user).is_none() && Actor::named(user, Agent::Other).is_controller();
    let has_one = || survey.access.subjects().filter(is_platforms).any(|user| reconciles(survey, user, &key.resource));
    *survey.memos.has_platform_controller.get_or_make(key.resource.clone(), has_one)
}

/// The users and groups that may update the object. One may come several times.
pub(super) fn updaters(survey: &Survey, key: &ObjectKey) -> Vec<Text> {
    let access = &survey.access;
    let everywhere = survey.memos.updaters.get_or_make(key.resource.clone(), || {
        let is_for_kind = |role| access.rules(role).iter().any(|rule| updates(rule, &key.resource));
        access.bindings_in("").iter().filter(|binding| is_for_kind(&binding.role)).cloned().collect()
    });
    let local = if key.namespace.is_empty() { &[] } else { access.bindings_in(&key.namespace) };
    let is_for_object = |role| access.rules(role).iter().any(|rule| updates_object(rule, key));
    let bindings = everywhere.iter().chain(local).filter(|binding| is_for_object(&binding.role));
    bindings.flat_map(|binding| binding.subjects.iter().cloned()).collect()
}

/// The namespaces with a service account that a binding names, and that may update the object.
pub(super) fn homes_of_updaters(survey: &Survey, key: &ObjectKey) -> BTreeSet<Text> {
    let (named, mut homes) = (&survey.access.account_homes, BTreeSet::new());
    for subject in updaters(survey, key) {
        if EVERYONE.contains(&subject.as_str()) {
            return named.clone();
        }
        let home = ServiceAccount::of_user(&subject).map(|account| account.namespace);
        homes.extend(home.or(ServiceAccount::namespace_of_group(&subject)).and_then(|home| named.get(home)).cloned());
    }
    homes
}

/// The workloads that run as this user, or as one of this group.
pub(super) fn workloads_of<'a>(survey: &'a Survey, subject: &str) -> impl Iterator<Item = Place> + use<'a> {
    let everyone = if EVERYONE.contains(&subject) { survey.workloads.places() } else { 0..0 };
    let named = match ServiceAccount::namespace_of_group(subject) {
        Some(namespace) => survey.workloads.in_namespace(namespace),
        None => survey.workloads.running_as(subject),
    };
    everyone.chain(named.iter().copied())
}

/// Each rule that applies to a service account anywhere.
fn rules_of<'a>(survey: &'a Survey, user: &str) -> impl Iterator<Item = &'a AccessRule> + use<'a> {
    for_each_subject(user, |subject| survey.access.roles_of(subject)).flat_map(|role| survey.access.rules(role))
}

/// What `find` gives for a service account, and then for each of its groups.
fn for_each_subject<I: Iterator>(user: &str, find: impl Fn(&str) -> I) -> Flatten<array::IntoIter<I, 4>> {
    let neighbours = ServiceAccount::of_user(user).map(ServiceAccount::group).unwrap_or_default();
    [user, &neighbours, EVERYONE[0], EVERYONE[1]].map(find).into_iter().flatten()
}
