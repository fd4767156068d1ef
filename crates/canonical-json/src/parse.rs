//! From text to tape.

use crate::error::{ParseError, ParseErrorKind};
use crate::tape::{Escapes, Node, Tag, keys};
use crate::{Value, key_order, scan};

/// The default nesting limit. Gateways store up to 8,192 bytes of arguments, which can nest 4,096
/// deep, so no honest log reaches it.
pub const DEFAULT_MAX_DEPTH: usize = 5000;

/// Every number of this many digits survives the trip through a double.
const EXACT_DIGITS: usize = 15;

/// Parses one text after another, reusing its memory.
#[derive(Debug, Clone)]
pub struct Parser {
    pub(crate) tape: Vec<Node>,
    /// The arrays and objects that have not ended yet.
    open: Vec<u32>,
    /// Room for sorting one object's keys.
    keys: Vec<u32>,
    max_depth: usize,
    max_values: usize,
}

impl Default for Parser {
    fn default() -> Self {
        Self::with_max_depth(DEFAULT_MAX_DEPTH)
    }
}

impl Parser {
    /// A parser that refuses arrays and objects nested deeper than `max_depth`.
    pub fn with_max_depth(max_depth: usize) -> Self {
        Self {
            tape: Vec::new(),
            open: Vec::new(),
            keys: Vec::new(),
            max_depth,
            max_values: usize::MAX,
        }
    }

    /// Also refuses a text with more values and keys than this. Each takes 13 bytes of memory,
    /// though it may take only two of the text.
    pub fn with_max_values(self, max_values: usize) -> Self {
        Self { max_values, ..self }
    }

    /// Parses strict JSON. Duplicate keys and numbers beyond a double's range are refused.
    pub fn parse<'a>(&'a mut self, text: &'a str) -> Result<Value<'a>, ParseError> {
        if u32::try_from(text.len()).is_err() {
            return Err(ParseError { kind: ParseErrorKind::TooLarge, offset: 0 });
        }
        self.tape.clear();
        self.open.clear();
        Pass { parser: self, text, at: 0 }.document()?;
        Ok(Value::root(text, &self.tape))
    }

    /// Like [`parse`](Self::parse), for bytes that must be UTF-8.
    pub fn parse_bytes<'a>(&'a mut self, bytes: &'a [u8]) -> Result<Value<'a>, ParseError> {
        self.parse(utf8(bytes)?)
    }
}

pub(crate) fn utf8(bytes: &[u8]) -> Result<&str, ParseError> {
    str::from_utf8(bytes)
        .map_err(|error| ParseError { kind: ParseErrorKind::NotUtf8, offset: error.valid_up_to() })
}

#[expect(clippy::cast_possible_truncation, reason = "`parse` refuses longer texts")]
fn narrow(position: usize) -> u32 {
    position as u32
}

struct Pass<'a> {
    parser: &'a mut Parser,
    text: &'a str,
    at: usize,
}

