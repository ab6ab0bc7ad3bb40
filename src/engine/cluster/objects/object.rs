//! One object, as far as the log has shown it.

use std::sync::Arc;

use thin_vec::ThinVec;

use crate::engine::cluster::{Deletion, FailedRequest, FinalizerController, ForcedRemoval};
use crate::model::settings::Pattern;
use crate::model::{
    Agent, Amounts, Charge, Declaration, DeleteOptions, DeletionRole, Deployer, Detail, Evidence, Hold, HoldKind, Job,
    Namespace, ObjectKey, ObjectState, Owner, Phase, Pod, Quota, Reference, Relations, Request, RequisiteKind,
    Resource, Text, Time, Uid, Verb,
};
use crate::products::{self, KnownFinalizer};

/// A large cluster has a quarter of a million of these, so each list or rare part takes one word.
#[derive(Clone)]
pub struct Object {
    pub key: ObjectKey,
    /// This is `None` until a body has been seen.
    pub uid: Option<Uid>,
    pub version: Option<u64>,
    /// The first request that showed it: its creation, unless it is older than the log.
    pub first: Arc<Request>,
    pub last_write: Arc<Request>,
    /// The last time that it surely existed.
    pub last_seen: Time,
    /// Since when it is probably gone. Until it is seen again, it counts as gone.
    pub presumed_gone: Option<Time>,
    pub finalizers: ThinVec<Finalizer>,
    pub owners: ThinVec<Owner>,
    pub detail: Option<Detail>,
    pub deletion: Option<Box<Deletion>>,
    pub(super) extras: Option<Box<Extras>>,
}

/// What few objects have.
#[derive(Clone)]
pub struct Extras {
    /// The last write that may have removed a finalizer, and whose response was not logged.
    pub unseen_edit: Option<Arc<Request>>,
    /// Failed requests that stand between it and its end.
    pub failures: Vec<FailedRequest>,
    /// A finalizer was taken off it while it was not being deleted, and has not been put back.
    pub stripped: Option<Box<ForcedRemoval>>,
    /// A quota or a LimitRange keeps the last change to its namespace before it was created.
    pub follows: Option<Arc<Request>>,
    /// A quota or a LimitRange also keeps when its creator last updated it.
    pub renewed: Option<Time>,
    pub relations: Option<Box<Relations>>,
    /// A pod keeps the report that showed its containers' latest exit.
    pub last_exit: Option<Arc<Request>>,
    /// A workload keeps the request that last took all its replicas away.
    pub scaled_down: Option<Arc<Request>>,
    /// A claim keeps when a pod that mounted it last went.
    pub unmounted: Option<Time>,
    /// A workload that was scaled down keeps the request that gave it replicas again.
    pub scaled_up: Option<Arc<Request>>,
    /// What may be the root of a finding keeps the last update that was not of its status, nor by the control plane.
    pub last_edit: Option<Arc<Request>>,
}

impl Extras {
    const NONE: Self = Self {
        unseen_edit: None,
        failures: Vec::new(),
        stripped: None,
        follows: None,
        renewed: None,
        relations: None,
        last_exit: None,
        scaled_down: None,
        unmounted: None,
        scaled_up: None,
        last_edit: None,
    };
}

#[derive(Clone)]
pub struct Finalizer {
    pub name: Text,
    /// It is in a Namespace's `spec.finalizers`.
    pub in_spec: bool,
    pub origin: Origin,
    pub appeared: Appearance,
    /// Its origin, should an earlier version without it yet be logged.
    pub presumed: Option<Origin>,
}

/// The versions of an object between which it got a finalizer, as far as they have been seen.
#[derive(Clone, Copy, Default)]
pub struct Appearance {
    pub last_version_without: Option<u64>,
    pub first_version_with: Option<u64>,
}

impl Finalizer {
    pub fn of_unknown_origin(name: Text) -> Self {
        Self { name, in_spec: false, origin: Origin::Unknown, appeared: Appearance::default(), presumed: None }
    }

