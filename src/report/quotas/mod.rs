//! The answer of `quotas`: how full each quota is, how much of that is idle, and what it refuses.

mod documents;
mod table;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Origin, PoolRow, QuotaRow, Report, refusals};
use crate::model::{BlindSpot, HolderState, Quantity, QuotaRefusal, Text, Time};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum QuotasFormat {
    Table,
    Json,
    Yaml,
    Markdown,
    Csv,
}

impl From<QuotasFormat> for super::Format {
    fn from(format: QuotasFormat) -> Self {
        match format {
            QuotasFormat::Table => Self::Table,
            QuotasFormat::Json => Self::Json,
            QuotasFormat::Yaml => Self::Yaml,
            QuotasFormat::Markdown => Self::Markdown,
            QuotasFormat::Csv => Self::Csv,
        }
    }
}

/// These names are a promise to scripts.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct QuotaOverview<'a> {
    schema_version: u32,
    #[serde(flatten)]
    origin: &'a Origin,
    as_of: Option<Time>,
    by_label: Option<&'a str>,
    rows: Vec<Row>,
    #[serde(serialize_with = "refusals::json")]
    refusals: &'a [QuotaRefusal],
    pools: &'a [PoolRow],
    blind_spots: &'a [BlindSpot],
    /// How many quotas have scopes, and so are in no label's sum.
    scoped_quotas_left_out: usize,
}

/// One resource of one quota, or of all the namespaces with one value of a label.
#[derive(Clone)]
struct Row {
    group: Group,
    resource: Text,
    hard: Quantity,
    /// A figure is `None` if it is not known.
    used: Option<Quantity>,
    /// The part of `used` that is held by what is pending, finished, unused or terminating, or by nothing at all.
    idle: Option<Quantity>,
    /// What the refused workloads ask for, one request each. A pod that is refused for stating nothing has no figure.
    refused: Option<Quantity>,
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(untagged)]
enum Group {
    Quota { namespace: Text, quota: Text },
    Label { label: Option<Text>, namespaces: Vec<Text> },
}

impl<'a> QuotaOverview<'a> {
    pub fn new(report: &'a Report, by_label: Option<&'a str>) -> Self {
        let mut refusals: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for refusal in &report.refusals {
            refusals.entry((&refusal.quota.namespace, &refusal.quota.name)).or_default().push(refusal);
        }
        let rows_of = |quota: &'a QuotaRow| {
            Row::all_of(quota, refusals.get(&(&quota.namespace, &quota.name)).map_or(&[], Vec::as_slice))
        };
        let (rows, scoped_quotas_left_out) = match by_label {
            None => (report.quotas.iter().flat_map(rows_of).collect(), 0),
            Some(key) => {
                let (scoped, unscoped): (Vec<_>, Vec<_>) = report.quotas.iter().partition(|quota| quota.is_scoped);
                (sum_by_label(key, &unscoped, rows_of), scoped.len())
            }
        };
        Self {
            schema_version: report.schema_version,
            origin: &report.origin,
            as_of: report.judged_at,
            by_label,
            rows,
            refusals: &report.refusals,
            pools: &report.pools,
            blind_spots: &report.blind_spots,
            scoped_quotas_left_out,
        }
    }

    /// A table has ANSI styles, for a stream that strips them where they are not wanted.
    pub fn render(&self, format: QuotasFormat) -> serde_json::Result<String> {
        Ok(match format {
            QuotasFormat::Table => table::table(self),
            QuotasFormat::Json => serde_json::to_string_pretty(self)? + "\n",
            QuotasFormat::Yaml => super::yaml(&serde_json::to_string(self)?)?,
            QuotasFormat::Markdown => documents::markdown(self),
            QuotasFormat::Csv => documents::csv(self),
        })
    }

    fn title_of(&self, group: &Group) -> String {
        let key = self.by_label.unwrap_or_default();
        match group {
            Group::Quota { namespace, quota } => format!("{namespace}/{quota}"),
            Group::Label { label: Some(value), .. } => format!("{key}={value}"),
            Group::Label { label: None, .. } => format!("no known {key} label"),
        }
    }
}

