//! Serves a [`Storage`] on loopback, so that the real client can scan it.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::{HeaderMap, Uri, header};
use serde_json::{Value, json};

use super::storage::{Storage, items, text};
use crate::kube_api::{self, Context, Purpose};
use crate::model::snapshot::Snapshot;
use crate::model::{ObjectKey, Resource, Time};

/// Every cluster serves these, and it tells a scan something that there are none.
const ALWAYS_SERVED: [(Resource, &str); 15] = [
    (Resource::PODS, "Pod"),
    (Resource::SERVICES, "Service"),
    (Resource::CLAIMS, "PersistentVolumeClaim"),
    (Resource::QUOTAS, "ResourceQuota"),
    (Resource::NODES, "Node"),
    (Resource::DEPLOYMENTS, "Deployment"),
    (Resource::STATEFUL_SETS, "StatefulSet"),
    (Resource::DAEMON_SETS, "DaemonSet"),
    (Resource::JOBS, "Job"),
    (Resource::ENDPOINT_SLICES, "EndpointSlice"),
    (Resource::ROLES, "Role"),
    (Resource::ROLE_BINDINGS, "RoleBinding"),
    (Resource::CRDS, "CustomResourceDefinition"),
    (Resource::MUTATING_WEBHOOKS, "MutatingWebhookConfiguration"),
    (Resource::VALIDATING_WEBHOOKS, "ValidatingWebhookConfiguration"),
];

/// Each resource that the cluster serves, with its kind.
pub fn kinds(storage: &Storage) -> BTreeMap<Resource, &str> {
    let definitions = storage.objects.iter().filter(|(key, _)| key.is(&Resource::CRDS));
    let defined = definitions.map(|(key, crd)| (Resource::parse(&key.name), text(&crd["spec"]["names"]["kind"])));
    let stored = storage.objects.iter().map(|(key, object)| (key.resource.clone(), text(&object["kind"])));
    ALWAYS_SERVED.into_iter().chain(defined).chain(stored).collect()
}

pub fn scan(storage: &Storage, at: Time, purpose: Purpose) -> Snapshot {
    let moment: jiff::Timestamp = at.to_string().parse().unwrap();
    let date = moment.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
    let storage = Arc::new(storage.clone());
    let server = axum::Router::new().fallback(move |uri: Uri, headers: HeaderMap| {
        let is_metadata = headers[header::ACCEPT].to_str().unwrap().contains("PartialObjectMetadata");
        std::future::ready(([(header::DATE, date.clone())], answer(&storage, &uri, is_metadata)))
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let cluster =
            json!({"name": "toy", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}});
        let context = json!({"name": "toy", "context": {"cluster": "toy"}});
        let kubeconfig = tempfile::NamedTempFile::new().unwrap();
        let settings = json!({"current-context": "toy", "contexts": [context], "clusters": [cluster]});
        std::fs::write(&kubeconfig, settings.to_string()).unwrap();
        tokio::spawn(axum::serve(listener, server).into_future());
        let _ = crate::serve::cryptography().install_default();
        let api = Context::open(Some(kubeconfig.path()), None, &Default::default()).await.unwrap().api;
        kube_api::scan(&api, &api.discover().await.unwrap(), "default", purpose).await.unwrap()
    })
}

/// A user who may list everything is asked only for discovery and for lists of all namespaces.
fn answer(storage: &Storage, uri: &Uri, is_metadata: bool) -> String {
    let resource = match uri.path().split('/').collect::<Vec<_>>()[1..] {
        ["apis"] => return groups(storage).to_string(),
        ["api", "v1"] => return json!({"resources": served(storage, "")}).to_string(),
        ["api", "v1", plural] => Resource::new("", plural),
        ["apis", group, _, plural] => Resource::new(group, plural),
        _ => panic!("a scan has asked for {uri}"),
    };
    let query = percent_encoding::percent_decode_str(uri.query().unwrap_or_default()).decode_utf8_lossy();
    let selector = query.split('&').find_map(|parameter| parameter.strip_prefix("fieldSelector=")?.split_once('='));
    let is_selected = |object: &Value| {
        selector.is_none_or(|(path, wanted)| path.split('.').fold(object, |value, key| &value[key]) == wanted)
    };
    let listed = storage.objects.iter().filter(|(key, object)| key.is(&resource) && is_selected(object));
    let print = |(_, object): (&ObjectKey, &Arc<Value>)| {
        if is_metadata { format!(r#"{{"metadata":{}}}"#, object["metadata"]) } else { object.to_string() }
    };
    format!(r#"{{"items":[{}]}}"#, listed.map(print).collect::<Vec<_>>().join(","))
}

fn served(storage: &Storage, group: &str) -> Vec<Value> {
    let in_group = kinds(storage).into_iter().filter(|(resource, _)| resource.group == group);
    let entry = |(resource, kind): (Resource, &str)| {
        let is_namespaced = !storage.objects.keys().any(|key| key.is(&resource) && key.namespace.is_empty());
        json!({"name": resource.plural, "kind": kind, "namespaced": is_namespaced, "verbs": ["list", "delete"]})
    };
    in_group.map(entry).collect()
}

fn groups(storage: &Storage) -> Value {
    let mut versions = BTreeMap::new();
    for resource in kinds(storage).into_keys().filter(|resource| !resource.group.is_empty()) {
        let version = || json!({"version": "v1", "resources": served(storage, &resource.group)});
        versions.entry(resource.group.to_string()).or_insert_with(version);
    }
    for (_, service) in storage.objects.iter().filter(|(key, _)| key.is(&Resource::API_SERVICES)) {
        if items(&service["status"]["conditions"]).iter().any(|condition| condition["status"] == "False") {
            let stale = json!({"version": service["spec"]["version"], "freshness": "Stale"});
            versions.insert(text(&service["spec"]["group"]).to_owned(), stale);
        }
    }
    let group = |(name, version)| json!({"metadata": {"name": name}, "versions": [version]});
    json!({"items": versions.into_iter().map(group).collect::<Vec<_>>()})
}
