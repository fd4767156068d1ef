//! What goes into a bundle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use evidence_bundle_format::{FileEntry, Files, IndexEntry, JobId, Manifest, layout};
use evidence_hash_chain::{Digest, Hasher};
use evidence_ledger::Ledger;
use evidence_replay::{ExportFacts, Summary};
use evidence_store::{AtPath, AuditIndex, StoreError, StoredJob};
use evidence_verify::in_parallel;
use serde::Serialize;

use crate::container::{Container, Piece};
use crate::leaks::Leaks;
use crate::verified::VerifiedJob;
use crate::{ExportError, Exporter};

/// Each piece of the log is compressed on its own, which at this size costs under 1% in bytes.
const PIECE_BYTES: u64 = 512 << 10;

const TOO_MANY_SNAPSHOTS: &str =
    "the run has more snapshots than one bundle can hold; export its linked jobs for the rest";

/// What a bundle holds, and what it had to do without.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Contents {
    /// The number of its files, the manifest included.
    pub files: usize,
    /// Its manifest.
    pub manifest: Manifest,
    /// What the job did.
    pub summary: Summary,
    /// The linked jobs whose logs it holds too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub linked: Vec<JobId>,
    /// The linked job in which the run goes on, if that is not in the store.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub absent_linked_job: Option<JobId>,
    /// Whether the run has more snapshots than fit. The linked jobs' own exports have the rest.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_more_snapshots: bool,
    /// The paths whose contents were left out because they hold a secret.
    pub withheld: BTreeSet<String>,
    /// The paths whose contents were no longer in the store.
    pub missing: BTreeSet<String>,
    /// The audit entries that concern the job but are gone, or have been changed.
    pub unavailable_audit_seqs: Vec<u64>,
    /// Why the proof of the job's end, or its timestamp, is lacking.
    pub proof_warning: Option<String>,
    /// Where the record holds a secret, if it was exported all the same.
    #[serde(skip)]
    pub leaks: Option<Leaks>,
}

impl Contents {
    /// What the bundle had to do without, as sentences for an operator. They hold recorded paths.
    pub fn warnings(&self) -> Vec<String> {
        let withheld = self
            .withheld
            .iter()
            .map(|path| format!("withheld contents of {path}, which hold a secret"));
        let missing =
            self.missing.iter().map(|path| format!("contents of {path} are not in the store"));
        let audit = self
            .unavailable_audit_seqs
            .iter()
            .map(|seq| format!("audit entry {seq} is gone or has been changed, so it is left out"));
        let leaks = self.leaks.iter().map(|leaks| format!("the bundle holds a secret in {leaks}"));
        let absent = self.absent_linked_job.iter().map(|job| {
            format!("linked job {job} is not in the store, so the run's later steps are left out")
        });
        leaks
            .chain(absent)
            .chain(self.has_more_snapshots.then(|| TOO_MANY_SNAPSHOTS.to_owned()))
            .chain(withheld)
            .chain(missing)
            .chain(audit)
            .chain(self.proof_warning.clone())
            .collect()
    }
}

enum Snapshot {
    Included(Piece),
    Withheld,
    Missing,
}

#[derive(Default)]
struct SnapshotTally {
    included: usize,
    /// Sorted, as is `missing`.
    withheld: Vec<Digest>,
    missing: Vec<Digest>,
}

struct Assembly<'a, C> {
    exporter: &'a Exporter,
    job: &'a StoredJob,
    container: &'a mut C,
    files: Files,
}

impl Exporter {
    pub(crate) fn assemble(
        &self,
        job: &StoredJob,
        verified: VerifiedJob,
        index: Option<&AuditIndex>,
        container: &mut impl Container,
    ) -> Result<Contents, ExportError> {
        let slice = verified.audit_slice(job, index)?;
        let VerifiedJob { manifest, linked, absent, mut log } = verified;
        log.leaks.look_at_audit(&slice.lines, &self.redactor);
        let leaks = Some(log.leaks).filter(|leaks| !leaks.is_empty());
        let is_named = |job: &StoredJob| self.despite_secret.contains(job.id());
        let is_let_go = is_named(job) || job.first_job()?.as_ref().is_some_and(is_named);
        if let Some(leaks) = leaks.clone().filter(|_| !self.include_secrets && !is_let_go) {
            return Err(ExportError::HoldsSecret { job: job.id().clone(), leaks });
        }
        // The job may come from a handle on the same folder that lacks the host's settings.
        let store = if job.store().home() == self.store.home() { &self.store } else { job.store() };
        let ledger = Ledger::new(store.clone());
        let proof = ledger.prove_job(job, manifest.events, &slice, &*self.signer)?;
        let mut bundle = Assembly { exporter: self, job, container, files: Files::new() };
        bundle.add_log(layout::EVENTS, job, manifest.files.get(layout::EVENTS).copied())?;
        for (linked, verified) in &linked {
            bundle.add_log(&layout::linked_log(linked.id()), linked, *verified)?;
        }
        bundle.add(layout::AUDIT_SLICE, slice.lines)?;
        proof.files.into_iter().try_for_each(|(name, contents)| bundle.add(name, contents))?;

        let mut index = log.snapshots;
        let objects = bundle.add_objects(
            &log.objects,
            &mut index,
            manifest.session_key.as_deref().unwrap_or_default(),
        )?;
        let index_text = serde_json::to_string_pretty(&index).map_err(StoreError::Json)? + "\n";
        bundle.add(layout::SNAPSHOT_INDEX, index_text)?;

        let report = log.account.report(&ExportFacts {
            manifest: &manifest,
            export_key: self.signer.public_key().id(),
            objects_included: objects.included,
            objects_missing: &objects.missing,
            objects_withheld: &objects.withheld,
            audit_entries: slice.count,
        });
        bundle.add(layout::REPORT, report)?;

        let manifest =
            manifest.for_export(bundle.files.clone(), job.store().now(), &*self.signer)?;
        bundle.add(layout::MANIFEST, manifest.to_json()?)?;
        Ok(Contents {
            files: bundle.files.len(),
            manifest,
            summary: log.account.summary.signed(true),
            withheld: paths_of(&objects.withheld, &log.objects),
            missing: paths_of(&objects.missing, &log.objects),
            linked: linked.iter().map(|(job, _)| job.id().clone()).collect(),
            absent_linked_job: absent,
            has_more_snapshots: log.has_more_objects,
            unavailable_audit_seqs: slice.unavailable,
            proof_warning: proof.warning,
            leaks,
        })
    }

