//! What makes a line of the audit log sound, and linked to the one before.

use std::borrow::Cow;

use evidence_canonical_json::{ParseError, Parser, Value};
use evidence_hash_chain::Digest;

use crate::{Fields, ShapeError};

const HASHED_FIELDS: [&str; 10] =
    ["ts", "seq", "identity", "device", "scope", "action", "outcome", "source", "detail", "prev"];

/// The hash rule of the audit log: an entry's `hash`, and its one true line (without a newline).
///
/// The hash is over the entry's first ten fields, in their fixed order and with `detail` unsorted.
/// The line is that text with `hash` added, and the next entry's `prev` is the digest of the line.
pub fn audit_line(entry: Value<'_>) -> (Digest, String) {
    let mut text = String::with_capacity(entry.source().len() + 80);
    text.push('{');
    for name in HASHED_FIELDS {
        if let Some(value) = entry.get(name) {
            text.extend([if text.len() > 1 { ",\"" } else { "\"" }, name, "\":"]);
            value.write_compact(&mut text);
        }
    }
    text.push('}');
    let hash = Digest::of(&text);
    text.pop();
    hash.with_hex(|hex| text.extend([",\"hash\":\"", hex, "\"}"]));
    (hash, text)
}

/// Why a line is not a sound entry, or not the next one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LineFault {
    /// It is not JSON.
    #[error(transparent)]
    Json(#[from] ParseError),
    /// It lacks a field of an entry.
    #[error(transparent)]
    Shape(#[from] ShapeError),
    /// Its fields have the first hash, but it gives the second.
    #[error("expected hash {0}, found {1}")]
    Hash(Digest, Digest),
    /// It ends in a carriage return.
    #[error("its line ends were converted to CRLF")]
    Crlf,
    /// It has more than its fields and its hash.
    #[error("it holds bytes that its hash does not cover")]
    UnhashedBytes,
    /// The first number is next, but it has the second.
    #[error("expected seq {0}, found {1}")]
    Seq(u64, u64),
    /// The line before has the first digest, but it names the second.
    #[error("expected prev {0}, found {1}")]
    Prev(Digest, Digest),
}

/// One line of the audit log, borrowed from its parsed text.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AuditEntry<'a> {
    /// The entry's number, from 1 and across months.
    pub seq: u64,
    /// When it was written, as written.
    pub ts: Cow<'a, str>,
    /// The digest of the whole line before.
    pub prev: Digest,
    /// The hash that it gives for itself.
    pub hash: Digest,
    /// The whole line, with `action`, `outcome`, `scope`, `detail` and the rest.
    pub line: Value<'a>,
}

impl<'a> AuditEntry<'a> {
    /// Reads a parsed line, without [checking](Self::check) it.
    pub fn read(line: Value<'a>) -> Result<Self, ShapeError> {
        let fields = Fields::of(line)?;
        Ok(Self {
            seq: fields.required("seq")?,
            ts: fields.required("ts")?,
            prev: fields.required("prev")?,
            hash: fields.required("hash")?,
            line,
        })
    }

    /// Parses and reads a line, without [checking](Self::check) it.
    pub fn parse(parser: &'a mut Parser, line: &'a [u8]) -> Result<Self, LineFault> {
        Ok(Self::read(parser.parse_bytes(line)?)?)
    }

    /// Checks that `line`, which this was read from, is byte for byte what its fields demand.
    pub fn check(&self, line: &[u8]) -> Result<(), LineFault> {
        match audit_line(self.line) {
            (hash, _) if hash != self.hash => Err(LineFault::Hash(hash, self.hash)),
            _ if line.ends_with(b"\r") => Err(LineFault::Crlf),
            (_, text) if text.as_bytes() != line => Err(LineFault::UnhashedBytes),
            _ => Ok(()),
        }
    }

    /// Checks its link to an `earlier` line, given by its `seq` and digest, or with `None` to the
    /// start of the log. Nothing can be checked if entries lie between them.
    pub fn check_link(&self, earlier: Option<(u64, Digest)>) -> Result<(), LineFault> {
        let (seq, digest) = earlier.unwrap_or((0, Digest::GENESIS));
        let is_broken = self.seq == seq.saturating_add(1) && self.prev != digest;
        if is_broken { Err(LineFault::Prev(digest, self.prev)) } else { Ok(()) }
    }
}

/// Follows audit lines in order, wherever they come from. The first may be any entry, since older
/// months may have been removed.
#[derive(Debug, Default)]
pub struct AuditChain {
    parser: Parser,
    last: Option<(u64, Digest)>,
}

impl AuditChain {
    /// A chain whose last line had this `seq` and this digest.
    pub fn after(seq: u64, line_hash: Digest) -> Self {
        Self { last: Some((seq, line_hash)), ..Self::default() }
    }

    /// The `seq` and the digest of the last line that was sound.
    pub fn last(&self) -> Option<(u64, Digest)> {
        self.last
    }

    /// Takes the next line, without its newline, or says why it is not the next entry.
    pub fn follow<'a>(&'a mut self, line: &'a [u8]) -> Result<AuditEntry<'a>, LineFault> {
        let entry = AuditEntry::parse(&mut self.parser, line)?;
        entry.check(line)?;
        entry.check_link(self.last)?;
        let next = self.last.map_or(entry.seq, |(seq, _)| seq.saturating_add(1));
        if entry.seq != next {
            return Err(LineFault::Seq(next, entry.seq));
        }
        self.last = Some((entry.seq, Digest::of(line)));
        Ok(entry)
    }
}
