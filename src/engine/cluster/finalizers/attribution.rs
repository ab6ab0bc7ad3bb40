//! Who added each finalizer, and who took it off.
//!
//! A response shows the state after a write, not what the write changed. If an earlier write was lost, or is logged
//! a moment later, the difference belongs to someone else. Nobody is blamed unless their request could have made it.

use std::sync::Arc;

use crate::engine::cluster::apply::write::{NAMESPACE_FINALIZER, Write};
use crate::engine::cluster::objects::object::Appearance;
use crate::engine::cluster::{Cluster, Finalizer, ForcedRemoval, Object, Origin, Timer};
use crate::model::settings::Settings;
use crate::model::{Agent, Detail, Duration, Intent, ObjectKey, Request, Uid, Verb};

/// A person who takes a finalizer off and deletes the object within this long has done the one for the other.
const MAX_STRIP_TO_DELETE: Duration = Duration::minutes(60);

impl Cluster {
    /// The object's finalizers after this write. Learns controllers and records forced removals on the way.
    pub fn account_for_finalizers(&mut self, write: &Write<'_>, settings: &Settings) -> Vec<Finalizer> {
        let key = &write.state.key;
        let known = self.objects.get_even_if_presumed_gone(key).filter(|known| known.uid.is_some());
        let has_none = |known: &Object| known.finalizers.is_empty() && known.extras().stripped.is_none();
        if write.finalizers.is_empty() && known.is_some_and(has_none) {
            return Vec::new();
        }
        let before = known.map_or(&[][..], |known| &known.finalizers);
        let (mut after, mut added) = (Vec::with_capacity(write.finalizers.len()), Vec::new());
        for (name, in_spec) in &write.finalizers {
            if let Some(kept) = before.iter().find(|held| held.name == *name) {
                let mut kept = Finalizer { in_spec: *in_spec, ..kept.clone() };
                if kept.is_predicted() {
                    kept.appeared.first_version_with = write.state.version;
                }
                after.push(kept);
                continue;
            }
            let origin = self.origin(write, known.map(|known| !write.skips_a_write(known)));
            let appeared = Appearance {
                last_version_without: known.and_then(|known| known.version),
                first_version_with: write.state.version,
            };
            let presumed = known.is_none().then(|| self.origin(write, Some(true)));
            let finalizer = Finalizer { name: name.clone(), in_spec: *in_spec, origin, appeared, presumed };
            if let Some((adder, true)) = finalizer.adder() {
                added.push((name, adder.clone()));
            }
            after.push(finalizer);
        }
        let is_removed =
            |held: &&Finalizer| write.may_edit_finalizers() && !write.has(&held.name) && !held.is_predicted();
        let removed: Vec<_> = before.iter().filter(is_removed).cloned().collect();
        if known.is_none() {
            self.blame_first_sight(write);
        }
        self.heal_stripped(write);
        for (name, adder) in added {
            self.controllers.adders.learn(name, &key.resource, adder);
            let held: Vec<_> = write.finalizers.iter().map(|(held, _)| held.clone()).collect();
            self.accounts.note_finalizer_added(&key.resource, name, &held, write.request);
        }
        for finalizer in &removed {
            self.judge_removal(write, finalizer, settings);
        }
        after
    }

    /// `certain` is `None` if the object's earlier finalizers are not known.
    fn origin(&self, write: &Write<'_>, certain: Option<bool>) -> Origin {
        match certain {
            _ if write.request.verb == Verb::Create => Origin::WithObject,
            Some(certain) if write.may_edit_finalizers() => Origin::Added {
                by: Box::new(self.as_controller(write.request)),
                request: write.request.clone(),
                certain,
            },
            _ => Origin::Unknown,
        }
    }

