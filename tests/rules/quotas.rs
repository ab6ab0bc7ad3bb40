//! Findings about one ResourceQuota.

use serde_json::json;

use crate::support::objects::{CLEANUP, Object, claim, namespace, pod, quota};
use crate::support::{LONG, Log, User};

const DRIFT: [&str; 1] = ["usage_drift resourcequotas/shop/pods"];
const SUPERSEDED: [&str; 1] = ["superseded resourcequotas/shop/small"];
const FULL: &str = "exceeded quota: pods, requested: pods=1, used: pods=2, limited: pods=2";

/// A quota of two pods, and the one pod that it counts.
fn half_full() -> (Log, Object, Object) {
    let mut log = Log::new();
    let quota = log.create(User::PERSON, quota("pods", json!({"pods": "2"})));
    let web = log.create(User::PERSON, pod("web"));
    charge(&mut log, User::CONTROL_PLANE, &quota, 1);
    log.wait(10);
    (log, quota, web)
}

fn charge(log: &mut Log, user: User, quota: &Object, pods: u32) {
    log.set_status(user, quota, json!({"used": {"pods": pods.to_string()}}));
}

fn drifting() -> (Log, Object) {
    let (mut log, quota, web) = half_full();
    charge(&mut log, User::ADMISSION, &quota, 2);
    log.refuse(User::PERSON, "create", &web, 409, r#"pods "web" already exists"#);
    (log, quota)
}

#[test]
fn a_quota_that_is_merely_full_is_no_finding() {
    let (mut log, quota, _) = half_full();
    charge(&mut log, User::ADMISSION, &quota, 2);
    log.create(User::PERSON, pod("second"));
    log.refuse(User::PERSON, "create", &pod("third"), 403, FULL);
    log.wait(LONG);
    log.report().assert_quiet();
}

#[test]
fn drift_is_a_finding_only_after_the_grace() {
    for (seconds, expected) in [(15, &[][..]), (25, &DRIFT)] {
        let (mut log, quota) = drifting();
        log.wait(seconds);
        charge(&mut log, User::CONTROL_PLANE, &quota, 1);
        log.wait(LONG);
        assert_eq!(log.report().resolved(), expected);
    }
}

#[test]
fn drift_that_denies_a_request_is_a_finding_after_ten_seconds() {
    let (mut log, _) = drifting();
    log.refuse(User::PERSON, "create", &pod("second"), 403, FULL);
    log.wait(8);
    log.report().assert_quiet();
    log.wait(4);
    let report = log.report();
    assert_eq!(report.open(), DRIFT);
    assert_eq!(report["findings"][0]["amounts"], json!({"pods": "1"}));
}

#[test]
fn a_denial_is_blamed_on_drift_even_in_the_first_second_of_a_quota_or_of_its_key() {
    for (is_quota_new, key_age) in [(true, 0), (true, 1), (false, 0), (false, 1)] {
        let mut log = Log::new();
        let quota = log.create(User::PERSON, quota("pods", json!({"services": "1"})));
        log.set_status(User::CONTROL_PLANE, &quota, json!({"used": {"services": "0"}}));
        log.wait(if is_quota_new { 0 } else { 10 });
        log.patch(User::PERSON, &quota, json!({"spec": {"hard": {"pods": "2"}}}));
        log.set_status(User::CONTROL_PLANE, &quota, json!({"hard": {"pods": "2"}, "used": {"pods": "0"}}));
        log.wait(key_age);
        charge(&mut log, User::ADMISSION, &quota, 1);
        let web = log.create(User::PERSON, pod("web"));
        charge(&mut log, User::ADMISSION, &quota, 2);
        log.refuse(User::PERSON, "create", &web, 409, r#"pods "web" already exists"#);
        log.refuse(User::PERSON, "create", &pod("second"), 403, FULL);
        log.wait(12);
        let report = log.report();
        assert_eq!(report.open(), DRIFT, "new quota: {is_quota_new}, key's age: {key_age}");
        assert_eq!(report["findings"][0]["denials"], 1);
    }
}

#[test]
fn a_lost_create_makes_usage_unknown_and_is_no_drift() {
    let (mut log, quota, web) = half_full();
    charge(&mut log, User::ADMISSION, &quota, 2);
    // A conflict is ordinary, and is charged nothing.
    log.refuse(User::OPERATOR, "update", &web, 409, "the object has been modified");
    log.wait(LONG);
    log.report().assert_quiet();
    assert_eq!(log.report()["quotas"][0]["observed"], json!({"pods": null}));
    log.report().assert_blind_to("resourcequota shop/pods");
}

#[test]
fn a_release_that_is_never_recounted_is_drift() {
    let (mut log, _, web) = half_full();
    log.delete(User::PERSON, &web);
    log.wait(LONG);
    assert_eq!(log.report().open(), DRIFT);
}

#[test]
fn a_recount_whose_body_is_not_logged_leaves_no_drift() {
    for seconds_later in [0, 5] {
        let (mut log, quota, web) = half_full();
        log.delete(User::PERSON, &web);
        log.wait(seconds_later);
        charge(&mut log, User::CONTROL_PLANE, &quota, 0);
        log.truncate_last();
        log.wait(LONG);
        log.report().assert_quiet();
    }
}

#[test]
fn usage_may_be_over_a_lowered_limit_for_the_grace() {
    let (mut log, quota, _) = half_full();
    log.set_status(User::CONTROL_PLANE, &quota, json!({"hard": {"pods": "0"}}));
    log.wait(15);
    log.report().assert_quiet();
    log.wait(10);
    assert_eq!(log.report().open(), ["usage_over_hard resourcequotas/shop/pods"]);
}

fn stuck_claim(claim: Object) -> Log {
    let mut log = Log::new();
    let quota = log.create(User::PERSON, quota("disk", json!({"requests.storage": "9Gi"})));
    let data = log.create(User::PERSON, claim);
    log.create(
        User::PERSON,
        pod("web").with(json!({"spec": {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}})),
    );
    log.set_status(User::CONTROL_PLANE, &quota, json!({"used": {"requests.storage": "2Gi"}}));
    log.delete(User::PERSON, &data);
    log.wait(LONG);
    log
}

#[test]
fn a_stuck_claim_holds_quota() {
    let report = stuck_claim(claim("data", "2Gi").held_by(CLEANUP)).report();
    assert_eq!(report.open()[1], "held_by_terminating resourcequotas/shop/disk <- persistentvolumeclaims/shop/data");
    assert_eq!(report["findings"][1]["amounts"], json!({"requests.storage": "2Gi"}));
}

#[test]
fn a_claim_that_is_in_use_or_may_be_holds_no_phantom() {
    let mut log = stuck_claim(claim("data", "2Gi"));
    assert_eq!(log.report().open(), ["in_use persistentvolumeclaims/shop/data <- pods/shop/web"]);
    // As if both were older than the log.
    log.events.retain(|event| !["namespaces", "pods"].contains(&event["objectRef"]["resource"].as_str().unwrap()));
    assert_eq!(log.report().open(), ["undetermined persistentvolumeclaims/shop/data"]);
}

/// An operator's quota, and then a change of plan.
fn replanned() -> (Log, Object) {
    let mut log = Log::new();
    let small = log.create(User::OPERATOR, quota("small", json!({"pods": "5"})));
    log.patch(User::PERSON, &namespace("shop"), json!({"metadata": {"labels": {"plan": "large"}}}));
    (log, small)
}

#[test]
fn a_successor_is_found_even_if_it_is_logged_before_the_change() {
    for is_change_late in [false, true] {
        let (mut log, _) = replanned();
        if is_change_late {
            log.delay_last();
        }
        log.create(User::OPERATOR, quota("large", json!({"pods": "50"})));
        log.wait(LONG);
        assert_eq!(log.report().open(), SUPERSEDED);
        assert!(log.report()["findings"][0]["summary"].to_string().contains("still limits the namespace to pods=5"));
    }
}

#[test]
fn a_second_quota_is_no_successor_if_its_creator_keys_or_scopes_differ() {
    let large = quota("large", json!({"pods": "50"}));
    for (user, second) in [
        (User::PERSON, large.clone()),
        (User::OPERATOR, quota("large", json!({"services": "50"}))),
        (User::OPERATOR, large.with(json!({"spec": {"scopes": ["BestEffort"]}}))),
    ] {
        let (mut log, _) = replanned();
        log.create(user, second);
        log.wait(LONG);
        log.report().assert_quiet();
    }
}

#[test]
fn a_quota_that_its_creator_keeps_up_is_not_stale() {
    let (mut log, small) = replanned();
    log.create(User::OPERATOR, quota("large", json!({"pods": "50"})));
    log.patch(User::OPERATOR, &small, json!({"spec": {"hard": {"pods": "6"}}}));
    log.wait(LONG);
    log.report().assert_quiet();
}
