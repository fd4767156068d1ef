//! Runs a program, and records the OpenTelemetry traces that it sends.
//!
//! [`run`] listens on loopback, points the standard `OTEL_*` variables there, passes signals on, and
//! signs every job once the program has ended. In a git work tree, the jobs also get the files that
//! changed.
//!
//! ```
//! use std::process::Command;
//! use evidence_recorder::{Recorder, Store};
//!
//! let home = tempfile::tempdir()?;
//! let mut program = Command::new(env!("CARGO"));
//! program.arg("--version");
//! let ran = evidence_run::run(Recorder::open(Store::at(home.path()))?, program)?;
//! assert_eq!((ran.exit_code, ran.jobs.len()), (0, 0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod environment;
mod signals;
mod watched;

use std::io;
use std::net::Ipv4Addr;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::{Router, middleware};
use evidence_bundle_format::lock;
use evidence_http::Receiver;
use evidence_recorder::{JobEnd, JobStart, Manifest, Recorder};
use tokio::net::TcpListener;

pub use self::environment::own_exporter;
use self::watched::Watched;

/// The program could not be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It could not be started.
    #[error("cannot run `{0}`: {1}")]
    Program(String, io::Error),
    /// There is no way to receive its traces.
    #[error("cannot listen for traces: {0}")]
    Receiver(#[from] io::Error),
}

/// A program that has ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct Ran {
    /// Its exit code, or 128 and the number of the signal that ended it.
    pub exit_code: u8,
    /// The jobs of its runs, in the order in which they were signed.
    pub jobs: Vec<Manifest>,
    /// The job of the files that changed outside those runs, if any did.
    pub other_changes: Option<Manifest>,
    /// Whether it sent any trace, even one without an agent's work.
    pub has_sent_traces: bool,
}

/// Runs the program to its end. This replaces any exporter that the environment names, so ask
/// [`own_exporter`] first.
pub fn run(recorder: Recorder, mut program: Command) -> Result<Ran, Error> {
    let (jobs, has_sent) = (Arc::new(Mutex::new(Vec::new())), Arc::new(AtomicBool::new(false)));
    let (signed, sent) = (Arc::clone(&jobs), Arc::clone(&has_sent));
    let watched = Arc::new(Watched::default());
    let recorder = recorder.with_workspace(watched.clone());
    let receiver =
        Receiver::local(recorder.clone(), move |manifest| lock(&signed).push(manifest.clone()));
    let folder = std::path::absolute(program.get_current_dir().unwrap_or(".".as_ref()))?;
    watched.start(&folder, recorder.store().home(), recorder.store().now());
    let name = program.get_program().display().to_string();

    let notice = move |request: axum::extract::Request| {
        sent.fetch_or(request.uri().path().ends_with("/traces"), Ordering::Relaxed);
        std::future::ready(request)
    };
    // Other users of the machine can reach the port, but cannot guess the path.
    let mut secret = [0; 16];
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
    let path = format!("/{}", const_hex::encode(secret));
    let router = Router::new()
        .nest(&path, receiver.clone().local_router().layer(middleware::map_request(notice)));

    let exit_code = evidence_http::block_on(async {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        environment::point_at(&mut program, &format!("http://{}{path}", listener.local_addr()?));
        let signals = signals::Relay::catch()?;

        let child = tokio::process::Command::from(program)
            .spawn()
            .map_err(|error| Error::Program(name.clone(), error))?;
        let mut ended = Ok(1);
        evidence_http::serve(listener, router, async { ended = signals.until_end_of(child).await })
            .await;
        Ok::<_, Error>(ended?)
    })??;
    receiver.close();
    let record_rest = || {
        let job = recorder.start(JobStart { source: Some("run"), ..JobStart::new(&name) })?;
        job.finish(JobEnd::new(if exit_code == 0 { "succeeded" } else { "failed" }))
    };
    let other_changes = watched.has_changes().then(record_rest);
    Ok(Ran {
        other_changes: other_changes
            .and_then(|job| job.map_err(|error| recorder.report(error)).ok()?),
        exit_code,
        jobs: std::mem::take(&mut lock(&jobs)),
        has_sent_traces: has_sent.load(Ordering::Relaxed),
    })
}
