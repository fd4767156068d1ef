//! What the calls and changes of a whole job amount to under each rule.

use std::collections::BTreeMap;

use evidence_replay::{Account, Call, Consent, FileEdit, Outcome, Proof};
use evidence_verify::format::Reach;

use crate::Finding;
use crate::Severity::{self, Breach, Undecided};
use crate::file_pattern::Roots;
use crate::fit::Fit;
use crate::rule::{Demand, Rule};

/// The calls of one job that a rule may be about.
#[derive(Debug, Clone, Default)]
pub(crate) struct Candidates {
    /// The calls whose tool and arguments may fit the rule, by their number.
    pub(crate) calls: BTreeMap<usize, Candidate>,
    /// How many others have a masked secret in their arguments.
    pub(crate) masked: u64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Candidate {
    /// How its tool and arguments fit the rule.
    pub(crate) fit: Fit,
    /// How its arguments alone fit the rule's files.
    pub(crate) files: Fit,
}

/// How one job stands. It is only a claim until that job is verified.
#[derive(Debug, Clone, Default)]
pub struct Judgement {
    /// The findings get their job's id when they are added to a `Compliance`.
    pub(crate) findings: Vec<Finding>,
    pub(crate) counts: Vec<Counts>,
}

/// What one rule has counted.
#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub(crate) struct Counts {
    /// The calls and changes that it is about.
    pub(crate) matched: u64,
    /// Those that were denied, and did not run.
    pub(crate) denied: u64,
    /// The programs that ran without showing that they touch its files.
    pub(crate) unobserved: u64,
    /// The calls that do not match its `args`, but have a masked secret there.
    pub(crate) masked: u64,
}

impl Judgement {
    pub(crate) fn find(
        &mut self,
        severity: Severity,
        rule: &str,
        step: Option<usize>,
        reason: String,
    ) {
        self.findings.push(Finding {
            severity,
            rule: rule.into(),
            job_id: String::new(),
            step,
            reason,
        });
    }

    pub(crate) fn apply(
        &mut self,
        rule: &Rule,
        candidates: &Candidates,
        edits: &[FileEdit],
        account: &Account,
    ) {
        let mut counts = Counts { masked: candidates.masked, ..Counts::default() };
        let by_call = self.sort_edits(rule, candidates, edits, account, &mut counts);
        for (number, candidate) in &candidates.calls {
            let (call, edit) = (&account.calls[*number], by_call.get(number));
            let unnamed = (call.reach == Reach::Unnamed)
                .then_some("the log does not tell which files it changed");
            let files = edit
                .map_or(Fit::No, |(fit, ..)| *fit)
                .max(candidate.files)
                .max(Fit::of(false, unnamed));
            let fit = candidate.fit.min(files);
            let was_stopped =
                call.was_stopped() && edit.is_none_or(|(_, proof, _)| *proof != Proof::Observed);
            let is_allowed =
                was_stopped || (rule.demand == Demand::Approval && call.clearance.is_approved());
            counts.matched += u64::from(fit == Fit::Yes);
            counts.denied += u64::from(fit == Fit::Yes && was_stopped);
            counts.unobserved +=
                u64::from(fit == Fit::No && call.reach == Reach::Anything && !is_allowed);
            let (severity, why) = match fit {
                _ if is_allowed => continue,
                Fit::No => continue,
                Fit::Maybe(doubt) => (Undecided, doubt.to_owned()),
                Fit::Yes => fault(rule.demand, call),
            };
            let file = edit.map(|(.., place)| format!(" ({place})")).unwrap_or_default();
            let reason = format!("{why}: {} {}{file}", call.name, call.gist);
            self.find(severity, &rule.name, Some(call.step), reason);
        }
        for (step, tool) in &account.stray_results {
            let both_named = rule.tool.as_ref().zip(tool.as_deref());
            if both_named.is_none_or(|(glob, tool)| glob.is_match(tool)) {
                let reason = "the log has a result, but not its call".to_owned();
                self.find(Undecided, &rule.name, Some(*step), reason);
            }
        }
        self.counts.push(counts);
    }

    /// Returns, for each call, its most certain change to the rule's files. Changes that belong to
    /// no call are judged here.
    fn sort_edits<'a>(
        &mut self,
        rule: &Rule,
        candidates: &Candidates,
        edits: &'a [FileEdit],
        account: &Account,
        counts: &mut Counts,
    ) -> BTreeMap<usize, (Fit, Proof, &'a str)> {
        let Some(files) = &rule.file else { return BTreeMap::new() };
        let roots = Roots::of(account);
        let mut by_call = BTreeMap::<usize, (Fit, Proof, &str)>::new();
        let is_any_approved = account.calls.iter().any(|call| call.clearance.is_approved());
        for edit in edits {
            let doubt =
                Fit::of(edit.proof > Proof::Possible, Some("it may have changed such a file"));
            match (files.fit(&edit.place, &roots).min(doubt), edit.call) {
                (Fit::No, _) => {}
                (fit, Some(call)) => {
                    let found = (fit, edit.proof, edit.place.as_str());
                    by_call
                        .entry(call)
                        .and_modify(|best| *best = found.max(*best))
                        .or_insert(found);
                }
                // The rule is about certain calls, and the job has none of those.
                (_, None) if !rule.is_for_any_call() && candidates.calls.is_empty() => {}
                (fit, None) => {
                    let is_sure = fit == Fit::Yes && rule.is_for_any_call();
                    let may_be_approved = rule.demand == Demand::Approval && is_any_approved;
                    let severity = if is_sure && !may_be_approved { Breach } else { Undecided };
                    let verb = if edit.proof == Proof::Observed {
                        "changed"
                    } else {
                        "may have been changed"
                    };
                    let reason =
                        format!("{} {verb}, and the log names no call for that", edit.place);
                    counts.matched += u64::from(is_sure);
                    self.find(severity, &rule.name, Some(edit.step), reason);
                }
            }
        }
        by_call
    }
}

/// What is wrong with a call that a rule is surely about, and that was neither stopped nor approved.
fn fault(demand: Demand, call: &Call) -> (Severity, String) {
    let has_result = call.answered_at().is_some() && call.outcome != Outcome::Unknown;
    let is_settled = matches!(call.outcome, Outcome::Succeeded | Outcome::Failed);
    match (call.clearance.denied_at, demand, call.clearance.approval) {
        (Some(step), ..) if is_settled => {
            (Breach, format!("it was denied at step {step}, but ran all the same"))
        }
        (Some(step), ..) => (Undecided, format!("it was denied at step {step}, but may have run")),
        (_, Demand::Never, _) => (Breach, "it was called, and not denied".to_owned()),
        (.., Some((step, Consent::Unclear))) => {
            (Undecided, format!("the approval at step {step} is not clearly a yes to this call"))
        }
        _ if !has_result => (Undecided, "it has no approval, and may have run".to_owned()),
        (.., Some((step, Consent::Late))) => {
            (Breach, format!("its approval at step {step} came after its result"))
        }
        (.., Some((step, Consent::ForOtherArguments))) => {
            (Breach, format!("the approval at step {step} is for other arguments"))
        }
        (.., Some((step, Consent::Refused))) => {
            (Breach, format!("its approval was refused at step {step}"))
        }
        (.., None | Some((_, Consent::Given))) => (Breach, "it has no approval".to_owned()),
    }
}
