//! Reduces each object of a dump to what a scan would keep of it.

use std::collections::{BTreeMap, BTreeSet};

use super::error::Fault;
use super::extent::{Form, Sighting};
use super::kinds::{Kind, Kinds};
use crate::audit::{Json, Limits, Scanner};
use crate::kube_api::{LabelSelector, is_listed, listed, notes};
use crate::model::snapshot::Note;
use crate::model::{Duration, Listed, ObjectKey, Resource, Time};
use crate::products::is_sensitive;

/// Beyond this, a kind whose CRD has not come yet has its plural guessed.
const MAX_WAITING_BYTES: usize = 256 << 20;
/// Kubelets and API servers renew their Leases more often than this.
const RENEWAL_INTERVAL: Duration = Duration::seconds(15);

pub struct Objects {
    scanner: Scanner,
    store: Store,
    /// The objects that cannot be read until the end: those of kinds that are not known yet, and Leases.
    waiting: Vec<(Kind, String)>,
    waiting_bytes: usize,
    /// How many objects and discovery documents have been given, with repeats.
    pub found: usize,
}

pub struct Contents {
    pub items: BTreeMap<Resource, Vec<Listed>>,
    pub notes: Vec<Note>,
    pub kinds: Kinds,
    pub clock: Clock,
    pub selected: BTreeSet<ObjectKey>,
}

/// A dump does not say when it was made, but it cannot have been before these.
pub struct Clock {
    pub newest_write: Time,
    newest_renewal: Option<Time>,
}

struct Store {
    /// When the dump was made, if the user has said.
    at: Option<Time>,
    kinds: Kinds,
    clock: Clock,
    /// A bundle may have an object in several files.
    objects: BTreeMap<ObjectKey, (Listed, Vec<Note>)>,
    labels: Option<LabelSelector>,
    /// The objects that have those labels.
    selected: BTreeSet<ObjectKey>,
}

impl Objects {
    pub fn new(limits: Limits, at: Option<Time>, labels: Option<LabelSelector>) -> Self {
        let clock = Clock { newest_write: Time::MIN, newest_renewal: None };
        let store =
            Store { at, kinds: Kinds::new(), clock, objects: BTreeMap::new(), labels, selected: BTreeSet::new() };
        Self { scanner: Scanner::new(limits.depth), store, waiting: Vec::new(), waiting_bytes: 0, found: 0 }
    }

    /// Gives `None` for what is no object of the cluster.
    pub fn add(&mut self, text: &str, form: &Form) -> Result<Option<Sighting>, Fault> {
        let document = self.scanner.scan(text)?;
        let item = document.root();
        let [version, kind, metadata, served_version] = item.pick(["apiVersion", "kind", "metadata", "groupVersion"]);
        if served_version.exists() {
            self.found += 1;
            self.store.kinds.read_discovery(item);
            return Ok(None);
        }
        let own_kind = (!kind.str().is_empty()).then(|| Kind::new(&version.str(), &kind.str()));
        let kind = match (own_kind, form) {
            // A bundle also has manifests and settings, which the API server has never stored.
            (_, Form::Loose(_)) if !metadata.get("uid").exists() => return Ok(None),
            (Some(kind), _) => kind,
            (None, Form::OfKind(kind) | Form::Loose(Some(kind))) => kind.clone(),
            (None, Form::Loose(None)) => return Ok(None),
            (None, Form::Mixed) => return Err(Fault::NoKind),
        };
        self.found += 1;
        let resource = self.store.kinds.resource_of(&kind);
        self.store.clock.read(item, resource);
        let must_wait = resource.is_none_or(|resource| *resource == Resource::LEASES);
        if must_wait && self.waiting_bytes + text.len() <= MAX_WAITING_BYTES {
            self.waiting_bytes += text.len();
            self.waiting.push((kind.clone(), text.to_owned()));
        } else {
            self.store.add(&kind, item, self.store.at);
        }
        Ok(Some(Sighting { kind, namespace: metadata.get("namespace").text() }))
    }

