//! A server with credentials and no audit stream. The toy's clock moves only when a test sets it.

use serde_json::json;

use crate::support::objects::{CLEANUP, Object, namespace, pod, quota, widget, widget_definition};
use crate::support::{Log, Report, Server, Site, User, WatchedCluster, eventually, items, take, time};

const FLAGS: [&str; 4] = ["--kubeconfig", "kubeconfig", "--context", "toy"];
const WATCHING: &str = "there is no audit stream; watching the cluster";
const OPERATOR_GONE: &str = "controller_gone widgets/shop/cart <- deployments/ops/widgets";

fn operator() -> Object {
    let template = json!({"spec": {"containers": [{"name": "widget-operator"}]}});
    Object::new("apps", "deployments", "Deployment", "widgets")
        .in_namespace("ops")
        .with(json!({"spec": {"template": template}}))
}

fn cart() -> Object {
    let fields = json!({"f:metadata": {"f:finalizers": {format!("v:\"{CLEANUP}\""): {}}}});
    let managed = json!([{"manager": "widget-operator", "fieldsV1": fields}]);
    widget("cart").held_by(CLEANUP).with(json!({"metadata": {"managedFields": managed}}))
}

fn deleted(object: Object, at: i64) -> Object {
    object.with(json!({"metadata": {"deletionTimestamp": time(at), "deletionGracePeriodSeconds": 0}}))
}

/// It has the namespaces of a [`Log`], with their UIDs, and `objects`.
fn cluster(site: &Site, objects: &[Object]) -> WatchedCluster {
    let cluster = WatchedCluster::start(site);
    for (number, name) in ["kube-system", "ops", "shop"].iter().enumerate() {
        cluster.storage().put(&namespace(name).with(json!({"metadata": {"uid": format!("uid-{number}")}})));
    }
    objects.iter().for_each(|object| cluster.storage().put(object));
    cluster
}

fn watching(site: &Site) -> Server {
    let server = site.serve(&FLAGS);
    server.logged(WATCHING);
    server
}

fn await_report(server: &Server, what: &str, holds: impl Fn(&Report) -> bool) -> Report {
    eventually(what, || Some(server.report()).filter(&holds))
}

/// Sets the clock, and waits until the server has judged that time.
fn pass_to(cluster: &WatchedCluster, server: &Server, seconds: i64) -> Report {
    cluster.storage().now = seconds;
    await_report(server, "time passes", |report| report["judgedAt"].as_str() >= Some(&time(seconds)[..19]))
}

fn unexpected_blind_spots(server: &Server) -> f64 {
    server.metric("blind_spots", &[]).unwrap() - server.metric("expected_blind_spots", &[]).unwrap()
}

#[test]
fn a_deletion_opens_at_its_threshold_and_resolves_at_its_end_with_no_further_list() {
    let site = Site::new();
    let secret = Object::new("", "secrets", "Secret", "login").with(json!({"data": {"password": "c2VjcmV0"}}));
    let cluster = cluster(&site, &[widget_definition(), operator(), cart(), secret]);
    let server = watching(&site);
    let lists = cluster.storage().count("list");

    cluster.storage().put(&deleted(cart(), 10));
    let report = pass_to(&cluster, &server, 30);
    assert_eq!((report.open(), report.terminating()), (vec![], vec!["widgets/shop/cart".to_owned()]));
    let report = pass_to(&cluster, &server, 60);
    assert_eq!(report.open(), [OPERATOR_GONE]);
    report.assert_blind_to("There is no audit log");
    assert_eq!(unexpected_blind_spots(&server), 0.0);
    assert!(server.metric("last_event_timestamp_seconds", &[]).is_some());
    assert_eq!(report["watched"], true);

    cluster.storage().remove(&cart());
    await_report(&server, "it resolves", |report| report.resolved() == [OPERATOR_GONE] && report.open().is_empty());
    assert_eq!(server.metric("deletion_slo_breaches_total", &[]), Some(1.0));
    let storage = cluster.storage();
    assert_eq!(storage.count("list"), lists);
    let of_secrets: Vec<_> = storage.requests.iter().filter(|(_, resource, _)| resource == "secrets").collect();
    assert!(of_secrets.iter().any(|(verb, ..)| *verb == "watch"));
    assert!(of_secrets.iter().all(|(.., accept)| accept.contains("as=PartialObjectMetadata") && !accept.contains(',')));
}

