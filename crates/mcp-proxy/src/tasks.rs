//! Calls that the server runs in the background, and what it says of them.

use std::collections::HashMap;
use std::time::Instant;

use evidence_canonical_json::Value;
use evidence_recorder::ToolOutcome;

use crate::Problem;
use crate::call::Standing;
use crate::calls::{Calls, Serial};
use crate::message::{Line, parser};
use crate::operation::Operation;
use crate::questions::Questions;
use crate::reply::Reply;

/// The name of the call that stands for a task of another connection.
const ADOPTED: &str = "tasks/result";
/// JSON-RPC's "method not found" and "invalid params", by which a server says it has no such task.
const NO_SUCH_TASK: [f64; 2] = [-32601.0, -32602.0];
const MAX_EARLY_NOTICES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    /// The client has sent `tasks/cancel`.
    Cancelling,
    /// The server has said that it does not know the task.
    Lost,
    Completed,
    Failed,
    Cancelled,
}

struct Task {
    /// As JSON.
    id: String,
    state: State,
    /// The server's words for that state.
    message: Option<String>,
    questions: Questions,
}

#[derive(Default)]
pub(crate) struct Tasks {
    /// Those that have ended stay, so that a later poll is not taken for a new task.
    serials: HashMap<String, Serial>,
    open: HashMap<Serial, Task>,
    /// Notifications of unknown tasks. Each may have overtaken the reply that names its task.
    early: Vec<String>,
}

impl Tasks {
    pub(crate) fn call_of(&self, id: Value<'_>) -> Option<Serial> {
        self.serials.get(&id.canonical()).copied()
    }

    /// The server has answered a call with this task.
    pub(crate) fn start(&mut self, serial: Serial, task: Value<'_>, calls: &mut Calls) {
        self.insert(serial, task.field("taskId"), calls);
        self.update(serial, task, calls);
    }

    /// The call of a task. One that began on another connection gets a call in this record too.
    pub(crate) fn follow(
        &mut self,
        id: Value<'_>,
        calls: &mut Calls,
    ) -> (Serial, Result<(), Problem>) {
        if let Some(serial) = self.call_of(id) {
            return (serial, Ok(()));
        }
        let (json, mut parser) = (reference(id.source()), parser());
        let arguments = parser.parse(&json).unwrap_or(id);
        let operation = Operation { name: ADOPTED, arguments, is_tool: false };
        let note = Some("a task that was not started on this connection");
        let (serial, opened) = calls.open(("task", true), operation, note, Vec::new());
        self.insert(serial, id, calls);
        (serial, opened)
    }

    fn insert(&mut self, serial: Serial, id: Value<'_>, calls: &mut Calls) {
        let questions = Questions::default();
        let task = Task { id: id.source().into(), state: State::Running, message: None, questions };
        calls.set_aside(serial, task.standing());
        self.serials.insert(id.canonical(), serial);
        self.open.insert(serial, task);
    }

    /// Lets the next request follow this task anew, since its call could not be recorded.
    pub(crate) fn forget(&mut self, serial: Serial, id: Value<'_>) {
        self.serials.remove(&id.canonical());
        self.open.remove(&serial);
    }

    /// Takes in the `params` of a notification.
    pub(crate) fn notified(&mut self, task: Value<'_>, calls: &mut Calls) {
        match task.get("taskId").map(|id| self.call_of(id)) {
            Some(Some(serial)) => self.update(serial, task, calls),
            Some(None) if !task.field("status").is_str("working") => {
                self.early.push(task.source().into());
                self.place_early(false, calls);
            }
            _ => {}
        }
    }

    /// Applies each early notification whose task is known by now, or can no longer be a call's.
    pub(crate) fn place_early(&mut self, is_last_chance: bool, calls: &mut Calls) {
        if self.early.is_empty() {
            return;
        }
        let can_wait =
            !is_last_chance && self.early.len() <= MAX_EARLY_NOTICES && calls.awaits_a_reply();
        for notice in std::mem::take(&mut self.early) {
            Line::read(notice.as_bytes(), |line| {
                for task in line.messages() {
                    if can_wait && self.call_of(task.field("taskId")).is_none() {
                        self.early.push(notice.clone());
                        continue;
                    }
                    let (serial, opened) = self.follow(task.field("taskId"), calls);
                    opened.unwrap_or_else(|problem| calls.recording.report(&problem));
                    self.update(serial, task, calls);
                }
            });
        }
    }

