//! What a post-mortem needs of a finding, beyond how things stand now.

use super::{Cause, Evidence, ObjectKey, Time};

#[derive(Clone, Debug, Default)]
pub struct History {
    /// When it had lasted long enough to be a finding, or will have.
    pub due: Option<Time>,
    /// What led up to it, and the evidence for the causes that it had earlier.
    pub background: Vec<Evidence>,
    /// The oldest comes first.
    pub earlier_causes: Vec<EarlierCause>,
    /// The roots that it has had, the workloads behind those, and the workloads that were refused.
    pub involved: Vec<ObjectKey>,
    /// What was done to those while it lasted, and how its object ended. It is filled in when the finding resolves.
    pub ending: Vec<Evidence>,
}

#[derive(Clone, Debug)]
pub struct EarlierCause {
    pub cause: Cause,
    pub summary: String,
    /// When another cause, or another root, was found in its place.
    pub until: Time,
}
