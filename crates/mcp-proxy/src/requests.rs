//! Ties the server's replies to the client's requests.
//!
//! The server numbers its own requests, but those and the client's replies never come here.

use std::collections::{HashMap, HashSet, VecDeque};

use evidence_canonical_json::Value;

use crate::calls::Serial;
use crate::tools::Listing;

/// The requests whose replies matter to the record.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    Call(Serial),
    /// `tasks/result`, for a call that the server runs as a task.
    TaskResult(Serial),
    /// `tasks/get` or `tasks/cancel`, whose reply has the task's status.
    TaskStatus(Serial),
    /// `tasks/list`.
    Tasks,
    /// `tools/list`.
    Tools(Listing),
}

struct Waiting {
    request: Request,
    spelling: String,
    is_cancelled: bool,
    /// The line that holds it has been passed on.
    is_sent: bool,
}

/// The requests by the canonical JSON of their ids, in which `1.0` equals `1` but `"1"` does not.
#[derive(Default)]
pub(crate) struct Requests {
    waiting: HashMap<String, VecDeque<Waiting>>,
    /// The ids of requests of any kind that the client awaits replies to.
    unanswered: HashSet<String>,
    answered: usize,
}

impl Requests {
    pub(crate) fn replies(&self) -> (usize, usize) {
        (self.answered, self.unanswered.len())
    }

    /// A request of any kind goes to the server.
    pub(crate) fn sent(&mut self, id: Value<'_>) {
        let key = id.canonical();
        let newest_first = self.waiting.get_mut(&key).into_iter().flatten().rev();
        newest_first.take_while(|it| !it.is_sent).for_each(|it| it.is_sent = true);
        self.unanswered.insert(key);
    }

    pub(crate) fn is_in_use(&self, id: Value<'_>) -> bool {
        self.waiting.contains_key(&id.canonical())
    }

    pub(crate) fn insert(&mut self, id: Value<'_>, request: Request) {
        let queue = self.waiting.entry(id.canonical()).or_default();
        // A client that uses an id again has stopped expecting a reply to its cancelled request.
        queue.pop_back_if(|waiting| waiting.is_cancelled);
        let spelling = id.source().into();
        queue.push_back(Waiting { request, spelling, is_cancelled: false, is_sent: false });
    }

    pub(crate) fn cancel(&mut self, id: Value<'_>) -> Option<Request> {
        self.unanswered.remove(&id.canonical());
        let waiting = self.waiting.get_mut(&id.canonical())?.back_mut()?;
        waiting.is_cancelled = true;
        Some(waiting.request)
    }

    /// The newest request with this id, which the server will not see after all.
    pub(crate) fn withdraw(&mut self, id: Value<'_>) {
        self.take(id.canonical(), |queue| queue.pop_back_if(|waiting| !waiting.is_sent));
    }

    /// Takes the oldest request with this id. Two long integers can round to the same double, so
    /// one with exactly this spelling is preferred.
    pub(crate) fn remove(&mut self, id: Value<'_>) -> Option<Request> {
        let key = id.canonical();
        self.answered += usize::from(self.unanswered.remove(&key));
        self.take(key, |queue| {
            let exact = queue.iter().position(|waiting| waiting.spelling == id.source());
            queue.remove(exact.unwrap_or(0))
        })
    }

    fn take(
        &mut self,
        key: String,
        pick: impl FnOnce(&mut VecDeque<Waiting>) -> Option<Waiting>,
    ) -> Option<Request> {
        let queue = self.waiting.get_mut(&key)?;
        let waiting = pick(queue);
        if queue.is_empty() {
            self.waiting.remove(&key);
        }
        waiting.map(|waiting| waiting.request)
    }
}
