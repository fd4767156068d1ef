use std::io::{self, BufRead, IsTerminal};

use anyhow::{Context as _, Result};
use evidence_replay::{Details, Headline, Inspection, Move, MoveError, ShownChange, Tone};
use evidence_verify::Completeness;

use super::target::{Needs, TargetArgs};
use super::verdicts::{WithVerdict, heading, labelled};
use crate::context::{Context, Outcome, usage_error};
use crate::output::{self, BAD, CAUTION};

const KEYS: &str =
    "n or Enter: next, p: previous, j STEP: jump, e: next error, d: next denial, q: quit";

/// Verify a job, and step through it
///
/// Without --step or --all, it reads one command a line from standard input: n or an empty line,
/// p, j STEP, e for the next error, d for the next denial, and q. With --json it answers each with
/// a state; if nothing is piped in, it prints every state.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence replay job.zip
  kurahi evidence replay 3f2a --step 12 --json
  kurahi evidence replay job.zip --events | jq .type
  printf 'd\\np\\n' | kurahi evidence replay 3f2a")]
pub(crate) struct Args {
    /// Print the state after this many events, from 0 to their count
    #[arg(long, value_name = "N")]
    step: Option<usize>,
    /// Print every step
    #[arg(long, conflicts_with = "step")]
    all: bool,
    /// Print each event as one line of JSON. Nothing is printed if the job fails verification
    #[arg(long, conflicts_with_all = ["step", "all"])]
    events: bool,
    #[command(flatten)]
    target: TargetArgs,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let needs = Needs { children: false, diffs: !context.json && !self.events, ..Needs::ALL };
        let job = self.target.inspect(context, needs)?;
        if self.events {
            return print_events(&job);
        }
        anyhow::ensure!(job.is_sound() || job.replay().total() > 0, "{}", job.verdict());
        if !context.json {
            output::line(heading(&job))?;
        } else if !job.is_sound() {
            output::warn(job.verdict());
        }
        let stepper = Stepper { context, job: &job };
        match self.step.map(|step| Move::Jump(step).from_step(0, job.replay())) {
            Some(Ok(step)) => stepper.print(step)?,
            Some(Err(error)) if job.is_sound() => return Err(usage_error(&error.to_string())),
            Some(Err(error)) => return Err(error.into()),
            None if self.all || (context.json && nothing_is_piped_in()?) => {
                let mut steps = (0..=job.replay().total()).take_while(|_| output::has_reader());
                steps.try_for_each(|step| stepper.print(step))?;
            }
            None => stepper.follow_commands()?,
        }
        Ok(Outcome::success_if(job.is_sound()))
    }
}

/// Each state repeats lists that grow with the job, so `--all` prints a quadratic amount. This
/// prints a linear one.
fn print_events(job: &Inspection) -> Result<Outcome> {
    anyhow::ensure!(job.is_sound(), "{}", job.verdict());
    // The events alone do not show that the log is unsigned, or that some of it is missing.
    if !job.verdict().passed() || job.verdict().completeness() != Completeness::Complete {
        output::warn(job.verdict());
    }
    for step in (1..=job.replay().total()).take_while(|_| output::has_reader()) {
        let event = job.replay().read(step, |event| event.line.compact());
        output::exact(&(event.with_context(|| format!("cannot read step {step} back"))? + "\n"))?;
    }
    Ok(Outcome::Success)
}

fn nothing_is_piped_in() -> io::Result<bool> {
    Ok(io::stdin().is_terminal() || io::stdin().lock().fill_buf()?.is_empty())
}

struct Stepper<'a> {
    context: &'a Context,
    job: &'a Inspection,
}

impl Stepper<'_> {
    fn follow_commands(&self) -> Result<()> {
        let mut step = 0;
        if !self.context.json {
            output::line(KEYS)?;
            self.print(step)?;
        }
        for line in io::stdin().lock().split(b'\n').take_while(|_| output::has_reader()) {
            let line = String::from_utf8_lossy(&line?).to_lowercase();
            let command = line.trim_start_matches('\u{feff}').trim();
            if matches!(command, "q" | "quit" | "exit") {
                break;
            }
            let moved = command.parse().and_then(|to: Move| to.from_step(step, self.job.replay()));
            match moved {
                Ok(to) => step = to,
                Err(MoveError::NotAMove) => {
                    output::warn(format!("`{command}` is no command. {KEYS}"))
                }
                Err(error) => output::warn(error),
            }
            // A program that waits for an answer gets one even so.
            if moved.is_ok() || self.context.json {
                self.print(step)?;
            }
        }
        Ok(())
    }

    fn print(&self, step: usize) -> Result<()> {
        let replay = self.job.replay();
        let state = replay.state(step);
        self.context.print(&WithVerdict::new(self.job, &state), || {
            let event = replay.headline(step).zip(replay.read(step, Details::of));
            let event = event.map(|(Headline { label, name, tone, text, .. }, details)| {
                let style = match tone {
                    Tone::Routine => anstyle::Style::new().bold(),
                    Tone::Caution => CAUTION,
                    Tone::Error | Tone::Denial => BAD,
                };
                let title = format!("{label} {name}");
                format!(
                    ": {style}{}{style:#}{}",
                    title.trim(),
                    in_full(&details, &text, self.job.diffs_at(step))
                )
            });
            let (event, facts) = (event.unwrap_or_default(), labelled(&state.facts()));
            format!("\nStep {step}/{}{event}\n{facts}", state.total)
        })
    }
}

/// What an event says, behind a margin so that it cannot pose as our own output.
fn in_full(details: &Details, gist: &str, changes: &[ShownChange]) -> String {
    let mut text = String::new();
    for (name, content) in &details.content {
        let gap = if content.contains('\n') { "\n" } else { " " };
        text += &format!("\n{name}:{gap}{}", content.trim_end());
    }
    for ShownChange { path, caption, lines, note, .. } in changes {
        text += &format!("\n{path}: {caption}");
        text.extend(lines.iter().map(|(kind, line)| format!("\n{}{line}", kind.sign())));
        text.extend(note.iter().map(|note| format!("\n{note}")));
    }
    if text.is_empty() && !gist.is_empty() {
        text = format!("\n{gist}");
    }
    text.replace('\n', "\n  │ ")
}
