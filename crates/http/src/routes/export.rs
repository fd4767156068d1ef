//! Exporting a job into the state folder, or to the caller.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::path::PathBuf;

use axum::body::Body;
use axum::http::header;
use evidence_bundle_format::audit::JobAction;
use evidence_export::{ExportError, Exported, Exporter, Format};
use evidence_store::{AtPath, JobState, StoreError, StoredJob, decoded};
use futures_util::stream;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

use super::job::About;
use super::shared::State;
use crate::Access;
use crate::cache::{Job, JobLog, Reading};
use crate::reply::{Rejection, Reply};
use crate::request::{Admin, Named, SmallBody};

const PIECE_BYTES: u64 = 256 << 10;

#[derive(Serialize)]
struct Export {
    #[serde(flatten)]
    exported: Exported,
    warnings: Vec<String>,
}

pub(super) async fn export(
    shared: State,
    Admin(access): Admin,
    named: Named,
    SmallBody(body): SmallBody,
) -> Reply {
    let format = format_in(&body).map_err(|cause| {
        let expected = r#"the body must be empty, {"format": "zip"} or {"format": "dir"}"#;
        Rejection::BadRequest(format!("{expected}: {cause}"))
    })?;
    let make = move |job: &Job, log: &JobLog, identity| {
        let exported = write(&job.stored, format, identity)?;
        let warnings = exported.contents.warnings();
        Ok(About::new(job, log, Export { exported, warnings }).reply())
    };
    exporting(&shared, access, named, make).await?
}

/// The zip itself. It is made whole first, so that a refusal cannot come after half of it.
pub(super) async fn bundle(shared: State, Admin(access): Admin, named: Named) -> Reply {
    let make = |job: &Job, log: &JobLog, identity: Option<String>| {
        let (zip, bytes) = nameless_zip(&job.stored, identity.as_deref())?;
        let headers = [
            (header::CONTENT_TYPE, "application/zip".to_owned()),
            (header::CONTENT_LENGTH, bytes.to_string()),
            (
                header::CONTENT_DISPOSITION,
                format!("attachment; filename=\"{}.zip\"", job.stored.id()),
            ),
        ];
        Ok((zip, log.verification.mark(headers)))
    };
    let (zip, answer) = exporting(&shared, access, named, make).await?;
    let pieces = stream::try_unfold((zip, shared), |(zip, shared)| async move {
        let read = move || {
            let mut piece = Vec::new();
            (&zip).take(PIECE_BYTES).read_to_end(&mut piece).map_err(Rejection::internal)?;
            Ok((piece, zip))
        };
        let (piece, zip) = shared.lanes.quick.run(read).await?;
        Ok::<_, Rejection>((!piece.is_empty()).then_some((piece, (zip, shared))))
    });
    Ok(answer.map(|_| Body::from_stream(pieces)))
}

/// Runs `make` for a job that may be exported, with the name of who asks.
async fn exporting<T: Send + 'static>(
    shared: &State,
    access: Access,
    named: Named,
    make: impl FnOnce(&Job, &JobLog, Option<String>) -> Result<T, ExportError> + Send + 'static,
) -> Result<T, Rejection> {
    let identity = access.identity.clone();
    let (job, stamps) = shared.find(access, named).await?;
    let log = shared.logs.get(&shared.lanes.reading, &job, &stamps).await?;
    let export = move || {
        check(&job, &log)?;
        make(&job, &log, identity).or_else(|error| match error {
            ExportError::HoldsSecret { .. } => Err(Rejection::HoldsSecret(error.to_string())),
            // The job may have changed since it was read, which is no fault of the server's.
            _ => check(&job, &JobLog::read(&job)?).and(Err(Rejection::internal(error))),
        })
    };
    shared.lanes.export.run(export).await
}

/// A bundle and its size, in a file that has no name, so that not even a crash leaves a copy.
fn nameless_zip(job: &StoredJob, identity: Option<&str>) -> Result<(File, u64), ExportError> {
    let (audit, home) = (job.store().audit(), job.store().home());
    audit.write_waiting()?;
    let mut zip = tempfile::tempfile_in(home).at(home)?;
    let events = Exporter::new(job.store())?.write_zip(job, &zip)?.manifest.events;
    let bytes = zip.stream_position().and_then(|bytes| zip.rewind().map(|()| bytes)).at(home)?;
    audit.append_own_or_defer(identity, &job.entry(JobAction::Exported, Some(events)))?;
    Ok((zip, bytes))
}

fn format_in(body: &[u8]) -> io::Result<Format> {
    let text = io::read_to_string(decoded(body))?;
    let text = if text.trim().is_empty() { "{}" } else { &text };
    // Read as a map first, because serde would also take an array for a struct.
    let fields: Map<String, Value> = serde_json::from_str(text)?;
    let name: Option<String> = Deserialize::deserialize(&Value::Object(fields)["format"])?;
    Ok(name.map_or(Ok(Format::default()), |name| serde_json::from_value(name.into()))?)
}

fn check(job: &Job, log: &JobLog) -> Result<(), Rejection> {
    match Box::new(log.verification.clone()) {
        verification if verification.verified => Ok(()),
        verification if matches!(job.stored.state(), Ok(JobState::LostManifest)) => {
            Err(Rejection::Unsound(verification))
        }
        verification if verification.is_unsigned() || !job.stored.is_finished() => {
            Err(Rejection::Running(verification))
        }
        verification => Err(Rejection::Unsound(verification)),
    }
}

fn write(
    job: &StoredJob,
    format: Format,
    identity: Option<String>,
) -> Result<Exported, ExportError> {
    // Made for each request, so that a new key or a new setting holds at once.
    let exporter = Exporter::new(job.store())?;
    let (path, _claim) = claim_name(job, format)?;
    exporter.requested_by(identity).export(job, &path, format)
}

/// The path `<jobId>-<time>` for the first millisecond that no other export has. A hidden file
/// keeps other threads and processes off it until that file is dropped.
fn claim_name(job: &StoredJob, format: Format) -> Result<(PathBuf, NamedTempFile), StoreError> {
    let (store, ending) = (job.store(), if format == Format::Zip { ".zip" } else { "" });
    let (folder, mut time) = (store.exports_folder(), store.now());
    store.disk().make_folder(&folder)?;
    loop {
        let name = format!("{}-{}{ending}", job.id(), time.to_string().replace([':', '.'], "-"));
        let (path, hidden) = (folder.join(&name), format!(".{name}"));
        match tempfile::Builder::new().prefix(&hidden).rand_bytes(0).tempfile_in(&folder) {
            Ok(claim) if path.symlink_metadata().is_err() => return Ok((path, claim)),
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                return Err(error).at(&folder);
            }
            _ => time = time.plus_millis(1),
        }
    }
}
