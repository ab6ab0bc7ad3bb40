//! The requests that a quota keeps refusing, for each workload or user, until the like succeeds or it stops asking.
//!
//! A controller that has been silent for 20 minutes has stopped asking. A request that was never repeated is forgotten
//! after 5.

use std::sync::Arc;

use crate::engine::cluster::{Cluster, FailedRequest, Object, Objects, QuotaKey, Timer};
use crate::model::{
    Amounts, Detail, Duration, ErrorReason, Evidence, ObjectKey, Quota, QuotedRefusal, Reference, Request, Resource,
    Text, Time, Verb,
};

/// Kubernetes' controllers back off for at most 1,000 seconds, so one that is silent for longer has stopped asking.
pub const MAX_RETRY_INTERVAL: Duration = Duration::minutes(20);
/// A controller has put a refusal in its workload's status within this long.
const STATUS_DELAY: Duration = Duration::seconds(2);
const MAX_PER_QUOTA: usize = 64;

#[derive(Clone)]
pub struct RefusalStreak {
    /// This is `None` for a user's own requests.
    pub workload: Option<ObjectKey>,
    /// The workload itself, or its ReplicaSet or Job that was refused last.
    pub asker: Option<ObjectKey>,
    /// What is asked for.
    pub resource: Resource,
    pub since: Time,
    pub last: Time,
    /// When a log or a listing last showed it.
    pub heard: Time,
    pub count: usize,
    /// This is `None` if it is only quoted.
    pub request: Option<Arc<Request>>,
    pub message: Text,
    /// These three are as the latest message has them. They are empty if the quota wanted a request or a limit stated.
    pub needs: Amounts,
    pub used: Amounts,
    pub limited: Amounts,
    /// Every refusal since then has quoted the same usage.
    pub same_usage_since: Time,
    /// How much of that usage a listing has shown to be for nothing that exists.
    pub listed_excess: Amounts,
    /// The earliest of its refusals that a log has shown.
    pub first: Option<Arc<Request>>,
}

/// A write that lowered some of a quota's limits.
#[derive(Clone)]
pub struct Lowering {
    pub request: Arc<Request>,
    /// What those limits were before.
    pub from: Amounts,
}

impl RefusalStreak {
    /// This is `None` for any other refusal, and for a quota that has not been counted yet.
    fn new(resource: Resource, reason: &ErrorReason, message: &Text, at: Time) -> Option<Self> {
        let ErrorReason::Quota { requested, used, limited, .. } = reason else { return None };
        (!requested.is_empty() || message.contains("must specify ")).then(|| Self {
            workload: None,
            asker: None,
            resource,
            since: at,
            last: at,
            heard: at,
            count: 1,
            request: None,
            message: message.clone(),
            needs: requested.clone(),
            used: used.clone(),
            limited: limited.clone(),
            same_usage_since: at,
            listed_excess: Amounts::default(),
            first: None,
        })
    }

    pub fn user(&self) -> Option<&Text> {
        self.request.as_ref().map(|request| &request.actor.user)
    }

    pub fn cite_first(&self, quota: &ObjectKey) -> Option<Evidence> {
        let whose = self.workload.as_ref().map(|workload| format!(" for {workload}")).unwrap_or_default();
        let note = format!("was first refused by {quota}, asking for a {}{whose}", self.resource.singular());
        Some(self.first.as_ref()?.cite(note))
    }

    fn may_still_ask(&self, objects: &Objects) -> bool {
        let Some(asker) = self.asking_object() else { return true };
        objects.get(asker).is_some_and(|asker| asker.wants_more(&self.resource) != Some(false))
    }

    /// A CronJob's pods are asked for by one of its Jobs. A ReplicaSet's state is in its Deployment's.
    pub fn asking_object(&self) -> Option<&ObjectKey> {
        self.asker.as_ref().filter(|asker| asker.is(&Resource::JOBS)).or(self.workload.as_ref())
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        let is_same_asker = self.workload == other.workload && (self.workload.is_some() || self.user() == other.user());
        is_same_asker && self.resource == other.resource
    }

