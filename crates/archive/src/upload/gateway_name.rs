//! The name of a state folder in every archive.
//!
//! It is made once and then kept, so that it outlasts keys and host names. Its random end tells
//! apart two folders on one host, and two hosts of one name.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use evidence_bundle_format::JobId;
use evidence_store::{AtPath, Store, StoreError, decoded};

use crate::ArchiveError;

const MAX_HOST_CHARS: usize = 40;

pub(super) fn path(store: &Store) -> PathBuf {
    store.state_path("gateway-name")
}

/// The caller holds the archiver's lock.
pub(super) fn of(store: &Store) -> Result<String, ArchiveError> {
    let path = path(store);
    let kept = File::open(&path).and_then(|file| io::read_to_string(decoded(file)));
    let Some(kept) = kept.if_present(&path)? else {
        let name = format!("{}-{:016x}", host(), getrandom::u64().map_err(io::Error::other)?);
        store.disk().replace(&path, format!("{name}\n").as_bytes())?;
        store.disk().sync_folder(&store.state_path(""))?;
        return Ok(name);
    };
    // What makes a job id safe in a URL and as a file name serves here too.
    let name = kept.trim().parse::<JobId>().ok().filter(|name| !name.as_str().ends_with(".zip"));
    let problem = "expected one name of letters, digits, `.`, `_` or `-`".to_owned();
    Ok(name.ok_or(StoreError::Invalid { path, problem })?.to_string())
}

fn host() -> String {
    let host = gethostname::gethostname().to_string_lossy().to_ascii_lowercase();
    let label = host.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next();
    let label = label.filter(|label| label.starts_with(char::is_alphanumeric));
    format!("{:.MAX_HOST_CHARS$}", label.unwrap_or("gateway"))
}
