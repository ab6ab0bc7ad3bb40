//! Objects are named as kubectl names them, in every command and from every source.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::objects::{CLEANUP, namespace, widget};
use crate::support::{ApiServer, LONG, Log, Run, Site, User, command, items, run};

/// Each ConfigMap's namespace, name and `app` label.
const CONFIG_MAPS: [[&str; 3]; 4] =
    [["shop", "a", "web"], ["shop", "b", "web"], ["shop", "c", "db"], ["ops", "d", "web"]];

fn object(kind: &str, namespace: &str, name: &str, app: &str) -> Value {
    let created = "2025-12-01T00:00:00Z";
    let metadata = json!({"namespace": namespace, "name": name, "uid": name, "labels": {"app": app}, "creationTimestamp": created});
    json!({"apiVersion": "v1", "kind": kind, "metadata": metadata})
}

fn config_maps() -> Vec<Value> {
    CONFIG_MAPS.map(|[namespace, name, app]| object("ConfigMap", namespace, name, app)).into()
}

fn namespaces() -> Vec<Value> {
    ["kube-system", "shop", "ops"].map(|name| object("Namespace", "", name, name)).into()
}

/// It selects by `app=VALUE` and `metadata.name=VALUE`. Secrets are forbidden.
fn api(url: &str) -> (u16, Value) {
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let served = |name: &str, kind: &str, short: &str, categories: &[&str]| {
        json!({"name": name, "kind": kind, "namespaced": name != "namespaces", "shortNames": [short],
               "categories": categories, "verbs": ["list", "delete"]})
    };
    let mut found = match path.rsplit('/').next().unwrap() {
        "apis" => {
            let resources = json!([{"name": "apiservices", "kind": "APIService", "verbs": ["list", "delete"]}]);
            let versions = json!([{"version": "v1", "resources": resources}]);
            return (200, json!({"items": [{"metadata": {"name": "apiregistration.k8s.io"}, "versions": versions}]}));
        }
        "apiservices" => Vec::new(),
        "v1" => {
            let resources = [
                served("namespaces", "Namespace", "ns", &[]),
                served("configmaps", "ConfigMap", "cm", &[]),
                served("pods", "Pod", "po", &["all"]),
                served("secrets", "Secret", "se", &[]),
            ];
            return (200, json!({"resources": resources}));
        }
        "secrets" => return (403, json!({})),
        "namespaces" => namespaces(),
        "configmaps" => config_maps(),
        "pods" => vec![object("Pod", "shop", "runner", "web")],
        name => return (200, object("Namespace", "", name, name)),
    };
    if let Some((namespace, _)) = path.strip_prefix("/api/v1/namespaces/").and_then(|rest| rest.split_once('/')) {
        found.retain(|object| object["metadata"]["namespace"] == namespace);
    }
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        match (&*key, value.split_once('=')) {
            ("labelSelector", Some(("app", app))) => found.retain(|object| object["metadata"]["labels"]["app"] == app),
            ("fieldSelector", Some(("metadata.name", name))) => {
                found.retain(|object| object["metadata"]["name"] == name)
            }
            _ => {}
        }
    }
    (200, json!({"items": found}))
}

/// It has the cluster in `kubeconfig`, and the same objects in `dump.json`.
fn site() -> Site {
    let site = Site::new();
    ApiServer::start(&site, "kubeconfig", api);
    site.write("dump.json", json!({"kind": "List", "items": ([namespaces(), config_maps()].concat())}).to_string());
    site
}

fn ask(site: &Site, line: &str) -> Run {
    let words = shlex::split(line).unwrap();
    let mut command = command(&words.iter().map(String::as_str).collect::<Vec<_>>());
    run(command.current_dir(site.path("")).env("KUBECONFIG", "kubeconfig").env("PATH", site.path("bin")), b"")
}

