//! Each test is a namespace with one quota, as a scan would read it an hour into the day.

use crate::engine::{Engine, Options};
use crate::model::{Cause, Confidence, HolderState, QuotaRefusal, Resource};
use crate::testing::snapshot;

/// A dump counts as whole only if it has objects of several namespaces.
const ELSEWHERE: &str =
    "- {apiVersion: v1, kind: Pod, metadata: {name: other, namespace: other}, spec: {}, status: {phase: Running}}";

fn quota(key: &str, hard: &str, used: &str) -> String {
    format!(
        "- {{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q, namespace: shop}}, spec: {{hard: {{{key}: '{hard}'}}}}, \
         status: {{hard: {{{key}: '{hard}'}}, used: {{{key}: '{used}'}}}}}}"
    )
}

fn pod(name: &str, cpu: &str, status: &str) -> String {
    format!(
        "- {{apiVersion: v1, kind: Pod, metadata: {{name: {name}, namespace: shop}}, status: {status}, \
         spec: {{containers: [{{name: app, resources: {{requests: {{cpu: '{cpu}'}}}}}}]}}}}"
    )
}

const RUNNING: &str = "{phase: Running}";
const UNSCHEDULABLE: &str =
    "{phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}";

fn exceeded(key: &str, needed: &str, used: &str, hard: &str) -> String {
    format!("exceeded quota: q, requested: {key}={needed}, used: {key}={used}, limited: {key}={hard}")
}

/// Its condition has quoted the refusal since this minute.
fn deployment(refusal: &str, minute: u32, spec: &str, status: &str) -> String {
    format!(
        "- {{apiVersion: apps/v1, kind: Deployment, metadata: {{name: api, namespace: shop}}, spec: {{{spec}}}, \
         status: {{{status} conditions: [{{type: ReplicaFailure, status: 'True', lastTransitionTime: '2026-01-01T00:{minute}:00Z', \
         message: 'pods \"api-1-a\" is forbidden: {refusal}'}}]}}}}"
    )
}

/// A Warning that was repeated from the 30th minute to the 55th.
fn event(version: &str, kind: &str, resource: &str, refusal: &str) -> String {
    format!(
        "- {{apiVersion: v1, kind: Event, metadata: {{name: event, namespace: shop}}, type: Warning, count: 9, \
         involvedObject: {{apiVersion: {version}, kind: {kind}, namespace: shop, name: db, uid: db}}, \
         firstTimestamp: '2026-01-01T00:30:00Z', lastTimestamp: '2026-01-01T00:55:00Z', \
         message: 'Error creating: {resource} \"db-0\" is forbidden: {refusal}'}}"
    )
}

fn engine(items: &[&str]) -> Engine {
    Engine::of_snapshot(&Options::default(), snapshot(&[items, &[ELSEWHERE]].concat().join("\n")))
}

/// The one refusal, and the cause of any finding.
#[track_caller]
fn judged(items: &[&str]) -> (QuotaRefusal, Option<Cause>) {
    let engine = engine(items);
    let (refusals, findings) = (engine.query().refusals(), engine.query().open_findings());
    assert!(refusals.len() == 1 && findings.len() <= 1, "{refusals:#?} {findings:#?}");
    (refusals[0].clone(), findings.first().map(|finding| finding.cause))
}

