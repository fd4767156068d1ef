//! What the index keeps of one job, read through the verifier.

use std::collections::BTreeSet;

use evidence_bundle_format::{Body, Event, FileEffect, Timestamp, layout};
use evidence_canonical_json::Text;
use evidence_replay::Summary;
use evidence_store::platform::ChangeStamp;
use evidence_store::{JobState, StoredJob};
use evidence_verify::{Integrity, Source, Verifier};

use crate::ListedJob;
use crate::paths::{argument_paths, may_have_lost_paths, placed};

const INTERRUPTED: &str = "interrupted";
const DAMAGED: &str = "damaged";

/// How much of what a job did its log may lack.
#[derive(Clone, Copy)]
pub(crate) enum Gap {
    None,
    Changes,
    Paths,
    Events,
}

pub(crate) struct Entry {
    pub(crate) listed: ListedJob,
    pub(crate) first_active: Option<Timestamp>,
    /// `None` while it runs, and where that is not known.
    pub(crate) last_active: Option<Timestamp>,
    pub(crate) log: LogTerms,
}

#[derive(Default)]
pub(crate) struct LogTerms {
    pub(crate) tools: BTreeSet<String>,
    pub(crate) paths: BTreeSet<String>,
    /// Whether `job.end` says how many denials a cap left out.
    counts_dropped: bool,
    paths_clipped: bool,
    summary: Summary,
    workspace: Option<Text>,
    last_time: Option<Timestamp>,
}

impl LogTerms {
    fn observe(&mut self, event: &Event<'_>) {
        use Body::*;
        let mut named = Vec::from_iter(event.body().objects().into_iter().filter_map(|it| it.path));
        let mut tool = None;
        match event.body() {
            JobStart(start) => self.workspace = self.workspace.take().or(start.workspace_dir()),
            ToolCall(call) => {
                tool = call.name();
                named.extend(FileEffect::of_call(call).edits);
                named.extend(argument_paths(call.args().stored()));
                self.paths_clipped |= may_have_lost_paths(call.args());
            }
            Permission(permission) => {
                tool = permission.tool();
                named.extend(permission.target());
            }
            Approval(approval) => tool = approval.tool(),
            JobEnd(end) => {
                named.extend(end.outputs().into_iter().filter_map(|(_, file)| file.path()));
                let dropped = end.dropped().and_then(|dropped| dropped.denials());
                self.counts_dropped = dropped.is_some();
            }
            ModelTurn(_)
            | UserTurn(_)
            | ToolResult(_)
            | Snapshot(_)
            | FileChange(_)
            | Redaction(_)
            | LoopGuard(_)
            | Audit(_)
            | Body::Gap(_)
            | Truncated(_)
            | Unknown(_) => {}
        }
        self.tools.extend(tool.as_deref().map(String::from));
        self.summary.observe(event);
        self.last_time = self.last_time.max(event.time());
        self.paths.extend(named.iter().filter_map(|path| placed(path, self.workspace.as_deref())));
    }

    pub(crate) fn changed(&self) -> BTreeSet<String> {
        let changed = self.summary.files_changed.iter();
        changed.filter_map(|path| placed(path, self.workspace.as_deref())).collect()
    }
}

/// A text that is different whenever the job's entry would be.
pub(crate) fn stamp(job: &StoredJob) -> String {
    let folder = job.folder();
    let stamp_of = |name| ChangeStamp::of(&folder.join(name)).map(|stamp| stamp.to_string());
    let manifest = stamp_of(layout::MANIFEST).unwrap_or_else(|| {
        // Past a cap, it is the last linked job's log that grows.
        let last = job.with_linked_jobs().pop().and_then(|it| ChangeStamp::of(&it.log_path()));
        format!("{} {}", unfinished_status(job), last.map(|it| it.to_string()).unwrap_or_default())
    });
    format!("{}, {manifest}", stamp_of(layout::EVENTS).unwrap_or_default())
}

fn unfinished_status(job: &StoredJob) -> &'static str {
    match job.state() {
        Ok(JobState::Dead) => INTERRUPTED,
        Ok(JobState::Unstarted | JobState::LostManifest) | Err(_) => DAMAGED,
        Ok(_) => "running",
    }
}

impl Entry {
    pub(crate) fn gap(&self) -> Gap {
        if self.listed.truncated || self.listed.incomplete {
            Gap::Events
        } else if self.log.paths_clipped {
            Gap::Paths
        } else if self.log.summary.tally.may_have_changed_more {
            Gap::Changes
        } else {
            Gap::None
        }
    }

    pub(crate) fn knows_every_denial(&self) -> bool {
        self.listed.unclear_decisions == 0
            && !self.listed.incomplete
            && (!self.listed.truncated || self.log.counts_dropped)
    }

    /// `None` if the folder is not a job's.
    pub(crate) fn read(job: &StoredJob) -> Option<Self> {
        let mut log = LogTerms::default();
        let folder = job.folder();
        let source = Source::StoredJob(&folder);
        let verdict = job
            .exists()
            .then(|| Verifier::default().verify_with(source, |event| log.observe(event)))?;
        let owned = |text: &Option<Text>| text.as_deref().map(String::from);
        let (status, problem) = match (verdict.integrity(), verdict.manifest()) {
            (Integrity::Unsigned, _) => {
                let alarm = job.state().ok().and_then(|state| state.alarm());
                (unfinished_status(job).to_owned(), alarm.map(Into::into))
            }
            (Integrity::Intact, Some(manifest)) => (manifest.status.to_string(), None),
            _ => (DAMAGED.to_owned(), verdict.findings().first().map(ToString::to_string)),
        };
        let has_died = !verdict.passed() && status == INTERRUPTED;
        let incomplete = log.summary.gaps.has_unknown_steps() || has_died || status == DAMAGED;
        // What follows such a part is listed with the run's first job.
        let is_middle_part =
            log.summary.first_job_id.is_some() && !log.summary.continued_in.is_empty();
        let listed = ListedJob {
            job_id: job.id().clone(),
            agent: owned(&log.summary.agent),
            session_key: owned(&log.summary.session_key),
            user: owned(&log.summary.user),
            source: owned(&log.summary.source),
            parent_job_id: owned(&log.summary.parent_job_id),
            first_job_id: owned(&log.summary.first_job_id),
            continued_in: log.summary.continued_in.iter().map(Text::to_string).collect(),
            started_at: owned(&log.summary.started_at),
            ended_at: owned(&log.summary.ended_at),
            events: verdict.events(),
            signed: verdict.passed(),
            bytes: job.bytes(),
            denials: log.summary.tally.decisions().denied,
            unclear_decisions: log.summary.tally.unclear_decisions,
            truncated: log.summary.gaps.is_truncated() && !is_middle_part,
            incomplete,
            status,
            problem,
        };
        let first_active = listed.started_at.as_ref().and_then(|time| time.parse().ok());
        let is_running =
            !listed.signed && matches!(job.state(), Ok(JobState::Running | JobState::InDoubt(_)));
        Some(Self { listed, first_active, last_active: log.last_time.filter(|_| !is_running), log })
    }
}
