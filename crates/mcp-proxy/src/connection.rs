//! Follows the protocol, and records its tool calls.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use evidence_canonical_json::Value;
use evidence_recorder::{Audit, JobEnd, Payload, Recorder, ToolOutcome};

use crate::call::{Calls, NewCall, Serial};
use crate::files::Folders;
use crate::jobs::{Jobs, Leases, stored};
use crate::message::{self, Line, id_of};
use crate::reply::Reply;
use crate::requests::{Request, Requests};
use crate::{Options, Problem};

/// Where each side names itself in the revisions that have no handshake.
const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";

/// What to do with a line of the client's.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub enum Passage {
    /// Give it to the server, unchanged.
    Forward,
    /// Keep it from the server, and send this to the client. It is empty if no reply is due.
    Refuse(String),
}

/// How a connection ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    /// The server exited in good order.
    Closed,
    /// The client or the user stopped it with a signal.
    Stopped,
    /// The server failed, as this says.
    Failed(String),
}

/// The record of one connection: one job, or several in a row if it would outgrow the caps.
#[derive(derive_more::Debug)]
#[debug("Connection({:?})", self.options())]
pub struct Connection {
    jobs: Jobs,
    calls: Calls,
    last_serial: Serial,
    requests: Requests,
    /// The calls that the server runs as tasks, by task id.
    tasks: HashMap<String, Serial>,
    read_only_tools: HashSet<String>,
    list_changes: u64,
    folders: Folders,
}

impl Connection {
    /// Begins a connection. With no `recorder`, every call counts as one that cannot be recorded.
    pub fn new(
        recorder: Option<Recorder>,
        options: Options,
        on_problem: impl FnMut(&Problem) + Send + 'static,
    ) -> Self {
        Self {
            folders: Folders::new(options.workspace.clone()),
            jobs: Jobs::new(recorder, options, Box::new(on_problem)),
            calls: Calls::default(),
            last_serial: 0,
            requests: Requests::default(),
            tasks: HashMap::new(),
            read_only_tools: HashSet::new(),
            list_changes: 0,
        }
    }

    pub(crate) fn options(&self) -> &Options {
        &self.jobs.options
    }

    /// Takes the program's name, and the folders among its arguments as those that it serves. The
    /// arguments are never recorded, since they often hold credentials.
    pub fn server_is(&mut self, command: &std::process::Command) {
        let program = Path::new(command.get_program()).file_name();
        self.jobs.server = program.map(|name| name.to_string_lossy().into_owned());
        command.get_args().for_each(|argument| self.folders.serve(Path::new(argument)));
    }

    /// Records the calls in a line that the server has not seen yet.
    pub fn client_sent(&mut self, line: &[u8]) -> Passage {
        self.calls.give_up_on_cancelled(&mut self.jobs);
        if hides_a_call(line)
            && let refusal @ Passage::Refuse(_) = self.unreadable_call(line)
        {
            return refusal;
        }
        Line::read(line, |line| self.client_line(line)).unwrap_or_else(|| self.client_junk(line))
    }

    /// Records the results in a line. Call it before the client's next line is shown.
    pub fn server_sent(&mut self, line: &[u8]) {
        Line::read(line, |line| line.messages().for_each(|message| self.server_message(message)));
        self.jobs.finish_retired();
    }

    /// Records the calls without a reply as unknown, and signs. It waits for the disk.
    pub fn finish(mut self, ending: &Ending) {
        self.end(ending);
    }

    /// Gives the recorder back, since dropping it may wait for its sweep.
    pub(crate) fn end(&mut self, ending: &Ending) -> Option<Recorder> {
        // The server has answered a call that became a task, even if nobody collected its result.
        self.tasks.values().for_each(|serial| self.calls.cancel(&self.jobs, *serial));
        let all_answered = self.calls.give_up_on_all(&mut self.jobs) == 0;
        let (status, error) = match ending {
            Ending::Failed(error) => ("failed", Some(error.as_str())),
            _ if all_answered => ("succeeded", None),
            Ending::Closed => ("failed", Some("the server exited before it answered every call")),
            Ending::Stopped => ("cancelled", None),
        };
        let how = if *ending == Ending::Stopped { "A signal ended it." } else { "It has ended." };
        self.jobs.finish(JobEnd { error, ..JobEnd::new(status) }, how)
    }

