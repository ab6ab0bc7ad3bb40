//! Turns bytes into observations. Nothing here keeps state between records, so it runs on any thread.
//!
//! 1. `framing` decompresses and decodes a stream, and cuts it into records.
//! 2. `json` indexes a record, so that only the values that are needed are parsed.
//! 3. `record` finds the audit events in it, through the wrappers that `envelope` knows.
//! 4. `observe` reduces an event to an observation, and `quota_readers` reads the objects of quota systems for it.
//!
//! [`Batch`] runs steps 2 to 4, and `plain` does so for the usual events in groups. Every format is recognized by its
//! content, and `docs/reference/audit-logs.md` lists them.

mod batch;
mod envelope;
mod event;
mod extent;
mod framing;
mod json;
mod manifests;
pub mod observe;
pub mod plain;
mod quota_readers;
mod record;
mod servers;

use std::io::Read;

pub use batch::{Batch, MAX_NAMED_RECORDS};
pub use envelope::is_called;
pub use event::{AuditEvent, RecordError, Stage};
pub use extent::{Extent, Shortfall, Tally};
pub use framing::{
    Block, Blocks, Line, each_tar_member, is_compressed, is_tar, looks_like, max_unpacked_bytes, open, read_text, text,
    unpack,
};
#[cfg(any(test, fuzzing))]
pub use json::reference;
pub use json::{Json, JsonError, Layout, Scanner};
pub use manifests::{yaml_documents, yaml_documents_with_repeated_keys};
pub use record::{Sink, record};
pub use servers::{MAX_START_DIFFERENCE, Servers};

pub type Stream = Box<dyn Read + Send>;

/// Bounds on what one record may cost.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub record_bytes: usize,
    pub depth: u32,
}
