//! Whether manifests would be admitted to a namespace, and their controllers' pods after them.
//!
//! 1. `limits` gathers the quotas and LimitRanges that would be in force.
//! 2. `pod` and `claim` give each pod and claim its defaults, and `limit_range` checks them.
//! 3. `demand` says what each manifest adds and replaces, and `rollout` in which steps.
//! 4. `room` holds all the demands against each key of each quota.

mod claim;
mod daemon_set;
mod demand;
mod limit_range;
mod limits;
mod pod;
mod rollout;
mod room;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::Serialize;

use self::limits::Limits;
use super::Pool;
use super::cluster::Cluster;
use super::facts::sight;
use crate::model::figures::ManifestFigures;
use crate::model::wording::{kubectl, remedy};
use crate::model::{Amounts, BlindSpot, ObjectKey, Remedy, Resource, Text, Verdict};

/// The answer for one namespace. It names nothing of any other.
#[derive(Default)]
pub struct NamespaceFit {
    pub namespace: Text,
    pub problems: Vec<FitProblem>,
    /// The quotas that the manifests ask anything of.
    pub quotas: Vec<QuotaFit>,
    /// The objects of the manifests.
    pub objects: BTreeSet<ObjectKey>,
    /// What the answer takes on trust, in sentences.
    pub assumes: Vec<String>,
    pub blind_spots: Vec<BlindSpot>,
}

pub struct FitProblem {
    pub verdict: Verdict,
    pub cause: FitCause,
    /// What would be refused, or have its pods refused.
    pub objects: Vec<ObjectKey>,
    /// What refuses them.
    pub root: ObjectKey,
    pub summary: String,
    pub remedy: Remedy,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FitCause {
    QuotaFull,
    RolloutBlocked,
    ResourcesUnspecified,
    LimitRangeViolated,
    ResourcesInvalid,
    NamespaceTerminating,
}

/// Each column has the keys that the manifests ask for. All but `hard` lack those whose usage is not known.
#[derive(Serialize)]
pub struct QuotaFit {
    pub quota: ObjectKey,
    pub hard: Amounts,
    pub used: Amounts,
    /// The lowest limit with which everything is sure to get through.
    pub needs: Amounts,
    /// The usage with every rollout at its full surge.
    pub peak: Amounts,
    /// The usage once every rollout has ended.
    pub after: Amounts,
    /// How far `needs` is above `hard`.
    pub shortfall: Amounts,
}

impl NamespaceFit {
    pub fn verdict(&self) -> Verdict {
        let doubt = if self.blind_spots.is_empty() { Verdict::Clear } else { Verdict::Unknown };
        self.problems.iter().map(|problem| problem.verdict).fold(doubt, Verdict::max)
    }

    /// Notes something unseen that may also undo the problems that have been found.
    pub fn doubt_all(&mut self, spot: BlindSpot) {
        self.problems.iter_mut().for_each(|problem| problem.verdict = Verdict::Unknown);
        self.doubt(spot);
    }

    fn doubt(&mut self, spot: BlindSpot) {
        if !self.blind_spots.contains(&spot) {
            self.blind_spots.push(spot);
        }
    }
}

pub(super) fn judge(
    cluster: &Cluster,
    pools: &[Pool],
    namespace: &Text,
    manifests: &[&ManifestFigures],
) -> NamespaceFit {
    let mut fit = NamespaceFit { namespace: namespace.clone(), ..NamespaceFit::default() };
    let manifests = with_keys(cluster, namespace, manifests);
    fit.objects = manifests.iter().map(|(key, _)| key.clone()).collect();
    let limits = Limits::new(cluster, namespace, &manifests);
    let demands: Vec<_> =
        manifests.iter().flat_map(|(key, figures)| demand::of(&limits, key, figures, &mut fit)).collect();
    for quota in &limits.quotas {
        room::judge(&limits, quota, &demands, &mut fit);
    }
    for pool in pools.iter().filter(|pool| pool.refuses_by_usage() && pool.members.contains(namespace)) {
        room::doubt_pool(pool, &demands, &mut fit);
    }
    check_namespace(&limits, &mut fit);
    fit
}

/// Of two manifests for one object, the later one counts.
fn with_keys<'a>(
    cluster: &Cluster,
    namespace: &str,
    manifests: &[&'a ManifestFigures],
) -> Vec<(ObjectKey, &'a ManifestFigures)> {
    let (mut keyed, mut seen) = (Vec::new(), BTreeSet::new());
    for figures in manifests.iter().rev() {
        let known = cluster.objects().resource_of(&figures.group, &figures.kind).cloned();
        let resource = known.unwrap_or_else(|| Resource::guess(&figures.group, &figures.kind));
        let home = if resource == Resource::NAMESPACES { "" } else { namespace };
        let key = resource.named(home, &figures.name);
        if seen.insert(key.clone()) || figures.is_recreated {
            keyed.push((key, *figures));
        }
    }
    keyed.reverse();
    keyed
}

fn check_namespace(limits: &Limits<'_>, fit: &mut NamespaceFit) {
    let (cluster, key) = (limits.cluster, ObjectKey::namespace_named(limits.namespace));
    let exists = sight::exists(cluster, &key);
    if exists.is_no() && fit.objects.contains(&key) {
        fit.assumes.push(format!("No controller adds a quota or a LimitRange to the new {key}."));
    } else if exists.is_no() {
        fit.doubt(BlindSpot {
            summary: format!("There is no {key} yet, so kubelimbo cannot tell which quotas it will have."),
            remedy: "Check --namespace, or add the Namespace to the manifests.".to_owned(),
        });
    } else if !limits.knows_all(&Resource::QUOTAS) {
        fit.doubt(limits.unseen(&Resource::QUOTAS, "whether one would refuse the manifests"));
    }
    if exists.yes().is_some_and(|namespace| namespace.deletion.is_some()) {
        fit.problems.push(FitProblem {
            verdict: Verdict::Blocked,
            cause: FitCause::NamespaceTerminating,
            objects: fit.objects.iter().cloned().collect(),
            summary: format!("{key} is terminating, so nothing new can be created in it."),
            remedy: remedy("Wait until it is gone, and create it again.", kubectl("describe", &key, "")),
            root: key,
        });
    }
}
