//! Each test puts a few objects in a cluster, and asks about one of them both before its delete and after it.

use crate::engine::diagnosis::Diagnosis;
use crate::engine::{Delete, Engine, Options};
use crate::model::{Cause, ObjectKey, Resource, Verdict};
use crate::testing::snapshot;

pub(super) const WIDGET: &str = "
- apiVersion: example.com/v1
  kind: Widget
  metadata:
    name: cart
    namespace: shop
    finalizers: [example.com/cleanup]
    managedFields: [{manager: widget-operator, fieldsV1: {'f:metadata': {'f:finalizers': {'v:\"example.com/cleanup\"': {}}}}}]
    deletionTimestamp: DELETED
- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
- {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {nodeName: a}, status: {phase: Running}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: widget-operator, namespace: ops}, spec: {}}
";
pub(super) const OPERATOR_POD: &str = "
- apiVersion: v1
  kind: Pod
  metadata:
    name: widget-operator-abc-1
    namespace: ops
    labels: {pod-template-hash: abc}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: widget-operator-abc, uid: widget-operator, controller: true}]
  spec: {nodeName: a}
  status: {phase: Running}
";

pub(super) fn engine(items: &str, is_deleted: bool) -> Engine {
    let deleted = if is_deleted { "2026-01-01T00:10:00Z" } else { "null" };
    Engine::of_snapshot(&Options::default(), snapshot(&items.replace("DELETED", deleted)))
}

pub(super) fn widget() -> ObjectKey {
    Resource::parse("widgets.example.com").named("shop", "cart")
}

pub(super) fn diagnosis(items: &str, key: &ObjectKey) -> Diagnosis {
    Diagnosis::clone(&engine(items, true).query().diagnosis(key).unwrap())
}

/// The widget with these fields beside its metadata, and its operator at work.
fn widget_with(fields: &str) -> String {
    [&WIDGET.replacen("  kind: Widget\n", &format!("  kind: Widget\n  {fields}\n"), 1), OPERATOR_POD].concat()
}

fn operator() -> ObjectKey {
    Resource::DEPLOYMENTS.named("ops", "widget-operator")
}

/// Checks that the cause is foreseen while the object is live, and diagnosed once it is terminating.
#[track_caller]
pub(super) fn assert_foreseen_and_diagnosed(items: &str, key: &ObjectKey, cause: Cause, root: &ObjectKey) {
    let forecast =
        engine(items, false).query().forecast(&Delete { targets: std::slice::from_ref(key), ..Delete::default() });
    let problem = forecast.problems.first().expect("nothing is foreseen");
    assert_eq!(
        (problem.verdict, problem.cause, &problem.roots[0]),
        (Verdict::Blocked, cause, root),
        "{}",
        problem.reason
    );
    let diagnosis = engine(items, true).query().diagnosis(key).unwrap();
    assert_eq!((diagnosis.cause, &diagnosis.roots[0]), (cause, root), "{}", diagnosis.reason);
}

#[test]
fn an_operator_with_no_pod_is_gone() {
    assert_foreseen_and_diagnosed(WIDGET, &widget(), Cause::ControllerGone, &operator());
}

#[test]
fn a_namespace_gives_the_reason_of_its_content_until_that_is_a_finding_too() {
    let namespace =
        "metadata: {name: shop, deletionTimestamp: '2026-01-01T00:09:00Z'}, spec: {finalizers: [kubernetes]}";
    let summaries = |widget_deleted: &str| {
        let engine =
            engine(&WIDGET.replace("metadata: {name: shop}", namespace).replace("DELETED", widget_deleted), true);
        engine.query().open_findings().iter().map(|finding| finding.summary.clone()).collect::<Vec<_>>()
    };
    let waits = "namespace shop is stuck terminating: it waits for widget shop/cart";
    let why = "deployment ops/widget-operator is probably meant to remove example.com/cleanup, but has no running pod";
    assert_eq!(summaries("2026-01-01T00:55:00Z"), [format!("{waits}; widget shop/cart is still terminating: {why}.")]);
    assert_eq!(
        summaries("2026-01-01T00:10:00Z"),
        [format!("{waits}."), format!("widget shop/cart is stuck terminating: {why}.")]
    );
}

