//! Scores the redactor on labelled cases, and lists what it masks in real files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use evidence_bundle_format::mask;
use evidence_canonical_json::{Document, Kind, Value};
use evidence_redact::Redactor;
use serde::Deserialize;

/// A secret has leaked if this many of its characters in a row survive.
const LEAK_CHARS: usize = 8;
const MIN_CAUGHT_PERCENT: f64 = 95.0;
const MAX_DAMAGED_PERCENT: f64 = 3.0;
/// How much is shown on either side of a mask.
const CONTEXT_BYTES: usize = 60;

/// Measure the redactor
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    task: Task,
}

#[derive(Debug, clap::Subcommand)]
enum Task {
    /// Fail unless 95% of the secrets are caught and at most 3% of the harmless texts damaged
    Score {
        /// JSON lines of {kind, context, text, secrets, keep}
        cases: PathBuf,
    },
    /// Print every mask made under a folder, with the text around it
    Masks {
        /// Its .jsonl files are read as job scripts, and any other file as text
        folder: PathBuf,
    },
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        match self.task {
            Task::Score { cases } => score(&cases),
            Task::Masks { folder } => list_masks(&folder),
        }
    }
}

#[derive(Deserialize)]
struct Case {
    kind: String,
    context: String,
    text: String,
    secrets: Vec<String>,
    keep: Vec<String>,
}

#[derive(Default)]
struct Share {
    hits: u32,
    total: u32,
}

impl Share {
    fn count(&mut self, hit: bool) {
        self.hits += u32::from(hit);
        self.total += 1;
    }

    fn report(&self, what: &str) -> f64 {
        let percent = 100.0 * f64::from(self.hits) / f64::from(self.total.max(1));
        println!("{what}: {} of {} ({percent:.1}%)", self.hits, self.total);
        percent
    }
}

fn score(path: &Path) -> Result<()> {
    let redactor = Redactor::default();
    let [mut caught, mut damaged, mut overrun] = <[Share; 3]>::default();
    let mut faults: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let lines = fs::read_to_string(path).with_context(|| format!("reading {}", path.display()))?;
    for case in serde_json::Deserializer::from_str(&lines).into_iter::<Case>() {
        let case = case.with_context(|| format!("in {}", path.display()))?;
        let redacted = redactor.text(&case.text, usize::MAX);
        let leaked = case.secrets.iter().any(|secret| leaks(secret, redacted.as_str()));
        let lost = case.keep.iter().any(|keep| !redacted.as_str().contains(keep));
        if case.secrets.is_empty() {
            damaged.count(lost);
        } else {
            caught.count(!leaked);
            overrun.count(lost);
        }
        if leaked || lost {
            let fault = if leaked { "leaked" } else { "damaged" };
            faults.entry(format!("{fault} {}", case.kind)).or_default().push(case.context);
        }
    }
    for (fault, mut contexts) in faults {
        let count = contexts.len();
        contexts.sort();
        contexts.dedup();
        println!("{fault}: {count} in {}", contexts.join(", "));
    }
    let caught = caught.report("secrets caught");
    let damaged = damaged.report("harmless texts damaged");
    let overrun = overrun.report("text beside a secret damaged");
    ensure!(caught >= MIN_CAUGHT_PERCENT, "less than {MIN_CAUGHT_PERCENT}% caught");
    ensure!(damaged.max(overrun) <= MAX_DAMAGED_PERCENT, "over {MAX_DAMAGED_PERCENT}% damaged");
    Ok(())
}

fn leaks(secret: &str, text: &str) -> bool {
    let chars: Vec<char> = secret.chars().collect();
    let mut runs = chars.windows(chars.len().clamp(1, LEAK_CHARS));
    runs.any(|run| text.contains(&String::from_iter(run)))
}

fn list_masks(folder: &Path) -> Result<()> {
    let redactor = Redactor::default();
    let (mut files, mut masks) = (0, 0);
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        let Ok(text) = fs::read_to_string(&path) else { continue };
        files += 1;
        let texts = match path.extension() {
            Some(extension) if extension == "jsonl" => text
                .lines()
                .map(|line| Ok(redact_step(&redactor, Document::parse(line)?.root())))
                .collect::<Result<Vec<_>>>()
                .with_context(|| format!("in {}", path.display()))?
                .concat(),
            _ => vec![redactor.text(&text, usize::MAX).as_str().to_owned()],
        };
        for text in texts {
            for (at, _) in text.match_indices(mask::START) {
                let start = text.floor_char_boundary(at.saturating_sub(CONTEXT_BYTES));
                let end = text.ceil_char_boundary(at + CONTEXT_BYTES);
                println!("{}: {:?}", path.display(), &text[start..end]);
                masks += 1;
            }
        }
    }
    println!("{masks} masks in {files} files");
    Ok(())
}

/// Redacts each field of a step of a job script: strings as text, and structures as JSON.
fn redact_step(redactor: &Redactor, step: Value<'_>) -> Vec<String> {
    let redact = |value: Value<'_>| match value.kind() {
        Kind::Array | Kind::Object => Some(redactor.json(value, usize::MAX).as_json().to_owned()),
        _ => Some(redactor.text(&value.as_str()?, usize::MAX).as_str().to_owned()),
    };
    step.members().filter_map(|(_, value)| redact(value)).collect()
}
