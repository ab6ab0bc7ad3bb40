//! The harness: logs to feed the binary, ways to run it, and readers of its answers.

mod api_server;
mod authority;
#[cfg(feature = "kafka")]
pub mod broker;
pub mod checkpoints;
pub mod events;
mod fixture;
mod http;
mod log;
pub mod objects;
mod program;
mod renaming;
mod report;
mod server;
mod site;
mod watched;

use std::time::{Duration, Instant};

pub use api_server::ApiServer;
pub use authority::Authority;
pub use fixture::{CORPUS, Fixture, folders_in};
pub use http::{Client, Connection};
pub use log::{Log, User, time};
use objects::{CLEANUP, Object, widget};
pub use program::{Run, THRESHOLDS, command, kubelimbo, lines, replay, run};
pub use renaming::Renaming;
pub use report::{Report, amounts, items, name};
use serde_json::{Value, json};
pub use server::Server;
pub use site::{Site, files_under};
pub use watched::WatchedCluster;

/// Seconds that are longer than both [`THRESHOLDS`].
pub const LONG: i64 = 50;
/// Only a failing test waits this long.
pub const TIMEOUT: Duration = Duration::from_secs(60);
pub const STUCK: [&str; 1] = ["no_controller widgets/shop/cart"];

#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        match attempt() {
            Some(value) => return value,
            None if Instant::now() > deadline => panic!("gave up waiting until {what}"),
            None => std::thread::sleep(Duration::from_millis(20)),
        }
    }
}

/// A log that ends with [`STUCK`] open, and the object.
pub fn stuck_cart() -> (Log, Object) {
    let mut log = Log::new();
    let cart = log.create(User::PERSON, widget("cart").held_by(CLEANUP));
    log.delete(User::PERSON, &cart);
    log.wait(LONG);
    (log, cart)
}

/// A log that ends with one `finalizer_stripped` risk in each of these namespaces.
pub fn stripped_load_balancers(namespaces: &[&str]) -> Log {
    let mut log = Log::new();
    let cloud = User::program("system:serviceaccount:kube-system:cloud-controller-manager");
    for namespace in namespaces {
        let front = log.create(User::OPERATOR, objects::load_balancer("front").in_namespace(namespace));
        log.set_finalizers(cloud, &front, &[objects::LOAD_BALANCER_CLEANUP]);
        log.set_finalizers(User::OPERATOR, &front, &[]);
    }
    log.wait(LONG);
    log
}

/// The events since the last call.
pub fn take(log: &mut Log) -> Vec<Value> {
    std::mem::take(&mut log.events)
}

/// As an API server sends them.
pub fn event_list(events: &[Value]) -> String {
    format!(r#"{{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{{}},"items":{}}}"#, json!(events))
}

pub fn parse_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
