//! Makes the files of a release, for people who have no Rust.

mod notices;
mod platform;
mod wheel;

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use evidence_hash_chain::Digest;
use flate2::Compression;
use flate2::write::GzEncoder;
use xshell::cmd;

use crate::{web_verifier, workspace};

const NAME: &str = "kurahi";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The manual, and the files that its examples use.
const MANUAL: &[&str] = &[
    "README.md",
    "CHANGELOG.md",
    "docs",
    "testdata/example-job.jsonl",
    "testdata/example-week.jsonl",
    "testdata/example-workspace",
    "testdata/conformance/fail/event-edited.zip",
    "testdata/conformance/pass/honest.zip",
];

/// Each shell, and the name under which it looks for a completion script.
const COMPLETIONS: [(&str, &str); 5] = [
    ("bash", "kurahi.bash"),
    ("elvish", "kurahi.elv"),
    ("fish", "kurahi.fish"),
    ("powershell", "_kurahi.ps1"),
    ("zsh", "_kurahi"),
];

/// Make a release for this system: an archive, a wheel, the offline page and their checksums
///
/// The page needs Rust's wasm32-unknown-unknown target, as `cargo xtask web-verifier` does.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The cargo profile of the binary; `dev` is quicker for trying the packaging
    #[arg(long, default_value = "release")]
    profile: String,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        // The page goes first, so that a missing target is known before the long build.
        let page = File::read("verifier.html", &web_verifier::build()?)?;
        let notices = notices::gather()?;
        let path = workspace::kurahi(&self.profile)?;
        let binary = File { mode: 0o755, ..File::read(format!("{NAME}{EXE_SUFFIX}"), &path)? };
        let licences =
            [in_repository(&["LICENSE-APACHE", "LICENSE-MIT"])?, notices.clone()].concat();
        let manual = in_repository(MANUAL)?;

        let archive = archive(
            &[vec![binary.clone()], completions(&path)?, licences.clone(), manual].concat(),
        )?;
        let wheel = wheel::of(&binary, &licences)?;
        // The page is handed on alone, so its notices lie beside it.
        let mut files = [vec![archive, wheel, page], notices].concat();
        files.push(checksums(&files));

        fs::create_dir_all(&self.out)
            .with_context(|| format!("cannot make {}", self.out.display()))?;
        for file in files {
            let path = self.out.join(file.name);
            fs::write(&path, file.bytes)
                .with_context(|| format!("cannot write {}", path.display()))?;
            println!("{}", path.display());
        }
        Ok(())
    }
}

/// A file of the release, or one inside the archive or the wheel.
#[derive(Clone)]
struct File {
    name: String,
    bytes: Vec<u8>,
    mode: u32,
}

impl File {
    fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into(), mode: 0o644 }
    }

    fn read(name: impl Into<String>, path: &Path) -> Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self::new(name, bytes))
    }

    fn inside(&self, folder: &str) -> Self {
        Self { name: format!("{folder}/{}", self.name), ..self.clone() }
    }
}

/// The files at or under `path` that are `wanted`, in order, each named by its path from `root`.
fn files_under(root: &Path, path: &Path, wanted: fn(&Path) -> bool) -> Result<Vec<File>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() && wanted(entry.path()) {
            let name = entry.path().strip_prefix(root)?.to_string_lossy().replace('\\', "/");
            files.push(File::read(name, entry.path())?);
        }
    }
    Ok(files)
}

fn in_repository(paths: &[&str]) -> Result<Vec<File>> {
    let root = workspace::root();
    let files = paths.iter().map(|path| files_under(root, &root.join(path), |_| true));
    Ok(files.collect::<Result<Vec<_>>>()?.concat())
}

fn completions(binary: &Path) -> Result<Vec<File>> {
    let shell = workspace::shell()?;
    let script = |(kind, name)| {
        let script = cmd!(shell, "{binary} completions {kind}").output()?.stdout;
        Ok(File::new(name, script).inside("completions"))
    };
    COMPLETIONS.into_iter().map(script).collect()
}

/// The same files always give the same archive: it names no owner and no real time.
fn archive(files: &[File]) -> Result<File> {
    let folder = format!("{NAME}-{VERSION}-{OS}-{ARCH}");
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for file in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(file.bytes.len() as u64);
        header.set_mode(file.mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(tar::DETERMINISTIC_TIMESTAMP);
        tar.append_data(&mut header, format!("{folder}/{}", file.name), &file.bytes[..])?;
    }
    Ok(File::new(format!("{folder}.tar.gz"), tar.into_inner()?.finish()?))
}

/// What `sha256sum -c` reads.
fn checksums(files: &[File]) -> File {
    let line = |file: &File| format!("{}  {}\n", Digest::of(&file.bytes), file.name);
    File::new("SHA256SUMS", String::from_iter(files.iter().map(line)))
}
