//! What a snapshot shows of controllers, in place of the requests that a log would show.

mod access;
mod memos;
mod workloads;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use self::access::Access;
use self::memos::Memos;
pub use self::memos::{Shortlist, Vacancy};
pub use self::workloads::Place;
use self::workloads::Workloads;
use super::Object;
use super::apply::listings::reading;
use crate::model::snapshot::{HeldLease, Note, Omission, Warning};
use crate::model::{BlindSpot, Listing, Map, ObjectKey, Request, Resource, ServiceAccount, Tag, Text, Tie, Time, Uid};
use crate::products::copies_finalizers;

#[derive(Default)]
pub struct Survey {
    /// How many objects the snapshot has.
    pub objects: usize,
    pub blind_spots: Vec<BlindSpot>,
    /// The one namespace in which some kinds could be listed, and those kinds.
    pub confined: Option<(String, BTreeSet<Resource>)>,
    /// The Services that have a ready endpoint.
    pub reachable: BTreeSet<ObjectKey>,
    /// Each has the time of its creation.
    pub jobs: Map<ObjectKey, Time>,
    /// The workloads that have left traces, and are not in the snapshot themselves.
    pub departed: BTreeMap<ObjectKey, Traces>,
    /// Each API group, with a namespace that its operator was installed in.
    pub homes: BTreeSet<(Text, Text)>,
    /// An object with no labels is left out.
    pub labels: Map<ObjectKey, Vec<Tag>>,
    /// The Services that an Event shows to have been given a cloud's load balancer.
    pub balanced: BTreeSet<Uid>,
    /// What a live cluster did not show.
    pub omissions: Vec<Omission>,
    pub workloads: Workloads,
    pub access: Access,
    pub memos: Memos,
    /// The programs that `managedFields` has for a finalizer on any object of a resource.
    pub managers: Map<(Resource, Text), BTreeSet<Text>>,
    /// Who a watch has seen to serve each finalizer, by resource, finalizer and namespace.
    pub ties: BTreeMap<(Resource, Text, Text), Tie>,
    /// By their namespace, and the digest of each name that they are named after.
    jobs_by_stem: OnceLock<Map<(Text, Uid), Vec<ObjectKey>>>,
    warnings: Map<Uid, Vec<Warning>>,
    /// Each has its last renewal, to cite.
    leases: Vec<(HeldLease, Arc<Request>)>,
    /// Their places, by the pod that holds each. client-go names a holder after its host, which is the pod.
    leases_by_pod: Map<Text, Vec<usize>>,
    leases_by_key: Map<ObjectKey, usize>,
}

/// What outlasts a workload.
#[derive(Default)]
pub struct Traces {
    /// The time of the latest Event about it.
    pub event: Option<Time>,
    /// A Lease that one of its pods held, and when that last renewed it.
    pub lease: Option<(ObjectKey, Time)>,
    /// A binding for a service account of its name.
    pub binding: Option<ObjectKey>,
}

/// client-go names a Lease's holder after its pod, which a Deployment names `NAME-HASH-XXXXX`.
fn deployment_of(lease: &HeldLease) -> Option<ObjectKey> {
    let (replica_set, suffix) = lease.holder.split('_').next()?.rsplit_once('-')?;
    let (name, hash) = replica_set.rsplit_once('-')?;
    // Generated names have no vowels.
    let is_generated =
        |text: &str| text.chars().all(|letter| letter.is_ascii_alphanumeric() && !"aeiou".contains(letter));
    (suffix.len() == 5 && (6..=10).contains(&hash.len()) && is_generated(suffix) && is_generated(hash))
        .then(|| Resource::DEPLOYMENTS.named(&lease.key.namespace, name))
}

impl Survey {
    pub(super) fn new(notes: Vec<Note>, listings: &[Listing], blind_spots: Vec<BlindSpot>) -> Self {
        let mut survey = Self { blind_spots, ..Self::default() };
        for note in notes {
            survey.note(note);
        }
        survey.forget_traces_of_the_living();
        for listing in listings {
            survey.objects += listing.items.len();
            let relations = listing.items.iter().filter_map(|item| item.state.relations.as_ref());
            for (finalizer, manager) in relations.flat_map(|relations| &relations.field_managers) {
                if !copies_finalizers(manager) {
                    let managers = survey.managers.entry((listing.resource.clone(), finalizer.clone())).or_default();
                    managers.insert(manager.clone());
                }
            }
        }
        survey
    }

