//! The report for a person in a hurry.

use super::root_causes::{RootCause, root_causes};
use super::terminal::{ALARM, BOLD, DIM, PLAIN, TerminalText};
use super::{PoolRow, Report, pending};
use crate::model::wording::{count, list};
use crate::model::{Amounts, Cause, Confidence, Finding, FindingKind, Time};

const MAX_ENTRIES: usize = 40;
const MAX_ROWS: usize = 12;
const MAX_COMMANDS: usize = 4;
const INDENT: &str = "    ";
const SEE_ALL: &str = "--output json lists them all";

/// The text has ANSI styles, for a stream that strips them where they are not wanted.
pub fn table(report: &Report) -> String {
    let mut out = TerminalText::default();
    let (Some(start), Some(now)) = (report.log_start.or(report.listed_objects.and(report.judged_at)), report.judged_at)
    else {
        out.text(PLAIN, "", "No events were read, so there is nothing to report.");
        out.text(DIM, "", &format!("This is about {}.", report.origin));
        return out.finish();
    };
    let (open, resolved) = (root_causes(&report.findings), root_causes(&report.resolved));
    let (forecasts, other_pending) = report.pending_by_cause();
    write_verdict(&mut out, report, open.len(), &forecasts, start, now);
    write_entries(&mut out, &open, now);
    if !open.is_empty() {
        write_pools(&mut out, &report.pools);
    }
    pending::write(&mut out, report, &forecasts, &other_pending, now);
    if !resolved.is_empty() {
        out.heading("RESOLVED");
        write_entries(&mut out, &resolved, now);
        super::attainment::write(&mut out, &report.deletion_slo);
    }
    super::refusals::write(&mut out, &super::refusals::unreported(&report.refusals, &report.findings), now);
    write_unconfirmed(&mut out, report, now);
    super::risks::write(&mut out, &report.risks);
    if !report.blind_spots.is_empty() {
        out.heading("BLIND SPOTS");
    }
    for spot in &report.blind_spots {
        out.text(PLAIN, "  - ", &format!("{} {}", spot.summary, spot.remedy));
    }
    report.accepted.write(&mut out);
    out.finish()
}

fn write_verdict(
    out: &mut TerminalText,
    report: &Report,
    root_causes: usize,
    forecasts: &[Finding],
    start: Time,
    now: Time,
) {
    let events = report.input.map_or_else(|| "events".to_owned(), |input| count(input.events as usize, "event"));
    let cluster = report.origin.with_address();
    let extent = match report.listed_objects {
        Some(objects) => format!("{} of {cluster} as of {}", count(objects, "object"), now.brief()),
        None => format!("{events} of {cluster} over {} to {}", now - start, now.brief()),
    };
    let is_quiet = report.resolved.is_empty()
        && report.pending.is_empty()
        && report.risks.is_empty()
        && report.refusals.is_empty()
        && report.accepted.is_empty();
    let verdict = match (root_causes, is_quiet) {
        (0, _) if let Some(headline) = pending::headline(forecasts) => format!("{headline}."),
        (0, _) if !report.refusals.is_empty() && report.unconfirmed.is_empty() => {
            format!("No open findings, and {} by a quota.", count(report.refusals.len(), "refusal"))
        }
        (0, _) if let Some(name) = &report.within => format!("No open findings in namespace {name}."),
        (0, true) if let Some(since) = report.since => format!("No findings since {}.", since.brief()),
        (0, true) if report.blind_spots.is_empty() => {
            return out.text(BOLD, "", &format!("Healthy: no findings in {extent}."));
        }
        (0, true) if report.listed_objects.is_some() => "No findings in what could be listed.".to_owned(),
        (0, true) => "No findings, but the log does not show everything.".to_owned(),
        (0, false) if !report.unconfirmed.is_empty() => {
            format!("No open findings, but {}.", count(report.unconfirmed.len(), "unconfirmed deletion"))
        }
        (0, false) => "No open findings.".to_owned(),
        _ => format!("{} from {}.", count(report.findings.len(), "finding"), count(root_causes, "root cause")),
    };
    out.text(BOLD, "", &verdict);
    out.text(DIM, "", &format!("Read {extent}."));
}

