//! `rollout_blocked`: a rolling update needs a surge pod that does not fit, and no old pod may go first.
//!
//! For example, three replicas fill a quota of three pods, and the default `maxUnavailable` of 25% rounds down to 0.
//!
//! See <https://github.com/kubernetes/kubernetes/issues/89209>.

use super::{Case, Explanation, words};
use crate::engine::facts::holders;
use crate::model::wording::remedy;
use crate::model::{Amounts, Cause, Quantity, Resource};

pub(super) fn explain(case: &Case<'_>) -> Option<Explanation> {
    let refused = case.refused;
    let workload = refused.workload().filter(|it| it.needs_surge && refused.streak.resource == Resource::PODS)?;
    let why = "Its rolling update will not finish by itself: the extra (surge) pod does not fit, and maxUnavailable \
               does not let an old pod stop first.";
    let (mut raise, ending) = (refused.short.clone(), ending(case, workload.replicas));
    let alternative = match &ending {
        Some(Ending { excess, .. }) if excess.is_empty() => {
            " Or raise maxUnavailable, so that an old pod stops first. Fewer pods then serve during the rollout."
                .to_owned()
        }
        Some(Ending { excess, .. }) => format!(
            " Do not raise maxUnavailable instead: even with no old pod left, the new ones would be {excess} over the quota."
        ),
        None => String::new(),
    };
    ending.iter().for_each(|ending| raise.raise_to(&ending.excess_with_surge));
    let (command, managed) = words::raise_quota(refused, &raise);
    let advice =
        format!("Raise the quota by {raise}, as the command does.{managed}{alternative}{}", words::retry_note(refused));
    Some(Explanation::new(Cause::RolloutBlocked, why.to_owned(), remedy(advice, command)))
}

/// How far over the quota the rollout would end, since new pods may be larger than old ones.
struct Ending {
    /// With only new pods.
    excess: Amounts,
    /// With the last old pod beside them.
    excess_with_surge: Amounts,
}

fn ending(Case { refused, holdings, .. }: &Case<'_>, replicas: u32) -> Option<Ending> {
    let workload = refused.streak.workload.as_ref().filter(|_| replicas > 0 && refused.knows_all_holders())?;
    let own: Vec<_> =
        holdings.iter().filter(|it| holders::holder_of(refused.moment.cluster, it.object) == *workload).collect();
    let (mut excess, mut excess_with_surge) = (Amounts::default(), Amounts::default());
    for (name, used) in refused.used.iter() {
        let shares = || own.iter().map(|pod| pod.amounts.get_or_zero(name));
        let new_pods = refused.streak.needs.get_or_zero(name).times(replicas.into());
        let over = used - shares().sum::<Quantity>() + new_pods - refused.hard.get_or_zero(name);
        excess.set(name, over);
        excess_with_surge.set(name, over + shares().min().unwrap_or(Quantity::ZERO));
    }
    Some(Ending { excess: excess.positive(), excess_with_surge: excess_with_surge.positive() })
}
