//! A cluster at one moment, for when there is no log.

use std::collections::{BTreeMap, BTreeSet};

use super::{BlindSpot, ErrorReason, Evidence, Listing, ObjectKey, Resource, Tag, Text, Tie, Time, Uid};

#[derive(Clone)]
pub struct Snapshot {
    pub at: Time,
    pub listings: Vec<Listing>,
    /// Each kind's name and resource, including those that could not be listed.
    pub kinds: Vec<(Text, Resource)>,
    pub notes: Vec<Note>,
    pub blind_spots: Vec<BlindSpot>,
    /// The reads behind those blind spots, if a live cluster was read.
    pub omissions: Vec<Omission>,
}

/// Something that a live cluster did not show.
#[derive(Clone)]
pub struct Omission {
    pub reason: Omitted,
    pub blind_spot: BlindSpot,
}

#[derive(Clone)]
pub enum Omitted {
    Forbidden(BTreeSet<Resource>),
    /// These kinds could be read in one namespace alone.
    Confined {
        kinds: BTreeSet<Resource>,
        namespace: String,
    },
    /// Each kind has its error.
    Failed(BTreeMap<Resource, String>),
    /// Each is a `GROUP/VERSION` whose kinds are not known.
    Undiscovered(Vec<String>),
}

impl Omission {
    /// Whether it may hide objects of this kind in this namespace.
    pub fn hides(&self, resource: &Resource, namespace: &str) -> bool {
        match &self.reason {
            Omitted::Forbidden(kinds) => kinds.contains(resource),
            Omitted::Confined { kinds, namespace: only } => kinds.contains(resource) && only != namespace,
            Omitted::Failed(errors) => errors.contains_key(resource),
            Omitted::Undiscovered(versions) => {
                versions.iter().any(|version| version.split('/').next() == Some(&resource.group))
            }
        }
    }

    pub fn blind_spots(omissions: &[Self]) -> Vec<BlindSpot> {
        omissions.iter().map(|omission| omission.blind_spot.clone()).collect()
    }
}

/// What a body says about controllers. A log shows the same through their requests, so a listing does not keep it.
#[derive(Clone)]
pub enum Note {
    Workload(Workload),
    Role(ObjectKey, Vec<AccessRule>),
    Binding(Binding),
    Lease(HeldLease),
    Warning(Warning),
    /// An Event of this time is about this Deployment, StatefulSet or DaemonSet. Events outlive what they are about.
    Mention(ObjectKey, Time),
    /// This Service has a ready endpoint, or needs none.
    Reachable(ObjectKey),
    JobCreated(ObjectKey, Time),
    /// A quota has refused the controller of the object with this UID.
    Refusal(Uid, super::QuotedRefusal),
    /// A CRD or a webhook of this API group says that its operator is installed in this namespace.
    Home {
        group: Text,
        namespace: Text,
    },
    /// A chart names this binding's service account as it would name this Deployment.
    Namesake {
        workload: ObjectKey,
        binding: ObjectKey,
    },
    Labels(ObjectKey, Vec<Tag>),
    /// An Event says that a cloud's controller has given a Service its load balancer.
    Balanced(Uid),
    /// A watch has seen who served a finalizer.
    Tie(Tie),
}

/// A Deployment, StatefulSet, DaemonSet or bare pod.
#[derive(Clone)]
pub struct Workload {
    pub key: ObjectKey,
    pub service_account: Text,
    /// Its own name and those of its containers, images and commands. One is usually its name in `managedFields`.
    pub names: Vec<Text>,
    /// The only namespaces that its flags or its environment tell it to watch. With none, it may watch all.
    pub watched: Vec<Text>,
}

/// One rule of a role.
#[derive(Clone)]
pub struct AccessRule {
    pub groups: Vec<Text>,
    pub resources: Vec<Text>,
    pub verbs: Vec<Text>,
    /// Its `resourceNames`. With none, it is for any object.
    pub names: Vec<Text>,
}

#[derive(Clone)]
pub struct Binding {
    pub key: ObjectKey,
    pub role: ObjectKey,
    /// Users and groups, with each service account under its user name.
    pub subjects: Vec<Text>,
}

#[derive(Clone)]
pub struct HeldLease {
    pub key: ObjectKey,
    pub holder: Text,
    pub renewed: Time,
    /// If it is not renewed by then, its holder has stopped.
    pub expires: Time,
    pub is_expired: bool,
}

/// A Warning Event, or a terminating object's condition that quotes a refusal.
#[derive(Clone)]
pub struct Warning {
    pub about: Uid,
    pub at: Time,
    /// The names of the program that recorded the Event. A condition has none.
    pub reporters: Vec<Text>,
    pub message: Text,
    pub refusal: Option<ErrorReason>,
}

impl Warning {
    pub fn is_condition(&self) -> bool {
        self.reporters.is_empty()
    }

    pub fn cite(&self, about: &ObjectKey) -> Evidence {
        let source = if self.is_condition() { "a condition of" } else { "a Warning Event about" };
        Evidence::listed(self.at, format!("{source} {about} says: {}", self.message))
    }
}

impl AccessRule {
    pub fn has_verb(&self, verb: &str) -> bool {
        self.verbs.iter().any(|it| it == "*" || it == verb)
    }

    pub fn covers(&self, resource: &Resource) -> bool {
        self.groups.iter().any(|it| it == "*" || *it == resource.group)
            && self.resources.iter().any(|it| it == "*" || it == "*/*" || *it == resource.plural)
    }

    pub fn allows_name(&self, name: &Text) -> bool {
        self.names.is_empty() || self.names.contains(name)
    }

    /// Whether it was written for this resource's API group, and not for everything.
    pub fn names_group_of(&self, resource: &Resource) -> bool {
        self.groups.contains(&resource.group)
    }
}
