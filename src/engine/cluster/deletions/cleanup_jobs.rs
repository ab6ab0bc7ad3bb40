//! Clean-up Jobs, and which deletion each one works for.
//!
//! A Job cleans up for the terminating object that owns it, or that its release's labels name. Any other tie is
//! inferred: from a label, the namespace that a tenant declares, its name, or its being a delete hook or a neighbour,
//! in that order. A Job that fits two objects equally well is tied to neither, and an install or upgrade hook to none.

use std::sync::Arc;

use crate::engine::cluster::{Cluster, FailedRequest, Link, Object, SKEW, remember};
use crate::model::{Agent, Detail, Hook, Job, JobOutcome, ObjectKey, Request, Resource, Uid, Verb};

const MAX_PER_DELETION: usize = 4;
const MAX_AWAITED: usize = 16;
const MAX_NEW_JOBS: usize = 8;

/// It outlives its Job, because a hook is deleted and made again for each attempt.
#[derive(Clone)]
pub struct CleanupJob {
    pub job: ObjectKey,
    pub started: Arc<Request>,
    /// An owner reference or a release's labels tie it to the object. Any other tie is a guess.
    pub is_certain: bool,
    pub outcome: Option<(Arc<Request>, JobOutcome)>,
    /// Why the Job or its pods cannot be created.
    pub failure: Option<FailedRequest>,
    /// Terminating objects that its pods have deleted or polled.
    pub awaited: Vec<ObjectKey>,
}

/// What is known of a Job that has just been created, or refused.
struct NewJob<'a> {
    key: &'a ObjectKey,
    owners: &'a [Uid],
    hook: Option<Hook>,
    release: Option<&'a ObjectKey>,
    mentions: &'a [Uid],
}

/// How surely a Job works for an object, from the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    /// It is a delete hook, or stands beside the object.
    Circumstance,
    /// Its name has the object's in it. The longer that is, the surer.
    Name(usize),
    /// It runs in the namespace that the object declares.
    DeclaredNamespace,
    Label,
}

impl Cluster {
    /// Follows a write to a Job or one of its pods.
    pub fn follow_cleanup_jobs(&mut self, key: &ObjectKey, request: &Arc<Request>) {
        let is_new = request.verb == Verb::Create;
        if key.is(&Resource::JOBS) {
            if is_new && may_start_cleanup_jobs(request) {
                remember(&mut self.new_jobs, key.clone(), MAX_NEW_JOBS, PartialEq::eq);
            }
            self.follow_job(key, request, is_new);
        } else if is_new && self.objects.linked(&Link::CleanedBy(key.clone())).next().is_some() {
            self.update_cleanup_job(key, |cleanup_job| cleanup_job.failure = None);
        } else if is_new
            && let Some(job) = self.objects.get(key).and_then(Object::workload).filter(|it| it.is(&Resource::JOBS))
        {
            let job = job.clone();
            self.learn_cleanup_charge(&job, key);
            self.update_cleanup_job(&job, |cleanup_job| cleanup_job.failure = None);
        }
    }

    /// A quick controller's clean-up Job may be logged before the delete that it answers.
    pub fn adopt_new_jobs(&mut self, marked: &ObjectKey) {
        let Some(deletion) = self.objects.get(marked).and_then(|object| object.deletion.as_ref()) else { return };
        let jobs = self.new_jobs.iter().filter_map(|key| self.objects.get(key));
        // A Job that made the delete is its cause.
        let deleter = self.workload_behind(&deletion.first_seen.actor);
        let answers = jobs.filter(|job| job.first.at + SKEW > deletion.requested_at() && Some(&job.key) != deleter);
        for (key, creation) in answers.map(|job| (job.key.clone(), job.first.clone())).collect::<Vec<_>>() {
            self.follow_job(&key, &creation, true);
        }
    }

