//! Checks against the TypeScript implementation's material, in both directions.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use evidence_canonical_json::{Document, Kind, Value};
use evidence_hash_chain::Digest;
use xshell::{Shell, cmd};

use crate::workspace;

/// Signs with the key file and verifies with its public key, through Node's own crypto.
const NODE_USES_KEY: &str = "
    const { sign, verify } = require('node:crypto'), key = require(process.argv[1]), text = Buffer.from('text');
    process.exit(verify(null, text, key.publicKeyPem, sign(null, text, key.privateKeyPem)) ? 0 : 1);";

/// The summary counts as the step after every other.
const SUMMARY: u64 = u64::MAX;
const NOT_YET: &str = "the edit has no result yet";
const PAST_CAP: &str = "the job's end also counts what came after the cap";

/// Where the gateway's figure is wrong: the bundle, the field, the steps, the true value and why.
/// A state calls its `filesChanged` `filesTouched`.
#[rustfmt::skip]
const DIFFERENCES: &[(&str, &str, RangeInclusive<u64>, &str, &str)] = &[
    ("args-clipped", "filesChanged", 3..=SUMMARY, r#"["big.txt"]"#, "clipped arguments still name the file"),
    ("lone-surrogates", "filesChanged", 2..=2, "[]", NOT_YET),
    ("numbers", "usage", 4..=SUMMARY, r#"{"input":1,"output":1,"total":2}"#, "a turn that states no total has one"),
    ("truncated-bytes", "modelTurns", 7..=SUMMARY, "5", PAST_CAP),
    ("truncated-bytes", "toolCalls", 7..=SUMMARY, "5", PAST_CAP),
    ("truncated-bytes", "usage", 7..=SUMMARY, r#"{"input":17281,"output":2130,"total":19411}"#, PAST_CAP),
    ("truncated-events", "modelTurns", 8..=SUMMARY, "5", PAST_CAP),
    ("truncated-events", "toolCalls", 8..=SUMMARY, "5", PAST_CAP),
    ("truncated-events", "usage", 8..=SUMMARY, r#"{"input":25357,"output":1808,"total":27165}"#, PAST_CAP),
    ("typical", "filesChanged", 23..=SUMMARY, r#"["/srv/work/app/config.toml","old.txt","src/main.rs","src/new.rs"]"#,
        "two spellings are one file, and a snapshot alone shows no change"),
    ("unicode", "filesChanged", 3..=3, "[]", NOT_YET),
    ("unicode", "filesChanged", 5..=SUMMARY, r#"["/srv/work/app/～.txt"]"#, "a snapshot alone shows no change"),
];

/// Check that we and the TypeScript implementation accept each other's work
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A folder with `corpus/`, `runs/` and `tools/baseline.mjs`
    reference: PathBuf,
}

struct Interop {
    shell: Shell,
    kurahi: PathBuf,
    reference: PathBuf,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let (shell, scratch) = (Shell::new()?, tempfile::tempdir()?);
        shell.change_dir(scratch.path());
        shell.set_var("KOLO_HOME", scratch.path().join("home"));
        let interop = Interop {
            shell,
            kurahi: workspace::kurahi("dev")?,
            reference: self.reference.canonicalize()?,
        };
        println!("{} canonical JSON cases agree", interop.canonical_json()?);
        println!(
            "{} valid bundles pass, with the same summaries and states",
            interop.valid_bundles()?
        );
        for (bundle, field, _, ours, reason) in DIFFERENCES {
            println!("  but {field} of {bundle} is {ours}: {reason}");
        }
        println!("{} altered bundles get the right verdict", interop.altered_bundles()?);
        println!("{} runs record, export and pass with both verifiers", interop.runs()?);
        println!(
            "{} jobs of a gateway's state folder export and pass with both",
            interop.gateway_home()?
        );
        Ok(())
    }
}

/// Requires that `ours` has everything that `theirs` has, but for the bundle's listed differences.
/// Further fields are allowed.
fn compare(bundle: &str, ours: Value<'_>, theirs: Value<'_>, step: u64) -> Result<()> {
    ensure!(theirs.kind() == Kind::Object, "{bundle} has nothing to compare with");
    for (name, value) in theirs.members() {
        let name = name.as_str().unwrap_or_default();
        let field = if name == "filesTouched" { "filesChanged" } else { &name };
        let listed =
            DIFFERENCES.iter().find(|it| (it.0, it.1) == (bundle, field) && it.2.contains(&step));
        let expected = listed.map_or_else(|| value.canonical(), |it| it.3.to_owned());
        let found = ours.get(&name).with_context(|| format!("{bundle} lacks {name}"))?.canonical();
        ensure!(found == expected, "{bundle}: {name} is {found}, and not {expected}");
    }
    Ok(())
}

impl Interop {
    fn files(&self, folder: &str, ending: &str) -> Result<Vec<PathBuf>> {
        let mut files = self.shell.read_dir(self.reference.join(folder))?;
        files.retain(|path| path.extension().is_some_and(|found| found == ending));
        ensure!(!files.is_empty(), "{folder} has no .{ending} files");
        Ok(files)
    }

    fn json(&self, arguments: &[&str], target: &Path) -> Result<Document<'static>> {
        let kurahi = &self.kurahi;
        Ok(Document::parse(cmd!(self.shell, "{kurahi} {arguments...} {target} --json").read()?)?)
    }

    fn both_pass(&self, bundles: &[PathBuf]) -> Result<usize> {
        let (kurahi, baseline) = (&self.kurahi, self.reference.join("tools/baseline.mjs"));
        cmd!(self.shell, "{kurahi} evidence verify {bundles...}").read()?;
        cmd!(self.shell, "node {baseline} verify {bundles...}").read()?;
        Ok(bundles.len())
    }

    fn canonical_json(&self) -> Result<usize> {
        let cases = fs::read_to_string(self.reference.join("corpus/canonical.jsonl"))?;
        for line in cases.lines() {
            let case = Document::parse(line)?;
            let field = |name| case.root().field(name).as_str().map(String::from);
            let ours = Document::parse(field("input").context("a case has no input")?)
                .ok()
                .map(|input| input.root().canonical());
            let digest = ours.as_ref().map(|text| Digest::of(text).to_string());
            ensure!(
                (&ours, digest) == (&field("canonical"), field("sha256")),
                "we give {ours:?} for {line}"
            );
        }
        Ok(cases.lines().count())
    }

    fn valid_bundles(&self) -> Result<usize> {
        let bundles = self.files("corpus/valid", "zip")?;
        for bundle in &bundles {
            let expected =
                Document::parse(fs::read_to_string(bundle.with_extension("expected.json"))?)?;
            let name = bundle.file_stem().unwrap_or_default().to_string_lossy();
            for command in ["verify", "show"] {
                let ours = self.json(&["evidence", command], bundle)?;
                compare(
                    &name,
                    ours.root().field("summary"),
                    expected.root().field("summary"),
                    SUMMARY,
                )?;
            }
            for state in expected.root().field("replay").items() {
                let step = state.field("step").source();
                let ours = self.json(&["evidence", "replay", "--step", step], bundle)?;
                compare(&name, ours.root(), state, step.parse()?)
                    .with_context(|| format!("step {step}"))?;
            }
        }
        Ok(bundles.len())
    }

    fn altered_bundles(&self) -> Result<usize> {
        let (kurahi, folder) = (&self.kurahi, self.reference.join("corpus/altered"));
        let expected = Document::parse(fs::read_to_string(folder.join("expected.json"))?)?;
        for (name, case) in expected.root().members() {
            let bundle = folder.join(&*name.as_str().unwrap_or_default()).canonicalize()?;
            let code = cmd!(self.shell, "{kurahi} evidence verify {bundle}")
                .ignore_status()
                .output()?
                .status
                .code();
            ensure!(
                code == Some(case.field("verdict").is_str("FAIL").into()),
                "{name:?} exits with {code:?}: {case:?}"
            );
        }
        Ok(expected.root().members().count())
    }

    fn runs(&self) -> Result<usize> {
        let (kurahi, scripts) = (&self.kurahi, self.files("runs", "jsonl")?);
        let mut bundles = Vec::new();
        for (index, script) in scripts.iter().enumerate() {
            let zip = PathBuf::from(format!("{index}.zip"));
            let recorded =
                self.json(&["evidence", "record", "--out", &zip.to_string_lossy()], script)?;
            let id = recorded.root().field("jobId").as_str().context("no job id")?.into_owned();
            cmd!(self.shell, "{kurahi} evidence export {id}").read()?;
            bundles.extend([
                zip,
                Path::new("evidence-out").join(&id),
                Path::new("home/evidence").join(&id),
            ]);
        }
        self.both_pass(&bundles)?;
        let key = self.shell.current_dir().join("home/identity/continuity-signing.json");
        cmd!(self.shell, "node -e {NODE_USES_KEY} {key}")
            .read()
            .context("Node cannot use our key file")?;
        Ok(scripts.len())
    }

    fn gateway_home(&self) -> Result<usize> {
        let (kurahi, original) = (&self.kurahi, self.reference.join("corpus/home"));
        cmd!(self.shell, "cp -R --no-preserve=mode {original} gateway").read()?;
        let _home = self.shell.push_env("KOLO_HOME", self.shell.current_dir().join("gateway"));
        let jobs = || -> Result<Vec<serde_json::Value>> {
            let listed: serde_json::Value =
                serde_json::from_str(&cmd!(self.shell, "{kurahi} evidence list --json").read()?)?;
            listed["jobs"].as_array().cloned().context("no jobs")
        };
        let (before, mut bundles) = (jobs()?, Vec::new());
        for id in before
            .iter()
            .filter(|job| job["signed"] == true)
            .filter_map(|job| job["jobId"].as_str())
        {
            cmd!(self.shell, "{kurahi} evidence show {id}").read()?;
            cmd!(self.shell, "{kurahi} evidence export {id} --out {id}.zip")
                .ignore_stderr()
                .read()?;
            bundles.push(format!("{id}.zip").into());
        }
        cmd!(self.shell, "{kurahi} evidence prune --days 0").read()?;
        ensure!(jobs()? == before, "prune removed a gateway's job unasked");
        cmd!(self.shell, "{kurahi} evidence prune --days 0 --include-foreign").read()?;
        ensure!(
            jobs()?.len() == before.len() - bundles.len(),
            "prune must leave the unfinished jobs alone"
        );
        cmd!(self.shell, "{kurahi} audit verify").read()?;
        self.both_pass(&bundles)
    }
}
