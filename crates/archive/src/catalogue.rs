//! The catalogue: a line of JSON for each bundle, in `GATEWAY/catalogue/*.jsonl`.
//!
//! It is a cache that nothing signs and no check reads. The bundles say which jobs there are, and
//! one that has no row is read itself.

use evidence_bundle_format::{Event, JobId};
use evidence_hash_chain::Digest;
use evidence_index::{Entry, EntryReader};
use evidence_verify::fleet::Object;
use evidence_verify::{Verdict, Verifier};
use serde::{Deserialize, Serialize};

use crate::{Archive, ArchiveError};

/// A file ends with the row that takes it past this size.
pub(crate) const FILE_BYTES: usize = 4 << 20;
/// The most that is read of a file. It leaves room for a last row that lists very many files.
const MAX_FILE_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Row {
    /// The name of the gateway's folder.
    pub(crate) gateway: String,
    /// The bundle's key within that folder.
    pub(crate) bundle: String,
    #[serde(flatten)]
    pub(crate) entry: Entry,
}

pub(crate) fn folder_of(gateway: &str) -> String {
    format!("{gateway}/catalogue")
}

/// The folder of the gateway whose catalogue has this file, if it is such a file.
pub(crate) fn gateway_of(key: &str) -> Option<&str> {
    key.strip_suffix(".jsonl")?.rsplit_once('/')?.0.strip_suffix("/catalogue")
}

impl Archive {
    /// The rows of one file, without any that are damaged or of another version.
    pub(crate) fn read_catalogue(&self, key: &str) -> Result<Vec<Row>, ArchiveError> {
        let bytes = self.read(key, MAX_FILE_BYTES)?;
        let lines = bytes.split(|byte| *byte == b'\n');
        Ok(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    /// Downloads and verifies a bundle.
    pub(crate) fn visit_bundle(
        &self,
        key: &str,
        visit: impl FnMut(&Event<'_>),
    ) -> Result<Verdict, ArchiveError> {
        let verifier = Verifier::default();
        Ok(verifier.verify_with(self.download_bundle(key, &verifier.limits)?.source(), visit))
    }

    /// What a bundle itself says. One that cannot be had has the status `unread`.
    pub(crate) fn entry_of(&self, bundle: &Object) -> Result<Entry, ArchiveError> {
        let name = bundle.key.rsplit('/').next().and_then(|file| file.rsplit_once('.'));
        let named = name.and_then(|(stem, _)| stem.parse().ok());
        let named = named.unwrap_or_else(|| JobId::derived(Digest::of(&bundle.key)));
        let mut reader = EntryReader::default();
        let mut entry = match self.visit_bundle(&bundle.key, |event| reader.observe(event)) {
            Ok(verdict) => {
                let id = verdict.intact_manifest().map_or(named, |it| it.job_id.clone());
                reader.finish(id, &verdict)
            }
            Err(error) if error.ends_the_run() => return Err(error),
            Err(error) => {
                let mut entry = reader.finish(named, &Verifier::default().unreadable(&error));
                entry.listed.status = "unread".to_owned();
                entry.listed.problem = Some(error.to_string());
                entry
            }
        };
        entry.listed.bytes = bundle.size;
        Ok(entry)
    }
}
