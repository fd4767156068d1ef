//! The housekeeping that a recorder's first job sets off, away from the start path.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use evidence_bundle_format::Timestamp;
use evidence_store::{Settings, StoredJob};

use crate::shared::Shared;
use crate::{Error, history};

/// The whole store is read at most this often, however many processes start.
const FULL_SWEEP_INTERVAL: Duration = Duration::from_hours(1);
/// How often an idle recorder tries the audit entries that had to be put off.
const RETRY_INTERVAL: Duration = Duration::from_secs(2);
/// A server may resume a job after a restart, so a sweep leaves such a job alone for this long
/// after its last event.
const WAIT_FOR_SERVER: Duration = Duration::from_hours(1);

pub(crate) struct Sweep {
    stay: Option<Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Sweep {
    pub(crate) fn start(shared: &Arc<Shared>) -> Self {
        let ((stay, leave), own) = (mpsc::channel(), Arc::clone(shared));
        let sweep = move || own.keep_house(&leave);
        let thread = thread::Builder::new().name("evidence-sweep".to_owned()).spawn(sweep).ok();
        if thread.is_none() {
            // If no thread can be started, the caller sweeps once.
            let (stay, leave) = mpsc::channel();
            drop(stay);
            shared.keep_house(&leave);
        }
        Self { stay: Some(stay), thread }
    }
}

impl Drop for Sweep {
    fn drop(&mut self) {
        self.stay = None;
        if let Some(thread) = self.thread.take() {
            // Only a host's own callback can have panicked, and the panic has been printed.
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn keep_house(&self, leave: &Receiver<()>) {
        // Every recorder clears up after dead ones, because that does not need a read of the whole
        // store.
        self.report(self.store.clear_up());
        self.seal_and_report(self.report(self.store.open_jobs()).unwrap_or_default());
        let mut due = Instant::now();
        loop {
            // If any process has swept recently, this one waits until the next sweep is due.
            if Instant::now() >= due {
                let wait = self.time_to_next_sweep().unwrap_or_else(|| {
                    self.report(self.sweep());
                    FULL_SWEEP_INTERVAL
                });
                due = Instant::now() + wait;
            }
            let wait = RETRY_INTERVAL.min(due.saturating_duration_since(Instant::now()));
            let is_leaving = leave.recv_timeout(wait) != Err(RecvTimeoutError::Timeout);
            // If this fails, the entries go on waiting, and the next append reports the cause.
            let _ = self.store.audit().write_waiting();
            if is_leaving {
                return;
            }
        }
    }

    fn sweep(&self) -> Result<(), Error> {
        let note = format!("{}{}", self.note_prefix(), self.store.now());
        // A full disk must not stop retention.
        let _ = self.store.disk().create(&self.store.state_path("swept"), note.as_bytes());
        self.seal_and_report(self.store.jobs()?);
        Ok(self.store.prune_in_background()?)
    }

    fn seal_and_report(&self, mut jobs: Vec<StoredJob>) {
        jobs.retain(|job| job.is_finished() || !awaits_its_server(job));
        for skipped in
            self.seal(jobs, false).skipped.into_iter().filter(|job| job.reason.is_fault())
        {
            self.report::<()>(Err(Error::NotSealed {
                job: skipped.job_id,
                reason: skipped.reason.into(),
            }));
        }
    }

    /// The note of the last sweep starts with the retention period, so that a change of period
    /// brings a new sweep.
    fn note_prefix(&self) -> String {
        let settings = self.store.settings().ok().filter(Settings::prunes_in_background);
        settings.map_or("no retention, at ".into(), |it| format!("{} days, at ", it.retention_days))
    }

    fn time_to_next_sweep(&self) -> Option<Duration> {
        let note = std::fs::read_to_string(self.store.state_path("swept")).ok()?;
        let last: Timestamp = note.strip_prefix(&self.note_prefix())?.parse().ok()?;
        let elapsed = u64::try_from(self.store.now().millis() - last.millis()).ok()?;
        FULL_SWEEP_INTERVAL.checked_sub(Duration::from_millis(elapsed))
    }
}

fn awaits_its_server(job: &StoredJob) -> bool {
    let first = job.first_job().ok().flatten().unwrap_or_else(|| job.clone());
    let age =
        |newest: StoredJob| newest.log_path().metadata().ok()?.modified().ok()?.elapsed().ok();
    !first.is_finished()
        && history::sender(&first).is_some()
        && first.with_linked_jobs().pop().and_then(age).is_some_and(|age| age < WAIT_FOR_SERVER)
}
