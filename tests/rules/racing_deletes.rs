//! Deletes that follow or overlap other writes. The differential test found each of these on real API servers.

use serde_json::{Value, json};

use crate::support::objects::{CLEANUP, Object, job, pod, quota, widget};
use crate::support::{LONG, Log, User, amounts, time};

const FOREGROUND: &str = "foregroundDeletion";

fn unscheduled_pod() -> Object {
    pod("web").with(json!({"spec": {"nodeName": ""}, "status": {"phase": "Pending"}}))
}

/// Returns the object as the response shows it.
fn delete_adding(log: &mut Log, object: &Object, finalizers: &[&str]) -> Value {
    log.set_finalizers(User::PERSON, object, finalizers);
    log.lose_last();
    log.delete(User::PERSON, object);
    log.last()["responseObject"].clone()
}

fn delete_collection(log: &mut Log, object: &Object, listed: &Value, options: Value) {
    let event = log.record(User::PERSON, "deletecollection", object, 200);
    event["objectRef"]["name"].take();
    event["requestObject"] = options;
    event["responseObject"] = json!({"items": [listed]});
}

fn evict(log: &mut Log, pod: &Object, options: Value) {
    let event = log.record(User::PERSON, "create", pod, 201);
    event["objectRef"]["subresource"] = json!("eviction");
    event["requestObject"] = json!({"deleteOptions": options});
}

/// The last request began together with the one before it.
fn overlap(log: &mut Log) {
    let began = log.events[log.events.len() - 2]["requestReceivedTimestamp"].clone();
    log.last()["requestReceivedTimestamp"] = began;
}

#[track_caller]
fn assert_gone(mut log: Log) {
    log.wait(LONG);
    let report = log.report();
    report.assert_quiet();
    assert_eq!(report.terminating(), [""; 0]);
}

/// A running pod that is deleted with ten minutes' grace. Returns it, and how the response shows it.
fn stopping_pod(log: &mut Log) -> (Object, Value) {
    let web = log.create(User::PERSON, pod("web"));
    log.delete_with_grace(User::PERSON, &web, 600);
    (web, log.last()["responseObject"].clone())
}

fn finalizers(log: &Log) -> Value {
    log.report()["deletions"][0]["finalizers"].clone()
}

#[test]
fn a_background_eviction_ends_a_pod_that_only_a_policy_held() {
    for (options, is_gone) in [(json!({"propagationPolicy": "Background"}), true), (json!({}), false)] {
        let mut log = Log::new();
        let web = log.create(User::PERSON, unscheduled_pod());
        delete_adding(&mut log, &web, &["orphan"]);
        evict(&mut log, &web, options);
        assert_eq!(log.report().terminating().is_empty(), is_gone);
    }
}

#[test]
fn a_background_deletecollection_takes_a_policys_finalizer_off() {
    for options in [json!({"propagationPolicy": "Background"}), json!({"orphanDependents": false})] {
        let mut log = Log::new();
        let cart = log.create(User::OPERATOR, widget("cart").held_by(CLEANUP));
        let marked = delete_adding(&mut log, &cart, &[CLEANUP, FOREGROUND]);
        delete_collection(&mut log, &cart, &marked, options);
        assert_eq!(log.report()["deletions"][0]["finalizers"], json!([CLEANUP]));
        log.set_finalizers(User::OPERATOR, &cart, &[]);
        assert_gone(log);
    }
}

#[test]
fn a_background_deletecollection_leaves_a_pod_in_its_grace_period_alone() {
    let mut log = Log::new();
    let web = log.create(User::PERSON, pod("web").held_by(FOREGROUND));
    log.delete_with_grace(User::PERSON, &web, 600);
    let marked = log.last()["responseObject"].clone();
    delete_collection(&mut log, &web, &marked, json!({"propagationPolicy": "Background"}));
    assert_eq!(log.report()["deletions"][0]["finalizers"], json!([FOREGROUND]));
}

