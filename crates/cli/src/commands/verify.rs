use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};
use evidence_policy::{Compliance, Policy};
use evidence_replay::words::{count, number};
use evidence_report::Reading;
use evidence_store::Disk;
use evidence_verify::fleet::FleetReport;
use evidence_verify::{SignedCheckpoint, Source, Verifier, printable};
use serde::Serialize;

use super::verdicts::{Conclusion, in_brief, in_full, indented};
use super::verifier_options::VerifierOptions;
use super::verify_all;
use super::walk::{Seen, walk};
use crate::context::{Context, Outcome, usage_error};
use crate::output::{self, BAD, CAUTION};

/// Check that evidence is unchanged, and test it against a policy
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence verify job.zip
  kurahi evidence verify job.zip --trust-key KEYID
  kurahi evidence verify exports/ --trust-file keys.txt --policy policy.json5
  kurahi evidence verify february.zip --trust-file keys.txt \\
    --checkpoint kept.txt --save-checkpoint kept.txt
  kurahi evidence verify job.zip --checkpoint january.txt --tsa-cert authority.pem
  kurahi evidence verify s3://evidence/production --trust-file keys.txt --json
  kurahi evidence verify --all")]
pub(crate) struct Args {
    /// What to check: a bundle, a pack, a folder of zips, a job id, or an archive's folder or URL
    #[arg(required_unless_present = "all", value_name = "TARGET")]
    targets: Vec<PathBuf>,
    /// Check the whole state folder, and that no job in its audit log is missing or replaced
    #[arg(long, conflicts_with_all = ["targets", "consistency_proof"])]
    all: bool,
    /// Fail unless every job is shown to follow the rules in this JSON5 file
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// If the pack is sound, save its checkpoint here. Give that as --checkpoint with the next pack
    #[arg(long, value_name = "FILE", conflicts_with = "all")]
    save_checkpoint: Option<PathBuf>,
    #[command(flatten)]
    options: VerifierOptions,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        if self.save_checkpoint.is_some() && self.targets.len() > 1 {
            return Err(usage_error("--save-checkpoint takes one pack as the only TARGET"));
        }
        let verifier = self.options.verifier()?;
        let policy = self.policy.as_deref().map(read_policy).transpose()?;
        let read = |verifier: &Verifier, source: Source<'_>| match context.json || policy.is_some()
        {
            true => Reading::of(verifier, source, policy.as_ref(), |_| {}),
            // No text shows a summary.
            false => (verifier.verify(source), Reading::default()),
        };
        let mut printer = Printer::new(context, self.targets.len());
        printer.prints_checkpoint = self.save_checkpoint.is_none();
        let survey =
            walk(context, &verifier, &self.targets, &read, &mut |seen| printer.show(seen))?;
        let unsaved = match (&self.save_checkpoint, &printer.checkpoint) {
            (Some(path), Some(checkpoint)) => save(path, checkpoint).err(),
            (Some(_), None) if survey.passed() => {
                Some(anyhow!("only a pack has a checkpoint to save"))
            }
            _ => None,
        };
        let compliance = policy.as_ref().map(|policy| survey.compliance(policy));
        printer.finish(compliance.as_ref())?;
        let passed = survey.passed() && compliance.is_none_or(|compliance| compliance.passed());
        unsaved.map_or(Ok(Outcome::success_if(passed)), Err)
    }
}

fn read_policy(path: &Path) -> Result<Policy> {
    let name = || format!("the policy {}", path.display());
    Policy::from_bytes(&fs::read(path).with_context(name)?).with_context(name)
}

/// Replaces nothing but an empty file or a checkpoint, and never a later one of the same log.
fn save(path: &Path, checkpoint: &SignedCheckpoint) -> Result<()> {
    let write = || {
        if path.metadata().is_ok_and(|file| file.len() > 0) {
            let kept = evidence_ledger::read_checkpoint(path)?;
            ensure!(kept.origin == checkpoint.origin, "it holds the checkpoint of another log");
            ensure!(kept.size <= checkpoint.size, "it holds a later checkpoint");
        }
        Ok(Disk::default()
            .replace(&std::path::absolute(path)?, checkpoint.to_string().as_bytes())?)
    };
    write().with_context(|| format!("the checkpoint was not saved to {}", path.display()))
}

/// The line of JSON for a whole target, or for the policy. It has the fields of a bundle's line too.
#[derive(Serialize)]
struct WholeRow<'a, T> {
    bundle: &'a str,
    #[serde(flatten)]
    report: &'a T,
    problems: Vec<String>,
    verdict: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    checkpoint: Option<String>,
}

