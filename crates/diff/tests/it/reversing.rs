//! Reversing the patch gives back the earlier files, whatever the edits were.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use evidence_recorder::{ToolCall, ToolResult};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use crate::record;

const NAMES: [&str; 6] = ["a.txt", "src/deep/b.rs", "with space", "naïve-😀", "-dash", ODD_NAME];
const ODD_NAME: &str = if cfg!(unix) { "q\"uo\\te\t\n\u{1b}" } else { "odd'name" };

type Tree = BTreeMap<String, Vec<u8>>;

fn contents() -> impl Strategy<Value = Vec<u8>> {
    let line = "(a|b|c|d|e|f||-- a/x|\\+\\+ b/x|@@|\\\\ No|é\u{1b}|\r)(\n|\n|\n|\r\n)";
    let text = (prop::collection::vec(line, 0..40), "(|end|\r)")
        .prop_map(|(lines, end)| lines.concat() + &end);
    prop_oneof![5 => text.prop_map(String::into_bytes), 1 => prop::collection::vec(any::<u8>(), 0..200), 1 => Just(vec![])]
}

/// Deletes a file, or replaces a stretch of it.
type Edit = (usize, Option<(usize, usize, Vec<u8>)>);

fn edit() -> impl Strategy<Value = Edit> {
    (0..NAMES.len(), prop::option::weighted(0.8, (0..120_usize, 0..20_usize, contents())))
}

fn write(folder: &Path, name: &str, contents: &[u8]) {
    fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    fs::write(folder.join(name), contents).unwrap();
}

fn tree(folder: &Path) -> Tree {
    NAMES
        .iter()
        .filter_map(|name| Some((name.to_string(), fs::read(folder.join(name)).ok()?)))
        .collect()
}

fn for_random_edits(reverse: impl Fn(&str, &Path)) {
    let config = Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(15),
        failure_persistence: None,
        ..Config::default()
    };
    let files = prop::collection::btree_map(0..NAMES.len(), contents(), 0..6);
    let check = |(files, edits): (BTreeMap<usize, Vec<u8>>, Vec<Edit>)| {
        let earlier =
            Tree::from_iter(files.into_iter().map(|(name, bytes)| (NAMES[name].into(), bytes)));
        let job = record(|job, workspace| {
            earlier.iter().for_each(|(name, bytes)| write(workspace, name, bytes));
            for (step, (name, edit)) in edits.into_iter().enumerate() {
                let (name, path) = (NAMES[name], workspace.join(NAMES[name]));
                job.tool_call(ToolCall::new("1", "edit", &json!({"path": name}))).unwrap();
                job.snapshot("edit", &[if step % 2 == 0 { &path } else { Path::new(name) }])
                    .unwrap();
                let mut bytes = fs::read(&path).unwrap_or_default();
                match edit {
                    Some((start, length, new)) => {
                        bytes
                            .splice(start.min(bytes.len())..(start + length).min(bytes.len()), new);
                        write(workspace, name, &bytes);
                    }
                    None => _ = fs::remove_file(&path),
                }
                job.tool_result(ToolResult::new("1", "edit", "ok")).unwrap();
            }
        });
        let patch = job.in_bundle(|changes| {
            for name in changes.patch(&[]).unwrap().files {
                assert_eq!(changes.earlier(&name).ok().as_ref(), earlier.get(&name));
            }
            changes.patch(&[]).unwrap()
        });
        prop_assert_eq!(&patch, &job.in_store(|changes| changes.patch(&[]).unwrap()));
        prop_assert!(patch.not_shown.is_empty() && !patch.may_have_changed_more, "{:?}", patch);
        let workspace = job.folder.path().join("work");
        if !patch.text.is_empty() {
            reverse(&patch.text, &workspace);
        }
        prop_assert_eq!(tree(&workspace), earlier, "{}", patch.text);
        Ok(())
    };
    TestRunner::new(config).run(&(files, prop::collection::vec(edit(), 1..8)), check).unwrap();
}

