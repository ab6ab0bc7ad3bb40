//! Reads the manifests of `preflight --apply`, and keeps only their figures.

use serde_json::Value;

use crate::audit::Scanner;
use crate::audit::observe::{FiguresError, read_figures};
use crate::model::figures::ManifestFigures;

const MAX_DEPTH: u32 = 256;

/// It has the object's place in its file, from 1.
#[derive(Debug, thiserror::Error)]
#[error("object {0}: {1}")]
pub struct BadObject(usize, FiguresError);

/// Each document is an object or a list of them.
pub fn of_documents(
    documents: &[Value],
    is_wanted: impl Fn(&Value) -> bool,
) -> Result<Vec<ManifestFigures>, BadObject> {
    let (mut scanner, mut all) = (Scanner::new(MAX_DEPTH), Vec::new());
    let objects = documents.iter().filter(|document| !document.is_null()).flat_map(objects_in);
    for (number, object) in (1..).zip(objects).filter(|(_, object)| is_wanted(object)) {
        let json = object.to_string();
        let document = scanner.scan(&json).map_err(|error| BadObject(number, error.into()))?;
        all.extend(read_figures(document.root()).map_err(|error| BadObject(number, error))?);
    }
    Ok(all)
}

/// A list has no name, while a custom resource may have `items` of its own.
fn objects_in(document: &Value) -> &[Value] {
    let items = document["items"].as_array().filter(|_| document["metadata"]["name"].is_null());
    items.map_or(std::slice::from_ref(document), Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_sent_has_figures_and_no_content() {
        let manifests = "
{apiVersion: v1, kind: Secret, metadata: {name: keys, annotations: {a: hidden}}, stringData: {password: hidden}}
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {a: hidden}}
spec:
  containers:
    - {name: app, image: hidden, args: [hidden], env: [{name: A, value: hidden}], resources: {limits: {cpu: 0.5}}}
";
        let documents: Vec<Value> = crate::audit::yaml_documents(manifests).unwrap();
        let sent = serde_json::to_string(&of_documents(&documents, |_| true).unwrap()).unwrap();
        assert!(sent.contains(r#""limits.cpu":"500m""#) && !sent.contains("hidden"), "{sent}");
    }
}