/// Prints verdicts as they come: one in full, many in brief.
struct Printer<'a> {
    context: &'a Context,
    targets: u64,
    failed: u64,
    /// What the targets are called together.
    noun: &'static str,
    absent_snapshots: u64,
    checkpoint: Option<SignedCheckpoint>,
    prints_checkpoint: bool,
    /// The verdict on the only target, which is held back to be the last line.
    conclusion: Option<Conclusion>,
}

impl<'a> Printer<'a> {
    fn new(context: &'a Context, targets: usize) -> Self {
        let (targets, noun) = (targets as u64, "bundle");
        Self {
            context,
            targets,
            failed: 0,
            noun,
            absent_snapshots: 0,
            checkpoint: None,
            prints_checkpoint: true,
            conclusion: None,
        }
    }

    fn show(&mut self, seen: Seen<'_>) -> Result<()> {
        let context = self.context;
        match seen {
            Seen::Bundle(bundle) => {
                let (name, verdict) = (&bundle.url, &bundle.verdict);
                self.failed += u64::from(!verdict.passed());
                if self.targets > 1 {
                    return context.print(bundle, || in_brief(name, verdict));
                }
                self.conclusion = Some(Conclusion::of(verdict));
                context.print(bundle, || in_full(name, verdict))
            }
            Seen::InFleet(bundle) if context.json => output::json(bundle),
            Seen::InFleet(_) => Ok(()),
            Seen::Fleet(name, report) => self.fleet(name, report),
            Seen::Stored(job) => {
                self.absent_snapshots += job.absent_objects as u64;
                verify_all::print_job(context, job)
            }
            Seen::Store(report) => {
                self.conclusion = Some(verify_all::verdict(report));
                verify_all::print_store(context, report, self.absent_snapshots)
            }
        }
    }

    /// People are shown only what is wrong, and each gateway.
    fn fleet(&mut self, name: &str, report: &FleetReport) -> Result<()> {
        (self.noun, self.checkpoint) = ("target", report.checkpoint_to_keep().cloned());
        self.failed += u64::from(!report.ok);
        let problems = Vec::from_iter(report.problems.iter().map(ToString::to_string));
        let checkpoint = self.checkpoint.as_ref().map(ToString::to_string);
        if self.context.json {
            return output::json(&WholeRow {
                bundle: name,
                report,
                problems,
                verdict: report.to_string(),
                checkpoint,
            });
        }
        let gateways = report.gateways.iter().map(|it| it.heading() + &indented(&it.notes()));
        let unchecked = report
            .not_checked
            .iter()
            .map(|it| format!("NOT CHECKED {}", printable(&it.to_string())));
        let failed = problems.iter().map(|text| format!("{BAD}FAIL{BAD:#} {}", printable(text)));
        let checkpoint = checkpoint.filter(|_| self.prints_checkpoint).map(|text| {
            let lines = Vec::from_iter(text.lines().map(printable)).join("\n");
            format!("The checkpoint to keep for the next pack, which --save-checkpoint FILE writes:\n\n{lines}\n")
        });
        gateways.chain(unchecked).chain(failed).chain(checkpoint).try_for_each(output::line)?;
        let conclusion = Conclusion { word: report.word(), reason: report.reason() };
        if self.targets > 1 {
            return output::line(conclusion.about(name));
        }
        self.conclusion = Some(conclusion);
        Ok(())
    }

    fn finish(self, compliance: Option<&Compliance<'_>>) -> Result<()> {
        let record = self.conclusion.unwrap_or_else(|| {
            let share = if self.failed == 0 {
                "all".to_owned()
            } else {
                format!("{} of", number(self.failed))
            };
            Conclusion::new(self.failed == 0, format!("{share} {}", count(self.targets, self.noun)))
        });
        let Some(report) = compliance else {
            return if self.context.json { Ok(()) } else { output::line(record.line()) };
        };
        let conclusion = Conclusion::new(report.passed(), report.reason());
        if self.context.json {
            let problems = report.findings().map(ToString::to_string).collect();
            return output::json(&WholeRow {
                bundle: "policy",
                report,
                problems,
                verdict: conclusion.to_string(),
                checkpoint: None,
            });
        }
        output::line(format!("The record: {}", record.line()))?;
        for finding in report.findings() {
            let style =
                if finding.severity == evidence_policy::Severity::Breach { BAD } else { CAUTION };
            output::line(format!("{style}{}{style:#} {finding}", finding.severity.word()))?;
        }
        report.notes().iter().try_for_each(|note| output::line(format!("Note: {note}")))?;
        output::line(conclusion.line())
    }
}
