//! What the log cannot show, which findings that hides, and how to fix it.

use crate::engine::cluster::{Cluster, GapCause, Link, ResourceCoverage};
use crate::model::settings::Settings;
use crate::model::snapshot::Omitted;
use crate::model::wording::{count, list};
use crate::model::{BlindSpot, Resource, quota_systems};
use crate::products::is_sensitive;

/// Advice to log everything at level RequestResponse would put Secrets and tokens in the log.
const MERGE_POLICY: &str = "`kubelimbo policy --merge` adds the audit rules for that. They never log a Secret's \
                            contents.";

/// A cluster, and how its events have reached the engine.
pub struct Feed<'a> {
    pub cluster: &'a Cluster,
    pub settings: &'a Settings,
    pub has_live_reads: bool,
    pub has_events: bool,
    pub is_replay: bool,
    /// How many records could not be read.
    pub malformed: u64,
    /// How many events were dated too far ahead to be believed.
    pub strays: u64,
}

fn spot(summary: impl Into<String>, remedy: impl Into<String>) -> Option<BlindSpot> {
    Some(BlindSpot { summary: summary.into(), remedy: remedy.into() })
}

pub fn find(feed: &Feed<'_>, of_pools: impl Iterator<Item = BlindSpot>) -> Vec<BlindSpot> {
    let cluster = feed.cluster;
    if let Some(survey) = cluster.survey() {
        return survey.blind_spots.iter().cloned().chain(of_pools).chain(no_log(cluster)).collect();
    }
    if feed.has_live_reads && !feed.has_events {
        let summary = "No audit event has come, and the cluster has not been read yet, so nothing is known.";
        return spot(summary, "kubelimbo starts to watch the cluster within seconds.").into_iter().collect();
    }
    if !cluster.coverage().any_write {
        let summary = "The log shows no successful write to any object, so kubelimbo cannot find anything in it.";
        return spot(summary, format!("The audit policy must log writes. {MERGE_POLICY}")).into_iter().collect();
    }
    let of_time = [late_start(feed), gaps(feed)];
    let checks =
        [controllers, bodies, truncation, sweeps, outcomes, pods, status_writes, events, unknown_usage, overflow];
    let of_input = [bad_records(feed), strays(feed)];
    of_time
        .into_iter()
        .chain(checks.map(|check| check(cluster)))
        .chain(of_pools.map(Some))
        .chain(of_input)
        .flatten()
        .collect()
}

/// Those among what [`find`] gives that a sound stream has too: it began late, has been quiet, or comes
/// from a platform whose policy is fixed.
pub fn expected(feed: &Feed<'_>) -> Vec<BlindSpot> {
    let cluster = feed.cluster;
    if let Some(survey) = cluster.survey() {
        let forbidden = survey.omissions.iter().filter(|omission| matches!(omission.reason, Omitted::Forbidden(_)));
        return forbidden.map(|omission| omission.blind_spot.clone()).chain(no_log(cluster)).collect();
    }
    if !cluster.coverage().any_write {
        return Vec::new();
    }
    let checks = [outcomes, pods, status_writes, events, unknown_usage];
    checks.into_iter().filter_map(|check| check(cluster)).chain(late_start(feed)).collect()
}

fn no_log(cluster: &Cluster) -> Option<BlindSpot> {
    if cluster.watch().is_some() {
        return spot(
            "There is no audit log, so kubelimbo watches the cluster. A log would add who did what, forced finalizers, \
             leaked load balancers, superseded quotas, and refused requests that no Event quotes.",
            "Nothing is wrong. If you connect the audit log later, open findings keep their age.",
        );
    }
    spot(
        "There is no audit log, so kubelimbo cannot see who deleted what, finalizers that were forced off, leaked \
         load balancers, how long a quota has been wrong, or refusals that left no Event.",
        "Give the API server's audit log to `kubelimbo replay` or `kubelimbo serve`.",
    )
}

