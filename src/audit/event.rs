//! An `audit.k8s.io` event, borrowed from its record.
//!
//! The fields are those of [`Event`].
//!
//! [`Event`]: https://github.com/kubernetes/kubernetes/blob/master/staging/src/k8s.io/apiserver/pkg/apis/audit/v1/types.go

use std::borrow::Cow;

use super::envelope::cluster_name;
use super::json::{Json, JsonError, Layout};
use crate::model::{Text, Time};

/// Of the keys that are wanted, the last five are in old logs or are added by shippers.
#[rustfmt::skip]
const EVENT: Layout<19, 16> = Layout::after(
    r#"{"kind":"Event","apiVersion":"audit.k8s.io/v1""#,
    [
        "auditID", "stage", "requestURI", "verb", "user", "impersonatedUser", "userAgent", "objectRef", "responseStatus",
        "requestObject", "responseObject", "requestReceivedTimestamp", "stageTimestamp", "annotations", "timestamp",
        "cluster", "cluster_name", "openshift", "_raw",
    ],
    [
        "level", "auditID", "stage", "requestURI", "verb", "user", "impersonatedUser", "sourceIPs", "userAgent",
        "objectRef", "responseStatus", "requestObject", "responseObject", "requestReceivedTimestamp", "stageTimestamp",
        "annotations",
    ],
);

/// Why a record was skipped. Reading can always go on. No message quotes the record, which may hold a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecordError {
    #[error("not a JSON object")]
    NotJson,
    #[error(transparent)]
    Json(#[from] JsonError),
    #[error("not an audit event: it has no auditID")]
    NotAnEvent,
    #[error("the audit event has no valid {0}")]
    Lacks(&'static str),
    #[error("the audit event has no timestamp: its stageTimestamp is missing, or is not an RFC 3339 time")]
    NoTimestamp,
    #[error(
        "its StageReceivedTime has no zone, or the order of day and month is not known; \
         add `| extend StageReceivedTime = tostring(StageReceivedTime)` to the query"
    )]
    LocalTime,
    #[error("its compressed data expands too far for one record")]
    TooDense,
    #[error("longer than {0} bytes (--max-record-size)")]
    Oversized(usize),
    #[error("wrapped in more than {0} envelopes")]
    TooWrapped(u8),
    #[error("its data is not base64, or what that holds is damaged")]
    Packing,
    #[error("invalid or oversized YAML, at line {0} of this document; export the log as JSON")]
    Yaml(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Received,
    Started,
    Complete,
}

/// One audit event. The parts that not every event needs are left unparsed.
pub struct AuditEvent<'a> {
    pub id: Cow<'a, str>,
    pub stage: Stage,
    pub at: Time,
    pub verb: Cow<'a, str>,
    pub received: Json<'a>,
    pub uri: Json<'a>,
    pub user: Json<'a>,
    pub impersonated_user: Json<'a>,
    pub user_agent: Json<'a>,
    pub object_ref: Json<'a>,
    pub status: Json<'a>,
    pub request: Json<'a>,
    pub response: Json<'a>,
    pub annotations: Json<'a>,
    /// Whether a platform has rewritten the event, and dropped the request's query and the `Status` of a success.
    pub is_abridged: bool,
    /// The event itself, and its ID and its time as they are written.
    pub whole: Json<'a>,
    pub written_id: Json<'a>,
    pub written_at: Json<'a>,
    /// The name that a shipper, or OpenShift's collector, has added for the cluster.
    cluster: Option<Json<'a>>,
}

impl<'a> AuditEvent<'a> {
    pub(super) fn parse(json: Json<'a>) -> Result<Self, RecordError> {
        #[rustfmt::skip]
        let [
            id, stage, uri, verb, user, impersonated, user_agent, object_ref, status, request, response, received, at,
            annotations, old_style_time, cluster, cluster_name, openshift, splunk_text,
        ] = json.pick_from(&EVENT);
        let (written_id, id, verb) = (id, id.str(), verb.str());
        // Splunk puts some of an event's fields beside its text. Unless they are enough, the row is an envelope.
        let is_splunk_row = splunk_text.is_string();
        let refusal = |error| if is_splunk_row { RecordError::NotAnEvent } else { error };
        if id.is_empty() || (is_splunk_row && !object_ref.exists()) {
            return Err(RecordError::NotAnEvent);
        }
        if verb.is_empty() {
            return Err(refusal(RecordError::Lacks("verb")));
        }
        let written_at = if at.exists() { at } else { old_style_time };
        let at = written_at.time().ok_or_else(|| refusal(RecordError::NoTimestamp))?;
        let stage = match &*stage.str() {
            "RequestReceived" => Stage::Received,
            "ResponseStarted" => Stage::Started,
            _ => Stage::Complete,
        };
        // AKS puts a string in place of a body that is too large.
        let body = |body: Json<'a>| if body.is_string() { body.absent() } else { body };
        Ok(Self {
            id,
            stage,
            at,
            verb,
            received,
            uri,
            user,
            impersonated_user: impersonated,
            user_agent,
            object_ref,
            status,
            request: body(request),
            response: body(response),
            annotations,
            is_abridged: false,
            whole: json,
            written_id,
            written_at,
            cluster: [cluster, cluster_name, openshift.get("cluster_id")].into_iter().find(|name| name.is_string()),
        })
    }

    #[inline]
    pub(super) fn cluster(&self) -> Option<Text> {
        cluster_name(&self.cluster?.str(), [])
    }
}
