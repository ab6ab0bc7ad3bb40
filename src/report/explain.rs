//! One object's story: who asked, what holds it, the chain to the root, and what to run next.

mod json;
mod ledgers;
pub(super) mod quota_story;
mod timeline;

pub use self::json::json;
use super::Origin;
use super::terminal::{ALARM, BOLD, DIM, PLAIN, TerminalText};
use crate::engine::{ControllerStatus, FinalizerOrigin, LiveObject, Query};
use crate::model::wording::{list, user};
use crate::model::{
    Cause, Evidence, Finding, FindingKind, ObjectKey, QuotaRefusal, Remedy, Request, Resource, Time, Verb,
};
use crate::products::{self, KnownFinalizer};

const MAX_LINKS: usize = 20;

struct Explanation<'a> {
    out: TerminalText,
    query: &'a Query<'a>,
    key: &'a ObjectKey,
    origin: &'a Origin,
    now: Time,
}

/// The text has ANSI styles, for a stream that strips them where they are not wanted.
pub fn explain(query: &Query<'_>, key: &ObjectKey, origin: &Origin) -> String {
    let now = query.judged().unwrap_or(Time::MIN);
    let mut explanation = Explanation { out: TerminalText::default(), query, key, origin, now };
    let object = query.object(key);
    let object = object.as_ref();
    let open = query.open_findings();
    let refusals = quota_story::refusals(query, key, &origin.destination);
    explanation.write_history(object, &refusals);
    // Whoever asks about something that is refused is not asking about its deletion.
    if let Some(object) = object.filter(|object| object.deletion.is_some() || refusals.is_empty()) {
        explanation.write_finalizers(object);
    }
    // A finding on this very quota, or on one in this namespace, is told below, with its evidence.
    let is_told = |finding: &&Finding| {
        let is_on_its_quota = finding.object.sets_limits() && finding.kind != FindingKind::StuckDeletion;
        finding.object == *key
            || (key.is(&Resource::NAMESPACES) && finding.object.namespace == key.name && is_on_its_quota)
    };
    let own: Vec<_> = open.iter().copied().filter(is_told).cloned().collect();
    super::refusals::write(&mut explanation.out, &super::refusals::unreported(&refusals, &own), now);
    quota_story::write_own_share(&mut explanation.out, query, key);
    ledgers::write(&mut explanation.out, query, key, &quota_story::quotas(query, key, &refusals));
    for finding in own.iter().chain(query.resolved_findings().filter(|finding| finding.object == *key)) {
        explanation.write_finding(finding);
    }
    let is_stuck = open.iter().any(|finding| finding.object == *key && finding.kind == FindingKind::StuckDeletion);
    if let Some(object) = object.filter(|_| !is_stuck) {
        explanation.write_wait(object);
    }
    explanation.write_held_up(&open);
    explanation.write_once_held_up();
    timeline::write(&mut explanation.out, query, key, object);
    explanation.out.finish()
}

