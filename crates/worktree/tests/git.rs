//! A watcher on real repositories. These need `git`, so `.ci/run` runs them.
#![cfg(test)]
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use evidence_worktree::{Contents, Watcher};

fn shell(folder: &Path, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell.args([
        "-ec",
        &format!(
            "git() {{ command git -c user.name=t -c user.email=t@example.org \"$@\"; }}; {script}"
        ),
    ]);
    let output = shell.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The changes that `script` makes in a repository that `setup` has filled.
fn changes(setup: &str, script: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    shell(
        folder.path(),
        &format!("git init -q; printf 1 > a; printf 1 > 'b c'; git add .; {setup}; sleep 0.05"),
    );
    let mut watcher = Watcher::start(folder.path(), &folder.path().join("state"));
    shell(folder.path(), script);
    let listing = || shell(folder.path(), "find .git -type f -exec cksum {} +");
    let (before, changes) = (listing(), watcher.look().unwrap());
    assert_eq!((listing(), watcher.look().unwrap()), (before, vec![]));
    let text = |contents| match contents {
        Contents::Bytes(bytes) => bytes.escape_ascii().to_string(),
        other => format!("{other:?}"),
    };
    changes
        .into_iter()
        .map(|it| format!("{} {}>{}", it.path.display(), text(it.before), text(it.after)))
        .collect()
}

const COMMIT: &str = "git commit -qm first";

#[test]
#[ignore = "needs git"]
fn every_change_is_seen_with_both_sides() {
    assert_eq!(
        changes(COMMIT, "printf 2 > a; rm 'b c'; mkdir d; printf 3 > d/e"),
        ["a 1>2", "b c 1>NoFile", "d/e NoFile>3"]
    );
    assert_eq!(changes(COMMIT, "printf 2 > a; git commit -qam second"), ["a 1>2"]);
    assert_eq!(
        changes(COMMIT, "git mv a z; ln -s z link"),
        ["a 1>NoFile", "link NoFile>Unknown", "z NoFile>1"]
    );
    assert_eq!(changes(COMMIT, "mkdir state; printf 1 > state/key; printf 2 > a"), ["a 1>2"]);
    assert_eq!(changes("true", "printf 2 > a; git commit -qam first"), ["a 1>2"]);
}

#[test]
#[ignore = "needs git"]
fn what_was_uncommitted_is_not_a_change() {
    let dirty = "git commit -qm first; printf 2 > a; printf 1 > new";
    assert_eq!(changes(dirty, "git add .; git commit -qm second; touch 'b c'"), [""; 0]);
    assert_eq!(changes(dirty, "git checkout -q a; printf 2 > new"), ["a 2>1", "new 1>2"]);
    assert_eq!(
        changes("printf old > .gitignore; printf 1 > old; git commit -qm first", "rm .gitignore"),
        [".gitignore old>NoFile"]
    );
}

#[test]
#[ignore = "needs git"]
fn earlier_contents_are_those_of_the_checkout() {
    let crlf =
        r"echo 'a eol=crlf' > .gitattributes; printf '1\r\n' > a; git add .; git commit -qm first";
    assert_eq!(changes(crlf, r"printf '2\r\n' > a"), [r"a 1\r\n>2\r\n"]);
    assert_eq!(
        changes("echo 'a filter=big' > .gitattributes; git commit -qm first", "printf 2 > a"),
        ["a Unknown>2"]
    );
}
