//! What happens to every control plane: replaced servers, wrong clocks, backfills, and losses of our own.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::objects::{CLEANUP, Object, widget};
use crate::support::{LONG, Log, Server, Site, User, event_list, take, time};

const STUCK: [&str; 1] = ["no_controller widgets/shop/cart"];
const YEAR: i64 = 365 * 86_400;

fn deleted(log: &mut Log, name: &str) -> Object {
    let object = log.create(User::PERSON, widget(name).held_by(CLEANUP));
    log.delete(User::PERSON, &object);
    object
}

fn renew(log: &mut Log, server: &str) {
    let lease = Object::new("coordination.k8s.io", "leases", "Lease", &format!("apiserver-{server}"));
    log.record(User::ADMISSION, "update", &lease.in_namespace("kube-system"), 200);
}

/// Each server renews its lease every ten seconds, and posts that alone.
fn run(server: &Server, log: &mut Log, seconds: i64, api_servers: &[&str]) {
    for _ in 0..seconds / 10 {
        log.skip(10);
        for name in api_servers {
            renew(log, name);
            server.send(&take(log));
        }
    }
}

fn blind_spots(server: &Server) -> String {
    server.report()["blindSpots"].to_string()
}

#[track_caller]
fn assert_unconfirmed(server: &Server, why: &str) {
    let report = server.report();
    assert_eq!(json!([report.open(), report["unconfirmed"][0]["object"]["name"]]), json!([[], "cart"]));
    report.assert_blind_to(why);
    assert_eq!(server.metric("unconfirmed_deletions", &[r#"namespace="shop""#]), Some(1.0));
}

#[test]
fn a_clean_hand_over_is_no_gap() {
    let (site, mut log) = (Site::new(), Log::new());
    let server = site.serve(&[]);
    run(&server, &mut log, 120, &["a", "b"]);
    run(&server, &mut log, 20, &["a", "b", "c"]);
    deleted(&mut log, "cart");
    run(&server, &mut log, 330, &["b", "c"]);
    assert_eq!(server.report().open(), STUCK);
    assert!(!blind_spots(&server).contains("missing"));
}

#[test]
fn a_batch_that_one_server_drops_is_a_gap() {
    let (site, mut log) = (Site::new(), Log::new());
    let server = site.serve(&[]);
    run(&server, &mut log, 60, &["a", "b"]);
    deleted(&mut log, "cart");
    run(&server, &mut log, 10, &["a", "b"]);
    run(&server, &mut log, 50, &["a"]);
    run(&server, &mut log, 60, &["a", "b"]);
    assert_unconfirmed(&server, "restarted or dropped a batch");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has several loopback addresses")]
fn neither_a_test_event_nor_a_relay_that_moves_is_a_gap() {
    for later_host in [1, 3] {
        let (site, mut log) = (Site::new(), Log::new());
        let server = site.serve(&[]);
        let post = |log: &mut Log, host| server.webhook().on_host(host).post("/audit", event_list(&take(log))).ok();
        log.wait(120);
        let cart = deleted(&mut log, "cart");
        post(&mut log, 1);
        log.record(User::PERSON, "list", &cart, 200);
        post(&mut log, 2);
        log.wait(400);
        post(&mut log, later_host);
        assert_eq!(server.report().open(), STUCK);
    }
}

#[test]
fn the_server_whose_clock_leaps_is_named_until_it_is_corrected() {
    let (site, mut log) = (Site::new(), Log::new());
    let server = site.serve(&[]);
    run(&server, &mut log, 60, &["a", "b", "c"]);
    for round in 0..10 {
        run(&server, &mut log, 10, &["a", "b"]);
        log.skip(YEAR);
        if round == 1 {
            deleted(&mut log, "cart");
        }
        renew(&mut log, "c");
        server.send(&take(&mut log));
        log.skip(-YEAR);
    }
    server.report().assert_blind_to("apiserver-c is about 365d ahead");
    assert_eq!(server.report().open(), STUCK);
    run(&server, &mut log, 10, &["a", "b", "c"]);
    assert!(!blind_spots(&server).contains("ahead"));
    assert!(server.report()["asOf"].as_str() < Some(&time(200)));
}

#[test]
fn a_clock_that_was_followed_into_the_future_comes_back() {
    let (site, mut log) = (Site::new(), Log::new());
    let server = site.serve(&[]);
    run(&server, &mut log, 60, &["a"]);
    log.skip(YEAR);
    let shelf = log.create(User::PERSON, widget("shelf"));
    run(&server, &mut log, 200, &["a"]);
    log.skip(-YEAR);
    for count in 0..3 {
        log.set_status(User::OPERATOR, &shelf, json!({"count": count}));
    }
    deleted(&mut log, "cart");
    run(&server, &mut log, LONG, &["a"]);
    assert_eq!(server.report().open(), ["undetermined widgets/shop/cart"]);
    server.report().assert_blind_to("set back");
}

#[test]
fn a_backfill_is_not_judged_against_the_present() {
    let (site, mut log) = (Site::new(), Log::new());
    let shelf = deleted(&mut log, "shelf");
    let before = take(&mut log);
    log.wait(10);
    log.set_finalizers(User::OPERATOR, &shelf, &[]);
    let after = take(&mut log);
    log.skip(86_400);
    let server = site.serve(&[]);
    run(&server, &mut log, 20, &["a"]);
    deleted(&mut log, "cart");
    for old in [before, after] {
        run(&server, &mut log, 20, &["a"]);
        server.send(&old);
    }
    run(&server, &mut log, 20, &["a"]);
    let report = server.report();
    assert_eq!(json!([report.open().len(), report["findings"][0]["object"]["name"]]), json!([1, "cart"]));
    assert!(report.resolved().is_empty());
}

#[test]
fn events_that_are_hours_apart_are_judged() {
    let (site, mut log) = (Site::new(), Log::new());
    let (server, cart) = (site.serve(&[]), deleted(&mut log, "cart"));
    for count in 0..6 {
        log.skip(4000);
        log.set_status(User::PERSON, &cart, json!({"count": count}));
        server.send(&take(&mut log));
    }
    assert_eq!(server.report().open().len(), 1);
}

/// A server takes a delete and then its end, and crashes. Gives what comes next.
fn crash_after_a_deletion(site: &Site, is_end_sent: bool) -> Vec<Value> {
    let (server, mut log) = (site.serve(&[]), Log::new());
    let cart = deleted(&mut log, "cart");
    server.send(&take(&mut log));
    log.set_finalizers(User::OPERATOR, &cart, &[]);
    let end = take(&mut log);
    if is_end_sent {
        server.send(&end);
    }
    log.wait(2 * LONG);
    take(&mut log)
}

#[test]
fn a_damaged_last_frame_is_a_gap_even_after_another_crash() {
    let site = Site::new();
    let later = crash_after_a_deletion(&site, true);
    let journal = &site.stored("journal")[0];
    let mut bytes = fs::read(journal).unwrap();
    let place = bytes.len() - 20;
    bytes[place] ^= 1;
    fs::write(journal, bytes).unwrap();
    drop(site.serve(&[]));
    let server = site.serve(&[]);
    server.send(&later);
    assert_unconfirmed(&server, "journal was damaged");
}

#[test]
fn an_outage_of_two_minutes_is_a_gap() {
    let site = Site::new();
    let later = crash_after_a_deletion(&site, false);
    let journal = File::options().write(true).open(&site.stored("journal")[0]).unwrap();
    journal.set_modified(SystemTime::now() - Duration::from_secs(120)).unwrap();
    let server = site.serve(&[]);
    server.send(&later);
    assert_unconfirmed(&server, "kubelimbo was down");
}

#[test]
fn a_followed_file_that_goes_unread_is_a_gap() {
    let (site, mut log, follow) = (Site::new(), Log::new(), ["--follow", "audit.log"]);
    deleted(&mut log, "cart");
    site.write("audit.log", log.text());
    let (server, count) = (site.serve(&follow), take(&mut log).len());
    server.report_after(count);
    server.stop();
    log.wait(LONG);
    site.write("audit.log", log.text());
    let server = site.serve(&follow);
    server.report_after(count + log.events.len());
    assert_unconfirmed(&server, "before kubelimbo had read all of it");
}
