//! The report: one document, in a stable order, and its forms for programs and for people.

mod accepted;
mod attainment;
mod csv;
mod destination;
mod evidence;
mod explain;
mod figures;
mod format;
pub mod html;
mod json;
mod markdown;
mod origin;
mod pending;
mod post_mortem;
mod preflight;
mod quotas;
mod refusals;
mod risks;
mod root_causes;
mod selector;
mod since;
mod table;
pub mod tenant;
mod terminal;

use std::collections::BTreeSet;

use serde::Serialize;

use self::accepted::AcceptedItems;
use self::attainment::AttainmentRow;
pub use self::destination::{Destination, KubectlFlag};
pub use self::explain::explain;
use self::figures::Figures;
pub use self::format::{Format, yaml};
pub use self::html::html;
pub use self::origin::Origin;
use self::pending::PendingRow;
pub use self::preflight::{Answer, Asked, ChartHook, Manifest, Question};
pub use self::quotas::{QuotaOverview, QuotasFormat};
pub use self::selector::Selector;
pub use self::since::Since;
pub use self::table::table;
pub use self::terminal::printable;
use crate::engine::{Counts, Engine, Pool, Query, QuotaStatus, Terminating, Unconfirmed};
use crate::model::{Amounts, BlindSpot, Cause, Finding, ObjectKey, Quantity, Risk, Text, Time};
use crate::model::{HolderState, QuotaHolder, QuotaRefusal};