#[test]
fn a_write_that_is_logged_before_a_deletecollection_is_not_blamed_for_its_work() {
    let mut log = Log::new();
    let cart = log.create(User::OPERATOR, widget("cart").held_by(CLEANUP));
    let marked = delete_adding(&mut log, &cart, &[CLEANUP, FOREGROUND]);
    delete_collection(&mut log, &cart, &marked, json!({"propagationPolicy": "Background"}));
    log.delay_last();
    log.set_finalizers(User::OPERATOR, &cart, &[]);
    assert_gone(log);
}

#[test]
fn a_controller_is_not_blamed_when_a_deletecollection_replaces_one_policy_with_another() {
    let mut log = Log::new();
    let cart = log.create(User::OPERATOR, widget("cart").held_by(CLEANUP));
    let marked = delete_adding(&mut log, &cart, &[CLEANUP, FOREGROUND]);
    delete_collection(&mut log, &cart, &marked, json!({"propagationPolicy": "Orphan"}));
    log.set_finalizers(User::OPERATOR, &cart, &["orphan"]);
    log.last()["requestObject"] = json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [CLEANUP]}});
    log.wait(10);
    log.report().assert_quiet();
}

#[test]
fn a_delete_that_is_logged_late_does_not_take_the_blame_for_a_policys_finalizer() {
    for remover in [User::OPERATOR, User::PERSON] {
        let mut log = Log::new();
        let cart = log.create(remover, widget("cart"));
        log.set_finalizers(remover, &cart, &[CLEANUP]);
        delete_adding(&mut log, &cart, &[CLEANUP, FOREGROUND]);
        delete_adding(&mut log, &cart, &[CLEANUP]);
        log.delay_last();
        log.set_finalizers(remover, &cart, &[]);
        assert_gone(log);
    }
}

#[test]
fn a_delete_that_overlaps_a_foreground_one_may_end_the_object_and_still_show_it() {
    for (is_overlapping, is_logged_first) in [(true, false), (true, true), (false, false)] {
        let mut log = Log::new();
        let web = log.create(User::PERSON, unscheduled_pod());
        delete_adding(&mut log, &web, &[FOREGROUND]);
        if is_logged_first {
            log.delay_last();
        }
        log.delete(User::PERSON, &web);
        if is_overlapping {
            overlap(&mut log);
            assert_gone(log);
        } else {
            log.wait(LONG);
            assert_eq!(log.report().open().len(), 1);
        }
    }
}

#[test]
fn a_deletecollection_that_listed_a_pod_while_it_was_evicted_does_not_bring_it_back() {
    let mut log = Log::new();
    let web = log.create(User::PERSON, unscheduled_pod());
    // An eviction first writes a condition, which has no audit event.
    log.set_status(User::PERSON, &web, json!({"conditions": [{"type": "DisruptionTarget", "status": "True"}]}));
    let listed = log.last()["responseObject"].clone();
    log.lose_last();
    evict(&mut log, &web, json!({}));
    delete_collection(&mut log, &web, &listed, json!({"propagationPolicy": "Orphan"}));
    overlap(&mut log);
    assert_gone(log);
}

#[test]
fn a_finalizer_that_came_off_just_before_a_deletecollection_does_not_hold_the_object() {
    let mut log = Log::new();
    let cart = log.create(User::OPERATOR, widget("cart").held_by(CLEANUP));
    let listed = log.last()["responseObject"].clone();
    log.set_finalizers(User::OPERATOR, &cart, &[]);
    log.delay_last();
    delete_collection(&mut log, &cart, &listed, json!({}));
    assert_gone(log);
}

#[test]
fn a_later_delete_shortens_a_grace_period_and_never_lengthens_it() {
    // The grace period runs from the first delete, at second 0. The second one comes at second 20.
    let cases = [(json!(30), 30), (json!(5), 20), (json!(-1), 20), (json!(900), 600), (Value::Null, 600)];
    for (asked, due) in cases {
        let mut log = Log::new();
        let (web, _) = stopping_pod(&mut log);
        log.wait(20);
        evict(&mut log, &web, json!({"gracePeriodSeconds": asked}));
        log.wait(600 + LONG);
        let report = log.report();
        assert_eq!(report["findings"][0]["since"].as_str().unwrap()[..19], time(due)[..19], "{asked}");
    }
}

