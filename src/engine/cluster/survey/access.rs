//! A snapshot's roles and bindings, and the ways to find a few of them without going through all.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::model::snapshot::{AccessRule, Binding};
use crate::model::{Map, ObjectKey, ServiceAccount, Text};

/// The bindings are by their namespace, which is empty for those of the whole cluster.
type Bindings = Map<Text, Vec<Arc<Binding>>>;

#[derive(Default)]
pub struct Access {
    roles: Map<ObjectKey, Vec<AccessRule>>,
    roles_by_group: Map<Text, BTreeSet<ObjectKey>>,
    by_namespace: Bindings,
    by_role: Map<ObjectKey, Vec<Arc<Binding>>>,
    by_subject: Map<Text, Subject>,
    /// The namespaces with a service account that a binding names.
    pub account_homes: BTreeSet<Text>,
}

/// An operator may be bound to one role in each of thousands of namespaces.
#[derive(Default)]
struct Subject {
    bindings: Bindings,
    roles: BTreeSet<ObjectKey>,
}

impl Access {
    pub(super) fn add_role(&mut self, key: ObjectKey, rules: Vec<AccessRule>) {
        for group in rules.iter().flat_map(|rule| &rule.groups) {
            self.roles_by_group.entry(group.clone()).or_default().insert(key.clone());
        }
        self.roles.insert(key, rules);
    }

    pub(super) fn add_binding(&mut self, binding: Binding) {
        let binding = Arc::new(binding);
        let namespace = &binding.key.namespace;
        for name in &binding.subjects {
            let subject = self.by_subject.entry(name.clone()).or_default();
            subject.bindings.entry(namespace.clone()).or_default().push(binding.clone());
            subject.roles.insert(binding.role.clone());
            self.account_homes.extend(ServiceAccount::of_user(name).map(|account| Text::new(account.namespace)));
        }
        self.by_role.entry(binding.role.clone()).or_default().push(binding.clone());
        self.by_namespace.entry(namespace.clone()).or_default().push(binding.clone());
    }

    pub fn has_role(&self, role: &ObjectKey) -> bool {
        self.roles.contains_key(role)
    }

    /// A role that does not exist has none.
    pub fn rules(&self, role: &ObjectKey) -> &[AccessRule] {
        self.roles.get(role).map_or(&[], Vec::as_slice)
    }

    /// The roles with a rule that names this API group.
    pub fn roles_naming(&self, group: &str) -> impl Iterator<Item = &ObjectKey> + use<'_> {
        self.roles_by_group.get(group).into_iter().flatten()
    }

    /// Every user and group that a binding names, in no order.
    pub fn subjects(&self) -> impl Iterator<Item = &Text> {
        self.by_subject.keys()
    }

    /// The roles that a subject is bound to anywhere, each once.
    pub fn roles_of(&self, subject: &str) -> impl Iterator<Item = &ObjectKey> + use<'_> {
        self.by_subject.get(subject).into_iter().flat_map(|subject| &subject.roles)
    }

    /// All of a subject's bindings, in no order.
    pub fn bindings_of(&self, subject: &str) -> impl Iterator<Item = &Arc<Binding>> + use<'_> {
        self.by_subject.get(subject).into_iter().flat_map(|subject| subject.bindings.values().flatten())
    }

    /// Those of a subject's bindings that hold in a namespace. The whole cluster's come first.
    pub fn bindings_holding_in(&self, subject: &str, namespace: &str) -> impl Iterator<Item = &Arc<Binding>> + use<'_> {
        let bindings = self.by_subject.get(subject).map(|subject| &subject.bindings);
        let everywhere = bindings.and_then(|bindings| bindings.get(""));
        let local = bindings.filter(|_| !namespace.is_empty()).and_then(|bindings| bindings.get(namespace));
        everywhere.into_iter().chain(local).flatten()
    }

    /// The RoleBindings in a namespace, or with no namespace the ClusterRoleBindings.
    pub fn bindings_in(&self, namespace: &str) -> &[Arc<Binding>] {
        self.by_namespace.get(namespace).map_or(&[], Vec::as_slice)
    }

    pub fn bindings_to(&self, role: &ObjectKey) -> &[Arc<Binding>] {
        self.by_role.get(role).map_or(&[], Vec::as_slice)
    }
}
