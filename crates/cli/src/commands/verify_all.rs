//! `verify --all`: every job in the store or in its audit log, and that log itself.

use std::collections::BTreeMap;

use anyhow::Result;
use evidence_bundle_format::{JobId, printable};
use evidence_ledger::{History, KnownJob, Standing};
use evidence_replay::words::{count, number};
use evidence_verify::{Defect, Integrity, Source, Verifier, in_parallel};
use serde::Serialize;
use serde_json::json;

use super::amended::Amended;
use super::audit::removed_note;
use super::verify::{Checked, indented, pass_or_fail};
use crate::context::{Context, Outcome, usage_error};
use crate::output::{self, BAD};

const ONLY_EXPORTS_ARE_DATED: &str = "a stored job carries no timestamp, so a key with an end is never trusted for it. Check the store with the file of a plain `key trust`, and exports or an archive with --tsa-cert";

/// One job's verdict, if it is there, and how it compares with its traces.
struct Row<'a> {
    id: &'a JobId,
    checked: Option<Checked>,
    standing: Standing,
    alarm: Option<String>,
}

impl Row<'_> {
    /// A job that is pruned, or has not ended, is no failure.
    fn fails(&self) -> bool {
        let verdict = self.checked.as_ref().map(|checked| &checked.verdict);
        let unsound =
            verdict.is_some_and(|it| !it.passed() && it.integrity() != Integrity::Unsigned);
        unsound || self.alarm.is_some()
    }

    /// The object of one bundle, with `jobId` and `standing` added and any alarm in its verdict.
    fn json(&self) -> Result<Amended> {
        let absent = json!({ "bundle": self.id, "ok": true, "problems": [] });
        let object = self.checked.as_ref().map_or_else(|| Amended::of(&absent), Amended::of)?;
        let alarm = self.alarm.as_ref().map(|alarm| format!("{}: {alarm}", self.standing));
        object.with("jobId", self.id)?.with("standing", self.standing)?.with_alarm(alarm)
    }

    fn text(&self) -> String {
        let Self { id, standing, .. } = self;
        match (&self.alarm, &self.checked) {
            (Some(alarm), checked) => {
                let findings = checked.as_ref().map(|checked| indented(checked.verdict.findings()));
                format!(
                    "{BAD}FAIL{BAD:#} {id}, {standing}: {alarm}{}",
                    findings.unwrap_or_default()
                )
            }
            (None, Some(checked)) => checked.in_brief_as(&format!("{id}, {standing}")),
            (None, None) => format!("GONE {id}, {standing}: retention removed it"),
        }
    }
}

/// The object of the audit log, which is printed only if that fails.
#[derive(Serialize)]
struct AuditRow<'a> {
    bundle: &'static str,
    #[serde(flatten)]
    history: &'a History,
}

pub(super) fn run(context: &Context, mut verifier: Verifier) -> Result<Outcome> {
    if verifier.anchors.timestamps.is_some() {
        return Err(usage_error(&format!("--all cannot use --tsa-cert: {ONLY_EXPORTS_ARE_DATED}")));
    }
    let ledger = context.ledger()?;
    // A stored job has no proof of its own. It is tied to a checkpoint through the audit log.
    let held = std::mem::take(&mut verifier.anchors.checkpoints);
    let history = ledger.check_history(&held, verifier.trust.as_ref())?;
    let jobs = ledger.inventory()?;

    let check = |known: &KnownJob| {
        let folder = known.job.folder();
        let verify = || Checked::new(context, &verifier, &folder, Source::StoredJob(&folder));
        let checked = known.job.exists().then(verify);
        (ledger.standing(known, checked.as_ref().map(|checked| &checked.verdict)), checked)
    };
    let (mut tally, mut failed) = (BTreeMap::<Standing, u64>::new(), 0);
    let mut undated = false;
    let progress = output::progress(jobs.len() as u64);
    let printed = in_parallel(&jobs, check, |known, (standing, checked)| {
        let standing = standing?;
        let checked = checked.filter(|_| standing != Standing::Pruned);
        let row =
            Row { id: known.job.id(), checked, standing, alarm: known.trace.problem(standing) };
        *tally.entry(standing).or_default() += 1;
        failed += u64::from(row.fails());
        let mut findings = row.checked.iter().flat_map(|checked| checked.verdict.findings());
        undated |= findings.any(|finding| finding.defect == Defect::UndatedKey);
        progress.inc(1);
        progress.suspend(|| {
            if context.json { output::json(&row.json()?) } else { output::line(row.text()) }
        })
    });
    progress.finish_and_clear();
    printed?;
    if undated {
        output::warn(ONLY_EXPORTS_ARE_DATED);
    }

    if !history.ok {
        let problems: Vec<_> = history.problems.iter().map(|problem| printable(problem)).collect();
        let text = || format!("{BAD}FAIL{BAD:#} the audit log{}", indented(&problems));
        context.print(&AuditRow { bundle: "audit", history: &history }, text)?;
    }
    match history.tree.as_ref().and_then(removed_note) {
        Some(note) if context.json => output::warn(note),
        Some(note) => output::line(format!("Note: {note}"))?,
        None => {}
    }
    let passed = failed == 0 && history.ok;
    if !context.json {
        let mut parts = vec![count(jobs.len() as u64, "job")];
        parts.extend(tally.iter().map(|(standing, jobs)| format!("{} {standing}", number(*jobs))));
        parts.extend((failed > 0).then(|| format!("{} failing", number(failed))));
        let audit = if history.ok { "holds" } else { "fails" };
        output::line(pass_or_fail(
            passed,
            &format!("{}; the audit log {audit}", parts.join(", ")),
        ))?;
    }
    Ok(Outcome::success_if(passed))
}
