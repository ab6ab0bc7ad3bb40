//! Whether manifests would fit their quotas, for programs and for people.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::{Answer, Asked, Question};
use crate::engine::Query;
use crate::engine::fit::{FitCause, FitProblem, NamespaceFit, QuotaFit};
use crate::model::figures::ManifestFigures;
use crate::model::wording::{count, list};
use crate::model::{Amounts, BlindSpot, HolderState, ObjectKey, QuotaHolder, Text, Time, Verdict};
use crate::report::Origin;
use crate::report::terminal::{ALARM, BOLD, DIM, PLAIN, TerminalText};

/// The table shows this many of each list. The JSON has all.
const MAX_SHOWN: usize = 10;
/// Kubernetes' own kinds that are in no namespace. Any other is taken to be in one.
const CLUSTER_SCOPED: [&str; 17] = [
    "APIService",
    "CSIDriver",
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "DeviceClass",
    "FlowSchema",
    "IngressClass",
    "MutatingWebhookConfiguration",
    "PersistentVolume",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "RuntimeClass",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    verdict: Verdict,
    #[serde(flatten)]
    origin: Origin,
    as_of: Option<Time>,
    /// Each namespace's own verdict.
    namespaces: BTreeMap<Text, Verdict>,
    problems: Vec<ProblemRow>,
    quotas: Vec<QuotaRow>,
    assumes: Vec<String>,
    blind_spots: Vec<BlindSpot>,
}

#[derive(Serialize)]
struct ProblemRow {
    verdict: Verdict,
    cause: FitCause,
    objects: Vec<ObjectKey>,
    roots: [ObjectKey; 1],
    summary: String,
    remedy: String,
    command: String,
}

#[derive(Serialize)]
struct QuotaRow {
    #[serde(flatten)]
    fit: QuotaFit,
    /// What holds the keys that are short and does no work. It is `None` if the holders are not known.
    freeable: Option<Vec<QuotaHolder>>,
}

pub fn answer(question: &Question, asked: &Asked<'_>) -> Result<Answer, String> {
    let query = asked.query;
    let mut manifests = by_namespace(question)?;
    let mut blind_spots = [asked.blind_spots.clone(), query.input_blind_spots()].concat();
    if asked.tenant.is_some() {
        blind_spots = super::tenant::blind_spots(blind_spots);
    }
    let least = if blind_spots.is_empty() { Verdict::Clear } else { Verdict::Unknown };
    let is_hidden = |namespace: &Text| !asked.shows(&ObjectKey::namespace_named(namespace));
    let hidden: Vec<_> = manifests.keys().filter(|namespace| is_hidden(namespace)).cloned().collect();
    manifests.retain(|namespace, _| !is_hidden(namespace));
    if !hidden.is_empty() {
        blind_spots.push(BlindSpot {
            summary: format!(
                "This token cannot see namespace {}, so the manifests for it are not checked.",
                list(&hidden)
            ),
            remedy: "Check --namespace, or ask with a token that can.".to_owned(),
        });
    }
    let mut document = Document {
        verdict: least,
        origin: asked.origin.clone(),
        as_of: query.judged(),
        namespaces: hidden.into_iter().map(|namespace| (namespace, Verdict::Unknown)).collect(),
        problems: Vec::new(),
        quotas: Vec::new(),
        assumes: Vec::new(),
        blind_spots,
    };
    for fit in query.fit(&manifests) {
        document.namespaces.insert(fit.namespace.clone(), fit.verdict().max(least));
        document.add(query, fit);
    }
    document.verdict = document.namespaces.values().copied().fold(least, Verdict::max);
    document.problems.sort_by_key(|problem| Reverse(problem.verdict));
    document.blind_spots.iter_mut().for_each(|spot| asked.origin.destination.direct_blind_spot(spot));
    Answer::new(document.verdict, render(&document, question.apply.len()), &document)
}

/// A Namespace goes with its own content.
fn by_namespace(question: &Question) -> Result<BTreeMap<Text, Vec<&ManifestFigures>>, String> {
    let mut manifests: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for figures in question.apply.iter().filter(|figures| !CLUSTER_SCOPED.contains(&figures.kind.as_str())) {
        let is_namespace = figures.group.is_empty() && figures.kind == "Namespace";
        let own = if is_namespace { Some(&figures.name) } else { figures.namespace.as_ref() };
        let namespace = own.cloned().unwrap_or_else(|| question.namespace().into());
        if namespace.is_empty() {
            return Err(format!("{} {} has an empty namespace", figures.kind, figures.name));
        }
        manifests.entry(namespace).or_default().push(figures);
    }
    Ok(manifests)
}

impl Document {
    fn add(&mut self, query: &Query<'_>, fit: NamespaceFit) {
        for FitProblem { verdict, cause, objects, root, summary, mut remedy } in fit.problems {
            self.origin.destination.direct_remedy(&mut remedy);
            let (remedy, command) = (remedy.advice, remedy.command);
            self.problems.push(ProblemRow { verdict, cause, objects, roots: [root], summary, remedy, command });
        }
        for quota in fit.quotas {
            let holders = if quota.shortfall.is_empty() { Some(Vec::new()) } else { query.holders(&quota.quota) };
            // The manifests' own pods and claims are in the arithmetic already.
            let is_counted = |holder: &QuotaHolder| {
                fit.objects.contains(&holder.object)
                    && matches!(holder.state, HolderState::Pending | HolderState::Unused)
            };
            let freeable = holders
                .map(|holders| freeable(holders.into_iter().filter(|holder| !is_counted(holder)), &quota.shortfall));
            self.quotas.push(QuotaRow { fit: quota, freeable });
        }
        self.assumes.extend(fit.assumes);
        self.blind_spots.extend(fit.blind_spots);
    }
}