    /// Takes in a task's status. From the 2026 revision, that holds its result or its questions.
    pub(crate) fn update(&mut self, serial: Serial, status: Value<'_>, calls: &mut Calls) {
        let Some(task) = self.open.get_mut(&serial) else { return };
        task.questions.learn(status, serial);
        let state = match status.field("status").as_str().as_deref() {
            Some("completed") => State::Completed,
            Some("failed") => State::Failed,
            Some("cancelled") => State::Cancelled,
            _ => return,
        };
        task.enter(state, status.field("statusMessage"), serial, calls);
        if !status.field("result").is_null() || !status.field("error").is_null() {
            self.close(serial, status, calls);
        }
    }

    /// Takes in the reply to `tasks/get` or `tasks/cancel`.
    pub(crate) fn polled(&mut self, serial: Serial, reply: Value<'_>, calls: &mut Calls) {
        match self.open.get_mut(&serial) {
            Some(task) if task.state == State::Running && is_no_such_task(reply) => {
                task.enter(State::Lost, reply.field("error").field("message"), serial, calls);
            }
            _ => self.update(serial, reply.field("result"), calls),
        }
    }

    /// Takes in the reply to `tasks/result`. An error there need not be the call's own.
    pub(crate) fn collected(&mut self, serial: Serial, reply: Value<'_>, calls: &mut Calls) {
        match self.open.get(&serial).map(|task| task.state) {
            _ if reply.field("error").is_null() => self.close(serial, reply, calls),
            Some(State::Failed) => self.close(serial, reply, calls),
            Some(State::Running) if !is_no_such_task(reply) => self.close(serial, reply, calls),
            _ => self.polled(serial, reply, calls),
        }
    }

    pub(crate) fn cancel(&mut self, serial: Serial, calls: &mut Calls) {
        if let Some(task @ Task { state: State::Running, .. }) = self.open.get_mut(&serial) {
            task.enter(State::Cancelling, Value::null(), serial, calls);
        }
    }

    /// Records the answers in `tasks/update`.
    pub(crate) fn record_answers(
        &self,
        serial: Serial,
        params: Value<'_>,
        calls: &mut Calls,
    ) -> Result<(), Problem> {
        let none = Questions::default();
        let questions = self.open.get(&serial).map_or(&none, |task| &task.questions);
        questions.record_answers(params, serial, calls)
    }

    fn close(&mut self, serial: Serial, message: Value<'_>, calls: &mut Calls) {
        let Some(task) = self.open.remove(&serial) else { return };
        Reply::read(message, |reply| {
            let error = reply.error.or(task.message.as_deref());
            let failed = Reply { outcome: ToolOutcome::Failed, error, ..reply };
            calls.close(serial, if task.state == State::Failed { failed } else { reply });
        });
    }
}

impl Task {
    fn enter(&mut self, state: State, words: Value<'_>, serial: Serial, calls: &mut Calls) {
        if self.state == state {
            return;
        }
        (self.state, self.message) = (state, words.as_str().map(Into::into));
        calls.set_aside(serial, self.standing());
        // A client collects a success when it likes, but seldom asks again about anything else.
        if state != State::Completed {
            calls.expire(serial);
        }
    }

    /// What is recorded of the call if nothing more is heard.
    fn standing(&self) -> Standing {
        let why = match self.state {
            State::Running => "it went on as a task, whose end this connection did not see",
            State::Cancelling => "the client asked to cancel its task; it may have taken effect",
            State::Lost => "the server does not know its task; it may have taken effect",
            State::Completed => "its task completed, but the client did not collect the result",
            State::Failed => "its task failed",
            State::Cancelled => "the server says that its task was cancelled",
        };
        let has_failed = self.state == State::Failed;
        Standing {
            outcome: if has_failed { ToolOutcome::Failed } else { ToolOutcome::Unknown },
            why: self.message.as_ref().map_or(why.into(), |words| format!("{why}: {words}")),
            result: Some(reference(&self.id)),
            since: Instant::now(),
        }
    }
}

/// The JSON by which the records of two connections name the same task.
fn reference(id: &str) -> String {
    format!(r#"{{"taskId":{id}}}"#)
}

fn is_no_such_task(reply: Value<'_>) -> bool {
    reply.field("error").field("code").as_f64().is_some_and(|code| NO_SUCH_TASK.contains(&code))
}
