//! What excuses a quota's drift, what ends it, and what stands behind it.

use serde_json::{Value, json};

use crate::support::objects::{CLEANUP, Object, claim, load_balancer, pod, quota};
use crate::support::{LONG, Log, Report, User};

const DRIFT: [&str; 1] = ["usage_drift resourcequotas/shop/limits"];
const DEFINITION: &str = "customresourcedefinitions/widgets.example.com";
const RESYNC: i64 = 360;

/// A quota that agrees with the one running pod.
fn counted(hard: Value, used: Value) -> (Log, Object, Object) {
    let mut log = Log::new();
    let limits = log.create(User::PERSON, quota("limits", hard));
    let web = log.create(User::PERSON, pod("web"));
    log.set_status(User::KUBELET, &web, json!({"phase": "Running"}));
    log.set_status(User::CONTROL_PLANE, &limits, json!({"used": used}));
    log.wait(10);
    (log, limits, web)
}

fn one_pod() -> (Log, Object, Object) {
    counted(json!({"pods": "2"}), json!({"pods": "1"}))
}

/// The controller manager is at work, and its quota controller has nothing to write.
fn wait_with_controller_manager(log: &mut Log, seconds: i64) {
    let lease =
        Object::new("coordination.k8s.io", "leases", "Lease", "kube-controller-manager").in_namespace("kube-system");
    for _ in 0..seconds / 10 {
        log.skip(10);
        log.record(User::CONTROL_PLANE, "update", &lease, 200);
    }
}

fn fail_to_list_widgets(log: &mut Log, seconds: i64) {
    let widgets = Object::new("example.com", "widgets", "Widget", "").in_namespace("");
    for _ in 0..seconds / 10 {
        let message = "conversion webhook for example.com/v1, Kind=Widget failed: service \"convert\" not found";
        log.refuse(User::CONTROL_PLANE, "list", &widgets, 500, message);
        wait_with_controller_manager(log, 10);
    }
}

fn drift_of(report: &Report) -> &Value {
    report["findings"].as_array().unwrap().iter().find(|it| it["cause"] == "usage_drift").unwrap()
}

#[test]
fn a_release_of_another_key_excuses_no_drift() {
    let (mut log, limits, web) = counted(json!({"requests.memory": "9Gi"}), json!({"requests.memory": "0"}));
    log.delete(User::PERSON, &web);
    log.set_status(User::ADMISSION, &limits, json!({"used": {"requests.memory": "1Gi"}}));
    log.wait(LONG);
    log.report().assert_quiet();
    assert_eq!(log.report()["quotas"][0]["observed"], json!({"requests.memory": null}));
}

#[test]
fn a_release_outside_the_quotas_scopes_excuses_no_drift() {
    let mut log = Log::new();
    let limits = log
        .create(User::PERSON, quota("limits", json!({"pods": "2"})).with(json!({"spec": {"scopes": ["BestEffort"]}})));
    let web = log.create(User::PERSON, pod("web"));
    log.set_status(User::CONTROL_PLANE, &limits, json!({"used": {"pods": "0"}}));
    log.wait(10);
    log.delete(User::PERSON, &web);
    log.set_status(User::ADMISSION, &limits, json!({"used": {"pods": "1"}}));
    log.wait(LONG);
    log.report().assert_quiet();
}

