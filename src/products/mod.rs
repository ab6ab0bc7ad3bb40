//! All that is known of particular operators and deployers. Each is one file in `known/`, and no other layer names one.
//!
//! The config file may describe more in the same terms. They are the same for every cluster and thread of a process.

mod deployer;
mod fields;
mod finalizer;
mod helm;
mod hold;
mod product;
#[cfg(test)]
mod tests;

use std::sync::{LazyLock, OnceLock};

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub use self::deployer::{DeployerKind, OwnerLabels, has_mark};
pub use self::fields::Condition;
pub use self::finalizer::KnownFinalizer;
pub use self::helm::Release;
pub use self::hold::{KnownHold, KnownRequisite};
pub use self::product::{Facade, FieldReference, Product};
use crate::model::settings::Pattern;
use crate::model::{Resource, quota_systems};

/// `build.rs` makes this from the files in `known/`.
const KNOWN: &str = include_str!(concat!(env!("OUT_DIR"), "/products.json"));

static SHIPPED: LazyLock<Products> = LazyLock::new(|| Products::with(Vec::new()));
static CONFIGURED: OnceLock<Products> = OnceLock::new();

pub fn all() -> &'static Products {
    CONFIGURED.get().unwrap_or_else(|| &SHIPPED)
}

/// Adds the config file's products. Call it before anything is read. A process has one config file, so it counts once.
pub fn configure(own: Vec<Product>) {
    if !own.is_empty() {
        CONFIGURED.get_or_init(|| Products::with(own));
    }
}

pub struct Products {
    /// All the products' lists joined, since some are searched for every event.
    joined: Product,
    /// The few references that Kubernetes' own kinds have.
    built_in_references: Vec<FieldReference>,
    /// The name of the product that has each deployer.
    deployer_names: Vec<String>,
    /// The key of each annotation that some deployer puts on an object, or heeds on it.
    mark_keys: Vec<String>,
    /// It changes when any product's description does.
    pub digest: u64,
}

impl Products {
    /// The user's own come first, and so win.
    #[expect(clippy::expect_used, reason = "the files are compiled in, and every test reads them")]
    fn with(own: Vec<Product>) -> Self {
        let shipped: Vec<Product> = serde_json::from_str(KNOWN).expect("the products' files are valid");
        let digest = xxh3_64_with_seed(KNOWN.as_bytes(), xxh3_64(format!("{own:?}").as_bytes()));
        let (mut joined, mut deployer_names) = (Product::default(), Vec::new());
        for product in own.into_iter().chain(shipped) {
            deployer_names.extend(product.deployers.iter().map(|_| product.name.clone()));
            joined.absorb(product);
        }
        let is_built_in = |reference: &&FieldReference| reference.from.as_ref().is_some_and(Resource::is_built_in);
        let built_in_references = joined.references.iter().filter(is_built_in).cloned().collect();
        let heeded = joined.deployers.iter().flat_map(|kind| kind.keeps.keys().chain(kind.confirms.keys()).cloned());
        let mark_keys = heeded.chain([Release::NAME_ANNOTATION.to_owned()]).collect();
        Self { joined, built_in_references, deployer_names, mark_keys, digest }
    }

    /// The entry whose controller removes this finalizer from objects of this resource.
    pub fn finalizer(&self, name: &str, resource: &Resource) -> Option<&KnownFinalizer> {
        self.joined.finalizers.iter().find(|entry| entry.name.matches(name) && entry.serves(resource))
    }

    /// The entry of one of Kubernetes' own finalizers, whatever resource it is meant for.
    pub fn built_in_finalizer(&self, name: &str) -> Option<&KnownFinalizer> {
        self.joined.finalizers.iter().find(|entry| entry.built_in && entry.name.matches(name))
    }

    pub fn deployers(&self) -> &[DeployerKind] {
        &self.joined.deployers
    }

    pub fn deployer(&self, resource: &Resource) -> Option<&DeployerKind> {
        self.deployers().iter().find(|kind| kind.resource == *resource)
    }

    pub fn is_mark_key(&self, annotation: &str) -> bool {
        self.mark_keys.iter().any(|key| key == annotation)
    }

