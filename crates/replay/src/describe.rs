//! One event in words, for any surface. Every text here has been made printable.

use std::borrow::Cow;

use evidence_bundle_format::schema::{self, Content};
use evidence_bundle_format::{Body, Event, SnapshotFile, printable, printable_lines};
use evidence_canonical_json::{Kind, Text, Value};

use crate::words::{self, brief, count, model_name, not_sent, plain, tool_name};
use crate::{Outcome, Ruling, arguments};

/// The fields that hold what was said or done. The others are bookkeeping.
const CONTENT_FIELDS: [&str; 12] = [
    "prompt",
    "reasoning",
    "text",
    "excerpt",
    "args",
    "result",
    "rest",
    "answer",
    "target",
    "reason",
    "summary",
    "error",
];

/// Whether an event calls for attention.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    /// It does not.
    Routine,
    /// Something is not known: a call's outcome, or what came after a cap.
    Caution,
    /// A call, a turn or the job failed.
    Error,
    /// A policy, a person or the loop guard said no.
    Denial,
}

/// The part of a job that an event belongs to, by which surfaces group and filter events.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    /// What the user said.
    User,
    /// What the model said.
    Model,
    /// A tool call.
    Call,
    /// Its result.
    Result,
    /// A decision of a policy, a person or the loop guard.
    Policy,
    /// The end of the log.
    End,
    /// Bookkeeping.
    Other,
}

/// An event on one line.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Headline {
    /// What sort of event it is, in a word: `model`, `call`, `failed`, `denied`.
    pub label: &'static str,
    /// The tool, agent or status that it is about. May be empty.
    pub name: String,
    /// The start of what it says. May be empty.
    pub text: String,
    /// Whether it calls for attention.
    pub tone: Tone,
}

/// All of an event's data, without the nulls.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Details {
    /// The names and texts of what was said or done. A text may have several lines.
    pub content: Vec<(String, String)>,
    /// The names and one-line values of the rest: ids, digests, sizes.
    pub bookkeeping: Vec<(String, String)>,
}

pub(crate) fn turn_failed(turn: schema::ModelTurn<'_>) -> bool {
    let error = turn.error();
    !(error.is_null() || error.is_str("")) || turn.stop_reason().as_deref() == Some("error")
}

/// What an event is about, and whether it calls for attention.
pub(crate) fn classify(event: &Event<'_>) -> (Topic, Tone) {
    use Body::*;
    let tone_if = |holds, tone| if holds { tone } else { Tone::Routine };
    match event.body() {
        JobStart(start) if start.first_job_id().is_some() => (Topic::Other, Tone::Routine),
        JobStart(_) | UserTurn(_) => (Topic::User, Tone::Routine),
        ModelTurn(turn) => (Topic::Model, tone_if(turn_failed(turn), Tone::Error)),
        ToolCall(_) => (Topic::Call, Tone::Routine),
        ToolResult(result) => (Topic::Result, Outcome::of_result(result).into()),
        body @ (Permission(_) | Approval(_)) if body.decision().is_none() => {
            (Topic::Policy, Tone::Caution)
        }
        Permission(_) | Approval(_) => (Topic::Policy, tone_if(event.is_denial(), Tone::Denial)),
        LoopGuard(_) => (Topic::Policy, Tone::Denial),
        Gap(_) => (Topic::Other, Tone::Caution),
        Snapshot(snapshot) if snapshot.read_late() => (Topic::Other, Tone::Caution),
        Truncated(cap) if cap.continued_in().is_some() => (Topic::Other, Tone::Routine),
        Truncated(_) => (Topic::End, Tone::Caution),
        JobEnd(end) => {
            let failed = !end.error().is_null() || end.status().as_deref() == Some("failed");
            (Topic::End, tone_if(failed, Tone::Error))
        }
        Snapshot(_) | FileChange(_) | Redaction(_) | Audit(_) | Unknown(_) => {
            (Topic::Other, Tone::Routine)
        }
    }
}

impl From<Outcome> for Tone {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Succeeded => Self::Routine,
            Outcome::Failed => Self::Error,
            Outcome::Unknown | Outcome::Unanswered | Outcome::Unpaired => Self::Caution,
        }
    }
}

impl Headline {
    /// Describes an event.
    pub fn of(event: &Event<'_>) -> Self {
        let (label, name, text) = headline(event);
        let [name, text] = [name, text].map(|text| printable(&text).into_owned());
        Self { label, name, text, tone: classify(event).1 }
    }
}

