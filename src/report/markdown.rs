//! The report for a ticket, a pull request or a post-mortem, in CommonMark.

use super::root_causes::{RootCause, root_causes};
use super::{Report, printable};
use crate::model::wording::count;
use crate::model::{Confidence, Time};

const MAX_ENTRIES: usize = 100;
const MAX_ROWS: usize = 50;

#[derive(Default)]
struct Markdown(String);

pub fn markdown(report: &Report) -> String {
    let mut out = Markdown::default();
    let within = report.within.as_ref().map(|name| format!(", namespace {}", code(name))).unwrap_or_default();
    let origin = &report.origin;
    let cluster =
        if origin.is_named() { format!("Cluster {}", code(&origin.cluster)) } else { "Unnamed cluster".into() };
    let address = origin.api_server.as_ref().map(|address| format!(" at {}", code(address))).unwrap_or_default();
    out.block(&format!("# {cluster}{address}{within}"));
    let open = root_causes(&report.findings);
    let start = report.log_start.or(report.listed_objects.and(report.judged_at));
    if let (Some(start), Some(now)) = (start, report.judged_at) {
        let verdict = match open.len() {
            0 => "No open findings".to_owned(),
            causes => format!("{} from {}", count(report.findings.len(), "finding"), count(causes, "root cause")),
        };
        let events = report.input.map_or_else(|| "events".to_owned(), |input| count(input.events as usize, "event"));
        let extent = match report.listed_objects {
            Some(objects) => format!("{} as of {}", count(objects, "object"), now.brief()),
            None => format!("{events} from {} to {}", start.brief(), now.brief()),
        };
        out.block(&format!("**{verdict}.** Read {extent}."));
    } else {
        out.block("No events, so nothing has been judged.");
    }
    out.entries("Open", &open);
    out.entries("Resolved", &root_causes(&report.resolved));
    let refusals = super::refusals::unreported(&report.refusals, &report.findings).into_iter().map(|it| {
        let words = prose(&format!("{} {}", it.summary, it.remedy.advice));
        format!("`{}`, since {}: {words} Run {}.", it.cause, it.since.brief(), code(&it.remedy.command))
    });
    out.section("Refused by a quota", refusals.collect());
    let unconfirmed =
        report.unconfirmed.iter().map(|row| format!("{} Run {}.", prose(&row.summary), code(&row.command)));
    out.section("Unconfirmed", unconfirmed.collect());
    let pending = report.merely_pending().map(|row| format!("Since {}: {}", row.since.brief(), prose(&row.summary)));
    out.section("Pending", pending.collect());
    let risks = report
        .risks
        .iter()
        .map(|it| format!("`{}`: {}", it.cause, prose(&format!("{} {}", it.summary, it.remedy.advice))));
    out.section("Risks", risks.collect());
    let namespaces = report.deletion_slo.iter().map(|row| format!("{}: {}", code(row.label()), row.sentence()));
    out.section("Deletions by namespace, in the whole log", namespaces.collect());
    let spots = report.blind_spots.iter().map(|spot| prose(&format!("{} {}", spot.summary, spot.remedy)));
    out.section("Blind spots", spots.collect());
    out.section("Accepted", report.accepted.sentences().iter().map(|sentence| prose(sentence)).collect());
    out.0
}

impl Markdown {
    fn block(&mut self, text: &str) {
        let gap = if self.0.is_empty() { "" } else { "\n" };
        self.0.extend([gap, text, "\n"]);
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

    fn entry(&mut self, number: usize, RootCause { roots, chain, lead }: &RootCause<'_>) {
        let inferred = if lead.confidence == Confidence::Inferred { ", inferred" } else { "" };
        self.block(&format!("### {number}. `{}` (`{}`{inferred})", lead.kind, lead.cause));
        if let Some(root) = roots.first().filter(|_| !lead.roots.is_empty()) {
            let others = if roots.len() > 1 { format!(" and {} more", roots.len() - 1) } else { String::new() };
            self.block(&format!("**Root:** {}{others}", code(&root.to_string())));
        }
        let label = if lead.until.is_none() { "Why" } else { "At the time" };
        self.block(&format!("**{label}:** {}", prose(&lead.summary)));
        let members = chain.iter().map(|(_, finding)| {
            let when = match finding.until.map(Time::brief) {
                _ if finding.is_past_event() => format!("at {}", finding.since.brief()),
                Some(until) => format!("from {} to {until}", finding.since.brief()),
                None => format!("since {}", finding.since.brief()),
            };
            let mut item = format!("{}, {when}", code(&finding.object.to_string()));
            if !finding.amounts.is_empty() {
                item += &format!(": {}", code(&finding.amounts.to_string()));
            }
            if let Some(reason) = &finding.dismissed {
                item += &format!(". Dismissed: {}", prose(reason));
            }
            item
        });
        self.list(&members.collect::<Vec<_>>());
        if lead.until.is_none() {
            let subject =
                if chain.len() > 1 { format!(", for {}", code(&lead.object.to_string())) } else { String::new() };
            self.block(&format!("**Next{subject}:** {}", prose(&lead.remedy.advice)));
            let command = printable(&lead.remedy.command);
            let fence = fence(&command, 3);
            self.block(&format!("{fence}sh\n{command}\n{fence}"));
        }
    }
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
