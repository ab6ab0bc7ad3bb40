//! The types that every other module shares.

mod actor;
mod amounts;
mod audit_id;
mod counts;
mod declaration;
mod deletion_role;
pub mod figures;
mod finding;
mod history;
mod hold;
mod interning;
mod key;
mod listing;
pub mod message_pack;
mod object_state;
mod observation;
mod preflight;
mod quantity;
pub mod quota_systems;
mod quota_use;
mod resource;
pub mod schema;
mod service_account;
pub mod settings;
pub mod snapshot;
mod stored;
mod time;
mod watch;
pub mod wording;
mod workload;

pub use actor::{Actor, Agent, PodToken, SharedActor};
pub use amounts::Amounts;
pub use audit_id::AuditId;
pub use counts::Counts;
pub use declaration::*;
pub use deletion_role::{AdmissionRule, AdmissionRules, DeletionRole, Deployer, Outage};
pub use finding::{BlindSpot, Cause, Confidence, Evidence, Finding, FindingKind, GroupKey, Likeness, Remedy};
pub use history::{EarlierCause, History};
pub use hold::{Hold, HoldKind, Requisite, RequisiteKind};
pub use interning::{Recent, capped, term};
pub use key::{ObjectKey, Uid};
pub use listing::{ExistenceCheck, Listed, Listing, ListingScope, LiveDiagnosis};
pub use object_state::{
    Charge, ContainerFaults, DeletionMark, Detail, Hook, Job, JobOutcome, Namespace, NodeTraits, ObjectState, Operator,
    Owner, Phase, Pod, Quota, Reference, Relations, Scope, Severity, StatusReport, Taint, Traits,
};
pub use observation::{
    ApiError, DeleteCollection, DeleteOptions, ErrorReason, Fact, Holder, Intent, KubeEvent, Observation, Request,
    Verb, WatchStage,
};
pub use preflight::{
    Assumption, Cascade, DeleteHook, DryRun, Forecast, Leftover, Prerequisite, Problem, Risk, RiskCause, SyncWave,
    Verdict,
};
pub use quantity::Quantity;
pub use quota_use::{HolderState, QuotaHolder, QuotaRefusal, QuotedRefusal};
pub(crate) use resource::resource;
pub use resource::{Names, Resource};
pub use service_account::ServiceAccount;
pub(crate) use stored::stored;
pub use stored::{Incompatible, Stored};
pub use time::{Duration, Time};
pub use watch::{Tie, WatchChange, WatchUpdate, WatchedItem};
pub use workload::{Obstacle, StatedResources, Workload};

/// A short immutable string. Clones are cheap, and most names fit inline.
pub type Text = smol_str::SmolStr;

/// Use this for look-ups only. Its order differs between runs, so it must never decide the order of any output.
pub type Map<K, V> = foldhash::HashMap<K, V>;
