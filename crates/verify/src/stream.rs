//! Reads a file once, in chunks. A large one is inflated and digested on a second thread, while the
//! calling thread works on the chunks before.

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::sync::mpsc;
use std::thread;

use evidence_bundle_format::FileEntry;
use evidence_chain::Hasher;

use crate::batch::cores;

/// Small enough to stay in a core's cache between inflating, digesting and parsing.
const CHUNK: usize = 128 << 10;
/// How many chunks the reading thread may be ahead.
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
    if size.is_none_or(|size| size < WORTH_A_THREAD) || cores() == 1 {
        let size = size.and_then(|size| usize::try_from(size).ok());
        let chunk = vec![0; size.map_or(CHUNK, |size| size.clamp(512, CHUNK))];
        return produce(reader, chunk, |chunk, end| {
            consume(&chunk[..end]).is_continue().then_some(chunk)
        });
    }
    thread::scope(|scope| {
        let (send_full, full) = mpsc::sync_channel(AHEAD);
        let (send_spent, spent) = mpsc::channel();
        let producer = thread::Builder::new().spawn_scoped(scope, move || {
            produce(reader, vec![0; CHUNK], |chunk, end| {
                send_full.send((chunk, end)).ok()?;
                Some(spent.try_recv().unwrap_or_else(|_| vec![0; CHUNK]))
            })
        })?;
        let flow = full.into_iter().try_for_each(|(chunk, end)| {
            consume(&chunk[..end])?;
            // After its last chunk, the reading thread wants none back.
            let _ = send_spent.send(chunk);
            ControlFlow::Continue(())
        });
        let entry = producer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        if flow.is_break() { Ok(None) } else { entry }
    })
}

/// Fills and digests one chunk after another. `deliver` trades each for one to fill next.
fn produce(
    reader: &mut Reader<'_>,
    mut chunk: Vec<u8>,
    mut deliver: impl FnMut(Vec<u8>, usize) -> Option<Vec<u8>>,
) -> io::Result<Option<FileEntry>> {
    let mut hasher = Hasher::default();
    loop {
        let end = match reader.read(&mut chunk) {
            Ok(0) => return Ok(Some(FileEntry::from(&hasher))),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            other => other?,
        };
        hasher.update(&chunk[..end]);
        let Some(next) = deliver(chunk, end) else { return Ok(None) };
        chunk = next;
    }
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
