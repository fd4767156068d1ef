//! The thing that an auditor was shown, and every digest that it may have been recorded under.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};

use evidence_bundle_format::{ResultText, rest_of_result, result_text};
use evidence_canonical_json::{Document, Kind, UNHASHED_KEY, Value, utf16_len};
use evidence_hash_chain::{Digest, Hasher};

use super::logged::LoggedDigest;
use super::{Likeness, Subject, masks};
use crate::resave::{self, Resave};

/// A longer file is matched by its digests alone, without being held in memory.
const MAX_TEXT: usize = 16 << 20;
/// How many bytes may be hashed in the search for mixed line ends: about a fifth of a second.
const SEARCH_BUDGET: usize = 256 << 20;

/// A prompt, a reply, a tool's arguments or result, or a file, to be confirmed against a bundle.
#[derive(Debug, Clone)]
pub struct Exhibit {
    /// The digests of its bytes, as they are and as they may have been.
    digests: HashMap<Digest, Likeness>,
    text: Option<Text>,
}

#[derive(Debug, Clone)]
struct Text {
    /// Without a byte-order mark or a final newline, and with LF line ends.
    body: String,
    body_chars: u64,
    newlines: usize,
    ending: &'static str,
    /// What had to be undone to get the text, whatever else may differ.
    decoding: Resave,
    trimmed: Digest,
    json: Option<Json>,
    /// The numbers of CRLFs that have been tried in the search for mixed line ends.
    searched: HashSet<(usize, &'static str)>,
    budget: usize,
}

#[derive(Debug, Clone)]
struct Json {
    document: Document<'static>,
    as_value: (Digest, Likeness),
    as_result: (Digest, Likeness),
    as_rest: Option<(Digest, Likeness)>,
}

impl Exhibit {
    /// Reads one, of any size. For bytes in memory, give a `&[u8]`.
    pub fn read(mut file: impl Read) -> io::Result<Self> {
        let mut head = Vec::new();
        let is_whole = file.by_ref().take(MAX_TEXT as u64).read_to_end(&mut head)? < MAX_TEXT;
        let utf16 = is_whole.then(|| from_utf16(&head)).flatten();
        let originals = if head.contains(&0) {
            let mut hasher = Hasher::default();
            io::copy(&mut head.chain(file), &mut hasher)?;
            vec![(hasher.digest(), Resave::default())]
        } else {
            resave::originals(head.chain(file))?
        };
        let mut exhibit = Self { digests: HashMap::new(), text: None };
        exhibit.learn(originals);
        if let Some(text) = utf16 {
            let decoding = Resave { utf16: true, ..Resave::default() };
            let originals = resave::originals(text.as_bytes())?.into_iter();
            exhibit.learn(originals.map(|(digest, way)| (digest, Resave { utf16: true, ..way })));
            exhibit.text = Some(Text::new(&text, decoding));
        } else if let Some(text) = str::from_utf8(&head).ok().filter(|_| is_whole) {
            let byte_order_mark = text.starts_with('\u{feff}');
            let decoding = Resave { byte_order_mark, ..Resave::default() };
            exhibit.text = Some(Text::new(text.strip_prefix('\u{feff}').unwrap_or(text), decoding));
        }
        Ok(exhibit)
    }

    fn learn(&mut self, originals: impl IntoIterator<Item = (Digest, Resave)>) {
        for (digest, way) in originals {
            let is_same = way == Resave::default();
            let likeness = if is_same { Likeness::Exact } else { Likeness::Resaved(way) };
            self.digests.entry(digest).or_insert(likeness);
        }
    }

    pub(super) fn likeness(&mut self, recorded: &LoggedDigest<'_>) -> Option<Likeness> {
        if recorded.is_masked && masks::occur_in(recorded.stored) && recorded.is_of_stored() {
            return self.text.as_ref()?.fits_masks(recorded).then_some(Likeness::Masked);
        }
        if let Some(&likeness) = self.digests.get(&recorded.digest) {
            return Some(likeness);
        }
        let by_meaning = self.text.as_ref()?.by_meaning(recorded);
        by_meaning.or_else(|| self.with_mixed_line_ends(recorded))
    }

    /// A prompt is often CRLF text pasted into an LF template, which an editor then evens out.
    fn with_mixed_line_ends(&mut self, recorded: &LoggedDigest<'_>) -> Option<Likeness> {
        let text = self.text.as_mut()?;
        let more = recorded.chars?.checked_sub(text.body_chars)?;
        let more = usize::try_from(more).ok().filter(|&more| more <= text.newlines + 2)?;
        if let Some(stored) = recorded.stored.as_str().filter(|_| recorded.is_of_stored()) {
            let (body, ending) = evened_out(&stored);
            return (body == text.body).then(|| Likeness::Resaved(text.mixed(ending)));
        }
        // The recorded length tells how many line ends were CRLF. Try each run of that many.
        let found = ["", "\n", "\r\n"].map(|ending| text.runs(more, ending));
        self.learn(found.into_iter().flatten());
        self.digests.get(&recorded.digest).copied()
    }
}

impl Text {
    fn new(text: &str, decoding: Resave) -> Self {
        let (body, ending) = evened_out(text);
        Self {
            body_chars: utf16_len(&body) as u64,
            newlines: body.matches('\n').count(),
            body,
            ending,
            decoding,
            trimmed: Digest::of(text.trim()),
            json: Document::parse(text.to_owned()).ok().map(Json::new),
            searched: HashSet::new(),
            budget: SEARCH_BUDGET,
        }
    }

