//! Follows the protocol, and records its calls.

mod client;
mod server;
mod unread;

use std::path::Path;

use evidence_recorder::{JobEnd, Recorder};

use self::unread::hidden_calls;
use crate::calls::Calls;
use crate::files::Folders;
use crate::message::Line;
use crate::questions::Asked;
use crate::recording::Recording;
use crate::requests::Requests;
use crate::retries::Retries;
use crate::tasks::Tasks;
use crate::tools::Tools;
use crate::{Options, Passage, Problem};

/// How a connection ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    /// The server exited in good order.
    Closed,
    /// The client or the user stopped it with a signal.
    Stopped,
    /// The client left, and the server had to be ended.
    Outlived,
    /// The server failed, as this says.
    Failed(String),
}

/// The record of one connection: one job.
#[derive(derive_more::Debug)]
#[debug("Connection({:?})", self.options())]
pub struct Connection {
    calls: Calls,
    requests: Requests,
    retries: Retries,
    tasks: Tasks,
    asked: Asked,
    tools: Tools,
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
            calls: Calls::new(Recording::new(recorder, options, Box::new(on_problem))),
            requests: Requests::default(),
            retries: Retries::default(),
            tasks: Tasks::default(),
            asked: Asked::default(),
            tools: Tools::default(),
        }
    }

    pub(crate) fn options(&self) -> &Options {
        &self.calls.recording.options
    }

    /// How many requests of any kind have had their replies, and how many still await them.
    pub(crate) fn replies(&self) -> (usize, usize) {
        self.requests.replies()
    }

    /// Whether a result would make the recorder look at files again. The client must not have the
    /// reply before then, or its own next change could be taken for the server's.
    pub(crate) fn watches_files(&self) -> bool {
        self.calls.have_files()
    }

    /// Takes the program's name, and the folders among its arguments as those that it serves. The
    /// arguments are never recorded, since they often hold credentials.
    pub fn server_is(&mut self, command: &std::process::Command) {
        let program = Path::new(command.get_program()).file_name().unwrap_or_default();
        self.calls.recording.server_runs(&program.to_string_lossy());
        command.get_args().for_each(|argument| self.folders.serve(Path::new(argument)));
    }

    /// Records the calls in a line that the server has not seen yet.
    pub fn client_sent(&mut self, line: &[u8]) -> Passage {
        self.calls.give_up_on_expired();
        if hidden_calls(line).next().is_some() {
            return match self.unreadable_call(line) {
                // Other servers read the line whole, so it is also recorded that way.
                Passage::Forward => {
                    Line::read(line, |line| self.client_line(line)).unwrap_or(Passage::Forward)
                }
                refusal => refusal,
            };
        }
        Line::read(line, |line| self.client_line(line)).unwrap_or_else(|| self.client_junk(line))
    }

    /// Records the results in a line. Call it before the client has the line, since the files that
    /// a call named are read again now.
    pub fn server_sent(&mut self, line: &[u8]) {
        Line::read(line, |line| line.messages().for_each(|message| self.server_message(message)));
    }

    /// Records the calls without a reply as unknown, and signs. It waits for the disk.
    pub fn finish(mut self, ending: &Ending) {
        self.end(ending);
    }

    /// Like `finish`, but returns the recorder, since dropping it may wait for its sweep.
    pub(crate) fn end(&mut self, ending: &Ending) -> Option<Recorder> {
        self.tasks.place_early(true, &mut self.calls);
        let all_answered = self.calls.give_up_on_all() == 0;
        let (status, error) = match ending {
            Ending::Failed(error) => ("failed", Some(error.as_str())),
            _ if all_answered => ("succeeded", None),
            Ending::Closed => ("failed", Some("the server exited before it answered every call")),
            Ending::Outlived => ("failed", Some("the client left before every call was answered")),
            Ending::Stopped => ("cancelled", None),
        };
        let how = match ending {
            Ending::Stopped => "A signal ended it.",
            Ending::Outlived => "The server outlived its client, and was ended.",
            Ending::Closed | Ending::Failed(_) => "It has ended.",
        };
        self.calls.recording.finish(JobEnd { error, ..JobEnd::new(status) }, how)
    }
}
