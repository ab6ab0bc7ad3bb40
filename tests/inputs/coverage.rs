//! What a log cannot show is named, with what it hides and how to fix it.

use serde_json::{Value, json};

use crate::support::events::*;
use crate::support::{Run, command, lines, run};

/// A log from the birth of its cluster that shows a little of everything.
fn complete() -> Vec<Value> {
    let write = |second, verb, target: &str| {
        let name = target.split('/').nth(2);
        let body = json!({"metadata": {"name": name, "uid": name}, "type": "Normal"});
        event(second, "admin", verb, target).with("responseObject", body)
    };
    vec![
        write(0, "create", "namespaces//kube-system"),
        write(1, "create", "pods/kube-system/a"),
        write(2, "patch", "pods/kube-system/a/status"),
        write(3, "create", "events/kube-system/b"),
    ]
}

fn verdict(events: &[Value]) -> Run {
    run(&mut command(&["replay", "-"]), lines(events).as_bytes())
}

#[track_caller]
fn assert_names(events: &[Value], summary: &str, remedy: &str) {
    let report = report(events);
    let has = |spot: &Value, field: &str, text| spot[field].as_str().unwrap().contains(text);
    let spots = report["blindSpots"].as_array().unwrap();
    assert!(spots.iter().any(|spot| has(spot, "summary", summary) && has(spot, "remedy", remedy)), "{spots:#?}");
    assert!(!verdict(events).stdout.contains("Healthy"));
}

fn with(extra: &[Value]) -> Vec<Value> {
    [&complete(), extra].concat()
}

fn without(dropped: &[usize]) -> Vec<Value> {
    complete().into_iter().enumerate().filter(|(index, _)| !dropped.contains(index)).map(|(_, event)| event).collect()
}

#[test]
fn only_a_log_that_hides_nothing_is_healthy() {
    assert_eq!(report(&complete())["blindSpots"], json!([]));
    assert!(verdict(&complete()).stdout.starts_with("Healthy"));
}

#[test]
fn a_log_of_reads_failures_and_leases_says_nothing() {
    let refused = event(1, "admin", "create", "pods/shop/a").with("responseStatus", json!({"code": 422}));
    let events = [tick(0), refused, event(2, CONTROLLER, "update", "leases.coordination.k8s.io/ops/leader")];
    assert_names(&events, "cannot find anything", "policy --merge");
    assert!(verdict(&events).stderr.contains("says nothing of the cluster's health"));
}

#[test]
fn what_is_left_out() {
    assert_names(&without(&[0]), "after the cluster did", "--baseline");
    assert_names(&without(&[1, 2]), "No write to a pod", "pods");
    assert_names(&without(&[2]), "No write to a status", "*/status");
    assert_names(&without(&[3]), "No Kubernetes Event", "events");
    assert_names(&with(&[tick(9000), tick(9001)]), "Events are missing from", "Add the log files");
    assert_names(&with(&[json!({"auditID": "cut"})]), "1 record could not be read", "shipper");
}

#[test]
fn bodies_that_are_hidden() {
    let hidden = |verb, target| with(&[event(4, "admin", verb, target)]);
    assert_names(
        &hidden("patch", "helmreleases.helm.toolkit.fluxcd.io/a/b"),
        "pools and phantom reservations",
        "--baseline",
    );
    assert_names(&hidden("delete", "services/a/b"), "leaked load balancers", "RequestResponse");
    assert_names(&hidden("deletecollection", "pods/a"), "no list of what was in them", "deletecollection");
    assert_eq!(report(&hidden("create", "secrets/a/b"))["blindSpots"], json!([]));

    let truncated = event(4, "admin", "update", "pods/kube-system/a");
    let skipped = truncated.clone().with("responseObject", "skipped-too-big-size-object");
    for event in [truncated, skipped] {
        assert_names(&with(&[event]), "Some writes to pods have lost their responses", "truncate-max-event-size");
    }
}
