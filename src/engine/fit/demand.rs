//! What each manifest would add to a namespace, and what it would replace.
//!
//! A Deployment needs its replicas and one more ReplicaSet. A StatefulSet or a DaemonSet needs a ControllerRevision,
//! and the former also each templated claim that does not exist. A Job needs as many pods as it runs at once, and a
//! CronJob one run. A Service or a claim needs what it grows by. A manifest with no `replicas` keeps the pods that it
//! has.

use std::collections::BTreeSet;

use super::limits::Limits;
use super::rollout::{Mix, Rollout};
use super::{NamespaceFit, claim, daemon_set, pod};
use crate::engine::cluster::{Link, Object, QuotaKey, selects};
use crate::model::figures::{ClaimFigures, ManifestFigures, PodFigures, Shape, UpdateStrategy, WorkloadFigures};
use crate::model::{Amounts, BlindSpot, Charge, ObjectKey, Phase, Quantity, Resource, Scope, Traits};

/// Objects that come and go together, such as a pod and the claims of its ephemeral volumes.
#[derive(Clone, Default)]
pub struct Unit(Vec<(Resource, Charge)>);

impl Unit {
    fn of(resource: &Resource, charge: Charge) -> Self {
        Self(vec![(resource.clone(), charge)])
    }

    /// What it adds to one key of a quota with these scopes.
    pub fn share(&self, key: &QuotaKey, scopes: &[Scope]) -> Quantity {
        let counted = self
            .0
            .iter()
            .filter(|(resource, charge)| *resource == key.resource && selects(scopes, resource, &charge.traits));
        counted
            .map(|(_, charge)| key.amount.as_ref().map_or(Quantity::whole(1), |name| charge.amounts.get_or_zero(name)))
            .sum()
    }
}

/// One kind of thing that a manifest brings about.
pub struct Demand {
    /// The object of the manifest.
    pub object: ObjectKey,
    /// What one new unit is called.
    pub noun: String,
    pub new: Unit,
    /// What it replaces, with those that would stay longest first.
    pub old: Vec<Unit>,
    /// The course that takes the least room, and the one that takes the most. They differ where the controllers race,
    /// or where something cannot be seen.
    pub best: Rollout,
    pub worst: Rollout,
    /// What cannot be seen. It matters only if the worst course does not fit.
    pub doubt: Option<BlindSpot>,
    /// The apply itself makes or changes it, so nothing tries again after a refusal.
    pub is_direct: bool,
}

impl Demand {
    fn new(object: &ObjectKey, noun: impl Into<String>, new: Unit, rollout: Rollout) -> Self {
        let (object, noun, best) = (object.clone(), noun.into(), rollout.clone());
        Self { object, noun, new, old: Vec::new(), best, worst: rollout, doubt: None, is_direct: false }
    }

    /// A controller makes one object that a quota can only count.
    fn of_one(object: &ObjectKey, resource: &Resource) -> Self {
        Self::new(object, resource.singular(), Unit::of(resource, Charge::default()), Rollout::adding(1))
    }

    /// All that it adds may exist already, unless every object of this kind is known.
    fn unless_unseen(self, limits: &Limits<'_>, resource: &Resource) -> Self {
        if limits.knows_all(resource) {
            return self;
        }
        let doubt = limits.unseen(resource, "how much of what the manifests ask for is already running");
        let end = Mix { old: i64::try_from(self.old.len()).unwrap_or(0), new: 0 };
        Self { best: Rollout { end, ..Rollout::default() }, doubt: Some(doubt), ..self }
    }
}