#[test]
fn a_pod_stops_being_charged_when_its_shortened_grace_period_has_passed_twice() {
    for is_first_logged_late in [false, true] {
        let mut log = Log::new();
        let web = log.create(User::PERSON, pod("web"));
        let listed = log.last()["responseObject"].clone();
        let hard = log.create(User::PERSON, quota("pods", json!({"pods": "9"})));
        log.set_status(User::CONTROL_PLANE, &hard, json!({"used": {"pods": "1"}}));
        log.wait(10);
        log.delete_with_grace(User::PERSON, &web, 600);
        if is_first_logged_late {
            log.delay_last();
        }
        delete_collection(&mut log, &web, &listed, json!({"gracePeriodSeconds": 8}));
        for expected in ["1", "0"] {
            log.wait(10);
            assert_eq!(amounts(&log.report()["quotas"][0]["observed"]), amounts(&json!({"pods": expected})));
        }
    }
}

#[test]
fn a_response_from_before_a_forced_eviction_does_not_bring_the_pod_back() {
    let mut log = Log::new();
    let (web, _) = stopping_pod(&mut log);
    log.delay_last();
    evict(&mut log, &web, json!({"gracePeriodSeconds": 0}));
    assert_gone(log);
}

#[test]
fn a_forced_delete_with_a_policy_leaves_only_that_policy_to_hold_a_pod() {
    let mut log = Log::new();
    let (web, marked) = stopping_pod(&mut log);
    delete_collection(&mut log, &web, &marked, json!({"gracePeriodSeconds": 0, "propagationPolicy": "Foreground"}));
    assert_eq!(finalizers(&log), json!([FOREGROUND]));
    evict(&mut log, &web, json!({"propagationPolicy": "Background"}));
    assert_gone(log);
}

#[test]
fn a_later_policy_replaces_an_earlier_one_but_is_not_assumed_when_the_two_overlap() {
    for (is_overlapping, held_by) in [(false, json!([CLEANUP, "orphan"])), (true, json!([CLEANUP]))] {
        let mut log = Log::new();
        let cart = log.create(User::OPERATOR, widget("cart").held_by(CLEANUP));
        let marked = delete_adding(&mut log, &cart, &[CLEANUP, FOREGROUND]);
        delete_collection(&mut log, &cart, &marked, json!({"propagationPolicy": "Orphan"}));
        if is_overlapping {
            overlap(&mut log);
        }
        assert_eq!(finalizers(&log), held_by);
    }
}

#[test]
fn of_two_evictions_that_overlap_either_may_have_set_the_policy() {
    for (is_overlapping, held_by) in [(false, json!([FOREGROUND])), (true, json!([]))] {
        let mut log = Log::new();
        let web = log.create(User::PERSON, pod("web"));
        evict(&mut log, &web, json!({"propagationPolicy": "Foreground"}));
        evict(&mut log, &web, json!({}));
        if is_overlapping {
            overlap(&mut log);
        }
        assert_eq!(finalizers(&log), held_by);
    }
}

#[test]
fn a_deletecollection_orphans_a_jobs_pods_unless_it_has_a_policy() {
    let cases = [
        (job("backup"), json!({}), json!(["orphan"])),
        (Object::new("", "replicationcontrollers", "ReplicationController", "web"), json!({}), json!(["orphan"])),
        (job("backup").held_by(FOREGROUND), json!({}), json!([FOREGROUND])),
        (job("backup"), json!({"propagationPolicy": "Background"}), Value::Null),
        (widget("cart"), json!({}), Value::Null),
    ];
    for (object, options, held_by) in cases {
        let mut log = Log::new();
        let object = log.create(User::PERSON, object);
        let listed = log.last()["responseObject"].clone();
        delete_collection(&mut log, &object, &listed, options);
        assert_eq!(finalizers(&log), held_by);
    }
}