    /// What its product says of it on this object.
    pub fn known(&self, object: &ObjectKey) -> Option<&'static KnownFinalizer> {
        // The namespace controller empties `spec.finalizers`, and never looks at `metadata.finalizers`.
        let is_outside_spec = self.name == "kubernetes" && !self.in_spec && object.is(&Resource::NAMESPACES);
        products::all().finalizer(&self.name, &object.resource).filter(|known| !(known.built_in && is_outside_spec))
    }

    /// Whether one of Kubernetes' own controllers removes it from this object.
    pub fn is_built_in(&self, object: &ObjectKey) -> bool {
        self.known(object).is_some_and(|known| known.built_in)
    }

    /// A delete's policy should have added it, but no response has shown it.
    pub fn is_predicted(&self) -> bool {
        self.appeared.first_version_with.is_none() && DeleteOptions::is_policy_finalizer(&self.name)
    }
}

#[derive(Clone)]
pub enum Origin {
    WithObject,
    /// It is not `certain` if the log skipped a write, which might have been the one that added it.
    Added {
        by: Box<FinalizerController>,
        request: Arc<Request>,
        certain: bool,
    },
    Unknown,
}

impl Object {
    pub fn new(key: ObjectKey, request: &Arc<Request>) -> Self {
        Self {
            key,
            uid: None,
            version: None,
            first: request.clone(),
            last_write: request.clone(),
            last_seen: request.at,
            presumed_gone: None,
            finalizers: ThinVec::new(),
            owners: ThinVec::new(),
            detail: None,
            deletion: None,
            extras: None,
        }
    }

    pub fn extras(&self) -> &Extras {
        self.extras.as_deref().unwrap_or(const { &Extras::NONE })
    }

    pub fn extras_mut(&mut self) -> &mut Extras {
        self.extras.get_or_insert_with(|| Box::new(Extras::NONE))
    }

    pub fn drop_failures(&mut self, is_over: impl Fn(&FailedRequest) -> bool) {
        if let Some(extras) = &mut self.extras {
            extras.failures.retain(|failure| !is_over(failure));
        }
    }

    pub fn drop_forced_removal(&mut self, is_over: impl Fn(&ForcedRemoval) -> bool) {
        self.extras
            .iter_mut()
            .for_each(|extras| drop(extras.stripped.take_if(|forced_removal| is_over(forced_removal))));
    }

    pub fn creation(&self) -> Option<&Arc<Request>> {
        // An eviction is a create too, but of nothing.
        let is_eviction = self.deletion.as_ref().is_some_and(|deletion| deletion.first_seen.is(&self.first));
        (self.first.verb == Verb::Create && !is_eviction).then_some(&self.first)
    }

    pub fn pod(&self) -> Option<&Pod> {
        if let Some(Detail::Pod(pod)) = &self.detail { Some(pod) } else { None }
    }

    pub fn job(&self) -> Option<&Job> {
        if let Some(Detail::Job(job)) = &self.detail { Some(job) } else { None }
    }

    pub fn quota(&self) -> Option<&Quota> {
        if let Some(Detail::Quota(quota)) = &self.detail { Some(quota) } else { None }
    }

    /// What a quota's status has as used, of the resources that are in `amounts`.
    pub fn cite_usage(&self, amounts: &Amounts) -> Evidence {
        let used = |name: &Text| Some((name.clone(), self.quota()?.used.get(name)?));
        let used: Amounts = amounts.names().filter_map(used).collect();
        let figures = if used.is_empty() { "nothing".to_owned() } else { used.to_string() };
        self.last_write.cite(format!("the status of {} has {figures} as used", self.key))
    }

    pub fn namespace(&self) -> Option<&Namespace> {
        if let Some(Detail::Namespace(namespace)) = &self.detail { Some(namespace) } else { None }
    }

    pub fn declaration(&self) -> Option<&Declaration> {
        match self.detail.as_ref()? {
            Detail::Declaration(declaration) => Some(declaration),
            Detail::Namespace(namespace) => namespace.declaration.as_deref(),
            _ => None,
        }
    }

    pub fn charge(&self) -> Option<&Arc<Charge>> {
        match self.detail.as_ref()? {
            Detail::Pod(pod) => Some(&pod.charge),
            Detail::Service { charge, .. } | Detail::Claim(charge) => Some(charge),
            _ => None,
        }
    }

    /// A pod that is still counted by `count/pods`, but no longer by `pods` or for compute.
    pub fn is_spent(&self) -> bool {
        self.pod().is_some_and(|pod| pod.phase == Phase::Finished)
            || self.deletion.as_ref().is_some_and(|deletion| deletion.is_past_charging)
    }

