//! What one audit event means. Observations hold no bodies, and are all that the engine ever sees.

use std::sync::Arc;

use super::{Amounts, AuditId, Hook, ObjectKey, ObjectState, Phase, Reference, SharedActor, Text, Time, Uid};

#[derive(Clone, Debug)]
pub struct Observation {
    /// This is the same for every copy of one stage of one request, and for nothing else.
    pub fingerprint: u64,
    /// `stageTimestamp`.
    pub at: Time,
    /// This is `None` for an event that only moves the clock.
    pub content: Option<(Arc<Request>, Fact)>,
}

impl Observation {
    /// The request and its object, if this is a successful write to one object.
    pub fn write(&self) -> Option<(&Request, &ObjectKey)> {
        let (request, fact) = self.content.as_ref()?;
        let is_write =
            matches!(fact, Fact::Stored { .. } | Fact::Written { .. } | Fact::Removed { .. } | Fact::Deleted { .. });
        Some((request, fact.target().filter(|_| is_write && request.verb != Verb::Read)?))
    }
}

/// Who did something, and when. State keeps these to cite as evidence.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub audit_id: AuditId,
    /// An event is logged when its request ends, so it can follow events that it caused. This time does not.
    pub began: Time,
    pub at: Time,
    pub verb: Verb,
    pub actor: SharedActor,
}

impl Request {
    /// Clients may choose their own auditID, so that alone does not tell.
    pub fn is(&self, other: &Self) -> bool {
        self.at == other.at && self.audit_id == other.audit_id
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Read,
    Create,
    Update,
    Delete,
}

#[derive(Clone, Debug)]
pub enum Fact {
    /// A write whose response shows the object. A delete may have left it marked, or removed it.
    Stored {
        state: Box<ObjectState>,
        intent: Intent,
        is_status: bool,
    },
    /// A write whose response was not logged. `phase` is what a kubelet's patch set.
    Written {
        key: ObjectKey,
        subresource: Text,
        phase: Option<Phase>,
        /// It was a POST whose object the API server named, which it cannot do for an aggregated API.
        is_named_post: bool,
    },
    /// A delete that answered `Success`.
    Removed {
        key: ObjectKey,
        uid: Option<Uid>,
        /// It told the API server to ignore read errors, which skips finalizers.
        is_unsafe: bool,
    },
    /// A delete or an eviction that did not say what became of the object.
    Deleted {
        key: ObjectKey,
        options: Box<DeleteOptions>,
    },
    DeleteCollection(Box<DeleteCollection>),
    /// A pod was given a node.
    Bound {
        key: ObjectKey,
        uid: Option<Uid>,
        node: Text,
    },
    /// A workload was scaled to no replicas through its `scale` subresource.
    ScaledDown {
        key: ObjectKey,
    },
    /// It was scaled to one replica or more in the same way.
    Scaled {
        key: ObjectKey,
    },
    /// A read that succeeded. The key has no name if it was a list or a watch.
    Read {
        key: ObjectKey,
    },
    /// A program has begun or ended a watch of this collection.
    Watch {
        collection: ObjectKey,
        stage: WatchStage,
        has_selector: bool,
    },
    /// A 404 for this very object.
    Missing {
        key: ObjectKey,
        /// The log has its message, which it lacks for an aggregated API.
        has_message: bool,
    },
    Refused(Arc<ApiError>),
    /// A Kubernetes Event.
    Event(Option<Box<KubeEvent>>),
    /// A lease was renewed.
    Heartbeat(Holder),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WatchStage {
    Started,
    Ended,
}

/// Whose a lease is.
#[derive(Clone, Debug)]
pub enum Holder {
    Node(Text),
    ApiServer(Text),
    Other,
}

impl Fact {
    /// The object or collection that the request succeeded on.
    pub fn target(&self) -> Option<&ObjectKey> {
        match self {
            Self::Stored { state, .. } => Some(&state.key),
            Self::Written { key, .. } | Self::Removed { key, .. } | Self::Deleted { key, .. } | Self::Read { key } => {
                Some(key)
            }
            Self::Watch { collection, stage: WatchStage::Started, .. } => Some(collection),
            Self::DeleteCollection(delete) => Some(&delete.collection),
            _ => None,
        }
    }

