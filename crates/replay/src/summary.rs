use std::collections::{BTreeMap, BTreeSet};

use evidence_bundle_format::schema::{JobEnd, JobStart, ToolResult};
use evidence_bundle_format::{Body, Decision, Event, Gaps, Timestamp};
use evidence_canonical_json::Text;
use evidence_verify::Digest;
use serde::Serialize;

use crate::files::Files;
use crate::pairing::{Answer, Pairing};
use crate::{Cost, Outcome, RecordedBy, Tally, words};

/// The status of a job whose log has no end.
pub(crate) const RUNNING: &str = "running";

/// A job in a few counts. It serializes as the `summary` of the commands and the HTTP API.
///
/// Everything but [`signed`](Self::signed) comes from the log, and nothing from the manifest.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// The job that the first event names.
    pub job_id: Option<Text>,
    /// Who ran.
    pub agent: Option<Text>,
    /// The session that the job belongs to.
    pub session_key: Option<Text>,
    /// The kind of job.
    pub kind: Option<Text>,
    /// On whose behalf it ran, as its host says.
    pub user: Option<Text>,
    /// How it was recorded. See [`RecordedBy`].
    pub source: Option<Text>,
    /// Who sent its steps to a server, such as `token:ID`.
    pub sender: Option<Text>,
    /// The tool server whose calls it records.
    pub server: Option<Text>,
    /// The commit that was checked out at its start.
    pub git_commit: Option<Text>,
    /// The git work tree in which every file that git does not ignore was watched.
    pub work_tree: Option<Text>,
    /// The job that started it, or that it continues.
    pub parent_job_id: Option<Text>,
    /// For a linked job that is read alone, the job whose run it is a part of.
    pub first_job_id: Option<Text>,
    /// The linked jobs in which the run went on past a cap.
    pub continued_in: Vec<Text>,
    /// How it ended, or `running`. `None` for an empty log.
    pub status: Option<Text>,
    /// When it started.
    pub started_at: Option<Text>,
    /// When it ended.
    pub ended_at: Option<Text>,
    /// The earliest time that its source reported. The two above are by the recorder's clock.
    pub first_reported_at: Option<Timestamp>,
    /// The latest.
    pub last_reported_at: Option<Timestamp>,
    /// How long it took, by the reported times if there are any. An interrupted job does not say.
    pub duration_ms: Option<u64>,
    /// The number of events.
    pub events: u64,
    /// Turns, calls, tokens and decisions.
    #[serde(flatten)]
    pub tally: Tally,
    /// What its tokens cost.
    pub cost: Cost,
    /// The files that the log shows were changed, each once.
    pub files_changed: BTreeSet<Text>,
    /// The number of calls of each tool.
    pub tools: BTreeMap<String, u64>,
    /// The audit entries that the log links.
    pub audit_seqs: Vec<u64>,
    /// The digest of the prompt.
    pub prompt_digest: Option<Digest>,
    /// The prompt's length in UTF-16 code units.
    pub prompt_chars: Option<u64>,
    /// The digest of the model's last reply.
    pub final_text_digest: Option<Digest>,
    /// As much of that reply as was recorded.
    pub final_text_excerpt: Option<Text>,
    /// The error that the job ended with.
    pub error: Option<Text>,
    /// What the log admits that it lacks.
    pub gaps: Gaps,
    /// Whether the job has a manifest. The log cannot tell, so the caller sets it.
    pub signed: bool,
    #[serde(skip)]
    pub(crate) pairing: Pairing,
    #[serde(skip)]
    pub(crate) files: Box<Files>,
    #[serde(skip)]
    reported_times: u64,
    /// Whether the end of a capped job has the totals of turns and calls.
    #[serde(skip)]
    end_has_totals: bool,
    /// Whether it has the totals of every kind of token.
    #[serde(skip)]
    end_has_tokens: bool,
}

/// How an event bears on the calls before it.
pub(crate) enum Bearing {
    None,
    Answers(Answer),
    /// It is a decision on this open call.
    Decides(usize),
}

impl Summary {
    /// Takes in the log's next event.
    pub fn observe(&mut self, event: &Event<'_>) {
        self.follow(event);
    }

    pub(crate) fn follow(&mut self, event: &Event<'_>) -> Bearing {
        if self.events == 0 {
            self.job_id = event.line.field("jobId").as_text();
            self.status = Some(RUNNING.into());
            self.started_at = event.line.field("ts").as_text();
        }
        self.events += 1;
        self.files.step += 1;
        self.files.just_settled.clear();
        self.gaps.observe(event);
        if let Some(at) = reported_at(event) {
            self.first_reported_at = self.first_reported_at.min(Some(at)).or(Some(at));
            self.last_reported_at = self.last_reported_at.max(Some(at));
            self.reported_times += 1;
        }
        let bearing = self.count(event);
        self.update_derived();
        bearing
    }

