//! Asks `preflight` just before every delete that a person made in a recording, and compares with what then happened.
//!
//! A server takes each recording once, so a question costs no replay.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Fixture, Server, Site, items, parse_lines};

/// These are `blocked`, and went only because a person did more than the plain delete. The pod was stuck on a dead node
/// and was deleted again with `--force`. Each volume was bound, and its claim was deleted straight afterwards.
const MENDED: [(&str, &str); 3] = [
    ("jobs-and-volumes", "pods/sensor"),
    ("jobs-and-volumes", "persistentvolumes/pvc-7be40a28-7791-4805-9fe3-b1351eb2e296"),
    ("csi-volumes", "persistentvolumes/pvc-fc8c800a-af37-43dc-967b-757f79957835"),
];

/// A delete, and the answer that it got beforehand.
struct Delete {
    /// They are `RESOURCE/NAME`.
    objects: Vec<String>,
    at: String,
    answer: Value,
}

#[derive(Default)]
struct Tally {
    foreseen: usize,
    unknown: usize,
    missed: usize,
}

#[test]
fn no_clean_delete_is_refused_and_no_foresight_is_lost() {
    let (mut tallies, mut false_alarms) = (BTreeMap::<String, Tally>::new(), Vec::new());
    let mut answers = Vec::new();
    let (mut clean, mut mended) = (Tally::default(), Tally::default());
    for fixture in [Fixture::all(), Fixture::corpus("real"), Fixture::corpus("field")].into_iter().flatten() {
        for delete in ask_before_each_delete(&fixture) {
            let (verdict, cause) = (delete.answer["verdict"].as_str().unwrap(), trouble_after(&fixture, &delete));
            let (name, said) = (delete.objects.join(" "), delete.answer["problems"][0]["summary"].as_str());
            println!("{} {name}: {verdict}, then {cause:?}. {}", fixture.name, said.unwrap_or_default());
            // A long run of clean deletes would hide the lines that matter.
            if cause.is_some() || verdict != "clear" {
                answers.push(format!(
                    "{} {name}: {verdict}, then {}",
                    fixture.name,
                    cause.as_deref().unwrap_or("gone")
                ));
            }
            let is_mended = MENDED.contains(&(&fixture.name, &name));
            if cause.is_none() && is_mended != matches!(verdict, "blocked" | "harmful") {
                false_alarms.push(format!("{} {name}: {verdict}", fixture.name));
            }
            let tally = match cause {
                Some(cause) => tallies.entry(cause).or_default(),
                None if is_mended => &mut mended,
                None => &mut clean,
            };
            match verdict {
                "clear" => tally.missed += 1,
                "unknown" => tally.unknown += 1,
                _ => tally.foreseen += 1,
            }
        }
    }
    let mut rows = vec![row("Finished cleanly", &clean), row("Went after a further delete", &mended)];
    let total = |count: fn(&Tally) -> usize| tallies.values().map(count).sum();
    let troubled = Tally {
        foreseen: total(|tally| tally.foreseen),
        unknown: total(|tally| tally.unknown),
        missed: total(|tally| tally.missed),
    };
    rows.push(row("Hung or leaked", &troubled));
    println!("{}", rows.join("\n"));
    for (label, tally) in &tallies {
        println!("{}", row(label, tally));
    }
    assert!(false_alarms.is_empty(), "{false_alarms:#?}");
    // The snapshot is what holds recall. The manual only has to repeat it.
    insta::assert_snapshot!("backtest", answers.join("\n"));
    let docs = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/accuracy.md")).unwrap();
    rows.retain(|row| !docs.contains(row));
    assert!(rows.is_empty(), "docs/reference/accuracy.md lacks these rows: {rows:#?}");
}

fn row(title: &str, Tally { foreseen, unknown, missed }: &Tally) -> String {
    format!("| {title} | {} | {foreseen} | {unknown} | {missed} |", foreseen + unknown + missed)
}

