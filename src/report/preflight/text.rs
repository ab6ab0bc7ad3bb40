//! A forecast for a person who is about to delete something.

use super::steps::Step;
use super::{Outcome, fate};
use crate::model::wording::{count, kinds, list};
use crate::model::{Confidence, Forecast, Prerequisite, Problem, Resource, Verdict};
use crate::products;
use crate::report::terminal::{ALARM, BOLD, DIM, PLAIN, TerminalText};

const MAX_PROBLEMS: usize = 20;
const MAX_COMMANDS: usize = 30;
const SEE_ALL: &str = "--output json lists them all";

pub fn render(outcome: &Outcome) -> String {
    let (mut out, Outcome { forecast, subject, origin, .. }) = (TerminalText::default(), outcome);
    let (is_empty, subject) = (subject.is_empty(), format!("{subject} in {origin}"));
    let (style, verdict) = match forecast.verdict() {
        Verdict::Clear if is_empty => {
            (BOLD, format!("Clear: nothing in {origin} matches, so nothing would be deleted."))
        }
        _ if is_empty => {
            (BOLD, format!("Unknown: nothing in {origin} is seen to match, but not all of it can be seen."))
        }
        Verdict::Clear => (BOLD, format!("Clear: {subject} can be deleted.")),
        Verdict::Unknown => {
            (BOLD, format!("Unknown: kubelimbo cannot tell whether deleting {subject} would finish cleanly."))
        }
        Verdict::Harmful => (
            ALARM,
            format!(
                "Harmful: deleting {subject} would leak a resource, or break something \
                                             that stays."
            ),
        ),
        Verdict::Blocked => (ALARM, format!("Blocked: deleting {subject} would leave something stuck terminating.")),
    };
    out.text(style, "", &verdict);
    if !forecast.deletes.is_empty() {
        let total = count(forecast.deletes.len(), "known object");
        out.text(DIM, "", &format!("It deletes {total}: {}.", kinds(&forecast.deletes)));
    }
    let deletes_any = |resource: &Resource| forecast.deletes.iter().any(|key| key.is(resource));
    if deletes_any(&Resource::CLAIMS) && deletes_any(&Resource::VOLUMES) {
        out.text(PLAIN, "", "A claim's volume is destroyed with its data, unless its reclaim policy is Retain.");
    }
    if let Some(time) = outcome.as_of {
        out.text(DIM, "", &format!("This is as of {}.", time.brief()));
    }
    if let Some(address) = &origin.api_server {
        out.text(DIM, "", &format!("The API server is {address}."));
    }
    let alike: Vec<_> =
        forecast.problems.chunk_by(|one, other| (one.verdict, &one.reason) == (other.verdict, &other.reason)).collect();
    for (number, problems) in (1..).zip(alike.iter().take(MAX_PROBLEMS)) {
        write_problems(&mut out, number, problems);
    }
    if alike.len() > MAX_PROBLEMS {
        out.text(DIM, "", &format!("... and {} more; {SEE_ALL}", alike.len() - MAX_PROBLEMS));
    }
    write_prerequisites(&mut out, &forecast.prerequisites);
    write_order(&mut out, outcome);
    write_waves(&mut out, forecast);
    let leaves = forecast.leaves.chunk_by(|one, other| one.why == other.why);
    write_list(
        &mut out,
        "LEAVES",
        leaves.filter_map(|alike| {
            Some(format!("{}: {}", list(alike.iter().map(|left| &left.object)), alike.first()?.why))
        }),
    );
    let assumes = forecast.assumes.iter();
    write_list(&mut out, "ASSUMES", assumes.map(|assumed| format!("{}: {}", list(&assumed.objects), assumed.summary)));
    if !forecast.blind_spots.is_empty() {
        out.heading("BLIND SPOTS");
    }
    for spot in &forecast.blind_spots {
        out.text(PLAIN, "  - ", &format!("{} {}", spot.summary, spot.remedy));
    }
    out.finish()
}

fn write_list(out: &mut TerminalText, heading: &str, lines: impl Iterator<Item = String>) {
    let lines: Vec<_> = lines.collect();
    if !lines.is_empty() {
        out.heading(heading);
    }
    for line in lines.iter().take(MAX_PROBLEMS) {
        out.text(PLAIN, "  - ", line);
    }
    if lines.len() > MAX_PROBLEMS {
        out.text(DIM, "  ", &format!("... and {} more; {SEE_ALL}", lines.len() - MAX_PROBLEMS));
    }
}

