//! What a server with credentials asks about single deletions, and what it makes of the answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::objects::{CLEANUP, widget};
use crate::support::{ApiServer, LONG, Log, Report, STUCK, Server, Site, User, eventually, stuck_cart, take, time};

pub const DIAGNOSED: [&str; 1] = ["controller_gone widgets/shop/cart <- deployments/ops/widgets"];
const FLAG: [&str; 2] = ["--kubeconfig", "kubeconfig"];
const CART: &str = "/namespaces/shop/widgets/cart";

/// It has the widget `cart`, whose operator has no pod. Widgets cannot be listed, so only a `get` shows that.
pub fn cluster(path: &str) -> (u16, Value) {
    let served = |name: &str| json!({"name": name, "kind": name, "namespaced": true, "verbs": ["list", "delete"]});
    let group = |name: &str, plural: &str| json!({"metadata": {"name": name}, "versions": [{"version": "v1", "resources": [served(plural)]}]});
    let fields = json!({"f:metadata": {"f:finalizers": {format!("v:\"{CLEANUP}\""): {}}}});
    let cart = json!({"metadata": {
        "namespace": "shop", "name": "cart", "uid": "uid-5", "resourceVersion": "2000", "deletionTimestamp": time(0),
        "finalizers": [CLEANUP], "managedFields": [{"manager": "widget-operator", "fieldsV1": fields}],
    }});
    let operator = json!({
        "metadata": {"namespace": "ops", "name": "widgets", "uid": "2"},
        "spec": {"template": {"spec": {"containers": [{"name": "widget-operator"}]}}},
    });
    let definitions = json!({"metadata": {"name": "apiextensions.k8s.io"}, "versions": [{"version": "v1", "resources": [
        {"name": "customresourcedefinitions", "verbs": ["list", "delete"]},
    ]}]});
    match path.split('?').next().unwrap() {
        "/apis" => {
            (200, json!({"items": [group("apps", "deployments"), definitions, group("example.com", "widgets")]}))
        }
        "/api/v1" => (200, json!({"resources": [served("pods")]})),
        "/apis/apps/v1/deployments" => (200, json!({"items": [operator]})),
        path if path.ends_with("/widgets") => (403, json!({})),
        path if path.ends_with(CART) => (200, cart),
        path if path.contains("/widgets/") || path.contains("definitions/") => not_found(),
        _ => (200, json!({"items": []})),
    }
}

fn not_found() -> (u16, Value) {
    (404, json!({"details": {"name": "it"}}))
}

/// Two widgets are deleted and then written, all with no body. Either write may have removed a last finalizer.
pub fn hidden_deletes() -> Log {
    let mut log = Log::new();
    for name in ["cart", "basket"] {
        log.record(User::PERSON, "delete", &widget(name), 200);
        log.record(User::OPERATOR, "update", &widget(name), 200);
    }
    log.wait(LONG);
    log
}

fn await_report(server: &Server, what: &str, holds: impl Fn(&Report) -> bool) -> Report {
    eventually(what, || Some(server.report()).filter(&holds))
}

fn unexpected_blind_spots(server: &Server) -> f64 {
    server.metric("blind_spots", &[]).unwrap() - server.metric("expected_blind_spots", &[]).unwrap()
}

#[test]
fn a_hidden_outcome_is_followed_up_once_and_the_answer_outlives_a_crash() {
    let site = Site::new();
    let api = ApiServer::start(&site, "kubeconfig", cluster);
    let (server, log) = (site.serve(&FLAG), hidden_deletes());
    log.report().assert_quiet();
    server.send(&log.events);
    let report = await_report(&server, "it opens", |it| !it.open().is_empty());
    assert_eq!((report.open(), report.terminating()), (vec![DIAGNOSED[0].into()], vec!["widgets/shop/cart".into()]));
    assert!(api.heads().iter().all(|head| head.starts_with("GET ")));
    assert_eq!(api.asked("/widgets/basket"), 1);

    drop(server);
    ApiServer::start(&site, "kubeconfig", |_| (500, json!({})));
    assert_eq!(site.serve(&FLAG).report().open(), DIAGNOSED);
}

#[test]
fn a_read_settles_an_unconfirmed_deletion_either_way() {
    let (site, mut log) = (Site::new(), Log::new());
    for name in ["cart", "basket"] {
        let object = log.create(User::PERSON, widget(name).held_by(CLEANUP));
        log.delete(User::PERSON, &object);
    }
    log.wait(10);
    log.skip(600);
    log.wait(LONG);
    assert_eq!(log.report()["unconfirmed"].as_array().unwrap().len(), 2);
    ApiServer::start(&site, "kubeconfig", cluster);
    let server = site.serve(&FLAG);
    server.send(&log.events);
    let report = await_report(&server, "both are settled", |it| it["unconfirmed"] == json!([]));
    assert_eq!((report.open(), report.resolved()), (vec![STUCK[0].into()], vec![]));
}

