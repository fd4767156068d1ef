//! Which call each decision was for. One approval covers one call, and only before its result.

use std::collections::{HashMap, VecDeque};

use evidence_bundle_format::schema::Approval;
use evidence_bundle_format::{Decision, Event, Timestamp};

use crate::approvals::Clue;
use crate::pairing::MOST_SEARCHED;
use crate::summary::reported_at;
use crate::{Call, Outcome};

/// What was decided about one call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Clearance {
    /// The step of the approval that bears on it most, and what that amounts to.
    pub approval: Option<(usize, Consent)>,
    /// The step of the last decision before its result, if that was a denial.
    pub denied_at: Option<usize>,
    /// Whether that approval knows the call only by a digest, which others may have too.
    by_digest: bool,
    reported_at: Option<Timestamp>,
}

/// What an approval amounts to for one call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    /// It allows this call, and came before the result.
    Given,
    /// It denies this call.
    Refused,
    /// Its word is neither yes nor no, or it may be for another call.
    Unclear,
    /// It came after the result.
    Late,
    /// It came while this call was open, but is for other arguments.
    ForOtherArguments,
}

/// An approval that is still to be matched with its call.
#[derive(Debug, Clone)]
struct Offer {
    step: usize,
    turn: u64,
    tool: Option<String>,
    clues: Vec<Clue>,
    is_digest_masked: bool,
    decision: Option<Decision>,
    reported_at: Option<Timestamp>,
    /// Whether it also fits a call that had ended before it.
    fits_earlier: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Clearances {
    /// The approvals whose call may yet come.
    waiting: HashMap<Clue, VecDeque<Offer>>,
}

/// Where in its job an event stands.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) step: usize,
    pub(crate) turn: u64,
}

impl Clearances {
    /// Gives a new call the approval that waits for it. `is_id_reused` says that an earlier call
    /// had its id.
    pub(crate) fn call(&mut self, call: &mut Call, turn: u64, is_id_reused: bool) {
        let mut offers = Vec::from_iter(call.clues().filter_map(|clue| {
            let waiting = self.waiting.get_mut(&clue)?;
            let place = waiting.iter().take(MOST_SEARCHED).position(|offer| offer.fits(call))?;
            waiting.remove(place)
        }));
        // One approval may match the call's id and another its arguments. The later one wins. If
        // they agree, the one that matches the arguments is kept for another call.
        if matches!(&offers[..], [by_args, by_id] if by_args.decision == by_id.decision) {
            let spare = offers.remove(0);
            self.waiting.entry(spare.clues[0].clone()).or_default().push_front(spare);
        }
        let Some(offer) = offers.into_iter().max_by_key(|offer| offer.step) else { return };
        offer.apply(call, !(is_id_reused && offer.has_id()));
        // An old denial, or one of an earlier call, does not show that this one was stopped.
        if offer.fits_earlier || offer.turn != turn {
            call.clearance.denied_at = None;
        }
    }

    /// `open` are the open calls of the approval's id, or else of its tool. `newest` finds the
    /// newest call with a clue.
    pub(crate) fn approval(
        &mut self,
        (event, approval): (&Event<'_>, Approval<'_>),
        Moment { step, turn }: Moment,
        mut open: Vec<usize>,
        newest: impl Fn(&Clue) -> Option<usize>,
        calls: &mut [Call],
    ) {
        let clues =
            [approval.tool_call_id().map(Clue::Id), approval.args_digest().map(Clue::Arguments)];
        let mut offer = Offer {
            step,
            turn,
            tool: approval.tool().map(|tool| tool.to_string()),
            clues: clues.into_iter().flatten().collect(),
            is_digest_masked: approval.digest_masked(),
            decision: event.body().decision(),
            reported_at: reported_at(event),
            fits_earlier: false,
        };
        // `open` is cut short where very many calls are open at once.
        let named = offer.clues.first().filter(|_| !offer.has_id()).and_then(&newest);
        open.extend(named.filter(|call| calls[*call].closed_at.is_none()));
        open.retain(|call| offer.is_for_tool(&calls[*call]));
        open.sort_unstable();
        open.dedup();
        // The recorder fills in the digest of the newest call with the id, which may be the wrong one.
        let differ = |pair: &[usize]| calls[pair[0]].args_digest != calls[pair[1]].args_digest;
        if offer.clues.is_empty() || (offer.has_id() && open.windows(2).any(differ)) {
            return offer.apply_to_any(&open, calls);
        }
        let fitting = || open.iter().copied().filter(|call| offer.fits(&calls[*call]));
        let undecided = fitting().find(|call| !calls[*call].clearance.is_answered());
        if let Some(call) = undecided.or(fitting().next_back()) {
            let may_have_result = calls[call].outcome != Outcome::Unanswered;
            return offer.apply(&mut calls[call], !may_have_result);
        }
        if let [call] = open[..] {
            calls[call].clearance.approval.get_or_insert((step, Consent::ForOtherArguments));
        }
        let Some(clue) = offer.clues.first().cloned() else { return };
        if let Some(earlier) = newest(&clue).map(|call| &mut calls[call]) {
            offer.fits_earlier = true;
            if offer.decision == Some(Decision::Allow) && offer.fits(earlier) {
                earlier.clearance.approval.get_or_insert((step, Consent::Late));
            }
        }
        // A later answer overrules the earlier ones, unless they agree.
        let waiting = self.waiting.entry(clue).or_default();
        if waiting.back().is_some_and(|earlier| earlier.decision != offer.decision) {
            waiting.clear();
        }
        waiting.push_back(offer);
    }
}

