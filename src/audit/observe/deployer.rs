//! Reads deployers, and the marks that they put on what they apply or heed on it.

use super::call::shared_key;
use super::detail::Body;
use super::fields;
use crate::audit::Json;
use crate::model::{Deployer, Detail, Hook, ObjectKey, Reference, Resource, Uid};
use crate::products::{self, DeployerKind, Release, has_mark};

pub fn read(body: &Body<'_>, kind: &DeployerKind) -> Deployer {
    let field = |path: &String| fields::at(body, path);
    let text = |path: Option<&String>| path.map(|path| field(path).text()).unwrap_or_default();
    let mut waves = Vec::new();
    if let Some(inventory) = &kind.inventory {
        let wave = |item: Json<'_>| i32::try_from(item.get(inventory.wave.as_ref()?).integer()?).ok();
        waves.extend(field(&inventory.list).items().map(|item| wave(item).unwrap_or(0)));
    }
    Deployer {
        target: text(kind.target_namespace.as_ref()),
        chart: text(kind.chart.iter().find(|path| field(path).exists())),
        waves,
        leaves_resources: kind.leaves_all_if.iter().any(|condition| fields::holds(condition, body)),
        is_remote: !fields::holds(&kind.local_if, body),
        service_account: text(kind.service_account.as_ref()),
        does_not_wait: !fields::holds(&kind.waits_if, body),
        applied: kind.applied_ids.as_ref().map(field).filter(|list| list.is_array()).map(applied),
    }
}

fn applied(list: Json<'_>) -> Vec<Uid> {
    let digest = |entry: Json<'_>| {
        let id = entry.get("id").str();
        let (namespace, rest) = id.split_once('_')?;
        let (name, group) = rest.rsplit_once('_')?.0.rsplit_once('_')?;
        // The colons in the names of roles are written as two underscores.
        Some(Deployer::digest(group, namespace, &name.replace("__", ":")))
    };
    let mut digests: Vec<_> = list.items().filter_map(digest).collect();
    digests.sort();
    digests
}

pub fn inventory(body: &Body<'_>) -> Option<Detail> {
    let inventory = products::all().deployer(&body.key.resource)?.inventory.as_ref()?;
    let references = fields::at(body, &inventory.list).items().map(|item| {
        let [group, kind, namespace, name] = item.pick(["group", "kind", "namespace", "name"]).map(Json::text);
        Reference { group, kind, namespace, name }
    });
    Some(Detail::Inventory(references.collect()))
}

/// The deployer that these labels name.
pub fn named_by(labels: Json<'_>) -> Option<ObjectKey> {
    if !labels.exists() {
        return None;
    }
    products::all().deployers().iter().find_map(|kind| {
        let keys = kind.labels.as_ref()?;
        let name = labels.get(&keys.name).str();
        (!name.is_empty()).then(|| shared_key(&kind.resource, &labels.get(&keys.namespace).str(), &name))
    })
}

/// The chart's release that an object belongs to, and whether its deployer is told to leave it behind.
pub struct Membership {
    pub chart_release: Option<Uid>,
    pub is_kept: bool,
}

/// Returns an object's annotations if a deployer sets or obeys any of them, and otherwise an absent value. Most objects
/// have none, and finding that out once saves 0.7% of a replay.
#[inline(never)] // The benchmark counts its instructions.
pub fn marks<'a>(body: &Body<'a>) -> Json<'a> {
    let mut is_marked = false;
    if !is_workloads_pod(body) {
        body.annotations.each_member(|key, _| is_marked |= products::all().is_mark_key(key));
    }
    if is_marked { body.annotations } else { body.annotations.absent() }
}

/// Most writes are to pods that a workload owns and deletes, whatever marks they have.
fn is_workloads_pod(body: &Body<'_>) -> bool {
    body.key.is(&Resource::PODS) && body.references.exists()
}

#[inline(never)] // The benchmark counts its instructions.
pub fn membership(body: &Body<'_>, marks: Json<'_>, deployer: Option<&ObjectKey>) -> Membership {
    if (!marks.exists() && !body.labels.exists()) || is_workloads_pod(body) {
        return Membership { chart_release: None, is_kept: false };
    }
    let [name, namespace] = marks.pick([Release::NAME_ANNOTATION, Release::NAMESPACE_ANNOTATION]);
    // Operators copy annotations to what they make, and so does a Deployment.
    let has_label = || body.labels.get(Release::LABEL.0).str() == Release::LABEL.1;
    let is_released = name.exists() && has_label() && !body.key.is(&Resource::REPLICA_SETS);
    // Each deployer heeds only its own marks.
    let is_kept = match deployer.and_then(|deployer| products::all().deployer(&deployer.resource)) {
        Some(kind) => keeps(kind, marks, body.labels),
        None if is_released => has_mark(&marks.get(Release::KEEP.0).str(), Release::KEEP.1),
        None => products::all().deployers().iter().any(|kind| kind.labels.is_none() && keeps(kind, marks, body.labels)),
    };
    let chart_release = is_released.then(|| Release { namespace: &namespace.str(), name: &name.str() }.digest());
    Membership { chart_release, is_kept }
}

fn keeps(kind: &DeployerKind, annotations: Json<'_>, labels: Json<'_>) -> bool {
    let has_one =
        |marks: Json<'_>| marks.exists() && kind.keeps.iter().any(|(key, mark)| has_mark(&marks.get(key).str(), mark));
    has_one(annotations) || (kind.keeps_by_label_too && has_one(labels))
}

pub fn hook(annotations: Json<'_>) -> Option<Hook> {
    let mut found = None;
    for (key, on_delete) in products::all().hooks() {
        let value = annotations.get(key);
        if on_delete.matches(&value.str()) {
            return Some(Hook::OnDelete);
        }
        found = found.or(value.exists().then_some(Hook::Other));
    }
    found
}
