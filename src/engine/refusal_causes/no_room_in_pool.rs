//! `no_room_in_pool`: a quota system has cut the quota's limit, because the pool above it had no room.
//!
//! For example, a namespace joins a project that has too little left, and gets a limit of zero. The root is the pool.

use super::{Case, Explanation, words};
use crate::engine::pools::{self, Shortage};
use crate::model::wording::{kubectl, list, remedy};
use crate::model::{Amounts, Cause, ObjectKey};

pub(super) fn explain(Case { refused, .. }: &Case<'_>) -> Option<Explanation> {
    let (cluster, home) = (refused.moment.cluster, &refused.key().namespace);
    let namespace = cluster.objects().get(&ObjectKey::namespace_named(home))?;
    let Shortage { pool, asked } = pools::shortage(cluster, namespace)?;
    let cut = refused
        .hard
        .iter()
        .filter_map(|(name, hard)| Some((name.clone(), asked.get(name).filter(|asked| *asked > hard)?)));
    let asked = Some(cut.collect::<Amounts>()).filter(|asked| !asked.is_empty())?;
    let mut why =
        format!("Its limit was cut because {} had no room for the {asked} that the namespace asks for.", pool.object);
    let left = pool.remaining();
    let missing = asked
        .iter()
        .filter_map(|(name, asked)| Some((name.clone(), asked - left.get(name)?)))
        .collect::<Amounts>()
        .positive();
    if !missing.is_empty() {
        let holders = list(pool.reservations.iter().map(|reservation| &reservation.label));
        let reserved = if holders.is_empty() { String::new() } else { format!(" after the reservations of {holders}") };
        why += &format!(" The pool is {missing} short{reserved}.");
    }
    let advice = format!(
        "Raise the pool's limit, or lower what this namespace or another one asks of the pool. Do not edit the quota \
         itself, since that would be overwritten.{}",
        words::retry_note(refused)
    );
    let explanation =
        Explanation::new(Cause::NoRoomInPool, why, remedy(advice, kubectl("get", &pool.object, "-o yaml")));
    let evidence = vec![namespace.last_write.cite(format!("{} is marked as not fitting its pool", namespace.key))];
    Some(Explanation { root: Some(pool.object), evidence, ..explanation })
}
