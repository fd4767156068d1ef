use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evidence_signing::{KeyId, PrivateKey, PublicKey, Signer};
use serde::{Deserialize, Serialize};

use crate::error::{AtPath, StoreError};
use crate::locks::OPERATOR_PATIENCE;
use crate::{Store, disk};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct KeyFile {
    version: u32,
    device_id: KeyId,
    public_key_pem: String,
    private_key_pem: String,
    #[serde(default)]
    created_at_ms: i64,
}

impl Store {
    /// Where the signing key is kept.
    pub fn key_path(&self) -> PathBuf {
        self.home().join("identity").join("continuity-signing.json")
    }

    /// What signs for this store: the [host's signer](Self::with_signer), else the key that is now
    /// in the key file. That file is made on first use, and a damaged one is an error.
    pub fn key(&self) -> Result<Arc<dyn Signer>, StoreError> {
        self.host_signer.clone().map_or_else(|| Ok(Arc::new(self.file_key()?) as _), Ok)
    }

    /// The public keys of the host's signer and of the key file, where they exist. This makes no
    /// key, so a copy of a store can be checked untouched.
    pub fn existing_keys(&self) -> Result<Vec<PublicKey>, StoreError> {
        let host = self.host_signer.as_ref().map(Signer::public_key);
        // A store that now has a host's signer may once have signed with its key file.
        let file = read_key(&self.key_path()).or_else(|error| host.map(|_| None).ok_or(error))?;
        Ok(host.into_iter().chain(file.map(|key| key.public_key())).collect())
    }

    fn file_key(&self) -> Result<PrivateKey, StoreError> {
        let path = self.key_path();
        if let Some(key) = read_key(&path)? {
            return Ok(key);
        }
        // The lock keeps our own processes from sharing the draft. A gateway may still get there
        // first, so the draft never replaces anything.
        let _only_maker = self.key_lock()?;
        let (_, draft) = self.draft_key()?;
        self.disk().rename_new(&draft, &path)?;
        self.disk().sync_folder(disk::parent(&path))?;
        read_key(&path)?.ok_or_else(|| damaged(&path, "it is a link to nothing"))
    }

    /// Puts a new key in place, and keeps the old key file beside it. `announce` is given the old
    /// key, the new key and the backup's path once both files are durable, and can stop the change.
    pub fn replace_key<T, E: From<StoreError>>(
        &self,
        announce: impl FnOnce(PublicKey, PublicKey, PathBuf) -> Result<T, E>,
    ) -> Result<T, E> {
        if self.host_signer.is_some() {
            return Err(StoreError::HostSigner.into());
        }
        let (disk, path) = (self.disk(), self.key_path());
        // Making a first key takes the same lock, so that must come first.
        self.file_key()?;
        let _only_maker = self.key_lock()?;
        let old = read_key(&path)?.ok_or_else(|| damaged(&path, "it has gone"))?.public_key();
        let backup = path.with_extension(format!("{}.json", old.id()));
        disk.replace(&backup, &fs::read(&path).at(&path)?)?;
        let (new, draft) = self.draft_key()?;
        disk.sync_folder(disk::parent(&path))?;
        let announced = announce(old, new, backup)?;
        disk.rename(&draft, &path)?;
        disk.sync_folder(disk::parent(&path))?;
        Ok(announced)
    }

    fn key_lock(&self) -> Result<File, StoreError> {
        self.disk().lock_within(&self.state_path("key.lock"), OPERATOR_PATIENCE)
    }

    /// Writes a new key beside the key file. The caller holds the key lock.
    fn draft_key(&self) -> Result<(PublicKey, PathBuf), StoreError> {
        let (key, draft) = (PrivateKey::generate()?, self.key_path().with_added_extension("tmp"));
        self.disk().sync(&self.disk().create(&draft, self.key_file(&key)?.as_bytes())?, &draft)?;
        Ok((key.public_key(), draft))
    }

    fn key_file(&self, key: &PrivateKey) -> Result<String, StoreError> {
        let file = KeyFile {
            version: VERSION,
            device_id: key.public_key().id(),
            public_key_pem: key.public_pem()?,
            private_key_pem: key.to_pem()?,
            created_at_ms: self.now().millis(),
        };
        Ok(serde_json::to_string_pretty(&file)? + "\n")
    }
}

fn read_key(path: &Path) -> Result<Option<PrivateKey>, StoreError> {
    let Some(bytes) = fs::read(path).if_present(path)? else { return Ok(None) };
    // serde's own message could quote the secret key.
    let file: KeyFile = serde_json::from_slice(&bytes)
        .map_err(|error| damaged(path, &format!("unreadable at line {}", error.line())))?;
    let key = PrivateKey::from_pem(&file.private_key_pem)
        .map_err(|error| damaged(path, &error.to_string()))?;
    if file.version != VERSION {
        Err(damaged(path, "its version is unknown"))
    } else if file.device_id != key.public_key().id()
        || !file.public_key_pem.split_whitespace().eq(key.public_pem()?.split_whitespace())
    {
        Err(damaged(path, "its private key does not match its public key and id"))
    } else {
        Ok(Some(key))
    }
}

fn damaged(path: &Path, problem: &str) -> StoreError {
    StoreError::DamagedKey { path: path.to_owned(), problem: problem.to_owned() }
}
