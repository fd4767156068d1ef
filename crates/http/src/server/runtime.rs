//! A runtime that uses only as many threads as the system allows, since Tokio panics if it is
//! refused one.

use std::sync::RwLock;
use std::time::Duration;
use std::{io, thread};

use tokio::runtime::Builder;

use crate::lane::IS_ALONE;

/// The fewest threads to leave for file work.
const FOR_FILES: usize = 4;

/// Runs a [server](crate::serve) to its end. Where threads are scarce, the calling one does all the
/// work, and requests take turns.
pub fn block_on<T>(server: impl Future<Output = T>) -> io::Result<T> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let workers = threads_to_be_had(cores + FOR_FILES).saturating_sub(FOR_FILES);
    if workers == 0 {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        IS_ALONE.set(true);
        let outcome = runtime.block_on(server);
        IS_ALONE.set(false);
        return Ok(outcome);
    }
    // Once Tokio has one blocking thread, it queues work if it cannot start another.
    let runtime = Builder::new_multi_thread()
        .worker_threads(workers)
        .thread_keep_alive(Duration::MAX)
        .enable_all()
        .build()?;
    runtime.spawn_blocking(|| ());
    Ok(runtime.block_on(server))
}

/// How many threads the system lets run at once, up to `wanted`.
fn threads_to_be_had(wanted: usize) -> usize {
    let gate = RwLock::new(());
    thread::scope(|scope| {
        let closed = gate.write();
        let start = |_| thread::Builder::new().spawn_scoped(scope, || drop(gate.read())).ok();
        let threads: Vec<_> = (0..wanted).map_while(start).collect();
        drop(closed);
        threads.into_iter().filter_map(|thread| thread.join().ok()).count()
    })
}
