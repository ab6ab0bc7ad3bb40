//! What `facts/` has worked out that holds for many objects. It may rest only on the survey's workloads, roles, bindings,
//! traces and homes, which never change once it is made.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use super::workloads::Place;
use crate::model::snapshot::Binding;
use crate::model::{Map, ObjectKey, Resource, Text};

/// A cluster has about one entry for each kind with a finalizer.
const MAX_ENTRIES: usize = 10_000;

#[derive(Default)]
pub struct Memos {
    pub shortlists: Memo<Vacancy, Shortlist>,
    /// The workloads that each entry of the catalogue identifies.
    pub catalogued: Memo<CatalogueEntry, Vec<Place>>,
    /// The ClusterRoleBindings that let someone update objects of a kind.
    pub updaters: Memo<Resource, Vec<Arc<Binding>>>,
    pub has_platform_controller: Memo<Resource, bool>,
}

/// The address of a finalizer's entry in the catalogue, which lasts as long as the program.
pub type CatalogueEntry = usize;

/// All that the search for a finalizer's controller goes by, but for the object's own namespace and name.
#[derive(PartialEq, Eq, Hash)]
pub struct Vacancy {
    pub resource: Resource,
    pub project: Text,
    pub known: Option<CatalogueEntry>,
    pub managers: Vec<Text>,
    pub stem: Option<Text>,
}

/// The only workloads that could fill a [`Vacancy`].
#[derive(Default)]
pub struct Shortlist {
    pub all: Vec<Place>,
    /// Those of them that may serve any namespace.
    pub unconfined: Vec<Place>,
    /// The others, under each namespace that they may serve.
    pub confined: Map<Text, Vec<Place>>,
    /// Those that have left only traces.
    pub departed: Vec<ObjectKey>,
    /// The namespaces that CRDs and webhooks give for the operator.
    pub homes: BTreeSet<Text>,
}

pub struct Memo<K, V>(Mutex<Map<K, Arc<V>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Memo<K, V> {
    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() >= MAX_ENTRIES {
            known.clear();
        }
        known.entry(key).or_insert_with(|| Arc::new(make())).clone()
    }
}
