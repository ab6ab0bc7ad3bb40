//! What a watched cluster keeps besides its objects: each one's notes, from which the [`Survey`] is made again.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use super::{Cluster, Link, Survey};
use crate::model::schema::{self, Record};
use crate::model::snapshot::{Note, Omission};
use crate::model::{Incompatible, Map, ObjectKey, QuotedRefusal, Resource, Stored, Tie, Time, Uid};
use crate::products::copies_finalizers;

#[derive(Default)]
pub struct WatchMemory {
    /// Nearly every object has labels, so those are kept in the survey alone.
    pub(super) notes: BTreeMap<ObjectKey, Vec<Note>>,
    pub(super) omissions: Vec<Omission>,
    /// When each refused controller last created an object of a kind. That object may have gone since.
    pub(super) admissions: Map<(Uid, Resource), Time>,
    /// The refusals among the notes, the latest first.
    pub(super) refusals: Vec<(Uid, QuotedRefusal)>,
    /// The quotas that those are about.
    pub(super) refusing: BTreeSet<ObjectKey>,
    /// The survey no longer agrees with the notes.
    pub(super) is_survey_stale: bool,
    /// A kind has come into sight, so every rule must look again.
    pub(super) needs_full_review: bool,
}

impl WatchMemory {
    pub(super) fn hides(&self, resource: &Resource) -> bool {
        self.omissions.iter().any(|omission| omission.hides(resource, ""))
    }
}

impl Cluster {
    pub(super) fn watch_mut(&mut self) -> &mut WatchMemory {
        self.watch.get_or_insert_default()
    }

    pub(super) fn add_notes(&mut self, key: ObjectKey, notes: Vec<Note>) {
        for note in notes {
            if let Note::Labels(key, tags) = note {
                self.survey.get_or_insert_default().labels.insert(key, tags);
            } else {
                let watch = self.watch_mut();
                watch.notes.entry(key.clone()).or_insert_with(|| Vec::with_capacity(1)).push(note);
                watch.is_survey_stale = true;
            }
        }
    }

    pub(super) fn drop_notes(&mut self, key: &ObjectKey) {
        self.survey.get_or_insert_default().labels.remove(key);
        let watch = self.watch_mut();
        watch.is_survey_stale |= watch.notes.remove(key).is_some();
    }

    /// Its work follows the workloads, roles and Warnings, and not the objects.
    pub(super) fn resurvey(&mut self) {
        let Some(watch) = self.watch.as_deref_mut() else { return };
        let old = self.survey.take().unwrap_or_default();
        let notes: Vec<_> = watch.notes.values().flatten().cloned().collect();
        let refusal = |note: &Note| match note {
            Note::Refusal(asker, quoted) => Some((*asker, quoted.clone())),
            _ => None,
        };
        watch.refusals = notes.iter().filter_map(refusal).collect();
        watch.refusals.sort_by_key(|(_, quoted)| std::cmp::Reverse(quoted.last));
        watch.is_survey_stale = false;

        let mut survey = Survey::new(notes, &[], Omission::blind_spots(&watch.omissions));
        (survey.labels, survey.ties, survey.omissions) = (old.labels, old.ties, watch.omissions.clone());
        survey.objects = self.objects.count();
        for object in self.objects.one_of_each_guarded_group().chain(self.objects.linked(&Link::Terminating)) {
            let managers = object.relations().into_iter().flat_map(|relations| &relations.field_managers);
            for (finalizer, manager) in managers.filter(|(_, manager)| !copies_finalizers(manager)) {
                let place = (object.key.resource.clone(), finalizer.clone());
                survey.managers.entry(place).or_default().insert(manager.clone());
            }
        }
        self.survey = Some(Box::new(survey));
    }

    pub fn remember_ties(&mut self, ties: Vec<Tie>) {
        let survey = self.survey.get_or_insert_default();
        survey.ties.clear();
        ties.into_iter().for_each(|tie| survey.add_tie(tie));
    }

    /// A refused controller may not ask again for a quarter of an hour, so the log could not show its refusal yet.
    pub fn inherit(&mut self, watched: Self) -> Vec<Tie> {
        for (quota, drift) in watched.quota_drift {
            self.inherit_streaks(&quota, drift.streaks);
        }
        watched.survey.map(|mut survey| take(&mut survey.ties).into_values().collect()).unwrap_or_default()
    }

    pub fn save_watch(&self, put: &mut dyn FnMut(Record)) {
        let (Some(watch), Some(survey)) = (&self.watch, &self.survey) else { return };
        let WatchMemory {
            notes,
            omissions,
            admissions,
            refusals: _,
            refusing: _,
            is_survey_stale: _,
            needs_full_review: _,
        } = &**watch;
        let ties = survey.ties.values().map(Stored::save).collect();
        put(Record::Watch(schema::WatchMemory { omissions: omissions.save(), ties, admissions: admissions.save() }));
        for (key, notes) in notes {
            put(Record::Notes((key.save(), notes.save())));
        }
        for (key, tags) in &survey.labels {
            put(Record::Notes((key.save(), vec![schema::Note::Labels(key.save(), tags.save())])));
        }
    }

    pub(super) fn load_watch(&mut self, saved: schema::WatchMemory) -> Result<(), Incompatible> {
        let schema::WatchMemory { omissions, ties, admissions } = saved;
        let watch = self.watch_mut();
        (watch.omissions, watch.admissions) = (Stored::load(omissions)?, Stored::load(admissions)?);
        watch.needs_full_review = true;
        self.remember_ties(Stored::load(ties)?);
        Ok(())
    }
}
