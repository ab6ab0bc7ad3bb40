//! Words what stalls the quota controller, for the rules that find its work undone.

use crate::engine::cluster::quota::controller::ControllerState;
use crate::engine::rules::RuleContext;
use crate::model::wording::{kubectl, remedy};
use crate::model::{Confidence, Evidence, Finding, GroupKey, Likeness, ObjectKey, Remedy, Resource, Time};

pub struct Stall {
    root: ObjectKey,
    /// A clause, as in "no quota has been recounted since, and ...".
    reason: String,
    remedy: Remedy,
    evidence: Evidence,
    confidence: Confidence,
}

/// This is `None` if the controller has written any quota since then, or if nothing shows what holds it up.
pub fn since(context: &RuleContext<'_>, since: Time) -> Option<Stall> {
    match context.cluster.quota_controller_since(since) {
        ControllerState::CannotList(failure) => {
            let kind = &failure.error.target.resource;
            let root = Resource::CRDS.named("", &kind.to_string());
            let advice = "The quota controller does not start until it can list every kind. Repair the conversion \
                          webhook of this CRD. Every quota is then recounted, which affects no workload.";
            Some(Stall {
                reason: format!("the controller manager cannot list {kind}, whose conversion webhook fails"),
                remedy: remedy(advice, kubectl("get", &root, "-o jsonpath='{.spec.conversion}'")),
                evidence: failure.request.cite(failure.error.message.as_str()),
                // The log shows the failure and the silence, but not that the controller is waiting for this kind.
                confidence: Confidence::Inferred,
                root,
            })
        }
        ControllerState::NotLeading(last_renewal) => {
            let root = Resource::LEASES.named("kube-system", "kube-controller-manager");
            let advice = "Bring kube-controller-manager back. It then recounts every quota, which affects no workload.";
            Some(Stall {
                reason: "the controller manager has stopped renewing its Lease".to_owned(),
                remedy: remedy(advice, kubectl("get", &root, "-o yaml")),
                evidence: last_renewal.cite("kube-controller-manager renewed its Lease for the last time"),
                confidence: Confidence::Observed,
                root,
            })
        }
        ControllerState::Recounting | ControllerState::Quiet | ControllerState::Unknown => None,
    }
}

impl Stall {
    /// Makes this the finding's root.
    pub fn explain(self, mut finding: Finding) -> Finding {
        finding.evidence.push(self.evidence);
        Finding {
            summary: format!("{} No quota has been recounted since, and {}.", finding.summary, self.reason),
            roots: vec![self.root],
            remedy: self.remedy,
            confidence: finding.confidence.max(self.confidence),
            group: GroupKey::Roots(Likeness::default()),
            ..finding
        }
    }
}

/// What to do about a controller that has left its work undone for no visible reason.
pub fn remedy_for_silence() -> Remedy {
    let advice = "The log does not show why the quota controller has not corrected this. Read \
                  kube-controller-manager's log, and check that its resourcequota controller is enabled. On a managed \
                  cluster, ask the provider.";
    remedy(advice, "kubectl -n kube-system logs -l component=kube-controller-manager --tail=200".to_owned())
}
