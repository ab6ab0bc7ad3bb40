//! The Markdown that tells who did what and when.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::objects::{CLEANUP, Object, pod, widget};
use crate::support::{Fixture, LONG, Log, THRESHOLDS, User, command, run};

const RESCUER: User = User { name: "rescuer@example.com", ..User::PERSON };

fn markdown(log: &Log) -> String {
    run(command(&["replay", "-", "-o", "markdown"]).args(THRESHOLDS), log.text().as_bytes()).text()
}

/// Each step is a user and what they did, and has an auditID.
#[track_caller]
fn assert_steps(text: &str, steps: &[(User, &str)]) {
    let mut rows = text.lines().filter(|line| line.starts_with('|')).map(|line| line.replace('`', ""));
    for (user, deed) in steps {
        let name = user.name.rsplit(':').next().unwrap();
        let is_step = |row: String| row.contains(&format!("{name} | {deed}")) && row.contains("| request-");
        assert!(rows.any(is_step), "{name}: {deed} in {text}");
    }
}

#[test]
fn recorded_incidents_are_told_from_the_first_cause_to_the_end() {
    for name in ["cleanup-job-quota", "shortcuts", "sync-wave-order", "usage-drift"] {
        assert_snapshot!(name, Fixture::named(name).replay(&["-o", "markdown"]).text());
    }
}

#[test]
fn explain_tells_only_the_incidents_of_its_object() {
    let text = Fixture::named("deletion-blockers").explain(&["ns", "db", "-o", "markdown"]).text();
    assert!(!text.contains("widget"), "{text}");
    assert_snapshot!("explain", text);
}

#[test]
fn it_names_who_stopped_the_operator_and_who_brought_it_back() {
    let mut log = Log::new();
    let operator = Object::new("apps", "statefulsets", "StatefulSet", "operator").in_namespace("ops");
    let operator = log.create(User::PERSON, operator.with(json!({"spec": {"replicas": 1}})));
    let pod = log.start_operator();
    let cart = log.create(User::PERSON, widget("cart"));
    log.set_finalizers(User::OPERATOR, &cart, &[CLEANUP]);
    log.patch(User::PERSON, &operator, json!({"spec": {"replicas": 0}}));
    log.delete(User::KUBELET, &pod);
    log.delete(User::PERSON, &cart);
    log.wait(LONG);
    let scale = log.record(RESCUER, "patch", &operator, 200);
    scale["objectRef"]["subresource"] = json!("scale");
    scale["responseObject"] = json!({"kind": "Scale", "spec": {"replicas": 1}});
    log.start_operator();
    // The finding is described again meanwhile, with another cause.
    log.wait(LONG);
    log.set_finalizers(User::OPERATOR, &cart, &[]);
    log.wait(10);

    let text = markdown(&log);
    let steps = [
        (User::PERSON, "scaled statefulset ops/operator to 0"),
        (User::PERSON, "deleted widget shop/cart"),
        (RESCUER, "scaled statefulset ops/operator up from 0"),
        (User::OPERATOR, "finished deleting widget shop/cart"),
    ];
    assert_steps(&text, &steps);
    assert!(text.contains("**At first (`controller_gone`):**") && text.contains("**Duration:** 1m40s, from"), "{text}");
}

#[test]
fn it_names_who_forced_the_finalizer_off() {
    let mut log = Log::new();
    let cart = log.create(User::PERSON, widget("cart"));
    log.set_finalizers(User::OPERATOR, &cart, &[CLEANUP]);
    log.delete(User::PERSON, &cart);
    log.wait(LONG);
    log.set_finalizers(RESCUER, &cart, &[]);
    log.wait(10);
    let text = markdown(&log);
    let (_, resolved) = text.split_once("## Resolved").unwrap();
    assert_steps(resolved, &[(User::PERSON, "deleted widget shop/cart"), (RESCUER, "forced the finalizer")]);
}