    fn follow_job(&mut self, key: &ObjectKey, request: &Arc<Request>, is_new: bool) {
        let Some(object) = self.objects.get(key) else { return };
        let job = if let Some(Detail::Job(job)) = &object.detail { Some(Job::clone(job)) } else { None };
        if is_new {
            let owners: Vec<_> = object.owners.iter().map(|owner| owner.uid).collect();
            let (hook, mentions) = job.as_ref().map_or((None, &[][..]), |job| (job.hook, &job.mentions));
            let release = object.release().cloned();
            self.start_cleanup_job(
                &NewJob { key, owners: &owners, hook, release: release.as_ref(), mentions },
                request,
            );
            self.update_cleanup_job(key, |cleanup_job| {
                drop(cleanup_job.failure.take_if(|it| it.error.target.is(&Resource::JOBS)))
            });
        }
        if let Some(outcome) = job.and_then(|job| job.outcome) {
            self.update_cleanup_job(key, |cleanup_job| {
                if cleanup_job.outcome.as_ref().is_none_or(|(_, known)| *known != outcome) {
                    cleanup_job.outcome = Some((request.clone(), outcome.clone()));
                }
            });
        }
    }

    pub fn note_cleanup_job_failure(&mut self, failure: &FailedRequest) {
        let error = &failure.error;
        // A hook may be a bare pod.
        let is_runnable = error.target.is(&Resource::JOBS)
            || (error.target.is(&Resource::PODS) && error.job.is_none() && error.hook.is_some());
        let is_job = is_runnable && failure.request.verb == Verb::Create;
        if is_job {
            let (key, release) = (&error.target, error.release.as_ref());
            self.start_cleanup_job(
                &NewJob { key, owners: &error.owners, hook: error.hook, release, mentions: &[] },
                &failure.request,
            );
        }
        if let Some(job) = is_job.then_some(&error.target).or(error.job.as_ref()) {
            self.update_cleanup_job(job, |cleanup_job| cleanup_job.failure = Some(failure.clone()));
        }
    }

    pub fn note_job_interest(&mut self, job: &ObjectKey, target: &ObjectKey, verb: Verb) {
        // A delete may be the first that the log shows of its target.
        if !target.name.is_empty() && (verb == Verb::Delete || self.objects.get(target).is_some()) {
            self.update_cleanup_job(job, |cleanup_job| {
                remember(&mut cleanup_job.awaited, target.clone(), MAX_AWAITED, PartialEq::eq)
            });
        }
    }

    fn update_cleanup_job(&mut self, job: &ObjectKey, mut change: impl FnMut(&mut CleanupJob)) {
        for key in self.objects.linked_keys(&Link::CleanedBy(job.clone())) {
            self.objects.annotate(&key, |object| {
                let cleanup_jobs = object.deletion.iter_mut().flat_map(|deletion| &mut deletion.cleanup_jobs);
                cleanup_jobs.filter(|cleanup_job| cleanup_job.job == *job).for_each(&mut change);
            });
        }
    }

    fn start_cleanup_job(&mut self, job: &NewJob<'_>, request: &Arc<Request>) {
        if !may_start_cleanup_jobs(request) || job.hook == Some(Hook::Other) {
            return;
        }
        let key = job.key;
        let owner = match (job.owners, job.release) {
            // Labels settle it, whatever the names suggest. Of a release's Jobs, only hooks are made during its uninstall.
            ([], Some(release)) => self.objects.get(release).filter(|release| release.deletion.is_some()),
            ([], None) => self.likeliest_owner(job, request),
            (owners, _) => owners.iter().find_map(|owner| self.objects.linked(&Link::Deleting(*owner)).next()),
        };
        let Some(owner) = owner.map(|owner| owner.key.clone()) else { return };
        self.learn_cleanup(&owner, key, request);
        // It may have been taken for another object's, before this one's delete was logged.
        for other in self.objects.linked_keys(&Link::CleanedBy(key.clone())).iter().filter(|other| **other != owner) {
            self.objects.edit(other, |object| {
                object
                    .deletion
                    .iter_mut()
                    .for_each(|it| it.cleanup_jobs.retain(|cleanup_job| !cleanup_job.started.is(request)));
            });
        }
        self.objects.edit(&owner, |object| {
            let Some(cleanup_jobs) = object.deletion.as_mut().map(|deletion| &mut deletion.cleanup_jobs) else {
                return;
            };
            if !cleanup_jobs.iter().any(|cleanup_job| cleanup_job.job == *key) {
                let cleanup_job = CleanupJob {
                    job: key.clone(),
                    started: request.clone(),
                    is_certain: !job.owners.is_empty() || job.release.is_some(),
                    outcome: None,
                    failure: None,
                    awaited: Vec::new(),
                };
                remember(cleanup_jobs, cleanup_job, MAX_PER_DELETION, |_, _| false);
            }
        });
    }

