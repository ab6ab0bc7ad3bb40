//! Kinds of object.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use super::Text;
use super::interning::{INLINE_BYTES, MAX_TERM, Shared, Table, term};

static NAMES: Table<Box<Names>> = Table::new();

/// A constant [`Resource`], from its group and its plural.
macro_rules! resource {
    ($group:expr, $plural:expr) => {
        $crate::model::Resource::known($plural, const { &$crate::model::Names::known($group, $plural) })
    };
}
pub(crate) use resource;

/// A kind of object, as URLs name it.
#[derive(Clone, Debug)]
pub struct Resource {
    /// The start of the plural, which sorts as that does and settles most comparisons.
    prefix: u64,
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

impl Resource {
    pub const API_SERVICES: Self = resource!("apiregistration.k8s.io", "apiservices");
    pub const CLAIMS: Self = resource!("", "persistentvolumeclaims");
    pub const CLUSTER_ROLE_BINDINGS: Self = resource!("rbac.authorization.k8s.io", "clusterrolebindings");
    pub const CLUSTER_QUOTAS: Self = resource!("quota.openshift.io", "clusterresourcequotas");
    pub const CLUSTER_ROLES: Self = resource!("rbac.authorization.k8s.io", "clusterroles");
    pub const CRDS: Self = resource!("apiextensions.k8s.io", "customresourcedefinitions");
    pub const DAEMON_SETS: Self = resource!("apps", "daemonsets");
    pub const DEPLOYMENTS: Self = resource!("apps", "deployments");
    pub const DISRUPTION_BUDGETS: Self = resource!("policy", "poddisruptionbudgets");
    pub const HELM_RELEASES: Self = resource!("helm.toolkit.fluxcd.io", "helmreleases");
    pub const JOBS: Self = resource!("batch", "jobs");
    pub const KUSTOMIZATIONS: Self = resource!("kustomize.toolkit.fluxcd.io", "kustomizations");
    pub const LEASES: Self = resource!("coordination.k8s.io", "leases");
    pub const LIMIT_RANGES: Self = resource!("", "limitranges");
    pub const MUTATING_POLICIES: Self = resource!("admissionregistration.k8s.io", "mutatingadmissionpolicies");
    pub const MUTATING_WEBHOOKS: Self = resource!("admissionregistration.k8s.io", "mutatingwebhookconfigurations");
    pub const NAMESPACES: Self = resource!("", "namespaces");
    pub const NODES: Self = resource!("", "nodes");
    pub const PODS: Self = resource!("", "pods");
    pub const POLICIES: Self = resource!("admissionregistration.k8s.io", "validatingadmissionpolicies");
    pub const QUOTAS: Self = resource!("", "resourcequotas");
    pub const REPLICATION_CONTROLLERS: Self = resource!("", "replicationcontrollers");
    pub const REPLICA_SETS: Self = resource!("apps", "replicasets");
    pub const RESOURCE_CLAIMS: Self = resource!("resource.k8s.io", "resourceclaims");
    pub const ROLE_BINDINGS: Self = resource!("rbac.authorization.k8s.io", "rolebindings");
    pub const ROLES: Self = resource!("rbac.authorization.k8s.io", "roles");
    pub const SERVICES: Self = resource!("", "services");
    pub const STATEFUL_SETS: Self = resource!("apps", "statefulsets");
    pub const VALIDATING_WEBHOOKS: Self = resource!("admissionregistration.k8s.io", "validatingwebhookconfigurations");
    pub const VOLUMES: Self = resource!("", "persistentvolumes");

    /// Only [`resource!`] calls this.
    pub const fn known(plural: &str, names: &'static Names) -> Self {
        Self { prefix: prefix(plural), names: Shared::Common(names) }
    }

    pub fn new(group: &str, plural: &str) -> Self {
        let names = || Names { plural: term(plural), group: term(group) };
        let is_it = |known: &Names| known.plural == plural && known.group == group;
        let is_short = plural.len() + group.len() <= MAX_TERM;
        let known = is_short.then(|| NAMES.find_by((group, plural), |known| is_it(known), || Box::new(names())));
        let names = known.flatten().map_or_else(|| Shared::own(names()), |known| Shared::Common(known));
        Self { prefix: prefix(plural), names }
    }

    /// Parses `PLURAL[.GROUP]`, the form in CRD names, `count/` keys and kubectl.
    pub fn parse(text: &str) -> Self {
        let (plural, group) = text.split_once('.').unwrap_or((text, ""));
        Self::new(group, plural)
    }

    pub fn parts(&self) -> (&str, &str) {
        (&self.group, &self.plural)
    }

    /// Whether its group is one of Kubernetes' own. Some projects' CRDs, such as snapshots', share the suffix.
    pub fn is_built_in(&self) -> bool {
        let is_project = ["snapshot.storage.k8s.io", "gateway.networking.k8s.io"].contains(&self.group.as_str());
        !self.group.contains('.') || (self.group.ends_with(".k8s.io") && !is_project)
    }

    /// Its bodies hold credentials, so no audit policy should show them and nothing is taken from them but metadata.
    pub fn is_sensitive(&self) -> bool {
        matches!(self.parts(), ("", "secrets" | "configmaps") | ("oauth.openshift.io", _))
    }

    /// Use this in prose only. English gives no sure rule, and commands use the plural.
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
        return u64::from_be_bytes(*first);
    }
    while index < bytes.len() {
        prefix[index] = bytes[index];
        index += 1;
    }
    u64::from_be_bytes(prefix)
}

impl PartialEq for Resource {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.prefix == other.prefix && self.names == other.names
    }
}

impl Eq for Resource {}

impl Ord for Resource {
    fn cmp(&self, other: &Self) -> Ordering {
        self.prefix.cmp(&other.prefix).then_with(|| Names::cmp(self, other))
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
        self.parts().hash(hasher);
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.group.is_empty() { out.write_str(&self.plural) } else { write!(out, "{}.{}", self.plural, self.group) }
    }
}
