//! The report as a post-mortem, for a ticket or a pull request. It is CommonMark, with GitHub's tables.

use super::post_mortem::{Source, Step, Subject, Timeline};
use super::root_causes::{RootCause, root_causes};
use super::{Report, pending, printable};
use crate::model::wording::count;
use crate::model::{Confidence, Finding, ObjectKey, QuotaRefusal, Time};

const MAX_ENTRIES: usize = 100;
const MAX_ROWS: usize = 50;
/// Of the things that one request did, this many are named.
const MAX_NOTES: usize = 3;

struct Markdown<'a> {
    text: String,
    subject: Option<&'a Subject<'a>>,
    now: Time,
    /// Some step of a timeline has nobody's name.
    has_nameless_step: bool,
    has_named_step: bool,
}

pub fn markdown(report: &Report) -> String {
    Markdown::new(report, None).write(report)
}

/// Only the incidents that one object had a part in.
pub fn about(report: &Report, subject: &Subject<'_>) -> String {
    Markdown::new(report, Some(subject)).write(report)
}

impl<'a> Markdown<'a> {
    fn new(report: &Report, subject: Option<&'a Subject<'a>>) -> Self {
        Self {
            text: String::new(),
            subject,
            now: report.judged_at.unwrap_or(Time::MIN),
            has_nameless_step: false,
            has_named_step: false,
        }
    }

    fn write(mut self, report: &Report) -> String {
        let (forecasts, other_pending) = report.pending_by_cause();
        // Whoever asks about one object is told of it even if the config file accepts its finding.
        let accepted = report.accepted.findings.iter().filter(|_| self.subject.is_some()).map(|entry| &entry.item);
        let findings: Vec<_> = report.findings.iter().chain(accepted).cloned().collect();
        let [open, pending, resolved] = [&findings, &forecasts, &report.resolved].map(|all| self.incidents(all));
        let mut refusals = super::refusals::unreported(&report.refusals, &report.findings);
        refusals.retain(|refusal| self.covers(&refusal.quota) || refusal.workload.iter().any(|key| self.covers(key)));
        let verdict = match self.subject {
            None if open.is_empty() => pending::headline(&forecasts).unwrap_or_else(|| "No open findings".to_owned()),
            None => format!("{} from {}", count(findings.len(), "finding"), count(open.len(), "root cause")),
            Some(_) => tally([open.len(), pending.len() + refusals.len(), resolved.len()]),
        };
        self.header(report, &verdict);
        self.entries("Open", &open);
        self.entries("Pending: not findings yet", &pending);
        self.entries("Resolved", &resolved);
        self.refusals(&refusals);
        let has_no_incident = open.is_empty() && pending.is_empty() && resolved.is_empty();
        if let Some(Subject { deeds, .. }) = self.subject.filter(|it| has_no_incident && !it.deeds.is_empty()) {
            self.block("## What was done to it");
            let timeline = Timeline::of_evidence(deeds);
            self.timeline(&timeline, timeline.steps[0].at);
        }
        if self.has_named_step {
            self.block(
                "The name under Who sent the request. Where a step tells how an object stood, the request only showed \
                 it, and may not have caused it.",
            );
        }
        if self.has_nameless_step {
            self.block(
                "A step with no name under Who was read from the cluster's objects, which do not record who changed \
                 them. Only an audit log does.",
            );
        }
        let unconfirmed = report.unconfirmed.iter().filter(|row| self.covers(&row.object));
        let unconfirmed = unconfirmed.map(|row| format!("{} Run {}.", prose(&row.summary), code(&row.command)));
        self.section("Unconfirmed", unconfirmed.collect());
        let others = other_pending.iter().filter(|row| self.covers(&row.object));
        let others = others.map(|row| format!("Since {}: {}", row.since.brief(), prose(&row.summary)));
        self.section(if pending.is_empty() { "Pending" } else { "Also pending" }, others.collect());
        self.appendix(report);
        self.text
    }

    fn covers(&self, key: &ObjectKey) -> bool {
        self.subject.is_none_or(|subject| subject.covers(key))
    }

