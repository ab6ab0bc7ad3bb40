//! `scan` and `explain` on a toy API server, and `replay` of a dump.

use serde_json::{Value, json};

use crate::support::{ApiServer, Run, Site, command, run};

const LONG_AGO: &str = "2025-12-30T00:00:00Z";

fn widget() -> Value {
    let fields = json!({"f:metadata": {"f:finalizers": {"v:\"example.com/clean\"": {}}}});
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {
        "namespace": "shop", "name": "cart", "uid": "1", "deletionTimestamp": LONG_AGO,
        "finalizers": ["example.com/clean"], "managedFields": [{"manager": "widget-operator", "fieldsV1": fields}],
    }})
}

/// A widget whose operator has no pod, beside a dead APIService.
fn cluster(path: &str) -> (u16, Value) {
    let served = |name: &str, kind: &str| json!({"resource": name, "kind": kind, "scope": "Namespaced", "shortNames": [&kind[..2]], "verbs": ["list", "delete"]});
    let group = |name: &str, resources: Value| json!({"metadata": {"name": name}, "versions": [{"version": "v1", "resources": [resources]}]});
    let stale = json!({"metadata": {"name": "metrics.k8s.io"}, "versions": [{"version": "v1", "freshness": "Stale"}]});
    let operator = json!({
        "metadata": {"namespace": "ops", "name": "widgets", "uid": "2"},
        "spec": {"template": {"spec": {"containers": [{"name": "manager", "image": "example.com/widget-operator:1"}]}}},
    });
    let body = match path {
        "/apis" => {
            let apps = group("apps", served("deployments", "deployment"));
            json!({"items": [apps, group("example.com", served("widgets", "widget")), stale]})
        }
        "/api/v1" => json!({"resources": [served("pods", "pod"), served("secrets", "secret")]}),
        "/apis/example.com/v1/widgets" | "/apis/example.com/v1/namespaces/shop/widgets" => json!({"items": [widget()]}),
        "/apis/apps/v1/deployments" => json!({"items": [operator]}),
        _ => json!({"items": []}),
    };
    (200, body)
}

/// Runs a command against a toy API server. Gives the heads of its requests too.
fn ask(answer: impl Fn(&str) -> (u16, Value) + Send + 'static, arguments: &[&str]) -> (Run, Vec<String>) {
    let site = Site::new();
    let api = ApiServer::start(&site, "kubeconfig", move |path| answer(path.split('?').next().unwrap()));
    let paths = std::env::join_paths([site.path("absent"), site.path("kubeconfig")]).unwrap();
    let outcome = run(command(arguments).env("KUBECONFIG", paths), b"");
    (outcome, api.heads())
}

#[test]
fn a_scan_guesses_the_controller_and_only_reads() {
    let (outcome, heads) = ask(cluster, &["scan", "-o", "json"]);
    let report = outcome.json();
    let finding = &report["findings"][0];
    assert_eq!([&finding["cause"], &finding["confidence"]], ["controller_gone", "inferred"]);
    assert_eq!(finding["roots"][0]["name"], "widgets");
    assert!(report["blindSpots"].to_string().contains("metrics.k8s.io/v1"));
    assert!(heads.iter().all(|head| head.starts_with("GET ") && !head.contains("metrics.k8s.io")));
    let secrets: Vec<_> = heads.iter().filter(|head| head.contains("/secrets")).collect();
    assert!(secrets.len() == 1 && secrets[0].contains("as=PartialObjectMetadataList"));
}

#[test]
fn forbidden_pods_are_a_blind_spot_and_no_dead_controller() {
    let answer = |path: &str| if path.ends_with("/pods") { (403, json!({})) } else { cluster(path) };
    let report = ask(answer, &["scan", "-o", "json"]).0.json();
    assert_eq!(report["findings"][0]["cause"], "undetermined");
    assert!(report["blindSpots"].to_string().contains("may not list pods"));
}

#[test]
fn a_deleted_workload_is_named_only_if_events_leave_one_candidate() {
    let root = |workloads: &[(&str, &str)]| {
        let events = workloads.iter().map(|(namespace, name)| {
            let subject = json!({"apiVersion": "apps/v1", "kind": "Deployment", "namespace": namespace, "name": name});
            json!({"involvedObject": subject, "lastTimestamp": LONG_AGO})
        });
        let events: Vec<_> = events.collect();
        let served = |name: &&str| json!({"name": name, "namespaced": true, "verbs": ["list", "delete"]});
        let group = move |name: &str, all: &[&str]| {
            let resources: Vec<_> = all.iter().map(served).collect();
            json!({"metadata": {"name": name}, "versions": [{"version": "v1", "resources": resources}]})
        };
        let groups = [
            group("apps", &["deployments", "statefulsets", "daemonsets"]),
            group("rbac.authorization.k8s.io", &["roles", "clusterroles", "rolebindings", "clusterrolebindings"]),
            group("example.com", &["widgets"]),
        ];
        let answer = move |path: &str| match path {
            "/apis" => (200, json!({"items": groups})),
            "/api/v1" => (200, group("", &["pods", "events"])["versions"][0].take()),
            "/api/v1/events" => (200, json!({"items": events})),
            "/apis/apps/v1/deployments" => (200, json!({"items": []})),
            _ => cluster(path),
        };
        ask(answer, &["scan", "-o", "json"]).0.report().open()
    };
    let named = ["controller_gone widgets/shop/cart <- deployments/shop/my-widget-operator"];
    assert_eq!(root(&[("shop", "my-widget-operator"), ("shop", "web"), ("other", "widget-operator")]), named);
    let unnamed = ["controller_gone widgets/shop/cart"];
    assert_eq!(root(&[("other", "widget-operator")]), unnamed);
    assert_eq!(root(&[("shop", "my-widget-operator"), ("shop", "my-widget-operator-metrics")]), named);
    assert_eq!(root(&[("shop", "my-widget-operator"), ("shop", "old-widget-operator")]), unnamed);
}

