//! Ties a finalizer to a workload in a snapshot. No request does that here, so every tie is a guess from names and
//! permissions.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::departed::{self, Departed};
use super::shortlist;
use crate::engine::cluster::{Cluster, Finalizer, FinalizerController, Link, Object, Place, Shortlist, Survey};
use crate::engine::facts::permissions::{self, Permission};
use crate::engine::facts::{HeldObject, PendingFinalizer, sight};
use crate::model::snapshot::Workload;
use crate::model::{ObjectKey, Request, Resource, ServiceAccount, Text};
use crate::products::{KnownFinalizer, copies_finalizers, is_common_name};

const WORKLOADS: [Resource; 4] =
    [Resource::PODS, Resource::DEPLOYMENTS, Resource::STATEFUL_SETS, Resource::DAEMON_SETS];

/// How well a workload fits a finalizer. An earlier field outweighs all later ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    may_update_the_object: bool,
    /// Its name or its account is one that the finalizer's controller is known to have.
    is_identified: bool,
    is_identified_by_name: bool,
    /// A role gives it the kind's `status` or `finalizers`.
    reconciles_the_kind: bool,
    /// It shares a name such as `manager` with the finalizer's field manager, and has a role for the kind's group.
    has_common_name: bool,
}

/// The workloads that are likeliest to remove a finalizer. Those beside the object come first. One may have been deleted.
pub(super) fn likeliest(
    cluster: &Cluster,
    survey: &Survey,
    object: &Object,
    finalizer: &Finalizer,
) -> Vec<FinalizerController> {
    // Without its pods, any workload would seem to be down.
    if sight::listed_at(cluster, &Resource::PODS).is_none() {
        return Vec::new();
    }
    let search = Search::new(cluster, survey, object, finalizer);
    let shortlist = shortlist::of(&search);
    let mut fitting = search.best_in_reach(&shortlist, shortlist::for_object(&shortlist, search.key));
    let departed = departed::controller(&search, &shortlist);
    if let Some(gone) = departed.filter(|gone| fitting.iter().all(|living| living.yields_to(gone, search.stem))) {
        let user = departed::account_of(gone.workload).user().into();
        return vec![FinalizerController { user, workload: Some(gone.workload.clone()), only_in: None }];
    }
    fitting.sort_by_key(|living| (living.workload.key.namespace != search.key.namespace, &living.workload.key));
    let controller = |living: Candidate<'_>| FinalizerController {
        user: living.user.clone(),
        workload: Some(living.workload.key.clone()),
        only_in: None,
    };
    fitting.into_iter().map(controller).collect()
}

pub(super) struct Candidate<'a> {
    fit: Fit,
    user: &'a Text,
    pub workload: &'a Workload,
}

impl Candidate<'_> {
    /// Whether it is more likely a neighbour of the operator that has gone than its successor.
    fn yields_to(&self, gone: &Departed<'_>, stem: Option<&str>) -> bool {
        let (fit, is_beside_it) = (self.fit, self.workload.key.namespace == gone.workload.namespace);
        let is_namesake = is_named_after(gone.workload, stem);
        if fit.is_identified {
            // A pattern for accounts may match all of a project's providers, and an agent may share its server's account.
            return !fit.is_identified_by_name && (!fit.may_update_the_object || (is_namesake && is_beside_it));
        }
        if fit.reconciles_the_kind { gone.is_identified && is_beside_it && !fit.has_common_name } else { !is_beside_it }
    }
}

/// The search for one finalizer's controller among a snapshot's workloads.
pub(super) struct Search<'a> {
    pub cluster: &'a Cluster,
    pub survey: &'a Survey,
    pub key: &'a ObjectKey,
    pub finalizer: &'a Finalizer,
    pub known: Option<&'static KnownFinalizer>,
    pub managers: Vec<&'a Text>,
    /// The name of the program that added the finalizer, without a last word such as `server`.
    pub stem: Option<&'a str>,
}

impl<'a> Search<'a> {
    pub fn new(cluster: &'a Cluster, survey: &'a Survey, object: &'a Object, finalizer: &'a Finalizer) -> Self {
        let (key, known) = (&object.key, finalizer.known(&object.key));
        // Whoever creates a Service may give it a finalizer that is another's to remove.
        let is_given = known.is_some_and(|known| known.added_by.is_some() || key.resource.is_built_in());
        let managers = if is_given { Vec::new() } else { managers_of(survey, object, &finalizer.name) };
        let is_its_controller =
            |program: &&Text| managers.contains(program) || known.is_some_and(|known| known.is_controller("", program));
        let adder = object.field_manager(&finalizer.name).filter(is_its_controller);
        let stem = adder.and_then(|program| stem_of(program));
        Self { cluster, survey, key, finalizer, known, managers, stem }
    }