    /// What a pod's token ties its requests to: its controller, or the pod itself.
    pub fn workload(&self) -> Option<&ObjectKey> {
        self.pod().map(|pod| pod.workload.as_ref().unwrap_or(&self.key))
    }

    /// It is terminating with no grace period, so any write that removes its last finalizer ends it.
    pub fn waits_only_for_finalizers(&self) -> bool {
        self.deletion.as_ref().is_some_and(|deletion| deletion.mark.grace_seconds <= 0)
    }

    pub fn finalizer_names(&self) -> Vec<Text> {
        self.finalizers.iter().map(|finalizer| finalizer.name.clone()).collect()
    }

    pub fn has_finalizer_like(&self, pattern: &Pattern) -> bool {
        self.finalizers.iter().any(|finalizer| pattern.matches(&finalizer.name))
    }

    /// Whether a request that names it by name alone can have meant this incarnation.
    pub fn predates(&self, request: &Request) -> bool {
        self.first.began <= request.began
    }

    /// Whether a request began before its last event ended, so that either may have come first.
    pub fn overlaps(&self, request: &Request) -> bool {
        request.began < self.last_seen
    }

    pub fn note_seen(&mut self, request: &Request) {
        self.last_seen = self.last_seen.max(request.at);
        self.presumed_gone = self.presumed_gone.filter(|since| request.began < *since);
    }

    pub fn note_warning(&mut self, request: &Arc<Request>, message: Text) {
        if let Some(deletion) = &mut self.deletion {
            deletion.note_warning(request, message);
        }
    }

    /// Takes on the newest state that a response has shown.
    pub fn absorb(
        &mut self,
        state: Box<ObjectState>,
        finalizers: Vec<Finalizer>,
        request: &Arc<Request>,
        is_status: bool,
    ) {
        self.finalizers = if finalizers.is_empty() { ThinVec::new() } else { finalizers.into() };
        self.note_seen(request);
        if request.verb != Verb::Read {
            self.last_write = request.clone();
            self.drop_failures(|failure| failure.is_overcome_by(&state.key, request, is_status));
        }
        if request.verb == Verb::Update && self.key.sets_limits() && request.actor.user == self.first.actor.user {
            self.extras_mut().renewed = Some(request.began);
        }
        // A deletion cannot be undone, so a response without a mark is only older than it looks.
        if let Some(mark) = state.mark {
            let deletion = self.deletion.get_or_insert_with(|| Box::new(Deletion::new(mark, request)));
            deletion.due = if deletion.is_predicted { mark.due } else { deletion.due.min(mark.due) };
            deletion.mark = mark;
            deletion.is_predicted = false;
            deletion.note_request(request);
            deletion.note_holders(&self.finalizers);
            deletion.note_report(&state, request);
        }
        self.uid = state.uid.or(self.uid);
        self.version = state.version;
        self.owners = state.owners;
        let was_scaled_down = self.hold(HoldKind::ScaledDown).is_some();
        self.absorb_relations(state.relations, state.detail.is_some());
        if !was_scaled_down
            && request.verb == Verb::Update
            && !is_status
            && self.detail.is_some()
            && self.hold(HoldKind::ScaledDown).is_some()
            && !request.actor.is_controller_manager()
        {
            self.extras_mut().scaled_down = Some(request.clone());
        }
        if let Some(Detail::Pod(pod)) = &state.detail
            && self.shows_new_exit(pod)
        {
            self.extras_mut().last_exit = Some(request.clone());
        }
        self.absorb_detail(state.detail);
        if request.verb == Verb::Update && !is_status && self.keeps_edits() {
            self.note_edit(request, was_scaled_down && self.hold(HoldKind::ScaledDown).is_none());
        }
    }

    /// Pods and plain objects are most of a cluster, and an edit of one is seldom what ends an incident.
    fn keeps_edits(&self) -> bool {
        match self.detail {
            Some(Detail::Pod(_)) => false,
            None | Some(Detail::Plain) => {
                self.role().is_some()
                    || [&Resource::DEPLOYMENTS, &Resource::ROLES]
                        .iter()
                        .any(|kind| kind.group == self.key.resource.group)
            }
            Some(_) => true,
        }
    }

