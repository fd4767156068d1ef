//! The contents of files as they were before and after a job edited them.

use std::fs;
use std::path::PathBuf;

use evidence_hash_chain::Digest;

use crate::error::{AtPath, StoreError};
use crate::platform::private_file;
use crate::{StoredJob, disk};

const SESSION_NAME_LENGTH: usize = 48;

impl StoredJob {
    pub(crate) fn objects_folder(&self) -> PathBuf {
        self.store().home().join("evidence-objects").join(self.id().as_str())
    }

    /// Keeps contents, whose digest is `hash`, for as long as the job is kept.
    pub fn put_object(&self, hash: &Digest, contents: &[u8]) -> Result<(), StoreError> {
        let path = self.objects_folder().join(hash.to_string());
        if path.metadata().is_ok_and(|file| file.len() == contents.len() as u64) {
            return Ok(());
        }
        self.store().disk().create(&path, contents).map(drop)
    }

    /// Notes that these contents hold a secret, for an export that would not recognise it.
    pub fn flag_secret_object(&self, hash: &Digest) -> Result<(), StoreError> {
        self.store().disk().create(&self.secret_flag(hash), b"").map(drop)
    }

    /// Whether these contents were [flagged](Self::flag_secret_object). In doubt, they were.
    pub fn is_secret_object(&self, hash: &Digest) -> bool {
        let Ok(first) = self.first_job() else { return true };
        first.as_ref().unwrap_or(self).secret_flag(hash).try_exists().unwrap_or(true)
    }

    fn secret_flag(&self, hash: &Digest) -> PathBuf {
        self.objects_folder().join(format!("{hash}.secret"))
    }

    /// The contents with this digest, from our own objects, which a run keeps with its first job, or from those that a gateway keeps
    /// for the session. A file that does not match its name counts as missing.
    pub fn object(&self, hash: &Digest, session_key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let gateways = self.store().home().join("snapshots").join(session_folder(session_key));
        let of_run =
            std::iter::once_with(|| Some(self.first_job().ok()??.objects_folder())).flatten();
        for folder in [self.objects_folder(), gateways.join("objects")].into_iter().chain(of_run) {
            let path = folder.join(hash.to_string());
            let contents = fs::read(&path).if_present(&path)?;
            if contents.as_ref().is_some_and(|contents| Digest::of(contents) == *hash) {
                return Ok(contents);
            }
        }
        Ok(None)
    }

    pub(crate) fn sync_objects(&self) -> Result<(), StoreError> {
        let (disk, folder) = (self.store().disk(), self.objects_folder());
        let objects = disk::entries(&folder)?;
        for path in &objects {
            disk.sync(&private_file().open(path).at(path)?, path)?;
        }
        if objects.is_empty() { Ok(()) } else { disk.sync_folder(&folder) }
    }
}

/// The name that gateways give a session's folder.
fn session_folder(session_key: &str) -> String {
    let is_kept = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
    let runs: Vec<_> =
        session_key.split(|character| !is_kept(character)).filter(|run| !run.is_empty()).collect();
    let joined = runs.join("_");
    let name = Some(joined.trim_matches('_')).filter(|name| !name.is_empty()).unwrap_or("session");
    format!("{name:.SESSION_NAME_LENGTH$}-{:.8}", Digest::of(session_key))
}
