//! What an object's body says of other objects and programs.

use super::deployer::{self, Membership};
use super::detail::Body;
use super::references::{self, References};
use super::{deletion_role, holds};
use crate::audit::Json;
use crate::model::{ObjectKey, Relations, Resource, Text};

/// A ResourceClaim may be reserved for 256 pods, and a few are enough to name.
const MAX_USERS: usize = 16;

pub fn read(body: &Body<'_>, finalizers: &[Text]) -> Option<Box<Relations>> {
    let (release, marks) = (deployer::named_by(body.labels), deployer::marks(body));
    let Membership { chart_release, is_kept } = deployer::membership(body, marks, release.as_ref());
    let References { uses, requisites } = references::read(body);
    let is_guarded = finalizers.iter().any(|name| is_foreign(name));
    let (role, holds, used_by) = (deletion_role::read(body).map(Box::new), holds::read(body, marks), used_by(body));
    let is_marked = is_guarded || is_kept || release.is_some() || chart_release.is_some();
    let names_others = !uses.is_empty() || !requisites.is_empty() || !used_by.is_empty();
    if !is_marked && !names_others && role.is_none() && holds.is_empty() {
        return None;
    }
    Some(Box::new(Relations {
        role,
        chart_release,
        is_kept,
        field_managers: if is_guarded { field_managers(finalizers, body.managed_fields) } else { Vec::new() },
        release,
        uses,
        requisites,
        holds,
        labels: is_guarded.then(|| deletion_role::tags(body.labels)),
        used_by,
    }))
}

/// `managedFields` has each finalizer as `v:"NAME"`. Kubernetes' own are passed over, since their controllers are known.
fn field_managers(finalizers: &[Text], managed_fields: Json<'_>) -> Vec<(Text, Text)> {
    let manager_of = |name: &Text| {
        let key = format!("v:\"{name}\"");
        let has_it = |entry: &Json<'_>| {
            entry.get("fieldsV1").get("f:metadata").get("f:finalizers").members().any(|(member, _)| member == key)
        };
        Some((name.clone(), managed_fields.items().find(has_it)?.get("manager").term()))
    };
    finalizers.iter().filter(|name| is_foreign(name)).filter_map(manager_of).collect()
}

fn is_foreign(finalizer: &str) -> bool {
    !finalizer.starts_with("kubernetes.io/") && !finalizer.starts_with("batch.kubernetes.io/")
}

fn used_by(body: &Body<'_>) -> Vec<ObjectKey> {
    if !body.key.is(&Resource::RESOURCE_CLAIMS) {
        return Vec::new();
    }
    let consumers = body.status.get("reservedFor").items().take(MAX_USERS).map(|consumer| {
        let [group, plural, name] = consumer.pick(["apiGroup", "resource", "name"]);
        Resource::new(&group.str(), &plural.str()).named(&body.key.namespace, &name.str())
    });
    consumers.collect()
}