#[test]
fn the_reason_of_a_cycle_is_that_of_the_object_which_the_remedy_is_for() {
    let items = "
- apiVersion: v1
  kind: Namespace
  metadata: {name: shop, deletionTimestamp: '2026-01-01T00:09:00Z'}
  spec: {finalizers: [kubernetes]}
- apiVersion: v1
  kind: Pod
  metadata: {name: web, namespace: shop, finalizers: [foregroundDeletion], deletionTimestamp: '2026-01-01T00:55:00Z'}
  spec: {nodeName: a, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}
  status: {phase: Running}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: data
    namespace: shop
    finalizers: [kubernetes.io/pvc-protection]
    deletionTimestamp: '2026-01-01T00:55:00Z'
    ownerReferences: [{apiVersion: v1, kind: Pod, name: web, uid: web, blockOwnerDeletion: true}]
";
    let reason = engine(items, true).query().reason_in_full(&ObjectKey::namespace_named("shop")).unwrap();
    assert_eq!(
        reason.split_once("; ").unwrap().1,
        "persistentvolumeclaim shop/data is still terminating: it is still used by pod shop/web"
    );
}

#[test]
fn a_running_operator_is_no_problem_before_the_delete_and_is_pending_after_it() {
    let items = [WIDGET, OPERATOR_POD].concat();
    assert!(
        engine(&items, false)
            .query()
            .forecast(&Delete { targets: &[widget()], ..Delete::default() })
            .problems
            .is_empty()
    );
    assert_eq!(engine(&items, true).query().diagnosis(&widget()).unwrap().cause, Cause::FinalizerPending);
}

#[test]
fn deleting_the_operator_strands_its_objects_whether_or_not_they_are_terminating() {
    for is_deleted in [false, true] {
        let engine = engine(&[WIDGET, OPERATOR_POD].concat(), is_deleted);
        let forecast = engine.query().forecast(&Delete { targets: &[operator()], ..Delete::default() });
        assert_eq!(forecast.verdict(), Verdict::Harmful);
        assert_eq!(forecast.prerequisites[0].object, widget());
    }
}

#[test]
fn deleting_an_operator_that_has_no_pod_strands_its_objects_too() {
    let forecast = engine(WIDGET, false).query().forecast(&Delete { targets: &[operator()], ..Delete::default() });
    assert_eq!((forecast.verdict(), &forecast.prerequisites[0].object), (Verdict::Harmful, &widget()));
}

#[test]
fn progress_and_ordinary_fields_are_no_error() {
    let condition = |fields| format!("{{conditions: [{{{fields}, lastTransitionTime: '2026-01-01T00:11:00Z'}}]}}");
    for status in [
        condition("type: Ready, status: 'False', severity: Warning, reason: Deleting, message: Waiting for 2 machines"),
        condition("type: Synced, status: 'False', reason: Deleting"),
        condition("type: Degraded, status: 'True', message: 0 of 3 replicas ready"),
        "{errorCount: '0', error: none, phase: Failover, message: 'deleted 12 items, 0 failed'}".to_owned(),
    ] {
        let found = diagnosis(&widget_with(&format!("status: {status}")), &widget());
        assert_eq!(found.cause, Cause::FinalizerPending, "{status}");
    }
}

#[test]
fn a_guessed_pause_does_not_hide_an_error() {
    let items = widget_with("spec: {paused: true}\n  status: {message: 'could not delete the bucket: AccessDenied'}");
    assert_eq!(diagnosis(&items, &widget()).cause, Cause::CleanupFailing);
    let annotated = |annotation| {
        widget_with("spec: {}").replace("name: cart", &format!("name: cart\n    annotations: {{{annotation}: 'true'}}"))
    };
    for annotation in ["backup.example.com/pause-alerts", "example.com/unpaused"] {
        assert!(!diagnosis(&annotated(annotation), &widget()).reason.contains("pause"), "{annotation}");
    }
}

#[test]
fn a_webhook_with_no_service_fails() {
    let webhook = "
- {apiVersion: v1, kind: Service, metadata: {name: other, namespace: ops}, spec: {}}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: guard}
  webhooks:
    - name: guard.example.com
      clientConfig: {service: {namespace: ops, name: guard}}
      rules: [{operations: [UPDATE], apiGroups: [example.com], resources: [widgets]}]
";
    let root = Resource::VALIDATING_WEBHOOKS.named("", "guard");
    assert_foreseen_and_diagnosed(&[WIDGET, OPERATOR_POD, webhook].concat(), &widget(), Cause::WebhookFailing, &root);
}