    fn incidents<'f>(&self, findings: &'f [Finding]) -> Vec<RootCause<'f>> {
        let mut incidents = root_causes(findings);
        if let Some(subject) = self.subject {
            incidents.retain(|incident| incident.chain.iter().any(|(_, finding)| subject.is_part_of(finding)));
        }
        incidents
    }

    fn header(&mut self, report: &Report, verdict: &str) {
        let origin = &report.origin;
        let within = report.within.as_ref().map(|name| format!(", namespace {}", code(name))).unwrap_or_default();
        let subject = self.subject.map(|subject| format!(": {}", code(&subject.key.to_string()))).unwrap_or_default();
        let cluster =
            if origin.is_named() { format!("Cluster {}", code(&origin.cluster)) } else { "Unnamed cluster".into() };
        let address = origin.api_server.as_ref().map(|address| format!(" at {}", code(address))).unwrap_or_default();
        self.block(&format!("# {cluster}{address}{within}{subject}"));
        let start = report.log_start.or(report.listed_objects.and(report.judged_at));
        let (Some(start), Some(now)) = (start, report.judged_at) else {
            return self.block("No events were read, so there is nothing to report.");
        };
        let events = report.input.map_or_else(|| "events".to_owned(), |input| count(input.events as usize, "event"));
        let extent = match report.listed_objects {
            Some(objects) => format!("{} as of {}", count(objects, "object"), now.brief()),
            None => format!("{events} from {} to {}", start.brief(), now.brief()),
        };
        self.block(&format!("**{verdict}.** Read {extent}."));
    }

    fn appendix(&mut self, report: &Report) {
        let risks = report.risks.iter().filter(|risk| self.covers(&risk.object));
        let risks =
            risks.map(|it| format!("`{}`: {}", it.cause, prose(&format!("{} {}", it.summary, it.remedy.advice))));
        self.section("Risks", risks.collect());
        if self.subject.is_none() {
            let rows = report.deletion_slo.iter().map(|row| format!("{}: {}", code(row.label()), row.sentence()));
            self.section("All deletions so far, by namespace", rows.collect());
        }
        let spots = report.blind_spots.iter().map(|spot| prose(&format!("{} {}", spot.summary, spot.remedy)));
        self.section("Blind spots", spots.collect());
        if self.subject.is_none() {
            self.section("Accepted", report.accepted.sentences().iter().map(|sentence| prose(sentence)).collect());
        }
    }

    fn block(&mut self, text: &str) {
        let gap = if self.text.is_empty() { "" } else { "\n" };
        self.text.extend([gap, text, "\n"]);
    }

    fn list(&mut self, items: &[String]) {
        let mut lines: Vec<_> = items.iter().take(MAX_ROWS).map(|item| format!("- {item}")).collect();
        if items.len() > MAX_ROWS {
            lines.push(format!("- {}", overflow(items.len() - MAX_ROWS)));
        }
        self.block(&lines.join("\n"));
    }

    fn section(&mut self, heading: &str, items: Vec<String>) {
        if !items.is_empty() {
            self.block(&format!("## {heading}"));
            self.list(&items);
        }
    }

    fn entries(&mut self, heading: &str, entries: &[RootCause<'_>]) {
        if !entries.is_empty() {
            self.block(&format!("## {heading}"));
        }
        for (number, entry) in (1..).zip(entries.iter().take(MAX_ENTRIES)) {
            self.entry(number, entry);
        }
        if entries.len() > MAX_ENTRIES {
            self.block(&overflow(entries.len() - MAX_ENTRIES));
        }
    }

    fn entry(&mut self, number: usize, incident: &RootCause<'_>) {
        let RootCause { roots, chain, lead } = incident;
        let findings = || chain.iter().map(|(_, finding)| *finding);
        // One root may hold objects of several namespaces, and the subject's own comes first.
        let is_alike = |finding: &&Finding| finding.cause == lead.cause && self.covers(&finding.object);
        let lead = [*lead].into_iter().chain(findings()).find(is_alike).unwrap_or(lead);
        let inferred = if lead.confidence == Confidence::Inferred { ", inferred" } else { "" };
        self.block(&format!("### {number}. `{}` (`{}`{inferred})", lead.kind, lead.cause));
        if let Some(root) = roots.first().filter(|_| !lead.roots.is_empty()) {
            let others = if roots.len() > 1 { format!(" and {} more", roots.len() - 1) } else { String::new() };
            self.block(&format!("**Root:** {}{others}", code(&root.to_string())));
        }
        if let Some(first) = lead.history.earlier_causes.first() {
            self.block(&format!("**At first (`{}`):** {}", first.cause, prose(&first.summary)));
        }
        let label = if lead.until.is_none() { "Why" } else { "At the time" };
        self.block(&format!("**{label}:** {}", prose(&lead.summary)));
        let since = findings().map(|finding| finding.since).min().unwrap_or(lead.since);
        if !lead.is_past_event() {
            let until = findings().map(|finding| finding.until).max().flatten();
            self.block(&format!("**Duration:** {}", self.span(since, until)));
        }
        self.block("**Affected:**");
        self.list(&findings().map(|finding| self.member(finding)).collect::<Vec<_>>());
        self.timeline(&Timeline::of_incident(incident, self.subject, self.now), since);
        let shows_end = |finding: &Finding| finding.dismissed.is_some() || !finding.history.ending.is_empty();
        if lead.until.is_none() {
            let subject =
                if chain.len() > 1 { format!(", for {}", code(&lead.object.to_string())) } else { String::new() };
            self.block(&format!("**Next{subject}:** {}", prose(&lead.remedy.advice)));
            self.command(&lead.remedy.command);
        } else if !lead.is_past_event() && !findings().any(shows_end) {
            self.block("This report does not show who or what ended it.");
        }
    }

    fn span(&self, since: Time, until: Option<Time>) -> String {
        match until {
            Some(until) => format!("{}, from {} to {}", until - since, since.brief(), until.brief()),
            None => format!("{} so far, since {}", self.now - since, since.brief()),
        }
    }

    fn member(&self, finding: &Finding) -> String {
        let when = if finding.is_past_event() {
            format!("at {}", finding.since.brief())
        } else {
            format!("for {}", self.span(finding.since, finding.until))
        };
        let mut item = format!("{}, {when}", code(&finding.object.to_string()));
        if !finding.amounts.is_empty() {
            item += &format!(": {}", code(&finding.amounts.to_string()));
        }
        if finding.denials > 0 {
            item += &format!(". {} refused", count(finding.denials, "request"));
        }
        if let Some(reason) = &finding.dismissed {
            item += &format!(". Dismissed: {}", prose(reason));
        }
        item
    }

    fn refusals(&mut self, refusals: &[&QuotaRefusal]) {
        if !refusals.is_empty() {
            self.block("## Refused by a quota");
        }
        for (number, refusal) in (1..).zip(refusals.iter().take(MAX_ROWS)) {
            self.block(&format!("### {number}. {} (`{}`)", code(&refusal.quota.to_string()), refusal.cause));
            self.block(&format!("**Why:** {}", prose(&refusal.summary)));
            let requests = count(refusal.count, "request");
            self.block(&format!("**Duration:** {}. {requests} refused", self.span(refusal.since, None)));
            self.timeline(&Timeline::of_evidence(&refusal.evidence), refusal.since);
            self.block(&format!("**Next:** {}", prose(&refusal.remedy.advice)));
            self.command(&refusal.remedy.command);
        }
        if refusals.len() > MAX_ROWS {
            self.block(&overflow(refusals.len() - MAX_ROWS));
        }
    }

    /// Each step also has its distance from `start`.
    fn timeline(&mut self, Timeline { steps }: &Timeline, start: Time) {
        if steps.is_empty() {
            return;
        }
        self.has_named_step |= steps.iter().any(|step| matches!(step.source, Source::Request { .. }));
        self.has_nameless_step |= steps.iter().any(|step| step.source == Source::Listing);
        let mut rows: Vec<_> = steps.iter().map(|step| row(step, start)).collect();
        if rows.len() > MAX_ROWS {
            let hidden = rows.len() - MAX_ROWS;
            rows.drain(MAX_ROWS / 2..MAX_ROWS / 2 + hidden);
            rows.insert(MAX_ROWS / 2, format!("| | | | ... {} left out | |", count(hidden, "step")));
        }
        self.block(&format!("| Time | Elapsed | Who | What | auditID |\n|---|--:|---|---|---|\n{}", rows.join("\n")));
    }

    fn command(&mut self, command: &str) {
        let command = printable(command);
        let fence = fence(&command, 3);
        self.block(&format!("{fence}sh\n{command}\n{fence}"));
    }
}

