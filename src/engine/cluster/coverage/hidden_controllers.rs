//! An audit policy that drops service accounts' requests. Kubernetes' controllers run as service accounts of
//! kube-system, so such a log shows deletions begin and never end.
//!
//! Silence alone proves nothing, since a short log may have no work for a controller. It takes traces of their work in
//! what others did, and no write of their own.

use crate::engine::cluster::Cluster;
use crate::model::ServiceAccount;
use crate::model::{Detail, Duration, Fact, ObjectKey, ObjectState, Request, Resource, Time, Verb};
use crate::products::is_sensitive;

/// The write that left a trace may be logged a little after it.
const OUT_OF_TURN: Duration = Duration::seconds(5);
/// A controller manager may take this long to start, and a burst of lost events is no policy.
const LASTING: Duration = Duration::minutes(2);
/// It takes this many traces that have an innocent explanation.
const ENOUGH_HINTS: u8 = 3;
const API_SERVER: &str = "system:apiserver";

#[derive(Default)]
pub struct HiddenControllers {
    /// A controller's latest write.
    pub(super) heard: Option<Time>,
    /// How many traces there have been since then, and the time of the first.
    pub(super) hints: u8,
    pub(super) first_trace: Option<Time>,
    /// When they came to be enough.
    pub(super) evident: Option<Time>,
    pub(super) is_hidden: bool,
    /// A service account outside kube-system has written since the first trace.
    pub shows_other_accounts: bool,
}

enum Trace {
    Proof,
    Hint,
}

impl HiddenControllers {
    /// The first trace, if controllers' writes are missing at present.
    pub fn since(&self) -> Option<Time> {
        self.first_trace.filter(|_| self.is_hidden)
    }

    /// Whether controllers' writes are missing at present, and have been since before `at`.
    pub fn were_hidden_at(&self, at: Time) -> bool {
        self.is_hidden && self.heard < Some(at)
    }

    /// Whether a controller may yet be heard, and leave no gap behind.
    pub fn may_be_starting(&self, now: Time) -> bool {
        self.since().is_some_and(|since| now - since <= LASTING)
    }

    /// Gives the stretch without controllers that this ends, if there was one.
    fn hear(&mut self, at: Time) -> Option<(Time, Time)> {
        let since = self.since().filter(|_| !self.may_be_starting(at));
        let gap = since.map(|since| (self.heard.unwrap_or(since), at));
        *self = Self { heard: Some(at), ..Self::default() };
        gap
    }

    fn weigh(&mut self, trace: Option<Trace>, at: Time) {
        if let Some(trace) = trace {
            self.first_trace.get_or_insert(at);
            self.hints = self.hints.saturating_add(1);
            // Where controllers have been logged before, one trace is more likely a lost event than a new policy.
            if self.hints >= ENOUGH_HINTS || (matches!(trace, Trace::Proof) && self.heard.is_none()) {
                self.evident.get_or_insert(at);
            }
        }
        let wait = if self.heard.is_some() { LASTING } else { OUT_OF_TURN };
        self.is_hidden = self.evident.is_some_and(|evident| at - evident > wait);
    }
}

impl Cluster {
    /// Call it before the fact is applied, since a trace is a difference from what was known.
    pub fn watch_for_controllers(&mut self, request: &Request, fact: &Fact) {
        let actor = &request.actor;
        // Policies often log Secrets and ConfigMaps for everybody, ahead of the rule that drops service accounts.
        let is_telling = |key: &&ObjectKey| !is_sensitive(&key.resource) && key.resource.plural != "leases";
        let written = fact.target().filter(|_| request.verb != Verb::Read).filter(is_telling);
        let is_controller_manager = actor.is_controller_manager();
        let is_controllers = |key: &ObjectKey| {
            (is_controller_manager && !key.is(&Resource::SERVICE_ACCOUNTS))
                || ServiceAccount::of_user(&actor.user).is_some_and(|account| account.namespace == "kube-system")
        };
        if written.is_some_and(is_controllers) {
            if let Some((from, to)) = self.coverage.hidden_controllers.hear(request.at) {
                self.coverage.note_gap(from, to);
            }
            return;
        }
        // It makes an account for each controller only if they are to run under their own.
        let is_enrolment = written.is_some_and(|key| key.namespace == "kube-system" && key.name != "default")
            && is_controller_manager
            && request.verb == Verb::Create;
        let trace = if is_enrolment { Some(Trace::Proof) } else { self.trace_in(request, fact) };
        let hidden = &mut self.coverage.hidden_controllers;
        hidden.weigh(trace, request.at);
        hidden.shows_other_accounts |= hidden.first_trace.is_some() && written.is_some() && actor.is_service_account();
    }

    fn trace_in(&self, request: &Request, fact: &Fact) -> Option<Trace> {
        match fact {
            Fact::Stored { state, .. } if request.verb == Verb::Create => self.ended_unseen(&state.key),
            Fact::Stored { state, is_status, .. } => {
                let is_proof = self.is_made_unseen(state, request)
                    || ((!is_status || request.actor.user == API_SERVER) && self.is_recounted_unseen(state));
                is_proof.then_some(Trace::Proof)
            }
            Fact::Missing { key, .. } => self.ended_unseen(key),
            // It may have been waiting for a node since before the log.
            Fact::Bound { key, .. } => self.objects.get_even_if_presumed_gone(key).is_none().then_some(Trace::Hint),
            _ => None,
        }
    }

    /// The trace left by an object that has turned out to be gone.
    fn ended_unseen(&self, key: &ObjectKey) -> Option<Trace> {
        self.objects.get(key).filter(|object| object.deletion.is_some() && !object.finalizers.is_empty())?;
        // Any program may have released another kind.
        Some(if key.is(&Resource::NAMESPACES) { Trace::Proof } else { Trace::Hint })
    }

    /// A kubelet reports on a workload's pod that must have been created within the log, and was not seen to be.
    fn is_made_unseen(&self, state: &ObjectState, request: &Request) -> bool {
        let (key, Some(Detail::Pod(pod))) = (&state.key, &state.detail) else { return false };
        let Some(workload) = pod.workload.as_ref().filter(|_| request.actor.is_node()) else { return false };
        if self.objects.get_even_if_presumed_gone(key).is_some() || self.tombstones.holds(state.uid, None) {
            return false;
        }
        let founded = self.objects.get(workload).and_then(|workload| workload.creation());
        self.has_whole_history(&key.namespace) || founded.is_some_and(|it| self.coverage.is_unbroken_since(it.at))
    }

    /// Only the quota controller sets a quota's enforced limits, or lowers its usage.
    fn is_recounted_unseen(&self, state: &ObjectState) -> bool {
        let Some(Detail::Quota(after)) = &state.detail else { return false };
        let known = self.objects.get(&state.key).filter(|it| it.uid == state.uid && it.version < state.version);
        known.and_then(|known| known.quota()).is_some_and(|before| {
            before.hard != after.hard
                || before.used.beside(&after.used).any(|(_, used, now)| now.unwrap_or_default() < used)
        })
    }
}
