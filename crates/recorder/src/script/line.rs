//! One line of a script: what any step may have, and what is wrong with it.

use evidence_bundle_format::{EventKind, JobId, Timestamp};
use evidence_canonical_json::{Kind, Parser, Value};
use evidence_hash_chain::Digest;

use super::BadLine;
use super::fields::Fields;
use super::step::StepReader;
use crate::draft::{Drafter, StartDraft};
use crate::intake::Step;
use crate::log::Sent;

/// Scripts that were joined with `cat` have one at the start of each.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) struct Line {
    pub(super) action: Action,
    /// The job that it names.
    pub(super) job: Option<JobId>,
    pub(super) sent: Sent,
    pub(super) mistyped: Option<BadLine>,
    pub(super) remarks: Vec<Remark>,
}

pub(super) enum Action {
    Blank,
    /// Not even its job is known.
    Unreadable(BadLine),
    Start(Result<Box<StartDraft>, BadLine>),
    Step(Result<Step, BadLine>),
}

/// A word of the sender's that is not known, redacted.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Remark {
    Field(String),
    Decision(String),
}

impl From<Action> for Line {
    fn from(action: Action) -> Self {
        Self { action, job: None, sent: Sent::default(), mistyped: None, remarks: Vec::new() }
    }
}

impl Line {
    /// `line` is `None` if it was too long to keep.
    pub(super) fn read(drafter: &Drafter, parser: &mut Parser, line: Option<&[u8]>) -> Self {
        let Some(line) = line else { return Action::Unreadable(BadLine::TooLong).into() };
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        if line.trim_ascii().is_empty() {
            return Action::Blank.into();
        }
        let read = parser.parse_bytes(line).map_err(BadLine::Json);
        read.and_then(|step| Self::of_json(drafter, step)).unwrap_or_else(|problem| {
            match looks_like_start(line) {
                true => Action::Start(Err(problem)).into(),
                false => Action::Unreadable(problem).into(),
            }
        })
    }

    fn of_json(drafter: &Drafter, step: Value<'_>) -> Result<Self, BadLine> {
        let mut fields = Fields::of(step);
        // Without its id, the step could go to another job.
        let job = match fields.any("jobId").is_null() {
            true => None,
            false => Some(fields.text("jobId")?.parse::<JobId>()?),
        };
        let at = fields.optional_as("at", "a time such as 2027-01-02T03:04:05Z", |time| {
            time.as_str()?.parse().ok().filter(|time: &Timestamp| time.millis() > 0)
        });
        let step = fields.optional_as("stepId", "a string or a number", |id| match id.kind() {
            Kind::String => Some(Digest::of(id.canonical())),
            Kind::Number => Some(Digest::of(id.source())),
            _ => None,
        });
        let mut reader = StepReader::new(drafter, fields);
        let action = match reader.fields.text("type") {
            Ok(name) if name == EventKind::JobStart.name() => {
                Action::Start(reader.start(job.clone()))
            }
            name => Action::Step(name.and_then(|name| reader.step(&name))),
        };
        let is_sound = matches!(action, Action::Start(Ok(_)) | Action::Step(Ok(_)));
        let (mistyped, remarks) = if is_sound { reader.flaws() } else { Default::default() };
        Ok(Self { action, job, sent: Sent { at, step }, mistyped, remarks })
    }
}

/// Whether the first `type` in a line that cannot be read says `job.start`.
fn looks_like_start(line: &[u8]) -> bool {
    const KEY: &[u8] = b"\"type\"";
    let value = memchr::memmem::find(line, KEY)
        .and_then(|at| line[at + KEY.len()..].trim_ascii_start().strip_prefix(b":"));
    value.is_some_and(|value| value.trim_ascii_start().starts_with(b"\"job.start\""))
}
