//! A toy API server that holds objects, and serves lists and watches of them. `lab/watch` asks a real one.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::{Value, json};

use super::objects::{Object, merge};
use super::{Site, time};

const BUILT_IN: [(&str, &str, &str); 8] = [
    ("", "namespaces", "Namespace"),
    ("", "pods", "Pod"),
    ("", "resourcequotas", "ResourceQuota"),
    ("", "secrets", "Secret"),
    ("", "events", "Event"),
    ("apps", "deployments", "Deployment"),
    ("apiextensions.k8s.io", "customresourcedefinitions", "CustomResourceDefinition"),
    ("apiregistration.k8s.io", "apiservices", "APIService"),
];
const CLUSTER_SCOPED: [&str; 3] = ["namespaces", "customresourcedefinitions", "apiservices"];

pub struct WatchedCluster(Arc<Mutex<Storage>>);

#[derive(Default)]
pub struct Storage {
    /// Its clock stands so many seconds into every [`Log`](super::Log).
    pub now: i64,
    /// It closes every connection.
    pub is_down: bool,
    /// Watches that are open send nothing more, and do not end.
    pub silenced: u32,
    /// Discovery lacks custom resources, as just after a restart.
    pub is_discovery_behind: bool,
    /// The status that a verb gets for a resource.
    pub faults: BTreeMap<(&'static str, &'static str), u16>,
    /// The verb, the resource and the `Accept` header of each list and watch so far.
    pub requests: Vec<(&'static str, String, String)>,
    objects: BTreeMap<String, Object>,
    /// A version is a place in this, plus one.
    history: Vec<(&'static str, Object)>,
    compacted: usize,
}

impl WatchedCluster {
    pub fn start(site: &Site) -> Self {
        let (listener, storage) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Storage>>::default());
        let kubeconfig = json!({
            "contexts": [{"name": "toy", "context": {"cluster": "toy"}}],
            "clusters": [{"name": "toy", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
        });
        site.write("kubeconfig", kubeconfig.to_string());
        let served = storage.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let storage = served.clone();
                std::thread::spawn(move || drop(serve(&storage, socket)));
            }
        });
        Self(storage)
    }

    pub fn storage(&self) -> MutexGuard<'_, Storage> {
        self.0.lock().unwrap()
    }
}

impl Storage {
    /// Creates or replaces it. Its UID is its path, unless it has one.
    pub fn put(&mut self, object: &Object) {
        let mut body = json!({"metadata": {"uid": object.path(), "creationTimestamp": time(0)}});
        merge(&mut body, object.body.clone());
        let object = self.record("MODIFIED", Object { body, ..object.clone() });
        self.objects.insert(object.path(), object);
    }

    pub fn remove(&mut self, object: &Object) {
        let last = self.objects.remove(&object.path()).unwrap();
        self.record("DELETED", last);
    }

    /// A watch from an earlier version gets a 410.
    pub fn compact(&mut self) {
        self.compacted = self.history.len();
    }

    pub fn count(&self, verb: &str) -> usize {
        self.requests.iter().filter(|(asked, ..)| *asked == verb).count()
    }

    fn record(&mut self, change: &'static str, object: Object) -> Object {
        let object = object.with(json!({"metadata": {"resourceVersion": (self.history.len() + 1).to_string()}}));
        self.history.push((change, object.clone()));
        object
    }

    fn discovery(&self, is_core: bool) -> Value {
        let has_widgets = self.objects.values().any(|object| object.resource == "customresourcedefinitions");
        let kinds = BUILT_IN.into_iter().chain((has_widgets && !self.is_discovery_behind).then_some((
            "example.com",
            "widgets",
            "Widget",
        )));
        let served = kinds.filter(|(group, ..)| group.is_empty() == is_core).map(|(group, name, kind)| {
            let verbs = ["list", "watch", "delete"];
            let resource =
                json!({"name": name, "kind": kind, "namespaced": !CLUSTER_SCOPED.contains(&name), "verbs": verbs});
            if is_core {
                resource
            } else {
                json!({"metadata": {"name": group}, "versions": [{"version": "v1", "resources": [resource]}]})
            }
        });
        json!({if is_core { "resources" } else { "items" }: served.collect::<Vec<_>>()})
    }