fn late_start(feed: &Feed<'_>) -> Option<BlindSpot> {
    let cluster = feed.cluster;
    let has_listing =
        cluster.coverage().resources.keys().any(|resource| cluster.listings().time_of(resource).is_some());
    let remedy = if feed.has_live_reads {
        "This clears once kubelimbo has listed namespaces, pods and resourcequotas. If it stays, give kubelimbo's \
         account permission to list them."
    } else if has_listing {
        "The listing must include namespaces, pods and resourcequotas, from every namespace."
    } else if !feed.is_replay {
        "Show kubelimbo what already exists, with --baseline FILE or --kubeconfig."
    } else {
        "Show kubelimbo what already exists, with --baseline FILE or --kubeconfig, or add the earlier, rotated log \
         files."
    };
    let start = cluster
        .coverage()
        .first
        .filter(|_| !cluster.coverage().from_birth && cluster.listings().covers_namespaces_since().is_none())?
        .brief();
    spot(
        format!(
            "The log starts at {start}, after the cluster did. An older object shows up only when something changes \
             it, so kubelimbo cannot see deletions that were already stuck, or the real usage of older namespaces."
        ),
        remedy,
    )
}

fn gaps(feed: &Feed<'_>) -> Option<BlindSpot> {
    let (cluster, coverage) = (feed.cluster, feed.cluster.coverage());
    let (start, end) = coverage.gaps.last()?;
    let others = if coverage.gaps.len() > 1 { ", and has earlier gaps too" } else { "" };
    let spanning =
        cluster.objects().linked(&Link::Terminating).filter(|object| !coverage.has_no_gap_since(object.last_seen));
    let spanning: Vec<_> = spanning.map(|object| &object.key).collect();
    if spanning.is_empty() && *end + feed.settings.retention < cluster.objects().now() {
        return None;
    }
    let deletions = if spanning.is_empty() {
        String::new()
    } else {
        format!(" These may have finished deleting in that time: {}.", list(spanning))
    };
    let (start, end) = (start.brief(), end.brief());
    let missing = |why: &str| format!("Events are missing from {start} to {end}{why}{others}");
    let may_be_missing = |why: &str| format!("Events may be missing from {start} to {end}, {why}{others}");
    let cause = coverage.gap_cause.unwrap_or(GapCause::Silence);
    let what = match cause {
        GapCause::Silence | GapCause::LateFile | GapCause::LostMessages => missing(""),
        GapCause::SilentSource => missing(", when a source had stopped sending"),
        GapCause::MissedRenewals => may_be_missing("when an API server restarted or dropped a batch of events"),
        GapCause::Outage => may_be_missing("when kubelimbo was down for longer than the API servers keep retrying"),
        GapCause::DamagedJournal => may_be_missing("because the end of kubelimbo's journal was damaged"),
        GapCause::LostFile => may_be_missing("because a log file was removed before kubelimbo had read all of it"),
        GapCause::Backfill => {
            format!("Events of {start} to {end} arrived very late, so others from that time may be missing")
        }
        GapCause::Restore => {
            format!("Objects went back to earlier versions at {end}, as they do when etcd is restored")
        }
        GapCause::ClockReset => {
            format!(
                "The API servers' clocks had jumped ahead and were set back at {end}, so kubelimbo dropped what \
                     it knew before"
            )
        }
    };
    // Only a replay can be given more files. A server is past that time.
    let is_replay = feed.is_replay;
    let remedy = if is_replay && matches!(cause, GapCause::Silence | GapCause::LateFile) {
        "Add the log files for that time, from every API server."
    } else if feed.has_live_reads {
        "There is nothing to do: kubelimbo catches up when it next lists the cluster."
    } else if is_replay {
        "Give a listing from after that time with --baseline."
    } else {
        "The events cannot be recovered. Run the command shown for each unconfirmed deletion, or pass --kubeconfig so \
         that kubelimbo checks them."
    };
    spot(format!("{what}. kubelimbo opens no new finding for an object that it has not seen since.{deletions}"), remedy)
}

