//! Which workload a snapshot blames, when operators come and go and most of them are called `manager`.

use crate::engine::causes::tests::{OPERATOR_POD, WIDGET, assert_foreseen_and_diagnosed, diagnosis, engine, widget};
use crate::engine::{Delete, Engine, Options};
use crate::model::snapshot::{HeldLease, Note};
use crate::model::{Cause, ObjectKey, Resource, Verdict};
use crate::testing::{at, snapshot};

/// One of each kind that must have been listed, and a neighbour that may update all of the widget's group.
const SURROUNDINGS: &str = "
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: idle, namespace: shop}, spec: {}}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent, namespace: shop}, spec: {}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: none, namespace: shop}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: none, namespace: shop}}
- apiVersion: v1
  kind: Pod
  metadata: {name: neighbour, namespace: next-door}
  spec: {serviceAccountName: neighbour, nodeName: a, containers: [{name: manager}]}
  status: {phase: Running}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: client}
  rules: [{apiGroups: [example.com], resources: ['*'], verbs: ['*']}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: client}
  roleRef: {kind: ClusterRole, name: client}
  subjects: [{kind: ServiceAccount, namespace: next-door, name: neighbour}]
";

const DEFINITION: &str = "
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.com, annotations: {meta.helm.sh/release-namespace: works}}
";

/// The widget's finalizer was added by a program that is called `manager`.
fn cluster(traces: &[&str]) -> String {
    [&WIDGET.replace("manager: widget-operator", "manager: manager"), SURROUNDINGS, &traces.concat()].concat()
}

fn event(namespace: &str, name: &str) -> String {
    format!(
        "- {{apiVersion: v1, kind: Event, metadata: {{name: {name}, namespace: {namespace}}}, lastTimestamp: '2026-01-01T00:05:00Z', \
         involvedObject: {{apiVersion: apps/v1, kind: Deployment, namespace: {namespace}, name: {name}}}}}\n"
    )
}

fn factory() -> ObjectKey {
    Resource::DEPLOYMENTS.named("works", "factory")
}

#[test]
fn an_event_names_the_operator_in_the_namespace_that_its_crd_gives() {
    let items =
        cluster(&[DEFINITION, &event("works", "example"), &event("works", "example-webhook"), &event("far", "web")]);
    let operator = Resource::DEPLOYMENTS.named("works", "example");
    assert_foreseen_and_diagnosed(&items, &widget(), Cause::ControllerGone, &operator);
}

#[test]
fn a_lease_names_the_operator() {
    let mut snapshot = snapshot(&cluster(&[]).replace("DELETED", "2026-01-01T00:10:00Z"));
    let (key, holder) = (Resource::LEASES.named("works", "4f2a.example.com"), "factory-5d8976b685-m2vrn_1".into());
    snapshot.notes.push(Note::Lease(HeldLease { key, holder, renewed: at(300), expires: at(345), is_expired: true }));
    let engine = Engine::of_snapshot(&Options::default(), snapshot);
    assert_eq!(engine.query().diagnosis(&widget()).unwrap().roots, [factory()]);
}

#[test]
fn a_charts_binding_names_the_operator_whose_namespace_has_gone() {
    let binding = "
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: factory, labels: {app.kubernetes.io/instance: factory}}
  roleRef: {kind: ClusterRole, name: client}
  subjects: [{kind: ServiceAccount, namespace: works, name: factory}]
";
    assert_foreseen_and_diagnosed(&cluster(&[DEFINITION, binding]), &widget(), Cause::ControllerGone, &factory());
}

#[test]
fn nothing_is_blamed_for_having_gone_unless_one_workload_stands_out() {
    let unrelated = cluster(&[DEFINITION, &event("far", "web")]);
    let rivals = cluster(&[DEFINITION, &event("works", "first-operator"), &event("works", "other-operator")]);
    let neighbour = cluster(&[DEFINITION, &event("works", "redis")]);
    for items in [unrelated, rivals, neighbour] {
        let found = diagnosis(&items, &widget());
        assert_eq!((found.cause, found.roots), (Cause::Undetermined, vec![widget()]), "{}", found.reason);
    }
}

