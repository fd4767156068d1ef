use std::collections::{BTreeMap, HashMap, HashSet};

use evidence_bundle_format::schema::{Content, FileChange, JobEnd, ToolResult};
use evidence_bundle_format::{Body, Event};
use evidence_canonical_json::{Document, Text};

use crate::approvals::{Approvals, Clue};
use crate::clearance::{self, Clearances, Moment};
use crate::ending::{Ending, gaps_in_words};
use crate::pairing::Answer;
use crate::summary::{Bearing, only};
use crate::{Call, Outcome, Ruling, Summary, TouchedFile, words};

/// What a job did, without the bulk of its log: the prompt, each call, decision and file, the end.
///
/// Steps count events from 1. All texts are recorded ones, and so untrusted.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Account {
    /// The counts.
    pub summary: Summary,
    /// The model that the job started with, as `provider/model`.
    pub model: Option<String>,
    /// The prompt, if its text was recorded.
    pub prompt: Option<Message>,
    /// The user's later messages whose text was recorded.
    pub follow_ups: Vec<Message>,
    /// The model's last reply that had any text.
    pub last_reply: Option<Message>,
    /// Every tool call.
    pub calls: Vec<Call>,
    /// Every permission, approval and loop stop.
    pub decisions: Vec<Ruling>,
    /// The step and the tool of each result whose call the log lacks.
    pub stray_results: Vec<(usize, Option<Text>)>,
    ending: Ending,
    approvals: Approvals,
    clearances: Clearances,
    /// The call that made the changes of each step.
    pub(crate) authors: HashMap<usize, usize>,
    /// The calls that were open together with another of their id.
    shared_ids: HashSet<usize>,
    steps: usize,
    last_cap: Option<usize>,
}

/// Something that the user or the model said.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// Its step.
    pub step: usize,
    /// Its text, redacted.
    pub text: Text,
    /// Whether that is only the start.
    pub clipped: bool,
}

impl Account {
    /// Takes in the log's next event.
    pub fn observe(&mut self, event: &Event<'_>) {
        use Body::*;
        let bearing = self.summary.follow(event);
        self.steps += 1;
        let (step, turn, body) = (self.steps, self.summary.tally.model_turns, event.body());
        match body {
            JobStart(start) if step == 1 => {
                self.model = words::model_name(start.provider(), start.model());
                self.prompt = Message::read(step, start.prompt());
            }
            UserTurn(turn) => self.follow_ups.extend(Message::read(step, turn.text())),
            ModelTurn(turn) => {
                self.last_reply = Message::read(step, turn.reply()).or(self.last_reply.take());
            }
            ToolCall(call) => {
                let mut call = Call::open(step, call);
                let open = self.summary.files.open.get(&self.calls.len());
                open.into_iter().for_each(|open| open.describe(&mut call));
                let is_id_reused = self.newest_with_id(call.id.clone()).is_some();
                self.clearances.call(&mut call, turn, is_id_reused);
                self.calls.push(call);
                self.approvals.call(&self.calls, &mut self.decisions);
            }
            ToolResult(result) => {
                if let Bearing::Answers(answer) = bearing {
                    self.answer(&answer, event, result);
                } else if !self.is_repeated(result) {
                    self.stray_results.push((step, result.name()));
                }
            }
            Permission(_) | LoopGuard(_) => {
                self.decisions.extend(Ruling::read(step, body));
                if let Bearing::Decides(call) = bearing
                    && self.calls[call].outcome == Outcome::Unanswered
                {
                    self.calls[call].clearance.decide(step, body.decision());
                }
            }
            Approval(approval) => {
                self.decisions.extend(Ruling::read(step, body));
                let open = if let Bearing::Decides(call) = bearing { Some(call) } else { None };
                self.approvals.approval(approval, open, &self.calls, &mut self.decisions);
                let open = self.open_calls(approval.tool_call_id(), approval.tool());
                let (newest, now) = (|clue: &_| self.approvals.newest(clue), Moment { step, turn });
                self.clearances.approval((event, approval), now, open, newest, &mut self.calls);
            }
            FileChange(change) => self.authors.extend(self.author(change).map(|call| (step, call))),
            Truncated(_) => self.last_cap = Some(step),
            Body::JobEnd(_) => self.ending.0 = Document::parse(event.data.source().to_owned()).ok(),
            JobStart(_) | Snapshot(_) | Redaction(_) | Audit(_) | Gap(_) | Unknown(_) => {}
        }
    }

    fn open_calls(&self, id: Option<Text>, tool: Option<Text>) -> Vec<usize> {
        self.summary.pairing.candidates(id, tool.as_ref())
    }

    fn newest_with_id(&self, id: Option<Text>) -> Option<&Call> {
        Some(&self.calls[self.approvals.newest(&Clue::Id(id?))?])
    }

    /// Whether a result that no call awaits can be a second one of the call that had its id.
    fn is_repeated(&self, result: ToolResult<'_>) -> bool {
        self.newest_with_id(result.tool_call_id()).is_some_and(|call| {
            result.name().is_none_or(|tool| words::tool_name(Some(tool)) == call.name)
                && (call.outcome != Outcome::Failed || Outcome::of_result(result) == call.outcome)
        })
    }