/// How many incidents are open, pending and resolved.
fn tally(numbers: [usize; 3]) -> String {
    let nouns = ["open incident", "pending problem", "resolved incident"];
    let parts = numbers.into_iter().zip(nouns).filter(|(number, _)| *number > 0);
    let parts: Vec<_> = parts.map(|(number, noun)| count(number, noun)).collect();
    if parts.is_empty() { "No incident is known to involve it".to_owned() } else { parts.join(", ") }
}

fn row(Step { at, source, notes }: &Step, start: Time) -> String {
    // A bar ends a cell even inside a code span, and renderers disagree about how to escape one there.
    let without_bars = |text: &str| text.replace('|', r"\u{7c}");
    let (who, audit_id) = match source {
        Source::Request { user, audit_id } => (prose(&without_bars(user)), code(&without_bars(audit_id))),
        Source::Listing => (String::new(), String::new()),
        Source::Verdict => ("*kubelimbo*".to_owned(), String::new()),
    };
    let mut what: Vec<_> = notes.iter().take(MAX_NOTES).map(|note| prose(&without_bars(note))).collect();
    what.extend((notes.len() > MAX_NOTES).then(|| format!("and {} more", notes.len() - MAX_NOTES)));
    let (sign, distance) = if *at < start { ("-", start - *at) } else { ("", *at - start) };
    let sign = if distance.as_seconds() < 1.0 { "" } else { sign };
    format!("| {} | {sign}{distance} | {who} | {} | {audit_id} |", at.brief(), what.join("; "))
}

