//! A sound job, together with the contents that its log names.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use evidence_bundle_format::layout;
use evidence_redact::Redactor;
use evidence_replay::{Account, Inspection, Reading, TouchedFile};
use evidence_store::platform::private_file;
use evidence_store::{Disk, Store, StoreError, StoredJob};
use evidence_verify::{Digest, Limits, Source, Verdict, Verifier};

use crate::{DiffError, Obstacle, hunks};

/// The changes of one job.
#[derive(Debug)]
pub struct Changes<'a> {
    pub(crate) job: &'a Inspection,
    pub(crate) redactor: Redactor,
    pub(crate) includes_secrets: bool,
    contents: Contents,
}

#[derive(Debug)]
enum Contents {
    /// A verdict whose kept files are the contents, and the name of each by its digest.
    Bundle(Option<Box<Verdict>>, HashMap<Digest, String>),
    Store(Store),
}

impl<'a> Changes<'a> {
    /// Those of a job that was inspected from this `bundle`, whose contents are read into memory.
    pub fn in_bundle(
        job: &'a Inspection,
        verifier: &Verifier,
        bundle: Source<'_>,
    ) -> Result<Self, DiffError> {
        let mut files = sound(job)?.files().values();
        let reader = Verifier {
            keep: |name| name.contains(layout::SNAPSHOT_OBJECTS),
            limits: Limits { manifest_bytes: verifier.limits.total_bytes, ..verifier.limits },
            ..Verifier::default()
        };
        // The signer need not be checked again, since contents are found by their own digest.
        let verdict =
            files.any(|it| it.first_reading().is_some()).then(|| Box::new(reader.verify(bundle)));
        let kept = verdict.iter().flat_map(|verdict| verdict.kept_files());
        let names = kept.map(|(name, bytes)| (Digest::of(bytes), name.clone())).collect();
        let contents = Contents::Bundle(verdict, names);
        Ok(Self { job, redactor: Redactor::default(), includes_secrets: false, contents })
    }

    /// Those of a job that was inspected in a store. Secrets go by that store's patterns too.
    pub fn in_store(job: &'a Inspection, stored: &StoredJob) -> Result<Self, DiffError> {
        sound(job)?;
        let store = stored.store().clone();
        let redactor = Redactor::with_patterns(&store.settings()?.redact_patterns)?;
        Ok(Self { job, redactor, includes_secrets: false, contents: Contents::Store(store) })
    }

    /// Lets a [patch](Self::patch) have files that hold a secret. Otherwise it only names them.
    #[must_use]
    pub fn including_secrets(self, includes_secrets: bool) -> Self {
        Self { includes_secrets, ..self }
    }

    /// A file as it was before the job, secrets and all.
    pub fn earlier(&self, path: &str) -> Result<Vec<u8>, DiffError> {
        let (_, file) = self.account().file(path).ok_or(DiffError::NoSuchFile(path.into()))?;
        let earlier = file.earlier().ok_or(Obstacle::NoEarlierReading);
        match earlier.and_then(|reading| self.contents(reading)) {
            Ok(Some(contents)) => Ok(contents.into_owned()),
            Ok(None) => Err(DiffError::DidNotExist(path.into())),
            Err(obstacle) => Err(DiffError::Unavailable(path.into(), obstacle)),
        }
    }

    /// Writes [`earlier`](Self::earlier) as a new, private file, and gives its size.
    pub fn restore(&self, path: &str, out: &Path) -> Result<usize, DiffError> {
        let (contents, disk) = (self.earlier(path)?, Disk::default());
        let file = disk.open(out, private_file().create_new(true));
        let file = file.map_err(|error| {
            out.symlink_metadata().map_or(error.into(), |_| DiffError::Exists(out.into()))
        })?;
        // Half a file must not pass for the earlier one.
        let remove = |_: &StoreError| _ = std::fs::remove_file(out);
        disk.write(&file, out, &contents)
            .and_then(|()| disk.sync(&file, out))
            .inspect_err(remove)?;
        Ok(contents.len())
    }

