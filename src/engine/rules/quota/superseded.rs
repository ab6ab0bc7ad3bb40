//! `stale_quota` / `superseded`: a ResourceQuota or LimitRange left in place beside its successor.
//!
//! An operator stamps quotas into a namespace by its labels, the labels change, and it stamps new ones without
//! removing the old. Every quota binds, so the lowest still wins. Several quotas are also made on purpose, so all of
//! this must hold: one creator, the same scopes and keys, a change to the namespace shortly before the successor, and
//! no write to the old one by its creator since.
//!
//! See <https://kubernetes.io/docs/concepts/policy/resource-quotas/>.

use std::sync::Arc;

use crate::engine::cluster::{Link, Object};
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::wording::{kubectl, remedy, user};
use crate::model::{
    Amounts, Cause, Detail, Duration, Finding, FindingKind, GroupKey, ObjectKey, Request, Resource, Scope, Time, Uid,
};

/// A successor that comes later than this after the change has some other reason.
const MAX_REACTION: Duration = Duration::minutes(15);

pub const RULE: Rule = Rule {
    id: "superseded",
    kind: FindingKind::StaleQuota,
    triggers: &[Trigger::Namespace(Resource::QUOTAS), Trigger::Namespace(Resource::LIMIT_RANGES)],
    needs: Needs::ControllerWritesUnless(cannot_go_unseen),
    pending: "has been replaced by a newer one, and is still in place",
    check,
    describe,
    tracking: Tracking::USUAL,
};

fn check(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Candidate> {
    let (successor, _) = successors(context, context.cluster.objects().get(key)?).min_by_key(|(it, _)| it.first.at)?;
    Some(Candidate::new(Some(successor.first.at), context.settings.grace, successor.first.at))
}

/// Its creator is logged, but it would go unseen with an owner or with its namespace.
fn cannot_go_unseen(context: &RuleContext<'_>, key: &ObjectKey, _: Time) -> bool {
    let objects = context.cluster.objects();
    objects.get(key).is_some_and(|quota| quota.owners.is_empty())
        && objects.get(&ObjectKey::namespace_named(&key.namespace)).is_some_and(|it| it.deletion.is_none())
}

fn limits(object: &Object) -> Option<(&Amounts, &[Scope])> {
    match object.detail.as_ref()? {
        Detail::Quota(quota) => Some((&quota.declared, &quota.scopes)),
        Detail::LimitRange(limits) => Some((limits, &[])),
        _ => None,
    }
}

/// The objects that have replaced `old`, each with the change to the namespace that it followed.
fn successors<'a>(
    context: &'a RuleContext<'_>,
    old: &'a Object,
) -> impl Iterator<Item = (&'a Object, &'a Arc<Request>)> {
    let followers = context.cluster.objects().linked(&Link::FollowsChangeTo(Uid::of(&old.key.namespace)));
    let siblings = followers.filter(|new| new.key.is(&old.key.resource) && new.key.namespace == old.key.namespace);
    siblings.filter_map(move |new| {
        let (change, made, replaced) = (new.extras().follows.as_ref()?, old.creation()?, new.creation()?);
        let ((old_limits, old_scopes), (new_limits, new_scopes)) = (limits(old)?, limits(new)?);
        let is_alike = old_scopes == new_scopes && old_limits.has_names_of(new_limits);
        let is_reaction = made.actor.user == replaced.actor.user && replaced.at - change.at <= MAX_REACTION;
        let is_abandoned =
            made.began < change.began && old.extras().renewed < Some(change.began) && old.deletion.is_none();
        (is_alike && is_reaction && is_abandoned).then_some((new, change))
    })
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let old = context.cluster.objects().get(key)?;
    let (new, change) = successors(context, old).max_by_key(|(it, _)| it.first.at)?;
    let newer = limits(new)?.0;
    let stricter: Amounts = limits(old)?
        .0
        .iter()
        .filter(|(name, limit)| match name.split('.').nth(1) {
            _ if old.quota().is_some() => *limit < newer.get_or_zero(name),
            Some("min") => *limit > newer.get_or_zero(name),
            Some("max" | "maxLimitRequestRatio") => *limit < newer.get_or_zero(name),
            // Of two defaults, either may be applied.
            _ => *limit != newer.get_or_zero(name),
        })
        .map(|(name, limit)| (name.clone(), limit))
        .collect();
    let effect = if stricter.is_empty() {
        "is no stricter than the new one".to_owned()
    } else {
        format!("still limits the namespace to {stricter}")
    };
    let summary = format!(
        "{key} was left in place by {} after {} replaced it, and {effect}.",
        user(&old.first.actor.user),
        new.key.name
    );
    let advice =
        format!("Delete the old one. That lifts its limits, leaves {} in force and affects no workload.", new.key.name);
    let evidence = vec![
        old.first.cite_deed(format!("created {key}"), format!("{key} exists")),
        change.cite(format!("the labels or annotations of namespace {} changed", key.namespace)),
        new.first.cite_deed(format!("created {}", new.key), format!("{} exists", new.key)),
    ];
    let remedy = remedy(advice, kubectl("delete", key, ""));
    Some(Finding {
        group: GroupKey::Namespace,
        evidence,
        brief: Some(effect),
        ..finding(RULE.kind, Cause::Superseded, key, summary, remedy)
    })
}