/// The holders that do no work, with what they hold of the keys that are short. The largest come first.
fn freeable(holders: impl Iterator<Item = QuotaHolder>, shortfall: &Amounts) -> Vec<QuotaHolder> {
    let of_short_keys = |holder: QuotaHolder| {
        let amounts = shortfall.names().filter_map(|name| Some((name.clone(), holder.amounts.get(name)?))).collect();
        QuotaHolder { amounts, ..holder }
    };
    let mut idle: Vec<_> = holders.filter(|holder| holder.state != HolderState::Working).map(of_short_keys).collect();
    idle.retain(|holder| !holder.amounts.is_empty());
    idle.sort_by_cached_key(|holder| {
        Reverse(shortfall.names().map(|name| holder.amounts.get_or_zero(name)).collect::<Vec<_>>())
    });
    idle
}

fn render(document: &Document, manifests: usize) -> String {
    let mut out = TerminalText::default();
    let (subject, cluster) = (count(manifests, "manifest"), &document.origin);
    match document.verdict {
        Verdict::Clear => out.text(BOLD, "", &format!("Clear: {subject} would fit the quotas in {cluster}.")),
        Verdict::Unknown => out.text(
            BOLD,
            "",
            &format!("Unknown: kubelimbo cannot tell whether {subject} would fit the quotas in {cluster}."),
        ),
        Verdict::Blocked | Verdict::Harmful => {
            out.text(ALARM, "", &format!("Blocked: {subject} would be refused, or could not roll out, in {cluster}."))
        }
    }
    if let Some(address) = &cluster.api_server {
        out.text(DIM, "", &format!("The API server is {address}."));
    }
    write_list(&mut out, "PROBLEMS", &document.problems, |out, problem| {
        out.text(PLAIN, "  - ", &problem.summary);
        out.text(PLAIN, "    ", &problem.remedy);
        out.command("    ", &problem.command);
    });
    let mut quotas: Vec<_> = document.quotas.iter().collect();
    quotas.sort_by_key(|quota| quota.fit.shortfall.is_empty());
    write_list(&mut out, "QUOTAS", &quotas, |out, quota| write_quota(out, quota));
    write_list(&mut out, "ASSUMES", &document.assumes, |out, sentence| out.text(PLAIN, "  - ", sentence));
    write_list(&mut out, "BLIND SPOTS", &document.blind_spots, |out, spot| {
        out.text(PLAIN, "  - ", &format!("{} {}", spot.summary, spot.remedy));
    });
    out.finish()
}

fn write_list<T>(out: &mut TerminalText, heading: &str, items: &[T], write: impl Fn(&mut TerminalText, &T)) {
    if !items.is_empty() {
        out.heading(heading);
    }
    items.iter().take(MAX_SHOWN).for_each(|item| write(out, item));
    write_rest(out, "  ", items.len());
}

fn write_rest(out: &mut TerminalText, indent: &str, all: usize) {
    if all > MAX_SHOWN {
        out.text(DIM, indent, &format!("... and {} more, which --output json lists", all - MAX_SHOWN));
    }
}

fn write_quota(out: &mut TerminalText, QuotaRow { fit, freeable }: &QuotaRow) {
    out.figures(&format!("  {}/{}", fit.quota.namespace, fit.quota.name), ["HARD", "USED", "NEEDS", "AFTER", "SHORT"]);
    for name in fit.hard.names() {
        let absent = if fit.used.get(name).is_some() { "0" } else { "?" };
        let columns = [&fit.hard, &fit.used, &fit.needs, &fit.after, &fit.shortfall];
        let figures = columns.map(|column| column.get(name).map(|amount| amount.spelled_for(name)));
        out.figures(&format!("    {name}"), figures.each_ref().map(|figure| figure.as_deref().unwrap_or(absent)));
    }
    if fit.shortfall.is_empty() {
        let is_slowed = fit.peak.iter().any(|(name, peak)| peak > fit.hard.get_or_zero(name));
        if is_slowed {
            out.text(
                DIM,
                "    ",
                "There is no room for all of the rollout's extra (surge) pods at once, so some may \
                                   be refused at first.",
            );
        }
        return;
    }
    let Some(holders) = freeable else { return out.text(DIM, "    ", "It is not known what is using this quota.") };
    if holders.is_empty() {
        return out.text(DIM, "    ", "Nothing idle was found that could be removed to make room.");
    }
    let mut missing = fit.shortfall.clone();
    holders.iter().for_each(|holder| missing.subtract_all(&holder.amounts));
    let missing = missing.positive();
    let outcome = if missing.is_empty() {
        "would make room".to_owned()
    } else {
        format!("would still leave it short by {missing}")
    };
    out.text(PLAIN, "    ", &format!("These are idle, and removing them all {outcome}:"));
    for holder in holders.iter().take(MAX_SHOWN) {
        out.row("    - ", &format!("{} ({})", holder.object, holder.state), &holder.amounts.to_string());
    }
    write_rest(out, "    ", holders.len());
    if holders.iter().any(|holder| holder.state == HolderState::Unused) {
        out.text(PLAIN, "    ", "An unused claim holds data, which is lost if it is deleted.");
    }
}
