//! `preflight`: its flags, and how each source is asked.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, ValueEnum};

use super::files::Files;
use super::flag_error::FlagError;
use super::lookup::LookupError;
use super::manifests::is_standard_input;
use super::matching::MatchError;
use super::objects::{Objects, ObjectsError, Wanted};
use super::source::{Source, Sources};
use super::{FINDINGS, Failure, chart_hooks, console, output};
use crate::engine::Query;
use crate::model::wording::count;
use crate::model::{Cascade, Resource, Verdict};
use crate::report::{Answer, Asked, Format, Question};

#[derive(Args)]
pub struct Preflight {
    #[command(flatten)]
    objects: Objects,
    /// Ask about `helm uninstall` of this release
    #[arg(long, env = "KUBELIMBO_RELEASE", value_name = "NAME", conflicts_with_all = ["objects", "manifests"])]
    release: Option<String>,
    /// The chart's hooks, from `helm get hooks` or `helm template`: a file, or - for standard input
    #[arg(long, env = "KUBELIMBO_HOOKS", value_name = "FILE", conflicts_with_all = ["add", "apply"])]
    hooks: Option<PathBuf>,
    /// What happens to the objects that these own, as in kubectl
    #[arg(long, env = "KUBELIMBO_CASCADE", value_name = "MODE", default_value = "background")]
    cascade: CascadeFlag,
    /// Skip an object that is known not to exist. One that cannot be seen is never skipped
    #[arg(long, env = "KUBELIMBO_IGNORE_NOT_FOUND", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    #[arg(action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    ignore_not_found: Option<bool>,
    /// With `server`, send each delete as a dry run, to hear from webhooks and policies. It needs the right to delete
    #[arg(long, env = "KUBELIMBO_DRY_RUN", value_name = "MODE", default_value = "none")]
    #[arg(conflicts_with_all = ["add", "apply"])]
    dry_run: DryRunFlag,
    /// Ask instead whether the manifests of -f or -k would fit their quotas if they were applied
    #[arg(long, env = "KUBELIMBO_APPLY", requires = "manifests", conflicts_with_all = ["objects", "release", "add"])]
    apply: bool,
    /// Ask instead whether pool/NAME has room for a new tenant or quota of this size, such as cpu=4,memory=8Gi
    #[arg(long, env = "KUBELIMBO_ADD", value_name = "KEY=QUANTITY", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["manifests", "release", "selector", "field_selector", "all"])]
    add: Vec<String>,
    /// Exit with status 1 on these verdicts; separate them with commas
    #[arg(long, env = "KUBELIMBO_FAIL_ON_VERDICT", value_name = "VERDICT", value_delimiter = ',')]
    #[arg(default_value = "blocked,harmful,unknown")]
    fail_on: Vec<FailingVerdict>,
    /// The output format
    #[arg(short, long, env = "KUBELIMBO_OUTPUT", value_name = "FORMAT", default_value = "table")]
    #[arg(value_parser = output::among(&[Format::Table, Format::Json, Format::Yaml, Format::Markdown]))]
    output: Format,
    #[command(flatten)]
    delete_flags: DeleteFlags,
    #[command(flatten)]
    sources: Sources,
}

/// The rest of `kubectl delete`'s flags, so that its arguments can be pasted. The help names them in one sentence.
#[derive(Args)]
struct DeleteFlags {
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new())]
    wait: Option<bool>,
    #[arg(long, hide = true, allow_hyphen_values = true)]
    timeout: Option<String>,
    #[arg(long, hide = true, allow_negative_numbers = true)]
    grace_period: Option<i64>,
    #[arg(long, hide = true)]
    now: bool,
    #[arg(short, long, hide = true)]
    interactive: bool,
    #[arg(long, hide = true)]
    force: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum CascadeFlag {
    #[value(alias = "true")]
    Background,
    Foreground,
    #[value(alias = "false")]
    Orphan,
}

