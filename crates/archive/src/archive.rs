//! Listing and reading an object store. Nothing in this crate can replace or delete an archived object.

use std::io::{self, Write};
use std::sync::Arc;

use evidence_bundle_format::JobId;
use evidence_verify::fleet::Object;
use evidence_verify::{Limits, Source};
use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3;
use object_store::local::LocalFileSystem;
use object_store::path::{Error as KeyError, Path as Key};
use object_store::{Error, GetOptions, GetRange, ObjectMeta, ObjectStore, ObjectStoreExt};
use tempfile::NamedTempFile;
use tokio::runtime::Runtime;

use crate::transport::code_in;
use crate::{Access, ArchiveError, ArchiveUrl, keys};

/// The most of one object that is held in memory. It is S3's smallest part.
pub(crate) const PART_BYTES: usize = 5 << 20;
/// How many objects are in flight at once. Most of their time is spent waiting.
pub(crate) const WORKERS: usize = 8;
/// How often a whole transfer is begun before it is given up.
pub(crate) const ATTEMPTS: usize = 4;

/// An object store, at one URL.
///
/// Its methods block, and must not be called from within an async task.
#[derive(derive_more::Debug)]
#[debug("Archive({url})")]
pub struct Archive {
    url: ArchiveUrl,
    access: Access,
    pub(crate) objects: Arc<dyn ObjectStore>,
    pub(crate) s3: Option<AmazonS3>,
    runtime: Runtime,
    pub(crate) despite_secret: Vec<JobId>,
}

pub(crate) fn object(key: impl Into<String>, size: u64, tag: Option<String>) -> Object {
    let version = format!("{size}:{}", tag.unwrap_or_default().trim_matches('"'));
    Object { key: key.into(), size, version }
}

/// A bundle that has been fetched. A large one is in a temporary file, which goes with this value.
#[derive(Debug)]
pub struct Download {
    bytes: Vec<u8>,
    file: Option<NamedTempFile>,
}

impl Download {
    /// The bundle, for a verifier.
    pub fn source(&self) -> Source<'_> {
        self.file.as_ref().map_or(Source::Zip(&self.bytes), |file| Source::Path(file.path()))
    }

    fn add(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.file.is_none() && self.bytes.len() + bytes.len() > PART_BYTES {
            self.file.insert(NamedTempFile::new()?).write_all(&std::mem::take(&mut self.bytes))?;
        }
        match &mut self.file {
            Some(file) => file.write_all(bytes),
            None => self.bytes.write_all(bytes),
        }
    }
}

impl Archive {
    /// Prepares to use the archive, the prefix or the bundle at `url`. Nothing is contacted yet.
    pub fn open(url: ArchiveUrl, access: Access) -> Result<Self, ArchiveError> {
        let connect = |bucket| {
            access.check()?;
            access.client(bucket).map_err(|error| ArchiveError::Request {
                url: url.clone(),
                problem: access.describe(&error),
            })
        };
        let s3 = url.bucket.as_deref().map(connect).transpose()?;
        let objects: Arc<dyn ObjectStore> = match &s3 {
            Some(s3) => Arc::new(s3.clone()),
            None => Arc::new(LocalFileSystem::new().with_fsync(true)),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { url, access, objects, s3, runtime, despite_secret: Vec::new() })
    }

    /// Uploads these jobs even if their logs hold a secret. Any other such job is refused.
    #[must_use]
    pub fn despite_secret_in(self, jobs: Vec<JobId>) -> Self {
        Self { despite_secret: jobs, ..self }
    }

    /// Where it is.
    pub fn url(&self) -> &ArchiveUrl {
        &self.url
    }

    /// Fetches the one bundle that the URL names, unless its size alone is past `limits`.
    pub fn download(&self, limits: &Limits) -> Result<Download, ArchiveError> {
        if !self.url.is_bundle() {
            return Err(ArchiveError::Url("must name one bundle, and so end in .zip"));
        }
        self.download_bundle(&self.url.key, limits)
    }

    pub(crate) fn download_bundle(
        &self,
        key: &str,
        limits: &Limits,
    ) -> Result<Download, ArchiveError> {
        // A zip's own headers are smaller than the manifest that lists its files twice over.
        let most = limits.most_bytes().saturating_add(limits.manifest_bytes.saturating_mul(2));
        let mut download = Download { bytes: Vec::new(), file: None };
        self.fetch(key, most, |bytes| download.add(bytes)).map(|()| download)
    }

    /// A whole object of at most `most` bytes.
    pub(crate) fn read(&self, key: &str, most: u64) -> Result<Vec<u8>, ArchiveError> {
        let mut whole = Vec::new();
        self.fetch(key, most, |bytes| whole.write_all(bytes)).map(|()| whole)
    }

