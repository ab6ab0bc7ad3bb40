//! Puts any number of observations in order of time, in bounded memory.
//!
//! They are encoded into a buffer. A full buffer is sorted and written to a temporary file as a run, and runs are
//! merged. The files have no name, so they go with the process, and observations hold no bodies.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;

use crate::model::{Observation, Stored, message_pack};

const BUFFER_BYTES: usize = 16 << 20;
/// This many runs of one size are merged into one of the next, which bounds the files that are open.
const FAN_IN: usize = 32;

pub struct Sorter {
    capacity: usize,
    buffer: Vec<u8>,
    /// The time of each observation in the buffer, and its place there.
    index: Vec<(i64, Range<usize>)>,
    /// Runs, by how many merges they have been through.
    tiers: Vec<Vec<File>>,
    /// An error is kept until the result is asked for, because a log that proves to be in order never needs it.
    failure: Option<io::Error>,
}

impl Default for Sorter {
    fn default() -> Self {
        Self { capacity: BUFFER_BYTES, buffer: Vec::new(), index: Vec::new(), tiers: Vec::new(), failure: None }
    }
}

impl Sorter {
    pub fn push(&mut self, observation: &Observation) {
        if self.failure.is_none() {
            self.failure = self.try_push(observation).err();
        }
    }

    /// Hands over every observation, oldest first.
    pub fn drain(mut self, mut take: impl FnMut(Observation)) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        let mut decode = |_, mut bytes: &[u8]| {
            let saved = message_pack::read(&mut bytes).map_err(io::Error::other)?;
            Observation::load(saved).map(&mut take).map_err(io::Error::other)
        };
        if self.tiers.is_empty() {
            return self.empty_buffer(decode);
        }
        self.spill()?;
        merge(self.tiers.into_iter().flatten(), &mut decode)
    }

    fn try_push(&mut self, observation: &Observation) -> io::Result<()> {
        let start = self.buffer.len();
        rmp_serde::encode::write(&mut self.buffer, &observation.save()).map_err(io::Error::other)?;
        self.index.push((observation.at.micros(), start..self.buffer.len()));
        if self.buffer.len() >= self.capacity { self.spill() } else { Ok(()) }
    }

    fn empty_buffer(&mut self, mut take: impl FnMut(i64, &[u8]) -> io::Result<()>) -> io::Result<()> {
        self.index.sort_by_key(|(at, _)| *at);
        self.index.drain(..).try_for_each(|(at, place)| take(at, &self.buffer[place]))?;
        self.buffer.clear();
        Ok(())
    }

    fn spill(&mut self) -> io::Result<()> {
        let mut run = write_run(|write| self.empty_buffer(write))?;
        for tier in &mut self.tiers {
            tier.push(run);
            if tier.len() < FAN_IN {
                return Ok(());
            }
            run = write_run(|write| merge(tier.drain(..), write))?;
        }
        self.tiers.push(vec![run]);
        Ok(())
    }
}

/// Takes an observation's time and its encoding.
type Take<'a> = &'a mut dyn FnMut(i64, &[u8]) -> io::Result<()>;

fn write_run(fill: impl FnOnce(Take<'_>) -> io::Result<()>) -> io::Result<File> {
    let mut output = BufWriter::new(tempfile::tempfile()?);
    fill(&mut |at, bytes| {
        [&at.to_le_bytes()[..], &bytes.len().to_le_bytes(), bytes].iter().try_for_each(|part| output.write_all(part))
    })?;
    let mut file = output.into_inner()?;
    file.rewind()?;
    Ok(file)
}

fn merge(runs: impl Iterator<Item = File>, take: Take<'_>) -> io::Result<()> {
    let mut runs: Vec<_> = runs.map(BufReader::new).collect();
    let mut heads = BinaryHeap::new();
    for (number, run) in runs.iter_mut().enumerate() {
        heads.extend(next_time(run)?.map(|at| Reverse((at, number))));
    }
    let mut bytes = Vec::new();
    while let Some(Reverse((at, number))) = heads.pop() {
        let run = &mut runs[number];
        bytes.resize(usize::from_le_bytes(read_array(run)?), 0);
        run.read_exact(&mut bytes)?;
        take(at, &bytes)?;
        heads.extend(next_time(run)?.map(|at| Reverse((at, number))));
    }
    Ok(())
}

fn next_time(run: &mut BufReader<File>) -> io::Result<Option<i64>> {
    Ok(if run.fill_buf()?.is_empty() { None } else { Some(i64::from_le_bytes(read_array(run)?)) })
}

fn read_array<const N: usize>(run: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    run.read_exact(&mut bytes).map(|()| bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    #[test]
    fn the_order_is_the_same_in_memory_in_runs_and_in_runs_of_runs() {
        let mut seconds: Vec<_> = (0..2500).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut seconds);
        for (capacity, tiers) in [(BUFFER_BYTES, 0), (4000, 1), (20, 3)] {
            let mut sorter = Sorter { capacity, ..Sorter::default() };
            for second in &seconds {
                sorter.push(&Observation { fingerprint: *second as u64, at: at(*second), content: None });
                assert!(sorter.buffer.len() < capacity && sorter.tiers.iter().all(|tier| tier.len() < FAN_IN));
            }
            assert_eq!(sorter.tiers.len(), tiers);
            let mut sorted = Vec::new();
            sorter.drain(|observation| sorted.push(observation.fingerprint)).unwrap();
            assert!(sorted.into_iter().eq(0..2500));
        }
    }
}
