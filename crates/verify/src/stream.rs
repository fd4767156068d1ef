//! Reads a file once, in chunks. A large one is inflated on a second thread, while the
//! calling thread works on the chunks before.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use evidence_bundle_format::{FileEntry, lock};
use evidence_hash_chain::Hasher;

use crate::batch::cores;

/// Small enough to stay in a core's cache between inflating, digesting and parsing.
const CHUNK: usize = 128 << 10;
/// How many chunks the reading thread may be ahead of the consumer, and of the digest.
const AHEAD: usize = 8;
/// A smaller file is done sooner than a thread is started.
const WORTH_A_THREAD: u64 = 512 << 10;

pub(crate) type Reader<'a> = dyn Read + Send + 'a;
pub(crate) type Consumer<'a> = dyn FnMut(&[u8]) -> ControlFlow<()> + 'a;

/// Hands `consume` the bytes of a file, whose size may be known. Gives their digest, unless it
/// broke off.
pub(crate) fn digest(
    reader: &mut Reader<'_>,
    size: Option<u64>,
    consume: &mut Consumer<'_>,
) -> io::Result<Option<FileEntry>> {
    if size >= Some(WORTH_A_THREAD) && cores() > 1 {
        return digest_on_two_threads(reader, consume);
    }
    let size = size.and_then(|size| usize::try_from(size).ok());
    let mut buffer = vec![0; size.map_or(CHUNK, |size| size.clamp(512, CHUNK))];
    let mut hasher = Hasher::default();
    while let end @ 1.. = fill(reader, &mut buffer)? {
        hasher.update(&buffer[..end]);
        if consume(&buffer[..end]).is_break() {
            return Ok(None);
        }
    }
    Ok(Some(FileEntry::from(&hasher)))
}

fn fill(reader: &mut Reader<'_>, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match reader.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            other => return other,
        }
    }
}

/// The chunks that wait to be digested, in order, by whichever thread has the time.
#[derive(Default)]
struct Backlog {
    chunks: Mutex<VecDeque<Arc<Vec<u8>>>>,
    hasher: Mutex<Hasher>,
}

impl Backlog {
    /// Digests the oldest chunk if more than `allowed` wait, and says whether it did.
    fn digest_one(&self, allowed: usize) -> bool {
        if lock(&self.chunks).len() <= allowed {
            return false;
        }
        // A chunk is taken only by the holder of the hasher, which keeps them in order.
        let mut hasher = lock(&self.hasher);
        let chunk = lock(&self.chunks).pop_front();
        chunk.inspect(|chunk| hasher.update(chunk)).is_some()
    }
}

/// Inflating is the greater work for some bundles and parsing for others. Sharing out the digest
/// keeps both threads busy either way.
fn digest_on_two_threads(
    reader: &mut Reader<'_>,
    consume: &mut Consumer<'_>,
) -> io::Result<Option<FileEntry>> {
    let backlog = &Backlog::default();
    thread::scope(|scope| {
        let (send, chunks) = mpsc::sync_channel(AHEAD);
        let producer = thread::Builder::new().spawn_scoped(scope, move || {
            loop {
                let mut chunk = vec![0; CHUNK];
                let end = fill(reader, &mut chunk)?;
                chunk.truncate(end);
                let chunk = Arc::new(chunk);
                lock(&backlog.chunks).push_back(Arc::clone(&chunk));
                if end == 0 || send.send(chunk).is_err() {
                    return io::Result::Ok(());
                }
                while backlog.digest_one(AHEAD) {}
            }
        })?;
        let next = move || loop {
            match chunks.try_recv() {
                Ok(chunk) => return Some(chunk),
                Err(_) if backlog.digest_one(0) => {}
                Err(_) => return chunks.recv().ok(),
            }
        };
        if std::iter::from_fn(next).try_for_each(|chunk| consume(&chunk)).is_break() {
            return Ok(None);
        }
        producer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        while backlog.digest_one(0) {}
        Ok(Some(FileEntry::from(&*lock(&backlog.hasher))))
    })
}

/// Cuts chunks into lines.
pub(crate) struct Lines {
    /// The start of a line that the chunks so far have not ended.
    pub(crate) unfinished: Vec<u8>,
    /// The number of lines ended so far.
    pub(crate) count: u64,
    /// Whether the next line is longer than the limit.
    pub(crate) overlong: bool,
    limit: u64,
}

impl Lines {
    pub(crate) fn new(limit: u64) -> Self {
        Self { unfinished: Vec::new(), count: 0, overlong: false, limit }
    }

    /// Hands `each` the number and bytes of every line that `chunk` ends, without the newline.
    pub(crate) fn feed(
        &mut self,
        mut chunk: &[u8],
        mut each: impl FnMut(u64, &[u8]) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            self.make_room(end)?;
            self.count += 1;
            if self.unfinished.is_empty() {
                each(self.count, &chunk[..end])?;
            } else {
                self.unfinished.extend_from_slice(&chunk[..end]);
                each(self.count, &self.unfinished)?;
                self.unfinished.clear();
            }
            chunk = &chunk[end + 1..];
        }
        self.make_room(chunk.len())?;
        self.unfinished.extend_from_slice(chunk);
        ControlFlow::Continue(())
    }

    fn make_room(&mut self, more: usize) -> ControlFlow<()> {
        self.overlong = (self.unfinished.len() + more) as u64 > self.limit;
        if self.overlong { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
