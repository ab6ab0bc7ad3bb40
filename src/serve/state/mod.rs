//! State on disk: for each cluster, a snapshot and the journal of what came after it.
//!
//! ```text
//! FORMAT                      the version of all that is here
//! lock                        held by the process that uses the directory
//! clusters/NAME/snapshot-N    the state before journal-N
//! clusters/NAME/journal-N     frames of entries; journal-N+1 follows it
//! ```
//!
//! What is stored is defined in [`crate::model::schema`]. Format 2 is format 3 without the fields added since, and
//! format 1 is migrated as it is read. `docs/architecture.md` says how to store something new.

mod encoding;
mod frame;
mod journal;
#[cfg(test)]
mod keys;
mod snapshot;
mod v1;

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use self::encoding::Snapshot;
#[cfg(any(feature = "kafka", test))]
pub use self::encoding::{DecodeError, decode, encode};
pub use self::journal::{EncodedEntry, Journal};
pub use self::snapshot::ClusterDir;
use crate::model::Incompatible;

const FORMAT_PREFIX: &str = "kubelimbo state ";
pub const FORMAT_VERSION: u32 = 3;

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("state directory {} is in use by another kubelimbo process", .0.display())]
    Locked(PathBuf),
    #[error("state directory {} has format {found}, and this release reads only up to {FORMAT_VERSION}; upgrade kubelimbo", path.display())]
    Newer { path: PathBuf, found: u32 },
    #[error("{} is not a kubelimbo state directory, and is not empty; choose another with --state-dir", .0.display())]
    Foreign(PathBuf),
    #[error("{} is damaged: {what}. Restore it from a backup, or move its folder away to start that cluster afresh", path.display())]
    Damaged { path: PathBuf, what: String },
    #[error("{} is sound, but incompatible with this release: {source}. Run the release that wrote it", path.display())]
    Incompatible { path: PathBuf, source: Incompatible },
    #[error("loading {} met a bug in kubelimbo. Please report it; move the folder away to start that cluster afresh", .0.display())]
    Panicked(PathBuf),
}

/// Names the path in an error.
fn at(path: &Path) -> impl FnOnce(io::Error) -> StateError {
    move |source| StateError::Io { path: path.to_owned(), source }
}

/// An open state directory. It is locked for as long as this lives.
pub struct StateDir {
    clusters: PathBuf,
    /// This is the `FORMAT` file, for as long as it names an earlier format.
    outdated_format: Option<PathBuf>,
    _lock: File,
}

impl StateDir {
    pub fn open(root: &Path) -> Result<Self, StateError> {
        create_private_folder(root)?;
        let (format, clusters) = (root.join("FORMAT"), root.join("clusters"));
        let is_ours = |name: &String| ["lock", "FORMAT.new", "lost+found"].contains(&name.as_str());
        if !format.exists() && !names_in(root)?.iter().all(is_ours) {
            return Err(StateError::Foreign(root.to_owned()));
        }
        let lock = File::create(root.join("lock")).map_err(at(root))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StateError::Locked(root.to_owned()),
            TryLockError::Error(error) => at(root)(error),
        })?;
        if !format.exists() {
            write_format(&format)?;
        }
        let text = fs::read(&format).map_err(at(&format))?;
        let outdated_format = match String::from_utf8_lossy(&text)
            .strip_prefix(FORMAT_PREFIX)
            .and_then(|version| version.trim().parse().ok())
        {
            Some(FORMAT_VERSION) => None,
            Some(1..FORMAT_VERSION) => Some(format),
            Some(found) if found > FORMAT_VERSION => return Err(StateError::Newer { path: root.to_owned(), found }),
            _ => return Err(StateError::Damaged { path: format, what: "it names no format version".to_owned() }),
        };
        create_private_folder(&clusters)?;
        Ok(Self { clusters, outdated_format, _lock: lock })
    }

    /// Has earlier releases refuse the directory. It must come before anything is written in the present format, and
    /// after everything has been read, so that a failed upgrade leaves the directory to the release that wrote it.
    pub fn upgrade(&mut self) -> Result<(), StateError> {
        if let Some(format) = self.outdated_format.take() {
            write_format(&format)?;
            tracing::info!(format = FORMAT_VERSION, "upgraded the state directory; earlier releases will refuse it");
        }
        Ok(())
    }

    /// Whether an earlier release wrote the directory, and could still use it.
    pub fn is_outdated(&self) -> bool {
        self.outdated_format.is_some()
    }

    /// A plain file, such as a backup that someone has left there, is no cluster.
    pub fn cluster_names(&self) -> Result<Vec<String>, StateError> {
        let mut names = names_in(&self.clusters)?;
        names.retain(|name| !self.clusters.join(name).is_file());
        Ok(names)
    }

    /// Where a cluster's files are, whether or not they exist.
    pub fn path_of(&self, name: &str) -> PathBuf {
        self.clusters.join(name)
    }

    /// `name` must be fit for a file name.
    pub fn cluster_dir(&self, name: &str) -> Result<ClusterDir, StateError> {
        let folder = self.path_of(name);
        create_private_folder(&folder)?;
        Ok(ClusterDir::new(folder))
    }

    /// All at once, since half a folder would be damage.
    pub fn remove(&self, name: &str) -> Result<(), StateError> {
        let (folder, bin) = (self.clusters.join(name), self.clusters.join(".removed"));
        if folder.exists() {
            let _ = fs::remove_dir_all(&bin);
            fs::rename(&folder, &bin).map_err(at(&folder))?;
            sync_parent(&folder)?;
            fs::remove_dir_all(&bin).map_err(at(&bin))?;
        }
        Ok(())
    }
}

fn write_format(path: &Path) -> Result<(), StateError> {
    write_atomically(path, |file| writeln!(file, "{FORMAT_PREFIX}{FORMAT_VERSION}"))
}

/// The state names users and objects.
fn create_private_folder(path: &Path) -> Result<(), StateError> {
    use std::os::unix::fs::DirBuilderExt;
    if !path.is_dir() {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(at(path))?;
        sync_parent(path)?;
    }
    Ok(())
}

fn names_in(folder: &Path) -> Result<Vec<String>, StateError> {
    let entries = fs::read_dir(folder).map_err(at(folder))?;
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names: Vec<_> = names.collect::<io::Result<_>>().map_err(at(folder))?;
    names.sort();
    Ok(names)
}

/// After a crash the file is either whole or absent.
fn write_atomically(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<(), StateError> {
    let draft = path.with_extension("new");
    let written = File::create(&draft).and_then(|mut file| write(&mut file).and_then(|()| file.sync_all()));
    if let Err(error) = written.and_then(|()| fs::rename(&draft, path)) {
        // On a full disk, the space that it took is needed.
        let _ = fs::remove_file(&draft);
        return Err(at(path)(error));
    }
    sync_parent(path)
}

/// A new name is durable only once its folder is.
fn sync_parent(path: &Path) -> Result<(), StateError> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    File::open(folder).and_then(|folder| folder.sync_all()).map_err(at(folder))
}