#[derive(Clone, Copy, ValueEnum)]
enum DryRunFlag {
    #[value(alias = "client")]
    None,
    Server,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailingVerdict {
    Blocked,
    Harmful,
    Unknown,
}

impl FailingVerdict {
    fn verdict(self) -> Verdict {
        match self {
            Self::Blocked => Verdict::Blocked,
            Self::Harmful => Verdict::Harmful,
            Self::Unknown => Verdict::Unknown,
        }
    }
}

pub fn run(arguments: &Preflight) -> Result<ExitCode, Failure> {
    let answer = arguments.ask()?;
    console::print(&arguments.output.answer(&answer)?)?;
    let fails = arguments.fail_on.iter().any(|failing| failing.verdict() == answer.verdict);
    Ok(if fails { ExitCode::from(FINDINGS) } else { ExitCode::SUCCESS })
}

impl Preflight {
    fn ask(&self) -> Result<Answer, Failure> {
        if self.delete_flags.force {
            return Err(FlagError::ForcedDelete.into());
        }
        let (source, wanted) = (self.sources.choose()?, self.objects.wanted()?);
        let question = self.question(&wanted)?;
        match (source, wanted.matching()) {
            (Source::Cluster, _) => self.ask_cluster(question, &wanted),
            _ if matches!(self.dry_run, DryRunFlag::Server) => Err(FlagError::DryRunWithoutCluster.into()),
            (Source::Server, Some(matching)) => Err(matching.refused_by("a kubelimbo server").into()),
            (Source::Server, None) => {
                Ok(self.sources.remote.preflight(&question, self.sources.reading.cluster.as_deref())?)
            }
            (Source::Files, matching) => {
                let read = Files { matching, ..self.sources.files() }.read()?;
                let objects = wanted.named().iter().map(|object| read.spelled_out(object).to_string()).collect();
                let question = Question { objects, selected: read.selected.clone(), ..question };
                self.check_namespace(&question, &wanted, &read.engine.query())?;
                Ok(question.answer(&Asked::whole(&read.engine.query(), read.origin.clone()))?)
            }
        }
    }

    fn ask_cluster(&self, mut question: Question, wanted: &Wanted) -> Result<Answer, Failure> {
        let connection = &self.sources.connection;
        let selected = wanted.matching().map(|matching| matching.in_cluster(connection)).transpose()?;
        // A user who may not list everywhere may still read the namespace that is asked about.
        let named = wanted.named().iter().find(|object| object.names_kind(&Resource::NAMESPACES));
        let home = question.namespace.as_deref().or(named.map(|object| object.name.as_str()));
        let home = home.or(question.apply.iter().find_map(|figures| figures.namespace.as_deref()));
        let scanned = connection.scan_to_foresee(home, &self.sources.shared)?;
        let query = scanned.engine.query();
        let namespace = question.namespace.clone().unwrap_or_else(|| scanned.context_namespace.clone());
        question.default_namespace = Some(scanned.context_namespace.clone());
        question.selected = scanned.still_there(selected.unwrap_or_default())?;
        self.check_namespace(&question, wanted, &query)?;
        question.objects.clear();
        for object in wanted.named() {
            // Only discovery has the short names of custom kinds.
            match scanned.resolve(object, Some(&namespace)) {
                Err(error @ LookupError::Unread(_)) => return Err(scanned.describe(&error).into()),
                _ if question.ignore_not_found && scanned.lacks(object, &namespace) => {}
                Ok(key) if object.resource != "pool" => question.objects.push(format!("{}/{}", key.resource, key.name)),
                // The question may know it by another name.
                Ok(_) | Err(LookupError::NoSingleObject { .. }) => question.objects.push(object.to_string()),
            }
        }
        if let Some(release) = question.release().filter(|release| query.members_of(*release).is_empty())
            && let Some(spot) = scanned.any_unread(&release.to_string(), Some(&namespace))
        {
            return Err(scanned.sentence(&spot).into());
        }
        let mut blind_spots = Vec::new();
        for manifest in std::mem::take(&mut question.manifests) {
            let is_listed = question.find(&query, &manifest).is_some();
            let is_served =
                scanned.discovery.resource_of(&manifest.group, &manifest.kind).is_some_and(crate::kube_api::is_listed);
            match scanned.unread_manifest(&manifest, &namespace).filter(|_| !is_listed) {
                Some(spot) => blind_spots.push(spot),
                None if question.ignore_not_found && is_served && !is_listed => {}
                None => question.manifests.push(manifest),
            }
        }
        let has_target = !question.objects.is_empty()
            || question.manifests.iter().any(|manifest| question.find(&query, manifest).is_some());
        if let Some(spot) = blind_spots.first().filter(|_| !has_target) {
            return Err(scanned.sentence(spot).into());
        }
        // A forecast has the scan's blind spots already.
        if !question.add.is_empty() {
            blind_spots.extend(scanned.omissions.iter().filter_map(|omission| scanned.needed_of(omission, None)));
        }
        let asked = Asked { blind_spots, ..Asked::whole(&query, scanned.origin.clone()) };
        let mut answer = question.answer(&asked);
        if let (DryRunFlag::Server, Ok(first)) = (self.dry_run, &answer) {
            question.dry_runs = connection.dry_run_deletes(&scanned, &first.to_try)?;
            if question.dry_runs.len() < first.to_try.len() {
                let missed = count(first.to_try.len() - question.dry_runs.len(), "delete");
                console::error(&format!(
                    "the dry run of {missed} failed, so the answer assumes that webhooks and policies allow them"
                ));
            }
            answer = question.answer(&asked);
        }
        Ok(answer.map_err(|reason| format!("in {}, {reason}", scanned.origin.with_address()))?)
    }