    /// Notes a line, of either side, that could not be looked into.
    pub(crate) fn unread(&mut self, problem: &Problem) -> Passage {
        self.jobs.report(problem);
        if self.options().strict {
            Passage::Refuse(message::error(Value::null(), &refusal(problem)) + "\n")
        } else {
            Passage::Forward
        }
    }

    fn client_junk(&mut self, line: &[u8]) -> Passage {
        let mentions_a_call = memchr::memmem::find(line, br#""tools/call""#).is_some();
        if mentions_a_call && !hides_a_call(line) {
            self.unreadable_call(line)
        } else {
            Passage::Forward
        }
    }

    /// Some server may make a call of what we cannot read, so the text is put on record.
    fn unreadable_call(&mut self, line: &[u8]) -> Passage {
        if self.options().strict {
            return self.unread(&Problem::Unreadable);
        }
        let detail = serde_json::json!({ "line": String::from_utf8_lossy(line).trim_end() });
        let audit = Audit {
            action: "mcp.unreadable_call",
            outcome: "forwarded",
            detail: Payload::Serde(&detail),
        };
        match self.jobs.place(&mut Leases::default(), 1).and_then(|job| stored(job.audit(audit)?)) {
            Ok(()) => Passage::Forward,
            Err(problem) => self.unread(&problem),
        }
    }

    fn client_line(&mut self, line: Line<'_>) -> Passage {
        let (mut calls, mut reason) = (Vec::new(), None);
        for message in line.messages() {
            self.learn_client(message.field("params"));
            if !message.field("method").is_str("tools/call") {
                self.client_message(message);
                continue;
            }
            let opened = self.open_call(message, line);
            calls.push((self.last_serial, id_of(message)));
            if let Err(problem) = opened {
                self.jobs.report(&problem);
                reason = self.options().strict.then(|| refusal(&problem));
            }
        }
        let Some(reason) = reason else { return Passage::Forward };
        for (serial, id) in calls {
            id.and_then(|id| self.requests.withdraw(id));
            self.calls.close(&mut self.jobs, serial, Reply::absent(ToolOutcome::Failed, &reason));
        }
        Passage::Refuse(line.refusal(&reason))
    }

    fn learn_client(&mut self, params: Value<'_>) {
        if self.jobs.client.is_none()
            && let Some(name) = name_in(params, "clientInfo", CLIENT_INFO)
        {
            self.jobs.client = Some(name.into_owned());
            // The server is still starting, so nobody waits for the disk.
            self.jobs.prepare();
        }
    }

    fn open_call(&mut self, message: Value<'_>, line: Line<'_>) -> Result<(), Problem> {
        self.last_serial += 1;
        let (serial, id, params) = (self.last_serial, id_of(message), message.field("params"));
        let (name, arguments) = (params.field("name"), params.field("arguments"));
        let name = name.as_str().map_or_else(|| name.source().to_owned(), Cow::into_owned);
        let is_shared = id.is_some_and(|id| self.requests.is_in_use(id));
        let mut files = Vec::new();
        if !self.read_only_tools.contains(&name) {
            files = self.folders.named_in(arguments);
        }
        let notes = [
            line.flaw.map(|flaw| format!("the request is not strict JSON: {flaw}")),
            is_shared.then(|| "its id was in use, so replies are matched in order".to_owned()),
        ];
        let call = NewCall {
            id: match id {
                Some(id) if !is_shared => id.source().to_owned(),
                _ => format!("{}#{serial}", id.map_or("", Value::source)),
            },
            name,
            arguments,
            note: notes.into_iter().flatten().reduce(|first, second| first + "; " + &second),
            files,
        };
        let opened = self.calls.open(&mut self.jobs, serial, call);
        match id {
            Some(id) => self.requests.insert(id, Request::Call(serial)),
            None => self.calls.cancel(&self.jobs, serial),
        }
        opened
    }

    fn client_message(&mut self, message: Value<'_>) {
        let (method, params) = (message.field("method").as_str(), message.field("params"));
        let task = || self.tasks.get(&params.field("taskId").canonical()).copied();
        match (method.as_deref(), id_of(message)) {
            (Some("notifications/cancelled"), _) => {
                if let Some(Request::Call(serial)) = self.requests.cancel(params.field("requestId"))
                {
                    self.calls.cancel(&self.jobs, serial);
                }
            }
            (Some("tools/list"), Some(id)) => {
                let is_first_page = params.field("cursor").is_null();
                self.requests
                    .insert(id, Request::List { changes: self.list_changes, is_first_page });
            }
            (Some("tasks/result"), Some(id)) if let Some(serial) = task() => {
                self.requests.insert(id, Request::TaskResult(serial));
            }
            (Some("tasks/get"), Some(id)) if let Some(serial) = task() => {
                self.requests.insert(id, Request::TaskStatus(serial));
            }
            (Some("tasks/cancel"), _) if let Some(serial) = task() => {
                self.calls.cancel(&self.jobs, serial);
            }
            _ => {}
        }
    }

    fn server_message(&mut self, message: Value<'_>) {
        if message.field("method").is_str("notifications/tools/list_changed") {
            self.read_only_tools.clear();
            self.list_changes += 1;
        }
        if !is_reply(message) {
            return;
        }
        let result = message.field("result");
        if let Some(name) = name_in(result, "serverInfo", SERVER_INFO) {
            self.jobs.server = Some(name.into_owned());
        }
        let task =
            result.get("task").or(result.field("resultType").is_str("task").then_some(result));
        let task =
            task.and_then(|task| task.get("taskId")).filter(|_| result.get("content").is_none());
        match (id_of(message).and_then(|id| self.requests.remove(id)), task) {
            (Some(Request::Call(serial)), Some(task)) => {
                self.tasks.insert(task.canonical(), serial);
            }
            (Some(Request::Call(serial) | Request::TaskResult(serial)), _) => {
                Reply::read(message, |reply| self.calls.close(&mut self.jobs, serial, reply));
            }
            (Some(Request::TaskStatus(serial)), _) if is_reply(result) => {
                Reply::read(result, |reply| self.calls.close(&mut self.jobs, serial, reply));
            }
            (Some(Request::List { changes, is_first_page }), _) if changes == self.list_changes => {
                self.learn_tools(result.field("tools"), is_first_page);
            }
            _ => {}
        }
    }

    fn learn_tools(&mut self, tools: Value<'_>, is_first_page: bool) {
        if is_first_page {
            self.read_only_tools.clear();
        }
        let read_only =
            tools.items().filter(|tool| tool.field("annotations").field("readOnlyHint").is_true());
        let names = read_only.filter_map(|tool| tool.field("name").as_str());
        self.read_only_tools.extend(names.map(Cow::into_owned));
    }
}

fn is_reply(message: Value<'_>) -> bool {
    message.get("result").or(message.get("error")).is_some()
}

/// Whether a server that also ends lines at a carriage return would find a call of its own inside.
fn hides_a_call(line: &[u8]) -> bool {
    let is_call = |part: Line<'_>| {
        part.messages().any(|message| message.field("method").is_str("tools/call"))
    };
    memchr::memchr(b'\r', line.trim_ascii()).is_some()
        && line.split(|&byte| byte == b'\r').any(|part| Line::read(part, is_call) == Some(true))
}

/// The name that one side gives itself, in the handshake's `field` or under `key` in `_meta`.
fn name_in<'a>(body: Value<'a>, field: &str, key: &str) -> Option<Cow<'a, str>> {
    let info = body.get(field).or_else(|| body.field("_meta").get(key))?;
    info.field("name").as_str().filter(|name| !name.trim().is_empty())
}

fn refusal(problem: &Problem) -> String {
    format!("the call was not made, because it could not be recorded: {problem}")
}
