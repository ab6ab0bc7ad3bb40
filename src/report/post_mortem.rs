//! Who did what and when in one incident, from the first cause to the end.

use super::evidence;
use super::root_causes::RootCause;
use crate::engine::Query;
use crate::model::wording::user;
use crate::model::{Evidence, Finding, FindingKind, ObjectKey, Resource, Text, Time};

/// A timeline has the steps of at most this many of an incident's findings.
const MAX_MEMBERS: usize = 12;

/// The object that a post-mortem is limited to.
pub struct Subject<'a> {
    pub key: &'a ObjectKey,
    /// The workload that it is part of, or else itself.
    pub workload: ObjectKey,
    /// Its own creation and deletion.
    pub deeds: Vec<Evidence>,
}

/// The steps are in the order of their times.
#[derive(Default)]
pub struct Timeline {
    pub steps: Vec<Step>,
}

pub struct Step {
    pub at: Time,
    pub source: Source,
    /// One request may have done several things.
    pub notes: Vec<String>,
}

#[derive(PartialEq)]
pub enum Source {
    Request {
        user: String,
        audit_id: Text,
    },
    /// The cluster's objects showed it.
    Listing,
    /// It is what kubelimbo concluded from the other steps.
    Verdict,
}

impl<'a> Subject<'a> {
    pub fn new(query: &Query<'_>, key: &'a ObjectKey) -> Self {
        let mut deeds = Vec::new();
        if let Some(finished) = query.finished_deletion(key) {
            deeds.extend(finished.requested.iter().map(|request| request.cite_delete(key)));
            deeds.push(finished.ended.cite(format!("{key} was gone")));
        }
        if let Some(object) = query.object(key) {
            deeds.extend(object.creation.map(|request| request.cite(format!("created {key}"))));
            deeds.extend(object.deletion.and_then(|deletion| deletion.request).map(|request| request.cite_delete(key)));
        }
        Self { key, workload: query.holder_of(key), deeds }
    }

    /// A namespace covers all that is in it.
    pub fn covers(&self, key: &ObjectKey) -> bool {
        key == self.key || *key == self.workload || self.key.is(&Resource::NAMESPACES) && *key.home() == self.key.name
    }

    pub fn is_part_of(&self, finding: &Finding) -> bool {
        let others = finding.roots.iter().chain(&finding.waits_on).chain(&finding.history.involved);
        others.chain([&finding.object]).any(|key| self.covers(key))
    }
}

impl Timeline {
    pub fn of_evidence(evidence: &[Evidence]) -> Self {
        let mut timeline = Self::default();
        timeline.cite(evidence);
        timeline
    }

    pub fn of_incident(incident: &RootCause<'_>, subject: Option<&Subject<'_>>, now: Time) -> Self {
        let (mut timeline, lead) = (Self::default(), incident.lead);
        let mut members: Vec<_> = incident.chain.iter().map(|(_, finding)| *finding).collect();
        let last = members.iter().copied().max_by_key(|finding| finding.until).unwrap_or(lead);
        let is_asked_about = |finding: &Finding| subject.is_some_and(|subject| finding.object == *subject.key);
        // The top of a chain, such as a namespace, is where someone's delete began it.
        let top = members.last().copied().unwrap_or(lead);
        let is_essential = |finding: &Finding| [lead, last, top].iter().any(|other| std::ptr::eq(*other, finding));
        members.sort_by_key(|finding| !(is_essential(finding) || is_asked_about(finding)));
        for finding in members.into_iter().take(MAX_MEMBERS) {
            timeline.add_member(finding, incident);
        }
        timeline.add_verdicts(lead, last, now);
        timeline
    }

    fn add_member(&mut self, finding: &Finding, incident: &RootCause<'_>) {
        let (evidence, history) = (&finding.evidence, &finding.history);
        let has_other_roots = finding.roots.iter().any(|root| incident.roots.binary_search(&root).is_err());
        if has_other_roots && !std::ptr::eq(finding, incident.lead) {
            // Only its own start and end are sure to belong to this incident.
            self.cite(evidence.first().into_iter().chain(history.ending.last()));
        } else {
            self.cite(evidence.iter().chain(&history.background).chain(&history.ending));
        }
    }

    fn add_verdicts(&mut self, lead: &Finding, last: &Finding, now: Time) {
        let Finding { kind, object, since, history, .. } = lead;
        if !lead.is_past_event() {
            // A stuck deletion counts from its delete, which is a step already.
            if *kind != FindingKind::StuckDeletion {
                self.add(*since, Source::Verdict, format!("{kind} began on {object}"));
            }
            if let Some(due) = history.due.filter(|due| since < due && *due <= now) {
                self.add(due, Source::Verdict, format!("after {}, {object} became a finding ({kind})", due - *since));
            }
        }
        let later = history.earlier_causes.iter().skip(1).map(|earlier| earlier.cause).chain([lead.cause]);
        for (earlier, next) in history.earlier_causes.iter().zip(later) {
            let change = if earlier.cause == next {
                "another object became the root".to_owned()
            } else {
                format!("the cause changed from {} to {next}", earlier.cause)
            };
            self.add(earlier.until, Source::Verdict, change);
        }
        let Some(until) = last.until else { return };
        if let Some(reason) = &last.dismissed {
            let by = last.dismissed_by.as_ref().map(|name| format!(" by {name}")).unwrap_or_default();
            self.add(until, Source::Verdict, format!("the finding was dismissed{by}: {reason}"));
        } else if !last.is_past_event() {
            self.add(until, Source::Verdict, "the incident was resolved".to_owned());
        }
    }

    fn cite<'a>(&mut self, evidence: impl IntoIterator<Item = &'a Evidence>) {
        for item in evidence {
            let request = || Source::Request { user: user(&item.user), audit_id: item.audit_id.clone() };
            self.add(item.at, if item.is_listed() { Source::Listing } else { request() }, evidence::note(item));
        }
    }

    fn add(&mut self, at: Time, source: Source, note: String) {
        let is_request = matches!(source, Source::Request { .. });
        let is_same =
            |step: &&mut Step| step.at == at && step.source == source && (is_request || step.notes[0] == note);
        match self.steps.iter_mut().find(is_same) {
            Some(step) if step.notes.contains(&note) => {}
            Some(step) => step.notes.push(note),
            None => self
                .steps
                .insert(self.steps.partition_point(|step| step.at <= at), Step { at, source, notes: vec![note] }),
        }
    }
}