    /// A selector matches nothing in a misspelled namespace, and that must not pass for a clear verdict.
    fn check_namespace(&self, question: &Question, wanted: &Wanted, query: &Query<'_>) -> Result<(), MatchError> {
        let is_in_doubt =
            wanted.matching().is_some() && question.selected.is_empty() && self.ignore_not_found != Some(true);
        match question.namespace.as_ref().filter(|name| is_in_doubt && !query.has_namespace(name)) {
            Some(name) => Err(MatchError::UnknownNamespace(name.clone())),
            None => Ok(()),
        }
    }

    fn question(&self, wanted: &Wanted) -> Result<Question, Failure> {
        let objects = &self.objects;
        if objects.is_empty() && self.release.is_none() {
            return Err(ObjectsError::Nothing.into());
        }
        let inputs = objects.filename.iter().chain(&self.hooks).chain(&self.sources.from);
        if inputs.filter(|path| is_standard_input(path)).count() > 1 {
            return Err(FlagError::StandardInputTwice.into());
        }
        let (mut manifests, mut apply) = (Vec::new(), Vec::new());
        for file in objects.manifest_files()? {
            if self.apply {
                apply.extend(file.figures(objects.selector.as_ref())?);
            } else {
                manifests.extend(file.manifests(objects.selector.as_ref())?);
            }
        }
        if manifests.is_empty() && apply.is_empty() && objects.has_manifests() {
            return Err(objects.no_manifest());
        }
        Ok(Question {
            objects: wanted.named().iter().map(ToString::to_string).collect(),
            manifests,
            selected: Vec::new(),
            // A selector that matches nothing is no error to kubectl either.
            ignore_not_found: self.ignore_not_found == Some(true) || wanted.matching().is_some(),
            release: self.release.clone(),
            namespace: objects.namespace().map(str::to_owned),
            default_namespace: None,
            cascade: match self.cascade {
                CascadeFlag::Background => Cascade::Background,
                CascadeFlag::Foreground => Cascade::Foreground,
                CascadeFlag::Orphan => Cascade::Orphan,
            },
            add: self.add.clone(),
            apply,
            hooks: self.hooks.as_ref().map(|path| chart_hooks::read(path)).transpose()?,
            dry_runs: Vec::new(),
        })
    }
}
