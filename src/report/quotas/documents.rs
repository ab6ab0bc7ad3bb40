//! Quotas for a spreadsheet or a ticket.

use super::{Group, QuotaOverview};
use crate::model::Quantity;
use crate::model::wording::count;
use crate::report::csv::{cell, write_records};
use crate::report::markdown::{code, prose};

/// The columns are a promise to scripts, so new ones go at the end.
const HEADER: &str = "cluster,type,namespace,name,resource,hard,used,idle,refused,reserved";

/// Amounts are plain numbers of cores, bytes or objects, so that a spreadsheet can add them.
pub fn csv(overview: &QuotaOverview<'_>) -> String {
    let number = |figure: Option<Quantity>| figure.map(|figure| figure.as_float().to_string()).unwrap_or_default();
    let record = |names: [&str; 4], figures: [Option<Quantity>; 5]| {
        let names = [overview.origin.cluster.as_str()].into_iter().chain(names).map(cell);
        names.chain(figures.map(number)).collect::<Vec<_>>()
    };
    let mut records = Vec::new();
    for row in &overview.rows {
        let names: [&str; 4] = match &row.group {
            Group::Quota { namespace, quota } => ["quota", namespace, quota, &row.resource],
            Group::Label { label, .. } => ["label", "", label.as_deref().unwrap_or_default(), &row.resource],
        };
        records.push(record(names, [Some(row.hard), row.used, row.idle, row.refused, None]));
    }
    for pool in overview.pools {
        for (resource, budget) in pool.budget.iter() {
            let figures =
                [budget, pool.used.get(resource), pool.phantom.get(resource), None, pool.reserved.get(resource)];
            records.push(record(["pool", &pool.object.namespace, &pool.name, resource], figures));
        }
    }
    write_records(HEADER, records)
}

pub fn markdown(overview: &QuotaOverview<'_>) -> String {
    let origin = overview.origin;
    let cluster =
        if origin.is_named() { format!("cluster {}", code(&origin.cluster)) } else { "an unnamed cluster".into() };
    let mut blocks = vec![format!("# Quotas of {cluster}")];
    blocks.extend(overview.as_of.map(|time| format!("As of {}.", time.brief())));
    let rows = overview.rows.iter().map(|row| {
        let [hard, used, idle, refused] = row.spelled();
        [Some(overview.title_of(&row.group)), Some(row.resource.to_string()), hard, used, idle, refused]
    });
    let first_column = if overview.by_label.is_some() { "Label" } else { "Quota" };
    let quotas = grid([first_column, "Resource", "Hard", "Used", "Idle", "Refused"], rows);
    blocks.push(quotas.unwrap_or_else(|| "No quota was seen.".to_owned()));
    if overview.scoped_quotas_left_out > 0 {
        blocks.push(format!("The totals leave out {} with scopes.", count(overview.scoped_quotas_left_out, "quota")));
    }
    let pools = overview.pools.iter().flat_map(|pool| {
        pool.budget.iter().map(move |(resource, _)| {
            let [budget, reserved, used, remaining] =
                [&pool.budget, &pool.reserved, &pool.used, &pool.remaining].map(|column| column.spelled(resource));
            [
                Some(format!("{} ({})", pool.name, pool.system)),
                Some(resource.to_string()),
                budget,
                reserved,
                used,
                remaining,
            ]
        })
    });
    let pools = grid(["Pool", "Resource", "Budget", "Reserved", "Used", "Remaining"], pools);
    blocks.extend(pools.map(|grid| format!("## Pools\n\n{grid}")));
    let refusals = overview.refusals.iter().map(|it| format!("{} {}", it.summary, it.remedy.advice));
    blocks.extend(section("Refusals", refusals));
    blocks
        .extend(section("Blind spots", overview.blind_spots.iter().map(|it| format!("{} {}", it.summary, it.remedy))));
    blocks.join("\n\n") + "\n"
}

/// Two columns of names, and four of figures. It is `None` if there are no rows.
fn grid(headings: [&str; 6], rows: impl Iterator<Item = [Option<String>; 6]>) -> Option<String> {
    // In a table, a bar ends a cell even inside a code span.
    let name = |text: &str| code(text).replace('|', "\\|");
    let line = |cells: [Option<String>; 6]| {
        let cells = cells.iter().enumerate().map(|(column, text)| match text {
            Some(text) if column < 2 => name(text),
            Some(figure) => figure.clone(),
            None => "?".to_owned(),
        });
        format!("| {} |", cells.collect::<Vec<_>>().join(" | "))
    };
    let lines: Vec<_> = rows.map(line).collect();
    let head = format!("| {} |\n|---|---|--:|--:|--:|--:|", headings.join(" | "));
    (!lines.is_empty()).then(|| format!("{head}\n{}", lines.join("\n")))
}

fn section(heading: &str, items: impl Iterator<Item = String>) -> Option<String> {
    let items: Vec<_> = items.map(|item| format!("- {}", prose(&item))).collect();
    (!items.is_empty()).then(|| format!("## {heading}\n\n{}", items.join("\n")))
}
