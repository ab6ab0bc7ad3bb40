//! Which of the reads that a scan could not make keep a gate from passing.

use super::live::Scanned;
use crate::kube_api::advise_grant;
use crate::model::snapshot::{Omission, Omitted};
use crate::model::wording::list;
use crate::model::{BlindSpot, Resource};
use crate::products::holds_credentials;

/// Most findings are about these, or about custom resources. Kubernetes' `view` role may read them all.
const ESSENTIAL: [Resource; 5] =
    [Resource::NAMESPACES, Resource::PODS, Resource::QUOTAS, Resource::CLAIMS, Resource::SERVICES];
/// These APIs serve only figures, and no object that could be deleted.
const METRICS_GROUPS: [&str; 3] = ["metrics.k8s.io", "custom.metrics.k8s.io", "external.metrics.k8s.io"];

impl Scanned {
    /// What the omission hides that a gate on this namespace, or on the whole cluster, cannot do without.
    pub fn needed_of(&self, omission: &Omission, namespace: Option<&str>) -> Option<BlindSpot> {
        let is_needed = |kind: &&Resource| {
            let is_in_scope =
                namespace.is_none() || self.discovery.is_namespaced(kind) || **kind == Resource::NAMESPACES;
            is_in_scope && !holds_credentials(kind) && (ESSENTIAL.contains(kind) || !kind.is_built_in())
        };
        let (kinds, confined_to) = match &omission.reason {
            Omitted::Failed(_) => return Some(omission.blind_spot.clone()),
            Omitted::Undiscovered(versions) => {
                let mut groups = versions.iter().filter_map(|version| version.split('/').next());
                return groups.any(|group| !METRICS_GROUPS.contains(&group)).then(|| omission.blind_spot.clone());
            }
            Omitted::Confined { namespace: only, .. } if namespace == Some(only) => return None,
            Omitted::Confined { kinds, namespace: only } => (kinds, Some(only)),
            Omitted::Forbidden(kinds) => (kinds, None),
        };
        let needed: Vec<_> = kinds.iter().filter(is_needed).collect();
        let (place, remedy) = match confined_to {
            Some(only) => (
                format!(" outside namespace {only}"),
                "Use an account that may, or limit the gate to one namespace with -n.".to_owned(),
            ),
            None => (String::new(), advise_grant(needed.iter().copied())),
        };
        (!needed.is_empty())
            .then(|| BlindSpot { summary: format!("This user may not list {}{place}.", list(needed)), remedy })
    }
}