/// Where a namespace has several quotas for a resource, the tightest one counts, since it is the one that refuses.
fn sum_by_label<'a>(key: &str, quotas: &[&'a QuotaRow], rows_of: impl Fn(&'a QuotaRow) -> Vec<Row>) -> Vec<Row> {
    let mut tightest: BTreeMap<(Option<&Text>, Text), BTreeMap<&Text, Row>> = BTreeMap::new();
    for quota in quotas {
        let value = quota.namespace_labels.iter().find(|(name, _)| name == key).map(|(_, value)| value);
        for mut row in rows_of(quota) {
            row.resource = full_name(&row.resource);
            let namespaces = tightest.entry((value, row.resource.clone())).or_default();
            let kept = namespaces.entry(&quota.namespace).or_insert_with(|| row.clone());
            let refused = kept.refused.zip(row.refused).map(|(one, other)| one.max(other));
            if row.hard < kept.hard {
                *kept = row;
            }
            kept.refused = refused;
        }
    }
    let sums = tightest.into_iter().map(|((value, resource), rows)| Row {
        group: Group::Label { label: value.cloned(), namespaces: rows.keys().copied().cloned().collect() },
        resource,
        hard: rows.values().map(|row| row.hard).sum(),
        used: rows.values().map(|row| row.used).sum(),
        idle: rows.values().map(|row| row.idle).sum(),
        refused: rows.values().map(|row| row.refused).sum(),
    });
    sums.collect()
}

/// A quota's `cpu` is the same as its `requests.cpu`.
fn full_name(resource: &Text) -> Text {
    let is_short =
        matches!(resource.as_str(), "cpu" | "memory" | "ephemeral-storage") || resource.starts_with("hugepages-");
    if is_short { format!("requests.{resource}").into() } else { resource.clone() }
}

impl Row {
    fn all_of(quota: &QuotaRow, refusals: &[&QuotaRefusal]) -> Vec<Self> {
        let row = |(resource, hard): (&Text, Quantity)| Self {
            group: Group::Quota { namespace: quota.namespace.clone(), quota: quota.name.clone() },
            resource: resource.clone(),
            hard,
            used: quota.used.as_ref().and_then(|used| used.get(resource)),
            idle: idle(quota, resource),
            refused: refusals.iter().map(|it| (!it.needs.is_empty()).then(|| it.needs.get_or_zero(resource))).sum(),
        };
        quota.hard.iter().flat_map(|hard| hard.iter()).map(row).collect()
    }

    /// Hard, used, idle and refused.
    fn spelled(&self) -> [Option<String>; 4] {
        [Some(self.hard), self.used, self.idle, self.refused]
            .map(|figure| figure.map(|figure| figure.spelled_for(&self.resource)))
    }

    /// The share of `hard` that an amount is. A limit of zero is full.
    fn share(&self, amount: Quantity) -> f64 {
        if self.hard.is_positive() { amount.as_float() / self.hard.as_float() } else { 1.0 }
    }
}

fn idle(quota: &QuotaRow, resource: &str) -> Option<Quantity> {
    let observed = quota.observed.as_ref()?.get(resource)?;
    let used = quota.used.as_ref().and_then(|used| used.get(resource)).unwrap_or(observed);
    let idle = quota.holders.as_ref()?.iter().filter(|holder| holder.state != HolderState::Working);
    Some(
        idle.map(|holder| holder.amounts.get_or_zero(resource)).sum::<Quantity>()
            + (used - observed).max(Quantity::ZERO),
    )
}

impl Serialize for Row {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Spelled<'a> {
            #[serde(flatten)]
            group: &'a Group,
            resource: &'a Text,
            hard: Option<String>,
            used: Option<String>,
            idle: Option<String>,
            refused: Option<String>,
        }
        let [hard, used, idle, refused] = self.spelled();
        Spelled { group: &self.group, resource: &self.resource, hard, used, idle, refused }.serialize(serializer)
    }
}