#[test]
fn a_mounted_claim_is_in_use() {
    let items = "
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data, namespace: shop, finalizers: [kubernetes.io/pvc-protection], deletionTimestamp: DELETED}
  spec: {}
- apiVersion: v1
  kind: Pod
  metadata: {name: db, namespace: shop}
  spec: {nodeName: a, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}
  status: {phase: Running}
";
    assert_foreseen_and_diagnosed(
        items,
        &Resource::CLAIMS.named("shop", "data"),
        Cause::InUse,
        &Resource::PODS.named("shop", "db"),
    );
}

#[test]
fn a_pod_on_a_silent_node_waits_for_it() {
    let items = "
- {apiVersion: v1, kind: Node, metadata: {name: a}, spec: {}, status: {conditions: [{type: Ready, status: Unknown}]}}
- apiVersion: v1
  kind: Pod
  metadata: {name: db, namespace: shop, deletionTimestamp: DELETED, deletionGracePeriodSeconds: 30}
  spec: {nodeName: a, terminationGracePeriodSeconds: 30}
  status: {phase: Running}
";
    assert_foreseen_and_diagnosed(
        items,
        &Resource::PODS.named("shop", "db"),
        Cause::NodeUnresponsive,
        &Resource::NODES.named("", "a"),
    );
}

#[test]
fn a_built_in_finalizer_on_another_kind_has_no_controller() {
    let items = "
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: copied, namespace: shop, finalizers: [kubernetes.io/pvc-protection], deletionTimestamp: DELETED}
";
    let key = Resource::new("", "configmaps").named("shop", "copied");
    assert_foreseen_and_diagnosed(items, &key, Cause::NoController, &key);
}

const PART: &str = "
- apiVersion: example.com/v1
  kind: Part
  metadata:
    name: wheel
    namespace: shop
    finalizers: [example.com/unscrew]
    ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: cart, uid: cart}]
    deletionTimestamp: DELETED
";

#[test]
fn an_owner_waits_for_its_child_unless_it_reports_an_error_of_its_own() {
    let part = Resource::parse("parts.example.com").named("shop", "wheel");
    for (status, cause, root) in [
        (
            "{conditions: [{type: Ready, status: 'False', reason: NotReady, message: deleting}]}",
            Cause::WaitingOnDependents,
            &part,
        ),
        ("{lastError: cannot delete while Parts remain}", Cause::WaitingOnDependents, &part),
        ("{lastError: cannot delete the bucket}", Cause::CleanupFailing, &widget()),
    ] {
        let found = diagnosis(&[&widget_with(&format!("status: {status}")), PART].concat(), &widget());
        assert_eq!((found.cause, &found.roots[0]), (cause, root), "{status}");
    }
}

#[test]
fn a_condition_that_is_kept_for_the_deletion_outranks_the_others() {
    let items = widget_with(
        "status: {conditions: [{type: Healthy, status: Unknown, reason: ProbeFailed, lastTransitionTime: '2026-01-01T00:11:00Z'}, \
         {type: Deleting, status: 'True', reason: Draining, message: 2 left}]}",
    );
    let found = diagnosis(&items, &widget());
    assert!(found.cause == Cause::FinalizerPending && found.reason.contains("Draining: 2 left"), "{}", found.reason);
}

#[test]
fn an_error_counts_in_any_field_of_the_status() {
    for status in ["{message: failed to delete the queue}", "{syncErrors: [{message: delete refused}]}"] {
        assert_eq!(
            diagnosis(&widget_with(&format!("status: {status}")), &widget()).cause,
            Cause::CleanupFailing,
            "{status}"
        );
    }
    assert_eq!(
        diagnosis(&widget_with("status: {message: deleting the queue}"), &widget()).cause,
        Cause::FinalizerPending
    );
}

#[test]
fn what_is_missing_is_not_to_be_made_again_in_a_terminating_namespace() {
    let items = widget_with("status: {error: 'cannot delete: secrets \"token\" not found'}");
    assert!(diagnosis(&items, &widget()).remedy.advice.starts_with("Fix the reported error"));
    let terminating = items.replace(
        "metadata: {name: shop}",
        "metadata: {name: shop, deletionTimestamp: DELETED}, spec: {finalizers: [kubernetes]}",
    );
    assert!(diagnosis(&terminating, &widget()).remedy.advice.contains("cannot be recreated"));
}