    /// The one that was refused later gives the figures.
    fn joined(self, other: Self) -> Self {
        let (earlier, mut later) = if self.last <= other.last { (self, other) } else { (other, self) };
        if earlier.used == later.used {
            later.same_usage_since = later.same_usage_since.min(earlier.same_usage_since);
            later.listed_excess.raise_to(&earlier.listed_excess);
        }
        Self {
            since: later.since.min(earlier.since),
            heard: later.heard.max(earlier.heard),
            count: later.count.saturating_add(earlier.count),
            request: later.request.or(earlier.request),
            first: earlier.first.or(later.first),
            ..later
        }
    }
}

impl Cluster {
    #[inline(never)] // The benchmark counts its instructions.
    pub(super) fn note_refused_request(&mut self, quota: &ObjectKey, FailedRequest { request, error }: &FailedRequest) {
        let target = &error.target;
        let Some(streak) = RefusalStreak::new(target.resource.clone(), &error.reason, &error.message, request.at)
        else {
            return;
        };
        let asker = error
            .asker
            .as_deref()
            .map(|asker| self.key_of_asker(asker))
            .or_else(|| self.maker_of_claim(target, request));
        let workload = asker.as_ref().map(|asker| self.top_workload(asker));
        let request = Some(request.clone());
        self.extend_streak(quota, RefusalStreak { workload, asker, first: request.clone(), request, ..streak });
    }

    /// Call it once the quota and all that it counts have been listed.
    pub fn note_quoted_refusals(&mut self, quota: &ObjectKey, refusals: Vec<QuotedRefusal>) {
        for quoted in refusals {
            let Some(streak) = RefusalStreak::new(quoted.resource(), &quoted.reason, &quoted.message, quoted.last)
            else {
                continue;
            };
            let asker = self.key_of_asker(&quoted.asker);
            let streak = RefusalStreak {
                workload: Some(self.top_workload(&asker)),
                asker: Some(asker),
                since: quoted.first,
                heard: self.objects.now(),
                count: quoted.count,
                same_usage_since: quoted.first,
                listed_excess: self.listed_excess(quota, &streak.used),
                ..streak
            };
            self.extend_streak(quota, streak);
        }
    }

    /// How far a quoted usage, which the quota's status still has, exceeds the objects that were listed.
    fn listed_excess(&self, key: &ObjectKey, quoted: &Amounts) -> Amounts {
        let excess = |(name, used): (&Text, _)| {
            let quota = self.objects.get(key)?.quota().filter(|quota| quota.used.get(name) == Some(used))?;
            let counted = QuotaKey::of(name).filter(|counted| self.has_listed(&counted.resource, &key.namespace))?;
            let usage = &self
                .objects
                .namespace_state(&key.namespace)
                .filter(|state| !state.usage.may_add_devices_to(&counted))?
                .usage;
            Some((name.clone(), used - usage.total(&counted, &quota.scopes)?))
        };
        let settled = quoted.iter().filter(|(name, _)| !self.is_unsettled(key, name));
        settled.filter_map(excess).collect::<Amounts>().positive()
    }

    pub(super) fn extend_streak(&mut self, quota: &ObjectKey, streak: RefusalStreak) {
        let expiry = (streak.heard + MAX_RETRY_INTERVAL).next_multiple(Duration::minutes(1));
        self.timers.insert((expiry, Timer::Reconcile(quota.namespace.clone())));
        let streaks = &mut self.quota_drift.entry(quota.clone()).or_default().streaks;
        if streaks.len() == MAX_PER_QUOTA {
            // Events outlive their workloads, which must not crowd out those that still ask.
            streaks.retain(|known| known.may_still_ask(&self.objects));
        }
        if let Some(place) = streaks.iter().position(|known| known.is_like(&streak)) {
            let known = streaks.remove(place);
            let is_unbroken = streak.since - known.last <= MAX_RETRY_INTERVAL || streak.request.is_none();
            streaks.insert(place, if is_unbroken { known.joined(streak) } else { streak });
        } else if streaks.len() < MAX_PER_QUOTA {
            // The oldest stay, since they are the ones that become findings.
            streaks.push(streak);
        }
    }