    /// An instance that serves other namespaces is not this object's.
    fn reaches(&self, user: &str, workload: &Workload) -> bool {
        let is_allowed = permissions::to_update(self.survey, user, self.key) != Permission::Elsewhere;
        (is_allowed && watches(workload, self.key)) || (workload.key.namespace == self.key.namespace && !is_allowed)
    }

    /// All that fit best, of those among `places` that serve the object's namespace.
    pub fn best_in_reach(&self, shortlist: &Shortlist, places: impl Iterator<Item = Place>) -> Vec<Candidate<'a>> {
        let reaches = |place: &Place| {
            let (user, workload) = self.survey.workloads.at(*place);
            self.reaches(user, workload)
        };
        self.best(shortlist, places.filter(reaches))
    }

    pub fn best(&self, shortlist: &Shortlist, places: impl Iterator<Item = Place>) -> Vec<Candidate<'a>> {
        let candidate = |(user, workload): (&'a Text, &'a Workload)| {
            Some(Candidate { fit: self.fit(user, workload, &shortlist.homes)?, user, workload })
        };
        let mut fitting: Vec<_> = places.map(|place| self.survey.workloads.at(place)).filter_map(candidate).collect();
        let best = fitting.iter().map(|living| living.fit).max();
        fitting.retain(|living| Some(living.fit) == best);
        fitting
    }

    /// A new way to fit needs a way onto the [`shortlist`] too.
    pub fn fit(&self, user: &str, workload: &Workload, homes: &BTreeSet<Text>) -> Option<Fit> {
        let Self { survey, key, known, managers, .. } = self;
        let permission = permissions::to_update(survey, user, key);
        let is_its_name =
            |name: &Text| managers.contains(&name) || known.is_some_and(|known| known.is_controller("", name));
        // Part of a name is too little without the permission.
        let is_identified_by_name = workload.names.iter().filter(|name| !is_common_name(name)).any(is_its_name)
            || (permission >= Permission::General && is_named_after(&workload.key, self.stem));
        let is_for_kind = permission == Permission::Specific && !key.resource.is_built_in();
        let shares_name = workload.names.iter().any(|name| managers.contains(&name));
        // A project's other controllers may update all of a group, and are all called `manager` too.
        let is_at_home = || {
            homes.is_empty()
                || homes.contains(workload.key.namespace.as_str())
                || permissions::names_kind(survey, user, &key.resource)
        };
        let fit = Fit {
            may_update_the_object: permission >= Permission::General,
            is_identified: is_identified_by_name || known.is_some_and(|known| known.is_managed_by(user)),
            is_identified_by_name,
            reconciles_the_kind: is_for_kind
                && !managers.is_empty()
                && permissions::reconciles(survey, user, &key.resource),
            has_common_name: shares_name
                && if is_for_kind {
                    is_at_home()
                } else {
                    permission >= Permission::General && self.runs_the_project(user)
                },
        };
        (fit.is_identified || fit.reconciles_the_kind || fit.has_common_name).then_some(fit)
    }

    /// An operator names its finalizer on one of Kubernetes' own kinds after the API group of its custom resources.
    fn runs_the_project(&self, user: &str) -> bool {
        let project = departed::project_of(self.key, self.finalizer);
        let mut kinds = self.cluster.objects().resources().filter(|kind| Resource::project_of(&kind.group) == project);
        self.key.resource.is_built_in() && kinds.any(|kind| permissions::reconciles(self.survey, user, kind))
    }
}

fn stem_of(program: &str) -> Option<&str> {
    let (stem, last) = program.rsplit_once('-')?;
    (is_common_name(last) && !is_common_name(stem)).then_some(stem)
}

/// A chart may put its release's name in front. Images do not count, since one may hold several programs.
pub(super) fn is_named_after(workload: &ObjectKey, stem: Option<&str>) -> bool {
    let front = stem.and_then(|stem| workload.name.strip_suffix(stem));
    front.is_some_and(|front| front.is_empty() || front.ends_with('-'))
}

fn watches(workload: &Workload, key: &ObjectKey) -> bool {
    workload.watched.is_empty() || key.namespace.is_empty() || workload.watched.contains(&key.namespace)
}

