//! What an audit event or a listing says.

use serde::{Deserialize, Serialize};

use super::{Amounts, Hook, LiveDiagnosis, ObjectKey, ObjectState, Phase, Reference, Request, Resource, Time, Uid};
use crate::model::Text;

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Observation {
    pub fingerprint: u64,
    pub at: Time,
    pub content: Option<(Request, Fact)>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum Fact {
    Stored { state: ObjectState, intent: Intent, is_status: bool },
    Written { key: ObjectKey, subresource: Text, phase: Option<Phase>, is_named_post: bool },
    Removed { key: ObjectKey, uid: Option<Uid>, is_unsafe: bool },
    Deleted { key: ObjectKey, options: DeleteOptions },
    DeleteCollection(DeleteCollection),
    Bound { key: ObjectKey, uid: Option<Uid>, node: Text },
    ScaledDown { key: ObjectKey },
    Scaled { key: ObjectKey },
    Read { key: ObjectKey },
    Watch { collection: ObjectKey, stage: WatchStage, has_selector: bool },
    Missing { key: ObjectKey, has_message: bool },
    Refused(ApiError),
    Event(Option<KubeEvent>),
    Heartbeat(Holder),
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum Holder {
    Node(Text),
    ApiServer(Text),
    Other,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum Intent {
    LeavesFinalizers,
    MayEditFinalizers { base: Option<u64> },
    RemovesTestedFinalizer,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct DeleteOptions {
    pub grace_seconds: Option<i64>,
    pub finalizer: Option<Text>,
    pub is_background: bool,
    pub hides_success: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct DeleteCollection {
    pub collection: ObjectKey,
    pub options: DeleteOptions,
    pub items: Option<Vec<ObjectState>>,
    pub has_selector: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ApiError {
    pub target: ObjectKey,
    pub is_status: bool,
    pub reason: ErrorReason,
    pub message: Text,
    pub owners: Vec<Uid>,
    pub job: Option<ObjectKey>,
    pub is_apply: bool,
    pub hook: Option<Hook>,
    pub release: Option<ObjectKey>,
    #[serde(default)]
    pub asker: Option<Reference>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum ErrorReason {
    Quota {
        name: Text,
        requested: Amounts,
        used: Amounts,
        limited: Amounts,
    },
    WebhookUnreachable {
        webhook: Text,
    },
    ConversionFailed,
    WebhookDenied {
        webhook: Text,
    },
    PolicyDenied {
        policy: Text,
    },
    MutatingPolicyDenied {
        policy: Text,
    },
    InvalidAfterMutation {
        configuration: Text,
        is_same_field: bool,
    },
    DisruptionBudget {
        name: Text,
    },
    NamespaceMissing,
    Rejected,
    Unauthorized,
    NamespaceTerminating,
    #[default]
    Failed,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum KubeEvent {
    Warning { about: Uid, subject: Reference, message: Text },
    LoadBalancerDeleted { service: ObjectKey, uid: Uid },
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Listing {
    pub at: Time,
    pub resource: Resource,
    pub items: Vec<Listed>,
    pub unchanged: Vec<ObjectKey>,
    pub scope: ListingScope,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Listed {
    pub state: ObjectState,
    pub created: Option<Time>,
    #[serde(default)]
    pub refusals: Vec<QuotedRefusal>,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum ListingScope {
    #[default]
    Part,
    Whole,
    Exact,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum ExistenceCheck {
    Inspected(ObjectState, LiveDiagnosis),
    Present { uid: Option<Uid>, at: Time },
    Absent { at: Time },
    Unanswered,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub enum WatchStage {
    Started,
    Ended,
}

#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct QuotedRefusal {
    pub asker: Reference,
    pub first: Time,
    pub last: Time,
    pub count: u64,
    pub message: Text,
    pub reason: ErrorReason,
}
