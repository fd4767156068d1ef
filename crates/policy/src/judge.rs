//! Checking one job against a policy.

use evidence_replay::Account;
use evidence_verify::format::{FileEffect, Reach, placed_path};
use evidence_verify::schema::ToolCall;
use evidence_verify::{Body, Event};

use crate::Severity::{Breach, Undecided};
use crate::arguments::Arguments;
use crate::file_pattern::{FilePattern, Roots};
use crate::fit::Fit;
use crate::judgement::{Candidate, Candidates};
use crate::policy::COMPLETE;
use crate::rule::Rule;
use crate::{Judgement, Policy};

/// How many of a call's paths are tried as its working folder, so that time stays linear.
const MOST_FOLDERS: usize = 4;

/// Follows one job. It keeps no arguments, only how each call fits each rule.
#[derive(Debug, Clone)]
pub struct Judge<'a> {
    policy: &'a Policy,
    /// The candidates of each rule, in the policy's order.
    candidates: Vec<Candidates>,
    steps: usize,
    /// The step from which the log has been known to lack something.
    gap_at: Option<usize>,
}

impl<'a> Judge<'a> {
    /// A judge of a job that has no events yet.
    pub fn new(policy: &'a Policy) -> Self {
        let candidates = vec![Candidates::default(); policy.rules.len()];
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
            if fit == Fit::No {
                candidates.masked += u64::from(args.has_mask());
            } else {
                let files = rule.file.as_ref().map_or(Fit::Yes, |files| {
                    named_files(rule, files, args, &FileEffect::of_call(call), account)
                });
                candidates.calls.insert(number, Candidate { fit, files });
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

/// How a call's arguments fit a rule's files. A rule that names a tool also covers files that the
/// tool only reads. Commands are not interpreted, so one that mentions a file may have done
/// anything to it.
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
    let is_mentioned = || {
        // The command may run in a folder that the call names.
        let folders = args.paths.iter().take(MOST_FOLDERS).map(|path| Some(place(path)));
        folders.chain([account.workspace().map(str::to_owned)]).any(|folder| {
            args.words().any(|word| files.may_be(&placed_path(word, folder.as_deref()), &roots))
        })
    };
    let doubt = match effect.reach {
        Reach::Anything if is_mentioned() => {
            Some("it mentions such a file or its folder, and may have changed it unseen")
        }
        Reach::Anything => args.doubt,
        Reach::Named if effect.edits.is_empty() && named != Fit::No => {
            Some("it names such a file, and what its tool does is not known")
        }
        _ => args.doubt.filter(|_| rule.tool.is_some() && args.paths.is_empty()),
    };
    Fit::of(false, doubt).max(if rule.tool.is_some() { named } else { Fit::No })
}
