//! All that a filter can ask about one job, read through the verifier.

use std::collections::BTreeSet;

use evidence_bundle_format::{Body, Event, EventKind, FileEffect, JobId, LogFollower, Timestamp};
use evidence_canonical_json::Text;
use evidence_replay::Summary;
use evidence_verify::{Integrity, Verdict};
use serde::{Deserialize, Serialize};

use crate::paths::{argument_paths, may_have_lost_paths, placed};
use crate::text::{has_clipped_text, has_masked_text, unstored_texts};
use crate::{ListedCost, ListedJob};

pub(crate) const RUNNING: &str = "running";
pub(crate) const INTERRUPTED: &str = "interrupted";
pub(crate) const DAMAGED: &str = "damaged";

/// How much a job's log may lack, from least to most.
#[derive(Clone, Copy)]
pub(crate) enum Gap {
    None,
    Changes,
    Paths,
    Events,
}

/// What an index keeps of one job. It serializes as a row of an archive's catalogue.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// What a listing shows.
    #[serde(flatten)]
    pub listed: ListedJob,
    /// `None` while it runs, and where that is not known.
    pub(crate) last_active_at: Option<Timestamp>,
    pub(crate) tools: BTreeSet<String>,
    /// The files that it names or changed, placed in its workspace.
    pub(crate) paths: BTreeSet<String>,
    pub(crate) paths_changed: BTreeSet<String>,
    paths_clipped: bool,
    pub(crate) denials_complete: bool,
    /// Whether its session and agent can be believed, whatever else is damaged.
    #[serde(skip)]
    pub(crate) starts_soundly: bool,
}

impl Entry {
    pub(crate) fn gap(&self) -> Gap {
        if self.listed.truncated || self.listed.incomplete {
            Gap::Events
        } else if self.paths_clipped {
            Gap::Paths
        } else if self.listed.may_have_changed_more {
            Gap::Changes
        } else {
            Gap::None
        }
    }
}

/// Makes an [`Entry`] from the events that a verifier hands on.
#[derive(Debug, Default)]
pub struct EntryReader {
    tools: BTreeSet<String>,
    paths: BTreeSet<String>,
    /// Whether `job.end` says how many denials a cap left out.
    counts_dropped: bool,
    paths_clipped: bool,
    starts_soundly: bool,
    unstored_texts: u64,
    clipped_steps: u64,
    masked_steps: u64,
    summary: Summary,
    workspace: Option<Text>,
    last_time: Option<Timestamp>,
}

impl EntryReader {
    /// Takes in the next event.
    pub fn observe(&mut self, event: &Event<'_>) {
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
        if self.summary.events == 0 {
            self.starts_soundly = event.kind == EventKind::JobStart
                && LogFollower::default().follow(event).is_empty();
        }
        self.unstored_texts += unstored_texts(event.body());
        self.clipped_steps += u64::from(has_clipped_text(event));
        self.masked_steps += u64::from(has_masked_text(event));
        self.summary.observe(event);
        self.last_time = self.last_time.max(event.time());
        self.paths.extend(named.iter().filter_map(|path| placed(path, self.workspace.as_deref())));
    }

    /// The entry of the job that should have this id. Its `bytes` are left at 0.
    pub fn finish(self, job_id: JobId, verdict: &Verdict) -> Entry {
        self.conclude(job_id, verdict, RUNNING)
    }

    /// `unfinished` is the status of a sound log that has no manifest.
    pub(crate) fn conclude(self, job_id: JobId, verdict: &Verdict, unfinished: &str) -> Entry {
        let has_died = verdict.integrity() == Integrity::Unsigned && unfinished == INTERRUPTED;
        let (status, problem, is_damaged) = match (verdict.integrity(), verdict.manifest()) {
            (Integrity::Unsigned, _) => (unfinished.to_owned(), None, unfinished == DAMAGED),
            (Integrity::Intact, Some(manifest)) => (manifest.status.to_string(), None, false),
            _ => (DAMAGED.to_owned(), verdict.findings().first().map(ToString::to_string), true),
        };
        let summary = if has_died { self.summary.abandoned() } else { self.summary };
        let owned = |text: &Option<Text>| text.as_deref().map(String::from);
        // A linked job that has a successor has lost nothing at its cap, so it is not listed as
        // truncated.
        let is_middle_part = summary.first_job_id.is_some() && !summary.continued_in.is_empty();
        let totals = summary.cost.totals.iter().map(|(currency, sum)| (currency.to_string(), *sum));
        let totals = totals.filter(|(_, sum)| sum.is_finite()).collect();
        let mut listed = ListedJob {
            job_id,
            agent: owned(&summary.agent),
            session_key: owned(&summary.session_key),
            user: owned(&summary.user),
            source: owned(&summary.source),
            parent_job_id: owned(&summary.parent_job_id),
            first_job_id: owned(&summary.first_job_id),
            continued_in: summary.continued_in.iter().map(Text::to_string).collect(),
            started_at: owned(&summary.started_at),
            ended_at: owned(&summary.ended_at),
            first_reported_at: summary.first_reported_at,
            last_reported_at: summary.last_reported_at,
            events: verdict.events(),
            signed: verdict.passed(),
            bytes: 0,
            denials: summary.tally.decisions().denied,
            unclear_decisions: summary.tally.unclear_decisions,
            truncated: summary.gaps.is_truncated() && !is_middle_part,
            incomplete: summary.gaps.has_unknown_steps() || has_died || is_damaged,
            status,
            problem,
            files_changed: summary.files_changed.iter().map(Text::to_string).collect(),
            may_have_changed_more: summary.tally.may_have_changed_more || is_damaged,
            files_in_words: summary.files_in_words(),
            cost: ListedCost { totals, complete: summary.cost.complete },
            cost_in_words: summary.cost_in_words(),
            unstored_texts: self.unstored_texts,
            clipped_steps: self.clipped_steps,
            masked_steps: self.masked_steps,
            held: None,
            url: None,
            matches: Vec::new(),
            matching_steps: None,
        };
        let changed = summary.files_changed.iter();
        let paths_changed: BTreeSet<_> =
            changed.filter_map(|path| placed(path, self.workspace.as_deref())).collect();
        // A filter still finds a damaged job by its claims, but they are not given as figures.
        if is_damaged {
            (listed.files_changed, listed.cost) = Default::default();
            [listed.files_in_words, listed.cost_in_words] = ["not known"; 2].map(String::from);
        }
        let is_running = verdict.manifest().is_none() && summary.ended_at.is_none() && !has_died;
        Entry {
            last_active_at: self.last_time.filter(|_| !is_running),
            tools: self.tools,
            paths: &self.paths | &paths_changed,
            paths_changed,
            paths_clipped: self.paths_clipped,
            denials_complete: listed.unclear_decisions == 0
                && !listed.incomplete
                && (!listed.truncated || self.counts_dropped),
            starts_soundly: self.starts_soundly,
            listed,
        }
    }
}
