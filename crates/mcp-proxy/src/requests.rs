//! Ties the server's replies to the client's requests.
//!
//! The server numbers its own requests, but those and the client's replies never come here.

use std::collections::{HashMap, VecDeque};

use evidence_canonical_json::Value;

use crate::call::Serial;

/// The requests whose replies matter to the record.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    Call(Serial),
    /// `tasks/result`, for a call that the server runs as a task.
    TaskResult(Serial),
    /// `tasks/get`, whose reply may hold the result.
    TaskStatus(Serial),
    /// `tools/list`, with how often the list had changed when it was sent.
    List {
        changes: u64,
        is_first_page: bool,
    },
}

struct Waiting {
    request: Request,
    spelling: String,
    is_cancelled: bool,
}

/// Keyed by canonical JSON, in which `1.0` is `1` and `"1"` is not.
#[derive(Default)]
pub(crate) struct Requests(HashMap<String, VecDeque<Waiting>>);

impl Requests {
    pub(crate) fn is_in_use(&self, id: Value<'_>) -> bool {
        self.0.contains_key(&id.canonical())
    }

    pub(crate) fn insert(&mut self, id: Value<'_>, request: Request) {
        let queue = self.0.entry(id.canonical()).or_default();
        // A client that uses an id again has stopped expecting a reply to its cancelled request.
        queue.pop_back_if(|waiting| waiting.is_cancelled);
        queue.push_back(Waiting { request, spelling: id.source().into(), is_cancelled: false });
    }

    pub(crate) fn cancel(&mut self, id: Value<'_>) -> Option<Request> {
        let waiting = self.0.get_mut(&id.canonical())?.back_mut()?;
        waiting.is_cancelled = true;
        Some(waiting.request)
    }

    /// The newest request with this id, which the server will not see after all.
    pub(crate) fn withdraw(&mut self, id: Value<'_>) -> Option<Request> {
        self.take(id, VecDeque::pop_back)
    }

    /// The oldest request with this id. Long integers that one double stands for are told apart by
    /// their spelling, if the server has kept it.
    pub(crate) fn remove(&mut self, id: Value<'_>) -> Option<Request> {
        self.take(id, |queue| {
            let exact = queue.iter().position(|waiting| waiting.spelling == id.source());
            queue.remove(exact.unwrap_or(0))
        })
    }

    fn take(
        &mut self,
        id: Value<'_>,
        pick: impl FnOnce(&mut VecDeque<Waiting>) -> Option<Waiting>,
    ) -> Option<Request> {
        let key = id.canonical();
        let queue = self.0.get_mut(&key)?;
        let waiting = pick(queue);
        if queue.is_empty() {
            self.0.remove(&key);
        }
        waiting.map(|waiting| waiting.request)
    }
}