#[test]
fn an_ending_write_that_overlaps_a_predicted_removal_makes_it_final() {
    let mut log = Log::new();
    let cart = log.create(User::PERSON, widget("cart"));
    let unmarked = log.last()["responseObject"].clone();
    let marked = delete_adding(&mut log, &cart, &["orphan"]);
    log.lose_last();
    delete_collection(&mut log, &cart, &unmarked, json!({}));
    log.set_finalizers(User::CONTROL_PLANE, &cart, &[]);
    overlap(&mut log);
    let began = log.last()["stageTimestamp"].clone();
    delete_collection(&mut log, &cart, &marked, json!({}));
    log.last()["requestReceivedTimestamp"] = began;
    assert_gone(log);
}

#[test]
fn a_write_that_overlaps_a_confirmed_delete_does_not_make_a_new_object() {
    let mut log = Log::new();
    let hard = log.create(User::PERSON, quota("secrets", json!({"secrets": "9"})));
    log.set_status(User::CONTROL_PLANE, &hard, json!({"used": {"secrets": "0"}}));
    let token = Object::new("", "secrets", "Secret", "token");
    log.record(User::PERSON, "create", &token, 201);
    log.record(User::PERSON, "delete", &token, 200);
    // This might have removed its last finalizer, so it is presumed gone.
    log.record(User::OPERATOR, "patch", &token, 200);
    log.record(User::PERSON, "delete", &token, 200)["responseStatus"]["status"] = json!("Success");
    log.record(User::CONTROL_PLANE, "patch", &token, 200);
    overlap(&mut log);
    log.wait(10);
    assert_eq!(amounts(&log.report()["quotas"][0]["observed"]), amounts(&json!({"secrets": "0"})));
}

#[test]
fn a_person_is_blamed_for_a_predicted_finalizer_only_once_a_response_has_shown_it() {
    for is_shown in [false, true] {
        let mut log = Log::new();
        let cart = log.create(User::OPERATOR, widget("cart").held_by(CLEANUP));
        log.delete(User::PERSON, &cart);
        let marked = log.last()["responseObject"].clone();
        delete_collection(&mut log, &cart, &marked, json!({"propagationPolicy": "Foreground"}));
        if is_shown {
            delete_adding(&mut log, &cart, &[CLEANUP, FOREGROUND]);
        }
        log.set_finalizers(User::PERSON, &cart, &[CLEANUP]);
        log.wait(10);
        assert_eq!(log.report().open().len(), usize::from(is_shown));
    }
}

#[test]
fn a_deletecollection_that_listed_an_older_version_does_not_add_its_policy_again() {
    let mut log = Log::new();
    let cart = log.create(User::OPERATOR, widget("cart").held_by(CLEANUP));
    let listed = log.last()["responseObject"].clone();
    delete_adding(&mut log, &cart, &[CLEANUP, "orphan"]);
    log.lose_last();
    // The garbage collector's server has the slower clock.
    log.set_finalizers(User::CONTROL_PLANE, &cart, &[CLEANUP]);
    delete_collection(&mut log, &cart, &listed, json!({"propagationPolicy": "Orphan"}));
    assert_eq!(finalizers(&log), json!([CLEANUP]));
}

#[test]
fn a_kubelets_report_corrects_the_grace_period_of_a_pod_that_was_bound_as_it_was_evicted() {
    let mut log = Log::new();
    let web = log.create(User::PERSON, unscheduled_pod().held_by(CLEANUP));
    log.delete_with_grace(User::PERSON, &web, 600);
    log.lose_last();
    evict(&mut log, &web, json!({}));
    log.patch(User::KUBELET, &web, json!({"spec": {"nodeName": "node-1"}}));
    overlap(&mut log);
    log.wait(LONG);
    log.report().assert_quiet();
}
