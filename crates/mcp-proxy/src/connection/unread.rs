//! Lines that cannot be read as messages. Each may have been a call or its reply.

use evidence_canonical_json::Document;
use evidence_recorder::{Audit, Payload, ToolOutcome};

use super::Connection;
use crate::message::Line;
use crate::operation::{METHODS, method_of};
use crate::passage::why_refused;
use crate::reply::Reply;
use crate::requests::Request;
use crate::skim::{Outline, Skim};
use crate::{Passage, Problem};

impl Connection {
    /// Notes that a line of the client's is over the limit. With `strict`, it is refused.
    pub(crate) fn client_sent_too_much(&mut self, skim: Skim) -> Passage {
        let problem = Problem::LineTooLong(self.options().max_line_bytes);
        self.missed(&problem, skim.is_batch, skim.outlines())
    }

    /// Notes that a line of the server's is over the limit, and ends the calls that it answers.
    pub(crate) fn server_sent_too_much(&mut self, skim: Skim) {
        let problem = Problem::LineTooLong(self.options().max_line_bytes);
        self.calls.recording.report(&problem);
        let why = format!("the server replied, but {problem}");
        for id in skim.outlines().into_iter().filter(|it| it.is_reply).filter_map(|it| it.id) {
            let request = Document::parse(&id).ok().and_then(|id| self.requests.remove(id.root()));
            if let Some(Request::Call(serial) | Request::TaskResult(serial)) = request {
                self.calls.close(serial, Reply::absent(ToolOutcome::Unknown, &why));
            }
        }
    }

    pub(super) fn client_junk(&mut self, line: &[u8]) -> Passage {
        let is_named =
            |method: &str| memchr::memmem::find(line, format!("\"{method}\"").as_bytes()).is_some();
        let is_call = |it: &Outline| it.method.as_deref().is_some_and(|it| METHODS.contains(&it));
        if METHODS.into_iter().any(is_named) || Skim::of(line).outlines().iter().any(is_call) {
            self.unreadable_call(line)
        } else {
            Passage::Forward
        }
    }

    /// A lenient server may run what we cannot read, so the line's text is recorded.
    pub(super) fn unreadable_call(&mut self, line: &[u8]) -> Passage {
        if !self.options().strict {
            let detail = serde_json::json!({ "line": String::from_utf8_lossy(line).trim_end() });
            let detail = Payload::Serde(&detail);
            let audit = Audit { action: "mcp.unreadable_call", outcome: "forwarded", detail };
            let noted = self.calls.record_beside(None, |job, _| job.audit(audit));
            noted.unwrap_or_else(|problem| self.calls.recording.report(&problem));
        }
        let skim = Skim::of(line);
        let (is_batch, mut outlines) = (skim.is_batch, skim.outlines());
        outlines.extend(hidden_calls(line).flat_map(|part| Skim::of(part).outlines()));
        self.missed(&Problem::Unreadable, is_batch, outlines)
    }

    fn missed(&mut self, problem: &Problem, is_batch: bool, outlines: Vec<Outline>) -> Passage {
        self.calls.recording.report(problem);
        let ids = |of_replies| {
            let outlines = outlines.iter().filter(move |it| it.is_reply == of_replies);
            outlines.filter_map(|it| it.id.as_deref())
        };
        if !self.options().strict {
            let ids = ids(false).filter_map(|id| Document::parse(id).ok());
            ids.for_each(|id| self.requests.sent(id.root()));
            return Passage::Forward;
        }
        // JSON-RPC answers with a null id where there is none to be had.
        let null = ids(false).chain(ids(true)).next().is_none().then_some("null");
        let (requests, replies) = (ids(false).chain(null).collect(), ids(true).collect());
        Passage::refusing(requests, replies, is_batch && null.is_none(), &why_refused(problem))
    }
}

/// The calls that a server would find inside a line, if it also ends lines at a carriage return.
pub(super) fn hidden_calls(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_call = |part: Line<'_>| part.messages().any(|message| method_of(message).is_some());
    let has_parts = memchr::memchr(b'\r', line.trim_ascii()).is_some();
    let parts = has_parts.then(|| line.split(|&byte| byte == b'\r')).into_iter().flatten();
    parts.filter(move |part| Line::read(part, is_call) == Some(true))
}
