//! The journal: what has been acknowledged since the last snapshot.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use super::{ClusterDir, StateError, at, encoding, frame, sync_parent};
use crate::model::Incompatible;
use crate::model::schema::{GapCause, JournalEntry};

/// An API server retries a batch for 80 seconds or more, and then drops it.
const MAX_HARMLESS_OUTAGE: Duration = Duration::from_secs(75);
/// This takes a quarter less time than level 1, and leaves a journal 2% larger.
const COMPRESSION_LEVEL: i32 = -1;

/// One entry, encoded. That is most of the work of writing it, and any thread can do it.
pub struct EncodedEntry {
    bytes: Vec<u8>,
    /// Its size before compression, which is what the time to replay it follows.
    weight: u64,
}

impl EncodedEntry {
    pub fn new(entry: &JournalEntry) -> io::Result<Self> {
        Self::of_form(entry)
    }

    /// `form` has to serialize as a [`JournalEntry`] does.
    pub fn of_form(form: &impl Serialize) -> io::Result<Self> {
        // Fields go by their place, since names would be half of the bytes and of the time.
        let plain = rmp_serde::to_vec(form).map_err(io::Error::other)?;
        Ok(Self { bytes: zstd::bulk::compress(&plain, COMPRESSION_LEVEL)?, weight: plain.len() as u64 })
    }
}

pub struct Journal {
    cluster_dir: ClusterDir,
    number: u64,
    file: File,
    /// Where the last sound frame ends.
    length: u64,
    weight: u64,
}

impl Journal {
    /// Hands every entry from journal `first` on to `apply`, and is then ready for more.
    pub fn recover(
        cluster_dir: ClusterDir,
        first: u64,
        mut apply: impl FnMut(JournalEntry) -> Result<(), Incompatible>,
    ) -> Result<Self, StateError> {
        let last = cluster_dir.numbers("journal")?.last().copied();
        let (mut end, mut weight) = (End::default(), 0);
        // A snapshot's journal is made before the snapshot is, so only a new cluster has none.
        if last.is_some() || first > 0 {
            for number in first..=last.unwrap_or(first).max(first) {
                end = replay(&cluster_dir.path("journal", number), Some(number) == last, &mut weight, &mut apply)?;
            }
        }
        let number = last.unwrap_or(first);
        let path = cluster_dir.path("journal", number);
        let idle = path.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|at| at.elapsed().ok());
        let file = open(&path, end.length)?;
        let mut journal = Self { cluster_dir, number, file, length: end.length, weight };
        let outage = (idle > Some(MAX_HARMLESS_OUTAGE)).then_some(GapCause::Outage);
        if let Some(cause) = end.is_damaged.then_some(GapCause::DamagedJournal).or(outage) {
            let entry = JournalEntry::Interruption(cause);
            // A full disk must not stop the start. The next snapshot then keeps the gap.
            if let Err(error) = journal.append([EncodedEntry::new(&entry).map_err(at(&path))?].iter()) {
                tracing::warn!(%error, "cannot write the journal");
            }
            apply(entry).map_err(|source| StateError::Incompatible { path, source })?;
        }
        Ok(journal)
    }

    /// When this returns, the records are on disk. If it fails, none of them is kept, and it may be tried again.
    pub fn append<'a>(&mut self, records: impl Iterator<Item = &'a EncodedEntry>) -> Result<(), StateError> {
        let (parts, weights): (Vec<_>, Vec<u64>) = records.map(|record| (&record.bytes[..], record.weight)).unzip();
        let frame = frame::wrap(&[&[encoding::header().as_bytes()], &parts[..]].concat());
        if let Err(error) = self.file.write_all_at(&frame, self.length).and_then(|()| self.file.sync_data()) {
            // If this fails too, the next frame overwrites the remains, or they are a torn tail.
            let _ = self.file.set_len(self.length);
            return Err(at(&self.cluster_dir.path("journal", self.number))(error));
        }
        self.length += frame.len() as u64;
        self.weight += weights.iter().sum::<u64>();
        Ok(())
    }

    /// How much there is to replay, in bytes before compression.
    pub fn weight(&self) -> u64 {
        self.weight
    }

    /// Starts the next file. A snapshot of the state at this point takes the number that is returned.
    pub fn rotate(&mut self) -> Result<u64, StateError> {
        let path = self.cluster_dir.path("journal", self.number);
        self.file.set_len(self.length).and_then(|()| self.file.sync_data()).map_err(at(&path))?;
        self.file = open(&self.cluster_dir.path("journal", self.number + 1), 0)?;
        (self.number, self.length, self.weight) = (self.number + 1, 0, 0);
        Ok(self.number)
    }
}

fn open(path: &Path, length: u64) -> Result<File, StateError> {
    let file = OpenOptions::new().write(true).create(true).truncate(false).open(path).map_err(at(path))?;
    file.set_len(length).map_err(at(path))?;
    sync_parent(path)?;
    Ok(file)
}

/// How a journal ends.
#[derive(Default)]
struct End {
    /// The length of the sound part.
    length: u64,
    /// What follows that may have been acknowledged.
    is_damaged: bool,
}

fn replay(
    path: &Path,
    is_last: bool,
    weight: &mut u64,
    apply: &mut impl FnMut(JournalEntry) -> Result<(), Incompatible>,
) -> Result<End, StateError> {
    let damaged = |what: String| StateError::Damaged { path: path.to_owned(), what };
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(damaged("it is missing".to_owned())),
        other => other.map_err(at(path))?,
    };
    let mut rest = &bytes[..];
    while let Some((payload, after)) = frame::unwrap(rest) {
        let offset = bytes.len() - rest.len();
        *weight += encoding::decode_entries(payload, apply).map_err(|error| StateError::Incompatible {
            path: path.to_owned(),
            source: Incompatible(format!("the frame at byte {offset}: {error}")),
        })?;
        rest = after;
    }
    let length = bytes.len() - rest.len();
    let is_damaged = !frame::is_torn(rest);
    if !rest.is_empty() {
        if !is_last || frame::has_sound_frame_within(rest) {
            return Err(damaged(format!("the frame at byte {length} fails its checksum, and is not the last")));
        }
        if is_damaged {
            tracing::error!(path = %path.display(), bytes = rest.len(), "dropped the damaged last frame of the journal; its events are a gap");
        } else {
            tracing::warn!(path = %path.display(), bytes = rest.len(), "dropped the torn tail of the journal, which was never acknowledged");
        }
    }
    Ok(End { length: length as u64, is_damaged })
}
