//! Reads what a request asked for from its verb and URL.
//!
//! The API server derives an event's verb and `objectRef` in [`RequestInfo`].
//!
//! [`RequestInfo`]: https://github.com/kubernetes/kubernetes/blob/master/staging/src/k8s.io/apiserver/pkg/endpoints/request/requestinfo.go

use std::borrow::Cow;
use std::cell::OnceCell;

use crate::audit::{AuditEvent, Json, Layout};
use crate::model::{ObjectKey, Recent, Resource, Verb};

const OBJECT_REF: Layout<6, 8> = Layout::new(
    ["resource", "namespace", "name", "apiGroup", "resourceVersion", "subresource"],
    ["resource", "namespace", "name", "uid", "apiGroup", "apiVersion", "resourceVersion", "subresource"],
);
const STATUS: Layout<2, 5> =
    Layout::after(r#"{"metadata":{}"#, ["message", "code"], ["status", "message", "reason", "details", "code"]);

thread_local! {
    static KEYS: Recent<ObjectKey> = Recent::new();
}

/// Requests for one object come close together. A key that they share is made once, and is quick to compare.
pub fn shared_key(resource: &Resource, namespace: &str, name: &str) -> ObjectKey {
    KEYS.with(|recent| recent.share_key(resource, namespace, name))
}

pub struct Call<'a> {
    pub event: &'a AuditEvent<'a>,
    pub verb: Verb,
    pub resource: Resource,
    pub subresource: Cow<'a, str>,
    pub namespace: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub code: i64,
    pub message: Json<'a>,
    /// The version that an update replaces.
    pub base_version: Json<'a>,
    /// The URL and where its query starts. The API server escapes each `&`, so it is decoded only if it is asked for.
    query: OnceCell<Option<(Cow<'a, str>, usize)>>,
}

impl<'a> Call<'a> {
    /// Returns `None` for a request that is about no resource, such as `/healthz`.
    #[inline]
    pub fn of(event: &'a AuditEvent<'a>) -> Option<Self> {
        let verb = match &*event.verb {
            "get" | "list" | "watch" => Verb::Read,
            "create" => Verb::Create,
            "update" | "patch" => Verb::Update,
            "delete" | "deletecollection" => Verb::Delete,
            _ => return None,
        };
        let [plural, namespace, name, group, base_version, subresource] = event.object_ref.pick_from(&OBJECT_REF);
        let resource = Resource::new(&group.str(), &plural.str());
        if resource.plural.is_empty() {
            return None;
        }
        let [message, code] = event.status.pick_from(&STATUS);
        let code = code.integer()?;
        // An apply that creates is logged as a patch.
        let verb = if verb == Verb::Update && code == 201 { Verb::Create } else { verb };
        // A Namespace is logged as being inside itself.
        let namespace = if resource == Resource::NAMESPACES { "".into() } else { namespace.str() };
        Some(Self {
            event,
            verb,
            resource,
            subresource: subresource.str(),
            namespace,
            name: name.str(),
            code,
            message,
            base_version,
            query: OnceCell::new(),
        })
    }

    pub fn key(&self) -> ObjectKey {
        self.key_of(&self.name)
    }

    pub fn collection(&self) -> ObjectKey {
        self.key_of("")
    }

    fn key_of(&self, name: &str) -> ObjectKey {
        shared_key(&self.resource, &self.namespace, name)
    }

    /// The `DeleteOptions` of a delete or an eviction.
    #[inline]
    pub fn delete_options(&self) -> Json<'a> {
        match (self.verb, &*self.subresource) {
            (Verb::Delete, _) => self.event.request,
            (Verb::Create, "eviction") => self.event.request.get("deleteOptions"),
            _ => self.event.request.absent(),
        }
    }

    /// A delete that has a body ignores its query.
    pub fn is_dry_run(&self) -> bool {
        if self.verb == Verb::Read {
            return false;
        }
        let options = self.delete_options();
        let in_options = options.exists() && options.get("dryRun").items().next().is_some();
        let has_options = self.verb == Verb::Delete && self.event.request.exists();
        in_options || (!has_options && self.query("dryRun").is_some())
    }

    pub fn has_selector(&self) -> bool {
        ["labelSelector", "fieldSelector"].iter().any(|name| self.query(name).is_some())
    }

    pub fn is_apply(&self) -> bool {
        self.event.verb == "patch" && (self.event.request.get("apiVersion").exists() || self.query("force").is_some())
    }

    /// Returns whether the response shows if the object exists now. A read that names a version may come from a stale
    /// cache.
    pub fn asks_storage_for_one(&self) -> bool {
        !self.name.is_empty()
            && matches!(&*self.subresource, "" | "status")
            && matches!(&*self.event.verb, "get" | "update" | "patch" | "delete")
            && self.query("resourceVersion").is_none()
    }

    /// Returns a query parameter that is not empty. It is still percent-encoded.
    pub fn query(&self, name: &str) -> Option<&str> {
        let query = self.query.get_or_init(|| {
            let uri = self.event.uri.str();
            memchr::memchr(b'?', uri.as_bytes()).map(|mark| (uri, mark + 1))
        });
        let query = query.as_ref().map(|(uri, start)| &uri[*start..]).filter(|query| query.contains(name))?;
        query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=').filter(|value| !value.is_empty()))
    }
}
