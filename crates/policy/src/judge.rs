//! Holding one job against a policy.

use std::collections::BTreeMap;

use evidence_replay::{Account, Call, Consent, FileEdit, Outcome, Proof};
use evidence_verify::format::{FileEffect, Reach, placed_path};
use evidence_verify::schema::ToolCall;
use evidence_verify::{Body, Event};

use crate::Severity::{self, Breach, Undecided};
use crate::arguments::Arguments;
use crate::file_pattern::{FilePattern, Roots};
use crate::policy::COMPLETE;
use crate::rule::{Demand, Fit, Rule};
use crate::{Finding, Policy};

/// Follows one job. It keeps no arguments, only how each call fits each rule.
#[derive(Debug, Clone)]
pub struct Judge<'a> {
    policy: &'a Policy,
    /// For each rule, the calls whose tool and arguments may fit it.
    candidates: Vec<BTreeMap<usize, Candidate>>,
    steps: usize,
    /// The step from which the log has been known to lack something.
    gap_at: Option<usize>,
}

#[derive(Debug, Clone, Copy)]
struct Candidate {
    fit: Fit,
    /// How its arguments alone fit the rule's files.
    files: Fit,
}

/// How one job stands. It is only a claim until that job is verified.
#[derive(Debug, Clone, Default)]
pub struct Judgement {
    /// They do not name their job yet.
    pub(crate) findings: Vec<Finding>,
    pub(crate) counts: Vec<Counts>,
}

/// What one rule has met.
#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub(crate) struct Counts {
    /// The calls and changes that it is about.
    pub(crate) matched: u64,
    /// Those that were denied, and did not run.
    pub(crate) denied: u64,
    /// The programs that ran without showing that they touch its files.
    pub(crate) unobserved: u64,
}

impl<'a> Judge<'a> {
    /// A judge of a job that has no events yet.
    pub fn new(policy: &'a Policy) -> Self {
        let candidates = vec![BTreeMap::new(); policy.rules.len()];
        Self { policy, candidates, steps: 0, gap_at: None }
    }

    /// Takes in the next event, which `account` has just observed.
    pub fn observe(&mut self, event: &Event<'_>, account: &Account) {
        self.steps += 1;
        let has_gap = account.summary.tally.counts_incomplete;
        self.gap_at = has_gap.then(|| self.gap_at.unwrap_or(self.steps));
        let Body::ToolCall(call) = event.body() else { return };
        let Some(number) = account.calls.len().checked_sub(1) else { return };
        let mut read = None;
        for (rule, candidates) in self.policy.rules.iter().zip(&mut self.candidates) {
            let mut fit = tool_fit(rule, call);
            if fit == Fit::No {
                continue;
            }
            let args = read.get_or_insert_with(|| Arguments::of(call));
            if let Some(pattern) = &rule.args {
                fit =
                    fit.min(Fit::of(args.texts.iter().any(|it| pattern.is_match(it)), args.doubt));
            }
            if fit != Fit::No {
                let files = rule.file.as_ref().map_or(Fit::Yes, |files| {
                    named_files(rule, files, args, &FileEffect::of_call(call), account)
                });
                candidates.insert(number, Candidate { fit, files });
            }
        }
    }

    /// The judgement, once `account` has observed the last event.
    pub fn finish(self, account: &Account) -> Judgement {
        let mut judgement = Judgement::default();
        let is_about_files = self.policy.rules.iter().any(|rule| rule.file.is_some());
        let edits = if is_about_files { account.edits() } else { Vec::new() };
        for (rule, candidates) in self.policy.rules.iter().zip(&self.candidates) {
            judgement.apply(rule, candidates, &edits, account);
        }
        let part = account.summary.first_job_id.as_ref().map(|first| {
            format!("it is only a part of the run of job {first}, which is not here with it")
        });
        let gap = self.gap_at.map(|_| account.gaps().unwrap_or_default());
        if let Some(gap) = gap.as_ref().filter(|_| self.policy.complete && part.is_none()) {
            judgement.find(Breach, COMPLETE, self.gap_at, format!("the log has a gap. {gap}"));
        }
        if let Some(part) = part {
            self.policy
                .names()
                .for_each(|name| judgement.find(Undecided, name, Some(1), part.clone()));
        } else if let Some(gap) = gap {
            for rule in &self.policy.rules {
                let reason = format!("a gap may hide a call. {gap}");
                judgement.find(Undecided, &rule.name, self.gap_at, reason);
            }
        }
        judgement.findings.sort_by_key(|finding| finding.step);
        judgement
    }
}

fn tool_fit(rule: &Rule, call: ToolCall<'_>) -> Fit {
    let Some(pattern) = &rule.tool else { return Fit::Yes };
    let (name, inner) = (call.name(), call.inner_tools());
    let doubt = match name {
        None => Some("the log does not name its tool"),
        Some(_) if !inner.is_empty() && call.args().is_clipped() => {
            Some("the calls in it were clipped")
        }
        Some(_) => None,
    };
    Fit::of(name.iter().chain(&inner).any(|name| pattern.is_match(name.as_str())), doubt)
}

/// A rule that names a tool is also about the files that the tool only reads. A program's command
/// is not interpreted, so one that mentions a file may do anything to it.
fn named_files(
    rule: &Rule,
    files: &FilePattern,
    args: &Arguments,
    effect: &FileEffect,
    account: &Account,
) -> Fit {
    let (roots, place) = (Roots::of(account), |path: &str| placed_path(path, account.workspace()));
    let named =
        args.paths.iter().map(|path| files.fit(&place(path), &roots)).max().unwrap_or(Fit::No);
    let doubt = match effect.reach {
        Reach::Anything if args.words().any(|word| files.matches(&place(word), &roots)) => {
            Some("it mentions such a file, and may have changed it unseen")
        }
        Reach::Anything => args.doubt,
        Reach::Named if effect.edits.is_empty() && named != Fit::No => {
            Some("it names such a file, and what its tool does is not known")
        }
        _ => args.doubt.filter(|_| rule.tool.is_some() && args.paths.is_empty()),
    };
    Fit::of(false, doubt).max(if rule.tool.is_some() { named } else { Fit::No })
}

impl Judgement {
    fn find(&mut self, severity: Severity, rule: &str, step: Option<usize>, reason: String) {
        self.findings.push(Finding {
            severity,
            rule: rule.into(),
            job_id: String::new(),
            step,
            reason,
        });
    }

    fn apply(
        &mut self,
        rule: &Rule,
        candidates: &BTreeMap<usize, Candidate>,
        edits: &[FileEdit],
        account: &Account,
    ) {
        let (mut counts, roots) = (Counts::default(), Roots::of(account));
        let mut by_call = BTreeMap::<usize, (Fit, Proof, &str)>::new();
        let is_any_approved = account.calls.iter().any(|call| call.clearance.is_approved());
        for (edit, files) in edits.iter().zip(rule.file.iter().cycle()) {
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
                // The change cannot be that of a call which the rule is about, if there is none.
                (_, None) if !rule.is_for_any_call() && candidates.is_empty() => {}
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
        for (number, candidate) in candidates {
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
            if rule
                .tool
                .as_ref()
                .zip(tool.as_deref())
                .is_none_or(|(glob, tool)| glob.is_match(tool))
            {
                let reason = "the log has a result, but not its call".to_owned();
                self.find(Undecided, &rule.name, Some(*step), reason);
            }
        }
        self.counts.push(counts);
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
