//! What the targets in `fuzz/` call. Each function panics if it finds a fault.

#![allow(clippy::expect_used, reason = "a panic is how a fuzzer is told")]

use std::io::Cursor;
use std::sync::LazyLock;

use serde_json::json;

use crate::audit::Batch;
use crate::audit::{self, Block, Limits, Line, Scanner};
use crate::engine::Watermark;
use crate::engine::{Engine, Options};
use crate::model::{Observation, Quantity, Stored, message_pack};
use crate::report::{self, Report};

/// Small, so that short inputs reach them.
const LIMITS: Limits = Limits { record_bytes: 8 << 10, depth: 24 };
/// A compressed input can be a thousand times its size.
const MAX_BLOCKS: usize = 4;
const MAX_LINES: usize = 4;

static OPTIONS: LazyLock<Options> = LazyLock::new(Options::default);

/// Reads the bytes as a request body and as a file, and reports on what comes out.
pub fn decode(bytes: &[u8]) {
    judge(read_body(bytes));
    let Ok(mut blocks) = audit::open(Box::new(Cursor::new(bytes.to_vec())), LIMITS) else { return };
    assert!(!audit::looks_like(blocks.head()).is_empty());
    let (mut block, mut scanner) = (Block::default(), Scanner::new(LIMITS.depth));
    for _ in 0..MAX_BLOCKS {
        let is_last = blocks.fill(&mut block).is_err() || blocks.has_ended();
        judge(Batch::of(&block, &mut scanner, LIMITS));
        if is_last {
            break;
        }
    }
}

/// Whatever serde_json reads, our own reader must read the same.
pub fn json(bytes: &[u8]) {
    let _ = audit::reference::read(&String::from_utf8_lossy(bytes));
}

/// Each line comes often enough to become a template for the next. No shortcut may change what any line means.
pub fn repeats(bytes: &[u8]) {
    let lines = bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()).take(MAX_LINES);
    audit::plain::reference::compare(&lines.flat_map(|line| [line; 3]).collect::<Vec<_>>(), LIMITS);
}

/// Whatever parses must read back the same from each of its spellings.
pub fn quantity(bytes: &[u8]) {
    let Some(quantity) = Quantity::parse(&String::from_utf8_lossy(bytes)) else { return };
    for resource in ["cpu", "memory"] {
        assert_eq!(Quantity::parse(&quantity.spelled_for(resource)), Some(quantity));
    }
    assert_eq!(quantity + quantity - quantity, quantity);
    assert!(quantity.rounded_up_to_whole() >= quantity);
    assert_eq!(quantity.divided_by(quantity).is_some(), quantity.is_positive());
}

/// The bytes are a quota's status. The shortcut for its usage must read what the general path reads.
pub fn usage(bytes: &[u8]) {
    if let Ok(document) = Scanner::new(LIMITS.depth).scan(&String::from_utf8_lossy(bytes)) {
        audit::observe::compare_usage(document.root());
    }
}

/// The bytes are a stored observation, perhaps damaged. If it loads, it can be stored and loaded again.
pub fn stored(mut bytes: &[u8]) {
    if let Ok(Ok(observation)) = message_pack::read(&mut bytes).map(Observation::load) {
        stored_and_loaded(&observation);
    }
}

/// Puts the text in each place where the control plane's prose is parsed. No text may cost an event.
pub fn message(bytes: &[u8]) {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let conditions = ["NamespaceDeletionDiscoveryFailure", "NamespaceContentRemaining", "DeletionFailed"]
        .map(|kind| json!({"type": kind, "status": "True", "message": text}));
    let namespace = json!({
        "metadata": {"name": "a", "uid": "1", "deletionTimestamp": "2026-01-01T00:00:00Z"},
        "spec": {"finalizers": ["kubernetes"]},
        "status": {"conditions": conditions},
    });
    let calls = [("update", "namespaces", 200), ("create", "pods", 403), ("patch", "pods", 422), ("get", "pods", 404)];
    let events = calls.map(|(verb, resource, code)| {
        json!({
            "auditID": verb,
            "verb": verb,
            "stageTimestamp": "2026-01-01T01:00:00Z",
            "requestURI": text,
            "user": {"username": "system:serviceaccount:kube-system:job-controller"},
            "objectRef": {"resource": resource, "namespace": "a", "name": "a"},
            "responseStatus": {"code": code, "message": text},
            "responseObject": (code == 200).then_some(&namespace),
            "annotations": {"authorization.k8s.io/reason": text},
        })
    });
    let batch = read_body(json!(events).to_string().as_bytes());
    assert_eq!((batch.observations.len(), batch.malformed), (calls.len(), 0));
    judge(batch);
}

fn read_body(bytes: &[u8]) -> Batch {
    let mut batch = Batch::default();
    batch.add(Line::Whole(bytes), &mut Scanner::new(LIMITS.depth), LIMITS);
    batch
}

fn stored_and_loaded(observation: &Observation) -> Observation {
    let bytes = rmp_serde::to_vec(&observation.save()).expect("an observation can be stored");
    Observation::load(message_pack::read(&mut &bytes[..]).expect("and decoded")).expect("and loaded")
}

fn judge(mut batch: Batch) {
    let (count, clusters) = (batch.observations.len(), batch.by_cluster());
    assert_eq!(clusters.iter().map(|(_, observations)| observations.len()).sum::<usize>(), count);
    for (_, observations) in clusters {
        let (mut engine, mut watermark) = (Engine::new(&OPTIONS), Watermark::START);
        for observation in observations {
            engine.handle_from(&mut watermark, stored_and_loaded(&observation));
        }
        engine.finish(None);
        assert!(!report::table(&Report::new(&engine.query(), "fuzz", None)).is_empty());
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::{decode, json, message, quantity, repeats, stored, usage};

    /// Every input that has ever crashed a target is among its seeds.
    #[test]
    fn no_seed_finds_a_fault() {
        let names = ["decode", "json", "repeats", "quantity", "usage", "stored", "message"];
        let targets: [fn(&[u8]); 7] = [decode, json, repeats, quantity, usage, stored, message];
        for (name, target) in names.into_iter().zip(targets) {
            let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name).read_dir().unwrap();
            assert!(seeds.map(|seed| target(&std::fs::read(seed.unwrap().path()).unwrap())).count() > 0);
        }
    }
}
