//! `defaulted_resources`: the request would fit but for what a LimitRange's defaults add to pods that state their other
//! containers' resources.
//!
//! For example, a pod asks for 256Mi, and is charged the default of 2Gi because its init container states nothing.
//!
//! See <https://kubernetes.io/docs/concepts/workloads/pods/init-containers/#resource-sharing-within-containers>.

use std::collections::BTreeSet;

use super::{Case, Explanation, words};
use crate::engine::cluster::{Object, QuotaKey};
use crate::engine::facts::holders;
use crate::model::wording::{list, remedy};
use crate::model::{Amounts, Cause, Quantity, StatedResources, Text};

/// What defaults add to one key of one pod.
struct Padding<'a> {
    key: &'a Text,
    stated: Quantity,
    charged: Quantity,
    containers: Vec<&'a Text>,
}

fn padding<'a>(stated: &'a StatedResources, key: &'a Text, charged: Quantity) -> Option<Padding<'a>> {
    let name = QuotaKey::of(key)?.amount?;
    let containers: Vec<_> = stated.lacking(&name);
    // A small default on a sidecar is what that sidecar costs, and no trap.
    let is_large = |stated: &Quantity| (charged - *stated).times(4) >= charged;
    let stated = stated.total.get(&name).filter(|stated| stated.is_positive() && is_large(stated))?;
    (!containers.is_empty()).then_some(Padding { key, stated, charged, containers })
}

pub(super) fn explain(case: &Case<'_>) -> Option<Explanation> {
    let (refused, mut padded) = (case.refused, Vec::new());
    // A Job that has pods is a queue, whose next pod starts when one ends.
    if refused.job().and_then(Object::job).is_some_and(|job| job.active_pods > 0) {
        return None;
    }
    if let Some((workload, stated)) =
        refused.streak.workload.as_ref().zip(refused.workload().and_then(|spec| spec.template.as_ref()))
    {
        let defaulted = refused
            .streak
            .needs
            .iter()
            .filter(|(key, _)| refused.short.get(key).is_some() && refused.defaults(key).next().is_some());
        padded.extend(defaulted.filter_map(|(key, needed)| Some((workload.clone(), padding(stated, key, needed)?))));
    }
    for holding in &case.holdings {
        let Some(stated) = holding.object.pod().and_then(|pod| pod.stated.as_ref()) else { continue };
        let holder = holders::holder_of(refused.moment.cluster, holding.object);
        padded.extend(
            holding.amounts.iter().filter_map(|(key, charged)| Some((holder.clone(), padding(stated, key, charged)?))),
        );
    }
    let mut added = Amounts::default();
    for (_, padding) in &padded {
        added.add(padding.key, padding.charged - padding.stated);
    }
    let (first, Padding { key, stated, charged, containers }) =
        padded.first().filter(|_| refused.would_fit_without(&added))?;
    let range = refused.defaults(key).next().map(|(range, _)| range);
    let giver = range.map_or_else(|| "a LimitRange".to_owned(), |range| range.key.to_string());
    let why = format!(
        "A pod of {first} sets {key}={} but is charged {}, because {giver} gives its default to {}, which sets none. \
         These defaults add {added} in total.",
        stated.spelled_for(key),
        charged.spelled_for(key),
        list(containers)
    );
    let all: BTreeSet<_> = padded.iter().map(|(holder, _)| holder).collect();
    let (command, anew) = words::edit_containers(first);
    let advice = format!(
        "Set resources on every container of {}, or lower the LimitRange's default.{anew} A running pod stays charged \
         as it is until it is replaced.{}",
        list(all),
        words::retry_note(refused)
    );
    let evidence = range.map(|range| range.last_write.cite(format!("{} has a default for {key}", range.key)));
    let explanation = Explanation::new(Cause::DefaultedResources, why, remedy(advice, command));
    Some(Explanation { evidence: evidence.into_iter().collect(), ..explanation })
}
