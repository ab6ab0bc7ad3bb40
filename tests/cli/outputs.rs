//! Every command takes the same sources and formats, and gives the same answer through each.

use serde_json::Value;

use crate::support::objects::{CLEANUP, quota, widget};
use crate::support::{
    LONG, Log, Run, Server, Site, THRESHOLDS, User, command, kubelimbo, run, stripped_load_balancers, stuck_cart,
};

/// The log is in `audit.log`, and on the server.
fn site_with(log: &Log) -> (Site, Server) {
    let site = Site::new();
    site.write("audit.log", log.text());
    let server = site.serve(&[]);
    server.send(&log.events);
    server.report();
    (site, server)
}

fn ask_with(site: &Site, line: &str, variables: &[(&str, &str)]) -> Run {
    let mut command = command(&line.split_whitespace().collect::<Vec<_>>());
    let thresholds = [("KUBELIMBO_DELETION_SLO", THRESHOLDS[1]), ("KUBELIMBO_GRACE", THRESHOLDS[3])];
    run(command.current_dir(site.path("")).env("KUBECONFIG", "absent").envs(thresholds).envs(variables.to_vec()), b"")
}

fn ask(site: &Site, line: &str) -> Run {
    ask_with(site, line, &[])
}

#[test]
fn yaml_has_what_json_has() {
    let mut log = stuck_cart().0;
    log.create(User::PERSON, quota("compute", serde_json::json!({"pods": "4"})));
    for name in ["no", "1e3", "0777", "null", "a: b #c\u{1b}[2J"] {
        let odd = log.create(User::PERSON, widget(name).held_by(CLEANUP));
        log.delete(User::PERSON, &odd);
    }
    log.wait(LONG);
    let (site, server) = site_with(&log);
    for source in ["--from audit.log".to_owned(), format!("--server {}", server.url())] {
        for question in ["scan", "quotas", "explain widget cart no", "preflight ns shop"] {
            let [json, yaml] =
                ["json", "yaml"].map(|format| ask(&site, &format!("{question} -o {format} {source}")).stdout);
            let json: Vec<Value> = serde_json::Deserializer::from_str(&json).into_iter().map(Result::unwrap).collect();
            assert!(
                !json.is_empty() && !yaml.starts_with('{') && !yaml.contains('\u{1b}'),
                "{question} {source}: {yaml}"
            );
            assert_eq!(serde_saphyr::from_multiple::<Value>(&yaml).unwrap(), json, "{question} {source}");
        }
    }
    let served = server.api().get("/api/v1/report?output=yaml").ok();
    assert!(served.contains("\nschemaVersion: 1\n") && !served.contains(">-\n"), "{served}");
}

#[test]
fn a_token_for_some_namespaces_gets_no_whole_story_as_json() {
    let site = Site::new();
    site.write("tokens", "team namespaces=shop\n");
    let server = site.serve(&["--api-token-file", "tokens"]);
    server.send(&stuck_cart().0.events);
    let explain =
        |format| server.api().with_token("team").get(&format!("/api/v1/explain?object=widget/cart&output={format}"));
    assert!(explain("table").ok().contains("shop/cart"));
    explain("json").assert_refused(403, "only as a table");
}

#[test]
fn preflights_markdown_is_its_table_under_the_verdict() {
    let (site, _server) = site_with(&stuck_cart().0);
    let [table, markdown] =
        ["table", "markdown"].map(|format| ask(&site, &format!("preflight ns shop -o {format} --from audit.log")));
    assert_eq!(markdown.stdout, format!("**kubelimbo preflight: Blocked**\n\n```text\n{}```\n", table.stdout));
    assert_eq!(markdown.status, Some(1));
}

#[test]
fn a_report_is_the_same_whichever_command_names_its_source() {
    let (site, server) = site_with(&stuck_cart().0);
    let (report, url) = (ask(&site, "replay audit.log").text(), server.url());
    for line in [
        "replay --from audit.log",
        "scan --from audit.log",
        "replay audit.log -n other -A",
        &format!("scan --server {url}"),
    ] {
        assert_eq!(ask(&site, line).text(), report, "{line}");
    }
    assert_eq!(ask_with(&site, "replay", &[("KUBELIMBO_FROM", "audit.log")]).text(), report);
    assert_eq!(ask_with(&site, "replay audit.log", &[("KUBELIMBO_FROM", "absent.log")]).text(), report);
    let elsewhere = [("KUBELIMBO_FROM", "audit.log"), ("KUBELIMBO_SERVER", &url), ("KUBELIMBO_SINCE", "1h")];
    ask_with(&site, "scan", &elsewhere).assert_refused(&["no kubeconfig"]);
    ask(&site, "scan --since 1h").assert_refused(&["--since needs --from"]);
    ask(&site, "scan --from audit.log --context prod").assert_refused(&["not both"]);
}

#[test]
fn a_servers_gate_fails_when_a_replays_does() {
    for (log, statuses) in [(stuck_cart().0, [1, 1, 0, 0]), (stripped_load_balancers(&["shop"]), [0, 0, 1, 0])] {
        let (site, server) = site_with(&log);
        let findings = format!("findings --server {}", server.url());
        for (condition, status) in ["findings", "pending-deletions", "risks", "empty-log"].into_iter().zip(statuses) {
            for question in ["replay audit.log", &findings] {
                let outcome = ask(&site, &format!("{question} --fail-on {condition}"));
                assert_eq!(outcome.status, Some(status), "{question} {condition}: {outcome:?}");
            }
        }
        ask(&site, &format!("{findings} -n shop --fail-on unknown-namespace"))
            .assert_refused(&["leave unknown-namespace out"]);
    }
}

#[test]
fn a_deletion_that_is_accepted_as_stuck_does_not_fail_a_servers_gate() {
    let site = Site::new();
    site.write("config.yaml", "accepted: {findings: [{name: cart, reason: Known, expires: 2099-01-01}]}");
    let server = site.serve(&["--config", "config.yaml"]);
    server.send(&stuck_cart().0.events);
    server.report();
    assert_eq!(ask(&site, &format!("findings --server {} --fail-on pending-deletions", server.url())).status, Some(0));
}

#[test]
fn version_is_a_command_too() {
    assert_eq!(kubelimbo(&["version"]).text(), kubelimbo(&["--version"]).text());
    assert_eq!(kubelimbo(&["version", "-o", "json"]).json()["version"], env!("CARGO_PKG_VERSION"));
}
