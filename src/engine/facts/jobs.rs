//! The Jobs that clean up for an object: those that have been started, and those that its delete would need.

use super::plan::Plan;
use super::{Basis, HeldObject, Truth, controllers, permissions, sight};
use crate::engine::cluster::{CleanupJob, Cluster, KnownCleanup, Link, Object, Survey};
use crate::model::{Charge, DeleteHook, Deployer, Detail, Evidence, Hook, JobOutcome, ObjectKey, Resource, Text};
use crate::products::{self, DeployerKind};

/// A clean-up Job that has been started since the delete, and has not succeeded.
pub struct Run<'a> {
    pub job: &'a ObjectKey,
    /// Why it failed. This is `None` while it runs.
    pub failure: Option<&'a Text>,
    /// Terminating objects that its pods have deleted or polled.
    pub awaited: &'a [ObjectKey],
    pub evidence: Vec<Evidence>,
    /// An owner reference or a release's labels tie it to the object.
    pub is_certain: bool,
    pub basis: Basis,
}

/// The latest comes first. One that is being refused is among the object's refusals instead.
pub fn runs<'a>(held: &'a HeldObject<'_>) -> Vec<Run<'a>> {
    let mut runs = Vec::new();
    if let Some(job) = held.cluster.survey().and_then(|survey| latest_listed(held, survey))
        && let Some(JobOutcome::Failed(message)) = outcome(job)
    {
        let evidence = vec![job.last_write.cite(format!("{} failed: {message}", job.key))];
        let is_certain = is_owned(held, job);
        runs.push(Run {
            job: &job.key,
            failure: Some(message),
            awaited: &[],
            evidence,
            is_certain,
            basis: Basis::Trace,
        });
    }
    for CleanupJob { job, started, is_certain, outcome, awaited, .. } in
        logged(held).filter(|job| job.failure.is_none())
    {
        let mut run =
            Run { job, failure: None, awaited, evidence: Vec::new(), is_certain: *is_certain, basis: Basis::Direct };
        if let Some((request, JobOutcome::Failed(message))) = outcome {
            run.failure = Some(message);
            run.evidence = vec![
                started.cite_deed(format!("started {job}"), format!("{job} exists")),
                request.cite(format!("{job} failed: {message}")),
            ];
        }
        runs.push(run);
    }
    runs
}

/// The Jobs that the log has shown since the last success, the latest first.
pub(super) fn logged<'a>(held: &'a HeldObject<'_>) -> impl Iterator<Item = &'a CleanupJob> {
    // Without the Job controller's writes, a success would not be seen.
    let all = if sight::hides_controllers(held.cluster) { &[][..] } else { &held.deletion.cleanup_jobs };
    all.iter().rev().take_while(|job| !matches!(job.outcome, Some((_, JobOutcome::Succeeded))))
}

/// The latest Job in a snapshot that was made for the object after its delete.
pub(super) fn latest_listed<'a>(held: &HeldObject<'a>, survey: &Survey) -> Option<&'a Object> {
    held.foreign_finalizers().next()?;
    let is_its = |job: &&Object| {
        let is_hook = matches!(&job.detail, Some(Detail::Job(detail)) if detail.hook == Some(Hook::OnDelete));
        let is_named = job.owners.is_empty() && job.key.is_named_after(held.key);
        // Not every deployer labels its hooks.
        let is_in_its_namespace = held.object.declaration().is_some_and(|child| {
            child.name == job.key.namespace || job.key.name.rsplit_once('-').is_some_and(|(stem, _)| child.name == stem)
        });
        is_owned(held, job)
            || (is_hook && job.release().map_or(is_in_its_namespace, |release| release == held.key))
            || (is_named && job.key.namespace == held.key.namespace)
    };
    let objects = held.cluster.objects();
    let owned = held.object.uid.into_iter().flat_map(|uid| objects.linked(&Link::OwnedBy(uid)));
    let labelled = objects.linked(&Link::ReleasedBy(held.key.clone()));
    let beside = survey.jobs_named_after(held.key).iter().filter_map(|job| objects.get(job));
    // Only a tenant's hook is known by its name alone, wherever it runs.
    let anywhere = held.object.declaration().into_iter().flat_map(|_| objects.all_of_kind(&Resource::JOBS));
    let jobs = owned.chain(labelled).chain(beside).chain(anywhere).filter(is_its);
    let jobs = jobs.filter_map(|job| Some((job, survey.jobs.get(&job.key)?)));
    let jobs = jobs.filter(|(_, created)| **created >= held.deletion.requested_at());
    jobs.max_by_key(|(job, created)| (**created, &job.key)).map(|(job, _)| job)
}