#[test]
fn explain_takes_a_short_name_and_two_words() {
    assert!(ask(cluster, &["explain", "wi", "cart", "-n", "shop"]).0.text().contains("controller_gone"));
}

#[test]
fn explain_reads_a_namespace_and_its_controller_without_the_rest() {
    let answer = |path: &str| {
        let served = |name: &str| json!({"name": name, "kind": name, "namespaced": name != "namespaces", "verbs": ["list", "delete"]});
        let message = "Some resources are remaining: widgets.example.com has 1 resource instances";
        let shop = json!({
            "metadata": {"name": "shop", "uid": "3", "deletionTimestamp": LONG_AGO},
            "spec": {"finalizers": ["kubernetes"]},
            "status": {"conditions": [{"type": "NamespaceContentRemaining", "status": "True", "message": message}]},
        });
        match path {
            "/api/v1" => (200, json!({"resources": (["namespaces", "pods", "secrets"].map(served))})),
            "/api/v1/namespaces/shop" => (200, shop),
            "/api/v1/namespaces/ops" => (200, json!({"metadata": {"name": "ops", "uid": "4"}})),
            _ => cluster(path),
        }
    };
    let (outcome, heads) = ask(answer, &["explain", "ns", "shop", "-o", "json"]);
    let story = outcome.json();
    let links = story["chain"].as_array().unwrap().iter();
    let causes: Vec<_> = links.map(|link| link["cause"].as_str().unwrap()).collect();
    assert_eq!(causes, ["waiting_on_dependents", "controller_gone"]);
    assert_eq!([&story["state"], &story["findings"][0]["roots"][0]["name"]], ["terminating", "widgets"]);
    assert!(!heads.iter().any(|head| head.contains("/secrets") || head.contains("/v1/pods")), "{heads:#?}");
}

#[test]
fn fail_on_gates_a_scan() {
    let status = |flags: &[&str]| ask(cluster, &[&["scan"], flags].concat()).0.status;
    assert_eq!(status(&["--fail-on", "findings"]), Some(1));
    assert_eq!(status(&["--fail-on", "findings,empty-log", "--deletion-slo", "100h"]), Some(0));
    assert_eq!(status(&["--fail-on", "pending-deletions", "--deletion-slo", "100h"]), Some(1));
    assert_eq!(status(&["--fail-on", "unknown-namespace", "-n", "shpo"]), Some(1));
}

#[test]
fn a_credential_plugin_is_run() {
    let site = Site::new();
    ApiServer::start(&site, "kubeconfig", cluster);
    let mut kubeconfig: Value = serde_json::from_slice(&std::fs::read(site.path("kubeconfig")).unwrap()).unwrap();
    let script = "printf 'the session has %s' expired >&2; exit 1";
    let plugin = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh", "args": ["-c", script]});
    kubeconfig["users"] = json!([{"name": "sso", "user": {"exec": plugin}}]);
    kubeconfig["contexts"][0]["context"]["user"] = json!("sso");
    site.write("kubeconfig", kubeconfig.to_string());
    let outcome = run(command(&["scan", "--kubeconfig"]).arg(site.path("kubeconfig")), b"");
    outcome.assert_refused(&["credentials", "the session has expired"]);
}

#[test]
fn a_cluster_that_cannot_be_read_is_an_error() {
    ask(|_| (401, json!({})), &["scan"]).0.assert_refused(&["context toy", "log in again"]);
    ask(cluster, &["scan", "--context", "prod"]).0.assert_refused(&["no context prod", "toy"]);
}

#[test]
fn a_dump_needs_no_log() {
    let site = Site::new();
    site.write("dump.json", json!({"items": [widget()]}).to_string());
    let mut replay = command(&["replay", "-o", "json", "--at", "2026-01-01T00:00:00Z", "--baseline"]);
    let report = run(replay.arg(site.path("dump.json")), b"").json();
    assert_eq!(report["findings"][0]["cause"], "undetermined");
    let mut replay = command(&["replay", "-o", "markdown", "--at", "2026-01-01T00:00:00Z", "--baseline"]);
    let text = run(replay.arg(site.path("dump.json")), b"").stdout;
    assert!(text.contains("**1 finding from 1 root cause.** Read 1 object as of"), "{text}");
}

#[test]
fn a_scan_gives_the_cause_of_what_is_not_yet_a_finding() {
    let table = ask(cluster, &["scan", "--deletion-slo", "7d", "--fail-on-findings"]).0.text();
    assert!(table.starts_with("1 deletion is held up by 1 root cause; no findings yet."), "{table}");
    assert!(table.contains("Root: deployment ops/widgets") && table.contains("--context=toy"), "{table}");
}

#[test]
fn what_was_read_from_the_cluster_is_not_shown_as_a_request() {
    let explain = |output| ask(cluster, &["explain", "widget/cart", "-n", "shop", "-o", output]).0.text();
    for text in [explain("table"), explain("markdown")] {
        assert!(text.contains("has had a deletionTimestamp since") && !text.contains("listing"), "{text}");
    }
    assert_eq!(explain("markdown").matches("do not record who").count(), 1);
}
