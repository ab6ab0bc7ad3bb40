//! The fixed sentences that a tenant gets in place of the engine's. Every key that is passed in must be the tenant's.

use crate::model::wording::{kubectl, list, remedy};
use crate::model::{Cause, ObjectKey, Remedy, Text};

pub const ASK: &str = "Ask someone who can see the whole cluster.";
pub const HIDDEN_REASON: &str = "The reason is not shown to this token.";
pub const HIDDEN_USER: &str = "(not shown to this token)";

/// What a tenant may know of the way from one of its objects to the root cause.
pub struct Trail<'a> {
    pub object: &'a ObjectKey,
    pub cause: Cause,
    pub finalizers: &'a [Text],
    pub waits_on: &'a [ObjectKey],
    pub roots: &'a [ObjectKey],
    /// Some root or link is not the tenant's.
    pub leads_outside: bool,
}

impl Trail<'_> {
    /// Clauses on why, with no full stop.
    pub fn reason(&self) -> String {
        self.reason_from(clause(self.cause))
    }

    /// The same, for a delete that has not been made.
    pub fn foreseen_reason(&self, is_certain: bool) -> String {
        match self.cause {
            Cause::FinalizerPending => self.reason_from("nothing shows that its controller will remove its finalizer"),
            Cause::ControllerGone if is_certain => {
                self.reason_from("no controller would be left to remove its finalizer")
            }
            Cause::RbacDenied if is_certain => self.reason_from("its controller would lack a permission that it needs"),
            Cause::ForcedRemoval => self.reason_from("it lacks the finalizer that would start its clean-up"),
            _ if is_certain => self.reason(),
            _ => format!("it may be that {}", self.reason()),
        }
    }

    fn reason_from(&self, first: &str) -> String {
        let mut clauses = vec![first.to_owned()];
        match self.finalizers {
            [] => {}
            [only] => clauses.push(format!("the finalizer is {only}")),
            several => clauses.push(format!("the finalizers are {}", list(several))),
        }
        if !self.waits_on.is_empty() {
            clauses.push(format!("it waits for {}", list(self.waits_on)));
        }
        let further: Vec<_> = self.roots.iter().filter(|root| *root != self.object).collect();
        if !further.iter().copied().eq(self.waits_on) && !further.is_empty() {
            clauses.push(format!("the cause lies with {}", list(further)));
        }
        if self.leads_outside {
            clauses.push("it involves something outside this token's namespaces".to_owned());
        }
        clauses.join("; ")
    }

    /// The command only reads, since what a change would cost may lie outside the tenant's view.
    pub fn remedy(&self) -> Remedy {
        let subject = self.roots.first().unwrap_or(self.object);
        let command = match self.cause {
            Cause::NoController | Cause::FinalizerAbandoned => kubectl("get", subject, "-o yaml --show-managed-fields"),
            Cause::ForcedRemoval | Cause::ForcedNamespace | Cause::LeakedLoadBalancer => {
                kubectl("get", subject, "--ignore-not-found")
            }
            _ => kubectl("describe", subject, ""),
        };
        remedy(if self.leads_outside && self.roots.is_empty() { ASK } else { advice(self.cause) }, command)
    }
}

fn clause(cause: Cause) -> &'static str {
    match cause {
        Cause::WebhookFailing => "a webhook that the deletion needs cannot be called",
        Cause::AdmissionDenied => "admission refuses a request that the deletion needs",
        Cause::EvictionBlocked => "a PodDisruptionBudget allows no eviction",
        Cause::RbacDenied => "its controller lacks a permission that the clean-up needs",
        Cause::QuotaBlockedCleanup => "a quota refuses its clean-up",
        Cause::CleanupJobFailed => "its clean-up Job cannot finish",
        Cause::DiscoveryFailure => {
            "one of the cluster's APIs does not answer, so the namespace's contents cannot be \
                                    listed"
        }
        Cause::NodeUnresponsive => "its node has stopped reporting",
        Cause::InUse => "something still uses it",
        Cause::ControllerCrashing => "its controller keeps crashing",
        Cause::ControllerGone => "no controller is left to remove its finalizer",
        Cause::DependentsRecreated => "its dependents are recreated as fast as they are deleted",
        Cause::WaitingOnDependents => "other objects must be deleted first",
        Cause::CleanupFailing => "its controller reports an error",
        Cause::FinalizerAbandoned => "its controller now uses another finalizer",
        Cause::NoController => "no controller has been seen that removes its finalizer",
        Cause::FinalizerPending => "its controller is running, but has not removed its finalizer",
        Cause::Undetermined => "nothing shows the cause",
        Cause::UnrenderedChild => "it declares a quota, but its namespace or its ResourceQuota does not exist",
        Cause::DepartedMember => "it is charged for a namespace that has left",
        Cause::IdleReservation => "it has no pods, but keeps its reservation",
        Cause::UsageDrift => "it is charged for more than its objects use",
        Cause::HeldByTerminating => "it is charged for objects that are stuck terminating",
        Cause::LeakedLoadBalancer => {
            "it has no finalizer to make its deletion wait until the cloud load balancer is \
                                      deleted"
        }
        Cause::UsageDriven => "what is reserved and what is used add up to more than the budget",
        Cause::CarveOuts => "more is reserved than the budget has",
        Cause::UsageOverHard => "it refuses anything that needs more",
        Cause::NotEnforced => "the limits in its spec are not in its status, so they are not enforced",
        Cause::Superseded => "it was left in place when a newer one replaced it",
        Cause::ForcedRemoval => "a finalizer was taken off by someone other than its controller",
        Cause::ForcedNamespace => "it was finalized before it had been emptied",
        Cause::ResourcesUnspecified => {
            "a container lacks a request or a limit that it requires, and no LimitRange gives one"
        }
        Cause::NoRoomInPool => "its limit was cut because its pool had no room",
        Cause::HeldByPending => "it is charged for pods that cannot start",
        Cause::HeldByFinished => "it is charged for pods or Jobs that have finished",
        Cause::UnusedClaims => "it is charged for claims that no pod mounts",
        Cause::DefaultedResources => "a LimitRange adds its defaults to containers that set no resources",
        Cause::RolloutBlocked => {
            "a rolling update has no room for its extra (surge) pod, and no old pod may stop \
                                  first"
        }
        Cause::QuotaFull => "it is full of running pods and claims that are in use",
    }
}

