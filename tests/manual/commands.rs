//! Runs the commands of the README, the tutorial and the guides, and compares what they print with the page.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::page::{Example, Runner, examples, output_block};
use super::{read, root};
use crate::support::{Site, files_under};

/// `cargo run` stands for the binary that is already built. `.ci/run` runs the real one.
const PRELUDE: &str = r#"
set -o pipefail
trap 'status=$?' ERR
cargo() { [ "$1 $2 $3" = "run --release --" ] && kubelimbo "${@:4}"; }
"#;

fn pages() -> Vec<PathBuf> {
    let mut pages = vec![root().join("README.md"), root().join("docs/tutorial.md")];
    pages.extend(files_under(&root().join("docs/guides")));
    pages
}

/// Runs the blocks in one shell, as a reader would, in a folder that looks like a clone. Each leaves its status and all
/// that it has printed.
fn run(blocks: &[&str]) -> Vec<(i32, String)> {
    let site = Site::new();
    for folder in ["fixtures", "tests"] {
        symlink(root().join(folder), site.path(folder)).unwrap();
    }
    let mut script = PRELUDE.to_owned();
    for (index, commands) in blocks.iter().enumerate() {
        writeln!(script, "status=0\n{{ {commands}}} > {index}.out 2>&1\necho $((status | $?)) > {index}.status")
            .unwrap();
    }
    let binaries = Path::new(env!("CARGO_BIN_EXE_kubelimbo")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell.args(["-c", &script]).current_dir(site.path("")).stdin(Stdio::null());
    shell.env_clear().env("PATH", path).env("HOME", site.path("")).env("KUBECONFIG", site.path("no-kubeconfig"));
    assert!(shell.status().unwrap().success(), "{script}");
    let left = |index: usize, ending: &str| fs::read_to_string(site.path(&format!("{index}.{ending}"))).unwrap();
    (0..blocks.len()).map(|index| (left(index, "status").trim().parse().unwrap(), left(index, "out"))).collect()
}

/// The page with the outputs that its commands really have.
fn refreshed(page: &str) -> String {
    let mut local: Vec<(Example, i32)> = Vec::new();
    for example in examples(page) {
        match example.runner {
            Runner::Here { status } => local.push((example, status)),
            Runner::Other { file, name } => assert!(read(file).contains(name), "{file} has no {name}"),
            Runner::Lab | Runner::Cloud => {}
        }
    }
    let results = run(&local.iter().map(|(example, _)| example.commands).collect::<Vec<_>>());
    let mut fresh = page.to_owned();
    for ((example, expected), (status, printed)) in local.iter().zip(results).rev() {
        assert_eq!(status, *expected, "the exit status of:\n{}\n{printed}", example.commands);
        fresh.replace_range(example.place.clone(), &output_block(&example.excerpt(&printed)));
    }
    fresh
}

#[test]
fn each_command_prints_what_its_page_shows() {
    for path in pages() {
        let page = fs::read_to_string(&path).unwrap();
        let fresh = refreshed(&page);
        if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
            fs::write(&path, fresh).unwrap();
        } else {
            let difference = page.lines().zip(fresh.lines()).find(|(shown, printed)| shown != printed);
            assert!(page == fresh, "{}: {difference:#?}\nINSTA_UPDATE=always rewrites the page.", path.display());
        }
    }
}

#[test]
fn a_wrong_or_missing_output_is_corrected() {
    let page = |output: &str| format!("Run:\n\n```sh\nprintf 'a\\n\\nb\\n'\n```\n{}", output_block(output));
    assert_eq!(refreshed(&page("")), page("a\n\nb\n"));
    assert_eq!(refreshed(&page("a\n")), page("a\n\nb\n"));
    assert_eq!(refreshed(&page("z\n...\n")), page("a\n...\n"));
}

#[test]
#[should_panic(expected = "the exit status of")]
fn a_command_that_fails_within_a_block_is_caught() {
    refreshed("Run:\n\n```sh\nfalse | cat\ntrue\n```\n");
}

#[test]
#[should_panic(expected = "no test checks this block")]
fn a_block_that_no_test_runs_is_caught() {
    refreshed("Run:\n\n```console\n$ kubelimbo scan\n```\n");
}