    fn object<C: Container>(
        &self,
        job: &StoredJob,
        (hash, paths): (&Digest, &BTreeSet<String>),
        session_key: &str,
    ) -> Result<Snapshot, ExportError> {
        let is_secret = |contents| {
            job.is_secret_object(hash)
                || paths.iter().any(|path| self.redactor.finds_secret_in_file(path, contents))
        };
        Ok(match job.object(hash, session_key)? {
            None => Snapshot::Missing,
            Some(contents) if !self.include_secrets && is_secret(&contents) => Snapshot::Withheld,
            Some(contents) => Snapshot::Included(C::piece(contents, true)?),
        })
    }
}

fn paths_of(hashes: &[Digest], objects: &BTreeMap<Digest, BTreeSet<String>>) -> BTreeSet<String> {
    hashes.iter().filter_map(|hash| objects.get(hash)).flatten().cloned().collect()
}

impl<C: Container> Assembly<'_, C> {
    fn add(&mut self, name: &str, contents: impl Into<Vec<u8>>) -> Result<(), ExportError> {
        let piece = C::piece(contents.into(), true)?;
        self.add_piece(name, Digest::of(&piece.bytes), &piece)
    }

    fn add_piece(&mut self, name: &str, sha256: Digest, piece: &Piece) -> Result<(), ExportError> {
        self.files.insert(name.to_owned(), FileEntry { sha256, size: piece.bytes.len() as u64 });
        self.container.add(name, |write| write(piece))
    }

    /// Copies the log on every core, and checks that the copy is the log that was verified.
    fn add_log(
        &mut self,
        name: &str,
        job: &StoredJob,
        verified: Option<FileEntry>,
    ) -> Result<(), ExportError> {
        let (path, size) = (job.log_path(), verified.map_or(0, |log| log.size));
        let read_piece = |&offset: &u64| {
            let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
            file.seek(SeekFrom::Start(offset))?;
            bytes.reserve_exact(usize::try_from(PIECE_BYTES.min(size)).unwrap_or(0));
            file.take(PIECE_BYTES).read_to_end(&mut bytes)?;
            C::piece(bytes, offset + PIECE_BYTES >= size)
        };
        let offsets: Vec<_> =
            (0..size.div_ceil(PIECE_BYTES)).map(|index| index * PIECE_BYTES).collect();
        let mut copied = Hasher::default();
        self.container.add(name, |write| {
            in_parallel(&offsets, read_piece, |_, piece| {
                let piece = piece.at(&path)?;
                copied.update(&piece.bytes);
                write(&piece)
            })
        })?;
        let copied = FileEntry::from(&copied);
        if verified != Some(copied) {
            let problem = "its log changed while it was being read".to_owned();
            return Err(ExportError::Unsound { job: job.id().clone(), problem });
        }
        self.files.insert(name.to_owned(), copied);
        Ok(())
    }

    fn add_objects(
        &mut self,
        paths: &BTreeMap<Digest, BTreeSet<String>>,
        index: &mut [IndexEntry],
        session_key: &str,
    ) -> Result<SnapshotTally, ExportError> {
        let hashes = Vec::from_iter(paths);
        let (exporter, job, mut objects) = (self.exporter, self.job, SnapshotTally::default());
        in_parallel(
            &hashes,
            |&object| exporter.object::<C>(job, object, session_key),
            |&(hash, _), object| {
                match object? {
                    Snapshot::Withheld => objects.withheld.push(*hash),
                    Snapshot::Missing => objects.missing.push(*hash),
                    Snapshot::Included(piece) => {
                        self.add_piece(&layout::snapshot_object(hash), *hash, &piece)?;
                        objects.included += 1;
                    }
                }
                Ok::<_, ExportError>(())
            },
        )?;
        for indexed in index.iter_mut().flat_map(|entry| &mut entry.files) {
            indexed.included = indexed
                .file
                .hash
                .is_some_and(|hash| self.files.contains_key(&layout::snapshot_object(&hash)));
        }
        Ok(objects)
    }
}
