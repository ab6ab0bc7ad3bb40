//! Reads a log, a dump or both, for every command that asks them.

use std::path::PathBuf;
use std::sync::Arc;

use super::arguments::{Reading, Shared};
use super::matching::Matching;
use super::{Failure, console};
use crate::engine::{self, Engine, Input};
use crate::kube_api::{self, Discovery, Dump};
use crate::model::settings::Settings;
use crate::model::{ObjectKey, Text};
use crate::replay::{self, Replayed};
use crate::report::{Origin, Selector};

/// What to read, and what to look out for.
pub struct Files<'a> {
    pub logs: &'a [PathBuf],
    pub reading: &'a Reading,
    pub shared: &'a Shared,
    /// The names whose deletions must be remembered, however long the log is.
    pub pinned_names: Option<Vec<Text>>,
    pub namespace: Option<&'a str>,
    pub matching: Option<&'a Matching>,
}

/// What a log, a dump or both show.
pub struct FromFiles {
    pub engine: Engine,
    pub origin: Origin,
    pub unknown_namespace: Option<String>,
    /// The objects that [`Files::matching`] stands for.
    pub selected: Vec<ObjectKey>,
    /// It is empty for a log.
    discovery: Discovery,
}

impl FromFiles {
    /// Only a dump's CRDs have the short names and the kinds of custom resources.
    pub fn spelled_out(&self, object: &Selector) -> Selector {
        let resource = self.discovery.resolve(&object.resource).filter(|_| object.resource != "pool");
        let meant = resource.map(|resource| Selector { resource: resource.to_string(), ..object.clone() });
        meant.unwrap_or_else(|| object.clone())
    }
}

impl<'a> Files<'a> {
    pub fn new(logs: &'a [PathBuf], reading: &'a Reading, shared: &'a Shared) -> Self {
        Self { logs, reading, shared, pinned_names: None, namespace: None, matching: None }
    }

    pub fn read(self) -> Result<FromFiles, Failure> {
        match (self.logs, &self.shared.baseline[..], self.matching) {
            ([], [], _) => Err("name a log, or a dump with --baseline".into()),
            ([], _, _) => self.read_dump(),
            (_, _, Some(matching)) => Err(matching.refused_by("a log").into()),
            (_, _, None) => self.read_logs(),
        }
    }

    fn read_dump(self) -> Result<FromFiles, Failure> {
        let Self { reading, shared, namespace, matching, .. } = self;
        // The config file says how to read the products that it describes, so it comes first.
        let options = shared.engine_options()?;
        let labels = matching.map(|matching| &matching.labels);
        let dump = kube_api::read_dump_selecting(&shared.baseline, shared.limits(), reading.at, labels)?;
        let selected = matching.map(|matching| matching.in_dump(&dump)).transpose()?.unwrap_or_default();
        let Dump { snapshot, discovery, .. } = dump;
        let engine = Engine::of_snapshot(&options, snapshot);
        let origin = reading.cluster.as_deref().map_or_else(Origin::unnamed, Origin::named);
        let unknown_namespace = namespace.filter(|name| !engine.query().has_namespace(name)).map(str::to_owned);
        Ok(FromFiles { engine, origin, unknown_namespace, selected, discovery })
    }

    fn read_logs(self) -> Result<FromFiles, Failure> {
        let Self { logs, reading, shared, pinned_names, namespace, .. } = self;
        let settings = Arc::new(Settings { keeps_resolved: true, ..shared.settings(shared.config_file()?) });
        let engine_options = engine::Options { settings, pinned_names, ..engine::Options::default() };
        let baseline = shared.baseline()?;
        let new_engine = || {
            let mut engine = Engine::new(&engine_options);
            for listing in &baseline {
                engine.handle(Input::Listing(listing.clone()));
            }
            engine
        };
        let inputs = replay::expand(logs)?;
        let progress = console::progress(inputs.iter().map(|input| input.size).sum());
        let (at, cluster, namespace) = (reading.at, reading.cluster.clone(), namespace.map(str::to_owned));
        let options =
            replay::Options { at, cluster, namespace, threads: reading.threads(), limits: shared.limits(), progress };
        let replayed = replay::replay(&inputs, &options, new_engine);
        options.progress.finish_and_clear();
        let Replayed { engine, cluster, warnings, unknown_namespace } = replayed?;
        warnings.iter().for_each(|warning| console::warning(warning));
        let origin = Origin::named(&cluster);
        Ok(FromFiles { engine, origin, unknown_namespace, selected: Vec::new(), discovery: Discovery::default() })
    }
}
