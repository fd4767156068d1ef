//! Finds the ids and methods in a line that cannot be parsed, because it is too long or not JSON.

use evidence_canonical_json::{Document, Kind};

const MAX_TOKEN_BYTES: usize = 4096;
const MAX_MESSAGES: usize = 4096;

/// What can be told of one message.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Outline {
    /// As JSON.
    pub(crate) id: Option<String>,
    pub(crate) method: Option<String>,
    /// It has a `result` or an `error`.
    pub(crate) is_reply: bool,
}

/// Reads a line in pieces, in bounded memory. The official SDK writes the id last.
#[derive(Default)]
pub(crate) struct Skim {
    pub(crate) is_batch: bool,
    outlines: Vec<Outline>,
    current: Outline,
    /// How many brackets are open, from that of the message itself.
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    key: Vec<u8>,
    token: Vec<u8>,
}

impl Skim {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        let mut skim = Self::default();
        skim.read(bytes);
        skim
    }

    pub(crate) fn read(&mut self, piece: &[u8]) {
        for &byte in piece {
            if self.in_string {
                self.in_string = self.is_escaped || byte != b'"';
                self.is_escaped = !self.is_escaped && byte == b'\\';
                self.keep(byte);
                continue;
            }
            match (byte, self.depth) {
                (b'[', 0) => self.is_batch = true,
                (b'{' | b'[', _) => self.depth += 1,
                (_, 0) => {}
                (b'}' | b']', 1) => self.end_message(),
                (b'}' | b']', _) => self.depth -= 1,
                (b':', 1) => self.key = std::mem::take(&mut self.token),
                (b',', 1) => self.end_member(),
                _ => {
                    self.in_string = byte == b'"';
                    self.keep(byte);
                }
            }
        }
    }

    pub(crate) fn outlines(mut self) -> Vec<Outline> {
        self.end_message();
        self.outlines
    }

    fn keep(&mut self, byte: u8) {
        let is_padding = byte.is_ascii_whitespace() && !self.in_string;
        if self.depth == 1 && !is_padding && self.token.len() <= MAX_TOKEN_BYTES {
            self.token.push(byte);
        }
    }

    fn end_member(&mut self) {
        let [key, value] = [&mut self.key, &mut self.token].map(|token| {
            let text = String::from_utf8(std::mem::take(token)).ok();
            text.filter(|text| text.len() <= MAX_TOKEN_BYTES).unwrap_or_default()
        });
        let (Ok(key), value) = (Document::parse(&key), Document::parse(&value).ok()) else {
            return;
        };
        let value = value.as_ref().map(Document::root);
        match key.root().as_str().as_deref() {
            Some("id") => {
                let id = value.filter(|id| matches!(id.kind(), Kind::String | Kind::Number));
                self.current.id = id.map(|id| id.source().into());
            }
            Some("method") => {
                self.current.method = value.and_then(|it| it.as_str()).map(Into::into)
            }
            Some("result" | "error") => self.current.is_reply = true,
            _ => {}
        }
    }

    fn end_message(&mut self) {
        self.end_member();
        self.depth = 0;
        let outline = std::mem::take(&mut self.current);
        if outline != Outline::default() && self.outlines.len() < MAX_MESSAGES {
            self.outlines.push(outline);
        }
    }
}