fn controllers(cluster: &Cluster) -> Option<BlindSpot> {
    let hidden = &cluster.coverage().hidden_controllers;
    let since = hidden.since()?.brief();
    let (whose, groups) = if hidden.shows_other_accounts {
        ("kube-system's service accounts", "system:serviceaccounts:kube-system")
    } else {
        ("service accounts", "system:serviceaccounts or system:serviceaccounts:kube-system")
    };
    spot(
        format!(
            "Controllers have been at work since {since}, but no write by {whose} is logged. So kubelimbo cannot see \
             deletions finish or quotas being recounted, and misses most stuck deletions, forced finalizers, phantom \
             reservations and overcommit."
        ),
        format!(
            "Add an audit rule that logs their writes, above any rule with level None for the group {groups}. \
                 {MERGE_POLICY}"
        ),
    )
}

/// The resources whose bodies matter and whose coverage passes `test`, the weightiest first.
fn resources(cluster: &Cluster, test: impl Fn(&ResourceCoverage) -> bool) -> Option<Vec<&Resource>> {
    let is_never_logged = |resource: &Resource| is_sensitive(resource) || resource.plural == "leases";
    let passing =
        cluster.coverage().resources.iter().filter(|(resource, seen)| test(seen) && !is_never_logged(resource));
    let mut resources: Vec<_> = passing.map(|(resource, _)| resource).collect();
    let weightiest = [Resource::PODS, Resource::QUOTAS, Resource::NAMESPACES];
    resources.sort_by_key(|resource| (!weightiest.contains(resource), resource.group.ends_with("k8s.io"), *resource));
    (!resources.is_empty()).then_some(resources)
}

fn bodies(cluster: &Cluster) -> Option<BlindSpot> {
    let hidden = resources(cluster, |seen| seen.without_bodies && !seen.with_bodies)?;
    let is_listed = hidden.iter().any(|resource| cluster.listings().time_of(resource).is_some());
    let charges = [Resource::PODS, Resource::QUOTAS, Resource::CLAIMS, Resource::SERVICES];
    let consequences = [
        (true, "forced finalizers and the causes of stuck deletions"),
        (hidden.iter().any(|resource| charges.contains(resource)), "usage drift and quota held by stuck deletions"),
        (hidden.contains(&&Resource::SERVICES), "leaked load balancers"),
        (hidden.contains(&&Resource::QUOTAS), "stale quotas, and any quota figure that no denial quotes"),
        (
            hidden.iter().any(|resource| !resource.group.is_empty() && quota_systems::reads(resource)),
            "the pools and phantom reservations of any quota system that they belong to",
        ),
    ];
    let consequences: Vec<_> = consequences.iter().filter(|(applies, _)| *applies).map(|(_, what)| *what).collect();
    spot(
        format!(
            "Writes to {} are logged without their responses, so kubelimbo cannot see {}.",
            list(hidden),
            consequences.join("; ")
        ),
        if is_listed {
            "Log writes to them at level RequestResponse. If you cannot change the audit policy, kubelimbo can only \
             list them."
        } else {
            "Log writes to them at level RequestResponse. If you cannot change the audit policy, give a listing with \
             --baseline."
        },
    )
}

fn truncation(cluster: &Cluster) -> Option<BlindSpot> {
    spot(
        format!(
            "Some writes to {} have lost their responses, so kubelimbo cannot see whether they changed a finalizer or \
             a quota's usage.",
            list(resources(cluster, |seen| seen.without_bodies && seen.with_bodies)?)
        ),
        format!(
            "Raise --audit-log-truncate-max-event-size or --audit-webhook-truncate-max-event-size. If an audit rule \
             lowers the level for some users or namespaces, log their writes in full too. {MERGE_POLICY}"
        ),
    )
}

fn sweeps(cluster: &Cluster) -> Option<BlindSpot> {
    resources(cluster, |seen| seen.has_unlisted_collection_deletes && seen.with_bodies)?;
    spot(
        "Collections are deleted with no list of what was in them, so kubelimbo cannot see a stuck object unless the \
         log showed it earlier. The conditions of its namespace may still name it.",
        format!("Log the responses to deletecollection, for the namespace controller too. {MERGE_POLICY}"),
    )
}

fn outcomes(cluster: &Cluster) -> Option<BlindSpot> {
    let summary = "A delete with no body does not show here whether the object is gone, so kubelimbo misses a stuck \
                   custom resource unless something reads it or writes its status afterwards.";
    let remedy = if cluster.coverage().status_writes {
        "This platform cannot log any more than it does. List the cluster to see what is left."
    } else {
        "On GKE, turn on the Data Access audit logs, which add reads and status writes."
    };
    spot(summary, remedy).filter(|_| cluster.coverage().is_abridged)
}

