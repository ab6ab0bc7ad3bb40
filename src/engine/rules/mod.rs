//! The rules that turn a cluster's state into findings. Each is one file, and one line of [`RULES`].

mod forecast;
mod history;
mod inheritance;
mod lookup;
mod pool;
mod quota;
mod rule;
mod stored;
mod stuck_deletion;
mod tracker;
mod work_queue;

pub(super) use self::rule::{Candidate, Needs, Rule, RuleContext, Tracking, Trigger, finding};
pub use self::tracker::{Pending, Tracker, Verdict};
use super::causes;

/// Rules run in this order. Where two of one kind hold for an object, the earlier one is reported.
static RULES: &[Rule] = &[
    stuck_deletion::RULE,
    quota::usage_drift::RULE,
    quota::held_by_terminating::RULE,
    quota::not_enforced::RULE,
    quota::usage_over_hard::RULE,
    quota::denied_over_hard::RULE,
    quota::superseded::RULE,
    quota::refused::IDLE_HOLDERS,
    quota::refused::TRAP,
    pool::unrendered_child::RULE,
    pool::departed_member::RULE,
    pool::idle_reservation::RULE,
    pool::held_by_stuck_pods::RULE,
    pool::overcommit::RULE,
    pool::nodes_overcommit::RULE,
    causes::leaked_load_balancer::RULE,
    causes::forced_removal::RULE,
];

// A rule with no trigger would never run, so it does not compile.
const _: () = {
    let mut index = 0;
    while index < RULES.len() {
        assert!(!RULES[index].triggers.is_empty(), "every rule needs a trigger");
        index += 1;
    }
};

/// A rule's place in [`RULES`]. It changes between releases, so stored state has the rule's `id` instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct RuleIndex(usize);

impl RuleIndex {
    fn all() -> impl Iterator<Item = Self> {
        (0..RULES.len()).map(Self)
    }

    fn rule(self) -> &'static Rule {
        &RULES[self.0]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::RULES;

    #[test]
    fn no_two_rules_share_an_id() {
        assert_eq!(RULES.iter().map(|rule| rule.id).collect::<BTreeSet<_>>().len(), RULES.len());
    }
}