#[test]
fn a_version_that_is_not_served_is_not_taken_for_an_object_that_has_gone() {
    let (site, (mut log, _)) = (Site::new(), stuck_cart());
    ApiServer::start(&site, "kubeconfig", |path| if path.ends_with(CART) { (404, json!({})) } else { cluster(path) });
    let server = site.serve(&FLAG);
    log.wait(LONG);
    server.send(&log.events);
    await_report(&server, "the log decides", |it| it.open() == STUCK).assert_blind_to("no longer serves this version");
}

#[test]
fn a_finding_resolves_when_its_definition_has_gone_unlogged() {
    let (site, mut log, has_gone) = (Site::new(), hidden_deletes(), Arc::new(AtomicBool::new(false)));
    let is_withdrawn = has_gone.clone();
    ApiServer::start(&site, "kubeconfig", move |path| match (is_withdrawn.load(Ordering::Relaxed), cluster(path)) {
        (true, (_, mut groups)) if path == "/apis" => {
            groups["items"].as_array_mut().unwrap().pop();
            (200, groups)
        }
        (true, _) if path.contains("example.com/") => (404, json!({})),
        (_, answer) => answer,
    });
    let server = site.serve(&FLAG);
    server.send(&take(&mut log));
    await_report(&server, "it opens", |it| it.open() == DIAGNOSED);
    has_gone.store(true, Ordering::Relaxed);
    log.record(User::OPERATOR, "update", &widget("cart"), 200);
    log.wait(LONG);
    server.send(&take(&mut log));
    await_report(&server, "it resolves", |it| it.open().is_empty() && it.resolved() == DIAGNOSED);
}

#[test]
fn a_forbidden_kind_counts_for_the_alert_only_once_one_is_overdue() {
    let (site, mut log) = (Site::new(), Log::new());
    ApiServer::start(
        &site,
        "kubeconfig",
        |path| if path.contains("/widgets") { (403, json!({})) } else { cluster(path) },
    );
    let server = site.serve(&FLAG);
    let cart = log.create(User::PERSON, widget("cart").held_by(CLEANUP));
    server.send(&take(&mut log));
    await_report(&server, "it is named", |it| it["blindSpots"].to_string().contains("widgets.example.com (forbidden)"));
    assert_eq!(unexpected_blind_spots(&server), 0.0);

    log.delete(User::PERSON, &cart);
    log.wait(LONG);
    server.send(&take(&mut log));
    await_report(&server, "the log decides", |it| it.open() == STUCK).assert_blind_to("A deletion is overdue");
    assert_eq!(unexpected_blind_spots(&server), 1.0);
}

#[test]
fn a_cluster_that_has_sent_no_event_and_serves_no_watch_is_listed() {
    let site = Site::new();
    ApiServer::start(&site, "kubeconfig", |path| match path.split('?').next() {
        Some("/apis/example.com/v1/widgets") => (200, json!({"items": [cluster(CART).1]})),
        _ => cluster(path),
    });
    let server = site.serve(&FLAG);
    await_report(&server, "it opens", |it| it.open() == DIAGNOSED).assert_blind_to("There is no audit log");
}

#[test]
fn each_cluster_is_read_with_its_own_credentials() {
    let site = Site::new();
    std::fs::create_dir(site.path("configs")).unwrap();
    ApiServer::start(&site, "configs/east", cluster);
    let west =
        ApiServer::start(&site, "kubeconfig", |path| if path.ends_with(CART) { not_found() } else { cluster(path) });
    let server = site.serve(&["--kubeconfig-dir", "configs", "--kubeconfig", "west=kubeconfig"]);
    for name in ["east", "west", "north"] {
        server.webhook().post(&format!("/audit/{name}"), hidden_deletes().text()).ok();
    }
    eventually("both are read", || {
        (server.report_of("east").open() == DIAGNOSED && west.asked(CART) > 0).then_some(())
    });
    server.report_of("west").assert_quiet();
    server.report_of("north").assert_quiet();
    drop(server);

    site.refusal(&["--kubeconfig-dir", "configs", "--kubeconfig", "east=kubeconfig"])
        .assert_refused(&["east", "more than once"]);
    site.refusal(&["--kubeconfig-dir", "absent"]).assert_refused(&["--kubeconfig-dir absent"]);
    site.refusal(&["--kubeconfig", "west=absent"]).assert_refused(&["cluster west", "kubeconfig absent"]);
}