/// The names of what `preflight` says would go, or of what `explain` tells of.
#[track_caller]
fn names(site: &Site, line: &str) -> String {
    let outcome = ask(site, &format!("{line} -o json"));
    assert!(outcome.status != Some(2), "{line}: {outcome:?}");
    let answers = serde_json::Deserializer::from_str(&outcome.stdout).into_iter::<Value>().map(Result::unwrap);
    let objects =
        answers.flat_map(|answer| answer["deletes"].as_array().cloned().unwrap_or(vec![answer["object"].clone()]));
    let mut names: Vec<_> = objects.map(|object| object["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names.join(" ")
}

/// Widgets cart and till are stuck in namespace shop, widget sold has gone, and the log has all that was ever in there.
fn shop_log() -> Log {
    let mut log = Log::new();
    for name in ["cart", "till"] {
        let stuck = log.create(User::PERSON, widget(name).held_by(CLEANUP));
        log.delete(User::PERSON, &stuck);
    }
    let sold = log.create(User::PERSON, widget("sold"));
    log.delete(User::PERSON, &sold);
    log.create(User::PERSON, namespace("calm"));
    log.wait(LONG);
    log
}

#[test]
fn every_form_of_name_means_the_same_to_explain_and_preflight() {
    let site = site();
    for source in ["", "--baseline dump.json"] {
        for question in ["explain", "preflight"] {
            for objects in ["cm a b", "cm/a ConfigMap/b", "configmaps.v1. a b"] {
                assert_eq!(names(&site, &format!("{question} {objects} -n shop {source}")), "a b");
            }
        }
    }
    assert_eq!(names(&site, "preflight cm,configmap a -n shop"), "a");
    for question in ["explain", "preflight", "dismiss --server http://"] {
        for (objects, words) in [
            ("cm a cm/b", "mixes two forms"),
            ("cm/a b", "mixes two forms"),
            ("cm", "has no name"),
            ("cm ''", "name is empty"),
            ("cm, a", "list of types"),
        ] {
            ask(&site, &format!("{question} {objects}")).assert_refused(&[words]);
        }
    }
    ask(&site, "explain --from audit.log ns/shop").assert_refused(&["before --from"]);
}

#[test]
fn a_log_and_a_server_take_the_same_names() {
    let (site, log) = (Site::new(), shop_log());
    site.write("audit.log", log.text());
    let server = site.serve(&[]);
    server.send(&log.events);
    server.report();
    for source in ["--from audit.log".to_owned(), format!("--server {}", server.url())] {
        assert_eq!(names(&site, &format!("explain widgets.v1.example.com cart sold {source}")), "cart sold");
        assert_eq!(names(&site, &format!("preflight widget cart till {source}")), "cart till");
        assert_eq!(
            names(&site, &format!("preflight widget cart sold never -n shop --ignore-not-found {source}")),
            "cart"
        );
        ask(&site, &format!("preflight gadget never -n shop --ignore-not-found {source}"))
            .assert_refused(&["not known to be absent"]);
        for question in ["explain widgets -l app=web", "preflight widgets --all"] {
            ask(&site, &format!("{question} {source}")).assert_refused(&["needs a live cluster or a dump"]);
        }
    }
    let dismissal = ask(&site, &format!("dismiss widget cart absent till --server {}", server.url()));
    assert_eq!((dismissal.status, dismissal.stdout.matches("Dismissed").count()), (Some(2), 2), "{dismissal:?}");
    assert!(server.report().open().is_empty());
}

#[test]
fn an_object_that_waits_for_the_reorder_window_or_is_anothers_is_not_skipped() {
    let (site, mut log) = (Site::new(), shop_log());
    log.create(User::PERSON, widget("fresh"));
    site.write("tokens", "admin\nteam namespaces=calm\n");
    ["admin", "team"].iter().for_each(|token| site.write(token, token));
    let server = site.serve(&["--reorder-window", "30s", "--api-token-file", "tokens"]);
    server.send(&log.events);
    let skip = |objects, token| {
        ask(&site, &format!("preflight {objects} --ignore-not-found --server {} --token-file {token}", server.url()))
    };
    assert!(skip("widget never -n shop", "admin").stdout.contains("nothing in"));
    let fresh = skip("widget fresh -n shop", "admin");
    assert!(fresh.status != Some(0) && !fresh.stdout.contains("nothing in"), "{fresh:?}");
    // The answer must not tell a team which namespaces exist.
    assert_eq!(skip("ns shop", "team").error().replace("shop", "none"), skip("ns none", "team").error());
}

#[test]
fn an_object_that_is_not_found_does_not_hide_the_others() {
    let outcome = ask(&site(), "explain cm a absent b -n shop");
    assert_eq!(outcome.status, Some(2));
    assert!(outcome.stdout.contains("shop/a") && outcome.stdout.contains("shop/b"), "{outcome:?}");
    outcome.assert_warns(&["absent"]);
}

#[test]
fn selectors_pick_the_same_from_a_cluster_and_a_dump() {
    let site = site();
    for source in ["", "--baseline dump.json"] {
        for (objects, expected) in [
            ("cm -l app=web -n shop", "a b"),
            ("cm -l app=web -A", "a b d"),
            ("cm --all -n shop", "a b c"),
            ("cm -l app=none", ""),
        ] {
            for question in ["explain", "preflight"] {
                assert_eq!(names(&site, &format!("{question} {objects} {source}")), expected, "{question} {objects}");
            }
        }
        ask(&site, &format!("preflight gadgets --all {source}")).assert_refused(&["no type called gadgets"]);
    }
    assert_eq!(names(&site, "explain ns -l app=ops -n shop"), "ops");
    assert_eq!(names(&site, "preflight all,cm -l app=web -n shop"), "a b runner");
    assert_eq!(names(&site, "preflight cm -l app=web --field-selector metadata.name=b -n shop"), "b");
}

#[test]
fn a_selector_that_cannot_be_answered_is_refused() {
    let site = site();
    site.write("part.json", json!({"kind": "List", "items": config_maps()[..2]}).to_string());
    for (line, words) in [
        ("secrets -l app=web", "listing them failed: forbidden"),
        ("cm -l app=web -n shop --baseline part.json", "may miss some"),
        ("all --all --baseline dump.json", "needs a live cluster"),
        ("cm --field-selector metadata.name=a --baseline dump.json", "needs a live cluster"),
        ("cm --all --baseline dump.json", "something does in ops and shop"),
        ("cm --all -n shpo --baseline dump.json", "no namespace shpo"),
        ("cm --all -n shpo", "no namespace shpo"),
        ("cm a -l app=web", "a type and no name"),
        ("cm a -A", "-A goes only with"),
        ("cm -l ''", "expected labels"),
        ("cm --all -l app=web", "cannot be used with"),
    ] {
        ask(&site, &format!("preflight {line}")).assert_refused(&[words]);
    }
}

#[test]
fn only_what_is_known_to_be_absent_is_skipped() {
    let site = site();
    site.write(
        "both.json",
        json!({"items": [object("ConfigMap", "", "a", ""), object("ConfigMap", "", "z", "")]}).to_string(),
    );
    for source in ["", "--baseline dump.json"] {
        let line = |rest: &str| format!("preflight {rest} -n shop {source}");
        assert_eq!(names(&site, &line("--ignore-not-found cm a z")), "a");
        assert_eq!(names(&site, &line("--ignore-not-found=true ns gone")), "");
        ask(&site, &line("--ignore-not-found=false cm a z")).assert_refused(&["has no", "/z in namespace shop"]);
        ask(&site, &line("--ignore-not-found gadget z")).assert_refused(&["gadget/z"]);
        ask(&site, &line("--ignore-not-found secret z")).assert_refused(&["/z"]);
        let doubts = |flag| ask(&site, &line(&format!("-f both.json {flag}"))).stdout.contains("Nothing shows that");
        assert_eq!([doubts(""), doubts("--ignore-not-found")], [true, false]);
    }
    ask(&site, "preflight -f both.json --ignore-not-found --baseline dump.json").assert_refused(&["check --namespace"]);
    assert_eq!(names(&site, "preflight cm --all -n gone --ignore-not-found"), "");
    ApiServer::start(&site, "open", |url| if url.contains("secrets") { (200, json!({"items": []})) } else { api(url) });
    let nothing = ask(&site, "preflight ns gone --ignore-not-found --kubeconfig open").text();
    assert!(nothing.starts_with("Clear: nothing in cluster toy matches, so nothing would be deleted."), "{nothing}");
}

#[test]
fn manifests_come_from_folders_and_kustomizations_and_are_picked_by_label() {
    let (site, [a, b, c, _]) = (site(), config_maps().try_into().unwrap());
    ["deploy/sub", "bin"].iter().for_each(|folder| std::fs::create_dir_all(site.path(folder)).unwrap());
    site.write("deploy/a.json", a.to_string());
    site.write("deploy/README.md", "not: [a manifest");
    site.write("deploy/sub/more.yaml", format!("{b}\n---\n{c}"));
    for question in ["explain", "preflight"] {
        assert_eq!(names(&site, &format!("{question} -f deploy")), "a");
        assert_eq!(names(&site, &format!("{question} -Rf deploy")), "a b c");
        assert_eq!(names(&site, &format!("{question} -f deploy,deploy/sub -l 'app notin (db)'")), "a b");
    }
    ask(&site, "preflight --apply -f deploy -l app=db").assert_refused(&["no object with the labels app=db"]);
    ask(&site, "preflight -f https://").assert_refused(&["downloads no manifests"]);
    ask(&site, "preflight -k deploy").assert_refused(&["kubectl or kustomize on PATH"]);
    for (program, verb, built) in [("kustomize", "build", c), ("kubectl", "kustomize", b)] {
        let path = format!("bin/{program}");
        site.write(&path, format!("#!/bin/sh\n[ \"$*\" = '{verb} -- deploy' ] && echo '{built}'\n"));
        std::fs::set_permissions(site.path(&path), std::fs::Permissions::from_mode(0o755)).unwrap();
        assert_eq!(names(&site, "preflight -k deploy"), built["metadata"]["name"]);
    }
    ask(&site, "preflight -k other").assert_refused(&["other", "`kubectl kustomize` failed"]);
}

#[test]
fn the_arguments_of_kubectl_delete_can_be_pasted() {
    let site = site();
    let flags = "--wait=false --timeout=60s --grace-period=-1 --now -i --dry-run=client --cascade=false";
    let answer: Value =
        serde_json::from_str(&ask(&site, &format!("preflight cm a -n shop {flags} -o json")).stdout).unwrap();
    assert!(items(&answer["commands"])[0][0].as_str().unwrap().contains("configmaps/a --cascade=orphan"), "{answer}");
    ask(&site, "preflight cm a -n shop --force").assert_refused(&["--force", "leave it out"]);
}

#[test]
fn flags_may_come_before_the_command() {
    let site = site();
    site.write("scan", shop_log().text());
    for line in [
        "-n shop --context toy explain cm a",
        "-nshop --kubeconfig=kubeconfig --ignore-not-found preflight cm a z",
        "-n ops preflight cm a -n shop",
        "--namespace shop --baseline dump.json explain cm a",
    ] {
        assert_eq!(names(&site, line), "a", "{line}");
    }
    assert_eq!(names(&site, "--from scan ./scan explain widget cart"), "cart");
    ask(&site, "--contxt toy scan").assert_refused(&["--contxt"]);
    ask(&site, "-n shop").assert_refused(&["Commands:"]);
    ask(&site, "--kubeconfig absent --state-dir state serve --listen 127.0.0.1:0 --webhook-listen 127.0.0.1:0")
        .assert_refused(&["kubeconfig absent"]);
}