    /// The call that a change names, unless others share its id.
    fn author(&self, change: FileChange<'_>) -> Option<usize> {
        let id = change.tool_call_id()?;
        match &self.open_calls(Some(id.clone()), change.tool())[..] {
            [] => {
                self.approvals.newest(&Clue::Id(id)).filter(|call| !self.shared_ids.contains(call))
            }
            open => only(open),
        }
    }

    fn answer(&mut self, answer: &Answer, event: &Event<'_>, result: ToolResult<'_>) {
        let tool = self.calls[answer.closed].name.as_str().into();
        let open = || self.summary.pairing.candidates(None, Some(&tool));
        clearance::close(event, answer.closed, open, &mut self.calls);
        for (call, settled) in &self.summary.files.just_settled {
            settled.describe(&mut self.calls[*call]);
        }
        self.shared_ids.extend(&answer.doubted);
        self.calls[answer.closed].closed_at = Some(self.steps);
        if answer.is_exact() {
            self.calls[answer.closed].answer(result);
        }
        answer.doubted.iter().for_each(|call| self.calls[*call].outcome = Outcome::Unpaired);
        if let Some((calls, outcome)) = &answer.settled {
            calls.iter().for_each(|call| self.calls[*call].outcome = *outcome);
        }
    }

    /// The call that a step made.
    pub fn call_at(&self, step: usize) -> Option<&Call> {
        self.calls.get(self.calls.binary_search_by_key(&step, |call| call.step).ok()?)
    }

    /// Every file that was read for an edit or named in one, whether or not it changed.
    pub fn files(&self) -> &BTreeMap<Text, TouchedFile> {
        &self.summary.files.by_name
    }

    /// The file that a path names, however it is spelt, and its name in [`files`](Self::files).
    pub fn file(&self, path: &str) -> Option<(&Text, &TouchedFile)> {
        self.files().get_key_value(self.summary.files.find(path)?)
    }

    /// Where the job's relative paths start.
    pub fn workspace(&self) -> Option<&str> {
        self.summary.files.workspace.as_deref()
    }

    /// Who ran, when and how it ended, each with a label. What the log lacks is left out.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let summary = &self.summary;
        let text = |text: &Option<Text>| text.as_ref().map(Text::to_string);
        let (source, is_part) = (summary.recorded_by(), summary.first_job_id.is_some());
        let reported = summary.first_reported_at.zip(summary.last_reported_at);
        let part =
            |first| format!("the run of job {first}; the figures here are this part's alone");
        let watched = |tree| format!("{tree}, but not its ignored files or other folders");
        words::present([
            ("Part of", summary.first_job_id.as_ref().map(part)),
            ("Agent", text(&summary.agent)),
            ("User", text(&summary.user)),
            ("Session", text(&summary.session_key)),
            ("Model", self.model.clone()),
            ("Status", text(&summary.status)),
            ("Started", text(&summary.started_at)),
            ("Ended", text(&summary.ended_at)),
            ("Reported times", reported.map(|(first, last)| format!("{first} to {last}"))),
            (if is_part { "Continues" } else { "Parent" }, text(&summary.parent_job_id)),
            ("Continued in", words::some_of(summary.continued_in.iter())),
            ("Recorded by", Some(source.description.to_owned())),
            ("Sent by", text(&summary.sender)),
            ("Server", text(&summary.server)),
            ("Git commit", text(&summary.git_commit)),
            ("Watched", summary.work_tree.as_ref().map(watched)),
            ("Cannot see", Some(source.cannot_see.to_owned())),
        ])
    }

    /// How much the job did, each figure with a label. These words hold no recorded text.
    pub fn figures(&self) -> Vec<(&'static str, String)> {
        let summary = &self.summary;
        words::present([
            ("Duration", summary.duration_ms.map(words::duration)),
            ("Events", Some(words::number(summary.events))),
            ("Activity", Some(summary.tally.activity())),
            ("Files changed", Some(summary.files_in_words())),
            ("Decisions", summary.tally.decisions_in_words()),
            ("Tokens", summary.tally.tokens()),
        ])
    }

    /// What the log itself says that it lacks, in sentences that hold no recorded text.
    pub fn gaps(&self) -> Option<String> {
        let gaps = self.summary.gaps;
        gaps_in_words(gaps, gaps.truncated_at.and(self.last_cap), self.end())
    }

    /// What [`files`](Self::files) does and does not show.
    pub fn files_caveat(&self) -> &'static str {
        match (self.files().is_empty(), self.summary.tally.may_have_changed_more) {
            (true, false) => "No recorded call edits a file.",
            (false, false) => "No recorded call could have changed a file that is not listed.",
            (true, true) => {
                "No edit names a file, but files may have changed: a call such as a shell's was \
                 not observed, or steps are missing."
            }
            (false, true) => {
                "More files may have changed: a call such as a shell's was not observed, or steps \
                 are missing."
            }
        }
    }

    /// The job's end, if the log has one.
    pub fn end(&self) -> Option<JobEnd<'_>> {
        self.ending.view()
    }
}

impl Message {
    fn read(step: usize, said: Content<'_>) -> Option<Self> {
        let text = said.stored().as_text().filter(|text| !text.is_empty())?;
        Some(Self { step, text, clipped: said.is_clipped() })
    }
}
