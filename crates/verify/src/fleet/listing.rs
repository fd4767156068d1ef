use std::collections::BTreeMap;

use evidence_bundle_format::JobId;

use super::layout::{CheckpointFile, Name};
use crate::{Limits, Source};

/// Where an archive's objects are kept. A key is a path with `/` between its parts.
pub trait Objects: Sync {
    /// A failure that ends the check, such as a server that is gone.
    type Error: Send;

    /// How many objects to read at once, each on a thread of its own. With one, none is started.
    fn readers(&self) -> usize {
        1
    }

    /// Every object in the folder `prefix` and below it, in order of key. The top folder is `""`.
    fn list(&self, prefix: &str) -> Result<Vec<Object>, Self::Error>;

    /// An object of at most `most` bytes, or why this one object cannot be had.
    fn get(&self, key: &str, most: u64) -> Result<Result<Vec<u8>, String>, Self::Error>;

    /// What `read` makes of the zip at `key`, or why this one zip cannot be had.
    fn bundle<T>(
        &self,
        key: &str,
        limits: &Limits,
        read: impl FnOnce(Source<'_>) -> T,
    ) -> Result<Result<T, String>, Self::Error>;

    /// Why an object is not checked, if this error of [`get`](Self::get) or
    /// [`bundle`](Self::bundle) only says that it cannot be read as it is, as in cold storage. The
    /// check then goes on.
    fn not_checked(_error: &Self::Error) -> Option<String> {
        None
    }

    /// What a report calls this key.
    fn url_of(&self, key: &str) -> String;
}

/// An object, as a listing gives it.
#[derive(Debug, Clone)]
pub struct Object {
    /// Its key.
    pub key: String,
    /// Its number of bytes.
    pub size: u64,
    /// A text that is different once the object has been changed. Only an uploader needs it.
    pub version: String,
}

/// What one gateway's folder holds, oldest first.
#[derive(Debug, Default)]
pub struct Listing {
    /// A job has more than one bundle only if someone has interfered.
    pub bundles: BTreeMap<JobId, Vec<Object>>,
    /// The audit log, by month and offset.
    pub segments: BTreeMap<(String, u64), Object>,
    /// The keys of each checkpoint's files, by the `seq` of its last entry.
    pub checkpoints: BTreeMap<u64, BTreeMap<CheckpointFile, String>>,
    pub(super) public_keys: Vec<String>,
}

impl Listing {
    /// Adds those of the objects that belong to `gateway`.
    pub fn add(&mut self, gateway: &str, objects: Vec<Object>) {
        for object in objects {
            let name = Name::of(&object.key).filter(|(folder, _)| *folder == gateway);
            match name.map(|(_, name)| name) {
                Some(Name::Bundle(_, job)) => self.bundles.entry(job).or_default().push(object),
                Some(Name::Segment(month, at)) => _ = self.segments.insert((month, at), object),
                Some(Name::Checkpoint(seq, file)) => {
                    self.checkpoints.entry(seq).or_default().insert(file, object.key);
                }
                Some(Name::PublicKey(_)) => self.public_keys.push(object.key),
                None => {}
            }
        }
    }

    /// The oldest month of the audit log.
    pub fn first_month(&self) -> Option<&str> {
        self.segments.keys().next().map(|(month, _)| month.as_str())
    }
}
