//! Works on a stream's lines with several threads, yet hands over each result in order and as soon
//! as its line has arrived.
//!
//! This is not `evidence_verify::in_parallel`, which deals out a list that is known in advance and
//! sends each result to the calling thread. A stream can block, so here each thread takes turns at
//! reading it, and hands over its own results while they are still in its cache.

use std::io::{self, ErrorKind, Read};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, Scope};

use evidence_bundle_format::lock;

use crate::bad_line::MAX_LINE_BYTES;

/// Small enough to stay in a core's cache, and large enough that threads seldom meet.
const CHUNK_BYTES: usize = 256 << 10;
/// Results are taken one at a time, which is about a third of the work, so more would only wait.
const MAX_THREADS: usize = 4;

/// Calls `work` on each line, with `None` for one that is too long, and `take` on the results of
/// the lines that arrived together.
pub(super) fn for_each_line<S: Default, T>(
    stream: impl Read + Send,
    work: impl Fn(&mut S, Option<&[u8]>) -> T + Sync,
    take: impl FnMut(Vec<T>) + Send,
) -> io::Result<()> {
    let source = Mutex::new(Chunks { stream, carry: Vec::new(), chunks: 0, bytes: 0, ended: None });
    let turns = Turns { next: Mutex::new((0, take)), changed: Condvar::new() };
    let worker = |after_chunk: &mut dyn FnMut(usize)| {
        let (mut buffer, mut scratch) = (Vec::new(), S::default());
        while let Some(chunk) = { lock(&source).next_chunk(&mut buffer) } {
            after_chunk(chunk.bytes_so_far);
            let mut turn = Turn { turns: &turns, number: chunk.number, results: Vec::new() };
            let mut start = 0;
            for end in memchr::memchr_iter(b'\n', &buffer[..chunk.length]) {
                let is_whole = start > 0 || !chunk.first_is_cut;
                turn.results.push(work(&mut scratch, is_whole.then(|| &buffer[start..end])));
                start = end + 1;
            }
        }
    };
    thread::scope(|scope: &Scope<'_, '_>| {
        let mut is_alone = true;
        worker(&mut |bytes_so_far| {
            // A short script is over before a thread would have started.
            if is_alone && bytes_so_far >= CHUNK_BYTES {
                is_alone = false;
                for _ in 1..thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS)
                {
                    // With fewer threads the work is only slower.
                    let _ = thread::Builder::new().spawn_scoped(scope, || worker(&mut |_| ()));
                }
            }
        });
    });
    lock(&source).ended.take().unwrap_or(Ok(()))
}

struct Chunks<R> {
    stream: R,
    /// The start of a line whose end has not been read.
    carry: Vec<u8>,
    chunks: u64,
    bytes: usize,
    ended: Option<io::Result<()>>,
}

/// Whole lines, each with its newline, at the start of a buffer.
struct Chunk {
    number: u64,
    length: usize,
    first_is_cut: bool,
    bytes_so_far: usize,
}

impl<R: Read> Chunks<R> {
    /// Reads no more than it takes to complete a line, so that no step waits for a later one.
    fn next_chunk(&mut self, buffer: &mut Vec<u8>) -> Option<Chunk> {
        if self.ended.is_some() {
            return None;
        }
        let (mut filled, mut first_is_cut) = (self.carry.len(), false);
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.carry);
        self.carry.clear();
        let length = loop {
            if filled > MAX_LINE_BYTES {
                (filled, first_is_cut) = (0, true);
            }
            buffer.resize(buffer.len().max(filled + CHUNK_BYTES), 0);
            let fresh = &mut buffer[filled..filled + CHUNK_BYTES];
            match self.stream.read(fresh) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                end @ (Ok(0) | Err(_)) => {
                    self.ended = Some(end.map(drop));
                    fresh[0] = b'\n';
                    break filled + usize::from(filled > 0 || first_is_cut);
                }
                Ok(count) => match memchr::memrchr(b'\n', &fresh[..count]) {
                    Some(newline) => {
                        self.carry.extend(&fresh[newline + 1..count]);
                        break filled + newline + 1;
                    }
                    None => filled += count,
                },
            }
        };
        (self.chunks, self.bytes) = (self.chunks + 1, self.bytes.saturating_add(length));
        Some(Chunk { number: self.chunks - 1, length, first_is_cut, bytes_so_far: self.bytes })
    }
}

struct Turns<F> {
    /// The chunk whose results come next, and what takes them.
    next: Mutex<(u64, F)>,
    changed: Condvar,
}

/// A chunk's results. They are handed over on drop, so that even a panic passes the turn on.
struct Turn<'a, T, F: FnMut(Vec<T>)> {
    turns: &'a Turns<F>,
    number: u64,
    results: Vec<T>,
}

impl<T, F: FnMut(Vec<T>)> Drop for Turn<'_, T, F> {
    fn drop(&mut self) {
        let waited =
            self.turns.changed.wait_while(lock(&self.turns.next), |(next, _)| *next != self.number);
        let (next, take) = &mut *waited.unwrap_or_else(PoisonError::into_inner);
        *next += 1;
        self.turns.changed.notify_all();
        take(std::mem::take(&mut self.results));
    }
}
