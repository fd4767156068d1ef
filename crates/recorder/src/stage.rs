//! Steps that are redacted before their job is known, so that they can wait on a disk.

use std::sync::Arc;

use evidence_bundle_format::schema::{EventData, IfSome, build};
use evidence_redact::Clues;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::draft::Draft;
use crate::memory::Memory;
use crate::redacted::{LABEL_BYTES, document};
use crate::shared::Shared;
use crate::{Error, ModelTurn, Payload, Recorder, ToolCall, ToolResult};

/// Digests, redacts and clips the steps of one run as a job would, and remembers its secrets.
pub struct Stage {
    shared: Arc<Shared>,
    memory: Memory,
}

/// What a [`Stage`] made of a step. It is safe to store, and goes into a later step of the same
/// type as the field `staged`. See [`Sender::with_staged_steps`](crate::Sender::with_staged_steps).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Staged(Box<RawValue>);

impl Recorder {
    /// A stage for one run.
    pub fn stage(&self) -> Stage {
        let memory = Memory::new(self.settings().max_event_bytes, &Clues::default());
        Stage { shared: Arc::clone(&self.shared), memory }
    }
}

impl Stage {
    /// A name or an id, redacted.
    pub fn name(&self, name: &str) -> String {
        self.shared.drafter.label(name).text
    }

    /// A message, such as an error, redacted.
    pub fn message(&mut self, message: &str) -> String {
        let redacted = self.shared.drafter.redactor.text(message, LABEL_BYTES);
        self.memory.seen.learn(redacted.clues());
        let masked = self.memory.seen.text(redacted.as_str(), redacted.clipped(), LABEL_BYTES);
        masked.as_ref().map_or(redacted.as_str(), |masked| masked.as_str()).to_owned()
    }

    /// The prompt of a `job.start`.
    pub fn prompt(&mut self, prompt: &str) -> Result<Staged, Error> {
        let mut clues = Clues::default();
        let kept = self.shared.drafter.prompt(prompt, &mut clues);
        self.memory.seen.learn(&clues);
        self.finish(build::JobStart::default().prompt(kept).into(), &[])
    }

    /// A `model.turn`. Without `has_text`, what the model said is recorded as not known.
    pub fn model_turn(&mut self, turn: &ModelTurn<'_>, has_text: bool) -> Result<Staged, Error> {
        let draft = self.shared.drafter.model_turn(turn);
        self.stage(draft, if has_text { &[] } else { &["text", "excerpt"] })
    }

    /// A `tool.call`. With [`Payload::None`], its arguments are recorded as not known.
    pub fn tool_call(&mut self, call: &ToolCall<'_>) -> Result<Staged, Error> {
        let draft = self.shared.drafter.tool_call(call)?;
        self.stage(draft, if matches!(call.args, Payload::None) { &["args"] } else { &[] })
    }

    /// A `tool.result`. With [`Payload::None`], the result is recorded as not known.
    pub fn tool_result(&mut self, result: &ToolResult<'_>) -> Result<Staged, Error> {
        let draft = self.shared.drafter.tool_result(result)?;
        self.stage(draft, if matches!(result.result, Payload::None) { &["result"] } else { &[] })
    }

    fn stage(&mut self, draft: Draft, absent: &[&str]) -> Result<Staged, Error> {
        let data = match draft {
            Draft::Turn(data, _, clues) => {
                self.memory.seen.learn(&clues);
                data.into()
            }
            Draft::Call(data, call, args) => {
                let args = self.memory.call(&call.id, args)?;
                data.args(args.kept).obscured(IfSome(args.obscured)).into()
            }
            Draft::Result(mut data, call, clues) => {
                self.memory.result(&call.id, &clues, &mut data);
                data
            }
            _ => return Err(Error::Json(serde::ser::Error::custom("this step cannot be staged"))),
        };
        self.finish(data, absent)
    }

    /// Leaves out each `absent` content, with its digest and length.
    fn finish(&self, mut data: EventData, absent: &[&str]) -> Result<Staged, Error> {
        self.memory.revise(&mut data);
        let mut json = data.json(Default::default());
        if !absent.is_empty() {
            let is_known = |name: &str| !absent.iter().any(|content| name.starts_with(content));
            json = build::Common::default()
                .with_stored(document(json.as_str())?.root(), is_known)
                .json();
        }
        Ok(Staged(RawValue::from_string(json.as_str().to_owned())?))
    }
}
