//! The reference explains exactly the causes that the program has.

use std::collections::BTreeSet;

use super::read;

/// The crate exports no types, so each list of causes is read from its source: a file, and the line that opens the list.
const LISTS: [(&str, &str); 3] = [
    ("src/model/finding.rs", "Cause {"),
    ("src/model/preflight.rs", "pub enum RiskCause {"),
    ("src/engine/fit/mod.rs", "pub enum FitCause {"),
];

fn snake_case(variant: &str) -> String {
    variant.chars().fold(String::new(), |mut name, letter| {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
        name
    })
}

fn causes_in(file: &str, opening: &str) -> Vec<String> {
    let source = read(file);
    let body =
        source.lines().map(str::trim).skip_while(|line| *line != opening).skip(1).take_while(|line| *line != "}");
    let variants = body.filter(|line| line.starts_with(char::is_uppercase));
    let causes: Vec<_> = variants.map(|line| snake_case(line.split([' ', ',']).next().unwrap())).collect();
    assert!(!causes.is_empty(), "{file} no longer has `{opening}`");
    causes
}

#[test]
fn each_cause_has_a_meaning_an_example_and_a_next_step() {
    let page = read("docs/reference/causes.md");
    let mut listed = BTreeSet::new();
    for (cause, text) in page.split("\n#").filter_map(|section| section.strip_prefix("## `")?.split_once("`\n\n")) {
        let (meaning, next_step) = text.split_once("\n\n").unwrap_or((text, ""));
        assert!(meaning.replace('\n', " ").contains("For example"), "{cause} has no example");
        assert!(!next_step.trim().is_empty(), "{cause} does not say what to do");
        assert!(listed.insert(cause.to_owned()), "{cause} is listed twice");
    }
    let known: BTreeSet<_> = LISTS.iter().flat_map(|(file, opening)| causes_in(file, opening)).collect();
    let (missing, invented): (Vec<_>, Vec<_>) =
        (known.difference(&listed).collect(), listed.difference(&known).collect());
    assert!(
        missing.is_empty() && invented.is_empty(),
        "the page lacks {missing:?}, and the program lacks {invented:?}"
    );
}
