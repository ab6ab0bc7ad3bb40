//! Format 1, as commit 71c2613 wrote it. Its types are frozen, and only [`migrate`] follows the present schema.
//!
//! A snapshot is one `State`, and a journal is a series of `JournalEntry`. Types have their present names, and keys
//! the names that were stored. What is now rebuilt is read as `IgnoredAny`.

#![allow(clippy::large_enum_variant, reason = "a value lives only until it is migrated")]

mod bodies;
mod coverage;
mod deletions;
mod finalizers;
mod findings;
mod journal;
mod migrate;
mod objects;
mod observations;
mod order;
mod packed;
mod quota;
mod sources;
mod values;
mod worker;

use std::io::Read;

use self::bodies::*;
use self::coverage::*;
use self::deletions::*;
use self::finalizers::*;
use self::findings::*;
use self::journal::*;
use self::migrate::{Migrate, Put};
use self::objects::*;
use self::observations::*;
use self::order::*;
use self::packed::Packed;
use self::quota::*;
use self::sources::*;
use self::values::*;
use self::worker::*;
use super::encoding::unreadable;
use crate::model::{Incompatible, message_pack, schema};

/// Hands over a snapshot as records of the present format.
pub fn read_snapshot(plain: &mut dyn Read, put: Put<'_>) -> Result<(), Incompatible> {
    migrate::snapshot(message_pack::read(plain).map_err(unreadable)?, put)
}

pub fn read_entry(input: &mut dyn Read) -> Result<schema::JournalEntry, Incompatible> {
    message_pack::read(input).map(JournalEntry::migrate).map_err(unreadable)
}
