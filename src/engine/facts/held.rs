//! An object that is being deleted, with its finalizers and who should remove each.

use std::borrow::Cow;

use super::controllers::Succession;
use super::plan::Plan;
use super::{Moment, controllers};
use crate::engine::cluster::{
    Absence, Account, Cluster, Controllers, Deletion, Finalizer, FinalizerController, Liveness, Object, Origin,
};
use crate::model::{DeletionMark, Duration, Evidence, ObjectKey, Phase, Time};
use crate::products::{self, KnownFinalizer};

/// A controller that is at work renews its watches within this long, so what it has done since is a sign of life.
const RECENT: Duration = Duration::minutes(11);

pub struct HeldObject<'a> {
    pub moment: Moment<'a>,
    pub cluster: &'a Cluster,
    pub object: &'a Object,
    pub key: &'a ObjectKey,
    pub deletion: Cow<'a, Deletion>,
    pub finalizers: Vec<PendingFinalizer<'a>>,
}

/// One finalizer, and who should remove it.
pub struct PendingFinalizer<'a> {
    pub finalizer: &'a Finalizer,
    pub known: Option<&'static KnownFinalizer>,
    /// It has the name of one of Kubernetes' own, in a place where Kubernetes never removes that.
    pub misplaced: Option<&'static KnownFinalizer>,
    pub controllers: Vec<(FinalizerController, Liveness<'a>)>,
    /// Nothing ties those controllers to this finalizer itself.
    pub is_guess: bool,
    /// The object whose pods those controllers are, if its operator removes the finalizer once that has gone.
    pub host: Option<ObjectKey>,
    heirs: Vec<(FinalizerController, Liveness<'a>)>,
}

impl<'a> HeldObject<'a> {
    /// This is `None` unless the object is terminating.
    pub fn terminating(moment: Moment<'a>, object: &'a Object) -> Option<Self> {
        Some(Self::new(moment, object, Cow::Borrowed(object.deletion.as_deref()?)))
    }

    /// The object as though it had been deleted a short while ago, so that foresight and diagnosis have the same rules.
    pub fn supposed(moment: Moment<'a>, object: &'a Object) -> Self {
        let running = object.pod().filter(|pod| !pod.node.is_empty() && pod.phase != Phase::Finished);
        let grace_seconds = running.map_or(0, |pod| pod.grace_seconds.into());
        let mark = DeletionMark { due: moment.now - RECENT + Duration::seconds(grace_seconds), grace_seconds };
        Self::new(moment, object, Cow::Owned(Deletion::new(mark, &object.last_write)))
    }

    fn new(moment: Moment<'a>, object: &'a Object, deletion: Cow<'a, Deletion>) -> Self {
        let (cluster, key) = (moment.cluster, &object.key);
        let pending = |finalizer: &'a Finalizer| {
            let known = finalizer.known(key);
            let misplaced = products::all().built_in_finalizer(&finalizer.name).filter(|_| known.is_none());
            let Succession { present: Controllers { all, is_guess }, host, heirs } = match known {
                Some(known) if known.built_in => Succession::default(),
                _ => controllers::succession(cluster, object, finalizer),
            };
            let with_liveness = |controller| {
                let liveness = controllers::liveness(cluster, &controller, key, deletion.requested_at());
                (controller, liveness)
            };
            let [controllers, heirs] = [all, heirs].map(|each| each.into_iter().map(with_liveness).collect());
            PendingFinalizer { finalizer, known, misplaced, controllers, is_guess, host, heirs }
        };
        let finalizers = object.finalizers.iter().map(pending).collect();
        Self { moment, cluster, object, key, deletion, finalizers }
    }

    /// The same as it would be once the plan had taken its host, whose operator then takes over.
    pub fn after(mut self, plan: &Plan<'_>) -> Self {
        for pending in &mut self.finalizers {
            let has_heir = pending.live_heirs().next().is_some() && controllers::stopped_heir(plan, pending).is_none();
            if pending.host.take_if(|host| has_heir && plan.has(host)).is_some() {
                pending.controllers = std::mem::take(&mut pending.heirs);
            }
        }
        self
    }

    /// When it passes, or passed, its SLO.
    pub fn overdue_at(&self) -> Time {
        self.moment.overdue_at(self.key, &self.deletion)
    }

    pub fn is_held_by(&self, finalizer: &str) -> bool {
        self.finalizers.iter().any(|pending| pending.finalizer.name == finalizer)
    }

    /// The finalizers that are not Kubernetes' own.
    pub fn foreign_finalizers(&self) -> impl Iterator<Item = &PendingFinalizer<'a>> {
        self.finalizers.iter().filter(|pending| !pending.is_built_in())
    }

    /// The controllers that have not been seen to go.
    fn controllers(&self) -> impl Iterator<Item = &FinalizerController> {
        self.finalizers.iter().flat_map(PendingFinalizer::remaining_controllers)
    }

    pub fn accounts(&self) -> impl Iterator<Item = &'a Account> {
        self.controllers().filter_map(|controller| self.cluster.account(&controller.user))
    }

    /// Whether this user runs one of Kubernetes' own controllers that hold it.
    pub(super) fn is_built_in_controller(&self, user: &str) -> bool {
        self.finalizers
            .iter()
            .filter_map(|pending| pending.known)
            .any(|known| known.built_in && known.is_managed_by(user))
    }

    pub(super) fn is_managed_by(&self, user: &str) -> bool {
        self.controllers().any(|controller| controller.user == user)
    }

    /// Some finalizer holds it that no controller is shown for, or its finalizers are not shown.
    pub(super) fn has_unknown_controller(&self) -> bool {
        self.object.uid.is_none()
            || self.foreign_finalizers().any(|pending| pending.controllers.is_empty() || pending.is_guess)
    }

    /// Whether it is a pod that waits for its kubelet to stop it.
    pub fn awaits_kubelet(&self) -> bool {
        self.deletion.mark.grace_seconds > 0
    }
}

