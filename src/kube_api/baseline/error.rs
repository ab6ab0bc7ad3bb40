//! Why a dump, or one of its files, cannot be used. No message quotes an object, which may be a Secret.

use std::io;
use std::path::PathBuf;

use super::item_limit::OversizedItem;
use crate::audit::JsonError;
use crate::model::Text;
use crate::model::wording::list;

/// YAML, and a member of an archive, are held in memory whole.
pub const MAX_HELD_BYTES: u64 = 1 << 30;
const HINT: &str = "expected the output of `kubectl get KINDS --all-namespaces -o json` or `-o yaml`, or of \
                    `kubectl cluster-info dump`, or a must-gather or a support bundle";

#[derive(Debug, thiserror::Error)]
#[error("baseline {file}: {fault}{}", fault.hint())]
pub struct BaselineError {
    pub(super) file: String,
    pub(super) fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("the archive is cut off or damaged; unpack what is left of it, and give that folder")]
    DamagedArchive,
    #[error("the zip archive cannot be read ({0}); unpack it, and give that folder")]
    Zip(#[from] zip::result::ZipError),
    #[error("it is larger than {MAX_HELD_BYTES} bytes; a file of that size must be JSON, and must be unpacked first")]
    TooLarge,
    #[error(transparent)]
    Oversized(#[from] OversizedItem),
    #[error("in an item: {0}")]
    Item(#[from] JsonError),
    #[error("it is empty")]
    Blank,
    #[error("it is cut off")]
    CutOff,
    #[error("it is not JSON of Kubernetes objects at line {0}")]
    NotJson(usize),
    #[error("it is not YAML of Kubernetes objects at line {0}")]
    NotYaml(u64),
    #[error("an item has no kind")]
    NoKind,
    #[error("it lists no object")]
    Empty,
    #[error("it says that something could not be collected ({0})")]
    NotCollected(Text),
    #[error("nothing in it has a time; say when it was made with --at")]
    Undated,
}

impl BaselineError {
    pub(super) fn in_all(paths: &[PathBuf], fault: Fault) -> Self {
        Self { file: list(paths.iter().map(|path| path.display())), fault }
    }
}

impl Fault {
    fn hint(&self) -> String {
        let is_of_form = matches!(self, Self::Blank | Self::NotJson(_) | Self::NotYaml(_) | Self::NoKind | Self::Empty);
        if is_of_form { format!("; {HINT}") } else { String::new() }
    }
}