    fn count(&mut self, event: &Event<'_>) -> Bearing {
        use Body::*;
        let (tally, body) = (&mut self.tally, event.body());
        match body {
            // Only the first start counts. A later one opens a linked job of the same run.
            JobStart(start) if self.events == 1 => self.start(start),
            ModelTurn(turn) => {
                let usage = turn.usage().unwrap_or_default();
                tally.model_turns += 1;
                tally.model_errors += u64::from(crate::describe::turn_failed(turn));
                tally.unmetered_turns += u64::from(!usage.is_metered());
                tally.usage = tally.usage.plus(usage.with_total());
                self.cost.turn(turn);
                self.final_text_digest = turn.text().digest();
                self.final_text_excerpt = turn.reply().stored().as_text();
            }
            UserTurn(_) => tally.user_turns += 1,
            ToolCall(call) => {
                tally.tool_calls += 1;
                tally.obscured_calls += u64::from(call.is_obscured());
                *self.tools.entry(words::tool_name(call.name())).or_default() += 1;
                self.files.call(self.pairing.open(call, tally.model_turns), call);
            }
            ToolResult(result) => {
                return self.answer(result).map_or(Bearing::None, Bearing::Answers);
            }
            Snapshot(snapshot) => {
                let calls =
                    self.pairing.candidates(snapshot.tool_call_id(), snapshot.tool().as_ref());
                self.files.snapshot(snapshot, &event.job_id, &calls);
            }
            FileChange(change) => {
                let calls = self.pairing.candidates(change.tool_call_id(), change.tool().as_ref());
                self.files.change(change, &event.job_id, &calls);
            }
            Permission(it) => {
                tally.permissions.add(body.decision());
                let mut calls = self.pairing.candidates(None, it.tool().as_ref());
                if let Some(target) = it.target() {
                    calls.retain(|call| self.files.concerns(*call, &target));
                }
                return self.decide(body, &calls);
            }
            Approval(it) => {
                tally.approvals.add(body.decision());
                return self
                    .decide(body, &self.pairing.candidates(it.tool_call_id(), it.tool().as_ref()));
            }
            LoopGuard(_) => tally.loop_stops += 1,
            Audit(link) => self.audit_seqs.extend(link.seq()),
            Truncated(cap) => {
                tally.truncated = true;
                self.continued_in.extend(cap.continued_in());
            }
            Body::JobEnd(end) => self.end(end),
            Body::JobStart(_) | Redaction(_) | Gap(_) | Unknown(_) => {}
        }
        Bearing::None
    }

    fn start(&mut self, start: JobStart<'_>) {
        (self.agent, self.session_key) = (start.agent(), start.session_key());
        (self.kind, self.user, self.source) = (start.kind(), start.user(), start.source());
        (self.parent_job_id, self.first_job_id) = (start.parent_job_id(), start.first_job_id());
        self.started_at = start.started_at().or(self.started_at.take());
        (self.prompt_digest, self.prompt_chars) = (start.prompt().digest(), start.prompt().chars());
        (self.sender, self.server) = (start.sender(), start.server());
        self.files.workspace = start.workspace_dir();
        (self.git_commit, self.work_tree) = (start.git_commit(), start.work_tree());

        self.tally.hides_model = !self.recorded_by().sees_model;
        self.cost.start(start);
    }

    fn answer(&mut self, result: ToolResult<'_>) -> Option<Answer> {
        let (tally, outcome) = (&mut self.tally, Outcome::of_result(result));
        tally.tool_errors += u64::from(outcome == Outcome::Failed);
        tally.tool_outcomes_unknown += u64::from(outcome == Outcome::Unknown);
        let answer = self.pairing.answer(result, outcome)?;
        if !answer.is_exact() {
            tally.unpaired_calls += 1;
        }
        if let Some((calls, outcome)) = &answer.settled {
            if *outcome != Outcome::Unpaired && !answer.is_exact() {
                tally.unpaired_calls = tally.unpaired_calls.saturating_sub(calls.len() as u64);
            }
            let text = answer.is_exact().then(|| result.result().stored());
            calls.iter().for_each(|call| self.files.settle(*call, *outcome, text));
        }
        Some(answer)
    }

