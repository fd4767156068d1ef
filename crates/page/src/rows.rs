//! The rows of the list of steps, and the filters that choose among them.

use std::collections::{BTreeMap, HashSet};

use evidence_replay::{Replay, Tone, Topic};

use crate::faults::Fault;

/// One step, or a call together with its result.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Row {
    pub(crate) step: usize,
    pub(crate) result: Option<usize>,
    pub(crate) topic: Topic,
    pub(crate) tone: Tone,
    pub(crate) fault: Option<Fault>,
}

impl Row {
    pub(crate) fn all(replay: &Replay, faults: &BTreeMap<usize, Fault>) -> Vec<Self> {
        let account = replay.account();
        let paired: HashSet<_> = account.calls.iter().filter_map(|call| call.result_step).collect();
        let row = |step| {
            let call = account.call_at(step);
            let result = call.and_then(|call| call.result_step);
            let tone = call.map_or(replay.tone(step), |call| call.outcome.into());
            let fault =
                [step].iter().chain(&result).filter_map(|step| faults.get(step)).min().copied();
            Self { step, result, topic: replay.topic(step), tone, fault }
        };
        (1..=replay.total()).filter(|step| !paired.contains(step)).map(row).collect()
    }

    pub(crate) fn steps(self) -> impl Iterator<Item = usize> {
        [self.step].into_iter().chain(self.result)
    }

    pub(crate) fn has(self, step: usize) -> bool {
        self.steps().any(|own| own == step)
    }
}

/// Which steps a page lists.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Filter {
    /// Every one.
    #[default]
    All,
    /// What the user and the model said.
    Messages,
    /// Calls and results.
    Tools,
    /// Permissions, approvals and loop stops.
    Decisions,
    /// Errors, denials, gaps, calls without a known outcome, and steps that fail verification.
    Trouble,
}

impl Filter {
    /// Every filter.
    pub const ALL: [Self; 5] =
        [Self::All, Self::Messages, Self::Tools, Self::Decisions, Self::Trouble];

    /// Its name in an address.
    pub fn name(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Messages => "messages",
            Self::Tools => "tools",
            Self::Decisions => "decisions",
            Self::Trouble => "trouble",
        }
    }

    /// `steps.css` chooses the same rows by their classes.
    pub(crate) fn matches(self, row: &Row) -> bool {
        match self {
            Self::All => true,
            Self::Messages => matches!(row.topic, Topic::User | Topic::Model),
            Self::Tools => matches!(row.topic, Topic::Call | Topic::Result),
            Self::Decisions => row.topic == Topic::Policy,
            Self::Trouble => row.tone != Tone::Routine || row.fault.is_some(),
        }
    }
}
