//! One event in words, for any surface. Every text here has been made printable.

use std::borrow::Cow;

use evidence_bundle_format::{Event, EventKind, printable, printable_lines};
use evidence_canonical_json::{Kind, Value};

use crate::ending::model_name;
use crate::summary::{reply, tool_name};
use crate::words::{self, brief, count, plain};
use crate::{Decision, Outcome, arguments, touched_paths};

/// The fields that hold what was said or done. The others are bookkeeping.
const CONTENT_FIELDS: [&str; 10] = [
    "prompt",
    "reasoning",
    "text",
    "excerpt",
    "args",
    "result",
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

impl Tone {
    pub(crate) fn of(event: &Event<'_>) -> Self {
        let has_error = || !event.data.field("error").is_null();
        match event.kind {
            EventKind::ToolResult => Outcome::of_result(event.data).into(),
            EventKind::ModelTurn | EventKind::JobEnd if has_error() => Self::Error,
            EventKind::JobEnd if event.data.field("status").is_str("failed") => Self::Error,
            EventKind::Truncated => Self::Caution,
            EventKind::LoopGuard => Self::Denial,
            _ if event.is_denial() => Self::Denial,
            _ => Self::Routine,
        }
    }
}

impl From<Outcome> for Tone {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Succeeded => Self::Routine,
            Outcome::Failed => Self::Error,
            Outcome::Unknown | Outcome::Unanswered => Self::Caution,
        }
    }
}

impl Headline {
    /// Describes an event.
    pub fn of(event: &Event<'_>) -> Self {
        let (label, name, text) = headline(event);
        let [name, text] = [name, text].map(|text| printable(&text).into_owned());
        Self { label, name, text, tone: Tone::of(event) }
    }
}

fn headline(event: &Event<'_>) -> (&'static str, String, String) {
    let data = event.data;
    let first = |names: &[&str]| {
        let values = names.iter().map(|name| data.field(name)).filter(|value| !value.is_null());
        values.map(|value| brief(&plain(value))).find(|text| !text.is_empty())
    };
    let field = |name| first(&[name]).unwrap_or_default();
    let said = |name, length| {
        let length = data.field(length).as_u64().filter(|length| *length > 0);
        let digest_only = |length| format!("({}, kept as a digest)", count(length, "character"));
        first(&[name]).or_else(|| length.map(digest_only)).unwrap_or_default()
    };
    match event.kind {
        EventKind::JobStart => ("start", field("agent"), said("prompt", "promptChars")),
        EventKind::UserTurn => ("user", String::new(), said("text", "textChars")),
        EventKind::ModelTurn => {
            let text = reply(data).map(|text| brief(&text)).filter(|text| !text.is_empty());
            let silent = || format!("({} wrote no text)", model_name(data).unwrap_or("it".into()));
            ("model", String::new(), first(&["error"]).or(text).unwrap_or_else(silent))
        }
        EventKind::ToolCall => ("call", tool_name(data), arguments::gist(data)),
        EventKind::ToolResult => {
            let label = match Outcome::of_result(data) {
                Outcome::Succeeded => "result",
                Outcome::Failed => "failed",
                Outcome::Unknown | Outcome::Unanswered => "unknown",
            };
            (label, tool_name(data), first(&["error", "result"]).unwrap_or_default())
        }
        EventKind::Snapshot => {
            let paths: Vec<_> = touched_paths(event).iter().map(ToString::to_string).collect();
            ("snapshot", field("tool"), brief(&paths.join(", ")))
        }
        EventKind::Permission | EventKind::Approval | EventKind::LoopGuard => {
            let decision = Decision::read(0, event);
            let grounds = match decision.grounds.as_str() {
                "" => String::new(),
                grounds => format!(" ({grounds})"),
            };
            (decision.answer, decision.source.into(), brief(&(decision.subject + &grounds)))
        }
        EventKind::Redaction => ("masked", field("tool"), field("counts")),
        EventKind::Audit => {
            ("audit", field("action"), format!("entry {}, {}", field("seq"), field("outcome")))
        }
        EventKind::Truncated => ("cap", field("reason"), "Later events are not recorded.".into()),
        EventKind::JobEnd => {
            ("end", field("status"), first(&["error", "summary"]).unwrap_or_default())
        }
        _ => ("other", brief(&event.type_name), brief(data.source())),
    }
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
            if !CONTENT_FIELDS.contains(&&*name) {
                details.add_bookkeeping(&name, &plain(value));
            } else if value.members().next().is_some() {
                for (member, value) in arguments::telling_first(value) {
                    details.add_content(plain(member), value);
                }
            } else if !value.is_str("") {
                let clipped = event.data.field(&format!("{name}Clipped")).is_true();
                details.add_content(if clipped { name + " (clipped)" } else { name }, value);
            }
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
