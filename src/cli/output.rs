//! What `-o` takes, and how several answers stand in one output.

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::report::Format;

/// For a command that has only some of the formats.
pub fn among(formats: &[Format]) -> impl TypedValueParser<Value = Format> + use<> {
    let names = formats.iter().map(|format| format.name());
    PossibleValuesParser::new(names).try_map(|name| Format::from_str(&name, false))
}

/// An answer as it is printed after others. JSON stays a stream of values, YAML one of documents, and CSV one table.
pub fn continued(format: Format, text: &str) -> String {
    match format {
        Format::Table | Format::Markdown => format!("\n{text}"),
        Format::Yaml => format!("---\n{text}"),
        Format::Csv => text.split_once('\n').map(|(_, rows)| rows.to_owned()).unwrap_or_default(),
        Format::Json | Format::Html => text.to_owned(),
    }
}
