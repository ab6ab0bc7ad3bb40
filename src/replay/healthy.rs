//! A recording in which no deletion is ever in danger has no risk after any of its events.

use std::sync::Arc;

use crate::audit::{Batch, Limits, Scanner};
use crate::engine::{Engine, Options, Watermark};
use crate::model::Duration;
use crate::model::settings::Settings;
use crate::testing::recording;

const HEALTHY: [&str; 6] = [
    "fixtures/healthy-churn/audit.log.gz",
    "fixtures/scoped-churn/audit.log.gz",
    "fixtures/tenant-tree/audit.log.gz",
    "fixtures/usage-drift/audit.log.gz",
    "tests/corpus/field/pruning/audit.log.zst",
    "tests/corpus/real/cozy-quota-gap/audit.log.zst",
];

#[test]
fn a_healthy_recording_has_no_risk_at_any_moment() {
    let limits = Limits { record_bytes: 16 << 20, depth: 256 };
    let settings =
        Settings { grace: Duration::seconds(20), reorder_window: Duration::seconds(0), ..Settings::default() };
    let options = Options { settings: Arc::new(settings), ..Options::default() };
    for path in HEALTHY {
        let bytes = recording(path).into_bytes();
        let mut observations = Batch::of_pieces(bytes, &mut Scanner::new(limits.depth), limits).unwrap().observations;
        observations.sort_by_key(|observation| observation.at);
        let (mut engine, mut watermark) = (Engine::new(&options), Watermark::START);
        let end = observations.last().unwrap().at;
        for observation in observations {
            engine.handle_from(&mut watermark, observation);
            engine.catch_up(watermark);
            let risks = engine.query().risks();
            assert!(risks.is_empty(), "{path} at {:?}: {risks:#?}", engine.query().judged());
        }
        assert!(engine.query().judged() > Some(end - Duration::seconds(2)), "{path} was not judged to its end");
    }
}
