//! The sentences and commands that every cause of a refusal shares.

use crate::engine::facts::holders;
use crate::engine::facts::quota_refusals::Refused;
use crate::model::wording::{actor, kubectl, list, quoted};
use crate::model::{Amounts, Evidence, ObjectKey, Resource};

/// A command that names more objects than this would not be read before it is run.
pub const MAX_IN_COMMAND: usize = 20;

pub fn who_is_refused(refused: &Refused<'_>) -> String {
    let (streak, kind) = (refused.streak, &refused.streak.resource.plural);
    let whose = match (&streak.workload, &streak.request) {
        (Some(workload), _) => format!("of {workload}"),
        (None, Some(request)) => format!("that {} asks for", actor(&request.actor)),
        (None, None) => "of this namespace".to_owned(),
    };
    let lacks = refused.short.iter().map(|(name, _)| {
        let [needed, used, hard] =
            [&streak.needs, &refused.used, &refused.hard].map(|amounts| amounts.get_or_zero(name).spelled_for(name));
        format!("{name}={needed}, with {used} of {hard} used")
    });
    let lacks: Vec<_> = lacks.collect();
    let needs = if lacks.is_empty() { String::new() } else { format!(": each needs {}", lacks.join("; and ")) };
    format!("{} refuses the {kind} {whose}{needs}.", refused.key())
}

/// A sentence on who has lowered a limit that refuses the request, and its evidence.
pub fn lowering(refused: &Refused<'_>) -> Option<(String, Evidence)> {
    let lowered = refused.moment.cluster.drift_state(refused.key())?.lowered.as_ref()?;
    let from: Amounts =
        refused.short.names().filter_map(|name| Some((name.clone(), lowered.from.get(name)?))).collect();
    let sentence =
        format!(" At {}, {} lowered the limit from {from}.", lowered.request.at.brief(), actor(&lowered.request.actor));
    (!from.is_empty())
        .then(|| (sentence, lowered.request.cite(format!("the limit of {} was lowered from {from}", refused.key()))))
}

/// The command that raises the quota by this much, and a sentence if that may not last.
pub fn raise_quota(refused: &Refused<'_>, raise: &Amounts) -> (String, &'static str) {
    let mut limits = refused.hard.clone();
    limits.add_all(raise);
    let entries: Vec<_> =
        limits.iter().map(|(name, limit)| format!("{name:?}:\"{}\"", limit.spelled_for(name))).collect();
    let patch = format!(r#"{{"spec":{{"hard":{{{}}}}}}}"#, entries.join(","));
    let namespace = refused.moment.cluster.objects().get(&ObjectKey::namespace_named(&refused.key().namespace));
    let is_managed = holders::is_managed(refused.quota) || namespace.is_some_and(|it| it.declaration().is_some());
    let note =
        if is_managed { " Something else manages this quota and may undo that, so change it there too." } else { "" };
    (kubectl("patch", refused.key(), &format!("--type=merge -p {}", quoted(&patch))), note)
}

/// The command for changing an object's containers, and a sentence if that takes more than an edit.
pub fn edit_containers(key: &ObjectKey) -> (String, String) {
    let has_template = [Resource::CRON_JOBS, Resource::DAEMON_SETS, Resource::DEPLOYMENTS, Resource::STATEFUL_SETS];
    if has_template.contains(&key.resource) {
        (kubectl("edit", key, ""), String::new())
    } else if key.is(&Resource::JOBS) || key.is(&Resource::PODS) {
        (
            kubectl("get", key, "-o yaml"),
            format!(
                " The containers of {key} cannot be edited, so delete it and create \
                                                  it again."
            ),
        )
    } else {
        (kubectl("get", key, "-o yaml"), String::new())
    }
}

/// A last sentence of advice, since a fix that works can look for a while as though it had not.
pub fn retry_note(refused: &Refused<'_>) -> String {
    let note = |workload| format!(" Kubernetes then retries {workload} by itself, within 17 minutes.");
    refused.streak.workload.as_ref().filter(|workload| workload.resource.is_built_in()).map(note).unwrap_or_default()
}

/// One command for several objects of one namespace. It also gives a sentence if some had to be left out.
pub fn for_each(verb: &str, keys: &[&ObjectKey]) -> (String, String) {
    let Some((first, rest)) = keys.split_first() else { return Default::default() };
    let others =
        rest.iter().take(MAX_IN_COMMAND - 1).map(|key| quoted(&format!("{}/{}", key.resource.plural, key.name)));
    let note = if keys.len() > MAX_IN_COMMAND {
        format!(" The command covers only the first {MAX_IN_COMMAND}.")
    } else {
        String::new()
    };
    (kubectl(verb, first, &others.collect::<Vec<_>>().join(" ")), note)
}

/// The names alone, for a sentence that has already said what kind they are.
pub fn names(keys: &[&ObjectKey]) -> String {
    list(keys.iter().map(|key| &key.name))
}