/// Takes in the result of a call. `open` are the calls of its tool that have none yet.
pub(crate) fn close(
    event: &Event<'_>,
    call: usize,
    open: impl FnOnce() -> Vec<usize>,
    calls: &mut [Call],
) {
    // Of calls with the same arguments, the one that ends first is the one that was approved first.
    if let (Some(digest), false) = (calls[call].args_digest, calls[call].clearance.is_answered()) {
        let twin = open().into_iter().find(|twin| {
            let Call { args_digest, clearance, .. } = &calls[*twin];
            *args_digest == Some(digest) && clearance.by_digest && clearance.is_approved()
        });
        if let Some(twin) = twin.filter(|_| calls[call].clearance.denied_at.is_none()) {
            calls[call].clearance = std::mem::take(&mut calls[twin].clearance);
        }
    }
    let clearance = &mut calls[call].clearance;
    if let (Some((_, consent @ Consent::Given)), Some(approved), Some(answered)) =
        (&mut clearance.approval, clearance.reported_at, reported_at(event))
        && approved > answered
    {
        *consent = Consent::Late;
    }
}

impl Clearance {
    /// Whether an approval allows this very call and came before its result, and no denial followed.
    pub fn is_approved(&self) -> bool {
        matches!(self.approval, Some((_, Consent::Given))) && self.denied_at.is_none()
    }

    fn is_answered(&self) -> bool {
        matches!(self.approval, Some((_, Consent::Given | Consent::Refused)))
    }

    pub(crate) fn decide(&mut self, step: usize, decision: Option<Decision>) {
        self.denied_at = (decision == Some(Decision::Deny)).then_some(step);
    }
}

impl Offer {
    fn has_id(&self) -> bool {
        matches!(self.clues.first(), Some(Clue::Id(_)))
    }

    fn is_for_tool(&self, call: &Call) -> bool {
        self.tool.as_ref().is_none_or(|tool| tool.eq_ignore_ascii_case(&call.name))
    }

    fn fits(&self, call: &Call) -> bool {
        self.is_for_tool(call) && self.clues.iter().all(|clue| call.clues().any(|own| own == *clue))
    }

    fn apply(&self, call: &mut Call, is_sure: bool) {
        // Commands that differ only under a mask have the same digest.
        let is_sure = is_sure && !(self.is_digest_masked && call.is_obscured && !self.has_id());
        let decision = self.decision.filter(|_| is_sure);
        let consent = match decision {
            Some(Decision::Allow) => Consent::Given,
            Some(Decision::Deny) => Consent::Refused,
            None => Consent::Unclear,
        };
        call.clearance = Clearance {
            approval: Some((self.step, consent)),
            denied_at: None,
            by_digest: !self.has_id(),
            reported_at: self.reported_at,
        };
        call.clearance.decide(self.step, decision);
    }

    /// Applies an approval that does not say which of the `open` calls it means.
    fn apply_to_any(&self, open: &[usize], calls: &mut [Call]) {
        let is_sole_denial = open.len() == 1 && self.decision == Some(Decision::Deny);
        for call in open {
            let call = &mut calls[*call];
            if self.decision != Some(Decision::Allow) || !call.clearance.is_approved() {
                self.apply(call, is_sole_denial && call.outcome == Outcome::Unanswered);
            }
        }
    }
}
