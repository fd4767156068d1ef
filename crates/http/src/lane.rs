//! All file work runs on blocking threads, a bounded amount at a time.

use std::cell::Cell;
use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::reply::Rejection;

thread_local! {
    /// Whether this thread is the only one that the server has, and so must do the work itself.
    pub(crate) static IS_ALONE: Cell<bool> = const { Cell::new(false) };
}

/// Limits how much work of one kind runs at once. Further callers wait their turn without a thread.
pub(crate) struct Lane(Arc<Semaphore>);

/// Each kind of work has its own lane, so that slow work never holds up quick work.
pub(crate) struct Lanes {
    /// A few system calls, or one page of events.
    pub(crate) quick: Lane,
    /// Verifying a whole log.
    pub(crate) reading: Lane,
    /// Asking the index, which may first have a whole store to read.
    pub(crate) search: Lane,
    pub(crate) export: Lane,
}

impl Default for Lanes {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // One export already compresses on every core.
        Self {
            quick: Lane::new(8 * cores),
            reading: Lane::new(2 * cores),
            search: Lane::new(2 * cores),
            export: Lane::new(2),
        }
    }
}

impl Lane {
    pub(crate) fn new(width: usize) -> Self {
        Self(Arc::new(Semaphore::new(width)))
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Rejection> + Send + 'static,
    ) -> Result<T, Rejection> {
        let turn = self.0.clone().acquire_owned().await.map_err(Rejection::internal)?;
        if IS_ALONE.get() {
            return work();
        }
        // The permit moves into the work, because that goes on even if its client hangs up.
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        done.await.map_err(Rejection::internal)?
    }
}
