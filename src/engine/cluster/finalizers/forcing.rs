//! Whether whoever took a finalizer off was forcing it. That takes evidence that it was someone else's to remove.
//!
//! These are never blamed:
//!
//! - the control plane, the catalogue's `users`, and whoever added the finalizer;
//! - the same controller under a new account, or installed in another namespace;
//! - a program that takes over the kind after the controller has gone, or that the controller hands the finalizer to;
//! - the first program to remove a finalizer that has no known controller, which is then taken for its controller;
//! - a person who follows the remedy of a `no_controller` finding.

use super::controllers::FinalizerControllers;
use crate::engine::cluster::{Account, Cluster, Finalizer, FinalizerController, Liveness, Object, Origin};
use crate::model::{Actor, Agent, DeleteOptions, Request, Resource, ServiceAccount};
use crate::products::is_deployment_tool;

/// Unrelated programs send these, because they are the User-Agents of their libraries.
const CLIENT_LIBRARIES: [&str; 8] = [
    "Go-http-client",
    "OpenAPI-Generator",
    "Swagger-Codegen",
    "Kubernetes",
    "fabric8-kubernetes-client",
    "okhttp",
    "node-fetch",
    "kopf",
];

/// Why a removal counts as forced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Forcing {
    Person,
    BuiltIn,
    /// No controller is known, and the remover shows no sign of being one.
    Stranger,
    /// Another controller is known, and the remover is a script or a deployment tool.
    Script,
    /// Another controller is known, and the remover is neither its successor nor its partner.
    AnotherProgram,
}

impl Forcing {
    /// A clause for the evidence.
    pub fn ground(self) -> &'static str {
        match self {
            Self::Person => "a person did this, not a controller",
            Self::BuiltIn => "only Kubernetes' own controller should remove it",
            Self::Stranger => {
                "this user has not been seen watching this kind or writing its status, as a controller would"
            }
            Self::Script => "a script or a deployment tool did this, and another program manages the finalizer",
            Self::AnotherProgram => "another program manages the finalizer",
        }
    }
}

impl Cluster {
    /// This is `None` if the remover may well be the finalizer's controller.
    pub(super) fn forcing(&self, request: &Request, object: &Object, finalizer: &Finalizer) -> Option<Forcing> {
        let (actor, known) = (&request.actor, finalizer.known(&object.key));
        let is_built_in = known.is_some_and(|known| known.built_in);
        let has_added_it = matches!(&finalizer.origin, Origin::Added { by, .. } if by.user == actor.user);
        let is_named = known.is_some_and(|known| known.is_controller(&actor.user, &actor.program));
        if has_added_it && !is_built_in {
            None
        } else if actor.is_person() {
            Some(Forcing::Person)
        } else if is_named || actor.agent == Agent::ControlPlane || self.is_dropped_in_passing(actor, object, finalizer)
        {
            None
        } else if is_built_in {
            Some(Forcing::BuiltIn)
        } else {
            self.forcing_by_program(request, object, finalizer)
        }
    }

    /// A controller that patches its own finalizer away replaces the whole list, and so drops the garbage collector's too.
    fn is_dropped_in_passing(&self, actor: &Actor, object: &Object, finalizer: &Finalizer) -> bool {
        let is_actors = |other: &Finalizer| {
            !other.is_built_in(&object.key)
                && self.shown_controllers(object, other).iter().any(|controller| controller.user == actor.user)
        };
        DeleteOptions::is_policy_finalizer(&finalizer.name) && object.finalizers.iter().any(is_actors)
    }

