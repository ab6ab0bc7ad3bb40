//! The keys of what is in one namespace.

use std::collections::BTreeSet;
use std::collections::btree_set::Range;

use crate::model::{ObjectKey, Resource};

#[derive(Default)]
pub struct Members {
    all: BTreeSet<ObjectKey>,
    /// These two kinds are also kept apart, since every change to the namespace asks for them.
    quotas: BTreeSet<ObjectKey>,
    limit_ranges: BTreeSet<ObjectKey>,
}

impl Members {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &ObjectKey> {
        self.all.iter()
    }

    pub fn of_kind(&self, resource: &Resource, namespace: &str) -> Range<'_, ObjectKey> {
        if *resource == Resource::QUOTAS {
            return self.quotas.range::<ObjectKey, _>(..);
        } else if *resource == Resource::LIMIT_RANGES {
            return self.limit_ranges.range::<ObjectKey, _>(..);
        }
        // No valid name comes after the last character.
        let [first, last] = ["", "\u{10ffff}"].map(|name| resource.clone().named(namespace, name));
        self.all.range(first..=last)
    }

    /// Says whether the key is new.
    pub fn insert(&mut self, key: &ObjectKey) -> bool {
        self.shortcut(key).map(|keys| keys.insert(key.clone()));
        self.all.insert(key.clone())
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        self.all.remove(key);
        self.shortcut(key).map(|keys| keys.remove(key));
    }

    fn shortcut(&mut self, key: &ObjectKey) -> Option<&mut BTreeSet<ObjectKey>> {
        let quotas = key.is(&Resource::QUOTAS).then_some(&mut self.quotas);
        quotas.or(key.is(&Resource::LIMIT_RANGES).then_some(&mut self.limit_ranges))
    }
}