/// The widget's own operator, which may update what these fields of its rule allow.
fn installed(spec: &str, rule: &str) -> String {
    let role = format!(
        "- {{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: own}}, \
         rules: [{{apiGroups: [example.com], resources: [widgets], verbs: [update], {rule}}}]}}
- {{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {{name: own}}, \
         roleRef: {{kind: ClusterRole, name: own}}, subjects: [{{kind: ServiceAccount, namespace: ops, name: default}}]}}\n"
    );
    let surroundings = SURROUNDINGS.replace("apiGroups: [example.com]", "apiGroups: [example.org]");
    [&WIDGET.replace("spec: {}", &format!("spec: {spec}")), OPERATOR_POD, &surroundings, &role].concat()
}

#[test]
fn an_operator_that_was_installed_again_is_not_gone() {
    let items = [installed("{}", ""), event("shop", "widget-operator")].concat();
    assert_eq!(diagnosis(&items, &widget()).cause, Cause::FinalizerPending);
}

#[test]
fn an_operator_may_be_told_to_watch_other_namespaces() {
    let watching = |list: &str| {
        installed(
            &format!("{{template: {{spec: {{containers: [{{env: [{{name: WATCH_NAMESPACE, value: '{list}'}}]}}]}}}}}}"),
            "",
        )
    };
    let found = diagnosis(&watching("blog,wiki"), &widget());
    assert_eq!(
        (found.cause, found.roots),
        (Cause::ControllerGone, vec![Resource::DEPLOYMENTS.named("ops", "widget-operator")])
    );
    for list in ["blog,shop", "", "*"] {
        assert_eq!(diagnosis(&watching(list), &widget()).cause, Cause::FinalizerPending, "{list}");
    }
}

#[test]
fn a_role_for_other_names_does_not_allow_the_update() {
    assert_eq!(diagnosis(&installed("{}", "resourceNames: [other]"), &widget()).cause, Cause::RbacDenied);
    assert_eq!(diagnosis(&installed("{}", "resourceNames: [cart]"), &widget()).cause, Cause::FinalizerPending);
}

#[test]
fn a_clouds_own_controller_is_out_of_sight_and_not_gone() {
    let items = [WIDGET, SURROUNDINGS].concat().replace("widget-operator, fieldsV1", "glbc, fieldsV1");
    let items = items.replace("apiGroups: [example.com]", "apiGroups: [example.org]");
    assert_eq!(diagnosis(&items, &widget()).cause, Cause::ControllerGone);
    let on_gke = items.replace("example.com/cleanup", "networking.gke.io/neg-finalizer");
    assert_eq!(diagnosis(&on_gke, &widget()).cause, Cause::Undetermined);
}

const DATABASE: &str = "
- apiVersion: postgresql.cnpg.io/v1
  kind: Database
  metadata: {name: orders, namespace: shop, finalizers: [cnpg.io/deleteDatabase], deletionTimestamp: DELETED}
  spec: {cluster: {name: pg}}
- {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: pg, namespace: shop, annotations: {cnpg.io/hibernation: 'on'}}}
- {apiVersion: v1, kind: Pod, metadata: {name: op, namespace: ops}, spec: {serviceAccountName: cnpg-manager}, status: {phase: Running}}
";

#[test]
fn a_hibernated_host_holds_its_databases_until_it_goes_too() {
    let database = Resource::parse("databases.postgresql.cnpg.io").named("shop", "orders");
    let host = Resource::parse("clusters.postgresql.cnpg.io").named("shop", "pg");
    assert_foreseen_and_diagnosed(DATABASE, &database, Cause::ControllerGone, &host);
    assert!(diagnosis(DATABASE, &database).reason.contains("hibernated"));
    let forecast =
        engine(DATABASE, false).query().forecast(&Delete { targets: &[database, host], ..Delete::default() });
    assert!(forecast.problems.is_empty(), "{:?}", forecast.problems);
}

fn verdict(items: &str, target: ObjectKey) -> Verdict {
    engine(items, false).query().forecast(&Delete { targets: &[target], ..Delete::default() }).verdict()
}

