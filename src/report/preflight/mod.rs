//! `preflight`: a question about a delete or a reservation, and its answer for programs and for people.

mod absence;
mod apply;
mod fit;
mod hooks;
mod json;
mod steps;
mod tenant;
mod text;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use self::hooks::ChartHook;
use super::tenant::Tenant;
use super::{Origin, Selector};
use crate::engine::{Delete, Query};
use crate::model::wording::list;
use crate::model::{
    BlindSpot, Cascade, Cause, DeleteHook, DryRun, Forecast, ObjectKey, Problem, Reference, Resource, Time, Verdict,
};
use crate::products::{self, Release};

/// The NamespaceLifecycle admission plugin's own word for the namespaces that it keeps.
const IMMORTAL: [&str; 3] = ["default", "kube-public", "kube-system"];

/// It is the same whether a log or a server is asked.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Question {
    /// Each is `RESOURCE/NAME`.
    pub objects: Vec<String>,
    pub manifests: Vec<Manifest>,
    /// What a label selector stands for. Only a live cluster or a dump can say.
    #[serde(skip)]
    pub selected: Vec<ObjectKey>,
    /// Objects that are known not to exist are left out, even if that leaves none. An older server refuses the field.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignore_not_found: bool,
    pub release: Option<String>,
    pub namespace: Option<String>,
    /// The context's namespace. Without it, an object may be in any, and a release or a manifest is in `default`.
    pub default_namespace: Option<String>,
    pub cascade: Cascade,
    /// Each is `KEY=QUANTITY`. With any, the question is whether that fits the pool that `objects` names.
    pub add: Vec<String>,
    /// With any, the question is whether these would fit their quotas. An older server refuses the field.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub apply: Vec<crate::model::figures::ManifestFigures>,
    /// The delete hooks of the chart that is uninstalled, if they were given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hooks: Option<Vec<ChartHook>>,
    /// What admission has answered. Only a live cluster can be asked.
    #[serde(skip)]
    pub dry_runs: Vec<DryRun>,
}

/// The cluster that is asked, as the one who asks may see it.
pub struct Asked<'a> {
    pub query: &'a Query<'a>,
    pub tenant: Option<&'a Tenant<'a>>,
    /// What the engine cannot know to be missing, such as a sender that has fallen silent.
    pub blind_spots: Vec<BlindSpot>,
    pub origin: Origin,
}

impl<'a> Asked<'a> {
    pub fn whole(query: &'a Query<'a>, origin: Origin) -> Self {
        Self { query, tenant: None, blind_spots: Vec::new(), origin }
    }

    fn shows(&self, key: &ObjectKey) -> bool {
        self.tenant.is_none_or(|tenant| tenant.owns(key))
    }
}

/// What names the object of a manifest. The rest of it is never read or sent.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub group: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub verdict: Verdict,
    /// It has ANSI styles, for a stream that strips them where they are not wanted.
    pub text: String,
    pub json: Box<serde_json::value::RawValue>,
    /// The objects whose deletes are worth a dry run.
    #[serde(skip)]
    pub to_try: Vec<ObjectKey>,
}

/// A forecast, with the commands of each step of its order.
struct Outcome {
    forecast: Forecast,
    subject: String,
    steps: Vec<steps::Step>,
    as_of: Option<Time>,
    origin: Origin,
}

impl Outcome {
    /// Makes every command reach the cluster. It names each field of the forecast, so that a new one cannot be missed.
    fn direct_commands(&mut self) {
        let Forecast {
            problems,
            blind_spots,
            prerequisites,
            deletes: _,
            order: _,
            order_leaves_problems: _,
            sync_waves: _,
            assumes: _,
            leaves: _,
        } = &mut self.forecast;
        let destination = &self.origin.destination;
        problems.iter_mut().for_each(|problem| destination.direct_remedy(&mut problem.remedy));
        blind_spots.iter_mut().for_each(|spot| destination.direct_blind_spot(spot));
        prerequisites.iter_mut().for_each(|prerequisite| destination.direct(&mut prerequisite.command));
        self.steps.iter_mut().flat_map(|step| &mut step.commands).for_each(|command| destination.direct(command));
    }
}