    fn head(&self, status: u16) -> String {
        let date = time(self.now).parse::<jiff::Timestamp>().unwrap().strftime("%a, %d %b %Y %H:%M:%S GMT");
        format!("HTTP/1.1 {status} \r\nDate: {date}\r\nConnection: close\r\n\r\n")
    }
}

fn serve(shared: &Mutex<Storage>, mut socket: TcpStream) -> io::Result<()> {
    let head: Vec<_> =
        BufReader::new(&socket).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let url = head.first().and_then(|line| line.strip_prefix("GET ")?.split(' ').next()).unwrap_or_default();
    let accept = head.iter().find_map(|line| line.strip_prefix("accept: ")).unwrap_or_default();
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let parameter = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    let shown = |object: &Object| match accept.contains("PartialObjectMetadata") {
        true => json!({"kind": "PartialObjectMetadata", "metadata": object.body["metadata"]}),
        false => object.body.clone(),
    };
    let mut storage = shared.lock().unwrap();
    if storage.is_down {
        return Ok(());
    }
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    let parts: Vec<_> = path.split('/').skip(if path.starts_with("/apis/") { 4 } else { 3 }).collect();
    let (namespace, resource, name) = match parts[..] {
        ["namespaces", namespace, resource, ref name @ ..] => (Some(namespace), resource, name.first()),
        [resource, ref name @ ..] => (None, resource, name.first()),
        [] => return write!(socket, "{}{}", storage.head(200), storage.discovery(path == "/api/v1")),
    };
    let is_in_scope = |object: &&Object| {
        object.resource == resource
            && namespace.is_none_or(|namespace| object.body["metadata"]["namespace"] == namespace)
    };
    if let Some(name) = name {
        return match storage
            .objects
            .values()
            .filter(is_in_scope)
            .find(|object| object.body["metadata"]["name"] == *name)
        {
            Some(object) => write!(socket, "{}{}", storage.head(200), shown(object)),
            None => write!(socket, "{}{}", storage.head(404), json!({"details": {"name": name}})),
        };
    }
    let verb = if parameter("watch").is_some() { "watch" } else { "list" };
    storage.requests.push((verb, resource.to_owned(), accept.to_owned()));
    let fault = |storage: &Storage| {
        storage.faults.iter().find(|(asked, _)| **asked == (verb, resource)).map(|(_, status)| *status)
    };
    if let Some(status) = fault(&storage) {
        return write!(socket, "{}{{}}", storage.head(status));
    }
    write!(socket, "{}", storage.head(200))?;
    if verb == "list" {
        let items: Vec<_> = storage.objects.values().filter(is_in_scope).map(shown).collect();
        let metadata = json!({"resourceVersion": storage.history.len().to_string()});
        return write!(socket, "{}", json!({"metadata": metadata, "items": items}));
    }
    let mut next: usize = parameter("resourceVersion").unwrap().parse().unwrap();
    if next < storage.compacted {
        return writeln!(socket, r#"{{"type":"ERROR","object":{{"kind":"Status","status":"Failure","code":410}}}}"#);
    }
    let silenced = storage.silenced;
    while !storage.is_down && fault(&storage).is_none() || storage.silenced != silenced {
        if storage.silenced != silenced {
            next = storage.history.len();
        }
        for (change, object) in storage.history[next..].iter().filter(|(_, object)| is_in_scope(&object)) {
            writeln!(socket, r#"{{"type":"{change}","object":{}}}"#, shown(object))?;
        }
        next = storage.history.len();
        drop(storage);
        std::thread::sleep(Duration::from_millis(100));
        storage = shared.lock().unwrap();
    }
    Ok(())
}