const SCHEMA_VERSION: u32 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    schema_version: u32,
    #[serde(flatten)]
    origin: Origin,
    as_of: Option<Time>,
    /// A tenant is not told, since the counts are of the whole cluster.
    input: Option<Counts>,
    #[serde(serialize_with = "json::findings")]
    pub findings: Vec<Finding>,
    #[serde(serialize_with = "json::findings")]
    resolved: Vec<Finding>,
    #[serde(serialize_with = "risks::json")]
    pub risks: Vec<Risk>,
    #[serde(serialize_with = "refusals::json")]
    pub refusals: Vec<QuotaRefusal>,
    deletions: Vec<DeletionRow>,
    deletion_slo: Vec<AttainmentRow>,
    quotas: Vec<QuotaRow>,
    pools: Vec<PoolRow>,
    pub blind_spots: Vec<BlindSpot>,
    pending: Vec<PendingRow>,
    /// These are in `pending` too.
    pub unconfirmed: Vec<UnconfirmedRow>,
    log_start: Option<Time>,
    /// Findings are as of this time. A server judges a reorder window behind its clock.
    pub judged_at: Option<Time>,
    pub accepted: AcceptedItems,
    /// What had ended before this time is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<Time>,
    /// A server could not list something that it may list, so a gate must not pass.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub listing_failed: bool,
    /// A server with no audit stream has it from watches.
    #[serde(rename = "watched", skip_serializing_if = "std::ops::Not::not")]
    is_watched: bool,
    /// The namespace that it is limited to.
    #[serde(skip)]
    within: Option<Text>,
    /// How many objects were listed, if there is no log.
    #[serde(skip)]
    listed_objects: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UnconfirmedRow {
    pub object: ObjectKey,
    since: Time,
    due: Time,
    last_seen: Time,
    summary: String,
    command: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DeletionRow {
    object: ObjectKey,
    finalizers: Option<Vec<Text>>,
    requested_at: Time,
    requested_by: Option<Text>,
}

#[derive(Serialize)]
struct QuotaRow {
    namespace: Text,
    name: Text,
    hard: Option<Amounts>,
    used: Option<Amounts>,
    observed: Option<Figures>,
    holders: Option<Vec<QuotaHolder>>,
    #[serde(skip)]
    is_scoped: bool,
    #[serde(skip)]
    namespace_labels: Vec<(Text, Text)>,
}

#[derive(Serialize)]
struct PoolRow {
    system: &'static str,
    name: Text,
    object: ObjectKey,
    budget: Figures,
    reserved: Figures,
    phantom: Figures,
    used: Figures,
    remaining: Figures,
    borrowed: Amounts,
    /// It has reservations, or is over its budget.
    #[serde(skip)]
    is_notable: bool,
    /// The namespaces that draw on it.
    #[serde(skip)]
    members: Vec<Text>,
}

impl Report {
    /// With a `namespace`, only what is in it or has its root in it, and the pools that it draws on.
    pub fn new(query: &Query<'_>, cluster: &str, namespace: Option<&str>) -> Self {
        Self::with_rows(query, cluster, namespace, QuotaRow::new)
    }

    fn with_rows(
        query: &Query<'_>,
        cluster: &str,
        namespace: Option<&str>,
        quota_row: fn(&Query<'_>, QuotaStatus) -> QuotaRow,
    ) -> Self {
        let settings = query.settings();
        let pools = query.pools();
        let is_drawn_on = |pool: &&Pool| namespace.is_some_and(|name| pool.members.iter().any(|it| it == name));
        let drawn_on: BTreeSet<_> = pools.iter().filter(is_drawn_on).map(|pool| &pool.object).collect();
        let shows = |key: &ObjectKey| {
            let declares = |name| query.declared_namespace(key).is_some_and(|it| it == name);
            let is_in = |name| key.home() == name || declares(name) || drawn_on.contains(key);
            !settings.ignores(key.home()) && namespace.is_none_or(is_in)
        };
        let is_wanted =
            |finding: &&Finding| shows(&finding.object) || namespace.is_some() && finding.roots.iter().any(shows);
        let open = query.open_findings();
        let phantoms = phantom_holders(&open);
        // A pod inside its grace period is not late at all.
        let pending = query.pending().filter(|it| shows(&it.object) && Some(it.since) <= query.judged());
        let mut forecasts = query.forecasts(shows);
        let is_accepted = |finding: &Finding| {
            query.judged().is_some_and(|now| settings.accepted.of_finding(cluster, finding, now).is_some())
        };
        let pending = pending.map(|pending| {
            let forecast = forecasts.remove(&(pending.kind, pending.object.clone()));
            PendingRow::new(pending, forecast.filter(|finding| !is_accepted(finding)))
        });
        let mut report = Self {
            schema_version: SCHEMA_VERSION,
            origin: Origin::named(cluster),
            as_of: query.judged().max(query.clock()),
            judged_at: query.judged(),
            within: namespace.map(Text::from),
            listed_objects: query.listed_objects(),
            log_start: query.log_start(),
            input: Some(query.counts()),
            findings: open.iter().copied().filter(is_wanted).cloned().collect(),
            resolved: query.resolved_findings().filter(is_wanted).cloned().collect(),
            pending: pending.collect(),
            unconfirmed: query.unconfirmed().filter(|it| shows(&it.object)).map(UnconfirmedRow::new).collect(),
            risks: query.risks().into_iter().filter(|it| shows(&it.object) || it.roots.iter().any(shows)).collect(),
            refusals: query.refusals().into_iter().filter(|refusal| shows(&refusal.quota)).collect(),
            deletions: query.terminating().filter(|it| shows(&it.key)).map(DeletionRow::new).collect(),
            deletion_slo: attainment::rows(query, namespace),
            quotas: query.quotas().filter(|it| shows(&it.key)).map(|quota| quota_row(query, quota)).collect(),
            pools: pools.iter().filter(|it| shows(&it.object)).map(|it| PoolRow::new(it, &phantoms)).collect(),
            blind_spots: query.blind_spots(),
            accepted: AcceptedItems::default(),
            since: None,
            listing_failed: false,
            is_watched: query.is_watching(),
        };
        report.accept(&settings.accepted);
        report
    }

    /// It is like [`Self::new`], and its commands reach the cluster that was read.
    pub fn of(query: &Query<'_>, origin: &Origin, namespace: Option<&str>) -> Self {
        Self::new(query, &origin.cluster, namespace).directed_to(origin)
    }

    /// It is like [`Self::of`], but only for this format. Finding who holds each quota means going through every pod.
    pub fn for_format(format: Format, query: &Query<'_>, origin: &Origin, namespace: Option<&str>) -> Self {
        match format {
            Format::Json | Format::Yaml | Format::Html => Self::of(query, origin, namespace),
            Format::Table | Format::Markdown | Format::Csv => {
                Self::with_rows(query, &origin.cluster, namespace, QuotaRow::without_holders).directed_to(origin)
            }
        }
    }

    fn directed_to(self, origin: &Origin) -> Self {
        let mut report = Self { origin: origin.clone(), ..self };
        let (destination, accepted) = (&origin.destination, &mut report.accepted);
        let accepted_findings = accepted.findings.iter_mut().map(|entry| &mut entry.item);
        let forecasts = report.pending.iter_mut().filter_map(|row| row.forecast.as_mut());
        for finding in report.findings.iter_mut().chain(&mut report.resolved).chain(accepted_findings).chain(forecasts)
        {
            destination.direct_remedy(&mut finding.remedy);
        }
        let accepted_spots = accepted.blind_spots.iter_mut().map(|entry| &mut entry.item);
        report.blind_spots.iter_mut().chain(accepted_spots).for_each(|spot| destination.direct_blind_spot(spot));
        report.risks.iter_mut().for_each(|risk| destination.direct_remedy(&mut risk.remedy));
        report.refusals.iter_mut().for_each(|refusal| destination.direct_remedy(&mut refusal.remedy));
        report.unconfirmed.iter_mut().for_each(|row| destination.direct(&mut row.command));
        report
    }

    /// It says nothing of the cluster but why.
    pub fn withheld(cluster: &str, reason: BlindSpot) -> Self {
        let mut report = Self::new(&Engine::default().query(), cluster, None);
        report.blind_spots = vec![reason];
        report
    }

    /// What each holder that does no work is charged, by namespace, quota and resource.
    pub fn idle_figures(&self) -> impl Iterator<Item = ([&str; 3], HolderState, Quantity)> {
        self.quotas.iter().flat_map(|quota| {
            let idle = quota.holders.iter().flatten().filter(|holder| holder.state != HolderState::Working);
            idle.flat_map(|holder| {
                let labels = |resource| [quota.namespace.as_str(), &quota.name, resource];
                holder.amounts.iter().map(move |(resource, amount)| (labels(resource.as_str()), holder.state, amount))
            })
        })
    }

    /// Each known figure of each pool, by system, pool, resource and column.
    pub fn pool_figures(&self) -> impl Iterator<Item = ([&str; 4], Quantity)> {
        self.pools.iter().flat_map(|pool| {
            let columns = [
                ("budget", &pool.budget),
                ("reserved", &pool.reserved),
                ("phantom", &pool.phantom),
                ("used", &pool.used),
            ];
            columns.into_iter().flat_map(move |(column, figures)| {
                figures.iter().filter_map(move |(key, figure)| Some(([pool.system, &pool.name, key, column], figure?)))
            })
        })
    }
}

impl UnconfirmedRow {
    fn new(Unconfirmed { object, since, due, last_seen, reason, command }: Unconfirmed) -> Self {
        Self {
            summary: format!("{object} is overdue, but may already be gone: {reason}."),
            object,
            since,
            due,
            last_seen,
            command,
        }
    }
}

impl DeletionRow {
    fn new(Terminating { key, finalizers, requested_at, request, .. }: Terminating) -> Self {
        Self { object: key, finalizers, requested_at, requested_by: request.map(|request| request.actor.user.clone()) }
    }
}

impl QuotaRow {
    fn new(query: &Query<'_>, status: QuotaStatus) -> Self {
        Self { holders: query.holders(&status.key), ..Self::without_holders(query, status) }
    }

    fn without_holders(query: &Query<'_>, QuotaStatus { key, hard, used, body }: QuotaStatus) -> Self {
        let is_scoped = body.as_ref().is_some_and(|body| body.is_scoped);
        let observed = hard.as_ref().zip(body).map(|(hard, body)| Figures::new(hard, &body.observed));
        Self {
            namespace: key.namespace.clone(),
            name: key.name.clone(),
            hard,
            used,
            observed,
            holders: None,
            is_scoped,
            namespace_labels: query.namespace_labels(&key.namespace),
        }
    }
}

/// The objects whose reservations from a pool have been found to be phantoms.
fn phantom_holders<'a>(open: &[&'a Finding]) -> BTreeSet<&'a ObjectKey> {
    let causes = [Cause::UnrenderedChild, Cause::DepartedMember, Cause::IdleReservation, Cause::HeldByTerminating];
    open.iter().filter(|finding| causes.contains(&finding.cause)).map(|finding| &finding.object).collect()
}

impl PoolRow {
    fn new(pool: &Pool, phantom_holders: &BTreeSet<&ObjectKey>) -> Self {
        let phantoms = || pool.reservations.iter().filter(|reservation| phantom_holders.contains(&reservation.holder));
        let known = pool.reserved.names().filter(|_| pool.shows_phantoms);
        let phantom = known.map(|name| (name.clone(), phantoms().map(|it| it.amounts.get_or_zero(name)).sum()));
        let keys: Amounts = pool.keys().map(|key| (key.clone(), Quantity::ZERO)).collect();
        let figures = |amounts: &Amounts| Figures::new(&keys, amounts);
        let remaining = pool.remaining();
        Self {
            system: pool.system,
            name: pool.name.clone(),
            object: pool.object.clone(),
            budget: figures(&pool.budget),
            reserved: figures(&pool.reserved),
            phantom: figures(&phantom.collect()),
            used: figures(&pool.used),
            remaining: figures(&remaining),
            borrowed: pool.borrowed.clone(),
            members: pool.members.clone(),
            is_notable: if pool.is_nodes() {
                !pool.excess.is_empty()
            } else {
                !pool.reservations.is_empty() || remaining.iter().any(|(_, left)| (-left).is_positive())
            },
        }
    }
}