/// A finalizer that no workload can be tied to, in a snapshot that has all that could be.
pub enum Unserved<'a> {
    /// This program adds it.
    ProgramMissing(&'a Text),
    /// Its only controller is told to watch other namespaces.
    WatchesElsewhere(&'a Workload),
    /// Its only controller may update such objects only in other namespaces.
    AllowedElsewhere(&'a Workload),
    /// This tool copied it from a manifest.
    GivenByTool(&'a Text),
}

pub fn unserved<'a>(held: &HeldObject<'a>, pending: &PendingFinalizer<'a>) -> Option<Unserved<'a>> {
    let (cluster, key, name) = (held.cluster, held.key, &pending.finalizer.name);
    let survey = cluster.survey()?;
    let has_every_workload = WORKLOADS.iter().all(|resource| sight::listed_at(cluster, resource).is_some());
    // A managed control plane runs some well-known controllers where no listing shows them.
    let may_be_hidden = pending.known.is_some_and(|known| known.built_in || key.resource.is_built_in())
        || pending.may_be_out_of_sight()
        || permissions::has_platform_controller(survey, key);
    let is_served = !pending.controllers.is_empty() || pending.misplaced.is_some();
    if !has_every_workload || !permissions::are_all_listed(cluster) || may_be_hidden || is_served {
        return None;
    }
    let search = Search::new(cluster, survey, held.object, pending.finalizer);
    let shortlist = shortlist::of(&search);
    if let [only] = &search.best(&shortlist, shortlist.all.iter().copied())[..] {
        let is_allowed = only.fit.may_update_the_object;
        return Some(if is_allowed {
            Unserved::WatchesElsewhere(only.workload)
        } else {
            Unserved::AllowedElsewhere(only.workload)
        });
    }
    // A deployment tool may be the controller of its own kinds.
    let is_catalogued = |program: &&Text| pending.known.is_some_and(|known| known.is_controller("", program));
    let program = managers_of(survey, held.object, name).first().copied();
    let program = program.or_else(|| held.object.field_manager(name).filter(is_catalogued));
    if has_candidate(survey, program, key) {
        return None;
    }
    match program {
        Some(program) => Some(Unserved::ProgramMissing(program)),
        None => held.object.field_manager(name).filter(|tool| copies_finalizers(tool)).map(Unserved::GivenByTool),
    }
}

/// Where the controllers of an object's finalizers run. One that matches no workload may be a bare pod, in any
/// namespace with an account that may update the object.
pub fn controller_namespaces(cluster: &Cluster, object: &Object) -> BTreeSet<Text> {
    let mut namespaces = BTreeSet::new();
    let Some(survey) = cluster.survey() else { return namespaces };
    for finalizer in object.finalizers.iter().filter(|finalizer| !finalizer.is_built_in(&object.key)) {
        let controllers = likeliest(cluster, survey, object, finalizer);
        let accounts = controllers.iter().filter_map(|controller| ServiceAccount::of_user(&controller.user));
        namespaces.extend(accounts.map(|account| Text::new(account.namespace)));
        namespaces.extend(departed::homes(survey, &object.key, finalizer));
        if controllers.is_empty() {
            namespaces.extend(permissions::homes_of_updaters(survey, &object.key));
        }
    }
    namespaces
}

/// Whether a workload, or one of its containers, images or commands, has this name.
pub fn is_name_of(survey: &Survey, key: &ObjectKey, name: &Text) -> bool {
    survey.workloads.named(name).iter().any(|place| survey.workloads.at(*place).1.key == *key)
}

pub(super) fn lapsed_lease_of<'a>(cluster: &'a Cluster, workload: &ObjectKey) -> Option<&'a Arc<Request>> {
    cluster.survey()?.lapsed_of_pods(cluster.objects().linked(&Link::PartOf(workload.clone())))
}

/// The programs that added this finalizer to the object, or else to others of its kind.
fn managers_of<'a>(survey: &'a Survey, object: &'a Object, finalizer: &Text) -> Vec<&'a Text> {
    match object.field_manager(finalizer).filter(|manager| !copies_finalizers(manager)) {
        Some(manager) => vec![manager],
        None => survey.managers.get(&(object.key.resource.clone(), finalizer.clone())).into_iter().flatten().collect(),
    }
}

/// Whether any workload could be the program of this name, or is meant to update such objects.
fn has_candidate(survey: &Survey, program: Option<&Text>, key: &ObjectKey) -> bool {
    let updaters = permissions::updaters(survey, key);
    let places = updaters.iter().flat_map(|subject| permissions::workloads_of(survey, subject));
    let mut watching = places.map(|place| survey.workloads.at(place)).filter(|(_, workload)| watches(workload, key));
    watching.any(|(user, workload)| match permissions::to_update(survey, user, key) {
        Permission::Specific => !key.resource.is_built_in(),
        Permission::General => program.is_some_and(|program| is_common_name(program) || is_alike(workload, program)),
        Permission::None | Permission::Elsewhere => false,
    })
}

/// A chart puts its release's name before or after a program's.
fn is_alike(workload: &Workload, program: &str) -> bool {
    workload
        .names
        .iter()
        .any(|name| name.contains(program) || (!is_common_name(name) && program.contains(name.as_str())))
}