    fn judge_removal(&mut self, write: &Write<'_>, finalizer: &Finalizer, settings: &Settings) {
        let (key, request) = (&write.state.key, write.request);
        let Some(object) = self.objects.get_even_if_presumed_gone(key) else { return };
        let is_certain = write.surely_removed(&finalizer.name, object);
        let Some(forcing) = self.forcing(request, object, finalizer) else {
            let is_its_doing = is_certain || (write.is_last && object.finalizers.len() == 1);
            // A deployment tool may drop a finalizer from a live object. That does not make it the one that cleans up.
            if is_its_doing && write.state.mark.is_some() && !request.actor.is_person() {
                self.controllers.removers.learn(&finalizer.name, &key.resource, self.as_controller(request));
            }
            return;
        };
        if !is_certain && !request.actor.is_person() {
            return;
        }
        // The finalizer may have been taken off unseen by its own controller, which is not even known as its
        // controller.
        if self.coverage.hides_controllers() && !(finalizer.in_spec && request.actor.is_person()) {
            return;
        }
        let creator = object.creation().map(|creation| &creation.actor.user);
        let controllers = self.shown_controllers(object, finalizer);
        if controllers.is_empty() && follows_remedy(write, object, finalizer, settings) {
            return;
        }
        let has_controller = !controllers.is_empty() || finalizer.is_built_in(key);
        // On bare metal the finalizer may be there although no cloud controller is.
        let is_load_balancer = finalizer.known(key).is_some_and(|known| known.load_balancer)
            && controllers.iter().any(|controller| Some(&controller.user) != creator);
        let forced_removal = ForcedRemoval {
            is_namespace_finalizer: finalizer.in_spec && finalizer.name == NAMESPACE_FINALIZER,
            controller: controllers.first().map(|controller| controller.user.clone()),
            forcing: Some(forcing),
            held_at: object.version,
            gone_at: (write.state.version, write.is_last),
            ..ForcedRemoval::new(write.state.uid, &finalizer.name, request)
        };
        if is_load_balancer || (write.state.mark.is_none() && has_controller) {
            let forced_removal = ForcedRemoval { is_load_balancer, ..forced_removal };
            self.objects.annotate(key, |object| object.extras_mut().stripped = Some(Box::new(forced_removal)));
        } else if write.state.mark.is_some() {
            self.record_forced_removal(key, forced_removal);
        }
    }

    /// Every Namespace starts with its finalizer, so a person who leaves one without it has forced it.
    fn blame_first_sight(&mut self, write: &Write<'_>) {
        let is_finalized = matches!(&write.state.detail, Some(Detail::Namespace(_))) && !write.has(NAMESPACE_FINALIZER);
        let is_update = matches!(write.intent, Intent::MayEditFinalizers { base: Some(_) });
        if is_finalized && is_update && write.state.mark.is_some() && write.request.actor.is_person() {
            let forced_removal = ForcedRemoval::new(write.state.uid, NAMESPACE_FINALIZER, write.request);
            self.record_forced_removal(
                &write.state.key,
                ForcedRemoval { is_namespace_finalizer: true, ..forced_removal },
            );
        }
    }

    pub fn blame_unseen_finalize(&mut self, key: &ObjectKey, request: &Arc<Request>) {
        if request.actor.is_person() && self.objects.get(key).is_some_and(|object| object.deletion.is_some()) {
            self.record_forced_removal(
                key,
                ForcedRemoval {
                    is_namespace_finalizer: true,
                    ..ForcedRemoval::new(None, NAMESPACE_FINALIZER, request)
                },
            );
        }
    }

    fn record_forced_removal(&mut self, key: &ObjectKey, forced_removal: ForcedRemoval) {
        // Forcing the namespace is the graver fact, and decides what becomes of its content.
        if !self
            .forced_removals
            .get(key)
            .is_some_and(|known| known.is_namespace_finalizer && known.uid == forced_removal.uid)
        {
            self.timers.insert((forced_removal.at(), Timer::Age(key.clone())));
            self.forced_removals.insert(key, forced_removal);
            self.objects.touch(key);
        }
    }

    /// An earlier version narrows down which write added each finalizer.
    pub fn revise_origins(&mut self, write: &Write<'_>) {
        let (key, version) = (&write.state.key, write.state.version);
        let (origin, is_creation) = (self.origin(write, Some(true)), write.request.verb == Verb::Create);
        let mut added = Vec::new();
        self.objects.edit(key, |object| {
            for finalizer in &mut object.finalizers {
                if version <= finalizer.appeared.last_version_without
                    || version >= finalizer.appeared.first_version_with
                {
                    continue;
                }
                if write.has(&finalizer.name) {
                    finalizer.appeared.first_version_with = version;
                    finalizer.presumed = Some(origin.clone());
                } else {
                    finalizer.appeared.last_version_without = version;
                }
                if (is_creation || finalizer.appeared.last_version_without.is_some())
                    && let Some(origin) = finalizer.presumed.take()
                {
                    finalizer.origin = origin;
                    added.extend(finalizer.adder().map(|(adder, _)| (finalizer.name.clone(), adder.clone())));
                }
            }
        });
        for (name, adder) in added {
            self.controllers.adders.learn(&name, &key.resource, adder);
        }
    }

    /// If an earlier version already lacked the finalizer, the write that was blamed did not take it off.
    pub fn revise_blame(&mut self, write: &Write<'_>) {
        let (key, version) = (&write.state.key, write.state.version);
        let clears = |forced_removal: &ForcedRemoval| {
            let is_between = forced_removal.held_at < version && (version, write.is_last) < forced_removal.gone_at;
            forced_removal.uid == write.state.uid && is_between && !write.has(&forced_removal.finalizer)
        };
        let cleared = [self.forced_removals.remove_if(key, clears), self.leaks.remove_if(key, clears)];
        self.objects.annotate(key, |object| object.drop_forced_removal(clears));
        if cleared.iter().any(Option::is_some) {
            self.objects.touch(key);
        }
        if let [Some(forced_removal), _] = cleared
            && write.request.actor.is_person()
            && write.may_edit_finalizers()
        {
            self.record_forced_removal(key, ForcedRemoval { request: write.request.clone(), ..forced_removal });
        }
    }