    fn fetch(
        &self,
        key: &str,
        most: u64,
        mut take: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<(), ArchiveError> {
        let (path, mut options) = (self.path(key)?, GetOptions::default());
        let (mut taken, mut stalls) = (0, 0);
        loop {
            let reply = self.wait(self.objects.get_opts(&path, options));
            let reply = reply.map_err(|error| self.read_error(key, &error))?;
            let (size, if_match, before) = (reply.meta.size, reply.meta.e_tag.clone(), taken);
            if size > most {
                let problem = format!("its {size} bytes are past the limit of {most}");
                return Err(ArchiveError::Unreadable { url: self.url.with_key(key), problem });
            }
            let mut pieces = reply.into_stream();
            let error = loop {
                match self.wait(pieces.next()) {
                    None => return Ok(()),
                    Some(Err(error)) => break error,
                    Some(Ok(piece)) => taken += take(&piece).map(|()| piece.len() as u64)?,
                }
            };
            stalls = if taken > before { 0 } else { stalls + 1 };
            if stalls == ATTEMPTS {
                return Err(self.read_error(key, &error));
            }
            // The connection broke, so the rest of the same object is asked for.
            let range = (taken > 0).then_some(GetRange::Offset(taken));
            options = GetOptions { range, if_match, ..GetOptions::default() };
        }
    }

    /// Runs a request on this thread. A folder is used outside the runtime, where `object_store`
    /// would start a thread for each file operation.
    pub(crate) fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        if self.s3.is_some() { self.runtime.block_on(work) } else { pollster::block_on(work) }
    }

    pub(crate) fn path(&self, key: &str) -> Result<Key, ArchiveError> {
        let reason = "its name has an empty part, a `.`, a `..` or a control character; copy it to a plain name";
        keys::exact(key)
            .ok_or_else(|| ArchiveError::NotChecked { url: self.url.with_key(key), reason })
    }

    /// Tells a lost or damaged object, which need not stop the run, from a server that is gone.
    fn read_error(&self, key: &str, error: &Error) -> ArchiveError {
        let (url, problem) = (self.url.with_key(key), self.access.describe(error));
        // The code is taken from the raw error, since hiding a short credential may garble it.
        let reply = error.to_string();
        let code = code_in(&reply);
        let is_there = |path| self.wait(self.objects.head(&path)).is_ok();
        match error {
            Error::NotFound { .. } => {
                ArchiveError::Unreadable { url, problem: "there is no such object".to_owned() }
            }
            _ if code == Some("InvalidObjectState") => {
                ArchiveError::NotChecked { url, reason: "it is in cold storage; restore it first" }
            }
            _ if code == Some("SlowDown") => ArchiveError::Request { url, problem },
            Error::PermissionDenied { .. } => ArchiveError::Unreadable { url, problem },
            _ if self.s3.is_none() || keys::exact(key).is_some_and(is_there) => {
                ArchiveError::Unreadable { url, problem }
            }
            _ => ArchiveError::Request { url, problem },
        }
    }

    pub(crate) fn request_error(&self, key: &str, error: &Error) -> ArchiveError {
        ArchiveError::Request { url: self.url.with_key(key), problem: self.access.describe(error) }
    }

    pub(crate) fn look_up(&self, key: &str) -> Result<Object, ArchiveError> {
        let meta = self.wait(self.objects.head(&self.path(key)?));
        meta.map(|it| object(key, it.size, it.e_tag)).map_err(|error| self.read_error(key, &error))
    }

    /// Every object under `prefix`, in order of key.
    pub(crate) fn list_under(&self, prefix: &str) -> Result<Vec<Object>, ArchiveError> {
        let objects = self.objects.list(Some(&self.path(prefix)?)).map(|it| self.listed(it));
        let objects = self.wait(objects.try_collect::<Vec<_>>());
        let mut objects = objects.map_err(|error| self.request_error(prefix, &error))?;
        objects.sort_unstable_by(|one, other| one.key.cmp(&other.key));
        Ok(objects)
    }

    fn listed(&self, found: Result<ObjectMeta, Error>) -> Result<Object, Error> {
        match found {
            Ok(it) if self.s3.is_some() => {
                Ok(object(keys::reveal(&it.location), it.size, it.e_tag))
            }
            Ok(it) => Ok(object(it.location, it.size, it.e_tag)),
            // A file with an odd name stops no listing either.
            Err(Error::InvalidPath {
                source: KeyError::BadSegment { path, .. } | KeyError::NonUnicode { path, .. },
            }) => Ok(object(path.trim_start_matches('/'), 0, None)),
            Err(error) => Err(error),
        }
    }
}
