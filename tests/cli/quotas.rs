//! The `quotas` command.

use serde_json::{Value, json};

use crate::support::objects::{namespace, pod, quota};
use crate::support::{CORPUS, Log, Run, User, command, items, kubelimbo, run};

/// Two namespaces of team `web`, and one with no label. Each has a running pod and a finished one.
fn teams() -> Log {
    let mut log = Log::new();
    for (name, labels) in [("front", json!({"team": "web"})), ("back", json!({"team": "web"})), ("lab", json!({}))] {
        log.create(User::PERSON, namespace(name).with(json!({"metadata": {"labels": labels}})));
        log.create(User::PERSON, pod("running").in_namespace(name));
        log.create(User::PERSON, pod("done").in_namespace(name).with(json!({"status": {"phase": "Succeeded"}})));
        let quotas = [
            quota("tight", json!({"cpu": "2", "count/pods": "4"}))
                .with(json!({"status": {"used": {"cpu": "1", "count/pods": "2"}}})),
            quota("loose", json!({"requests.cpu": "9"})).with(json!({"status": {"used": {"requests.cpu": "1"}}})),
            quota("scoped", json!({"requests.cpu": "1"}))
                .with(json!({"spec": {"scopes": ["Terminating"]}, "status": {"used": {"requests.cpu": "0"}}})),
        ];
        for quota in quotas {
            let quota = log.create(User::PERSON, quota.in_namespace(name));
            log.set_status(User::CONTROL_PLANE, &quota, json!({}));
        }
    }
    log.wait(60);
    log
}

fn quotas(log: &Log, flags: &[&str]) -> Run {
    run(&mut command(&[&["quotas", "--from", "-"], flags].concat()), log.text().as_bytes())
}

#[test]
fn a_team_has_the_sum_of_the_tightest_unscoped_quota_of_each_namespace() {
    let answer = quotas(&teams(), &["--by-label", "team", "-o", "json"]).json();
    let row = |label: Value, namespaces: &[&str], resource, [hard, used, idle]: [&str; 3]| json!({"label": label, "namespaces": namespaces, "resource": resource, "hard": hard, "used": used, "idle": idle, "refused": "0"});
    let expected = [
        row(Value::Null, &["lab"], "count/pods", ["4", "2", "1"]),
        row(Value::Null, &["lab"], "requests.cpu", ["2", "1", "0"]),
        row(json!("web"), &["back", "front"], "count/pods", ["8", "4", "2"]),
        row(json!("web"), &["back", "front"], "requests.cpu", ["4", "2", "0"]),
    ];
    assert_eq!(items(&answer["rows"]), expected);
    assert_eq!(answer["scopedQuotasLeftOut"], 3);
}

#[test]
fn a_namespace_has_only_its_own_rows() {
    let text = quotas(&teams(), &["-n", "lab", "-o", "csv"]).text();
    let rows: Vec<_> = text.lines().filter_map(|line| line.split_once(",quota,")).map(|(_, rest)| rest).collect();
    assert_eq!(rows[..2], ["lab,loose,requests.cpu,9,1,0,0,", "lab,scoped,requests.cpu,1,0,0,0,"]);
    assert_eq!(rows.len(), 4);
}

#[test]
fn a_label_stays_text_in_every_form() {
    let mut log = Log::new();
    log.create(User::PERSON, namespace("odd").with(json!({"metadata": {"labels": {"team": "=a|b\u{1b}[2J"}}})));
    log.create(User::PERSON, quota("pods", json!({"pods": "1"})).in_namespace("odd"));
    let printed = |form| quotas(&log, &["--by-label", "team", "-o", form]).text();
    assert!(printed("table").contains(r"team==a|b\u{1b}[2J"));
    assert!(printed("csv").contains(r",'=a|b\u{1b}[2J,"));
    assert!(printed("markdown").contains(r"| `team==a\|b\u{1b}[2J` |"));
}

#[test]
fn a_refusal_is_shown_beside_what_is_idle() {
    let log = format!("{CORPUS}/cases/unschedulable-holds-quota/audit.log.gz");
    for form in ["table", "markdown", "csv"] {
        let text = kubelimbo(&["quotas", "--from", &log, "--grace", "20s", "-o", form]).text();
        insta::assert_snapshot!(format!("quotas_{form}"), text);
    }
}

#[test]
fn a_workload_is_explained_with_what_holds_its_quota() {
    let log = format!("{CORPUS}/cases/unschedulable-holds-quota/audit.log.gz");
    let text =
        kubelimbo(&["explain", "deploy", "mesher", "-n", "simulations", "--from", &log, "--grace", "20s"]).text();
    insta::assert_snapshot!(text);
}

#[test]
fn an_explanation_in_json_has_the_quotas_holders() {
    let log = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/stale-quotas/audit.log.gz");
    let story = kubelimbo(&["explain", "quota/nsconfig-default", "-n", "team-a", "--from", log, "-o", "json"]).json();
    let holder = &story["quota"]["holders"][0];
    assert_eq!((&holder["object"]["name"], &holder["amounts"]), (&json!("workers"), &json!({"pods": "50"})));
}

#[test]
fn what_is_charged_for_nothing_is_idle_and_is_explained_with_its_namespace() {
    let from = ["--from", concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/usage-drift/audit.log.gz")];
    let ask = |words: &[&str]| kubelimbo(&[words, &from, &["--at", "2026-12-25T09:36:49Z"]].concat()).text();
    let rows = ask(&["quotas", "-n", "ci", "-o", "csv"]);
    assert!(rows.contains(",ci,quota,pods,5,5,4,"), "{rows}");
    let story = ask(&["explain", "namespace", "ci"]);
    assert!(story.contains("phantom_reservation (usage_drift), since"), "{story}");
}