    fn by_meaning(&self, recorded: &LoggedDigest<'_>) -> Option<Likeness> {
        let (digest, likeness) = match recorded.subject {
            Subject::Reasoning => (self.trimmed, Likeness::Partial),
            Subject::Result => self.json.as_ref()?.as_result,
            Subject::RestOfResult => self.json.as_ref()?.as_rest?,
            Subject::PreEditFile | Subject::EditedFile | Subject::LateReading | Subject::Output => {
                return None;
            }
            _ => self.json.as_ref()?.as_value,
        };
        (digest == recorded.digest).then_some(likeness)
    }

    fn fits_masks(&self, recorded: &LoggedDigest<'_>) -> bool {
        let shown = self.json.as_ref().map(|json| json.document.root());
        let Some(stored) = recorded.stored.as_str() else {
            return shown.is_some_and(|shown| masks::fit_json(recorded.stored, shown));
        };
        let fits = |text: &str| masks::fit_text(&evened_out(&stored).0, &evened_out(text).0);
        let carried = shown.filter(|_| recorded.subject == Subject::Result).map(result_text);
        match (shown, carried, Document::parse(&*stored)) {
            (_, Some(ResultText::Text(text)), _) if fits(&text) => true,
            // A mask must not swallow the members that follow it.
            (Some(shown), _, Ok(stored)) => masks::fit_json(stored.root(), shown),
            _ => fits(&(self.body.clone() + self.ending)),
        }
    }

    fn mixed(&self, ending: &str) -> Resave {
        let final_newline = ending.is_empty() != self.ending.is_empty();
        Resave { line_ends: true, final_newline, ..self.decoding }
    }

    /// The digests of the text made `more` units longer, by `ending` and by one run of CRLFs.
    fn runs(&mut self, more: usize, ending: &'static str) -> Vec<(Digest, Resave)> {
        let run = more.checked_sub(ending.len()).filter(|&run| run <= self.newlines);
        let Some(run) = run.filter(|&run| self.searched.insert((run, ending))) else {
            return Vec::new();
        };
        let starts = if run == 0 { 1 } else { self.newlines - run + 1 };
        let Some(left) = self.budget.checked_sub(starts.saturating_mul(self.body.len())) else {
            return Vec::new();
        };
        self.budget = left;
        let (plain, crlf) = (self.body.as_bytes(), self.body.replace('\n', "\r\n").into_bytes());
        let after_newlines = memchr::memchr_iter(b'\n', plain).map(|at| at + 1);
        let lines: Vec<_> = [0].into_iter().chain(after_newlines).collect();
        let digest = |first: usize| {
            let (start, end, mut hasher) = (lines[first], lines[first + run], Hasher::default());
            let middle = &crlf[start + first..end + first + run];
            for part in [&plain[..start], middle, &plain[end..], ending.as_bytes()] {
                hasher.update(part);
            }
            (hasher.digest(), self.mixed(ending))
        };
        (0..starts).map(digest).collect()
    }
}

impl Json {
    fn new(document: Document<'static>) -> Self {
        let value = document.root();
        let whole = if is_fully_hashed(value) { Likeness::SameJson } else { Likeness::Partial };
        let result = result_text(value);
        let is_part = matches!(result, ResultText::Text(_)) && value.kind() == Kind::Object;
        let as_result =
            (Digest::of(result.as_str()), if is_part { Likeness::Partial } else { whole });
        let rest = rest_of_result(value).and_then(|rest| Document::parse(rest).ok());
        let as_rest = rest.map(|rest| (Digest::of_value(rest.root()), Likeness::Partial));
        Self { as_value: (Digest::of_value(value), whole), as_result, as_rest, document }
    }
}

/// Whether canonical JSON keeps all that the value says.
fn is_fully_hashed(value: Value<'_>) -> bool {
    let mut unseen = vec![value];
    while let Some(value) = unseen.pop() {
        let is_integer = value.source().bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        let is_rounded = is_integer && value.as_f64().is_some_and(|n| n.abs() >= 2f64.powi(53));
        if is_rounded || value.get(UNHASHED_KEY).is_some() {
            return false;
        }
        unseen.extend(value.items().chain(value.members().map(|(_, member)| member)));
    }
    true
}

/// The text with LF line ends and without its final newline, and that newline.
fn evened_out(text: &str) -> (String, &'static str) {
    let (body, ending) = resave::split_final_newline(text.as_bytes());
    (text[..body.len()].replace("\r\n", "\n"), ending)
}

/// The text of a file that starts with a UTF-16 byte-order mark, as Windows PowerShell writes it.
fn from_utf16(bytes: &[u8]) -> Option<String> {
    let ([mark, units @ ..], []) = bytes.as_chunks::<2>() else { return None };
    let mut orders = [u16::from_le_bytes, u16::from_be_bytes].into_iter();
    let unit = orders.find(|unit| unit(*mark) == 0xfeff)?;
    char::decode_utf16(units.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
}
