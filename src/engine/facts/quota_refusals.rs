//! Whom a quota is still refusing, and how much each of them lacks.

use super::{Moment, Truth, sight};
use crate::engine::cluster::quota::streaks::MAX_RETRY_INTERVAL;
use crate::engine::cluster::{Cluster, Object, QuotaKey, RefusalStreak};
use crate::model::{Amounts, Detail, Duration, Evidence, ObjectKey, Quantity, Resource, Text, Time, Workload};

/// Whoever has asked only once in this long is not trying again.
const FIRST_RETRY_INTERVAL: Duration = Duration::minutes(5);
/// Fewer requests of a user's own may be unrelated mistakes.
const MIN_DIRECT_REQUESTS: usize = 3;

pub struct Refused<'a> {
    pub moment: Moment<'a>,
    pub quota: &'a Object,
    pub streak: &'a RefusalStreak,
    /// The quota's figures for the keys that refuse the request.
    pub used: Amounts,
    pub hard: Amounts,
    /// It is empty if the quota wants a request or a limit stated.
    pub short: Amounts,
    /// It is known to have been refused, or to have gone on waiting, until then.
    pub lasted_until: Time,
}

/// The oldest come first.
#[inline(never)] // The benchmark counts its instructions.
pub fn of<'a>(moment: Moment<'a>, quota: &'a Object) -> Vec<Refused<'a>> {
    let streaks = moment.cluster.drift_state(&quota.key).map_or(&[][..], |drift| &drift.streaks);
    let mut refused: Vec<_> = streaks.iter().filter_map(|streak| still_refused(moment, quota, streak)).collect();
    refused.sort_by_key(|refused| (refused.streak.since, &refused.streak.workload));
    refused
}

fn still_refused<'a>(moment: Moment<'a>, quota: &'a Object, streak: &'a RefusalStreak) -> Option<Refused<'a>> {
    let patience = if streak.count > 1 { MAX_RETRY_INTERVAL } else { FIRST_RETRY_INTERVAL };
    let lasted_until = match still_asks(moment.cluster, streak) {
        Truth::Yes(()) => moment.now,
        Truth::Unknown(_) if moment.now - streak.last < patience => streak.last,
        Truth::No(()) | Truth::Unknown(_) => return None,
    };
    // A controller may not try again for a quarter of an hour, so the quota itself has to say whether there is room now.
    let status =
        quota.quota().filter(|_| sight::shows_quota_status(moment.cluster) || quota.last_write.at > streak.last);
    let (used, hard) = status.map_or((&streak.used, &streak.limited), |status| (&status.used, &status.hard));
    let lack =
        |(name, needed): (&Text, Quantity)| Some((name.clone(), needed + used.get_or_zero(name) - hard.get(name)?));
    let short = streak.needs.iter().filter_map(lack).collect::<Amounts>().positive();
    let of_short = |amounts: &Amounts| short.names().map(|name| (name.clone(), amounts.get_or_zero(name))).collect();
    let refused = Refused { moment, quota, streak, used: of_short(used), hard: of_short(hard), short, lasted_until };
    let holds = if streak.needs.is_empty() { !refused.unspecified().is_empty() } else { !refused.short.is_empty() };
    holds.then_some(refused)
}

/// The last refusal of a workload that the quota has room for now, and whose controller has yet to try again.
pub fn awaiting_retry<'a>(moment: Moment<'a>, quota: &'a Object, workload: &ObjectKey) -> Option<Time> {
    let mut streaks = moment.cluster.drift_state(&quota.key)?.streaks.iter();
    let streak = streaks.find(|streak| streak.workload.as_ref() == Some(workload) && !streak.needs.is_empty())?;
    let waits =
        matches!(still_asks(moment.cluster, streak), Truth::Yes(())) && moment.now - streak.last < MAX_RETRY_INTERVAL;
    (waits && still_refused(moment, quota, streak).is_none()).then_some(streak.last)
}

fn still_asks(cluster: &Cluster, streak: &RefusalStreak) -> Truth {
    let mut answer = Truth::Unknown("only its requests show it");
    let Some(key) = streak.asking_object() else { return answer };
    match sight::exists(cluster, key) {
        Truth::Yes(object) => match object.wants_more(&streak.resource) {
            // What was written before the refusal says nothing of it.
            Some(false) if object.last_write.at > streak.last => answer = Truth::No(()),
            // A CronJob asks only when a run is due.
            Some(true) if sight::shows_status_writes(cluster) && !key.is(&Resource::CRON_JOBS) => {
                answer = Truth::Yes(())
            }
            _ => {}
        },
        // The kind of a custom owner is guessed, so only its end shows that it is missing.
        Truth::No(end) if end.is_some() || key.resource.is_built_in() => answer = Truth::No(()),
        Truth::No(_) | Truth::Unknown(_) => {}
    }
    answer
}

