//! Quotas as a watch shows them. It has no requests, so recounts are told by their effect, and refusals by their quotes.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;

use super::causes::{DriftCause, DriftReason};
use super::drift::DriftState;
use super::streaks::RefusalStreak;
use crate::engine::cluster::{Cluster, Link, Object};
use crate::model::{Amounts, Duration, ErrorReason, Map, ObjectKey, QuotedRefusal, Request, Resource, Time};

/// A namespace's Events are capped only by their age.
const MAX_QUOTED: usize = 1_000;
/// A quota and the objects that it counts are written one after the other, and come by different watches.
const SETTLING: Duration = Duration::seconds(10);

impl Cluster {
    /// Call it once the quota has been stored. `before` is its usage until then.
    pub fn note_watched_quota(&mut self, key: &ObjectKey, before: Option<&Amounts>, request: &Arc<Request>) {
        let Some(quota) = self.objects.get(key).and_then(Object::quota) else { return };
        let drift = self.quota_drift.entry(key.clone()).or_default();
        drift.follow_keys(quota, &DriftState::Unknown);
        // Admission only ever adds, so a figure that falls has been recounted.
        let mut figures = before.into_iter().flat_map(Amounts::iter);
        let is_recount = figures.any(|(name, was)| quota.used.get(name).is_some_and(|used| used < was));
        if is_recount {
            // What else was reported in this second may have come after it.
            drift.recounted = Some(request.at - Duration::millis(1));
            self.quota_controller.last_recount = drift.recounted;
        }
        let mut collections = Vec::new();
        for entry in &mut drift.entries {
            if is_recount || matches!(entry.state, DriftState::Unknown) {
                entry.state = DriftState::Agrees;
            }
            // A drift keeps its first cause, by whose age the controller is judged.
            if let Some(counted) =
                entry.quota_key.as_ref().filter(|_| !matches!(entry.state, DriftState::Drifts { .. }))
            {
                collections.push(counted.resource.clone().named(&key.namespace, ""));
            }
        }
        let cause = DriftCause { at: request.at, request: request.clone(), reason: DriftReason::Listed };
        collections.iter().for_each(|collection| self.excuse_resource(collection, &cause));
    }

    /// Whether a watch misses the objects of this kind, so that their total means nothing.
    pub(super) fn is_unwatched(&self, resource: &Resource) -> bool {
        self.watch.is_some() && self.listings.time_of(resource).is_none()
    }

    /// Whether a watched quota has differed from its objects too briefly for that to be a drift.
    pub(super) fn is_unsettled(&self, quota: &ObjectKey, name: &str) -> bool {
        let entries = self.quota_drift.get(quota).into_iter().flat_map(|drift| &drift.entries);
        let has_settled = |state: &DriftState| match state {
            DriftState::Agrees => false,
            DriftState::Differs { since } | DriftState::Drifts { since, .. } => *since + SETTLING <= self.objects.now(),
            DriftState::Unknown => true,
        };
        self.watch.is_some() && !entries.filter(|entry| entry.key == name).any(|entry| has_settled(&entry.state))
    }

    /// Makes each quota's streaks again from what Events and conditions now quote.
    pub fn follow_quoted_refusals(&mut self) {
        let mut quoted = self.quoted_by_quota();
        let refusing = quoted.keys().cloned().collect();
        let watch = self.watch_mut();
        let mut quotas = std::mem::replace(&mut watch.refusing, refusing);
        quotas.extend(quoted.keys().cloned());
        for quota in quotas {
            let Some(drift) = self.quota_drift.get_mut(&quota) else { continue };
            let earlier = take(&mut drift.streaks);
            let Quoted { mut refusals, last_admission } = quoted.remove(&quota).unwrap_or_default();
            refusals.reverse();
            self.note_quoted_refusals(&quota, refusals);
            // The Event of a streak's first refusal lasts only an hour.
            for streak in &mut self.quota_drift.entry(quota.clone()).or_default().streaks {
                let is_its_start = |old: &&RefusalStreak| {
                    old.is_like(streak) && old.last >= streak.since && last_admission < Some(old.since)
                };
                streak.since =
                    earlier.iter().find(is_its_start).map_or(streak.since, |old| old.since.min(streak.since));
            }
            self.objects.touch_namespace(&quota.namespace);
        }
    }

    /// A refusal is over once its controller has created the like.
    fn quoted_by_quota(&mut self) -> BTreeMap<ObjectKey, Quoted> {
        let (mut by_quota, mut admissions) = (BTreeMap::<_, Quoted>::new(), Map::default());
        let Some(watch) = self.watch.as_deref_mut() else { return by_quota };
        for (asker, refusal) in &watch.refusals {
            let ErrorReason::Quota { name, .. } = &refusal.reason else { continue };
            let (quota, asked) = (Resource::QUOTAS.named(&refusal.asker.namespace, name), (*asker, refusal.resource()));
            let admitted = *admissions.entry(asked).or_insert_with_key(|asked| {
                let made = self.objects.linked(&Link::OwnedBy(*asker)).filter(|object| object.key.is(&asked.1));
                let latest = made.map(|object| object.first.at).max();
                latest.max(watch.admissions.get(asked).copied()).unwrap_or(Time::MIN)
            });
            let quoted = by_quota.entry(quota).or_default();
            quoted.last_admission = quoted.last_admission.max(Some(admitted));
            if admitted <= refusal.last && quoted.refusals.len() < MAX_QUOTED {
                quoted.refusals.push(QuotedRefusal { first: refusal.first.max(admitted), ..refusal.clone() });
            }
        }
        watch.admissions = admissions;
        by_quota
    }

    /// Gives a log the streaks that a watch had. The log's own requests go on from them.
    pub(in crate::engine::cluster) fn inherit_streaks(&mut self, quota: &ObjectKey, streaks: Vec<RefusalStreak>) {
        let now = self.objects.now();
        for streak in streaks.into_iter().filter(|streak| streak.since <= now) {
            if self.objects.get(quota).is_some() {
                self.extend_streak(quota, RefusalStreak { last: streak.last.min(now), heard: now, ..streak });
                self.objects.touch_namespace(&quota.namespace);
            }
        }
    }
}

/// What is quoted of one quota.
#[derive(Default)]
struct Quoted {
    /// The latest come first.
    refusals: Vec<QuotedRefusal>,
    /// When any of the controllers that it has refused last succeeded.
    last_admission: Option<Time>,
}
