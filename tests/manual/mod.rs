//! The manual must agree with the program. `tests/e2e/test_manual.py` runs the commands that need a cluster.

mod causes;
mod commands;
mod page;

use std::path::Path;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(path: &str) -> String {
    std::fs::read_to_string(root().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}
