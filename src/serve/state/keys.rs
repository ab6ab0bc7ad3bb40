//! The schema may grow, but what it has must stay. `keys.txt` lists that, and this test tells the two changes apart.

use std::fs;

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::model::schema::{
    CheckpointIndex, ClusterOrigin, Cursor, FilePosition, JournalEntry, OffsetMetadata, Record,
};

const LIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/serve/state/keys.txt");
const HAS_DEFAULT: &str = ", with a default";

fn generator() -> SchemaGenerator {
    SchemaSettings::draft2020_12().for_serialize().into_generator()
}

/// There is a line for each section, field and variant that can be reached from something stored.
fn keys() -> Vec<String> {
    let mut generator = generator();
    let mut lines = Vec::new();
    for ((name, version), record) in Record::types(&mut generator) {
        lines.push(format!("section {name} version {version} = {}", spell(record.as_value())));
    }
    let others = [
        ("journal entry", generator.subschema_for::<JournalEntry>()),
        ("checkpoint of a file", generator.subschema_for::<FilePosition>()),
        ("checkpoint of a partition", generator.subschema_for::<Cursor>()),
        ("checkpoint of the origin", generator.subschema_for::<ClusterOrigin>()),
        ("fleet offset metadata", generator.subschema_for::<OffsetMetadata>()),
        ("fleet checkpoint index", generator.subschema_for::<CheckpointIndex>()),
    ];
    for (name, schema) in others {
        lines.push(format!("{name} = {}", spell(schema.as_value())));
    }
    for (name, definition) in generator.definitions() {
        list(name, definition, &mut lines);
    }
    lines.sort();
    lines
}

/// A field is `Struct #PLACE name = type`, and a variant is `Enum.Variant = type`.
fn list(path: &str, schema: &Value, lines: &mut Vec<String>) {
    if let Some(properties) = schema["properties"].as_object() {
        assert_eq!(schema["additionalProperties"], false, "{path} needs deny_unknown_fields");
        let fields = schema["required"].as_array().unwrap();
        assert_eq!(fields.len(), properties.len(), "a skipped field of {path} would renumber those after it");
        for (place, name) in fields.iter().filter_map(Value::as_str).enumerate() {
            let default = if properties[name].get("default").is_some() { HAS_DEFAULT } else { "" };
            lines.push(format!("{path} #{place:02} {name} = {}{default}", spell(&properties[name])));
        }
    } else if let Some(variants) = schema["oneOf"].as_array() {
        for variant in variants {
            match variant["properties"].as_object().and_then(|only| only.iter().next()) {
                Some((name, content)) => list(&format!("{path}.{name}"), content, lines),
                None => list(path, variant, lines),
            }
        }
    } else if let Some(name) = schema["const"].as_str() {
        lines.push(format!("{path}.{name} = ()"));
    } else if let Some(names) = schema["enum"].as_array() {
        lines.extend(names.iter().map(|name| format!("{path}.{} = ()", name.as_str().unwrap())));
    } else {
        lines.push(format!("{path} = {}", spell(schema)));
    }
}

fn spell(schema: &Value) -> String {
    let all = |parts: &Value| parts.as_array().unwrap().iter().map(spell).collect::<Vec<_>>();
    if let Some(reference) = schema["$ref"].as_str() {
        return reference.rsplit('/').next().unwrap().to_owned();
    } else if let Some(choices) = schema.get("anyOf") {
        return all(choices).join(" or ");
    }
    let of_kind = |kind: &Value| match kind.as_str().unwrap() {
        "array" if schema.get("prefixItems").is_some() => format!("({})", all(&schema["prefixItems"]).join(", ")),
        "array" => match schema.get("maxItems") {
            Some(length) => format!("[{}; {length}]", spell(&schema["items"])),
            None => format!("[{}]", spell(&schema["items"])),
        },
        "integer" | "number" => schema["format"].as_str().unwrap().to_owned(),
        "object" => panic!("a map is stored as a list of pairs: {schema}"),
        other => other.to_owned(),
    };
    match &schema["type"] {
        Value::Array(kinds) => kinds.iter().map(of_kind).collect::<Vec<_>>().join(" or "),
        kind => of_kind(kind),
    }
}