#[test]
fn an_unknown_operators_pause_is_named_and_is_a_doubt_before_the_delete() {
    let items = widget_with("spec: {paused: true}");
    assert!(diagnosis(&items, &widget()).reason.contains("spec.paused"));
    let forecast = engine(&items, false).query().forecast(&Delete { targets: &[widget()], ..Delete::default() });
    assert_eq!(forecast.problems[0].verdict, Verdict::Unknown);
}

#[test]
fn a_known_pause_blocks() {
    let items = "
- apiVersion: s3.example.com/v1
  kind: Bucket
  metadata:
    name: logs
    annotations: {crossplane.io/paused: 'true'}
    finalizers: [finalizer.managedresource.crossplane.io]
    deletionTimestamp: DELETED
  status: {conditions: [{type: Synced, status: 'False', reason: ReconcilePaused, message: deletion is paused}]}
";
    let key = Resource::parse("buckets.s3.example.com").named("", "logs");
    assert_foreseen_and_diagnosed(items, &key, Cause::FinalizerPending, &key);
    let by_condition_alone = items.replace("crossplane.io/paused: 'true'", "");
    assert_foreseen_and_diagnosed(&by_condition_alone, &key, Cause::FinalizerPending, &key);
}

#[test]
fn a_finalizer_that_says_in_use_waits_for_whatever_names_its_object() {
    let gadget = |namespace: &str, spec: &str| {
        let user = format!(
            "- {{apiVersion: parts.example.com/v1, kind: Gadget, metadata: {{name: g, namespace: {namespace}}}, spec: {spec}}}"
        );
        [WIDGET, OPERATOR_POD, &user].concat().replace("example.com/cleanup", "example.com/in-use")
    };
    for (namespace, spec) in [
        ("shop", "{widgetRef: {name: cart}}"),
        ("shop", "{source: {widgetName: cart}}"),
        ("far", "{targetRefs: [{kind: Widget, namespace: shop, name: cart}]}"),
    ] {
        let user = Resource::parse("gadgets.parts.example.com").named(namespace, "g");
        assert_foreseen_and_diagnosed(&gadget(namespace, spec), &widget(), Cause::InUse, &user);
    }
    let elsewhere = gadget("far", "{widgetRef: {name: cart}}");
    assert_ne!(diagnosis(&elsewhere, &widget()).cause, Cause::InUse);
    let forecast = engine(&elsewhere, false).query().forecast(&Delete { targets: &[widget()], ..Delete::default() });
    assert!(forecast.problems[0].reason.contains("could not be checked"));
}

#[test]
fn an_application_needs_its_project() {
    let items = "
- {apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: other, namespace: cd}}
- {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata: {name: shop, namespace: cd, finalizers: [resources-finalizer.argocd.argoproj.io], deletionTimestamp: DELETED}
  spec: {project: team}
";
    let (application, project) =
        (Resource::parse("applications.argoproj.io"), Resource::parse("appprojects.argoproj.io"));
    assert_foreseen_and_diagnosed(
        items,
        &application.named("cd", "shop"),
        Cause::CleanupFailing,
        &project.named("cd", "team"),
    );
}

#[test]
fn a_finalizer_is_abandoned_by_the_object_that_no_longer_selects_its_namespace() {
    let items = "
- apiVersion: v1
  kind: Namespace
  metadata: {name: shop, finalizers: [externalsecrets.external-secrets.io/ces-pull], deletionTimestamp: DELETED}
  spec: {}
- apiVersion: external-secrets.io/v1
  kind: ClusterExternalSecret
  metadata: {name: pull}
  status: {provisionedNamespaces: [blog]}
";
    let key = ObjectKey::namespace_named("shop");
    assert_foreseen_and_diagnosed(items, &key, Cause::FinalizerAbandoned, &key);
    assert_ne!(diagnosis(&items.replace("[blog]", "[blog, shop]"), &key).cause, Cause::FinalizerAbandoned);
}

const POD: &str = "
- apiVersion: v1
  kind: Pod
  metadata: {name: db, namespace: shop, deletionTimestamp: DELETED, deletionGracePeriodSeconds: 30}
  spec: {nodeName: a, terminationGracePeriodSeconds: 30}
  status: {phase: Running}
";

fn pod() -> ObjectKey {
    Resource::PODS.named("shop", "db")
}