/// A program called `factory-server` added the finalizer. An agent that may update anything runs beside it.
fn beside_an_agent(more: &str) -> String {
    let agent = "
- apiVersion: v1
  kind: Pod
  metadata: {name: agent, namespace: works}
  spec: {serviceAccountName: shared, nodeName: a, containers: [{name: agent}]}
  status: {phase: Running}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: all}, rules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: all}
  roleRef: {kind: ClusterRole, name: all}
  subjects: [{kind: ServiceAccount, namespace: works, name: shared}]
";
    cluster(&[agent, more]).replace("manager: manager", "manager: factory-server")
}

#[test]
fn an_agent_with_the_same_account_does_not_stand_in_for_its_server() {
    let idle = "- {apiVersion: apps/v1, kind: Deployment, metadata: {name: factory, namespace: works}, \
                spec: {replicas: 0, template: {spec: {serviceAccountName: shared}}}}\n";
    for trace in [idle, &event("works", "factory")] {
        let unknown = beside_an_agent(trace);
        assert_foreseen_and_diagnosed(&unknown, &widget(), Cause::ControllerGone, &factory());
        // The catalogue has this finalizer's account, which both workloads have.
        let catalogued = unknown
            .replace("example.com/cleanup", "restores.velero.io/external-resources-finalizer")
            .replace("shared", "velero")
            .replace("factory", "velero");
        let server = Resource::DEPLOYMENTS.named("works", "velero");
        assert_foreseen_and_diagnosed(&catalogued, &widget(), Cause::ControllerGone, &server);
    }
}

#[test]
fn a_namesake_that_may_not_update_the_object_is_not_blamed() {
    let stranger =
        "- {apiVersion: apps/v1, kind: Deployment, metadata: {name: factory, namespace: far}, spec: {replicas: 0}}\n";
    assert_eq!(diagnosis(&beside_an_agent(stranger), &widget()).roots, [widget()]);
}

#[test]
fn an_operator_whose_account_has_gone_is_denied() {
    let with_account = |name: &str| {
        format!(
            "{}- {{apiVersion: v1, kind: ServiceAccount, metadata: {{name: {name}, namespace: ops}}}}\n",
            installed("{}", "")
        )
    };
    let account = Resource::SERVICE_ACCOUNTS.named("ops", "default");
    assert_foreseen_and_diagnosed(&with_account("other"), &widget(), Cause::RbacDenied, &account);
    assert_eq!(diagnosis(&with_account("default"), &widget()).cause, Cause::FinalizerPending);
}

#[test]
fn an_operator_with_no_permission_blocks_the_delete() {
    assert_eq!(verdict(&installed("{}", "resourceNames: [other]"), widget()), Verdict::Blocked);
}

#[test]
fn deleting_the_only_binding_that_allows_the_update_is_harmful() {
    let with_second = |role: &str| {
        format!(
            "{}- {{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {{name: second}}, \
             roleRef: {{kind: ClusterRole, name: {role}}}, subjects: [{{kind: ServiceAccount, namespace: ops, name: default}}]}}\n",
            installed("{}", "")
        )
    };
    let binding = || Resource::CLUSTER_ROLE_BINDINGS.named("", "own");
    assert_eq!(verdict(&with_second("client"), binding()), Verdict::Harmful);
    assert_eq!(verdict(&with_second("own"), binding()), Verdict::Unknown);
}

#[test]
fn an_operator_that_keeps_exiting_blocks_the_delete() {
    let exiting = "status: {phase: Running, containerStatuses: [{name: manager, restartCount: 3, \
                   state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1}}}]}";
    let items = [WIDGET, &OPERATOR_POD.replace("status: {phase: Running}", exiting)].concat();
    assert_eq!(verdict(&items, widget()), Verdict::Blocked);
}

#[test]
fn a_deployment_tool_that_has_gone_is_the_controller_of_its_own_finalizer() {
    let items = [WIDGET, SURROUNDINGS]
        .concat()
        .replace("apiGroups: [example.com]", "apiGroups: [example.org]")
        .replace("widget-operator, fieldsV1", "velero-server, fieldsV1");
    assert_eq!(diagnosis(&items, &widget()).cause, Cause::NoController);
    let own = items.replace("example.com/cleanup", "restores.velero.io/external-resources-finalizer");
    assert_eq!(diagnosis(&own, &widget()).cause, Cause::ControllerGone);
}
