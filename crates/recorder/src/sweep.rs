//! The housekeeping that a recorder's first job sets off, away from the start path.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use evidence_bundle_format::Timestamp;
use evidence_store::{Prune, StoredJob};

use crate::Error;
use crate::shared::Shared;

/// The whole store is read at most this often, however many processes start.
const FULL_SWEEP_INTERVAL: Duration = Duration::from_hours(1);

pub(crate) struct Sweep {
    stay: Option<Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Sweep {
    pub(crate) fn start(shared: Arc<Shared>) -> std::io::Result<Self> {
        let (stay, leave) = mpsc::channel();
        let sweep = move || _ = shared.report(shared.sweep(&leave));
        let thread = thread::Builder::new().name("evidence-sweep".to_owned()).spawn(sweep)?;
        Ok(Self { stay: Some(stay), thread: Some(thread) })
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
    fn sweep(&self, leave: &Receiver<()>) -> Result<(), Error> {
        // Our own dead jobs are found without reading the store, so every process seals them.
        self.seal_and_report(self.store.open_jobs()?);
        // After a recent sweep, a process that is gone before the next is due skips its own.
        while let Some(wait) = self.time_to_next_sweep() {
            if leave.recv_timeout(wait) != Err(RecvTimeoutError::Timeout) {
                return Ok(());
            }
        }
        let note = format!("{}{}", self.sweep_terms(), self.store.now());
        self.store.disk().create(&self.store.state_path("swept"), note.as_bytes())?;
        self.seal_and_report(self.store.jobs()?);
        self.store.prune(Prune::from(&self.drafter.settings))?;
        Ok(())
    }

    fn seal_and_report(&self, jobs: Vec<StoredJob>) {
        for skipped in
            self.seal(jobs, false).skipped.into_iter().filter(|job| job.reason.is_fault())
        {
            self.report::<()>(Err(Error::NotSealed {
                job: skipped.job_id,
                reason: skipped.reason.into(),
            }));
        }
    }

    /// A sweep under another retention period does not count.
    fn sweep_terms(&self) -> String {
        format!("{} days, at ", self.drafter.settings.retention_days)
    }

    fn time_to_next_sweep(&self) -> Option<Duration> {
        let note = std::fs::read_to_string(self.store.state_path("swept")).ok()?;
        let last: Timestamp = note.strip_prefix(&self.sweep_terms())?.parse().ok()?;
        let elapsed = u64::try_from(self.store.now().millis() - last.millis()).ok()?;
        FULL_SWEEP_INTERVAL.checked_sub(Duration::from_millis(elapsed))
    }
}
