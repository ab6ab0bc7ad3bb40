//! For a quota or a pool: charged against real, and the denials that phantoms caused.

use std::collections::BTreeSet;

use super::quota_story;
use crate::engine::{Pool, Query, QuotaDenial};
use crate::model::wording::{count, list, user};
use crate::model::{ErrorReason, ObjectKey, Text};
use crate::report::table::{write_pool, write_pool_header};
use crate::report::terminal::{DIM, PLAIN, TerminalText};
use crate::report::{PoolRow, phantom_holders};

const MAX_ROWS: usize = 30;
const MAX_DENIALS: usize = 5;

pub fn write(out: &mut TerminalText, query: &Query<'_>, key: &ObjectKey, quotas: &[ObjectKey]) {
    for quota in quotas {
        quota_story::write_usage(out, query, quota, key);
    }
    if query.quota(key).is_some_and(|quota| quota.body.is_some()) {
        write_denials(out, query, std::slice::from_ref(key));
    }
    let pools = query.pools_of(key);
    for pool in &pools {
        write_reservations(out, query, pool);
    }
    let members: BTreeSet<_> = pools.iter().flat_map(|pool| &pool.members).collect();
    write_denials(out, query, &members.iter().flat_map(|member| query.quotas_in(member)).collect::<Vec<_>>());
}

fn write_reservations(out: &mut TerminalText, query: &Query<'_>, pool: &Pool) {
    let phantoms = phantom_holders(&query.open_findings());
    out.blank();
    write_pool_header(out, "POOL");
    write_pool(out, &PoolRow::new(pool, &phantoms));
    if !pool.members.is_empty() && pool.members != [pool.name.clone()] {
        out.text(PLAIN, "  Shared by ", &list(&pool.members));
    }
    let mut reservations: Vec<_> = pool.reservations.iter().collect();
    reservations.sort_by_key(|reservation| !phantoms.contains(&reservation.holder));
    if !reservations.is_empty() {
        out.heading("RESERVATIONS");
    }
    for reservation in reservations.iter().take(MAX_ROWS) {
        let mark = if phantoms.contains(&reservation.holder) { " (phantom)" } else { "" };
        out.row("  - ", &format!("{}{mark}", reservation.label), &reservation.amounts.to_string());
    }
    if reservations.len() > MAX_ROWS {
        out.text(DIM, "  ", &format!("... and {} more", reservations.len() - MAX_ROWS));
    }
}

fn write_denials(out: &mut TerminalText, query: &Query<'_>, quotas: &[ObjectKey]) {
    let total: usize = quotas.iter().map(|key| query.denial_count(key)).sum();
    if total == 0 {
        return;
    }
    let mut denials: Vec<_> = quotas.iter().flat_map(|key| query.denials(key)).collect();
    denials.sort_by_key(|denial| std::cmp::Reverse((denial.is_phantom, denial.request.at)));
    out.heading(&format!("DENIALS ({} in all)", count(total, "request")));
    for QuotaDenial { request, error, is_phantom } in denials.iter().take(MAX_DENIALS) {
        let ErrorReason::Quota { requested, .. } = &error.reason else { continue };
        let target: Text = if error.target.name.is_empty() {
            format!("a {}", error.target.resource.singular())
        } else {
            error.target.to_string()
        }
        .into();
        let wanted =
            if requested.is_empty() { "lacked requests or limits".to_owned() } else { format!("needed {requested}") };
        let verdict = if *is_phantom { " It would have fitted without the phantom reservation." } else { "" };
        out.text(
            PLAIN,
            "  - ",
            &format!("{}: {target} from {} {wanted}.{verdict}", request.at.brief(), user(&request.actor.user)),
        );
    }
}
