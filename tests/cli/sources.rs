//! Which cluster is asked, how an answer names it, and what is said when it cannot be read.

use serde_json::{Value, json};

use crate::support::{ApiServer, Run, Site, command, items, run, stuck_cart};

/// Nothing is asked of it if flags beat variables, and a URL with no host fails without a connection.
const NO_SERVER: &str = "http://";

/// Namespace shop has a ConfigMap, a Helm release and a stuck widget. No other namespace has anything.
fn shop(path: &str) -> (u16, Value) {
    let served = |name: &str, kind: &str, short: &str| {
        let is_namespaced = !["namespaces", "apiservices"].contains(&name);
        json!({"name": name, "kind": kind, "namespaced": is_namespaced, "shortNames": [short], "verbs": ["list", "delete"]})
    };
    let group = |name: &str, served: Value| json!({"metadata": {"name": name}, "versions": [{"version": "v1", "resources": [served]}]});
    let namespace = |name: &str| json!({"metadata": {"name": name, "uid": name}});
    let release = json!({"meta.helm.sh/release-name": "web", "meta.helm.sh/release-namespace": "shop"});
    let body = match path.replace("/namespaces/shop/", "/").as_str() {
        "/apis" => json!({"items": [
            group("example.com", served("widgets", "Widget", "wi")),
            group("apiregistration.k8s.io", served("apiservices", "APIService", "api")),
        ]}),
        "/api/v1" => json!({"resources": [
            served("namespaces", "Namespace", "ns"), served("pods", "Pod", "po"),
            served("configmaps", "ConfigMap", "cm"), served("secrets", "Secret", "se"),
        ]}),
        "/api/v1/namespaces" => json!({"items": [namespace("default"), namespace("shop")]}),
        "/api/v1/namespaces/default" => namespace("default"),
        "/api/v1/namespaces/shop" => namespace("shop"),
        "/api/v1/configmaps" => {
            json!({"items": [{"metadata": {
                "namespace": "shop", "name": "x", "uid": "1",
                "labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": release,
            }}]})
        }
        "/apis/example.com/v1/widgets" => json!({"items": [{"metadata": {
            "namespace": "shop", "name": "cart", "uid": "2", "deletionTimestamp": "2025-12-30T00:00:00Z",
            "finalizers": ["example.com/clean"],
        }}]}),
        _ => json!({"items": []}),
    };
    (200, body)
}

/// Its kubeconfig is `my config`, whose context is `toy`.
struct Cluster {
    site: Site,
    api: ApiServer,
}

impl Cluster {
    fn new(answer: impl Fn(&str) -> (u16, Value) + Send + 'static) -> Self {
        let site = Site::new();
        let api = ApiServer::start(&site, "my config", move |path| answer(path.split('?').next().unwrap()));
        site.write("audit.log", stuck_cart().0.text());
        Self { site, api }
    }

    fn refusing(status: u16, refuses: impl Fn(&str) -> bool + Send + 'static) -> Self {
        Self::new(move |path| if refuses(path) { (status, json!({})) } else { shop(path) })
    }

    fn with_stale(group: &'static str) -> Self {
        Self::new(move |path| match (path, shop(path)) {
            ("/apis", (status, mut groups)) => {
                let stale = json!({"metadata": {"name": group}, "versions": [{"version": "v1", "freshness": "Stale"}]});
                groups["items"].as_array_mut().unwrap().push(stale);
                (status, groups)
            }
            (_, answer) => answer,
        })
    }

    fn run(&self, line: &str, variables: &[(&str, &str)]) -> Run {
        let words = shlex::split(line).unwrap();
        let mut command = command(&words.iter().map(String::as_str).collect::<Vec<_>>());
        run(command.current_dir(self.site.path("")).env("KUBECONFIG", "my config").envs(variables.to_vec()), b"")
    }

    fn ask(&self, line: &str) -> Run {
        self.run(line, &[])
    }

    /// No deletion is overdue for this gate, so only what it cannot see can fail it.
    fn gate(&self, flags: &str) -> Run {
        self.ask(&format!("scan --fail-on findings --deletion-slo 1000h {flags}"))
    }

    fn kubeconfig(&self) -> String {
        self.site.path("my config").canonicalize().unwrap().display().to_string()
    }
}

#[track_caller]
fn parsed(run: &Run) -> Value {
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"))
}

