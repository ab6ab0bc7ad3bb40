//! The part of a report that a served page has: what its address asks for, worst first, up to a fixed size.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::cards::{Card, Cards, Totals, singulars};
use super::pool_notes::pool_notes;
use super::quota_excerpt::{QuotaExcerpt, error_words, refusal_text};
use crate::model::{BlindSpot, Counts, Finding, ObjectKey, QuotaRefusal, Resource, Risk, Text, Time};
use crate::report::root_causes::{RootCause, root_causes};
use crate::report::{DeletionRow, PendingRow, PoolRow, QuotaRow, Report, UnconfirmedRow, json, refusals, risks};

/// No further card is added once the findings take this much.
const MAX_FINDING_BYTES: usize = 400_000;
/// The members of one card that are chosen. The links between them and the root come on top.
const MAX_MEMBERS: usize = 50;
/// This holds for the roots of one finding, and for what it waits on.
const MAX_KEYS: usize = 8;
/// This holds for each of the lists of pools, quotas, refusals, risks, pending rows and unconfirmed deletions.
const MAX_ROWS: usize = 100;
/// About what the names of a finding's fields take in JSON, and those of a key or an item of evidence.
const FINDING_OVERHEAD: usize = 500;
const ITEM_OVERHEAD: usize = 160;

/// The filter and the selection in a page's address. `filter.js` reads them in the same way.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Focus {
    q: String,
    namespace: String,
    kind: String,
    state: String,
    finding: String,
    root: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Excerpt<'a> {
    cluster: &'a str,
    as_of: Option<Time>,
    judged_at: Option<Time>,
    log_start: Option<Time>,
    input: Option<Counts>,
    #[serde(serialize_with = "json::findings")]
    findings: Vec<Finding>,
    #[serde(serialize_with = "json::findings")]
    resolved: Vec<Finding>,
    #[serde(serialize_with = "risks::json")]
    risks: Vec<Risk>,
    #[serde(serialize_with = "refusals::json")]
    refusals: Vec<QuotaRefusal>,
    deletions: Vec<&'a DeletionRow>,
    quotas: Vec<QuotaExcerpt<'a>>,
    pools: Vec<&'a PoolRow>,
    pending: Vec<PendingRow>,
    unconfirmed: Vec<&'a UnconfirmedRow>,
    blind_spots: &'a [BlindSpot],
}

struct Matcher<'a> {
    focus: &'a Focus,
    words: Vec<String>,
    finalizers: HashMap<&'a ObjectKey, &'a [Text]>,
}

impl<'a> Excerpt<'a> {
    pub fn new(report: &'a Report, focus: &Focus) -> (Self, Cards<'a>) {
        let matcher = Matcher::new(report, focus);
        let (open, resolved) = (root_causes(&report.findings), root_causes(&report.resolved));
        let mut excerpt = Self::without_findings(report, &matcher);
        let mut cards = Cards {
            open: Vec::new(),
            resolved: Vec::new(),
            totals: Totals::new(report, open.len(), resolved.len()),
            singulars: singulars(report),
            pool_notes: pool_notes(report, excerpt.pools.iter().copied(), Some(focus.namespace.as_str())),
        };
        let linked = focus.linked_among(open.iter().chain(&resolved));
        let (mut bytes, mut matching) = (0, 0);
        for (root_cause, number) in open.iter().chain(&resolved).zip(1..) {
            let is_match = root_cause.chain.iter().any(|(_, finding)| matcher.matches(finding));
            matching += usize::from(is_match);
            if linked == Some(number) || is_match && bytes < MAX_FINDING_BYTES {
                let (cards, findings) = if number <= open.len() {
                    (&mut cards.open, &mut excerpt.findings)
                } else {
                    (&mut cards.resolved, &mut excerpt.resolved)
                };
                let first = findings.len();
                cards.push(card(root_cause, number, &matcher, findings));
                bytes += findings[first..].iter().map(size).sum::<usize>();
            }
        }
        cards.totals.matching = Some(matching);
        let objects: HashSet<_> = excerpt.findings.iter().map(|finding| &finding.object).collect();
        excerpt.deletions = report.deletions.iter().filter(|row| objects.contains(&row.object)).collect();
        excerpt.quotas = excerpt.chosen_quotas(report, &matcher);
        (excerpt, cards)
    }