    fn key_of_asker(&self, Reference { group, kind, namespace, name }: &Reference) -> ObjectKey {
        let regular = || Resource::new(group, &format!("{}s", kind.to_lowercase()));
        self.objects.resource_of(group, kind).cloned().unwrap_or_else(regular).named(namespace, name)
    }

    /// A StatefulSet's claims have no owner, but are named after it.
    fn maker_of_claim(&self, claim: &ObjectKey, request: &Request) -> Option<ObjectKey> {
        let is_by_controller = claim.is(&Resource::CLAIMS) && request.actor.is_controller_manager();
        let mut sets = self.objects.members_of_kind(&claim.namespace, &Resource::STATEFUL_SETS);
        sets.find(|set| is_by_controller && set.makes_claim(&claim.name)).map(|set| set.key.clone())
    }

    /// The workload of a pod, the Deployment of a ReplicaSet, or the CronJob of a Job. Anything else stands for itself.
    pub fn top_workload(&self, key: &ObjectKey) -> ObjectKey {
        let key = self.objects.get(key).and_then(Object::workload).unwrap_or(key);
        let (object, stem) = (self.objects.get(key), key.name.rsplit_once('-').map(|(stem, _)| stem));
        let owner = if key.is(&Resource::REPLICA_SETS) {
            let deployment = stem.map(|stem| Resource::DEPLOYMENTS.named(&key.namespace, stem));
            // Nearly every ReplicaSet is a Deployment's, so one that is older than the log is taken to be.
            deployment.filter(|deployment| object.is_none() || self.objects.get(deployment).is_some())
        } else if let Some(Detail::Job(job)) = object.and_then(|object| object.detail.as_ref()) {
            job.cron_job.as_ref().map(|name| Resource::CRON_JOBS.named(&key.namespace, name))
        } else {
            let cron_job =
                stem.filter(|_| key.is(&Resource::JOBS)).map(|stem| Resource::CRON_JOBS.named(&key.namespace, stem));
            cron_job.filter(|cron_job| self.objects.get(cron_job).is_some())
        };
        owner.unwrap_or_else(|| key.clone())
    }

    /// Ends the streaks that a successful write shows to be over. Call it after the write has been stored.
    #[inline(never)] // The benchmark counts its instructions.
    pub fn note_admitted(&mut self, key: &ObjectKey, request: &Request) {
        let may_grow = key.is(&Resource::SERVICES) || key.is(&Resource::CLAIMS);
        let is_admitted = request.verb == Verb::Create || (request.verb == Verb::Update && may_grow);
        let is_workload = matches!(key.resource.group.as_str(), "apps" | "batch");
        if !is_admitted && !is_workload {
            return;
        }
        let has_streaks = |quota: &&ObjectKey| {
            self.quota_drift.get(*quota).is_some_and(|drift| !drift.streaks.is_empty())
                && self.objects.get(quota).is_some()
        };
        let refusing: Vec<_> =
            self.objects.keys_of_kind(&key.namespace, &Resource::QUOTAS).filter(has_streaks).cloned().collect();
        for quota in refusing {
            let Some(mut streaks) = self.quota_drift.get_mut(&quota).map(|drift| std::mem::take(&mut drift.streaks))
            else {
                continue;
            };
            streaks.retain(|streak| {
                let has_succeeded = is_admitted && self.is_success_of(streak, key, request);
                !has_succeeded && !self.is_withdrawal_of(streak, key, request)
            });
            self.quota_drift.entry(quota).or_default().streaks = streaks;
            self.objects.touch_namespace(&key.namespace);
        }
    }