/// The changes that would keep `present` from reading what was stored under `listed`.
fn breaking_changes(listed: &[String], present: &[String]) -> Vec<String> {
    let owner = |field: &String| field.split_once(" #").map(|(owner, _)| owner.to_owned());
    let owners: Vec<_> = listed.iter().filter_map(owner).collect();
    let lost = listed.iter().filter(|line| !present.contains(line));
    let required = present.iter().filter(|line| {
        !listed.contains(line) && !line.ends_with(HAS_DEFAULT) && owner(line).is_some_and(|name| owners.contains(&name))
    });
    let lost = lost.map(|line| format!("removed, renamed, retyped or moved: {line}"));
    lost.chain(required.map(|line| format!("added without #[serde(default)]: {line}"))).collect()
}

#[test]
fn stored_keys_only_grow() {
    let listed: Vec<_> = fs::read_to_string(LIST).unwrap().lines().map(str::to_owned).collect();
    let present = keys();
    let breaking = breaking_changes(&listed, &present);
    assert!(breaking.is_empty(), "stored state would no longer open; see docs/architecture.md\n{breaking:#?}");
    if std::env::var_os("UPDATE_STORED_KEYS").is_some() {
        return fs::write(LIST, present.join("\n") + "\n").unwrap();
    }
    let added: Vec<_> = present.iter().filter(|line| !listed.contains(line)).collect();
    assert!(added.is_empty(), "to list these, run UPDATE_STORED_KEYS=1 cargo test --bins stored_keys\n{added:#?}");
}

/// Declares an earlier and a later form of an enum. The verdict must agree with whether old bytes can still be read.
macro_rules! change {
    ($test:ident, is_compatible: $is_compatible:literal, { $($later:tt)* }) => {
        #[test]
        fn $test() {
            #[derive(serde::Serialize, schemars::JsonSchema)]
            #[serde(deny_unknown_fields)]
            enum Earlier {
                Grant { user: String, uses: u64 },
            }
            #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
            #[serde(deny_unknown_fields)]
            enum Later { $($later)* }

            let (mut listed, mut present) = (Vec::new(), Vec::new());
            list("Access", generator().root_schema_for::<Earlier>().as_value(), &mut listed);
            list("Access", generator().root_schema_for::<Later>().as_value(), &mut present);
            assert_eq!(breaking_changes(&listed, &present).is_empty(), $is_compatible);

            let stored = Earlier::Grant { user: "ann".into(), uses: 1 };
            let journal_and_snapshot = [rmp_serde::to_vec(&stored), rmp_serde::to_vec_named(&stored)];
            let opens = journal_and_snapshot.iter().flatten().all(|bytes| crate::model::message_pack::read::<Later>(&mut &bytes[..]).is_ok());
            assert_eq!(opens, $is_compatible);
        }
    };
}

change!(a_last_field_with_a_default, is_compatible: true, {
    Grant { user: String, uses: u64, #[serde(default)] until: Option<i64> }
});
change!(an_added_variant, is_compatible: true, { Unknown, Denial { by: String }, Grant { user: String, uses: u64 } });
change!(a_field_without_a_default, is_compatible: false, { Grant { user: String, uses: u64, until: Option<i64> } });
change!(a_field_that_is_not_last, is_compatible: false, {
    Grant { #[serde(default)] until: Option<i64>, user: String, uses: u64 }
});
change!(a_removed_field, is_compatible: false, { Grant { user: String } });
change!(a_renamed_field, is_compatible: false, { Grant { user: String, count: u64 } });
change!(a_retyped_field, is_compatible: false, { Grant { user: String, uses: bool } });
change!(a_renamed_variant, is_compatible: false, { Leave { user: String, uses: u64 } });
