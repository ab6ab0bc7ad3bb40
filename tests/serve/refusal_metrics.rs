//! The series about refusals and idle holders.

use std::fs::File;
use std::io::read_to_string;

use flate2::read::MultiGzDecoder;
use serde_json::json;

use crate::support::objects::{pod, quota};
use crate::support::{CORPUS, Log, Server, Site, User, parse_lines};

const GIB: f64 = (1_u64 << 30) as f64;

fn serving(site: &Site, case: &str) -> Server {
    let server = site.serve(&[]);
    let log = File::open(format!("{CORPUS}/cases/{case}/audit.log.gz")).unwrap();
    server.send(&parse_lines(&read_to_string(MultiGzDecoder::new(log)).unwrap()));
    server.report();
    server
}

fn series(server: &Server, name: &str) -> Vec<String> {
    let (text, start) = (server.api().get("/metrics").ok(), format!("kubelimbo_{name}{{"));
    text.lines().filter(|line| line.starts_with(&start)).map(str::to_owned).collect()
}

#[test]
fn each_kind_of_idle_holder_has_a_series_only_while_it_holds_something() {
    let cases = [
        ("unschedulable-holds-quota", "simulations", "pending", "requests.cpu", 300.0),
        ("finished-jobs-fill-count", "rates-sync", "finished", "count/jobs.batch", 3.0),
        ("unused-claims", "build-sandbox", "unused", "requests.storage", 10.0 * GIB),
    ];
    for (case, namespace, state, resource, amount) in cases {
        let site = Site::new();
        let server = serving(&site, case);
        let (namespace, resource) = (format!("namespace=\"{namespace}\""), format!("resource=\"{resource}\""));
        for other in ["pending", "finished", "unused", "terminating"] {
            let found = server.metric("quota", &[&namespace, &resource, &format!("type=\"{other}\"")]);
            assert_eq!(found, (other == state).then_some(amount), "{case} {other}");
        }
    }
}

#[test]
fn refused_workloads_are_counted_and_named_with_the_next_step() {
    let site = Site::new();
    let server = serving(&site, "finished-jobs-fill-count");
    let labels = r#"cluster="default",namespace="rates-sync",resourcequota="quota",cause="held_by_finished""#;
    assert_eq!(series(&server, "quota_refusals"), [format!("kubelimbo_quota_refusals{{{labels}}} 3")]);
    let words = [
        labels,
        r#"refused="cronjob rates-sync/fetch-eur, cronjob rates-sync/fetch-gbp and cronjob rates-sync/fetch-jpy""#,
        "count/jobs.batch=3 is held by work that has finished",
        r#"advice="Delete the objects in the command. Their logs"#,
        r#"command="kubectl -n rates-sync delete jobs/"#,
    ];
    assert_eq!(server.metric("quota_refusal_info", &words), Some(1.0), "{:?}", series(&server, "quota_refusal_info"));
}

/// Each namespace has a quota of one pod, which a working pod fills, and refuses another with this error.
fn refused_in(namespaces: usize, error: &str) -> Log {
    let mut log = Log::new();
    let names: Vec<_> = (0..namespaces).map(|number| format!("team-{number}")).collect();
    for name in &names {
        let hard = json!({"pods": "1", "requests.cpu": "8"});
        let quota = log.create(User::PERSON, quota("pods", hard).in_namespace(name));
        log.create(User::PERSON, pod("busy").in_namespace(name));
        log.set_status(User::CONTROL_PLANE, &quota, json!({"used": {"pods": "1"}}));
    }
    for _ in 0..4 {
        log.wait(15);
        for name in &names {
            let message = format!(r#"pods "web" is forbidden: {error}"#);
            log.refuse(User::PERSON, "create", &pod("web").in_namespace(name), 403, &message);
        }
    }
    log.wait(15);
    log
}

#[test]
fn a_quota_that_working_pods_fill_is_counted_and_has_no_words_for_an_alert() {
    let site = Site::new();
    let server = site.serve(&[]);
    server.send(&refused_in(1, "exceeded quota: pods, requested: pods=1, used: pods=1, limited: pods=1").events);
    assert!(server.report().open().is_empty());
    assert_eq!(server.metric("quota_refusals", &[r#"cause="quota_full""#]), Some(1.0));
    assert_eq!(server.metric("quota_refusal_info", &[]), None);
}

#[test]
fn only_200_quotas_have_words_and_all_are_counted() {
    let site = Site::new();
    let server = site.serve(&[]);
    server.send(&refused_in(205, "failed quota: pods: must specify requests.cpu for: main").events);
    assert_eq!(server.report().open().len(), 205);
    assert_eq!(server.metric("findings", &[r#"kind="quota_refusal""#]), Some(205.0));
    assert_eq!(series(&server, "quota_refusals").len(), 205);
    assert_eq!(series(&server, "quota_refusal_info").len(), 200);
}
