//! Searching recorded text as a person reads it. No index holds that text, so the logs are read.

mod pattern;
mod readable;
mod readings;
mod unsearched;

use std::fs::File;
use std::io::{self, BufReader};
use std::ops::Range;
use std::path::Path;

use evidence_bundle_format::{Event, EventKind, Lines};
use evidence_canonical_json::Parser;
use evidence_store::StoredJob;
use evidence_verify::Limits;
use serde::Serialize;

pub use self::pattern::{InvalidText, TextPattern};
pub(crate) use self::unsearched::{has_clipped_text, has_masked_text, unstored_texts};

/// How many of a job's matching steps are kept.
const MOST_STEPS: usize = 100;
/// How many characters are shown on either side of a match.
const CONTEXT: usize = 40;
const BUFFER_BYTES: usize = 64 << 10;

/// A step that holds the text. Its texts are recorded ones, and so untrusted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MatchingStep {
    /// Its number, as `replay` and a job's page count.
    pub step: u64,
    /// The type of its event.
    #[serde(rename = "type")]
    pub kind: String,
    /// The tool that it concerns.
    pub tool: Option<String>,
    /// Its first match, with what stands around it.
    pub excerpt: String,
    #[serde(skip)]
    matched: Range<usize>,
}

impl MatchingStep {
    /// The excerpt before the match, the match, and the rest.
    pub fn parts(&self) -> [&str; 3] {
        let Range { start, end } = self.matched;
        [0..start, start..end, end..self.excerpt.len()]
            .map(|part| self.excerpt.get(part).unwrap_or_default())
    }

    /// `step 7, tool.call exec`.
    pub fn label(&self) -> String {
        let tool = self.tool.as_ref().map(|tool| format!(" {tool}")).unwrap_or_default();
        format!("step {}, {}{tool}", self.step, self.kind)
    }

    fn new(step: u64, event: &Event<'_>, text: &str, found: Range<usize>) -> Self {
        let before = text[..found.start].char_indices().rev().take(CONTEXT).last();
        let after = text[found.end..].char_indices().nth(CONTEXT);
        let start = before.map_or(found.start, |(at, _)| at);
        let end = after.map_or(text.len(), |(at, _)| found.end + at);
        let [lead, tail] =
            [start > 0, end < text.len()].map(|is_cut| if is_cut { "…" } else { "" });
        let at = lead.len() + found.start - start;
        Self {
            step,
            kind: event.type_name.to_string(),
            tool: readable::tool_of(event.body()).map(|tool| tool.to_string()),
            excerpt: format!("{lead}{}{tail}", &text[start..end]),
            matched: at..at + found.len(),
        }
    }
}

/// The steps of one job that hold a text.
#[derive(Debug, Clone, Default)]
pub struct TextMatches {
    pub(crate) steps: Vec<MatchingStep>,
    pub(crate) count: u64,
    /// Whether some of the job could not be read.
    pub is_partial: bool,
    last_step: u64,
}

impl TextMatches {
    /// Looks for `text` in the job's next event.
    pub fn observe(&mut self, text: &TextPattern, event: &Event<'_>) {
        self.last_step += 1;
        let found = readable::find_in(event, &mut |it| {
            text.find(it).map(|found| MatchingStep::new(self.last_step, event, it, found))
        });
        self.count += u64::from(found.is_some());
        self.steps.extend(found.filter(|_| self.steps.len() < MOST_STEPS));
    }

    /// Looks through a log, and parses only the lines that may hold the text. With
    /// `holds_back_end`, it returns the line of `job.end` unsearched, so that linked jobs can be
    /// searched first.
    fn read(
        &mut self,
        log: &Path,
        text: &TextPattern,
        holds_back_end: bool,
    ) -> io::Result<Option<Vec<u8>>> {
        let file = BufReader::with_capacity(BUFFER_BYTES, File::open(log)?);
        let (mut lines, mut parser) =
            (Lines::new(file, Limits::default().line_bytes), Parser::default());
        while let Some(line) = lines.next_line()? {
            let may_be_end = holds_back_end && line.bytes.windows(9).any(|it| it == b"\"job.end\"");
            if !may_be_end && !text.may_be_in_json(line.bytes) {
                self.last_step += 1;
                continue;
            }
            match parser.parse_bytes(line.bytes).ok().and_then(|line| Event::read(line).ok()) {
                Some(event) if may_be_end && event.kind == EventKind::JobEnd => {
                    return Ok(Some(line.bytes.to_vec()));
                }
                Some(event) => self.observe(text, &event),
                None => self.is_partial = true,
            }
        }
        Ok(None)
    }
}

/// Searches a job, and any linked jobs of its run, in the order in which the verifier reads them.
pub(crate) fn search_stored(job: &StoredJob, has_links: bool, text: &TextPattern) -> TextMatches {
    let mut matches = TextMatches::default();
    let mut read = |job: &StoredJob| {
        let end = matches.read(&job.log_path(), text, has_links);
        matches.is_partial |= end.is_err();
        end.ok().flatten()
    };
    let end = read(job);
    if has_links {
        job.with_linked_jobs().iter().skip(1).for_each(|linked| _ = read(linked));
    }
    if let Some(end) = end
        && let Ok(Ok(event)) = Parser::default().parse_bytes(&end).map(Event::read)
    {
        matches.observe(text, &event);
    }
    matches
}