    fn note_edit(&mut self, request: &Arc<Request>, is_scaled_up: bool) {
        if request.actor.agent == Agent::ControlPlane || request.actor.is_node() {
            return;
        }
        let extras = self.extras_mut();
        extras.last_edit = Some(request.clone());
        if is_scaled_up {
            extras.scaled_up = Some(request.clone());
        }
    }

    /// Its `scale` subresource was set to one replica or more.
    pub fn note_scaled(&mut self, request: &Arc<Request>) {
        let Extras { scaled_down, scaled_up, .. } = self.extras();
        let was_at_zero = scaled_down.as_ref().map(|down| down.at) > scaled_up.as_ref().map(|up| up.at);
        self.note_edit(request, was_at_zero);
    }

    fn shows_new_exit(&self, pod: &Pod) -> bool {
        let Some(after) = &pod.containers else { return false };
        match self.pod().and_then(|known| known.containers.as_ref()) {
            Some(before) if before.down.is_some() => after.down.is_some() && after.restarts > before.restarts,
            Some(before) => after.down.is_some() || after.restarts > before.restarts,
            None => after.down.is_some() || self.pod().is_some(),
        }
    }

    /// A response may lack the spec, and a policy may leave `managedFields` out, so neither erases what is known.
    fn absorb_relations(&mut self, shown: Option<Box<Relations>>, is_whole: bool) {
        if shown.is_none() && self.relations().is_none() {
            return;
        }
        let (mut shown, known) = (shown.unwrap_or_default(), self.extras_mut().relations.take().unwrap_or_default());
        if shown.field_managers.is_empty() {
            shown.field_managers = known.field_managers;
        }
        if !is_whole {
            (shown.uses, shown.used_by, shown.role) = (known.uses, known.used_by, known.role);
            shown.requisites = known.requisites;
            // Annotations are in the metadata, and any other hold may come from the spec.
            shown.holds.retain(|hold| hold.kind == HoldKind::DeployerConfirmation);
            shown.holds.extend(known.holds.into_iter().filter(|hold| hold.kind != HoldKind::DeployerConfirmation));
        }
        self.extras_mut().relations = Some(shown);
    }

    pub fn relations(&self) -> Option<&Relations> {
        self.extras().relations.as_deref()
    }

    pub fn role(&self) -> Option<&DeletionRole> {
        self.relations()?.role.as_deref()
    }

    pub fn holds(&self) -> &[Hold] {
        self.relations().map_or(&[], |relations| &relations.holds)
    }

    pub fn hold(&self, kind: HoldKind) -> Option<&Hold> {
        self.holds().iter().find(|hold| hold.kind == kind)
    }

    /// The objects that it needs in this way.
    pub fn requisites(&self, kind: RequisiteKind) -> impl Iterator<Item = &Reference> {
        let all = self.relations().into_iter().flat_map(|relations| &relations.requisites);
        all.filter(move |requisite| requisite.kind == kind).map(|requisite| &requisite.object)
    }

    pub fn deployer(&self) -> Option<&Deployer> {
        if let DeletionRole::Deployer(deployer) = self.role()? { Some(deployer) } else { None }
    }

    /// Whether it is a Service that asks for a load balancer, and has not been given one.
    pub fn lacks_address(&self) -> bool {
        matches!(self.role(), Some(DeletionRole::Service { lacks_address: true, .. }))
    }

    pub fn chart_release(&self) -> Option<Uid> {
        self.relations()?.chart_release
    }

    /// Whether its deployer is told to leave it behind.
    pub fn is_kept(&self) -> bool {
        self.relations().is_some_and(|relations| relations.is_kept)
    }

    /// The deployer that it belongs to.
    pub fn release(&self) -> Option<&ObjectKey> {
        self.relations()?.release.as_ref()
    }

    /// The name under which `managedFields` has this finalizer.
    pub fn field_manager(&self, finalizer: &str) -> Option<&Text> {
        self.relations()?.field_managers.iter().find(|(name, _)| name == finalizer).map(|(_, manager)| manager)
    }

    fn absorb_detail(&mut self, mut detail: Option<Detail>) {
        // A binding changes the pod without showing it, and may be logged before the response that it follows.
        if let (Some(Detail::Pod(new)), Some(old)) = (&mut detail, self.pod())
            && new.node.is_empty()
        {
            new.node = old.node.clone();
        }
        if detail.is_some() {
            self.detail = detail;
        }
    }
}
