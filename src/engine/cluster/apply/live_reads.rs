//! Reads of single deletions. They settle what the log leaves in doubt, and show what its policy hides.
//!
//! A read shows the present, while the engine is a reorder window behind. That an object is terminating cannot be
//! undone, so it is applied at once. That it has gone waits for the log, which may yet say who ended it.

use std::collections::BTreeSet;

use super::listings::{LISTING_SLACK, reading};
use crate::engine::cluster::{Cluster, Object, Timer};
use crate::model::settings::Settings;
use crate::model::{Duration, Intent, LiveDiagnosis, ObjectKey, ObjectState, Request, Resource, Time, Verb};
use crate::products::is_sensitive;

/// A deletion with a longer SLO is followed up early, so that its record need not be kept for as long.
const MAX_FOLLOW_UP_DELAY: Duration = Duration::minutes(60);
/// If reads fall this far behind, the presumption stands.
const MAX_FOLLOW_UP_WAIT: Duration = Duration::minutes(120);

impl Cluster {
    /// The deletions that are only presumed to have ended, and would be overdue if they had not.
    pub fn follow_ups(&self, now: Time, settings: &Settings) -> BTreeSet<&ObjectKey> {
        // Every object that is presumed gone has this timer.
        let presumed = self.timers.iter().filter_map(|(_, timer)| match timer {
            Timer::Forget(key) => self.objects.get_even_if_presumed_gone(key),
            _ => None,
        });
        let is_due = |object: &&Object| {
            object.deletion.as_ref().is_some_and(|deletion| {
                deletion.due + settings.slo(&object.key, &deletion.held_by).min(MAX_FOLLOW_UP_DELAY) <= now
            })
        };
        let due = presumed.filter(is_due).filter(|it| self.awaits_follow_up(it) && !settings.ignores(it.key.home()));
        due.map(|object| &object.key).collect()
    }

    /// Whether an object that is presumed gone is worth a request, to see if it is there after all.
    pub(super) fn awaits_follow_up(&self, object: &Object) -> bool {
        let Some(deletion) = object.deletion.as_ref().filter(|_| self.listings.has_live_reads) else { return false };
        let key = &object.key;
        let is_recent = object.presumed_gone.is_some_and(|since| since + MAX_FOLLOW_UP_WAIT > self.objects.now());
        // A 404 or a listing has left no doubt.
        let is_in_doubt = is_recent && object.last_write.verb != Verb::Read && !deletion.is_checked;
        // These come and go all the time, and seldom have a finalizer.
        let is_routine = is_sensitive(&key.resource) || matches!(key.resource.plural.as_str(), "leases" | "events");
        let went_with_namespace = !key.namespace.is_empty()
            && self.listings.time_of(&Resource::NAMESPACES).is_some()
            && self.objects.get(&ObjectKey::namespace_named(&key.namespace)).is_none();
        is_in_doubt && (!is_routine || !object.finalizers.is_empty()) && !went_with_namespace
    }

    /// A write with no body may have ended a deletion that a read has confirmed. Presuming that it did would close and
    /// reopen the finding at each of its controller's retries, so this has it read again. Says whether that applies.
    pub(super) fn ask_again(&mut self, key: &ObjectKey, write: &Request) -> bool {
        let read_at = |object: &Object| Some(object.deletion.as_ref()?.live_diagnosis.as_ref()?.at);
        let is_applicable = self.listings.has_live_reads && write.verb != Verb::Read;
        let Some(read_at) = self.objects.get(key).filter(|_| is_applicable).and_then(read_at) else { return false };
        if write.at + LISTING_SLACK > read_at {
            self.set_checked(key, false);
        }
        true
    }

    pub(super) fn set_checked(&mut self, key: &ObjectKey, is_checked: bool) {
        self.objects.annotate(key, |object| {
            if let Some(deletion) = &mut object.deletion {
                deletion.is_checked = is_checked;
            }
        });
    }

    pub fn note_inspected(&mut self, state: ObjectState, diagnosis: Box<LiveDiagnosis>, settings: &Settings) {
        let (key, now) = (state.key.clone(), self.objects.now());
        let known = self.objects.get_even_if_presumed_gone(&key).filter(|object| object.deletion.is_some());
        let is_news = match known {
            Some(known) => self.may_differ_unseen(known),
            // A later delete is among the events that still wait.
            None => state.mark.is_some_and(|mark| mark.set_at() + LISTING_SLACK < now),
        };
        if is_news {
            self.store(state.into(), &reading(now), Intent::LeavesFinalizers, false, settings);
        }
        if self.objects.get(&key).is_some_and(|object| object.deletion.is_some()) {
            self.note_present(&key, Some(diagnosis));
        } else {
            self.set_checked(&key, true);
        }
    }

    /// Where the log has every change, a state from ahead of it would only hide who made them.
    fn may_differ_unseen(&self, object: &Object) -> bool {
        object.presumed_gone.is_some()
            || object.detail.is_none()
            || self.is_deletion_inferred(object)
            || self.coverage.of(&object.key.resource).last_unseen_write.is_some()
            || !self.coverage.status_writes
            || !self.coverage.is_unbroken_since(object.last_seen)
    }

    pub fn note_present(&mut self, key: &ObjectKey, diagnosis: Option<Box<LiveDiagnosis>>) {
        let now = self.coverage.gaps.last().map_or(Time::MIN, |(_, end)| *end).max(self.objects.now());
        self.objects.edit(key, |object| {
            object.last_seen = object.last_seen.max(now);
            if let Some(deletion) = &mut object.deletion {
                (deletion.is_checked, deletion.is_confirmed, deletion.live_diagnosis) = (true, true, diagnosis);
            }
        });
    }

    /// The API server has not answered, so the log alone decides.
    pub fn note_unanswered(&mut self, key: &ObjectKey) {
        let doubt = self.objects.get(key).and_then(|object| {
            let read_at = object.deletion.as_ref()?.live_diagnosis.as_ref()?.at;
            let edit = object.extras().unseen_edit.clone().filter(|_| object.waits_only_for_finalizers());
            edit.filter(|edit| edit.at > read_at)
        });
        self.objects.edit(key, |object| {
            if let Some(deletion) = &mut object.deletion {
                deletion.is_checked = true;
                deletion.live_diagnosis.take_if(|_| doubt.is_some());
            }
        });
        if let Some(edit) = doubt {
            self.presume_gone(key, &edit);
        }
    }

    /// Settles a follow-up whose object has gone. Says whether the object was presumed gone already.
    pub fn confirm_presumption(&mut self, key: &ObjectKey) -> bool {
        let is_presumed = self.objects.get(key).is_none();
        if is_presumed && self.listings.has_live_reads {
            self.set_checked(key, true);
        }
        is_presumed
    }

    pub fn note_not_found(&mut self, key: &ObjectKey, at: Time) {
        self.listings.corrections += u64::from(self.objects.get(key).is_some_and(|it| it.last_write.at < at));
        self.note_absence(key, &reading(at));
    }
}
