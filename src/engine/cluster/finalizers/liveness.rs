//! Whether a finalizer's controller is at work. Being alive and being gone each need something that shows it.
//!
//! It is absent if its workload has no running pod, if it has missed two renewals of its Lease and 30 seconds while
//! others went on, or if its watch of the kind ended over 30 seconds ago or covers only other namespaces. It is alive
//! if it has made a request since the delete, has a watch of the kind open, or has a running pod.

use std::sync::Arc;

use super::accounts::{Account, Activity};
use crate::engine::cluster::{Cluster, FinalizerController, Link, Object};
use crate::model::{Duration, ObjectKey, Phase, PodToken, Request, Resource, Text, Time};

/// client-go's leader gives up 10 seconds after its last renewal, and another replica takes over after 15.
const MIN_LEASE_SILENCE: Duration = Duration::seconds(30);
const RENEW_DEADLINE: Duration = Duration::seconds(10);
/// An informer whose watch has merely timed out opens the next within this long.
const USUAL_REWATCH_DELAY: Duration = Duration::seconds(3);
/// An informer watches again at once, or after a short back-off.
const MAX_REWATCH_DELAY: Duration = Duration::seconds(30);
/// An informer renews its watch within this long, so a log that is longer has shown every watch.
pub const MAX_WATCH_INTERVAL: Duration = Duration::minutes(11);
/// A crash loop's back-off stops growing at five minutes.
const MAX_CRASH_INTERVAL: Duration = Duration::minutes(6);
/// A container's last requests may be logged this long after its kubelet reports its exit.
const EXIT_SLACK: Duration = Duration::seconds(5);