impl Question {
    /// The error says what is wrong with the question.
    pub fn answer(&self, asked: &Asked<'_>) -> Result<Answer, String> {
        let query = asked.query;
        if !self.apply.is_empty() {
            return apply::answer(self, asked);
        }
        if !self.add.is_empty() {
            return fit::answer(self, asked);
        }
        let mut targets: Vec<_> = self.selected.iter().map(|key| stored_as(asked, key.clone())).collect();
        for object in self.objects.iter().filter(|object| !self.skips_object(asked, object)) {
            let doubt =
                if self.ignore_not_found { ". It is not skipped, because it is not known to be absent" } else { "" };
            targets.push(self.resolve(asked, object).map_err(|reason| reason + doubt)?);
        }
        let mut unknown = Vec::new();
        for manifest in self.manifests.iter().filter(|manifest| !self.skips_manifest(asked, manifest)) {
            match self.find(query, manifest).filter(|key| asked.shows(key)) {
                Some(key) => targets.push(stored_as(asked, key)),
                None => unknown.push(format!("{} {}", manifest.kind, manifest.name)),
            }
        }
        let mut seen = BTreeSet::new();
        targets.retain(|key| seen.insert(key.clone()));
        let mut subject = list(&targets);
        if let Some(release) = self.release() {
            let is_shown = asked.shows(&ObjectKey::namespace_named(release.namespace));
            targets = if is_shown { query.members_of(release) } else { Vec::new() };
            subject = release.to_string();
            if targets.is_empty() {
                return Err(format!("no object is known to belong to {subject}; check its name and --namespace"));
            }
        }
        if targets.is_empty() && !(self.ignore_not_found && unknown.is_empty()) {
            return Err(match &unknown[..] {
                [] => "name at least one object".to_owned(),
                _ => format!("none of the objects is known: {}; check --namespace", list(unknown)),
            });
        }
        let is_immortal = |key: &&ObjectKey| key.is(&Resource::NAMESPACES) && IMMORTAL.contains(&key.name.as_str());
        if let Some(key) = targets.iter().find(is_immortal) {
            return Err(format!("the API server refuses to delete {key}"));
        }
        let hooks = self.hooks.as_ref().map(|hooks| self.resolve_hooks(query, hooks, &targets));
        let mut forecast = query.forecast(&Delete {
            targets: &targets,
            cascade: self.cascade,
            release: self.release(),
            hooks: hooks.as_deref(),
            dry_runs: &self.dry_runs,
        });
        let to_try = worth_a_dry_run(query, &forecast, &targets);
        forecast.blind_spots.extend(asked.blind_spots.iter().cloned());
        if let Some(tenant) = asked.tenant {
            forecast = tenant::part_of(tenant, forecast);
        }
        if !unknown.is_empty() {
            forecast.blind_spots.push(BlindSpot {
                summary: format!("Nothing shows that {} exists.", list(unknown)),
                remedy: "Check --namespace, or leave out what has been deleted already.".to_owned(),
            });
        }
        let steps = steps::of(self, query, &forecast, &targets);
        let mut outcome = Outcome { subject, steps, as_of: query.judged(), forecast, origin: asked.origin.clone() };
        outcome.direct_commands();
        let answer = Answer::new(outcome.forecast.verdict(), text::render(&outcome), &json::Document::new(&outcome))?;
        Ok(Answer { to_try, ..answer })
    }

    /// A hook that names no namespace runs where its release deploys to.
    fn resolve_hooks(&self, query: &Query<'_>, hooks: &[ChartHook], targets: &[ObjectKey]) -> Vec<DeleteHook> {
        let deployed_to =
            targets.first().filter(|_| self.release.is_none()).and_then(|key| query.target_namespace(key));
        hooks.iter().map(|hook| hook.resolve(deployed_to.unwrap_or(self.namespace()))).collect()
    }