fn write_problems(out: &mut TerminalText, number: usize, problems: &[Problem]) {
    let Some(lead) = problems.first() else { return };
    let inferred = if lead.confidence == Confidence::Inferred { ", inferred" } else { "" };
    let title = format!("{} {} ({}{inferred})", list(problems.iter().map(|it| &it.object)), fate(lead), lead.cause);
    out.blank();
    out.text(BOLD, &format!("{:<4}", format!("{number}.")), &title);
    out.text(PLAIN, "    Why:  ", &format!("{}.", lead.reason));
    out.text(PLAIN, "    Next: ", &lead.remedy.advice);
    out.command("      ", &lead.remedy.command);
}

fn write_prerequisites(out: &mut TerminalText, prerequisites: &[Prerequisite]) {
    if prerequisites.is_empty() {
        return;
    }
    out.heading("PREREQUISITES");
    out.text(
        PLAIN,
        "  ",
        "The objects below are not part of this delete, but it depends on them or harms them. \
                           Decide what to do with each one first.",
    );
    let is_alike = |one: &Prerequisite, other: &Prerequisite| {
        (&one.why, &one.choices, &one.destroys) == (&other.why, &other.choices, &other.destroys)
    };
    let groups: Vec<_> = prerequisites.chunk_by(is_alike).collect();
    for group in groups.iter().take(MAX_PROBLEMS) {
        let Some(lead) = group.first() else { continue };
        out.blank();
        out.text(BOLD, "  - ", &list(group.iter().map(|prerequisite| &prerequisite.object)));
        out.text(PLAIN, "    Why:    ", &lead.why);
        for (number, choice) in lead.choices.iter().enumerate() {
            out.text(PLAIN, if number == 0 { "    Either: " } else { "    Or:     " }, choice);
        }
        out.text(ALARM, "    Beware: ", &lead.destroys);
        out.command("      ", &lead.command);
    }
    if groups.len() > MAX_PROBLEMS {
        out.text(DIM, "  ", &format!("... and {} more; {SEE_ALL}", groups.len() - MAX_PROBLEMS));
    }
}

fn write_order(out: &mut TerminalText, Outcome { forecast, steps, origin, .. }: &Outcome) {
    if steps.len() < 2 {
        return;
    }
    let has_doubts = forecast.order_leaves_problems || !forecast.blind_spots.is_empty();
    out.heading(if has_doubts || !forecast.prerequisites.is_empty() { "ORDER" } else { "SAFE ORDER" });
    if !forecast.prerequisites.is_empty() {
        out.text(ALARM, "  ", "Run this only when the prerequisites have been dealt with.");
    }
    if !origin.destination.is_known() {
        out.text(PLAIN, "  ", "These commands name no context, so check that kubectl points at this cluster.");
    }
    if has_doubts {
        out.text(PLAIN, "  ", "This order does not settle every doubt above, so something may still hang.");
    }
    let advice = "It deletes only what the plain delete would. First pause any GitOps sync that would recreate these \
                  objects, and let each step finish before the next.";
    out.text(PLAIN, "  ", advice);
    for (number, Step { deletes, commands }) in (1..).zip(steps) {
        let purpose = if deletes.is_empty() { ": wait until the prerequisites are gone" } else { "" };
        out.text(DIM, "  ", &format!("# Step {number}{purpose}"));
        // With a command left out, the steps after it would run too soon if they were pasted.
        if commands.len() > MAX_COMMANDS {
            let rest = format!("# It has {} commands. --output json gives the whole order.", commands.len());
            return out.text(DIM, "  ", &rest);
        }
        for command in commands {
            out.command("  ", command);
        }
    }
}

fn write_waves(out: &mut TerminalText, forecast: &Forecast) {
    let Some(deployer) = forecast.sync_waves.first().map(|wave| &wave.application.resource) else { return };
    let inventory = products::all().deployer(deployer).and_then(|kind| kind.inventory.as_ref());
    let annotation = inventory.and_then(|inventory| inventory.wave_annotation.as_deref()).unwrap_or("these waves");
    let product = products::all().maker_of(deployer).unwrap_or("Its deployer");
    out.heading("SYNC WAVES");
    let advice = format!(
        "{product} deletes the highest wave first. To make it keep this order, set {annotation} in Git and sync before \
         the delete:"
    );
    out.text(PLAIN, "  ", &advice);
    for wave in &forecast.sync_waves {
        out.row("  - ", &wave.object.to_string(), &wave.wave.to_string());
    }
}
