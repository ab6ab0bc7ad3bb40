//! The questions that the engine answers. The answers are plain values, so no caller depends on how state is kept.

mod direct_deletes;
mod fit;
mod identity;
mod live_reads;
mod objects;
mod preflight;
mod quotas;
mod roots;
mod snapshot;
mod unconfirmed;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use self::identity::{Identity, Mismatch, Sighting, Witnesses};
pub use self::objects::{ControllerStatus, FinalizerOrigin, LiveObject, Terminating};
pub use self::quotas::{QuotaDenial, QuotaStatus};
pub use self::unconfirmed::Unconfirmed;
pub use super::cluster::FinishedDeletion;
use super::diagnosis::Diagnoses;
pub use super::diagnosis::Diagnosis;
use super::facts::blind_spots::{self, Feed};
use super::facts::{Moment, sight};
pub use super::rules::Pending;
use super::{Answer, Counts, DeletionCounts, Engine, Pool, pools};
use crate::model::settings::Settings;
use crate::model::{BlindSpot, Finding, FindingKind, ObjectKey, Text, Time};

pub struct Query<'a> {
    engine: &'a Engine,
    diagnoses: Diagnoses<'a>,
}

impl<'a> Query<'a> {
    pub(super) fn new(engine: &'a Engine) -> Self {
        let now = engine.judged.unwrap_or(Time::MIN);
        Self { engine, diagnoses: Diagnoses::new(Moment { cluster: &engine.cluster, settings: &engine.settings, now }) }
    }

    pub fn settings(&self) -> &'a Settings {
        &self.engine.settings
    }

    /// The newest time that can be believed.
    pub fn clock(&self) -> Option<Time> {
        if self.is_watching() { self.judged() } else { self.engine.reorder_buffer.clock() }
    }

    /// Findings are as of this time.
    pub fn judged(&self) -> Option<Time> {
        self.engine.judged
    }

    pub fn log_start(&self) -> Option<Time> {
        sight::first_event(&self.engine.cluster)
    }

    pub fn counts(&self) -> Counts {
        self.engine.reorder_buffer.counts
    }

    /// Whether so many observations wait that the oldest are applied before their time.
    pub fn is_reorder_buffer_full(&self) -> bool {
        self.engine.reorder_buffer.is_full()
    }

    /// Whether the log has shown any successful write, other than to a Lease or an Event.
    pub fn has_writes(&self) -> bool {
        sight::has_writes(&self.engine.cluster)
    }

    /// There is one for each kind and object, in the order of both.
    pub fn open_findings(&self) -> Vec<&'a Finding> {
        self.engine.tracker.open()
    }

    /// They come in the order that they ended.
    pub fn resolved_findings(&self) -> impl Iterator<Item = &'a Finding> + use<'a> {
        self.engine.tracker.resolved()
    }

    pub fn pending(&self) -> impl Iterator<Item = Pending> {
        self.engine.tracker.pending()
    }

    /// The findings that what is pending would become. An ordinary deletion has none.
    pub fn forecasts(&self, is_wanted: impl Fn(&ObjectKey) -> bool) -> BTreeMap<(FindingKind, ObjectKey), Finding> {
        self.engine.tracker.forecasts(&self.diagnoses, is_wanted)
    }

    /// By namespace, in the order of their names.
    pub fn deletion_counts(&self) -> impl Iterator<Item = (&'a Text, &'a DeletionCounts)> + use<'a> {
        self.engine.attainment.by_namespace.iter()
    }

    /// Why an object has not gone. It is `None` unless the object is terminating.
    pub fn diagnosis(&self, key: &ObjectKey) -> Option<Rc<Diagnosis>> {
        self.diagnoses.of(self.engine.cluster.objects().get(key)?)
    }

    /// Why an object has not gone, with the reason of what it waits for if that is not overdue yet.
    pub fn reason_in_full(&self, key: &ObjectKey) -> Option<String> {
        Some(self.diagnoses.reason_in_full(&*self.diagnosis(key)?))
    }

    /// Every pool, by system and name.
    pub fn pools(&self) -> Vec<Pool> {
        pools::all(&self.engine.cluster, self.settings())
    }

    /// The pools that this object is.
    pub fn pools_of(&self, key: &ObjectKey) -> Vec<Pool> {
        pools::pools(&self.engine.cluster, self.settings(), key)
    }

    pub fn blind_spots(&self) -> Vec<BlindSpot> {
        let of_pools = pools::blind_spots(&self.engine.cluster)
            .map(|(summary, remedy)| BlindSpot { summary, remedy: remedy.into() });
        self.partial_export().cloned().into_iter().chain(blind_spots::find(&self.feed(), of_pools)).collect()
    }

    /// What one of a replay's inputs says that it lacks.
    pub fn partial_export(&self) -> Option<&'a BlindSpot> {
        sight::partial_export(&self.engine.cluster)
    }

    /// The blind spots that are no sign of a fault.
    pub fn expected_blind_spots(&self) -> Vec<BlindSpot> {
        blind_spots::expected(&self.feed())
    }

    fn feed(&self) -> Feed<'a> {
        let Engine { cluster, settings, tracker, reorder_buffer, .. } = self.engine;
        Feed {
            cluster,
            settings,
            has_live_reads: tracker.has_live_reads,
            has_events: reorder_buffer.clock().is_some(),
            is_replay: tracker.transitions.is_none(),
            malformed: reorder_buffer.counts.malformed,
            strays: reorder_buffer.strays(),
        }
    }

    /// Whether a listing still waits for the log to catch up with it.
    pub fn has_waiting_listing(&self) -> bool {
        self.engine.answers.iter().any(|(_, answer)| matches!(answer, Answer::Listing(_)))
    }

    /// How many objects a listing or a live read found to be other than the log had left them.
    pub fn corrections(&self) -> u64 {
        sight::corrections(&self.engine.cluster)
    }
}
