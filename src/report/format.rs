//! The forms of a report, by the names that `--output` and `?output=` take.

use serde::Deserialize;

use super::post_mortem::Subject;
use super::{Answer, Origin, Report, csv, explain, html, markdown, table};
use crate::engine::Query;
use crate::model::ObjectKey;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Table,
    Json,
    Yaml,
    Html,
    Markdown,
    Csv,
}

impl Format {
    /// A table has ANSI styles, for a stream that strips them where they are not wanted.
    pub fn render(self, report: &Report) -> serde_json::Result<String> {
        Ok(match self {
            Self::Table => table(report),
            Self::Json => serde_json::to_string_pretty(report)? + "\n",
            Self::Yaml => yaml(&serde_json::to_string(report)?)?,
            Self::Html => html(report)?,
            Self::Markdown => markdown::markdown(report),
            Self::Csv => csv::csv(report),
        })
    }

    /// One object's story. It is text in every form but JSON, YAML and Markdown.
    pub fn explain(self, query: &Query<'_>, key: &ObjectKey, origin: &Origin) -> serde_json::Result<String> {
        match self {
            Self::Json => explain::json(query, key, origin),
            Self::Yaml => yaml(&explain::json(query, key, origin)?),
            Self::Markdown => Ok(markdown::about(&Report::of(query, origin, None), &Subject::new(query, key))),
            _ => Ok(explain(query, key, origin)),
        }
    }

    /// A preflight's answer. In Markdown it is the table in a code block, where nothing from a cluster can be markup.
    pub fn answer(self, answer: &Answer) -> serde_json::Result<String> {
        Ok(match self {
            Self::Json => format!("{}\n", answer.json),
            Self::Yaml => yaml(answer.json.get())?,
            Self::Markdown => {
                let text = anstream::adapter::strip_str(&answer.text).to_string();
                let fence = markdown::fence(&text, 3);
                format!("**kubelimbo preflight: {:?}**\n\n{fence}text\n{}\n{fence}\n", answer.verdict, text.trim_end())
            }
            _ => answer.text.clone(),
        })
    }

    pub fn render_plain(self, report: &Report) -> serde_json::Result<String> {
        let text = self.render(report)?;
        Ok(if self == Self::Table { anstream::adapter::strip_str(&text).to_string() } else { text })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Json => "json",
            Self::Yaml => "yaml",
            Self::Html => "html",
            Self::Markdown => "markdown",
            Self::Csv => "csv",
        }
    }

    /// The page is a file to save here. A browser is served it at `/`, with the headers that keep it out of frames.
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Table | Self::Html => "text/plain; charset=utf-8",
            Self::Json => "application/json",
            Self::Yaml => "application/yaml",
            Self::Markdown => "text/markdown; charset=utf-8",
            Self::Csv => "text/csv; charset=utf-8",
        }
    }
}

/// The same document as YAML. As in kubectl, its keys are sorted.
pub fn yaml(json: &str) -> serde_json::Result<String> {
    let document: serde_json::Value = serde_json::from_str(json)?;
    // A command that is folded over several lines cannot be pasted.
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    serde_saphyr::to_string_with_options(&document, options).map_err(serde::ser::Error::custom)
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;
    use crate::engine::{Engine, Options};
    use crate::testing::snapshot;

    #[test]
    fn a_report_for_one_format_lacks_nothing_that_it_shows() {
        let items = "
- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
- {apiVersion: v1, kind: Pod, metadata: {name: waiting, namespace: shop}, spec: {}, status: {phase: Pending}}
- apiVersion: v1
  kind: ResourceQuota
  metadata: {name: small, namespace: shop}
  spec: {hard: {pods: '1'}}
  status: {hard: {pods: '1'}, used: {pods: '1'}}
";
        let (engine, origin) = (Engine::of_snapshot(&Options::default(), snapshot(items)), Origin::named("prod"));
        let whole = Report::of(&engine.query(), &origin, None);
        assert_eq!(whole.idle_figures().count(), 1);
        for format in Format::value_variants() {
            let own = Report::for_format(*format, &engine.query(), &origin, None);
            assert_eq!(format.render(&own).unwrap(), format.render(&whole).unwrap(), "{}", format.name());
        }
    }
}
