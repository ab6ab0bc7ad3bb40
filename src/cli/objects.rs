//! The words and flags that say which objects a command is about, with kubectl's meanings.

use std::path::PathBuf;

use clap::Args;

use super::Failure;
use super::manifests::ManifestFile;
use super::matching::Matching;
use super::object_words::Words;
use crate::kube_api::LabelSelector;
use crate::report::Selector;

/// The flags that widen a command to many objects have no variables, so that none can do it unseen.
#[derive(Args)]
pub struct Objects {
    /// TYPE NAME... or TYPE/NAME..., as in kubectl: `ns shop`, `pvc/data`, `deploy web api`, `pool/tenant-a`
    #[arg(value_name = "OBJECT")]
    objects: Vec<String>,
    /// The namespace of the objects [default: the context's; in a log, a dump or a server, the one that has the name]
    #[arg(short, long, env = "KUBELIMBO_NAMESPACE", value_name = "NS")]
    namespace: Option<String>,
    /// Take the objects from these manifests: a file, a folder, or - for standard input; repeatable
    #[arg(short, long, env = "KUBELIMBO_FILENAME", value_name = "FILE", group = "manifests")]
    pub filename: Vec<PathBuf>,
    /// Read the subfolders of -f too
    #[arg(short = 'R', long, conflicts_with = "kustomize")]
    recursive: bool,
    /// Take the objects from this kustomization folder; needs kubectl or kustomize on PATH
    #[arg(short, long, value_name = "DIR", group = "manifests")]
    kustomize: Option<PathBuf>,
    /// Take the objects of TYPE, or the manifests, that have these labels, such as app=web,tier!=db
    #[arg(short = 'l', long, value_name = "LABELS")]
    pub selector: Option<LabelSelector>,
    /// Take the objects of TYPE that have these fields, such as status.phase=Failed; needs a live cluster
    #[arg(long, value_name = "FIELDS", conflicts_with = "manifests")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    field_selector: Option<String>,
    /// Take every object of TYPE in the namespace
    #[arg(long, conflicts_with_all = ["selector", "field_selector", "manifests"])]
    all: bool,
    /// Let -l, --field-selector or --all look in every namespace
    #[arg(short = 'A', long, conflicts_with = "manifests")]
    all_namespaces: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ObjectsError {
    #[error(
        "name an object, as in `ns shop` or `ns/shop`. If you did, put it before --from, which takes all that follows"
    )]
    Nothing,
    #[error("{0} needs a type and no name, as in `pods {0}{1}`")]
    NeedsType(&'static str, &'static str),
    #[error("-A goes only with -l, --field-selector or --all; give a named object's namespace with -n")]
    NameInEveryNamespace,
}

pub enum Wanted {
    /// It is empty if manifests or a release say what is meant.
    Named(Vec<Selector>),
    Matching(Matching),
}

impl Objects {
    /// An unset variable in a script must not be taken for a namespace.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|name| !name.is_empty() && !self.all_namespaces)
    }

    pub fn has_manifests(&self) -> bool {
        !self.filename.is_empty() || self.kustomize.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && !self.has_manifests()
    }

    pub fn wanted(&self) -> Result<Wanted, Failure> {
        let words = Words::parse(&self.objects)?;
        let filters_manifests = self.has_manifests() && self.objects.is_empty();
        let (flag, example) = match self {
            Self { all: true, .. } => ("--all", ""),
            Self { field_selector: Some(_), .. } => ("--field-selector", " status.phase=Failed"),
            Self { selector: Some(_), .. } if !filters_manifests => ("-l", " app=web"),
            Self { all_namespaces: true, .. } => return Err(ObjectsError::NameInEveryNamespace.into()),
            _ => return Ok(Wanted::Named(words.into_named()?)),
        };
        let Words::Types(types) = words else { return Err(ObjectsError::NeedsType(flag, example).into()) };
        Ok(Wanted::Matching(Matching {
            flag,
            types,
            labels: self.selector.clone().unwrap_or_default(),
            fields: self.field_selector.clone(),
            namespace: if self.all_namespaces { Some(String::new()) } else { self.namespace().map(str::to_owned) },
        }))
    }

    pub fn manifest_files(&self) -> Result<Vec<ManifestFile>, Failure> {
        let mut files = Vec::new();
        for path in &self.filename {
            files.extend(ManifestFile::all_at(path, self.recursive)?);
        }
        files.extend(self.kustomize.as_deref().map(ManifestFile::of_kustomization).transpose()?);
        Ok(files)
    }

    /// Why -f or -k has given no object.
    pub fn no_manifest(&self) -> Failure {
        let paths = crate::model::wording::list(self.filename.iter().chain(&self.kustomize).map(|path| path.display()));
        let may_be_deeper = !self.recursive && self.filename.iter().any(|path| path.is_dir());
        match &self.selector {
            Some(labels) => format!("{paths} has no object with the labels {labels}"),
            None if may_be_deeper => format!("{paths} has no object; -R reads subfolders too"),
            None => format!("{paths} has no object"),
        }
        .into()
    }
}

impl Wanted {
    pub fn named(&self) -> &[Selector] {
        match self {
            Self::Named(named) => named,
            Self::Matching(_) => &[],
        }
    }

    pub fn matching(&self) -> Option<&Matching> {
        match self {
            Self::Named(_) => None,
            Self::Matching(matching) => Some(matching),
        }
    }
}
