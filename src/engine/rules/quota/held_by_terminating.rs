//! `phantom_reservation` / `held_by_terminating`: a ResourceQuota that is charged for stuck deletions.
//!
//! An object is charged until it is gone, so the replacement of one that is stuck may be refused.
//! A claim that is `in_use` is left out: someone really is using what it is charged for.
//!
//! See `QuotaV1Pod` in <https://github.com/kubernetes/kubernetes/blob/master/pkg/quota/v1/evaluator/core/pods.go>.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::cluster::{Object, QuotaKey};
use crate::engine::facts::sight;
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::wording::{list, refusals};
use crate::model::{
    Amounts, Cause, Confidence, Duration, Finding, FindingKind, GroupKey, Likeness, ObjectKey, Quota, Resource, Text,
};

/// A claim whose last user has just gone is no longer `in_use`, and is about to go too.
const SETTLING: Duration = Duration::seconds(2);
const MAX_CITED: usize = 3;
/// With more stuck deletions than this in a namespace, adding up what they hold is too costly to do on every change.
const MAX_UNTHROTTLED: usize = 100;
/// It is then done once in the time that it would take at this rate.
const OBJECTS_PER_SECOND: usize = 16;

pub const RULE: Rule = Rule {
    id: "held_by_terminating",
    kind: FindingKind::PhantomReservation,
    triggers: &[Trigger::Namespace(Resource::QUOTAS), Trigger::HeldQuota(Resource::QUOTAS)],
    needs: Needs::ControllerWrites,
    pending: "is charged for objects that are stuck terminating",
    check,
    describe,
    tracking: Tracking { throttle, ..Tracking::USUAL },
};

fn throttle(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Duration> {
    let stuck = context.holding_quota.get(&key.namespace)?.len();
    (stuck > MAX_UNTHROTTLED).then(|| Duration::seconds((stuck / OBJECTS_PER_SECOND).next_power_of_two() as i64))
}

fn check(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Candidate> {
    let stuck = context.holding_quota.get(&key.namespace)?;
    charges(context, stuck, key, context.cluster.objects().get(key)?.quota()?).next()?;
    let must_last = if sight::sees_time_pass(context.cluster) { SETTLING } else { Duration::ZERO };
    Some(Candidate::new(None, must_last, context.now))
}

/// Each stuck object that the quota counts, and what it adds.
fn charges<'a>(
    context: &'a RuleContext<'_>,
    stuck: &'a BTreeSet<ObjectKey>,
    key: &'a ObjectKey,
    quota: &'a Quota,
) -> impl Iterator<Item = (&'a Object, Amounts)> {
    let mut quota_keys: BTreeMap<Resource, Vec<(&Text, QuotaKey)>> = BTreeMap::new();
    for (name, quota_key) in quota.hard.names().filter_map(|name| Some((name, QuotaKey::of(name)?))) {
        quota_keys.entry(quota_key.resource.clone()).or_default().push((name, quota_key));
    }
    quota_keys.into_iter().flat_map(move |(resource, quota_keys)| {
        let first = resource.named(&key.namespace, "");
        let keys = stuck.range(first.clone()..).take_while(move |key| key.resource == first.resource);
        keys.filter_map(|key| context.cluster.objects().get(key)).filter_map(move |object| {
            let shares =
                quota_keys.iter().map(|(name, quota_key)| ((*name).clone(), quota_key.share_of(object, &quota.scopes)));
            Some((object, shares.collect::<Amounts>().positive())).filter(|(_, amounts)| !amounts.is_empty())
        })
    })
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let object = context.cluster.objects().get(key)?;
    let held: Vec<_> = charges(context, context.holding_quota.get(&key.namespace)?, key, object.quota()?).collect();
    let mut amounts = Amounts::default();
    for (_, share) in &held {
        amounts.add_all(share);
    }
    let waits_on: Vec<_> = held.iter().map(|(object, _)| object.key.clone()).collect();
    let diagnoses: Vec<_> = held.iter().filter_map(|(object, _)| context.diagnoses.of(object)).collect();
    let roots: BTreeSet<_> = diagnoses.iter().flat_map(|diagnosis| diagnosis.roots.iter().cloned()).collect();

    let deletions = || held.iter().filter_map(|(object, _)| Some((&object.key, object.deletion.as_ref()?)));
    let began = deletions().map(|(_, deletion)| deletion.due).min();
    let denials =
        context.cluster.drift_state(key).zip(began).map_or(0, |(it, began)| it.count_denials_by(&amounts, began));
    let harm = refusals(denials);
    let summary = format!("{key} is charged {amounts} for {}, stuck terminating{harm}.", list(&waits_on));
    let mut remedy = diagnoses.first()?.remedy.clone();
    remedy.advice = format!("That quota is freed when the deletion finishes. {}", remedy.advice);
    let mut evidence = vec![object.cite_usage(&amounts)];
    evidence.extend(deletions().take(MAX_CITED).map(|(key, deletion)| deletion.first_seen.cite_delete(key)));
    let finding = finding(RULE.kind, Cause::HeldByTerminating, key, summary, remedy);
    let confidence =
        Confidence::observed_if(held.iter().all(|(object, _)| sight::is_seen_terminating(context.cluster, object)));
    Some(Finding {
        group: GroupKey::Roots(Likeness::default()),
        confidence,
        roots: roots.into_iter().collect(),
        waits_on,
        amounts,
        denials,
        evidence,
        ..finding
    })
}
