//! Creating an object, whole or not at all, and only if its name is free.

use std::io::{Read, Seek, SeekFrom};

use evidence_verify::fleet::Object;
use object_store::aws::AmazonS3;
use object_store::multipart::MultipartStore;
use object_store::path::Path as Key;
use object_store::{Error, ObjectStoreExt, PutMode, Result};

use crate::archive::{ATTEMPTS, PART_BYTES, object};
use crate::{Archive, ArchiveError};

impl Archive {
    /// Gives `None` if the name is taken.
    pub(crate) fn create(
        &self,
        key: &str,
        mut contents: impl Read + Seek,
    ) -> Result<Option<Object>, ArchiveError> {
        let (path, size, mut attempts) = (self.path(key)?, contents.seek(SeekFrom::End(0))?, 1);
        loop {
            contents.rewind()?;
            match self.wait(self.send(&path, &mut contents, size)) {
                Ok(tag) => return Ok(Some(object(key, size, tag))),
                Err(error) if self.says_taken(&error) => return Ok(None),
                // S3 wants the whole upload begun again after a conflict, and it no longer knows
                // one that it completed before its answer was lost.
                Err(Error::AlreadyExists { .. } | Error::NotFound { .. })
                    if attempts < ATTEMPTS =>
                {
                    attempts += 1;
                }
                Err(error) => return Err(self.request_error(key, &error)),
            }
        }
    }

    /// `object_store` also reports a 409 as `AlreadyExists`, though that only means a race.
    fn says_taken(&self, error: &Error) -> bool {
        match error {
            Error::Precondition { .. } | Error::NotModified { .. } => true,
            Error::AlreadyExists { source, .. } => {
                self.s3.is_none() || source.downcast_ref().is_some_and(|it| self.says_taken(it))
            }
            _ => false,
        }
    }

    /// Gives the new object's ETag.
    async fn send(&self, key: &Key, mut contents: impl Read, size: u64) -> Result<Option<String>> {
        let mut parts = (0..size.div_ceil(PART_BYTES as u64)).map(|_| {
            let mut part =
                Vec::with_capacity(PART_BYTES.min(size.try_into().unwrap_or(PART_BYTES)));
            let read = contents.by_ref().take(PART_BYTES as u64).read_to_end(&mut part);
            read.map(|_| part).map_err(|e| Error::Generic { store: "spool", source: e.into() })
        });
        match (&self.s3, size <= PART_BYTES as u64) {
            (_, true) => {
                let whole = parts.next().transpose()?.unwrap_or_default();
                Ok(self.objects.put_opts(key, whole.into(), PutMode::Create.into()).await?.e_tag)
            }
            (Some(s3), false) => send_in_parts(s3, key, parts).await,
            (None, false) => self.write_large_file(key, parts).await,
        }
    }

    async fn write_large_file(
        &self,
        key: &Key,
        parts: impl Iterator<Item = Result<Vec<u8>>>,
    ) -> Result<Option<String>> {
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

/// The transport adds `If-None-Match` to the last step, so that it cannot overwrite.
async fn send_in_parts(
    s3: &AmazonS3,
    key: &Key,
    parts: impl Iterator<Item = Result<Vec<u8>>>,
) -> Result<Option<String>> {
    let upload = s3.create_multipart(key).await?;
    let send = async {
        let mut sent = Vec::new();
        for (index, part) in parts.enumerate() {
            sent.push(s3.put_part(key, &upload, index, part?.into()).await?);
        }
        s3.complete_multipart(key, &upload, sent).await
    };
    let created = send.await;
    if created.is_err() {
        // Parts that stay behind cost only space.
        let _ = s3.abort_multipart(key, &upload).await;
    }
    Ok(created?.e_tag)
}
