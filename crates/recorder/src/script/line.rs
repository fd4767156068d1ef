//! One line of a script: what any step may have, and what is wrong with it.

use std::collections::HashSet;

use evidence_bundle_format::{EventKind, JobId, Timestamp};
use evidence_canonical_json::{Parser, Value};

use super::BadLine;
use super::fields::Fields;
use super::step::{Reader, Remark, StepReader};
use crate::draft::{Draft, StartDraft};
use crate::files::Timing;
use crate::history;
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

impl From<Action> for Line {
    fn from(action: Action) -> Self {
        Self { action, job: None, sent: Sent::default(), mistyped: None, remarks: Vec::new() }
    }
}

impl Reader<'_> {
    /// `line` is `None` if it was too long to keep.
    pub(super) fn line(self, parser: &mut Parser, line: Option<&[u8]>) -> Line {
        let Some(line) = line else { return Action::Unreadable(BadLine::TooLong).into() };
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        if line.trim_ascii().is_empty() {
            return Action::Blank.into();
        }
        let read = parser.parse_bytes(line).map_err(BadLine::Json);
        read.and_then(|step| self.of_json(step)).unwrap_or_else(|problem| {
            match looks_like_start(line) {
                true => Action::Start(Err(problem)).into(),
                false => Action::Unreadable(problem).into(),
            }
        })
    }

    fn of_json(self, step: Value<'_>) -> Result<Line, BadLine> {
        let mut fields = Fields::of(step);
        // Without its id, the step could go to another job.
        let job = match fields.any("jobId").is_null() {
            true => None,
            false => Some(fields.text("jobId")?.parse::<JobId>()?),
        };
        let at = fields.optional_as("at", "a time such as 2027-01-02T03:04:05Z", |time| {
            time.as_str()?.parse().ok().filter(|time: &Timestamp| time.millis() > 0)
        });
        let step = fields.optional_as("stepId", "a string or a number", history::step_digest);
        let mut reader = StepReader::new(self, fields);
        let action = match reader.fields.text("type") {
            Ok(name) if name == EventKind::JobStart.name() => {
                Action::Start(reader.start(job.clone()))
            }
            name => Action::Step(name.and_then(|name| reader.step(&name))),
        };
        let is_sound = matches!(action, Action::Start(Ok(_)) | Action::Step(Ok(_)));
        let (mistyped, remarks) = if is_sound { reader.flaws() } else { Default::default() };
        Ok(Line { action, job, sent: Sent { at, step }, mistyped, remarks })
    }
}

/// Whether the first `type` in a line that cannot be read says `job.start`.
fn looks_like_start(line: &[u8]) -> bool {
    const KEY: &[u8] = b"\"type\"";
    let value = memchr::memmem::find(line, KEY)
        .and_then(|at| line[at + KEY.len()..].trim_ascii_start().strip_prefix(b":"));
    value.is_some_and(|value| value.trim_ascii_start().starts_with(b"\"job.start\""))
}

/// Marks the snapshots that were read before their edit. If the tool's result or the job's end
/// arrived together with a snapshot, the sender did not wait, and that snapshot stays late.
pub(super) fn trust_awaited_snapshots(lines: &mut [Line]) {
    let mut later = HashSet::new();
    for Line { action, job, .. } in lines.iter_mut().rev() {
        match action {
            Action::Step(Ok(Step::End(_))) => _ = later.insert((job.clone(), None)),
            Action::Step(Ok(Step::Event(Draft::Result(_, call, _)))) => {
                later.insert((job.clone(), Some(call.tool.to_ascii_lowercase())));
            }
            Action::Step(Ok(Step::Snapshot(snapshot))) => {
                let tools = [None, Some(snapshot.tool.to_ascii_lowercase())];
                if !tools.into_iter().any(|tool| later.contains(&(job.clone(), tool))) {
                    snapshot.timing = Timing::BeforeEdit;
                }
            }
            _ => {}
        }
    }
}
