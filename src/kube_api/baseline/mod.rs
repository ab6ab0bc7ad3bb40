//! Reads `--baseline`: the output of `kubectl get` or `kubectl cluster-info dump`, a must-gather or a support bundle.
//!
//! 1. `files` finds each file in the folders and archives, and `place` says what its path tells of it.
//! 2. `text` turns it into JSON, and `documents` finds the lists and objects in that.
//! 3. `objects` reduces each object as a scan would, under the plural that `kinds` has for it.
//! 4. `extent` decides of which kinds the dump has every object, and `gaps` names what it lacks.
//!
//! Each file is read once, so it may be a pipe. Nothing is unpacked to disk, since dumps hold secrets.

mod collector_errors;
mod documents;
mod error;
mod extent;
mod files;
mod gaps;
mod item_limit;
mod kinds;
mod objects;
mod place;
#[cfg(test)]
mod tests;
mod text;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use self::error::BaselineError;
use self::error::Fault;
use self::extent::Extent;
use self::files::DumpFile;
use self::objects::{Contents, Objects};
use self::place::Place;
use super::{Discovery, LabelSelector, Unread, is_listed, put_in_order, quoted_refusals};
use crate::audit::Limits;
use crate::model::snapshot::{Omission, Snapshot};
use crate::model::{BlindSpot, Listing, ListingScope, ObjectKey, Time};

/// Any more are only counted.
const MAX_NAMED_FAULTS: usize = 10;

/// What the cluster held, for the objects that are older than a log.
pub struct Baseline {
    pub listings: Vec<Listing>,
    /// One for each file of a folder or an archive that could not be used.
    pub blind_spots: Vec<BlindSpot>,
}

/// All that is known of a cluster.
pub struct Dump {
    pub snapshot: Snapshot,
    pub discovery: Discovery,
    /// The objects that have the labels that were asked for.
    pub selected: BTreeSet<ObjectKey>,
}

pub fn read_baseline(paths: &[PathBuf], limits: Limits) -> Result<Baseline, BaselineError> {
    let Reader { objects, extent, faults, .. } = Reader::of(paths, limits, None, None)?;
    let mut contents = objects.finish();
    let listings = listings(&mut contents, &extent, ListingScope::Whole);
    Ok(Baseline { listings, blind_spots: gaps::of_faults(&faults) })
}

#[cfg(test)]
pub fn read_dump(paths: &[PathBuf], limits: Limits, at: Option<Time>) -> Result<Dump, BaselineError> {
    read_dump_selecting(paths, limits, at, None)
}

/// It is judged at `at`, or else at its own newest time. Labels are not kept, so they are matched while it is read.
pub fn read_dump_selecting(
    paths: &[PathBuf],
    limits: Limits,
    at: Option<Time>,
    labels: Option<&LabelSelector>,
) -> Result<Dump, BaselineError> {
    let Reader { objects, extent, faults, .. } = Reader::of(paths, limits, at, labels)?;
    let mut contents = objects.finish();
    let judged = at.unwrap_or(contents.clock.latest());
    if judged == Time::MIN {
        return Err(BaselineError::in_all(paths, Fault::Undated));
    }
    let omissions = Unread::default().omissions(contents.kinds.discovery());
    let mut blind_spots = gaps::of_faults(&faults);
    blind_spots.extend(gaps::of_kinds(&contents, &extent));
    blind_spots.extend(Omission::blind_spots(&omissions));
    blind_spots.extend((at.is_none() && !contents.clock.tells_the_time()).then(|| gaps::of_time(judged)));
    // Quotas are compared with what is listed only if that is of a whole cluster.
    let scope = if extent.every_namespace(&contents).is_some() { ListingScope::Exact } else { ListingScope::Whole };
    let listings = listings(&mut contents, &extent, scope);
    let listings = listings.into_iter().map(|listing| listing.moved_to(judged)).collect();
    let (discovery, notes) = (contents.kinds.into_discovery(), contents.notes);
    let snapshot = Snapshot { at: judged, listings, kinds: discovery.kinds(), notes, blind_spots, omissions };
    Ok(Dump { snapshot, discovery, selected: contents.selected })
}

/// Takes the objects out. A kind that is whole gets the given scope, and has a listing even if it has no object.
fn listings(contents: &mut Contents, extent: &Extent, scope_if_whole: ListingScope) -> Vec<Listing> {
    let (whole, mut items) = (extent.whole_kinds(contents), std::mem::take(&mut contents.items));
    for resource in whole.iter().filter(|resource| is_listed(resource)) {
        items.entry(resource.clone()).or_default();
    }
    let listings = items.into_iter().map(|(resource, items)| {
        let scope = if whole.contains(&resource) { scope_if_whole } else { ListingScope::Part };
        Listing { at: contents.clock.newest_write, resource, items, unchanged: Vec::new(), scope }
    });
    let mut listings: Vec<_> = listings.collect();
    put_in_order(&mut listings);
    quoted_refusals::attach(&mut listings, &contents.notes);
    listings
}

struct Reader {
    limits: Limits,
    objects: Objects,
    extent: Extent,
    faults: Faults,
    /// How many lists have been read. An empty one says something too.
    lists: usize,
}

/// The files of folders and archives that could not be used.
#[derive(Default)]
struct Faults {
    named: Vec<BaselineError>,
    others: usize,
}

impl Reader {
    fn of(
        paths: &[PathBuf],
        limits: Limits,
        at: Option<Time>,
        labels: Option<&LabelSelector>,
    ) -> Result<Self, BaselineError> {
        let (objects, extent, faults) =
            (Objects::new(limits, at, labels.cloned()), Extent::default(), Faults::default());
        let mut reader = Self { limits, objects, extent, faults, lists: 0 };
        for path in paths {
            let (first_fault, before) = (reader.faults.named.len(), (reader.lists, reader.objects.found));
            let in_path = |fault| BaselineError { file: path.display().to_string(), fault };
            files::for_each(path, &mut |file| reader.read(file)).map_err(in_path)?;
            if (reader.lists, reader.objects.found) == before {
                // With nothing to go on, a file that could not be used is the best explanation.
                return Err(reader.faults.named.drain(first_fault..).next().unwrap_or_else(|| in_path(Fault::Empty)));
            }
        }
        if reader.objects.is_empty() {
            return Err(BaselineError::in_all(paths, Fault::Empty));
        }
        Ok(reader)
    }

    /// A file that the user has named must be sound. One of a bundle's thousands need not be.
    fn read(&mut self, DumpFile { name, bytes, is_found }: DumpFile) -> Result<(), Fault> {
        let place = Place::of(&name);
        let outcome = bytes.and_then(|bytes| {
            if is_found && place.has_collector_errors {
                return collector_errors::check(bytes);
            }
            let Some(json) = text::as_json(bytes, self.limits, is_found)? else { return Ok(()) };
            let lists = documents::read(json, &place, self.limits, &mut self.objects)?;
            self.lists += lists.len();
            self.extent.add_file(lists, &place);
            Ok(())
        });
        match outcome {
            Err(fault) if is_found => {
                self.extent.is_damaged = true;
                if self.faults.named.len() < MAX_NAMED_FAULTS {
                    self.faults.named.push(BaselineError { file: name, fault });
                } else {
                    self.faults.others += 1;
                }
                Ok(())
            }
            outcome => outcome,
        }
    }
}