pub(super) fn write_entries(out: &mut TerminalText, root_causes: &[RootCause<'_>], now: Time) {
    for (number, root_cause) in (1..).zip(root_causes.iter().take(MAX_ENTRIES)) {
        let lead = root_cause.lead;
        let inferred = if lead.confidence == Confidence::Inferred { ", inferred" } else { "" };
        let due = lead.history.due.filter(|due| *due > now && lead.until.is_none());
        let wait = due.map(|due| format!("; a finding after {}", due - lead.since)).unwrap_or_default();
        let title = format!("{} ({}{inferred}), {}{wait}", lead.kind, lead.cause, age(lead, now));
        let style = if lead.until.is_none() && due.is_none() { ALARM } else { BOLD };
        out.blank();
        out.text(style, &format!("{:<4}", format!("{number}.")), &title);
        if lead.roots.is_empty() {
            write_field(out, "Root:", &format!("not shown to this token, for {}", lead.object));
        } else {
            write_field(out, "Root:", &subject(root_cause));
        }
        match lead.until {
            None => write_field(out, "Why:", &lead.summary),
            Some(_) if lead.is_past_event() => write_field(out, "When:", &lead.since.brief()),
            // The summary speaks of how things stood. `explain` has it.
            Some(until) => write_field(out, "When:", &format!("{} to {}", lead.since.brief(), until.brief())),
        }
        if root_cause.chain.len() > 1 || (lead.until.is_some() && root_cause.roots != [&lead.object]) {
            write_chain(out, root_cause, now);
        }
        if lead.until.is_none() {
            write_remedy(out, root_cause);
        }
    }
    write_overflow(out, "", root_causes.len(), MAX_ENTRIES);
}

fn write_field(out: &mut TerminalText, label: &str, text: &str) {
    out.text(PLAIN, &format!("{INDENT}{label:<6}"), text);
}

fn age(finding: &Finding, now: Time) -> String {
    match finding.until {
        _ if finding.is_past_event() => format!("{} ago", now - finding.since),
        Some(until) => format!("lasted {}", until - finding.since),
        None => format!("for {}", now - finding.since),
    }
}

/// The root, or what several have in common.
fn subject(RootCause { lead, roots, chain }: &RootCause<'_>) -> String {
    if let [root] = roots[..] {
        return root.to_string();
    }
    let kinds = roots.chunk_by(|one, other| one.resource == other.resource).map(|alike| match alike {
        [root] => format!("1 {}", root.resource.singular()),
        _ => format!("{} {}", alike.len(), alike[0].resource.plural),
    });
    let mut subject = list(kinds);
    if let Some(root) = roots.first().filter(|root| !root.namespace.is_empty()) {
        subject += &format!(" in {}", root.namespace);
    }
    if lead.kind == FindingKind::PhantomReservation {
        let mut total = Amounts::default();
        chain.iter().for_each(|(_, finding)| total.add_all(&finding.amounts));
        subject += &format!(", {total} in all");
    }
    subject
}

fn write_chain(out: &mut TerminalText, root_cause: &RootCause<'_>, now: Time) {
    // The end of a long chain, such as the namespace that it all holds up, matters more than its middle.
    let tail = root_cause.chain.iter().rev().take_while(|(depth, _)| *depth > 0).count().min(MAX_ROWS / 3);
    let hidden = root_cause.chain.len().saturating_sub(MAX_ROWS);
    let skipped = MAX_ROWS - tail..MAX_ROWS - tail + hidden;
    for (index, (depth, finding)) in root_cause.chain.iter().enumerate() {
        if !skipped.contains(&index) {
            let branch =
                if *depth == 0 { "- ".to_owned() } else { format!("{}holds up ", "  ".repeat((*depth).min(8))) };
            out.row(&format!("{INDENT}  {branch}"), &finding.object.to_string(), &note(finding, now));
        } else if index == skipped.start {
            out.text(DIM, &format!("{INDENT}  "), &format!("... and {hidden} more; {SEE_ALL}"));
        }
    }
}

fn note(finding: &Finding, now: Time) -> String {
    let age = finding.until.unwrap_or(now) - finding.since;
    match (&finding.brief, finding.cause) {
        (Some(brief), _) => brief.clone(),
        (None, Cause::CleanupJobFailed) if !finding.waits_on.is_empty() => format!("clean-up Job failed, {age}"),
        (None, _) if finding.kind == FindingKind::StuckDeletion => age.to_string(),
        (None, _) => finding.amounts.to_string(),
    }
}

fn write_remedy(out: &mut TerminalText, root_cause: &RootCause<'_>) {
    write_field(out, "Next:", &root_cause.lead.remedy.advice);
    let indent = format!("{INDENT}  ");
    let nearest = root_cause.chain.iter().filter(|(depth, it)| *depth == 0 && it.cause == root_cause.lead.cause);
    let mut commands: Vec<_> = nearest.map(|(_, finding)| &finding.remedy.command).collect();
    commands.dedup();
    // A few short commands are handy to paste. Long ones that differ in a word are only noise.
    let shows_all =
        commands.len() <= MAX_COMMANDS && commands.iter().all(|command| TerminalText::fits(&indent, command));
    let shown = if shows_all { commands.len() } else { 1 };
    commands[..shown].iter().for_each(|command| out.command(&indent, command));
    if shown < commands.len() {
        out.text(DIM, &indent, &format!("# and likewise for {} more", commands.len() - shown));
    }
}

fn write_pools(out: &mut TerminalText, pools: &[PoolRow]) {
    // Every cluster has the pool of its nodes, so that is not counted among those that are left out.
    let pools: Vec<_> = pools
        .iter()
        .filter(|pool| pool.is_notable || pool.system != crate::model::quota_systems::nodes::SYSTEM)
        .collect();
    let notable: Vec<_> = pools.iter().filter(|pool| pool.is_notable).collect();
    if notable.is_empty() {
        return;
    }
    out.blank();
    write_pool_header(out, "POOLS");
    notable.iter().take(MAX_ENTRIES).for_each(|pool| write_pool(out, pool));
    write_overflow(out, "  ", notable.len(), MAX_ENTRIES);
    if notable.len() < pools.len() {
        out.text(
            DIM,
            "  ",
            &format!(
                "Not shown: {} within budget and with nothing reserved.",
                count(pools.len() - notable.len(), "pool")
            ),
        );
    }
}

pub(super) fn write_pool_header(out: &mut TerminalText, label: &str) {
    out.figures(label, ["BUDGET", "RESERVED", "PHANTOM", "USED", "REMAINING"]);
}

pub(super) fn write_pool(out: &mut TerminalText, pool: &PoolRow) {
    out.text(PLAIN, "  ", &format!("{} ({})", pool.name, pool.system));
    for (name, _) in pool.budget.iter() {
        let columns = [&pool.budget, &pool.reserved, &pool.phantom, &pool.used, &pool.remaining];
        let figures = columns.map(|column| column.spelled(name));
        out.figures(&format!("{INDENT}{name}"), figures.each_ref().map(|figure| figure.as_deref().unwrap_or("?")));
    }
    if !pool.borrowed.is_empty() {
        out.text(PLAIN, INDENT, &format!("It borrows {}, which its own limits allow.", pool.borrowed));
    }
}

fn write_unconfirmed(out: &mut TerminalText, report: &Report, now: Time) {
    if report.unconfirmed.is_empty() {
        return;
    }
    out.heading("UNCONFIRMED");
    out.text(PLAIN, "  ", "Run each command to check. It changes nothing, and answers NotFound if the object is gone.");
    let mut rows: Vec<_> = report.unconfirmed.iter().collect();
    rows.sort_by_key(|row| row.since);
    for row in rows.iter().take(MAX_ROWS) {
        out.text(PLAIN, "  - ", &format!("{} Its deletion began {} ago.", row.summary, now - row.since));
        out.command(&format!("{INDENT}  "), &row.command);
    }
    write_overflow(out, "  ", rows.len(), MAX_ROWS);
}

pub(super) fn write_overflow(out: &mut TerminalText, indent: &str, total: usize, most: usize) {
    if total > most {
        out.text(DIM, indent, &format!("... and {} more; {SEE_ALL}", total - most));
    }
}