pub enum Liveness<'a> {
    Alive(SignOfLife<'a>),
    Absent(Absence<'a>),
    Unknown,
}

pub enum SignOfLife<'a> {
    /// It has made a request since the time that was asked about.
    Request,
    /// It has a watch open that covers the object.
    Watch(&'a Arc<Request>),
    RunningPod(&'a Object),
}

pub enum Absence<'a> {
    NoPod {
        last_ended: Option<&'a Arc<Request>>,
    },
    /// Its containers keep exiting, or cannot start.
    Crashing {
        pod: &'a Object,
        exit: &'a Arc<Request>,
        restarts: u32,
        reason: Option<&'a Text>,
    },
    NotLeading {
        last_renewal: &'a Arc<Request>,
    },
    /// This was its last watch of the object's kind, or is one that it has instead.
    NotWatching {
        watch: &'a Arc<Request>,
        watches_elsewhere: bool,
    },
    /// Its watch now has a selector, which the object may or may not match.
    NarrowedWatch {
        watch: &'a Arc<Request>,
    },
}

impl Cluster {
    /// How the controller has stood towards the object `key` since a time, which is normally that of its delete.
    pub fn liveness(&self, controller: &FinalizerController, key: &ObjectKey, since: Time) -> Liveness<'_> {
        let account = self.account(&controller.user);
        let pods = self.workload_of(controller).map(|workload| (self.running_pods(&workload, account), workload));
        if let Some((pods, workload)) = &pods {
            // A pod that is older than the log may be another replica.
            let watches = account
                .into_iter()
                .flat_map(|it| &it.watches.0)
                .filter(|it| it.covers(key) && it.is_open_at(self.objects.now()));
            let watchers = watches.filter_map(|watch| watch.request.actor.pod.as_ref());
            let is_unseen =
                |pod: &PodToken| self.objects.get(&pod.key).is_none() && !self.tombstones.holds(pod.uid, None);
            let has_unseen_pod =
                account.and_then(|it| it.pod.as_ref()).is_some_and(|pod| self.objects.get(&pod.key).is_none())
                    || watchers.filter(|pod| pod.uid.is_some() && pod.key.is_named_after(workload)).any(is_unseen);
            if pods.is_empty() && !has_unseen_pod {
                let lost = account.and_then(|account| account.lost.as_ref()).filter(|(owner, _)| owner == workload);
                return Liveness::Absent(Absence::NoPod { last_ended: lost.map(|(_, request)| request) });
            }
            let crashes: Option<Vec<_>> = pods.iter().map(|pod| self.crash_of(pod, account, since)).collect();
            if let Some(crash) = crashes.and_then(|crashes| crashes.into_iter().next()) {
                return Liveness::Absent(crash);
            }
        }
        if let Some(account) = account {
            // Programs that share an account may each have a Lease.
            let is_its_lease = account.activity.lease.as_ref().is_some_and(|lease| {
                let mut watches =
                    account.watches.0.iter().filter(|it| it.covers(key) && it.is_open_at(self.objects.now()));
                watches.all(|watch| watch.request.actor.program == lease.renewal.actor.program)
            });
            let lost_lease = self.lost_lease(&account.activity).filter(|_| is_its_lease);
            if let Some(absence) = lost_lease.or_else(|| self.lost_watch(account, key, since)) {
                return Liveness::Absent(absence);
            }
            if account.last_seen() >= since {
                return Liveness::Alive(SignOfLife::Request);
            }
            if let Some(watch) =
                account.watches.0.iter().rfind(|it| it.covers(key) && it.is_open_at(self.objects.now()))
            {
                return Liveness::Alive(SignOfLife::Watch(&watch.request));
            }
        }
        let running = pods.and_then(|(pods, _)| pods.first().copied());
        running.map_or(Liveness::Unknown, |pod| Liveness::Alive(SignOfLife::RunningPod(pod)))
    }

    /// A lapse that is too short yet to call the controller absent, with the request that it began at.
    pub fn lapse(&self, controller: &FinalizerController, key: &ObjectKey) -> Option<(&'static str, &Arc<Request>)> {
        let (account, now) = (self.account(&controller.user)?, self.objects.now());
        let last_work = account.activity.last_work;
        if let Some(lease) = &account.activity.lease
            && let Some(overdue) = lease.interval.map(|it| lease.renewal.at + RENEW_DEADLINE + it + it)
            && self.coverage.heartbeat > Some(overdue)
            && last_work < Some(overdue)
        {
            return Some(("is late in renewing its Lease", &lease.renewal));
        }
        let covering = || account.watches.0.iter().filter(|watch| watch.covers(key));
        let ended = covering().filter(|it| !it.has_selector && it.is_start_logged).max_by_key(|it| it.request.at)?;
        let overdue = ended.request.at + USUAL_REWATCH_DELAY;
        let watches_elsewhere = account.watches.of_kind(&key.resource).any(|watch| watch.is_open);
        let is_polling = !watches_elsewhere && account.last_read_of(&key.resource) > Some(overdue);
        (covering().all(|watch| !watch.is_open) && now > overdue && !is_polling)
            .then_some(("has stopped watching this object", &ended.request))
    }

    /// The same as [`Self::liveness`] for the controller manager, which removes Kubernetes' own finalizers.
    pub fn controller_manager_liveness(&self, since: Time) -> Liveness<'_> {
        if let (Some(_), Some(survey)) = (&self.watch, &self.survey) {
            let key = Resource::LEASES.named("kube-system", "kube-controller-manager");
            return match (survey.lapsed(&key), self.objects.get(&key)) {
                (Some(last_renewal), _) => Liveness::Absent(Absence::NotLeading { last_renewal }),
                (None, Some(_)) => Liveness::Alive(SignOfLife::Request),
                (None, None) => Liveness::Unknown,
            };
        }
        let Some(activity) = &self.accounts.controller_manager else { return Liveness::Unknown };
        match self.lost_lease(activity) {
            Some(absence) => Liveness::Absent(absence),
            None if activity.last_request >= since => Liveness::Alive(SignOfLife::Request),
            None => Liveness::Unknown,
        }
    }

    /// Whether the log would by now have shown any program that watches a kind.
    pub fn shows_every_watch(&self) -> bool {
        let (coverage, now) = (&self.coverage, self.objects.now());
        let is_long = coverage.first.is_some_and(|first| now - first >= MAX_WATCH_INTERVAL);
        coverage.watches && (coverage.from_birth || is_long) && coverage.is_unbroken_since(now - MAX_WATCH_INTERVAL)
    }

    fn running_pods(&self, workload: &ObjectKey, account: Option<&Account>) -> Vec<&Object> {
        let bare_pod = self.objects.get(workload).filter(|object| object.pod().is_some());
        let pods = self.objects.linked(&Link::PartOf(workload.clone())).chain(bare_pod);
        let is_running = |object: &&Object| {
            // Its kubelet's report may be lost or left out. A pod that makes requests has started.
            let has_spoken = account.and_then(|account| account.pod.as_ref()).is_some_and(|pod| pod.key == object.key);
            let runs = match object.pod().map(|pod| pod.phase) {
                Some(Phase::Running) => true,
                Some(Phase::Pending) => has_spoken || !self.coverage.pod_status,
                Some(Phase::Finished) | None => false,
            };
            runs && object.deletion.is_none()
        };
        pods.filter(is_running).collect()
    }

    fn crash_of<'a>(&self, pod: &'a Object, account: Option<&Account>, since: Time) -> Option<Absence<'a>> {
        let (faults, exit) = (pod.pod()?.containers.as_ref()?, pod.extras().last_exit.as_ref()?);
        // Another of the pod's containers may be the controller.
        let renewed = account.and_then(|it| it.activity.lease.as_ref()).map(|lease| lease.renewal.at);
        let last_sign = account.and_then(|it| it.activity.last_work).max(renewed.filter(|_| faults.down.is_some()));
        let has_worked_since = last_sign > Some(exit.at + EXIT_SLACK);
        let is_between_exits =
            faults.restarts >= 2 && exit.at >= since && self.objects.now() - exit.at < MAX_CRASH_INTERVAL;
        let is_crashing = (faults.down.is_some() || is_between_exits) && !has_worked_since;
        is_crashing.then_some(Absence::Crashing { pod, exit, restarts: faults.restarts, reason: faults.down.as_ref() })
    }

    /// Silence counts only because the log has shown this very program's renewals, and goes on showing others'.
    fn lost_lease<'a>(&self, activity: &'a Activity) -> Option<Absence<'a>> {
        let lease = activity.lease.as_ref()?;
        let interval = lease.interval?;
        let overdue = lease.renewal.at + MIN_LEASE_SILENCE + interval + interval;
        let is_silent = self.coverage.heartbeat > Some(overdue) && self.coverage.is_unbroken_since(lease.renewal.at);
        // One that goes on working has been set to run without an election.
        (is_silent && activity.last_work < Some(lease.renewal.at + MIN_LEASE_SILENCE))
            .then_some(Absence::NotLeading { last_renewal: &lease.renewal })
    }

    fn lost_watch<'a>(&self, account: &'a Account, key: &ObjectKey, since: Time) -> Option<Absence<'a>> {
        let (now, watches) = (self.objects.now(), || account.watches.of_kind(&key.resource));
        let open = || watches().filter(move |watch| watch.is_open_at(now));
        if open().any(|watch| watch.covers(key) && !watch.has_selector) {
            return None;
        }
        let covering = || watches().filter(|watch| watch.covers(key) && !watch.is_open && watch.is_start_logged);
        let is_over =
            |at: Time| self.coverage.last > Some(at + MAX_REWATCH_DELAY) && self.coverage.is_unbroken_since(at);
        if let Some(narrowed) = open().find(|watch| watch.covers(key)) {
            let was_wider = covering().any(|watch| !watch.has_selector && is_over(watch.request.at));
            let is_idle = account.activity.last_work < Some(since);
            // A shard goes on working on the objects that it does select.
            let is_passed_over =
                self.objects.get(key).and_then(|object| Some((object, object.deletion.as_ref()?))).is_some_and(
                    |(object, deletion)| {
                        let user = &narrowed.request.actor.user;
                        let has_written = object.last_write.actor.user == *user && object.last_write.at >= since;
                        !has_written
                            && deletion.report.is_none()
                            && deletion.warnings.is_empty()
                            && deletion.cleanup_jobs.is_empty()
                    },
                );
            return (was_wider && (is_idle || is_passed_over))
                .then_some(Absence::NarrowedWatch { watch: &narrowed.request });
        }
        let elsewhere = open().next();
        let watch = match covering().max_by_key(|watch| watch.request.at) {
            // A program that polls, or watches one object for a moment, needs no lasting watch.
            Some(last) if !last.has_selector && is_over(last.request.at) => elsewhere.unwrap_or(last),
            Some(_) => return None,
            None => elsewhere.filter(|_| self.shows_every_watch() && account.activity.last_work < Some(since))?,
        };
        let last_sign = account.activity.last_work.max(account.last_read_of(&key.resource));
        let is_polling = elsewhere.is_none() && last_sign > Some(watch.request.at + MAX_REWATCH_DELAY);
        (!is_polling).then_some(Absence::NotWatching { watch: &watch.request, watches_elsewhere: elsewhere.is_some() })
    }
}
