//! The three things that are asked of an object store: list, read and create. Nothing here can
//! replace or delete an archived object.

use std::io::{self, Read, Seek, Write};
use std::sync::Arc;

use evidence_bundle_format::JobId;
use evidence_verify::fleet::Object;
use evidence_verify::{Limits, Source};
use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3;
use object_store::local::LocalFileSystem;
use object_store::multipart::MultipartStore;
use object_store::path::Path as Key;
use object_store::{Error, HeaderMap, HeaderValue, ObjectStore, ObjectStoreExt, PutMode};
use tempfile::NamedTempFile;
use tokio::runtime::Runtime;

use crate::{Access, ArchiveError, ArchiveUrl};

/// The most of one object that is held in memory. It is S3's smallest part.
pub(crate) const PART_BYTES: usize = 5 << 20;
/// How many objects are in flight at once. Most of their time is spent waiting.
pub(crate) const WORKERS: usize = 8;

/// An object store, at one URL.
///
/// Its methods block, and must not be called from within an async task.
#[derive(derive_more::Debug)]
#[debug("Archive({url})")]
pub struct Archive {
    url: ArchiveUrl,
    access: Access,
    objects: Arc<dyn ObjectStore>,
    s3: Option<AmazonS3>,
    runtime: Runtime,
    pub(crate) despite_secret: Vec<JobId>,
}

fn object(key: impl Into<String>, size: u64, tag: Option<String>) -> Object {
    let version = format!("{size}:{}", tag.unwrap_or_default().trim_matches('"'));
    Object { key: key.into(), size, version }
}

/// Our keys come from URLs, listings and the layout, so they parse and need no escaping.
fn path(key: &str) -> Key {
    Key::parse(key).unwrap_or_else(|_| key.into())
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
            access.client(bucket, HeaderMap::new()).map_err(|error| ArchiveError::Request {
                url: url.clone(),
                problem: access.describe(&error),
            })
        };
        let s3 = url.bucket.as_deref().map(connect).transpose()?;
        let objects: Arc<dyn ObjectStore> = match &s3 {
            Some(s3) => Arc::new(s3.clone()),
            None => Arc::new(LocalFileSystem::new().with_fsync(true)),
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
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
        let most = limits.total_bytes.saturating_add(limits.manifest_bytes.saturating_mul(2));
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
        let reply = self.runtime.block_on(self.objects.get(&path(key)));
        let reply = reply.map_err(|error| self.read_error(key, &error))?;
        if reply.meta.size > most {
            let problem = format!("its {} bytes are past the limit of {most}", reply.meta.size);
            return Err(ArchiveError::Unreadable { url: self.url.with_key(key), problem });
        }
        let mut pieces = reply.into_stream();
        while let Some(piece) = self.runtime.block_on(pieces.next()) {
            take(&piece.map_err(|error| self.read_error(key, &error))?)?;
        }
        Ok(())
    }

    /// Tells one lost or damaged object, which stops no other, from a server that is gone.
    fn read_error(&self, key: &str, error: &Error) -> ArchiveError {
        let problem = match error {
            Error::NotFound { .. } => "there is no such object".to_owned(),
            Error::PermissionDenied { .. } => self.access.describe(error),
            _ if self.s3.is_none()
                || self.runtime.block_on(self.objects.head(&path(key))).is_ok() =>
            {
                self.access.describe(error)
            }
            _ => return self.request_error(key, error),
        };
        ArchiveError::Unreadable { url: self.url.with_key(key), problem }
    }

    fn request_error(&self, key: &str, error: &Error) -> ArchiveError {
        ArchiveError::Request { url: self.url.with_key(key), problem: self.access.describe(error) }
    }

    pub(crate) fn look_up(&self, key: &str) -> Result<Object, ArchiveError> {
        let meta = self.runtime.block_on(self.objects.head(&path(key)));
        meta.map(|it| object(key, it.size, it.e_tag)).map_err(|error| self.read_error(key, &error))
    }

    /// Every object under `prefix`, in order of key.
    pub(crate) fn list_under(&self, prefix: &str) -> Result<Vec<Object>, ArchiveError> {
        let objects = self
            .objects
            .list(Some(&path(prefix)))
            .map_ok(|it| object(it.location, it.size, it.e_tag));
        let objects = self.runtime.block_on(objects.try_collect::<Vec<_>>());
        let mut objects = objects.map_err(|error| self.request_error(prefix, &error))?;
        objects.sort_unstable_by(|one, other| one.key.cmp(&other.key));
        Ok(objects)
    }

    /// Creates an object, whole or not at all. Gives `None` if its name is taken.
    pub(crate) fn create(
        &self,
        key: &str,
        mut contents: impl Read + Seek,
    ) -> Result<Option<Object>, ArchiveError> {
        let size = contents.seek(io::SeekFrom::End(0))?;
        contents.rewind()?;
        let mut parts = (0..size.div_ceil(PART_BYTES as u64)).map(|_| {
            let mut part =
                Vec::with_capacity(PART_BYTES.min(size.try_into().unwrap_or(PART_BYTES)));
            let read = contents.by_ref().take(PART_BYTES as u64).read_to_end(&mut part);
            read.map(|_| part).map_err(|e| Error::Generic { store: "spool", source: e.into() })
        });
        let created = self.runtime.block_on(async {
            let key = &path(key);
            match (&self.s3, size <= PART_BYTES as u64) {
                (_, true) => {
                    let whole = parts.next().transpose()?.unwrap_or_default();
                    Ok(self
                        .objects
                        .put_opts(key, whole.into(), PutMode::Create.into())
                        .await?
                        .e_tag)
                }
                (Some(s3), false) => self.create_in_parts(s3, key, parts).await,
                (None, false) => self.create_large_file(key, parts).await,
            }
        });
        match created {
            Ok(tag) => Ok(Some(object(key, size, tag))),
            Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => Ok(None),
            Err(error) => Err(self.request_error(key, &error)),
        }
    }

    async fn create_in_parts(
        &self,
        s3: &AmazonS3,
        key: &Key,
        parts: impl Iterator<Item = object_store::Result<Vec<u8>>>,
    ) -> object_store::Result<Option<String>> {
        // The library has no conditional form of the last step, so a second client adds the header.
        let condition = (reqwest::header::IF_NONE_MATCH, HeaderValue::from_static("*"));
        let bucket = self.url.bucket.as_deref().unwrap_or_default();
        let unless_taken = self.access.client(bucket, HeaderMap::from_iter([condition]))?;
        let upload = s3.create_multipart(key).await?;
        let send = async {
            let mut sent = Vec::new();
            for (index, part) in parts.enumerate() {
                sent.push(s3.put_part(key, &upload, index, part?.into()).await?);
            }
            unless_taken.complete_multipart(key, &upload, sent).await
        };
        let created = send.await;
        if created.is_err() {
            // Parts that stay behind cost only space.
            let _ = s3.abort_multipart(key, &upload).await;
        }
        Ok(created?.e_tag)
    }

    async fn create_large_file(
        &self,
        key: &Key,
        parts: impl Iterator<Item = object_store::Result<Vec<u8>>>,
    ) -> object_store::Result<Option<String>> {
        let draft = Key::parse(format!("{key}.partial"))?;
        let mut upload = self.objects.put_multipart(&draft).await?;
        for part in parts {
            upload.put_part(part?.into()).await?;
        }
        let created = upload.complete().await?;
        let linked = self.objects.copy_if_not_exists(&draft, key).await;
        self.objects.delete(&draft).await?;
        linked.map(|()| created.e_tag)
    }
}