#[test]
fn an_uninstalled_operator_and_the_age_of_a_finding_outlast_restarts_and_the_coming_of_a_stream() {
    let site = Site::new();
    let over = quota("compute", json!({"pods": "1"})).with(json!({"status": {"used": {"pods": "2"}}}));
    let cluster = cluster(&site, &[widget_definition(), operator(), cart(), over, pod("one"), pod("two")]);
    let mut server = watching(&site);
    // It leaves no Event, Lease or binding behind, so only the watch can know that it was there.
    cluster.storage().remove(&operator());
    cluster.storage().put(&deleted(cart(), 10));
    let ages =
        |report: &Report| items(&report["findings"]).iter().map(|finding| finding["since"].clone()).collect::<Vec<_>>();
    let first = pass_to(&cluster, &server, 600);
    assert_eq!(first.open(), [OPERATOR_GONE, "usage_over_hard resourcequotas/shop/compute"]);

    for (is_crash, seconds) in [(true, 700), (false, 800)] {
        if is_crash {
            drop(server)
        } else {
            drop(server.stop())
        }
        server = watching(&site);
        let report = pass_to(&cluster, &server, seconds);
        assert_eq!((report.open(), ages(&report), report.resolved()), (first.open(), ages(&first), vec![]));
    }

    let mut log = Log::new();
    take(&mut log);
    log.skip(790);
    log.create(User::PERSON, Object::new("", "configmaps", "ConfigMap", "settings"));
    // Connecting a stream restarts the API server, so the first listing may well fail.
    cluster.storage().faults.insert(("list", "widgets"), 404);
    server.send(&take(&mut log));
    assert_eq!(server.logged("listed the cluster")["unlisted"], 1);
    cluster.storage().faults.clear();
    log.wait(100);
    server.send(&take(&mut log));
    server.logged("the audit stream has taken over from the watch");
    cluster.storage().now = 890;
    log.wait(30);
    server.send(&take(&mut log));
    let is_diagnosed = |report: &Report| report["watched"].is_null() && report.open() == first.open();
    let report = await_report(&server, "the log has both", is_diagnosed);
    assert_eq!((ages(&report), report.resolved()), (ages(&first), vec![]));
    assert_eq!(server.metric("deletion_slo_breaches_total", &[]), Some(1.0));
}

#[test]
fn what_ends_during_an_outage_is_never_overdue() {
    let site = Site::new();
    let cluster =
        cluster(&site, &[widget_definition(), deleted(cart(), 0), deleted(widget("old").held_by(CLEANUP), -100)]);
    let server = watching(&site);
    let before = server.report().open();
    assert_eq!(before.len(), 1);

    // The watches hang, as when the API server's machine has lost power.
    let mut storage = cluster.storage();
    (storage.is_down, storage.silenced) = (true, 1);
    drop(storage);
    await_report(&server, "it is named", |report| report["blindSpots"].to_string().contains("cannot be read"));
    assert_eq!(unexpected_blind_spots(&server), 1.0);
    assert_eq!(server.report()["listingFailed"], true);
    let mut storage = cluster.storage();
    storage.remove(&cart());
    storage.compact();
    (storage.now, storage.is_down) = (300, false);
    drop(storage);

    let report = pass_to(&cluster, &server, 300);
    assert_eq!((report.open(), report.resolved()), (before, vec![]));
    assert_eq!(report.terminating(), ["widgets/shop/old"]);
}

#[test]
fn kinds_are_followed_as_they_come_and_go() {
    let site = Site::new();
    let cluster = cluster(&site, &[]);
    let server = watching(&site);
    cluster.storage().put(&deleted(cart(), -100));
    cluster.storage().put(&widget_definition());
    let open = await_report(&server, "it opens", |report| !report.open().is_empty()).open();
    // The watch of widgets says nothing of this.
    cluster.storage().remove(&widget_definition());
    await_report(&server, "it resolves", |report| report.resolved() == open);
}

#[test]
fn a_kind_that_fails_neither_opens_nor_resolves_anything() {
    let site = Site::new();
    let cluster =
        cluster(&site, &[widget_definition(), deleted(cart(), 100), deleted(widget("old").held_by(CLEANUP), -100)]);
    let server = watching(&site);
    let before = server.report().open();
    cluster.storage().faults.extend([(("list", "widgets"), 404), (("watch", "widgets"), 404)]);
    await_report(&server, "it is named", |report| report["blindSpots"].to_string().contains("widgets.example.com"));
    let report = pass_to(&cluster, &server, 300);
    assert_eq!((report.open(), report.resolved()), (before, vec![]));
    assert_eq!(unexpected_blind_spots(&server), 1.0);
}

