use std::collections::{BTreeMap, BTreeSet, HashMap};

use evidence_bundle_format::schema::{Content, JobEnd};
use evidence_bundle_format::{Body, Event, JobFacts, SnapshotFile};
use evidence_canonical_json::{Document, Text};

use crate::ending::{Ending, gaps_in_words};
use crate::{Call, Ruling, Summary, touched_paths, words};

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
    /// Every file touched.
    pub files: BTreeMap<Text, TouchedFile>,
    ending: Ending,
    job: JobFacts,
    steps: usize,
    /// The calls that await a result, as places in `calls`.
    pub(crate) open_calls: BTreeSet<usize>,
    open_by_id: HashMap<Option<Text>, usize>,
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

/// A file that was snapshotted, or that an editing tool was called on.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TouchedFile {
    /// The first step that names it.
    pub step: usize,
    /// Its first snapshot.
    pub snapshot: Option<SnapshotFile>,
    /// The editing calls that name it, as places in [`Account::calls`].
    calls: Vec<usize>,
}

impl Account {
    /// Takes in the log's next event.
    pub fn observe(&mut self, event: &Event<'_>) {
        use Body::*;
        self.summary.observe(event);
        self.job.observe(event);
        self.steps += 1;
        let (step, body) = (self.steps, event.body());
        match body {
            JobStart(start) => {
                self.model = words::model_name(start.provider(), start.model());
                self.prompt = Message::read(step, start.prompt());
            }
            UserTurn(turn) => self.follow_ups.extend(Message::read(step, turn.text())),
            ModelTurn(turn) => {
                self.last_reply = Message::read(step, turn.reply()).or(self.last_reply.take());
            }
            ToolCall(call) => self.open_call(Call::open(step, call), touched_paths(event)),
            ToolResult(result) => {
                if let Some(call) = self.close_call(&result.tool_call_id()) {
                    call.answer(result);
                }
            }
            Snapshot(snapshot) => {
                for file in snapshot.files() {
                    if let Some(path) = file.path.clone() {
                        self.touch(path).snapshot.get_or_insert(file);
                    }
                }
            }
            Permission(_) | Approval(_) | LoopGuard(_) => {
                self.decisions.extend(Ruling::read(step, body))
            }
            Body::JobEnd(_) => self.ending.0 = Document::parse(event.data.source().to_owned()).ok(),
            FileChange(_) | Redaction(_) | Audit(_) | Gap(_) | Truncated(_) | Unknown(_) => {}
        }
    }

    fn open_call(&mut self, call: Call, edited: Vec<Text>) {
        let place = self.calls.len();
        self.close_call(&call.id);
        self.open_by_id.insert(call.id.clone(), place);
        self.open_calls.insert(place);
        self.calls.push(call);
        edited.into_iter().for_each(|path| self.touch(path).calls.push(place));
    }

    fn close_call(&mut self, id: &Option<Text>) -> Option<&mut Call> {
        let place = self.open_by_id.remove(id)?;
        self.open_calls.remove(&place);
        let call = self.calls.get_mut(place)?;
        call.closed_at = Some(self.steps);
        Some(call)
    }

    fn touch(&mut self, path: Text) -> &mut TouchedFile {
        self.files.entry(path).or_insert(TouchedFile { step: self.steps, ..TouchedFile::default() })
    }

    /// Who ran, when and how it ended, each with a label. What the log lacks is left out.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let summary = &self.summary;
        let text = |text: &Option<Text>| text.as_ref().map(Text::to_string);
        words::present([
            ("Agent", text(&summary.agent)),
            ("Session", text(&summary.session_key)),
            ("Model", self.model.clone()),
            ("Status", text(&summary.status)),
            ("Started", text(&summary.started_at)),
            ("Ended", text(&summary.ended_at)),
        ])
    }

    /// How much the job did, each figure with a label. These words hold no recorded text.
    pub fn figures(&self) -> Vec<(&'static str, String)> {
        let summary = &self.summary;
        words::present([
            ("Duration", summary.duration_ms.map(words::duration)),
            ("Events", Some(words::number(summary.events))),
            ("Activity", Some(summary.tally.activity())),
            ("Files changed", Some(words::number(self.files.len() as u64))),
            ("Decisions", summary.tally.decisions().in_words()),
            ("Tokens", summary.tally.tokens()),
        ])
    }

    /// What the log itself says that it lacks, in sentences that hold no recorded text.
    pub fn gaps(&self) -> Option<String> {
        gaps_in_words(self.job.gaps, self.end())
    }

    /// What [`files`](Self::files) does and does not show.
    pub fn files_caveat(&self) -> &'static str {
        if self.files.is_empty() {
            "No snapshot was taken, and no call of write, edit or apply_patch names a file. \
             Other tools, such as a shell, may still have changed files."
        } else {
            "These files were snapshotted, or named in a call of write, edit or apply_patch. \
             Other tools, such as a shell, may have changed more."
        }
    }

    /// The job's end, if the log has one.
    pub fn end(&self) -> Option<JobEnd<'_>> {
        self.ending.view()
    }

    /// For each model, in words: its name, its input and output tokens, and their cost.
    pub fn cost_rows(&self) -> impl Iterator<Item = [String; 4]> {
        self.ending.cost_rows()
    }

    /// The job's cost in words, if it has ended and any of its models had a price.
    pub fn cost(&self) -> Option<String> {
        self.ending.cost()
    }

    /// How the editing calls on a file turned out: `2 ok, 1 failed`. `None` if no call names it.
    pub fn edits(&self, file: &TouchedFile) -> Option<String> {
        let mut outcomes = BTreeMap::new();
        for call in file.calls.iter().filter_map(|place| self.calls.get(*place)) {
            *outcomes.entry(call.outcome).or_default() += 1;
        }
        words::nonzero(outcomes.into_iter().map(|(outcome, count)| (count, outcome.name())))
    }
}

impl Message {
    fn read(step: usize, said: Content<'_>) -> Option<Self> {
        let text = said.stored().as_text().filter(|text| !text.is_empty())?;
        Some(Self { step, text, clipped: said.is_clipped() })
    }
}

impl TouchedFile {
    /// What the file was before the job touched it, in words that hold no recorded text.
    pub fn before(&self) -> String {
        let Some(file) = &self.snapshot else { return "no snapshot".to_owned() };
        let size = words::count(file.size.unwrap_or(0), "byte");
        match (file.hash, file.skipped.as_deref()) {
            (Some(hash), _) => format!("{size}, SHA-256 {:.12}…", hash.to_string()),
            (None, Some("too-large")) => format!("{size}, too large to keep"),
            (None, None) if !file.existed => "did not exist".to_owned(),
            (None, _) => "could not be read".to_owned(),
        }
    }
}