    /// The controller has put its finalizer back, or a cloud's has dealt with a Service's change of type.
    fn heal_stripped(&mut self, write: &Write<'_>) {
        let is_load_balancer = !matches!(write.state.detail, Some(Detail::Service { is_load_balancer: false, .. }));
        let is_healed = |forced_removal: &ForcedRemoval| {
            write.has(&forced_removal.finalizer)
                || (!is_load_balancer && forced_removal.controller.as_ref() == Some(&write.request.actor.user))
        };
        self.objects.annotate(&write.state.key, |object| object.drop_forced_removal(is_healed));
    }

    pub fn note_load_balancer_deleted(&mut self, service: &ObjectKey, uid: Uid) {
        self.objects
            .annotate(service, |object| object.drop_forced_removal(|forced_removal| forced_removal.uid == Some(uid)));
        if self.leaks.remove_if(service, |forced_removal| forced_removal.uid == Some(uid)).is_some() {
            self.objects.touch(service);
        }
    }

    pub fn note_stripped_object_gone(&mut self, object: &Object, ended: &Arc<Request>) {
        let (key, Some(stripped)) = (&object.key, &object.extras().stripped) else { return };
        let removal = ForcedRemoval { end: Some(ended.clone()), ..ForcedRemoval::clone(stripped) };
        // A cloud that has refused the Service, or has not got to it yet, has made nothing that could leak.
        if stripped.is_load_balancer && self.coverage.status_writes && object.lacks_address() {
            return;
        }
        if stripped.is_load_balancer {
            self.timers.insert((ended.at, Timer::Age(key.clone())));
            self.leaks.insert(key, removal);
            self.objects.touch(key);
        } else if stripped.request.actor.agent == Agent::Interactive
            && ended.at - stripped.request.at <= MAX_STRIP_TO_DELETE
        {
            self.record_forced_removal(key, removal);
        }
    }

    /// A delete that ignores read errors removes the object from storage, whatever finalizers it has.
    pub fn note_unsafe_delete(&mut self, key: &ObjectKey, request: &Arc<Request>) {
        let Some((object, finalizer)) = self.objects.get(key).and_then(|it| Some((it, it.finalizers.first()?))) else {
            return;
        };
        let controller = finalizer.adder().map(|(adder, _)| adder.user.clone());
        self.record_forced_removal(
            key,
            ForcedRemoval { controller, ..ForcedRemoval::new(object.uid, &finalizer.name, request) },
        );
    }

    /// Drops forced removals that have passed the retention, and looks again when the others will.
    pub fn age_forced_removals(&mut self, key: &ObjectKey, settings: &Settings) {
        let now = self.objects.now();
        for forced_removals in [&mut self.forced_removals, &mut self.leaks] {
            if forced_removals
                .remove_if(key, |forced_removal| forced_removal.at() + settings.retention <= now)
                .is_some()
            {
                self.objects.touch(key);
            } else if let Some(forced_removal) = forced_removals.get(key) {
                self.timers.insert((forced_removal.at() + settings.retention, Timer::Age(key.clone())));
            }
        }
    }
}

/// Whether the write does what the remedy of `no_controller` says: in the form that it prints, or once that is a finding.
fn follows_remedy(write: &Write<'_>, object: &Object, finalizer: &Finalizer, settings: &Settings) -> bool {
    let is_overdue =
        object.deletion.as_ref().is_some_and(|it| it.due + settings.slo(&object.key, &it.held_by) <= write.request.at);
    let is_built_in = finalizer.is_built_in(&object.key);
    // The remedy of an overdue Namespace or CRD may name content that is not yet overdue itself.
    let is_printed_form = write.intent == Intent::RemovesTestedFinalizer;
    // If the finalizer is older than the log, so may its controller's last request be.
    let has_known_origin = finalizer.in_spec || !matches!(finalizer.origin, Origin::Unknown);
    // Manifests bring a cloud's finalizer to bare metal, where no cloud's controller has added it.
    let is_foreign_to_cluster = finalizer.known(&object.key).is_some_and(|known| {
        known.load_balancer
            && !object.field_manager(&finalizer.name).is_some_and(|program| known.is_controller("", program))
    });
    let is_remedy = is_printed_form || (is_overdue && (has_known_origin || is_foreign_to_cluster));
    is_remedy && !is_built_in && object.deletion.is_some()
}
