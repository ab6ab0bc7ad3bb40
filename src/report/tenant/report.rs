//! A tenant's report, from which every format and the page are drawn.

use super::Tenant;
use super::words::HIDDEN_REASON;
use crate::model::wording::{kubectl, list};
use crate::model::{BlindSpot, Finding, FindingKind};
use crate::report::accepted::{Accepted, AcceptedItems};
use crate::report::attainment::AttainmentRow;
use crate::report::{DeletionRow, Origin, PendingRow, PoolRow, QuotaRow, Report, UnconfirmedRow};

impl Tenant<'_> {
    pub fn part_of(&self, whole: Report) -> Report {
        let findings = |all: &[Finding]| all.iter().filter_map(|finding| self.finding(finding)).collect();
        let accepted = whole.accepted.findings.iter().filter_map(|entry| {
            Some(Accepted {
                item: self.finding(&entry.item)?,
                reason: HIDDEN_REASON.to_owned(),
                expires: entry.expires,
            })
        });
        Report {
            schema_version: whole.schema_version,
            origin: Origin::named(&whole.origin.cluster),
            as_of: whole.as_of,
            input: None,
            findings: findings(&whole.findings),
            resolved: findings(&whole.resolved),
            risks: whole.risks.iter().filter_map(|risk| self.risk(risk)).collect(),
            refusals: whole.refusals.iter().filter_map(|refusal| self.refusal(refusal)).collect(),
            deletions: whole.deletions.into_iter().filter_map(|row| self.deletion(row)).collect(),
            deletion_slo: whole.deletion_slo.into_iter().filter_map(|row| self.attainment(row)).collect(),
            quotas: whole.quotas.into_iter().filter_map(|row| self.quota(row)).collect(),
            pools: whole.pools.into_iter().filter_map(|row| self.pool(row)).collect(),
            blind_spots: vec![self.blind_spot()],
            pending: whole.pending.into_iter().filter_map(|row| self.pending(row)).collect(),
            unconfirmed: whole.unconfirmed.into_iter().filter_map(|row| self.unconfirmed(row)).collect(),
            log_start: whole.log_start,
            judged_at: whole.judged_at,
            accepted: AcceptedItems { findings: accepted.collect(), blind_spots: Vec::new() },
            since: whole.since,
            listing_failed: whole.listing_failed,
            within: whole.within,
            listed_objects: None,
            is_watched: whole.is_watched,
        }
    }

    /// It is always the same, since even the number of the cluster's blind spots depends on other tenants.
    fn blind_spot(&self) -> BlindSpot {
        BlindSpot {
            summary: format!(
                "This token shows only namespace {}. The cluster's own blind spots are not listed.",
                list(self.namespaces)
            ),
            remedy: "Ask whoever runs kubelimbo whether any of them affects your namespaces.".to_owned(),
        }
    }

    fn deletion(&self, row: DeletionRow) -> Option<DeletionRow> {
        self.owns(&row.object).then(|| DeletionRow {
            requested_by: self
                .deletes_of(&row.object)
                .iter()
                .find(|delete| delete.began == row.requested_at)
                .and_then(|delete| self.user_at(&row.object, &delete.actor.user)),
            object: row.object,
            finalizers: row.finalizers,
            requested_at: row.requested_at,
        })
    }

    fn attainment(&self, row: AttainmentRow) -> Option<AttainmentRow> {
        self.namespaces.contains(&row.namespace).then_some(AttainmentRow {
            namespace: row.namespace,
            deletions: row.deletions,
            breached: row.breached,
            attainment: row.attainment,
        })
    }

    fn quota(&self, row: QuotaRow) -> Option<QuotaRow> {
        self.namespaces.contains(&row.namespace).then_some(QuotaRow {
            namespace: row.namespace,
            name: row.name,
            hard: row.hard,
            used: row.used,
            observed: row.observed,
            holders: row.holders,
            is_scoped: row.is_scoped,
            namespace_labels: row.namespace_labels,
        })
    }

    fn pool(&self, row: PoolRow) -> Option<PoolRow> {
        self.owns_pool(&row.object).then_some(PoolRow {
            system: row.system,
            name: row.name,
            object: row.object,
            budget: row.budget,
            reserved: row.reserved,
            phantom: row.phantom,
            used: row.used,
            remaining: row.remaining,
            borrowed: row.borrowed,
            is_notable: row.is_notable,
            members: row.members.into_iter().filter(|member| self.namespaces.contains(member)).collect(),
        })
    }

    fn pending(&self, row: PendingRow) -> Option<PendingRow> {
        self.owns(&row.object).then(|| PendingRow {
            summary: match row.kind {
                FindingKind::StuckDeletion => format!("{} is terminating", row.object),
                kind => format!("{} may become a finding of kind {kind}", row.object),
            },
            forecast: row.forecast.and_then(|finding| self.forecast(&finding)),
            kind: row.kind,
            object: row.object,
            since: row.since,
            due: row.due,
        })
    }

    fn unconfirmed(&self, row: UnconfirmedRow) -> Option<UnconfirmedRow> {
        self.owns(&row.object).then(|| UnconfirmedRow {
            summary: format!("{} is overdue, but may already be gone.", row.object),
            command: kubectl("get", &row.object, ""),
            object: row.object,
            since: row.since,
            due: row.due,
            last_seen: row.last_seen,
        })
    }
}
