//! The form of a product's file, and of an entry under `products` in the config file.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::fields::{self, Condition, FieldPath};
use super::{DeployerKind, KnownFinalizer, KnownHold, KnownRequisite};
use crate::model::settings::Pattern;
use crate::model::{ObjectKey, Resource};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Product {
    pub name: String,
    pub finalizers: Vec<KnownFinalizer>,
    pub deployers: Vec<DeployerKind>,
    pub references: Vec<FieldReference>,
    pub holds: Vec<KnownHold>,
    pub requisites: Vec<KnownRequisite>,
    /// The annotations of a CRD whose values start with the namespace of its operator.
    pub home_annotations: Vec<String>,
    pub facades: Vec<Facade>,
    /// Each annotation makes an object a hook. Its pattern matches the values that mean a delete hook.
    pub hooks: BTreeMap<String, Pattern>,
    /// The annotations of a Job whose values start with the name of what it works for.
    pub owner_annotations: Vec<String>,
    /// The starts of the names of programs that write whatever finalizers a manifest has, and clean up for none.
    pub deployment_tools: Vec<String>,
    /// Users that report on other controllers' objects, so that their Warnings say nothing of a clean-up.
    pub auditors: Vec<Pattern>,
    /// The kinds whose spec or status is always needed. Deployers and references add their own.
    #[serde(deserialize_with = "fields::resources")]
    pub read_in_full: Vec<Resource>,
    /// The API groups whose bodies hold credentials.
    pub secret_groups: Vec<String>,
    /// Kinds that hold credentials in a group where others do not. No remedy advises granting them.
    #[serde(deserialize_with = "fields::resources")]
    pub secret_kinds: Vec<Resource>,
    /// Each has the plural that it stands for.
    pub short_names: BTreeMap<String, String>,
}

impl Product {
    /// Puts another product's entries after its own.
    pub(super) fn absorb(&mut self, other: Self) {
        let Self {
            name: _,
            finalizers,
            deployers,
            references,
            holds,
            requisites,
            home_annotations,
            facades,
            hooks,
            owner_annotations,
            deployment_tools,
            auditors,
            read_in_full,
            secret_groups,
            secret_kinds,
            short_names,
        } = other;
        self.finalizers.extend(finalizers);
        self.deployers.extend(deployers);
        self.references.extend(references);
        self.holds.extend(holds);
        self.requisites.extend(requisites);
        self.home_annotations.extend(home_annotations);
        self.facades.extend(facades);
        self.hooks = hooks.into_iter().chain(std::mem::take(&mut self.hooks)).collect();
        self.owner_annotations.extend(owner_annotations);
        self.deployment_tools.extend(deployment_tools);
        self.auditors.extend(auditors);
        self.read_in_full.extend(read_in_full);
        self.secret_groups.extend(secret_groups);
        self.secret_kinds.extend(secret_kinds);
        self.short_names = short_names.into_iter().chain(std::mem::take(&mut self.short_names)).collect();
    }
}

/// A field by which one object keeps another in use.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct FieldReference {
    /// Without it, any custom resource counts whose API group ends in that of the object that it uses.
    #[serde(default, deserialize_with = "fields::optional_resource")]
    pub from: Option<Resource>,
    /// It holds the name of the object that is used. The path may lead through lists.
    #[serde(deserialize_with = "fields::path")]
    pub field: FieldPath,
    /// The plural of that object's kind, with no group.
    #[serde(deserialize_with = "fields::plural")]
    pub to: String,
    #[serde(default)]
    pub cluster_scoped: bool,
    #[serde(default)]
    pub when: Condition,
}

impl FieldReference {
    pub fn may_be_in(&self, user: &Resource) -> bool {
        self.from.as_ref().map_or_else(|| !user.is_built_in(), |from| from == user)
    }

    pub(super) fn links(&self, user: &Resource, target: &Resource) -> bool {
        target.plural == self.to
            && self.may_be_in(user)
            && (self.from.is_some() || user.group.ends_with(&*target.group))
    }
}

/// A kind that an aggregated API stores as another, in the same namespace.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Facade {
    #[serde(deserialize_with = "fields::resource")]
    pub resource: Resource,
    #[serde(deserialize_with = "fields::resource")]
    pub stored_as: Resource,
    /// The stored object has this before its name.
    #[serde(default)]
    pub prefix: String,
}

impl Facade {
    pub fn stored_key(&self, namespace: &str, name: &str) -> ObjectKey {
        self.stored_as.clone().named(namespace, &format!("{}{name}", self.prefix))
    }
}