    pub fn release(&self) -> Option<Release<'_>> {
        Some(Release { namespace: self.namespace(), name: self.release.as_ref()? })
    }

    fn namespace(&self) -> &str {
        self.namespace.as_deref().or(self.default_namespace.as_deref()).unwrap_or("default")
    }

    fn resolve(&self, asked: &Asked<'_>, object: &str) -> Result<ObjectKey, String> {
        let find = |object: &str| {
            let selector: Selector = object.parse().map_err(|rule| format!("{object}: {rule}"))?;
            let namespace = self.namespace.as_deref().or(self.default_namespace.as_deref());
            // What has gone is no rival to a live object of the same name.
            let is_live = |key: &ObjectKey| asked.shows(key) && asked.query.object(key).is_some();
            let live = selector.resolve_among(asked.query, namespace, is_live);
            live.or_else(|_| selector.resolve_among(asked.query, namespace, |key| asked.shows(key)))
        };
        // Only the stored object is in a log, until someone writes to the facade by name.
        let find_stored = || {
            let selector: Selector = object.parse().ok()?;
            let mut facades = products::all().facades().iter().filter(|facade| selector.names_kind(&facade.resource));
            facades.find_map(|facade| find(&format!("{}/{}{}", facade.stored_as, facade.prefix, selector.name)).ok())
        };
        find(object).map(|key| stored_as(asked, key)).or_else(|error| find_stored().ok_or(error))
    }

    /// A manifest does not say whether its kind has namespaces.
    pub fn find(&self, query: &Query<'_>, manifest: &Manifest) -> Option<ObjectKey> {
        let Manifest { group, kind, namespace, name } = manifest;
        [namespace.as_deref().unwrap_or(self.namespace()), ""].into_iter().find_map(|namespace| {
            query.key_of(&Reference {
                group: group.into(),
                kind: kind.into(),
                namespace: namespace.into(),
                name: name.into(),
            })
        })
    }
}

/// The targets come first, since a user may not be able to see the webhooks that check them.
fn worth_a_dry_run(query: &Query<'_>, forecast: &Forecast, targets: &[ObjectKey]) -> Vec<ObjectKey> {
    let assumed =
        forecast.assumes.iter().filter(|assumption| assumption.can_be_tried).flat_map(|assumption| &assumption.objects);
    let doubts = forecast.problems.iter().filter(|problem| problem.cause == Cause::AdmissionDenied);
    let mut seen = BTreeSet::new();
    let all = targets.iter().chain(doubts.map(|problem| &problem.object)).chain(assumed);
    all.filter(|key| seen.insert(*key) && query.heeds_dry_run(key)).cloned().collect()
}

/// The object that an aggregated API keeps for this one, if that is known. Otherwise it is the object itself.
fn stored_as(asked: &Asked<'_>, key: ObjectKey) -> ObjectKey {
    let Some(facade) = products::all().facades().iter().find(|facade| key.is(&facade.resource)) else { return key };
    let stored = facade.stored_key(&key.namespace, &key.name);
    if asked.shows(&stored) && asked.query.object(&stored).is_some() { stored } else { key }
}

impl Answer {
    fn new(verdict: Verdict, text: String, document: &impl Serialize) -> Result<Self, String> {
        let json = serde_json::to_string_pretty(document).and_then(serde_json::value::RawValue::from_string);
        Ok(Self { verdict, text, json: json.map_err(|error| error.to_string())?, to_try: Vec::new() })
    }
}

/// What would become of a problem's object, as in "it would hang".
fn fate(problem: &Problem) -> &'static str {
    match problem.verdict {
        Verdict::Blocked => "would hang",
        Verdict::Harmful if matches!(problem.cause, Cause::LeakedLoadBalancer | Cause::ForcedRemoval) => "would leak",
        Verdict::Harmful => "would be stranded",
        Verdict::Unknown | Verdict::Clear => "may hang",
    }
}
