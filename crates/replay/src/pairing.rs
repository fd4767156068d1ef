//! Which call a result answers. Hosts repeat ids, even among calls that are open together.

use std::collections::{BTreeMap, HashMap};

use evidence_bundle_format::schema::{ToolCall, ToolResult};
use evidence_canonical_json::Text;

use crate::Outcome;

/// How many of the newest open calls or groups are searched, so that time stays linear.
pub(crate) const MOST_SEARCHED: usize = 256;

/// The calls that await a result. A call is known by its number, from 0.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Pairing {
    groups: HashMap<Option<Text>, Vec<Group>>,
    /// The open calls, each with its tool.
    pub(crate) open: BTreeMap<usize, Option<Text>>,
    made: usize,
}

/// Calls that nothing in a result can tell apart.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Group {
    tool: Option<Text>,
    /// The model's turn in which the calls were made. If a later turn uses their id again, a result
    /// goes to the newer call.
    turn: u64,
    calls: Vec<usize>,
    outcomes: Vec<Outcome>,
    doubted: usize,
}

/// What a result settles.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    /// The call that stops counting as open. In a group, that is the oldest.
    pub(crate) closed: usize,
    /// The calls of which it has only now become unclear which result is theirs.
    pub(crate) doubted: Vec<usize>,
    /// The calls that will get no further result, and their outcome.
    pub(crate) settled: Option<(Vec<usize>, Outcome)>,
}

impl Answer {
    /// Whether the result is surely that of the closed call.
    pub(crate) fn is_exact(&self) -> bool {
        self.settled.as_ref().is_some_and(|(calls, _)| calls.len() == 1)
    }
}

impl Pairing {
    pub(crate) fn open(&mut self, call: ToolCall<'_>, turn: u64) -> usize {
        let (number, tool) = (self.made, call.name());
        self.made += 1;
        self.open.insert(number, tool.clone());
        let groups = self.groups.entry(call.tool_call_id()).or_default();
        let mut recent = groups.iter_mut().rev().take(MOST_SEARCHED);
        match recent.find(|group| group.tool == tool && group.turn == turn) {
            Some(group) => group.calls.push(number),
            None => {
                groups.push(Group { tool, turn, calls: vec![number], outcomes: vec![], doubted: 0 })
            }
        }
        number
    }

    pub(crate) fn answer(&mut self, result: ToolResult<'_>, outcome: Outcome) -> Option<Answer> {
        let (id, tool) = (result.tool_call_id(), result.name());
        let groups = self.groups.get_mut(&id)?;
        let by_name = groups.iter().rev().take(MOST_SEARCHED).position(|it| it.tool == tool);
        let place = by_name.map(|back| groups.len() - 1 - back).or_else(|| merge_newest(groups))?;
        let group = &mut groups[place];
        let mut answer =
            Answer { closed: *group.calls.get(group.outcomes.len())?, ..Answer::default() };
        self.open.remove(&answer.closed);
        group.outcomes.push(outcome);
        if group.outcomes.len() < group.calls.len() {
            answer.doubted = group.calls[group.doubted..].to_vec();
            group.doubted = group.calls.len();
            return Some(answer);
        }
        let group = groups.remove(place);
        if groups.is_empty() {
            self.groups.remove(&id);
        }
        // If all the results agree, it does not matter which is whose.
        let agree = group.outcomes.iter().all(|other| *other == outcome);
        answer.settled = Some((group.calls, if agree { outcome } else { Outcome::Unpaired }));
        Some(answer)
    }

    /// The open calls that an event may be about: those of its id, else those of its tool.
    pub(crate) fn candidates(&self, id: Option<Text>, tool: Option<&Text>) -> Vec<usize> {
        if id.is_none() {
            let open = self.open.iter().rev().take(MOST_SEARCHED);
            let fitting = open.filter(|(_, name)| {
                tool.is_none_or(|tool| {
                    name.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(tool))
                })
            });
            return fitting.map(|(call, _)| *call).collect();
        }
        let groups = self.groups.get(&id).map_or(&[][..], Vec::as_slice);
        let recent = || groups.iter().rev().take(MOST_SEARCHED);
        let group = recent().find(|group| group.tool.as_ref() == tool);
        let groups = recent().filter(|it| group.is_none_or(|group| std::ptr::eq(*it, group)));
        groups.flat_map(|group| &group.calls).take(MOST_SEARCHED).copied().collect()
    }
}

/// Joins the groups of the newest turn, for a result that names none of their tools.
fn merge_newest(groups: &mut Vec<Group>) -> Option<usize> {
    let turn = groups.last()?.turn;
    let first = groups.partition_point(|group| group.turn < turn);
    for other in groups.split_off(first + 1) {
        let group = &mut groups[first];
        let (answered, open) = other.calls.split_at(other.outcomes.len());
        group.doubted = group.doubted.min(group.outcomes.len());
        group.calls.splice(group.outcomes.len()..group.outcomes.len(), answered.iter().copied());
        group.calls.extend(open);
        group.outcomes.extend(other.outcomes);
    }
    Some(first)
}
