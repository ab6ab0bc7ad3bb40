//! Findings, as users see them.

use std::fmt;

use serde::Serialize;

use super::{Amounts, History, ObjectKey, Request, Text, Time, Verb};

/// Declares an enum whose variants have fixed names in reports and metrics.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub enum $name {
            $(#[serde(rename = $text)] $variant),*
        }

        impl $name {
            pub(super) fn named(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.pad(match self {
                    $(Self::$variant => $text),*
                })
            }
        }
    };
}

named! {
    FindingKind {
        StuckDeletion = "stuck_deletion",
        PhantomReservation = "phantom_reservation",
        Overcommit = "overcommit",
        StaleQuota = "stale_quota",
        FinalizerBypassed = "finalizer_bypassed",
        QuotaRefusal = "quota_refusal",
    }
}

named! {
    /// The causes of a stuck deletion come first, from the most specific to the least.
    Cause {
        WebhookFailing = "webhook_failing",
        AdmissionDenied = "admission_denied",
        EvictionBlocked = "eviction_blocked",
        RbacDenied = "rbac_denied",
        QuotaBlockedCleanup = "quota_blocked_cleanup",
        CleanupJobFailed = "cleanup_job_failed",
        DiscoveryFailure = "discovery_failure",
        NodeUnresponsive = "node_unresponsive",
        InUse = "in_use",
        ControllerCrashing = "controller_crashing",
        ControllerGone = "controller_gone",
        DependentsRecreated = "dependents_recreated",
        WaitingOnDependents = "waiting_on_dependents",
        CleanupFailing = "cleanup_failing",
        FinalizerAbandoned = "finalizer_abandoned",
        NoController = "no_controller",
        FinalizerPending = "finalizer_pending",
        Undetermined = "undetermined",
        UnrenderedChild = "unrendered_child",
        DepartedMember = "departed_member",
        IdleReservation = "idle_reservation",
        UsageDrift = "usage_drift",
        HeldByTerminating = "held_by_terminating",
        LeakedLoadBalancer = "leaked_load_balancer",
        UsageDriven = "usage_driven",
        CarveOuts = "carve_outs",
        UsageOverHard = "usage_over_hard",
        NotEnforced = "not_enforced",
        Superseded = "superseded",
        ForcedRemoval = "forced_removal",
        ForcedNamespace = "forced_namespace",
        ResourcesUnspecified = "resources_unspecified",
        NoRoomInPool = "no_room_in_pool",
        HeldByPending = "held_by_pending",
        HeldByFinished = "held_by_finished",
        UnusedClaims = "unused_claims",
        DefaultedResources = "defaulted_resources",
        RolloutBlocked = "rollout_blocked",
        QuotaFull = "quota_full",
    }
}

named! {
    /// `Inferred` where the log lacks bodies or history that would have shown it directly.
    Confidence {
        Observed = "observed",
        Inferred = "inferred",
    }
}

impl Confidence {
    pub fn observed_if(shown: bool) -> Self {
        if shown { Self::Observed } else { Self::Inferred }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: FindingKind,
    pub cause: Cause,
    pub object: ObjectKey,
    /// The objects that someone must act on.
    pub roots: Vec<ObjectKey>,
    /// The next links on the way to the roots.
    pub waits_on: Vec<ObjectKey>,
    pub amounts: Amounts,
    /// How many requests it has made a quota refuse.
    pub denials: usize,
    pub since: Time,
    pub until: Option<Time>,
    /// Why a person closed it.
    pub dismissed: Option<Text>,
    /// Who closed it, as far as the server could tell.
    pub dismissed_by: Option<Text>,
    pub confidence: Confidence,
    pub summary: String,
    /// A few words for a list of findings that are alike, if the amounts do not say it.
    pub brief: Option<String>,
    pub remedy: Remedy,
    /// `report/tenant/findings.rs` relies on what the first one is, for each cause.
    pub evidence: Vec<Evidence>,
    pub group: GroupKey,
    pub history: History,
}

impl Finding {
    /// It records something that was done, where others describe a state that lasts.
    pub fn is_past_event(&self) -> bool {
        self.kind == FindingKind::FinalizerBypassed || self.cause == Cause::LeakedLoadBalancer
    }
}

/// A report shows findings together when their causes and their keys are equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GroupKey {
    /// The finding stands alone.
    Object,
    /// It goes with others of its resource and namespace.
    Collection(Likeness),
    /// It goes with others of its namespace.
    Namespace,
    /// It goes under each of its roots. Objects that are their own roots are grouped as a collection.
    Roots(Likeness),
}

/// What else findings must share for one summary to be true of them all.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Likeness {
    pub finalizers: Vec<Text>,
    pub user: Option<Text>,
    /// A name or a message from the log that the summary quotes.
    pub quoted: Option<Text>,
}

/// Something that the log cannot show, and what to do about that.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BlindSpot {
    pub summary: String,
    pub remedy: String,
}

/// The safe next step.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Remedy {
    /// What to do, and what it costs.
    pub advice: String,
    /// It is quoted for a POSIX shell.
    pub command: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evidence {
    #[serde(rename = "auditID")]
    pub audit_id: Text,
    pub at: Time,
    pub user: Text,
    pub note: String,
}

impl Evidence {
    /// What stands for the `auditID` and the user where a listing is the evidence.
    pub const LISTING: &'static str = "listing";

    /// Something that a listing shows to have been so at this time.
    pub fn listed(at: Time, note: impl Into<String>) -> Self {
        Self { audit_id: Self::LISTING.into(), at, user: Self::LISTING.into(), note: note.into() }
    }

    /// Whether it was read from the cluster's objects, and so has no request and no user.
    pub fn is_listed(&self) -> bool {
        self.audit_id == Self::LISTING && self.user == Self::LISTING
    }
}

impl Request {
    /// Whether it stands for the reading of a listing.
    pub fn is_listing(&self) -> bool {
        self.audit_id == Evidence::LISTING.into()
    }

    /// A listing shows how things stand and not who made them so, so it is cited with `state` in place of `deed`.
    pub fn cite_deed(&self, deed: String, state: String) -> Evidence {
        self.cite(if self.is_listing() { state } else { deed })
    }

    /// The delete of an object, or else whatever first showed that there had been one.
    pub fn cite_delete(&self, key: &ObjectKey) -> Evidence {
        self.cite(if self.verb == Verb::Delete { format!("deleted {key}") } else { format!("{key} had been deleted") })
    }

    pub fn cite_scale_down(&self, key: &ObjectKey) -> Evidence {
        self.cite_deed(format!("scaled {key} to 0"), format!("{key} has 0 replicas"))
    }

    /// The note must make sense alone, so it names its object. If this may be a listing, it gives a state.
    pub fn cite(&self, note: impl Into<String>) -> Evidence {
        let audit_id = self.audit_id.to_string().into();
        Evidence { audit_id, at: self.at, user: self.actor.user.clone(), note: note.into() }
    }
}
