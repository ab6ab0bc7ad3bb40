//! The defaults and the bounds of LimitRanges.
//!
//! This mirrors the [LimitRanger admission plugin].
//!
//! [LimitRanger admission plugin]: https://github.com/kubernetes/kubernetes/blob/master/plugin/pkg/admission/limitranger/admission.go

use super::limits::Limits;
use super::{FitCause, FitProblem, NamespaceFit};
use crate::model::wording::{kubectl, remedy};
use crate::model::{Amounts, BlindSpot, ObjectKey, Quantity, Text, Verdict};

/// Gives a container what it leaves out. Returns a blind spot if two LimitRanges differ about that.
pub fn give_defaults(limits: &Limits<'_>, resources: &mut Amounts) -> Option<BlindSpot> {
    let (stated, mut conflict) = (resources.clone(), None);
    for (name, amount) in limits.ranges.values().flat_map(Amounts::iter) {
        let Some(key) = defaulted_key(name).filter(|key| stated.get(key).is_none()) else { continue };
        if resources.get(&key).is_some_and(|given| given != amount) {
            conflict = Some(key.clone());
        }
        resources.set(&key, amount.max(resources.get_or_zero(&key)));
    }
    conflict.map(|key| BlindSpot {
        summary: format!(
            "The LimitRanges of namespace {} have different defaults for {key}, and the API server may use any of \
             them.",
            limits.namespace
        ),
        remedy: format!("Set {key} on every container."),
    })
}

/// The LimitRange that has a default for this key of a container.
pub fn giver<'a>(limits: &'a Limits<'_>, key: &str) -> Option<&'a ObjectKey> {
    let gives = |range: &Amounts| range.names().any(|name| defaulted_key(name).is_some_and(|given| given == key));
    limits.ranges.iter().find(|(_, range)| gives(range)).map(|(key, _)| key)
}

fn defaulted_key(name: &str) -> Option<Text> {
    let limit = name.strip_prefix("Container.default.").map(|resource| format!("limits.{resource}").into());
    limit.or_else(|| Some(format!("requests.{}", name.strip_prefix("Container.defaultRequest.")?).into()))
}

/// What is checked against the bounds of one `type`.
pub struct Subject<'a> {
    /// `Container`, `Pod` or `PersistentVolumeClaim`.
    pub kind: &'static str,
    /// As in "container app".
    pub title: String,
    pub resources: &'a Amounts,
}

/// Notes the first bound that any of the subjects breaks.
pub fn check(limits: &Limits<'_>, owner: &ObjectKey, subjects: &[Subject<'_>], fit: &mut NamespaceFit) {
    for (key, range) in &limits.ranges {
        let breach =
            subjects.iter().find_map(|subject| range.iter().find_map(|(name, bound)| breach(subject, name, bound)));
        let Some(breach) = breach else { continue };
        let advice = "Change the manifest, or have the LimitRange changed. A default from a LimitRange counts as if the \
             container had set it.";
        return fit.problems.push(FitProblem {
            verdict: Verdict::Blocked,
            cause: FitCause::LimitRangeViolated,
            objects: vec![owner.clone()],
            root: key.clone(),
            summary: format!("{key} refuses {owner}: {breach}."),
            remedy: remedy(advice, kubectl("describe", key, "")),
        });
    }
}

fn breach(subject: &Subject<'_>, name: &str, bound: Quantity) -> Option<String> {
    let (field, resource) = name.strip_prefix(subject.kind)?.strip_prefix('.')?.split_once('.')?;
    let [request, limit] = ["requests", "limits"].map(|side| subject.resources.get(&format!("{side}.{resource}")));
    let (title, spelled) = (&subject.title, |amount: Quantity| amount.spelled_for(resource));
    let has = |side: &str, amount: Option<Quantity>| match amount {
        Some(amount) => format!("{title} has a {resource} {side} of {}", spelled(amount)),
        None => format!("{title} has no {resource} {side}"),
    };
    // A claim has only a request, so its maximum does not ask for a limit.
    let needs_limit = subject.kind != "PersistentVolumeClaim";
    let fault = match field {
        "min" if request.is_none_or(|request| request < bound) => has("request", request),
        "min" if limit.is_some_and(|limit| limit < bound) => has("limit", limit),
        "max" if limit.map_or(needs_limit, |limit| limit > bound) => has("limit", limit),
        "max" if request.is_some_and(|request| request > bound) => has("request", request),
        "maxLimitRequestRatio" if needs_limit => {
            let pair = request.zip(limit).filter(|(request, limit)| request.is_positive() && limit.is_positive());
            let is_within = pair.is_some_and(|(request, limit)| limit <= request.scaled_by(bound));
            let limit = limit.map_or_else(|| "no limit".to_owned(), |limit| format!("a limit of {}", spelled(limit)));
            let ratio = bound.as_float();
            return (!is_within).then(|| {
                format!(
                    "{} and {limit}, and the limit may be at most {ratio} times the request",
                    has("request", request)
                )
            });
        }
        _ => return None,
    };
    Some(format!("{fault}, and the {field}imum is {}", spelled(bound)))
}
