//! An export in any order gives the sorted log's findings.

use std::io::read_to_string;

use flate2::read::MultiGzDecoder;
use serde_json::Value;

use crate::support::events::*;
use crate::support::{Run, command, lines, run};

/// The window is far shorter than the recording, so it cannot be what puts the events in order.
const FLAGS: [&str; 6] = ["--deletion-slo", "40s", "--grace", "20s", "--reorder-window", "5s"];

fn recording() -> Vec<String> {
    let packed = include_bytes!("../../fixtures/cleanup-job-quota/audit.log.gz");
    read_to_string(MultiGzDecoder::new(&packed[..])).unwrap().lines().map(str::to_owned).collect()
}

#[track_caller]
fn assert_is_as_if_sorted(outcome: &Run) {
    let (mut report, sorted) = (outcome.json(), replay_file(lines(recording()), &FLAGS).json());
    assert!(findings(&sorted).len() + sorted["resolved"].as_array().unwrap().len() > 0);
    assert!(report["input"]["late"].as_u64() > Some(100));
    report["input"]["late"] = Value::from(0);
    assert_eq!(report, sorted);
}

#[test]
fn newest_first() {
    assert_is_as_if_sorted(&replay_file(lines(recording().iter().rev()), &FLAGS));
}

#[test]
fn shuffled_over_several_files() {
    let mut events = recording();
    fastrand::Rng::with_seed(1).shuffle(&mut events);
    let (one, other) = events.split_at(events.len() / 3);
    assert_is_as_if_sorted(&replay_files(&[lines(one).as_bytes(), &gzip(lines(other))], &FLAGS));
}

#[test]
fn a_deletion_from_before_the_last_servers_log_begins_is_not_believed() {
    let joined = |second_starts| {
        let one = story().into_iter().map(|event| format!("master-0 {event}"));
        let other = [second_starts, 1202].map(|second| format!("master-1 {}", tick(second)));
        replay_file(lines(one.chain(other)), &[])
    };
    assert_eq!(findings(&joined(5).json()).len(), 1);
    let staggered = joined(1100);
    assert!(findings(&staggered.json()).is_empty());
    assert!(staggered.stderr.contains("the log of master-1 starts only at 2026-01-01T00:18:20Z"));
    assert!(
        staggered.json()["blindSpots"]
            .to_string()
            .contains("may have finished deleting in that time: widget shop/stuck")
    );
}

#[test]
fn a_file_that_begins_while_the_others_go_on_is_another_servers() {
    let story = story();
    let with_second = |events: &[Value]| replay_files(&[lines(&story).as_bytes(), lines(events).as_bytes()], &[]);
    let ticks = |seconds: [i64; 2]| seconds.map(tick);
    let (from_the_start, rotated, copied) = (ticks([5, 1202]), ticks([1100, 1203]), &story[1..]);
    for events in [&from_the_start, &rotated, copied] {
        let outcome = with_second(events);
        assert_eq!((findings(&outcome.json()).len(), outcome.stderr.as_str()), (1, ""));
    }
    let staggered = with_second(&ticks([600, 1202]));
    assert!(findings(&staggered.json()).is_empty());
    assert!(staggered.stderr.contains("1.log starts only at 2026-01-01T00:10:00Z"), "{}", staggered.stderr);
    assert!(
        staggered.json()["blindSpots"]
            .to_string()
            .contains("may have finished deleting in that time: widget shop/stuck")
    );
}

#[test]
fn the_servers_leases_show_whether_a_late_file_lacks_anything() {
    let lease = |second, verb, server: &str| {
        event(second, "system:apiserver", verb, &format!("leases.coordination.k8s.io/kube-system/apiserver-{server}"))
    };
    let mut first = story();
    first.extend((0..120).map(|step| lease(step * 10, "update", "a")));
    first.sort_by_key(|event| event["stageTimestamp"].to_string());
    let found = |opening: Value, server| {
        let second = lines([opening, lease(611, "update", server), tick(1202)]);
        findings(&replay_files(&[lines(&first).as_bytes(), second.as_bytes()], &[]).json()).len()
    };
    assert_eq!(found(tick(601), "a"), 1, "one server's events, divided");
    assert_eq!(found(lease(601, "create", "b"), "b"), 1, "a new server");
    assert_eq!(found(tick(601), "b"), 0, "a server whose older files are gone");
}

#[test]
fn newest_first_from_a_pipe() {
    let arguments = [&["replay", "-", "--output", "json"][..], &FLAGS].concat();
    assert_is_as_if_sorted(&run(&mut command(&arguments), lines(recording().iter().rev()).as_bytes()));
}
