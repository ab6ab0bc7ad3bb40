//! Reads the manifests of `-f` and `-k`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::figures;
use crate::audit;
use crate::kube_api::LabelSelector;
use crate::model::figures::ManifestFigures;
use crate::report::Manifest;

/// kubectl comes first, since its own version of kustomize is the one that `kubectl delete -k` would use.
const KUSTOMIZERS: [[&str; 2]; 2] = [["kubectl", "kustomize"], ["kustomize", "build"]];

#[derive(Debug, thiserror::Error)]
#[error("{0}: {1}")]
pub struct ManifestError(PathBuf, Fault);

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Figures(#[from] figures::BadObject),
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error(transparent)]
    Yaml(#[from] Box<serde_saphyr::Error>),
    #[error("object {0} has no kind or no metadata.name")]
    Unnamed(usize),
    #[error("object {0} has no apiVersion")]
    NoVersion(usize),
    #[error("kubelimbo downloads no manifests; pipe them in, as in `curl -fsSL URL | kubelimbo preflight -f -`")]
    Url,
    #[error("-k needs kubectl or kustomize on PATH; or build the manifests yourself, and pipe them to `-f -`")]
    NoKustomizer,
    #[error("`{}` failed ({})", .0.join(" "), .1)]
    Unbuilt([&'static str; 2], ExitStatus),
}

pub struct ManifestFile {
    path: PathBuf,
    text: String,
}

/// An object, or a list of them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a Kubernetes object")]
struct Document {
    api_version: String,
    kind: String,
    metadata: Metadata,
    items: Option<Vec<Document>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
    namespace: Option<String>,
    labels: Option<BTreeMap<String, Option<String>>>,
}

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

impl ManifestFile {
    /// As in kubectl, a folder stands for the YAML and JSON files in it, and commas separate paths.
    pub fn all_at(path: &Path, is_recursive: bool) -> Result<Vec<Self>, ManifestError> {
        let word = path.to_str().filter(|_| !path.exists()).unwrap_or_default();
        if word.starts_with("http://") || word.starts_with("https://") {
            return Err(ManifestError(crate::model::wording::without_credentials(word).into(), Fault::Url));
        }
        let mut files = Vec::new();
        if word.contains(',') {
            for part in word.split(',') {
                files.extend(Self::all_at(Path::new(part), is_recursive)?);
            }
        } else if is_standard_input(path) || !path.is_dir() {
            files.push(Self::read(path)?);
        } else {
            for entry in WalkDir::new(path).max_depth(if is_recursive { usize::MAX } else { 1 }).sort_by_file_name() {
                let file = entry.map_err(|error| ManifestError(path.into(), Fault::Unreadable(error.into())))?;
                let file = file.path();
                if file.is_file() && file.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json")
                {
                    files.push(Self::read(file)?);
                }
            }
        }
        Ok(files)
    }

    fn read(path: &Path) -> Result<Self, ManifestError> {
        let text = if is_standard_input(path) {
            audit::read_text(io::stdin())
        } else {
            File::open(path).and_then(audit::read_text)
        };
        Ok(Self { path: path.into(), text: text.map_err(|error| ManifestError(path.into(), error.into()))? })
    }

    /// What kustomize has to say goes straight to standard error.
    pub fn of_kustomization(folder: &Path) -> Result<Self, ManifestError> {
        let failed = |fault| ManifestError(folder.into(), fault);
        for words @ [program, verb] in KUSTOMIZERS {
            let mut command = Command::new(program);
            match command.args([verb, "--"]).arg(folder).stdin(Stdio::null()).stderr(Stdio::inherit()).output() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(failed(error.into())),
                Ok(output) if !output.status.success() => return Err(failed(Fault::Unbuilt(words, output.status))),
                Ok(output) => {
                    return Ok(Self {
                        path: folder.into(),
                        text: String::from_utf8_lossy(&output.stdout).into_owned(),
                    });
                }
            }
        }
        Err(failed(Fault::NoKustomizer))
    }

    /// What the objects that have these labels would ask of their quotas.
    pub fn figures(&self, labels: Option<&LabelSelector>) -> Result<Vec<ManifestFigures>, ManifestError> {
        let is_wanted = |object: &Value| {
            let label = |key: &str| object["metadata"]["labels"][key].as_str().map(str::to_owned);
            labels.is_none_or(|labels| labels.matches(label))
        };
        figures::of_documents(&self.documents()?, is_wanted).map_err(|error| self.error(error.into()))
    }

    /// The names of the objects that have these labels.
    pub fn manifests(&self, labels: Option<&LabelSelector>) -> Result<Vec<Manifest>, ManifestError> {
        // A list has no name, while a custom resource may have `items` of its own.
        let unlisted = |mut document: Document| {
            document.items.take().filter(|_| document.metadata.name.is_empty()).unwrap_or_else(|| vec![document])
        };
        let objects = self.documents::<Option<Document>>()?.into_iter().flatten().flat_map(unlisted);
        let mut manifests = Vec::new();
        for (number, Document { api_version, kind, metadata, .. }) in (1..).zip(objects) {
            if kind.is_empty() || metadata.name.is_empty() {
                return Err(self.error(Fault::Unnamed(number)));
            }
            if api_version.is_empty() {
                return Err(self.error(Fault::NoVersion(number)));
            }
            let label = |key: &str| Some(metadata.labels.as_ref()?.get(key)?.clone().unwrap_or_default());
            if labels.is_none_or(|labels| labels.matches(label)) {
                let namespace = metadata.namespace.filter(|name| !name.is_empty());
                let group = api_version.rsplit_once('/').map_or("", |(group, _)| group).to_owned();
                manifests.push(Manifest { group, kind, namespace, name: metadata.name });
            }
        }
        Ok(manifests)
    }

    fn documents<T: serde::de::DeserializeOwned>(&self) -> Result<Vec<T>, ManifestError> {
        audit::yaml_documents(&self.text).map_err(|error| self.error(Box::new(error).into()))
    }

    fn error(&self, fault: Fault) -> ManifestError {
        ManifestError(self.path.clone(), fault)
    }
}
