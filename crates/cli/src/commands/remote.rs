//! A TARGET that is a URL: one bundle, or for `verify` a whole fleet.

use std::path::{Path, PathBuf};

use anyhow::Result;
use evidence_archive::{Access, Archive, ArchiveUrl, Download, FleetReport, GatewayReport};
use evidence_bundle_format::{JobId, printable};
use evidence_replay::words::{count, number};
use evidence_verify::{Origin, Verifier};
use serde::Serialize;

use super::verdicts::{indented, pass_or_fail};
use crate::context::{Context, Outcome, is_url, usage_error};
use crate::output::{self, BAD};

/// How many jobs a note names. `--json` has them all.
const NAMED: usize = 5;

/// This is not left to clap, which would repeat a password in its message.
pub(super) fn parse(url: &str) -> Result<ArchiveUrl> {
    url.parse::<ArchiveUrl>().map_err(|error| usage_error(&error.to_string()))
}

fn url_of(target: &Path) -> Result<Option<ArchiveUrl>> {
    is_url(target).then(|| parse(&target.to_string_lossy())).transpose()
}

/// The URL of a prefix, if the targets are that. Every URL is parsed here, before any is printed.
pub(super) fn fleet_among(targets: &[PathBuf]) -> Result<Option<ArchiveUrl>> {
    let urls: Vec<_> = targets.iter().map(|target| url_of(target)).collect::<Result<_>>()?;
    match urls.into_iter().flatten().find(|url| !url.is_bundle()) {
        Some(_) if targets.len() > 1 => {
            Err(usage_error("the URL of a prefix must be the only TARGET"))
        }
        prefix => Ok(prefix),
    }
}

pub(super) fn open(context: &Context, url: ArchiveUrl) -> Result<Archive> {
    Ok(Archive::open(url, Access::from_env().instance_credentials(context.instance_credentials))?)
}

/// The bundle at `target`, if that is a URL.
pub(super) fn download(
    context: &Context,
    verifier: &Verifier,
    target: &Path,
) -> Result<Option<Download>> {
    url_of(target)?.map(|url| Ok(open(context, url)?.download(&verifier.limits)?)).transpose()
}

/// The last line of JSON, which has the fields of a bundle's line too.
#[derive(Serialize)]
struct FleetRow<'a> {
    bundle: ArchiveUrl,
    #[serde(flatten)]
    report: &'a FleetReport,
    problems: Vec<String>,
    verdict: String,
}

/// Checks everything under a prefix. People are shown only what is wrong, and each gateway.
pub(super) fn verify_fleet(
    context: &Context,
    verifier: &Verifier,
    url: ArchiveUrl,
) -> Result<Outcome> {
    let (progress, mut printed) = (output::progress(0), Ok(()));
    let report = open(context, url.clone())?.check_fleet(verifier, |bundle, total| {
        progress.set_length(total as u64);
        progress.inc(1);
        if context.json && printed.is_ok() {
            printed = progress.suspend(|| output::json(&bundle));
        }
    });
    progress.finish_and_clear();
    let report = report?;
    printed?;

    let problems: Vec<_> = report.problems.iter().map(ToString::to_string).collect();
    let verdict = conclusion(&report, verifier);
    let word = match (report.ok, problems.is_empty()) {
        (true, _) => "PASS",
        (false, true) => "INCOMPLETE",
        (false, false) => "FAIL",
    };
    let line = format!("{word}: {verdict}");
    if context.json {
        output::json(&FleetRow { bundle: url, report: &report, problems, verdict: line })?;
    } else {
        let failed = problems.iter().map(|text| format!("{BAD}FAIL{BAD:#} {}", printable(text)));
        let unchecked = report.not_checked.iter();
        let unchecked = unchecked.map(|it| format!("NOT CHECKED {}", printable(&it.to_string())));
        let mut lines = report.gateways.iter().map(describe).chain(unchecked).chain(failed);
        lines.try_for_each(output::line)?;
        let is_decided = report.ok || !problems.is_empty();
        output::line(if is_decided { pass_or_fail(report.ok, &verdict) } else { line })?;
    }
    Ok(Outcome::success_if(report.ok))
}

fn describe(gateway: &GatewayReport) -> String {
    let some = |jobs: &[JobId], what: &str| {
        let names: Vec<_> = jobs.iter().take(NAMED).map(JobId::as_str).collect();
        let more = if jobs.len() > NAMED { ", …" } else { "" };
        let text =
            format!("{} {what}: {}{more}", count(jobs.len() as u64, "job"), names.join(", "));
        (!jobs.is_empty()).then_some(text)
    };
    let unsigned = number(gateway.unsigned_entries);
    let notes = [
        some(&gateway.pending, "left for the next run"),
        some(&gateway.pruned_unarchived, "pruned without being archived here"),
        (gateway.unsigned_entries > 0).then(|| format!("audit entries not signed yet: {unsigned}")),
    ];
    let signed = gateway.signed_until.as_ref().map(|time| format!(", signed up to {time}"));
    let bundles = count(gateway.bundles as u64, "bundle");
    let line = format!("{}: {bundles}{}", gateway.url, signed.unwrap_or_default());
    let notes = notes.into_iter().flatten().chain(gateway.losses.iter().map(ToString::to_string));
    printable(&line).into_owned() + &indented(&Vec::from_iter(notes))
}

fn conclusion(report: &FleetReport, verifier: &Verifier) -> String {
    let mut text = count(report.bundles as u64, "bundle");
    if !report.gateways.is_empty() {
        text += &format!(" of {}", count(report.gateways.len() as u64, "gateway"));
    }
    if !report.ok {
        let unchecked = count(report.not_checked.len() as u64, "object");
        let problems = count(report.problems.len() as u64, "problem");
        return match report.not_checked.len() {
            0 => format!("{problems} among {text}"),
            _ => format!("{problems} among {text}; {unchecked} not checked"),
        };
    }
    text += &match report.loose_bundles as u64 {
        0 => "; no job that is due is missing".to_owned(),
        loose => {
            format!("; no audit log covers {}, so a gap would not show", count(loose, "bundle"))
        }
    };
    let origin = if verifier.trust.is_some() { Origin::Trusted } else { Origin::NotChecked };
    format!("{text}; {origin}")
}