#[test]
fn a_quota_that_working_pods_fill_is_listed_and_is_no_finding() {
    let api = deployment(&exceeded("requests.cpu", "2", "3", "4"), 10, "", "");
    let (refusal, finding) = judged(&[&quota("requests.cpu", "4", "3"), &pod("web", "3", RUNNING), &api]);
    assert_eq!((refusal.cause, finding), (Cause::QuotaFull, None));
    assert_eq!(refusal.workload, Some(Resource::DEPLOYMENTS.named("shop", "api")));
    assert_eq!(
        (refusal.needs.to_string(), refusal.short.to_string()),
        ("requests.cpu=2".into(), "requests.cpu=1".into())
    );
    assert!(
        refusal.remedy.command.ends_with(r#"'{"spec":{"hard":{"requests.cpu":"5"}}}'"#),
        "{}",
        refusal.remedy.command
    );
}

#[test]
fn a_pod_that_cannot_start_is_a_phantom_only_once_it_has_refused_work_for_the_grace() {
    let (quota, solver) = (quota("requests.cpu", "4", "3"), pod("solver", "3", UNSCHEDULABLE));
    let refused_since =
        |minute| judged(&[&quota, &solver, &deployment(&exceeded("requests.cpu", "2", "3", "4"), minute, "", "")]);
    assert_eq!(refused_since(10).1, Some(Cause::HeldByPending));
    assert_eq!((refused_since(55).0.cause, refused_since(55).1), (Cause::HeldByPending, None));

    let quiet = engine(&[&quota, &solver]);
    assert!(quiet.query().open_findings().is_empty());
    let holders = quiet.query().holders(&Resource::QUOTAS.named("shop", "q")).unwrap();
    assert_eq!((holders[0].state, holders[0].amounts.to_string()), (HolderState::Pending, "requests.cpu=3".into()));
}

#[test]
fn a_pod_that_waits_its_turn_or_runs_an_init_container_is_no_phantom() {
    let gated = "{phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: SchedulingGated}]}";
    let initialising = "{phase: Pending, initContainerStatuses: [{name: load, state: {running: {}}}]}";
    for status in [gated, initialising] {
        let api = deployment(&exceeded("requests.cpu", "2", "3", "4"), 10, "", "");
        assert_eq!(judged(&[&quota("requests.cpu", "4", "3"), &pod("batch", "3", status), &api]).1, None, "{status}");
    }
}

#[test]
fn a_refusal_ends_when_the_quota_has_room_although_the_condition_stays() {
    let api = deployment(&exceeded("requests.cpu", "2", "3", "4"), 10, "", "");
    assert!(engine(&[&quota("requests.cpu", "5", "3"), &pod("web", "3", RUNNING), &api]).query().refusals().is_empty());
}

#[test]
fn a_rollout_is_blocked_only_if_no_old_pod_may_go() {
    let cause = |unavailable: &str| {
        let spec =
            format!("replicas: 3, strategy: {{rollingUpdate: {{maxSurge: 25%, maxUnavailable: {unavailable}}}}}");
        let api = deployment(&exceeded("requests.cpu", "1", "3", "3"), 10, &spec, "replicas: 3, availableReplicas: 3,");
        judged(&[&quota("requests.cpu", "3", "3"), &pod("old", "3", RUNNING), &api]).1
    };
    assert_eq!(
        ["25%", "0", "1", "34%"].map(cause),
        [Some(Cause::RolloutBlocked), Some(Cause::RolloutBlocked), None, None]
    );
}

#[test]
fn an_event_counts_only_while_its_workload_still_lacks_pods() {
    let event = event("apps/v1", "StatefulSet", "pods", "failed quota: q: must specify requests.cpu for: db,proxy");
    let set = |ready: u32| {
        format!(
            "- {{apiVersion: apps/v1, kind: StatefulSet, metadata: {{name: db, namespace: shop}}, spec: {{replicas: 1}}, status: {{replicas: {ready}}}}}"
        )
    };
    let quota = quota("requests.cpu", "4", "0");
    let (refusal, finding) = judged(&[&quota, &set(0), &event]);
    assert_eq!((finding, refusal.count), (Some(Cause::ResourcesUnspecified), 9));
    assert!(refusal.summary.contains("containers db and proxy do not"), "{}", refusal.summary);
    assert!(engine(&[&quota, &set(1), &event]).query().refusals().is_empty());
}

#[test]
fn finished_pods_hold_only_a_count() {
    let api = deployment(&exceeded("count/pods", "1", "1", "1"), 10, "", "");
    let (refusal, finding) = judged(&[&quota("count/pods", "1", "1"), &pod("done", "1", "{phase: Succeeded}"), &api]);
    assert_eq!(
        (finding, refusal.remedy.command.as_str()),
        (Some(Cause::HeldByFinished), "kubectl -n shop delete pods/done")
    );
}

#[test]
fn unused_claims_are_named_with_whoever_would_mount_them_and_never_deleted_by_the_command() {
    let set = |name: &str, replicas: u32| {
        format!(
            "- {{apiVersion: apps/v1, kind: StatefulSet, metadata: {{name: {name}, namespace: shop}}, status: {{}}, \
             spec: {{replicas: {replicas}, volumeClaimTemplates: [{{metadata: {{name: data}}}}]}}}}"
        )
    };
    let claim = "- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-old-0, namespace: shop}, \
                 spec: {resources: {requests: {storage: 5Gi}}}}";
    let event =
        event("apps/v1", "StatefulSet", "persistentvolumeclaims", &exceeded("requests.storage", "1Gi", "5Gi", "5Gi"));
    let (refusal, finding) =
        judged(&[&quota("requests.storage", "5Gi", "5Gi"), claim, &set("old", 0), &set("db", 1), &event]);
    assert_eq!(finding, Some(Cause::UnusedClaims));
    assert!(refusal.remedy.advice.contains("statefulset shop/old would mount"), "{}", refusal.remedy.advice);
    assert!(refusal.remedy.command.contains(" describe "));
}

#[test]
fn a_default_on_an_init_container_is_blamed_only_if_the_pod_would_fit_without_it() {
    let range = "- {apiVersion: v1, kind: LimitRange, metadata: {name: defaults, namespace: shop}, \
                 spec: {limits: [{type: Container, defaultRequest: {cpu: '4'}}]}}";
    let cause = |stated: &str| {
        let spec = format!(
            "template: {{spec: {{initContainers: [{{name: unpack}}], containers: [{{name: app, resources: {{limits: {{cpu: '{stated}'}}}}}}]}}}}"
        );
        let api = deployment(&exceeded("requests.cpu", "4", "3", "5"), 10, &spec, "");
        judged(&[&quota("requests.cpu", "5", "3"), &pod("web", "3", RUNNING), range, &api]).1
    };
    assert_eq!(["2", "3"].map(cause), [Some(Cause::DefaultedResources), None]);
}

#[test]
fn refusals_that_outlast_a_recount_show_a_stalled_controller() {
    let job = "- {apiVersion: batch/v1, kind: Job, metadata: {name: db, namespace: shop}, spec: {}, status: {}}";
    let event = event("batch/v1", "Job", "pods", &exceeded("requests.cpu", "1", "4", "4"));
    let engine = engine(&[&quota("requests.cpu", "4", "4"), &pod("web", "1", RUNNING), job, &event]);
    let finding = engine.query().open_findings()[0];
    assert_eq!((finding.cause, finding.amounts.to_string()), (Cause::UsageDrift, "requests.cpu=3".into()));
    assert!(finding.remedy.advice.starts_with("Waiting or changing `hard` will not help"), "{}", finding.remedy.advice);
}

fn finished_job(name: &str, minute: u32, metadata: &str) -> String {
    format!(
        "- {{apiVersion: batch/v1, kind: Job, metadata: {{name: {name}, namespace: shop, {metadata}}}, spec: {{}}, status: \
         {{conditions: [{{type: Complete, status: 'True', lastTransitionTime: '2026-01-01T00:{minute}:00Z'}}]}}}}"
    )
}

/// What is said when a CronJob is refused by a quota that these Jobs fill.
fn with_jobs(jobs: &[&str]) -> (QuotaRefusal, Option<Cause>) {
    let count = jobs.len().to_string();
    let event = event("batch/v1", "CronJob", "jobs.batch", &exceeded("count/jobs.batch", "1", &count, &count));
    let cron_job = "- {apiVersion: batch/v1, kind: CronJob, metadata: {name: db, namespace: shop}, spec: {}}";
    judged(&[&[&quota("count/jobs.batch", &count, &count), &event, cron_job], jobs].concat())
}

#[test]
fn a_job_that_has_only_just_finished_is_not_blamed() {
    assert_eq!(with_jobs(&[&finished_job("load", 20, "")]).1, Some(Cause::HeldByFinished));
    let (refusal, finding) = with_jobs(&[&finished_job("load", 59, "")]);
    assert_eq!((refusal.cause, finding), (Cause::QuotaFull, None));
}

#[test]
fn the_command_deletes_no_more_jobs_than_it_must_and_none_that_would_run_again() {
    let migrate =
        finished_job("migrate", 10, "ownerReferences: [{kind: Database, name: db, uid: db, controller: true}]");
    let command = |jobs: &[&str]| with_jobs(jobs).0.remedy.command;
    assert_eq!(
        command(&[&migrate, &finished_job("new", 30, ""), &finished_job("old", 20, "")]),
        "kubectl -n shop delete jobs/old"
    );
    assert_eq!(command(&[&migrate]), "kubectl -n shop get jobs/migrate");
}

#[test]
fn a_job_that_has_all_its_pods_is_not_refused_and_one_that_lacks_several_says_so() {
    let event = event("batch/v1", "Job", "pods", &exceeded("requests.cpu", "1", "3", "3"));
    let refusals = |parallelism: u32| {
        let job = format!(
            "- {{apiVersion: batch/v1, kind: Job, metadata: {{name: db, namespace: shop}}, \
             spec: {{parallelism: {parallelism}}}, status: {{active: 3}}}}"
        );
        engine(&[&quota("requests.cpu", "3", "3"), &pod("work", "3", RUNNING), &job, &event]).query().refusals()
    };
    assert!(refusals(3).is_empty());
    let advice = &refusals(7)[0].remedy.advice;
    assert!(advice.contains("To fit the 4 that are missing, raise it by at least requests.cpu=4."), "{advice}");
}

#[test]
fn a_missing_request_is_looked_for_in_the_present_template() {
    let refusals = |container: &str| {
        let spec = format!("template: {{spec: {{containers: [{container}]}}}}");
        let api = deployment("failed quota: q: must specify cpu for: app", 10, &spec, "");
        engine(&[&quota("cpu", "4", "0"), &api]).query().refusals()
    };
    assert!(refusals("{name: app, resources: {requests: {cpu: 1}}}").is_empty());
    assert_eq!(refusals("{name: app}")[0].remedy.command, "kubectl -n shop edit deployments/api");
    assert!(refusals("{name: web}")[0].remedy.advice.contains("a webhook may be adding it"));
}

#[test]
fn a_rollout_to_larger_pods_is_given_room_to_finish_and_no_advice_that_drops_the_old_ones() {
    let old = |name| {
        let owner = "labels: {pod-template-hash: a}, ownerReferences: [{kind: ReplicaSet, name: api-a, uid: a, controller: true}]";
        pod(name, "1", RUNNING).replace("namespace: shop", &format!("namespace: shop, {owner}"))
    };
    let remedy = |new: &str| {
        let spec = "replicas: 2, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}";
        let api = deployment(&exceeded("requests.cpu", new, "2", "2"), 10, spec, "replicas: 2, availableReplicas: 2,");
        judged(&[&quota("requests.cpu", "2", "2"), &old("one"), &old("two"), &api]).0.remedy
    };
    assert!(remedy("1").advice.contains("by requests.cpu=1, as the command does. Or raise maxUnavailable"));
    assert!(remedy("2").advice.contains("by requests.cpu=3, as the command does. Do not raise maxUnavailable"));
    assert!(remedy("2").command.contains(r#"{"requests.cpu":"5"}"#));
}

#[test]
fn a_pod_that_may_only_be_slow_is_never_deleted_by_the_command() {
    let creating = "{phase: Pending, containerStatuses: [{name: app, state: {waiting: {reason: ContainerCreating}}}]}";
    let api = deployment(&exceeded("requests.cpu", "2", "3", "4"), 10, "", "");
    let (refusal, _) = judged(&[&quota("requests.cpu", "4", "3"), &pod("model", "3", creating), &api]);
    assert_eq!((refusal.cause, refusal.confidence), (Cause::HeldByPending, Confidence::Inferred));
    assert_eq!(refusal.remedy.command, "kubectl -n shop describe pods/model");
}

#[test]
fn events_of_jobs_that_have_gone_do_not_crowd_out_a_workload() {
    let refusal = exceeded("requests.cpu", "2", "3", "4");
    let of_job = |number| {
        event("batch/v1", "Job", "pods", &refusal)
            .replace("db", &format!("gone{number}"))
            .replace("name: event", &format!("name: event{number}"))
    };
    let events: Vec<_> = (0..200).map(of_job).collect();
    let (quota, web, api) =
        (quota("requests.cpu", "4", "3"), pod("web", "3", RUNNING), deployment(&refusal, 58, "", ""));
    let refusals = engine(&[&quota, &web, &api, &events.join("\n")]).query().refusals();
    assert!(refusals.iter().any(|refusal| refusal.workload == Some(Resource::DEPLOYMENTS.named("shop", "api"))));
}

#[test]
fn a_workload_that_has_room_again_is_known_to_wait_for_its_controller() {
    let api = deployment(&exceeded("requests.cpu", "2", "3", "4"), 55, "", "");
    let waits = |hard| {
        let engine = engine(&[&quota("requests.cpu", hard, "3"), &pod("web", "3", RUNNING), &api]);
        engine.query().awaited_retry(&Resource::DEPLOYMENTS.named("shop", "api")).is_some()
    };
    assert_eq!(["4", "5"].map(waits), [false, true]);
}