impl Pass<'_> {
    fn document(&mut self) -> Result<(), ParseError> {
        loop {
            let mut just_opened = self.start_of_value()?;
            loop {
                let next = self.skip_space();
                let Some(&parent) = self.parser.open.last() else {
                    return next.map_or(Ok(()), |_| Err(self.expected("the end of the JSON")));
                };
                let in_object = self.parser.tape[parent as usize].tag == Tag::Object;
                if next == Some(if in_object { b'}' } else { b']' }) {
                    self.close(parent)?;
                    just_opened = false;
                    continue;
                }
                if !just_opened {
                    self.expect(b',', if in_object { "`,` or `}`" } else { "`,` or `]`" })?;
                }
                if in_object {
                    self.key()?;
                }
                break;
            }
        }
    }

    /// Reads a scalar or an opening bracket, and says whether it was a bracket.
    fn start_of_value(&mut self) -> Result<bool, ParseError> {
        if self.parser.tape.len() >= self.parser.max_values {
            return Err(self.error(ParseErrorKind::TooManyValues(self.parser.max_values)));
        }
        let first = self.skip_space();
        let start = self.at;
        let tag = match first {
            Some(b'"') => self.string()?,
            Some(b'-' | b'0'..=b'9') => self.number()?,
            Some(b'{') => self.open(Tag::Object)?,
            Some(b'[') => self.open(Tag::Array)?,
            Some(b't') => self.word("true", Tag::True)?,
            Some(b'f') => self.word("false", Tag::False)?,
            _ => self.word("null", Tag::Null)?,
        };
        self.push(tag, start);
        Ok(matches!(tag, Tag::Object | Tag::Array))
    }

    fn key(&mut self) -> Result<(), ParseError> {
        if self.skip_space() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        let start = self.at;
        let tag = self.string()?;
        self.push(tag, start);
        self.skip_space();
        self.expect(b':', "`:`")
    }

    fn push(&mut self, tag: Tag, start: usize) {
        let nodes = &mut self.parser.tape;
        let link = narrow(nodes.len() + 1);
        nodes.push(Node { tag, start: narrow(start), end: narrow(self.at), link });
    }

    fn open(&mut self, tag: Tag) -> Result<Tag, ParseError> {
        if self.parser.open.len() >= self.parser.max_depth {
            return Err(self.error(ParseErrorKind::TooDeep(self.parser.max_depth)));
        }
        self.parser.open.push(narrow(self.parser.tape.len()));
        self.at += 1;
        Ok(tag)
    }

    fn close(&mut self, container: u32) -> Result<(), ParseError> {
        self.at += 1;
        self.parser.open.pop();
        let next = narrow(self.parser.tape.len());
        let node = &mut self.parser.tape[container as usize];
        (node.end, node.link) = (narrow(self.at), next);
        if node.tag == Tag::Object { self.sort_keys(container) } else { Ok(()) }
    }

    /// Sorting now serves the writer, and brings duplicates together.
    fn sort_keys(&mut self, object: u32) -> Result<(), ParseError> {
        let Parser { tape, keys: sorted, .. } = &mut *self.parser;
        sorted.clear();
        sorted.extend(keys(tape, object));
        let name = |key: u32| tape[key as usize].contents(self.text);
        let compare = |&a: &u32, &b: &u32| key_order::compare(name(a), name(b));
        sorted.sort_unstable_by(compare);
        if let Some([a, b]) = sorted.array_windows().find(|[a, b]| compare(a, b).is_eq()) {
            let offset = tape[*a.max(b) as usize].start as usize;
            return Err(ParseError { kind: ParseErrorKind::DuplicateKey, offset });
        }
        let mut written = object as usize + 1;
        for key in sorted {
            tape[written].link = *key;
            written = tape[written + 1].link as usize;
        }
        Ok(())
    }

    fn string(&mut self) -> Result<Tag, ParseError> {
        let bytes = self.text.as_bytes();
        let mut escapes = Escapes::None;
        let mut at = scan::find_special(bytes, self.at + 1).unwrap_or(bytes.len());
        let fault = loop {
            let (kind, length) = match &bytes[at..] {
                [b'"', ..] => {
                    self.at = at + 1;
                    return Ok(Tag::String(escapes));
                }
                [b'\\', b'n' | b't' | b'"' | b'\\' | b'r' | b'b' | b'f', ..] => {
                    (Escapes::Canonical, 2)
                }
                [b'\\', b'/', ..] => (Escapes::Other, 2),
                [b'\\', b'u', a, b, c, d, ..]
                    if [a, b, c, d].iter().all(|x| x.is_ascii_hexdigit()) =>
                {
                    (Escapes::Other, 6)
                }
                [] | [b'\\'] => break ParseErrorKind::CutShort,
                [b'\\', ..] => break ParseErrorKind::InvalidEscape,
                _ => break ParseErrorKind::ControlCharacter,
            };
            escapes = escapes.max(kind);
            at = scan::find_unusual(bytes, at + length).unwrap_or(bytes.len());
        };
        Err(ParseError { kind: fault, offset: at })
    }

    fn number(&mut self) -> Result<Tag, ParseError> {
        let start = self.at;
        self.take(b'-');
        if !self.take(b'0') {
            self.digits()?;
        }
        let integer_end = self.at;
        if self.take(b'.') {
            self.digits()?;
        }
        let fraction = &self.text[integer_end..self.at];
        let plain_end = self.at;
        if self.take(b'e') || self.take(b'E') {
            let _signed = self.take(b'+') || self.take(b'-');
            self.digits()?;
        }
        let source = &self.text[start..self.at];
        // JavaScript drops trailing zeros, and gives a number below 0.000001 an exponent.
        let is_as_printed =
            !fraction.ends_with('0') && !fraction.starts_with(".000000") && source != "-0";
        if self.at == plain_end && source.len() <= EXACT_DIGITS && is_as_printed {
            Ok(Tag::CanonicalNumber)
        } else if source.parse().is_ok_and(f64::is_finite) {
            Ok(Tag::Number)
        } else {
            Err(ParseError { kind: ParseErrorKind::NumberOutOfRange, offset: start })
        }
    }

    fn digits(&mut self) -> Result<(), ParseError> {
        let start = self.at;
        while matches!(self.peek(), Some(b'0'..=b'9')) {
            self.at += 1;
        }
        if self.at > start { Ok(()) } else { Err(self.expected("a digit")) }
    }

    fn word(&mut self, word: &str, tag: Tag) -> Result<Tag, ParseError> {
        if !self.text.as_bytes()[self.at..].starts_with(word.as_bytes()) {
            return Err(self.expected("a JSON value"));
        }
        self.at += word.len();
        Ok(tag)
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn skip_space(&mut self) -> Option<u8> {
        while matches!(self.peek(), Some(b' ' | b'\t' | b'\n' | b'\r')) {
            self.at += 1;
        }
        self.peek()
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, byte: u8, name: &'static str) -> Result<(), ParseError> {
        if self.take(byte) { Ok(()) } else { Err(self.expected(name)) }
    }

    fn expected(&self, name: &'static str) -> ParseError {
        self.error(self.peek().map_or(ParseErrorKind::CutShort, |_| ParseErrorKind::Expected(name)))
    }

    fn error(&self, kind: ParseErrorKind) -> ParseError {
        ParseError { kind, offset: self.at }
    }
}
