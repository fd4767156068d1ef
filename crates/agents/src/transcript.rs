//! A transcript, as far as it has been read.

use std::collections::HashMap;

use evidence_canonical_json::{Document, Kind};

use crate::agent::Reader;
use crate::step::{ToolResult, Turn};
use crate::{Agent, Step, What};

/// Shorter ids, as local models and proxies give, are not taken to be unique.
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
    /// Where each step is in `steps`, by `KIND:ID`.
    places: HashMap<String, usize>,
    /// The keys of `places` that have short ids, which the next run may use again.
    reusable: Vec<String>,
    reader: Option<Box<dyn Reader>>,
}

impl Transcript {
    /// An empty transcript of this agent.
    pub fn new(agent: &'static Agent) -> Self {
        Self {
            agent,
            session: None,
            sub_agent: None,
            folder: None,
            commit: None,
            provider: None,
            at: None,
            steps: Vec::new(),
            places: HashMap::new(),
            reusable: Vec::new(),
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
        let json = Document::parse(line).ok().filter(|json| json.root().kind() == Kind::Object);
        let follows_gap = matches!(self.steps.last(), Some(Step { what: What::Gap(_), .. }));
        if let Some(json) = json
            && let Some(mut reader) = self.reader.take()
        {
            self.at = crate::json::text(json.root(), "timestamp").or(self.at.take());
            reader.read(json.root(), self);
            self.reader = Some(reader);
        } else if !line.is_empty() && !follows_gap {
            self.add(What::Gap("lines of the transcript could not be read".into()));
        }
    }

    /// Adds a step that has no id of its own.
    pub(crate) fn add(&mut self, what: What) {
        let before = self.steps.last().map_or("", |step| &step.identity);
        let identity = evidence_hash_chain::Digest::of(format!("{before} {what:?}")).to_string();
        self.steps.push(Step { identity, at: self.at.clone(), what });
    }

    /// Adds a step, or replaces the one of this kind and id.
    pub(crate) fn put(&mut self, kind: &str, id: &str, what: What) {
        let key = format!("{kind}:{id}");
        if let Some(&place) = self.places.get(&key) {
            self.steps[place].what = what;
            return;
        }
        let is_short = id.len() < UNIQUE_ID_LENGTH;
        let time = self.at.as_deref().filter(|_| is_short).unwrap_or_default();
        self.reusable.extend((is_short && kind != "prompt").then(|| key.clone()));
        self.steps.push(Step { identity: format!("{key} {time}"), at: self.at.clone(), what });
        self.places.insert(key, self.steps.len() - 1);
    }

    pub(crate) fn has(&self, kind: &str, id: &str) -> bool {
        self.places.contains_key(&format!("{kind}:{id}"))
    }

    /// Changes the turn with this id, which is added if it is new.
    pub(crate) fn change_turn(&mut self, id: &str, change: impl FnOnce(&mut Turn)) {
        if !self.has("turn", id) {
            self.put("turn", id, What::Turn(Turn::default()));
        }
        if let What::Turn(turn) = &mut self.steps[self.places[&format!("turn:{id}")]].what {
            change(turn);
        }
    }

    pub(crate) fn started_sub_agent(&mut self, id: &str) {
        self.put("agent", id, What::SubAgent(id.to_owned()));
    }

    pub(crate) fn call(&mut self, id: &str, name: String, args: String) {
        self.put("call", id, What::Call { id: id.to_owned(), name, args });
    }

    /// Like `call`, but a short id that an ended call has had begins a new call.
    pub(crate) fn new_call(&mut self, id: &str, name: String, args: String) {
        if id.len() < UNIQUE_ID_LENGTH && self.has("result", id) {
            for kind in ["call", "decision", "result"] {
                self.places.remove(&format!("{kind}:{id}"));
            }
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

    /// Adds a prompt. It begins a new run, in which short ids may be used again.
    pub(crate) fn prompt(&mut self, key: &str, id: Option<String>, text: String) {
        if !self.has("prompt", key) {
            self.reusable.drain(..).for_each(|key| _ = self.places.remove(&key));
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
