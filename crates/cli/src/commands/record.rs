use std::fs::File;
use std::io::{Read, stdin};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use evidence_bundle_format::{Manifest, printable};
use evidence_export::{Exporter, Format};
use evidence_recorder::{Recorder, ScriptEvent};
use evidence_replay::words::count;
use evidence_verify::{Source, Verifier};
use serde_json::json;

use super::export;
use crate::context::{Context, Outcome, usage_error};
use crate::output;

const STANDARD_INPUT: &str = "-";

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
    /// Print {"done":LINE} after each step, so that a program can wait for a snapshot before it edits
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
        let mut run = Run { context, ack: self.ack, jobs: 0, last: None, failed: false };
        for script in &self.scripts {
            let recorded = run.record(&recorder, script);
            run.check(recorded);
        }
        if let Some(out) = &self.out {
            run.export(&recorder, out)?;
        }
        Ok(Outcome::success_if(!run.failed))
    }
}

struct Run<'a> {
    context: &'a Context,
    ack: bool,
    jobs: u64,
    last: Option<Box<Manifest>>,
    failed: bool,
}

impl Run<'_> {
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

    fn record(&mut self, recorder: &Recorder, script: &Path) -> Result<()> {
        let (name, reader): (_, Box<dyn Read + Send>) = if script == STANDARD_INPUT {
            ("standard input".to_owned(), Box::new(stdin()))
        } else {
            let name = script.display().to_string();
            (name.clone(), Box::new(File::open(script).context(name)?))
        };
        recorder.record_script(reader, |event| self.tell(&name, event)).context(name)
    }

    fn tell(&mut self, script: &str, event: ScriptEvent) {
        match event {
            ScriptEvent::Finished(manifest) => {
                self.check(self.print(&manifest));
                (self.jobs, self.last) = (self.jobs + 1, Some(manifest));
            }
            ScriptEvent::BadLine(line, problem) => {
                self.fail(format!("{script}, line {line}: {problem}"))
            }
            ScriptEvent::Done(line) if self.ack => {
                self.check(output::json(&json!({ "done": line })))
            }
            ScriptEvent::Done(_) => {}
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
        }
    }

    fn print(&self, Manifest { job_id, status, events, .. }: &Manifest) -> Result<()> {
        if events.truncated {
            output::warn(format!(
                "job {job_id} reached a cap, so its later events were only counted; raise `evidence.maxEvents` or `evidence.maxBytesPerJob`"
            ));
        }
        let value = json!({ "jobId": job_id, "status": status, "events": events.count, "root": events.root });
        self.context.print(&value, || {
            format!("Recorded {job_id}: {}, {}", printable(status), count(events.count, "event"))
        })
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
        if self.context.json {
            Ok(())
        } else {
            output::line(format!("{}\n{verdict}", export::describe(&exported)))
        }
    }
}
