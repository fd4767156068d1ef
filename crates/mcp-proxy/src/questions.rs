//! What the server asks of the client's user or model, and the answers.

use std::collections::HashMap;

use evidence_canonical_json::Value;

use crate::Problem;
use crate::answers::{self, ELICITATION};
use crate::calls::{Calls, Serial};
use crate::message::{parser, task_in};
use crate::operation::without_plumbing;

const SAMPLING: &str = "sampling/createMessage";

/// A request for the user's answer or for a turn of the model.
#[derive(Default)]
pub(crate) struct Question {
    is_sampling: bool,
    /// As JSON. It is empty for a question that was asked on another connection.
    params: String,
    /// The call that it belongs to, where that can be told.
    call: Option<Serial>,
}

/// Questions by the canonical JSON of their id, or of their key among `inputRequests`.
#[derive(Default)]
pub(crate) struct Questions(HashMap<String, Question>);

/// The questions that a server sends as requests of its own, as it does until the 2026 revision.
#[derive(Default)]
pub(crate) struct Asked {
    by_request: Questions,
    /// Those that the client answers in the background.
    by_task: Questions,
}

impl Asked {
    /// Takes in a request or a notification of the server's.
    pub(crate) fn server_sent(
        &mut self,
        message: Value<'_>,
        call: impl FnOnce() -> Option<Serial>,
    ) {
        let (method, params) = (message.field("method"), message.field("params"));
        let question = match method.is_str("tasks/result") {
            true => self.by_task.take(params.field("taskId")),
            false => Question::read(message, call),
        };
        self.by_request.0.extend(question.map(|it| (message.field("id").canonical(), it)));
    }

    /// The question that a reply of the client's answers.
    pub(crate) fn answered_by(&mut self, reply: Value<'_>) -> Option<Question> {
        let question = self.by_request.take(reply.field("id"))?;
        let Some(task) = task_in(reply.field("result")) else { return Some(question) };
        self.by_task.0.insert(task.field("taskId").canonical(), question);
        None
    }
}

impl Questions {
    /// Adds the `inputRequests` of a call's reply or of its task.
    pub(crate) fn learn(&mut self, body: Value<'_>, call: Serial) {
        for (key, request) in body.field("inputRequests").members() {
            self.0.extend(Question::read(request, || Some(call)).map(|it| (key.canonical(), it)));
        }
    }

    /// Records the `inputResponses` among a request's `params`.
    pub(crate) fn record_answers(
        &self,
        params: Value<'_>,
        call: Serial,
        calls: &mut Calls,
    ) -> Result<(), Problem> {
        let mut recorded = Ok(());
        for (key, result) in params.field("inputResponses").members() {
            let is_sampling = result.get("action").is_none();
            if is_sampling && result.get("role").is_none() {
                // Such as a list of roots.
                continue;
            }
            let unseen = Question { is_sampling, call: Some(call), ..Question::default() };
            let question = self.0.get(&key.canonical()).unwrap_or(&unseen);
            recorded = recorded.and(question.record(key, result, Value::null(), calls));
        }
        recorded
    }

    fn take(&mut self, key: Value<'_>) -> Option<Question> {
        self.0.remove(&key.canonical())
    }
}

impl Question {
    fn read(request: Value<'_>, call: impl FnOnce() -> Option<Serial>) -> Option<Self> {
        let method = request.field("method");
        let is_sampling = method.is_str(SAMPLING);
        (is_sampling || method.is_str(ELICITATION)).then(|| Self {
            is_sampling,
            params: without_plumbing(request.field("params")),
            call: call(),
        })
    }

    /// Records the client's `result` or `error`.
    pub(crate) fn record(
        &self,
        id: Value<'_>,
        result: Value<'_>,
        error: Value<'_>,
        calls: &mut Calls,
    ) -> Result<(), Problem> {
        // A client that could not ask its user has no answer to give.
        if !self.is_sampling && result.is_null() {
            return Ok(());
        }
        let mut parser = parser();
        let params = parser.parse(&self.params).unwrap_or(Value::null());
        calls.record_beside(self.call, |job, call| match self.is_sampling {
            true => answers::model_turn(job, params, result, error),
            false => answers::approval(job, call, id, params, result),
        })
    }
}
