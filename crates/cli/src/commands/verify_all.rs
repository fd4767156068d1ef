//! `verify --all`: every job in the store or in its audit log, and that log itself.

use anyhow::Result;
use evidence_ledger::{CheckedJob, History, Standing, StoreReport};
use evidence_replay::Summary;
use evidence_replay::words::{count, number};
use evidence_verify::{JobId, Source, Verifier, printable};
use serde::Serialize;
use serde_json::json;

use super::audit::removed_note;
use super::verdicts::{in_brief, indented, pass_or_fail};
use crate::context::{Context, Outcome, usage_error};
use crate::output::{self, BAD};

const ONLY_EXPORTS_ARE_DATED: &str = "a stored job carries no timestamp, so a key with an end is never trusted for it. Check the store with the file of a plain `key trust`, and exports or an archive with --tsa-cert";

type Checked = CheckedJob<Option<Summary>>;

/// The object of one job.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JobRow<'a, T> {
    job_id: &'a JobId,
    standing: Standing,
    #[serde(flatten)]
    bundle: T,
}

fn print_json(CheckedJob { job, standing, bundle, alarm, .. }: Checked) -> Result<()> {
    let job_id = job.id();
    if let Some(mut bundle) = bundle {
        if job.state().is_ok_and(|state| state.is_abandoned()) {
            bundle.summary = bundle.summary.map(Summary::abandoned);
        }
        return output::json(&JobRow { job_id, standing, bundle });
    }
    let bundle = match alarm {
        Some(alarm) => json!({
            "bundle": job_id, "ok": false, "problems": [alarm], "verdict": format!("FAIL: {alarm}")
        }),
        None => json!({ "bundle": job_id, "ok": true, "problems": [] }),
    };
    output::json(&JobRow { job_id, standing, bundle })
}

fn describe(CheckedJob { job, standing, bundle, alarm, .. }: Checked) -> String {
    let (id, verdict) = (job.id(), bundle.map(|bundle| bundle.verdict));
    match (alarm, verdict) {
        (Some(alarm), verdict) => {
            let findings = verdict.map(|verdict| indented(verdict.findings()));
            format!("{BAD}FAIL{BAD:#} {id}, {alarm}{}", findings.unwrap_or_default())
        }
        (None, Some(verdict)) => in_brief(&format!("{id}, {standing}"), &verdict),
        (None, None) => format!("GONE {id}, {standing}: retention removed it"),
    }
}

/// The object of the audit log, which is printed only if that fails.
#[derive(Serialize)]
struct AuditRow<'a> {
    bundle: &'static str,
    #[serde(flatten)]
    history: &'a History,
}

pub(super) fn run(context: &Context, verifier: Verifier) -> Result<Outcome> {
    if verifier.anchors.timestamps.is_some() {
        return Err(usage_error(&format!("--all cannot use --tsa-cert: {ONLY_EXPORTS_ARE_DATED}")));
    }
    let progress = output::progress(0);
    let verify = |verifier: &Verifier, source: Source<'_>| context.verify(verifier, source);
    let (ledger, mut absent) = (context.ledger()?, 0);
    let absent_objects = &mut absent;
    let report = ledger.check_store(verifier, verify, move |job, total| {
        *absent_objects += job.absent_objects as u64;
        progress.update(|state| state.set_len(total as u64));
        progress.inc(1);
        progress
            .suspend(|| if context.json { print_json(job) } else { output::line(describe(job)) })
    })?;
    let StoreReport { standings, failed, history, .. } = &report;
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
    if !context.json {
        let mut parts = vec![count(standings.values().sum(), "job")];
        parts.extend(
            standings.iter().map(|(standing, jobs)| format!("{} {standing}", number(*jobs))),
        );
        parts.extend((*failed > 0).then(|| format!("{} failing", number(*failed))));
        let audit = if history.ok { "holds" } else { "fails" };
        let reason = format!("{}; the audit log {audit}", parts.join(", "));
        output::line(pass_or_fail(report.passed(), &reason))?;
    }
    Ok(Outcome::success_if(report.passed()))
}