    /// Those that its refusals and findings are about come before those that only the filter asks for.
    fn chosen_quotas(&self, report: &'a Report, matcher: &Matcher<'_>) -> Vec<QuotaExcerpt<'a>> {
        let objects = self.findings.iter().map(|finding| &finding.object).filter(|key| key.is(&Resource::QUOTAS));
        let refusing: HashSet<_> = self.refusals.iter().map(|row| (&row.quota.namespace, &row.quota.name)).collect();
        let troubled: HashSet<_> = objects.map(|key| (&key.namespace, &key.name)).collect();
        let rank = |row: &QuotaRow| {
            let name = (&row.namespace, &row.name);
            [refusing.contains(&name), troubled.contains(&name), matcher.asks_for(row)].iter().position(|holds| *holds)
        };
        let mut rows: Vec<_> = report.quotas.iter().filter_map(|row| Some((rank(row)?, row))).collect();
        rows.sort_by_key(|(rank, _)| *rank);
        rows.into_iter().take(MAX_ROWS).map(|(_, row)| QuotaExcerpt::new(row)).collect()
    }

    fn without_findings(report: &'a Report, matcher: &Matcher<'_>) -> Self {
        let is_wanted = |row: &&PoolRow| {
            let text = format!("{} pool {}", row.system, row.name);
            let is_drawn_on = row.members.iter().any(|member| *member == matcher.focus.namespace);
            matcher.passes(&row.object, &text) || is_drawn_on && matcher.has_words(&text)
        };
        let mut pools: Vec<_> = report.pools.iter().filter(is_wanted).collect();
        pools.sort_by_key(|row| !row.is_notable);
        pools.truncate(MAX_ROWS);
        let pending = report.pending.iter().filter(|row| matcher.passes(&row.object, &row.summary));
        let unconfirmed = report.unconfirmed.iter().filter(|row| matcher.passes(&row.object, &row.summary));
        let risks =
            report.risks.iter().filter(|it| matcher.passes(&it.object, &format!("{} {}", it.cause, it.summary)));
        let refusals = report.refusals.iter().filter(|row| matcher.passes(&row.quota, &refusal_text(row)));
        Self {
            cluster: &report.origin.cluster,
            as_of: report.as_of,
            judged_at: report.judged_at,
            log_start: report.log_start,
            input: report.input,
            findings: Vec::new(),
            resolved: Vec::new(),
            risks: risks.take(MAX_ROWS).cloned().collect(),
            refusals: refusals.take(MAX_ROWS).cloned().collect(),
            deletions: Vec::new(),
            quotas: Vec::new(),
            pools,
            pending: pending.take(MAX_ROWS).map(|row| row.abridged(MAX_KEYS)).collect(),
            unconfirmed: unconfirmed.take(MAX_ROWS).collect(),
            blind_spots: &report.blind_spots,
        }
    }
}

/// Adds the card's chosen members to `findings`, each with its links to the root.
fn card<'a>(root_cause: &RootCause<'a>, number: usize, matcher: &Matcher<'_>, findings: &mut Vec<Finding>) -> Card<'a> {
    let chain = &root_cause.chain;
    let is_lead = |finding: &Finding| std::ptr::eq(finding, root_cause.lead);
    let mut places: Vec<_> = (0..chain.len()).collect();
    places.sort_by_cached_key(|place| {
        let finding = chain[*place].1;
        (!is_lead(finding), !matcher.focus.links_to(finding), !matcher.matches(finding))
    });
    let chosen: HashSet<_> = places.into_iter().take(MAX_MEMBERS).collect();
    // Backwards, the first entry that is less deep than a kept one is the link above it.
    let (mut kept, mut depth_below) = (Vec::new(), 0);
    for (place, (depth, finding)) in chain.iter().enumerate().rev() {
        if chosen.contains(&place) || *depth < depth_below {
            kept.push((*depth, *finding));
            depth_below = *depth;
        }
    }
    let is_root = |key: &&ObjectKey| root_cause.roots.binary_search(key).is_ok();
    let (mut card, mut roots) = (Card::new(root_cause, number), BTreeSet::new());
    for (depth, finding) in kept.into_iter().rev() {
        // A namespace may wait on thousands of roots.
        let mut own: Vec<_> = finding.roots.iter().filter(is_root).collect();
        own.sort_by_cached_key(|root| path(root) != matcher.focus.root);
        own.truncate(MAX_KEYS);
        let others = finding.roots.iter().filter(|root| !is_root(root)).take(MAX_KEYS);
        roots.extend(own.iter().copied().chain(Some(&finding.object).filter(is_root)));
        if is_lead(finding) {
            card.lead = Some(findings.len());
        }
        card.chain.push((depth, Some(findings.len())));
        findings.push(Finding {
            roots: own.into_iter().chain(others).cloned().collect(),
            waits_on: finding.waits_on.iter().take(MAX_KEYS).cloned().collect(),
            ..finding.clone()
        });
    }
    card.roots = roots.into_iter().collect();
    card
}

