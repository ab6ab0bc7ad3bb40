//! Runs the stateless half of the pipeline, from records to observations. It runs on any thread.

use std::collections::BTreeMap;
use std::io;

use super::{Extent, Servers, plain};
use crate::audit::{self, Block, Limits, Line, RecordError, Scanner, Sink};
use crate::model::{Observation, Text};

pub const MAX_NAMED_RECORDS: usize = 5;

/// The observations and counts that a run of records produced.
#[derive(Default)]
pub struct Batch {
    /// The observations of all clusters together. [`Self::by_cluster`] separates them.
    pub observations: Vec<Observation>,
    pub lines: u64,
    pub malformed: u64,
    /// The number of lines from other logs, such as the scheduler's, which exports mix in.
    pub others: u64,
    /// The first few errors, each with its line number within the batch.
    pub faults: Vec<(u64, RecordError)>,
    pub servers: Servers,
    pub extent: Extent,
    /// Each index of `observations` at which the cluster changes. Those before the first name none.
    clusters: Vec<(usize, Option<Text>)>,
}

impl Batch {
    pub fn of(block: &Block, scanner: &mut Scanner, limits: Limits) -> Self {
        let mut batch = Self { observations: Vec::with_capacity(2 * plain::GROUP), ..Self::default() };
        batch.add_all(block.records(), scanner, limits);
        batch
    }

    /// Reads a message that is not one sound document as a file would be read, which finds each event that is.
    pub fn of_pieces(
        bytes: impl AsRef<[u8]> + Send + 'static,
        scanner: &mut Scanner,
        limits: Limits,
    ) -> io::Result<Self> {
        let mut blocks = audit::open(Box::new(io::Cursor::new(bytes)), limits)?;
        let (mut batch, mut block) = (Self::default(), Block::default());
        while !blocks.has_ended() {
            batch.malformed += u64::from(blocks.fill(&mut block).is_err());
            batch.add_all(block.records(), scanner, limits);
        }
        Ok(batch)
    }

    /// Adds records, each with the number of lines that it has taken. It is quicker than adding each alone.
    pub fn add_all<'a>(
        &mut self,
        mut records: impl Iterator<Item = (u64, Line<'a>)>,
        scanner: &mut Scanner,
        limits: Limits,
    ) {
        let (mut group, mut whole) = (Vec::with_capacity(plain::GROUP), Vec::with_capacity(plain::GROUP));
        loop {
            group.extend(records.by_ref().take(plain::GROUP));
            if group.is_empty() {
                return;
            }
            whole.clear();
            whole.extend(group.iter().map(|(_, line)| if let Line::Whole(bytes) = line { *bytes } else { &[] }));
            let observations = plain::of_records(&whole, scanner, limits);
            self.observations.reserve(group.len());
            for ((lines, line), observation) in group.drain(..).zip(observations) {
                self.lines += lines;
                match observation {
                    Some((observation, cluster)) => self.event(observation, cluster.as_ref(), None),
                    None => audit::record(&line, scanner, limits, self),
                }
            }
        }
    }

    /// Adds one line, which may be a whole request body. The size limit applies to each event in it.
    pub fn add(&mut self, line: Line<'_>, scanner: &mut Scanner, limits: Limits) {
        self.lines += 1;
        audit::record(&line, scanner, limits, self);
    }

    /// Returns whether no event names its cluster or its server, as the events of an export do.
    pub fn is_plain(&self) -> bool {
        self.clusters.is_empty() && self.servers.is_empty()
    }

    /// Takes the observations out, in their order, under the cluster that their envelopes name.
    ///
    /// A cloud's cluster is `NAME.PLACE`, as in `prod.europe-west1.acme`, since names repeat between accounts. Names
    /// come from the log, so they may hold any character.
    pub fn by_cluster(&mut self) -> Vec<(Option<Text>, Vec<Observation>)> {
        let mut rest = std::mem::take(&mut self.observations);
        if self.clusters.is_empty() {
            return if rest.is_empty() { Vec::new() } else { vec![(None, rest)] };
        }
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (start, cluster) in std::mem::take(&mut self.clusters).into_iter().rev() {
            groups.entry(cluster).or_default().extend(rest.drain(start.min(rest.len())..).rev());
        }
        if let Some(unnamed) = groups.remove(&None) {
            rest.extend(unnamed.into_iter().rev());
        }
        for group in groups.values_mut() {
            group.reverse();
        }
        [(None, rest)].into_iter().chain(groups).filter(|(_, group)| !group.is_empty()).collect()
    }
}

/// The lengths and counts of a [`Batch`] at a point that it can be rolled back to.
pub struct BatchMark {
    observations: usize,
    clusters: usize,
    faults: usize,
    malformed: u64,
    others: u64,
    extent: Extent,
}

impl From<plain::Named> for Batch {
    fn from((observation, cluster): plain::Named) -> Self {
        let clusters = cluster.map(|name| (0, Some(name))).into_iter().collect();
        Self { observations: vec![observation], lines: 1, clusters, ..Self::default() }
    }
}

impl Sink for Batch {
    type Mark = BatchMark;

    #[inline]
    fn event(&mut self, observation: Observation, cluster: Option<&Text>, server: Option<&str>) {
        if let Some(server) = server {
            self.servers.note(server, observation.at);
        }
        if self.clusters.last().and_then(|(_, last)| last.as_ref()) != cluster {
            self.clusters.push((self.observations.len(), cluster.cloned()));
        }
        self.observations.push(observation);
    }

    fn fault(&mut self, error: RecordError) {
        self.malformed += 1;
        if self.faults.len() < MAX_NAMED_RECORDS {
            self.faults.push((self.lines, error));
        }
    }

    fn other(&mut self) {
        self.others += 1;
    }

    fn extent(&mut self, extent: Extent) {
        self.extent.absorb(extent);
    }

    fn mark(&self) -> Self::Mark {
        BatchMark {
            observations: self.observations.len(),
            clusters: self.clusters.len(),
            faults: self.faults.len(),
            malformed: self.malformed,
            others: self.others,
            extent: self.extent,
        }
    }

    fn undo(&mut self, mark: Self::Mark) {
        self.observations.truncate(mark.observations);
        self.clusters.truncate(mark.clusters);
        self.faults.truncate(mark.faults);
        self.malformed = mark.malformed;
        self.others = mark.others;
        self.extent = mark.extent;
    }
}