    /// Why a file's first reading may not be what it was before the job, if there is a reason.
    pub fn doubt_about(&self, path: &str) -> Option<&'static str> {
        let (_, file) = self.account().file(path)?;
        if self.account().summary.first_job_id.is_some() {
            return Some(
                "this is a later part of a run, and an earlier part may have changed it too",
            );
        }
        let until_then = self.job.replay().state(file.step.saturating_sub(1)).tally;
        let doubt = "it was first read after a call that was not observed, such as a shell's";
        until_then.may_have_changed_more.then_some(doubt)
    }

    pub(crate) fn account(&self) -> &'a Account {
        self.job.replay().account()
    }

    /// The contents of a reading, or `None` if there was no such file.
    pub(crate) fn contents(&self, reading: &Reading) -> Result<Option<Cow<'_, [u8]>>, Obstacle> {
        let hash = match (reading.file.hash, reading.file.skipped.as_deref()) {
            (Some(hash), _) => hash,
            _ if reading.is_absent() => return Ok(None),
            _ if reading.is_link() => return Err(Obstacle::Link),
            (None, Some("too-large")) => return Err(Obstacle::TooLarge),
            (None, _) => return Err(Obstacle::Unreadable),
        };
        let contents = match &self.contents {
            Contents::Bundle(verdict, names) => {
                let bytes = || verdict.as_ref()?.kept_files().get(names.get(&hash)?);
                bytes().map(Cow::from).ok_or(Obstacle::NotInBundle)
            }
            Contents::Store(_) => {
                let session = self.account().summary.session_key.as_deref().unwrap_or_default();
                let mut found =
                    self.keepers(reading).filter_map(|job| job.object(&hash, session).ok()?);
                found.next().map(Cow::from).ok_or(Obstacle::NotInStore)
            }
        };
        contents.map(Some)
    }

    /// Whether the recorder knew of a secret in these contents, which no rule need recognise.
    pub(crate) fn is_flagged(&self, reading: &Reading) -> bool {
        reading
            .file
            .hash
            .is_some_and(|hash| self.keepers(reading).any(|job| job.is_secret_object(&hash)))
    }

    /// The lines of flagged readings in which the recorder knew of no secret.
    pub(crate) fn cleared_lines(&self, readings: [&Reading; 2]) -> Option<HashSet<String>> {
        let (mut cleared, mut secret) = (HashSet::new(), HashSet::new());
        for reading in readings.into_iter().filter(|reading| self.is_flagged(reading)) {
            let hash = reading.file.hash?;
            let numbers = self.keepers(reading).next()?.secret_lines(&hash)?;
            let contents = self.contents(reading).ok()??;
            for (number, line) in hunks::as_text(&contents)?.lines().enumerate() {
                let lines = if numbers.contains(&number) { &mut secret } else { &mut cleared };
                lines.insert(line.to_owned());
            }
        }
        Some(&cleared - &secret)
    }

    pub(crate) fn holds_secret(
        &self,
        file: &TouchedFile,
        reading: &Reading,
        contents: &[u8],
    ) -> bool {
        let finds = |name| self.redactor.finds_secret_in_file(name, contents);
        self.is_flagged(reading) || names(&file.place, reading).any(finds)
    }

    /// The jobs of the run that may keep a reading's contents, its own first.
    fn keepers<'s>(&'s self, reading: &'s Reading) -> impl Iterator<Item = StoredJob> {
        let summary = &self.account().summary;
        let others =
            summary.job_id.iter().chain(&summary.first_job_id).chain(&summary.continued_in);
        let ids = [&*reading.job_id].into_iter().chain(others.map(|id| id.as_str()));
        ids.filter_map(|id| match &self.contents {
            Contents::Store(store) => Some(store.job(id.parse().ok()?)),
            Contents::Bundle(..) => None,
        })
    }
}

/// A file's name, and that of the link through which it was read. Either may say that it is a key.
pub(crate) fn names<'a>(name: &'a str, reading: &'a Reading) -> impl Iterator<Item = &'a str> {
    let link = reading.file.real_path.as_ref().and(reading.file.path.as_deref());
    [name].into_iter().chain(link)
}

fn sound(job: &Inspection) -> Result<&Account, DiffError> {
    let account = job.is_sound().then(|| job.replay().account());
    account.ok_or_else(|| DiffError::Unsound(job.verdict().to_string()))
}
