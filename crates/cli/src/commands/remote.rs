//! A TARGET that is a URL: one bundle, or for `verify` a whole fleet.

use std::path::{Path, PathBuf};

use anyhow::Result;
use evidence_archive::{Access, Archive, ArchiveUrl, Download, FleetReport, GatewayReport};
use evidence_verify::{Verifier, printable};
use serde::Serialize;

use super::verdicts::{indented, pass_or_fail};
use crate::context::{Context, Outcome, is_url, usage_error};
use crate::output::{self, BAD};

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
    let (verdict, line) = (report.reason(), report.to_string());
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
    gateway.heading() + &indented(&gateway.notes())
}
