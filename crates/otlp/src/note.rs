//! All that is kept of a span until its run is recorded. Every text in it has been redacted.

use evidence_recorder::Staged;
use serde::{Deserialize, Serialize};

/// A span's id, which is unique within its trace.
pub(crate) type SpanId = u64;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// An agent's run, or a workflow of agents.
    Agent,
    /// A sequence of steps, which is a run only if it holds a turn or a call.
    Chain,
    Model,
    Tool,
    #[default]
    Other,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Parent {
    #[default]
    None,
    /// It is in another process, whose spans may never come here.
    Remote,
    Span(SpanId),
}

/// A number of turns and calls.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Work {
    pub(crate) turns: usize,
    pub(crate) calls: usize,
}

impl Work {
    pub(crate) fn of<'a>(notes: impl Iterator<Item = &'a Note> + Clone) -> Self {
        let [turns, calls] = [Role::Model, Role::Tool]
            .map(|role| notes.clone().filter(|note| note.role == role).count());
        Self { turns, calls }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Note {
    pub(crate) id: SpanId,
    pub(crate) parent: Parent,
    pub(crate) role: Role,
    /// In nanoseconds since 1970, as is `end`.
    pub(crate) start: u64,
    pub(crate) end: u64,
    pub(crate) agent: Option<String>,
    /// The name of its workflow, chain or tool.
    pub(crate) name: Option<String>,
    pub(crate) service: Option<String>,
    pub(crate) session: Option<String>,
    pub(crate) user: Option<String>,
    /// Present if it failed, and empty if it does not say why.
    pub(crate) error: Option<String>,
    pub(crate) prompt: Option<Staged>,
    /// Its turn, or its call and that call's result.
    pub(crate) steps: Vec<Staged>,
    /// The input tokens, cached ones included. An agent's span counts those of all its turns.
    pub(crate) input_tokens: Option<u64>,
    pub(crate) response_id: Option<String>,
    /// The turns and calls that this turn's input lists since the user's last message.
    pub(crate) history: Work,
}

impl Note {
    pub(crate) fn is_work(&self) -> bool {
        matches!(self.role, Role::Model | Role::Tool)
    }

    /// Whether its trace is an agent's.
    pub(crate) fn is_of_agent(&self) -> bool {
        self.is_work() || self.role == Role::Agent
    }
}
