//! Exporting a job into the state folder.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use evidence_export::{ExportError, Exported, Exporter, Format};
use evidence_store::{AtPath, JobState, StoreError, StoredJob, decoded};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

use super::job::About;
use super::shared::State;
use crate::cache::{Job, JobLog, Reading};
use crate::reply::{Rejection, Reply};
use crate::request::{Admin, Named, SmallBody};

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
    let identity = access.identity.clone();
    let (job, stamps) = shared.find(access, named).await?;
    let log = shared.logs.get(&shared.lanes.reading, &job, &stamps).await?;
    let export = move || {
        check(&job, &log)?;
        match write(&job.stored, format, identity) {
            Ok(exported) => {
                let warnings = exported.contents.warnings();
                About::new(&job, &log, Export { exported, warnings }).reply()
            }
            Err(error @ ExportError::HoldsSecret { .. }) => {
                Err(Rejection::HoldsSecret(error.to_string()))
            }
            // The job may have changed since it was read, which is no fault of the server's.
            Err(error) => check(&job, &JobLog::read(&job)?).and(Err(Rejection::internal(error))),
        }
    };
    shared.lanes.export.run(export).await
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