impl Explanation<'_> {
    fn write_history(&mut self, object: Option<&LiveObject>, refusals: &[QuotaRefusal]) {
        let holder = self.query.holder_of(self.key);
        let refusal = refusals.iter().find(|refusal| refusal.workload.as_ref() == Some(&holder));
        let finished = self.query.finished_deletion(self.key);
        // A server judges a reorder window behind its newest event, and must not contradict what it has since been sent.
        let waiting = self.query.waiting_writes(self.key);
        let waiting_delete = waiting.iter().find(|request| request.verb == Verb::Delete);
        let clock = self.query.clock().filter(|_| self.query.has_waiting_events());
        let state = match (object.map(|object| &object.deletion), finished) {
            (Some(None) | None, _) if let Some(delete) = waiting_delete => {
                format!("was deleted at {}, too recently to tell whether it is stuck", delete.at.brief())
            }
            (None, _) if !waiting.is_empty() => "has been changed too recently to tell its state".to_owned(),
            (Some(Some(deletion)), _) if !waiting.is_empty() => {
                format!("had been terminating for {}, and has just been changed", self.now - deletion.requested_at)
            }
            (Some(None) | None, _) if let Some(refusal) = refusal => {
                format!("has been refused by {} for {}", refusal.quota, self.now - refusal.since)
            }
            (Some(None), _) if let Some((quota, last)) = self.query.awaited_retry(self.key) => format!(
                "was last refused by {quota} {} ago. There is room now, and its controller waits up to 17 minutes between \
                 tries",
                self.now - last
            ),
            (Some(None), _) if !refusals.is_empty() && self.key.is(&Resource::QUOTAS) => {
                "is refusing requests".to_owned()
            }
            (Some(None), _) if !refusals.is_empty() && self.key.is(&Resource::NAMESPACES) => {
                "has a quota that is refusing requests".to_owned()
            }
            (Some(None), _) if clock.is_some() => "existed, and was not being deleted".to_owned(),
            (Some(Some(deletion)), _) => format!("has been terminating for {}", self.now - deletion.requested_at),
            (Some(None), _) => "exists, and is not being deleted".to_owned(),
            (None, _) if self.query.pools_of(self.key).iter().any(|pool| pool.is_nodes()) => {
                "is the total that the cluster's nodes can allocate".to_owned()
            }
            (None, _) if !self.query.pools_of(self.key).is_empty() => {
                "is not an object in the cluster; it exists because its members name it".to_owned()
            }
            (None, Some(_)) => "is gone".to_owned(),
            (None, None) => "has not been seen itself, and is only named in findings".to_owned(),
        };
        self.out.text(BOLD, "", &format!("{} {state}.", self.key));
        self.out.text(PLAIN, "  In      ", &self.origin.with_address());
        let later = clock.map(|clock| {
            format!(
                "events up to {} are not judged yet, in case earlier ones arrive late \
                                               (the reorder window)",
                clock.brief()
            )
        });
        let judged = self.query.judged().map(Time::brief);
        self.out.text(PLAIN, "  As of   ", &Vec::from_iter(judged.into_iter().chain(later)).join("; "));
        if let Some(finished) = finished.filter(|_| object.is_none()) {
            self.write_step("Deleted", finished.requested.as_deref());
            if finished.requested.as_ref().is_none_or(|request| !request.is(&finished.ended)) {
                self.write_step("Gone", Some(&finished.ended));
            }
            if !finished.held_by.is_empty() {
                self.out.text(PLAIN, "  Held by ", &list(&finished.held_by));
            }
        }
        let Some(object) = object else { return };
        if self.query.listed_objects().is_some() {
            return;
        }
        self.write_step("Created", object.creation.as_deref());
        if let Some(deletion) = &object.deletion {
            self.write_step("Deleted", deletion.request.as_deref());
        }
    }

    fn write_step(&mut self, label: &str, request: Option<&Request>) {
        let request = request.filter(|request| !request.is_listing());
        let text = request.map(|request| format!("{} by {}", request.at.brief(), user(&request.actor.user)));
        self.out.text(
            PLAIN,
            &format!("  {label:<8}"),
            text.as_deref().unwrap_or("by a request that is not in the log"),
        );
    }

    fn write_finalizers(&mut self, object: &LiveObject) {
        if !object.finalizers.is_empty() {
            self.out.heading("FINALIZERS");
        }
        for finalizer in &object.finalizers {
            let known = products::all().finalizer(&finalizer.name, &self.key.resource);
            let origin = match &finalizer.origin {
                FinalizerOrigin::WithObject => "The object was created with it. ".to_owned(),
                FinalizerOrigin::Added(at) => format!("It was added at {}. ", at.brief()),
                FinalizerOrigin::Unknown => String::new(),
            };
            let controller = match (known, &finalizer.controller) {
                (Some(known), _) if known.built_in => format!("Only {} should remove it.", known.controller),
                (_, Some((name, status))) => {
                    let state = match status {
                        ControllerStatus::Gone(workload) => format!("; {workload} has no running pod"),
                        ControllerStatus::RunningIn(workload) => format!(", running in {workload}"),
                        ControllerStatus::Unknown => String::new(),
                    };
                    format!("It is managed by {}{state}.", user(name))
                }
                (Some(known), None) => {
                    format!("It belongs to {}, which {} does not show.", known.controller, self.query.source())
                }
                (None, None) => "No controller has been seen managing it.".to_owned(),
            };
            // A controller that is not there has made nothing to leave behind.
            let is_attended = |known: &&KnownFinalizer| known.built_in || finalizer.controller.is_some();
            let cost = known
                .filter(is_attended)
                .map_or_else(String::new, |known| format!(" Forcing it off would leave behind {}.", known.leaks));
            self.out.text(PLAIN, "  ", &finalizer.name);
            self.out.text(PLAIN, "    ", &format!("{origin}{controller}{cost}"));
        }
    }

    fn write_finding(&mut self, finding: &Finding) {
        self.out.blank();
        let (title, since) = (format!("{} ({})", finding.kind, finding.cause), finding.since.brief());
        if let Some(until) = finding.until {
            self.out.text(BOLD, "", &format!("RESOLVED {title}"));
            self.out.text(PLAIN, "  ", &format!("From {since} to {}, the finding was:", until.brief()));
        } else {
            self.out.text(ALARM, "", &format!("{title}, since {since}"));
        }
        self.out.text(PLAIN, "  ", &finding.summary);
        if finding.kind == FindingKind::StuckDeletion && finding.until.is_none() {
            self.write_chain();
        }
        if finding.roots != [self.key.clone()] {
            self.out.text(PLAIN, "  Root: ", &list(&finding.roots));
        }
        self.write_evidence(&finding.evidence);
        if finding.until.is_none() {
            self.write_remedy(&finding.remedy);
        }
    }

    /// Describes a deletion that is not yet a finding.
    fn write_wait(&mut self, object: &LiveObject) {
        let Some((diagnosis, deletion)) = self.query.diagnosis(self.key).zip(object.deletion.as_ref()) else { return };
        self.out.heading(&format!(
            "Not a finding yet: a deletion becomes one after {}",
            self.query.settings().slo(self.key, &deletion.held_by)
        ));
        self.out.text(PLAIN, "  ", &format!("So far, {} ({}).", diagnosis.reason, diagnosis.cause));
        self.write_chain();
        if diagnosis.roots != [self.key.clone()] {
            self.out.text(PLAIN, "  Root: ", &list(&diagnosis.roots));
        }
        self.write_evidence(&diagnosis.evidence);
        self.write_remedy(&diagnosis.remedy);
    }

    fn write_chain(&mut self) {
        let query = self.query;
        let waits_on =
            |key: &ObjectKey| query.diagnosis(key).map(|diagnosis| diagnosis.waits_on.clone()).unwrap_or_default();
        let mut stack: Vec<_> = waits_on(self.key).into_iter().rev().map(|key| (1, key)).collect();
        for _ in 0..MAX_LINKS {
            let Some((depth, key)) = stack.pop() else { return };
            let why = query
                .diagnosis(&key)
                .filter(|diagnosis| diagnosis.cause != Cause::WaitingOnDependents || diagnosis.waits_on.is_empty());
            let why = why.map_or_else(String::new, |diagnosis| format!(": {}", diagnosis.reason));
            self.out.text(PLAIN, &format!("{}waits for ", "  ".repeat(depth.min(8) + 1)), &format!("{key}{why}"));
            stack.extend(waits_on(&key).into_iter().rev().map(|key| (depth + 1, key)));
        }
        if !stack.is_empty() {
            self.out.text(DIM, "    ", "... and more");
        }
    }

    fn write_evidence(&mut self, evidence: &[Evidence]) {
        if !evidence.is_empty() {
            self.out.text(PLAIN, "  ", "Evidence:");
        }
        let mut evidence: Vec<_> = evidence.iter().collect();
        evidence.sort_by_key(|item| item.at);
        for item in evidence {
            super::evidence::write(&mut self.out, item);
        }
    }

    fn write_remedy(&mut self, remedy: &Remedy) {
        self.out.text(PLAIN, "  Next: ", &remedy.advice);
        let mut command = remedy.command.clone();
        self.origin.destination.direct(&mut command);
        self.out.command("    ", &command);
    }

    fn write_once_held_up(&mut self) {
        let is_its = |finding: &&Finding| finding.object != *self.key && finding.roots.contains(self.key);
        let resolved: Vec<_> = self.query.resolved_findings().filter(is_its).collect();
        if resolved.is_empty() {
            return;
        }
        self.out.heading("IT WAS THE ROOT OF THESE RESOLVED FINDINGS");
        for finding in resolved.iter().rev().take(MAX_LINKS) {
            self.out.row("  - ", &finding.object.to_string(), &finding.cause.to_string());
        }
        if resolved.len() > MAX_LINKS {
            self.out.text(DIM, "  ", &format!("... and {} more", resolved.len() - MAX_LINKS));
        }
    }

    fn write_held_up(&mut self, open: &[&Finding]) {
        let is_held_up =
            |it: &&&Finding| it.object != *self.key && (it.roots.contains(self.key) || it.waits_on.contains(self.key));
        let held_up: Vec<_> = open.iter().filter(is_held_up).collect();
        let Some(nearest) = held_up.iter().min_by_key(|finding| (finding.waits_on.len(), finding.cause)) else {
            return;
        };
        self.out.heading("IT HOLDS UP");
        for finding in held_up.iter().take(MAX_LINKS) {
            self.out.row("  - ", &finding.object.to_string(), &finding.cause.to_string());
        }
        if held_up.len() > MAX_LINKS {
            self.out.text(DIM, "  ", &format!("... and {} more", held_up.len() - MAX_LINKS));
        }
        // An object that is terminating has had its own next step.
        if !open.iter().any(|finding| finding.object == *self.key) && self.query.diagnosis(self.key).is_none() {
            self.write_remedy(&nearest.remedy);
        }
    }
}
