//! `resources_unspecified`: the quota limits CPU or memory, and a container neither states that nor gets a default.
//!
//! For example, a chart adds a sidecar with no requests, and the workload gets no pods however empty the quota is.
//!
//! See <https://kubernetes.io/docs/concepts/policy/resource-quotas/#requests-vs-limits>.

use std::collections::BTreeSet;

use super::{Case, Explanation, words};
use crate::model::Cause;
use crate::model::wording::{kubectl, list, remedy};

pub(super) fn explain(Case { refused, .. }: &Case<'_>) -> Option<Explanation> {
    let unspecified = Some(refused.unspecified()).filter(|unspecified| !unspecified.is_empty())?;
    let keys = list(unspecified.iter().map(|(key, _)| key));
    let containers: BTreeSet<_> = unspecified.iter().flat_map(|(_, containers)| containers).collect();
    let culprit = match containers.len() {
        0 => "one of them does not".to_owned(),
        1 => format!("container {} does not", list(&containers)),
        _ => format!("containers {} do not", list(&containers)),
    };
    let why = format!(
        "It requires every container to set {keys}, {culprit}, and no LimitRange gives a default. Freeing quota will \
         not help."
    );
    let retry = words::retry_note(refused);
    let Some(workload) = &refused.streak.workload else {
        let advice = format!("Set {keys} in the pod, or give the namespace a LimitRange with defaults for them.");
        return Some(Explanation::new(
            Cause::ResourcesUnspecified,
            why,
            remedy(advice, kubectl("describe", refused.key(), "")),
        ));
    };
    let old_job = refused.job().map(|job| &job.key).filter(|job| *job != workload);
    let is_stated = |(key, names): &(&str, Vec<&str>)| {
        !names.is_empty() && names.iter().all(|name| refused.template_states(name, key))
    };
    let template = refused.workload().map_or(&[][..], |workload| &workload.containers);
    let is_injected = !template.is_empty()
        && !containers.is_empty()
        && !template.iter().any(|(name, _)| containers.contains(&name.as_str()));
    let remedy = match old_job {
        Some(job) if unspecified.iter().all(is_stated) => remedy(
            format!(
                "The template of {workload} sets them now, but {job} was created before that and cannot be changed. \
                 Delete the Job, which skips that run."
            ),
            kubectl("delete", job, ""),
        ),
        _ if is_injected => remedy(
            format!(
                "The template of {workload} has no such container, so a webhook may be adding it. Set {keys} in that \
                 webhook's settings, or give the namespace a LimitRange with defaults for them.{retry}"
            ),
            kubectl("get", workload, "-o yaml"),
        ),
        _ => {
            let (command, anew) = words::edit_containers(workload);
            let then = old_job.map(|job| format!(" After the edit, delete {job}, which still has the old template."));
            let advice = format!(
                "Set {keys} in {workload}, or give the namespace a LimitRange with defaults for them.{anew}{}",
                then.unwrap_or(retry)
            );
            remedy(advice, command)
        }
    };
    Some(Explanation::new(Cause::ResourcesUnspecified, why, remedy))
}