    fn forcing_by_program(&self, request: &Request, object: &Object, finalizer: &Finalizer) -> Option<Forcing> {
        let (actor, key, name) = (&request.actor, &object.key, &finalizer.name);
        let FinalizerControllers { removers, adders } = &self.controllers;
        let controllers = self.shown_controllers(object, finalizer);
        let is_actor = |controller: &FinalizerController| is_same_account(&controller.user, &actor.user);
        let is_load_balancer = finalizer.known(key).is_some_and(|known| known.load_balancer);
        // An upgrade may give a controller a new account. That one adds the finalizer too, which a script does not.
        if controllers.iter().any(is_actor) || (adders.of_kind(name, key).any(is_actor) && !is_load_balancer) {
            return None;
        }
        let account = self.account(&actor.user);
        let reconciles = account.is_some_and(|account| reconciles(account, object));
        if controllers.is_empty() {
            let is_its_own = matches!(finalizer.origin, Origin::WithObject) && object.first.actor.user == actor.user;
            let may_be_controller = actor.is_controller() && actor.agent != Agent::Interactive;
            return (!is_its_own && !reconciles && !may_be_controller).then_some(Forcing::Stranger);
        }
        // An operator may be installed twice, each with its own share of a kind.
        let is_field_manager = reconciles && object.field_manager(name) == Some(&actor.program);
        if finalizer.adder().is_none() && (is_field_manager || removers.of_kind(name, key).any(is_actor)) {
            return None;
        }
        if self.is_script(actor) {
            return Some(Forcing::Script);
        }
        let may_take_over = |account| self.may_take_over(request, account, object, finalizer, &controllers);
        (is_load_balancer || !account.is_some_and(may_take_over)).then_some(Forcing::AnotherProgram)
    }

    fn is_script(&self, actor: &Actor) -> bool {
        actor.agent == Agent::Interactive
            || is_deployment_tool(&actor.program)
            || self.workload_behind(actor).is_some_and(|workload| workload.is(&Resource::JOBS))
    }

    /// Whether a program may be the successor of a finalizer's controllers, or the one that they hand it over to.
    fn may_take_over(
        &self,
        request: &Request,
        account: &Account,
        object: &Object,
        finalizer: &Finalizer,
        controllers: &[FinalizerController],
    ) -> bool {
        let (program, key) = (&request.actor.program, &object.key);
        let their_accounts = || controllers.iter().filter_map(|controller| self.account(&controller.user));
        let names_program = !program.is_empty() && !CLIENT_LIBRARIES.contains(&program.as_str());
        let is_same_program = names_program && their_accounts().any(|theirs| theirs.programs.contains(program));
        let is_absent = |controller| matches!(self.liveness(controller, key, request.began), Liveness::Absent(_));
        if controllers.iter().all(is_absent) {
            return reconciles(account, object) || is_same_program || !self.coverage.watches;
        }
        // After an upgrade, the old account falls silent some time before the log can call it absent.
        let requested = object.deletion.as_ref().map_or(request.began, |deletion| deletion.requested_at());
        let is_upgrade = is_same_program && their_accounts().all(|theirs| theirs.last_seen() < requested);
        is_upgrade || is_partner(request, account, object, finalizer)
    }
}

fn reconciles(account: &Account, object: &Object) -> bool {
    account.watches_as_controller(&object.key) || account.writes_status_of(&object.key.resource)
}

/// Whether a program works together with a finalizer's live controller.
fn is_partner(request: &Request, account: &Account, object: &Object, finalizer: &Finalizer) -> bool {
    // Whoever creates or deletes an object is a client of its controller, however closely it watches.
    let delete = object.deletion.as_ref().and_then(|deletion| deletion.request.as_ref());
    let is_client = object.creation().into_iter().chain(delete).any(|made| made.actor.user == request.actor.user);
    // A janitor watches too. A partner also writes the status, or has a finalizer of the same domain there itself.
    let has_same_domain = |name: &str| name.split('/').next() == finalizer.name.split('/').next();
    let shares_the_work = account.writes_status_of(&object.key.resource)
        || account.finalizers.iter().any(|added| object.key.is(&added.resource) && has_same_domain(&added.name));
    reconciles(account, object)
        && !is_client
        && finalizer.known(&object.key).map_or(shares_the_work, |known| known.added_by.is_some())
}

/// An operator that is installed several times has the same service account in each of its namespaces.
fn is_same_account(one: &str, other: &str) -> bool {
    let accounts = ServiceAccount::of_user(one).zip(ServiceAccount::of_user(other));
    one == other || accounts.is_some_and(|(one, other)| one.name == other.name && one.name != "default")
}