fn advice(cause: Cause) -> &'static str {
    match cause {
        Cause::WebhookFailing | Cause::DiscoveryFailure | Cause::NodeUnresponsive | Cause::NotEnforced => {
            "Tell whoever runs the cluster."
        }
        Cause::AdmissionDenied => "Read its Events and conditions to see what is refused, and why.",
        Cause::EvictionBlocked => "Give the workload another healthy replica, or loosen the PodDisruptionBudget.",
        Cause::RbacDenied => "Have the controller's permission restored. The deletion then finishes by itself.",
        Cause::QuotaBlockedCleanup => {
            "Make room in the quota, or set the requests that it requires on the clean-up's \
                                       pod."
        }
        Cause::CleanupJobFailed => "Read the Job's Events and its log, and fix what stops it.",
        Cause::InUse => "The deletion finishes when nothing uses it, and any data in it may then be lost.",
        Cause::ControllerCrashing | Cause::ControllerGone => {
            "Its controller must run until the object is gone. Forcing a finalizer off would leave behind whatever it \
             was meant to clean up."
        }
        Cause::DependentsRecreated => "Stop whatever recreates its dependents.",
        Cause::WaitingOnDependents => "Deal with the objects that it waits for, and do not remove its own finalizers.",
        Cause::CleanupFailing => {
            "Fix what its Events and conditions report. The controller then tries again and \
                                  finishes the deletion."
        }
        Cause::FinalizerAbandoned | Cause::NoController => {
            "Find out who owns the finalizer before you remove it. Forcing it off would leave behind whatever it was \
             meant to clean up."
        }
        Cause::FinalizerPending | Cause::Undetermined => {
            "Read its Events and conditions, and then its controller's log."
        }
        Cause::UnrenderedChild => "Its conditions say why it has not been deployed.",
        Cause::DepartedMember => "Ask whoever runs the cluster to have the pool counted again.",
        Cause::IdleReservation => {
            "Its conditions or its owner's Events say why it has no pods. Deleting it frees the reservation."
        }
        Cause::UsageDrift => {
            "The quota controller recounts every five minutes. If this lasts longer, look for a client that repeats a \
             failing request, and tell whoever runs the cluster."
        }
        Cause::HeldByTerminating => "That quota is freed when those deletions finish.",
        Cause::LeakedLoadBalancer => {
            "Have someone look for its load balancer in the cloud. It costs money until it \
                                      is deleted."
        }
        Cause::UsageDriven | Cause::CarveOuts | Cause::UsageOverHard => "Have the limit raised, or ask for less of it.",
        Cause::Superseded => "Compare it with the newer one in its namespace. Both apply until one is removed.",
        Cause::ForcedRemoval => "Look for whatever the finalizer was meant to clean up.",
        Cause::ForcedNamespace => {
            "Whatever was still in the namespace stays in etcd, and reappears if a namespace of \
                                   that name is created."
        }
        Cause::ResourcesUnspecified => "Set the requests and limits that the quota names on every container.",
        Cause::NoRoomInPool => "Have the pool's limit raised, or ask for less of it.",
        Cause::HeldByPending => "Fix what stops the pending pods from starting, or scale their workloads down.",
        Cause::HeldByFinished => "Delete the finished pods and Jobs. Their logs are lost.",
        Cause::UnusedClaims => "Delete the unused claims, but only if nobody needs their data.",
        Cause::DefaultedResources => "Set resources on every container, init containers too.",
        Cause::RolloutBlocked => "Have the limit raised, or raise maxUnavailable so that an old pod stops first.",
        Cause::QuotaFull => "Have the limit raised, or scale something down.",
    }
}
