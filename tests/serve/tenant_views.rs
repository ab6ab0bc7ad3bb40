//! No answer to a tenant's token has a name, a user or a request from outside its namespaces.
//!
//! What is foreign is worked out from the raw log alone. Each recording is stopped at its checkpoints and at seeded
//! moments between them. `TENANT_SEED` chooses other moments, tenants and objects.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use proc_macro2::{TokenStream, TokenTree};
use serde_json::{Value, json};

use crate::support::{Client, Fixture, Server, Site, files_under, items, parse_lines};

const RANDOM_MOMENTS: usize = 2;
const FORMATS: [&str; 4] = ["table", "markdown", "csv", "html"];
/// A pool that only the tenant draws on is the tenant's, though it is in no namespace.
const POOLS: [&str; 6] =
    ["tenants", "resourcepools", "globalresourcequotas", "clusterresourcequotas", "clusterqueues", "cohorts"];
/// A pool says which system it belongs to, whose namespace or account may have the same name.
const SYSTEMS: [&str; 6] = ["capsule", "cozystack", "hnc", "kueue", "openshift", "rancher"];
const OUTSIDER: &str = "outsider-who-dismisses";

/// The words of the program's fixed sentences. An object may be called `data`, and that word alone then proves nothing.
static VOCABULARY: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let mut vocabulary = BTreeSet::new();
    let files = files_under(concat!(env!("CARGO_MANIFEST_DIR"), "/src/report").as_ref());
    for path in files.iter().filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
        let source = std::fs::read_to_string(path).unwrap();
        let product = source.split("#[cfg(test)]").next().unwrap();
        let code: Vec<_> = product.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        add_literals(code.join("\n").parse().unwrap(), &mut vocabulary);
    }
    vocabulary
});

fn add_literals(code: TokenStream, vocabulary: &mut BTreeSet<String>) {
    for token in code {
        match token {
            TokenTree::Group(group) => add_literals(group.stream(), vocabulary),
            TokenTree::Literal(literal) => vocabulary.extend(words(&literal.to_string()).map(str::to_owned)),
            _ => {}
        }
    }
}

fn pieces<'a>(text: &'a str, joiners: &'static str) -> impl Iterator<Item = &'a str> {
    let parts = text.split(move |letter: char| !letter.is_ascii_alphanumeric() && !joiners.contains(letter));
    parts.map(|word| word.trim_end_matches(['.', ':'])).filter(|word| word.contains(char::is_alphabetic))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    pieces(text, "-._")
}

/// Such as `shop/cart` or `system:node:a`.
fn qualified_names(text: &str) -> impl Iterator<Item = &str> {
    pieces(text, "-._/:@")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// What a log has in it, by the namespace that it belongs to. The key is empty for what is in none.
#[derive(Default)]
struct Census {
    names: BTreeMap<String, BTreeSet<String>>,
    /// Each is `RESOURCE/NAME`.
    objects: BTreeMap<String, BTreeSet<String>>,
    /// The kinds and the pools, which are nobody's secret.
    common: BTreeSet<String>,
    /// Each foreign name that has been shown, with the first place.
    leaked: RefCell<BTreeMap<String, String>>,
}

impl Census {
    fn new(events: &[Value]) -> Self {
        let mut census = Self::default();
        for event in events {
            let (target, body) = (&event["objectRef"], &event["responseObject"]);
            let name = target["name"].as_str().unwrap_or(text(&body["metadata"]["name"]));
            let resource = text(&target["resource"]);
            let home = if resource == "namespaces" { name } else { text(&target["namespace"]) };
            let (kind, group) = (text(&body["kind"]).to_lowercase(), text(&target["apiGroup"]));
            census.common.extend([resource, &kind, &format!("{resource}.{group}"), group].map(str::to_owned));
            census.add(home, [text(&event["auditID"]), name, home, &format!("{home}/{name}")]);
            // A role binding's name may have a namespace's in it, between colons.
            census.add(home, words(name));
            if !name.is_empty() && !["events", "leases"].contains(&resource) && event["verb"] != "get" {
                census.objects.entry(home.to_owned()).or_default().insert(format!("{resource}/{name}"));
            }
            if home.is_empty() && POOLS.contains(&resource) {
                let cohort = body["spec"]["cohortName"].as_str().unwrap_or(text(&body["spec"]["cohort"]));
                census.common.extend([name, cohort].map(str::to_owned));
            }
            for part in [&body["metadata"], &body["spec"], &event["requestObject"]["metadata"]] {
                let finalizers = part["finalizers"].as_array().into_iter().flatten().map(text);
                census.add(home, finalizers.flat_map(|finalizer| words(finalizer).chain([finalizer])));
            }
            for user in [&event["user"], &event["impersonatedUser"]].map(|user| text(&user["username"])) {
                match user.split(':').collect::<Vec<_>>()[..] {
                    ["system", "serviceaccount", namespace, account] => {
                        census.add(namespace, [user, namespace, account, &format!("{namespace}/{account}")]);
                    }
                    ["system", "node", node] => census.add("", [user, node]),
                    _ => census.add(home, words(user).chain([user])),
                }
            }
        }
        census.add("", [OUTSIDER]);
        census.common.extend(SYSTEMS.map(str::to_owned));
        census
    }

    fn add<'a>(&mut self, home: &str, names: impl IntoIterator<Item = &'a str>) {
        self.names.entry(home.to_owned()).or_default().extend(names.into_iter().map(str::to_owned));
    }

    fn is_foreign(&self, tenant: &str, name: &str) -> bool {
        !self.names[tenant].contains(name)
            && !self.common.contains(name)
            && !VOCABULARY.contains(name)
            && self.names.values().any(|names| names.contains(name))
    }

    fn leaks(&self, tenant: &str, answer: &str) -> BTreeSet<String> {
        // The rest of a page is compiled in.
        let data = answer.split_once(r#"id="data">"#).and_then(|(_, rest)| rest.split_once("</script>"));
        let answer = data.map_or(answer, |(data, _)| data);
        let mut shown = String::new();
        match serde_json::from_str(answer) {
            Ok(document) => flatten(&document, &mut shown),
            Err(_) => shown = answer.replace('\\', ""),
        }
        let candidates: BTreeSet<_> = words(&shown).chain(qualified_names(&shown)).collect();
        candidates.into_iter().filter(|name| self.is_foreign(tenant, name)).map(str::to_owned).collect()
    }
}

/// A document's strings, and each key of an object as `NAMESPACE/NAME`.
fn flatten(value: &Value, out: &mut String) {
    match value {
        Value::String(string) => out.extend([string, " "]),
        Value::Array(values) => values.iter().for_each(|value| flatten(value, out)),
        Value::Object(fields) => {
            if !text(&value["namespace"]).is_empty() {
                out.extend([text(&value["namespace"]), "/", text(&value["name"]), " "]);
            }
            fields.values().for_each(|value| flatten(value, out));
        }
        _ => {}
    }
}

struct Viewer<'a> {
    census: &'a Census,
    namespace: &'a str,
    client: Client,
    place: &'a str,
}

