//! Deletions that are overdue, and may have ended unseen.

use super::Query;
use crate::engine::facts::sight;
use crate::model::wording::kubectl;
use crate::model::{FindingKind, ObjectKey, Time};

pub struct Unconfirmed {
    pub object: ObjectKey,
    pub since: Time,
    pub due: Time,
    /// The last time that the object surely existed.
    pub last_seen: Time,
    /// Why the log cannot tell, as a clause.
    pub reason: &'static str,
    /// It changes nothing, but is logged as a write, so its answer shows whether the object is still there.
    pub command: String,
}

impl Query<'_> {
    /// They come in the order of their objects.
    pub fn unconfirmed(&self) -> impl Iterator<Item = Unconfirmed> {
        let cluster = &self.engine.cluster;
        let overdue =
            self.pending().filter(|it| it.kind == FindingKind::StuckDeletion && Some(it.due) <= self.judged());
        overdue.filter_map(|pending| {
            let last_seen = cluster.objects().get(&pending.object)?.last_seen;
            // kubectl reads an object before it patches it, so only the dry run gets a 404 into the log.
            let patch = kubectl("patch", &pending.object, "--type=merge -p '{}'");
            let mut command = format!("{patch} || {}", kubectl("delete", &pending.object, "--dry-run=server"));
            let reason = if sight::has_gap_since(cluster, last_seen) {
                "it was last seen before a gap in the log"
            } else if sight::hides_controllers(cluster) {
                // Such a log cannot be made to tell, so only the person who asks will know.
                command = kubectl("get", &pending.object, "");
                "the log leaves out the controllers' writes, which would show the deletion finishing"
            } else {
                return None;
            };
            Some(Unconfirmed {
                object: pending.object,
                since: pending.since,
                due: pending.due,
                last_seen,
                reason,
                command,
            })
        })
    }
}
