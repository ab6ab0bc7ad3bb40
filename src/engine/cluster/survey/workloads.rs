//! A snapshot's workloads, and the ways to find a few of them without going through all.

use crate::model::snapshot::Workload;
use crate::model::{Map, ServiceAccount, Text};

/// A workload's place in [`Workloads`].
pub type Place = usize;

#[derive(Default)]
pub struct Workloads {
    /// Each has its user name.
    all: Vec<(Text, Workload)>,
    by_name: Map<Text, Vec<Place>>,
    by_last_word: Map<Text, Vec<Place>>,
    by_user: Map<Text, Vec<Place>>,
    by_namespace: Map<Text, Vec<Place>>,
}

impl Workloads {
    pub(super) fn add(&mut self, workload: Workload) {
        let account = ServiceAccount { namespace: &workload.key.namespace, name: &workload.service_account };
        let (user, place) = (Text::from(account.user()), self.all.len());
        for name in &workload.names {
            self.by_name.entry(name.clone()).or_default().push(place);
        }
        self.by_last_word.entry(last_word(&workload.key.name).into()).or_default().push(place);
        self.by_user.entry(user.clone()).or_default().push(place);
        self.by_namespace.entry(workload.key.namespace.clone()).or_default().push(place);
        self.all.push((user, workload));
    }

    pub fn at(&self, place: Place) -> (&Text, &Workload) {
        let (user, workload) = &self.all[place];
        (user, workload)
    }

    pub fn places(&self) -> std::ops::Range<Place> {
        0..self.all.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &Workload)> {
        self.places().map(|place| self.at(place))
    }

    /// Those that have this name, or a container, an image or a command of this name.
    pub fn named(&self, name: &str) -> &[Place] {
        look_up(&self.by_name, name)
    }

    /// Those whose own name ends with the same word as this one.
    pub fn ending_like(&self, name: &str) -> &[Place] {
        look_up(&self.by_last_word, last_word(name))
    }

    pub fn running_as(&self, user: &str) -> &[Place] {
        look_up(&self.by_user, user)
    }

    pub fn in_namespace(&self, namespace: &str) -> &[Place] {
        look_up(&self.by_namespace, namespace)
    }
}

fn look_up<'a>(index: &'a Map<Text, Vec<Place>>, key: &str) -> &'a [Place] {
    index.get(key).map_or(&[], Vec::as_slice)
}

fn last_word(name: &str) -> &str {
    name.rsplit('-').next().unwrap_or(name)
}