impl Viewer<'_> {
    /// An answer may repeat what was asked.
    fn check(&self, route: &str, answer: &str, asked: &str) {
        let mut leaks = self.census.leaks(self.namespace, answer);
        leaks.retain(|name| !words(asked).chain(qualified_names(asked)).any(|word| word == name));
        for name in leaks {
            let place = || format!("{route} to {} in {}", self.namespace, self.place);
            self.census.leaked.borrow_mut().entry(name).or_insert_with(place);
        }
    }

    fn read(&self, path: &str) -> String {
        let answer = self.client.get(path).ok();
        self.check(path, &answer, "");
        answer
    }

    fn ask_about(&self, object: &str) {
        let explained = self.client.get(&format!("/api/v1/explain?object={object}"));
        self.check("explain", &explained.body, object);
        let post_mortem = self.client.get(&format!("/api/v1/explain?object={object}&output=markdown"));
        assert_eq!(post_mortem.status, explained.status, "{}", post_mortem.body);
        self.check("a post-mortem", &post_mortem.body, object);
        for question in [json!({"objects": [object]}), json!({"objects": [object], "add": ["cpu=1"]})] {
            let foreseen = self.client.post("/api/v1/preflight", question.to_string()).body;
            // Its text has ANSI styles, which would run into the words.
            let unstyled = foreseen.split("\\u001b[").enumerate();
            let unstyled =
                unstyled.map(|(place, part)| if place == 0 { part } else { part.split_once('m').unwrap().1 });
            self.check("preflight", &unstyled.collect::<String>(), object);
        }
    }

    fn try_every_route(&self, report: &Value, random: &mut fastrand::Rng) {
        FORMATS.iter().for_each(|format| drop(self.read(&format!("/api/v1/report?output={format}"))));
        for form in ["table", "json", "markdown", "csv"] {
            let label = "kubernetes.io/metadata.name";
            let path = format!("/api/v1/quotas?output={form}&by-label={label}");
            self.check(&path, &self.client.get(&path).ok(), label);
        }
        self.read("/api/v1/quotas?output=table");
        for path in ["/", "/api/v1/clusters", &format!("/api/v1/report?namespace={}", self.namespace)] {
            self.read(path);
        }
        self.client.get("/metrics").assert_refused(403, "not tied to namespaces");
        self.ask_about(&format!("namespace/{}", self.namespace));
        let troubled = ["findings", "resolved", "pools"].iter().flat_map(|list| items(&report[list]));
        if let Some(row) = random.choice(troubled.collect::<Vec<_>>()) {
            self.ask_about(&selector(&row["object"]));
        }
        // A name that is nearly another's would get that as a hint.
        let others = self.census.objects.iter().filter(|(home, _)| *home != self.namespace);
        let misspelt =
            format!("{}x", random.choice(random.clone().choice(others.collect::<Vec<_>>()).unwrap().1).unwrap());
        self.ask_about(&misspelt);
        let dismissal = json!({"object": misspelt, "reason": ""}).to_string();
        self.check("dismiss", &self.client.post("/api/v1/dismiss", dismissal).body, &misspelt);
    }
}