    /// The one terminating object that a Job with no owner is tied to most closely, if there is just one.
    fn likeliest_owner(&self, job: &NewJob<'_>, request: &Request) -> Option<&Object> {
        let key = job.key;
        let names = key.stems().map(Uid::of).chain(job.mentions.iter().copied());
        let close = names
            .map(Link::DeletingNamed)
            .chain([Link::Declares(key.namespace.clone())])
            .chain(key.stems().map(|stem| Link::Declares(stem.into())));
        let close = close.flat_map(|link| self.objects.linked(&link)).filter(|it| it.deletion.is_some());
        // Of those that only circumstance ties to it, two are as ambiguous as any number.
        let loose = held_by(&request.actor.user, &key.namespace);
        let candidates = close.chain(loose.iter().flat_map(|link| self.objects.linked(link).take(2)));
        let mut ranked: Vec<_> = candidates.filter_map(|it| Some((job_match(job, request, it)?, it))).collect();
        ranked.sort_by_key(|(job_match, object)| (*job_match, &object.key));
        ranked.dedup_by_key(|(_, object)| &object.key);
        let (best, owner) = ranked.pop()?;
        ranked.last().is_none_or(|(next, _)| *next < best).then_some(owner)
    }
}

/// How a Job can find this terminating object, without looking at all the others.
pub fn links_of_owner(object: &Object) -> Vec<Link> {
    let key = &object.key;
    let users = object.finalizers.iter().filter_map(|finalizer| finalizer.adder()).map(|(adder, _)| &adder.user);
    let mut links: Vec<_> = users.flat_map(|user| held_by(user, &key.namespace)).collect();
    if key.is(&Resource::JOBS) || (links.is_empty() && object.pod().is_some()) {
        return Vec::new();
    }
    links.push(Link::DeletingNamed(Uid::of(&key.name)));
    links
}

fn held_by(user: &str, namespace: &str) -> [Link; 2] {
    [Some(Uid::of(namespace)), None].map(|place| Link::HeldBy(Uid::of(user), place))
}

/// A CronJob's Jobs, and those that people make, clean up for no deletion.
fn may_start_cleanup_jobs(request: &Request) -> bool {
    request.actor.agent != Agent::ControlPlane && !request.actor.is_person()
}

/// An object's claim to a Job, ordered from the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct JobMatch {
    is_from_its_controller: bool,
    tie: Tie,
    is_beside_it: bool,
}

fn job_match(job: &NewJob<'_>, creation: &Request, object: &Object) -> Option<JobMatch> {
    let (key, tie) = (job.key, tie(job, object)?);
    let adders = || object.finalizers.iter().filter_map(|finalizer| finalizer.adder());
    let is_from_its_controller = adders().any(|(adder, _)| adder.user == creation.actor.user);
    let is_beside_it = object.key.namespace == key.namespace;
    // Where its controller is not known, only a close tie will do.
    let is_close = tie >= Tie::DeclaredNamespace
        || (tie > Tie::Circumstance && (is_beside_it || job.hook == Some(Hook::OnDelete)));
    let may_be_from_its_controller = adders().next().is_none() && is_close && object.pod().is_none();
    (is_from_its_controller || may_be_from_its_controller).then_some(JobMatch {
        is_from_its_controller,
        tie,
        is_beside_it,
    })
}

fn tie(job: &NewJob<'_>, object: &Object) -> Option<Tie> {
    let (key, name) = (job.key, object.key.name.as_str());
    if object.key.is(&Resource::JOBS) {
        None
    } else if job.mentions.contains(&Uid::of(name)) {
        Some(Tie::Label)
    } else if object.declaration().is_some_and(|declaration| declaration.name == key.namespace) {
        Some(Tie::DeclaredNamespace)
    } else if let Some(declared) = object.declaration().filter(|child| key.stems().any(|stem| child.name == stem)) {
        // A tenant's Job may run elsewhere, under the name of the tenant's namespace.
        Some(Tie::Name(declared.name.len()))
    } else if key.is_named_after(&object.key) {
        Some(Tie::Name(name.len()))
    } else if job.hook == Some(Hook::OnDelete) || key.namespace == object.key.namespace {
        Some(Tie::Circumstance)
    } else {
        None
    }
}