fn unwrapped(text: &str) -> String {
    text.replace(" \\\n", " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_flag_for_one_source_beats_the_variables_of_every_other() {
    let cluster = Cluster::new(shop);
    let variables = [
        ("KUBELIMBO_SERVER", NO_SERVER),
        ("KUBELIMBO_FROM", "audit.log"),
        ("KUBELIMBO_BASELINE", "absent.json"),
        ("KUBELIMBO_CLUSTER", "west"),
        ("KUBELIMBO_AT", "2026-01-01T00:00:00Z"),
    ];
    for question in ["preflight cm/x", "explain cm/x", "scan"] {
        for flag in ["--context toy", "--kubeconfig 'my config'"] {
            let answer = parsed(&cluster.run(&format!("{question} -n shop -o json {flag}"), &variables));
            assert_eq!(answer["cluster"], "toy", "{question} {flag}");
        }
    }
    let (asked, others) = (cluster.api.heads().len(), [variables[0], variables[3], ("KUBELIMBO_CONTEXT", "toy")]);
    for question in ["preflight", "explain"] {
        let answer = parsed(&cluster.run(&format!("{question} widget/cart -o json --from audit.log"), &others));
        assert_eq!(answer["cluster"], "west");
        let line = format!("{question} widget/cart --server {NO_SERVER}");
        cluster.run(&line, &variables[1..]).assert_refused(&[NO_SERVER]);
    }
    assert_eq!(cluster.api.heads().len(), asked);
}

#[test]
fn two_sources_at_one_level_are_refused() {
    let cluster = Cluster::new(shop);
    for question in ["preflight", "explain"] {
        for [one, other] in [["--server", "--context"], ["--from", "--kubeconfig"], ["--baseline", "--server"]] {
            cluster.ask(&format!("{question} ns/shop {one} a {other} b")).assert_refused(&[one, other, "not both"]);
        }
        let line = format!("{question} ns/shop");
        let variables = [("KUBELIMBO_SERVER", NO_SERVER), ("KUBELIMBO_CONTEXT", "toy")];
        cluster.run(&line, &variables).assert_refused(&["KUBELIMBO_SERVER", "KUBELIMBO_CONTEXT"]);
        cluster.run(&line, &[("KUBELIMBO_CLUSTER", "west")]).assert_refused(&["--cluster needs --server"]);
        cluster.ask(&format!("{line} --token-file token")).assert_refused(&["--token-file needs --server"]);
    }
    assert!(cluster.api.heads().is_empty());
    assert_eq!(parsed(&cluster.run("explain ns/shop -o json", &[("KUBELIMBO_SERVER", "")]))["cluster"], "toy");
}

#[test]
fn what_is_typed_beats_a_variable_for_another_subject() {
    let cluster = Cluster::new(shop);
    for variable in [("KUBELIMBO_FILENAME", "absent.yaml"), ("KUBELIMBO_RELEASE", "db"), ("KUBELIMBO_ADD", "cpu=1")] {
        for subject in ["cm/x", "--release web"] {
            let answer = parsed(&cluster.run(&format!("preflight {subject} -n shop -o json"), &[variable]));
            assert_eq!(answer["deletes"][0]["name"], "x");
        }
    }
    let findings = |line, variable| items(&parsed(&cluster.run(line, &[variable]))["findings"]).len();
    assert_eq!(findings("scan -o json -n default", ("KUBELIMBO_ALL_NAMESPACES", "true")), 0);
    assert_eq!(findings("scan -o json -A", ("KUBELIMBO_NAMESPACE", "default")), 1);
}

#[test]
fn every_answer_names_its_cluster_and_api_server() {
    let cluster = Cluster::new(shop);
    let kubeconfig = std::fs::read_to_string(cluster.kubeconfig()).unwrap();
    cluster.site.write("my config", kubeconfig.replace("http://", "http://eve:hunter2@"));
    let clear = cluster.ask("preflight cm/x -n shop").text();
    assert!(clear.starts_with("Clear: configmap shop/x in cluster toy can be deleted.\n"), "{clear}");
    for question in ["preflight cm/x", "explain cm/x", "scan"] {
        let forms = if question == "scan" { &["table", "json", "markdown", "html"][..] } else { &["table", "json"] };
        for form in forms {
            let text = cluster.ask(&format!("{question} -n shop -o {form}")).text();
            assert!(text.contains("toy") && text.contains("http://127.0.0.1:") && !text.contains("hunter2"), "{text}");
        }
    }
    for question in ["preflight widget/cart --from", "explain widget/cart --from", "replay"] {
        let text = |flags| unwrapped(&cluster.ask(&format!("{question} audit.log {flags}")).stdout);
        assert!(text("").contains("an unnamed cluster") && !text("").contains("default"), "{}", text(""));
        assert!(text("--cluster west").contains("cluster west"));
    }
}

#[test]
fn a_password_in_a_servers_url_is_never_printed() {
    let cluster = Cluster::new(shop);
    let kubeconfig: Value = serde_json::from_slice(&std::fs::read(cluster.kubeconfig()).unwrap()).unwrap();
    let toy = kubeconfig["clusters"][0]["cluster"]["server"].as_str().unwrap().replace("http://", "");
    for url in [format!("http://eve:hunter2@{toy}"), format!("eve:hunter2@{toy}"), "ftp://eve:hunter2@".to_owned()] {
        for line in ["findings", "preflight ns/shop", "findings --help"] {
            let outcome = cluster.run(line, &[("KUBELIMBO_SERVER", &url)]);
            assert_eq!(outcome.status, Some(if line.ends_with("help") { 0 } else { 2 }));
            assert!(!format!("{outcome:?}").contains("hunter2"), "{outcome:?}");
        }
    }
}

#[test]
fn every_printed_command_names_the_kubeconfig_and_the_context() {
    let cluster = Cluster::with_stale("gadgets.example.org");
    let flags = format!("--kubeconfig='{}' --context=toy", cluster.kubeconfig());
    for line in [
        "scan",
        "scan -o json --kubeconfig 'my config'",
        "scan -o csv --context toy",
        "scan -o markdown",
        "explain widget/cart -n shop",
        "explain widget/cart -n shop -o json",
        "explain gadget/a",
        "preflight ns/shop",
        "preflight ns/shop -o json",
    ] {
        let outcome = cluster.ask(line);
        let text = unwrapped(&(outcome.stdout + &outcome.stderr));
        let commands = text.matches("kubectl ").count();
        assert!(commands > 0 && commands == text.matches(&flags).count(), "{line}: {text}");
    }
    let uninstall = format!("helm -n shop uninstall web --wait {}", flags.replace("--context", "--kube-context"));
    assert_eq!(parsed(&cluster.ask("preflight --release web -n shop -o json"))["commands"], json!([[uninstall]]));
}

#[test]
fn merged_kubeconfigs_are_named_in_the_variable() {
    let cluster = Cluster::new(shop);
    cluster.site.write("more", "{}");
    let answer = parsed(&cluster.run("preflight cm/x -n shop -o json", &[("KUBECONFIG", "my config:absent:more")]));
    let files = format!("{}:{}", cluster.kubeconfig(), cluster.kubeconfig().replace("my config", "more"));
    assert_eq!(
        answer["commands"][0][0],
        format!("KUBECONFIG='{files}' kubectl -n shop delete configmaps/x --context=toy")
    );
}

#[test]
fn an_object_is_looked_for_in_the_contexts_namespace_alone() {
    let cluster = Cluster::new(shop);
    for question in ["preflight", "explain"] {
        let refusal = ["cluster toy", "/x in namespace default", "it has configmap shop/x"];
        cluster.ask(&format!("{question} cm/x")).assert_refused(&refusal);
    }
    let mut kubeconfig: Value = serde_json::from_slice(&std::fs::read(cluster.kubeconfig()).unwrap()).unwrap();
    kubeconfig["contexts"][0]["context"]["namespace"] = json!("shop");
    cluster.site.write("my config", kubeconfig.to_string());
    let answer = cluster.ask("preflight cm/x -o json").json();
    assert!(answer["commands"][0][0].as_str().unwrap().starts_with("kubectl -n shop delete configmaps/x "));
}

#[test]
fn a_gate_fails_if_a_list_or_discovery_fails() {
    assert_eq!(Cluster::new(shop).gate("").status, Some(0));
    let failing = Cluster::refusing(400, |path| path.ends_with("/secrets"));
    for outcome in [failing.gate(""), failing.ask("scan --fail-on-findings -n default")] {
        assert_eq!(outcome.status, Some(2));
        outcome.assert_warns(&["the gate could not see", "fails to list secrets"]);
    }
    assert_eq!(failing.ask("scan").status, Some(0));
    assert_eq!(failing.ask("scan --fail-on findings").status, Some(1));
    assert_eq!(parsed(&failing.ask("preflight cm/x -n shop -o json"))["verdict"], "unknown");
    assert_eq!(Cluster::with_stale("gadgets.example.org").gate("").status, Some(2));
    assert_eq!(Cluster::with_stale("metrics.k8s.io").gate("").status, Some(0));
}

#[test]
fn a_narrow_role_can_gate_only_what_it_sees() {
    let without = |kind: &'static str| Cluster::refusing(403, move |path| path.ends_with(kind));
    let outcome = without("/secrets").gate("");
    assert_eq!(outcome.status, Some(0));
    outcome.assert_warns(&["warning", "may not list secrets"]);
    assert_eq!([without("/pods").gate("").status, without("/widgets").gate("").status], [Some(2); 2]);

    let cluster = without("/widgets");
    let accepted = "accepted: {blindSpots: [{summary: '*not list widgets*', reason: Not ours, expires: 2099-01-01}]}";
    cluster.site.write("config.yaml", accepted);
    assert_eq!(cluster.gate("--config config.yaml").status, Some(0));

    let tenant = Cluster::refusing(403, |path| path.matches('/').count() > 2 && !path.contains("/namespaces/shop"));
    assert_eq!(tenant.gate("-n shop").status, Some(0));
    let stranger = Cluster::refusing(403, |path| path.contains("/v1/namespaces"));
    assert_eq!([stranger.gate("-n shop").status, without("/v1/pods").gate("").status], [Some(2); 2]);
}

#[test]
fn what_cannot_be_read_is_not_said_to_be_missing() {
    let manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}";
    for (status, why) in [(403, "may not list configmaps"), (400, "fails to list configmaps")] {
        let cluster = Cluster::refusing(status, |path| path.ends_with("/configmaps"));
        cluster.site.write("x.yaml", manifest);
        for line in ["explain cm/x", "preflight configmaps/x", "preflight -f x.yaml", "preflight --release web"] {
            let outcome = cluster.ask(&format!("{line} -n shop"));
            outcome.assert_refused(&["Cannot tell whether", why]);
            assert!(!outcome.stderr.contains("has no"), "{outcome:?}");
        }
        cluster.ask("explain pod/x -n shop").assert_refused(&["has no pods/x"]);
    }
    let stranger = Cluster::refusing(403, |path| path.contains("/v1/namespaces"));
    stranger.ask("explain ns/shop").assert_refused(&["forbidden", "may not get namespace shop"]);
}