fn selector(key: &Value) -> String {
    format!("{}/{}", text(&key["resource"]), text(&key["name"]))
}

/// Returns how many findings tenants were shown.
fn check_moment(server: &Server, census: &Census, place: &str, random: &mut fastrand::Rng) -> usize {
    let mut views = Vec::new();
    for namespace in census.names.keys().filter(|name| !name.is_empty()) {
        let viewer = Viewer { census, namespace, client: server.api().with_token(namespace), place };
        let report: Value = serde_json::from_str(&viewer.read("/api/v1/report")).unwrap();
        views.push((items(&report["findings"]).len() + items(&report["resolved"]).len(), viewer, report));
    }
    // The other routes are tried for one tenant, which has findings if any has.
    random.shuffle(&mut views);
    let (_, viewer, report) = views.iter().max_by_key(|(findings, ..)| *findings > 0).unwrap();
    viewer.try_every_route(report, random);
    views.iter().map(|(findings, ..)| findings).sum()
}

/// Returns how many findings tenants were shown, and what leaked.
fn check_recording(fixture: &Fixture, seed: u64) -> (usize, BTreeMap<String, String>) {
    let (site, log, mut random) = (Site::new(), fixture.text(), fastrand::Rng::with_seed(seed));
    let (lines, events): (Vec<_>, _) = (log.lines().collect(), parse_lines(&log));
    let census = Census::new(&events);
    let tenants = census.names.keys().filter(|name| !name.is_empty()).map(|name| format!("{name} namespaces={name}\n"));
    site.write("tokens", format!("{OUTSIDER} name={OUTSIDER}\n{}", tenants.collect::<String>()));
    let server = site.serve(&["--api-token-file", "tokens"]);
    let reached =
        |checkpoint: &Value| events.iter().position(|event| text(&event["stageTimestamp"]) > text(&checkpoint["at"]));
    let mut moments: BTreeSet<_> = fixture.checkpoints().iter().filter_map(reached).collect();
    moments.extend((0..RANDOM_MOMENTS).map(|_| random.usize(1..lines.len())).chain([lines.len()]));
    let (admin, mut sent, mut shown) = (server.api().with_token(OUTSIDER), 0, 0);
    for moment in moments {
        server.webhook().post("/audit", lines[sent..moment].join("\n")).ok();
        sent = moment;
        if moment == lines.len() {
            dismiss_one(&admin);
        }
        let place = format!("{} after {moment} events, with seed {seed}", fixture.name);
        shown += check_moment(&server, &census, &place, &mut random);
    }
    (shown, census.leaked.into_inner())
}

fn dismiss_one(admin: &Client) {
    let report: Value = serde_json::from_str(&admin.get("/api/v1/report").ok()).unwrap();
    if let Some(Value::Object(finding)) = items(&report["findings"]).last() {
        let key = &finding["object"];
        let dismissal = json!({"object": selector(key), "namespace": key["namespace"], "reason": OUTSIDER});
        admin.post("/api/v1/dismiss", dismissal.to_string()).ok();
    }
}

fn check_all(fixtures: &[Fixture]) {
    let seed = std::env::var("TENANT_SEED").map_or(1, |seed| seed.parse().unwrap());
    let check_part = |part: &[Fixture]| part.iter().map(|fixture| check_recording(fixture, seed)).collect::<Vec<_>>();
    let (shown, leaked): (Vec<_>, Vec<_>) = std::thread::scope(|scope| {
        let parts = fixtures.chunks(fixtures.len().div_ceil(4));
        let threads: Vec<_> = parts.map(|part| scope.spawn(move || check_part(part))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).unzip()
    });
    let leaked: BTreeMap<_, _> = leaked.into_iter().flatten().collect();
    assert!(leaked.is_empty(), "{} names leaked: {leaked:#?}", leaked.len());
    assert!(shown.iter().sum::<usize>() > fixtures.len(), "tenants were shown few findings: {shown:?}");
}

#[test]
fn no_fixture_shows_a_tenant_anything_foreign() {
    check_all(&Fixture::all());
}

#[test]
#[ignore = "it takes longer; run it after a change to the tenant's view"]
fn no_recording_of_the_corpus_shows_a_tenant_anything_foreign() {
    check_all(&["field", "real"].into_iter().flat_map(Fixture::corpus).collect::<Vec<_>>());
}

#[test]
fn the_census_finds_what_a_whole_report_would_give_away() {
    let fixture = Fixture::named("operator-outages");
    let census = Census::new(&parse_lines(&fixture.text()));
    for format in ["json", "table", "html"] {
        let whole = fixture.replay(&["-n", "payments", "-o", format]).text();
        assert_ne!(census.leaks("payments", &whole), BTreeSet::new(), "{format}");
    }
}
