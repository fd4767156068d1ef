//! A transcript, as far as it has been read.

use std::collections::HashMap;

use evidence_canonical_json::{Document, Kind};

use crate::agent::Reader;
use crate::step::{ToolResult, Turn};
use crate::{Agent, Step, What};

/// A provider's ids are at least this long, and unique. A stand-in's or a local model's are neither.
pub(crate) const UNIQUE_ID_LENGTH: usize = 20;

/// One agent's file, read line by line. A step may change while later lines are read.
#[non_exhaustive]
pub struct Transcript {
    /// Whose it is.
    pub agent: &'static Agent,
    /// Its session's id.
    pub session: Option<String>,
    /// Its own id, if it is a sub-agent's.
    pub sub_agent: Option<String>,
    /// The agent's working folder.
    pub folder: Option<String>,
    /// The git commit at its start.
    pub commit: Option<String>,
    /// The provider of its models.
    pub provider: Option<String>,
    /// When the line at hand was written.
    pub(crate) at: Option<String>,
    steps: Vec<Step>,
    places: HashMap<String, usize>,
    reader: Option<Box<dyn Reader>>,
}

impl Transcript {
    /// An empty transcript of this agent.
    pub fn new(agent: &'static Agent) -> Self {
        let (session, sub_agent, folder, commit, provider, at) = Default::default();
        Self {
            agent,
            session,
            sub_agent,
            folder,
            commit,
            provider,
            at,
            steps: Vec::new(),
            places: HashMap::new(),
            reader: Some((agent.reader)()),
        }
    }

    /// Its steps, in order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Takes in the next line. One that is not a JSON object becomes a gap.
    pub fn read_line(&mut self, line: &[u8]) {
        let line = String::from_utf8_lossy(line);
        let line = line.trim_start_matches('\u{feff}').trim();
        match (
            Document::parse(line).ok().filter(|json| json.root().kind() == Kind::Object),
            self.reader.take(),
        ) {
            (Some(json), Some(mut reader)) => {
                self.at = crate::json::text(json.root(), "timestamp").or(self.at.take());
                reader.read(json.root(), self);
                self.reader = Some(reader);
            }
            (_, reader) => {
                self.reader = reader;
                if !line.is_empty()
                    && !matches!(self.steps.last(), Some(Step { what: What::Gap(_), .. }))
                {
                    self.add(What::Gap("lines of the transcript could not be read".into()));
                }
            }
        }
    }

    /// Adds a step that has no id of its own.
    pub(crate) fn add(&mut self, what: What) {
        let before = self.steps.last().map(|step| step.identity.clone()).unwrap_or_default();
        let identity = evidence_hash_chain::Digest::of(format!("{before} {what:?}")).to_string();
        self.put("step", &self.steps.len().to_string(), what).identity = identity;
    }

    /// Adds a step, or replaces the one of this kind and id.
    pub(crate) fn put(&mut self, kind: &str, id: &str, what: What) -> &mut Step {
        let key = format!("{kind}:{id}");
        let place = *self.places.entry(key.clone()).or_insert(self.steps.len());
        match self.steps.get_mut(place) {
            Some(step) => step.what = what,
            None => {
                let time =
                    self.at.as_deref().filter(|_| id.len() < UNIQUE_ID_LENGTH).unwrap_or_default();
                self.steps.push(Step {
                    identity: format!("{key} {time}"),
                    at: self.at.clone(),
                    what,
                });
            }
        }
        &mut self.steps[place]
    }

    pub(crate) fn get(&self, kind: &str, id: &str) -> Option<&What> {
        Some(&self.steps[*self.places.get(&format!("{kind}:{id}"))?].what)
    }

    /// Changes the turn with this id, which is added if it is new.
    pub(crate) fn change_turn(&mut self, id: &str, change: impl FnOnce(&mut Turn)) -> &mut Step {
        let mut turn = if let Some(What::Turn(turn)) = self.get("turn", id) {
            turn.clone()
        } else {
            Turn::default()
        };
        change(&mut turn);
        self.put("turn", id, What::Turn(turn))
    }

    pub(crate) fn call(&mut self, id: &str, name: String, args: String) {
        self.put("call", id, What::Call { id: id.to_owned(), name, args });
    }

    /// A call even if its id is that of one that has ended.
    pub(crate) fn new_call(&mut self, id: &str, name: String, args: String) {
        if id.len() < UNIQUE_ID_LENGTH && self.get("result", id).is_some() {
            ["call", "decision", "result"]
                .iter()
                .for_each(|kind| _ = self.places.remove(&format!("{kind}:{id}")));
        }
        self.call(id, name, args);
    }

    pub(crate) fn result(&mut self, id: &str, result: ToolResult) {
        self.put("result", id, What::Result { id: id.to_owned(), result });
    }

    pub(crate) fn decision(
        &mut self,
        id: &str,
        is_allowed: bool,
        by_user: bool,
        reason: Option<String>,
    ) {
        self.put("decision", id, What::Decision { id: id.to_owned(), is_allowed, by_user, reason });
    }

    /// Lets a new run use short ids again, as some models and servers do.
    pub(crate) fn prompt(&mut self, key: &str, id: Option<String>, text: String) {
        if self.get("prompt", key).is_none() {
            self.places.retain(|key, _| {
                key.split_once(':')
                    .is_some_and(|(kind, id)| kind == "prompt" || id.len() >= UNIQUE_ID_LENGTH)
            });
        }
        self.put("prompt", key, What::Prompt { id, text });
    }
}

pub(crate) fn append(text: &mut String, more: &str) {
    if !text.is_empty() && !more.is_empty() {
        text.push('\n');
    }
    *text += more;
}
