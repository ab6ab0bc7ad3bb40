//! The index of clusters, `?namespace=`, and what each kind of API token is refused.

use serde_json::{Value, json};

use crate::support::objects::{CLEANUP, claim, namespace, pod, widget, widget_definition};
use crate::support::{
    Client, Fixture, LONG, Log, Server, Site, User, event_list, parse_lines, stripped_load_balancers, stuck_cart,
};

const TOKENS: &str = "root name=alice\nviewer access=read\neast-only east\nshopper east namespaces=shop name=shop-team\n\
                      browser namespaces=shop access=read\nmixed access=read\nmixed east namespaces=shop\n";
/// All that is the other tenant's has one of these in it.
const OTHERS: [&str; 3] = ["vault", "ledger", "carts"];

fn parsed(client: &Client, path: &str) -> Value {
    serde_json::from_str(&client.get(path).ok()).unwrap()
}

fn column(rows: &Value, pointer: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row.pointer(pointer).unwrap().clone()).collect()
}

/// In `east`, one object of `shop` is stuck and two of `vault`. `west` has the same one of `shop`, and `calm` nothing.
fn fleet(site: &Site) -> Server {
    site.write("tokens", TOKENS);
    let server = site.serve(&["--api-token-file", "tokens"]);
    let (mut east, mut calm) = (Log::new(), Log::new());
    for (namespace, name) in [("shop", "cart"), ("vault", "ledger"), ("vault", "carts")] {
        let object = east.create(User::PERSON, widget(name).in_namespace(namespace).held_by(CLEANUP));
        east.delete(User::program("system:serviceaccount:vault:sweeper"), &object);
    }
    east.wait(LONG);
    calm.create(User::PERSON, widget("idle"));
    calm.wait(LONG);
    for (cluster, log) in [("east", east), ("west", stuck_cart().0), ("calm", calm)] {
        server.webhook().post(&format!("/audit/{cluster}"), event_list(&log.events)).ok();
        // This waits for the engine, however busy the machine is.
        server.api().with_token("root").get(&format!("/api/v1/explain?object=none/none&cluster={cluster}"));
    }
    server
}

fn dismissal(cluster: &str, object: &str) -> String {
    json!({"cluster": cluster, "object": object, "reason": "known"}).to_string()
}

