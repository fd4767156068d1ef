//! Reads a file once, in chunks. A large one is inflated on a second thread, while the
//! calling thread works on the chunks before.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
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
/// Reads a file, and says whether it came to the end.
pub(crate) type Consumer<'a> = dyn FnMut(&mut dyn BufRead) -> io::Result<bool> + 'a;

/// Lets `consume` read a file, whose size may be known. Gives its digest, unless that broke off.
pub(crate) fn digest(
    reader: &mut Reader<'_>,
    size: Option<u64>,
    consume: &mut Consumer<'_>,
) -> io::Result<Option<FileEntry>> {
    if size >= Some(WORTH_A_THREAD)
        && cores() > 1
        && let Some(digested) = digest_on_two_threads(reader, consume)
    {
        return digested;
    }
    let size = size.and_then(|size| usize::try_from(size).ok());
    let capacity = size.map_or(CHUNK, |size| size.clamp(512, CHUNK));
    let mut file = BufReader::with_capacity(capacity, Digesting(reader, Hasher::default()));
    Ok(consume(&mut file)?.then(|| FileEntry::from(&file.get_ref().1)))
}

/// The consumer of a file that is only to be digested.
pub(crate) fn skip_all(file: &mut dyn BufRead) -> io::Result<bool> {
    while let length @ 1.. = file.fill_buf()?.len() {
        file.consume(length);
    }
    Ok(true)
}

struct Digesting<'a, 'r>(&'a mut Reader<'r>, Hasher);

impl Read for Digesting<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&end| self.1.update(&buffer[..end]))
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
/// keeps both threads busy either way. Gives `None`, with nothing read, if there is no second thread.
fn digest_on_two_threads(
    reader: &mut Reader<'_>,
    consume: &mut Consumer<'_>,
) -> Option<io::Result<Option<FileEntry>>> {
    let backlog = &Backlog::default();
    thread::scope(|scope| {
        let (send, chunks) = mpsc::sync_channel(AHEAD);
        let producer = thread::Builder::new()
            .spawn_scoped(scope, move || {
                loop {
                    let mut chunk = vec![0; CHUNK];
                    let end = match reader.read(&mut chunk) {
                        Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                        end => end?,
                    };
                    chunk.truncate(end);
                    let chunk = Arc::new(chunk);
                    lock(&backlog.chunks).push_back(Arc::clone(&chunk));
                    if end == 0 || send.send(chunk).is_err() {
                        return Ok(());
                    }
                    while backlog.digest_one(AHEAD) {}
                }
            })
            .ok()?;
        let mut file =
            Received { chunks, backlog, producer: Some(producer), chunk: Arc::default(), at: 0 };
        Some(consume(&mut file).map(|is_whole| {
            while is_whole && backlog.digest_one(0) {}
            is_whole.then(|| FileEntry::from(&*lock(&backlog.hasher)))
        }))
    })
}

/// The consumer's end of the chunks. While it waits for one, it digests.
struct Received<'a> {
    chunks: mpsc::Receiver<Arc<Vec<u8>>>,
    backlog: &'a Backlog,
    producer: Option<thread::ScopedJoinHandle<'a, io::Result<()>>>,
    chunk: Arc<Vec<u8>>,
    at: usize,
}

impl BufRead for Received<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.at == self.chunk.len() {
            let next = match self.chunks.try_recv() {
                Err(_) if self.backlog.digest_one(0) => continue,
                ready => ready.or_else(|_| self.chunks.recv()),
            };
            let Ok(next) = next else {
                let ended = self.producer.take().map(|producer| producer.join()).transpose();
                ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).transpose()?;
                break;
            };
            (self.chunk, self.at) = (next, 0);
        }
        Ok(&self.chunk[self.at..])
    }

    fn consume(&mut self, length: usize) {
        self.at += length;
    }
}

impl Read for Received<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(buffer).inspect(|&length| self.consume(length))
    }
}
