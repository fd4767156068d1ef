//! Moves the bytes: one loop for each direction, each on a thread of its own.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::thread;

use evidence_bundle_format::lock;

use crate::skim::Skim;
use crate::{Connection, Passage};

const BUFFER_BYTES: usize = 256 << 10;
/// The most memory that one long line leaves allocated for the next.
const RETAINED_BYTES: usize = 16 << 20;
/// From this length, a server takes longer to read a line than a thread takes to start.
const LONG_LINE_BYTES: usize = 128 << 10;

pub(crate) struct Relay<W> {
    connection: Mutex<Connection>,
    /// Lines of the server's that the client may have, and the connection has not been shown.
    unrecorded: Mutex<Vec<Vec<u8>>>,
    /// Held from a line's first byte to its last, so that no refusal lands inside a reply.
    client: Mutex<W>,
    strict: bool,
    /// See [`Connection::watches_files`]. It is kept here so that other replies wait for no lock.
    watches_files: AtomicBool,
    max_line_bytes: usize,
}

impl<W: Write> Relay<W> {
    pub(crate) fn new(connection: Connection, client: W) -> Self {
        Self {
            strict: connection.options().strict,
            max_line_bytes: connection.options().max_line_bytes,
            connection: Mutex::new(connection),
            unrecorded: Mutex::default(),
            watches_files: AtomicBool::new(false),
            client: Mutex::new(client),
        }
    }

    /// The connection, once it has seen every reply that the client has. So the log keeps the order
    /// of cause and effect, and no reply is lost to a thread that is stuck writing it.
    pub(crate) fn connection(&self) -> MutexGuard<'_, Connection> {
        let mut connection = lock(&self.connection);
        let lines = std::mem::take(&mut *lock(&self.unrecorded));
        lines.iter().for_each(|line| connection.server_sent(line));
        self.watches_files.store(connection.watches_files(), Ordering::SeqCst);
        connection
    }

    /// Passes on the client's lines, each once it is recorded, until either side closes.
    pub(crate) fn to_server(
        &self,
        client: impl Read,
        mut server: impl Write + Send,
    ) -> io::Result<()> {
        let mut client = BufReader::with_capacity(BUFFER_BYTES, client);
        let mut line = Vec::new();
        loop {
            line.clear();
            line.shrink_to(RETAINED_BYTES);
            let mut is_whole = false;
            while !is_whole && line.len() <= self.max_line_bytes {
                is_whole = next_piece(&mut client, |piece, _| line.extend_from_slice(piece))?;
            }
            let (passage, unsent) = match line.len() {
                0 => return Ok(()),
                length if length <= self.max_line_bytes => self.record(&line, &mut server),
                _ => (self.too_long(&mut line, is_whole, &mut client, &mut server)?, &[][..]),
            };
            match passage {
                Passage::Forward => server.write_all(unsent)?,
                Passage::Replace(line) => server.write_all(line.as_bytes())?,
                Passage::Refuse(reply) => send(&mut *lock(&self.client), reply.as_bytes()),
            }
        }
    }

    /// Reads the rest of a line that is over the limit. Unless `strict`, the server gets it as it
    /// comes, but its end only once the record admits the gap.
    fn too_long(
        &self,
        held: &mut Vec<u8>,
        mut is_whole: bool,
        client: &mut impl BufRead,
        server: &mut impl Write,
    ) -> io::Result<Passage> {
        let mut skim = Skim::of(held);
        while !is_whole {
            if !self.strict {
                server.write_all(held)?;
            }
            held.clear();
            is_whole = next_piece(client, |piece, _| held.extend_from_slice(piece))?;
            skim.read(held);
        }
        let passage = self.connection().client_sent_too_much(skim);
        if passage == Passage::Forward {
            server.write_all(held)?;
        }
        Ok(passage)
    }

    /// Records a line, and gives the part that the server does not have yet. Meanwhile the server
    /// reads a long line up to its closing bracket, without which it is no message.
    fn record<'a>(&self, line: &'a [u8], server: &mut (impl Write + Send)) -> (Passage, &'a [u8]) {
        let record = || {
            let mut connection = self.connection();
            let passage = connection.client_sent(line);
            self.watches_files.store(connection.watches_files(), Ordering::SeqCst);
            passage
        };
        let (head, tail) = line.split_at(line.trim_ascii_end().len().saturating_sub(1));
        // Some servers end a line at a carriage return too.
        if self.strict || head.len() < LONG_LINE_BYTES || memchr::memchr(b'\r', head).is_some() {
            return (record(), line);
        }
        thread::scope(|scope| {
            // If this write fails, so does that of the tail.
            let writer = thread::Builder::new().spawn_scoped(scope, || server.write_all(head));
            (record(), if writer.is_ok() { tail } else { line })
        })
    }

    /// Passes on the server's bytes as they come, and records each line, until the server closes.
    pub(crate) fn to_client(&self, server: impl Read) -> io::Result<()> {
        let mut server = BufReader::with_capacity(BUFFER_BYTES, server);
        while has_more(&mut server)? {
            let (mut client, mut line, mut skim) = (lock(&self.client), Vec::new(), None);
            while !next_piece(&mut server, |piece, is_last| {
                if skim.is_none() && line.len() + piece.len() > self.max_line_bytes {
                    skim = Some(Skim::of(&std::mem::take(&mut line)));
                }
                match &mut skim {
                    Some(skim) => skim.read(piece),
                    None => line.extend_from_slice(piece),
                }
                if let Some(skim) = skim.take_if(|_| is_last) {
                    self.connection().server_sent_too_much(skim);
                } else if is_last {
                    lock(&self.unrecorded).push(std::mem::take(&mut line));
                    if self.strict || self.watches_files.load(Ordering::SeqCst) {
                        drop(self.connection());
                    }
                }
                send(&mut *client, piece);
            })? {}
            drop(client);
            drop(self.connection());
        }
        Ok(())
    }
}

/// Shows `with` the bytes at hand, up to the end of a line, and whether they end it. So does the end
/// of the input, with no bytes.
fn next_piece(from: &mut impl BufRead, with: impl FnOnce(&[u8], bool)) -> io::Result<bool> {
    let bytes = if has_more(from)? { from.fill_buf()? } else { &[] };
    let end = memchr::memchr(b'\n', bytes).map(|newline| newline + 1);
    let (length, is_last) = (end.unwrap_or(bytes.len()), end.is_some() || bytes.is_empty());
    with(&bytes[..length], is_last);
    from.consume(length);
    Ok(is_last)
}

fn has_more(from: &mut impl BufRead) -> io::Result<bool> {
    loop {
        match from.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            other => return other.map(|bytes| !bytes.is_empty()),
        }
    }
}

/// A client that has gone is no reason to stop recording what the server did.
fn send(client: &mut impl Write, bytes: &[u8]) {
    let _ = client.write_all(bytes).and_then(|()| client.flush());
}