#[test]
fn the_index_has_the_granted_clusters_worst_first() {
    let site = Site::new();
    let server = fleet(&site);
    let index = |token| parsed(&server.api().with_token(token), "/api/v1/clusters")["clusters"].clone();
    assert_eq!(column(&index("root"), "/name"), json!(["east", "west", "calm"]));
    assert_eq!(column(&index("root"), "/findings"), json!([3, 1, 0]));
    assert_eq!(column(&index("east-only"), "/name"), json!(["east"]));
    assert_eq!(column(&index("browser"), "/findings"), json!([1, 1, 0]));
    server.api().get("/api/v1/clusters").assert_refused(401, "token");
    assert!(server.api().with_token("root").get("/").ok().contains(r#""name":"calm""#));
    for path in ["/", "/?cluster=east", "/api/v1/clusters", "/api/v1/report?cluster=nowhere", "/metrics"] {
        assert!(!server.api().with_token("east-only").get(path).body.contains("calm"), "{path}");
    }
}

#[test]
fn a_namespace_gives_what_replay_gives() {
    let (site, fixture) = (Site::new(), Fixture::named("operator-outages"));
    let server = site.serve(&[]);
    parse_lines(&fixture.text()).chunks(500).for_each(|events| server.send(events));
    let whole = server.report();
    let served = parsed(&server.api(), "/api/v1/report?namespace=payments");
    let replayed: Value = serde_json::from_str(&fixture.replay(&["-n", "payments", "-o", "json"]).text()).unwrap();
    for list in ["findings", "resolved", "deletions"] {
        assert_eq!(column(&served[list], "/object"), column(&replayed[list], "/object"), "{list}");
    }
    assert_ne!(served["resolved"], json!([]));
    assert_ne!(served["resolved"], whole["resolved"]);
}

#[test]
fn a_tenant_sees_nothing_of_another_on_any_route() {
    let site = Site::new();
    let server = fleet(&site);
    let tenant = server.api().with_token("shopper");
    let report = parsed(&tenant, "/api/v1/report");
    assert_eq!(column(&report["findings"], "/object/name"), json!(["cart"]));
    assert_eq!(report["input"], json!(null));
    assert!(tenant.get("/api/v1/explain?object=widget/cart").ok().contains(CLEANUP));
    for path in [
        "/",
        "/?namespace=vault&q=ledger&finding=stuck_deletion/widgets.example.com/vault/ledger",
        "/metrics",
        "/healthz",
        "/api/v1/clusters",
        "/api/v1/report",
        "/api/v1/report?namespace=shop",
        "/api/v1/report?namespace=vault",
        "/api/v1/report?cluster=west",
        "/api/v1/explain?object=widget/cart",
        "/api/v1/explain?object=widget/carte",
        "/api/v1/explain?object=widget/ledgr",
    ] {
        let body = tenant.get(path).body;
        assert_eq!(OTHERS.iter().find(|word| body.contains(**word)), None, "{path}");
    }
    // What is another's is answered as what does not exist is.
    for (path, real, unreal) in [
        ("/api/v1/report?namespace=", "vault", "nowhere"),
        ("/api/v1/report?cluster=", "west", "nowhere"),
        ("/api/v1/explain?object=widget/", "ledger", "nothing"),
        ("/api/v1/explain?object=widget/cart&namespace=", "vault", "nowhere"),
    ] {
        let (one, other) = (tenant.get(&format!("{path}{real}")), tenant.get(&format!("{path}{unreal}")));
        assert!([403, 404].contains(&one.status), "{path}");
        assert_eq!((one.status, one.body.replace(real, unreal)), (other.status, other.body));
    }
    tenant.post("/api/v1/dismiss", dismissal("east", "widget/ledger")).assert_refused(404, "the log has no");
    tenant.post("/api/v1/dismiss", dismissal("west", "widget/cart")).assert_refused(404, "clusters: east");
    tenant.get("/metrics").assert_refused(403, "not tied to namespaces");
    server.api().get("/metrics").assert_refused(401, "token");
    // Metrics come from the published view, which a whole report brings up to date.
    server.api().with_token("viewer").get("/api/v1/report?cluster=east").ok();
    assert!(server.api().with_token("viewer").get("/metrics").ok().contains("vault"));
}

#[test]
fn a_tenant_sees_only_its_own_risks() {
    let site = Site::new();
    site.write("tokens", TOKENS);
    let server = site.serve(&["--api-token-file", "tokens"]);
    server.send(&stripped_load_balancers(&["shop", "vault"]).events);
    let report = |token| parsed(&server.api().with_token(token), "/api/v1/report");
    assert_eq!(column(&report("root")["risks"], "/object/namespace"), json!(["shop", "vault"]));
    assert_eq!(column(&report("browser")["risks"], "/object/namespace"), json!(["shop"]));
    let index = parsed(&server.api().with_token("browser"), "/api/v1/clusters");
    assert_eq!(column(&index["clusters"], "/risks"), json!([1]));
    assert!(!server.api().with_token("browser").get("/").ok().contains("vault"));
}

#[test]
fn a_namespace_that_has_gone_is_as_hidden_as_one_that_exists() {
    let (site, mut log) = (Site::new(), Log::new());
    let ops = log.create(User::PERSON, namespace("ops"));
    let (operator, cart) = (log.start_operator(), log.create(User::PERSON, widget("cart")));
    log.set_finalizers(User::OPERATOR, &cart, &[CLEANUP]);
    log.delete(User::PERSON, &ops);
    log.delete(User::program("mallory"), &operator);
    log.finalize(User::program("system:serviceaccount:kube-system:namespace-controller"), &ops);
    log.wait(LONG);
    log.delete(User::PERSON, &cart);
    log.wait(LONG);
    site.write("tokens", TOKENS);
    let server = site.serve(&["--api-token-file", "tokens"]);
    server.send(&log.events);
    for path in ["/api/v1/explain?object=widget/cart", "/api/v1/report"] {
        let [whole, part] = ["root", "browser"].map(|token| server.api().with_token(token).get(path).ok());
        for word in ["ops/", "mallory"] {
            assert!(whole.contains(word) && !part.contains(word), "{word} in {whole} and {part}");
        }
        assert!(part.contains("controller_gone") && part.contains(CLEANUP), "{part}");
    }
}

#[test]
fn a_tenant_is_not_told_who_deleted_the_crd_of_its_object() {
    let (site, mut log) = (Site::new(), Log::new());
    let crd = log.create(User::PERSON, widget_definition());
    log.create(User::PERSON, widget("cart").held_by(CLEANUP));
    log.delete(User::program("mallory"), &crd);
    log.wait(LONG);
    site.write("tokens", TOKENS);
    let server = site.serve(&["--api-token-file", "tokens"]);
    server.send(&log.events);
    let report = |token| parsed(&server.api().with_token(token), "/api/v1/report?namespace=shop");
    assert_eq!(column(&report("root")["deletions"], "/requestedBy"), json!(["mallory"]));
    assert_eq!(column(&report("browser")["deletions"], "/requestedBy"), json!([null]));
    assert_eq!(column(&report("browser")["findings"], "/evidence"), json!([[]]));
}

#[test]
fn a_tenant_is_told_what_holds_its_own_object_and_who_deleted_it() {
    let site = Site::new();
    let server = fleet(&site);
    let finding = |token| parsed(&server.api().with_token(token), "/api/v1/report?cluster=west")["findings"][0].take();
    let (whole, part) = (finding("root"), finding("browser"));
    let summary = format!(
        "widget shop/cart is stuck terminating: no controller has been seen that removes its finalizer; the finalizer is {CLEANUP}."
    );
    assert_eq!(part["summary"], summary);
    assert_eq!(part["command"], "kubectl -n shop get widgets.example.com/cart -o yaml --show-managed-fields");
    assert_eq!((&part["roots"], &part["evidence"]), (&whole["roots"], &json!([whole["evidence"][0]])));
}

#[test]
fn a_tenant_gets_its_own_prerequisites_and_no_order_past_anothers() {
    let (site, mut log) = (Site::new(), Log::new());
    log.start_operator();
    let cart = log.create(User::PERSON, widget("cart"));
    log.set_finalizers(User::OPERATOR, &cart, &[CLEANUP]);
    log.create(User::PERSON, claim("data", "1Gi"));
    let volumes = json!([{"persistentVolumeClaim": {"claimName": "data"}}]);
    log.create(User::PERSON, pod("reader").with(json!({"spec": {"volumes": volumes}})));
    log.wait(LONG);
    site.write("tokens", format!("{TOKENS}runner namespaces=ops\n"));
    let server = site.serve(&["--api-token-file", "tokens"]);
    server.send(&log.events);
    let ask = |token, object| {
        let question = json!({"objects": [object]}).to_string();
        let answer = server.api().with_token(token).post("/api/v1/preflight", question).ok();
        serde_json::from_str::<Value>(&answer).unwrap()["json"].take()
    };
    let (whole, own) = (ask("root", "pvc/data"), ask("browser", "pvc/data"));
    assert_eq!(column(&own["prerequisites"], "/object/name"), json!(["reader"]));
    for field in ["verdict", "cluster", "deletes", "order", "commands"] {
        assert_eq!(own[field], whole[field], "{field}");
    }
    assert_eq!(column(&ask("root", "ns/ops")["prerequisites"], "/object/name"), json!(["cart"]));
    let anothers = ask("runner", "ns/ops");
    assert_eq!(anothers["verdict"], "unknown");
    assert_eq!(["prerequisites", "order", "commands"].map(|field| &anothers[field]), [&json!([]); 3]);
}

#[test]
fn metrics_keep_to_the_clusters_of_a_token() {
    let site = Site::new();
    site.write("tokens", "one east\ntwo west access=read\n");
    let server = site.serve(&["--api-token-file", "tokens"]);
    for cluster in ["east", "west"] {
        server.webhook().post(&format!("/audit/{cluster}"), event_list(&stuck_cart().0.events)).ok();
    }
    let metrics = server.api().with_token("two").get("/metrics").ok();
    assert!(metrics.contains(r#"cluster="west""#) && !metrics.contains(r#"cluster="east""#), "{metrics}");
    server.api().get("/metrics").assert_refused(401, "token");

    site.write("tokens", "everything\n");
    server.logged("reloaded credentials");
    for client in [server.api(), server.api().with_token("one")] {
        client.get("/metrics").assert_refused(401, "token");
    }
    assert!(server.api().with_token("everything").get("/metrics").ok().contains(r#"cluster="east""#));
}

#[test]
fn only_a_token_that_may_write_there_dismisses_and_its_name_is_kept() {
    let site = Site::new();
    let server = fleet(&site);
    let dismiss =
        |token, cluster, object| server.api().with_token(token).post("/api/v1/dismiss", dismissal(cluster, object));
    for token in ["viewer", "browser", "mixed"] {
        dismiss(token, "west", "widget/cart").assert_refused(403, "may only read");
    }
    dismiss("mixed", "east", "widget/ledger").assert_refused(404, "the log has no");
    dismiss("shopper", "east", "widget/cart").ok();
    let seen = parsed(&server.api().with_token("shopper"), "/api/v1/report?cluster=east");
    assert_eq!(column(&seen["resolved"], "/dismissed"), json!(["The reason is not shown to this token."]));
    assert_eq!(column(&seen["resolved"], "/dismissedBy"), json!(["shop-team"]));
    dismiss("root", "east", "widget/ledger").ok();
    dismiss("east-only", "east", "widget/carts").ok();
    drop(server);
    site.serve(&[]).stop();
    let report = site.serve(&[]).report_of("east");
    let names = json!(["shop-team", "alice", "an unnamed caller at 127.0.0.1"]);
    assert_eq!(column(&report["resolved"], "/dismissedBy"), names);
}

#[test]
fn a_mistaken_option_never_widens_a_token() {
    let site = Site::new();
    for (line, words) in [
        ("t namespace=shop", "namespaces="),
        ("t namespaces=", "exact names"),
        ("t namespaces=team-*", "exact names"),
        ("t access=readonly", "access=read"),
        ("t access=read access=write", "twice"),
        ("t east read", "namespaces="),
    ] {
        site.write("tokens", line);
        site.refusal(&["--api-token-file", "tokens"]).assert_refused(&["tokens:1", words]);
    }
    site.write("tokens", "t access=read");
    site.refusal(&["--webhook-token-file", "tokens"]).assert_refused(&["tokens:1", "TOKEN CLUSTER"]);
}

#[test]
fn metrics_give_an_alert_its_words_and_its_link() {
    let site = Site::new();
    site.refusal(&["--external-url", "example.com"]).assert_refused(&["https://"]);
    let server = site.serve(&["--external-url", "https://example.com/limbo/"]);
    server.send(&stuck_cart().0.events);
    server.report();
    assert_eq!(server.metric("page_info", &[r#"url="https://example.com/limbo""#]), Some(1.0));
    let labels = [r#"finalizers="example.com/cleanup""#, r#"holds="widget shop/cart""#, r#"command="kubectl "#];
    assert_eq!(server.metric("stuck_root_info", &labels), Some(1.0));
    assert!(server.metric("blind_spots", &[]) > Some(0.0));
    assert_eq!(server.metric("blind_spots", &[]), server.metric("expected_blind_spots", &[]));
}