    fn decide(&mut self, body: Body<'_>, calls: &[usize]) -> Bearing {
        self.tally.unclear_decisions += u64::from(body.decision().is_none());
        let Some(call) = only(calls) else { return Bearing::None };
        self.files.decide(call, body.decision() == Some(Decision::Deny));
        Bearing::Decides(call)
    }

    fn end(&mut self, end: JobEnd<'_>) {
        self.status = Some(end.status().unwrap_or_else(|| "unknown".into()));
        (self.ended_at, self.error) = (end.ended_at(), end.error().as_text());
        let reported = self.first_reported_at.zip(self.last_reported_at);
        self.duration_ms = match reported.filter(|_| self.reported_times > 1 && !end.interrupted())
        {
            Some((first, last)) => Some(last.millis().abs_diff(first.millis())),
            None => words::whole_millis(end.duration_ms()),
        };
        let (tally, is_capped) = (&mut self.tally, self.gaps.is_truncated());
        let is_unseen = tally.hides_model || self.first_job_id.is_some();
        self.cost.end(end.cost(), is_capped, self.gaps.has_unknown_steps() || is_unseen);
        if is_capped {
            tally.dropped_denials = end.dropped().and_then(|it| it.denials()).unwrap_or(0);
            tally.model_turns = tally.model_turns.max(end.steps().unwrap_or(0));
            tally.tool_calls = tally.tool_calls.max(end.tool_calls().unwrap_or(0));
            (tally.usage, tally.unmetered_turns) = self.cost.usage();
            self.end_has_totals = end.steps().and(end.tool_calls()).is_some();
            self.end_has_tokens = end.cost().and_then(|cost| cost.complete()).is_some();
        }
    }

    /// Updates the figures that follow from others, and the flags that mark a figure as incomplete.
    fn update_derived(&mut self) {
        let tally = &mut self.tally;
        let (is_capped, lacks_steps) = (self.gaps.is_truncated(), self.gaps.has_unknown_steps());
        tally.unanswered_calls = self.pairing.open.len() as u64;
        tally.counts_incomplete = is_capped || lacks_steps;
        tally.lacks_totals = lacks_steps || (is_capped && !self.end_has_totals);
        tally.usage_incomplete = lacks_steps
            || (is_capped && !self.end_has_tokens)
            || tally.unmetered_turns > 0
            || tally.hides_model;
        tally.may_have_changed_more = tally.counts_incomplete || self.files.may_have_changed_more();
        for (name, is_changed) in self.files.flipped.drain(..) {
            _ = if is_changed {
                self.files_changed.insert(name)
            } else {
                self.files_changed.remove(&name)
            };
        }
    }

    /// How the job was recorded, and what that cannot see.
    pub fn recorded_by(&self) -> RecordedBy {
        RecordedBy::named(self.source.as_deref())
    }

    /// The number of files changed as a figure: `3`, `at least 3` or `not known`.
    pub fn files_in_words(&self) -> String {
        match (self.files_changed.len() as u64, self.tally.may_have_changed_more) {
            (0, true) => "not known".to_owned(),
            (count, more) => words::at_least(more, words::number(count)),
        }
    }

    /// The cost in words. A currency is recorded text.
    pub fn cost_in_words(&self) -> String {
        match &self.first_job_id {
            Some(_) => "counted in the run's first job".to_owned(),
            None if self.ended_at.is_none() && self.status.as_deref() == Some(RUNNING) => {
                "not known until the job ends".to_owned()
            }
            None if self.tally.hides_model && self.tally.model_turns == 0 => {
                "not known (this source does not see the model)".to_owned()
            }
            None => self.cost.in_words(),
        }
    }

    /// The same summary, of a job whose recorder is known to be gone. The log cannot tell that.
    #[must_use]
    pub fn abandoned(mut self) -> Self {
        if self.status.as_deref() == Some(RUNNING) {
            self.status = Some("interrupted".into());
            self.gaps.interrupted = true;
            self.update_derived();
        }
        self
    }

    /// The same summary, with [`signed`](Self::signed) set.
    #[must_use]
    pub fn signed(self, signed: bool) -> Self {
        Self { signed, ..self }
    }
}

/// The call, if there is exactly one.
pub(crate) fn only(calls: &[usize]) -> Option<usize> {
    calls.first().copied().filter(|_| calls.len() == 1)
}

/// The time that an event's source gave for it.
pub(crate) fn reported_at(event: &Event<'_>) -> Option<Timestamp> {
    event.common().at()?.parse().ok()
}