pub(super) fn is_owned(held: &HeldObject<'_>, job: &Object) -> bool {
    job.owners.iter().any(|owner| Some(owner.uid) == held.object.uid)
}

pub(super) fn outcome(job: &Object) -> Option<&JobOutcome> {
    if let Some(Detail::Job(detail)) = &job.detail { detail.outcome.as_ref() } else { None }
}

/// A Job that the deletion of an object would need, or might.
pub struct Expected<'a> {
    /// The object that it would clean up for.
    pub owner: ObjectKey,
    pub namespace: ObjectKey,
    pub ground: Ground<'a>,
    /// It runs only when all that its owner deletes has gone.
    pub runs_last: bool,
}

/// Why a Job is expected.
#[derive(Clone, Copy)]
pub enum Ground<'a> {
    /// The last object like this one needed it.
    Precedent(&'a KnownCleanup),
    /// Its chart has this hook.
    Declared(&'a DeleteHook),
    /// Delete hooks are in a chart or in Git, so they show only once one has run.
    MayHaveHook,
    /// Its controller makes Jobs, and has not been seen to finish a deletion of this kind without one.
    ControllerMakesJobs,
}

pub fn expected<'a>(cluster: &'a Cluster, object: &Object) -> Option<Expected<'a>> {
    let kind = products::all().deployer(&object.key.resource);
    let is_idle = |spec: &Deployer| spec.is_remote || (spec.leaves_resources && !has_hook(object));
    if object.finalizers.is_empty() || object.deployer().is_some_and(is_idle) {
        return None;
    }
    let (ground, namespace) = match cluster.known_cleanup(object) {
        Some(known) if known.is_in_target_namespace => (Ground::Precedent(known), object.target_namespace()),
        Some(known) => (Ground::Precedent(known), &known.job.namespace),
        None if kind.is_some_and(DeployerKind::installs_charts) || has_hook(object) => {
            (Ground::MayHaveHook, object.target_namespace())
        }
        None if may_make_job(cluster, object) => (Ground::ControllerMakesJobs, object.target_namespace()),
        None => return None,
    };
    let last_hook = kind.and_then(|kind| kind.last_hook_finalizer.as_ref());
    let runs_last = last_hook.is_some_and(|pattern| object.has_finalizer_like(pattern));
    Some(Expected { owner: object.key.clone(), namespace: ObjectKey::namespace_named(namespace), ground, runs_last })
}

/// Any chart may have a delete hook.
pub fn expected_of_release<'a>(release: products::Release<'_>) -> Expected<'a> {
    let namespace = ObjectKey::namespace_named(release.namespace);
    Expected { owner: release.key(), namespace, ground: Ground::MayHaveHook, runs_last: false }
}

/// Puts a chart's own hooks in place of the guess that it may have one.
pub fn with_hooks<'a>(guess: &Expected<'_>, hooks: &'a [DeleteHook]) -> Vec<Expected<'a>> {
    let declared = |hook: &'a DeleteHook| Expected {
        owner: guess.owner.clone(),
        namespace: ObjectKey::namespace_named(&hook.key.namespace),
        ground: Ground::Declared(hook),
        runs_last: hook.runs_last,
    };
    hooks.iter().map(declared).collect()
}

