//! How objects are named.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::num::NonZeroU64;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use serde::Serialize;

use super::{Recent, Resource, Text, capped};

static HASHER: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);

impl Resource {
    pub fn named(self, namespace: &str, name: &str) -> ObjectKey {
        let (namespace, name) = (capped(namespace), capped(name));
        let digest = HASHER.hash_one((&self, &*namespace, &*name));
        ObjectKey(Arc::new(KeyParts { digest, resource: self, namespace, name }))
    }
}

impl Recent<ObjectKey> {
    pub fn share_key(&self, resource: &Resource, namespace: &str, name: &str) -> ObjectKey {
        let is_it = |known: &ObjectKey| known.is(resource) && known.name == name && known.namespace == namespace;
        self.share_by((resource.plural.len(), namespace, name), is_it, || resource.clone().named(namespace, name))
    }
}

/// The name of an object. Names are reused, so identity is the [`Uid`]. Clones are cheap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "FlatKey")]
pub struct ObjectKey(Arc<KeyParts>);

#[derive(Debug, PartialEq, Eq)]
pub struct KeyParts {
    /// This is worked out once, by the thread that decodes, for all the look-ups that the engine makes.
    digest: u64,
    pub resource: Resource,
    /// This is empty for a cluster-scoped object, a Namespace too.
    pub namespace: Text,
    /// This is empty for a collection, or an object whose name the server was to generate.
    pub name: Text,
}

impl ObjectKey {
    pub fn namespace_named(name: &str) -> Self {
        Resource::NAMESPACES.named("", name)
    }

    #[inline(always)]
    pub fn is(&self, resource: &Resource) -> bool {
        self.resource == *resource
    }

    /// A ResourceQuota or a LimitRange.
    pub fn sets_limits(&self) -> bool {
        self.is(&Resource::QUOTAS) || self.is(&Resource::LIMIT_RANGES)
    }

    pub fn is_api_server_lease(&self) -> bool {
        self.resource.plural == "leases" && self.namespace == "kube-system" && self.name.starts_with("apiserver-")
    }

    /// Whether its name has `other`'s in it between dashes, as `purge-db-1` has `db` and `mongodb` has not.
    pub fn is_named_after(&self, other: &Self) -> bool {
        self.name.match_indices(other.name.as_str()).any(|(start, found)| {
            let (before, after) = (&self.name[..start], &self.name[start + found.len()..]);
            (before.is_empty() || before.ends_with(['-', '.'])) && (after.is_empty() || after.starts_with(['-', '.']))
        })
    }

    /// Every name that it [is named after](Self::is_named_after), if its own is a valid one.
    pub fn stems(&self) -> impl Iterator<Item = &str> {
        const MAX_NAME: usize = 253;
        let name = if self.name.len() <= MAX_NAME { self.name.as_str() } else { "" };
        let breaks = |text: &str| text.match_indices(['-', '.']).map(|(at, _)| at).collect::<Vec<_>>();
        let tails = breaks(name).into_iter().map(|at| &name[at + 1..]).chain([name]);
        tails.flat_map(move |tail| breaks(tail).into_iter().map(|at| &tail[..at]).chain([tail]))
    }

    /// The namespace that people would look for it under: its own name for a Namespace.
    pub fn home(&self) -> &Text {
        if self.is(&Resource::NAMESPACES) { &self.name } else { &self.namespace }
    }

    pub fn sibling(&self, name: &str) -> Self {
        self.resource.clone().named(&self.namespace, name)
    }
}

impl Hash for ObjectKey {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.digest);
    }
}

/// Keys sort by resource, namespace and name. Neighbours share the first two, and equality is quicker to tell than
/// order.
impl Ord for ObjectKey {
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.0, &other.0) {
            Ordering::Equal
        } else if self.resource != other.resource {
            self.resource.cmp(&other.resource)
        } else if self.namespace != other.namespace {
            self.namespace.cmp(&other.namespace)
        } else {
            self.name.cmp(&other.name)
        }
    }
}

impl PartialOrd for ObjectKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Deref for ObjectKey {
    type Target = KeyParts;

    fn deref(&self) -> &KeyParts {
        &self.0
    }
}

/// It reads as `persistentvolumeclaim files/uploads`.
impl fmt::Display for ObjectKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.namespace.is_empty() { "" } else { "/" };
        write!(out, "{} {}{separator}{}", self.resource.singular(), self.namespace, self.name)
    }
}

#[derive(Serialize)]
struct FlatKey {
    group: Text,
    resource: Text,
    namespace: Text,
    name: Text,
}

impl From<ObjectKey> for FlatKey {
    fn from(key: ObjectKey) -> Self {
        let (group, plural) = (key.resource.group.clone(), key.resource.plural.clone());
        Self { group, resource: plural, namespace: key.namespace.clone(), name: key.name.clone() }
    }
}

/// A digest of `metadata.uid`, which is only ever compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uid(pub(super) NonZeroU64);

impl Uid {
    pub fn of(text: &str) -> Self {
        Self::from_digest(xxhash_rust::xxh3::xxh3_64(text.as_bytes()))
    }

    /// Stands in for the UID of an object that the log shows only by name.
    pub fn of_name(key: &ObjectKey) -> Self {
        let parts = [&key.resource.group, &key.resource.plural, &key.namespace, &key.name];
        Self::from_digest(
            parts.iter().fold(0, |seed, part| xxhash_rust::xxh3::xxh3_64_with_seed(part.as_bytes(), seed)),
        )
    }

    fn from_digest(digest: u64) -> Self {
        Self(NonZeroU64::new(digest).unwrap_or(NonZeroU64::MAX))
    }
}
