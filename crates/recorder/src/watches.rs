//! When to look again at the files of a snapshot: once the call that it was for has ended.
//!
//! A snapshot need not name its call, and a host may take it before or after it records the call.
//! So the files are watched until every call that it may be for has ended. A change names its call
//! only if there was just one.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use evidence_bundle_format::SnapshotFile;

use crate::keeper::Keeper;

/// Older calls without a result are forgotten. Their files are looked at when the job ends.
const MAX_OPEN_CALLS: usize = 256;

/// A call's id and its tool, both raw.
#[derive(Debug)]
pub(crate) struct CallName {
    pub(crate) id: String,
    pub(crate) tool: String,
}

impl CallName {
    pub(crate) fn new(id: &str, tool: &str) -> Self {
        Self { id: id.to_owned(), tool: tool.to_owned() }
    }

    fn is_of(&self, tool: &str) -> bool {
        self.tool.eq_ignore_ascii_case(tool)
    }
}

/// The files of one snapshot.
pub(crate) struct Watched {
    pub(crate) tool: String,
    pub(crate) keeper: Arc<Keeper>,
    /// Held while the files are read, so that changes are recorded in the order that they were seen.
    pub(crate) seen: Mutex<Seen>,
}

pub(crate) struct Seen {
    /// Each path as it was given, and the file as it was last seen.
    pub(crate) files: Vec<(PathBuf, SnapshotFile)>,
    pub(crate) has_changed: bool,
}

/// Files that are to be read now.
pub(crate) struct Look {
    pub(crate) watched: Arc<Watched>,
    /// The call that has ended, if no other can have been meant.
    pub(crate) call: Option<String>,
    /// Only the last look can show that nothing changed.
    pub(crate) is_last: bool,
}

struct Watch {
    watched: Arc<Watched>,
    calls: usize,
    ended_calls: usize,
    next_call: NextCall,
}

/// Whether a snapshot may be for the next call of its tool.
#[derive(PartialEq, Eq)]
enum NextCall {
    No,
    /// Only if the next call begins while the running one, which had no snapshot, is still open.
    IfOverlapping,
    Yes,
}

#[derive(Default)]
pub(crate) struct Watches {
    /// The calls that await a result, each with whether a snapshot has been taken for it.
    open_calls: VecDeque<(CallName, bool)>,
    watches: BTreeMap<usize, Watch>,
    added: usize,
    /// The watches that wait for the result with this id.
    by_call: HashMap<String, Vec<usize>>,
    /// The watches that wait for the next call of this tool, named in lower case.
    by_tool: HashMap<String, Vec<usize>>,
}

impl Watches {
    pub(crate) fn add(&mut self, watched: Watched, call: Option<&str>) {
        let (mut calls, mut next_call) = (Vec::from_iter(call.map(str::to_owned)), NextCall::No);
        self.added += 1;
        if call.is_none() {
            next_call = NextCall::Yes;
            self.by_tool.entry(watched.tool.to_ascii_lowercase()).or_default().push(self.added);
            for (open, has_snapshot) in &mut self.open_calls {
                if open.is_of(&watched.tool) {
                    let had_one = std::mem::replace(has_snapshot, true);
                    next_call = if had_one { NextCall::Yes } else { NextCall::IfOverlapping };
                    calls.push(open.id.clone());
                }
            }
        }
        let watch =
            Watch { watched: watched.into(), calls: calls.len(), ended_calls: 0, next_call };
        self.watches.insert(self.added, watch);
        calls.into_iter().for_each(|id| self.by_call.entry(id).or_default().push(self.added));
    }

    pub(crate) fn call_began(&mut self, call: CallName) {
        let mut has_snapshot = false;
        let waiting = (!self.by_tool.is_empty())
            .then(|| self.by_tool.remove(&call.tool.to_ascii_lowercase()));
        for number in waiting.flatten().unwrap_or_default() {
            let Some(watch) = self.watches.get_mut(&number) else { continue };
            has_snapshot |= watch.next_call == NextCall::Yes && watch.ended_calls == 0;
            (watch.calls, watch.next_call) = (watch.calls + 1, NextCall::No);
            self.by_call.entry(call.id.clone()).or_default().push(number);
        }
        if self.open_calls.len() == MAX_OPEN_CALLS {
            self.open_calls.pop_front();
        }
        self.open_calls.push_back((call, has_snapshot));
    }

    pub(crate) fn call_ended(&mut self, call: &CallName) -> Vec<Look> {
        let is_it = |(open, _): &(CallName, bool)| open.id == call.id;
        if let Some(place) = self.open_calls.iter().rposition(is_it) {
            self.open_calls.remove(place);
        }
        // While another call has the same id, it is not known which has ended.
        if self.watches.is_empty() || self.open_calls.iter().any(is_it) {
            return Vec::new();
        }
        let numbers = self.by_call.remove(&call.id).unwrap_or_default();
        let looks = numbers.into_iter().filter_map(|number| {
            let watch = self.watches.get_mut(&number)?;
            watch.ended_calls += 1;
            let is_last = watch.ended_calls == watch.calls && watch.next_call != NextCall::Yes;
            let call = (watch.calls == 1).then(|| call.id.clone());
            let look = Look { watched: Arc::clone(&watch.watched), call, is_last };
            if is_last {
                self.watches.remove(&number);
            }
            Some(look)
        });
        looks.collect()
    }

    pub(crate) fn job_ended(&mut self) -> Vec<Look> {
        let watches = std::mem::take(self).watches.into_values();
        watches.map(|watch| Look { watched: watch.watched, call: None, is_last: true }).collect()
    }
}