#[test]
fn a_pool_has_no_sure_room_while_a_list_fails() {
    let ask = |failing: &'static str| {
        let cluster = Cluster::new(move |path| match (path, shop(path)) {
            _ if path.ends_with(failing) => (400, json!({})),
            ("/apis", (status, mut groups)) => {
                let quotas = json!({"name": "clusterresourcequotas", "verbs": ["list", "delete"]});
                let versions = json!([{"version": "v1", "resources": [quotas]}]);
                let group = json!({"metadata": {"name": "quota.openshift.io"}, "versions": versions});
                groups["items"].as_array_mut().unwrap().push(group);
                (status, groups)
            }
            ("/apis/quota.openshift.io/v1/clusterresourcequotas", _) => {
                let spec = json!({"quota": {"hard": {"pods": "4"}}, "selector": {"annotations": {"team": "a"}}});
                let status = json!({"total": {"hard": {"pods": "4"}, "used": {"pods": "0"}}});
                (200, json!({"items": [{"metadata": {"name": "team", "uid": "9"}, "spec": spec, "status": status}]}))
            }
            (_, answer) => answer,
        });
        let answer = parsed(&cluster.run("preflight pool/team -o json", &[("KUBELIMBO_ADD", "pods=1")]));
        json!([answer["verdict"], answer["cluster"], answer["pools"][0]["name"]])
    };
    assert_eq!(ask("/nothing"), json!(["clear", "toy", "team"]));
    assert_eq!(ask("/widgets"), json!(["unknown", "toy", "team"]));
}
