//! Asks every cause about a terminating object, and chooses among their answers.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use super::{DeletionContext, Diagnosis, live_read};
use crate::engine::causes::{self, CAUSES};
use crate::engine::cluster::Object;
use crate::engine::facts::{Basis, HeldObject, Moment, sight};
use crate::model::{Cause, Map, ObjectKey};

/// Each link takes a few frames of the stack.
const MAX_CHAIN: usize = 256;

/// Diagnoses at one moment. Each object is diagnosed once, however many chains pass through it.
pub struct Diagnoses<'a> {
    pub moment: Moment<'a>,
    /// This is `None` while it is being worked out, which cuts a cycle.
    known: RefCell<Map<ObjectKey, Option<Rc<Diagnosis>>>>,
    depth: Cell<usize>,
}

impl<'a> Diagnoses<'a> {
    pub fn new(moment: Moment<'a>) -> Self {
        Self { moment, known: RefCell::default(), depth: Cell::new(0) }
    }

    /// This is `None` unless the object is terminating.
    pub fn of(&self, object: &Object) -> Option<Rc<Diagnosis>> {
        object.deletion.as_ref().filter(|_| self.depth.get() < MAX_CHAIN)?;
        if let Some(known) = self.known.borrow().get(&object.key) {
            return known.clone();
        }
        let context = DeletionContext::new(self, HeldObject::terminating(self.moment, object)?);
        self.known.borrow_mut().insert(object.key.clone(), None);
        self.depth.update(|depth| depth + 1);
        let hides_controllers = sight::hides_controllers(self.moment.cluster);
        let causes = CAUSES.iter().filter(|cause| !(hides_controllers && cause.needs_controller_writes));
        let best = choose(causes.filter_map(|cause| (cause.diagnose)(&context)).collect());
        let diagnosis = Rc::new(live_read::prefer(&context, best).unwrap_or_else(|| causes::undetermined(&context)));
        self.depth.update(|depth| depth - 1);
        self.known.borrow_mut().insert(object.key.clone(), Some(diagnosis.clone()));
        Some(diagnosis)
    }

    /// This is `None` unless the object is terminating, and has passed its SLO.
    pub fn of_overdue(&self, object: &Object) -> Option<Rc<Diagnosis>> {
        self.moment.is_overdue(object).then(|| self.of(object)).flatten()
    }

    /// The reason of a stuck deletion. If its remedy is for an object that is not overdue yet, that object's reason
    /// follows, because no finding would say what the remedy is about.
    pub fn reason_in_full(&self, diagnosis: &Diagnosis) -> String {
        let mut seen = BTreeSet::new();
        let links = std::iter::successors(self.next_link(diagnosis), |(_, link)| self.next_link(link));
        let links: Vec<_> = links.take_while(|(object, _)| seen.insert(&object.key)).collect();
        let is_any_overdue = links.iter().any(|(object, _)| self.moment.is_overdue(object));
        // The remedy for a pod in its grace period names the pod, and says why it waits.
        let is_due = |object: &Object| object.deletion.as_ref().is_some_and(|it| it.due <= self.moment.now);
        match links.last() {
            Some((object, last)) if !is_any_overdue && is_due(object) => {
                format!("{}; {} is still terminating: {}", diagnosis.reason, object.key, last.reason)
            }
            _ => diagnosis.reason.clone(),
        }
    }

    /// The awaited object whose remedy a diagnosis has taken.
    fn next_link(&self, diagnosis: &Diagnosis) -> Option<(&'a Object, Rc<Diagnosis>)> {
        // The remedy for an object in use is its own, unless its user is overdue and so has a finding that says why.
        if diagnosis.cause == Cause::InUse {
            return None;
        }
        let awaited = diagnosis.waits_on.iter().filter_map(|key| self.moment.cluster.objects().get(key));
        awaited.filter_map(|object| Some((object, self.of(object)?))).find(|(_, link)| link.remedy == diagnosis.remedy)
    }
}

/// The most specific cause wins. Traces can be stale and can contradict each other, so only the surest of them competes.
fn choose(all: Vec<Diagnosis>) -> Option<Diagnosis> {
    let (mut direct, mut traces, mut last_resort) = (Vec::new(), Vec::new(), None);
    for diagnosis in all {
        match diagnosis.basis {
            Basis::Direct => direct.push(diagnosis),
            Basis::Trace => traces.push(diagnosis),
            Basis::LastResort => last_resort = last_resort.or(Some(diagnosis)),
        }
    }
    // A controller that is not there makes no request that could be refused, and what it last said is history.
    if direct.iter().any(Diagnosis::is_of_absent_controller) {
        traces.clear();
    }
    let surest =
        traces.into_iter().min_by_key(|trace| (!trace.is_observed, !trace.is_of_absent_controller(), trace.cause));
    surest.into_iter().chain(direct).min_by_key(|diagnosis| diagnosis.cause).or(last_resort)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Cause::*;
    use crate::model::wording::remedy;

    fn chosen(all: &[(Cause, Basis, bool)]) -> Option<Cause> {
        let diagnosis = |(cause, basis, is_observed): &(Cause, Basis, bool)| {
            let diagnosis =
                Diagnosis::new(*cause, &ObjectKey::namespace_named("a"), String::new(), remedy("", String::new()));
            diagnosis.resting_on(*basis).observed_if(*is_observed)
        };
        choose(all.iter().map(diagnosis).collect()).map(|diagnosis| diagnosis.cause)
    }

    #[test]
    fn what_an_absent_controller_last_said_does_not_count() {
        let complaint = (WebhookFailing, Basis::Trace, true);
        assert_eq!(chosen(&[complaint, (ControllerGone, Basis::Direct, false)]), Some(ControllerGone));
        assert_eq!(chosen(&[complaint, (ControllerGone, Basis::Trace, false)]), Some(WebhookFailing));
    }

    #[test]
    fn a_current_trace_beats_a_more_specific_guess() {
        assert_eq!(
            chosen(&[(WebhookFailing, Basis::Trace, false), (CleanupFailing, Basis::Trace, true)]),
            Some(CleanupFailing)
        );
    }

    #[test]
    fn a_last_resort_counts_only_alone() {
        let last = (ControllerGone, Basis::LastResort, true);
        assert_eq!(chosen(&[last, (FinalizerPending, Basis::Direct, false)]), Some(FinalizerPending));
        assert_eq!(chosen(&[last]), Some(ControllerGone));
    }
}