    /// The name of the product that has this kind of deployer.
    pub fn maker_of(&self, deployer: &Resource) -> Option<&str> {
        let place = self.deployers().iter().position(|kind| kind.resource == *deployer)?;
        self.deployer_names.get(place).map(String::as_str)
    }

    pub fn references(&self) -> &[FieldReference] {
        &self.joined.references
    }

    pub fn references_in(&self, user: &Resource) -> impl Iterator<Item = &FieldReference> {
        let possible = if user.is_built_in() { &self.built_in_references } else { self.references() };
        possible.iter().filter(|reference| reference.may_be_in(user))
    }

    /// Whether an object of the one kind can keep one of the other in use.
    pub fn may_use(&self, user: &Resource, target: &Resource) -> bool {
        self.references().iter().any(|reference| reference.links(user, target))
    }

    /// Whether some product says which fields name the users of this kind.
    pub fn knows_users_of(&self, target: &Resource) -> bool {
        self.references().iter().any(|reference| target.plural == reference.to)
    }

    pub fn holds(&self) -> &[KnownHold] {
        &self.joined.holds
    }

    pub fn requisites(&self) -> &[KnownRequisite] {
        &self.joined.requisites
    }

    pub fn home_annotations(&self) -> &[String] {
        &self.joined.home_annotations
    }

    pub fn facades(&self) -> &[Facade] {
        &self.joined.facades
    }

    /// Each annotation that makes an object a hook, with the pattern of a delete hook's value.
    pub fn hooks(&self) -> impl Iterator<Item = (&String, &Pattern)> {
        self.joined.hooks.iter()
    }

    pub fn owner_annotations(&self) -> &[String] {
        &self.joined.owner_annotations
    }

    pub fn is_auditor(&self, user: &str) -> bool {
        self.joined.auditors.iter().any(|pattern| pattern.matches(user))
    }

    pub fn is_short_name(&self, word: &str, plural: &str) -> bool {
        self.joined.short_names.get(word).is_some_and(|meant| meant == plural)
    }
}

/// Whether a rule always needs the spec or the status of this kind. Of all others, only metadata is asked for at first.
pub fn is_read_in_full(resource: &Resource) -> bool {
    let products = all();
    products.joined.read_in_full.contains(resource)
        || products.deployer(resource).is_some()
        || quota_systems::reads(resource)
}

/// Whether its bodies hold credentials, so that no audit policy should show them and only metadata is taken from them.
pub fn is_sensitive(resource: &Resource) -> bool {
    match resource.parts() {
        ("", plural) => matches!(plural, "secrets" | "configmaps"),
        (group, _) => all().joined.secret_groups.iter().any(|secret| secret == group),
    }
}

/// Whether leave to read it is leave to read credentials. Kubernetes' `view` role may read ConfigMaps.
pub fn holds_credentials(resource: &Resource) -> bool {
    (is_sensitive(resource) && resource.parts() != ("", "configmaps")) || all().joined.secret_kinds.contains(resource)
}

/// Whether all that a finalizer does is wait for other objects to stop using its own.
pub fn waits_for_users(finalizer: &str, resource: &Resource) -> bool {
    all().finalizer(finalizer, resource).map_or_else(|| says_in_use(finalizer), |known| known.in_use)
}

/// A finalizer that no product describes may say by its name that it waits for users.
pub fn says_in_use(finalizer: &str) -> bool {
    ["in-use", "inuse", "in_use"].iter().any(|word| finalizer.to_ascii_lowercase().contains(word))
}

pub fn is_deployment_tool(program: &str) -> bool {
    let starts_with = |tool: &String| program.get(..tool.len()).is_some_and(|start| start.eq_ignore_ascii_case(tool));
    all().joined.deployment_tools.iter().any(starts_with)
}

/// Scaffolding and libraries give these names to unrelated programs.
pub fn is_common_name(program: &str) -> bool {
    const NAMES: [&str; 9] = [
        "manager",
        "controller",
        "operator",
        "controller-manager",
        "main",
        "app",
        "server",
        "provider",
        "Go-http-client",
    ];
    NAMES.contains(&program)
}

/// It writes whatever finalizers a manifest or a pod template has, and removes none of them.
pub fn copies_finalizers(program: &str) -> bool {
    is_deployment_tool(program) || program == "kube-controller-manager"
}