impl Moment<'_> {
    /// When a deletion passes, or passed, its SLO.
    pub fn overdue_at(&self, key: &ObjectKey, deletion: &Deletion) -> Time {
        deletion.due + self.settings.slo(key, &deletion.held_by)
    }

    /// Whether the object is terminating, and has passed its SLO.
    pub fn is_overdue(&self, object: &Object) -> bool {
        object.deletion.as_ref().is_some_and(|deletion| self.overdue_at(&object.key, deletion) <= self.now)
    }
}

impl PendingFinalizer<'_> {
    pub fn is_built_in(&self) -> bool {
        self.known.is_some_and(|known| known.built_in)
    }

    /// Whether all that it does is wait for other objects to stop using this one.
    pub fn waits_for_users(&self) -> bool {
        self.known.map_or_else(|| products::says_in_use(&self.finalizer.name), |known| known.in_use)
    }

    pub fn may_be_out_of_sight(&self) -> bool {
        self.known.is_some_and(|known| known.out_of_sight)
    }

    pub(super) fn live_heirs(&self) -> impl Iterator<Item = &FinalizerController> {
        self.heirs.iter().filter(|(_, liveness)| matches!(liveness, Liveness::Alive(_))).map(|(heir, _)| heir)
    }

    /// A sentence, with a space before it, if the finalizer is where people would not look for it.
    pub fn where_it_is(&self) -> String {
        if !self.finalizer.in_spec || self.is_built_in() {
            return String::new();
        }
        format!(
            " {} is in spec.finalizers, which no edit or patch changes. Only a PUT to the namespace's /finalize \
             subresource removes it.",
            self.finalizer.name
        )
    }

    pub fn cite_addition(&self, key: &ObjectKey) -> Option<Evidence> {
        let name = &self.finalizer.name;
        match &self.finalizer.origin {
            Origin::Added { request, .. } => {
                Some(request.cite_deed(
                    format!("added the finalizer {name} to {key}"),
                    format!("{key} has the finalizer {name}"),
                ))
            }
            Origin::WithObject | Origin::Unknown => None,
        }
    }

    pub fn live_controller(&self) -> Option<&FinalizerController> {
        let mut all = self.controllers.iter();
        all.find(|(_, liveness)| matches!(liveness, Liveness::Alive(_))).map(|(controller, _)| controller)
    }

    /// Its controllers, but for those that have no pod left.
    pub fn remaining_controllers(&self) -> impl Iterator<Item = &FinalizerController> {
        let has_pod = |liveness: &Liveness<'_>| !matches!(liveness, Liveness::Absent(Absence::NoPod { .. }));
        self.controllers.iter().filter(move |(_, liveness)| has_pod(liveness)).map(|(controller, _)| controller)
    }

    /// A sentence on the price of forcing it off.
    pub fn cost_of_forcing(&self) -> String {
        let leaks = self.known.map_or("whatever it was meant to clean up", |known| &known.leaks);
        format!("Forcing the finalizer off would leave behind {leaks}.{}", self.where_it_is())
    }
}