    pub fn is_empty(&self) -> bool {
        self.store.objects.is_empty() && self.waiting.is_empty()
    }

    pub fn finish(self) -> Contents {
        let Self { mut scanner, mut store, waiting, .. } = self;
        // Collecting takes minutes, and `--at` may be rough. A Lease has run out only if it had when Leases were read.
        let leases_read = store.clock.newest_renewal.map(|renewal| renewal + RENEWAL_INTERVAL);
        let leases_read = leases_read.map(|read| read.min(store.at.unwrap_or(store.clock.latest())));
        for (kind, text) in waiting {
            let is_lease = store.kinds.resource_of(&kind) == Some(&Resource::LEASES);
            // It has passed this scanner before.
            if let Ok(document) = scanner.scan(&text) {
                store.add(&kind, document.root(), if is_lease { leases_read } else { store.at });
            }
        }
        let mut contents = Contents {
            items: BTreeMap::new(),
            notes: Vec::new(),
            kinds: store.kinds,
            clock: store.clock,
            selected: store.selected,
        };
        for (key, (item, notes)) in store.objects {
            contents.notes.extend(notes);
            if is_listed(&key.resource) {
                contents.items.entry(key.resource.clone()).or_default().push(item);
            }
        }
        contents
    }
}

impl Store {
    fn add(&mut self, kind: &Kind, item: Json<'_>, at: Option<Time>) {
        let resource = self.kinds.resource_or_guess(kind, !item.get("metadata").get("namespace").str().is_empty());
        if resource == Resource::CRDS {
            self.kinds.read_definition(item);
        } else if resource == Resource::API_SERVICES {
            self.kinds.read_api_service(item);
        }
        let Some(mut listed) = listed(&resource, item) else { return };
        let (state, mut notes) = (&mut listed.state, Vec::new());
        if self.objects.get(&state.key).is_some_and(|(earlier, _)| earlier.state.version >= state.version) {
            return;
        }
        state.kind = kind.name.clone();
        if let Some(labels) = &self.labels {
            let own = item.get("metadata").get("labels");
            if labels.matches(|key| own.get(key).exists().then(|| own.get(key).str().into_owned())) {
                self.selected.insert(state.key.clone());
            } else {
                self.selected.remove(&state.key);
            }
        }
        if is_sensitive(&resource) {
            (state.detail, state.report) = (None, None);
        } else {
            notes::read(&resource, item, at, &mut notes);
        }
        self.objects.insert(listed.state.key.clone(), (listed, notes));
    }
}

impl Clock {
    pub fn latest(&self) -> Time {
        self.newest_renewal.map_or(self.newest_write, |renewal| renewal.max(self.newest_write))
    }

    /// Leases are renewed every few seconds, so a fresh one dates the dump.
    pub fn tells_the_time(&self) -> bool {
        self.newest_renewal.is_some_and(|renewal| self.newest_write - renewal < Duration::minutes(1))
    }

    fn read(&mut self, item: Json<'_>, resource: Option<&Resource>) {
        let time = |json: Json<'_>| json.str().parse::<Time>().ok();
        let [created, managers, due, grace] = item.get("metadata").pick([
            "creationTimestamp",
            "managedFields",
            "deletionTimestamp",
            "deletionGracePeriodSeconds",
        ]);
        let deleted = time(due).map(|due| due - Duration::seconds(grace.integer().unwrap_or(0)));
        let writes = managers.items().filter_map(|entry| time(entry.get("time")));
        // In a quiet namespace, an Event that keeps repeating is the only thing that is recent.
        let repeated = time(item.get("lastTimestamp"));
        self.newest_write =
            writes.chain(time(created)).chain(deleted).chain(repeated).fold(self.newest_write, Time::max);
        if resource == Some(&Resource::LEASES) {
            self.newest_renewal = self.newest_renewal.max(time(item.get("spec").get("renewTime")));
        }
    }
}
