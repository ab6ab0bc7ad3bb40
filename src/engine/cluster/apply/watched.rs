//! What watches report. Each kind's changes come in order and miss nothing, so no end is predicted or presumed.

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::Arc;

use super::listings::reading;
use crate::engine::cluster::{Cluster, Deletion, Link, Object, Origin, is_kubernetes_own, keys};
use crate::model::settings::Settings;
use crate::model::snapshot::Omission;
use crate::model::{DeletionMark, Listed, ObjectKey, Request, Resource, Text, Time, WatchChange, WatchedItem};

impl Cluster {
    pub fn apply_watched(&mut self, at: Time, changes: Vec<WatchChange>, settings: &Settings) {
        self.watch_mut();
        self.survey.get_or_insert_default();
        self.coverage.show_every_status();
        self.objects.set_time(at);
        let request = reading(self.objects.now());
        for change in changes {
            match change {
                WatchChange::Created(item) => {
                    let key = item.key.clone();
                    self.store_watched(item, &request, settings);
                    self.objects.edit(&key, |object| {
                        object.finalizers.iter_mut().for_each(|finalizer| finalizer.origin = Origin::WithObject);
                    });
                }
                WatchChange::Present(item) => self.store_watched(item, &request, settings),
                WatchChange::Deleted(key) => self.remove_watched(&key, &request),
                WatchChange::Listed { resource, keys } => {
                    self.remove_all_but(&resource, &keys, &request);
                    let is_new = self.listings.whole.insert(resource, request.at).is_none();
                    self.watch_mut().needs_full_review |= is_new;
                }
                WatchChange::Served { kinds, omissions } => self.note_served(&kinds, omissions, &request),
            }
        }
    }

    /// Call it once every kind is current, before findings are judged. It says whether a finalizer may have got
    /// another controller.
    pub fn settle_watched(&mut self) -> bool {
        let watch = self.watch_mut();
        let needs_full_review = take(&mut watch.needs_full_review);
        let is_stale = watch.is_survey_stale || needs_full_review;
        if is_stale {
            self.resurvey();
        }
        self.survey.get_or_insert_default().objects = self.objects.count();
        if needs_full_review {
            self.touch_everything();
        }
        self.follow_quoted_refusals();
        self.date_children_without_namespace(self.objects.now());
        is_stale
    }

    fn store_watched(&mut self, item: WatchedItem, request: &Arc<Request>, settings: &Settings) {
        let WatchedItem { key, listed, notes } = item;
        self.drop_notes(&key);
        self.add_notes(key.clone(), notes);
        let Some(listed) = listed else { return };
        let known = self.objects.get(&key).filter(|known| known.uid == listed.state.uid);
        let created = listed.created.filter(|_| known.is_none()).map(|created| created.min(request.at));
        let used = known.and_then(Object::quota).map(|quota| quota.used.clone());
        let finalizers = known.map(Object::finalizer_names).unwrap_or_default();
        let has_new_finalizer = |name: &Text| !is_kubernetes_own(name) && !finalizers.contains(name);
        self.watch_mut().is_survey_stale |= listed.state.finalizers.iter().any(has_new_finalizer);

        self.forget_order(&listed);
        self.store_listed_item(*listed, request, settings);
        self.objects.annotate(&key, |object| {
            object.last_write = request.clone();
            if let Some(at) = created {
                object.first = Arc::new(Request { began: at, at, ..Request::clone(request) });
            }
        });
        if key.is(&Resource::QUOTAS) {
            self.note_watched_quota(&key, used.as_ref(), request);
        } else if key.is(&Resource::NAMESPACES) && self.objects.get(&key).is_some() {
            self.objects.open_namespace(&key.name).created.get_or_insert(request.at);
        }
    }

    /// The latest report is right even if its version is older, or it undoes a deletion, as when etcd is restored.
    fn forget_order(&mut self, listed: &Listed) {
        let key = &listed.state.key;
        self.tombstones = Default::default();
        self.objects.annotate(key, |object| object.version = None);
        let is_undone = |known: &Object| known.deletion.is_some() && known.uid == listed.state.uid;
        if listed.state.mark.is_none() && self.objects.get(key).is_some_and(is_undone) {
            self.cancel_end_of_charge(key);
            self.objects.edit(key, |object| object.deletion = None);
        }
    }

    fn remove_watched(&mut self, key: &ObjectKey, request: &Arc<Request>) {
        self.drop_notes(key);
        // One that was never marked went at once, which counts as a deletion within its SLO.
        self.objects.edit(key, |object| {
            let mark = DeletionMark { due: request.at, grace_seconds: 0 };
            object.deletion.get_or_insert_with(|| Box::new(Deletion::new(mark, request)));
        });
        self.remove(key, request, None);
    }

    fn remove_all_but(&mut self, resource: &Resource, present: &[ObjectKey], request: &Arc<Request>) {
        let present: foldhash::HashSet<_> = present.iter().collect();
        let mut absent = keys(self.objects.all_of_kind(resource));
        let noted = self.watch_mut().notes.range(resource.clone().named("", "")..).map(|(key, _)| key);
        absent.extend(noted.take_while(|key| key.is(resource)).cloned());
        for key in absent.iter().filter(|key| !present.contains(key)) {
            self.drop_notes(key);
            self.remove(key, request, None);
        }
    }

    /// The objects of a kind that cannot be read are kept, since nothing shows that they have gone.
    fn note_served(&mut self, kinds: &[(Text, Resource)], omissions: Vec<Omission>, request: &Arc<Request>) {
        kinds.iter().for_each(|(kind, resource)| self.objects.learn_kind(kind, resource));
        let watch = self.watch_mut();
        (watch.omissions, watch.is_survey_stale) = (omissions, true);
        let served: BTreeSet<_> = kinds.iter().map(|(_, resource)| resource).collect();
        let known: BTreeSet<_> = self.objects.resources().chain(self.listings.whole.keys()).cloned().collect();
        for resource in known {
            let is_hidden = self.watch_mut().hides(&resource);
            let is_defined = self.objects.get(&Resource::CRDS.named("", &resource.to_string())).is_some();
            if !is_hidden && !is_defined && !served.contains(&resource) {
                self.remove_all_but(&resource, &[], request);
            }
            if (is_hidden || !served.contains(&resource)) && self.listings.whole.remove(&resource).is_some() {
                self.watch_mut().needs_full_review = true;
            }
        }
    }

    fn touch_everything(&mut self) {
        for key in [Link::Terminating, Link::Declaring]
            .iter()
            .flat_map(|link| self.objects.linked_keys(link))
            .collect::<Vec<_>>()
        {
            self.objects.touch(&key);
        }
        for namespace in self.objects.namespace_names().cloned().collect::<Vec<_>>() {
            self.objects.touch_namespace(&namespace);
        }
        let request = reading(self.objects.now());
        for quota in keys(self.objects.all_of_kind(&Resource::QUOTAS)) {
            self.note_watched_quota(&quota, None, &request);
            // It may have streaks from before a restart.
            self.watch_mut().refusing.insert(quota);
        }
    }
}