#[test]
#[ignore = "needs git"]
fn git_reverses_the_patch() {
    for_random_edits(|patch, workspace| {
        let file = workspace.with_file_name("job.patch");
        fs::write(&file, patch).unwrap();
        let mut git = Command::new("git");
        git.args(["-c", "core.autocrlf=false", "apply", "-R"]).arg(file).current_dir(workspace);
        let output =
            git.env("GIT_CEILING_DIRECTORIES", workspace.parent().unwrap()).output().unwrap();
        assert!(output.status.success(), "{}\n{patch}", String::from_utf8_lossy(&output.stderr));
    });
}

#[test]
fn reversing_the_patch_gives_back_the_earlier_files() {
    for_random_edits(|patch, workspace| {
        for part in format!("\n{patch}").split("\ndiff --git ").skip(1) {
            let part = format!("{}\n", part.strip_suffix('\n').unwrap_or(part));
            let name = first_name(&part);
            let later = fs::read(workspace.join(&name)).unwrap_or_default();
            let earlier = match part.split_once("\nGIT binary patch\n") {
                Some((_, literals)) => inflated(literals.split("\n\n").nth(1).unwrap()),
                None => unpatched(&part, &String::from_utf8(later).unwrap()).into_bytes(),
            };
            match part.lines().nth(1).unwrap().starts_with("new file") {
                true => fs::remove_file(workspace.join(name)).unwrap(),
                false => write(workspace, &name, &earlier),
            }
        }
    });
}

fn first_name(header: &str) -> String {
    let Some(quoted) = header.strip_prefix("\"a/") else {
        return header[2..].split(' ').next().unwrap().into();
    };
    let (mut bytes, mut name) = (quoted.bytes(), Vec::new());
    while let Some(byte) = bytes.next().filter(|byte| *byte != b'"') {
        name.push(match (byte == b'\\').then(|| bytes.next().unwrap()) {
            Some(digit @ b'0'..=b'3') => {
                bytes.by_ref().take(2).fold(digit - b'0', |n, it| n * 8 + (it - b'0'))
            }
            escaped => escaped.unwrap_or(byte),
        });
    }
    String::from_utf8(name).unwrap()
}

/// Undoes the hunks, each of which must fit exactly where it says.
fn unpatched(part: &str, later: &str) -> String {
    let later: Vec<_> = later.split_inclusive('\n').collect();
    let mut lines =
        part.split_inclusive('\n').skip_while(|line| !line.starts_with("@@")).peekable();
    let (mut earlier, mut next) = (String::new(), 0);
    while let Some(line) = lines.next() {
        let is_last = lines.next_if(|line| line.starts_with('\\')).is_some();
        let (sign, text) = line[..line.len() - usize::from(is_last)].split_at(1);
        if sign == "@" {
            let range = line.split(' ').nth(2).unwrap();
            let start: usize = range.split(',').next().unwrap().parse().unwrap();
            let start = start - usize::from(!range.ends_with(",0"));
            earlier += &later[next..start].concat();
            next = start;
        }
        if matches!(sign, " " | "+") {
            assert_eq!(later[next], text);
            next += 1;
        }
        if matches!(sign, " " | "-") {
            earlier += text;
        }
    }
    earlier + &later[next..].concat()
}

fn inflated(literal: &str) -> Vec<u8> {
    let digits =
        ('0'..='9').chain('A'..='Z').chain('a'..='z').chain("!#$%&()*+-;<=>?@^_`{|}~".chars());
    let digits = String::from_iter(digits);
    let value = |digit: &u8| digits.find(char::from(*digit)).unwrap();
    let bytes = literal.lines().skip(1).map(str::as_bytes).flat_map(|line| {
        let numbers =
            line[1..].chunks(5).map(|group| group.iter().fold(0, |n, it| n * 85 + value(it)));
        numbers
            .flat_map(|number| u32::try_from(number).unwrap().to_be_bytes())
            .take(value(&line[0]) - 9)
    });
    let mut contents = Vec::new();
    flate2::read::ZlibDecoder::new(&Vec::from_iter(bytes)[..]).read_to_end(&mut contents).unwrap();
    contents
}