    /// A Lease may be in another namespace than its holder, and an account may be that of a workload with another name.
    fn forget_traces_of_the_living(&mut self) {
        let keys: foldhash::HashSet<_> = self.workloads.iter().map(|(_, workload)| &workload.key).collect();
        let names: foldhash::HashSet<_> = keys.iter().map(|key| &key.name).collect();
        self.departed.retain(|key, traces| {
            let account = ServiceAccount { namespace: &key.namespace, name: &key.name }.user();
            traces.lease.take_if(|_| traces.event.is_none() && names.contains(&key.name));
            traces.binding.take_if(|_| !self.workloads.running_as(&account).is_empty());
            !keys.contains(key) && (traces.event.is_some() || traces.lease.is_some() || traces.binding.is_some())
        });
    }

    pub(super) fn add_tie(&mut self, tie: Tie) {
        self.ties.insert((tie.resource.clone(), tie.finalizer.clone(), tie.namespace.clone()), tie);
    }

    pub fn warnings_about(&self, object: &Object) -> &[Warning] {
        object.uid.and_then(|uid| self.warnings.get(&uid)).map_or(&[], Vec::as_slice)
    }

    /// The Jobs beside the object that are [named after](ObjectKey::is_named_after) it, in no order.
    pub fn jobs_named_after(&self, key: &ObjectKey) -> &[ObjectKey] {
        let by_stem = self.jobs_by_stem.get_or_init(|| {
            let mut by_stem: Map<_, Vec<_>> = Map::default();
            for job in self.jobs.keys() {
                for stem in job.stems() {
                    by_stem.entry((job.namespace.clone(), Uid::of(stem))).or_default().push(job.clone());
                }
            }
            by_stem
        });
        by_stem.get(&(key.namespace.clone(), Uid::of(&key.name))).map_or(&[], Vec::as_slice)
    }

    /// The last renewal of a Lease, if it has run out.
    pub fn lapsed(&self, lease: &ObjectKey) -> Option<&Arc<Request>> {
        self.lapsed_among(self.leases_by_key.get(lease).into_iter())
    }

    /// The last renewal of the Leases that these pods hold, if every one has run out.
    pub fn lapsed_of_pods<'a>(&self, pods: impl Iterator<Item = &'a Object>) -> Option<&Arc<Request>> {
        self.lapsed_among(pods.filter_map(|pod| self.leases_by_pod.get(&pod.key.name)).flatten())
    }

    fn lapsed_among<'a>(&'a self, places: impl Iterator<Item = &'a usize>) -> Option<&'a Arc<Request>> {
        let held = places.map(|place| &self.leases[*place]);
        let (lease, renewal) = held.max_by_key(|(lease, _)| (!lease.is_expired, lease.renewed))?;
        lease.is_expired.then_some(renewal)
    }

    fn note(&mut self, note: Note) {
        match note {
            Note::Workload(workload) => self.workloads.add(workload),
            Note::Role(key, rules) => self.access.add_role(key, rules),
            Note::Binding(binding) => self.access.add_binding(binding),
            Note::Lease(lease) => {
                if let Some(workload) = deployment_of(&lease) {
                    self.departed.entry(workload).or_default().lease = Some((lease.key.clone(), lease.renewed));
                }
                let (renewal, place) = (reading(lease.renewed), self.leases.len());
                let pod = lease.holder.split('_').next().unwrap_or_default();
                self.leases_by_pod.entry(pod.into()).or_default().push(place);
                self.leases_by_key.insert(lease.key.clone(), place);
                self.leases.push((lease, renewal));
            }
            Note::Warning(warning) => self.warnings.entry(warning.about).or_default().push(warning),
            Note::Mention(workload, at) => {
                let traces = self.departed.entry(workload).or_default();
                traces.event = traces.event.max(Some(at));
            }
            Note::Namesake { workload, binding } => self.departed.entry(workload).or_default().binding = Some(binding),
            Note::Home { group, namespace } => drop(self.homes.insert((group, namespace))),
            Note::Labels(key, tags) => drop(self.labels.insert(key, tags)),
            Note::Balanced(service) => drop(self.balanced.insert(service)),
            Note::Reachable(service) => drop(self.reachable.insert(service)),
            Note::Tie(tie) => self.add_tie(tie),
            // Each has been put with its quota.
            Note::Refusal(..) => {}
            Note::JobCreated(job, at) => drop(self.jobs.insert(job, at)),
        }
    }
}