/// Where the Job that an object is known to need would run.
pub fn known_namespace<'a>(cluster: &'a Cluster, object: &'a Object) -> Option<&'a Text> {
    let known = cluster.known_cleanup(object).filter(|_| object.deployer().is_none_or(|spec| spec.deletes_here()))?;
    Some(if known.is_in_target_namespace { object.target_namespace() } else { &known.job.namespace })
}

/// Whether it has a finalizer that its deployer adds only when there is a delete hook.
pub fn has_hook(object: &Object) -> bool {
    let pattern = products::all().deployer(&object.key.resource).and_then(|kind| kind.hook_finalizer.as_ref());
    pattern.is_some_and(|pattern| object.has_finalizer_like(pattern))
}

fn may_make_job(cluster: &Cluster, object: &Object) -> bool {
    let (key, namespace) = (&object.key, object.target_namespace());
    let mut uncatalogued = object.finalizers.iter().filter(|finalizer| finalizer.known(key).is_none());
    !namespace.is_empty()
        && uncatalogued.any(|finalizer| {
            let mut finished = cluster.finished_deletions().iter();
            let controllers = controllers::of(cluster, object, finalizer).all;
            controllers.iter().any(|controller| permissions::makes_jobs(cluster, &controller.user, namespace))
                && !finished.any(|like| key.is(&like.key.resource) && like.held_by.contains(&finalizer.name))
        })
}

/// Whether a Job could be created in its namespace when its turn came.
pub enum Place {
    Open,
    /// No Job would be made. A release's record goes with its namespace, which leaves nothing to uninstall.
    Moot,
    /// The delete may take the namespace first. Deleting the owner beforehand avoids that.
    GoesToo,
    /// The owner itself deletes the namespace, before the Job runs.
    GoesFirst,
    Terminating,
    Missing,
}

impl Expected<'_> {
    /// What its pod would ask for, if one like it has been seen.
    pub fn charge(&self) -> Option<&Charge> {
        match self.ground {
            Ground::Precedent(known) => known.charge.as_deref(),
            Ground::Declared(hook) => Some(&hook.charge),
            Ground::MayHaveHook | Ground::ControllerMakesJobs => None,
        }
    }

    /// A clause that says why the Job is sure to be needed, with the evidence. It is `None` for a guess.
    pub fn need(&self) -> Option<(String, Option<Evidence>)> {
        match self.ground {
            Ground::Precedent(known) => Some((
                format!("it needs a clean-up Job, as {} did when it was deleted,", known.owner),
                Some(known.started.cite(format!("{} was started to clean up for {}", known.job, known.owner))),
            )),
            Ground::Declared(hook) => Some((format!("it runs a delete hook, {},", hook.key), None)),
            Ground::MayHaveHook | Ground::ControllerMakesJobs => None,
        }
    }

    pub fn place(&self, plan: &Plan<'_>) -> Place {
        let (owner, namespace) = (&self.owner, &self.namespace);
        let state = sight::exists(plan.cluster(), namespace);
        let is_terminating = matches!(state, Truth::Yes(object) if object.deletion.is_some());
        let goes_beside = self.goes_beside_its_owner(plan);
        let goes_too_soon = goes_beside && !plan.ends_before(owner, namespace);
        let installs_charts = products::all().deployer(&owner.resource).is_some_and(DeployerKind::installs_charts);
        if installs_charts && owner.namespace == namespace.name && (is_terminating || goes_too_soon) {
            Place::Moot
        } else if goes_too_soon {
            Place::GoesToo
        } else if self.runs_last && plan.has(namespace) && !goes_beside {
            Place::GoesFirst
        } else if is_terminating {
            Place::Terminating
        } else if state.is_no() {
            Place::Missing
        } else {
            Place::Open
        }
    }

    /// Whether the plan takes the namespace, and not through the owner. What the owner takes goes after its Job.
    pub fn goes_beside_its_owner(&self, plan: &Plan<'_>) -> bool {
        plan.has(&self.namespace) && !plan.fork(&self.owner, &self.namespace).to_first.is_empty()
    }
}
