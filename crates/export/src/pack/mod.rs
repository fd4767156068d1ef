//! The jobs of a period in one zip, with the audit log that shows them to be all.

mod log;
mod plan;

use std::io::{BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use evidence_bundle_format::Timestamp;
use evidence_bundle_format::audit::{JobAction, NamedJob, PackScope, Standing, StoreEntry};
use evidence_store::platform::private_file;
use evidence_store::{AtPath, StoredJob};
use evidence_verify::fleet::layout::{Name, PACK, day_of};
use evidence_verify::fleet::{Collection, FleetReport};
use evidence_verify::{SignedCheckpoint, in_parallel};
use serde::Serialize;
use tempfile::SpooledTempFile;

use self::plan::Plan;
use crate::container::Zip;
use crate::destination::Destination;
use crate::verified::verifier;
use crate::{ExportError, Exporter, Format};

/// A larger bundle waits for its turn in a temporary file.
const IN_MEMORY: usize = 256 << 10;

/// What a pack is to be of.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PackRequest {
    /// The first moment of its period. A job counts by when the audit log noted its end.
    pub since: Timestamp,
    /// The last moment. Without one, or with one in the future, it is now.
    pub until: Option<Timestamp>,
    /// Only this agent's jobs.
    pub agent: Option<String>,
    /// The checkpoints that the auditor holds. The pack's log then reaches back to them.
    pub checkpoints: Vec<SignedCheckpoint>,
}

impl PackRequest {
    /// All jobs from this moment until now.
    pub fn since(since: Timestamp) -> Self {
        Self { since, until: None, agent: None, checkpoints: Vec::new() }
    }
}

/// A pack on disk. It serializes as the JSON of the `export` command.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Packed {
    /// Whether its check finds no problem.
    pub ok: bool,
    /// Where it is.
    pub path: PathBuf,
    /// Its size.
    pub bytes: u64,
    /// What it is of.
    #[serde(flatten)]
    pub scope: PackScope,
    /// The verdict on it, with the request's checkpoints and no trusted keys.
    pub check: FleetReport,
    /// What it had to do without, and what it gives away. These hold recorded paths.
    pub warnings: Vec<String>,
}

impl Exporter {
    /// Writes a pack to `path`, where there must be no file yet, and notes that in the audit log.
    /// `progress` is told how many jobs are done, of how many.
    ///
    /// A job that is missing or damaged is left out, and the pack then fails by that job's name.
    pub fn pack(
        &self,
        request: &PackRequest,
        path: &Path,
        progress: impl FnMut(usize, usize),
    ) -> Result<Packed, ExportError> {
        let (store, disk) = (&self.store, self.store.disk());
        if path.symlink_metadata().is_ok() {
            return Err(ExportError::PackExists(path.to_owned()));
        }
        let destination = Destination::prepare(store, path, Format::Zip, None)?;
        let mut warnings = Vec::new();
        let Plan { mut scope, first_entry, jobs } = Plan::of(store, request, &mut warnings)?;

        let draft = destination.draft();
        let file = disk.open(&draft, private_file().create_new(true))?;
        let mut zip = Zip::new(BufWriter::with_capacity(1 << 16, &file), store.now());
        let mut entries = self.add_bundles(&jobs, &mut zip, &mut warnings, progress)?;
        scope.bundles = entries.len() as u64;
        entries.push(scope.clone().into());
        let last = store.audit().append_own(self.identity.as_deref(), entries)?;
        let entries = first_entry..=last.map_or(first_entry, |link| link.seq);
        self.add_log(entries, &scope, &mut zip, &mut warnings)?;
        zip.finish()?;
        disk.sync(&file, &draft)?;

        let check = check(&draft, path, request)?;
        let ok = check.problems.is_empty();
        let unfinished = check
            .gateways
            .iter()
            .flat_map(|it| &it.named)
            .filter(|it| it.standing == Standing::Unfinished);
        for NamedJob { job_id, .. } in
            unfinished.filter(|it| it.ended_at.is_none() && !store.job(it.job_id.clone()).exists())
        {
            warnings.push(format!(
                "job {job_id} started and is gone from the store; see `verify --all`"
            ));
        }
        let bytes = file.metadata().at(&draft)?.len();
        destination.publish(disk)?;
        Ok(Packed { ok, path: path.to_owned(), bytes, scope, check, warnings })
    }

    /// Gives the audit entry of each bundle that was added.
    fn add_bundles(
        &self,
        jobs: &[StoredJob],
        zip: &mut Zip<impl Write>,
        warnings: &mut Vec<String>,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Vec<StoreEntry>, ExportError> {
        let index = self.store.audit().index_for(jobs)?;
        let export = |job: &StoredJob| {
            let mut bundle = SpooledTempFile::new(IN_MEMORY);
            let contents = self.write_zip_among(job, &index, &mut bundle)?;
            bundle.rewind()?;
            let (day, events) = (day_of(&contents.manifest), contents.manifest.events);
            Ok::<_, ExportError>((bundle, day, events, contents.warnings()))
        };
        let (mut entries, mut done) = (Vec::new(), 0);
        in_parallel(jobs, export, |job, exported| {
            match exported {
                Ok((bundle, day, events, lacks)) => {
                    zip.store(&Name::Bundle(day, job.id().clone()).under(PACK), bundle)?;
                    entries.push(job.entry(JobAction::Exported, Some(events)));
                    warnings.extend(lacks.iter().map(|lack| format!("job {}: {lack}", job.id())));
                }
                // Retention has removed it meanwhile, and the log says so.
                Err(_) if !job.exists() => {}
                Err(error) if error.is_about_the_job() => warnings.push(error.to_string()),
                Err(error) => return Err(error),
            }
            done += 1;
            progress(done, jobs.len());
            Ok(())
        })?;
        Ok(entries)
    }
}

impl ExportError {
    /// Whether the job itself is damaged, so that no later attempt would do better.
    fn is_about_the_job(&self) -> bool {
        use evidence_ledger::LedgerError::Replaced;
        matches!(self, Self::Unfinished(_) | Self::Unsound { .. } | Self::Ledger(Replaced { .. }))
    }
}

/// Checks the draft as its reader will, so that the operator is the first to know.
fn check(draft: &Path, name: &Path, request: &PackRequest) -> Result<FleetReport, ExportError> {
    let mut verifier = verifier();
    verifier.anchors.checkpoints.clone_from(&request.checkpoints);
    let pack = Collection::at(draft, &verifier.limits);
    let pack = pack.ok_or_else(|| std::io::Error::other("the pack cannot be read back"))?;
    let pack = pack.named(name.display().to_string());
    Ok(pack.check(&verifier, |verifier, bundle| (verifier.verify(bundle), ()), |_, _| {}))
}
