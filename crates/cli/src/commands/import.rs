use std::path::PathBuf;

use anyhow::Result;
use evidence_replay::words::count;

use super::record;
use crate::context::{Context, Outcome};
use crate::output;

/// Record past work from the transcripts of Claude Code, Codex or Gemini CLI
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence import ~/.claude/projects
  kurahi evidence import ~/.codex/sessions ~/.gemini/tmp

You can run it again at any time, because it skips what has been recorded already.")]
pub(crate) struct Args {
    /// Transcripts, or folders to search for them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let (mut jobs, mut printed) = (0, Ok(()));
        let imported =
            evidence_hooks::import(record::recorder(context)?, &self.paths, |manifest| {
                let (value, text) = record::describe(manifest, &[]);
                jobs += 1;
                printed =
                    std::mem::replace(&mut printed, Ok(())).and(context.print(&value, || text));
            })?;
        imported.errors.iter().for_each(output::error);
        if imported.live_runs > 0 {
            output::warn(format!(
                "left {} that hooks are recording now",
                count(imported.live_runs as u64, "run")
            ));
        }
        let [transcripts, known] =
            [(imported.transcripts, "transcript"), (imported.known_runs, "run")]
                .map(|(n, noun)| count(n as u64, noun));
        output::aside(&format!(
            "Read {transcripts}: {}, and {known} recorded before.",
            count(jobs, "new job")
        ));
        printed
            .map(|()| Outcome::success_if(imported.errors.is_empty() && imported.transcripts > 0))
    }
}
