//! `phantom_reservation` / `unrendered_child`: a child that has declared a quota, and has had no namespace or no quota
//! for longer than the grace.
//!
//! Admission counts what every child declares, so the reservation turns other tenants away although nothing can use it.
//!
//! Only a source that reaches back to the creation of the child or its namespace proves that it has not rendered. A
//! child that is being deleted still counts, unless its uninstall has taken its namespace away.
//!
//! See <https://github.com/cozystack/cozystack/blob/02a065d393153478cbcd54416c948543fdaa35a9/pkg/registry/apps/application/quota.go>.

use crate::engine::facts::{ledgers, sight};
use crate::engine::pools;
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::wording::{count, kubectl, remedy};
use crate::model::{Cause, Confidence, Finding, FindingKind, GroupKey, Likeness, ObjectKey};

pub const RULE: Rule = Rule {
    id: "unrendered_child",
    kind: FindingKind::PhantomReservation,
    triggers: &[Trigger::Pool],
    needs: Needs::ControllerWrites,
    pending: "reserves quota, but its namespace or ResourceQuota has not been created",
    check,
    describe,
    tracking: Tracking::USUAL,
};

fn check(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Candidate> {
    let object = context.cluster.objects().get(key)?;
    let pools::Reservation { pool, missing, .. } = pools::unrendered_child(context.cluster, context.settings, object)?;
    // Under a parent with no quota nothing is reserved. Where the log does not show the parent, only a refusal does.
    let is_refusing = context.cluster.drift_state(key).is_some_and(|refused| refused.denial_count > 0);
    let (missing, is_unproven) = (missing?, pool.is_none() && !is_refusing);
    // Absence is known only if the log reaches back to before the thing could have been made.
    let namespace_made =
        context.cluster.objects().namespace_state(missing.home()).and_then(|namespace_state| namespace_state.created);
    let listed = sight::listed_at(context.cluster, &missing.resource);
    let rests_on = object.creation().map(|creation| creation.at).max(namespace_made).max(listed)?;
    Some(Candidate { is_unproven, ..Candidate::new(None, context.settings.grace, rests_on) })
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let object = context.cluster.objects().get(key)?;
    let pools::Reservation { amounts, pool, missing, .. } =
        pools::unrendered_child(context.cluster, context.settings, object)?;
    let (missing, parent) = (missing?, &key.namespace);
    let mut summary = match &pool {
        Some(pool) => format!("{key} reserves {amounts} of pool {pool}, but {missing} does not exist."),
        None => format!(
            "{key} declares {amounts}, but {missing} does not exist. That amount is reserved if {parent} has a quota, \
             and the log does not show whether it has."
        ),
    };
    let is_shown = pool.is_some() && !ledgers::may_be_edited_unseen(context.cluster, object);
    let declares = format!("{key} declares a quota of {amounts}");
    let mut evidence = vec![
        object.first.cite(if object.creation().is_some() { format!("created {key}") } else { declares.clone() }),
        object.last_write.cite(declares),
    ];
    evidence.dedup_by_key(|item| item.audit_id.clone());
    let refused = context.cluster.drift_state(key);
    let denials = refused.map_or(0, |refused| refused.denial_count);
    if let Some(latest) = refused.and_then(|refused| refused.denials.back()) {
        let tenants = count(denials, "request");
        summary += &format!(
            " The tenants' API has since refused {tenants} for a new tenant in {parent}, perhaps for lack of that room."
        );
        evidence.push(latest.failure.request.cite("a new tenant was refused, and the log does not say why"));
    }
    let advice = if object.deletion.is_some() {
        "It is being deleted, and its reservation counts until it is gone. Its conditions say what the uninstall is \
         waiting for."
    } else {
        "Its conditions say why it has not been deployed. Fix that. Deleting it would also free the reservation, but \
         destroys its namespace and everything in it."
    };
    let remedy = remedy(advice, kubectl("describe", key, ""));
    Some(Finding {
        group: GroupKey::Collection(Likeness::default()),
        confidence: Confidence::observed_if(is_shown && denials == 0),
        amounts,
        denials,
        evidence,
        ..finding(RULE.kind, Cause::UnrenderedChild, key, summary, remedy)
    })
}
