//! Reads an object's body as an [`ObjectState`].

use thin_vec::ThinVec;

use super::call::{Call, shared_key};
use super::detail::Body;
use super::{conditions, detail, relations};
use crate::audit::{Json, Layout, quota_readers};
use crate::model::{DeletionMark, Detail, ObjectState, Owner, Resource, Uid};

const OBJECT: Layout<4, 5> =
    Layout::new(["kind", "metadata", "spec", "status"], ["kind", "apiVersion", "metadata", "spec", "status"]);
#[rustfmt::skip]
const METADATA: Layout<10, 14> = Layout::new(
    [
        "name", "uid", "resourceVersion", "deletionTimestamp", "deletionGracePeriodSeconds", "labels", "annotations",
        "ownerReferences", "finalizers", "managedFields",
    ],
    [
        "name", "generateName", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp",
        "deletionTimestamp", "deletionGracePeriodSeconds", "labels", "annotations", "ownerReferences", "finalizers",
        "managedFields",
    ],
);
const OWNER: Layout<2, 6> = Layout::new(
    ["uid", "blockOwnerDeletion"],
    ["apiVersion", "kind", "name", "uid", "controller", "blockOwnerDeletion"],
);

/// Returns `None` if the response is not an object, as with a `Status` or an empty `Table`.
pub fn read(call: &Call<'_>, body: Json<'_>) -> Option<ObjectState> {
    read_object(&call.resource, &call.namespace, body)
}

pub fn read_object(resource: &Resource, namespace: &str, mut body: Json<'_>) -> Option<ObjectState> {
    let [kind, metadata, spec, status] = loop {
        let parts @ [kind, ..] = body.pick_from(&OBJECT);
        if kind.str() != "Table" {
            break parts;
        }
        body = body.get("rows").items().next()?.get("object");
    };
    let kind = kind.term();
    let [name, uid, version, due, grace, labels, annotations, references, finalizers, managed_fields] =
        metadata.pick_from(&METADATA);
    let name = name.str();
    if name.is_empty() {
        return None;
    }
    let key = shared_key(resource, namespace, &name);
    let mark = due.time().map(|due| DeletionMark { due, grace_seconds: grace.integer().unwrap_or(0) });
    let is_whole = kind != "PartialObjectMetadata";
    let parts = Body { key: &key, whole: body, annotations, managed_fields, labels, references, spec, status };
    let finalizers = finalizers.texts();
    let relations = relations::read(&parts, &finalizers);
    let detail = is_whole.then(|| {
        let mut detail = detail::read(&parts);
        if let Some(Detail::Namespace(namespace)) = &mut detail {
            namespace.declaration = quota_readers::read(&key, body).map(Box::new);
        }
        detail.or_else(|| Some(Detail::Declaration(Box::new(quota_readers::read(&key, body)?))))
    });
    Some(ObjectState {
        kind: if is_whole { kind } else { Default::default() },
        uid: self::uid(uid),
        version: version.str().parse().ok(),
        mark,
        finalizers: if finalizers.is_empty() { ThinVec::new() } else { finalizers.into() },
        owners: owners(references),
        report: mark.and_then(|mark| conditions::report(&parts, mark)).map(Box::new),
        relations,
        detail: detail.map(|detail| detail.unwrap_or(Detail::Plain)),
        key,
    })
}

pub fn uid(json: Json<'_>) -> Option<Uid> {
    let text = json.str();
    (!text.is_empty()).then(|| Uid::of(&text))
}

pub fn owners(references: Json<'_>) -> ThinVec<Owner> {
    if !references.exists() {
        return ThinVec::new();
    }
    let owner = |reference: Json<'_>| {
        let [id, blocks] = reference.pick_from(&OWNER);
        Some(Owner { uid: uid(id)?, blocks: blocks.is_true() })
    };
    // An object nearly always has one owner. Collecting would make room for four, and the list lives as long as the
    // object does.
    let mut owners = ThinVec::with_capacity(1);
    owners.extend(references.items().filter_map(owner));
    owners
}
