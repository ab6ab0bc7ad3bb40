//! A kind of object that applies others, and deletes them when it is deleted itself.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::fields::{self, Condition, FieldPath};
use crate::model::Resource;
use crate::model::settings::Pattern;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DeployerKind {
    #[serde(deserialize_with = "fields::resource")]
    pub resource: Resource,
    /// It puts these on all that it applies.
    pub labels: Option<OwnerLabels>,
    /// It lists what it has applied in its own body.
    pub inventory: Option<Inventory>,
    /// The list in which it names what it has applied, each by an `id` of the form `NAMESPACE_NAME_GROUP_KIND`. It
    /// deletes a labelled object only if that is listed.
    pub applied_ids: Option<FieldPath>,
    pub target_namespace: Option<FieldPath>,
    /// The field that names an account in its own namespace, which it then acts as.
    pub service_account: Option<FieldPath>,
    /// The fields that may name its chart. The first that is set counts.
    #[serde(default)]
    pub chart: Vec<FieldPath>,
    /// Unless this holds, it deploys to another cluster.
    #[serde(default)]
    pub local_if: Condition,
    /// If any of these holds, it deletes nothing.
    #[serde(default)]
    pub leaves_all_if: Vec<Condition>,
    /// It leaves an object that has one of these annotations, with this among its comma-separated values.
    #[serde(default)]
    pub keeps: BTreeMap<String, String>,
    #[serde(default)]
    pub keeps_by_label_too: bool,
    /// It waits for a person's approval before it deletes an object that is marked in one of these ways.
    #[serde(default)]
    pub confirms: BTreeMap<String, String>,
    /// Unless this holds, it goes without waiting for its objects to go.
    #[serde(default)]
    pub waits_if: Condition,
    #[serde(default, deserialize_with = "fields::resources")]
    pub never_deletes: Vec<Resource>,
    /// It deletes nothing unless it has such a finalizer.
    pub only_with_finalizer: Option<Pattern>,
    /// With this it deletes its inventory in the background, and otherwise in the foreground.
    pub background_with_finalizer: Option<Pattern>,
    /// It has such a finalizer only if it has a delete hook.
    pub hook_finalizer: Option<Pattern>,
    /// The same, for a hook that runs once all else has gone.
    pub last_hook_finalizer: Option<Pattern>,
}

/// The keys of the labels that name a deployer.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnerLabels {
    pub name: String,
    pub namespace: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Inventory {
    /// Each item has a `group`, a `kind`, a `namespace` and a `name`.
    #[serde(deserialize_with = "fields::path")]
    pub list: FieldPath,
    /// The key of an item's wave. The highest wave is deleted first, and waited for.
    pub wave: Option<String>,
    /// The annotation by which people set an object's wave.
    pub wave_annotation: Option<String>,
}

impl DeployerKind {
    pub fn installs_charts(&self) -> bool {
        !self.chart.is_empty()
    }
}

/// Whether an annotation's value has this word among its comma-separated ones.
pub fn has_mark(value: &str, mark: &str) -> bool {
    value.len() >= mark.len() && value.split(',').any(|word| word.trim().eq_ignore_ascii_case(mark))
}
