//! How drift is stored, with the part of a namespace's usage that its objects do not show.

use super::causes::{DriftCause, DriftReason};
use super::controller::QuotaController;
use super::denials::{Denial, DenialTally};
use super::drift::{DriftState, KeyDrift, QuotaDrift};
use super::key::QuotaKey;
use super::streaks::{Lowering, RefusalStreak};
use super::usage::{NamespaceUsage, ResourceUsage};
use crate::model::{Incompatible, Stored, schema, stored};

stored! { struct QuotaController { last_recount, failed_reads } }
stored! {
    struct QuotaDrift { entries, recounted, denials, tallies, denial_count, drift_denial_count, streaks, lowered }
    rebuilt { followed: None }
}
stored! { struct KeyDrift { key, state, observed, release } rebuilt { quota_key: QuotaKey::of(&key) } }
stored! { enum DriftState { Agrees, Differs { since }, Drifts { since, drift_cause }, Unknown } }
stored! { struct DriftCause { at, request, reason } }
stored! { enum DriftReason { Released, FailedWrite, PastGrace, Shrunk, Listed } }
stored! { struct DenialTally { at, shortfall, count } }
stored! { struct Lowering { request, from } }
stored! {
    struct RefusalStreak {
        workload,
        asker,
        resource,
        since,
        last,
        heard,
        count,
        request,
        message,
        needs,
        used,
        limited,
        same_usage_since,
        listed_excess,
        first,
    }
}
stored! { struct Denial { failure, drift } }

impl NamespaceUsage {
    pub fn save(&self) -> Vec<schema::ResourceUsage> {
        let Self { by_resource, last_change: _ } = self;
        let mut saved = Vec::new();
        for ResourceUsage { resource, groups: _, opaque: _, unnamed, drift_cause } in by_resource {
            if *unnamed != 0 || drift_cause.is_some() {
                saved.push(schema::ResourceUsage {
                    resource: resource.save(),
                    unnamed: *unnamed,
                    drift_cause: drift_cause.save(),
                });
            }
        }
        saved
    }

    pub fn load(&mut self, saved: Vec<schema::ResourceUsage>) -> Result<(), Incompatible> {
        for schema::ResourceUsage { resource, unnamed, drift_cause } in saved {
            let usage = self.of_resource_mut(&Stored::load(resource)?);
            usage.unnamed = unnamed;
            usage.drift_cause = Stored::load(drift_cause)?;
        }
        Ok(())
    }
}
