//! `--follow`.

use std::fs::{self, File};
use std::io::Write;

use serde_json::{Value, json};

use crate::support::objects::{CLEANUP, widget};
use crate::support::{Log, STUCK, Site, User, lines, stuck_cart, take};

const FOLLOW: [&str; 2] = ["--follow", "audit.log"];

fn append(site: &Site, name: &str, text: &str) {
    File::options().create(true).append(true).open(site.path(name)).unwrap().write_all(text.as_bytes()).unwrap();
}

/// As the API server does it.
fn rotate(site: &Site, hour: u32) {
    fs::rename(site.path("audit.log"), site.path(&format!("audit-2026-01-01T{hour:02}-00-00.000.log"))).unwrap();
}

#[test]
fn every_event_is_read_once_across_rotations_a_crash_and_a_stop() {
    let (site, (mut log, cart)) = (Site::new(), stuck_cart());
    let mut written: Vec<Value> = Vec::new();
    let mut write = |log: &mut Log| {
        log.wait(20);
        append(&site, "audit.log", &log.text());
        written.extend(take(log));
        written.len()
    };
    let server = site.serve(&FOLLOW);
    assert_eq!(server.report_after(write(&mut log)).open(), STUCK);
    write(&mut log);
    rotate(&site, 1);
    server.report_after(write(&mut log));
    drop(server);

    for hour in [2, 3] {
        write(&mut log);
        rotate(&site, hour);
    }
    let count = write(&mut log);
    let server = site.serve(&FOLLOW);
    server.report_after(count);
    server.stop();

    log.set_finalizers(User::OPERATOR, &cart, &[]);
    let count = write(&mut log);
    let report = site.serve(&FOLLOW).report_after(count);
    assert_eq!(report.resolved(), STUCK);
    assert_eq!(report["input"], json!({"events": count, "duplicates": 0, "late": 0, "malformed": 0}));
    log.events = written;
    assert_eq!(report, log.report());
}

#[test]
fn a_bad_line_is_named_and_half_a_line_is_waited_for() {
    let (site, (log, _)) = (Site::new(), stuck_cart());
    let (first, rest) = (lines(&log.events[..2]), lines(&log.events[2..]));
    site.write("audit.log", format!("{first}{{\"auditID\":\n{}", &rest[..50]));
    let server = site.serve(&FOLLOW);
    server.report_after(2);
    assert_eq!(server.logged("skipped bad records")["line"], 3);
    append(&site, "audit.log", &rest[50..]);
    let report = server.report_after(log.events.len());
    assert_eq!(json!([report.open(), report["input"]["malformed"]]), json!([STUCK, 1]));
}

#[test]
fn findings_wait_for_the_slowest_file() {
    let (log, _) = stuck_cart();
    let (last, others) = log.events.split_last().unwrap();
    for [first, second] in [["slow.log", "fast.log"], ["fast.log", "slow.log"]] {
        let site = Site::new();
        site.write("slow.log", lines(&others[..1]));
        site.write("fast.log", lines(&others[1..]));
        let server = site.serve(&["--follow", first, "--follow", second]);
        server.report_after(others.len()).assert_quiet();
        append(&site, "slow.log", &lines([last]));
        assert_eq!(server.report_after(log.events.len()).open(), STUCK);
    }
}

#[test]
fn hours_of_backlog_in_two_small_files_are_read_in_step() {
    let (site, (mut log, _)) = (Site::new(), stuck_cart());
    log.wait(3 * 3600);
    for (name, start) in [("even.log", 0), ("odd.log", 1)] {
        site.write(name, lines(log.events.iter().skip(start).step_by(2)));
    }
    let report = site.serve(&["--follow", "even.log", "--follow", "odd.log"]).report_after(log.events.len());
    assert_eq!(report.open(), STUCK);
    assert_eq!(report["blindSpots"], log.report()["blindSpots"]);
}

#[test]
fn the_time_before_the_last_file_begins_is_a_gap() {
    let (mut log, _) = stuck_cart();
    let old = take(&mut log);
    log.wait(600);
    let [even, odd] = [0, 1].map(|start| lines(log.events.iter().skip(start).step_by(2)));
    for [first, second] in [["long.log", "short.log"], ["short.log", "long.log"]] {
        let site = Site::new();
        site.write("long.log", lines(&old) + &even);
        site.write("short.log", &odd);
        let report = site.serve(&["--follow", first, "--follow", second]).report_after(old.len() + log.events.len());
        report.assert_quiet();
        report.assert_blind_to("may have finished deleting in that time: widget shop/cart");
    }
}

#[test]
fn the_gap_lasts_until_the_last_of_three_files_begins() {
    let mut log = Log::new();
    log.wait(600);
    let first = take(&mut log);
    let cart = log.create(User::PERSON, widget("cart").held_by(CLEANUP));
    log.delete(User::PERSON, &cart);
    log.wait(600);
    let second = take(&mut log);
    log.wait(600);
    let [a, b, c] = [0, 1, 2].map(|start| lines(log.events.iter().skip(start).step_by(3)));
    for names in [["a", "b", "c"], ["c", "b", "a"], ["b", "a", "c"]] {
        let site = Site::new();
        site.write("a", lines(&first) + &a);
        site.write("b", lines(&second) + &b);
        site.write("c", &c);
        let server = site.serve(&names.map(|name| ["--follow", name]).concat());
        let report = server.report_after(first.len() + second.len() + log.events.len());
        report.assert_quiet();
        report.assert_blind_to("may have finished deleting in that time: widget shop/cart");
    }
}

#[test]
fn a_wrong_path_does_not_pass_for_a_quiet_cluster() {
    let site = Site::new();
    site.refusal(&["--follow", "nowhere/audit.log"]).assert_refused(&["--follow nowhere/audit.log"]);
    site.refusal(&["--follow", "."]).assert_refused(&["not a plain file"]);
    site.serve(&FOLLOW).logged("cannot read the log; waiting");
}
