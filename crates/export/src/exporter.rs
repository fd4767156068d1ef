use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evidence_bundle_format::audit::JobAction;
use evidence_bundle_format::{JobId, layout};
use evidence_ledger::Ledger;
use evidence_redact::Redactor;
use evidence_signing::Signer;
use evidence_store::platform::private_file;
use evidence_store::{AtPath, AuditIndex, Store, StoredJob};
use serde::Serialize;

use crate::container::{Folder, Zip};
use crate::destination::Destination;
use crate::verified::VerifiedJob;
use crate::{Contents, ExportError, Format};

/// Exports jobs. One exporter serves any number of threads.
pub struct Exporter {
    pub(crate) store: Store,
    pub(crate) signer: Arc<dyn Signer>,
    pub(crate) redactor: Redactor,
    pub(crate) include_secrets: bool,
    pub(crate) despite_secret: Vec<JobId>,
    pub(crate) identity: Option<String>,
}

/// A bundle on disk. It serializes as the JSON of the `export` command.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// Where it is.
    pub path: PathBuf,
    /// Its form.
    pub format: Format,
    /// The size of the zip, or of the folder's files.
    pub bytes: u64,
    /// What it holds.
    #[serde(flatten)]
    pub contents: Contents,
}

impl Exporter {
    /// An exporter that signs with the store's key, and follows its settings.
    pub fn new(store: &Store) -> Result<Self, ExportError> {
        // A build that cannot honour `timestampAuthority` says so now, not at the first export.
        Ledger::new(store.clone()).timestamp_authority()?;
        let signer = store.key()?;
        let redactor = Redactor::with_patterns(&store.settings()?.redact_patterns)
            .map_err(ExportError::Pattern)?;
        Ok(Self {
            store: store.clone(),
            signer,
            redactor,
            include_secrets: false,
            despite_secret: Vec::new(),
            identity: None,
        })
    }

    /// Whether to export secrets. By default a snapshot that holds one is withheld, and a job whose
    /// log holds one is refused.
    #[must_use]
    pub fn include_secrets(self, include_secrets: bool) -> Self {
        Self { include_secrets, ..self }
    }

    /// Exports these jobs, and their linked jobs, even if their logs hold a secret. Snapshots are still withheld.
    #[must_use]
    pub fn despite_secret_in(self, jobs: Vec<JobId>) -> Self {
        Self { despite_secret: jobs, ..self }
    }

    /// Who asked for the export, for the `identity` of its audit entry.
    #[must_use]
    pub fn requested_by(self, identity: Option<String>) -> Self {
        Self { identity, ..self }
    }

    /// Writes a job's bundle to `path`, and notes that in the audit log.
    ///
    /// Only an intact earlier export of the same job, or an empty folder, is ever replaced.
    pub fn export(
        &self,
        job: &StoredJob,
        path: &Path,
        format: Format,
    ) -> Result<Exported, ExportError> {
        job.store().audit().write_waiting()?;
        let verified = VerifiedJob::read(job, &self.redactor)?;
        let destination =
            Destination::prepare(job.store(), path, format, Some(&verified.manifest))?;
        let (disk, draft) = (job.store().disk(), destination.draft());
        let size_of = |file: &Path| file.metadata().map(|file| file.len()).at(file);
        let (contents, bytes) = match format {
            Format::Zip => {
                let file = disk.open(&draft, private_file().create_new(true))?;
                let contents = self.zip(job, verified, None, &file)?;
                disk.sync(&file, &draft)?;
                (contents, size_of(&draft)?)
            }
            Format::Dir => {
                let contents =
                    self.assemble(job, verified, None, &mut Folder { path: &draft, disk })?;
                disk.sync_folder(&draft)?;
                let listed: u64 = contents.manifest.files.values().map(|file| file.size).sum();
                (contents, listed + size_of(&draft.join(layout::MANIFEST))?)
            }
        };
        destination.check_nothing_is_lost(&contents)?;
        let entry = job.entry(JobAction::Exported, Some(contents.manifest.events));
        job.store().audit().append_own_or_defer(self.identity.as_deref(), &entry)?;
        destination.publish(disk)?;
        Ok(Exported { path: path.to_owned(), format, bytes, contents })
    }

    /// Streams a job's bundle as a zip. After an error, what was written must be thrown away. The
    /// caller notes the export in the audit log, once the bundle has reached its place.
    pub fn write_zip(&self, job: &StoredJob, out: impl Write) -> Result<Contents, ExportError> {
        self.zip(job, VerifiedJob::read(job, &self.redactor)?, None, out)
    }

    /// Like [`write_zip`](Self::write_zip), for one of many jobs that share an
    /// [index](evidence_store::AuditLog::index_for) of the audit log.
    pub fn write_zip_among(
        &self,
        job: &StoredJob,
        index: &AuditIndex,
        out: impl Write,
    ) -> Result<Contents, ExportError> {
        self.zip(job, VerifiedJob::read(job, &self.redactor)?, Some(index), out)
    }

    fn zip(
        &self,
        job: &StoredJob,
        verified: VerifiedJob,
        index: Option<&AuditIndex>,
        out: impl Write,
    ) -> Result<Contents, ExportError> {
        let mut zip = Zip::new(BufWriter::with_capacity(1 << 16, out), job.store().now());
        let contents = self.assemble(job, verified, index, &mut zip)?;
        zip.finish()?;
        Ok(contents)
    }
}