    pub fn is_status_write(&self) -> bool {
        match self {
            Self::Stored { is_status, .. } => *is_status,
            Self::Written { subresource, .. } => subresource == "status",
            _ => false,
        }
    }
}

/// Whether a write can be blamed for a change of finalizers that its response shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    LeavesFinalizers,
    /// `base` is the version that an update replaced.
    MayEditFinalizers {
        base: Option<u64>,
    },
    /// A JSON patch that tests for a finalizer before it removes it, as our own remedy does.
    RemovesTestedFinalizer,
}

#[derive(Clone, Debug, Default)]
pub struct DeleteOptions {
    pub grace_seconds: Option<i64>,
    /// `orphan` or `foregroundDeletion`, if the propagation policy adds one.
    pub finalizer: Option<Text>,
    /// It asks for background propagation, which takes those two finalizers off.
    pub is_background: bool,
    /// The log would not have shown a `Success`, so the lack of one does not mean that the object was only marked.
    pub hides_success: bool,
}

impl DeleteOptions {
    /// Whether a delete's propagation policy adds this finalizer, for the garbage collector to remove.
    pub fn is_policy_finalizer(name: &str) -> bool {
        matches!(name, "foregroundDeletion" | "orphan")
    }

    pub fn sets_policy(&self) -> bool {
        self.is_background || self.finalizer.is_some()
    }

    /// The API server takes a negative grace period for one second.
    pub fn asked_grace(&self) -> Option<i64> {
        self.grace_seconds.map(|seconds| if seconds < 0 { 1 } else { seconds })
    }
}

/// A `deletecollection`, which logs nothing per item.
#[derive(Clone, Debug)]
pub struct DeleteCollection {
    pub collection: ObjectKey,
    pub options: DeleteOptions,
    /// The objects as they were before the delete, if the response was logged.
    pub items: Option<Vec<ObjectState>>,
    pub has_selector: bool,
}

/// A request that failed.
#[derive(Clone, Debug)]
pub struct ApiError {
    pub target: ObjectKey,
    pub is_status: bool,
    pub reason: ErrorReason,
    pub message: Text,
    /// The owners of what was to be created.
    pub owners: Vec<Uid>,
    /// The Job that a refused pod was for.
    pub job: Option<ObjectKey>,
    /// It was a server-side apply, which creates an object that does not exist.
    pub is_apply: bool,
    /// What the body of a refused Job or pod says of it.
    pub hook: Option<Hook>,
    pub release: Option<ObjectKey>,
    /// The object whose controller asked for what a quota has refused.
    pub asker: Option<Box<Reference>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ErrorReason {
    /// The amounts are empty if the quota wanted something else, such as limits.
    Quota {
        name: Text,
        requested: Amounts,
        used: Amounts,
        limited: Amounts,
    },
    WebhookUnreachable {
        webhook: Text,
    },
    /// The webhook that converts between a CRD's versions cannot be called.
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
    /// Validation failed after a mutating webhook had changed the object.
    InvalidAfterMutation {
        configuration: Text,
        /// The webhook's patch touches a field that the message names.
        is_same_field: bool,
    },
    /// A PodDisruptionBudget refused an eviction.
    DisruptionBudget {
        name: Text,
    },
    NamespaceMissing,
    /// Validation, or a built-in admission plugin.
    Rejected,
    Unauthorized,
    NamespaceTerminating,
    /// A conflict, a timeout or an error in storage. These come after admission, which may have charged a quota.
    Failed,
}

/// A Kubernetes Event that a rule needs.
#[derive(Clone, Debug)]
pub enum KubeEvent {
    Warning { about: Uid, subject: Reference, message: Text },
    LoadBalancerDeleted { service: ObjectKey, uid: Uid },
}
