//! Giving each of a gateway's bundles one row in its catalogue, also those of earlier versions.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Cursor};

use evidence_bundle_format::JobId;
use evidence_hash_chain::Digest;
use evidence_index::Entry;
use evidence_store::StoreError;
use evidence_verify::fleet::Object;
use evidence_verify::in_parallel_on;
use serde::{Deserialize, Serialize};

use super::{Run, UploadReport};
use crate::ArchiveError;
use crate::archive::{WORKERS, object};
use crate::catalogue::{FILE_BYTES, Row, folder_of, gateway_of};

/// What earlier runs have learnt, so that a run need not read the whole catalogue again.
#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
struct Known {
    /// The jobs in each file, by its key and version.
    files: BTreeMap<String, Vec<JobId>>,
    /// The versions of the bundles that were damaged or could not be read.
    left_out: BTreeMap<JobId, String>,
}

fn name_of(file: &Object) -> String {
    format!("{} {}", file.key, file.version)
}

impl Run<'_> {
    /// The evidence is safe without the catalogue, so a failure here is only a warning.
    pub(super) fn extend_catalogue(&self, report: &mut UploadReport) {
        let folder = Digest::of(self.url_of(&self.gateway).to_string());
        let path = self.store.state_path(&format!("catalogue-{folder:.16}.json"));
        let kept = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let before: Known = kept.unwrap_or_default();
        let mut known = before.clone();
        let added = self.add_rows(&mut known, report).and_then(|()| {
            if known != before {
                let json = serde_json::to_vec(&known).map_err(StoreError::from)?;
                self.store.disk().replace(&path, &json)?;
            }
            Ok(())
        });
        let mut left_out = known.left_out.keys().filter(|job| !before.left_out.contains_key(job));
        let warnings = [
            added.err().map(|error| format!("the catalogue waits for a later run: {error}")),
            left_out.next().map(|job| {
                format!(
                    "the catalogue leaves out job {job} and {} more, whose bundles are damaged or cannot be read; to try again, delete {}",
                    left_out.count(),
                    path.display()
                )
            }),
        ];
        report.warnings.extend(warnings.into_iter().flatten());
    }

    fn add_rows(&self, known: &mut Known, report: &UploadReport) -> Result<(), ArchiveError> {
        let mut earlier = std::mem::take(&mut known.files);
        let files = self.archive.list_under(&folder_of(&self.gateway))?;
        for file in files.iter().filter(|file| gateway_of(&file.key) == Some(&self.gateway)) {
            let read = || {
                let rows = self.archive.read_catalogue(&file.key)?.into_iter();
                Ok::<_, ArchiveError>(rows.map(|row| row.entry.listed.job_id).collect())
            };
            known
                .files
                .insert(name_of(file), earlier.remove(&name_of(file)).map_or_else(read, Ok)?);
        }
        let has_row: HashSet<_> = known.files.values().flatten().collect();
        let listed = self.listing.bundles.iter();
        let listed =
            listed.filter_map(|(job, bundles)| Some((job.clone(), bundles.first()?.clone())));
        let new = report.archived.iter();
        let new = new.map(|job| (job.job_id.clone(), object(&job.url.key, job.bytes, None)));
        let lacking = Vec::from_iter(listed.chain(new).filter(|(job, bundle)| {
            !has_row.contains(job) && known.left_out.get(job) != Some(&bundle.version)
        }));

        let (mut lines, mut jobs) = (Vec::new(), Vec::new());
        let read = |(job, bundle): &(JobId, Object)| self.row_of(job, bundle);
        in_parallel_on(WORKERS, &lacking, read, |(job, bundle), row| {
            let Some(row) = row? else {
                known.left_out.insert(job.clone(), bundle.version.clone());
                return Ok(());
            };
            serde_json::to_writer(&mut lines, &row).map_err(StoreError::from)?;
            lines.push(b'\n');
            jobs.push(job.clone());
            if lines.len() > FILE_BYTES {
                known.files.insert(self.add_file(&lines)?, std::mem::take(&mut jobs));
                lines.clear();
            }
            Ok::<_, ArchiveError>(())
        })?;
        if !jobs.is_empty() {
            known.files.insert(self.add_file(&lines)?, jobs);
        }
        Ok(())
    }

    /// A job's row is made from the store's copy if the bundle is confirmed to match it, or else
    /// from the bundle.
    fn row_of(&self, id: &JobId, bundle: &Object) -> Result<Option<Row>, ArchiveError> {
        let is_sound = |entry: &Entry| entry.listed.signed && entry.listed.job_id == *id;
        let job = self.store.job(id.clone());
        let own = job.archived(self.marker).map(|_| Entry::of_stored(&job)).filter(is_sound);
        let mut entry = own.map_or_else(|| self.archive.entry_of(bundle), Ok)?;
        entry.listed.bytes = bundle.size;
        let gateway = self.gateway.rsplit('/').next().unwrap_or_default().to_owned();
        let key = bundle.key.strip_prefix(&format!("{}/", self.gateway)).unwrap_or_default();
        Ok(is_sound(&entry).then(|| Row { gateway, bundle: key.to_owned(), entry }))
    }

    fn add_file(&self, lines: &[u8]) -> Result<String, ArchiveError> {
        let unique = getrandom::u64().map_err(io::Error::other)?;
        let (folder, day) = (folder_of(&self.gateway), self.store.now().day());
        let key = format!("{folder}/{day}-{unique:016x}.jsonl");
        // If the name is taken, it is by our own upload, whose answer was lost.
        let created = self.archive.create(&key, Cursor::new(lines))?;
        Ok(name_of(&created.map_or_else(|| self.archive.look_up(&key), Ok)?))
    }
}
