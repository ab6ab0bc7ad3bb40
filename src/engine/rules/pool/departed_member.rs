//! `phantom_reservation` / `departed_member`: a pool whose ledger has charged for longer than the grace for a namespace
//! that was deleted or has moved out.
//!
//! Admission goes by the ledger, so the members that remain are refused room that is free.
//!
//! For an example, see <https://github.com/rancher/rancher/issues/15521>.

use crate::engine::pools::{self, Departed, DepartureKind};
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::wording::{kubectl, list, remedy};
use crate::model::{Cause, Confidence, Finding, FindingKind, ObjectKey};

const MAX_CITED: usize = 3;

pub const RULE: Rule = Rule {
    id: "departed_member",
    kind: FindingKind::PhantomReservation,
    triggers: &[Trigger::Pool],
    needs: Needs::ControllerWrites,
    pending: "is still charged for a namespace that has left it",
    check,
    describe,
    tracking: Tracking { throttle: |context, key| pools::period(context.cluster, key), ..Tracking::USUAL },
};

fn check(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Candidate> {
    // A pool that is being deleted is no longer kept up.
    let object = context.cluster.objects().get(key).filter(|object| object.deletion.is_none())?;
    let stale = pools::stale_ledger(context.cluster, object)?;
    Some(Candidate::new(None, context.settings.grace, stale.known_since))
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let object = context.cluster.objects().get(key)?;
    let stale = pools::stale_ledger(context.cluster, object)?;
    let (amounts, departed) = (stale.amounts, stale.departed);
    let who = list(departed.iter().map(|it| format!("{} ({})", it.namespace, kind(it))));
    let who = format!("namespace{} {who}", if departed.len() == 1 { "" } else { "s" });
    let summary = if stale.is_itemised {
        format!("{key} is still charged {amounts} for {who}.")
    } else if departed.is_empty() {
        format!(
            "{key} is charged {amounts} more than its namespaces account for. A namespace may have left it before the \
             log began."
        )
    } else {
        format!("{key} is charged {amounts} more than its namespaces account for, after losing {who}.")
    };
    let mut evidence = vec![object.last_write.cite(format!("{key} counts {amounts} more than its namespaces use"))];
    let cite =
        |it: &Departed| Some(it.request.as_ref()?.cite(format!("namespace {} left it ({})", it.namespace, kind(it))));
    evidence.extend(departed.iter().filter_map(cite).take(MAX_CITED));
    let confidence = Confidence::observed_if(departed.iter().any(|it| it.kind != DepartureKind::Unlisted));
    let remedy = remedy(stale.advice, kubectl("get", key, "-o yaml"));
    Some(Finding { amounts, evidence, confidence, ..finding(RULE.kind, Cause::DepartedMember, key, summary, remedy) })
}

fn kind(departed: &Departed) -> &'static str {
    match departed.kind {
        DepartureKind::Deleted => "deleted",
        DepartureKind::Moved => "moved out",
        DepartureKind::Unlisted => "does not exist",
    }
}