impl<'a> Refused<'a> {
    pub fn key(&self) -> &'a ObjectKey {
        &self.quota.key
    }

    pub fn is_persistent(&self) -> bool {
        self.streak.workload.is_some() || self.streak.count >= MIN_DIRECT_REQUESTS
    }

    pub fn has_lasted_the_grace(&self) -> bool {
        self.lasted_until - self.streak.since >= self.moment.settings.grace
    }

    /// The Job whose pods are refused.
    pub fn job(&self) -> Option<&'a Object> {
        self.moment.cluster.objects().get(self.streak.asker.as_ref().filter(|asker| asker.is(&Resource::JOBS))?)
    }

    /// How many pods its workload or Job is waiting for, if it is pods that are refused.
    pub fn lacking_pods(&self) -> Option<u32> {
        let lacking = match self.job() {
            Some(job) => job.job()?.lacking_pods,
            None => Some(self.workload()?.lacking_pods),
        };
        lacking.filter(|_| self.streak.resource == Resource::PODS)
    }

    /// Whether the workload's template now has this container, and states this key in it.
    pub fn template_states(&self, container: &str, key: &str) -> bool {
        let amount = QuotaKey::of(key).and_then(|counted| counted.amount);
        let containers = self.workload().into_iter().flat_map(|workload| &workload.containers);
        containers
            .filter(|(name, _)| name == container)
            .flat_map(|(_, keys)| keys)
            .any(|it| Some(it) == amount.as_ref())
    }

    pub fn workload(&self) -> Option<&'a Workload> {
        match &self.moment.cluster.objects().get(self.streak.workload.as_ref()?)?.detail {
            Some(Detail::Workload(workload)) => Some(workload),
            _ => None,
        }
    }

    /// Whether the request would fit if this much were released.
    pub fn would_fit_without(&self, released: &Amounts) -> bool {
        !self.short.is_empty() && self.short.iter().all(|(name, short)| short <= released.get_or_zero(name))
    }

    /// Each key that the quota still demands and that no LimitRange gives, with the containers that lack it.
    ///
    /// The message ends `must specify limits.cpu for: app,proxy; limits.memory for: app`. Before 1.24 it has only keys.
    pub fn unspecified(&self) -> Vec<(&'a str, Vec<&'a str>)> {
        let Some((_, demands)) = self.streak.message.split_once("must specify ") else { return Vec::new() };
        let mut found = Vec::new();
        for demand in demands.split("; ") {
            let (keys, containers) = demand.split_once(" for: ").unwrap_or((demand, ""));
            let containers: Vec<_> = containers.split(',').filter(|name| !name.is_empty()).collect();
            found.extend(keys.split(',').map(|key| (key, containers.clone())));
        }
        let is_demanded = |key: &str| self.quota.quota().is_none_or(|quota| quota.declared.get(key).is_some());
        // The request has passed the LimitRanges that were there before it.
        let has_new_default = |key: &str| self.defaults(key).any(|(range, _)| range.last_write.at > self.streak.last);
        // An old ReplicaSet goes on being refused after the fix, and holds nothing up. An old Job may.
        let is_fixed = |key: &str, containers: &[&str]| {
            self.job().is_none() && !containers.is_empty() && containers.iter().all(|it| self.template_states(it, key))
        };
        found.retain(|(key, containers)| is_demanded(key) && !has_new_default(key) && !is_fixed(key, containers));
        found
    }

    /// Each LimitRange that gives a container a default for this key of the quota, with that default.
    pub fn defaults(&self, key: &str) -> impl Iterator<Item = (&'a Object, Quantity)> + use<'a> {
        super::quota_room::defaults(self.moment.cluster, &self.key().namespace, key)
    }

    /// How much of the usage is for nothing that exists, as far as that is known.
    pub fn drift(&self) -> Amounts {
        let drift = self.moment.cluster.drift_state(self.key());
        let drifts = drift.into_iter().flat_map(|drift| drift.drifts());
        let mut excess: Amounts =
            drifts.map(|drift| (drift.key.clone(), self.used.get_or_zero(drift.key) - drift.observed)).collect();
        if self.used.iter().all(|(name, used)| self.streak.used.get(name) == Some(used)) {
            excess.raise_to(&self.streak.listed_excess);
        }
        excess.positive()
    }

    /// Whether all that is charged to the keys that refuse the request is known.
    pub fn knows_all_holders(&self) -> bool {
        let (cluster, key) = (self.moment.cluster, self.key());
        let is_known = |name: &Text| cluster.drift_state(key).is_some_and(|drift| drift.observed(name).is_some());
        // Without its pods, a claim cannot be told to be in use.
        self.short.names().all(is_known)
            && (self.streak.resource != Resource::CLAIMS
                || sight::knows_every(cluster, &Resource::PODS, &key.namespace))
    }

    pub fn evidence(&self) -> Evidence {
        let RefusalStreak { asker, request, message, last, .. } = self.streak;
        let asker = asker.as_ref().unwrap_or(self.key());
        let quoted = || Evidence::listed(*last, format!("an Event or a condition of {asker} says: {message}"));
        request.as_ref().map_or_else(quoted, |request| request.cite(message.as_str()))
    }
}
