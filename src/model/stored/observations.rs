//! How observations and listings are stored.

use super::stored;
use crate::model::{
    ApiError, DeleteCollection, DeleteOptions, ErrorReason, ExistenceCheck, Fact, Holder, Intent, KubeEvent, Listed,
    Listing, ListingScope, LiveDiagnosis, Observation, QuotedRefusal, WatchStage,
};

stored! { struct Observation { fingerprint, at, content } }
stored! {
    enum Fact {
        Stored { state, intent, is_status },
        Written { key, subresource, phase, is_named_post },
        Removed { key, uid, is_unsafe },
        Deleted { key, options },
        DeleteCollection(it),
        Bound { key, uid, node },
        ScaledDown { key },
        Scaled { key },
        Read { key },
        Watch { collection, stage, has_selector },
        Missing { key, has_message },
        Refused(it),
        Event(it),
        Heartbeat(it),
    }
}
stored! { enum Holder { Node(it), ApiServer(it), Other } }
stored! { enum Intent { LeavesFinalizers, MayEditFinalizers { base }, RemovesTestedFinalizer } }
stored! { enum WatchStage { Started, Ended } }
stored! { struct DeleteOptions { grace_seconds, finalizer, is_background, hides_success } }
stored! { struct DeleteCollection { collection, options, items, has_selector } }
stored! { struct ApiError { target, is_status, reason, message, owners, job, is_apply, hook, release, asker } }
stored! {
    enum ErrorReason {
        Quota { name, requested, used, limited },
        WebhookUnreachable { webhook },
        ConversionFailed,
        WebhookDenied { webhook },
        PolicyDenied { policy },
        MutatingPolicyDenied { policy },
        InvalidAfterMutation { configuration, is_same_field },
        DisruptionBudget { name },
        NamespaceMissing,
        Rejected,
        Unauthorized,
        NamespaceTerminating,
        Failed,
    }
}
stored! { enum KubeEvent { Warning { about, subject, message }, LoadBalancerDeleted { service, uid } } }
stored! { struct Listing { at, resource, items, unchanged, scope } }
stored! { struct Listed { state, created, refusals } }
stored! { enum ListingScope { Part, Whole, Exact } }
stored! { enum ExistenceCheck { Inspected(state, diagnosis), Present { uid, at }, Absent { at }, Unanswered } }
stored! {
    struct LiveDiagnosis { at, finalizers, cause, roots, waits_on, reason, remedy, evidence, is_observed, likeness }
}
stored! { struct QuotedRefusal { asker, first, last, count, message, reason } }
