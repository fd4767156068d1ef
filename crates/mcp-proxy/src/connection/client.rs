//! The client's messages, each of which is recorded before the server has it.

use evidence_canonical_json::Value;
use evidence_recorder::ToolOutcome;

use super::Connection;
use crate::calls::Serial;
use crate::message::{CLIENT_INFO, Line, id_of, info_in, is_reply};
use crate::operation::Operation;
use crate::passage::why_refused;
use crate::questions::Questions;
use crate::reply::Reply;
use crate::requests::Request;
use crate::retries::is_retry;
use crate::{Passage, Problem};

const CANCELLED: &str = "cancelled by the client with no reply; it may have taken effect";
const NO_ID: &str = "sent without an id, so no reply was due; it may have taken effect";

impl Connection {
    pub(super) fn client_line(&mut self, line: Line<'_>) -> Passage {
        let (mut calls, mut reason) = (Vec::new(), None);
        for message in line.messages() {
            if self.calls.recording.client.is_none() {
                let info = info_in(message.field("params"), "clientInfo", CLIENT_INFO);
                self.calls.recording.client = info.map(|info| info.name);
            }
            let call = Operation::read(message, |operation| self.call(message, operation, line));
            calls.extend(call.as_ref().map(|(serial, _)| *serial));
            if let Err(problem) = call.map_or_else(|| self.client_message(message), |call| call.1) {
                self.calls.recording.report(&problem);
                reason = self.options().strict.then(|| why_refused(&problem));
            }
        }
        let requests = line.messages().filter(|message| message.get("method").is_some());
        let Some(reason) = reason else {
            requests.filter_map(id_of).for_each(|id| self.requests.sent(id));
            return Passage::Forward;
        };
        requests.filter_map(id_of).for_each(|id| self.requests.withdraw(id));
        for serial in calls {
            self.calls.close(serial, Reply::absent(ToolOutcome::Failed, &reason));
        }
        Passage::refusing_line(line, &reason)
    }

    /// Records a call, unless it is the retry of an earlier one, and the answers that it carries.
    fn call(
        &mut self,
        message: Value<'_>,
        operation: Operation<'_>,
        line: Line<'_>,
    ) -> (Serial, Result<(), Problem>) {
        let params = message.field("params");
        let (serial, questions, opened) = match self.retries.take(params, operation, &self.calls) {
            Some((serial, questions)) => {
                self.calls.resume(serial);
                (serial, questions, Ok(()))
            }
            None => {
                let (serial, opened) = self.open_call(message, operation, line);
                (serial, Questions::default(), opened)
            }
        };
        match id_of(message) {
            Some(id) => self.requests.insert(id, Request::Call(serial)),
            None => self.calls.abandon(serial, NO_ID),
        }
        let answered = questions.record_answers(params, serial, &mut self.calls);
        (serial, opened.and(answered))
    }

    fn open_call(
        &mut self,
        message: Value<'_>,
        operation: Operation<'_>,
        line: Line<'_>,
    ) -> (Serial, Result<(), Problem>) {
        let id = id_of(message);
        let is_shared = id.is_some_and(|id| self.requests.is_in_use(id));
        let mut files = Vec::new();
        if operation.is_tool && !self.tools.is_read_only(operation.name) {
            files = self.folders.named_in(operation.name, operation.arguments);
        }
        let notes = [
            line.flaw.map(|flaw| format!("the request is not strict JSON: {flaw}")),
            is_shared.then(|| "its id was in use, so replies are matched in order".to_owned()),
            is_retry(message.field("params"))
                .then(|| "a retry that matches no earlier call of this connection".to_owned()),
        ];
        let id = id.map_or(("", true), |id| (id.source(), is_shared));
        let note = notes.into_iter().flatten().reduce(|first, second| first + "; " + &second);
        self.calls.open(id, operation, note.as_deref(), files)
    }

    fn client_message(&mut self, message: Value<'_>) -> Result<(), Problem> {
        let (method, params) = (message.field("method").as_str(), message.field("params"));
        match (method.as_deref(), id_of(message)) {
            (None, Some(id)) if is_reply(message) => {
                if let Some(question) = self.asked.answered_by(message) {
                    let (result, error) = (message.field("result"), message.field("error"));
                    question.record(id, result, error, &mut self.calls)?;
                }
            }
            (Some("notifications/cancelled"), _) => {
                if let Some(Request::Call(serial)) = self.requests.cancel(params.field("requestId"))
                {
                    self.calls.abandon(serial, CANCELLED);
                }
            }
            (Some("tools/list"), Some(id)) => {
                self.requests.insert(id, Request::Tools(self.tools.listing(params)));
            }
            (Some("tasks/list"), Some(id)) => self.requests.insert(id, Request::Tasks),
            (
                Some(method @ ("tasks/get" | "tasks/result" | "tasks/update" | "tasks/cancel")),
                Some(id),
            ) if params.get("taskId").is_some() => self.task_request(method, id, params)?,
            _ => {}
        }
        Ok(())
    }

    fn task_request(
        &mut self,
        method: &str,
        id: Value<'_>,
        params: Value<'_>,
    ) -> Result<(), Problem> {
        let (calls, task) = (&mut self.calls, params.field("taskId"));
        let (serial, followed) = self.tasks.follow(task, calls);
        if followed.is_err() && calls.recording.options.strict {
            self.tasks.forget(serial, task);
            calls.forget(serial);
            return followed;
        }
        match method {
            "tasks/update" => {
                return followed.and(self.tasks.record_answers(serial, params, calls));
            }
            "tasks/result" => self.requests.insert(id, Request::TaskResult(serial)),
            _ => self.requests.insert(id, Request::TaskStatus(serial)),
        }
        if method == "tasks/cancel" {
            self.tasks.cancel(serial, calls);
        }
        followed
    }
}
