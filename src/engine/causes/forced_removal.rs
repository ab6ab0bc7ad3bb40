//! `finalizer_bypassed` / `forced_removal` and `forced_namespace`: someone other than its controller took a finalizer
//! off an object that was being deleted or was about to be, so its clean-up never ran.

use super::DeletionCause;
use crate::engine::cluster::{ForcedRemoval, Object};
use crate::engine::diagnosis::{Foresight, Outlook, Watchlist};
use crate::engine::rules::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
use crate::model::wording::{actor, kubectl, quoted, remedy, user};
use crate::model::{
    Cause, Confidence, Duration, Finding, FindingKind, GroupKey, Likeness, ObjectKey, Problem, Risk, RiskCause, Verb,
    Verdict,
};
use crate::products;

pub const CAUSE: DeletionCause = DeletionCause { foresee, risks, ..DeletionCause::named(Cause::ForcedRemoval) };

/// An earlier version of the object that clears the remover may be logged this much later.
pub(super) const OUT_OF_TURN: Duration = Duration::seconds(2);

pub const RULE: Rule = Rule {
    id: "forced_finalizer",
    kind: FindingKind::FinalizerBypassed,
    triggers: &[Trigger::Object],
    needs: Needs::Nothing,
    pending: "had a finalizer forced off",
    check,
    describe,
    tracking: Tracking { withdrawn_within: Some(OUT_OF_TURN), ..Tracking::USUAL },
};

fn check(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Candidate> {
    Some(Candidate::new(Some(context.cluster.forced_removals().get(key)?.at()), Duration::ZERO, context.now))
}

fn describe(context: &RuleContext<'_>, key: &ObjectKey) -> Option<Finding> {
    let removal = context.cluster.forced_removals().get(key)?;
    let finding =
        if removal.is_namespace_finalizer { forced_namespace(key, removal) } else { forced_removal(key, removal) };
    let removed = removal.cite(key);
    Some(Finding {
        evidence: [removed].into_iter().chain(removal.end.iter().map(|end| end.cite_delete(key))).collect(),
        brief: Some(format!("by {}", actor(&removal.request.actor))),
        confidence: Confidence::observed_if(removal.uid.is_some()),
        ..finding
    })
}

fn forced_namespace(key: &ObjectKey, removal: &ForcedRemoval) -> Finding {
    let remover = actor(&removal.request.actor);
    let summary = format!("{remover} finalized {key} before the namespace controller had emptied it.");
    let advice = "Whatever was still in the namespace stays in etcd, and reappears if a namespace of that name is \
                  created. The command lists what is left.";
    let kinds = "kubectl api-resources --namespaced --verbs=list -o name";
    let command = format!("{kinds} | xargs -n 1 kubectl -n {} get -o name", quoted(&key.name));
    finding(RULE.kind, Cause::ForcedNamespace, key, summary, remedy(advice, command))
}

fn forced_removal(key: &ObjectKey, removal: &ForcedRemoval) -> Finding {
    let known = products::all().finalizer(&removal.finalizer, &key.resource);
    let built_in = known.filter(|known| known.built_in).map(|known| known.controller.clone());
    let leaks = known.map_or("whatever the finalizer was meant to clean up", |known| &known.leaks);
    let (effect, advice) = match built_in.or_else(|| removal.controller.as_deref().map(user)) {
        Some(controller) => {
            (format!(", so {controller} never cleaned up"), format!("Look for what was left behind: {leaks}."))
        }
        None => {
            let controller = known.map_or("a controller for that finalizer", |known| &known.controller);
            let advice = format!("Nothing has leaked unless this cluster runs {controller}. If so, look for {leaks}.");
            ("; no controller was seen managing that finalizer".to_owned(), advice)
        }
    };
    let remover = actor(&removal.request.actor);
    let name = &removal.finalizer;
    let summary = if removal.request.verb == Verb::Delete {
        format!(
            "{remover} deleted {key} with ignoreStoreReadErrorWithClusterBreakingPotential, which skips {name}{effect}."
        )
    } else if removal.end.is_some() {
        format!("{remover} removed {name} from {key}, which was then deleted{effect}.")
    } else {
        format!("{remover} removed {name} from terminating {key}{effect}.")
    };
    let advice = format!("{advice} Before you clean anything up, check that the object has not been recreated.");
    let likeness = Likeness {
        finalizers: vec![removal.finalizer.clone()],
        user: Some(removal.request.actor.user.clone()),
        quoted: removal.controller.clone(),
    };
    let finding = finding(
        RULE.kind,
        Cause::ForcedRemoval,
        key,
        summary,
        remedy(advice, kubectl("get", key, "--ignore-not-found")),
    );
    Finding { group: GroupKey::Collection(likeness), ..finding }
}

fn foresee(foresight: &Foresight<'_>, outlook: &mut Outlook) {
    for (object, removal) in foresight.plan.objects().filter_map(stripped) {
        outlook.add(leak(CAUSE.cause, object, removal));
    }
}

fn risks(watchlist: &Watchlist<'_>) -> Vec<Risk> {
    let risk = |(object, removal): (_, &ForcedRemoval)| {
        leak(CAUSE.cause, object, removal).into_risk(RiskCause::FinalizerStripped, "would leak", removal.at())
    };
    watchlist.stripped().filter_map(stripped).map(risk).collect()
}

fn stripped(object: &Object) -> Option<(&Object, &ForcedRemoval)> {
    Some((object, object.extras().stripped.as_deref().filter(|removal| !removal.is_load_balancer)?))
}

/// A live object has lost a finalizer, so its delete would skip that clean-up.
pub(super) fn leak(cause: Cause, Object { key, .. }: &Object, removal: &ForcedRemoval) -> Problem {
    let (remover, finalizer) = (actor(&removal.request.actor), &removal.finalizer);
    let known = products::all().finalizer(finalizer, &key.resource);
    let leaks = known.map_or("whatever the finalizer was meant to clean up", |known| &known.leaks);
    let reason = format!("{remover} removed {finalizer}, so deleting it leaves behind {leaks}");
    let advice = format!("Put the finalizer back before the delete, and stop {remover} from removing it.");
    let problem = Problem::new(Verdict::Harmful, cause, key, key, reason, remedy(advice, kubectl("edit", key, "")));
    problem.citing([removal.cite(key)])
}
