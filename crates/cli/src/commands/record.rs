use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use evidence_bundle_format::{Manifest, printable};
use evidence_export::{Exporter, Format};
use evidence_recorder::{Acks, JobId, Pace, Recorder, ScriptEvent};
use evidence_replay::words::count;
use evidence_verify::{Source, Verifier};
use serde_json::json;

use super::export;
use crate::context::{Context, Outcome, usage_error};
use crate::input::{STANDARD_INPUT, Signals};
use crate::output;

/// Record any agent from a job script, which has one JSON step on each line
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence record job.jsonl --out job.zip
  my-agent | kurahi evidence record --json")]
pub(crate) struct Args {
    /// The files to read; `-` is standard input
    #[arg(value_name = "SCRIPT", default_value = STANDARD_INPUT)]
    scripts: Vec<PathBuf>,
    /// Also export the job as a bundle to this path, and verify it. There must be only one job
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Answer each step with {"done":LINE,"ok":BOOL}, and print only JSON. A snapshot shows a change
    /// only if the sender waits for its answer before editing the file
    #[arg(long)]
    ack: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        if self.out.is_some() && self.scripts.len() > 1 {
            return Err(usage_error("--out takes one job, so give one script"));
        }
        // A mistyped name must not leave a new state folder and key behind.
        if let [script] = &self.scripts[..]
            && script != STANDARD_INPUT
        {
            script.metadata().with_context(|| script.display().to_string())?;
        }
        allow_many_jobs();
        let recorder = recorder(context)?;
        let mut signals = Signals::catch()?;
        let mut run = Run {
            json: context.json || self.ack,
            acks: self.ack.then(Acks::default),
            ..Run::default()
        };
        for script in &self.scripts {
            let recorded = run.record(&recorder, script, &mut signals);
            run.check(recorded);
            if let Some(stopped) = signals.outcome() {
                return Ok(stopped);
            }
        }
        if let Some(out) = &self.out {
            run.export(&recorder, out)?;
        }
        Ok(Outcome::success_if(!run.failed))
    }
}

pub(super) fn recorder(context: &Context) -> Result<Recorder> {
    let recorder = context.recorder()?;
    if !recorder.settings().enabled {
        output::warn("nothing is recorded, because the setting `evidence.enabled` is false");
    }
    Ok(recorder)
}

/// Each open job holds two files. If the limit stays low, a start is refused with a message.
pub(super) fn allow_many_jobs() {
    let _ = rlimit::increase_nofile_limit(u64::MAX);
}

/// A signed job, as JSON and in words.
pub(super) fn describe(
    Manifest { job_id, status, events, .. }: &Manifest,
    linked: &[JobId],
) -> (serde_json::Value, String) {
    let mut value =
        json!({ "jobId": job_id, "status": status, "events": events.count, "root": events.root });
    let mut text =
        format!("Recorded {job_id}: {}, {}", printable(status), count(events.count, "event"));
    if !linked.is_empty() {
        text += &format!(", and more in {}", count(linked.len() as u64, "linked job"));
        value["linked"] = json!(linked);
    }
    (value, text)
}

#[derive(Default)]
struct Run {
    json: bool,
    acks: Option<Acks>,
    jobs: u64,
    last: Option<Box<Manifest>>,
    failed: bool,

    /// The linked jobs of the job that is finished next.
    linked: Vec<JobId>,
}

impl Run {
    fn fail(&mut self, message: String) {
        self.failed = true;
        output::error(message);
    }

    /// An error is reported, and the recording goes on.
    fn check(&mut self, result: Result<()>) {
        if let Err(error) = result {
            self.fail(format!("{error:#}"));
        }
    }

    fn record(&mut self, recorder: &Recorder, script: &Path, signals: &mut Signals) -> Result<()> {
        let name = match script == STANDARD_INPUT {
            true => "standard input".to_owned(),
            false => script.display().to_string(),
        };
        let input = signals.open(script).context(name.clone())?;
        let pace =
            if self.acks.is_some() && !input.is_saved() { Pace::Waits } else { Pace::GoesOn };
        recorder.record_script_at(pace, input, |event| self.tell(&name, event)).context(name)
    }

    fn tell(&mut self, script: &str, event: ScriptEvent) {
        if let Some(ack) = self.acks.as_mut().and_then(|acks| acks.observe(&event)) {
            self.check(output::json(&ack));
        }
        match event {
            ScriptEvent::Finished(manifest) => {
                let printed = self.print(&manifest);
                self.check(printed);
                (self.jobs, self.last) = (self.jobs + 1, Some(manifest));
            }
            ScriptEvent::Capped { linked, dropped } => {
                self.linked = linked;
                if dropped > 0 {
                    output::warn(format!(
                        "a job and its linked jobs reached their caps, so {} were only counted; raise `evidence.maxLinkedJobs`",
                        count(dropped, "event")
                    ));
                }
            }
            ScriptEvent::BadLine(line, problem) => {
                self.fail(format!("{script}, line {line}: {problem}"));
            }
            ScriptEvent::Unfinished => {
                output::warn(format!(
                    "{script}: a job has no `job.end`, so it is closed as interrupted"
                ));
            }
            other => other.warning().into_iter().for_each(|(line, warning)| {
                output::warn(format!("{script}, line {line}: {warning}"))
            }),
        }
    }

    fn print(&mut self, manifest: &Manifest) -> Result<()> {
        let (value, text) = describe(manifest, &std::mem::take(&mut self.linked));
        if self.json { output::json(&value) } else { output::line(text) }
    }

    fn export(&self, recorder: &Recorder, out: &Path) -> Result<()> {
        let Some(manifest) = self.last.as_ref().filter(|_| self.jobs == 1) else {
            bail!("--out takes one job, but {} were recorded; export each by its id", self.jobs);
        };
        let job = recorder.store().job(manifest.job_id.clone());
        let exported = Exporter::new(recorder.store())?.export(&job, out, Format::of_path(out))?;
        let verdict = Verifier::default().verify(Source::Path(out));
        export::warn(&exported);
        ensure!(verdict.passed(), "{}: {verdict}", out.display());
        if self.json {
            Ok(())
        } else {
            output::line(format!("{}\n{verdict}", export::describe(&exported)))
        }
    }
}