pub fn of(limits: &Limits<'_>, key: &ObjectKey, figures: &ManifestFigures, fit: &mut NamespaceFit) -> Vec<Demand> {
    let existing = limits.cluster.objects().get(key);
    let before = existing.map(|object| object.charge().map_or_else(Charge::default, |charge| Charge::clone(charge)));
    // An apply cannot change what a pod or a Job asks for.
    let is_fixed = existing.is_some() && !figures.is_recreated && (key.is(&Resource::PODS) || key.is(&Resource::JOBS));
    let (charge, mut made) = match (&figures.shape, &before) {
        _ if is_fixed => return Vec::new(),
        (Shape::Charged(amounts), _) => (Charge { amounts: amounts.clone(), traits: Traits::default() }, Vec::new()),
        (Shape::Claim(figures), Some(before)) => (claim::resize(limits, key, figures, before, fit), Vec::new()),
        (Shape::Claim(figures), None) => (claim::admit(limits, key, figures, fit), Vec::new()),
        (Shape::Pod(figures), _) => {
            let claims =
                Demand::new(key, "set of claims", ephemeral_claims(limits, key, figures, fit), Rollout::adding(1));
            (pod::admit(limits, key, figures, fit), vec![claims.unless_unseen(limits, &Resource::PODS)])
        }
        (Shape::Workload(workload), _) => (Charge::default(), of_workload(limits, key, workload, fit)),
        (Shape::Counted | Shape::Quota { .. } | Shape::LimitRange(_), _) => (Charge::default(), Vec::new()),
    };
    let own = Demand::new(key, key.resource.singular(), Unit::of(&key.resource, charge), Rollout::adding(1));
    let own = match before.zip(existing) {
        Some((before, object)) => {
            let charged = if object.is_spent() { Charge { amounts: Amounts::default(), ..before } } else { before };
            Demand { old: vec![Unit::of(&key.resource, charged)], ..own }
        }
        None => own.unless_unseen(limits, &key.resource),
    };
    made.insert(0, Demand { is_direct: true, ..own });
    made
}

fn of_workload(
    limits: &Limits<'_>,
    key: &ObjectKey,
    workload: &WorkloadFigures,
    fit: &mut NamespaceFit,
) -> Vec<Demand> {
    let (existing, is_paused) =
        (limits.cluster.objects().get(key), matches!(workload.strategy, UpdateStrategy::Paused));
    let old = existing.map_or_else(Vec::new, |object| old_pods(limits, object));
    let running = i64::try_from(old.len()).unwrap_or(i64::MAX);
    let wanted = wanted_pods(limits, key, workload, running, fit);
    let rollout = |old| Rollout::new(workload.strategy, old, wanted, key.is(&Resource::DAEMON_SETS));
    let mut best = rollout(running);
    // A Deployment that grows scales its old ReplicaSet first, and that races the new one for the room.
    let may_regrow = key.is(&Resource::DEPLOYMENTS) && running > 0 && wanted > running;
    let mut worst = if may_regrow { rollout(wanted) } else { best.clone() };

    let mut new = Unit::default();
    if !worst.steps.is_empty() {
        new = ephemeral_claims(limits, key, &workload.pod, fit);
        new.0.push((Resource::PODS, pod::admit(limits, key, &workload.pod, fit)));
    } else if worst.end.old > running {
        // It grows by its old template alone. That is not kept, so a pod that exists stands for it.
        new = old.first().cloned().unwrap_or_default();
        best = Rollout::new(UpdateStrategy::OnDelete, running, wanted, false);
        worst = best.clone();
    }
    let is_cron_job = key.resource.plural == "cronjobs";
    let mut pods = Demand { old, best, worst, ..Demand::new(key, "pod", new, Rollout::default()) };
    let is_replacing = running > 0 && pods.best.end.old < running.min(wanted) && !is_cron_job;
    if is_replacing && limits.any_limit(&Resource::PODS, |_, _| true) {
        fit.assumes
            .push(format!("The pod template of {key} changes, so its pods are replaced. The new ones become ready."));
    }
    let mut demands = Vec::new();
    if !is_paused {
        demands.extend(revision(limits, key, workload));
        demands.extend(is_cron_job.then(|| Demand::of_one(key, &Resource::JOBS)));
    }
    if is_cron_job {
        // A run may or may not meet another CronJob's, so it is not sure to keep its room.
        pods.best.end = Mix::default();
    }
    demands.extend(
        workload
            .claim_templates
            .iter()
            .filter_map(|template| templated_claims(limits, key, workload, template, wanted, fit)),
    );
    let is_surely_new = existing.is_none() && limits.knows_all(&key.resource);
    let unseen = if existing.is_some() { &Resource::PODS } else { &key.resource };
    demands.push(if is_surely_new { pods } else { pods.unless_unseen(limits, unseen) });
    demands
}

