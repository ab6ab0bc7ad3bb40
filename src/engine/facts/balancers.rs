//! Whether a cloud's controller made a Service's load balancer. On bare metal an allocator does, and nothing can leak.

use std::cell::OnceCell;

use crate::engine::cluster::{Cluster, Object};
use crate::model::{DeletionRole, Resource, Text};
use crate::products;

pub const CLEANUP: &str = "service.kubernetes.io/load-balancer-cleanup";

pub struct Balancers<'a> {
    cluster: &'a Cluster,
    /// The cloud controller that a snapshot's other Services show. It takes a pass over them all.
    cloud: OnceCell<Option<&'a Text>>,
}

impl<'a> Balancers<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, cloud: OnceCell::new() }
    }

    /// A clause that says who gave it its load balancer, if that was a cloud's controller.
    pub fn made_by_cloud(&self, service: &Object) -> Option<String> {
        let program = balancer(service)?;
        if !program.is_empty() {
            return is_clouds(program).then(|| format!("{program} gave it a load balancer"));
        }
        // A writer that drops finalizers may drop `managedFields` too.
        let survey = self.cluster.survey()?;
        if service.uid.is_some_and(|uid| survey.balanced.contains(&uid)) {
            return Some("an Event says that the cloud gave it a load balancer".to_owned());
        }
        let cloud = self.cloud.get_or_init(|| {
            let services = self.cluster.objects().all_of_kind(&Resource::SERVICES).into_iter();
            services
                .flat_map(|other| [balancer(other), other.field_manager(CLEANUP)])
                .flatten()
                .find(|program| is_clouds(program))
        });
        cloud.map(|program| format!("it has an external address, in a cluster where {program} creates load balancers,"))
    }
}

fn balancer(service: &Object) -> Option<&Text> {
    if let DeletionRole::Service { balancer, .. } = service.role()? { balancer.as_ref() } else { None }
}

/// Before clouds had a program of their own, their service controller ran in the controller manager.
fn is_clouds(program: &str) -> bool {
    let known = products::all().finalizer(CLEANUP, &Resource::SERVICES);
    program == "kube-controller-manager" || known.is_some_and(|known| known.is_controller("", program))
}
