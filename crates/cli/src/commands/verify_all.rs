//! `verify --all`: every job in the store or in its audit log, and that log itself.

use anyhow::Result;
use evidence_ledger::{CheckedJob, History, Standing, StoreReport};
use evidence_replay::words::{count, number};
use evidence_report::Reading;
use evidence_verify::{JobId, Timestamp, Verifier, printable};
use serde::Serialize;
use serde_json::json;

use super::audit::removed_note;
use super::verdicts::{Conclusion, in_brief, indented};
use crate::context::{Context, usage_error};
use crate::output::{self, BAD};

const ONLY_EXPORTS_ARE_DATED: &str = "a stored job carries no timestamp, so a key with an end is never trusted for it. Check the store with the file of a plain `key trust`, and exports or an archive with --tsa-cert";

/// The object of one job.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JobRow<'a, T> {
    job_id: &'a JobId,
    standing: Standing,
    #[serde(skip_serializing_if = "Option::is_none")]
    erased_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(flatten)]
    bundle: T,
}

pub(super) fn print_job(context: &Context, job: &CheckedJob<Reading>) -> Result<()> {
    let CheckedJob { noted, standing, bundle, alarm, .. } = job;
    let (job_id, standing, erased_at, reason) =
        (&noted.job_id, *standing, noted.erased_at, noted.reason.as_deref());
    match (bundle, alarm) {
        _ if !context.json => output::line(describe(job)),
        (Some(bundle), _) => output::json(&JobRow { job_id, standing, erased_at, reason, bundle }),
        (None, Some(alarm)) => {
            let verdict = format!("FAIL: {alarm}");
            let bundle =
                json!({ "bundle": job_id, "ok": false, "problems": [alarm], "verdict": verdict });
            output::json(&JobRow { job_id, standing, erased_at, reason, bundle })
        }
        (None, None) => {
            let bundle = json!({ "bundle": job_id, "ok": true, "problems": [], "removedAt": noted.removed_at });
            output::json(&JobRow { job_id, standing, erased_at, reason, bundle })
        }
    }
}

fn describe(CheckedJob { noted, standing, bundle, alarm, .. }: &CheckedJob<Reading>) -> String {
    let (id, verdict) = (&noted.job_id, bundle.as_ref().map(|bundle| &bundle.verdict));
    match (alarm, verdict, noted.removal()) {
        (Some(alarm), verdict, _) => {
            let findings = verdict.map(|verdict| indented(verdict.findings()));
            format!("{BAD}FAIL{BAD:#} {id}, {alarm}{}", findings.unwrap_or_default())
        }
        (None, Some(verdict), None) => in_brief(&format!("{id}, {standing}"), verdict),
        (None, Some(verdict), Some(removal)) => {
            let note = format!("it was {removal}, but is here; run `erase` again");
            in_brief(&format!("{id}, {standing}"), verdict) + &indented(&[note])
        }
        (None, None, Some(removal)) if *standing == Standing::Erased => {
            format!("GONE {id}, {removal}")
        }
        (None, None, _) => format!("GONE {id}, {standing}: retention removed it"),
    }
}

/// The object of the audit log, which is printed only if that fails.
#[derive(Serialize)]
struct AuditRow<'a> {
    bundle: &'static str,
    #[serde(flatten)]
    history: &'a History,
}

pub(super) fn refuse_timestamps(verifier: &Verifier) -> Result<()> {
    let refusal =
        format!("a whole store cannot be checked with --tsa-cert: {ONLY_EXPORTS_ARE_DATED}");
    if verifier.anchors.timestamps.is_some() { Err(usage_error(&refusal)) } else { Ok(()) }
}

/// Prints what comes between the jobs and the verdict line. `absent` is the number of snapshots
/// whose contents the store lacks.
pub(super) fn print_store(context: &Context, report: &StoreReport, absent: u64) -> Result<()> {
    let history = &report.history;
    if report.has_undated_key {
        output::warn(ONLY_EXPORTS_ARE_DATED);
    }
    if absent > 0 {
        let absent = count(absent, "snapshot");
        output::warn(format!(
            "the store lacks the contents of {absent}, which may never have been kept"
        ));
    }
    if let waiting @ 1.. = context.store()?.audit().waiting_entries()? {
        output::warn(format!("audit entries are waiting to be written ({waiting}); run `seal`"));
    }

    if !history.ok {
        let problems: Vec<_> = history.problems.iter().map(|problem| printable(problem)).collect();
        let text = || format!("{BAD}FAIL{BAD:#} the audit log{}", indented(&problems));
        context.print(&AuditRow { bundle: "audit", history }, text)?;
    }
    let losses = history.losses.iter().map(ToString::to_string);
    for note in history.tree.iter().filter_map(removed_note).chain(losses) {
        if context.json { output::warn(note) } else { output::line(format!("Note: {note}"))? }
    }
    Ok(())
}

pub(super) fn verdict(report: &StoreReport) -> Conclusion {
    let StoreReport { standings, failed, history, .. } = report;
    let mut parts = vec![count(standings.values().sum(), "job")];
    parts.extend(standings.iter().map(|(standing, jobs)| format!("{} {standing}", number(*jobs))));
    parts.extend((*failed > 0).then(|| format!("{} failing", number(*failed))));
    let audit = if history.ok { "holds" } else { "fails" };
    Conclusion::new(report.passed(), format!("{}; the audit log {audit}", parts.join(", ")))
}
