//! Helpers for unit tests.

use std::fs::File;
use std::io::Read;

use proptest::test_runner::{Config, RngSeed};

use crate::audit;
use crate::model::{Duration, Time};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// So many seconds into the tests' day.
pub fn at(seconds: i64) -> Time {
    "2026-01-01T00:00:00Z".parse::<Time>().unwrap() + Duration::seconds(seconds)
}

/// The text of a compressed recording, by its path in the repository.
pub fn recording(path: &str) -> String {
    let (file, mut text) = (File::open(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))), String::new());
    audit::unpack(Box::new(file.unwrap())).unwrap().1.read_to_string(&mut text).unwrap();
    text
}
