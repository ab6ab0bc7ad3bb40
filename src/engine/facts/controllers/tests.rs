//! The shortlist must leave out no workload that would have won, and must not grow with the cluster.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::by_name::{Candidate, Search};
use super::shortlist;
use crate::engine::facts::permissions::{self, Permission};
use crate::engine::{Engine, Options};
use crate::model::{ObjectKey, ServiceAccount, Text};
use crate::testing::snapshot;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn engine(items: &[String]) -> Engine {
    Engine::of_snapshot(&Options::default(), snapshot(&items.concat()))
}

fn deployment(namespace: &str, name: &str, account: &str, container: &str, watched: &str) -> String {
    format!(
        "
- apiVersion: apps/v1
  kind: Deployment
  metadata: {{namespace: {namespace}, name: {name}}}
  spec:
    template:
      spec:
        serviceAccountName: {account}
        containers: [{{name: {container}, env: [{{name: WATCH_NAMESPACE, value: '{watched}'}}]}}]"
    )
}

fn role(name: &str, group: &str, resources: &[&str], names: &[&str]) -> String {
    format!(
        "
- apiVersion: {RBAC}
  kind: ClusterRole
  metadata: {{name: {name}}}
  rules: [{{apiGroups: ['{group}'], resources: {resources:?}, resourceNames: {names:?}, verbs: [update]}}]"
    )
}

/// With no namespace, it is for the whole cluster.
fn binding(namespace: &str, name: &str, role: &str, subject: &str) -> String {
    let kind = if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" };
    format!(
        "
- apiVersion: {RBAC}
  kind: {kind}
  metadata: {{namespace: '{namespace}', name: {name}}}
  roleRef: {{kind: ClusterRole, name: {role}}}
  subjects: [{{kind: Group, name: '{subject}'}}]"
    )
}

fn widget(namespace: &str, name: &str, finalizer: &str, manager: &str) -> String {
    format!(
        "
- apiVersion: example.com/v1
  kind: Widget
  metadata:
    namespace: '{namespace}'
    name: {name}
    uid: {namespace}/{name}
    finalizers: [{finalizer}]
    managedFields:
      - manager: {manager}
        operation: Update
        fieldsV1: {{'f:metadata': {{'f:finalizers': {{'v:\"{finalizer}\"': {{}}}}}}}}"
    )
}

fn each_search(engine: &Engine, mut check: impl FnMut(&Search<'_>)) {
    let cluster = &engine.cluster;
    for object in cluster.objects().iter() {
        for finalizer in &object.finalizers {
            check(&Search::new(cluster, cluster.survey().unwrap(), object, finalizer));
        }
    }
}

fn random_cluster(random: &mut Rng) -> Vec<String> {
    let mut items = vec![
        role("controller", "example.com", &["widgets", "widgets/status"], &[]),
        role("client", "example.com", &["widgets"], &[]),
        role("one", "example.com", &["widgets", "widgets/status"], &["widget-0"]),
        role("admin", "*", &["*"], &[]),
    ];
    let mut pick = |choices: &[&'static str]| random.choice(choices.iter().copied()).unwrap();
    let programs = ["manager", "gadget-server", "prod-gadget", "widget-operator", "cert-manager-challenges", "web"];
    let (homes, scopes, accounts) = (["a", "b", "c"], ["", "a", "b", "c"], ["default", "one", "cert-manager"]);
    for number in 0..6 {
        let name = format!("n{number}-{}", pick(&programs));
        items.push(deployment(pick(&homes), &name, pick(&accounts), pick(&programs), pick(&["", "", "a", "b,c"])));
        let account = ServiceAccount { namespace: pick(&homes), name: pick(&accounts) };
        let subject = match pick(&["user", "user", "user", "user", "user", "group", "group", "all"]) {
            "user" => account.user(),
            "group" => account.group(),
            _ => "system:serviceaccounts".to_owned(),
        };
        items.push(binding(pick(&scopes), &name, pick(&["controller", "client", "one", "admin", "none"]), &subject));
        let finalizer = pick(&["example.com/cleanup", "finalizer.acme.cert-manager.io"]);
        items.push(widget(pick(&scopes), &format!("widget-{number}"), finalizer, pick(&programs)));
    }
    items
}

#[test]
fn the_shortlist_gives_what_ranking_every_workload_would() {
    let keys = |best: Vec<Candidate<'_>>| -> BTreeSet<ObjectKey> {
        best.iter().map(|candidate| candidate.workload.key.clone()).collect()
    };
    let mut ties = 0;
    for seed in 0..150 {
        each_search(&engine(&random_cluster(&mut Rng::with_seed(seed))), |search| {
            let (shortlist, every) = (shortlist::of(search), search.survey.workloads.places());
            let in_reach = keys(search.best_in_reach(&shortlist, shortlist::for_object(&shortlist, search.key)));
            assert_eq!(in_reach, keys(search.best_in_reach(&shortlist, every.clone())), "seed {seed}");
            let anywhere = keys(search.best(&shortlist, shortlist.all.iter().copied()));
            assert_eq!(anywhere, keys(search.best(&shortlist, every)), "seed {seed}");
            ties += usize::from(!in_reach.is_empty());
        });
    }
    assert!(ties > 300, "only {ties} objects had a controller");
}

#[test]
fn those_who_may_update_an_object_are_found_from_its_bindings() {
    for seed in 0..50 {
        each_search(&engine(&random_cluster(&mut Rng::with_seed(seed))), |&Search { survey, key, .. }| {
            let may_update = |user: &str| permissions::to_update(survey, user, key) >= Permission::General;
            let every = survey.workloads.places().filter(|place| may_update(survey.workloads.at(*place).0));
            let updaters = permissions::updaters(survey, key);
            let found = updaters.iter().flat_map(|subject| permissions::workloads_of(survey, subject));
            assert_eq!(BTreeSet::from_iter(found), BTreeSet::from_iter(every), "seed {seed}");
            let accounts = survey.access.subjects().filter(|user| may_update(user));
            let homes = accounts.filter_map(|user| Some(Text::new(ServiceAccount::of_user(user)?.namespace)));
            assert_eq!(permissions::homes_of_updaters(survey, key), BTreeSet::from_iter(homes), "seed {seed}");
        });
    }
}

#[test]
fn one_workload_is_ranked_for_each_object_though_every_tenant_runs_the_same_operator() {
    let mut items = vec![role("controller", "example.com", &["widgets", "widgets/status"], &[])];
    for number in 0..20 {
        let home = format!("tenant-{number}");
        let user = ServiceAccount { namespace: &home, name: "operator" }.user();
        // Half are confined by their bindings, and half by what they are told to watch.
        let (scope, watched) = if number % 2 == 0 { (home.as_str(), "") } else { ("", home.as_str()) };
        items.push(deployment(&home, "widget-operator", "operator", "manager", watched));
        items.push(deployment(&home, "bystander", "default", "manager", ""));
        items.push(binding(scope, &home, "controller", &user));
        items.push(widget(&home, "cart", "example.com/cleanup", "manager"));
    }
    let mut ranked = Vec::new();
    each_search(&engine(&items), |search| {
        ranked.push(shortlist::for_object(&shortlist::of(search), search.key).count())
    });
    assert_eq!(ranked, [1; 20]);
}
