use std::sync::mpsc;
use std::thread;

/// How many results a thread may have ready before the caller has taken them.
const BACKLOG: usize = 64;

/// Runs `verify` on many bundles at once, on every core, and hands `done` each result in the order
/// of `bundles` as soon as it is there, which also tells the progress. An error from `done` stops
/// the work. The calling thread does the share of any thread that the system refuses.
///
/// ```
/// use evidence_verify::{Source, Verifier, in_parallel};
///
/// let verifier = Verifier::default();
/// let zips = [b"one".to_vec(), b"two".to_vec()];
/// in_parallel(&zips, |zip| verifier.verify(Source::Zip(zip)), |_zip, verdict| {
///     use std::io::Write;
///     writeln!(std::io::stdout(), "{verdict}")
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn in_parallel<T: Sync, R: Send, E>(
    bundles: &[T],
    verify: impl Fn(&T) -> R + Sync,
    done: impl FnMut(&T, R) -> Result<(), E>,
) -> Result<(), E> {
    in_parallel_on(if bundles.len() > 1 { cores() } else { 1 }, bundles, verify, done)
}

/// Like [`in_parallel`], on this many threads: for work that mostly waits.
pub fn in_parallel_on<T: Sync, R: Send, E>(
    threads: usize,
    bundles: &[T],
    verify: impl Fn(&T) -> R + Sync,
    mut done: impl FnMut(&T, R) -> Result<(), E>,
) -> Result<(), E> {
    let threads = threads.min(bundles.len());
    if threads <= 1 {
        return bundles.iter().try_for_each(|bundle| done(bundle, verify(bundle)));
    }
    let verify = &verify;
    thread::scope(|scope| {
        // Bundles are dealt out in turn, so taking results in turn restores their order.
        let spawn = |first| {
            let (sender, results) = mpsc::sync_channel(BACKLOG);
            let mut share = bundles.iter().skip(first).step_by(threads);
            let work = move || share.try_for_each(|bundle| sender.send(verify(bundle))).is_ok();
            thread::Builder::new().spawn_scoped(scope, work).ok().map(|_| results)
        };
        let queues: Vec<_> = (0..threads).map(spawn).collect();
        let results =
            bundles.iter().zip(queues.iter().cycle()).map_while(|(bundle, queue)| match queue {
                Some(results) => results.recv().ok(),
                None => Some(verify(bundle)),
            });
        bundles.iter().zip(results).try_for_each(|(bundle, result)| done(bundle, result))
    })
}

/// The number of threads that can work at once: one where there are no threads.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}
