//! A hook must print nothing, so what it did and what went wrong go into a file for `hook status`.

use std::path::PathBuf;

use evidence_agents::Agent;
#[cfg(unix)]
use evidence_bundle_format::JobId;
use evidence_bundle_format::Timestamp;
use evidence_hash_chain::Digest;
use evidence_store::Store;
use serde::{Deserialize, Serialize};

/// What an agent's hooks last did.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Activity {
    /// When a hook last started a session or was given a prompt.
    pub last_ran: Option<Timestamp>,
    /// When a job was last ended.
    pub last_recorded: Option<Timestamp>,
    /// That job.
    pub last_job: Option<String>,
    /// What last went wrong.
    pub last_failure: Option<Failure>,
}

/// Something that went wrong in a hook.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// When.
    pub at: Timestamp,
    /// What.
    pub error: String,
}

/// The folder of the hooks' own files.
pub(crate) fn folder(store: &Store) -> PathBuf {
    store.state_path("hooks")
}

/// What a session's files are called.
pub(crate) fn session_name(agent: &Agent, session: &str) -> String {
    format!("{}-{:.24}", agent.name, Digest::of(session).to_string())
}

/// The file that holds one agent's [`Activity`] in one store.
#[derive(Clone)]
pub(crate) struct Diary {
    pub(crate) store: Store,
    pub(crate) agent: &'static Agent,
}

impl Diary {
    fn path(&self) -> PathBuf {
        folder(&self.store).join(format!("{}.json", self.agent.name))
    }

    pub(crate) fn read(&self) -> Activity {
        serde_json::from_slice(&std::fs::read(self.path()).unwrap_or_default()).unwrap_or_default()
    }
}

/// Only hooks write, and they need Unix.
#[cfg(unix)]
impl Diary {
    /// Errors are ignored, since this file is the only place in which to report them.
    fn change(&self, change: impl FnOnce(&mut Activity, Timestamp)) {
        let _one_at_a_time = self.store.disk().lock(&self.path().with_extension("lock"));
        let mut activity = self.read();
        change(&mut activity, self.store.now());
        let json = serde_json::to_vec(&activity).unwrap_or_default();
        let _ = self.store.disk().replace(&self.path(), &json);
    }

    pub(crate) fn ran(&self) {
        self.change(|activity, now| activity.last_ran = Some(now));
    }

    pub(crate) fn recorded(&self, job: &JobId) {
        self.change(|activity, now| {
            (activity.last_recorded, activity.last_job) = (Some(now), Some(job.to_string()))
        });
    }

    pub(crate) fn failed(&self, error: impl ToString) {
        self.change(|activity, at| {
            activity.last_failure = Some(Failure { at, error: error.to_string() })
        });
    }
}
