//! The present format of stored state, as plain data. `docs/architecture.md` says how to change it.
//!
//! These types are made only of primitives, `Text`, containers and each other, so no change elsewhere can alter a
//! stored byte. A key means what the field of that name does in the type that [`Stored`](super::Stored) converts it to.
//!
//! A journal numbers fields by their place. So a new field goes last in its struct or variant, with `#[serde(default)]`.
//! Every struct has a `Default`, from which the migration of format 1 takes the fields that it does not know.

#![allow(clippy::large_enum_variant, reason = "a value lives only until it is encoded or loaded")]

mod accounts;
mod bodies;
mod coverage;
mod deletions;
mod finalizers;
mod findings;
#[cfg(any(feature = "kafka", test))]
mod fleet;
mod journal;
mod objects;
mod observations;
mod order;
mod quota;
mod sections;
mod sources;
mod values;
mod watch;
mod worker;

pub use self::accounts::*;
pub use self::bodies::*;
pub use self::coverage::*;
pub use self::deletions::*;
pub use self::finalizers::*;
pub use self::findings::*;
#[cfg(any(feature = "kafka", test))]
pub use self::fleet::*;
pub use self::journal::*;
pub use self::objects::*;
pub use self::observations::*;
pub use self::order::*;
pub use self::quota::*;
pub use self::sections::*;
pub use self::sources::*;
pub use self::values::*;
pub use self::watch::*;
pub use self::worker::*;
