use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use evidence_bundle_format::{Manifest, printable};
use evidence_export::{Exporter, Format};
use evidence_recorder::{JobId, Recorded, Recorder, ScriptEvent, Sender};
use evidence_replay::words::count;
use evidence_verify::{Source, Verifier};
use serde_json::json;

use super::export;
use crate::context::{Context, Outcome, usage_error};
use crate::input::{STANDARD_INPUT, Signals};
use crate::output;

/// Record job scripts, step by step as they arrive
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence record job.jsonl --out job.zip
  my-agent | kurahi evidence record --json")]
pub(crate) struct Args {
    /// JSON lines, one step a line
    #[arg(value_name = "SCRIPT", default_value = STANDARD_INPUT)]
    scripts: Vec<PathBuf>,
    /// Also export the one job here, and verify the bundle
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Answer each step with {"done":LINE,"ok":BOOL}, and print only JSON. Snapshots need a sender that waits for it
    #[arg(long)]
    ack: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        if self.out.is_some() && self.scripts.len() > 1 {
            return Err(usage_error("--out takes one job, so give one script"));
        }
        let recorder = context.recorder()?;
        if !recorder.settings().enabled {
            output::warn("nothing is recorded, because the setting `evidence.enabled` is false");
        }
        // Each open job holds two files. With the usual limit, a start is refused with a message.
        let _ = rlimit::increase_nofile_limit(u64::MAX);
        let mut signals = Signals::catch()?;
        let mut run = Run { json: context.json || self.ack, ack: self.ack, ..Run::default() };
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

#[derive(Default)]
struct Run {
    json: bool,
    ack: bool,
    jobs: u64,
    last: Option<Box<Manifest>>,
    failed: bool,
    /// Why the line at hand was not recorded whole.
    refusal: Option<String>,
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
        let sender = if self.ack && !input.is_saved() { Sender::Waits } else { Sender::GoesOn };
        recorder.record_script_of(sender, input, |event| self.tell(&name, event)).context(name)
    }

    fn tell(&mut self, script: &str, event: ScriptEvent) {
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
                self.refusal = Some(problem.to_string());
            }
            ScriptEvent::LeftOut(_, Recorded::Disabled) => {
                self.refusal = Some("recording is switched off".into())
            }
            ScriptEvent::LeftOut(..) => {
                self.refusal = Some("the job and its linked jobs are full".into())
            }
            ScriptEvent::Done(line) => match self.refusal.take() {
                _ if !self.ack => {}
                None => self.check(output::json(&json!({ "done": line, "ok": true }))),
                Some(error) => {
                    self.check(output::json(&json!({ "done": line, "ok": false, "error": error })))
                }
            },
            ScriptEvent::Unfinished => {
                output::warn(format!(
                    "{script}: a job has no `job.end`, so it is closed as interrupted"
                ));
            }
            ScriptEvent::UnknownField(line, name) => {
                output::warn(format!(
                    "{script}, line {line}: `{name}` is not a field of this step, so it is not recorded"
                ));
            }
            ScriptEvent::UnknownDecision(line, word) => {
                output::warn(format!(
                    "{script}, line {line}: the decision `{word}` is recorded, but counts as neither `allow` nor `deny`"
                ));
            }
            _ => {}
        }
    }

    fn print(&mut self, Manifest { job_id, status, events, .. }: &Manifest) -> Result<()> {
        let linked = std::mem::take(&mut self.linked);
        let mut value = json!({ "jobId": job_id, "status": status, "events": events.count, "root": events.root });
        let mut text =
            format!("Recorded {job_id}: {}, {}", printable(status), count(events.count, "event"));
        if !linked.is_empty() {
            text += &format!(", and more in {}", count(linked.len() as u64, "linked job"));
            value["linked"] = json!(linked);
        }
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
