//! What git says of a work tree. No command here writes to the repository.

use std::collections::{HashMap, HashSet};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Contents;
use crate::seen::MAX_FILE_BYTES;

const SYMBOLIC_LINK: &[u8] = b"120000";
const SUBMODULE: &[u8] = b"160000";

/// Git could not say what has changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GitError {
    /// It could not be run.
    #[error("git could not be run: {0}")]
    Io(#[from] io::Error),
    /// It failed, with these words.
    #[error("git failed: {0}")]
    Failed(String),
}

pub(crate) struct Repository {
    pub(crate) root: PathBuf,
}

pub(crate) struct Status {
    pub(crate) commit: Option<String>,
    /// The files that differ from that commit or are not in it.
    pub(crate) changed: Vec<PathBuf>,
}

/// A file of a commit.
struct Blob {
    id: String,
    is_readable: bool,
}

fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

#[cfg(unix)]
fn path(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
fn path(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

impl Repository {
    pub(crate) fn around(folder: &Path) -> Option<Self> {
        let root =
            Self { root: folder.to_owned() }.git(&["rev-parse", "--show-toplevel"], b"").ok()?;
        Some(Self { root: path(root.strip_suffix(b"\n")?).canonicalize().ok()? })
    }

    fn git(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, GitError> {
        let mut git = Command::new("git");
        // Without these, `status` would refresh the index, and could start a program or a download.
        git.args(["--no-optional-locks", "-c", "core.fsmonitor=false"])
            .env("GIT_NO_LAZY_FETCH", "1");
        git.args(arguments).current_dir(&self.root);
        if !input.is_empty() {
            // The input goes through a file, since two pipes could both fill up and deadlock.
            let mut file = tempfile::tempfile()?;
            file.write_all(input).and_then(|()| file.rewind())?;
            git.stdin(file);
        }
        let output = git.output()?;
        let failure =
            || GitError::Failed(String::from_utf8_lossy(&output.stderr).trim().to_owned());
        if output.status.success() { Ok(output.stdout) } else { Err(failure()) }
    }

    pub(crate) fn status(&self) -> Result<Status, GitError> {
        let options = "status --porcelain=v2 -z --branch --no-ahead-behind --no-renames --untracked-files=all --ignore-submodules=all";
        let output = self.git(&Vec::from_iter(options.split(' ')), b"")?;
        let commit = fields(&output).find_map(|line| line.strip_prefix(b"# branch.oid "));
        let changed = fields(&output).filter_map(|line| {
            // The path comes after this many words.
            let words = match line[0] {
                b'1' => 8,
                b'u' => 10,
                b'?' => 1,
                _ => return None,
            };
            line.splitn(words + 1, |byte| *byte == b' ').nth(words).map(path)
        });
        let commit = commit
            .filter(|id| !id.starts_with(b"("))
            .map(|id| String::from_utf8_lossy(id).into_owned());
        Ok(Status { commit, changed: changed.collect() })
    }

    /// The files in which two commits differ. A new repository has no commit.
    pub(crate) fn differences(&self, commits: [Option<&str>; 2]) -> Result<Vec<PathBuf>, GitError> {
        let listed = match commits {
            [old, new] if old == new => Vec::new(),
            [Some(old), Some(new)] => {
                self.git(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new], b"")?
            }
            [old, new] => self.git(
                &["ls-tree", "-r", "-z", "--name-only", old.or(new).unwrap_or_default()],
                b"",
            )?,
        };
        Ok(fields(&listed).map(path).collect())
    }

    /// These files as a checkout of the commit has them. One that it lacks is left out.
    pub(crate) fn checked_out(
        &self,
        commit: &str,
        paths: &[&Path],
    ) -> Result<HashMap<PathBuf, Contents>, GitError> {
        let blobs = self.blobs(commit, paths)?;
        let conversions = self.conversions(blobs.keys())?;
        let (mut contents, mut plain) = (HashMap::new(), Vec::new());
        for (path, Blob { id, is_readable }) in blobs {
            match conversions.get(&path) {
                None if is_readable => plain.push((path, id)),
                Some(Conversion::BuiltIn) if is_readable => {
                    let option = format!("--path={}", path.display());
                    let bytes = self.git(&["cat-file", "--filters", &option, &id], b"")?;
                    contents.insert(path, Contents::Bytes(bytes));
                }
                _ => _ = contents.insert(path, Contents::Unknown),
            }
        }
        let ids: String = plain.iter().map(|(_, id)| format!("{id}\n")).collect();
        let output = if ids.is_empty() {
            Vec::new()
        } else {
            self.git(&["cat-file", "--batch=%(objectsize)"], ids.as_bytes())?
        };
        let mut rest = &*output;
        for (path, _) in plain {
            let blob = next_blob(&mut rest).map(<[u8]>::to_vec);
            contents.insert(path, blob.map_or(Contents::Unknown, Contents::Bytes));
        }
        Ok(contents)
    }

    fn blobs(&self, commit: &str, paths: &[&Path]) -> Result<HashMap<PathBuf, Blob>, GitError> {
        let mut arguments =
            vec!["--literal-pathspecs", "ls-tree", "-r", "-z", "--long", commit, "--"];
        // Many names would not fit on a command line, and then the whole tree is no slower.
        let names = paths.iter().map(|path| path.to_str()).collect::<Option<Vec<_>>>();
        arguments.extend(names.filter(|names| names.len() <= 100).unwrap_or_default());
        let output = self.git(&arguments, b"")?;
        let wanted: HashSet<&Path> = paths.iter().copied().collect();
        let blobs = fields(&output).filter_map(|line| {
            let (about, name) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
            let name = Some(path(&name[1..])).filter(|name| wanted.contains(&**name))?;
            let [mode, _, id, size] =
                Vec::from_iter(str::from_utf8(about).ok()?.split_whitespace())[..]
            else {
                return None;
            };
            let is_readable = mode.as_bytes() != SYMBOLIC_LINK
                && size.parse().is_ok_and(|size: u64| size <= MAX_FILE_BYTES);
            (mode.as_bytes() != SUBMODULE).then(|| (name, Blob { id: id.to_owned(), is_readable }))
        });
        Ok(blobs.collect())
    }

    fn conversions<'a>(
        &self,
        paths: impl Iterator<Item = &'a PathBuf> + Clone,
    ) -> Result<HashMap<PathBuf, Conversion>, GitError> {
        let names = Vec::from_iter(
            paths
                .clone()
                .flat_map(|path| path.as_os_str().as_encoded_bytes().iter().copied().chain([0])),
        );
        if names.is_empty() {
            return Ok(HashMap::new());
        }
        // This command fails if neither setting is there.
        let settings = self
            .git(&["config", "--get-regexp", "^core\\.(autocrlf|eol)$"], b"")
            .unwrap_or_default();
        let converts_all = String::from_utf8_lossy(&settings)
            .lines()
            .any(|line| line.ends_with(" true") || line.ends_with(" crlf"));
        let mut found: HashMap<_, _> = paths
            .filter(|_| converts_all)
            .map(|path| (path.clone(), Conversion::BuiltIn))
            .collect();
        let attributes = self.git(
            &["check-attr", "-z", "--stdin", "eol", "ident", "working-tree-encoding", "filter"],
            &names,
        )?;
        for [name, attribute, value] in Vec::from_iter(fields(&attributes)).as_chunks().0 {
            if !matches!(*value, b"unspecified" | b"unset" | b"lf") {
                let is_filter = *attribute == b"filter";
                let conversion = if is_filter { Conversion::Program } else { Conversion::BuiltIn };
                found.insert(path(name), conversion);
            }
        }
        Ok(found)
    }
}

/// What a checkout does to a file.
enum Conversion {
    /// Git changes its line ends or its encoding.
    BuiltIn,
    /// Another program makes it, and might write or download to do so.
    Program,
}

/// Takes a size, a newline, that many bytes and another newline.
fn next_blob<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (size, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
    *rest = &after[1..];
    let (blob, after) = rest.split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
    *rest = after.get(1..)?;
    Some(blob)
}
