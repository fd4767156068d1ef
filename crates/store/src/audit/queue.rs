//! Threads that append at the same moment share one turn at the lock, and one sync.
//!
//! Each thread puts its entries in the queue. The first becomes the writer: it takes the lock,
//! writes all that has gathered by then, and leaves each of the others its outcome.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use evidence_bundle_format::lock;

use super::entry::OwnedEntry;
use super::{AuditLink, AuditLog};
use crate::StoreError;

/// The link to a caller's last entry.
type Outcome = Result<AuditLink, StoreError>;

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

/// Each caller is known by a ticket.
#[derive(Default)]
struct State {
    tickets: u64,
    waiting: BTreeMap<u64, Vec<OwnedEntry>>,
    outcomes: BTreeMap<u64, Outcome>,
    has_writer: bool,
}

/// The thread that is writing. Dropping it wakes the others, even after an error or a panic.
struct Writer<'a> {
    log: &'a AuditLog,
    ticket: u64,
    /// The callers whose entries it has taken, and who have no outcome yet.
    taken: Vec<u64>,
}

impl AuditLog {
    /// Appends one or more entries, with no other between them. Returns the link to the last.
    pub(crate) fn append_together(&self, entries: Vec<OwnedEntry>, patience: Duration) -> Outcome {
        let (Queue { state, changed }, deadline) =
            (&*self.store.audit_queue, Instant::now() + patience);
        let mut state = lock(state);
        state.tickets += 1;
        let ticket = state.tickets;
        state.waiting.insert(ticket, entries);
        loop {
            if let Some(outcome) = state.outcomes.remove(&ticket) {
                return outcome;
            }
            let left = deadline.saturating_duration_since(Instant::now());
            if !state.has_writer {
                state.has_writer = true;
                drop(state);
                return Writer { log: self, ticket, taken: Vec::new() }.write(left);
            }
            state = if !state.waiting.contains_key(&ticket) {
                // The writer has taken our entries, so it is too late to give up.
                changed.wait(state).unwrap_or_else(PoisonError::into_inner)
            } else if left.is_zero() {
                state.waiting.remove(&ticket);
                return Err(StoreError::Busy(self.turn_path()));
            } else {
                changed.wait_timeout(state, left).unwrap_or_else(PoisonError::into_inner).0
            };
        }
    }
}

impl Writer<'_> {
    fn write(mut self, patience: Duration) -> Outcome {
        let (log, state) = (self.log, &self.log.store.audit_queue.state);
        let mut turn = log.lock(patience)?;
        log.drain(&mut turn)?;
        let batch = std::mem::take(&mut lock(state).waiting);
        self.taken = batch.keys().copied().filter(|ticket| *ticket != self.ticket).collect();
        let written = log.write(&mut turn, &Vec::from_iter(batch.values().flatten()), |_| Ok(()));
        drop(turn);

        let (mut outcomes, mut count) = (BTreeMap::new(), 0);
        for (ticket, entries) in batch {
            count += entries.len();
            let link = written.as_ref().map_err(|error| log.copy_of(error));
            let link = link.and_then(|links| {
                links.get(count.wrapping_sub(1)).copied().ok_or_else(|| log.lost())
            });
            outcomes.insert(ticket, link);
        }
        let own = outcomes.remove(&self.ticket);
        lock(state).outcomes.append(&mut outcomes);
        self.taken.clear();
        drop(self);
        // Others may have deferred entries while we had the lock. On failure, those wait on.
        let _ = log.write_waiting();
        written.and(own.unwrap_or_else(|| Err(log.lost())))
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        let Queue { state, changed } = &*self.log.store.audit_queue;
        let mut state = lock(state);
        state.waiting.remove(&self.ticket);
        state.outcomes.extend(self.taken.iter().map(|ticket| (*ticket, Err(self.log.lost()))));
        state.has_writer = false;
        changed.notify_all();
    }
}

impl AuditLog {
    /// A copy of the writer's error, for another caller whose entries were in the same batch.
    fn copy_of(&self, error: &StoreError) -> StoreError {
        match error {
            StoreError::Busy(path) => StoreError::Busy(path.clone()),
            StoreError::Io { path, cause } => StoreError::Io {
                path: path.clone(),
                cause: io::Error::new(cause.kind(), cause.to_string()),
            },
            other => StoreError::Io {
                path: self.folder.clone(),
                cause: io::Error::other(other.to_string()),
            },
        }
    }

    fn lost(&self) -> StoreError {
        StoreError::Io {
            path: self.folder.clone(),
            cause: io::Error::other("the entry's writer stopped"),
        }
    }
}
