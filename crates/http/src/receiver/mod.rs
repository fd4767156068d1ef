//! Recording over HTTP: job-script lines and OpenTelemetry traces, into one intake.

mod limits;
mod routes;
mod upload;

use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

use evidence_bundle_format::lock;
use evidence_otlp::Traces;
use evidence_recorder::{Error, Intake, Manifest, Recorder};
use evidence_store::Store;

pub use self::limits::Limits;
use self::limits::Rates;
use self::upload::Memory;
use crate::lane::Lane;
use crate::reply::Rejection;

/// How often silent jobs and traces are looked for.
const TICK: Duration = Duration::from_millis(500);
/// Starting and ending a job mostly wait for the disk, so many requests do so at once.
const AT_ONCE: usize = 64;

type Open = dyn Fn() -> Result<Recorder, Error> + Send + Sync;

/// Records what is sent to it. Give it to [`Api::recording`](crate::Api::recording).
///
/// The jobs and traces that are open when it is dropped, or killed, go on with the next receiver on
/// the same store. A thread of its own closes those that fall silent.
#[derive(Clone)]
pub struct Receiver(Arc<Inner>);

struct Inner {
    limits: Limits,
    rates: Arc<Rates>,
    memory: Memory,
    lane: Lane,
    open: Box<Open>,
    sources: Mutex<Option<Arc<Sources>>>,
}

struct Sources {
    intake: Arc<Intake>,
    traces: Traces,
}

impl Receiver {
    /// A receiver that records with this recorder. It reads the jobs that were left open.
    pub fn new(recorder: Recorder, limits: Limits) -> Self {
        Self::lazy(&recorder.store().clone(), limits, move || Ok(recorder.clone()))
    }

    /// Like [`new`](Self::new), but it calls `open` only when there is something to record. So a
    /// store that is only read gets no key.
    pub fn lazy(
        store: &Store,
        limits: Limits,
        open: impl Fn() -> Result<Recorder, Error> + Send + Sync + 'static,
    ) -> Self {
        let receiver = Self::with(limits, Box::new(open));
        if store.open_jobs().is_ok_and(|jobs| !jobs.is_empty()) || Traces::are_open_in(store) {
            // The first request tries again, and is told what is wrong.
            let _ = receiver.0.sources();
        }
        receiver
    }

    /// A receiver for [`local_router`](Self::local_router), which tells `on_signed` of each job. It
    /// closes no trace for being silent: call [`close`](Self::close) when the program has ended.
    pub fn local(
        recorder: Recorder,
        on_signed: impl Fn(&Manifest) + Send + Sync + 'static,
    ) -> Self {
        let (bytes, idle) = (512 << 20, Duration::MAX);
        let limits = Limits {
            body_bytes: bytes,
            inflated_bytes: bytes,
            open_jobs: usize::MAX,
            idle,
            ..Limits::default()
        };
        let intake = Arc::new(Intake::new(recorder.clone(), limits.open_jobs));
        // Traces that a killed process left open are closed first, so that they do not count as
        // this program's.
        let left = Traces::new(Arc::clone(&intake));
        let errors = left.resume(false).err().into_iter().chain(left.close_idle(Duration::ZERO));
        errors.for_each(|error| recorder.report(error));

        let receiver = Self::with(limits, Box::new(move || Ok(recorder.clone())));
        let traces = Traces::new(Arc::clone(&intake)).on_signed(on_signed);
        *lock(&receiver.0.sources) = Some(receiver.0.watched(Sources { intake, traces }));
        receiver
    }

    fn with(limits: Limits, open: Box<Open>) -> Self {
        let (memory, lane) = (Memory::new(&limits), Lane::new(AT_ONCE));
        Self(Arc::new(Inner {
            limits,
            rates: Arc::default(),
            memory,
            lane,
            open,
            sources: Mutex::default(),
        }))
    }

    /// Closes every open job and trace now, and admits what they lack. It waits for the disk.
    pub fn close(&self) {
        lock(&self.0.sources).iter().for_each(|sources| sources.close_idle(Duration::ZERO));
    }
}

impl Inner {
    fn sources(&self) -> Result<Arc<Sources>, Rejection> {
        let mut sources = lock(&self.sources);
        if let Some(sources) = &*sources {
            return Ok(Arc::clone(sources));
        }
        let recorder = (self.open)().map_err(|error| Rejection::Unavailable(error.to_string()))?;
        let intake = Arc::new(Intake::new(recorder.clone(), self.limits.open_jobs));
        let traces = Traces::new(Arc::clone(&intake));
        intake.resume_jobs().unwrap_or_else(|error| recorder.report(error));
        traces.resume(true).unwrap_or_else(|error| recorder.report(error));
        Ok(Arc::clone(sources.insert(self.watched(Sources { intake, traces }))))
    }

    fn watched(&self, sources: Sources) -> Arc<Sources> {
        let sources = Arc::new(sources);
        let (weak, rates, idle) =
            (Arc::downgrade(&sources), Arc::clone(&self.rates), self.limits.idle);
        let watch = move || {
            while let Some(sources) = after_tick(&weak) {
                sources.close_idle(idle);
                rates.forget_idle_senders();
            }
        };
        let thread = thread::Builder::new().name("evidence-receiver".to_owned()).spawn(watch);
        thread.map(drop).unwrap_or_else(|error| sources.intake.recorder().report(error));
        sources
    }
}

fn after_tick(sources: &Weak<Sources>) -> Option<Arc<Sources>> {
    thread::sleep(TICK);
    sources.upgrade()
}

impl Sources {
    fn close_idle(&self, idle: Duration) {
        for error in self.traces.close_idle(idle) {
            self.intake.recorder().report(error);
        }
        self.intake.close_idle(idle);
    }
}
