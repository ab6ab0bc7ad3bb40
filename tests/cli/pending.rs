//! What is not yet a finding is shown with its cause, unless it is an ordinary deletion.

use serde_json::json;

use crate::support::objects::{CLEANUP, Object, namespace, pod, widget};
use crate::support::{Log, Run, User, command, items, run};

/// With the default thresholds, and a gate that must pass.
fn replay(log: &Log, output: &str) -> Run {
    run(&mut command(&["replay", "-", "--fail-on-findings", "-o", output]), log.text().as_bytes())
}

/// A namespace that has been terminating for three minutes, with one object left in it.
fn terminating_with(object: Object, grace: i64) -> Log {
    let mut log = Log::new();
    let team = log.create(User::PERSON, namespace("team"));
    let object = log.create(User::PERSON, object.in_namespace("team"));
    log.delete(User::PERSON, &team);
    log.delete_with_grace(User::CONTROL_PLANE, &object, grace);
    log.wait(180);
    log
}

#[test]
fn a_namespace_that_hangs_has_its_cause_before_it_is_a_finding() {
    let log = terminating_with(widget("cart").held_by(CLEANUP), 0);
    let report = replay(&log, "json").json();
    assert_eq!(report["findings"], json!([]));
    let row = items(&report["pending"]).iter().find(|row| row["object"]["name"] == "team").unwrap();
    assert_eq!([&row["cause"], &row["roots"][0]["name"]], ["waiting_on_dependents", "cart"]);
    assert_eq!(row["summary"], "namespace team is terminating");
    for output in ["table", "markdown"] {
        let text = replay(&log, output).text();
        for part in ["2 deletions are held up by 1 root cause", "no_controller", "Root:", "kubectl -n team patch"] {
            assert!(text.contains(part), "{part} in {text}");
        }
    }
}

#[test]
fn a_namespace_that_waits_out_a_grace_period_is_no_fault() {
    let log = terminating_with(pod("web"), 600);
    let report = replay(&log, "json").json();
    let [row] = items(&report["pending"]) else { panic!("{report}") };
    assert!(row["object"]["name"] == "team" && row.get("cause").is_none(), "{row}");
    let table = replay(&log, "table").text();
    assert!(table.starts_with("No open findings.") && !table.contains("Next:"), "{table}");
}

#[test]
fn a_quota_that_has_been_off_for_a_few_seconds_is_not_called_a_phantom() {
    let log = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/usage-drift/audit.log.gz");
    let report = run(&mut command(&["replay", log, "--at", "2026-12-25T09:36:23Z", "-o", "json"]), b"").json();
    let row = items(&report["pending"]).iter().find(|row| row["kind"] == "phantom_reservation").unwrap();
    assert!(row.get("cause").is_none(), "{row}");
}