    fn is_success_of(&self, streak: &RefusalStreak, key: &ObjectKey, request: &Request) -> bool {
        let is_same_user = streak.user().is_none_or(|user| *user == request.actor.user);
        if !key.is(&streak.resource) || !is_same_user || request.at < streak.last {
            return false;
        }
        // With no body, it may be anyone's.
        let Some(object) = self.objects.get(key).filter(|object| object.uid.is_some()) else { return true };
        let Some(workload) = &streak.workload else {
            // A smaller request that fits says nothing of the one that did not.
            let is_as_large = |(name, needed): (&Text, _)| {
                QuotaKey::of(name).is_none_or(|counted| counted.share_of(object, &[]) >= needed)
            };
            return streak.needs.iter().all(is_as_large);
        };
        let asker = streak.asker.as_ref().and_then(|asker| self.objects.get(asker));
        self.top_workload(key) == *workload
            || asker.is_some_and(|asker| {
                asker.makes_claim(&key.name) || object.owners.iter().any(|owner| Some(owner.uid) == asker.uid)
            })
    }

    fn is_withdrawal_of(&self, streak: &RefusalStreak, key: &ObjectKey, request: &Request) -> bool {
        streak.workload.as_ref() == Some(key)
            && request.began > streak.last + STATUS_DELAY
            && self.objects.get(key).is_none_or(|workload| workload.wants_more(&streak.resource) == Some(false))
    }

    pub fn forget_silent_streaks(&mut self, namespace: &str) {
        let now = self.objects.now();
        for quota in self.objects.members_of_kind(namespace, &Resource::QUOTAS) {
            if let Some(drift) = self.quota_drift.get_mut(&quota.key) {
                drift.streaks.retain(|streak| now - streak.heard < MAX_RETRY_INTERVAL);
            }
        }
    }

    /// Call it before the quota is stored.
    pub fn note_quota_spec(&mut self, key: &ObjectKey, quota: &Quota, request: &Arc<Request>) {
        let Some(before) =
            self.objects.get(key).and_then(Object::quota).filter(|before| before.declared != quota.declared)
        else {
            return;
        };
        let is_lowered = |(name, was): &(&Text, _)| quota.declared.get(name).is_some_and(|limit| limit < *was);
        let from: Amounts = before.declared.iter().filter(is_lowered).map(|(name, was)| (name.clone(), was)).collect();
        let lowering =
            (!from.is_empty() && request.verb != Verb::Read).then(|| Lowering { request: request.clone(), from });
        self.quota_drift.entry(key.clone()).or_default().lowered = lowering;
    }
}

impl Object {
    /// Whether its controller has objects of this kind yet to create. It is `None` if its body does not say.
    pub fn wants_more(&self, resource: &Resource) -> Option<bool> {
        match self.detail.as_ref()? {
            _ if self.deletion.is_some() => Some(false),
            // Its condition tells only of pods.
            Detail::Workload(_) if self.key.is(&Resource::DEPLOYMENTS) && *resource != Resource::PODS => None,
            Detail::Workload(workload) => Some(workload.wants_more),
            Detail::Job(job) => {
                let has_all_pods = *resource == Resource::PODS && job.lacking_pods == Some(0);
                Some(job.outcome.is_none() && !job.is_suspended && !has_all_pods)
            }
            _ => None,
        }
    }

    /// Whether it is a StatefulSet that names a claim so, as `TEMPLATE-NAME-ORDINAL`.
    pub fn makes_claim(&self, claim: &str) -> bool {
        let Some(Detail::Workload(workload)) = &self.detail else { return false };
        let Some((stem, ordinal)) = claim.rsplit_once('-') else { return false };
        let template = stem.strip_suffix(self.key.name.as_str()).and_then(|start| start.strip_suffix('-'));
        ordinal.parse::<u32>().is_ok() && workload.claim_templates.iter().any(|name| Some(name.as_str()) == template)
    }
}
