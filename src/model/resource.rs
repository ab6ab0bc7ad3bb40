//! Kinds of object.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use super::Text;
use super::interning::{INLINE_BYTES, MAX_TERM, Shared, Table, term};

const NUMBER: u64 = 0xff;

static NAMES: Table<Box<Names>> = Table::new();

/// A constant [`Resource`], from its group and its plural.
macro_rules! resource {
    ($group:expr, $plural:expr) => {
        const { $crate::model::Resource::known($group, $plural, const { &$crate::model::Names::known($group, $plural) }) }
    };
}
pub(crate) use resource;

/// A kind of object, as URLs name it.
#[derive(Clone, Debug)]
pub struct Resource {
    /// Seven bytes of the plural, which settle most comparisons. The last byte is its number if it is well known, or 0.
    tag: u64,
    names: Shared<Names>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Names {
    pub plural: Text,
    pub group: Text,
}

impl Names {
    pub const fn known(group: &'static str, plural: &'static str) -> Self {
        // Texts that are both inline compare fastest, and those from a log are.
        const fn text(text: &'static str) -> Text {
            if text.len() <= INLINE_BYTES { Text::new_inline(text) } else { Text::new_static(text) }
        }
        Self { plural: text(plural), group: text(group) }
    }
}

/// Declares the resources that have a number, and so compare as one integer.
macro_rules! well_known {
    ($($name:ident: $group:literal $plural:literal,)*) => {
        const WELL_KNOWN: &[(&str, &str)] = &[$(($group, $plural),)*];

        impl Resource {
            $(pub const $name: Self = resource!($group, $plural);)*

            /// A `match` compares lengths and then words in line, with no hash and no call to `memcmp`.
            fn well_known(group: &str, plural: &str) -> Option<Self> {
                match (plural, group) {
                    $(($plural, $group) => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

well_known! {
    API_SERVICES: "apiregistration.k8s.io" "apiservices",
    CLAIMS: "" "persistentvolumeclaims",
    CLUSTER_ROLE_BINDINGS: "rbac.authorization.k8s.io" "clusterrolebindings",
    CLUSTER_ROLES: "rbac.authorization.k8s.io" "clusterroles",
    CRDS: "apiextensions.k8s.io" "customresourcedefinitions",
    CRON_JOBS: "batch" "cronjobs",
    DAEMON_SETS: "apps" "daemonsets",
    DEPLOYMENTS: "apps" "deployments",
    DISRUPTION_BUDGETS: "policy" "poddisruptionbudgets",
    ENDPOINT_SLICES: "discovery.k8s.io" "endpointslices",
    JOBS: "batch" "jobs",
    LEASES: "coordination.k8s.io" "leases",
    LIMIT_RANGES: "" "limitranges",
    MUTATING_POLICIES: "admissionregistration.k8s.io" "mutatingadmissionpolicies",
    MUTATING_WEBHOOKS: "admissionregistration.k8s.io" "mutatingwebhookconfigurations",
    NAMESPACES: "" "namespaces",
    NODES: "" "nodes",
    PODS: "" "pods",
    POLICIES: "admissionregistration.k8s.io" "validatingadmissionpolicies",
    QUOTAS: "" "resourcequotas",
    REPLICATION_CONTROLLERS: "" "replicationcontrollers",
    REPLICA_SETS: "apps" "replicasets",
    RESOURCE_CLAIMS: "resource.k8s.io" "resourceclaims",
    ROLE_BINDINGS: "rbac.authorization.k8s.io" "rolebindings",
    ROLES: "rbac.authorization.k8s.io" "roles",
    SERVICE_ACCOUNTS: "" "serviceaccounts",
    SERVICES: "" "services",
    STATEFUL_SETS: "apps" "statefulsets",
    VALIDATING_WEBHOOKS: "admissionregistration.k8s.io" "validatingwebhookconfigurations",
    VOLUMES: "" "persistentvolumes",
}

impl Resource {
    /// Only [`resource!`] calls this.
    pub const fn known(group: &str, plural: &str, names: &'static Names) -> Self {
        Self { tag: prefix(plural) | number(group, plural) as u64, names: Shared::Common(names) }
    }

    pub fn new(group: &str, plural: &str) -> Self {
        Self::well_known(group, plural).unwrap_or_else(|| {
            let make = || Names { plural: term(plural), group: term(group) };
            let is_it = |known: &Names| known.plural == plural && known.group == group;
            let is_short = plural.len() + group.len() <= MAX_TERM;
            let names = if is_short { NAMES.share_by((group, plural), is_it, make) } else { Shared::own(make()) };
            Self { tag: prefix(plural), names }
        })
    }

    #[inline(always)]
    fn is_well_known(&self) -> bool {
        self.tag & NUMBER != 0
    }

    /// Parses `PLURAL[.GROUP]`, the form in CRD names, `count/` keys and kubectl.
    pub fn parse(text: &str) -> Self {
        let (plural, group) = text.split_once('.').unwrap_or((text, ""));
        Self::new(group, plural)
    }

    /// Guesses a kind's resource, because manifests have kinds and URLs have plurals. Nearly every CRD forms its plural
    /// as English does.
    pub fn guess(group: &str, kind: &str) -> Self {
        let kind = kind.to_lowercase();
        let plural = match kind.as_bytes() {
            b"endpoints" => kind,
            [.., b's' | b'x'] | [.., b'c' | b's', b'h'] => format!("{kind}es"),
            [.., before, b'y'] if !b"aeiou".contains(before) => format!("{}ies", &kind[..kind.len() - 1]),
            _ => format!("{kind}s"),
        };
        Self::new(group, &plural)
    }

    pub fn parts(&self) -> (&str, &str) {
        (&self.group, &self.plural)
    }

    /// Whether its group is one of Kubernetes' own. Some projects' CRDs, such as snapshots', share the suffix.
    #[inline]
    pub fn is_built_in(&self) -> bool {
        self.is_well_known() || self.has_built_in_group()
    }

    fn has_built_in_group(&self) -> bool {
        let is_project = ["snapshot.storage.k8s.io", "gateway.networking.k8s.io"].contains(&self.group.as_str());
        !self.group.contains('.') || (self.group.ends_with(".k8s.io") && !is_project)
    }

    /// Whether what follows a type's name in kubectl means its group: the start of that, with or without a version.
    pub fn is_in_group_called(&self, text: &str) -> bool {
        let is_version = |word: &str| {
            word.strip_prefix('v').is_some_and(|rest| rest.starts_with(|letter: char| letter.is_ascii_digit()))
        };
        let has_version =
            text.split_once('.').is_some_and(|(version, group)| is_version(version) && self.group == group);
        has_version || self.group.starts_with(text)
    }

    /// Whether the two are likely to come from one project.
    pub fn is_related_to(&self, other: &Self) -> bool {
        Self::project_of(&self.group) == Self::project_of(&other.group)
    }

    /// The end of an API group or of a finalizer's domain that a project owns, as `cnpg.io` of `postgresql.cnpg.io`.
    pub fn project_of(domain: &str) -> &str {
        let is_shared = [".k8s.io", ".x-k8s.io", ".k8s.aws", ".kubernetes.io"].iter().any(|end| domain.ends_with(end));
        domain.rmatch_indices('.').nth(if is_shared { 2 } else { 1 }).map_or(domain, |(dot, _)| &domain[dot + 1..])
    }

    /// Use this in prose and in guesses only. English gives no sure rule, and commands use the plural.
    pub fn singular(&self) -> String {
        let plural = self.plural.as_str();
        if let Some(stem) = plural.strip_suffix("ies") {
            return format!("{stem}y");
        }
        let adds_es = ["sses", "shes", "xes", "tches", "nches"].iter().any(|ending| plural.ends_with(ending));
        plural.strip_suffix(if adds_es { "es" } else { "s" }).unwrap_or(plural).to_owned()
    }
}

const fn prefix(plural: &str) -> u64 {
    let (bytes, mut prefix, mut index) = (plural.as_bytes(), [0; 8], 0);
    if let Some(first) = bytes.first_chunk() {
        return u64::from_be_bytes(*first) & !NUMBER;
    }
    while index < bytes.len() {
        prefix[index] = bytes[index];
        index += 1;
    }
    u64::from_be_bytes(prefix)
}

/// This runs only while compiling, where strings have no `==`.
const fn number(group: &str, plural: &str) -> u8 {
    const fn is_same(one: &[u8], other: &[u8]) -> bool {
        match (one, other) {
            ([first, rest @ ..], [other_first, other_rest @ ..]) => *first == *other_first && is_same(rest, other_rest),
            _ => one.len() == other.len(),
        }
    }
    const { assert!(WELL_KNOWN.len() < NUMBER as usize) };
    let mut number = WELL_KNOWN.len();
    while number > 0 {
        let (known_group, known_plural) = WELL_KNOWN[number - 1];
        if is_same(known_plural.as_bytes(), plural.as_bytes()) && is_same(known_group.as_bytes(), group.as_bytes()) {
            break;
        }
        number -= 1;
    }
    number as u8
}

impl PartialEq for Resource {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.tag == other.tag && (other.is_well_known() || self.names == other.names)
    }
}

impl Eq for Resource {}

impl Ord for Resource {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let by_names = || if self == other { Ordering::Equal } else { Names::cmp(self, other) };
        (self.tag & !NUMBER).cmp(&(other.tag & !NUMBER)).then_with(by_names)
    }
}

impl PartialOrd for Resource {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Deref for Resource {
    type Target = Names;

    fn deref(&self) -> &Names {
        &self.names
    }
}

impl Hash for Resource {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        if self.is_well_known() { hasher.write_u64(self.tag) } else { self.parts().hash(hasher) }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.group.is_empty() { out.write_str(&self.plural) } else { write!(out, "{}.{}", self.plural, self.group) }
    }
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasher, RandomState};

    use super::*;

    #[test]
    fn all_that_is_well_known_is_built_in() {
        assert!(WELL_KNOWN.iter().all(|(group, plural)| Resource::new(group, plural).has_built_in_group()));
    }

    #[test]
    fn resources_compare_as_their_names_do() {
        let lookalikes = [("metrics.k8s.io", "pods"), ("", "persistent"), ("a.io", "widgets"), ("b.io", "widgets")];
        let parsed = WELL_KNOWN.iter().chain(&lookalikes).map(|(group, plural)| Resource::new(group, plural));
        let constants = [Resource::VOLUMES, resource!("", "pods"), resource!("a.io", "widgets")];
        let (all, hasher): (Vec<_>, _) = (parsed.chain(constants).collect(), RandomState::new());
        for one in &all {
            for other in &all {
                assert_eq!(one.cmp(other), Names::cmp(one, other), "{one} and {other}");
                assert_eq!(one == other, one.parts() == other.parts(), "{one} and {other}");
                assert_eq!(one == other, hasher.hash_one(one) == hasher.hash_one(other), "{one} and {other}");
            }
        }
    }
}