#[test]
fn a_role_that_may_only_list_still_works_and_is_told_what_it_lacks() {
    let site = Site::new();
    let cluster = cluster(&site, &[widget_definition(), deleted(cart(), -100)]);
    cluster.storage().faults.extend([(("watch", "widgets"), 403), (("list", "secrets"), 403)]);
    let server = site.serve(&[&FLAGS[..], &["--relist-interval", "2s"]].concat());
    let is_told = |report: &Report| report["blindSpots"].to_string().contains("may not watch them");
    let open = await_report(&server, "it opens", |report| is_told(report) && !report.open().is_empty()).open();
    assert_eq!(unexpected_blind_spots(&server), 0.0);
    cluster.storage().remove(&cart());
    await_report(&server, "it resolves", |report| report.resolved() == open);
}

#[test]
fn a_quota_that_stays_charged_for_a_deleted_pod_has_drifted() {
    let site = Site::new();
    let charged = |pods: &str| {
        quota("compute", json!({"pods": "5", "secrets": "5"}))
            .with(json!({"status": {"used": {"pods": pods, "secrets": "3"}}}))
    };
    let cluster = cluster(&site, &[charged("2"), pod("one"), pod("two")]);
    // What cannot be seen is not taken to be absent.
    cluster.storage().faults.insert(("list", "secrets"), 403);
    let server = watching(&site);
    pass_to(&cluster, &server, 100).assert_quiet();
    cluster.storage().remove(&pod("two"));
    await_report(&server, "it is noticed", |report| !items(&report["pending"]).is_empty());
    let report = pass_to(&cluster, &server, 200);
    assert_eq!(report.open(), ["usage_drift resourcequotas/shop/compute"]);
    assert_eq!(report["findings"][0]["amounts"], json!({"pods": "1"}));
    cluster.storage().put(&charged("1"));
    await_report(&server, "it resolves", |report| report.open().is_empty());
}

#[test]
fn a_kind_that_discovery_lacks_keeps_its_findings_for_as_long_as_its_definition_exists() {
    let site = Site::new();
    let cluster = cluster(&site, &[widget_definition(), deleted(cart(), -100)]);
    let mut server = watching(&site);
    let before = server.report().open();
    assert_eq!(before.len(), 1);
    cluster.storage().is_discovery_behind = true;
    // A change to a CRD has discovery repeated.
    cluster.storage().put(&widget_definition());
    for seconds in [30, 60] {
        let report = pass_to(&cluster, &server, seconds);
        assert_eq!((report.open(), report.resolved()), (before.clone(), vec![]));
        drop(server);
        server = watching(&site);
    }
}

#[test]
fn a_finalizer_that_came_with_its_object_and_has_no_controller_is_named() {
    let site = Site::new();
    let cluster = cluster(&site, &[]);
    let server = watching(&site);
    cluster.storage().put(&pod("copied").held_by(CLEANUP));
    cluster.storage().put(&deleted(pod("copied").held_by(CLEANUP), -100));
    let report = await_report(&server, "it opens", |report| !report.open().is_empty());
    assert_eq!(report.open(), ["no_controller pods/shop/copied"]);
    assert!(report["findings"][0]["summary"].to_string().contains("whoever created it added"), "{report:?}");
}

#[test]
fn a_refusal_is_seen_after_a_storm_of_other_warnings() {
    let site = Site::new();
    let warning = |name: &str, about: serde_json::Value, message: &str| {
        let body = json!({"type": "Warning", "involvedObject": about, "message": message, "lastTimestamp": time(0)});
        Object::new("", "events", "Event", name).with(body)
    };
    let full = quota("compute", json!({"pods": "1"})).with(json!({"status": {"used": {"pods": "1"}}}));
    let cluster = cluster(&site, &[full, pod("one")]);
    for number in 0..15_010 {
        cluster.storage().put(&warning(&format!("probe-{number}"), json!({"uid": "one"}), "Readiness probe failed"));
    }
    let server = watching(&site);
    let asker =
        json!({"apiVersion": "example.com/v1", "kind": "Gadget", "namespace": "shop", "name": "web", "uid": "web"});
    let message = "Error creating: pods \"web-1\" is forbidden: exceeded quota: compute, requested: pods=1, used: pods=1, \
                   limited: pods=1";
    cluster.storage().put(&warning("refused", asker, message));
    await_report(&server, "it is listed", |report| items(&report["refusals"]).len() == 1);
}