#[test]
fn a_cascade_is_followed_up_to_whoever_began_it() {
    let mut log = Log::new();
    let owner = log.create(User::PERSON, widget("store"));
    let cart = log.create(User::PERSON, widget("cart").owned_by(&owner).held_by(CLEANUP));
    log.delete(User::PERSON, &owner);
    log.delete(User::CONTROL_PLANE, &cart);
    log.wait(LONG);
    let steps = [(User::PERSON, "deleted widget shop/store"), (User::CONTROL_PLANE, "deleted widget shop/cart")];
    assert_steps(&markdown(&log), &steps);
    let mut explain = command(&["explain", "widget/cart", "-o", "markdown", "--from", "-"]);
    assert_steps(&run(explain.args(THRESHOLDS), log.text().as_bytes()).text(), &steps);
}

#[test]
fn text_from_a_cluster_stays_in_its_cell() {
    let mut log = Log::new();
    let eve = User { name: "eve | <b>\n# @all", ..User::PERSON };
    let cart = log.create(eve, widget("a|b").held_by(CLEANUP));
    log.delete(eve, &cart);
    log.last()["auditID"] = json!("`|[x](y)");
    log.wait(LONG);
    let text = markdown(&log);
    let rows: Vec<_> = text.lines().filter(|line| line.starts_with('|')).collect();
    assert!(rows.len() > 3 && rows.iter().all(|row| row.matches('|').count() == 6), "{text}");
    assert!(text.contains(r"`<b>\u{a}#` `@all`") && text.contains(r"`` `\u{7c}[x](y) ``"), "{text}");
}

#[test]
fn a_force_delete_is_called_one_and_its_node_keeps_the_incident() {
    let from = ["--from", concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/jobs-and-volumes/audit.log.gz")];
    let ask = |words: &[&str]| crate::support::kubelimbo(&[words, &from, &["--deletion-slo", "40s"]].concat()).text();
    let story = ask(&["explain", "namespace", "factory", "-o", "markdown"]);
    assert!(story.contains("force-deleted pod `factory/sensor`"), "{story}");
    let story = ask(&["explain", "node", "node-3"]);
    assert!(story.contains("RESOLVED FINDINGS") && story.contains("pod factory/sensor"), "{story}");
}

#[test]
fn it_names_who_stopped_the_workload_behind_a_webhook() {
    let mut log = Log::new();
    let labels = json!({"app": "guard"});
    let spec = json!({"spec": {"replicas": 1, "template": {"metadata": {"labels": labels}}}});
    let backend = log.create(User::PERSON, Object::new("apps", "deployments", "Deployment", "guard").with(spec));
    log.create(
        User::PERSON,
        Object::new("", "services", "Service", "guard").with(json!({"spec": {"selector": labels}})),
    );
    let hook = json!({
        "name": "guard.example.com",
        "clientConfig": {"service": {"namespace": "shop", "name": "guard"}},
        "rules": [{"operations": ["UPDATE"], "apiGroups": ["*"], "resources": ["widgets"]}],
    });
    let (group, kind) = ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration");
    let configuration = Object::new(group, "validatingwebhookconfigurations", kind, "guard").in_namespace("");
    log.create(User::PERSON, configuration.with(json!({"webhooks": [hook]})));
    log.start_operator();
    let cart = log.create(User::PERSON, widget("cart"));
    log.set_finalizers(User::OPERATOR, &cart, &[CLEANUP]);
    log.patch(RESCUER, &backend, json!({"spec": {"replicas": 0}}));
    log.delete(User::PERSON, &cart);
    let refusal = r#"Internal error occurred: failed calling webhook "guard.example.com": connection refused"#;
    log.refuse(User::OPERATOR, "update", &cart, 500, refusal);
    log.wait(LONG);
    assert_steps(&markdown(&log), &[(RESCUER, "scaled deployment shop/guard to 0")]);
}

#[test]
fn it_says_when_another_object_became_the_root() {
    let mut log = Log::new();
    let claim = Object::new("", "persistentvolumeclaims", "PersistentVolumeClaim", "data");
    let claim = log.create(User::PERSON, claim.held_by("kubernetes.io/pvc-protection"));
    let volumes =
        json!({"spec": {"nodeName": "node-1", "volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}});
    let first = log.create(User::PERSON, pod("first").with(volumes.clone()));
    log.delete(User::PERSON, &claim);
    log.wait(LONG);
    log.create(User::PERSON, pod("second").with(volumes));
    log.delete(User::KUBELET, &first);
    log.wait(LONG);
    let text = markdown(&log);
    assert!(text.contains("another object became the root") && text.contains("**At first (`in_use`):**"), "{text}");
}