fn overflow(hidden: usize) -> String {
    format!("And {hidden} more; `--output csv` lists them all.")
}

/// Any word that could be markup goes in a code span. A backslash would not do, since sites that show Markdown still
/// make links and mentions of what has been escaped.
pub(super) fn prose(text: &str) -> String {
    let text = printable(text);
    // A command that the text has between backticks is one word.
    let (has_pairs, mut is_quoted) = (text.matches('`').count().is_multiple_of(2), false);
    let is_break = |letter| {
        is_quoted ^= has_pairs && letter == '`';
        letter == ' ' && !is_quoted
    };
    let words = text.split(is_break).filter(|word| !word.is_empty()).map(|word| {
        let stem = word.trim_end_matches(['.', ',', ':', ';']);
        if let Some(command) = stem.strip_prefix('`').and_then(|it| it.strip_suffix('`')).filter(|it| !it.is_empty()) {
            return code(command) + &word[stem.len()..];
        }
        let is_plain = stem.chars().all(|letter| letter.is_alphanumeric() || "-'\"(),%?".contains(letter));
        if is_plain && !stem.starts_with('-') { word.to_owned() } else { code(stem) + &word[stem.len()..] }
    });
    words.collect::<Vec<_>>().join(" ")
}

pub(super) fn code(text: &str) -> String {
    let text = printable(text);
    let (fence, padding) = (fence(&text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// A run of backticks that nothing in the text can close.
pub(super) fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_links_and_mentions_become_code() {
        for word in ["<b>", "![a](b)", "*a*", "a_b", "@all", "#1", "www.example.com", "&lt", "a\\", "a|b", "$a$", "---"]
        {
            assert_eq!(prose(&format!("It's {word}, yes.")), format!("It's `{word}`, yes."));
        }
    }

    #[test]
    fn a_quoted_command_stays_one_span() {
        assert_eq!(prose("Run `kubelimbo scan`, or a` <b>"), "Run `` `kubelimbo `` `` scan` ``, or `` a` `` `<b>`");
        assert_eq!(prose("Run `kubelimbo scan`, or <b>"), "Run `kubelimbo scan`, or `<b>`");
    }

    #[test]
    fn text_cannot_close_its_span_or_its_line() {
        assert_eq!(code("a``<b>`"), "``` a``<b>` ```");
        assert_eq!(prose("a\n#"), r"`a\u{a}#`");
        assert_eq!(fence("a ```` b", 3), "`````");
    }
}
