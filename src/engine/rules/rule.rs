//! What a rule declares, and what it may look at.

use std::collections::BTreeSet;

use super::{RuleIndex, Tracker};
use crate::engine::cluster::Cluster;
use crate::engine::diagnosis::Diagnoses;
use crate::engine::pools::Scans;
use crate::model::settings::Settings;
use crate::model::{
    Amounts, Cause, Confidence, Duration, Finding, FindingKind, GroupKey, History, Map, ObjectKey, Remedy, Resource,
    Text, Time,
};

pub struct Rule {
    /// Stored state refers to the rule by this, so it never changes.
    pub id: &'static str,
    pub kind: FindingKind,
    /// The changes that have it check an object. Where two name the same object, the later one gives the time.
    pub triggers: &'static [Trigger],
    pub needs: Needs,
    /// What is wrong with an object that is not yet a finding, as in "quota team/a ...".
    pub pending: &'static str,
    /// This is cheap, since it runs on every trigger.
    pub check: fn(&RuleContext<'_>, &ObjectKey) -> Option<Candidate>,
    /// This follows chains and writes prose. It runs only for a candidate that has lasted long enough.
    pub describe: fn(&RuleContext<'_>, &ObjectKey) -> Option<Finding>,
    pub tracking: Tracking,
}

/// A change, and the objects to check after it.
pub enum Trigger {
    /// An object that is or was terminating, belongs to a quota system or lost a finalizer by force has changed.
    Object,
    /// What a namespace holds, uses or allows has changed. Its objects of this resource are checked.
    Namespace(Resource),
    /// The same, for only those quotas that have refused someone. Most never do.
    RefusingQuotas,
    /// The figures of a pool, or of one of its reservations, may have changed.
    Pool,
    /// A Node, or what any namespace holds or allows, has changed. The pool of the nodes is checked.
    Nodes,
    /// A queue or a namespace with stopped Workloads has changed. Those Workloads are checked.
    StoppedWorkloads,
    /// A namespace's [`RuleContext::holding_quota`] has changed. Its objects of this resource are checked.
    HeldQuota(Resource),
}

/// What the log must show for a rule to be believed, besides having no gap after [`Candidate::rests_on`].
pub enum Needs {
    Nothing,
    /// The writes of Kubernetes' own controllers, which would show the candidate ending.
    ControllerWrites,
    /// The same, unless this finds other evidence that the candidate still held at the given time.
    ControllerWritesUnless(fn(&RuleContext<'_>, &ObjectKey, Time) -> bool),
}

/// How the tracker treats a rule's findings.
pub struct Tracking {
    /// A candidate that began after the open finding was due is about another object of the same name.
    pub reopens: bool,
    /// A finding that ends this soon was undone by an event that was logged out of turn, so it never held.
    pub withdrawn_within: Option<Duration>,
    /// Whether the finding's object belongs in [`RuleContext::holding_quota`].
    pub holds_quota: Option<fn(&Finding) -> bool>,
    /// For a check that is costly at present, the period in which it runs at most twice.
    pub throttle: fn(&RuleContext<'_>, &ObjectKey) -> Option<Duration>,
}

impl Tracking {
    pub const USUAL: Self = Self { reopens: false, withdrawn_within: None, holds_quota: None, throttle: |_, _| None };
}

/// Something that holds now, and is a finding if it lasts.
pub struct Candidate {
    /// This is `None` if it began when it was first noticed.
    pub since: Option<Time>,
    pub must_last: Duration,
    /// The candidate is not believed if the log has a gap after this.
    pub rests_on: Time,
    /// It does not open until the API server has been asked about the object.
    pub awaits_live_read: bool,
    /// The evidence is too little to open a finding, and gives no ground to resolve an open one.
    pub is_unproven: bool,
}

impl Candidate {
    pub fn new(since: Option<Time>, must_last: Duration, rests_on: Time) -> Self {
        Self { since, must_last, rests_on, awaits_live_read: false, is_unproven: false }
    }
}

/// All that a rule may look at.
pub struct RuleContext<'a> {
    pub cluster: &'a Cluster,
    pub settings: &'a Settings,
    pub now: Time,
    pub diagnoses: &'a Diagnoses<'a>,
    /// What the rules share in one tick.
    pub scans: &'a Scans,
    /// By namespace, the objects of open findings whose charges to a quota are phantoms.
    pub holding_quota: &'a Map<Text, BTreeSet<ObjectKey>>,
    /// Someone answers the engine's questions about overdue objects.
    pub has_live_reads: bool,
    pub(super) tracker: &'a Tracker,
}

impl RuleContext<'_> {
    /// Whether the rule with this id has an open finding on the object. Earlier rules have run in this tick already.
    pub fn has_open(&self, rule: &str, key: &ObjectKey) -> bool {
        let mut states = RuleIndex::all()
            .filter(|index| index.rule().id == rule)
            .filter_map(|index| self.tracker.states.get(&(index, key.clone())));
        states.any(|state| state.finding.is_some())
    }
}

impl Needs {
    /// Whether a log that lacks its controllers' writes still shows that the candidate held at `due`.
    pub fn is_met_without_controllers(&self, context: &RuleContext<'_>, key: &ObjectKey, due: Time) -> bool {
        match self {
            Self::Nothing => true,
            Self::ControllerWrites => false,
            Self::ControllerWritesUnless(is_shown) => is_shown(context, key, due),
        }
    }
}

/// A finding that stands alone and is its own root. The tracker fills in `since`.
pub fn finding(kind: FindingKind, cause: Cause, object: &ObjectKey, summary: String, remedy: Remedy) -> Finding {
    Finding {
        kind,
        cause,
        object: object.clone(),
        roots: vec![object.clone()],
        waits_on: Vec::new(),
        amounts: Amounts::default(),
        denials: 0,
        since: Time::MIN,
        until: None,
        dismissed: None,
        dismissed_by: None,
        confidence: Confidence::Observed,
        summary,
        brief: None,
        remedy,
        evidence: Vec::new(),
        group: GroupKey::Object,
        history: History::default(),
    }
}
