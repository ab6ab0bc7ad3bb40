//! Credentials for another cluster than that of the events, and reads that stand in for a stream.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::objects::{namespace, widget};
use crate::support::{ApiServer, Log, STUCK, Server, Site, User, eventually, kubelimbo, stuck_cart, take, time};

const FLAG: [&str; 2] = ["--kubeconfig", "kubeconfig"];
const REFUSAL: &str = "the credentials are for another cluster; not using what they read";
const LONG_AGO: i64 = -9000;

/// Each namespace is a name, a UID and when it was created. There is no widget.
fn cluster(namespaces: &[(&str, &str, i64)], path: &str) -> (u16, Value) {
    let served = |name: &str| json!({"name": name, "kind": name, "namespaced": name != "namespaces", "verbs": ["list", "delete"]});
    let group = |name: &str, plural: &str| json!({"metadata": {"name": name}, "versions": [{"version": "v1", "resources": [served(plural)]}]});
    let mut items = namespaces.iter().map(|(name, uid, created)| {
        json!({"metadata": {"name": name, "uid": uid, "resourceVersion": "5000", "creationTimestamp": time(*created)}})
    });
    let not_found = (404, json!({"details": {"name": "it"}}));
    let path = path.split('?').next().unwrap();
    match (path, path.strip_prefix("/api/v1/namespaces/")) {
        ("/apis", _) => {
            (200, json!({"items": [group("example.com", "widgets"), group("apiregistration.k8s.io", "apiservices")]}))
        }
        ("/api/v1", _) => (200, json!({"resources": [served("namespaces"), served("pods")]})),
        ("/api/v1/namespaces", _) => (200, json!({"items": items.collect::<Vec<_>>()})),
        (_, Some(name)) => items.find(|item| item["metadata"]["name"] == name).map_or(not_found, |item| (200, item)),
        _ if path.contains("/widgets/") => not_found,
        _ => (200, json!({"items": []})),
    }
}

/// The stuck cart's log, which may start after `kube-system` was created.
fn log(shows_kube_system: bool) -> Log {
    let (mut log, _) = stuck_cart();
    log.events.drain(..usize::from(!shows_kube_system));
    log
}

/// Leaves a state in which the cart's finding is open.
fn store(site: &Site, log: &mut Log) {
    let server = site.serve(&[]);
    server.send(&take(log));
    assert_eq!(server.report().open(), STUCK);
    server.stop();
}

/// Goes on past the time of the toy's listings.
fn pass_the_listing(server: &Server, log: &mut Log) {
    log.wait(60);
    server.send(&take(log));
}

#[test]
fn another_clusters_answers_resolve_nothing() {
    let cases: [(bool, &'static [_], &str); 4] = [
        (true, &[("kube-system", "other", LONG_AGO), ("shop", "uid-2", LONG_AGO)], "namespace has a different UID"),
        (true, &[("kube-system", "other", 55)], "namespace has a different UID"),
        (false, &[("kube-system", "other", LONG_AGO), ("shop", "other", LONG_AGO)], "but is older"),
        (false, &[("kube-system", "other", LONG_AGO)], "it has none of the objects"),
    ];
    for (shows_kube_system, namespaces, reason) in cases {
        for is_listed_first in [true, false] {
            let (site, mut log) = (Site::new(), log(shows_kube_system));
            ApiServer::start(&site, "kubeconfig", move |path| cluster(namespaces, path));
            if !is_listed_first {
                store(&site, &mut log);
            }
            let server = site.serve(&FLAG);
            server.logged(if is_listed_first { "listed the cluster" } else { REFUSAL });
            pass_the_listing(&server, &mut log);
            assert!(server.logged(REFUSAL)["reason"].as_str().unwrap().contains(reason), "{reason}");
            eventually("it opens", || (server.report().open() == STUCK).then_some(()));
            eventually("it is named", || server.report()["blindSpots"].to_string().contains(reason).then_some(()));
            drop(server);
            let report = site.serve(&[]).report();
            assert_eq!((report.open(), report.resolved()), (vec![STUCK[0].to_owned()], vec![]));
        }
    }
}

#[test]
fn kube_system_is_compared_however_many_objects_are_newer() {
    let (site, mut log) = (Site::new(), log(true));
    for number in 0..2100 {
        log.create(User::PERSON, widget(&format!("widget-{number}")));
    }
    log.wait(10);
    store(&site, &mut log);
    ApiServer::start(&site, "kubeconfig", |path| cluster(&[("kube-system", "other", LONG_AGO)], path));
    assert_eq!(site.serve(&FLAG).logged(REFUSAL)["reason"], "its kube-system namespace has a different UID");
}

#[test]
fn the_right_clusters_answers_heal_the_log() {
    for shows_kube_system in [true, false] {
        let (site, mut log) = (Site::new(), log(shows_kube_system));
        ApiServer::start(&site, "kubeconfig", |path| {
            cluster(&[("kube-system", "uid-0", 0), ("shop", "uid-2", 0)], path)
        });
        store(&site, &mut log);
        let server = site.serve(&FLAG);
        server.logged("listed the cluster");
        pass_the_listing(&server, &mut log);
        assert_eq!(server.report().resolved(), STUCK);
    }
}

#[test]
fn a_rebuilt_cluster_is_listed_once_its_events_come_even_without_its_birth() {
    let (site, mut log, uid) = (Site::new(), log(true), Arc::new(Mutex::new("unborn".to_owned())));
    let shown = uid.clone();
    ApiServer::start(&site, "kubeconfig", move |path| {
        cluster(&[("kube-system", "new", 45), ("fresh", &shown.lock().unwrap(), 50)], path)
    });
    store(&site, &mut log);
    let server = site.serve(&[&FLAG[..], &["--relist-interval", "1s"]].concat());
    server.logged(REFUSAL);
    let fresh = log.create(User::PERSON, namespace("fresh"));
    *uid.lock().unwrap() = fresh.body["metadata"]["uid"].as_str().unwrap().to_owned();
    server.send(&take(&mut log));
    server.logged("listed the cluster");
    pass_the_listing(&server, &mut log);
    assert_eq!(server.report().resolved(), STUCK);
}

#[test]
fn a_kind_that_fails_after_the_first_listing_is_a_blind_spot_of_the_watch() {
    for (status, verdict) in [(200, 0), (500, 1)] {
        let (site, is_listed) = (Site::new(), Arc::new(AtomicBool::new(false)));
        let has_been_listed = is_listed.clone();
        ApiServer::start(&site, "kubeconfig", move |path| {
            if path.contains("/widgets?") && has_been_listed.swap(true, Ordering::Relaxed) {
                return (status, json!({"items": []}));
            }
            cluster(&[("kube-system", "1", 0), ("shop", "2", 0)], path)
        });
        let server = site.serve(&FLAG);
        let report =
            eventually("it is judged", || Some(server.report()).filter(|report| !report["judgedAt"].is_null()));
        assert_eq!(report["blindSpots"].to_string().contains("fails to list widgets"), status == 500);
        let run = kubelimbo(&["preflight", "ns/shop", "--server", &server.url()]);
        assert_eq!(run.status, Some(verdict), "{run:?}");
        let gate = kubelimbo(&["findings", "--server", &server.url(), "--fail-on-findings"]);
        assert_eq!(gate.status, Some(2 * verdict), "{gate:?}");
    }
}
