//! Which credentials are sent, and when they are renewed.

use std::fs;

use serde_json::json;

use super::stub::{Stub, accepting, cluster};
use super::{configure, plugin, scan, scan_with};
use crate::support::{Site, command, run};

/// Notes what it was told, and gives `token-1`, then `token-2`, and so on.
fn counting(status: &str) -> String {
    format!(
        r#"echo "$KUBERNETES_EXEC_INFO" >> "$RUNS"; n=0; while read -r _; do n=$((n + 1)); done < "$RUNS"
           echo "{{\"status\": {{{status} \"token\": \"token-$n\"}}}}""#
    )
}

fn runs(site: &Site) -> Vec<serde_json::Value> {
    let lines = fs::read_to_string(site.path("runs")).unwrap_or_default();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn credentials_are_chosen_in_kubectls_order() {
    let (site, api) = (Site::new(), Stub::plain(cluster));
    site.write("token", "from-file\r\n");
    let exec = &plugin(&site, "exit 1")["exec"];
    let cases = [
        (json!({"tokenFile": "token"}), &[][..], "Bearer from-file"),
        (json!({"tokenFile": "token", "token": "inline"}), &[], "Bearer from-file"),
        (json!({"tokenFile": "absent", "token": "inline"}), &[], "Bearer inline"),
        (json!({"token": "inline", "exec": exec}), &[], "Bearer inline"),
        (json!({"username": "ann", "password": "pw"}), &[], "Basic YW5uOnB3"),
        (json!({"tokenFile": "token", "exec": exec}), &["--token", "-flag"], "Bearer -flag"),
        (json!({"token": "inline"}), &["--token", ""], "Bearer inline"),
        (json!({"token": "inline"}), &["--user", "other"], "Bearer others"),
    ];
    for (user, flags, sent) in cases {
        configure(&site, api.cluster(), user.clone());
        scan_with(&site, flags, &[]).text();
        assert_eq!(api.take_values("authorization"), [sent], "{user} {flags:?}");
    }
    scan_with(&site, &["--user", "nobody"], &[]).assert_refused(&["has no user nobody"]);
}

#[test]
fn an_empty_string_is_not_set() {
    let (site, api) = (Site::new(), Stub::plain(accepting("token-1")));
    let (mut server, mut user) = (api.cluster(), plugin(&site, &counting("")));
    for field in ["proxy-url", "tls-server-name", "certificate-authority", "certificate-authority-data"] {
        server[field] = json!("");
    }
    let certificate = ["client-certificate", "client-certificate-data", "client-key", "client-key-data"];
    for field in ["token", "tokenFile", "username", "password", "as", "as-uid"].iter().chain(&certificate) {
        user[field] = json!("");
    }
    user["exec"]["interactiveMode"] = json!("");
    configure(&site, server, user);
    site.write(
        "first",
        "kind: ''\ncurrent-context: x\ncurrent-context: ''\nusers: null\ncontexts:\n- name: bare\n  context: {}\n",
    );
    let paths = std::env::join_paths([site.path("first"), site.path("kubeconfig")]).unwrap();
    run(command(&["scan"]).env("KUBECONFIG", paths), b"").text();
    assert!(!api.requests().concat().contains("impersonate"));
}

#[test]
fn a_user_is_impersonated() {
    let (site, api) = (Site::new(), Stub::plain(cluster));
    configure(&site, api.cluster(), json!({}));
    scan_with(&site, &["--as-group", "a"], &[]).assert_refused(&["need --as"]);
    configure(&site, api.cluster(), json!({"as": "bob", "as-groups": ["old"]}));
    scan_with(&site, &["--as", "ann", "--as-group", "a", "--as-group=b", "--as-uid", "7"], &[]).text();
    for request in api.requests() {
        let sent: Vec<_> = request.lines().filter_map(|line| line.strip_prefix("impersonate-")).collect();
        assert_eq!(sent, ["user: ann", "uid: 7", "group: a", "group: b"]);
    }
}

#[test]
fn a_plugin_runs_once_and_is_told_that_there_is_no_terminal() {
    let (site, api) = (Site::new(), Stub::plain(accepting("token-1")));
    let mut user = plugin(&site, &counting(r#"\"expirationTimestamp\": \"2999-01-01T00:00:00Z\","#));
    user["exec"]["provideClusterInfo"] = json!(true);
    configure(&site, api.cluster(), user.clone());
    scan(&site).text();
    let spec = json!({"interactive": false, "cluster": api.cluster()});
    assert_eq!(
        runs(&site),
        [json!({"kind": "ExecCredential", "apiVersion": user["exec"]["apiVersion"], "spec": spec})]
    );

    user["exec"]["interactiveMode"] = json!("Always");
    configure(&site, api.cluster(), user);
    scan(&site).assert_refused(&["/bin/sh", "not a terminal"]);
    assert_eq!(runs(&site).len(), 1);
}

#[test]
fn a_plugin_runs_once_more_after_a_401() {
    for (accepted, status) in [("token-2", 0), ("none", 2)] {
        let (site, api) = (Site::new(), Stub::plain(accepting(accepted)));
        configure(&site, api.cluster(), plugin(&site, &counting("")));
        assert_eq!((scan(&site).status, runs(&site).len()), (Some(status), 2));
    }
}

#[test]
fn a_token_that_has_expired_is_not_used_again() {
    let (site, api) = (Site::new(), Stub::plain(cluster));
    configure(&site, api.cluster(), plugin(&site, &counting(r#"\"expirationTimestamp\": \"2001-01-01T00:00:00Z\","#)));
    scan(&site).text();
    assert_eq!(api.requests().len(), api.take_values("authorization").len());
}

#[test]
fn a_missing_plugin_is_named_with_its_hint() {
    let site = Site::new();
    let exec = json!({"command": "cloud-login", "installHint": "Install it with brew.\n"});
    configure(&site, Stub::plain(cluster).cluster(), json!({"exec": exec}));
    let words = ["cloud-login", "not installed", "Install it with brew."];
    scan(&site).assert_refused(&words);
    site.refusal(&["--kubeconfig", "kubeconfig"]).assert_refused(&words);
}

#[test]
fn a_server_renews_a_token_file_after_a_401() {
    let site = Site::new();
    site.write("token", "old\n");
    let (path, mut answer) = (site.path("token"), accepting("new"));
    let api = Stub::plain(move |request| {
        if request.contains("Bearer old") {
            // The kubelet swaps the file whole, so that no reader finds it empty.
            fs::write(path.with_extension("next"), "new\n").unwrap();
            fs::rename(path.with_extension("next"), &path).unwrap();
        }
        answer(request)
    });
    configure(&site, api.cluster(), json!({"tokenFile": "token"}));
    assert_eq!(site.serve(&["--kubeconfig", "kubeconfig"]).logged("listed the cluster")["objects"], 1);
    assert_eq!(api.take_values("authorization"), ["Bearer new", "Bearer old"]);
}
