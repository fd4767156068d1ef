//! What is left of a job once the store has erased it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::Continue;
use std::path::PathBuf;

use evidence_bundle_format::JobId;
use evidence_bundle_format::audit::{AuditedJob, holds_contents, job_of};
use evidence_bundle_format::counts::count;

use evidence_canonical_json::Parser;
use serde::Serialize;

use super::remains::Remains;
use crate::{ArchiveId, Store, StoreError, StoredJob};

/// Something of an erased job that stays. It displays as a sentence for the operator.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[non_exhaustive]
pub enum OtherCopy {
    /// Bundles in archives, and their rows in the catalogues there.
    #[display(
        "its bundle in {}{}: delete the job's zip and this gateway's catalogue there, and then run `archive`",
        count(*archives, "archive"),
        url.as_ref().map(|url| format!(", such as {url}")).unwrap_or_default()
    )]
    Archive {
        /// How many archives were confirmed to hold it.
        archives: u64,
        /// The archive of the settings, if that is one. The audit log has no URLs.
        url: Option<String>,
    },
    /// Exports that left the store.
    #[display("{} of it, as a bundle or in a pack, wherever that went", count(*exports, "export"))]
    Exports {
        /// How many the audit log notes.
        exports: u64,
    },
    /// Contents of files that a gateway keeps for the whole session.
    #[display("the gateway's snapshots of its session, in {}", folder.display())]
    GatewaySnapshots {
        /// Their folder.
        folder: PathBuf,
    },
    /// Entries that an older version or a host wrote, and that hold more than ids, names and digests.
    #[display("what these audit entries say, since the log cannot be edited: {}", listed(seqs))]
    AuditEntries {
        /// The `seq` of each.
        seqs: BTreeSet<u64>,
    },
}

fn listed(seqs: &BTreeSet<u64>) -> String {
    Vec::from_iter(seqs.iter().map(u64::to_string)).join(", ")
}

impl Store {
    /// The audit entries that concern each job, and hold more than ids, names and digests.
    pub(super) fn entries_with_contents(
        &self,
        jobs: &BTreeMap<JobId, Remains>,
    ) -> Result<BTreeMap<JobId, BTreeSet<u64>>, StoreError> {
        let owners =
            jobs.iter().flat_map(|(id, remains)| remains.entries.iter().map(move |seq| (*seq, id)));
        let owners = BTreeMap::from_iter(owners);
        let (mut found, mut parser) = (BTreeMap::<_, BTreeSet<_>>::new(), Parser::default());
        self.audit().lines_from(0, |line| {
            if let Some(line) = parser.parse_bytes(line).ok().filter(|line| holds_contents(*line))
                && let Some(seq) = line.field("seq").as_u64()
            {
                let named = job_of(line).as_str().and_then(|id| id.parse::<JobId>().ok());
                let job = named.filter(|id| jobs.contains_key(id));
                let job = job.or_else(|| owners.get(&seq).copied().cloned());
                job.map(|job| found.entry(job).or_default().insert(seq));
            }
            Continue::<()>(())
        })?;
        Ok(found)
    }
}

impl StoredJob {
    /// `own_exports` is how many of its exports are in the store.
    pub(super) fn other_copies(
        &self,
        noted: &AuditedJob,
        own_exports: usize,
        entries: Option<BTreeSet<u64>>,
    ) -> Result<Vec<OtherCopy>, StoreError> {
        let archives = BTreeSet::from_iter(&noted.archives).len() as u64;
        let url = self.store().settings()?.archive;
        let url = url.filter(|url| self.archived(ArchiveId::of(url)).is_some());
        let exports = noted.other_exports.saturating_sub(own_exports as u64);
        let session = self.manifest().ok().flatten().and_then(|manifest| manifest.session_key);
        let folder = session.map(|key| self.gateway_objects_folder(&key));
        let copies = [
            (archives > 0 || url.is_some())
                .then_some(OtherCopy::Archive { archives: archives.max(1), url }),
            (exports > 0).then_some(OtherCopy::Exports { exports }),
            folder.filter(|it| it.exists()).map(|folder| OtherCopy::GatewaySnapshots { folder }),
            entries.map(|seqs| OtherCopy::AuditEntries { seqs }),
        ];
        Ok(copies.into_iter().flatten().collect())
    }
}