#[test]
fn an_extended_resource_that_claims_may_add_to_is_unknown() {
    const GPU: &str = "requests.example.com/gpu";
    let (mut log, limits, web) = counted(json!({GPU: "8"}), json!({GPU: "0"}));
    log.set_status(User::ADMISSION, &limits, json!({"used": {GPU: "2"}}));
    log.create(User::PERSON, Object::new("resource.k8s.io", "resourceclaims", "ResourceClaim", "gpus"));
    log.refuse(User::PERSON, "create", &web, 409, r#"pods "web" already exists"#);
    log.wait(LONG);
    log.report().assert_quiet();
}

#[test]
fn a_charge_that_a_working_controllers_resync_leaves_was_right() {
    let (mut log, limits, _) = one_pod();
    log.set_status(User::ADMISSION, &limits, json!({"used": {"pods": "2"}}));
    log.refuse(User::PERSON, "create", &pod("slow"), 504, "Timeout: the client went away");
    wait_with_controller_manager(&mut log, 280);
    assert_eq!(log.report().open(), DRIFT);
    wait_with_controller_manager(&mut log, 80);
    let report = log.report();
    assert!(report.open().is_empty());
    assert_eq!(report["quotas"][0]["observed"], json!({"pods": null}));
}

#[test]
fn an_uncredited_delete_stays_drift_until_the_controller_is_seen_to_work() {
    let (mut log, _, web) = one_pod();
    log.delete(User::PERSON, &web);
    wait_with_controller_manager(&mut log, RESYNC);
    assert_eq!(log.report().open(), DRIFT);
    let other = log.create(User::PERSON, quota("other", json!({"pods": "2"})).in_namespace("ops"));
    log.set_status(User::CONTROL_PLANE, &other, json!({"used": {"pods": "0"}}));
    wait_with_controller_manager(&mut log, LONG);
    assert!(log.report().open().is_empty());
}

#[test]
fn a_service_that_loses_ports_does_not_accuse_the_controller() {
    let (mut log, limits, _) = counted(json!({"services.nodeports": "3"}), json!({"services.nodeports": "0"}));
    let front =
        log.create(User::PERSON, load_balancer("front").with(json!({"spec": {"ports": [{"port": 1}, {"port": 2}]}})));
    log.set_status(User::ADMISSION, &limits, json!({"used": {"services.nodeports": "2"}}));
    log.wait(10);
    log.patch(User::PERSON, &front, json!({"spec": {"ports": [{"port": 1}]}}));
    log.wait(LONG);
    let report = log.report();
    assert_eq!(report.open(), DRIFT);
    assert!(drift_of(&report)["remedy"].to_string().contains("corrects this at its next recount"));
}

#[test]
fn a_dead_node_is_the_root_of_the_drift_that_its_pod_leaves() {
    let (mut log, _, web) = one_pod();
    let node = log.create(User::PERSON, Object::new("", "nodes", "Node", "node-1").in_namespace(""));
    log.set_status(User::CONTROL_PLANE, &node, json!({"conditions": [{"type": "Ready", "status": "Unknown"}]}));
    log.delete_with_grace(User::PERSON, &web, 5);
    log.wait(2 * LONG);
    assert!(log.report().open().contains(&format!("{} <- nodes/node-1", DRIFT[0])), "{:?}", log.report().open());
}

#[test]
fn a_stuck_pod_shows_a_drift_although_the_rest_of_the_usage_is_unknown() {
    let (mut log, limits, web) = counted(json!({"pods": "9"}), json!({"pods": "5"}));
    log.delete_with_grace(User::PERSON, &web, 5);
    log.wait(2 * LONG);
    let report = log.report();
    assert_eq!(
        [&drift_of(&report)["amounts"]["pods"], &report["quotas"][0]["observed"]["pods"]],
        [&json!("1"), &Value::Null]
    );
    log.set_status(User::CONTROL_PLANE, &limits, json!({"used": {"pods": "4"}}));
    log.wait(10);
    assert_eq!(log.report().resolved(), DRIFT);
}

#[test]
fn a_kind_that_cannot_be_listed_is_the_root_of_drift_and_outlasts_the_resync() {
    let (mut log, _, web) = one_pod();
    log.delete(User::PERSON, &web);
    fail_to_list_widgets(&mut log, RESYNC);
    let report = log.report();
    assert_eq!(report.open(), [format!("{} <- {DEFINITION}", DRIFT[0])]);
    assert_eq!(drift_of(&report)["confidence"], "inferred");
}

#[test]
fn a_quota_with_no_status_is_not_enforced_once_it_is_exceeded() {
    let (mut log, _, _) = one_pod();
    let mut fresh = quota("fresh", json!({"pods": "1"})).in_namespace("ops");
    fresh.body["status"] = json!({});
    let fresh = log.create(User::PERSON, fresh);
    log.create(User::PERSON, pod("first").in_namespace("ops"));
    log.wait(LONG);
    log.report().assert_quiet();

    log.create(User::PERSON, pod("second").in_namespace("ops"));
    log.wait(10);
    assert_eq!(log.report().open(), ["not_enforced resourcequotas/ops/fresh"]);
    assert_eq!(log.report()["findings"][0]["amounts"], json!({"pods": "1"}));
    fail_to_list_widgets(&mut log, 20);
    assert_eq!(log.report().open(), [format!("not_enforced resourcequotas/ops/fresh <- {DEFINITION}")]);

    log.set_status(User::CONTROL_PLANE, &fresh, json!({"hard": {"pods": "1"}, "used": {"pods": "2"}}));
    log.wait(LONG);
    assert_eq!(log.report().open(), ["usage_over_hard resourcequotas/ops/fresh"]);
}

#[test]
fn every_denial_since_a_deletion_fell_due_is_counted() {
    let (mut log, limits, _) = counted(json!({"requests.storage": "2Gi"}), json!({"requests.storage": "0"}));
    let data = log.create(User::PERSON, claim("data", "2Gi").held_by(CLEANUP));
    log.set_status(User::ADMISSION, &limits, json!({"used": {"requests.storage": "2Gi"}}));
    let deny = |log: &mut Log, size: &str, times: usize| {
        let figures =
            format!("requested: requests.storage={size}, used: requests.storage=2Gi, limited: requests.storage=2Gi");
        for _ in 0..times {
            log.refuse(
                User::PERSON,
                "create",
                &claim("more", size),
                403,
                &format!("exceeded quota: limits, {figures}"),
            );
        }
    };
    deny(&mut log, "1Gi", 200);
    log.wait(10);
    log.delete(User::PERSON, &data);
    log.wait(LONG);
    deny(&mut log, "1Gi", 300);
    deny(&mut log, "5Gi", 100);
    log.wait(10);
    let report = log.report();
    assert_eq!(
        json!([report["findings"][1]["cause"], report["findings"][1]["denials"]]),
        json!(["held_by_terminating", 300])
    );
}

#[test]
fn a_controller_manager_that_has_stopped_is_the_root_of_drift() {
    let (mut log, _, web) = one_pod();
    wait_with_controller_manager(&mut log, 30);
    log.delete(User::PERSON, &web);
    let lease = Object::new("coordination.k8s.io", "leases", "Lease", "node-1").in_namespace("kube-node-lease");
    for _ in 0..RESYNC / 10 {
        log.skip(10);
        log.record(User::KUBELET, "update", &lease, 200);
    }
    assert_eq!(log.report().open(), [format!("{} <- leases/kube-system/kube-controller-manager", DRIFT[0])]);
}