fn wanted_pods(
    limits: &Limits<'_>,
    key: &ObjectKey,
    workload: &WorkloadFigures,
    running: i64,
    fit: &mut NamespaceFit,
) -> i64 {
    let on_nodes = workload.placement.as_ref().and_then(|placement| daemon_set::count_nodes(limits.cluster, placement));
    if let Some(wanted) = on_nodes.or(workload.replicas.map(i64::from)) {
        return wanted;
    }
    if running > 0 {
        fit.assumes.push(format!("The number of pods of {key} stays at {running}."));
    } else if workload.placement.is_some() && limits.any_limit(&Resource::PODS, |_, _| true) {
        fit.doubt(BlindSpot {
            summary: format!("It is not known how many nodes {key} would run on, so it is counted for one."),
            remedy: "Run this as a user who can list nodes, and choose the nodes by labels alone.".to_owned(),
        });
    }
    running.max(1)
}

/// The pods that are charged for a workload and are not on their way out. A controller removes those that do not run
/// first, and a StatefulSet then those with the highest ordinals.
fn old_pods<'a>(limits: &Limits<'a>, workload: &Object) -> Vec<Unit> {
    let objects = limits.cluster.objects();
    let owned = |owner: &Object| owner.uid.into_iter().flat_map(move |uid| objects.linked(&Link::OwnedBy(uid)));
    let dependents = owned(workload).flat_map(|child| owned(child).chain([child]));
    let mut pods: Vec<_> = objects.linked(&Link::PartOf(workload.key.clone())).chain(dependents).collect();
    pods.retain(|object| object.pod().is_some() && object.deletion.is_none() && !object.is_spent());
    pods.sort_by_key(|object| {
        (object.pod().is_none_or(|pod| pod.phase != Phase::Running), object.key.name.len(), &object.key)
    });
    pods.dedup_by_key(|object| object.key.clone());
    let unit = |pod: &'a Object| {
        let parts = owned(pod).filter(|object| object.key.is(&Resource::CLAIMS)).chain([pod]);
        Unit(parts.filter_map(|object| Some((object.key.resource.clone(), Charge::clone(object.charge()?)))).collect())
    };
    pods.into_iter().map(unit).collect()
}

fn ephemeral_claims(limits: &Limits<'_>, key: &ObjectKey, pod: &PodFigures, fit: &mut NamespaceFit) -> Unit {
    Unit(pod.claims.iter().map(|figures| (Resource::CLAIMS, claim::admit(limits, key, figures, fit))).collect())
}

/// The ReplicaSet or ControllerRevision of the new template. It is made before the oldest one is removed.
fn revision(limits: &Limits<'_>, key: &ObjectKey, workload: &WorkloadFigures) -> Option<Demand> {
    let resource = match key.resource.plural.as_str() {
        "deployments" => Resource::REPLICA_SETS,
        "statefulsets" | "daemonsets" => Resource::new("apps", "controllerrevisions"),
        _ => return None,
    };
    let objects = limits.cluster.objects();
    let owned =
        objects.get(key).and_then(|object| object.uid).into_iter().flat_map(|uid| objects.linked(&Link::OwnedBy(uid)));
    let mut demand = Demand::of_one(key, &resource);
    if owned.filter(|object| object.key.is(&resource)).count() > workload.history_limit as usize {
        (demand.best.end, demand.worst.end) = (Mix::default(), Mix::default());
    }
    Some(demand)
}

/// A StatefulSet makes a claim for each ordinal that has none, and never changes or removes one that is there.
fn templated_claims(
    limits: &Limits<'_>,
    key: &ObjectKey,
    workload: &WorkloadFigures,
    template: &ClaimFigures,
    wanted: i64,
    fit: &mut NamespaceFit,
) -> Option<Demand> {
    let (prefix, first) = (format!("{}-{}-", template.name, key.name), i64::from(workload.first_ordinal));
    let ordinals =
        limits.existing(&Resource::CLAIMS).filter_map(|claim| claim.key.name.strip_prefix(&prefix)?.parse().ok());
    let present: BTreeSet<i64> = ordinals.filter(|ordinal| (first..first + wanted).contains(ordinal)).collect();
    let missing = Some(wanted - i64::try_from(present.len()).ok()?).filter(|missing| *missing > 0)?;
    let new = Unit::of(&Resource::CLAIMS, claim::admit(limits, key, template, fit));
    Some(Demand::new(key, "claim", new, Rollout::adding(missing)).unless_unseen(limits, &Resource::CLAIMS))
}
