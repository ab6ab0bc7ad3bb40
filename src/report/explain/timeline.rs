//! What is known to have happened to one object, in order.

use crate::engine::{FinalizerOrigin, LiveObject, Query};
use crate::model::wording::user;
use crate::model::{Evidence, FindingKind, ObjectKey, Request, Time, Verb};
use crate::report::evidence;
use crate::report::terminal::{DIM, PLAIN, TerminalText};

const MAX_STEPS: usize = 30;
const NOT_JUDGED: &str = " (not judged yet)";

#[derive(Default)]
struct Timeline {
    steps: Vec<(Time, String)>,
    /// The times and auditIDs of the requests among the steps.
    requests: Vec<(Time, String)>,
}

/// It is left out if it would only repeat when the object was created and deleted.
pub fn write(out: &mut TerminalText, query: &Query<'_>, key: &ObjectKey, object: Option<&LiveObject>) {
    let mut timeline = Timeline::default();
    if let Some(finished) = query.finished_deletion(key) {
        let subject = if object.is_some() { "an earlier object of this name" } else { "it" };
        timeline.add_request(finished.requested.as_deref(), &format!("deleted {subject}"));
        timeline.add_request(Some(&finished.ended), &format!("finished deleting {subject}"));
    }
    if let Some(object) = object {
        timeline.add_request(object.creation.as_deref(), "created it");
        timeline.add_request(object.deletion.as_ref().and_then(|it| it.request.as_deref()), "deleted it");
    }
    let repeated = timeline.steps.len();
    for finalizer in object.iter().flat_map(|object| &object.finalizers) {
        if let FinalizerOrigin::Added(at) = finalizer.origin {
            timeline.steps.push((at, format!("{} was added", finalizer.name)));
        }
    }
    let findings = query.resolved_findings().chain(query.open_findings());
    for finding in findings.filter(|finding| finding.object == *key) {
        timeline.add_evidence(&finding.evidence);
        // A stuck deletion counts from its delete, which is a step already.
        if !finding.is_past_event() && finding.kind != FindingKind::StuckDeletion {
            timeline.steps.push((finding.since, format!("{} began", finding.kind)));
        }
        match (finding.until, &finding.dismissed) {
            (Some(until), Some(reason)) => {
                timeline.steps.push((until, format!("{} dismissed: {reason}", finding.kind)))
            }
            (Some(until), None) if !finding.is_past_event() => {
                timeline.steps.push((until, format!("{} resolved", finding.kind)))
            }
            _ => {}
        }
    }
    if let Some(diagnosis) = query.diagnosis(key) {
        timeline.add_evidence(&diagnosis.evidence);
    }
    for request in query.waiting_writes(key) {
        let action = match request.verb {
            Verb::Create => "created",
            Verb::Delete => "deleted",
            Verb::Update | Verb::Read => "changed",
        };
        timeline.steps.push((request.at, format!("{} {action} it{NOT_JUDGED}", user(&request.actor.user))));
    }
    if timeline.steps.len() > repeated {
        timeline.write(out);
    }
}

impl Timeline {
    fn add_request(&mut self, request: Option<&Request>, action: &str) {
        if let Some(request) = request.filter(|it| !it.is_listing() && self.is_new(it.at, it.audit_id.to_string())) {
            self.steps.push((request.at, format!("{} {action}", user(&request.actor.user))));
        }
    }

    /// Evidence may be about another object, such as its controller, so it keeps its own words.
    fn add_evidence(&mut self, evidence: &[Evidence]) {
        for item in evidence {
            // One read may show several things.
            let identity = if item.is_listed() { item.note.clone() } else { item.audit_id.to_string() };
            if self.is_new(item.at, identity) {
                self.steps.push((item.at, evidence::sentence(item)));
            }
        }
    }

    fn is_new(&mut self, at: Time, audit_id: String) -> bool {
        let request = (at, audit_id);
        let is_new = !self.requests.contains(&request);
        if is_new {
            self.requests.push(request);
        }
        is_new
    }

    fn write(mut self, out: &mut TerminalText) {
        self.steps.sort_by_key(|(at, _)| *at);
        out.heading("TIMELINE");
        let hidden = self.steps.len().saturating_sub(MAX_STEPS);
        let skipped = MAX_STEPS / 2..MAX_STEPS / 2 + hidden;
        for (index, (at, text)) in self.steps.iter().enumerate() {
            if !skipped.contains(&index) {
                out.text(PLAIN, &format!("  {}  ", at.brief()), text);
            } else if index == skipped.start {
                out.text(DIM, "  ", &format!("... and {hidden} more"));
            }
        }
    }
}
