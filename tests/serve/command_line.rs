//! The commands that ask a running server.

use crate::support::objects::namespace;
use crate::support::{
    Log, Run, STUCK, Server, Site, THRESHOLDS, User, command, event_list, eventually, kubelimbo, run, stuck_cart, take,
};

fn findings(server: &Server, flags: &[&str]) -> Run {
    kubelimbo(&[&["findings", "--server", &server.url()], flags].concat())
}

#[test]
fn findings_prints_what_a_replay_would() {
    let site = Site::new();
    let (server, (log, _)) = (site.serve(&[]), stuck_cart());
    server.send(&log.events);
    server.report();
    for output in ["table", "markdown", "csv"] {
        let replayed = run(command(&["replay", "-", "-o", output]).args(THRESHOLDS), log.text().as_bytes());
        assert_eq!(findings(&server, &["-o", output, "--cluster", "default"]).text(), replayed.text());
    }
    assert_eq!(findings(&server, &["-o", "json", "--cluster", "default"]).report().open(), STUCK);
    assert!(findings(&server, &["-o", "html", "--cluster", "default"]).text().contains("</html>"));
    assert_eq!(findings(&server, &["--fail-on-findings", "--cluster", "default"]).status, Some(1));
    findings(&server, &["--cluster", "absent"]).assert_refused(&["404", "default"]);
    kubelimbo(&["findings"]).assert_refused(&["--server"]);
}

#[test]
fn findings_covers_every_cluster_worst_first() {
    let site = Site::new();
    let server = site.serve(&[]);
    let mut calm = Log::new();
    calm.create(User::PERSON, namespace("calm"));
    calm.wait(10);
    for (cluster, log) in [("calm", calm), ("prod", stuck_cart().0)] {
        server.webhook().post(&format!("/audit/{cluster}"), event_list(&log.events)).ok();
        server.report_of(cluster);
    }
    let table = findings(&server, &[]).text();
    assert!(table.starts_with("CLUSTER prod\n1 finding") && table.contains("\nCLUSTER calm\n"), "{table}");
    assert_eq!(findings(&server, &["-o", "csv"]).text().matches("cluster,state,").count(), 1);
    let json = findings(&server, &["-o", "json"]).text();
    let reports = serde_json::Deserializer::from_str(&json).into_iter::<serde_json::Value>();
    assert_eq!(reports.map(|report| report.unwrap()["cluster"].clone()).collect::<Vec<_>>(), ["prod", "calm"]);
    findings(&server, &["-o", "html"]).assert_refused(&["--cluster", "prod"]);
    assert_eq!(findings(&server, &["--fail-on-findings"]).status, Some(1));
    assert_eq!(findings(&server, &["--fail-on-findings", "-n", "calm"]).status, Some(0));
}

#[test]
fn an_accepted_finding_is_in_no_metric_and_is_not_logged_as_resolved() {
    let site = Site::new();
    site.write("config.yaml", "accepted: {findings: [{name: cart, reason: Known, expires: 2099-01-01}]}");
    let server = site.serve(&["--config", "config.yaml"]);
    server.send(&stuck_cart().0.events);
    assert_eq!(server.report()["accepted"]["findings"][0]["reason"], "Known");
    assert_eq!(server.metric("findings", &[]).unwrap_or(0.0), 0.0);
    assert!(!server.stop().contains("finding resolved"));
}

#[test]
fn an_accepted_finding_is_shown_only_to_the_token_of_its_namespace() {
    let site = Site::new();
    site.write("config.yaml", "accepted: {findings: [{name: cart, reason: Known, expires: 2099-01-01}]}");
    site.write("tokens", "own namespaces=shop\nother namespaces=ops\n");
    let server = site.serve(&["--config", "config.yaml", "--api-token-file", "tokens"]);
    server.send(&stuck_cart().0.events);
    for output in ["json", "table", "markdown", "csv"] {
        let report = |token| server.api().with_token(token).get(&format!("/api/v1/report?output={output}")).ok();
        let is_accepted = || report("own").split_whitespace().collect::<Vec<_>>().join(" ").contains("is not shown");
        eventually("it is accepted", || is_accepted().then_some(()));
        // Whoever wrote the reason may have named other tenants in it.
        assert!(report("own").contains("cart") && !report("own").contains("Known"), "{output}");
        assert!(!report("other").contains("cart"), "{output}");
    }
}

#[test]
fn explain_does_not_contradict_what_waits_for_the_reorder_window() {
    let site = Site::new();
    let server = site.serve(&["--reorder-window", "30s"]);
    let explain = |object| {
        let text = kubelimbo(&["explain", object, "--server", &server.url()]).text();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let mut log = Log::new();
    let old = log.create(User::PERSON, namespace("old"));
    log.wait(60);
    server.send(&take(&mut log));
    let before = explain("ns/old");
    assert!(before.contains("was not being deleted") && before.contains("are not judged yet"), "{before}");
    log.delete(User::PERSON, &old);
    log.create(User::PERSON, namespace("young"));
    server.send(&take(&mut log));
    let after = explain("ns/old");
    assert!(after.starts_with("namespace old was deleted at "), "{after}");
    assert!(after.ends_with("oncall@example.com deleted it (not judged yet)"), "{after}");
    assert!(explain("ns/young").contains("created it (not judged yet)"));
}

#[test]
fn a_server_writes_the_post_mortem_that_a_replay_would() {
    let site = Site::new();
    let (server, (log, _)) = (site.serve(&[]), stuck_cart());
    server.send(&log.events);
    server.report();
    let explain = ["explain", "widget/cart", "-o", "markdown"];
    let replayed = run(command(&explain).args(["--from", "-"]).args(THRESHOLDS), log.text().as_bytes()).text();
    assert!(replayed.contains("| deleted widget `shop/cart` |"), "{replayed}");
    assert_eq!(run(command(&explain).args(["--server", &server.url()]), b"").text(), replayed);
}
