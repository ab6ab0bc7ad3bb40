//! Reads the fields by which one object names another.
//!
//! A product's file says which fields count. For other custom resources, the [API conventions] do: `fooRef` and
//! `fooName` name a Foo.
//!
//! [API conventions]: https://github.com/kubernetes/community/blob/master/contributors/devel/sig-architecture/api-conventions.md#object-references

use std::cell::LazyCell;

use super::detail::Body;
use super::fields;
use crate::audit::Json;
use crate::model::{Reference, Relations, Requisite, RequisiteKind, Text, Uid};
use crate::products::{self, KnownRequisite};

const MAX_DEPTH: usize = 8;
const MAX_FIELDS: usize = 256;
const MAX_CREDENTIALS: usize = 4;
/// What these name is for the pods or the objects that are made from them.
const TEMPLATES: [&str; 5] = ["template", "env", "containers", "values", "manifests"];

#[derive(Default)]
pub struct References {
    pub uses: Vec<Uid>,
    pub requisites: Vec<Requisite>,
}

pub fn read(body: &Body<'_>) -> References {
    let (mut found, resource) = (References::default(), &body.key.resource);
    for reference in products::all().references_in(resource) {
        let namespace = if reference.cluster_scoped { "" } else { &body.key.namespace };
        let applies = LazyCell::new(|| fields::holds(&reference.when, body));
        fields::each(body, &reference.field, &mut |name| {
            if name.is_string() && *applies {
                found.uses.push(Relations::target(&reference.to, namespace, &name.str()));
            }
        });
    }
    if !resource.is_built_in() {
        let known = products::all().requisites().iter().filter(|known| known.from == *resource);
        found.requisites.extend(known.filter_map(|known| requisite(body, known)));
        Walk { namespace: &body.key.namespace, fields_left: MAX_FIELDS, found: &mut found }.visit("", body.spec, 0);
    }
    found.uses.truncate(Relations::MAX_USES);
    found
}

fn requisite(body: &Body<'_>, known: &KnownRequisite) -> Option<Requisite> {
    let (field, namespace) = (fields::at(body, &known.field), body.key.namespace.clone());
    let object = match &known.kind {
        Some(kind) => Reference { group: known.from.group.clone(), kind: kind.into(), namespace, name: field.text() },
        None => {
            let [group, version, kind, name] = field.pick(["apiGroup", "apiVersion", "kind", "name"]).map(Json::text);
            let group = version.split_once('/').map_or(group, |(group, _)| group.into());
            Reference { group, kind, namespace, name }
        }
    };
    (!object.name.is_empty()).then_some(Requisite { kind: known.role, object })
}

/// A bounded walk through a spec.
struct Walk<'a> {
    namespace: &'a Text,
    fields_left: usize,
    found: &'a mut References,
}

impl Walk<'_> {
    fn visit(&mut self, field: &str, value: Json<'_>, depth: usize) {
        if depth > MAX_DEPTH || self.fields_left == 0 || TEMPLATES.contains(&field) {
            return;
        }
        self.fields_left -= 1;
        if let Some(stem) = field.strip_suffix("Name").filter(|_| value.is_string()) {
            self.note_use(stem, "", &value.str());
        } else if value.is_object() {
            self.note_reference(field, value);
            value.each_member(|key, member| self.visit(key, member, depth + 1));
        } else {
            value.items().for_each(|item| self.visit(field, item, depth + 1));
        }
    }

    fn note_reference(&mut self, field: &str, value: Json<'_>) {
        let [name, kind, namespace, key] = value.pick(["name", "kind", "namespace", "key"]).map(Json::str);
        if name.is_empty() {
            return;
        }
        let stem = ["Ref", "Refs", "Reference"].iter().find_map(|suffix| field.strip_suffix(suffix));
        let kind = if kind.is_empty() { stem.unwrap_or(field) } else { &kind };
        // A name with a key is how a value in a Secret is selected.
        let lowercase = kind.to_ascii_lowercase();
        if (lowercase.ends_with("secret") && stem.is_some()) || (!key.is_empty() && !lowercase.contains("configmap")) {
            let namespace = if namespace.is_empty() { self.namespace.clone() } else { super::excerpt(&namespace) };
            let object =
                Reference { group: Text::default(), kind: "Secret".into(), namespace, name: super::excerpt(&name) };
            let credential = Requisite { kind: RequisiteKind::Credential, object };
            if self.found.requisites.len() < MAX_CREDENTIALS && !self.found.requisites.contains(&credential) {
                self.found.requisites.push(credential);
            }
        } else if stem.is_some() {
            self.note_use(kind, &namespace, &name);
        }
    }

    /// Only a kind is known here, so that stands for the plural. The namespace is empty unless the field gives one.
    fn note_use(&mut self, kind: &str, namespace: &str, name: &str) {
        let target = Relations::target(&kind.to_ascii_lowercase(), namespace, name);
        if !self.found.uses.contains(&target) {
            self.found.uses.push(target);
        }
    }
}
