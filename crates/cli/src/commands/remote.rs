//! A TARGET that is a URL: one bundle, or a whole fleet.

use std::path::{Path, PathBuf};

use anyhow::Result;
use evidence_archive::{Access, Archive, ArchiveUrl, Download};
use evidence_verify::Verifier;

use crate::context::{Context, is_url, usage_error};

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
