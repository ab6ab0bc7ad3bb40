//! A tenant's findings and risks.

use super::Tenant;
use super::words::{HIDDEN_REASON, HIDDEN_USER, Trail};
use crate::model::wording::refusals;
use crate::model::{
    Amounts, Cause, Evidence, Finding, FindingKind, GroupKey, History, Likeness, ObjectKey, QuotaRefusal, Risk,
    RiskCause, Text,
};

impl Tenant<'_> {
    pub(super) fn finding(&self, whole: &Finding) -> Option<Finding> {
        self.retold(whole, "is stuck terminating")
    }

    pub(super) fn forecast(&self, whole: &Finding) -> Option<Finding> {
        self.retold(whole, "is still terminating")
    }

    /// `terminating` is how the state of a deletion is put.
    fn retold(&self, whole: &Finding, terminating: &str) -> Option<Finding> {
        let object = Some(&whole.object).filter(|key| self.owns(key))?;
        let (roots, waits_on) = (self.own_keys(&whole.roots), self.own_keys(&whole.waits_on));
        let has_own_figures = match whole.cause {
            Cause::UsageDriven | Cause::CarveOuts => self.owns_pool(object),
            // These are the figures of a namespace that has left.
            Cause::DepartedMember => false,
            _ => true,
        };
        let (amounts, denials) =
            if has_own_figures { (whole.amounts.clone(), whole.denials) } else { (Amounts::default(), 0) };
        let finalizers = self.finalizers_in(whole);
        let trail = Trail {
            object,
            cause: whole.cause,
            finalizers: &finalizers,
            waits_on: &waits_on,
            roots: &roots,
            leads_outside: !has_own_figures || roots.len() < whole.roots.len() || waits_on.len() < whole.waits_on.len(),
        };
        let summary =
            format!("{object} {}{}: {}.", state(whole.kind, &amounts, terminating), refusals(denials), trail.reason());
        let remedy = trail.remedy();
        let likeness = Likeness { finalizers, user: None, quoted: None };
        let group = match whole.group {
            GroupKey::Object => GroupKey::Object,
            GroupKey::Namespace => GroupKey::Namespace,
            GroupKey::Roots(_) if !roots.is_empty() => GroupKey::Roots(likeness),
            GroupKey::Roots(_) | GroupKey::Collection(_) => GroupKey::Collection(likeness),
        };
        Some(Finding {
            kind: whole.kind,
            cause: whole.cause,
            object: object.clone(),
            roots,
            waits_on,
            amounts,
            denials,
            since: whole.since,
            until: whole.until,
            dismissed: whole.dismissed.as_ref().map(|_| HIDDEN_REASON.into()),
            dismissed_by: self.token_name.filter(|name| whole.dismissed_by.as_ref() == Some(name)).cloned(),
            confidence: whole.confidence,
            summary,
            brief: None,
            remedy,
            evidence: self.first_evidence(whole).into_iter().collect(),
            group,
            // The requests in a history may be on anything.
            history: History {
                due: whole.history.due,
                background: Vec::new(),
                earlier_causes: Vec::new(),
                involved: self.own_keys(&whole.history.involved),
                ending: Vec::new(),
            },
        })
    }

    /// The workload and the figures are of the tenant's own namespace. The user and the pool may not be.
    pub(super) fn refusal(&self, whole: &QuotaRefusal) -> Option<QuotaRefusal> {
        let quota = Some(&whole.quota).filter(|key| self.owns(key))?;
        let roots = self.own_keys(&whole.roots);
        let leads_outside = roots.len() < whole.roots.len();
        let trail =
            Trail { object: quota, cause: whole.cause, finalizers: &[], waits_on: &[], roots: &roots, leads_outside };
        let victim = whole.workload.as_ref().map_or_else(|| "a user's requests".to_owned(), ToString::to_string);
        let lack = if whole.short.is_empty() { String::new() } else { format!(", and is {} short", whole.short) };
        Some(QuotaRefusal {
            quota: quota.clone(),
            workload: whole.workload.clone(),
            user: whole.user.as_ref().and_then(|user| self.user_at(quota, user)),
            since: whole.since,
            last: whole.last,
            count: whole.count,
            needs: whole.needs.clone(),
            short: whole.short.clone(),
            cause: whole.cause,
            phantom: whole.phantom.clone(),
            confidence: whole.confidence,
            summary: format!("{quota} refuses {victim}{lack}: {}.", trail.reason()),
            remedy: trail.remedy(),
            evidence: Vec::new(),
            roots,
        })
    }

    pub(super) fn risk(&self, whole: &Risk) -> Option<Risk> {
        let object = Some(&whole.object).filter(|key| self.owns(key))?;
        let (fate, cause, first) = match whole.cause {
            RiskCause::FinalizerStripped => ("would leak", Cause::ForcedRemoval, whole.evidence.first()),
            // Its evidence may be the clean-up of a like object elsewhere.
            RiskCause::NoRoomForCleanup => ("would hang", Cause::QuotaBlockedCleanup, None),
            // These have one entry for the objects of all tenants.
            RiskCause::ApiUnavailable | RiskCause::ControllerMissing => return None,
        };
        let roots = self.own_keys(&whole.roots);
        let leads_outside = roots.len() < whole.roots.len();
        let trail = Trail { object, cause, finalizers: &[], waits_on: &[], roots: &roots, leads_outside };
        let (summary, remedy) = (format!("Deleting {object} {fate}: {}.", trail.foreseen_reason(true)), trail.remedy());
        let evidence = first.and_then(|item| self.evidence(object, item, format!("{object} lacks its finalizer")));
        Some(Risk {
            cause: whole.cause,
            object: object.clone(),
            roots,
            affected: Some(1),
            since: whole.since,
            confidence: whole.confidence,
            summary,
            remedy,
            evidence: evidence.into_iter().collect(),
        })
    }

    /// `item` must be a request in the namespace of `object`.
    fn evidence(&self, object: &ObjectKey, item: &Evidence, note: String) -> Option<Evidence> {
        self.namespaces.contains(object.home()).then(|| Evidence {
            audit_id: item.audit_id.clone(),
            at: item.at,
            user: self.user_at(object, &item.user).unwrap_or_else(|| HIDDEN_USER.into()),
            note,
        })
    }

    /// Only the first item is known to be a request on the object. Later ones may be on anything.
    fn first_evidence(&self, finding: &Finding) -> Option<Evidence> {
        let (object, first) = (&finding.object, finding.evidence.first()?);
        let note = match finding.cause {
            _ if finding.kind == FindingKind::StuckDeletion => self.start_of_deletion(object, first)?,
            Cause::ForcedRemoval | Cause::ForcedNamespace | Cause::LeakedLoadBalancer => {
                format!("a finalizer was removed from {object}")
            }
            Cause::UnrenderedChild | Cause::Superseded => format!("{object} exists"),
            Cause::HeldByTerminating if !object.is(&crate::model::Resource::QUOTAS) => {
                format!("{object} still reserves quota")
            }
            Cause::UsageDrift | Cause::HeldByTerminating | Cause::UsageOverHard | Cause::NotEnforced => {
                format!("{object} has the figures in this finding")
            }
            _ => return None,
        };
        self.evidence(object, first, note)
    }

    /// A deletion may also have been started from outside, by the delete of its CRD.
    fn start_of_deletion(&self, object: &ObjectKey, first: &Evidence) -> Option<String> {
        if self.deletes_of(object).iter().any(|delete| (delete.at, &delete.actor.user) == (first.at, &first.user)) {
            return Some(format!("deleted {object}"));
        }
        let deletion = self.query.object(object)?.deletion?;
        (deletion.request.is_none() && deletion.requested_at <= first.at)
            .then(|| format!("{object} has a deletionTimestamp"))
    }

    fn finalizers_in(&self, finding: &Finding) -> Vec<Text> {
        // One that waits on others has their likeness.
        if let GroupKey::Roots(likeness) | GroupKey::Collection(likeness) = &finding.group
            && finding.waits_on.is_empty()
            && !likeness.finalizers.is_empty()
        {
            return likeness.finalizers.clone();
        }
        let is_held = finding.kind == FindingKind::StuckDeletion && finding.until.is_none();
        if is_held && finding.waits_on.is_empty() { self.finalizers(&finding.object) } else { Vec::new() }
    }
}

fn state(kind: FindingKind, amounts: &Amounts, terminating: &str) -> String {
    let figures = |preposition| if amounts.is_empty() { String::new() } else { format!(" {preposition} {amounts}") };
    match kind {
        FindingKind::StuckDeletion => terminating.to_owned(),
        FindingKind::PhantomReservation => format!("has a phantom reservation{}", figures("of")),
        FindingKind::Overcommit => format!("is over its limit{}", figures("by")),
        FindingKind::StaleQuota if amounts.is_empty() => "is out of date".to_owned(),
        FindingKind::StaleQuota => format!("is out of date, and exceeded by {amounts}"),
        FindingKind::QuotaRefusal => format!("refuses work{}", figures("for lack of")),
        FindingKind::FinalizerBypassed => "was deleted without its clean-up".to_owned(),
    }
}