fn headline(event: &Event<'_>) -> (&'static str, String, String) {
    use Body::*;
    let short = |text: Option<Text>| brief(&text.unwrap_or_default());
    let start_of = |value: Value<'_>| {
        Some(brief(&plain(value))).filter(|text| !text.is_empty() && !value.is_null())
    };
    let said = |what, content: Content<'_>| {
        let digest_only = |length| format!("({}, kept as a digest)", count(length, "character"));
        let length = content.chars().filter(|length| *length > 0);
        let text = start_of(content.stored()).or_else(|| length.map(digest_only));
        text.or_else(|| not_sent(what, content)).unwrap_or_default()
    };
    match event.body() {
        JobStart(start) => match start.first_job_id() {
            Some(first) => ("linked", brief(&event.job_id), format!("It continues job {first}.")),
            None => ("start", short(start.agent()), said("prompt", start.prompt())),
        },
        UserTurn(turn) => ("user", String::new(), said("text", turn.text())),
        ModelTurn(turn) => {
            let model = || model_name(turn.provider(), turn.model()).unwrap_or("it".into());
            let text = start_of(turn.error()).or_else(|| start_of(turn.reply().stored()));
            let text = text.or_else(|| not_sent("reply", turn.text()));
            ("model", String::new(), text.unwrap_or_else(|| format!("({} wrote no text)", model())))
        }
        ToolCall(call) => ("call", tool_name(call.name()), arguments::gist(call)),
        ToolResult(result) => {
            let label = match Outcome::of_result(result) {
                Outcome::Succeeded => "result",
                Outcome::Failed => "failed",
                Outcome::Unknown | Outcome::Unanswered | Outcome::Unpaired => "unknown",
            };
            let text = start_of(result.error()).or_else(|| start_of(result.result().stored()));
            let text = text.or_else(|| not_sent("result", result.result()));
            (label, tool_name(result.name()), text.unwrap_or_default())
        }
        Snapshot(snapshot) => {
            let late =
                if snapshot.read_late() { "(read late, perhaps after the edit) " } else { "" };
            ("snapshot", short(snapshot.tool()), format!("{late}{}", paths(snapshot.files())))
        }
        FileChange(change) => {
            let is_same = |(before, after): (SnapshotFile, SnapshotFile)| {
                before == after && after.skipped.is_none()
            };
            let same = change.before().into_iter().zip(change.after()).all(is_same);
            let note = if same { "(unchanged) " } else { "" };
            ("files", short(change.tool()), format!("{note}{}", paths(change.after())))
        }
        body @ (Permission(_) | Approval(_) | LoopGuard(_)) => {
            let Some(ruling) = Ruling::read(0, body) else { return Default::default() };
            (ruling.answer, ruling.source.into(), ruling.on_one_line())
        }
        Redaction(masks) => {
            ("masked", short(masks.tool()), start_of(masks.counts()).unwrap_or_default())
        }
        Audit(link) => {
            let seq = link.seq().map(|seq| seq.to_string()).unwrap_or_default();
            ("audit", short(link.action()), format!("entry {seq}, {}", short(link.outcome())))
        }
        Gap(gap) => {
            let steps = gap.count().map(|steps| count(steps, "step"));
            ("gap", steps.unwrap_or_default(), short(gap.reason()))
        }
        Truncated(cap) => {
            let next = cap.continued_in().map(|job| format!("The run goes on in job {job}."));
            ("cap", short(cap.reason()), next.unwrap_or("Later events are not recorded.".into()))
        }
        JobEnd(end) => {
            let text = start_of(end.error()).unwrap_or_else(|| short(end.summary()));
            ("end", short(end.status()), text)
        }
        Unknown(data) => ("other", brief(&event.type_name), brief(data.source())),
    }
}

fn paths(files: Vec<SnapshotFile>) -> String {
    brief(&Vec::from_iter(files.iter().filter_map(|file| file.path.as_deref())).join(", "))
}

impl Details {
    /// Lays out an event.
    pub fn of(event: &Event<'_>) -> Self {
        let mut details = Self::default();
        if event.data.kind() != Kind::Object {
            details.add_content("data".into(), event.data);
        }
        for (name, value) in event.data.members().filter(|(_, value)| !value.is_null()) {
            let name = plain(name);
            let is_clipped = || event.data.field(&format!("{name}Clipped")).is_true();
            if !CONTENT_FIELDS.contains(&&*name) {
                details.add_bookkeeping(&name, &plain(value));
            } else if value.members().next().is_some() {
                for (member, value) in arguments::telling_first(value) {
                    details.add_content(plain(member), value);
                }
                if is_clipped() {
                    details.content.push((
                        format!("{name} (clipped)"),
                        "Parts were cut to fit the log.".into(),
                    ));
                }
            } else if !value.is_str("") {
                let note = if is_clipped() { " (clipped)" } else { "" };
                details.add_content(format!("{name}{note}").into(), value);
            }
        }
        if matches!(event.body(), Body::Snapshot(snapshot) if snapshot.read_late()) {
            let warning = "The sender did not wait, so these may not be the earlier contents.";
            details.content.push(("read late".into(), warning.into()));
        }
        details.add_bookkeeping("recorded", &format!("{} at {}", event.type_name, event.ts));
        details.add_bookkeeping("hash", &event.hash.to_string());
        details
    }

    fn add_content(&mut self, name: Cow<'_, str>, value: Value<'_>) {
        let text = words::plain(value);
        self.content.push((printable(&name).into(), printable_lines(&text).into()));
    }

    fn add_bookkeeping(&mut self, name: &str, text: &str) {
        self.bookkeeping.push((printable(name).into(), printable(text).into()));
    }
}