#[test]
fn a_pod_waits_for_a_node_whose_runtime_is_down() {
    let node = "- {apiVersion: v1, kind: Node, metadata: {name: a}, status: {conditions: [{type: Ready, status: 'False', message: container runtime is down}]}}";
    assert_foreseen_and_diagnosed(
        &[POD, node].concat(),
        &pod(),
        Cause::NodeUnresponsive,
        &Resource::NODES.named("", "a"),
    );
}

#[test]
fn a_pod_that_has_ended_and_stays_may_have_a_volume_that_cannot_be_unmounted() {
    let found = diagnosis(&POD.replace("Running", "Succeeded"), &pod());
    assert!(found.cause == Cause::CleanupFailing && found.remedy.advice.contains("unmounted"), "{}", found.reason);
}

#[test]
fn a_namespace_names_the_grace_period_that_it_waits_for() {
    let namespace = "- {apiVersion: v1, kind: Namespace, metadata: {name: shop, deletionTimestamp: DELETED}, spec: {finalizers: [kubernetes]}}";
    let items = [&POD.replace("DELETED", "'2026-01-08T00:10:00Z'").replace(": 30", ": 604800"), namespace].concat();
    let reason = diagnosis(&items, &ObjectKey::namespace_named("shop")).reason;
    assert!(reason.contains("grace period lasts until 2026-01-08"), "{reason}");
}

#[test]
fn a_finalizer_in_the_spec_is_said_to_be_there() {
    let items = "- {apiVersion: v1, kind: Namespace, metadata: {name: shop, deletionTimestamp: DELETED}, spec: {finalizers: [example.com/paas]}}";
    assert!(diagnosis(items, &ObjectKey::namespace_named("shop")).remedy.advice.contains("/finalize"));
}

#[test]
fn a_certificate_error_is_no_dead_backend_and_only_the_matching_configuration_is_blamed() {
    let configuration = |name: &str, resource: &str| {
        format!(
            "- {{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: {name}}}, \
             webhooks: [{{name: guard, rules: [{{operations: [UPDATE], apiGroups: [example.com], resources: [{resource}]}}]}}]}}\n"
        )
    };
    let widget_items = widget_with(
        "status: {conditions: [{type: Ready, status: 'False', \
         message: 'failed calling webhook \"guard\": Post \"https://guard.ops.svc\": tls: x509: certificate has expired'}]}",
    );
    let found =
        diagnosis(&[widget_items, configuration("a", "parts"), configuration("b", "widgets")].concat(), &widget());
    assert_eq!(found.roots, [Resource::VALIDATING_WEBHOOKS.named("", "b")]);
    assert!(
        found.reason.contains("certificate has expired") && found.remedy.advice.contains("caBundle"),
        "{}",
        found.reason
    );
}

const RESTORE: &str = "
- apiVersion: velero.io/v1
  kind: Restore
  metadata: {name: drill, namespace: ops, finalizers: [restores.velero.io/external-resources-finalizer], deletionTimestamp: DELETED}
  spec: {backupName: nightly}
- {apiVersion: velero.io/v1, kind: Backup, metadata: {name: nightly, namespace: ops}, spec: {storageLocation: vault}}
- {apiVersion: velero.io/v1, kind: BackupStorageLocation, metadata: {name: vault, namespace: ops}, spec: {}, status: {phase: Unavailable, message: no such key}}
";

#[test]
fn a_requisite_that_is_out_of_order_holds_a_clean_up_only_while_it_is_there() {
    let key = |plural: &str, name| Resource::new("velero.io", plural).named("ops", name);
    let restore = key("restores", "drill");
    assert_foreseen_and_diagnosed(RESTORE, &restore, Cause::CleanupFailing, &key("backupstoragelocations", "vault"));
    assert!(diagnosis(RESTORE, &restore).reason.ends_with("is unavailable: no such key"));
    for items in [RESTORE.replace("Unavailable", "Available"), RESTORE.replace("name: nightly", "name: other")] {
        assert_eq!(diagnosis(&items, &restore).roots, std::slice::from_ref(&restore));
    }
    let targets = &[restore, key("backups", "nightly")];
    let forecast = engine(RESTORE, false).query().forecast(&Delete { targets, ..Delete::default() });
    assert!(forecast.problems.iter().all(|problem| problem.cause != Cause::CleanupFailing), "{:?}", forecast.problems);
}
