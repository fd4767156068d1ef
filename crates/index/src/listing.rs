use serde::{Deserialize, Serialize};

/// The answer to a [`Filter`](crate::Filter). It serializes as the JSON of the `list` command.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Listing {
    /// The jobs that match, newest first.
    pub jobs: Vec<ListedJob>,
    /// Jobs that do not match, but might if their logs were whole.
    pub may_hide_a_match: Vec<ListedJob>,
}

/// One job. Its texts are recorded ones, and so untrusted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ListedJob {
    /// The name of its folder.
    pub job_id: evidence_bundle_format::JobId,
    /// Who ran.
    pub agent: Option<String>,
    /// Its session.
    pub session_key: Option<String>,
    /// On whose behalf it ran.
    pub user: Option<String>,
    /// How it was recorded.
    pub source: Option<String>,
    /// The job that started it, or that it continues.
    pub parent_job_id: Option<String>,
    /// For a linked job, the first job of its run.
    pub first_job_id: Option<String>,
    /// The linked jobs in which its run went on. `events` and `bytes` leave those out.
    pub continued_in: Vec<String>,
    /// How it ended; or `running`, `interrupted` (dead, and not sealed yet) or `damaged`.
    pub status: String,
    /// When it started.
    pub started_at: Option<String>,
    /// When it ended.
    pub ended_at: Option<String>,
    /// The number of its events.
    pub events: u64,
    /// Whether it has a manifest, and passed verification.
    pub signed: bool,
    /// The size of its log and manifest.
    pub bytes: u64,
    /// How many permissions and approvals were denied, those left out by a cap included.
    pub denials: u64,
    /// How many decisions have a word that is not known to mean yes or no. They may be denials.
    pub unclear_decisions: u64,
    /// Whether events are missing because it reached a cap.
    pub truncated: bool,
    /// Whether it may lack steps for another reason: it was interrupted, has a gap or is damaged.
    pub incomplete: bool,
    /// What is wrong with a damaged job.
    pub problem: Option<String>,
}
