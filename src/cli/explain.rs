//! `explain`: the story of each object that is named, from any source.

use std::process::ExitCode;

use clap::Args;

use super::files::Files;
use super::flag_error::FlagError;
use super::manifests::is_standard_input;
use super::matching::Matching;
use super::objects::{Objects, ObjectsError};
use super::source::{Source, Sources};
use super::{Failure, UNUSABLE, console, output};
use crate::model::ObjectKey;
use crate::report::{Format, Manifest, Selector};
use crate::serve::ExplainQuery;

#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    objects: Objects,
    /// The output format
    // It has no variable, because KUBELIMBO_OUTPUT may name a form that only reports have.
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    #[arg(value_parser = output::among(&[Format::Table, Format::Json, Format::Yaml, Format::Markdown]))]
    output: Format,
    #[command(flatten)]
    sources: Sources,
}

/// An object that was asked for by name.
struct Named {
    object: Selector,
    namespace: Option<String>,
}

pub fn run(arguments: &Explain) -> Result<ExitCode, Failure> {
    let (source, wanted) = (arguments.sources.choose()?, arguments.objects.wanted()?);
    let named = arguments.named(wanted.named())?;
    match (source, wanted.matching()) {
        (Source::Cluster, matching) => arguments.ask_cluster(&named, matching),
        (Source::Files, matching) => arguments.ask_files(&named, matching),
        (Source::Server, Some(matching)) => Err(matching.refused_by("a kubelimbo server").into()),
        (Source::Server, None) => arguments.print(named.into_iter().map(|Named { object, namespace }| {
            let cluster = arguments.sources.reading.cluster.clone();
            let query = ExplainQuery { cluster, object: object.to_string(), namespace };
            Ok(arguments.sources.remote.explain(&query, arguments.output)?)
        })),
    }
}

impl Explain {
    fn named(&self, typed: &[Selector]) -> Result<Vec<Named>, Failure> {
        let (objects, namespace) = (&self.objects, || self.objects.namespace().map(str::to_owned));
        if objects.is_empty() {
            return Err(ObjectsError::Nothing.into());
        }
        if objects.filename.iter().chain(&self.sources.from).filter(|path| is_standard_input(path)).count() > 1 {
            return Err(FlagError::StandardInputTwice.into());
        }
        let mut named: Vec<_> =
            typed.iter().map(|object| Named { object: object.clone(), namespace: namespace() }).collect();
        for file in objects.manifest_files()? {
            for Manifest { group, kind, namespace: own, name } in file.manifests(objects.selector.as_ref())? {
                let resource = format!("{kind}.{group}").trim_end_matches('.').to_lowercase();
                named.push(Named {
                    object: Selector { resource, name: name.into() },
                    namespace: own.or_else(namespace),
                });
            }
        }
        if named.is_empty() && objects.has_manifests() { Err(objects.no_manifest()) } else { Ok(named) }
    }

    fn ask_cluster(&self, named: &[Named], matching: Option<&Matching>) -> Result<ExitCode, Failure> {
        let Sources { connection, shared, .. } = &self.sources;
        let selected = matching.map(|matching| matching.in_cluster(connection)).transpose()?;
        let scanned = match named {
            [Named { object, namespace }] => connection.scan_for(object, namespace.as_deref(), shared)?,
            _ => {
                let home = self.objects.namespace().or(named.iter().find_map(|named| named.namespace.as_deref()));
                connection.scan(home, shared)?
            }
        };
        let resolve = |Named { object, namespace }: &Named| {
            scanned.resolve(object, namespace.as_deref()).map_err(|error| scanned.describe(&error))
        };
        let selected = scanned.still_there(selected.unwrap_or_default())?;
        let query = scanned.engine.query();
        let story = |key: Result<ObjectKey, String>| Ok(self.output.explain(&query, &key?, &scanned.origin)?);
        let status = self.print(named.iter().map(resolve).chain(selected.into_iter().map(Ok)).map(story))?;
        if status == ExitCode::SUCCESS {
            query.unread().iter().for_each(|spot| console::warning(&spot.summary));
        }
        Ok(status)
    }

    fn ask_files(&self, named: &[Named], matching: Option<&Matching>) -> Result<ExitCode, Failure> {
        let pinned_names = Some(named.iter().map(|named| named.object.name.clone()).collect());
        let read = Files { pinned_names, matching, ..self.sources.files() }.read()?;
        let query = read.engine.query();
        let resolve =
            |Named { object, namespace }: &Named| read.spelled_out(object).resolve(&query, namespace.as_deref());
        let story = |key: Result<ObjectKey, String>| Ok(self.output.explain(&query, &key?, &read.origin)?);
        self.print(named.iter().map(resolve).chain(read.selected.iter().cloned().map(Ok)).map(story))
    }

    /// As in kubectl, an object that is not found does not hide the others.
    fn print(&self, stories: impl Iterator<Item = Result<String, Failure>>) -> Result<ExitCode, Failure> {
        let (mut has_printed, mut has_failed) = (false, false);
        for story in stories {
            match story {
                Ok(text) => {
                    console::print(&if has_printed { output::continued(self.output, &text) } else { text })?;
                    has_printed = true;
                }
                Err(error) => {
                    console::error(&error.to_string());
                    has_failed = true;
                }
            }
        }
        if !has_printed && !has_failed {
            console::warning("no object matches; check the labels, and -n or -A");
        }
        Ok(if has_failed { ExitCode::from(UNUSABLE) } else { ExitCode::SUCCESS })
    }
}
