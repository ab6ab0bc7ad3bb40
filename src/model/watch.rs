//! What watches of the API server report. A server with no audit stream journals these in place of events.

use super::snapshot::{Note, Omission};
use super::{Listed, ObjectKey, Resource, Text, Time};

pub struct WatchUpdate {
    /// This is by the API server's clock, to the second.
    pub at: Time,
    pub changes: Vec<WatchChange>,
    /// With these changes, every kind is as it was at that time. Nothing is judged until that is so.
    pub is_current: bool,
}

pub enum WatchChange {
    /// An object as it was created.
    Created(WatchedItem),
    /// An object that a list has found, or that differs from what was last reported of it.
    Present(WatchedItem),
    Deleted(ObjectKey),
    /// A list has ended, and these are all the objects of its kind.
    Listed {
        resource: Resource,
        keys: Vec<ObjectKey>,
    },
    /// Every kind that the API server has, and what cannot be read at present.
    Served {
        kinds: Vec<(Text, Resource)>,
        omissions: Vec<Omission>,
    },
}

#[derive(Clone)]
pub struct WatchedItem {
    pub key: ObjectKey,
    /// An Event has only notes.
    pub listed: Option<Box<Listed>>,
    pub notes: Vec<Note>,
}

/// The workloads that a watch last saw to serve a finalizer in one namespace. It outlasts them.
#[derive(Clone)]
pub struct Tie {
    pub resource: Resource,
    pub finalizer: Text,
    pub namespace: Text,
    /// Each comes after its user name.
    pub workloads: Vec<(Text, ObjectKey)>,
    /// The bindings that let them update the objects.
    pub bindings: Vec<ObjectKey>,
    /// When they were last seen to be the likeliest.
    pub at: Time,
}
