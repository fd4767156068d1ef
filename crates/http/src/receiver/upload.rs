//! The body of a request that records: large, perhaps compressed, and within the limits.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::{HeaderMap, header};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Limits;
use crate::reply::Rejection;

const BODY_TIME: Duration = Duration::from_secs(60);
/// The bodies that are in memory together may be this many times the largest one.
const BODIES_IN_MEMORY: usize = 8;

/// The memory for bodies, a permit for each byte.
pub(super) struct Memory(Arc<Semaphore>);

pub(super) struct Upload {
    bytes: Vec<u8>,
    coding: Coding,
    memory: Arc<Semaphore>,
    held: Option<OwnedSemaphorePermit>,
}

#[derive(Clone, Copy)]
enum Coding {
    Plain,
    Gzip,
    Deflate,
}

impl Memory {
    pub(super) fn new(limits: &Limits) -> Self {
        let bytes = limits.body_bytes.max(limits.inflated_bytes).saturating_mul(BODIES_IN_MEMORY);
        Self(Semaphore::new(bytes.min(Semaphore::MAX_PERMITS)).into())
    }

    pub(super) async fn receive(
        &self,
        headers: &HeaderMap,
        mut body: Body,
        limits: &Limits,
    ) -> Result<Upload, Rejection> {
        let coding =
            headers.get(header::CONTENT_ENCODING).map(|name| name.as_bytes().to_ascii_lowercase());
        let coding = match coding.as_deref() {
            None | Some(b"" | b"identity") => Coding::Plain,
            Some(b"gzip" | b"x-gzip") => Coding::Gzip,
            Some(b"deflate") => Coding::Deflate,
            _ => {
                return Err(Rejection::UnknownFormat(
                    "`Content-Encoding` must be gzip or deflate, or be left out",
                ));
            }
        };
        let mut upload =
            Upload { bytes: Vec::new(), coding, memory: Arc::clone(&self.0), held: None };
        let receive = async {
            while (upload.bytes.len() as u64).saturating_add(body.size_hint().lower())
                <= limits.body_bytes as u64
            {
                let Some(frame) = body.frame().await else { return Ok(()) };
                let frame = frame.map_err(|error| {
                    Rejection::BadRequest(format!("the body broke off: {error}"))
                })?;
                upload.push(&frame.into_data().unwrap_or_default())?;
            }
            Err(Rejection::BodyTooLarge(limits.body_bytes))
        };
        tokio::time::timeout(BODY_TIME, receive)
            .await
            .map_err(|_| Rejection::BodyTooSlow(BODY_TIME))??;
        Ok(upload)
    }
}

impl Upload {
    fn push(&mut self, bytes: &[u8]) -> Result<(), Rejection> {
        let permit = u32::try_from(bytes.len())
            .ok()
            .and_then(|count| Arc::clone(&self.memory).try_acquire_many_owned(count).ok());
        let permit = permit.ok_or_else(|| {
            Rejection::Unavailable("too many large requests are under way; try again".into())
        })?;
        match &mut self.held {
            Some(held) => held.merge(permit),
            None => self.held = Some(permit),
        }
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    /// Its bytes as the sender meant them. This is work for a blocking thread.
    pub(super) fn inflated(&mut self, limits: &Limits) -> Result<&[u8], Rejection> {
        let sent = match self.coding {
            Coding::Plain => return Ok(&self.bytes),
            _ => std::mem::take(&mut self.bytes),
        };
        let mut inflater: Box<dyn Read> = match self.coding {
            Coding::Gzip => Box::new(MultiGzDecoder::new(&*sent)),
            _ => Box::new(ZlibDecoder::new(&*sent)),
        };
        let mut piece = vec![0; 64 << 10];
        loop {
            match inflater.read(&mut piece).map_err(|error| {
                Rejection::BadRequest(format!("the body does not inflate: {error}"))
            })? {
                0 => return Ok(&self.bytes),
                length if self.bytes.len() + length > limits.inflated_bytes => {
                    return Err(Rejection::InflatesTooFar(limits.inflated_bytes));
                }
                length => self.push(&piece[..length])?,
            }
        }
    }
}
