//! Finalizers that were forced off. The object is often gone, so these are kept apart from it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::forcing::Forcing;
use crate::model::{Evidence, ObjectKey, Request, Text, Time, Uid};

const MAX_ENTRIES: usize = 50_000;

#[derive(Clone)]
pub struct ForcedRemoval {
    pub uid: Option<Uid>,
    pub finalizer: Text,
    /// It was a Namespace's `kubernetes` finalizer.
    pub is_namespace_finalizer: bool,
    /// It stood for a cloud load balancer.
    pub is_load_balancer: bool,
    pub controller: Option<Text>,
    /// Why it counts as forced, where that had to be judged.
    pub forcing: Option<Forcing>,
    /// The write that took the finalizer off.
    pub request: Arc<Request>,
    /// The request that ended an object which had lost the finalizer before its delete.
    pub end: Option<Arc<Request>>,
    /// The last version known to have the finalizer.
    pub held_at: Option<u64>,
    /// The first version known to lack it, and whether that write was the object's last, which keeps the old version.
    pub gone_at: (Option<u64>, bool),
}

impl ForcedRemoval {
    pub fn new(uid: Option<Uid>, finalizer: &str, removal: &Arc<Request>) -> Self {
        Self {
            uid,
            finalizer: finalizer.into(),
            is_namespace_finalizer: false,
            is_load_balancer: false,
            controller: None,
            forcing: None,
            request: removal.clone(),
            end: None,
            held_at: None,
            gone_at: (None, false),
        }
    }

    pub fn cite(&self, key: &ObjectKey) -> Evidence {
        let ground = self.forcing.map(|forcing| format!("; {}", forcing.ground())).unwrap_or_default();
        let name = &self.finalizer;
        self.request.cite_deed(
            format!("removed the finalizer {name} from {key}{ground}"),
            format!("{key} no longer has the finalizer {name}"),
        )
    }

    pub fn at(&self) -> Time {
        self.end.as_ref().unwrap_or(&self.request).at
    }
}

/// Each name keeps its latest forced removal.
#[derive(Default)]
pub struct ForcedRemovals {
    pub(super) by_key: BTreeMap<ObjectKey, ForcedRemoval>,
    /// How many were not recorded for lack of room.
    pub overflow: u64,
}

impl ForcedRemovals {
    pub fn get(&self, key: &ObjectKey) -> Option<&ForcedRemoval> {
        self.by_key.get(key)
    }

    pub fn insert(&mut self, key: &ObjectKey, forced_removal: ForcedRemoval) {
        if self.by_key.len() < MAX_ENTRIES || self.by_key.contains_key(key) {
            self.by_key.insert(key.clone(), forced_removal);
        } else {
            self.overflow += 1;
        }
    }

    pub fn remove_if(
        &mut self,
        key: &ObjectKey,
        applies: impl FnOnce(&ForcedRemoval) -> bool,
    ) -> Option<ForcedRemoval> {
        self.by_key.get(key).is_some_and(applies).then(|| self.by_key.remove(key)).flatten()
    }
}