fn size(finding: &Finding) -> usize {
    let keys = finding.roots.iter().chain(&finding.waits_on).chain([&finding.object]);
    FINDING_OVERHEAD
        + finding.summary.len()
        + finding.remedy.advice.len()
        + 2 * finding.remedy.command.len()
        + keys.map(|key| ITEM_OVERHEAD + 2 * (key.namespace.len() + key.name.len())).sum::<usize>()
        + finding.evidence.iter().map(|item| ITEM_OVERHEAD + item.note.len() + item.user.len()).sum::<usize>()
}

/// An object's name in an address.
fn path(key: &ObjectKey) -> String {
    format!("{}/{}/{}", key.resource, key.namespace, key.name)
}

impl Focus {
    /// The number of the card that the address selects. A finding with several roots is on several cards.
    fn linked_among<'a, 'b: 'a>(&self, all: impl Iterator<Item = &'a RootCause<'b>>) -> Option<usize> {
        let linked = all.zip(1..).filter(|(card, _)| card.chain.iter().any(|(_, finding)| self.links_to(finding)));
        let best = linked.min_by_key(|(card, _)| !card.roots.iter().any(|root| path(root) == self.root));
        best.map(|(_, number)| number)
    }

    fn links_to(&self, finding: &Finding) -> bool {
        let is_root = |root: &ObjectKey| self.root.ends_with(root.name.as_str()) && path(root) == self.root;
        if self.finding.is_empty() {
            return !self.root.is_empty() && finding.roots.iter().any(is_root);
        }
        // A link to a finding that had resolved ends with its start, since the same may have happened several times.
        let (name, since) = self.finding.rsplit_once("@@").unwrap_or((&self.finding, ""));
        name.ends_with(finding.object.name.as_str())
            && name == format!("{}/{}", finding.kind, path(&finding.object))
            && (since.is_empty() || since == (finding.since.micros() / 1000).to_string())
    }
}

impl<'a> Matcher<'a> {
    fn new(report: &'a Report, focus: &'a Focus) -> Self {
        let finalizers = report.deletions.iter().filter_map(|row| Some((&row.object, row.finalizers.as_deref()?)));
        let words = focus.q.split_whitespace().map(str::to_lowercase).collect();
        Self { focus, words, finalizers: finalizers.collect() }
    }

    fn passes(&self, object: &ObjectKey, text: &str) -> bool {
        (self.focus.namespace.is_empty() || *object.home() == self.focus.namespace) && self.has_words(text)
    }

    /// A quota that is in no trouble is shown only to someone who names it or its namespace.
    fn asks_for(&self, quota: &QuotaRow) -> bool {
        let is_in_namespace = quota.namespace == self.focus.namespace;
        (is_in_namespace || self.focus.namespace.is_empty() && !self.words.is_empty())
            && self.has_words(&format!("resourcequota {}/{}", quota.namespace, quota.name))
    }

    fn has_words(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.words.iter().all(|word| text.contains(word))
    }

    fn matches(&self, finding: &Finding) -> bool {
        let Focus { namespace, kind, state, .. } = self.focus;
        let mut keys = finding.roots.iter().chain([&finding.object]);
        (state.is_empty() || state == if finding.until.is_some() { "resolved" } else { "open" })
            && (kind.is_empty() || *kind == finding.kind.to_string())
            && (namespace.is_empty() || keys.any(|key| key.home() == namespace))
            && (self.words.is_empty() || self.has_words(&self.text(finding)))
    }

    fn text(&self, finding: &Finding) -> String {
        let mut parts = vec![format!("{} {} {} {}", finding.kind, finding.cause, finding.summary, finding.amounts)];
        parts.extend(finding.roots.iter().chain([&finding.object]).map(|key| format!("{} {key}", key.resource.plural)));
        parts.extend(finding.evidence.iter().map(|item| item.user.to_string()));
        if finding.denials > 0 && finding.object.is(&Resource::QUOTAS) {
            parts.push(error_words(&finding.object, finding.cause));
        }
        if let Some(finalizers) = self.finalizers.get(&finding.object).filter(|_| finding.until.is_none()) {
            parts.push(finalizers.join(" "));
        }
        parts.join(" ")
    }
}