fn pods(cluster: &Cluster) -> Option<BlindSpot> {
    let pods = cluster.coverage().of(&Resource::PODS);
    let summary = "No write to a pod is logged. If any pod did change, kubelimbo cannot see stuck pods, usage drift or \
         controllers that have stopped.";
    spot(summary, "Log writes to pods at level RequestResponse.").filter(|_| !pods.with_bodies && !pods.without_bodies)
}

pub fn bad_records(feed: &Feed<'_>) -> Option<BlindSpot> {
    let skipped = usize::try_from(feed.malformed).ok().filter(|skipped| *skipped > 0)?;
    spot(
        format!("{} could not be read, so kubelimbo misses any event among them.", count(skipped, "record")),
        "The warnings name the first few. If those records are cut short, raise the log shipper's limit on line \
         length.",
    )
}

fn status_writes(cluster: &Cluster) -> Option<BlindSpot> {
    let coverage = cluster.coverage();
    let summary = if !coverage.status_writes {
        "No write to a status is logged, so kubelimbo cannot see quota usage, when a Service or CRD finishes \
         deleting, or what a namespace is waiting for."
    } else if coverage.of(&Resource::QUOTAS).with_bodies && !coverage.quota_status {
        "No write to a quota's status is logged, so kubelimbo cannot see usage drift or usage over the limit."
    } else {
        return None;
    };
    spot(summary, "Log writes to the */status subresources at level RequestResponse, from system users too.")
}

fn events(cluster: &Cluster) -> Option<BlindSpot> {
    let summary = "No Kubernetes Event is logged with its body, so a failing clean-up may show as undetermined.";
    spot(summary, "Log writes to events at level RequestResponse.").filter(|_| !cluster.coverage().events)
}

fn unknown_usage(cluster: &Cluster) -> Option<BlindSpot> {
    let quotas = cluster.objects().all_of_kind(&Resource::QUOTAS).into_iter().map(|object| &object.key);
    let unknown: Vec<_> = quotas
        .filter(|key| cluster.drift_state(key).is_some_and(|drift_state| drift_state.unknown_keys().next().is_some()))
        .collect();
    unknown.first()?;
    spot(
        format!(
            "The log does not account for all that is charged to {}, so kubelimbo cannot tell whether that usage is \
             real.",
            list(unknown)
        ),
        if cluster.coverage().from_birth || cluster.listings().covers_namespaces_since().is_some() {
            "Log every write to what the quota counts, as `kubelimbo policy` does. After a gap, only a new listing helps."
        } else {
            "Give a log that reaches back to the creation of the namespace, and has every write to what the quota counts."
        },
    )
}

fn overflow(cluster: &Cluster) -> Option<BlindSpot> {
    let dropped = usize::try_from(cluster.forced_removals().overflow + cluster.leaks().overflow)
        .ok()
        .filter(|dropped| *dropped > 0)?;
    spot(format!("kubelimbo had no room to record {}.", count(dropped, "more forced finalizer")), "Lower --retention.")
}

fn strays(feed: &Feed<'_>) -> Option<BlindSpot> {
    let strays = usize::try_from(feed.strays).ok().filter(|strays| *strays > 0)?;
    spot(
        format!(
            "kubelimbo did not move its clock for {} dated more than an hour ahead of the rest.",
            count(strays, "event")
        ),
        "Check the API servers' clocks.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resources_are_named_by_weight_and_then_by_name() {
        let names = ["namespaces", "pods", "deployments.apps", "jobs.batch", "services", "ingresses.networking.k8s.io"];
        // Each cluster hashes with a seed of its own.
        for _ in 0..10 {
            let mut cluster = Cluster::default();
            cluster.coverage_mut().resources.extend(names.map(|name| (Resource::parse(name), Default::default())));
            let found: Vec<_> = resources(&cluster, |_| true).unwrap().iter().map(ToString::to_string).collect();
            assert_eq!(found, names);
        }
    }
}
