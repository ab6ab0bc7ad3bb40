//! Evaluates OpenShift's ClusterResourceQuotas.
//!
//! One is a budget for the namespaces that match both its label selector and its annotations. Its status lists what
//! each of them is charged, and admission refuses by the total of that list.

use super::{Pool, StaleLedger, System, selected};
use crate::engine::cluster::{Cluster, Object};
use crate::model::quota_systems::openshift::{NAME, QUOTAS};
use crate::model::settings::Settings;
use crate::model::{ObjectKey, Text};

const ADVICE: &str = "Check that cluster-policy-controller is running, in the kube-controller-manager pods. It drops \
                      the stale entry when it next syncs this quota, which affects no workload.";

pub struct OpenShift;

impl System for OpenShift {
    fn concerned_with(&self, cluster: &Cluster, name: &Text) -> Vec<ObjectKey> {
        selected::concerned_with(cluster, &QUOTAS, name)
    }

    fn size(&self, cluster: &Cluster, key: &ObjectKey) -> usize {
        selected::size(cluster, key)
    }

    fn pools(&self, cluster: &Cluster, _: &Settings, key: &ObjectKey) -> Vec<Pool> {
        cluster.objects().get(key).and_then(|object| selected::shared_pool(cluster, NAME, object)).into_iter().collect()
    }

    fn stale_ledger(&self, cluster: &Cluster, object: &Object) -> Option<StaleLedger> {
        selected::stale_ledger(cluster, object, ADVICE)
    }
}