fn ask_before_each_delete(fixture: &Fixture) -> Vec<Delete> {
    let mut events = parse_lines(&fixture.text());
    events.sort_by(|one, other| one["stageTimestamp"].as_str().cmp(&other["stageTimestamp"].as_str()));
    // Cozystack's API deletes for a person, who is not in the log where a stand-in plays both.
    let has_tenants = events.iter().any(|event| event["objectRef"]["apiGroup"] == "apps.cozystack.io");
    let is_person = |event: &Value| {
        let user = event["user"]["username"].as_str().unwrap();
        !user.starts_with("system:") || (user.ends_with(":cozystack-api") && !has_tenants)
    };
    let mut deletes: Vec<_> = events.iter().filter(|event| is_delete(event) && is_person(event)).collect();
    deletes.sort_by_key(|event| event["requestReceivedTimestamp"].as_str());
    let (site, mut sent, mut asked) = (Site::new(), 0, Vec::new());
    let server = site.serve(&[]);
    for event in deletes {
        let began = event["requestReceivedTimestamp"].as_str();
        let earlier = events.partition_point(|event| event["stageTimestamp"].as_str() < began);
        events[sent..earlier].chunks(400).for_each(|batch| server.send(batch));
        sent = earlier;
        asked.extend(ask(&server, event));
    }
    asked
}

fn is_delete(event: &Value) -> bool {
    let is_dry_run =
        event["requestURI"].as_str().unwrap().contains("dryRun") || !event["requestObject"]["dryRun"].is_null();
    event["verb"].as_str().unwrap().starts_with("delete")
        && event["responseStatus"]["code"].as_u64().is_some_and(|code| code < 300)
        && !is_dry_run
}

/// It is `None` for a `deletecollection` that shows no object.
fn ask(server: &Server, event: &Value) -> Option<Delete> {
    let (target, options) = (&event["objectRef"], &event["requestObject"]);
    let kind = [&target["resource"], &target["apiGroup"]].into_iter().filter_map(Value::as_str);
    let kind = kind.collect::<Vec<_>>().join(".");
    let listed = items(&event["responseObject"]["items"]).iter().map(|item| &item["metadata"]["name"]);
    let names = listed.chain([&target["name"]]).filter_map(Value::as_str);
    let objects: Vec<_> = names.map(|name| format!("{kind}/{name}")).collect();
    objects.first()?;
    let cascade = options["propagationPolicy"].as_str().unwrap_or("background").to_lowercase();
    let question = json!({"objects": objects, "namespace": target["namespace"], "cascade": cascade});
    let reply = server.api().post("/api/v1/preflight", question.to_string());
    // A log has neither the body nor the name of a ConfigMap that is created with `generateName`.
    let answer = if target["resource"] == "configmaps" && reply.status == 400 {
        json!({"verdict": "unknown"})
    } else {
        serde_json::from_str::<Value>(&reply.ok()).unwrap()["json"].take()
    };
    Some(Delete { objects, at: event["requestReceivedTimestamp"].as_str()?.to_owned(), answer })
}

/// The cause of the first labelled finding that followed the delete, and is about what it took along or rooted in that.
fn trouble_after(fixture: &Fixture, delete: &Delete) -> Option<String> {
    let deleted = items(&delete.answer["deletes"]);
    let causes = |finding: &Value| finding["causes"][0].as_str().unwrap().to_owned();
    let later = fixture.checkpoints().iter().filter(|checkpoint| checkpoint["at"].as_str() > Some(&delete.at));
    for checkpoint in later {
        let is_trouble = |it: &&Value| {
            (it["kind"] == "stuck_deletion"
                || it["kind"] == "finalizer_bypassed"
                || causes(it) == "leaked_load_balancer")
                && it["partialOnly"] != true
                && it["optional"] != true
        };
        let findings: Vec<_> = items(&checkpoint["findings"]).iter().filter(is_trouble).collect();
        let own = findings.iter().filter(|it| deleted.contains(&it["object"]));
        let stranded = findings.iter().filter(|it| {
            it["kind"] == "stuck_deletion"
                && causes(it) != "in_use"
                && items(&it["roots"]).iter().any(|root| deleted.contains(root))
        });
        // What only waits has the cause of what it waits for.
        let mut all: Vec<_> = own.chain(stranded).map(|it| causes(it)).collect();
        all.sort_by_key(|cause| cause == "waiting_on_dependents");
        if let Some(cause) = all.into_iter().next() {
            return Some(cause);
        }
    }
    None
}
