use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use evidence_bundle_format::printable;
use evidence_hooks::{Agent, HookFile};
use serde_json::json;

use crate::context::{Context, Outcome};

subcommands!(Command {
    Install(Install),
    Uninstall(Uninstall),
    Status(Status),
    #[command(hide = true)]
    Run(Run),
});

fn agent() -> impl TypedValueParser<Value = &'static Agent> {
    PossibleValuesParser::new(Agent::ALL.map(|agent| agent.name))
        .try_map(|name| Agent::named(&name).ok_or("no such agent"))
}

#[derive(Debug, clap::Args)]
struct Place {
    /// The coding agent
    #[arg(value_parser = agent())]
    agent: &'static Agent,
    /// Change the settings of the project in DIR, or in the current folder, instead of the user's
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = ".")]
    project: Option<PathBuf>,
}

impl Place {
    fn file(&self) -> Result<HookFile> {
        let Some(project) = &self.project else { return Ok(HookFile::of_user(self.agent)?) };
        anyhow::ensure!(project.is_dir(), "there is no folder at {}", project.display());
        Ok(HookFile::of_project(self.agent, &std::path::absolute(project)?))
    }
}

/// Add hooks to an agent's settings, so that each prompt is recorded as a signed job
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi evidence hook install claude-code
  kurahi evidence hook install codex --project")]
pub(crate) struct Install {
    #[command(flatten)]
    place: Place,
}

impl Install {
    fn run(self, context: &Context) -> Result<Outcome> {
        let (file, store) = (self.place.file()?, context.store()?);
        // A hook could not say that the settings are wrong.
        store.settings()?;
        let changed =
            file.install(&std::env::current_exe()?, &std::path::absolute(store.home())?)?;
        let value = json!({ "agent": file.agent.name, "path": file.path, "changed": changed, "next": file.agent.approval });
        context.print(&value, || {
            let done = if changed { "Installed the hooks in" } else { "The hooks are already in" };
            format!(
                "{done} {}.\n{}",
                file.path.display(),
                file.agent.approval.unwrap_or("The agent's next session is recorded.")
            )
        })?;
        Ok(Outcome::Success)
    }
}

/// Take the hooks out of an agent's settings
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  kurahi evidence hook uninstall gemini")]
pub(crate) struct Uninstall {
    #[command(flatten)]
    place: Place,
}

impl Uninstall {
    fn run(self, context: &Context) -> Result<Outcome> {
        let file = self.place.file()?;
        let changed = file.uninstall()?;
        let done = if changed { "Removed the hooks from" } else { "None of our hooks is in" };
        let value = json!({ "agent": file.agent.name, "path": file.path, "changed": changed });
        context.print(&value, || format!("{done} {}.", file.path.display()))?;
        Ok(Outcome::Success)
    }
}

/// Show which hooks are installed, when they last recorded and what last failed
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  kurahi evidence hook status")]
pub(crate) struct Status {}

impl Status {
    fn run(self, context: &Context) -> Result<Outcome> {
        let (store, project) = (context.store()?, std::env::current_dir()?);
        let agents =
            Agent::ALL.into_iter().map(|agent| evidence_hooks::Status::of(agent, &store, &project));
        let agents = agents.collect::<Result<Vec<_>, _>>()?;
        context.print(&json!({ "agents": agents }), || {
            Vec::from_iter(agents.iter().map(describe)).join("\n")
        })?;
        Ok(Outcome::Success)
    }
}

fn describe(status: &evidence_hooks::Status) -> String {
    let activity = &status.activity;
    let files = status.files.iter().map(|file| format!("in {}", file.path.display()));
    let recorded = activity
        .last_recorded
        .zip(activity.last_job.as_ref())
        .map(|(at, job)| format!("last recorded at {at}: job {job}"));
    let failed = activity
        .last_failure
        .iter()
        .map(|failure| format!("last failed at {}: {}", failure.at, failure.error));
    let lines = files
        .chain(recorded)
        .chain(failed)
        .chain(status.problems.iter().map(|problem| format!("warning: {problem}")));
    let head = format!(
        "{}: {}",
        status.agent,
        if status.installed { "installed" } else { "not installed" }
    );
    lines.fold(head, |text, line| format!("{text}\n  {}", printable(&line)))
}

/// What an agent runs. It prints nothing, and always succeeds.
#[derive(Debug, clap::Args)]
pub(crate) struct Run {
    #[arg(value_parser = agent())]
    agent: &'static Agent,
    /// Be the session's recorder
    #[arg(long)]
    recorder: bool,
}

impl Run {
    #[cfg(unix)]
    fn run(self, context: &Context) -> Result<Outcome> {
        use std::io::Read;
        let run = || {
            let store = evidence_store::Store::at(std::path::absolute(context.store()?.home())?);
            if self.recorder {
                evidence_hooks::record_session(self.agent, store);
                return Ok(());
            }
            let (mut input, mut recorder) =
                (Vec::new(), std::process::Command::new(std::env::current_exe()?));
            std::io::stdin().read_to_end(&mut input)?;
            recorder
                .args(["evidence", "hook", "run", self.agent.name, "--recorder", "--home"])
                .arg(store.home());
            evidence_hooks::pass_on(self.agent, &store, &input, recorder);
            anyhow::Ok(())
        };
        // Without a state folder there is nowhere to leave word of a failure.
        run().or(Ok(())).map(|()| Outcome::Success)
    }

    #[cfg(not(unix))]
    fn run(self, _: &Context) -> Result<Outcome> {
        Ok(Outcome::Success)
    }
}
