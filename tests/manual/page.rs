//! Finds a page's commands and their outputs. `docs/development.md` describes the comments that mark them.

use std::ops::Range;

/// The last line of an output that is shown only in part.
const MORE: &str = "...\n";

pub enum Runner<'a> {
    Here { status: i32 },
    Lab,
    Cloud,
    Other { file: &'a str, name: &'a str },
}

pub struct Example<'a> {
    pub runner: Runner<'a>,
    pub commands: &'a str,
    pub shown: &'a str,
    /// Where the output's block is, with the blank line before it. It is empty if there is none.
    pub place: Range<usize>,
}

struct Block<'a> {
    line_before: &'a str,
    language: &'a str,
    body: &'a str,
    place: Range<usize>,
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut rest) = (Vec::new(), 0);
    while let Some(offset) = page[rest..].find("```") {
        let start = rest + offset;
        assert!(page[..start].ends_with('\n'), "a code block must start its line: {:.80}", &page[start..]);
        let opening = page[start..].lines().next().unwrap();
        let language = opening.trim_start_matches('`');
        let closing = format!("\n{}\n", &opening[..opening.len() - language.len()]);
        let opening_end = start + opening.len();
        let body_end = opening_end + page[opening_end..].find(&closing).expect("a code block is not closed");
        rest = body_end + closing.len();
        let line_before = page[..start].lines().next_back().unwrap();
        blocks.push(Block { line_before, language, body: &page[opening_end + 1..=body_end], place: start..rest });
    }
    blocks
}

fn runner(line_before: &str) -> Runner<'_> {
    let mark = line_before.strip_prefix("<!-- test:").and_then(|mark| mark.strip_suffix("-->")).unwrap_or_default();
    match mark.split_whitespace().collect::<Vec<_>>()[..] {
        [] => Runner::Here { status: 0 },
        ["status=1"] => Runner::Here { status: 1 },
        ["lab"] | ["lab", "status=1" | "retry"] => Runner::Lab,
        ["cloud"] => Runner::Cloud,
        ["by", file, name] => Runner::Other { file, name },
        _ => panic!("no test runs a block that is marked {line_before}"),
    }
}

/// Fails on a block that could hold a command or an output, and that no test would check.
pub fn examples(page: &str) -> Vec<Example<'_>> {
    let mut examples = Vec::new();
    let mut blocks = blocks(page).into_iter().peekable();
    while let Some(block) = blocks.next() {
        if block.language == "yaml" {
            continue;
        }
        assert_eq!(block.language, "sh", "no test checks this block:\n{}", block.body);
        let end = block.place.end;
        let output = blocks.next_if(|next| next.language == "text" && next.place.start == end + 1);
        let runner = runner(block.line_before);
        let is_compared = matches!(runner, Runner::Here { .. } | Runner::Lab);
        assert!(is_compared || output.is_none(), "no test checks the output of:\n{}", block.body);
        let (shown, output_end) = output.map_or(("", end), |output| (output.body, output.place.end));
        examples.push(Example { runner, commands: block.body, shown, place: end..output_end });
    }
    examples
}

impl Example<'_> {
    /// As many paragraphs of what was printed as the page means to show.
    pub fn excerpt(&self, printed: &str) -> String {
        let Some(start) = self.shown.strip_suffix(MORE) else { return printed.to_owned() };
        match printed.match_indices("\n\n").nth(start.matches("\n\n").count()) {
            Some((end, _)) => format!("{}\n{MORE}", &printed[..end]),
            None => printed.to_owned(),
        }
    }
}

/// The text that belongs at an example's `place`.
pub fn output_block(output: &str) -> String {
    let fence = if output.contains("```") { "````" } else { "```" };
    if output.is_empty() { String::new() } else { format!("\n{fence}text\n{output}{fence}\n") }
}
