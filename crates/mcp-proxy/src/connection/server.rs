//! The server's messages.

use evidence_canonical_json::Value;

use super::Connection;
use crate::message::{SERVER_INFO, id_of, info_in, is_reply, task_in};
use crate::reply::Reply;
use crate::requests::Request;

/// Where a request of the server's names the task that it belongs to.
const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";

impl Connection {
    pub(super) fn server_message(&mut self, message: Value<'_>) {
        if is_reply(message) {
            return self.server_reply(message);
        }
        let params = message.field("params");
        match message.field("method").as_str().as_deref() {
            Some("notifications/tools/list_changed") => self.tools.changed(),
            Some("notifications/tasks" | "notifications/tasks/status") => {
                self.tasks.notified(params, &mut self.calls);
            }
            _ => {
                self.asked.server_sent(message, || match params.field("_meta").get(RELATED_TASK) {
                    Some(task) => self.tasks.call_of(task.field("taskId")),
                    // Over stdio, nothing else says which call a request belongs to.
                    None => self.calls.only_one_running(),
                })
            }
        }
    }

    fn server_reply(&mut self, reply: Value<'_>) {
        let result = reply.field("result");
        let request = id_of(reply).and_then(|id| self.requests.remove(id));
        if let Some(info) = info_in(result, "serverInfo", SERVER_INFO) {
            self.calls.recording.server_named(info);
        }
        let calls = &mut self.calls;
        match request {
            Some(Request::Call(serial)) => match task_in(result) {
                Some(task) => self.tasks.start(serial, task, calls),
                None if result.field("resultType").is_str("input_required") => {
                    self.retries.expect(serial, result, calls);
                }
                None => Reply::read(reply, |reply| calls.close(serial, reply)),
            },
            Some(Request::TaskResult(serial)) => self.tasks.collected(serial, reply, calls),
            Some(Request::TaskStatus(serial)) => self.tasks.polled(serial, reply, calls),
            Some(Request::Tasks) => {
                for task in result.field("tasks").items() {
                    if let Some(serial) = self.tasks.call_of(task.field("taskId")) {
                        self.tasks.update(serial, task, calls);
                    }
                }
            }
            Some(Request::Tools(listing)) => self.tools.learn(listing, result.field("tools")),
            None => {}
        }
        self.tasks.place_early(false, calls);
    }
}
