//! The words that an alert quotes about the root of stuck deletions.

use std::collections::{BTreeMap, BTreeSet};

use super::Samples;
use super::declared::ROOT_INFO;
use super::words::{label, next_step};
use crate::engine::Query;
use crate::model::wording::list;
use crate::model::{Cause, Finding, FindingKind, ObjectKey, Time};

const MAX_ROOTS: usize = 200;

/// Each root comes with the start of the oldest deletion that it holds.
pub fn add<'a>(
    samples: &mut Samples,
    query: &Query<'_>,
    roots: impl Iterator<Item = (Time, &'a ObjectKey)>,
    findings: &[Finding],
) {
    let mut roots: Vec<_> = roots.collect();
    roots.sort();
    let mut held: BTreeMap<_, Vec<&Finding>> =
        roots.into_iter().take(MAX_ROOTS).map(|(_, root)| (root, Vec::new())).collect();
    for finding in findings.iter().filter(|finding| finding.kind == FindingKind::StuckDeletion) {
        for root in &finding.roots {
            if let Some(findings) = held.get_mut(root) {
                findings.push(finding);
            }
        }
    }
    for (root, findings) in held {
        // One with several roots may give the next step for another of them.
        let distance = |it: &&&Finding| (it.cause == Cause::WaitingOnDependents, it.roots.len(), it.waits_on.len());
        let Some(nearest) = findings.iter().min_by_key(distance) else { continue };
        let deletion = query.object(&nearest.object).and_then(|object| object.deletion);
        let finalizers = list(deletion.and_then(|deletion| deletion.finalizers).unwrap_or_default());
        let holds = list(findings.iter().map(|finding| &finding.object).collect::<BTreeSet<_>>());
        let (advice, command) = next_step(&nearest.remedy);
        // A label that is too long is left out, and the object's own reason is better than none.
        let reason = query.reason_in_full(&nearest.object).filter(|reason| !label(reason).is_empty());
        let reason = reason.or_else(|| Some(query.diagnosis(&nearest.object)?.reason.clone())).unwrap_or_default();
        let workload = Some(query.holder_of(root)).filter(|workload| workload != root);
        let (resource, workload) = (root.resource.to_string(), workload.map(|key| key.to_string()).unwrap_or_default());
        let (finalizers, holds, reason) = (label(&finalizers), label(&holds), label(&reason));
        let labels =
            [resource.as_str(), &root.namespace, &root.name, &workload, finalizers, holds, reason, advice, command];
        samples.add(&ROOT_INFO, &labels, 1.0);
    }
}
