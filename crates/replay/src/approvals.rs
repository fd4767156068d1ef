//! What each approval was about. It names its call only by an id or by a digest of the arguments.

use std::collections::HashMap;

use evidence_bundle_format::schema::Approval;
use evidence_canonical_json::Text;
use evidence_verify::Digest;

use crate::{Call, Ruling};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Clue {
    Arguments(Digest),
    Id(Text),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Approvals {
    /// The newest call with each clue.
    calls: HashMap<Clue, usize>,
    /// The approvals whose call may yet come, each with its tool.
    waiting: HashMap<Clue, Vec<(usize, Option<Text>)>>,
}

impl Approvals {
    /// The newest call with this clue.
    pub(crate) fn newest(&self, clue: &Clue) -> Option<usize> {
        self.calls.get(clue).copied()
    }

    /// Takes in the last of `calls`.
    pub(crate) fn call(&mut self, calls: &[Call], rulings: &mut [Ruling]) {
        let Some(newest) = calls.len().checked_sub(1) else { return };
        for clue in calls[newest].clues() {
            for (ruling, tool) in self.waiting.remove(&clue).unwrap_or_default() {
                rulings[ruling].subject = subject(tool, Some(&calls[newest]), &calls[newest].gist);
            }
            self.calls.insert(clue, newest);
        }
    }

    /// Takes in the last of `rulings`. `open` is the one open call that it can be about.
    pub(crate) fn approval(
        &mut self,
        approval: Approval<'_>,
        open: Option<usize>,
        calls: &[Call],
        rulings: &mut [Ruling],
    ) {
        let Some(newest) = rulings.len().checked_sub(1) else { return };
        let clue = approval.args_digest().map(Clue::Arguments);
        let clue = clue.or(approval.tool_call_id().map(Clue::Id));
        let call = match &clue {
            // The digest says what was approved, even if the call with that id has other arguments.
            Some(clue @ Clue::Arguments(_)) => self.calls.get(clue).copied(),
            Some(clue) => open.or(self.calls.get(clue).copied()),
            None => open,
        };
        let call = call.map(|call| &calls[call]);
        let what = match (call, &clue) {
            (Some(call), Some(_)) => call.gist.clone(),
            (Some(call), None) => format!("(it names no call; this one was open) {}", call.gist),
            (None, Some(Clue::Arguments(digest))) => {
                format!("(arguments that no call has, SHA-256 {:.12}…)", digest.to_string())
            }
            (None, _) => "(arguments not recorded)".to_owned(),
        };
        rulings[newest].subject = subject(approval.tool(), call, &what);
        // An id that no open call has may be used again by the call that comes next.
        let may_come =
            |clue: &Clue| call.is_none() || (matches!(clue, Clue::Id(_)) && open.is_none());
        if let Some(clue) = clue.filter(may_come) {
            self.waiting.entry(clue).or_default().push((newest, approval.tool()));
        }
    }
}

fn subject(tool: Option<Text>, call: Option<&Call>, what: &str) -> String {
    match tool.as_deref().or(call.map(|call| &*call.name)) {
        Some(tool) if what.is_empty() => tool.to_owned(),
        Some(tool) => format!("{tool}: {what}"),
        None => what.to_owned(),
    }
}
