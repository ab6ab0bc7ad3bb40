//! Quotas as bars in a terminal.

use super::{QuotaOverview, Row};
use crate::model::Quantity;
use crate::model::wording::count;
use crate::report::table::{write_pool, write_pool_header};
use crate::report::terminal::{ALARM, BOLD, DIM, PLAIN, TerminalText};
use crate::report::{PoolRow, refusals};

const BAR_CELLS: usize = 10;
const WORKING: &str = "█";
const IDLE: &str = "▒";
const FREE: &str = "·";

pub fn table(overview: &QuotaOverview<'_>) -> String {
    let mut out = TerminalText::default();
    let as_of = overview.as_of.map(|time| format!(" as of {}", time.brief())).unwrap_or_default();
    let subject = format!("{}{as_of}", overview.origin.with_address());
    if overview.rows.is_empty() {
        out.text(BOLD, "", &format!("No quota was seen in {subject}."));
    } else {
        out.text(BOLD, "", &format!("Quotas of {subject}."));
        write_rows(&mut out, overview);
    }
    if overview.scoped_quotas_left_out > 0 {
        let quotas = count(overview.scoped_quotas_left_out, "quota");
        out.text(
            DIM,
            "",
            &format!(
                "The totals leave out {quotas} with scopes. To see them, run this without \
                                    --by-label."
            ),
        );
    }
    write_pools(&mut out, overview.pools);
    if let Some(now) = overview.as_of {
        refusals::write(&mut out, &overview.refusals.iter().collect::<Vec<_>>(), now);
    }
    if !overview.blind_spots.is_empty() {
        out.heading("BLIND SPOTS");
    }
    for spot in overview.blind_spots {
        out.text(PLAIN, "  - ", &format!("{} {}", spot.summary, spot.remedy));
    }
    out.finish()
}

fn write_rows(out: &mut TerminalText, overview: &QuotaOverview<'_>) {
    out.blank();
    out.figures(
        if overview.by_label.is_some() { "LABEL" } else { "NAMESPACE/QUOTA" },
        ["HARD", "USED", "IDLE", "REFUSED"],
    );
    for rows in overview.rows.chunk_by(|one, other| overview.title_of(&one.group) == overview.title_of(&other.group)) {
        let is_refusing = rows.iter().any(|row| row.refused.is_none_or(Quantity::is_positive));
        out.text(if is_refusing { ALARM } else { BOLD }, "", &overview.title_of(&rows[0].group));
        for row in rows {
            let [hard, used, idle, refused] = row.spelled().map(|figure| figure.unwrap_or_else(|| "?".to_owned()));
            out.figures(&format!("  {}", row.resource), [&bar(row), &hard, &used, &idle, &refused]);
        }
    }
    out.blank();
    let legend = format!(
        "{WORKING} is in use and {FREE} is free. {IDLE} is idle: held by pods that have not started, finished pods and Jobs, \
         claims that no pod mounts, what is terminating, or nothing that exists. REFUSED is what refused workloads ask for, one request \
         each. `kubelimbo explain namespace NAME` lists the holders."
    );
    out.text(DIM, "", &legend);
}

/// Only a full quota fills its bar, and any idle amount takes a cell.
fn bar(row: &Row) -> String {
    let Some(used) = row.used else { return String::new() };
    let share = row.share(used);
    let filled = ((share * BAR_CELLS as f64) as usize).max(usize::from(used.is_positive())).min(BAR_CELLS);
    let idle = row
        .idle
        .filter(|idle| *idle > Quantity::ZERO)
        .map_or(0, |idle| ((row.share(idle) * BAR_CELLS as f64).round() as usize).max(1).min(filled));
    let percent = (share * 100.0 + 1e-9).floor();
    format!("{}{}{} {percent:>3}%", WORKING.repeat(filled - idle), IDLE.repeat(idle), FREE.repeat(BAR_CELLS - filled))
}

fn write_pools(out: &mut TerminalText, pools: &[PoolRow]) {
    if !pools.is_empty() {
        out.blank();
        write_pool_header(out, "POOLS");
    }
    pools.iter().for_each(|pool| write_pool(out, pool));
}
