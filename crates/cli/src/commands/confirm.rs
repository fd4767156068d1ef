use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use evidence_bundle_format::printable;
use evidence_verify::{Confirmation, Exhibit, Likeness, Match, Verdict};
use serde::Serialize;

use super::target::Target;
use super::verdicts::{indented, verdict_line};
use super::verifier_options::VerifierOptions;
use crate::context::{Context, Outcome};
use crate::output::{BAD, CAUTION, GOOD};

const NO_MATCH_ADVICE: &str = "Even a changed space is no match. If a text was retyped or \
    pasted, or mixed CRLF and LF in several places, ask for a byte-for-byte copy.";

/// Check that a prompt, a reply or a file is the one that a job recorded
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence confirm job.zip prompt.txt report.pdf
  echo '{\"path\": \"notes.txt\"}' | kurahi evidence confirm job.zip -

The exit code is 1 if the bundle fails or a file matches nothing. A file that differs only in its
line ends, a final newline or a byte-order mark still matches, and the difference is reported.")]
pub(crate) struct Args {
    /// The job: a bundle's zip, folder or URL, or a job id or the start of one
    target: PathBuf,
    /// Files that hold a prompt, a reply, a tool's arguments or result, or a file's contents; `-` is
    /// standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    options: VerifierOptions,
}

#[derive(Serialize)]
struct Confirmed {
    file: String,
    matches: Vec<Match>,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let verifier = self.options.verifier()?;
        let exhibits = self.files.iter().map(|path| read(path)).collect::<Result<_>>()?;
        let target = Target::open(context, &verifier, &self.target)?;
        let confirmation = verifier.confirm(target.bundle(), exhibits);
        let (ok, Confirmation { verdict, matches, .. }) = (confirmation.passed(), confirmation);
        let names = self.files.iter().map(|path| path.display().to_string());
        let files: Vec<_> =
            names.zip(matches).map(|(file, matches)| Confirmed { file, matches }).collect();
        let json = Output { ok, files: &files, verification: &verdict };
        context.print(&json, || {
            let bundle = format!("The bundle: {}", verdict_line(&verdict));
            if verdict.passed() {
                let text = files.iter().fold(bundle, |text, file| text + "\n" + &file.text());
                if ok { text } else { text + "\n" + NO_MATCH_ADVICE }
            } else {
                bundle + &indented(verdict.findings()) + "\nIt can confirm nothing."
            }
        })?;
        Ok(Outcome::success_if(ok))
    }
}

#[derive(Serialize)]
struct Output<'a> {
    ok: bool,
    files: &'a [Confirmed],
    verification: &'a Verdict,
}

impl Confirmed {
    fn text(&self) -> String {
        let file = printable(&self.file);
        if self.matches.is_empty() {
            format!("{file}: {BAD}no match{BAD:#} among the recorded digests")
        } else if self.matches.iter().all(|found| found.likeness == Likeness::Masked) {
            format!(
                "{file}: {CAUTION}matches outside the masks{CAUTION:#}{}",
                indented(&self.matches)
            )
        } else {
            format!("{file}: {GOOD}matches{GOOD:#}{}", indented(&self.matches))
        }
    }
}

fn read(path: &Path) -> Result<Exhibit> {
    let exhibit = if path == "-" {
        Exhibit::read(std::io::stdin())
    } else {
        File::open(path).and_then(Exhibit::read)
    };
    exhibit.with_context(|| format!("could not read {}", path.display()))
}
