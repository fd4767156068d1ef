//! What is installed, and whether it works.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use evidence_agents::Agent;
use evidence_store::Store;
use serde::Serialize;
use walkdir::WalkDir;

use crate::activity::{self, Diary};
use crate::install::agent_folder;
use crate::{Activity, Error, HookFile};

/// An agent makes its transcript a moment after its first hook has run.
const SLACK: Duration = Duration::from_secs(60);

/// One agent's hooks.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    /// The agent.
    pub agent: &'static str,
    /// Whether any file has our hooks.
    pub installed: bool,
    /// The files that do.
    pub files: Vec<Installed>,
    /// What the hooks last did.
    #[serde(flatten)]
    pub activity: Activity,
    /// Why they may not be recording.
    pub problems: Vec<String>,
}

/// A file that has our hooks.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Installed {
    /// The file.
    pub path: PathBuf,
    /// The state folder that its hooks use.
    pub home: Option<PathBuf>,
}

impl Status {
    /// Looks at the user's file and at this project's.
    pub fn of(agent: &'static Agent, store: &Store, project: &Path) -> Result<Self, Error> {
        let (mut files, mut problems, mut installed_at) =
            (Vec::<Installed>::new(), Vec::new(), None);
        for file in [HookFile::of_user(agent)?, HookFile::of_project(agent, project)] {
            let commands = file
                .commands()
                .map_err(|error| problems.push(error.to_string()))
                .unwrap_or_default();
            let is_new = files.iter().all(|known| known.path != file.path);
            let Some(words) =
                commands.first().and_then(|command| shlex::split(command)).filter(|_| is_new)
            else {
                continue;
            };
            if commands.len() < agent.hooks.len() {
                problems.push(format!(
                    "{} lacks some of the hooks; install them again",
                    file.path.display()
                ));
            }
            if let Some(program) = words.first().filter(|program| !Path::new(program).is_file()) {
                problems
                    .push(format!("the hooks run {program}, which is gone; install them again"));
            }
            let home = words.iter().skip_while(|word| *word != "--home").nth(1).map(PathBuf::from);
            installed_at =
                installed_at.or(file.path.metadata().and_then(|file| file.modified()).ok());
            files.push(Installed { path: file.path, home });
        }
        let store = files
            .iter()
            .find_map(|file| file.home.as_ref())
            .map_or_else(|| store.clone(), Store::at);
        if !files.is_empty() {
            problems.extend(obstacle(&store));
        }
        let activity = Diary { store, agent }.read();
        let ran_at = activity.last_ran.and_then(|time| {
            Some(UNIX_EPOCH + Duration::from_millis(time.millis().try_into().ok()?) + SLACK)
        });
        // A project's hooks rightly stay silent while the agent works elsewhere.
        let is_for_all = files
            .first()
            .is_some_and(|file| HookFile::of_user(agent).is_ok_and(|own| own.path == file.path));
        let advice = agent.approval.unwrap_or("Check that its settings do not turn hooks off.");
        if is_for_all && newest_session(agent, ran_at.is_none())? > installed_at.max(ran_at) {
            problems.push(format!("the agent has been used since, but no hook has run. {advice}"));
        } else if !files.is_empty() && ran_at.is_none() {
            problems.push(format!(
                "no hook has run yet. {}",
                agent.approval.unwrap_or("Start the agent anew.")
            ));
        }
        Ok(Self { agent: agent.name, installed: !files.is_empty(), files, activity, problems })
    }
}

/// What would keep a hook from recording, and perhaps even from noting its failure.
fn obstacle(store: &Store) -> Option<String> {
    let folder = activity::folder(store);
    let nearest = folder.ancestors().find(|folder| folder.exists())?;
    let written = tempfile::tempfile_in(nearest).and_then(|mut file| file.write_all(b"?"));
    match (written, store.settings()) {
        (Err(error), _) => {
            Some(format!("nothing can be written in {}: {error}", nearest.display()))
        }
        (_, Err(error)) => Some(error.to_string()),
        (_, Ok(settings)) => {
            (!settings.enabled).then(|| "the setting `evidence.enabled` is false".into())
        }
    }
}

/// When the newest transcript was begun, or with `last_written` when one was last written.
fn newest_session(agent: &Agent, last_written: bool) -> Result<Option<SystemTime>, Error> {
    let files = WalkDir::new(agent_folder(agent)?.join(agent.transcripts)).into_iter().flatten();
    let transcripts = files.filter(|file| file.path().extension().is_some_and(|it| it == "jsonl"));
    let transcripts = transcripts
        .filter(|file| last_written || !file.path().to_string_lossy().contains("subagents"));
    let times = transcripts.filter_map(|file| {
        let file = file.metadata().ok()?;
        if last_written { file.modified().ok() } else { file.created().ok() }
    });
    Ok(times.max())
}
